"""A scatter as a loop of single writes."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jaxai.core.execution.programs import JaxprEqn

NAMES = frozenset("scatter scatter-add scatter-sub scatter-mul scatter-min scatter-max".split())
MODES = frozenset(["CLIP", "FILL_OR_DROP", "PROMISE_IN_BOUNDS"])


def scatter(operation: JaxprEqn, table: Array, indices: Array, updates: Array) -> Array:
    """The emitter has no scatter, but XLA turns one to a single place into a plain write."""
    axes, grid = operation.params["dimension_numbers"], indices.shape[:-1]
    count, window_rank = math.prod(grid), len(axes.update_window_dims)
    if count == 0:
        return table
    updates = jnp.moveaxis(updates, axes.update_window_dims, range(-window_rank, 0))
    updates = updates.reshape(count, *updates.shape[len(grid) :])
    indices = _as_int32(indices.reshape(count, indices.shape[-1]))
    # An axis that `vmap` left implicit becomes one more entry of the index.
    single = lax.ScatterDimensionNumbers(
        update_window_dims=tuple(range(window_rank)),
        inserted_window_dims=tuple(sorted(axes.inserted_window_dims + axes.operand_batching_dims)),
        scatter_dims_to_operand_dims=axes.operand_batching_dims + axes.scatter_dims_to_operand_dims,
    )

    # Such a write needs no check of its bounds.
    drops = operation.params["mode"].name == "FILL_OR_DROP"
    overwrites = operation.params["update_jaxpr"] is None and not drops

    def write(number: Array, table: Array) -> Array:
        number = jnp.int32(number)  # with x64 on, a loop counts in 64 bits

        def row(array: Array) -> Array:
            return lax.dynamic_index_in_dim(array, number, 0, False, allow_negative_indices=False)

        index = [
            lax.rem(lax.div(number, np.int32(math.prod(grid[axis + 1 :]))), np.int32(grid[axis]))
            for axis in axes.scatter_indices_batching_dims
        ] + list(row(indices))
        if not overwrites:
            params = operation.params | {"dimension_numbers": single}
            return operation.primitive.bind(
                table, jnp.array(index, jnp.int32), row(updates), **params
            )
        corner = dict(zip(single.scatter_dims_to_operand_dims, index, strict=True))
        start = [corner.get(axis, jnp.int32(0)) for axis in range(table.ndim)]
        block = jnp.expand_dims(row(updates), single.inserted_window_dims)
        return lax.dynamic_update_slice(table, block, start, allow_negative_indices=False)

    if count == 1:
        return write(jnp.int32(0), table)
    return lax.fori_loop(0, count, write, table)


def _as_int32(indices: Array) -> Array:
    """Convert without wrapping, so that an index past one end stays past that end."""
    if np.can_cast(indices.dtype, np.int32):
        return indices.astype(jnp.int32)
    own, limits = np.iinfo(indices.dtype), np.iinfo(np.int32)
    ends = np.array([max(own.min, limits.min), limits.max], indices.dtype)
    return lax.clamp(ends[0], indices, ends[1]).astype(jnp.int32)
