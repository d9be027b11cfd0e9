"""The tree as arrays of fixed size, stacks of trees, and forests."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxai.core import display
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote
from jaxai.core.features import Features
from jaxai.core.pytrees import is_traced
from jaxai.core.traces.reasons import Labelled, Reasons
from jaxai.trees.model import acting, precision
from jaxai.trees.model.arrays import TreeArrays
from jaxai.trees.model.conditions import branch_conditions, name_text
from jaxai.trees.model.nodes import (
    LEAF,
    MOST_COUNTS,
    MOST_DEPTH,
    MOST_NODES,
    MOST_STACKED_COUNTS,
    Node,
    by_level,
)
from jaxai.trees.model.precision import PreciseFeature

_FILLS = {"feature": LEAF, "threshold": np.inf, "parent": -1, "first_route": -1, "routes": -1}
_LEAST_ROOM = 64
_HALF_A_STEP = 1 << 28  # between two float32 numbers, in steps of a float64


class _Player(Agent):
    """What a tree and a forest share."""

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        if not isinstance(self, Forest):
            require_tree(self)
        return acting.start(trees_of(self), env)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return acting.act(trees_of(self), env, key, view.observation, view.legal, memory)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Return the odds of each action, and for a single tree, the path that it took.

        A regression tree gives its outputs in place of odds.
        """
        trees = trees_of(self)
        stop, answer = acting.stop_and_answer(trees, env, view.observation, view.legal, memory)
        reasons = {"output" if trees.is_regression else "odds": Labelled(answer, trees.actions)}
        if stop is None:
            return reasons
        return {"path": Labelled(stop, _paths(trees) if _has_values(trees) else ())} | reasons

    def _repr_html_(self) -> str | None:
        trees = trees_of(self)
        return display.as_html(self) if _has_values(trees) and np.ndim(trees.depth) < 2 else None


class DecisionTree(TreeArrays, _Player):
    """A decision tree, and an agent that plays by it. `build`, `fit` and `load` make one.

    Node 0 is the root, and siblings are side by side. The arrays are padded, so that trees of
    like size share compiled code. In a `stack`, each array has a leading axis of trees.

    Attributes:
        features: What the tree may test.
        actions: What it may answer: the classes, or the names of a regression tree's outputs.
        feature: The index of each node's feature, or -1 at a leaf.
        threshold: At a test of a number, a value above this takes the second branch.
        first_child: Where the first branch leads. A leaf points to itself.
        parent: Each node's parent, or -1 for the root and for padding.
        counts: The weight of each action at each node. A regression tree has one, for all rows.
        distribution: `counts` as probabilities. An empty node has its parent's.
        depth: The most tests on the way to a leaf.
        target: What the answer is called.
        sample: Whether the agent draws its action, where otherwise it takes the likeliest.
        feedback: A feature that holds the tree's previous action, and starts at its first label.
        means: In a regression tree, each output's mean at each node. Otherwise None.
        scales: In a regression tree, what each output's errors were divided by in learning.

    Internal, and free to change:
        first_route: At a test of a category, where its entries in `routes` start. Otherwise -1.
        routes: The branch that each label takes at each test of a category, or -1 for none.
        low_bits: If a feature is tested in 64 bits, what each threshold lost in being rounded.
        low_means: For an output with a large offset, what each mean lost in being rounded.
    """

    @property
    def num_nodes(self) -> int:
        """The number of tests and leaves. Of a stack, the sum."""
        return int((np.asarray(self.parent) >= 0).sum()) + np.size(self.depth)

    @property
    def num_leaves(self) -> int:
        """The number of leaves. Of a stack, the sum."""
        return self.num_nodes - int((np.asarray(self.feature) != LEAF).sum())

    def __repr__(self) -> str:
        if not _has_values(self):
            return f"DecisionTree({quote(self.target)})"
        stacked = f"a stack of {np.size(self.depth)}, " * bool(np.ndim(self.depth))
        return f"DecisionTree({quote(self.target)}, {stacked}{self.num_leaves} leaves)"


class Forest(_Player):
    """A stack of trees that answers, and plays, with the mean of their answers."""

    trees: DecisionTree

    @property
    def features(self) -> Features:
        """What the trees may test."""
        return self.trees.features

    @property
    def actions(self) -> tuple[str, ...]:
        """What they may answer."""
        return self.trees.actions

    @property
    def is_regression(self) -> bool:
        """Whether the answers are numbers, and not classes."""
        return self.trees.is_regression


Model = DecisionTree | Forest


def _has_values(tree: DecisionTree) -> bool:
    return isinstance(tree.depth, np.ndarray | jax.Array) and not is_traced(tree)


