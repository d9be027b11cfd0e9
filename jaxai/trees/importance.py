"""How much of a tree's work each feature does."""

import numpy as np
from jaxtyping import Float

from jaxai.trees.induction.splits import information
from jaxai.trees.model import precision
from jaxai.trees.model.tree import DecisionTree, Forest, Model, require_tree, trees_of, unstack

_ROUNDING = 1e-12  # as a share of the examples' weight


def importances(model: Model) -> dict[str, float]:
    """Return each feature's share of the impurity that a tree's tests remove.

    The impurity is entropy, or for regression, the variance of the outputs over their `scales`. A
    forest gives the mean of its trees' shares. They sum to 1, or are 0 if no test removes anything.

    >>> from jaxai.trees import fit
    >>> table = {"ammo": [0, 0, 9, 9], "health": [1, 5, 1, 5], "speed": [0, 1, 2, 3]}
    >>> shares = importances(fit(table, "speed", method="regression"))
    >>> round(shares["ammo"], 3), round(shares["health"], 3)
    (0.8, 0.2)
    """
    if not isinstance(model, Forest):
        require_tree(trees_of(model))
    shares = _normalised(np.sum([_normalised(_removed(tree)) for tree in unstack(model)], axis=0))
    return dict(zip(model.features.names, shares.tolist(), strict=True))


def _normalised(amounts: Float[np.ndarray, " features"]) -> Float[np.ndarray, " features"]:
    return amounts / (amounts.sum() or 1)


def _removed(tree: DecisionTree) -> Float[np.ndarray, " features"]:
    """Return the impurity that each feature's tests remove, times the weight that meets them."""
    count = tree.num_nodes
    counts, parent = np.asarray(tree.counts[:count], float), np.asarray(tree.parent[1:count])
    if tree.is_regression:
        # A test removes the variance between its branches' means.
        means = precision.full_means(tree)[:count]
        gaps = (means[1:] - means[parent]) / np.asarray(tree.scales)
        by_node = np.bincount(parent, counts[1:, 0] * np.square(gaps).sum(1), count)
    else:
        bits = information(counts.T)
        by_node = bits - np.bincount(parent, bits[1:], count)
    tests = np.unique(parent)
    amounts = np.where(by_node > _ROUNDING * counts[0].sum(), by_node, 0)[tests]
    return np.bincount(np.asarray(tree.feature)[tests], amounts, len(tree.features))
