"""Jang, "ANFIS: adaptive-network-based fuzzy inference system" (1993).

Each combination of bell-shaped sets has a rule, which concludes a linear function of the inputs.
Each step finds the conclusions by least squares, then moves the sets down the error's gradient.

Plain least squares is badly conditioned here, and follows noise. So a ridge penalty draws each
conclusion towards the one plane that fits all the examples. MacKay's evidence approximation
("Bayesian interpolation", 1992) sets its size, which is next to nothing for examples without noise.
"""

import functools
import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import cho_factor, cho_solve
from jaxtyping import Array, Float

from jaxai.core.errors import InputError, quote
from jaxai.fuzzy.induction.examples import Examples
from jaxai.fuzzy.induction.partitions import range_of, shortened
from jaxai.fuzzy.model.rules import Rule
from jaxai.fuzzy.model.sets import bell, linear
from jaxai.fuzzy.model.variables import Output, Variable
from jaxai.fuzzy.module import Module

MOST_RULES = 256

_STEPS, _LEAST_STEPS, _MOST_WORK = 500, 10, 5e10  # work is steps * rows * coefficients²
_MOST_ROWS = 4096  # in a step, and in a block of the last least squares
_RATE = 0.1
_SLOPES, _WIDTHS = (0.6, 6.0), (0.04, 4.0)
_LEAST_COVER = 0.3  # the sum of a value's memberships
_LEAST_STRENGTH = 0.01  # the sum of all rules', since fuzzylite skips those below 1e-6
_RIDGES = (1e-10, 1e2)  # for each row
_FIRST_RIDGE = 0.01
_DIGITS = 7


class _Bells(NamedTuple):
    """One input's sets, on a scale where its range is -1 to 1."""

    centres: Float[Any, " sets"]
    log_widths: Float[Any, " sets"]
    log_slopes: Float[Any, " sets"]


def learn(examples: Examples, sets: Mapping[str, Sequence[str]], steps: int | None) -> Module:
    """Return a Takagi-Sugeno module. For classes, it has an output that scores each."""
    counts = [len(sets[name]) for name in examples.inputs]
    if math.prod(counts) > MOST_RULES:
        raise InputError(
            f"ANFIS has a rule for each combination of sets, which makes {math.prod(counts):,} "
            f"from {len(counts)} inputs. The limit is {MOST_RULES}. Use fewer sets or inputs, or "
            "the method wang_mendel."
        )
    targets = _scores(examples) if examples.labels else examples.targets
    ends = np.array([range_of(column) for column in examples.inputs.values()])
    middles, radii = ends.mean(1), np.diff(ends)[:, 0] / 2
    x = (np.column_stack(list(examples.inputs.values())) - middles) / radii
    y = np.column_stack(list(targets.values()))
    scales = np.where(np.ptp(y, axis=0) > 0, y.std(0), 1)
    terms = np.column_stack([x, np.ones(len(x))])
    plane = np.linalg.lstsq(terms, y - y.mean(0), rcond=1e-4)[0]
    plane[-1] += y.mean(0)
    rest = (y - terms @ plane) / scales

    some = np.random.default_rng(0).permutation(len(x))[:_MOST_ROWS]
    if steps is None:
        size = math.prod(counts) * terms.shape[1]
        steps = int(np.clip(_MOST_WORK / (len(some) + size) / size**2, _LEAST_STEPS, _STEPS))
    start = [_evenly_spaced(count) for count in counts]
    with jax.enable_x64(True):  # the normal equations are too badly conditioned for 32 bits
        found = jax.device_get(_train(start, terms[some], rest[some], steps))
    bells = [_Bells(*(numbers[np.argsort(one.centres)] for numbers in one)) for one in found]

    coefficients = _conclusions(bells, terms, rest) * scales + plane
    slopes = coefficients[:, :-1] / radii[:, None]
    inputs = [_input(name, ends[n], sets[name], bells[n]) for n, name in enumerate(examples.inputs)]
    outputs = [
        _output(name, column, inputs, slopes[..., n], coefficients[:, -1, n])
        for n, (name, column) in enumerate(targets.items())
    ]
    conditions = itertools.product(*([one[word] for word in one.sets] for one in inputs))
    rules = [
        Rule(functools.reduce(operator.and_, given), tuple(one[word] for one in outputs))
        for given, word in zip(conditions, outputs[0].sets, strict=True)
    ]
    return Module(inputs, outputs, rules, conjunction="product")


