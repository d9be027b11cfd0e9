"""Grow trees a level at a time, with many nodes to each count."""

import dataclasses
import heapq
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from jaxai.core.errors import InputError
from jaxai.trees.induction import counting, refining, splits, variance
from jaxai.trees.induction.bins import Bins, Part, in_threads
from jaxai.trees.induction.options import Options
from jaxai.trees.model.nodes import Node
from jaxai.trees.model.tree import require_size

MOST_CELLS = 1 << 26  # in one node's histogram
MOST_COPIES = 50_000_000  # of rows with unknown values, at one level

_ROWS_A_BATCH = 1 << 17


@dataclasses.dataclass(slots=True)
class _Family:
    """Siblings that may be split next.

    Attributes:
        parent: Their parent. A root has a stand-in, with one child.
        part: The parent's rows.
        tree: The number of their tree.
        spent: The categories that are tested above them.
        histogram: The parent's, where it saves counting the largest sibling.
    """

    parent: Node
    part: Part
    tree: int
    spent: tuple[int, ...] = ()
    histogram: Float[np.ndarray, "channels cells"] | None = None

    def divided(self, bins: Bins) -> list[Part]:
        """Return each sibling's rows."""
        return bins.divide(self.parent, self.part) if len(self.parent.children) > 1 else [self.part]


def grow(bins: Bins, parts: Sequence[Part], options: Options) -> list[Node]:
    """Return an unpruned tree for each part."""
    actions = len(bins.examples.actions)
    if bins.channels * bins.cells > MOST_CELLS:
        raise InputError(
            f"Features times bins times actions may be {MOST_CELLS:,}. Lower max_bins, or leave "
            "out some features."
        )
    roots, gains = [Node(bins.counts(part)) for part in parts], dict[Node, float]()
    families = [
        _Family(Node(root.counts, children=[root]), part, tree)
        for tree, (root, part) in enumerate(zip(roots, parts, strict=True))
    ]
    sizes, given = np.ones(len(roots), int), sum(len(part.rows) for part in parts)
    for depth in itertools.count(1):
        if not families or (options.max_depth is not None and depth > options.max_depth):
            break
        if (rows := sum(len(family.part.rows) for family in families)) > given + MOST_COPIES:
            raise InputError(
                "Missing values and don't-cares send too many rows down several branches. Raise "
                "min_leaf, lower max_depth, or leave out the emptiest columns."
            )
        batches = _batches(bins, families)
        grown = in_threads(lambda batch: _split_children(bins, batch, options), batches, rows)
        gains |= {family.parent: gain for batch in grown for family, gain in batch}
        _give_means(bins, families, options)
        families = [family for batch in grown for family, _ in batch]
        if most := options.max_leaves:
            kept = set().union(*(_keep_best(bins, root, gains, most) for root in roots))
            families = [family for family in families if family.parent in kept]
        for family in families:
            sizes[family.tree] += len(family.parent.children)
        if not options.max_leaves or options.max_leaves > sizes.max():
            require_size(int(sizes.max()), actions, depth * bool(families))
    _give_means(bins, families, options)
    for root in roots if options.is_regression else ():
        variance.finish(root)
    return roots


def _give_means(bins: Bins, families: list[_Family], options: Options) -> None:
    """Give their means to the children that are a regression tree's leaves, or may become so."""

    def give(batch: list[_Family]) -> None:
        for family in batch:
            for child, part in zip(family.parent.children, family.divided(bins), strict=True):
                child.means = variance.means(bins, part)

    if not options.is_regression:
        return
    if not options.max_leaves:
        families = [f for f in families if not all(one.children for one in f.parent.children)]
    in_threads(give, _batches(bins, families), sum(len(family.part.rows) for family in families))


