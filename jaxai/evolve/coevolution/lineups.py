"""Episodes in which every side has its own agent, which differs from episode to episode."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt32

from jaxai.core import episode
from jaxai.core.agent import Agent
from jaxai.core.component import Component
from jaxai.core.environment import Environment, one_state
from jaxai.core.episode import Progress
from jaxai.core.execution import rounds
from jaxai.core.roles.role import roles_of
from jaxai.evolve.episodes import Ending, Table
from jaxai.evolve.tasks import Scores

PLAYER = "player"  # the name of a population that plays against itself

ByName = dict[str, Any]
_Lineup = tuple[UInt32[Array, " 2"], tuple[Agent, ...]]  # an episode's key, and each side's agent


def sides_of(env: Environment) -> list[tuple[str, tuple[int, ...]]]:
    """Return each side's population and seats. Without several roles, the seats alternate."""
    if len(roles := roles_of(env)) > 1:
        return [(name, role.seats) for name, role in roles.items()]
    name = next(iter(roles), PLAYER)
    return [(name, tuple(range(first, env.num_players, 2))) for first in range(2)]


def populations_of(env: Environment) -> list[str]:
    """Return the names of the populations that a game needs."""
    return list(dict.fromkeys(name for name, _ in sides_of(env)))


class _Lineups(Component):
    """The loop of `Table`, for an item that holds its own key and all its agents."""

    env: Environment
    max_steps: int

    def _seated(self, lineup: _Lineup) -> tuple[Table, PRNGKeyArray, Agent]:
        (words, agents), sides = lineup, sides_of(self.env)
        own = tuple(seat in sides[0][1] for seat in range(self.env.num_players))
        others = {name: agent for (name, _), agent in zip(sides[1:], agents[1:], strict=True)}
        table = Table(self.env, own, others if len(others) > 1 else agents[1], self.max_steps)
        return table, jax.random.wrap_key_data(words, impl="threefry2x32"), agents[0]

    def begin(self, _: PRNGKeyArray, lineup: _Lineup) -> Progress:
        return Table.begin(*self._seated(lineup))

    def step(self, _: PRNGKeyArray, lineup: _Lineup, tick: Array, now: Progress) -> Progress:
        return Table.step(*self._seated(lineup), tick, now)

    def alone(self, _: PRNGKeyArray, lineup: _Lineup) -> Ending:
        return Table.alone(*self._seated(lineup))

    def done(self, progress: episode.Progress) -> Array:
        return self.env.done(progress.state)

    def ending(self, progress: Progress) -> Ending:
        return Table(self.env, (), None, self.max_steps).ending(progress)


def against_rivals(
    env: Environment, max_steps: int, keys: PRNGKeyArray, members: ByName, rivals: ByName
) -> dict[str, Scores]:
    """Score each population's members once for each key, against the rivals with that key's index.

    A population with two sides plays each episode from both. All is one batch, so that the game is
    compiled once.
    """
    sides, count = sides_of(env), len(keys)
    sizes = [len(jax.tree.leaves(members[name])[0]) for name, _ in sides]

    def lineups(side: int) -> _Lineup:
        member, key = np.divmod(np.arange(sizes[side] * count), count)
        agents = tuple(
            _rows(members[name], member) if number == side else _rows(rivals[name], key)
            for number, (name, _) in enumerate(sides)
        )
        return jax.random.key_data(keys)[key], agents

    batch = jax.tree.map(lambda *parts: jnp.concatenate(parts), *map(lineups, range(len(sides))))
    ending = rounds.run_all(_Lineups(env, max_steps), keys[:1], batch, one_state(env))
    found: dict[str, list[Scores]] = {}
    for (name, seats), size, end in zip(sides, sizes, np.cumsum(sizes), strict=True):
        own = _rows(ending, (np.arange((end - size) * count, end * count).reshape(size, count), 0))
        places = np.array(seats)
        counts = {"steps": own.length, "illegal_moves": own.illegal_moves[..., places].sum(2)}
        measures = jax.tree.map(jnp.float32, counts) | own.measures
        found.setdefault(name, []).append(Scores(own.returns[..., places].mean(2), measures))
    return {name: jax.tree.map(lambda *a: sum(a) / len(a), *own) for name, own in found.items()}


def _rows(tree: Any, rows: Any) -> Any:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf)[rows], tree)