def _scores(examples: Examples) -> dict[str, Float[np.ndarray, " rows"]]:
    for label in (label for label in examples.labels if label in examples.inputs):
        raise InputError(f"{quote(label)} is both an input and a class. Rename one.")
    (codes,) = examples.targets.values()
    return {label: (codes == code).astype(float) for code, label in enumerate(examples.labels)}


def _evenly_spaced(count: int) -> _Bells:
    """Return Jang's start, in which neighbours cross at a half."""
    widths, slopes = np.full(count, 1 / (count - 1)), np.full(count, 2.0)
    return _Bells(np.linspace(-1, 1, count), np.log(widths), np.log(slopes))


def _memberships(bells: _Bells, x: Float[Any, " rows"], xp: Any = jnp) -> Float[Any, "rows sets"]:
    squares = ((x[:, None] - bells.centres) / xp.exp(bells.log_widths)) ** 2
    return 1 / (1 + xp.maximum(squares, 1e-12) ** xp.exp(bells.log_slopes))


def _gaps(bells: Sequence[_Bells]) -> Float[Array, ""]:
    """Return a penalty on values that belong to no set. The error alone sees only ratios."""
    totals = jnp.stack([_memberships(own, np.linspace(-1, 1, 65)).sum(1) for own in bells])
    least = max(_LEAST_COVER, _LEAST_STRENGTH ** (1 / len(bells)))
    return (jnp.maximum(jnp.log(least / totals), 0) ** 2).mean(1).sum()


def _regressors(bells: Sequence[_Bells], terms: Any, xp: Any = jnp) -> Float[Any, "rows unknowns"]:
    """Return each rule's normalised strength times each input and 1. The output is linear in it."""
    strengths = xp.ones((len(terms), 1))
    for n, own in enumerate(bells):
        memberships = _memberships(own, terms[:, n], xp)
        # With a rule for every combination, normalising each input normalises the products.
        shares = memberships / memberships.sum(1, keepdims=True)
        strengths = (strengths[:, :, None] * shares[:, None]).reshape(len(terms), -1)
    return (strengths[:, :, None] * terms[:, None]).reshape(len(terms), -1)


def _least_squares(
    regressors: Float[Array, "rows unknowns"], y: Float[Array, "rows outputs"], ridge: Array
) -> tuple[Float[Array, "unknowns outputs"], Array]:
    """Return the coefficients, and the ridge for the next step."""
    rows, size = regressors.shape
    factor = cho_factor(regressors.T @ regressors + ridge * jnp.eye(size))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size)
    solved = cho_solve(factor, jnp.column_stack([regressors.T @ y, signs]))
    # How many coefficients the examples determine is a trace, by Hutchinson's estimate.
    coefficients, determined = solved[:, :-1], size - ridge * signs @ solved[:, -1]
    noise = ((regressors @ coefficients - y) ** 2).sum() / jnp.maximum(rows - determined, 1)
    ridge = noise * determined / ((coefficients**2).sum() + 1e-30)
    return coefficients, jnp.clip(ridge, rows * _RIDGES[0], rows * _RIDGES[1])


