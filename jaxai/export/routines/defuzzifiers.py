"""From an output set to a number, or to NaN if the set is empty.

The sampled ones give a place among the samples, where the first is 0. The exact ones read a table
of pieces. A piece is a straight part of one set, in a cell of the range where all are straight.
Its row has its level's place, the cell's first row and the row after its last, the cell's two ends,
and the set's degree at each.
"""

import math

from jaxai.export.routines.numbers import (
    TINY,
    Buffer,
    Values,
    limit,
    maximum,
    minimum,
    ratio,
    single,
)

PIECE = 7
TIE = 1e-6


def snapped_to(x: float, corner: float, reach: float) -> float:
    """A corner in place of the sample that only rounding moved off it."""
    return corner if abs(x - corner) < reach else x


def centroid_of(degrees: Values, count: int) -> float:
    """The samples' centre of gravity."""
    area = 0.0
    moment = 0.0
    middle = (count - 1) / 2.0
    for i in range(count):
        area += degrees[i]
        moment += degrees[i] * (i - middle)
    return middle + moment / area if area > TINY else math.nan


def centroid_between(degrees: Values, count: int, inset: float) -> float:
    """The centre of gravity, with the end samples at half weight and moved inwards by the inset."""
    middle = (count - 1) / 2.0
    area = (degrees[0] + degrees[count - 1]) / 2.0
    moment = (degrees[count - 1] - degrees[0]) / 2.0 * (middle - inset)
    for i in range(1, count - 1):
        area += degrees[i]
        moment += degrees[i] * (i - middle)
    return middle + moment / area if area > TINY else math.nan


def accumulate(degrees: Buffer, first: int, stop: int) -> float:
    """Replace some samples by their running totals, by Kahan's sum, and give the last."""
    total = 0.0
    lost = 0.0
    for i in range(first, stop):
        added = degrees[i] + lost
        degrees[i] = total + added
        lost = added - (degrees[i] - total)
        total = degrees[i]
    return total


def bisector_of(degrees: Buffer, count: int) -> float:
    """The mean of the samples at which the running total is nearest to half the area."""
    area = accumulate(degrees, 0, count)
    nearest = area
    for i in range(count):
        nearest = minimum(nearest, abs(degrees[i] - area / 2.0))
    places = 0.0
    found = 0.0
    for i in range(count):
        if abs(degrees[i] - area / 2.0) <= nearest + TIE * area:
            places += i
            found += 1.0
    return places / found if area > TINY else math.nan


def first_at_half(degrees: Buffer, first: int, stop: int, margin: float) -> float:
    """The first sample at which the running total is past half the area by a share of it."""
    area = accumulate(degrees, first, stop)
    place = first
    for i in range(first + 1, stop):
        if degrees[i - 1] - area / 2.0 < margin * area:
            place = i
    return float(place) if area > TINY else math.nan


def least_maximum(degrees: Values, count: int) -> float:
    """The lowest degree that ties with the highest."""
    top = 0.0
    for i in range(count):
        top = maximum(top, degrees[i])
    return single(top * single(1.0 - TIE)) if top > TINY else math.inf


def smallest_of_maxima(degrees: Values, count: int) -> float:
    """The first of the highest samples."""
    least = least_maximum(degrees, count)
    for i in range(count):
        if degrees[i] >= least:
            return float(i)
    return math.nan


def largest_of_maxima(degrees: Values, count: int) -> float:
    """The last of the highest samples."""
    least = least_maximum(degrees, count)
    place = math.nan
    for i in range(count):
        if degrees[i] >= least:
            place = float(i)
    return place


def mean_of_maxima(degrees: Values, count: int) -> float:
    """The mean of the highest samples."""
    least = least_maximum(degrees, count)
    places = 0.0
    found = 0.0
    for i in range(count):
        if degrees[i] >= least:
            places += i
            found += 1.0
    return places / found if found > 0.0 else math.nan


