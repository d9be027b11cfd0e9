"""The membership functions, under the names of the kinds of set, and their inverses."""

import math

from jaxai.export.routines.numbers import (
    TINY,
    Values,
    limit,
    logistic,
    maximum,
    minimum,
    ratio,
    root,
    single,
    smooth,
    square,
    unsmooth,
)


def rising(x: float, foot: float, top: float) -> float:
    """An edge from 0 at the foot up to 1 at the top."""
    if foot == top:
        return 1.0 if x >= top else 0.0
    return limit((x - foot) / (top - foot), 0.0, 1.0)


def falling(x: float, top: float, foot: float) -> float:
    """An edge from 1 at the top down to 0 at the foot."""
    if foot == top:
        return 1.0 if x <= top else 0.0
    return limit((foot - x) / (foot - top), 0.0, 1.0)


def triangle(x: float, left: float, peak: float, right: float) -> float:
    """1 at the peak, and 0 from left and right outwards."""
    return minimum(rising(x, left, peak), falling(x, peak, right))


def trapezoid(x: float, left: float, start: float, end: float, right: float) -> float:
    """1 from start to end, and 0 from left and right outwards."""
    return minimum(rising(x, left, start), falling(x, end, right))


def left_shoulder(x: float, peak: float, right: float) -> float:
    """1 up to the peak, and 0 from right on."""
    return falling(x, peak, right)


def right_shoulder(x: float, left: float, peak: float) -> float:
    """0 up to left, and 1 from the peak on."""
    return rising(x, left, peak)


def ramp(x: float, start: float, end: float) -> float:
    """0 at the start, and 1 at the end and beyond."""
    return limit(ratio(x - start, end - start), 0.0, 1.0)


def rectangle(x: float, start: float, end: float) -> float:
    """1 from start to end."""
    return 1.0 if x >= start and x <= end else 0.0


def singleton(x: float, value: float) -> float:
    """1 at one value."""
    return 1.0 if x == value else 0.0


def gaussian(x: float, mean: float, sigma: float) -> float:
    """The normal curve, with a peak of 1."""
    return math.exp(-0.5 * square((x - mean) / sigma))


def gaussian_product(x: float, start: float, rise: float, end: float, fall: float) -> float:
    """Half a normal curve on each side of a plateau."""
    return gaussian(minimum(x, start), start, rise) * gaussian(maximum(x, end), end, fall)


def bell(x: float, centre: float, width: float, slope: float) -> float:
    """The generalised bell."""
    distance = abs((x - centre) / width)
    return logistic(-2.0 * slope * math.log(distance)) if distance > 0.0 else 1.0


def sigmoid(x: float, centre: float, slope: float) -> float:
    """An S that is a half at the centre."""
    return logistic(slope * (x - centre))


def sigmoid_difference(x: float, left: float, rise: float, fall: float, right: float) -> float:
    """The gap between two sigmoids."""
    return abs(sigmoid(x, left, rise) - sigmoid(x, right, fall))


def sigmoid_product(x: float, left: float, rise: float, fall: float, right: float) -> float:
    """The product of two sigmoids."""
    return sigmoid(x, left, rise) * sigmoid(x, right, fall)


def s_shape(x: float, start: float, end: float) -> float:
    """A smooth rise from 0 to 1."""
    return smooth(rising(x, start, end))


def z_shape(x: float, start: float, end: float) -> float:
    """A smooth fall from 1 to 0."""
    return smooth(falling(x, start, end))


def pi_shape(x: float, left: float, start: float, end: float, right: float) -> float:
    """A trapezoid with smooth edges."""
    return s_shape(x, left, start) * z_shape(x, end, right)


def concave(x: float, half: float, end: float) -> float:
    """A hyperbola that reaches 1 at the end."""
    width = abs(end - half)
    gap = end - x if half <= end else x - end
    return width / (width + gap) if gap > 0.0 else 1.0


def cosine(x: float, centre: float, width: float) -> float:
    """One wave of a raised cosine."""
    phase = (x - centre) / width
    return square(math.cos(math.pi * phase)) if abs(phase) < 0.5 else 0.0


def spike(x: float, centre: float, width: float) -> float:
    """An exponential fall on each side of the centre."""
    return math.exp(-abs(10.0 / width * (x - centre)))


def arc(x: float, start: float, end: float) -> float:
    """A quarter of an ellipse, from 0 at the start to 1 at the end."""
    return root(1.0 - square(1.0 - ramp(x, start, end)))


def semi_ellipse(x: float, start: float, end: float) -> float:
    """Half an ellipse."""
    along = ramp(x, start, end)
    return 2.0 * root(along * (1.0 - along))


def through_points(x: float, points: Values, count: int) -> float:
    """Straight lines through pairs of a value and its degree. An upright edge counts at its top."""
    if x < single(points[0]):
        return points[1]
    if x > single(points[2 * count - 2]):
        return points[2 * count - 1]
    degree = 0.0
    for i in range(count):
        right = single(points[2 * i])
        if x == right:
            degree = maximum(degree, points[2 * i + 1])
        elif i > 0 and x < right and x > single(points[2 * i - 2]):
            along = ramp(x, single(points[2 * i - 2]), right)
            degree = points[2 * i - 1] + along * (points[2 * i + 1] - points[2 * i - 1])
    return degree


def ramp_reaches(degree: float, start: float, end: float) -> float:
    """Where a ramp has some degree."""
    return start + degree * (end - start)


def sigmoid_reaches(degree: float, centre: float, slope: float) -> float:
    """Where a sigmoid has some degree."""
    inside = limit(single(degree), TINY, single(0.99999994))
    return centre + (math.log(inside) - math.log(1.0 - inside)) / slope


def s_shape_reaches(degree: float, start: float, end: float) -> float:
    """Where a smooth rise has some degree."""
    return start + unsmooth(degree) * (end - start)


def z_shape_reaches(degree: float, start: float, end: float) -> float:
    """Where a smooth fall has some degree."""
    return end - unsmooth(degree) * (end - start)


def concave_reaches(degree: float, half: float, end: float) -> float:
    """Where a hyperbola has some degree."""
    return 2.0 * end - half - ratio(end - half, degree)


def arc_reaches(degree: float, start: float, end: float) -> float:
    """Where a quarter of an ellipse has some degree."""
    return end - (end - start) * root(1.0 - degree * degree)
