"""Arithmetic, the fuzzy operators, and the functions of formulas that some language lacks."""

import math
from collections.abc import MutableSequence, Sequence

import numpy as np

Values = Sequence[float]
Buffer = MutableSequence[float]
Mask = Sequence[bool] | None

TINY = 1.2e-38  # about the least that JAX tells from 0


def single(x: float) -> float:
    """Round to 32 bits. Each language prints this in its own way."""
    return float(np.float32(x))


def minimum(a: float, b: float) -> float:
    """The smaller number, or b if either is NaN."""
    return a if a < b else b


def maximum(a: float, b: float) -> float:
    """The larger number, or b if either is NaN."""
    return a if a > b else b


def limit(x: float, low: float, high: float) -> float:
    """The nearest number from low to high. NaN stays NaN."""
    return maximum(low, minimum(high, x))


def ratio(top: float, bottom: float) -> float:
    """A division that gives 0 if the divisor is 0."""
    return 0.0 if bottom == 0.0 else top / bottom


def quotient(top: float, bottom: float) -> float:
    """A division that gives infinity or NaN if the divisor is 0, where Godot 3 would stop."""
    return top * math.inf if bottom == 0.0 else top / bottom


def square(x: float) -> float:
    """A number times itself. As a hedge, it is "very"."""
    return x * x


def root(x: float) -> float:
    """The square root, or 0. As a hedge, it is "fairly" and "somewhat"."""
    return math.sqrt(x) if x > 0.0 else 0.0


def smooth(x: float) -> float:
    """An S from 0 to 1, made of two parabolas. As a hedge, it is "extremely"."""
    return 2.0 * square(x) if x <= 0.5 else 1.0 - 2.0 * square(1.0 - x)


def unsmooth(x: float) -> float:
    """The inverse of an S of two parabolas. As a hedge, it is "seldom"."""
    return root(x / 2.0) if x <= 0.5 else 1.0 - root((1.0 - x) / 2.0)


def logistic(x: float) -> float:
    """The standard sigmoid."""
    return 1.0 / single(1.0 + math.exp(-x))


def bounded_difference(a: float, b: float) -> float:
    """A fuzzy AND."""
    return maximum(a + b - 1.0, 0.0)


def einstein_product(a: float, b: float) -> float:
    """A fuzzy AND."""
    return a * b / (2.0 - (a + b - a * b))


def hamacher_product(a: float, b: float) -> float:
    """A fuzzy AND."""
    return ratio(a * b, a + b - a * b)


def drastic_product(a: float, b: float) -> float:
    """A fuzzy AND."""
    return minimum(a, b) if maximum(a, b) >= 1.0 else 0.0


def nilpotent_min(a: float, b: float) -> float:
    """A fuzzy AND."""
    return minimum(a, b) if single(a + b) > 1.0 else 0.0


def algebraic_sum(a: float, b: float) -> float:
    """A fuzzy OR."""
    return a + b - a * b


def bounded_sum(a: float, b: float) -> float:
    """A fuzzy OR."""
    return minimum(a + b, 1.0)


def einstein_sum(a: float, b: float) -> float:
    """A fuzzy OR."""
    return (a + b) / (1.0 + a * b)


def hamacher_sum(a: float, b: float) -> float:
    """A fuzzy OR."""
    only_a = a * (1.0 - b)
    return ratio(only_a + b * (1.0 - a), only_a + (1.0 - a)) if a * b < 1.0 else 1.0


def drastic_sum(a: float, b: float) -> float:
    """A fuzzy OR."""
    return 1.0 if minimum(a, b) > 0.0 else maximum(a, b)


def nilpotent_max(a: float, b: float) -> float:
    """A fuzzy OR."""
    return maximum(a, b) if single(a + b) < 1.0 else 1.0


def lesser(a: float, b: float) -> float:
    """The smaller number, or NaN if either is."""
    return a if a < b or math.isnan(a) else b


def greater(a: float, b: float) -> float:
    """The larger number, or NaN if either is."""
    return a if a > b or math.isnan(a) else b


def rounded(x: float) -> float:
    """The nearest whole number. A half goes away from 0."""
    return math.ceil(x - 0.5) if x < 0.0 else math.floor(x + 0.5)


def decimal_log(x: float) -> float:
    """The logarithm to base 10."""
    return math.log(x) * 0.4342944819


def log_of_one_plus(x: float) -> float:
    """The logarithm of 1 + x, which stays accurate near 0."""
    return x - x * x / 2.0 if abs(x) < 0.001 else math.log(1.0 + x)


def inverse_sinh(x: float) -> float:
    """The inverse hyperbolic sine."""
    size = log_of_one_plus(abs(x) + x * x / (1.0 + math.sqrt(1.0 + x * x)))
    return -size if x < 0.0 else size


def inverse_cosh(x: float) -> float:
    """The inverse hyperbolic cosine."""
    return math.log(x + math.sqrt(x - 1.0) * math.sqrt(x + 1.0))


def inverse_tanh(x: float) -> float:
    """The inverse hyperbolic tangent."""
    return (log_of_one_plus(x) - log_of_one_plus(-x)) / 2.0