@jax.jit
def _train(
    bells: list[_Bells], terms: Float[Array, "rows terms"], y: Array, steps: Array
) -> list[_Bells]:
    """Return the sets after some steps of the hybrid rule, with Adam for the gradient's part."""
    import optax

    adam = optax.scale_by_adam(b2=0.99)

    def step(number: Array, carry: tuple[list[_Bells], Any, Array]) -> tuple[Any, Any, Array]:
        bells, state, ridge = carry
        regressors, backwards = jax.vjp(lambda bells: _regressors(bells, terms), bells)
        coefficients, ridge = _least_squares(regressors, y, ridge)
        errors = regressors @ coefficients - y
        # That of the error's logarithm, which doesn't fade as the fit improves.
        (gradient,) = backwards(errors @ coefficients.T / ((errors**2).sum() + 1e-10 * y.size))
        gradient = jax.tree.map(jnp.add, gradient, jax.grad(_gaps)(bells))
        change, state = adam.update(gradient, state)
        rate = _RATE * (1 + jnp.cos(jnp.pi * number / steps)) / 2
        moved = jax.tree.map(lambda old, by: old - rate * by, bells, change)
        return list(map(_bounded, moved)), state, ridge

    return lax.fori_loop(0, steps, step, (bells, adam.init(bells), _FIRST_RIDGE))[0]


def _bounded(bells: _Bells) -> _Bells:
    """Keep sets smooth, and near their range."""
    return _Bells(
        jnp.clip(bells.centres, -1.5, 1.5),
        jnp.clip(bells.log_widths, *np.log(_WIDTHS).tolist()),
        jnp.clip(bells.log_slopes, *np.log(_SLOPES).tolist()),
    )


def _conclusions(
    bells: Sequence[_Bells], terms: Float[np.ndarray, "rows terms"], y: np.ndarray
) -> Float[np.ndarray, "rules terms outputs"]:
    """Solve once more, on all the rows, with the likeliest ridge for each output."""
    gram: Any = 0
    moments: Any = 0
    for first in range(0, len(y), _MOST_ROWS):
        block = _regressors(bells, terms[first : first + _MOST_ROWS], np)
        gram, moments = gram + block.T @ block, moments + block.T @ y[first : first + _MOST_ROWS]
    variances, axes = np.linalg.eigh(gram)
    variances, moments = variances.clip(0)[:, None], axes.T @ moments
    ridges = len(y) * np.geomspace(*_RIDGES, 49)
    misfits = (y**2).sum(0) - (1 / (variances + ridges)).T @ moments**2
    surprise = len(y) * np.log(misfits.clip(1e-30)) + np.log1p(variances / ridges).sum(0)[:, None]
    solved = axes @ (moments / (variances + ridges[surprise.argmin(0)]))
    return solved.reshape(-1, terms.shape[1], y.shape[1])


def _input(name: str, ends: Sequence[float], names: Sequence[str], bells: _Bells) -> Variable:
    low, high = ends
    radius = (high - low) / 2
    centres, widths = low + radius * (bells.centres + 1), radius * np.exp(bells.log_widths)
    shapes = [
        bell(*(shortened(number, _DIGITS) for number in numbers))
        for numbers in zip(centres, widths, np.exp(bells.log_slopes), strict=True)
    ]
    return Variable(name, low, high, dict(zip(names, shapes, strict=True)), clamp=False)


def _output(
    name: str,
    column: Float[np.ndarray, " rows"],
    inputs: Sequence[Variable],
    slopes: Float[np.ndarray, "rules inputs"],
    at_middle: Float[np.ndarray, " rules"],
) -> Output:
    conclusions = {}
    for number, (own, value) in enumerate(zip(slopes, at_middle, strict=True), 1):
        factors = {v.name: shortened(slope, _DIGITS) for v, slope in zip(inputs, own, strict=True)}
        constant = value - sum(factors[v.name] * (v.low + v.high) / 2 for v in inputs)
        conclusions[f"linear_{number}"] = linear(factors, shortened(constant, _DIGITS + 1))
    return Output(name, *range_of(column), conclusions, default=shortened(column.mean(), _DIGITS))
