"""What strategies that keep many answers have in common."""

import abc
import dataclasses
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, PyTree

from jaxai.evolve.elites import Elites, rows_of
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import FITNESS, Scores

Named = dict[str, Float[np.ndarray, " members"]]


class EliteStrategy(Strategy):
    """A strategy whose answer is a set of elites.

    Attributes:
        noisy: Whether scores have luck in them, so that elites must be scored again. By default,
            `run` takes them to have, unless the task has no `validation_episodes`.
    """

    noisy: bool | None = dataclasses.field(default=None, kw_only=True)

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


def _means(scores: Scores) -> Named:
    every = {FITNESS: scores.returns} | scores.measures
    return {name: np.asarray(values).mean(1) for name, values in every.items()}


@jax.jit
def _kept(strategy: EliteStrategy, state: Any) -> Any:
    return strategy.kept(state)
