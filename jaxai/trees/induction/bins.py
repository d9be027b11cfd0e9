"""Examples as small whole numbers, and the parts of them that reach each node."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxai.core.errors import InputError, quote
from jaxai.core.execution.cpu.host_rows import in_threads
from jaxai.trees.induction.examples import ANY_CODE, MOST_LABELS, MOST_TARGET, Examples, as_numbers
from jaxai.trees.model.nodes import Node
from jaxai.trees.model.precision import are_precise

MOST_EXACT_ROWS = 2_000
USUAL_BINS = 255

_DROPPED_BITS = 12
_BUCKETS = 1 << (32 - _DROPPED_BITS)
_TINY = np.finfo(np.float32).tiny


class Part(NamedTuple):
    """The rows that reach a node. One whose value was unknown above comes with less weight."""

    rows: Int[np.ndarray, " rows"]
    weights: Float[np.ndarray, " rows"]

    def take(self, places: Int[np.ndarray, " some"]) -> "Part":
        """Return the rows at some places."""
        # Weights that are all alike are one number in memory, and stay so.
        alike = self.weights.strides == (0,)
        weights = self.weights[: len(places)] if alike else self.weights.take(places)
        return Part(self.rows.take(places), weights)

    @classmethod
    def of(cls, weights: Float[np.ndarray, " rows"]) -> "Part":
        """Return all the rows that have some weight."""
        rows = np.flatnonzero(weights)
        kept = weights[rows]
        return cls(rows, np.broadcast_to(kept[0], len(rows)) if not np.ptp(kept) else kept)

    @classmethod
    def join(cls, parts: Iterable["Part"]) -> "Part":
        """Return the rows of several parts."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Bins:
    """Each value as the number of its bin, and the layout of a histogram's cells.

    A feature has a cell for each bin, and then one for missing values. A category has one more,
    for don't-cares. The numeric features come first, all with `width` cells. A cell holds the
    weight of each action, or for regression, the weight and then each output's weighted sum.

    Attributes:
        weight: The weight of all the examples.
        targets: For regression, each row's targets, centred and scaled.
        scales: For regression, what each target was divided by.
        channels: How many numbers a cell holds.
        sizes: Each feature's number of bins, which is also its code for a missing value.
        starts: Each feature's first cell.
        edges: For a numeric feature, the greatest value in each bin.
        lows: Likewise, the least.
        coarse: For each numeric feature in turn, the bins that a threshold may yet divide, since
            they hold several values. With `max_bins`, there are none.
        by_feature: The codes, a feature at a time, for dividing rows.
        by_row: The codes, a row at a time, for counting.
        missing: Whether each feature has a missing value.
        whole: Whether each feature sends every row down a single branch.
    """

    def __init__(self, examples: Examples, max_bins: int | None, scales: Any = None) -> None:
        self.examples, self.weight, rows = examples, examples.weights.sum(), len(examples)
        self.channels = len(examples.actions) + examples.is_regression
        self.targets = self.scales = None
        if examples.is_regression:
            self.targets, self.scales = _standardised(examples, scales)
        self.sizes = np.array([len(feature.labels) for feature in examples.features])
        if self.sizes.max() > MOST_LABELS:
            raise InputError(f"A feature may have {MOST_LABELS:,} labels. Group some.")
        self.numeric, self.categorical = np.flatnonzero(self.sizes == 0), np.flatnonzero(self.sizes)
        most = max_bins or (rows if rows <= MOST_EXACT_ROWS else USUAL_BINS)
        self._dtypes = [float if p else np.float32 for p in are_precise(examples.features)]
        coded = in_threads(lambda index: self._coded(index, most), range(len(self.sizes)), rows)
        self.edges, self.by_feature, self.lows = map(list, zip(*coded, strict=True))
        self.width = 1 + max([1, *map(len, self.edges)])
        self.coarse = np.zeros((len(self.numeric), self.width), bool)
        for place, index in enumerate([] if max_bins else self.numeric.tolist()):
            self.coarse[place, : len(self.edges[index])] = self.lows[index] < self.edges[index]
        self.missing, self.whole = np.zeros((2, len(self.sizes)), bool)
        for index, codes in enumerate(self.by_feature):
            own = self.sizes[index] or len(self.edges[index])
            self.sizes[index] = self.sizes[index] or self.width - 1
            self.whole[index] = codes.max() < own
            if not self.whole[index]:
                self.missing[index] = (gaps := codes == own).any()
                self.by_feature[index] = np.where(gaps, np.uint16(self.sizes[index]), codes)
        self.by_row = np.empty((rows, len(self.sizes)), np.min_scalar_type(self.largest_code))
        for start in range(0, rows, step := 8192):  # in pieces that stay in the cache
            for index, codes in enumerate(self.by_feature):
                self.by_row[start : start + step, index] = codes[start : start + step]
        order = np.concatenate([self.numeric, self.categorical])
        lengths = self.sizes[order] + 1 + np.isin(order, self.categorical)
        self.starts = np.empty(len(order), np.int32)
        self.starts[order], self.cells = np.cumsum(lengths) - lengths, int(lengths.sum())

    @property
    def largest_code(self) -> int:
        """The greatest code that a value could have."""
        return max(self.width - 1, int(self.sizes[self.categorical].max(initial=0)) + 1)

    def _coded(self, index: int, most: int) -> tuple[np.ndarray, ...]:
        """Return a feature's edges, each row's code, and each bin's least value."""
        # A copy, and no minus zero.
        column = np.add(self.examples.values[:, index], 0, dtype=self._dtypes[index])
        if size := int(self.sizes[index]):
            codes = np.where(column == ANY_CODE, size + 1, np.nan_to_num(column, nan=size))
            return column[:0], codes.astype(np.min_scalar_type(size + 1)), column[:0]
        ordered = np.sort(column)
        ordered = ordered[: np.searchsorted(ordered, np.float32(np.nan))]
        if len(ordered) and np.isinf(ordered[[0, -1]]).any():
            name = self.examples.features.names[index]
            raise InputError(
                f"Row {np.isinf(column).argmax()} gives {quote(name)} an infinite value. Keep "
                "numbers within 3e38, or use NaN for a missing one."
            )
        # JAX takes what is below the normal range for 0, so learning does too.
        small = ordered[slice(*np.searchsorted(ordered, [-_TINY, _TINY]))]
        if small.any():
            small[abs(small) < _TINY], column[abs(column) < _TINY] = 0, 0
        edges = _edges(ordered, most)
        firsts = np.append(0, ordered.searchsorted(edges, "right"))[:-1]
        return edges, _bin_numbers(column, edges), ordered[firsts]

    def values(self, feature: int, rows: Int[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
        """Return some rows' values of a number, as they were binned."""
        values = self.examples.values[rows, feature].astype(self._dtypes[feature], copy=False)
        values[abs(values) < _TINY] = 0
        return values

    def counts(self, part: Part) -> Float[np.ndarray, " actions"]:
        """Return one cell for all of a part."""
        if self.targets is not None:
            sums = np.einsum("r,ro->o", part.weights, self.targets.take(part.rows, axis=0))
            return np.append(part.weights.sum(), sums)
        labels = self.examples.labels.take(part.rows)
        return np.bincount(labels, part.weights, len(self.examples.actions))

    def tally(
        self, part: Part, places: Int[np.ndarray, " rows"], size: int
    ) -> Float[np.ndarray, "channels size"]:
        """Return a row of cells, given the place of each of a part's rows in it."""
        if self.targets is not None:
            terms = self.targets.take(part.rows, axis=0).T * part.weights
            return np.array([np.bincount(places, one, size) for one in (part.weights, *terms)])
        index = self.examples.labels.take(part.rows) * np.int64(size) + places
        return np.bincount(index, part.weights, self.channels * size).reshape(self.channels, -1)

    def weigh(self, cells: Float[np.ndarray, " channels *rest"]) -> Float[np.ndarray, "*rest"]:
        """Return the weight in each cell."""
        return cells.sum(0) if self.targets is None else cells[0]

    def divide(self, node: Node, part: Part) -> list[Part]:
        """Send a part down a learned node's branches.

        A don't-care takes all evenly, and a missing value takes each by its share of the rest.
        """
        codes, size = self.by_feature[node.feature].take(part.rows), int(self.sizes[node.feature])
        whole, unknown = self.whole[node.feature], []
        if node.routes:
            if self.targets is not None:  # the labels are in two groups
                codes, size = np.array([*node.routes, 2], np.uint8).take(codes), 2
            order = np.argsort(codes, kind="stable")
            ends = np.searchsorted(codes.take(order), np.arange(size + 3)).tolist()
            *places, lacking, either = (order[a:b] for a, b in itertools.pairwise(ends))
            unknown = [either, lacking]
        else:
            edges = self.edges[node.feature]
            last = int(edges.searchsorted(edges.dtype.type(node.threshold)))
            last -= bool(node.threshold < self.lows[node.feature][last])
            low = codes <= last
            if node.threshold < edges[last]:
                inside = np.flatnonzero(codes == last)
                low[inside] = self.values(node.feature, part.rows.take(inside)) <= node.threshold
            places = [low.nonzero()[0], (~low if whole else ~low & (codes < size)).nonzero()[0]]
            unknown = [] if whole else [places[0][:0], np.flatnonzero(codes == size)]
        parts = [part.take(some) for some in places]
        for by_weight, some in enumerate(unknown):
            if len(some):
                shares = np.array([p.weights.sum() if by_weight else 1.0 for p in parts])
                shares = shares / shares.sum() if shares.any() else shares + 1 / len(shares)
                rows, weights = part.take(some)
                parts = [
                    Part.join([own, Part(rows, weights * share)]) if share else own
                    for own, share in zip(parts, shares, strict=True)
                ]
        return parts


def _standardised(
    examples: Examples, given: Any
) -> tuple[Float[np.ndarray, "rows outputs"], Float[np.ndarray, " outputs"]]:
    """Centre and scale the targets, so that no offset cancels digits and no unit counts more."""
    shares = examples.weights / examples.weights.sum()
    scaled, scales = np.empty(examples.labels.shape), np.ones(len(examples.actions))
    if given is not None:
        given = as_numbers(given, float)
        if (
            given.shape not in ((), scales.shape)
            or not _TINY <= given.min() <= given.max() <= MOST_TARGET
        ):
            raise InputError(f"Give one scale above 0, or one for each of {len(scales)} outputs.")
        scales *= given
    for index, targets in enumerate(examples.labels.T):
        # Counted from one of its values, a constant target is exactly 0.
        gaps = targets - targets[shares.argmax()]
        gaps -= np.einsum("r,r", shares, gaps)
        if given is None and (deviation := np.einsum("r,r,r", shares, gaps, gaps) ** 0.5) >= _TINY:
            scales[index] = deviation
        scaled[:, index] = gaps / scales[index]
    return scaled, scales


def _edges(ordered: Float[np.ndarray, " rows"], most: int) -> Float[np.ndarray, " bins"]:
    """Return every distinct value if there is room, and otherwise values at even quantiles."""

    def spaced(values: np.ndarray, count: int) -> np.ndarray:
        return values[(np.arange(1, count + 1) * len(values) - 1) // count]

    if len(ordered) > most and len(edges := np.unique(spaced(ordered, most))) == most:
        return edges
    distinct = np.append(ordered[:-1][ordered[1:] > ordered[:-1]], ordered[-1:])
    if len(distinct) <= most:
        return distinct
    # A common value fills many quantiles, and leaves room for the rare ones.
    return np.union1d(edges, spaced(distinct, most - len(edges)))


def _bin_numbers(column: Float[np.ndarray, " rows"], edges: Float[np.ndarray, " bins"]) -> Any:
    """Return `searchsorted(edges, column)`, several times faster.

    A number's leading bits settle its bin, unless an edge has the same ones.
    """
    unsettled, half = len(edges), _BUCKETS // 2
    kind = np.min_scalar_type(unsettled)
    if len(column) <= MOST_EXACT_ROWS or not unsettled or column.dtype != np.float32:
        return np.where(np.isnan(column), unsettled, edges.searchsorted(column)).astype(kind)
    leading = (edges.view(np.uint32) >> _DROPPED_BITS).astype(int)
    ranks = np.where(leading < half, half + leading, _BUCKETS - 1 - leading)
    by_rank = np.repeat(np.arange(unsettled + 1, dtype=kind), np.diff([0, *ranks, _BUCKETS]))
    by_rank[ranks] = by_rank[: half >> 8] = unsettled  # the lowest ranks are NaN with a sign
    by_bits = np.concatenate([by_rank[half:], by_rank[half - 1 :: -1]])
    codes = by_bits.take(column.view(np.uint32) >> _DROPPED_BITS)
    rest = np.flatnonzero(codes == unsettled)
    codes[rest] = edges.searchsorted(column.take(rest))
    return codes
