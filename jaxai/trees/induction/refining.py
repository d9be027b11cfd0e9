"""Thresholds inside bins, which a histogram can't see, found from the rows' own values.

Bins lie at quantiles, whatever the labels, so a rare class may share one with many other rows. The
bins beside the chosen cut are therefore searched value by value, and so is all of a feature whose
rows crowd into one bin.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxai.trees.induction import counting, splits, variance
from jaxai.trees.induction.bins import Bins, Part
from jaxai.trees.induction.options import Options

_CROWDED_SHARE = 0.25  # of a node's weight, in one bin
_LEAST_ROWS = 3  # in a crowded bin
_SHARP = 0.5  # the total variation distance between the two sides of a cut
_LEAST_PURE_ROWS = 16  # in bins of one action, where only the least size of a side moves a cut
_TIE = 1e-10  # bits: in a large node, one row moves the gain by less than `splits.SMALL`

Place = tuple[int, int]  # a node's place among the histograms, and a feature


class Test(NamedTuple):
    """A threshold, the weights on its two sides, those that lack a value, and its scores."""

    threshold: float
    branches: Float[np.ndarray, "actions 2"]
    lacking: Float[np.ndarray, " actions"]
    gain: float
    spread: float


class _Search(NamedTuple):
    """Some bins with a cell for each value. Those before them are one cell, as are those after."""

    place: Place
    values: Float[np.ndarray, " values"]
    cells: Float[np.ndarray, "actions values"]
    before: Float[np.ndarray, " actions"]
    after: Float[np.ndarray, " actions"]
    lacking: Float[np.ndarray, " actions"]


def score_crowded(
    bins: Bins,
    histograms: splits.Histograms,
    parts: Sequence[Part],
    scores: splits.Scores,
    options: Options,
) -> dict[Place, Test]:
    """Score exactly, in place, each feature that has much of a node in one bin of mixed actions."""
    if not bins.coarse.any():
        return {}
    weights = bins.weigh(histograms[..., : bins.coarse.size])
    shares = np.maximum(_CROWDED_SHARE, [_LEAST_ROWS / len(part.rows) for part in parts])
    if options.is_regression:  # where even two rows have a difference to learn
        shares = np.minimum(shares, 1)
    least = weights[:, : bins.width].sum(1) * shares * (1 - splits.SMALL)
    node, cell = np.divmod(np.flatnonzero(weights >= least[:, None]), weights.shape[1])
    mixed = bins.coarse.flat[cell]
    if not options.is_regression:
        mixed &= (histograms[:, node, cell] > 0).sum(0) > 1
    features = bins.numeric[cell[mixed] // bins.width]
    places = dict.fromkeys(zip(node[mixed].tolist(), features.tolist(), strict=True))
    searches = [_open(bins, histograms, parts, place, 0, bins.width - 2) for place in places]
    tests = _best(bins, searches, options, priced=True)
    for place in places:
        test = tests.get(place)
        scores.gain[place], scores.spread[place] = (
            (test.gain, test.spread) if test else (-np.inf, 1)
        )
    return tests


def refine(
    bins: Bins,
    histograms: splits.Histograms,
    parts: Sequence[Part],
    scores: splits.Scores,
    chosen: Sequence[int],
    settled: Container[Place],
    options: Options,
) -> dict[Place, Test]:
    """Return the best threshold in the bins on both sides of each chosen cut that is sharp.

    A cut is sharp if its sides differ much, or if an action doesn't occur past those bins. In a
    regression tree every cut is, since a few rows on the wrong side of a step can cost much.
    """
    places = [
        (node, feature)
        for node, feature in enumerate(chosen)
        if feature >= 0 and len(bins.edges[feature]) and (node, feature) not in settled
    ]
    if not places or not bins.coarse.any():
        return {}
    (nodes, features), each = np.array(places).T, np.arange(len(places))
    numbers, first = bins.starts[features] // bins.width, scores.cut[nodes, features]
    by_number = histograms[..., : bins.coarse.size].reshape(*histograms.shape[:2], -1, bins.width)
    cells = by_number[:, nodes, numbers, :-1]
    weights = bins.weigh(cells.cumsum(-1))
    last = (weights > weights[each, first, None]).argmax(-1)
    wanted = bins.coarse[numbers, first] | bins.coarse[numbers, last]
    if not options.is_regression:
        wanted &= _are_sharp(cells, first, last, [len(parts[node].rows) for node in nodes])
    searches = [
        _open(bins, histograms, parts, places[n], first[n], last[n]) for n in np.flatnonzero(wanted)
    ]
    return _best(bins, searches, options, priced=False)


def _are_sharp(
    cells: Float[np.ndarray, "actions tests bins"],
    first: Int[np.ndarray, " tests"],
    last: Int[np.ndarray, " tests"],
    sizes: list[int],
) -> Bool[np.ndarray, " tests"]:
    below, each = cells.cumsum(-1), np.arange(len(first))
    low, high, left = cells[:, each, first], cells[:, each, last], below[:, each, first]
    right = below[..., -1] - left

    # In noise, a search would cost time and fit nothing but the noise.
    contrast = abs(left / left.sum(0) - right / right.sum(0)).sum(0) / 2
    one_sided = np.minimum(left - low, right - high) < splits.SMALL * (left + right)
    sharp = (contrast >= _SHARP) | one_sided.any(0)
    rows = (low + high).sum(0) / below[..., -1].sum(0) * sizes
    mixed = np.maximum((low > 0).sum(0), (high > 0).sum(0)) > 1
    return sharp & (mixed | (rows >= _LEAST_PURE_ROWS))


def _open(
    bins: Bins,
    histograms: splits.Histograms,
    parts: Sequence[Part],
    place: Place,
    first: int,
    last: int,
) -> _Search:
    node, feature = place
    start, part = bins.starts[feature], parts[node]
    own = histograms[:, node, start : start + bins.width]
    codes = bins.by_feature[feature].take(part.rows)
    inside = part.take(np.flatnonzero((codes >= first) & (codes <= last)))
    values, ranks = np.unique(bins.values(feature, inside.rows), return_inverse=True)
    cells = bins.tally(inside, ranks, len(values))
    before, after = own[:, :first].sum(1), own[:, last + 1 : -1].sum(1)
    return _Search(place, values, cells, before, after, own[:, -1])


def _best(
    bins: Bins, searches: list[_Search], options: Options, *, priced: bool
) -> dict[Place, Test]:
    """Score searches together, padded to one length."""
    if not searches:
        return {}
    shape = bins.channels, len(searches), max(len(s.values) for s in searches) + 1
    if len(searches) > 1 and np.prod(shape) > counting.ROOM:
        halves = searches[: len(searches) // 2], searches[len(searches) // 2 :]
        first, second = (_best(bins, half, options, priced=priced) for half in halves)
        return first | second
    # The outer bins join the nearest value's cell, since the histogram has ruled their cuts out.
    cells = np.zeros(shape)
    for row, search in zip(cells.swapaxes(0, 1), searches, strict=True):
        row[:, : len(search.values)], row[:, -1] = search.cells, search.lacking
        row[:, 0] += search.before
        row[:, len(search.values) - 1] += search.after
    if options.is_regression:
        gains, cuts = variance.best_cuts(cells, options)
        spreads = np.ones_like(gains)
    else:
        gains, spreads, cuts = splits.best_cuts(cells, options, priced, _TIE)
    tests, found = {}, (array.tolist() for array in (gains, spreads, cuts))
    for row, search, gain, spread, cut in zip(cells.swapaxes(0, 1), searches, *found, strict=True):
        if gain > -np.inf:
            edges, ends = bins.edges[search.place[1]], search.values[cut : cut + 2]
            if options.is_regression:
                threshold = variance.threshold_between(*ends)
            else:
                between = edges[slice(*edges.searchsorted(ends))]
                threshold = splits.threshold_in(np.concatenate([ends[:1], between, ends[1:]]))
            branches = np.add.reduceat(row[:, :-1], [0, cut + 1], axis=1)
            tests[search.place] = Test(threshold, branches, search.lacking, gain, spread)
    return tests
