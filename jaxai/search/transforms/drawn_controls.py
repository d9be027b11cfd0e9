"""A game with continuous controls as one whose actions are a few draws of them."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, RandomAgent
from jaxai.core.component import Component
from jaxai.core.environment import Rewards, State
from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.core.execution import prng
from jaxai.search.evaluators import Evaluator, Priors, PriorsAndValue, ask
from jaxai.search.planner import SearchResult
from jaxai.search.transforms.base import Transform

_MOST_ACTIONS, _MOST_REPEATS = 4096, 10_000
_DRAW, _NOISE, _BELOW = range(3)


class Widening(Component):
    """Progressive widening: how a search draws continuous controls (Couetoux and others, 2011).

    A node with `n` visits chooses among `scale * (n + 1) ** exponent` draws, rounded up.

    Attributes:
        agent: Who draws them. By default they are uniform within their ranges.
        noise: Another agent's first draw is its own choice. Later ones get normal noise, with this
            share of each control's range as its deviation, or if it has none, of 1.
        max_actions: The most draws at a node.
        repeat: For how many steps of the game the search holds a draw. Where one step changes
            little, as in a real-time world, a few make the draws differ by more than luck.
    """

    agent: Agent = RandomAgent()
    noise: float = 0.25
    max_actions: int = 32
    scale: float = 1.0
    exponent: float = 0.5
    repeat: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.agent, Agent):
            raise InputError(f"agent must be one such as RandomAgent(), not {quote(self.agent)}.")
        require_count("max_actions", self.max_actions, 1, _MOST_ACTIONS)
        require_count("repeat", self.repeat, 1, _MOST_REPEATS)
        require_within("noise", self.noise, 0, math.inf)
        require_within("scale", self.scale, 0, math.inf)
        require_within("exponent", self.exponent, 0, 1)

    def _drawn(self, visits: Int[Array, ""]) -> Bool[Array, " actions"]:
        """Return which draws a node with so many visits has."""
        count = jnp.float32(self.scale) * (visits + 1.0) ** jnp.float32(self.exponent)
        return jnp.arange(self.max_actions) < jnp.maximum(count, 1)


class Drawing(NamedTuple):
    """A state, the memories of the agent that draws, and the key for the draws there."""

    state: State
    memories: tuple[Memory, ...]
    key_words: UInt32[Array, "2"]


class DrawnControls(Transform):
    """Action `k` is draw number `k` from the state's key, so a tree needn't store the controls."""

    widening: Widening
    discount: float
    key_words: UInt32[Array, "2"]

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(f"draw {number}" for number in range(self.widening.max_actions))

    def from_inner(self, state: State) -> Drawing:
        seats = episode.seat(self.env, self.widening.agent)
        start = episode.begin(self.env, prng.as_key(self.key_words), seats, state)
        return Drawing(start.state, start.memories, self.key_words)

    def to_inner(self, state: Drawing) -> State:
        return state.state

    def player(self, state: Drawing) -> Int[Array, ""]:
        return self.env.player(state.state)

    def _draw(self, state: Drawing, number: Array) -> tuple[Float[Array, " controls"], Any]:
        env: Any = self.env
        key, seats = prng.as_key(state.key_words), episode.seat(env, self.widening.agent)
        controls, memories, _ = episode.choose(
            env, prng.subkey(key, number, _DRAW), seats, state.state, state.memories, jnp.int32(0)
        )
        if type(self.widening.agent) is RandomAgent:
            return controls, memories
        low, high = env.actions.ranges
        widths = np.where(np.isfinite(high - low), high - low, 1)
        shares = prng.uniform(prng.subkey(key, number, _NOISE), np.arange(len(widths)))
        noise = self.widening.noise * widths * np.float32(2**0.5) * lax.erf_inv(2 * shares - 1)
        return jnp.clip(controls + jnp.float32(noise) * (number > 0), low, high), memories

    def transition(self, state: Drawing, action: Array, key: Any) -> tuple[Drawing, Rewards]:
        env, (controls, memories) = self.env, self._draw(state, action)

        def hold(step: Array, now: tuple[State, Rewards]) -> tuple[State, Rewards]:
            luck = prng.subkey(key, step) if env.stochastic else None
            after, rewards = env.step(now[0], controls, luck)
            return pytrees.strongly_typed(after), now[1] + self.discount ** jnp.float32(
                step
            ) * rewards

        start = (state.state, jnp.zeros(env.num_players, jnp.float32))
        after, rewards = lax.fori_loop(0, self.widening.repeat, hold, start)
        below = prng.subkey(prng.as_key(state.key_words), action, _BELOW)
        return Drawing(after, memories, jax.random.key_data(below)), rewards

    def evaluator(self, given: Evaluator | PriorsAndValue) -> Evaluator:
        return _OfInnerState(given)

    def result(self, found: SearchResult, start: Drawing) -> SearchResult:
        numbers = jnp.arange(self.widening.max_actions, dtype=jnp.int32)
        controls = jax.vmap(lambda number: self._draw(start, number)[0])(numbers)
        action = jnp.where(found.action < 0, jnp.nan, controls[found.action])
        return super().result(found, start).replace(action=action, controls=controls)


class _OfInnerState(Evaluator):
    given: Evaluator | PriorsAndValue

    def evaluate(
        self, env: Any, key: PRNGKeyArray, state: Drawing, discount: ArrayLike
    ) -> tuple[Priors, ArrayLike]:
        priors, value = ask(env.env, key, state.state, self.given, env.discount)
        if priors is not None:
            raise InputError(
                f"{env.name} has continuous controls, so its evaluator's priors must be None. To "
                "guide the draws, give widening=search.Widening(agent)."
            )
        return None, value
