"""Run a co-evolution, and measure its progress by playing its champions against each other."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment, require_environment
from jaxai.core.errors import InputError, at, quote, require_count, require_known
from jaxai.core.execution import placement, prng
from jaxai.core.libraries.held import held, released
from jaxai.evolve.coevolution import generation
from jaxai.evolve.coevolution.generation import Contest, Lineages
from jaxai.evolve.coevolution.lineups import ByName, populations_of
from jaxai.evolve.elites import rows_of
from jaxai.evolve.space import Bounds, Space
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import MOST_EPISODES

MOST_IN_HALL = 10_000
MOST_COMPARED = 64

_AN_AGENT = "an agent such as networks.policy(env, key, network=...)"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Coevolved:
    """What `coevolve` returns. With a batch of keys, every array has a leading axis of seeds."""

    _contest: Contest
    _keys: PRNGKeyArray
    _lineages: Lineages
    _has_seeds: bool = True
    # Each generation's champions and metrics, with the axes [seeds, generations].
    _parts: tuple[tuple[ByName, ByName], ...] = ()
    _count: int = 0

    def __repr__(self) -> str:
        return f"Coevolved({', '.join(self._lineages)}, to generation {self.generation})"

    @property
    def generation(self) -> int:
        """The number of the last generation. The first is 0."""
        return self._count - 1

    @functools.cached_property
    def _record(self) -> tuple[ByName, ByName]:
        return jax.tree.map(lambda *parts: np.concatenate(parts, 1), *self._parts)

    def _shaped(self, tree: Any) -> Any:
        return tree if self._has_seeds else rows_of(tree, 0)

    @property
    def history(self) -> dict[str, Float[np.ndarray, "*seeds generations"]]:
        """Each generation's metrics, such as `guard.mean_fitness`, against rivals that change."""
        return self._shaped(self._record[1])

    def champions(self, generation: int = -1, seed: int = 0) -> dict[str, Agent]:
        """Return one generation's champions by role, by default the last's."""
        require_count("generation", generation, -self._count, self.generation)
        require_count("seed", seed, 0, len(self._keys) - 1)
        found = jax.device_put(rows_of(self._record[0], (seed, generation)))
        return {name: released(agent) for name, agent in found.items()}

    @property
    def compared(self) -> Int[np.ndarray, " compared"]:
        """The generations that `matrix` compares: all, or 64 from the first to the last."""
        count = min(self._count, MOST_COMPARED)
        return np.linspace(0, self.generation, count).round().astype(int)

    def matrix(
        self, rivals: "Coevolved | None" = None, episodes: int = 8
    ) -> dict[str, Float[np.ndarray, "*seeds champions rivals"]]:
        """Return, by role, each generation's champion's mean return against each one's rivals.

        Args:
            rivals: Another run in the same game, whose champions this one never met. By default,
                the rivals are this run's own.
            episodes: How many fresh episodes each entry is the mean of. A column shares them.
        """
        rivals = rivals or self
        require_count("episodes", episodes, 1, MOST_EPISODES)
        own, others = (rows_of(r._record[0], (slice(None), r.compared)) for r in (self, rivals))
        if not pytrees.same_structure(own, others) or len(rivals._keys) != len(self._keys):
            raise InputError(
                "Give rivals from a run with the same kinds of agent and as many keys."
            )
        contest = self._contest.replace(episodes=episodes)
        found = generation.cross_play(contest, self._keys, *placement.everywhere((own, others)))
        return self._shaped(jax.device_get(found))

    def _advanced(self) -> "Coevolved":
        number = np.int32(self._count)
        lineages, metrics = generation.advance(self._contest, number, self._keys, self._lineages)
        new = ({name: lineage.champion for name, lineage in lineages.items()}, metrics)
        parts = (*self._parts, jax.tree.map(lambda leaf: np.asarray(leaf)[:, None], new))
        return dataclasses.replace(self, _lineages=lineages, _parts=parts, _count=self._count + 1)


