"""The part of the conformance check for the optional facts that planners rely on."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxai.core import pytrees
from jaxai.core.chance import lists
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError
from jaxai.core.rollout import Episodes

_MOST_STATES = 32
_DRAWS = 256
_DEVIATIONS_ALLOWED = 6


def return_range(env: Environment, played: Episodes) -> Iterator[str]:
    """Yield a fault if what is left to gain at some step lies outside the declared range."""
    assert played.steps is not None
    rewards = np.asarray(played.steps.rewards, float)[np.asarray(played.finished)]
    live = np.arange(rewards.shape[1]) < np.asarray(played.lengths)[played.finished, None]
    to_come = rewards[:, ::-1].cumsum(1)[:, ::-1][live]
    nearest = np.clip(to_come, *env.return_range)
    if (outside := ~np.isclose(to_come, nearest, atol=1e-5, equal_nan=True)).any():
        yield (
            f"A player gained {to_come[outside][0]:g} from one state on, outside the "
            f"`return_range` of {env.return_range}. Widen it."
        )


def outcomes(env: Environment, states: State, actions: Action) -> Iterator[str]:
    """Yield a fault unless `outcomes` lists what `transition` gives, with the right odds."""
    states, actions = _some((states, actions))
    keys = jax.random.split(jax.random.key(0), (len(actions), _DRAWS))
    listed = jax.jit(jax.vmap(env.outcomes))(states, actions)
    drawn = jax.jit(jax.vmap(jax.vmap(env.transition, (None, None, 0))))(states, actions, keys)
    if len(listed) != 3 or not _fits(tuple(listed[:2]), tuple(drawn), jnp.shape(listed[2])):
        yield (
            "`outcomes` must return (states, rewards, probabilities): what `transition` returns, "
            "and the odds, each with a leading axis of outcomes."
        )
        return
    odds = np.asarray(listed[2], float)
    if (odds < 0).any() or not np.allclose(odds.sum(1), 1, atol=1e-4):
        yield "The probabilities from `outcomes` must be at least 0, and sum to 1."
        return
    expected = (_alike(listed[:2], listed[:2]) * odds[:, None]).sum(2).clip(0, 1)
    matches = _alike(listed[:2], drawn) & (odds > 0)[..., None]
    allowed = _DEVIATIONS_ALLOWED * (np.sqrt(expected * (1 - expected) / _DRAWS) + 1 / _DRAWS)
    if not matches.any(1).all():
        yield "`transition` gives a state or reward that `outcomes` doesn't list. Make them agree."
    elif ((abs(matches.mean(2) - expected) > allowed) & (odds > 0)).any():
        yield "`transition` draws with other odds than `outcomes` gives. Make them agree."


def deals(env: Environment) -> Iterator[str]:
    """Yield a fault unless `deals` lists what `init` gives, with the right odds."""
    try:
        lists.checked_deals(env)
    except InputError as error:
        yield str(error)


def sample_world(env: Environment, states: State) -> Iterator[str]:
    """Yield a fault unless a sampled world looks the same to the player to move."""

    def seen(state: State) -> dict[str, Array]:
        names = ("observe", "player", "legal", "done")
        return {name: getattr(env, name)(state) for name in names}

    states = _some(states)
    before = jax.jit(jax.vmap(seen))(states)
    keys = jax.random.split(jax.random.key(0), len(before["done"]))
    worlds = jax.jit(jax.vmap(env.sample_world))(before["observe"], keys)
    if not _fits(worlds, states, ()):
        yield "`sample_world` must return a state with the same shapes and types as `init` does."
        return
    for name, found in jax.jit(jax.vmap(seen))(worlds).items():
        if not np.allclose(found, before[name]):
            yield f"`sample_world` changes what `{name}` gives. Change only the hidden facts."


def _some(batch: State) -> State:
    count = len(jax.tree.leaves(batch)[0])
    rows = np.random.default_rng(0).permutation(count)[:_MOST_STATES]
    return jax.tree.map(lambda leaf: leaf[rows], batch)


def _fits(found: State, model: State, leading: tuple[int, ...]) -> bool:
    """Return whether `found` is like `model`, but for some leading axes, which are as given."""
    if not pytrees.same_structure(found, model):
        return False
    pairs = zip(jax.tree.leaves(found), jax.tree.leaves(model), strict=True)
    return all(
        a.shape == leading + b.shape[len(leading) :] and a.dtype == b.dtype for a, b in pairs
    )


def _alike(first: State, second: State) -> np.ndarray:
    """Compare each of `first` with each of `second`, along the axis that follows the batch's."""
    pairs = zip(*map(jax.tree.leaves, jax.device_get((first, second))), strict=True)
    close = [np.isclose(a[:, :, None], b[:, None], atol=1e-6) for a, b in pairs]
    return np.all([entry.reshape(*entry.shape[:3], -1).all(-1) for entry in close], 0)
