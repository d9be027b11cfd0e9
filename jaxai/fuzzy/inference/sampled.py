"""The defuzzifiers that look at samples of the output set.

They sweep along the samples with running totals. An array of agents by samples would be ten times
slower, as it fits no cache.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxai.core.execution.tables import look_up
from jaxai.fuzzy.inference import firing
from jaxai.fuzzy.inference.firing import Fired
from jaxai.fuzzy.model import norms, shapes
from jaxai.fuzzy.model.methods import Method
from jaxai.fuzzy.model.norms import Degree, larger, ratio, smaller
from jaxai.fuzzy.model.sets import Set
from jaxai.fuzzy.model.structure import Parameters, Slot

_TIE = 1e-6
_ROUNDING_STEPS = 2  # how far rounding can move a sample, in steps of the float type
_TERMS_IN_A_STEP, _MOST_TERMS_IN_A_STEP = 32, 160
_SAMPLES_IN_A_TOTAL = 10  # a block that keeps `_Total` accurate

# Takes a step and its first totals. The step takes the totals, a sample's degree and its facts.
Sweep = Callable[..., Any]


class _Total(NamedTuple):
    """A running total, to which each block of samples is added as one number.

    A plain sum of 1,000 equal degrees drifts by more than `_TIE`, and so would decide a tie.
    """

    earlier: Any
    recent: Any = 0.0

    @property
    def value(self) -> Array:
        return self.earlier + self.recent

    def plus(self, degree: Degree) -> "_Total":
        return _Total(self.earlier, self.recent + degree)


def _after_block(total: Any) -> Any:
    return _Total(total.value) if isinstance(total, _Total) else total


def fractions(method: Method) -> Float[np.ndarray, " samples"]:
    """Return where the samples lie, as fractions of the range."""
    steps = np.arange(method.samples)
    if method.grid == "both_ends":
        return steps / (method.samples - 1)
    return (steps + {"left_ends": 0, "middles": 0.5, "right_ends": 1}[method.grid]) / method.samples


def table(
    output: Slot, parameters: Parameters, shares: np.ndarray, values: Mapping[str, Array]
) -> tuple[Float[Array, " samples"], Float[Array, "samples sets"]]:
    """Return the values at some fractions of an output's range, and their memberships."""
    low, high = output.ends(parameters)
    x = jnp.where(shares == 1, high, low + (high - low) * shares)
    rounding = _ROUNDING_STEPS * jnp.finfo(x.dtype).eps * larger(abs(low), abs(high))
    columns = [one.grade(_on_corners(x, one, rounding), values) for one in output.sets(parameters)]
    return x, jnp.stack(columns, axis=1)


def _on_corners(x: Float[Array, " samples"], one: Set, rounding: Array) -> Float[Array, " samples"]:
    """Put back on a set's corner each sample that only rounding moved off it.

    At an upright edge, that decides between a degree of 0 and of 1.
    """
    numbers = lax.stop_gradient(jnp.asarray(one.parameters))
    if one.kind == "points":
        nearest = numbers[0::2][abs(x[:, None] - numbers[0::2]).argmin(1)]
        return jnp.where(abs(x - nearest) <= rounding, nearest, x)
    for corner in numbers if one.kind in shapes.ORDERED else ():
        x = jnp.where(abs(x - corner) <= rounding, corner, x)
    return x


def concluded(output: Slot, fired: Sequence[Fired]) -> Callable[[Float[Array, " sets"]], Degree]:
    """Return a function from a value's memberships to its degree in all the rules' result."""
    imply, aggregation = norms.CONJUNCTIONS[output.implication], output.aggregation
    adds_sets = output.method.variant == "added_sets"
    if aggregation == "max" or adds_sets or (aggregation, output.implication) == ("sum", "product"):
        # The rules that name one set can be joined before it is clipped.
        levels = list(firing.confidences(output, fired))
        return lambda row: norms.join("sum" if adds_sets else aggregation, map(imply, levels, row))

    def by_rule(row: Array) -> Degree:
        parts = (imply(one.levels, look_up(row, one.sets)) for one in fired)
        return norms.join(aggregation, (norms.join_along(aggregation, part) for part in parts))

    return by_rule