def begun(contest: Contest, keys: PRNGKeyArray, spaces: dict[str, Space]) -> Coevolved:
    """Return a co-evolution before generation 0, with each key in the spaces with its index."""
    contest, keys, spaces = placement.everywhere((pytrees.strongly_typed(contest), keys, spaces))
    return Coevolved(contest, keys, generation.begin(contest, keys, spaces))


def contest_of(
    env: Environment, strategy: Any, episodes: int, hall_of_fame: int, max_steps: int | None
) -> Contest:
    """Check `coevolve`'s arguments of the same names."""
    require_environment(env)
    if env.num_players < 2:
        raise InputError(f"{env.name} has one player, and so no rivals. Use plain evolution.")
    require_count("episodes", episodes, 1, MOST_EPISODES)
    require_count("hall_of_fame", hall_of_fame, 0, MOST_IN_HALL)
    require_count("max_steps", limit := max_steps or env.max_steps, 1, 2**31 - 1)
    strategies = _for_each(env, strategy, Strategy, "a strategy such as evolve.OpenES()")
    noisy = {name: one._for_task(noisy=True) for name, one in strategies.items()}
    return Contest(env, noisy, int(episodes), int(hall_of_fame), int(limit))


def _for_each(env: Environment, given: Any, kind: type, wanted: str) -> ByName:
    names = populations_of(env)
    given = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    require_known(f"{env.name} has no role", names, *given)
    for name in names:
        if not isinstance(given.get(name), kind):
            raise InputError(f"For the {name}, give {wanted}, not {quote(given.get(name))}.")
    return {name: given[name] for name in names}


def coevolve(
    env: Environment,
    key: PRNGKeyArray,
    start: Agent | Mapping[str, Agent],
    strategy: Strategy | Mapping[str, Strategy],
    generations: int,
    *,
    episodes: int = 8,
    hall_of_fame: int = 32,
    max_steps: int | None = None,
    bounds: Mapping[str, Bounds] | None = None,
    frozen: Mapping[str, Sequence[str]] | None = None,
) -> Coevolved:
    """Evolve a population for each role of a game, or without roles, one against itself.

    A generation's champion is its strategy's centre, or if that has none, its fittest member. The
    next generation plays half its episodes against the other roles' latest champions, and half
    against earlier ones from a hall of fame (Rosin and Belew, 1997).

    Args:
        env: A game for two or more players.
        key: One key, or a batch of them for as many independent runs.
        start: The agent to start from, or a dict with one for each role. Without roles, the one
            population is called `player`, and plays each episode from both sides.
        strategy: One for all the populations, or a dict with one for each role.
        generations: The number of the last generation.
        episodes: How many each member plays in a generation.
        hall_of_fame: How many of a role's champions are kept. With 0, only the latest plays.
        max_steps: Where to cut an episode off. By default, `env.max_steps`.
        bounds: By role, as in `run`.
        frozen: By role, as in `run`.
    """
    contest = contest_of(env, strategy, episodes, hall_of_fame, max_steps)
    require_count("generations", generations, 0)
    if (key := prng.as_key(key)).ndim > 1 or not key.size:
        raise InputError(f"Give one key or a row of keys, not the shape {key.shape}.")
    starts, bounds, frozen = _for_each(env, start, Agent, _AN_AGENT), bounds or {}, frozen or {}
    if not isinstance(bounds, Mapping) or not isinstance(frozen, Mapping):
        raise InputError(f"Give `bounds` and `frozen` as dicts by role: {', '.join(starts)}.")
    require_known(f"{env.name} has no role", starts, *bounds, *frozen)
    spaces = {}
    for name, agent in starts.items():
        with at(f"The {name}"):
            spaces[name] = Space.of(held(agent), bounds.get(name), frozen.get(name, ()))
    spaces = jax.tree.map(lambda leaf: np.broadcast_to(leaf, (key.size, *leaf.shape)), spaces)
    run = dataclasses.replace(begun(contest, key.reshape(-1), spaces), _has_seeds=key.ndim > 0)
    while run.generation < generations:
        run = run._advanced()
    return run
