"""The episodes on which a population is scored."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment, measures_of
from jaxai.core.episode import Progress, Seats
from jaxai.core.execution import loops, rounds
from jaxai.core.traces.reasons import Reasons


class Ending(NamedTuple):
    """What came of an episode."""

    returns: Float[Array, "*batch players"]
    length: Int[Array, "*batch"]
    illegal_moves: Int[Array, "*batch players"]
    measures: dict[str, Float[Array, "*batch"]]


class Table(Component):
    """A game with its seats. A member takes those that `own` marks, and a rival any others."""

    env: Environment
    own: tuple[bool, ...]
    rival: Agent | None
    max_steps: int

    def seats(self, member: Agent) -> Seats:
        """Return who plays."""
        if self.rival is None:
            return (member,)
        return episode.seat(self.env, [member if own else self.rival for own in self.own])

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
        return Ending(progress.returns, progress.length, progress.illegal_moves, measures)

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
