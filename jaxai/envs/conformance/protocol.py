"""A check that an environment keeps the protocol."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxai.core import pytrees
from jaxai.core.agent import RandomAgent
from jaxai.core.chance import lists
from jaxai.core.environment import (
    Environment,
    State,
    draws_on_key,
    one_action,
    one_state,
    overrides,
    require_environment,
)
from jaxai.core.episode import Step
from jaxai.core.errors import InputError, describe, list_faults, quote
from jaxai.core.external.environment import require_jax_rules
from jaxai.core.features import Features
from jaxai.core.rollout import Episodes, rollout
from jaxai.envs.conformance import boards, execution, planning, roles

_EPISODES = 32
_MOST_STEPS = 256
_DRAWS_PER_ACTION = 400
_MOST_DRAWS = 1 << 16
_DEVIATIONS_ALLOWED = 6


def check(env: Environment) -> None:
    """Raise `InputError`, with a line for each fault, unless `env` keeps the protocol.

    It checks the declared attributes, the shapes and types that each method returns, and up to
    256 steps of 32 random episodes, which it plays again in the CPU kernel and in plain JAX, to
    compare the two. It can't tell whether the rules are the ones that you meant.

    >>> from jaxai import envs
    >>> check(envs.make("tic_tac_toe"))
    """
    require_environment(env)
    require_jax_rules(env, "The check")
    # Each stage relies on those before it.
    for stage in (_declarations, _state_types, _result_types, _random_play):
        try:
            faults = list(stage(env))
        except Exception as error:
            faults = [describe(error, _source_files(env))]
        if faults:
            listed = list_faults([f"- {fault}" for fault in faults])
            raise InputError(f"{env.name} doesn't keep the environment protocol:\n{listed}")


def _source_files(env: Environment) -> set[str]:
    own = [base for base in type(env).__mro__ if base not in Environment.__mro__]
    methods = [value for base in own for value in vars(base).values() if inspect.isfunction(value)]
    return {inspect.unwrap(method).__code__.co_filename for method in methods}


def _declarations(env: Environment) -> Iterator[str]:
    actions = env.actions
    named = isinstance(actions, tuple) and all(isinstance(name, str) for name in actions)
    if not (named or isinstance(actions, Features)) or not actions:
        yield f'`actions` is {quote(actions)}. Give a tuple of names, such as ("left", "right").'
    elif len(set(actions)) < len(actions):
        yield "Two actions have the same name. Rename one."
    if not isinstance(env.features, Features):
        yield f'`features` is {quote(env.features)}. Give jaxai.Features("name", ...).'
    for name in ("max_steps", "num_players"):
        if type(value := getattr(env, name)) is not int or value < 1:
            yield f"`{name}` is {quote(value)}. Give a Python int of at least 1."
    if overrides(env, "step"):
        yield "It overrides `step`, which searches don't call. Put the rules in `transition`."
    if env.num_players != 1 and not env.simultaneous and not overrides(env, "player"):
        yield "Several players take turns, but there is no `player` method to say who moves."
    if type(env.num_players) is int and np.shape(env.teams) != (env.num_players,):
        yield f"`teams` is {quote(env.teams)}. Give a tuple with a team's number for each player."
    if np.shape(env.return_range) != (2,) or not env.return_range[0] <= env.return_range[1]:
        yield f"`return_range` is {quote(env.return_range)}. Give the least and the most."
    yield from boards.declarations(env)
    roles.declarations(env)


def _trace(env: Environment, method: Callable[..., Any], *args: Any) -> Any:
    """Return a method's shapes, with the environment's numbers traced as they are in use."""
    return jax.eval_shape(method, pytrees.strongly_typed(env), one_state(env), *args)


def _layout(array: Any) -> str:
    return f"{array.dtype}{list(array.shape)}" if hasattr(array, "dtype") else quote(array)


def _state_types(env: Environment) -> Iterator[str]:
    before = one_state(env)
    if not jax.tree.leaves(before):
        yield "`init` returns no arrays. Return the state: a NamedTuple of arrays, for example."
        return
    answer = _trace(env, type(env).transition, one_action(env), jax.random.key(0))
    if type(answer) not in (tuple, list) or len(answer) != 2:
        yield "`transition` must return (state, rewards)."
        return
    after, rewards = answer
    if getattr(rewards, "shape", None) != (env.num_players,):
        yield (
            f"`transition` pays {_layout(rewards)}. Return an array with an entry for each of "
            f"{env.num_players} player(s), or set `num_players`."
        )
    if not pytrees.same_structure(after, before):
        yield "`init` and `transition` return states of different structure. Use one class."
        return
    pairs = zip(jax.tree.leaves_with_path(before), jax.tree.leaves(after), strict=True)
    for (path, old), new in pairs:
        field = f"state{jax.tree_util.keystr(path)}"
        if _layout(old) != _layout(new):
            yield f"`transition` turns {field} from {_layout(old)} into {_layout(new)}. Match them."
        if jax.dtypes.issubdtype(old.dtype, jax.dtypes.prng_key):
            yield (
                f"{field} is a key, from which a search could read the future. Draw on the key "
                "that `transition` is given, and set stochastic = True."
            )


def _result_types(env: Environment) -> Iterator[str]:
    players = (env.num_players,) if env.simultaneous else ()
    expected = {
        "done": ((), jnp.bool_, "one boolean"),
        "player": ((), jnp.integer, "one integer"),
        "observe": ((*players, len(env.features)), jnp.floating, "a float for each feature"),
        "legal": ((*players, len(env.actions)), jnp.bool_, "a boolean for each action"),
    }
    for name, (shape, kind, wanted) in expected.items():
        found = _trace(env, getattr(type(env), name))
        if getattr(found, "shape", None) != shape or not jnp.issubdtype(found.dtype, kind):
            yield f"`{name}` returns {_layout(found)}. Return {wanted}, in the shape {list(shape)}."
    if not env.stochastic and _needs_key(env):
        yield "`transition` uses its key. Set stochastic = True, or leave the key alone."


def _needs_key(env: Environment) -> bool:
    try:
        _trace(env, type(env).transition, one_action(env), None)
    except Exception:  # it has already run with a key, so that is what it lacks
        return True
    return draws_on_key(env)


def _random_play(env: Environment) -> Iterator[str]:
    limit = min(env.max_steps, _MOST_STEPS)
    played = rollout(env, jax.random.key(0), RandomAgent(), _EPISODES, max_steps=limit, record=True)
    # Left on several devices, they would make each turn of a loop in the rules wait for all.
    played = jax.device_get(played)
    live = np.arange(limit) < np.asarray(played.lengths)[:, None]
    if played.steps is None or not live.any():
        yield "Every episode is over before its first step. Check `init` and `done`."
        return
    steps = jax.tree.map(lambda x: np.asarray(x)[live], played.steps)
    faults = list(_steps_played(env, played, steps))
    yield from faults or execution.same_both_ways(env, steps.state, steps.action)


def _steps_played(env: Environment, played: Episodes, steps: Step) -> Iterator[str]:
    states, players, actions, rewards = steps
    legal, seen = jax.device_get(
        jax.jit(jax.vmap(lambda s: (env.legal(s), env.observe(s))))(states)
    )

    def example(faulty: np.ndarray | jax.Array) -> str:
        row = faulty.reshape(len(faulty), -1).any(1).argmax()
        return f"For example: {jax.tree.map(lambda leaf: leaf[row].tolist(), states)!s:.300}"

    if (stuck := ~legal.any(-1)).any():
        yield f"An unfinished state has no legal action. End it, or add a pass. {example(stuck)}"
    if (unknown := (players < 0) | (players >= env.num_players)).any():
        yield f"`player` must lie from 0 to {env.num_players - 1}. {example(unknown)}"
    else:
        yield from roles.legal_actions(env, np.asarray(players), legal)
    if not (finite := np.isfinite(rewards)).all():
        yield f"A reward is NaN or infinite. {example(~finite)}"
    for feature, values in zip(env.features, np.moveaxis(seen, -1, 0), strict=True):
        low, high = np.float32(feature.low), np.float32(feature.high)
        if (outside := ~((low <= values) & (values <= high))).any():
            yield (
                f"Feature {feature.name!r} was {values[outside][0]:g}, outside its range of "
                f"{low:g} to {high:g}. Widen the range, or correct `observe`."
            )
    if not isinstance(env.draw(jax.tree.map(lambda leaf: jnp.asarray(leaf[-1]), states)), str):
        yield "`draw` must return text."
    if overrides(env, "random_action") and not stuck.any():
        yield from _random_action(env, states, legal)
    yield from planning.return_range(env, played)
    yield from boards.symmetries(env, played)
    if overrides(env, "outcomes"):
        yield from planning.outcomes(env, states, actions)
    if lists.has_deals(env):
        yield from planning.deals(env)
    if overrides(env, "sample_world"):
        yield from planning.sample_world(env, states)


def _random_action(env: Environment, states: State, legal: np.ndarray) -> Iterator[str]:
    draws = min(_DRAWS_PER_ACTION * len(env.actions), _MOST_DRAWS)
    bits = jax.random.bits(jax.random.key(0), (draws,), jnp.uint32)
    choose = jax.jit(jax.vmap(env.random_action, (None, 0)))
    # One state for each number of legal actions, since faults hide where few are left.
    for row in np.unique(legal.sum(-1), return_index=True)[1]:
        chosen = np.asarray(choose(jax.tree.map(lambda leaf, r=row: leaf[r], states), bits))
        allowed = np.flatnonzero(legal[row])
        if not np.isin(chosen, allowed).all():
            yield "`random_action` returns an illegal action. Correct it, or remove it."
            return
        mean = draws / len(allowed)
        if (
            np.abs((chosen[:, None] == allowed).sum(0) - mean).max()
            > _DEVIATIONS_ALLOWED * mean**0.5
        ):
            yield "`random_action` favours some legal actions. Make it uniform, or remove it."
            return