def _paths(tree: DecisionTree) -> tuple[str, ...]:
    """Return the tests that lead to each node, and for one that isn't a leaf, why it stops."""
    nodes, features = to_nodes(tree), list(tree.features)
    tests: list[list[str]] = [[] for _ in nodes]
    for node, own, first in zip(nodes, tests, np.asarray(tree.first_child), strict=False):
        if node.children:
            feature = features[node.feature]
            for child, condition in enumerate(branch_conditions(node, feature), first):
                tests[child] += [*own, str(condition)]
            own.append(f"{name_text(feature.name)} is missing or unseen")
    return tuple(" and ".join(own) or "always" for own in tests)


def trees_of(model: object) -> DecisionTree:
    """Return a tree or a stack as it is, and a forest's stack."""
    if not isinstance(model, Model):
        raise InputError(f"Expected a tree or a forest first, not {quote(model)}.")
    return model.trees if isinstance(model, Forest) else model


def require_tree(tree: object) -> None:
    """Refuse anything but a single tree."""
    if isinstance(tree, Forest) or (isinstance(tree, DecisionTree) and np.ndim(tree.depth)):
        raise InputError("This takes one tree, not several. Pick one from trees.unstack(...).")
    if not isinstance(tree, DecisionTree):
        raise InputError(f"Expected a DecisionTree first, not {quote(tree)}.")


