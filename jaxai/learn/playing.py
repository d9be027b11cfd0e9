"""Self-play's games, and the examples that they give."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.component import Component
from jaxai.core.environment import Environment, State, batch_shape
from jaxai.core.execution import loops, prng
from jaxai.learn.evaluators import PolicyValue
from jaxai.search import MCTS, SearchResult

START, _SEARCH, _WORLD, _DRAW, _OPENING = 1, 4, 5, 6, 7

Game = tuple[State, Int[Array, ""]]  # with its number of steps


class Examples(NamedTuple):
    """Positions from self-play, with what the network should learn of them.

    Attributes:
        observation: What the player to move saw.
        legal: Which actions were allowed.
        player: Who was to move.
        policy: The search's policy.
        returns: The target for each player's return.
    """

    observation: Float[Array, "*batch features"]
    legal: Bool[Array, "*batch actions"]
    player: Int[Array, "*batch"]
    policy: Float[Array, "*batch actions"]
    returns: Float[Array, "*batch players"]


class Playing(Component):
    """The fields of `SelfPlay` that say how games are played."""

    search: MCTS
    epsilon: float
    steps: int
    trace_decay: float
    search_values: bool
    opening_moves: int
    starts: State | None


def new_game(playing: Playing, env: Environment, key: PRNGKeyArray) -> Game:
    """Return a first state or one of `starts`, after a random number of random moves."""
    state, length = pytrees.strongly_typed(env.init(key)), jnp.int32(0)
    key = prng.subkey(key, 0, _OPENING)
    if playing.starts is not None:
        (count,) = batch_shape(env, playing.starts)
        state = pytrees.take(playing.starts, jnp.int32(prng.bits(key, 1) % count))
    if not playing.opening_moves:
        return state, length
    wanted = jnp.int32(prng.bits(key) % min(playing.opening_moves + 1, env.max_steps))

    def move(number: Array, game: Game) -> Game:
        state, length = game
        action = _random_action(env, state, key, number + 2)
        after = pytrees.strongly_typed(env.step(state, action, prng.subkey(key, number))[0])
        return pytrees.where((length < wanted) & ~env.done(after), (after, length + 1), game)

    return lax.fori_loop(0, playing.opening_moves, move, (state, length))


def play(
    playing: Playing, env: Environment, evaluator: PolicyValue, key: PRNGKeyArray, game: Game
) -> tuple[Game, Examples]:
    """Make some moves in a game, and start another whenever it ends."""
    search = playing.search.replace(evaluator=evaluator, keep_tree=False)

    def move(game: Game, step: Array) -> tuple[Game, Any]:
        state, length = game
        result = search.plan(env, prng.subkey(key, step, _SEARCH), state, True)
        luck, draw = prng.subkey(key, step, _WORLD), prng.subkey(key, step, _DRAW)
        meant, rewards = env.step(state, result.action, luck)
        ends = env.done(meant) | (length + 1 >= env.max_steps)
        if playing.search_values:
            worth, chosen = _search_values(env, state, result)
        else:
            later = jnp.where(ends, 0.0, evaluator.evaluate(env, key, meant, search.discount)[1])
            worth = chosen = rewards + search.discount * later
        # A random move leads to new positions, but no return is carried back through it.
        strays = prng.uniform(draw) < playing.epsilon
        action = jnp.where(strays, _random_action(env, state, draw, 1), result.action)
        after = pytrees.strongly_typed(env.step(state, action, luck)[0])
        over = env.done(after) | (length + 1 >= env.max_steps)
        trace = jnp.where(ends | (action != result.action).any(), 0.0, playing.trace_decay)
        start = prng.subkey(key, step, START)
        game = loops.when(over, lambda: new_game(playing, env, start), (after, length + 1))
        movers = jnp.arange(env.num_players) if env.simultaneous else env.player(state)
        seen = Examples(
            env.observe(state), env.legal(state), jnp.int32(movers), result.policy, worth
        )
        return game, (seen, (rewards, worth, chosen, trace))

    game, (seen, (rewards, worths, chosen, traces)) = lax.scan(
        move, game, jnp.arange(playing.steps)
    )
    returns = lambda_returns(rewards, worths, chosen, traces, search.discount)
    seen = seen._replace(returns=jnp.clip(returns, *env.return_range))
    if not env.simultaneous:
        return game, seen
    seen = seen._replace(returns=seen.returns[:, None].repeat(env.num_players, 1))
    return game, jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), seen)


def examples_a_step(env: Environment) -> int:
    """Return how many examples a step gives: one for each player who moves."""
    return env.num_players if env.simultaneous else 1


def _random_action(env: Environment, state: State, key: PRNGKeyArray, number: ArrayLike) -> Array:
    if not env.simultaneous:
        return env.random_action(state, prng.bits(key, number))
    words = prng.bits(prng.subkey(key, number, _OPENING), jnp.arange(env.num_players))
    return jax.vmap(prng.pick)(words, env.legal(state))


def _search_values(env: Environment, state: State, result: SearchResult) -> tuple[Array, Array]:
    """Return each player's return under the search's policy, and after the action that it chose."""
    if env.simultaneous:  # each action was drawn from the policy
        return result.value, result.value
    weights = jnp.where(result.visits > 0, result.policy, 0.0)
    worth = jnp.where(weights.any(), weights @ result.values / weights.sum(), result.value)
    signs = jnp.where(jnp.arange(env.num_players) == env.player(state), 1.0, -1.0)
    return signs * worth, signs * result.value


def lambda_returns(
    rewards: Float[Array, "steps players"],
    worths: Float[Array, "steps players"],
    chosen: Float[Array, "steps players"],
    decays: Float[Array, " steps"],
    discount: ArrayLike,
) -> Float[Array, "steps players"]:
    """Return each step's λ-return, from estimates of its state's worth and of its action's.

    What followed counts by how far it differs from the action's estimate, so an action that was
    chosen to explore doesn't bias its state's target (Sutton and Barto, 2018, section 7.4).
    """

    def back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        paid, worth, estimate, decay = step
        target = worth + decay * (paid + discount * later - estimate)
        return target, target

    steps = (rewards, worths, chosen, jnp.asarray(decays).at[-1].set(0))
    return lax.scan(back, jnp.asarray(worths[-1]), steps, reverse=True)[1]
