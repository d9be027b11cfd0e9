"""The chaotic series of Mackey and Glass (1977), as Jang (1993) set it up."""

import numpy as np
from jaxtyping import Float

_DELAY, _STEPS_A_UNIT = 17, 10
_FIRST, _ROWS = 118, 1000
_LAGS = {"x_18": -18, "x_12": -12, "x_6": -6, "x_0": 0, "ahead": 6}


def series(start: float, length: int) -> Float[np.ndarray, " length"]:
    """Return x at whole times from 0, by Runge-Kutta steps of 0.1. Before 0, x is 0."""
    step, lag, x = 1 / _STEPS_A_UNIT, _DELAY * _STEPS_A_UNIT, [start]

    def slope(now: float, before: float) -> float:
        return 0.2 * before / (1 + before**10) - 0.1 * now

    for n in range((length - 1) * _STEPS_A_UNIT):
        first, last = (x[n - lag], x[n - lag + 1]) if n >= lag else (0.0, 0.0)
        k1 = slope(x[n], first)
        k2 = slope(x[n] + step * k1 / 2, (first + last) / 2)
        k3 = slope(x[n] + step * k2 / 2, (first + last) / 2)
        k4 = slope(x[n] + step * k3, last)
        x.append(x[n] + step * (k1 + 2 * k2 + 2 * k3 + k4) / 6)
    return np.array(x[::_STEPS_A_UNIT])


def tables(start: float = 1.2) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return 500 rows to learn from, and the next 500 to test on. The target is `ahead`."""
    x, times = series(start, _FIRST + _ROWS + max(_LAGS.values())), _FIRST + np.arange(_ROWS)
    train, test = ({name: x[t + lag] for name, lag in _LAGS.items()} for t in np.split(times, 2))
    return train, test
