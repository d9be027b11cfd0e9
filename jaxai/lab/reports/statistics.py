"""Estimates with 95% confidence intervals."""

import math
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import special

Row = dict[str, Any]  # of a table of results
Bounds = tuple[float, float]  # the least and the most that a measure can be

UNBOUNDED = (-math.inf, math.inf)

_SHARES = ("accuracy", "coverage", "score", "share")
_SIZES = (
    "calls",
    "error",
    "evaluations",
    "held_out_rms",
    "jumps",
    "qd_score",
    "regret",
    "training_rms",
)
_RETURNS = ("best_fitness", "fitness", "mean_fitness", "mean_return")
_ENDS = ("", "_low", "_high")
_TAIL = 0.975
Z = float(special.ndtri(_TAIL))


def bounds_of(measure: str, returns: Bounds = UNBOUNDED) -> Bounds:
    """Return a measure's bounds, given the game's `return_range`."""
    least, most = map(float, returns)
    known = dict.fromkeys(_SHARES, (0.0, 1.0)) | dict.fromkeys(_SIZES, (0.0, math.inf))
    known |= dict.fromkeys(_RETURNS, (least, most)) | {"gap": (least - most, most - least)}
    return known.get(measure, UNBOUNDED)


def share(successes: float, trials: int) -> tuple[float, float, float]:
    """Return a share and the ends of Wilson's interval, which also holds near 0 and 1.

    A draw may count as half a success. Draws vary less than wins and losses, so the interval is
    then wider than it need be.
    """
    observed, weight = successes / trials, Z**2 / trials
    centre = (observed + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * (observed * (1 - observed) + weight / 4)) / (1 + weight)
    low, high = min(observed, centre - radius), max(observed, centre + radius)
    return observed, max(0.0, low), min(1.0, high)


def mean(
    samples: Float[np.ndarray, " samples"], bounds: Bounds = UNBOUNDED
) -> tuple[float, float, float]:
    """Return the mean of two or more samples, and the ends of Student's interval.

    The interval is cut at the bounds. No true mean lies past them, so it is still one of 95%.
    """
    centre, error = float(samples.mean(dtype=float)), float(samples.std(ddof=1, dtype=float))
    radius = float(special.stdtrit(len(samples) - 1, _TAIL)) * error / math.sqrt(len(samples))
    least, most = min(bounds[0], centre), max(bounds[1], centre)
    return centre, max(centre - radius, least), min(centre + radius, most)


def mean_columns(name: str, samples: Float[Any, " samples"], returns: Bounds = UNBOUNDED) -> Row:
    """Return a measure's `mean` as the columns `name`, `name_low` and `name_high`."""
    values = mean(samples, bounds_of(name, returns))
    return {name + end: value for end, value in zip(_ENDS, values, strict=True)}


def interval(row: Row, name: str) -> tuple[float, float, float]:
    """Return a column's value with the ends of its interval, and NaN for any that is None."""
    value, low, high = np.array([row[name + end] for end in _ENDS], float)
    return value, low, high


def interval_text(row: Row, name: str, form: str = ".4g") -> str:
    """Return a column's interval as a table's cell."""
    return " to ".join(format(end, form) for end in interval(row, name)[1:])
