"""From histograms to a regression tree's tests: two branches with the least squared error.

Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees" (1984).
"""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxai.trees.induction import splits
from jaxai.trees.induction.bins import Bins, Part
from jaxai.trees.induction.options import Options
from jaxai.trees.model.nodes import Node

_TIE = 1e-9  # as a share of the best gain


def varies(bins: Bins, part: Part) -> bool:
    """Return whether a part's targets differ, which sums alone can't tell exactly."""
    targets = bins.examples.labels
    if len(part.rows) > 1 and targets[part.rows[0], 0] != targets[part.rows[-1], 0]:
        return True
    own = targets.take(part.rows, axis=0)
    return bool((own != own[:1]).any())


def _first_best(gains: np.ndarray) -> np.ndarray:
    return splits.first_best(gains, _TIE * gains.max(-1, keepdims=True).clip(0))


def best_cuts(
    cells: Float[np.ndarray, "channels tests bins_and_missing"], options: Options
) -> tuple[Float[np.ndarray, " tests"], Int[np.ndarray, " tests"]]:
    """Return the fall in variance and the cut of the best threshold in each row of bins."""
    running = cells[..., :-1].cumsum(-1)
    low, sums, weight = running[0], running[1:], running[0, :, -1:]
    # The squared error falls by w1 w2 (mean1 - mean2)^2 / w. No sum of squares is subtracted.
    with np.errstate(divide="ignore", invalid="ignore"):
        sums -= sums[..., -1:] / weight * low
        gains = np.einsum("otb,otb->tb", sums, sums)
        gains /= (weight - low) * low
    np.putmask(gains, ~splits.usable_cuts(low, options.least_weight), -np.inf)
    cut, known = _first_best(gains), weight[:, 0]
    share = np.divide(known, known + cells[0, :, -1], out=np.ones_like(known), where=known > 0)
    return gains[np.arange(len(cut)), cut] * share, cut


def _label_orders(
    cells: Float[np.ndarray, "channels *nodes labels"],
) -> Int[np.ndarray, "outputs *nodes labels"]:
    """Order labels by each output's mean. For one output, the best grouping is a cut in that."""
    each = np.divide(cells[1:], cells[0], out=np.full_like(cells[1:], np.inf), where=cells[0] > 0)
    return each.argsort(-1, kind="stable")


def score(bins: Bins, histograms: splits.Histograms, options: Options) -> splits.Scores:
    """Score every feature at some nodes. A category's cut counts on through its label orders."""
    channels, nodes, _ = histograms.shape
    gain, cut = np.empty((nodes, len(bins.sizes))), np.empty((nodes, len(bins.sizes)), int)
    if len(bins.numeric):
        cells = histograms[..., : len(bins.numeric) * bins.width].reshape(channels, -1, bins.width)
        found = (array.reshape(nodes, -1) for array in best_cuts(cells, options))
        gain[:, bins.numeric], cut[:, bins.numeric] = found
    for feature in bins.categorical:
        start, size = bins.starts[feature], bins.sizes[feature]
        cells, tried = histograms[..., start : start + size + 1], []
        for order in _label_orders(cells[..., :-1]):
            places = np.column_stack([order, np.full(nodes, size)])
            tried.append(best_cuts(np.take_along_axis(cells, places[None], -1), options))
        gains, cuts = map(np.column_stack, zip(*tried, strict=True))
        best = np.arange(nodes), _first_best(gains)
        gain[:, feature], cut[:, feature] = gains[best], best[1] * size + cuts[best]
    return splits.Scores(gain, np.ones_like(gain), cut)


def choose(scores: splits.Scores) -> Int[np.ndarray, " nodes"]:
    """Return the feature to test at each node, or -1. A test that gains nothing is still made."""
    return np.where(scores.gain.max(1) > -np.inf, _first_best(scores.gain), -1)


def split(
    bins: Bins, node: Node, histogram: Float[np.ndarray, "channels cells"], feature: int, cut: int
) -> None:
    """Give a node its test, and a leaf for each of the two branches."""
    start, size = int(bins.starts[feature]), int(bins.sizes[feature])
    cells, lacking = histogram[:, start : start + size], histogram[:, start + size]
    if len(edges := bins.edges[feature]):
        branches = np.add.reduceat(cells, [0, cut + 1], axis=1)
        after = cut + 1 + int((cells[0, cut + 1 :] > 0).argmax())
        node.threshold = threshold_between(edges[cut], bins.lows[feature][after])
    else:
        order = _label_orders(cells)[cut // size]
        branches = np.add.reduceat(cells[:, order], [0, cut % size + 1], axis=1)
        # A label with no rows here goes with the most, so that the rules cover every case.
        routes = np.where(cells[0] > 0, order.argsort() > cut % size, branches[0].argmax())
        node.routes = tuple(routes.tolist())
    splits.give_branches(bins, node, feature, branches, lacking)


def threshold_between(low: np.floating, high: np.floating) -> float:
    """Return the middle of two values as they are written, or the lower if there is no room."""
    middle = type(low)((float(str(low)) + float(str(high))) / 2)
    is_normal = middle == 0 or abs(middle) >= np.finfo(np.float32).tiny
    return float(middle if is_normal and low <= middle < high else low)


def means(bins: Bins, part: Part) -> Float[np.ndarray, " outputs"]:
    """Return a part's means from its rows' own targets, which a histogram's sums would round."""
    targets = bins.examples.labels.take(part.rows, axis=0)
    gaps = np.einsum("r,ro->o", part.weights, targets - targets[0])
    return targets[0] + gaps / part.weights.sum()


def finish(root: Node) -> None:
    """Drop a grown tree's sums, and from each test, the labels that those above it rule out."""
    pending: list[tuple[Node, dict[int, Bool[np.ndarray, " labels"]]]] = [(root, {})]
    while pending:
        node, possible = pending.pop()
        node.counts, below = node.counts[:1], [possible] * len(node.children)
        if node.routes:
            routes = np.where(possible.get(node.feature, True), node.routes, -1)
            node.routes = tuple(routes.tolist())
            below = [possible | {node.feature: routes == branch} for branch in range(2)]
        pending += zip(node.children, below, strict=True)
