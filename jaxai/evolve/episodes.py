"""The episodes on which a population is scored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment, State, measures_of, one_state
from jaxai.core.episode import Progress, Seats
from jaxai.core.execution import loops, rounds
from jaxai.core.external import playing
from jaxai.core.external.environment import ExternalEnvironment
from jaxai.core.roles.role import seat_roles
from jaxai.core.traces.reasons import Reasons


class Ending(NamedTuple):
    """What came of an episode."""

    returns: Float[Array, "*batch players"]
    length: Int[Array, "*batch"]
    illegal_moves: Int[Array, "*batch players"]
    measures: dict[str, Float[Array, "*batch"]]
    state: State | None = None


class Table(Component):
    """A game with its seats. A member takes those that `own` marks, and rivals any others."""

    env: Environment
    own: tuple[bool, ...]
    rival: Agent | Mapping[str, Agent] | None
    max_steps: int
    keeps_state: bool = False

    def seats(self, member: Agent) -> Seats:
        """Return who plays."""
        if self.rival is None:
            return episode.seat(self.env, member)
        rivals: list[Any] = [self.rival] * len(self.own)
        if isinstance(self.rival, Mapping):
            rivals = [self.rival.get(role.name) for role in seat_roles(self.env)]
        pairs = zip(self.own, rivals, strict=True)
        return episode.seat(self.env, [member if own else rival for own, rival in pairs])

    def begin(self, key: PRNGKeyArray, member: Agent) -> Progress:
        """Start a member's episode."""
        return episode.begin(self.env, key, self.seats(member), None)

    def step(self, key: PRNGKeyArray, member: Agent, tick: Array, now: Progress) -> Progress:
        """Play step number `tick`. Members that share a key then share the cost of its draws."""
        at_tick = now._replace(length=tick)
        after, _ = episode.advance(self.env, key, self.seats(member), at_tick, 1.0)
        return after._replace(length=now.length + after.length - tick)

    def done(self, progress: Progress) -> Array:
        """Return whether an episode is over."""
        return self.env.done(progress.state)

    def ending(self, progress: Progress) -> Ending:
        """Keep what is needed of a finished episode, with the environment's own measures."""
        measures = measures_of(self.env, progress.state)
        state = progress.state if self.keeps_state else None
        return Ending(progress.returns, progress.length, progress.illegal_moves, measures, state)

    def play_all(self, keys: PRNGKeyArray, members: Agent) -> Ending:
        """Play an episode for each member and key, with the axes `[members, keys]`."""
        if not isinstance(self.env, ExternalEnvironment):
            return rounds.run_all(self, keys, members, one_state(self.env))
        shape = (len(jax.tree.leaves(members)[0]), len(keys))
        rows, columns = np.indices(shape).reshape(2, -1)
        end, _ = playing.play(self.env, keys[columns], members, self.max_steps, members=rows)
        return jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[1:]), self.ending(end))

    def alone(self, key: PRNGKeyArray, member: Agent) -> Ending:
        """Play a member's whole episode."""
        start = self.begin(key, member)
        return self.ending(play_on(self.env, key, self.seats(member), start, self.max_steps))


def play_on(
    env: Environment, key: PRNGKeyArray, seats: Seats, progress: Progress, until: Any
) -> Progress:
    """Play one episode until it ends or has `until` steps."""
    return loops.run(episode.finish, env, key, seats, progress, 1.0, until)


class InMemory(Agent):
    """Plays as the agent that is in its memory, so that each seat can have its own."""

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        member, own = memory
        action, own = member.act(env, key, view, own)
        return action, (member, own)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        return memory[0].explain_action(env, key, view, memory[1])


def seat_all(env: Environment, key: PRNGKeyArray, population: Agent) -> tuple[Seats, Progress]:
    """Start an episode in which each member of a population is one of the players."""
    start = episode.begin(env, key, (InMemory(),), None)
    keys = jax.random.split(key, env.num_players)
    memories = pytrees.strongly_typed(jax.vmap(lambda one, k: one.init(env, k))(population, keys))
    return (InMemory(),), start._replace(memories=((population, memories),))


def play_together(table: Table, keys: PRNGKeyArray, population: Agent) -> Ending:
    """Let a whole population share one world for each key."""
    return rounds.on_devices(_play_shared, table, keys, population, jnp.arange(len(keys)))


def _play_shared(table: Table, keys: PRNGKeyArray, population: Agent, job: Array) -> Ending:
    key = keys[job]
    seats, start = seat_all(table.env, key, population)
    return table.ending(play_on(table.env, key, seats, start, table.max_steps))
