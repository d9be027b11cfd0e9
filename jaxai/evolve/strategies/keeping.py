"""What strategies that keep many answers have in common."""

import abc
import dataclasses
import numbers
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PyTree

from jaxai.core.errors import InputError, quote, require_within
from jaxai.evolve.elites import Elites, rows_of
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import FITNESS, Scores

Named = dict[str, Float[np.ndarray, " members"]]

DOUBT = 2.0  # the standard errors by which a noisy mean is marked down

_NOISE_RATE = 0.1  # the weight of one generation in the estimate of the noise


class EliteStrategy(Strategy):
    """A strategy whose answer is a set of elites. `MAPElites` explains the field."""

    _: dataclasses.KW_ONLY
    noisy: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.noisy, bool | None):
            raise InputError(f"noisy is {quote(self.noisy)}. Give true or false, or leave it out.")

    def _settle_number(self, field: str, low: float, high: float) -> None:
        """Check a field that holds a number or None, and make a whole number a float."""
        if (value := getattr(self, field)) is None or isinstance(value, jax.Array | np.ndarray):
            return
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise InputError(f"{field} is {quote(value)}. Give a number, or leave it out.")
        require_within(field, value, low, high)
        vars(self)[field] = float(value)

    def _for_task(self, noisy: bool) -> Self:
        return self.replace(noisy=noisy) if self.noisy is None else self

    def elites(self, state: Any, *trials: Scores) -> Any:
        """Return the elites of one search, on the host, as `Elites` or an `Archive`.

        They are chosen by their recorded scores, or by new scores of the members in `kept`. With
        several sets of those, each chooses among the elites of the one before.
        """
        members, held, recorded = jax.device_get(_kept(self, state))
        rows = np.flatnonzero(held)
        for scores in list(map(_means, trials)) or [recorded]:
            rows = rows[np.argsort(-scores[FITNESS][rows], kind="stable")]
            rows = (found := self._chosen(state, rows, rows_of(scores, rows))).members
        return dataclasses.replace(found, members=rows_of(members, rows))

    @abc.abstractmethod
    def kept(self, state: Any) -> tuple[PyTree, Bool[Array, " rows"], dict[str, Array]]:
        """Return the candidates for `elites`, which rows hold one, and their recorded scores."""

    @abc.abstractmethod
    def _chosen(self, state: Any, members: PyTree, scores: Named) -> Elites:
        """Return the elites among some members, which come with the fittest first."""


def noise_after(
    noise: Float[Array, "*columns"],
    means: Float[Array, "members ..."],
    trials: Array,
    again: Float[Array, "members ..."],
) -> Float[Array, "*columns"]:
    """Update a score's standard deviation, by how far new ones fall from earlier means."""
    squares = (again - means) ** 2 * trials / (trials + 1)
    counted = (trials > 0) & jnp.isfinite(squares)
    variance = jnp.where(counted.any(0), squares.mean(0, where=counted), noise**2)
    return jnp.sqrt(noise**2 + jnp.where(noise > 0, _NOISE_RATE, 1) * (variance - noise**2))


def _means(scores: Scores) -> Named:
    every = {FITNESS: scores.returns} | scores.measures
    return {name: np.asarray(values).mean(1) for name, values in every.items()}


@jax.jit
def _kept(strategy: EliteStrategy, state: Any) -> Any:
    return strategy.kept(state)
