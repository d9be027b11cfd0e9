"""The layers of a network."""

import math

from jaxai.export.routines.numbers import Buffer, Values


def dense(values: Values, count: int, weights: Values, totals: Buffer, width: int) -> None:
    """A layer's weighted sums. Its table has a row for each value, then a row of biases."""
    for unit in range(width):
        totals[unit] = weights[count * width + unit]
    for i in range(count):
        value = values[i]
        for unit in range(width):
            totals[unit] += value * weights[i * width + unit]


def relu(x: float) -> float:
    """0 in place of a negative number."""
    return 0.0 if x < 0.0 else x


def steep_sigmoid(x: float) -> float:
    """NEAT's sigmoid, whose slope is 4.9."""
    return 0.5 + 0.5 * math.tanh(2.45 * x)


def any_missing(values: Values, count: int) -> bool:
    """Whether some value is NaN."""
    for i in range(count):  # noqa: SIM110
        if math.isnan(values[i]):
            return True
    return False
