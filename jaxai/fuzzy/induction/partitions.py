"""The range of a column, and plain names for the sets that divide it."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxai.fuzzy.model import sets as make
from jaxai.fuzzy.model.sets import Set

_WORDS = {
    2: "low high",
    3: "low medium high",
    4: "low medium_low medium_high high",
    5: "very_low low medium high very_high",
    6: "very_low low medium_low medium_high high very_high",
    7: "very_low low medium_low medium medium_high high very_high",
    8: "lowest very_low low medium_low medium_high high very_high highest",
    9: "lowest very_low low medium_low medium medium_high high very_high highest",
}


def set_names(count: int) -> list[str]:
    """Return names for some sets, from the lowest to the highest."""
    numbered = [f"level_{number}" for number in range(1, count + 1)]
    return _WORDS[count].split() if count in _WORDS else numbered


def shortened(value: float, digits: int = 12) -> float:
    """Round to some significant digits, so that a file shows no noise."""
    return float(f"{value:.{digits}g}")


def range_of(column: Float[np.ndarray, " rows"]) -> tuple[float, float]:
    """Return round ends that hold the values, and add at most 2% to their span."""
    low, high = float(column.min()), float(column.max())
    if low == high:
        return shortened(low), shortened(low + (abs(low) or 1))
    unit = 10.0 ** (math.floor(math.log10(high - low)) - 2)
    first, last = math.floor(shortened(low / unit)), math.ceil(shortened(high / unit))
    return shortened(first * unit), shortened(last * unit)


def triangles(low: float, high: float, names: Sequence[str]) -> dict[str, Set]:
    """Return evenly spaced sets, whose memberships sum to 1 everywhere."""
    peaks = np.linspace(low, high, len(names)).round(4 - math.floor(math.log10(high - low)))
    places = [low, *map(shortened, peaks[1:-1]), high]
    middle = [make.triangle(*places[n : n + 3]) for n in range(len(names) - 2)]
    ends = make.left_shoulder(low, low, places[1]), make.right_shoulder(places[-2], high, high)
    return dict(zip(names, [ends[0], *middle, ends[1]], strict=True))
