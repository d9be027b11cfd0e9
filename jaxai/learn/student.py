"""Episodes in which a student plays, while a teacher says what it would have done."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, RandomAgent, View
from jaxai.core.environment import Action, Environment, one_action
from jaxai.core.execution import prng
from jaxai.core.execution.batches import spread
from jaxai.core.external import playing
from jaxai.core.external.environment import ExternalEnvironment

_STUDENT, _TEACHER, _OPPONENT, _RANDOM, _LOT = range(5)


class Notes(NamedTuple):
    """A uniform sample of one player's turns, in the first `min(turns, room)` rows."""

    observations: Float[Array, "*batch room features"]
    advice: Array
    turns: Int[Array, "*batch"]


class Student(Agent):
    """Plays every seat, or with an opponent, shares them with it.

    Attributes:
        student: Who plays.
        teacher: Whose actions are noted.
        opponent: Who takes every other seat, if anyone.
        room: How many turns each player notes.
        led: Whether the teacher plays in the student's place.
        tested: Whether the student is left alone, with no notes and no random moves.
        epsilon: The share of the student's moves that are made at random.
        side: With an opponent, 0 if the student has the even seats and 1 if the odd.
        seats: In a game with roles, the student's seats, in place of a side.
    """

    student: Agent
    teacher: Agent
    opponent: Agent | None
    room: int
    led: Bool[Array, ""]
    tested: Bool[Array, ""]
    epsilon: float
    side: Int[Array, ""]
    seats: tuple[int, ...] | None = dataclasses.field(default=None, kw_only=True)

    def owns(self, player: Int[Array, "*players"]) -> Bool[Array, "*players"]:
        """Return whether a seat is the student's."""
        if self.seats is not None:
            return (player[..., None] == np.array(self.seats)).any(-1)
        return (player % 2 == self.side) | (self.opponent is None)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        action = one_action(env)[0] if env.simultaneous else one_action(env)
        seen = jnp.zeros((self.room, len(env.features)), jnp.float32)
        notes = Notes(seen, jnp.zeros((self.room, *action.shape), action.dtype), jnp.int32(0))
        agents = (self.student, self.teacher, self.opponent or RandomAgent())
        return notes, [agent.init(env, prng.subkey(key, n)) for n, agent in enumerate(agents)]

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        notes, memories = memory[0], list(memory[1])
        own, lot = view.to_move & self.owns(view.player), prng.subkey(key, _LOT)

        def ask(number: int, agent: Agent, wanted: Array) -> Action:
            turn = view._replace(to_move=wanted)
            action, memories[number], _ = episode.ask_legally(
                env, prng.subkey(key, number), agent, turn, memories[number]
            )
            return action

        # Reservoir sampling: a long episode, such as one that goes in circles, counts no more.
        drawn = (prng.uniform(lot) * (notes.turns + 1)).astype(jnp.int32)
        row = jnp.where(notes.turns < self.room, notes.turns, drawn)
        noted = own & ~self.tested & (row < self.room)
        advice = ask(_TEACHER, self.teacher, noted | (own & self.led))
        action = jnp.where(self.led, advice, ask(_STUDENT, self.student, own & ~self.led))
        random, _ = RandomAgent().act(env, prng.subkey(key, _RANDOM), view, ())
        action = jnp.where((prng.uniform(lot, 1) < self.epsilon) & ~self.tested, random, action)
        if self.opponent is not None:
            action = jnp.where(own, action, ask(_OPPONENT, self.opponent, view.to_move & ~own))

        def write(table: Array, value: Array) -> Array:
            return table.at[jnp.where(noted, row, self.room)].set(value, mode="drop")

        seen = write(notes.observations, view.observation.astype(jnp.float32))
        return action, (Notes(seen, write(notes.advice, advice), notes.turns + own), memories)


def practise_all(
    env: Environment, learner: Student, keys: PRNGKeyArray
) -> tuple[Notes, Float[np.ndarray, " episodes"]]:
    """Play an episode for each key, from alternate sides, and return the results on the host."""
    if isinstance(env, ExternalEnvironment):
        end, _ = playing.play(env, keys, learner, env.max_steps)
        return end.memories[0][0], np.asarray(end.returns)[:, 0]
    sides = np.arange(len(keys), dtype=np.int32) % 2
    return jax.device_get(spread(practise, (None, None, 0, 0))(env, learner, keys, sides))


def practise(
    env: Environment, learner: Student, key: PRNGKeyArray, side: Int[Array, ""]
) -> tuple[Notes, Float[Array, ""]]:
    """Play one episode. Return each player's notes, and the mean return of the student's seats."""
    seats = (pytrees.strongly_typed(learner.replace(side=side)),)
    start = episode.begin(env, key, seats, None)
    end = episode.finish(env, key, seats, start, 1.0, env.max_steps)
    own = seats[0].owns(jnp.arange(env.num_players))
    return end.memories[0][0], end.returns.mean(where=own)
