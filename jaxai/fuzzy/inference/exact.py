"""The centroid of clipped or scaled piecewise-linear sets, in closed form.

Most outputs are a chain: trapezoids in a row, each overlapping only its neighbours. Their union is
their sum less those overlaps, and each part's area and moment are polynomials in its level. For
any other sets, the range is cut into cells in which each set is one straight line.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxai.core.execution import loops
from jaxai.fuzzy.inference import firing
from jaxai.fuzzy.inference.firing import Fired
from jaxai.fuzzy.model import shapes
from jaxai.fuzzy.model.norms import Degree, larger, ratio, smaller, within
from jaxai.fuzzy.model.sets import Set
from jaxai.fuzzy.model.structure import Parameters, Slot, Structure

_MOST_CHAINED_SETS = 16
_MOST_RULES_FOR_A_CHAIN = 4096  # past this, firing takes most of the time

Corners = tuple[Array, ...]
Mass = tuple[Array, Array]  # an area, and its moment about the middle of the range


def may_be_chain(output: Slot) -> bool:
    """Return whether an output's kinds of set allow the shortcut. Their numbers may not."""
    plain = all(
        f.kind in shapes.TRAPEZOIDS and not f.scaled and not f.inverted for f in output.forms
    )
    exact = output.defuzzifier == "exact_centroid" and output.aggregation == "max"
    return exact and plain and 0 < len(output.forms) <= _MOST_CHAINED_SETS


def _in_a_row(output: Slot, parameters: Parameters) -> tuple[list[Corners], list[Array], Array]:
    """Return the sets' corners from left to right, each set's rank, and half the range."""
    low, high = output.ends(parameters)
    middle = (low + high) / 2
    found = [
        tuple(corner - middle for corner in shapes.corners(one.kind, one.parameters, low, high))
        for one in output.sets(parameters)
    ]
    keys = jnp.stack([b + c for _, b, c, _ in found])
    before = (keys < keys[:, None]) | (
        (keys == keys[:, None]) & jnp.tri(len(keys), k=-1, dtype=bool)
    )
    ranks = list(before.sum(1))
    columns = [_by_rank(ranks, column) for column in zip(*found, strict=True)]
    return list(zip(*columns, strict=True)), ranks, high - middle


def _by_rank(ranks: list[Array], values: Sequence[Array]) -> list[Array]:
    def at(place: int) -> Array:
        chosen = values[0]
        for rank, value in zip(ranks[1:], values[1:], strict=True):
            chosen = jnp.where(rank == place, value, chosen)
        return chosen

    return [at(place) for place in range(len(values))]


def is_chain(output: Slot, parameters: Parameters) -> Bool[Array, ""]:
    """Return whether the sets lie in a row, with only the outer edges past the range's ends."""
    row, _, half = _in_a_row(output, lax.stop_gradient(parameters))
    slack = 1e-6 * half  # what rounding may add to corners that are meant to meet
    ordered = [(-half, row[0][2]), (row[-1][1], half)]
    for left, right in itertools.pairwise(row):
        ordered += [(-half, right[0]), (left[3], half), (left[1], right[1]), (left[2], right[2])]
        ordered += [(left[0], right[0]), (left[3], right[3])]
        if output.implication == "product":
            ordered += [(left[2], right[0]), (left[3], right[1])]
    ordered += [(left[3], right[0]) for left, right in zip(row, row[2:], strict=False)]
    return functools.reduce(jnp.logical_and, (first <= second + slack for first, second in ordered))


def _clipped(corners: Corners, level: Any) -> Mass:
    """Integrate the interval between a trapezoid's edges, up to `level` or to where they cross."""
    a, b, c, d = corners
    rise, fall, base = b - a, d - c, larger(d - a, 0)
    crossing = jnp.where(base < rise + fall, ratio(base, rise + fall), jnp.where(base > 0, 1, 0))
    h = smaller(level, crossing)
    cubic = (fall * fall - rise * rise) / 6, -(d * fall + a * rise) / 2, base * (d + a) / 2
    return h * (base - h * ((rise + fall) / 2)), h * (cubic[2] + h * (cubic[1] + h * cubic[0]))


def _scaled_overlap(left: Corners, right: Corners, p: Degree, q: Degree) -> Mass:
    """Integrate the triangle under one scaled set's falling edge and the next one's rising edge."""
    base, fall, rise = larger(left[3] - right[0], 0), left[3] - left[2], right[1] - right[0]
    share = ratio(p * base, fall * q + rise * p)
    area = share * q * (base / 2)
    return area, area * ((2 * right[0] + left[3]) / 3 + share * (rise / 3))


