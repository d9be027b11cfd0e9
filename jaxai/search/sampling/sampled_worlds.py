"""Hindsight optimization: solve sampled worlds as if all were known, and average the results."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core import pytrees
from jaxai.core.environment import Environment, Rewards, State
from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.execution import prng
from jaxai.search.evaluators import Evaluator, Priors, PriorsAndValue
from jaxai.search.exact.alpha_beta import Minimax
from jaxai.search.faults import Faults
from jaxai.search.planner import (
    Planner,
    SearchResult,
    by_value,
    plan_batch,
    require_turns,
    with_faults,
)
from jaxai.search.transforms.base import forwarded

MOST_WORLDS = 1 << 20

_WORLDS_AT_ONCE = 64
_DEAL, _LUCK, _SOLVER = range(3)


class Hindsight(Planner):
    """An agent that runs `hindsight` for each move. Its fields are that function's arguments."""

    num_worlds: int = 32
    planner: Planner = Minimax()

    def __post_init__(self) -> None:
        require_count("num_worlds", self.num_worlds, 1, MOST_WORLDS)
        if not isinstance(self.planner, Planner):
            raise InputError(
                "planner must be one such as search.Minimax() or search.MCTS(64), not "
                f"{quote(self.planner)}."
            )

    def require_fit(self, env: Environment) -> None:
        require_turns("Hindsight optimization", env, sees_all=False)
        self.planner.require_fit(_Revealed(env, jnp.zeros(2, jnp.uint32)))

    def _why_illegal(self) -> str | None:
        return self.planner._why_illegal() if type(self) is Hindsight else None

    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        observation, wanted = env.observe(state), wanted & ~env.done(state)
        planner, evaluator = self.planner, getattr(self.planner, "evaluator", None)
        if evaluator is not None and not isinstance(evaluator, Evaluator):
            planner = planner.replace(evaluator=_OfBareState(evaluator))

        def solve(number: Array) -> tuple[Array, Array, Faults | None]:
            world = state
            if env.hidden_information:
                world = env.sample_world(observation, prng.subkey(key, number, _DEAL))
            revealed = _Revealed(env, jax.random.key_data(prng.subkey(key, number, _LUCK)))
            start = _Moment(pytrees.strongly_typed(world), jnp.int32(0))
            result = planner.plan(revealed, prng.subkey(key, number, _SOLVER), start, wanted)
            return result.values, (result.visits > 0) & ~jnp.isnan(result.values), result.faults

        # Rounds of one size share their compiled code, and the last one's surplus is dropped.
        rounds = -(-self.num_worlds // _WORLDS_AT_ONCE)
        numbers = jnp.arange(rounds * -(-self.num_worlds // rounds)).reshape(rounds, -1)
        *found, faults = jax.lax.map(jax.vmap(solve), numbers)
        samples, known = (leaf.reshape(numbers.size, -1)[: self.num_worlds] for leaf in found)
        visits = known.sum(0, dtype=jnp.int32)
        values = jnp.where(known, samples, 0.0).sum(0) / visits
        result = by_value(env, key, state, values, visits, jnp.zeros_like(visits, bool))
        result = result.replace(samples=jnp.where(known, samples, jnp.nan))
        return with_faults(result, jax.tree.map(jnp.any, faults))


def hindsight(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    num_worlds: int = Hindsight.num_worlds,
    *,
    planner: Planner = Hindsight.planner,
) -> SearchResult:
    """Sample worlds, solve each with full knowledge, and average each action's values.

    A world fixes the hidden facts, through `env.sample_world`, and all luck to come. The method
    assumes that later moves will know both, so it can overrate a gamble however long it runs.

    Args:
        env: A game in which players take turns.
        key: One key, or one for each state.
        states: One state, or a batch with any leading axes. Of a state with hidden information,
            only the mover's observation counts.
        num_worlds: How many to sample. `SearchResult.samples` has the values in each, and NaN for
            an action that is illegal or that the planner left out there.
        planner: Solves a world: exactly by default, or roughly, as `MCTS(64)` does.
    """
    return plan_batch(env, key, states, Hindsight(num_worlds, planner))


class _Moment(NamedTuple):
    state: State
    step: Int[Array, ""]


class _Revealed(Environment):
    """A game with nothing hidden, in which each step's luck is the same whatever is played."""

    env: Environment
    luck: UInt32[Array, "2"]

    name = forwarded("name")
    actions = forwarded("actions")
    features = forwarded("features")
    max_steps = forwarded("max_steps")
    num_players = forwarded("num_players")
    teams = forwarded("teams")
    return_range = forwarded("return_range")

    def init(self, key: PRNGKeyArray) -> _Moment:
        return _Moment(self.env.init(key), jnp.int32(0))

    def transition(self, state: _Moment, action: Array, key: Any) -> tuple[_Moment, Rewards]:
        luck = prng.subkey(prng.as_key(self.luck), state.step) if self.env.stochastic else None
        after, rewards = self.env.transition(state.state, action, luck)
        return _Moment(after, state.step + 1), rewards

    def done(self, state: _Moment) -> Bool[Array, ""]:
        return self.env.done(state.state)

    def observe(self, state: _Moment) -> Float[Array, " features"]:
        return self.env.observe(state.state)

    def player(self, state: _Moment) -> Int[Array, ""]:
        return self.env.player(state.state)

    def legal(self, state: _Moment) -> Bool[Array, " actions"]:
        return self.env.legal(state.state)

    def random_action(self, state: _Moment, bits: UInt32[Array, ""]) -> Int[Array, ""]:
        return self.env.random_action(state.state, bits)


class _OfBareState(Evaluator):
    """Gives a user's function the game's own state."""

    function: PriorsAndValue

    def evaluate(
        self, env: Environment, key: PRNGKeyArray, state: _Moment, discount: ArrayLike
    ) -> tuple[Priors, ArrayLike]:
        return self.function(state.state)
