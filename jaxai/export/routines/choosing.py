"""From scores to a legal action."""

import math

from jaxai.export.routines.numbers import Mask, Values, limit, maximum

_LARGEST = 3.4028235e38


def allows(legal: Mask, action: int) -> bool:
    """Whether an action is legal. With no mask, all are."""
    return legal is None or legal[action]


def first_legal(legal: Mask, count: int) -> int:
    """The first legal action, or 0 if there is none."""
    for action in range(count):
        if allows(legal, action):
            return action
    return 0


def best_legal(scores: Values, count: int, legal: Mask, tie: float) -> int:
    """The first legal action whose score is within a share of the highest. NaN ranks last."""
    best = -math.inf
    for action in range(count):
        if allows(legal, action):
            best = maximum(scores[action], best)
    for action in range(count):
        score = scores[action]
        if allows(legal, action) and (score == best or score >= best - tie * abs(best)):
            return action
    return first_legal(legal, count)


def usable_control(value: float, low: float, high: float) -> float:
    """A control within its range. NaN counts as 0."""
    return limit(0.0 if math.isnan(value) else limit(value, -_LARGEST, _LARGEST), low, high)


def usable_degree(value: float) -> float:
    """A degree from 0 to 1. NaN counts as 0."""
    return limit(maximum(value, 0.0), 0.0, 1.0)


def weighted(degree: float, value: float) -> float:
    """A value times its degree. At a degree of 0, even NaN counts for nothing."""
    return degree * value if degree > 0.0 else 0.0