def clipped_height(level: float, a: float, b: float, c: float, d: float) -> float:
    """The height of a trapezoid that is cut off at a level. If b is past c, its edges cross."""
    return minimum(level, (d - a) / (b - a + d - c) if b > c else 1.0)


def clipped_area(level: float, a: float, b: float, c: float, d: float) -> float:
    """The area of the trapezoid with corners a to d, cut off at a level."""
    h = clipped_height(level, a, b, c, d)
    return h * (d - a - h * ((b - a + d - c) / 2.0))


def clipped_moment(level: float, a: float, b: float, c: float, d: float) -> float:
    """The same area's moment about 0."""
    h = clipped_height(level, a, b, c, d)
    rise = b - a
    fall = d - c
    cubic = (fall * fall - rise * rise) / 6.0
    return h * ((d - a) * (d + a) / 2.0 + h * (h * cubic - (d * fall + a * rise) / 2.0))


def share_below(start: float, end: float, level: float) -> float:
    """The share of a sloping line that lies below a level."""
    return limit(ratio(level - minimum(start, end), abs(end - start)), 0.0, 1.0)


def mean_below(start: float, end: float, level: float) -> float:
    """The mean height of a line that is cut off at a level."""
    below = share_below(start, end, level)
    return minimum(level, minimum(start, end)) + abs(end - start) * below * (1.0 - below / 2.0)


def moment_below(start: float, end: float, level: float) -> float:
    """The moment of that area about its middle, for a width of 1."""
    below = share_below(start, end, level)
    return (end - start) * below * below * (0.25 - below / 6.0)


def clipped_centroid(pieces: Values, count: int, levels: Values) -> float:
    """The centroid of sets cut off at their levels. A cell's pieces are listed from the top."""
    area = 0.0
    moment = 0.0
    covered = 0.0
    for i in range(count):
        row = PIECE * i
        if int(pieces[row + 1]) == i:
            covered = 0.0
        level = levels[int(pieces[row])]
        if level > covered:
            width = pieces[row + 4] - pieces[row + 3]
            start = pieces[row + 5]
            end = pieces[row + 6]
            added = width * (mean_below(start, end, level) - mean_below(start, end, covered))
            lean = moment_below(start, end, level) - moment_below(start, end, covered)
            area += added
            moment += added * (pieces[row + 3] + width / 2.0) + lean * width * width
            covered = level
    return moment / area if area > TINY else math.nan


def lead_of(a: float, b: float) -> float:
    """How far a is above b, or 0 if they differ only by rounding."""
    return a - b if abs(a - b) > TIE * a else 0.0


def scaled_centroid(pieces: Values, count: int, levels: Values) -> float:
    """The centroid of sets times their levels. Each piece counts where it is the highest."""
    area = 0.0
    moment = 0.0
    for i in range(count):
        row = PIECE * i
        start = levels[int(pieces[row])] * pieces[row + 5]
        end = levels[int(pieces[row])] * pieces[row + 6]
        first = 0.0
        last = 1.0
        for j in range(int(pieces[row + 1]), int(pieces[row + 2])):
            level = levels[int(pieces[PIECE * j])]
            at_start = lead_of(start, level * pieces[PIECE * j + 5])
            at_end = lead_of(end, level * pieces[PIECE * j + 6])
            if at_start <= 0.0 and at_end <= 0.0 and (at_start + at_end < 0.0 or j < i):
                last = 0.0
            elif at_start < 0.0:
                first = maximum(first, at_start / (at_start - at_end))
            elif at_end < 0.0:
                last = minimum(last, at_start / (at_start - at_end))
        width = pieces[row + 4] - pieces[row + 3]
        share = maximum(last - first, 0.0)
        middle = (first + last) / 2.0
        added = width * share * (start + (end - start) * middle)
        lean = (end - start) * share * share * share / 12.0
        area += added
        moment += added * (pieces[row + 3] + width * middle) + lean * width * width
    return moment / area if area > TINY else math.nan
