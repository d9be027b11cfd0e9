"""From an observation to what a network is given."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxai.core.environment import Environment, board_of, require_environment
from jaxai.core.errors import require_known
from jaxai.core.features import Features

MOST_UNROLLED = 16


def input_shape(env: Environment) -> tuple[int, ...]:
    """Return the shape in which a network can get a game's whole observation.

    It is the game's `observation_shape`. A board has a last axis of planes: at least one, and one
    for each label of a category. The `global_features` add theirs.

    >>> from jaxai import envs
    >>> input_shape(envs.make("connect_four")), input_shape(envs.make("cartpole"))
    ((6, 7, 3), (4,))
    """
    require_environment(env)
    return shape_of(env, env.features, scale=True)


def shape_of(env: Environment, inputs: Features, scale: bool) -> tuple[int, ...]:
    """Return the shape of some features as a board, or as a vector if they don't make one."""
    board = board_of(env)
    if inputs != env.features or board is None or len(board) < 2 or math.prod(board[:2]) == 1:
        return (width_of(inputs, scale),)
    cells, widths = math.prod(board), [len(feature.labels) * scale or 1 for feature in inputs]
    if len(set(widths[:cells])) > 1:
        return (sum(widths),)
    planes = math.prod(board[2:]) * widths[0] + sum(widths[cells:])
    return board if len(board) > 2 and sum(widths) == cells else (*board[:2], planes)


def width_of(inputs: Features, scale: bool) -> int:
    """Return the length of some features as a vector."""
    return sum(len(feature.labels) * scale or 1 for feature in inputs)


def encoded(
    env: Environment,
    inputs: Features,
    observation: Float[Array, "*batch features"],
    shape: tuple[int, ...] | None,
    scale: bool = True,
) -> Float[Array, "..."]:
    """Return the features that a network reads, scaled, and in its shape if that is no vector."""
    found = places(env, inputs.names)
    values = (
        observation if found == list(range(len(env.features))) else _columns(observation, found)
    )
    values = _scaled(inputs, values) if scale else values
    return values if shape is None else _as_board(values, shape)


def _as_board(values: Float[Array, "*batch width"], shape: tuple[int, ...]) -> Array:
    batch, width = values.shape[:-1], values.shape[-1]
    if width == math.prod(shape):
        return values.reshape(*batch, *shape)
    others = (math.prod(shape) - width) // (math.prod(shape[:2]) - 1)
    cells = values[..., :-others].reshape(*batch, *shape[:2], -1)
    planes = jnp.broadcast_to(values[..., None, None, -others:], (*cells.shape[:-1], others))
    return jnp.concatenate([cells, planes], -1)


def _scaled(
    inputs: Features, values: Float[Array, "*batch inputs"]
) -> Float[Array, "*batch width"]:
    """Map each range to -1 to 1, and each category to one number for each label."""
    centre, radius, _ = spans(inputs)
    centred = (values - centre) * (1 / np.where(radius > 0, radius, 1))
    counts = {len(feature.labels) for feature in inputs}
    if counts <= {0}:
        return centred
    if len(counts) == 1 and len(inputs) > MOST_UNROLLED:
        planes = values[..., None] == np.arange(counts.pop())
        return planes.reshape(*values.shape[:-1], -1).astype(centred.dtype)
    codes = [range(len(feature.labels)) or [-1] for feature in inputs]
    sources = [place for place, own in enumerate(codes) for _ in own]
    code = np.concatenate(codes)
    return jnp.where(code < 0, _columns(centred, sources), _columns(values, sources) == code)


def places(env: Environment, names: Sequence[str]) -> list[int]:
    """Return where some features are in an observation."""
    require_known(f"For the network, {env.name} has no feature", env.features.names, *names)
    return [env.features.index(name) for name in names]


def _columns(values: Array, places: list[int]) -> Array:
    if len(places) > MOST_UNROLLED:
        return values[..., np.array(places)]
    return jnp.stack([values[..., place] for place in places], axis=-1)


def spans(features: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the centres and radii of the ranges, which are 0 and 1 where there is none."""
    ranged = np.isfinite(features.ranges).all(0)
    low, high = np.where(ranged, features.ranges, np.array([[-1], [1]], np.float32)) / 2
    return low + high, high - low, ranged
