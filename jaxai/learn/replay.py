"""The examples of the last few iterations, and the batches that are drawn from them."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from jaxai.core.environment import Environment, symmetries_of
from jaxai.core.execution import prng
from jaxai.core.execution.tables import read, write
from jaxai.learn.playing import Examples

_ORDER, _AGE, _IMAGE = 3, 8, 9


def empty(env: Environment, iterations: int, moves: int) -> Examples:
    """Return a buffer for so many iterations of so many moves."""

    def table(dtype: type, *shape: int) -> Array:
        return jnp.zeros((iterations, moves, *shape), dtype)

    actions = len(env.actions)
    return Examples(
        *(table(jnp.float32, len(env.features)), table(bool, actions), table(jnp.int32)),
        *(table(jnp.float32, actions), table(jnp.float32, env.num_players)),
    )


def added(buffer: Examples, examples: Examples, iteration: Int[Array, ""]) -> Examples:
    """Return the buffer with an iteration's examples in place of the oldest."""
    row = iteration % len(buffer.player)
    return jax.tree.map(lambda table, new: write(table, new, row), buffer, examples)


def schedule(
    key: PRNGKeyArray, buffer: Examples, iteration: Int[Array, ""], epochs: int, batch_size: int
) -> Int[Array, "batches 2 size"]:
    """Return each batch's rows and places in the buffer. An epoch takes each place once."""
    rows, moves = buffer.player.shape
    size = min(batch_size, moves)
    keys = prng.item_keys(prng.subkey(key, 0, _ORDER), epochs)
    order = jax.vmap(lambda key: jax.random.permutation(key, moves)[: moves - moves % size])(keys)
    places = order.reshape(-1, size)
    filled = jnp.minimum(iteration + 1, rows)
    return jnp.stack(
        [jax.random.randint(prng.subkey(key, 0, _AGE), places.shape, 0, filled), places], 1
    )


def batch(buffer: Examples, where: Int[Array, "2 size"]) -> Examples:
    """Return the examples at some rows and places."""
    return jax.tree.map(lambda table: read(table, *where), buffer)


def images(env: Environment, key: PRNGKeyArray, examples: Examples) -> Examples:
    """Return each example under a random one of the game's symmetries, or as it is."""
    symmetries = symmetries_of(env)
    which = jax.random.randint(
        prng.subkey(key, 0, _IMAGE), (len(examples.player), 1), 0, len(symmetries) + 1
    )

    def moved(values: Array, name: str) -> Array:
        orders = [np.arange(values.shape[1]), *(getattr(one, name) for one in symmetries)]
        order = read(jnp.asarray(np.array(orders, np.int32)), which[:, 0])
        return jnp.take_along_axis(values, order, 1, mode="promise_in_bounds")

    return examples._replace(
        observation=moved(examples.observation, "features"),
        legal=moved(examples.legal, "actions"),
        policy=moved(examples.policy, "actions"),
    )