def _of_chain(output: Slot, parameters: Parameters, confidences: Sequence[Degree]) -> Mass:
    row, ranks, half = _in_a_row(output, parameters)
    levels, clips = _by_rank(ranks, confidences), output.implication == "min"

    def part(corners: Corners, level: Degree) -> Mass:
        if clips:
            return _clipped(corners, level)
        area, moment = _clipped(corners, 1)
        return level * area, level * moment

    added = [part(corners, level) for corners, level in zip(row, levels, strict=True)]
    # What lies past an end of the range is the overlap with a neighbour whose edge is upright.
    removed = [
        part((*row[0][:2], -half, -half), levels[0]),
        part((half, half, *row[-1][2:]), levels[-1]),
    ]
    for (left, p), (right, q) in itertools.pairwise(zip(row, levels, strict=True)):
        overlap = (*right[:2], *left[2:])
        removed.append(
            _clipped(overlap, smaller(p, q)) if clips else _scaled_overlap(left, right, p, q)
        )
    area, moment = (sum(m[i] for m in added) - sum(m[i] for m in removed) for i in (0, 1))
    return jnp.asarray(area), jnp.asarray(moment)


def outline(one: Set, low: Array, high: Array) -> Float[Array, "2 corners"]:
    """Return the values at a set's corners, and their degrees."""
    if one.kind == "points":
        xs, ys = one.parameters[0::2], one.parameters[1::2]
    else:
        xs = jnp.stack(shapes.corners(one.kind, one.parameters, low, high))
        ys = jnp.array([0.0, 1.0, 1.0, 0.0])
    if one.kind == "points" or one.inverted:
        xs = jnp.concatenate([smaller(xs[:1], low), xs, larger(xs[-1:], high)])
        ys = jnp.pad(ys, 1, "edge")
    ys = ys if one.height is None else ys * one.height
    return jnp.stack([xs, 1 - ys if one.inverted else ys])


def _crossings(first: Array, second: Array, otherwise: Array) -> Array:
    """Return where each segment of one outline crosses each of another's."""
    (x, y), (u, v) = first[:, :-1, None], second[:, None, :-1]
    (dx, dy), (du, dv) = jnp.diff(first)[:, :, None], jnp.diff(second)[:, None, :]
    turn = dx * dv - dy * du
    s, t = ratio((u - x) * dv - (v - y) * du, turn), ratio((u - x) * dy - (v - y) * dx, turn)
    return jnp.where((s > 0) & (s < 1) & (t > 0) & (t < 1), x + s * dx, otherwise).ravel()


def _under_line(start: Any, end: Any, level: Any) -> Mass:
    """Integrate the smaller of a line and a level over a cell of width 1, about its middle."""
    bottom, rise = smaller(start, end), abs(end - start)
    u = within((level - bottom) * ratio(1, jnp.where(rise > 1e-12, rise, 0)), 0, 1)
    return smaller(level, bottom) + rise * u * (1 - u / 2), (end - start) * u * u * (0.25 - u / 6)


def _top_of_clipped(starts: Array, ends: Array, levels: Sequence[Degree]) -> list[Mass]:
    """No lines cross in the cell, so each adds only what its level has over those above it."""
    heights, lines, parts = list(starts + ends), list(zip(starts, ends, strict=True)), []
    for k, line in enumerate(lines):
        covered = jnp.zeros(())
        for j, level in enumerate(levels):
            if j != k:
                above = heights[j] >= heights[k] if j < k else heights[j] > heights[k]
                covered = larger(covered, jnp.where(above, level, 0))
        outer, inner = (_under_line(*line, h) for h in (larger(covered, levels[k]), covered))
        parts.append((outer[0] - inner[0], outer[1] - inner[1]))
    return parts


