"""Estimates with 95% confidence intervals."""

import math
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import special

Row = dict[str, Any]  # of a table of results

_ENDS = ("", "_low", "_high")
_TAIL = 0.975
Z = float(special.ndtri(_TAIL))


def share(successes: float, trials: int) -> tuple[float, float, float]:
    """Return a share and the ends of Wilson's interval, which also holds near 0 and 1.

    A draw may count as half a success. Draws vary less than wins and losses, so the interval is
    then wider than it need be.
    """
    observed, weight = successes / trials, Z**2 / trials
    centre = (observed + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * (observed * (1 - observed) + weight / 4)) / (1 + weight)
    return (
        observed,
        max(0.0, min(observed, centre - radius)),
        min(1.0, max(observed, centre + radius)),
    )


def mean(samples: Float[np.ndarray, " samples"]) -> tuple[float, float, float]:
    """Return the mean of two or more samples, and the ends of Student's interval."""
    centre, error = float(samples.mean(dtype=float)), float(samples.std(ddof=1, dtype=float))
    radius = float(special.stdtrit(len(samples) - 1, _TAIL)) * error / math.sqrt(len(samples))
    return centre, centre - radius, centre + radius


def mean_columns(name: str, samples: Float[Any, " samples"]) -> Row:
    """Return `mean(samples)` as the columns `name`, `name_low` and `name_high`."""
    return {name + end: value for end, value in zip(_ENDS, mean(samples), strict=True)}


def interval(row: Row, name: str) -> tuple[float, float, float]:
    """Return a column's value with the ends of its interval, and NaN for any that is None."""
    value, low, high = np.array([row[name + end] for end in _ENDS], float)
    return value, low, high
