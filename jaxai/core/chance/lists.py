"""A game's lists of deals and outcomes, which are compared with samples before they are used."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxai.core import pytrees
from jaxai.core.environment import Action, Environment, State, one_action, one_state, overrides
from jaxai.core.errors import InputError
from jaxai.core.execution import prng, programs

_DEAL_DRAWS = 1 << 18
_DRAWS_A_ROW = 64
_LEAST_ROWS, _MOST_ROWS = 1 << 12, 1 << 16
_ENTRIES_AT_ONCE = 1 << 22
# By Chernoff's bound, true odds fail a comparison with a probability below 2 / e ** this.
_MOST_SURPRISE = 30
_SUM_TOLERANCE = 1e-4
_CLOSE: dict[str, Any] = {"rtol": 1e-5, "atol": 1e-6, "equal_nan": True}


def has_deals(env: Environment) -> bool:
    """Return whether a game lists its deals. It may use that name for something else."""
    return overrides(env, "deals") and inspect.isfunction(type(env).deals)


def checked_deals(env: Environment) -> tuple[State, Float[np.ndarray, " deals"], np.ndarray]:
    """Return the distinct first states, their probabilities, and their places in `env.deals()`."""
    if any(map(prng.is_key, jax.tree.leaves(one_state(env)))):
        raise InputError("Its state holds a key. Draw on the key that `transition` is given.")
    if not has_deals(env):
        key = jax.eval_shape(jax.random.key, 0)
        if programs.used_inputs(jax.make_jaxpr(env.init)(key).jaxpr)[0]:
            raise InputError(
                "`init` uses its key, and nothing lists the states that it draws. Write `deals`, "
                "which returns (states, probabilities)."
            )
        return jax.device_get(_first_states(env, 1)), np.ones(1), np.zeros(1, int)
    states, odds = _shaped_deals(env)
    if faulty_odds(odds):
        raise InputError("The probabilities from `deals` must be at least 0, and sum to 1.")
    places = np.flatnonzero(odds)
    first, groups = distinct(take(states, places))
    odds, places = np.bincount(groups, odds[places]) / odds.sum(), places[first]
    states = take(states, places)
    _compare_deals(env, states, odds, places)
    return states, odds, places


def _shaped_deals(env: Environment) -> tuple[State, np.ndarray]:
    answer, single = env.deals(), one_state(env)
    if type(answer) in (tuple, list) and len(answer) == 2 and np.ndim(answer[1]) == 1:
        states, odds = answer[0], np.asarray(answer[1], float)
        if _shapes(states) == _shapes(single, len(odds)):
            return jax.tree.map(lambda a, b: np.asarray(a, b.dtype), states, single), odds
    raise InputError(
        "`deals` must return (states, probabilities): what `init` returns, and the odds, each with "
        "a leading axis of deals. envs.stack(states) joins a list of states."
    )


def _shapes(tree: PyTree, *leading: int) -> Any:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [(*leading, *np.shape(leaf)) for leaf in leaves]


@functools.partial(jax.jit, static_argnums=1)
def _first_states(env: Environment, count: int, start: int = 0) -> State:
    keys = jax.vmap(prng.subkey, (None, 0))(jax.random.key(0), start + jnp.arange(count))
    return pytrees.strongly_typed(jax.vmap(env.init)(keys))


def _compare_deals(env: Environment, states: State, odds: np.ndarray, places: np.ndarray) -> None:
    rows = {code: row for row, code in enumerate(codes(states))}
    size, found = min(_DEAL_DRAWS, max(1, _ENTRIES_AT_ONCE // entries(env))), list[int]()
    while len(found) < _DEAL_DRAWS:
        drawn = jax.device_get(_first_states(env, size, len(found)))
        for number, code in enumerate(drawn_codes := codes(drawn)):
            if code not in rows:
                rows[code] = _nearly_listed(states, take(drawn, number))
        found += map(rows.__getitem__, drawn_codes)
    shares = np.bincount(found, minlength=len(odds)) / len(found)
    surprise = _surprise(shares, odds, len(found))
    if surprise[worst := surprise.argmax()] > _MOST_SURPRISE:
        raise InputError(
            f"`deals` gives deal {places[worst]} the probability {odds[worst]:.3g}, but it is "
            f"{shares[worst]:.3g} of {len(found):,} draws of `init`. Make them agree."
        )


def _nearly_listed(states: State, state: State) -> int:
    """Return the row of a state whose floats were rounded in another way."""
    if not (found := alike(np, states, state)).any():
        shown = f"{jax.tree.map(lambda leaf: leaf.tolist(), state)!s:.300}"
        raise InputError(f"`init` gives a state that `deals` doesn't list: {shown}. Add it.")
    return int(found.argmax())


def alike(library: Any, batch: PyTree, other: PyTree) -> Bool[Any, " items"]:
    """Return which items equal another, but for rounding. `library` is NumPy or `jax.numpy`."""
    found: Any = True
    for a, b in zip(jax.tree.leaves(batch), jax.tree.leaves(other), strict=True):
        same = library.isclose(a, b, **_CLOSE) if jnp.issubdtype(a.dtype, jnp.inexact) else a == b
        found = found & same.all(tuple(range(1, same.ndim)))
    return found


def outcome_count(env: Environment) -> int:
    """Return the length of the list that `outcomes` gives, unless it has the wrong shapes."""
    answer = jax.eval_shape(env.outcomes, one_state(env), one_action(env))
    listed = type(answer) in (tuple, list) and len(answer) == 3
    if listed and len(shape := getattr(answer[2], "shape", ())) == 1:
        one = (one_state(env), np.zeros(env.num_players), 0.0)
        if _shapes(tuple(answer)) == _shapes(one, *shape):
            return len(answer[2])
    if not overrides(env, "outcomes"):
        raise InputError(
            "`transition` must return a state like that of `init`, and an array with each player's "
            "reward. Run envs.check."
        )
    raise InputError(
        "`outcomes` must return (states, rewards, probabilities), each with a leading axis of "
        "outcomes. The states are like those of `init`, and each player has a reward."
    )


def compare_outcomes(
    env: Environment, states: State, actions: np.ndarray, describe: Callable[[int], str]
) -> None:
    """Refuse `outcomes` that differ from what `transition` draws, for some of these moves.

    A few moves are each drawn more often. `describe` gives the place of a row, for a message.
    """
    width, count = outcome_count(env), min(len(actions), _MOST_ROWS)
    size = _ENTRIES_AT_ONCE // (entries(env) * width * max(width, _DRAWS_A_ROW))
    size = min(max(size, 1), _LEAST_ROWS)
    moves = np.random.default_rng(0).permutation(len(actions))[:count]
    tallies, draws = np.zeros((2, count, width + 1)), np.zeros((count, 1))
    for start in range(0, max(count, _LEAST_ROWS), size):
        rows = np.arange(start, start + size) % count
        found = _tally(env, start, *take((states, actions), moves[rows]))
        np.add.at(tallies.swapaxes(0, 1), rows, np.asarray(found))
        np.add.at(draws, rows, _DRAWS_A_ROW)
    if (unlisted := tallies[0, :, -1] > 0).any():
        raise InputError(
            f"After {describe(moves[unlisted].min())}, `transition` gives a state or reward that "
            "`outcomes` doesn't list. Make them agree."
        )
    shares, odds = tallies / draws
    each = _surprise(shares, odds, draws)
    # A small error that many moves share shows only in their total.
    total_shares, total_odds = tallies.sum(1) / draws.sum()
    together = _surprise(total_shares, total_odds, draws.sum())
    if max(each.max(), together.max()) > _MOST_SURPRISE:
        outcome = (each.max(0) if each.max() > _MOST_SURPRISE else together).argmax()
        row = each[:, outcome].argmax()
        raise InputError(
            f"`transition` draws with other odds than `outcomes` gives. After "
            f"{describe(moves[row])}, outcome {outcome} has the probability "
            f"{odds[row, outcome]:.3g}, but is {shares[row, outcome]:.3g} of {draws[row, 0]:,.0f} "
            "draws. Make them agree."
        )


@jax.jit
def _tally(
    env: Environment, start: int, states: State, actions: Action
) -> Float[Array, "rows 2 outcomes+1"]:
    """Count each outcome as drawn, and as expected. The last column is for what isn't listed."""

    def one_move(number: Array, state: State, action: Action) -> Array:
        *listed, odds = env.outcomes(state, action)

        def first_equal(*result: Any) -> Array:
            found = alike(jnp, listed, result) & (odds > 0)
            return jnp.append(found, True).argmax() == np.arange(len(odds) + 1)

        def draw(index: Array) -> Array:
            key = prng.subkey(jax.random.key(0), number * _DRAWS_A_ROW + index)
            after, rewards = env.transition(state, action, key)
            return first_equal(after, jnp.asarray(rewards))

        drawn = jax.vmap(draw)(jnp.arange(_DRAWS_A_ROW)).sum(0, dtype=jnp.float32)
        expected = (jax.vmap(first_equal)(*listed) * odds[:, None]).sum(0) / odds.sum()
        return jnp.stack([drawn, expected * _DRAWS_A_ROW])

    return jax.vmap(one_move)(start + jnp.arange(len(actions)), states, actions)


