"""The ask/tell protocol, and the ranking that strategies share."""

import abc
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, PyTree

from jaxai.core.component import Component
from jaxai.core.errors import InputError, require_count, require_within
from jaxai.core.execution import prng
from jaxai.evolve.space import Bounds, Space
from jaxai.evolve.tasks import Scores

Fitness: TypeAlias = Float[Array, " population"]

MOST_MEMBERS = 1 << 22
LEAST_STEP, MOST_STEP = 1e-20, 1e12


class Strategy(Component, abc.ABC):
    """A way to search: `ask` gives a population, and `tell` takes its fitness.

    Higher fitness is better, and NaN ranks last. Methods are pure, so they work under `jit`,
    `vmap` and `scan`. For a strategy of your own, write `start`, `ask` and `tell`.

    >>> import jax
    >>> from jaxai import evolve
    >>> strategy, key = evolve.CMAES(), jax.random.key(0)
    >>> state = strategy.init(key, {"x": 0.0, "y": 0.0}, bounds={"y": (-1, 1)})
    >>> for key in jax.random.split(key, 80):
    ...     points, state = strategy.ask(key, state)
    ...     state = strategy.tell(state, -((points["x"] - 3) ** 2) - (points["y"] - 5) ** 2)
    >>> {name: round(float(value), 1) for name, value in strategy.centre(state).items()}
    {'x': 3.0, 'y': 1.0}
    """

    def init(
        self,
        key: PRNGKeyArray,
        params: PyTree,
        *,
        bounds: Bounds = None,
        frozen: Sequence[str] = (),
    ) -> Any:
        """Return the state of a search that starts at `params`, which is any pytree.

        A leaf is named by its path, as in `network.weights.0`. A path also covers all below it,
        and `*` stands for any text.

        Args:
            key: For a strategy that starts at random.
            params: An agent, a dict, an array, ... Its floats evolve.
            bounds: `(low, high)` for every leaf, or a dict of those by path. Later entries win.
            frozen: The paths of the leaves that stay as they are.
        """
        return self.start(prng.as_key(key), Space.of(params, bounds, frozen))

    @abc.abstractmethod
    def start(self, key: PRNGKeyArray, space: Space) -> Any:
        """Return the first state, a pytree whose shapes and types `ask` and `tell` keep."""

    @abc.abstractmethod
    def ask(self, key: PRNGKeyArray, state: Any) -> tuple[PyTree, Any]:
        """Return a population, as `params` with a leading axis on each leaf, and the new state."""

    @abc.abstractmethod
    def tell(self, state: Any, fitness: Fitness) -> Any:
        """Return the state after learning the fitness of the population last asked for."""

    def tell_scores(self, state: Any, scores: Scores) -> Any:
        """Return the state after learning all the scores. `run` calls this, which calls `tell`.

        Override it to use more than the fitness, such as `scores.means(["steps"])`.
        """
        return self.tell(state, scores.fitness)

    def _for_task(self, noisy: bool) -> Self:
        """Return the strategy for a task whose scores have luck in them, or have none."""
        return self

    def centre(self, state: Any) -> PyTree | None:
        """Return the mean of the search, as `params`, or None if it has none."""
        return None

    def metrics(self, state: Any) -> dict[str, Array]:
        """Return numbers that describe the search, such as its step size."""
        return {}


def asked(state: Any, strategy: Strategy, key: PRNGKeyArray) -> tuple[PyTree, Any]:
    """Call `ask`, in the form that `unpartitioned` takes."""
    population, state = strategy.ask(key, state)  # a user's may return a list
    return population, state


def told(state: Any, strategy: Strategy, scores: Scores) -> tuple[None, Any]:
    """Call `tell_scores`, in the form that `unpartitioned` takes."""
    return None, strategy.tell_scores(state, scores)


def require_members(size: object) -> None:
    """Refuse a population size that is out of range."""
    require_count("population_size", size, 2, MOST_MEMBERS)


def require_shares(strategy: Strategy, *names: str) -> None:
    """Refuse fields that lie outside 0 to 1."""
    for name in names:
        require_within(name, getattr(strategy, name), 0, 1)


def comparable(fitness: ArrayLike, members: int) -> Fitness:
    """Check that there is a fitness for each member, and put NaN below all else."""
    values = jnp.asarray(fitness, jnp.float32)
    if values.shape != (members,):
        raise InputError(
            f"Give one fitness for each of {members} members, not an array of shape {values.shape}."
        )
    return jnp.where(jnp.isnan(values), -jnp.inf, jnp.nan_to_num(values))


def best_first(fitness: Fitness) -> Int[Array, " population"]:
    """Return the members from the fittest down. Equals keep their order."""
    # Floats sort as their bits do once the negative ones are flipped, and integers sort faster.
    bits = jnp.where(fitness == 0, 0.0, -fitness).view(jnp.int32)
    return jnp.argsort(jnp.where(bits < 0, bits ^ 0x7FFFFFFF, bits)).astype(jnp.int32)


def centred_ranks(fitness: Fitness) -> Fitness:
    """Return ranks from -1/2 for the worst to 1/2 for the best. Equals share their mean rank."""
    order, count = best_first(fitness), len(fitness)
    ranked, place = fitness[order], jnp.arange(count)
    first = lax.cummax(jnp.where(ranked != jnp.roll(ranked, 1), place, 0))
    last = lax.cummin(jnp.where(ranked != jnp.roll(ranked, -1), place, count - 1), reverse=True)
    ranks = (count - 1 - first - last).astype(jnp.float32) / (2 * (count - 1))
    return jnp.zeros_like(ranks).at[order].set(ranks)


def finite(fitness: Fitness) -> Fitness:
    """Put a NaN's stand-in just below the worst real fitness, for methods that use the values."""
    known = fitness > -jnp.inf
    fitness = jnp.clip(fitness, -1e30, 1e30)
    worst = jnp.where(known.any(), jnp.where(known, fitness, jnp.inf).min(), 0.0)
    return jnp.where(known, fitness, worst - 1e-3 * abs(worst) - 1e-6)