def _top_of_scaled(starts: Array, ends: Array, levels: Sequence[Degree]) -> list[Mass]:
    """Each scaled line is the highest on one stretch of the cell, which may be empty."""
    # `abs` rounds the products here. Fused into the differences, a line might not equal itself.
    start, end = abs(starts * jnp.stack(levels)), abs(ends * jnp.stack(levels))
    lead, last_lead = start[:, None] - start, end[:, None] - end
    meeting = ratio(lead, jnp.where(abs(lead - last_lead) > 1e-30, lead - last_lead, 0))
    meeting = lax.stop_gradient(meeting)
    twin = (lead == 0) & (last_lead == 0) & jnp.tri(len(start), k=-1, dtype=bool)
    beaten = (twin | (larger(lead, last_lead) <= 0) & (smaller(lead, last_lead) < 0)).any(1)
    first = jnp.where(lead < 0, meeting, 0).max(1)
    last = larger(jnp.where(last_lead < 0, meeting, 1).min(1), first)
    width, centre = jnp.where(beaten, 0, last - first), (first + last) / 2
    area = width * (start + (end - start) * centre)
    return [(area.sum(), (area * (centre - 0.5) + (end - start) * width**3 / 12).sum())]


def _of_any(output: Slot, parameters: Parameters, fired: Sequence[Fired]) -> Mass:
    (low, high), sets = output.ends(parameters), output.sets(parameters)
    clips, summed = output.implication == "min", output.aggregation == "sum"
    outlines = [outline(one, low, high) for one in sets]
    cuts = [jnp.stack([low, high]), *(xs for xs, _ in outlines)]
    if clips and not summed and len(sets) > 1:
        for number, one in enumerate(outlines[:-1]):
            # Joining outlines adds false segments, whose crossings only cut cells finer.
            later = jnp.concatenate(outlines[number + 1 :], axis=1)
            cuts.append(lax.stop_gradient(_crossings(one, later, high)))
    edges = jnp.sort(within(jnp.concatenate(cuts), low, high))
    widths = jnp.diff(edges)
    # Two points inside a cell fix its lines, and keep clear of any upright edge at its ends.
    inside = edges[:-1] + widths * jnp.array([[0.25], [0.75]])
    near, far = jnp.stack([one.grade(inside) for one in sets], axis=-1)
    starts, ends = larger(1.5 * near - 0.5 * far, 0), larger(1.5 * far - 0.5 * near, 0)
    levels = firing.confidences(output, fired)

    def add(total: Mass, cell: tuple[Array, ...]) -> Mass:
        centre, width, start, end = cell
        if not summed:
            parts = (_top_of_clipped if clips else _top_of_scaled)(start, end, levels)
        elif clips:
            parts = [_under_line(start[one.sets], end[one.sets], one.levels) for one in fired]
        else:
            scaled = zip(start, end, levels, strict=True)
            parts = [(h * (a + b) / 2, h * (b - a) / 12) for a, b, h in scaled]
        area, moment = (width * sum(jnp.sum(part[i]) for part in parts) for i in (0, 1))
        return total[0] + area, total[1] + area * centre + moment * width

    def step(total: Mass, cell: tuple[Array, ...]) -> tuple[Mass, None]:
        return lax.cond(loops.any_item(cell[1] > 0), add, lambda kept, _: kept, total, cell), None

    centres = edges[:-1] - (low + high) / 2 + widths / 2
    return lax.scan(step, (jnp.zeros(()), jnp.zeros(())), (centres, widths, starts, ends))[0]


def by_quickest_formula(
    structure: Structure, parameters: Parameters, infer: Callable[[bool | None], Any]
) -> Any:
    """Return `infer(chain)`, where `chain` is `is_chain` for all outputs, or None if unknown."""
    chains = [slot for slot in structure.outputs if may_be_chain(slot)]
    if len(structure.premises) > _MOST_RULES_FOR_A_CHAIN:
        return infer(False)
    if not chains or not firing.plan(structure).unrolled:
        return infer(None)
    # Branching before any work leaves a chain one fused loop from inputs to outputs.
    tidy = jnp.stack([is_chain(slot, parameters) for slot in chains]).all()
    return lax.cond(loops.any_item(~tidy), lambda: infer(False), lambda: infer(True))


def centroid(
    output: Slot, parameters: Parameters, fired: Sequence[Fired], chain: bool | None
) -> tuple[Array, Bool[Array, ""]]:
    """Return the centroid, and whether there is any area. `chain` is `is_chain`, if known."""

    def solve(shortcut: bool) -> tuple[Array, Array]:
        if shortcut:
            area, moment = _of_chain(output, parameters, firing.confidences(output, fired))
        else:
            area, moment = _of_any(output, parameters, fired)
        return sum(output.ends(parameters)) / 2 + ratio(moment, area), area > 0

    if chain is None and may_be_chain(output):
        general = loops.any_item(~is_chain(output, parameters))
        return lax.cond(general, lambda: solve(False), lambda: solve(True))
    return solve(bool(chain) and may_be_chain(output))
