"""Value iteration over every state that can be reached, for games that are small enough."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core import pytrees
from jaxai.core.environment import (
    Environment,
    State,
    batch_shape,
    first_states,
    one_state,
    require_environment,
)
from jaxai.core.errors import InputError, require_count, require_within
from jaxai.core.external.environment import require_jax_rules
from jaxai.search.hashes import state_hash
from jaxai.search.planner import Planner, SearchResult, by_value, plan_batch, require_turns

MOST_SWEEPS = 100_000

_USUAL_STARTS = 1 << 16
_TRANSITIONS_AT_ONCE = 1 << 14
_TOLERANCE = 2e-7  # of the largest value, and about as fine as float32 goes


class ValueTable(Planner):
    """The exact values of a small game, from `value_iteration`. As an agent it plays perfectly.

    In a state that it lacks, values are NaN and it plays at random.

    Attributes:
        states: Every state that was reached.
        returns: Each player's expected return from each state on.
        values: Each action's expected return for the player to move.

    Internal, and free to change:
        fingerprints: Two hashes of each state. The rows are sorted by them.
    """

    states: State
    returns: Float[Array, "states players"]
    values: Float[Array, "states actions"]
    fingerprints: UInt32[Array, "states 2"]

    def look_up(self, env: Environment, key: PRNGKeyArray, states: State) -> SearchResult:
        """Return the values and a best action for one state or a batch. The key breaks ties."""
        return plan_batch(env, key, states, self)

    def row(self, state: State) -> Int[Array, ""]:
        """Return where one state is in the table, or -1."""
        wanted, size = _fingerprints(state), len(self.fingerprints)
        row, table = jnp.int32(0), jnp.asarray(self.fingerprints)
        for level in reversed(range((size - 1).bit_length())):
            further = jnp.minimum(row + (1 << level), size - 1)
            high, low = table[further]
            passed = (high > wanted[0]) | ((high == wanted[0]) & (low > wanted[1]))
            row = jnp.where(passed, row, further)
        return jnp.where((table[row] == wanted).all(), row, -1)

    def require_fit(self, env: Environment) -> None:
        require_turns("A value table", env, sees_all=True)
        fits = pytrees.same_structure(one_state(env), self.states)
        if not fits or self.values.shape[1] != len(env.actions):
            raise InputError(f"This value table isn't for {env.name}. Run value_iteration on it.")

    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        row = self.row(state)
        known = jnp.full(len(env.actions), row >= 0)
        values = jnp.where(known, jnp.asarray(self.values)[row], jnp.nan)
        return by_value(env, key, state, values, jnp.int32(known), known)


class _Model(NamedTuple):
    player: Int[Array, " states"]
    legal: Bool[Array, "states actions"]
    probabilities: Float[Array, "states actions outcomes"]
    rewards: Float[Array, "states actions players"]  # expected
    successors: Int[Array, "states actions outcomes"]


def value_iteration(
    env: Environment,
    states: State | None = None,
    *,
    discount: float = 1.0,
    max_states: int = 1_000_000,
) -> ValueTable:
    """List the states that can be reached, and iterate Bellman's equation until it holds.

    Each player maximises their own return, and `env.max_steps` is ignored. The listing runs on
    the host, so this function can't be traced, though its result can.

    Args:
        env: A game with turns, in which all is seen. A stochastic one must list its `outcomes`.
        states: One state or a batch to start from. By default, 65,536 draws of `env.init`.
        discount: What a reward is multiplied by for each step of delay.
        max_states: A game that has more is refused.

    >>> from jaxai import envs
    >>> len(value_iteration(envs.make("tic_tac_toe")).returns)
    5478
    """
    require_environment(env)
    require_jax_rules(env, "Value iteration")
    require_turns("Value iteration", env, sees_all=True)
    require_within("discount", discount, 0, 1)
    require_count("max_states", max_states, 1)
    if states is None:
        states = first_states(env, jax.random.split(jax.random.key(0), _USUAL_STARTS))
    rank = len(batch_shape(env, states := pytrees.strongly_typed(states)))
    starts = jax.tree.map(lambda leaf: np.reshape(leaf, (-1, *leaf.shape[rank:])), states)
    reached, codes, model = _explore(env, starts, max_states)
    returns, values, settled = _iterate(model, np.float32(discount))
    if not settled:
        raise InputError(
            f"The values of {env.name} haven't settled after {MOST_SWEEPS:,} sweeps. If play can "
            "go on for ever, give a discount below 1."
        )
    order = np.argsort(codes)
    words = np.stack([codes >> np.uint64(32), codes], 1).astype(np.uint32)
    columns = (reached, returns, values, words)
    return ValueTable(*jax.tree.map(lambda leaf: jnp.asarray(np.asarray(leaf)[order]), columns))


def _fingerprints(state: State) -> UInt32[Array, "2"]:
    return jnp.stack([state_hash(state, salt) for salt in range(2)])


_each_fingerprint = jax.jit(jax.vmap(_fingerprints))


def _codes(words: ArrayLike) -> np.ndarray:
    high, low = np.asarray(words, np.uint64).reshape(-1, 2).T
    return high << np.uint64(32) | low


@jax.jit
def _successors(env: Environment, states: State) -> tuple[State, _Model]:
    """Return the next states, and a model that has their fingerprints in place of their rows."""

    def expand(state: State) -> tuple[State, _Model]:
        actions = jnp.arange(len(env.actions), dtype=jnp.int32)
        after, rewards, odds = jax.vmap(env.outcomes, (None, 0))(state, actions)
        legal = env.legal(state) & ~env.done(state)
        odds = jnp.where(legal[:, None], odds, 0.0).astype(jnp.float32)
        paid = jnp.where(odds[..., None] > 0, odds[..., None] * rewards, 0.0).sum(1)
        words = jax.vmap(_each_fingerprint)(after)
        return after, _Model(env.player(state), legal, odds, jnp.float32(paid), words)

    return jax.vmap(expand)(states)


def _explore(env: Environment, starts: State, max_states: int) -> tuple[State, np.ndarray, _Model]:
    rows: dict[int, int] = {}
    waiting: list[State] = []

    def number(states: State, codes: np.ndarray, possible: np.ndarray) -> np.ndarray:
        """Return each state's row, and queue the new ones."""
        distinct, first, inverse = np.unique(codes[possible], True, True)
        known = len(rows)
        found = np.array([rows.setdefault(code, len(rows)) for code in distinct.tolist()], np.int32)
        if len(rows) > max_states:
            raise InputError(
                f"{env.name} has over {max_states:,} states. Raise max_states, or search it."
            )
        if len(new := np.flatnonzero(possible)[first[found >= known]]):
            waiting.append(jax.tree.map(lambda leaf: leaf[new], states))
        numbers = np.zeros(len(codes), np.int32)
        numbers[possible] = found[inverse]
        return numbers

    codes = _codes(_each_fingerprint(starts))
    number(starts, codes, np.ones(len(codes), bool))
    width = len(jax.eval_shape(env.outcomes, one_state(env), jnp.int32(0))[2])
    size, pieces = max(1, _TRANSITIONS_AT_ONCE // (len(env.actions) * width)), []
    while waiting:
        frontier = jax.tree.map(lambda *parts: np.concatenate(parts), *waiting)
        count = len(jax.tree.leaves(frontier)[0])
        waiting.clear()
        for start in range(0, count, size):
            # Pieces are padded to one size, so that they share a compilation.
            picked = np.minimum(np.arange(start, start + size), count - 1)
            piece = jax.tree.map(lambda leaf, at=picked: leaf[at], frontier)
            found = (piece, *jax.device_get(_successors(env, piece)))
            piece, after, model = jax.tree.map(lambda leaf, n=count - start: leaf[:n], found)
            after = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[3:]), after)
            numbers = number(after, _codes(model.successors), model.probabilities.ravel() > 0)
            successors = numbers.reshape(model.probabilities.shape)
            pieces.append((piece, model._replace(successors=successors)))
    states, model = jax.tree.map(lambda *parts: np.concatenate(parts), *pieces)
    return states, np.fromiter(rows, np.uint64), model


@jax.jit
def _iterate(model: _Model, discount: ArrayLike) -> tuple[Array, Array, Array]:
    def look_ahead(returns: Array) -> tuple[Array, Array]:
        future = (model.probabilities[..., None] * returns[model.successors]).sum(2)
        expected = model.rewards + discount * future
        own = jnp.take_along_axis(expected, model.player[:, None, None], 2, mode="clip")[..., 0]
        best = jnp.where(model.legal, own, -jnp.inf).argmax(1)
        return jnp.take_along_axis(expected, best[:, None, None], 1)[:, 0], own

    def sweep(loop: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        old, _, count = loop
        new, _ = look_ahead(old)
        return new, abs(new - old).max() <= _TOLERANCE * abs(new).max(), count + 1

    start = (jnp.zeros_like(model.rewards[:, 0]), jnp.bool_(False), jnp.int32(0))
    returns, settled, _ = lax.while_loop(lambda now: ~now[1] & (now[2] < MOST_SWEEPS), sweep, start)
    return returns, look_ahead(returns)[1], settled