def require_size(nodes: int, actions: int, depth: int = 0) -> None:
    """Refuse a tree that is past the limits."""
    if nodes > min(MOST_NODES, MOST_COUNTS // actions) or depth > MOST_DEPTH:
        raise InputError(
            f"The tree is past the limits of {MOST_NODES:,} nodes, {MOST_COUNTS:,} nodes times "
            f"actions and {MOST_DEPTH:,} levels. Make it smaller, as with a cap on its leaves."
        )


def require_stack_size(trees: int, nodes: int, actions: int) -> None:
    """Refuse a stack that is too large once all its trees are padded to hold so many nodes."""
    if trees * _room(nodes) * actions > MOST_STACKED_COUNTS:
        raise InputError(
            f"Trees times padded nodes times actions may be {MOST_STACKED_COUNTS:,}. Use fewer or "
            "smaller trees."
        )


def _room(size: int) -> int:
    return max(_LEAST_ROOM, 1 << (size - 1).bit_length())


def _padded(values: Any, size: int, fill: float, dtype: Any = np.int32) -> Any:
    values = np.asarray(values, dtype)
    padded = np.full((size, *values.shape[1:]), fill, dtype)
    padded[: len(values)] = values
    return padded


def from_nodes(
    root: Node, features: Features, actions: Sequence[str], **fields: Any
) -> DecisionTree:
    """Lay nodes out as arrays. A test's counts become the sum of its leaves'.

    With the field `scales` it is a regression tree, and a test's means come from its leaves too.
    """
    nodes = by_level(root)
    require_size(len(nodes), len(actions))
    branches = np.array([len(node.children) for node in nodes])
    parent = np.concatenate([[-1], np.repeat(np.arange(len(nodes)), branches)])
    ends = 1 + np.cumsum(branches)
    levels = [0, 1]
    while levels[-1] < len(nodes):
        levels.append(int(ends[levels[-1] - 1]))
    require_size(len(nodes), len(actions), len(levels) - 2)
    spans = [slice(*pair) for pair in itertools.pairwise(levels[1:])]

    # Leaves are rounded first, so that a tree that is rebuilt from them has the same bits.
    counts = np.array([node.counts for node in nodes], np.float32).astype(float)
    counts[branches > 0] = 0
    for span in reversed(spans):
        np.add.at(counts, parent[span], counts[span])
    weight = counts.sum(1, keepdims=True)
    even = np.full_like(counts, 1 / counts.shape[1])
    distribution = np.divide(counts, weight, out=even, where=weight > 0)
    for span in spans:
        inherited = distribution[parent[span]]
        distribution[span] = np.where(weight[span] > 0, distribution[span], inherited)

    room = _room(len(nodes))
    if fields.get("scales") is not None:
        fields["scales"] = np.asarray(fields["scales"], np.float32)
        leaves = np.array([node.means for node in nodes if not node.children], float)
        means = np.zeros((room, len(actions)))
        means[np.flatnonzero(branches == 0)], far = precision.rounded_means(
            leaves, fields["scales"]
        )
        shares = weight / np.maximum(weight[parent.clip(0)], np.finfo(float).tiny)
        for span in reversed(spans):
            np.add.at(means, parent[span], means[span] * shares[span])
        fields["means"] = means.astype(np.float32)
        fields["low_means"] = np.where(far, means - fields["means"], 0).astype(np.float32)
    lengths = np.array([len(node.routes) for node in nodes])
    routes = [branch for node in nodes for branch in node.routes]
    has_labels = any(feature.labels for feature in features)
    first_child = np.where(branches > 0, ends - branches, np.arange(len(nodes)))
    tested = _padded([node.feature for node in nodes], room, LEAF)
    threshold = _padded([node.threshold for node in nodes], room, np.inf, float)
    if (precise := precision.are_precise(features)[tested] & (tested != LEAF)).any():
        threshold[precise], lost = precision.split_bits(threshold[precise])
        fields["low_bits"] = np.zeros(room, np.int32)
        fields["low_bits"][precise] = lost
    return DecisionTree(
        features,
        tuple(actions),
        feature=tested,
        threshold=threshold.astype(np.float32),
        first_child=_padded(first_child, room, 0),
        parent=_padded(parent, room, -1),
        first_route=_padded(np.where(lengths > 0, np.cumsum(lengths) - lengths, -1), room, -1),
        routes=_padded(routes, max(room, _room(len(routes))) * has_labels, -1),
        counts=_padded(counts, room, 0, np.float32),
        distribution=_padded(distribution, room, 0, np.float32),
        depth=_padded([len(spans)], 1, 0).reshape(()),
        **fields,
    )


def to_nodes(tree: DecisionTree) -> list[Node]:
    """Return a single tree's nodes in its own order, linked, with the root first."""
    require_tree(tree)
    tree, count = jax.device_get(tree), tree.num_nodes
    sizes = [len(feature.labels) for feature in tree.features]
    nodes: list[Node] = []
    columns = (tree.feature, precision.full_thresholds(tree), tree.first_route, tree.parent)
    rows = zip(tree.counts, *(column[:count].tolist() for column in columns), strict=False)
    for counts, feature, threshold, start, parent in rows:
        routes = tree.routes[start : start + sizes[feature]].tolist() if start >= 0 else ()
        nodes.append(Node(np.asarray(counts), feature, threshold, tuple(routes)))
        if parent >= 0:
            nodes[parent].children.append(nodes[-1])
    if tree.is_regression:
        for node, means in zip(nodes, precision.full_means(tree), strict=False):
            node.means = means
    return nodes


def stack(trees: Sequence[DecisionTree]) -> DecisionTree:
    """Pad trees over the same features and actions to one size, and give them a leading axis."""
    for tree in trees:
        require_tree(tree)
    if any(tree.low_bits is not None for tree in trees):
        trees = _all_precise(trees)
    if len({jax.tree.structure(tree) for tree in trees}) != 1:
        raise InputError("A stack needs one or more trees, all of the same features and actions.")
    require_stack_size(len(trees), max(len(tree.feature) for tree in trees), len(trees[0].actions))

    def join(path: Any, *arrays: Any) -> Any:
        if not np.ndim(arrays[0]):
            return np.stack(arrays)
        size, fill = max(map(len, arrays)), _FILLS.get(path[0].name, 0)
        return np.stack([_padded(array, size, fill, array.dtype) for array in arrays])

    return jax.tree.map_with_path(join, *trees)


def with_room(tree: DecisionTree, nodes: int) -> DecisionTree:
    """Pad a tree to at least so many nodes. Trees of one size share their compilations."""

    def pad(path: Any, array: Any) -> Any:
        if not (np.ndim(array) and len(array)) or path[0].name == "scales":
            return array
        return _padded(array, max(len(array), nodes), _FILLS.get(path[0].name, 0), array.dtype)

    return jax.tree.map_with_path(pad, tree)


def _all_precise(trees: Sequence[DecisionTree]) -> list[DecisionTree]:
    """Give all the trees 64 bits for each feature that has them in one."""
    precise = {f.name: f for t in trees for f in t.features if isinstance(f, PreciseFeature)}

    def widened(tree: DecisionTree) -> DecisionTree:
        tree = jax.device_get(tree)
        features = Features(*(precise.get(feature.name, feature) for feature in tree.features))
        newly = precision.are_precise(features) & ~precision.are_precise(tree.features)
        low_bits = np.zeros_like(tree.feature) if tree.low_bits is None else tree.low_bits
        # Halfway to the next float32, a threshold divides the numbers as it did by rounding them.
        halfway = np.sign(tree.threshold).astype(np.int32) * _HALF_A_STEP
        moved = newly[tree.feature] & (tree.feature != LEAF)
        return tree.replace(features=features, low_bits=np.where(moved, halfway, low_bits))

    return list(map(widened, trees))


def unstack(model: Model) -> list[DecisionTree]:
    """Return the trees of a stack or a forest."""
    trees = jax.device_get(trees_of(model))
    if not np.ndim(trees.depth):
        return [trees]
    arrays, structure = jax.tree.flatten(trees)
    return [
        jax.tree.unflatten(structure, [a[n, ...] for a in arrays]) for n in range(len(arrays[0]))
    ]
