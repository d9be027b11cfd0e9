"""Sorts by comparing all pairs, which has no branches and suits short rows."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jaxai.core.execution.programs import JaxprEqn


def sort(operation: JaxprEqn, *arrays: Array) -> list[Array]:
    """Put each entry after all those that are smaller, or equal and earlier."""
    axis = operation.params["dimension"]
    rows = [jnp.moveaxis(array, axis, -1) for array in arrays]
    places = jnp.arange(rows[0].shape[-1], dtype=jnp.int32)
    precedes = places[:, None] < places
    for row in reversed(rows[: operation.params["num_keys"]]):
        if jnp.issubdtype(row.dtype, jnp.floating):  # the two zeros are equal, and NaN comes last
            row = jnp.where(jnp.isnan(row), np.nan, jnp.where(row == 0, 0, row))
        first, second = _ordered(row)[..., :, None], _ordered(row)[..., None, :]
        precedes = (first < second) | (first == second) & precedes
    ranks = precedes.sum(-2, dtype=jnp.int32)
    sources = jnp.where(ranks[..., None] == places, places[:, None], 0).sum(-2, dtype=jnp.int32)
    return [jnp.moveaxis(_along_rows(row, sources), -1, axis) for row in rows]


def top_k(operation: JaxprEqn, array: Array) -> list[Array]:
    """Take the first of the largest entries that are left, k times."""
    axis = operation.params["axis"]
    rows = jnp.moveaxis(array, axis, -1)
    keys, places = _ordered(rows), jnp.arange(rows.shape[-1], dtype=jnp.int32)

    def take(left: Array, _: None) -> tuple[Array, Array]:
        largest = keys.max(-1, keepdims=True, where=left, initial=np.iinfo(keys.dtype).min)
        place = jnp.where(left & (keys == largest), places, len(places)).min(-1)
        return left & (places != place[..., None]), place

    taken = lax.scan(take, jnp.ones(rows.shape, bool), length=operation.params["k"])[1]
    sources = jnp.moveaxis(taken, 0, -1)
    return [jnp.moveaxis(found, -1, axis) for found in (_along_rows(rows, sources), sources)]


def _ordered(row: Array) -> Array:
    """Return whole numbers in the same order. A float's sign bit orders its zeros and NaNs."""
    if not jnp.issubdtype(row.dtype, jnp.floating):
        return row.astype(jnp.int32) if row.dtype.itemsize < 4 else row
    bits = lax.bitcast_convert_type(row, np.dtype(f"int{8 * row.dtype.itemsize}"))
    return jnp.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def _along_rows(rows: Array, sources: Array) -> Array:
    return jnp.take_along_axis(rows, sources, -1, mode="promise_in_bounds")
