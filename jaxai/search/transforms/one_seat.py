"""A simultaneous game as one of its players meets it, while given agents play the others."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core import episode
from jaxai.core.agent import Agent, Memory, RandomAgent, View
from jaxai.core.environment import Action, Rewards, State
from jaxai.core.execution import prng
from jaxai.search.evaluators import Evaluator, Priors, PriorsAndValue, Rollouts, ask, per_player
from jaxai.search.transforms.base import Transform
from jaxai.search.transforms.joint_actions import require_rows

_OTHERS, _WORLD = range(2)


class Seated(NamedTuple):
    """A state, and what the other players remember."""

    state: State
    memories: tuple[Memory, ...]


class OneSeat(Transform):
    """A game for one player, to whom the others' moves are chance."""

    others: episode.Agents
    seat: Int[Array, ""]
    key_words: UInt32[Array, "2"]

    num_players = 1
    stochastic = True

    def from_inner(self, state: State) -> Seated:
        seats = episode.seat(self.env, self.others)
        return Seated(*episode.begin(self.env, prng.as_key(self.key_words), seats, state)[:2])

    def to_inner(self, state: Seated) -> State:
        return state.state

    def transition(self, state: Seated, action: Action, key: Any) -> tuple[Seated, Rewards]:
        env, seats = self.env, episode.seat(self.env, self.others)
        theirs, luck = prng.subkey(key, 0, _OTHERS), prng.subkey(key, 0, _WORLD)
        actions, memories, _ = episode.choose(env, theirs, seats, *state, jnp.int32(0))
        own = (np.arange(env.num_players) == self.seat).reshape(-1, *(1,) * jnp.ndim(action))
        after, rewards = env.transition(state.state, jnp.where(own, action, actions), luck)
        return Seated(after, memories), self.own_return(rewards)

    def observe(self, state: Seated) -> Float[Array, " features"]:
        return jnp.asarray(self.env.observe(state.state))[self.seat]

    def legal(self, state: Seated) -> Bool[Array, " actions"]:
        return jnp.asarray(self.env.legal(state.state))[self.seat]

    def own_return(self, returns: ArrayLike) -> Float[Array, "1"]:
        """Return this player's entry."""
        return jnp.broadcast_to(jnp.asarray(returns, jnp.float32), self.env.num_players)[
            self.seat, None
        ]

    def agent(self, given: Agent) -> Agent:
        """Return an agent for this game, from one for the inner game."""
        return given if type(given) is RandomAgent else _InSeat(given)

    def evaluator(self, given: Evaluator | PriorsAndValue) -> Evaluator:
        if type(given) is Rollouts:
            return given.replace(agent=self.agent(given.agent))
        return _OfOnePlayer(given)


class _InSeat(Agent):
    agent: Agent

    def _in_role(self, env: Any) -> Agent:
        seats = episode.listed(env.env, self.agent)
        return seats[0] if len(set(map(id, seats))) == 1 else episode.roster(seats)

    def init(self, env: Any, key: PRNGKeyArray) -> Memory:
        return self._in_role(env).init(env.env, key)

    def act(self, env: Any, key: PRNGKeyArray, view: View, memory: Memory) -> tuple[Action, Memory]:
        own = view._replace(player=env.seat, state=view.state.state)
        return self._in_role(env).act(env.env, key, own, memory)


class _OfOnePlayer(Evaluator):
    given: Evaluator | PriorsAndValue

    def evaluate(
        self, env: Any, key: PRNGKeyArray, state: Seated, discount: ArrayLike
    ) -> tuple[Priors, ArrayLike]:
        priors, returns = ask(env.env, key, state.state, self.given, discount)
        own = None if priors is None else require_rows(env.env, priors)[env.seat]
        return own, env.own_return(per_player(env.env, state.state, returns))
