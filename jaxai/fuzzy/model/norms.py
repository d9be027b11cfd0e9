"""The operators on degrees: AND (t-norms), OR (s-norms) and hedges."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from jaxai.core.errors import require_known

Degree = Float[Array, "..."]
Norm = Callable[[Any, Any], Degree]

_POWER = re.compile(r"power_(\d{1,2}(?:\.\d{1,8})?)")


# `jnp.minimum` must pass NaN on, which takes a CPU several instructions. This takes one.
def smaller(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the smaller number, or `b` if either is NaN."""
    return jnp.where(jnp.less(a, b), a, b)


def larger(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the larger number, or `b` if either is NaN."""
    return jnp.where(jnp.greater(a, b), a, b)


def within(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Array:
    """Clip `x`. NaN becomes `low`."""
    return smaller(larger(x, low), high)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    """Divide, with 0 for a division by 0, and a finite gradient there."""
    usable = jnp.not_equal(bottom, 0)
    return jnp.where(usable, top / jnp.where(usable, bottom, 1), 0)


def power(degree: Array, exponent: ArrayLike) -> Degree:
    """Raise a degree to a power, with a finite gradient at 0."""
    return jnp.where(degree > 0, jnp.where(degree > 0, degree, 1) ** exponent, 0)


def root(degree: Array) -> Degree:
    """Return the square root, with a finite gradient at 0."""
    return jnp.where(degree > 0, jnp.sqrt(jnp.where(degree > 0, degree, 1)), 0)


def _hamacher_sum(a: Degree, b: Degree) -> Degree:
    # The usual (a + b - 2ab) / (1 - ab) loses all its digits where both are near 1.
    only_a, not_a = a * (1 - b), 1 - a
    return jnp.where(a * b < 1, ratio(only_a + b * not_a, only_a + not_a), 1)


CONJUNCTIONS: dict[str, Norm] = {
    "min": smaller,
    "product": lambda a, b: a * b,
    "bounded_difference": lambda a, b: larger(a + b - 1, 0),
    "einstein_product": lambda a, b: a * b / (2 - (a + b - a * b)),
    "hamacher_product": lambda a, b: ratio(a * b, a + b - a * b),
    "drastic_product": lambda a, b: jnp.where(larger(a, b) >= 1, smaller(a, b), 0),
    "nilpotent_min": lambda a, b: jnp.where(a + b > 1, smaller(a, b), 0),
}
DISJUNCTIONS: dict[str, Norm] = {
    "max": larger,
    "algebraic_sum": lambda a, b: a + b - a * b,
    "bounded_sum": lambda a, b: smaller(a + b, 1),
    "einstein_sum": lambda a, b: (a + b) / (1 + a * b),
    "hamacher_sum": _hamacher_sum,
    "drastic_sum": lambda a, b: jnp.where(smaller(a, b) > 0, 1, larger(a, b)),
    "nilpotent_max": lambda a, b: jnp.where(a + b < 1, larger(a, b), 1),
    "sum": lambda a, b: a + b,
}
# The OR that De Morgan's laws pair with each AND.
DUALS = dict(zip(CONJUNCTIONS, DISJUNCTIONS, strict=False))

HEDGES: dict[str, Callable[[Array], Degree]] = {
    "not": lambda d: 1 - d,
    "very": lambda d: d * d,
    "fairly": root,
    "somewhat": root,
    "extremely": lambda d: jnp.where(d <= 0.5, 2 * d * d, 1 - 2 * (1 - d) ** 2),
    "seldom": lambda d: jnp.where(d <= 0.5, root(d / 2), 1 - root((1 - d) / 2)),
    "any": jnp.ones_like,
}


def exponent_of(hedge: str) -> float | None:
    """Return the 3 of the hedge `power_3`, or None for any other word."""
    match = _POWER.fullmatch(hedge)
    return float(match[1]) if match else None


def is_hedge(word: str) -> bool:
    """Return whether a word names a hedge."""
    return word in HEDGES or bool(exponent_of(word))


def hedged(hedge: str, degree: Array) -> Degree:
    """Apply a hedge to a degree."""
    return HEDGES[hedge](degree) if hedge in HEDGES else power(degree, exponent_of(hedge) or 1)


def require_norms(conjunction: object, disjunction: object) -> None:
    """Refuse an AND or an OR that isn't known."""
    require_known("There is no conjunction", CONJUNCTIONS, conjunction)
    require_known("There is no disjunction", DISJUNCTIONS, disjunction)


def join(disjunction: str, degrees: Iterable[Degree]) -> Degree:
    """OR together some degrees of one shape. With none, the result is 0."""
    found = list(degrees)
    return functools.reduce(DISJUNCTIONS[disjunction], found) if found else jnp.zeros(())


def join_along(disjunction: str, degrees: Float[Array, " count ..."]) -> Degree:
    """OR together the degrees along the first axis. A single number stays as it is."""
    if degrees.ndim == 0:
        return degrees
    if disjunction in ("max", "sum"):
        return degrees.max(0) if disjunction == "max" else degrees.sum(0)
    while len(degrees) > 1:
        if len(degrees) % 2:
            degrees = jnp.concatenate([degrees, jnp.zeros_like(degrees[:1])])
        degrees = DISJUNCTIONS[disjunction](*jnp.split(degrees, 2))
    return degrees[0]
