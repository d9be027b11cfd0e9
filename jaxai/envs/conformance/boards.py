"""The part of the conformance check for an observation's shape and a game's symmetries."""

import functools
import warnings
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jaxai.core import pytrees
from jaxai.core.environment import Environment, State, board_of, symmetries_of
from jaxai.core.errors import quote
from jaxai.core.features import Features, Symmetry
from jaxai.core.rollout import Episodes

_MOST_STATES = 128
_DRAWS = 256
_DEVIATIONS_ALLOWED = 6


def declarations(env: Environment) -> Iterator[str]:
    """Yield a fault if the shape, or a symmetry, doesn't fit the features."""
    if not isinstance(env.features, Features):
        return
    shape, declared = env.observation_shape, env.symmetries
    # A game may use these names for something else, so only a wrong sequence of sizes is a fault.
    if board_of(env) is None and isinstance(shape, tuple | list | np.ndarray):
        yield (
            f"`observation_shape` is {quote(shape)}. Its product, with any `global_features`, "
            f"must be the {len(env.features)} features."
        )
    elif board_of(env) is None:
        warnings.warn(f"{env.name}.observation_shape is ignored. Make it a tuple.", stacklevel=2)
    if len(symmetries_of(env)) != (len(declared) if isinstance(declared, tuple | list) else 1):
        message = f"{env.name}.symmetries is ignored in part or whole. Give a tuple of Symmetry."
        warnings.warn(message, stacklevel=2)
    forms = [(feature.low, feature.high, feature.labels) for feature in env.features]
    for number, symmetry in enumerate(symmetries_of(env)):
        if env.simultaneous or isinstance(env.actions, Features):
            yield "Symmetries need a game with turns and named actions. Remove them."
        elif [forms[place] for place in symmetry.features] != forms:
            yield f"Symmetry {number} swaps features with different ranges or labels. Correct it."


def symmetries(env: Environment, played: Episodes) -> Iterator[str]:
    """Yield a fault for each symmetry under which the images of some games go differently."""
    assert played.steps is not None
    live = np.arange(played.steps.action.shape[1]) < np.asarray(played.lengths)[:, None]
    for number, symmetry in enumerate(symmetries_of(env)):
        states, actions = played.steps.state, played.steps.action
        image_actions = np.argsort(symmetry.actions).astype(np.int32)[np.asarray(actions)]
        if symmetry.state is not None:
            images = jax.jit(jax.vmap(jax.vmap(symmetry.state)))(states)
        elif env.stochastic or env.hidden_information:
            yield f"Give symmetry {number} a `state` function, since a replay can't mirror chance."
            continue
        else:
            images = _replayed(env, jax.tree.map(lambda leaf: leaf[:, 0], states), image_actions)
        rows = np.argwhere(live)
        if env.stochastic:
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_STATES]
        parts = jax.tree.map(
            lambda x, at=tuple(rows.T): x[at], (states, actions, images, image_actions)
        )
        if found := _first_difference(env, symmetry, *parts):
            what, row = found
            at_start = rows[row, 1] == 0 and symmetry.state is None
            yield (
                f"Symmetry {number} doesn't keep {what}, at step {rows[row, 1]} of a random game. "
                "Correct its permutations"
                + (", or if it moves the first state, give it a `state`." if at_start else ".")
            )


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0))
def _replayed(env: Environment, start: State, actions: Array) -> State:
    def move(state: State, action: Array) -> tuple[State, State]:
        # An illegal action has been found a fault by then, and rules needn't survive one.
        action = jnp.where(env.legal(state)[action], action, env.legal(state).argmax())
        return pytrees.strongly_typed(env.step(state, jnp.int32(action))[0]), state

    return lax.scan(move, start, actions)[1]


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0))
def _facts(env: Environment, state: State, action: Array) -> dict[str, Array]:
    """Return what a state shows, and what an action leads to in each of some draws."""
    keys = jax.random.split(jax.random.key(0), _DRAWS if env.stochastic else 1)
    after, rewards = jax.vmap(env.step, (None, None, 0))(state, action, keys)
    over = jax.vmap(env.done)(after)
    return {
        "the observation": env.observe(state)[None],
        "the legal actions": env.legal(state)[None],
        "the player": jnp.reshape(env.player(state), (1, 1)),
        "the rewards": rewards,
        "the end of the game": over[:, None],
        "the next observation": jnp.where(over[:, None], 0, jax.vmap(env.observe)(after)),
    }


def _first_difference(
    env: Environment, symmetry: Symmetry, states: State, actions: Array, *images: State
) -> tuple[str, int] | None:
    found, facts = [], (_facts(env, states, actions), _facts(env, *images))
    for name in facts[0]:
        own, image = (np.asarray(side[name], float) for side in facts)
        order = symmetry.actions if "legal" in name else symmetry.features
        own = own[..., order] if "observation" in name or "legal" in name else own
        error = np.sqrt((own.var(1) + image.var(1)) / own.shape[1])
        # An outcome too rare for either side to have drawn still moves the other's mean.
        rare = np.ptp(np.concatenate([own, image], 1), 1) / _DRAWS * (own.shape[1] > 1)
        allowed = _DEVIATIONS_ALLOWED * (error + rare) + 1e-5 * (1 + abs(own).max(1))
        if (wrong := (abs(own.mean(1) - image.mean(1)) > allowed).any(1)).any():
            found.append((name, int(wrong.argmax())))
    return min(found, key=lambda fault: fault[1], default=None)
