"""From histograms to tests: information gain, and C4.5's gain ratio.

Quinlan, "Induction of decision trees" (1986), "C4.5: Programs for Machine Learning" (1993), and
"Improved use of continuous attributes in C4.5" (1996).
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxai.trees.induction.bins import Bins
from jaxai.trees.induction.options import Options
from jaxai.trees.model.nodes import Node

SMALL = 1e-6  # scores this close are equal

_NEAR_THE_MEAN = 1e-3
_MANY_LABELS = 0.3  # as a share of the examples
_LEAST_SIDE = (0.1, 25)  # as a share of an action's examples, and its cap

Histograms = Float[np.ndarray, "actions nodes cells"]
Each = Float[np.ndarray, "nodes features"]


class Scores(NamedTuple):
    """Each feature's best test at each node.

    Attributes:
        gain: The information gain in bits, or for regression the fall in variance. It is minus
            infinity where there is no test.
        spread: The entropy of the branches' weights, which the gain ratio divides by.
        cut: For a number, the last bin of the first branch.
    """

    gain: Each
    spread: Each
    cut: Int[np.ndarray, "nodes features"]


def _times_log(weights: np.ndarray) -> np.ndarray:
    logs = np.log2(np.maximum(weights, 1e-300))
    return np.multiply(logs, weights, out=logs if np.ndim(logs) else None)


def information(counts: Float[np.ndarray, " actions *rest"]) -> Float[np.ndarray, "*rest"]:
    """Return the entropy of counts in bits, times their total."""
    return _times_log(counts.sum(0)) - _times_log(counts).sum(0)


def first_best(scores: np.ndarray, tie: float | np.ndarray = SMALL) -> np.ndarray:
    """Return the place of the first score that ties for the best, along the last axis."""
    return (scores >= scores.max(-1, keepdims=True) - tie).argmax(-1)


def score(bins: Bins, histograms: Histograms, options: Options) -> Scores:
    """Score every feature at some nodes."""
    shape = (histograms.shape[1], len(bins.sizes))
    scores = Scores(np.empty(shape), np.empty(shape), np.zeros(shape, int))
    for kind, method in ((bins.numeric, _thresholds), (bins.categorical, _categories)):
        if len(kind):
            for whole, some in zip(scores, method(bins, histograms, options), strict=False):
                whole[:, kind] = some
    return scores


def _thresholds(bins: Bins, histograms: Histograms, options: Options) -> tuple[np.ndarray, ...]:
    actions, nodes, _ = histograms.shape
    cells = histograms[..., : len(bins.numeric) * bins.width]
    found = best_cuts(cells.reshape(actions, -1, bins.width), options)
    return tuple(array.reshape(nodes, -1) for array in found)


def best_cuts(
    cells: Float[np.ndarray, "actions tests bins_and_missing"],
    options: Options,
    priced: bool = True,
    tie: float = SMALL,
) -> tuple[np.ndarray, ...]:
    """Return the gain, the spread and the cut of the best threshold in each row of bins.

    Unless `priced`, the gain is left without C4.5's charge for choosing among thresholds.
    """
    actions = len(cells)
    below = cells[..., :-1].cumsum(-1)
    known, lacking, low = below[..., -1], cells[..., -1].sum(0), below.sum(0)
    weight = low[:, -1:]
    least = np.full_like(weight, options.least_weight)
    if options.is_c45:
        least = np.maximum(least, np.minimum(_LEAST_SIDE[0] * weight / actions, _LEAST_SIDE[1]))
    usable = usable_cuts(low, least)

    # Deep in a tree most bins are empty, so only the usable ones get logarithms.
    places, choices = np.flatnonzero(usable), usable.sum(-1)
    first = below.reshape(actions, -1).take(places, axis=1)
    left_over = np.full(usable.shape, np.inf)
    rest = np.repeat(known, choices, axis=1) - first
    left_over.reshape(-1)[places] = information(first) + information(rest)
    total = weight[:, 0] + lacking
    cut = first_best(left_over / -total[:, None], tie)
    chosen = np.arange(len(cut)), cut
    gain = information(known) - left_over[chosen]
    if options.is_c45 and priced:
        gain -= np.log2(np.maximum(choices, 1))
        if not options.split_on_zero_gain:
            gain[gain <= SMALL * total] = -np.inf
    spread = information(np.stack([low[chosen], weight[:, 0] - low[chosen], lacking]))
    return gain / total, spread / total, cut


def usable_cuts(
    low: Float[np.ndarray, "tests bins"], least: Float[np.ndarray, "tests 1"] | float
) -> Bool[np.ndarray, "tests bins"]:
    """Return the cuts that follow some rows and leave enough on both sides, by the weight below."""
    weight = low[:, -1:]
    least = np.maximum(least * (1 - SMALL / 2), weight * 1e-12)
    usable = (low >= least) & (low <= weight - least)
    usable[:, 1:] &= low[:, 1:] > low[:, :-1]
    return usable & (weight > 0)


def _categories(bins: Bins, histograms: Histograms, options: Options) -> tuple[np.ndarray, ...]:
    sizes, starts = bins.sizes[bins.categorical], bins.starts[bins.categorical]
    firsts = np.cumsum(sizes) - sizes
    cells = histograms.take(np.arange(sizes.sum()) + np.repeat(starts - firsts, sizes), axis=-1)
    cells += np.repeat(histograms[..., starts + sizes + 1] / sizes, sizes, axis=-1)

    def by_feature(array: np.ndarray) -> np.ndarray:
        return np.add.reduceat(array, firsts, axis=-1)

    weights, lacking = cells.sum(0), histograms[..., starts + sizes].sum(0)
    total = by_feature(weights) + lacking
    gain = information(by_feature(cells)) - by_feature(information(cells))
    spread = _times_log(total) - by_feature(_times_log(weights)) - _times_log(lacking)
    big_enough = weights > options.least_weight * (1 - SMALL / 2)
    return np.where(by_feature(big_enough.astype(int)) > 1, gain / total, -np.inf), spread / total


def choose(
    bins: Bins, scores: Scores, spent: Bool[np.ndarray, "nodes features"], options: Options
) -> Int[np.ndarray, " nodes"]:
    """Return the feature to test at each node, or -1. A `spent` one was tested further up."""
    gain = np.where(spent, -np.inf, scores.gain)
    merit, usable = gain, gain > -np.inf
    if options.is_c45:
        # A feature with very many labels gains much by chance, and would lift the mean.
        ordinary = bins.sizes < _MANY_LABELS * bins.weight
        ordinary[bins.numeric] = True
        counted = usable & (ordinary | ~(usable & ordinary).any(1, keepdims=True))
        mean = np.where(counted, gain, 0).sum(1) / np.maximum(counted.sum(1), 1)
        above = usable & (gain >= mean[:, None] - _NEAR_THE_MEAN)
        merit = np.where(above, gain / np.maximum(scores.spread, 1e-12), -np.inf)
    worthwhile = merit.max(1) > (-np.inf if options.split_on_zero_gain else SMALL)
    return np.where(worthwhile, first_best(merit), -1)


def split(
    bins: Bins, node: Node, histogram: Float[np.ndarray, "actions cells"], feature: int, cut: int
) -> None:
    """Give a node its test, and a leaf for each branch."""
    start, size = int(bins.starts[feature]), int(bins.sizes[feature])
    cells, lacking = histogram[:, start : start + size], histogram[:, start + size]
    if len(edges := bins.edges[feature]):
        branches = np.add.reduceat(cells, [0, cut + 1], axis=1)
        after = cut + 1 + int(cells[:, cut + 1 :].any(0).argmax())
        node.threshold = threshold_in(edges[cut : after + 1])
    else:
        branches = cells + histogram[:, start + size + 1, None] / size
        node.routes = tuple(range(size))
    give_branches(bins, node, feature, branches, lacking)


def give_branches(
    bins: Bins,
    node: Node,
    feature: int,
    branches: Float[np.ndarray, "channels branches"],
    lacking: Float[np.ndarray, " channels"],
) -> None:
    """Give a node a leaf for each branch, with its share of the rows that lack a value."""
    if bins.missing[feature]:
        weights = bins.weigh(branches)
        branches = branches + lacking[:, None] * (weights / weights.sum())
    node.feature, node.children = feature, [Node(counts) for counts in branches.T]


def threshold_in(gap: Float[np.ndarray, " values"]) -> float:
    """Return the greatest value seen anywhere that isn't past the middle of a node's gap."""
    values = gap.tolist()
    middle = (values[0] + values[-1]) / 2
    rounding = (1e-7 if gap.dtype == np.float32 else 2e-16) * max(abs(values[0]), abs(values[-1]))
    return max(value for value in values[:-1] if value <= middle + rounding)
