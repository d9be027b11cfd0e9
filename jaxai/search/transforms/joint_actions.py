"""A simultaneous game as one whose actions are all the combinations of the players' actions."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.agent import RandomAgent
from jaxai.core.environment import Environment, Outcomes, Rewards, State, overrides
from jaxai.core.errors import InputError
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.search.evaluators import Evaluator, Priors, PriorsAndValue, Rollouts, ask
from jaxai.search.transforms.base import Transform

MOST_JOINT_ACTIONS = 4096

_MOST_PLAYERS = 12  # each is an axis of a node's table


def obstacle(env: Environment) -> str | None:
    """Return why a simultaneous game's joint actions can't be searched, if they can't."""
    count, players = len(env.actions), env.num_players
    if isinstance(env.actions, Features):
        return "continuous controls"
    if env.hidden_information:
        return "hidden information"
    if players > _MOST_PLAYERS or count**players > MOST_JOINT_ACTIONS:
        return f"{players:,} players with {count:,} actions each, which is too many to combine"
    return None


def of(env: Environment) -> "JointActions":
    """Return a simultaneous game with joint actions."""
    return (_WithOutcomes if overrides(env, "outcomes") else JointActions)(env)


class JointActions(Transform):
    """A joint action's digits are the players' actions, with player 0's first."""

    @property
    def actions(self) -> tuple[str, ...]:
        return _names(tuple(map(str, self.env.actions)), self.num_players)

    @property
    def shape(self) -> tuple[int, ...]:
        """The joint actions as a table, with an axis for each player."""
        return (len(self.env.actions),) * self.num_players

    def joined(self, actions: Sequence[Array]) -> Int[Array, ""]:
        """Return the joint action in which each player takes its own."""
        return functools.reduce(lambda high, low: high * self.shape[0] + low, actions)

    def parted(self, action: Int[Array, ""]) -> Int[Array, " players"]:
        """Return each player's part of a joint action."""
        places = self.shape[0] ** np.arange(self.num_players, dtype=np.int32)[::-1]
        return action // places % self.shape[0]

    def transition(self, state: State, action: Array, key: Any) -> tuple[State, Rewards]:
        return self.env.transition(state, self.parted(action), key)

    def legal(self, state: State) -> Bool[Array, " joint"]:
        return combined(self._own_legal(state), jnp.logical_and)

    def random_action(self, state: State, bits: UInt32[Array, ""]) -> Int[Array, ""]:
        players = np.arange(self.num_players, dtype=np.uint32)
        words = prng.threefry((bits, jnp.uint32(0)), (players, jnp.uint32(0)))[0]
        return self.joined(list(map(prng.pick, words, self._own_legal(state))))

    def _own_legal(self, state: State) -> Bool[Array, "players actions"]:
        """A player who has no move mustn't stop the others."""
        legal = jnp.asarray(self.env.legal(state))
        return legal | (~legal.any(1, keepdims=True) & (np.arange(self.shape[0]) == 0))

    def evaluator(self, given: Evaluator | PriorsAndValue) -> Evaluator:
        at_random = type(given) is Rollouts and type(given.agent) is RandomAgent
        return given if isinstance(given, Rollouts) and at_random else _OfEachPlayer(given)


class _WithOutcomes(JointActions):
    def outcomes(self, state: State, action: Array) -> Outcomes:
        return self.env.outcomes(state, self.parted(action))


class _OfEachPlayer(Evaluator):
    """The players choose apart, so a joint action's prior is the product of theirs."""

    given: Evaluator | PriorsAndValue

    def evaluate(
        self, env: Any, key: PRNGKeyArray, state: State, discount: ArrayLike
    ) -> tuple[Priors, ArrayLike]:
        priors, value = ask(env.env, key, state, self.given, discount)
        if priors is None:
            return None, value
        priors = require_rows(env.env, priors)
        # Two negative logits mustn't pass for a probability.
        return combined(jnp.where(priors < 0, jnp.nan, priors), jnp.multiply), value


def require_rows(env: Environment, priors: ArrayLike) -> Array:
    """Refuse priors for a simultaneous game that haven't a row for each player."""
    if jnp.shape(priors) != (shape := (env.num_players, len(env.actions))):
        raise InputError(
            f"The evaluator's priors have the shape {jnp.shape(priors)}. In {env.name} all players "
            f"move at once, so give {shape}: a row for each."
        )
    return jnp.asarray(priors, jnp.float32)


def combined(rows: Any, combine: Any) -> Array:
    """Return an entry for each joint action, from one for each action of each player."""
    return functools.reduce(lambda high, low: combine(high[:, None], low).ravel(), list(rows))


@functools.cache
def _names(own: tuple[str, ...], players: int) -> tuple[str, ...]:
    return tuple(map(", ".join, itertools.product(own, repeat=players)))