def _nodes_a_count(bins: Bins) -> int:
    return max(1, counting.ROOM // (bins.channels * bins.cells))


def _batches(bins: Bins, families: list[_Family]) -> Iterator[list[_Family]]:
    batch: list[_Family] = []
    nodes = rows = 0
    for family in families:
        nodes, rows = nodes + len(family.parent.children), rows + len(family.part.rows)
        if batch and (nodes > _nodes_a_count(bins) or rows > _ROWS_A_BATCH):
            yield batch
            batch, nodes, rows = [], len(family.parent.children), len(family.part.rows)
        batch.append(family)
    yield batch


def _is_open(node: Node, options: Options) -> bool:
    counts = node.counts.tolist()
    weight = counts[0] if options.is_regression else sum(counts)
    enough = weight >= 2 * options.least_weight * (1 - splits.SMALL)
    return enough and (options.is_regression or weight - max(counts) > 1e-9 * weight)


def _histograms(
    bins: Bins, families: list[_Family], options: Options
) -> Iterator[tuple[list[tuple[_Family, Node, Part]], splits.Histograms]]:
    """Yield the children that are worth splitting, some at a time, with their histograms."""
    members: list[tuple[_Family, Node, Part]] = []
    derived, closed = [], set[Node]()
    for family in families:
        children = family.parent.children
        wanted = [_is_open(child, options) for child in children]
        if not any(wanted):
            continue
        parts = family.divided(bins)
        if options.is_regression:
            wanted = [w and variance.varies(bins, p) for w, p in zip(wanted, parts, strict=True)]
        closed.update(child for child, w in zip(children, wanted, strict=True) if not w)
        own = [(family, child, part) for child, part in zip(children, parts, strict=True)]
        largest = max(range(len(parts)), key=lambda branch: len(parts[branch].rows))
        if family.histogram is not None and wanted[largest] and len(own) <= _nodes_a_count(bins):
            siblings = slice(len(members), len(members) + len(own))
            derived.append((siblings.start + largest, siblings, family.histogram))
            members += own
        else:
            members += itertools.compress(own, wanted)

    # A batch is over this size only if it is one wide family, and then nothing is derived.
    for start in range(0, len(members), step := _nodes_a_count(bins)):
        some = members[start : start + step]
        parts = [part for _, _, part in some]
        for place, *_ in derived:
            parts[place] = Part(parts[place].rows[:0], parts[place].weights[:0])
        histograms = counting.count(bins, parts)
        for place, siblings, whole in derived:
            rest = whole - histograms[:, siblings].sum(1)
            weights = slice(1 if options.is_regression else None)  # sums may be negative
            histograms[:, place] = np.where(rest[weights] > 1e-9 * whole[weights], rest, 0)
        kept = [place for place, (_, node, _) in enumerate(some) if node not in closed]
        yield [some[k] for k in kept], histograms[:, kept] if len(kept) < len(some) else histograms


def _split_children(
    bins: Bins, families: list[_Family], options: Options
) -> list[tuple[_Family, float]]:
    """Split what can be split, and return the new families, each with what it gains in all."""
    grown, criterion = [], variance if options.is_regression else splits
    for members, histograms in _histograms(bins, families, options):
        scores = criterion.score(bins, histograms, options)
        parts = [part for _, _, part in members]
        exact = refining.score_crowded(bins, histograms, parts, scores, options)
        if options.is_regression:
            chosen = variance.choose(scores).tolist()
        else:
            spent = np.zeros(scores.gain.shape, bool)
            for place, (family, _, _) in enumerate(members):
                spent[place, family.spent] = True
            chosen = splits.choose(bins, scores, spent, options).tolist()
        exact |= refining.refine(bins, histograms, parts, scores, chosen, exact, options)
        for place, feature in enumerate(chosen):
            if feature < 0:
                continue
            (family, node, part), histogram = members[place], histograms[:, place]
            if test := exact.get((place, feature)):
                node.threshold = test.threshold
                splits.give_branches(bins, node, feature, test.branches, test.lacking)
            else:
                criterion.split(bins, node, histogram, feature, int(scores.cut[place, feature]))
            # Kept only where it takes less memory than the rows do.
            kept = histogram.copy() if len(part.rows) * len(bins.sizes) > histogram.size else None
            above = family.spent + (feature,) * bool(node.routes)
            gain = float(scores.gain[place, feature] * bins.weigh(node.counts))
            grown.append((_Family(node, part, family.tree, above, kept), gain))
    return grown


def _keep_best(bins: Bins, root: Node, gains: dict[Node, float], max_leaves: int) -> set[Node]:
    """Return the tests that growing best first would reach, and drop the others."""
    order, leaves, weight = itertools.count(), 1, float(bins.weigh(root.counts))
    waiting, kept = [(0.0, next(order), root)], set[Node]()
    while waiting:
        *_, node = heapq.heappop(waiting)
        if leaves + len(node.children) - 1 > max_leaves:
            node.make_leaf()
        else:
            kept.add(node)
        leaves += max(len(node.children) - 1, 0)
        for child in node.children:
            if child.children:
                heapq.heappush(waiting, (-round(gains[child] / weight, 10), next(order), child))
    return kept