def _surprise(shares: np.ndarray, odds: np.ndarray, draws: Any) -> np.ndarray:
    """Return the draws times the Kullback-Leibler divergence of each share from its odds."""
    shares, odds = (np.clip(one, 1e-12, 1 - 1e-12) for one in (shares, odds))
    return draws * (
        shares * np.log(shares / odds) + (1 - shares) * np.log((1 - shares) / (1 - odds))
    )


def faulty_odds(odds: Float[np.ndarray, "*rows options"]) -> Bool[np.ndarray, "*rows"]:
    """Return which rows aren't probabilities."""
    return ~((odds >= 0).all(-1) & (abs(odds.sum(-1) - 1) <= _SUM_TOLERANCE))


def entries(env: Environment) -> int:
    """Return how many numbers a state holds."""
    return max(1, sum(leaf.size for leaf in jax.tree.leaves(one_state(env))))


def take(batch: PyTree, rows: Any) -> PyTree:
    """Index the leading axes of a batch of NumPy arrays."""
    return jax.tree.map(lambda leaf: leaf[rows], batch)


def codes(batch: PyTree) -> list[bytes]:
    """Return the bytes of each item of a batch of NumPy arrays. Equal items get equal bytes."""
    columns = []
    for leaf in jax.tree.leaves(batch):
        leaf = leaf + 0 if leaf.dtype.kind == "f" else leaf  # which turns -0 into 0
        flat = np.ascontiguousarray(leaf).reshape(len(leaf), np.prod(leaf.shape[1:], dtype=int))
        columns.append(flat.view(np.uint8))
    table = np.concatenate(columns, 1)
    return table.view(f"V{table.shape[1]}").ravel().tolist()


def distinct(batch: PyTree) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " items"]]:
    """Return the row at which each distinct item first comes, and each row's number among those."""
    numbers: dict[bytes, int] = {}
    groups = np.array([numbers.setdefault(code, len(numbers)) for code in codes(batch)], int)
    return np.unique(groups, return_index=True)[1], groups