def defuzzify(
    output: Slot, parameters: Parameters, fired: Sequence[Fired], values: Mapping[str, Array]
) -> tuple[Array, Bool[Array, ""]]:
    """Return the output's value, and whether any sample is in its set."""
    method, (low, high) = output.method, output.ends(parameters)
    shares, degree_of = fractions(method), concluded(output, fired)
    rows = table(output, parameters, shares, values)[1]
    terms = len(output.forms) if output.aggregation == "max" else max(len(fired), len(output.forms))
    most = max(1, _TERMS_IN_A_STEP // terms)
    if method.measure == "bisector":
        most = max(most, min(_SAMPLES_IN_A_TOTAL, _MOST_TERMS_IN_A_STEP // terms))
    length = max(n for n in range(1, most + 1) if len(shares) % n <= 1)

    def sweep(step: Callable[..., Any], start: Any, *facts: np.ndarray) -> Any:
        def some(totals: Any, samples: Sequence[Array]) -> tuple[Any, None]:
            for row, *own in zip(*samples, strict=True):
                totals = step(totals, degree_of(row), *own)
            return jax.tree.map(_after_block, totals, is_leaf=lambda t: isinstance(t, _Total)), None

        columns = [rows, *(jnp.asarray(fact, float) for fact in facts)]
        whole = len(shares) - len(shares) % length
        blocks = [column[:whole].reshape(-1, length, *column.shape[1:]) for column in columns]
        totals = lax.scan(some, start, blocks)[0]
        return (
            some(totals, [column[whole:] for column in columns])[0]
            if len(shares) % length
            else totals
        )

    measure = {"centroid": _centroid, "bisector": _bisector}.get(method.measure, _of_maxima)
    share, found = measure(method, shares, sweep)
    return low + (high - low) * share, found


def _centroid(method: Method, shares: np.ndarray, sweep: Sweep) -> tuple[Array, Array]:
    weights, arms = np.ones_like(shares), shares - 0.5
    if method.variant in ("trapezoid_rule", "polygon"):
        weights[[0, -1]] = 0.5
    if method.variant == "polygon":
        # In the polygon through the samples, an end has half a triangle.
        arms[[0, -1]] += np.array([1, -1]) * shares[1] / 3

    def add(totals: tuple[Array, Array], degree: Degree, weight: Array, arm: Array) -> Any:
        return totals[0] + degree * weight, totals[1] + degree * arm

    area, moment = sweep(add, (0.0, 0.0), weights, weights * arms)
    return 0.5 + ratio(moment, area), area > 0


def _of_maxima(method: Method, shares: np.ndarray, sweep: Sweep) -> tuple[Array, Array]:
    top = sweep(larger, 0.0)
    least = top * (1 - _TIE)
    if method.measure == "mean_of_maxima":
        count = functools.partial(_count, least)
        return ratio(*sweep(count, (0.0, 0.0), shares)), top > 0
    pick, start = (smaller, 1.0) if method.measure == "smallest_of_maxima" else (larger, 0.0)

    def keep(best: Array, degree: Degree, share: Array) -> Array:
        return jnp.where(degree >= least, pick(best, share), best)

    return sweep(keep, start, shares), top > 0


def _count(least: Array, totals: tuple[Array, Array], value: Array, share: Array) -> Any:
    """Add up the places of the samples whose value is at least `least`, and count them."""
    return totals[0] + jnp.where(value >= least, share, 0), totals[1] + (value >= least)


def _bisector(method: Method, shares: np.ndarray, sweep: Sweep) -> tuple[Array, Array]:
    """Return the mean of the samples at which the running total is nearest to half the area."""
    if method.variant:
        return _first_at_half(method, shares, sweep)
    area = sweep(_Total.plus, _Total(0.0)).value

    def nearest(totals: tuple[_Total, Array], degree: Degree) -> Any:
        excess = totals[0].plus(degree)
        return excess, smaller(totals[1], abs(excess.value))

    reach = sweep(nearest, (_Total(-area / 2), area))[1] + _TIE * area

    def count(totals: tuple[_Total, Any], degree: Degree, share: Array) -> Any:
        excess = totals[0].plus(degree)
        return excess, _count(-reach, totals[1], -abs(excess.value), share)

    return ratio(*sweep(count, (_Total(-area / 2), (0.0, 0.0)), shares)[1]), area > 0


def _first_at_half(method: Method, shares: np.ndarray, sweep: Sweep) -> tuple[Array, Array]:
    """Return the first sample at which the running total reaches half the area, or passes it."""
    weights, passes = np.ones_like(shares), method.variant == "passes_half"
    if passes:
        weights[[0, -1]] = 0  # as two pointers do, which start at the ends and add as they move
    area = sweep(lambda total, degree, w: total.plus(degree * w), _Total(0.0), weights).value
    enough = (_TIE if passes else -_TIE) * area

    def first(totals: tuple[_Total, Array], degree: Degree, weight: Array, share: Array) -> Any:
        excess, place = totals
        short = excess.recent < enough - excess.earlier
        return excess.plus(degree * weight), jnp.where(short, share, place)

    return sweep(first, (_Total(-area / 2), 0.0), weights, shares)[1], area > 0
