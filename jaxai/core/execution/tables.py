"""Read and write a table in place, at indices that are known to be in range.

JAX's own indexing wraps negative indices and clips the others, which costs as much as the read.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, PyTree

from jaxai.core import pytrees
from jaxai.core.execution import loops
from jaxai.core.execution.cpu import kernel


def look_up(table: Any, index: Any) -> Any:
    """Return `table[index]`, for an array of indices into the first axis. NumPy stays NumPy."""
    if isinstance(index, np.generic | np.ndarray) and not index.ndim:
        return table[int(index)]
    if isinstance(index, np.ndarray) and isinstance(table, np.ndarray):
        return table[index]
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def read(table: Array, *index: ArrayLike) -> Array:
    """Return `table[index]`, for one place or for a row of them."""
    if _by_gather(index):
        at = jnp.asarray(table).at[index]
        return at.get(mode="promise_in_bounds", wrap_negative_indices=False)
    rest = table.shape[len(index) :]
    sizes = (1,) * len(index) + rest
    return lax.dynamic_slice(
        table, _corner(table, index), sizes, allow_negative_indices=False
    ).reshape(rest)


def read_before_writing(tables: PyTree, *index: Array) -> PyTree:
    """Return one place of each table, as a copy, so that the tables can be written in place."""
    return loops.barrier(lambda: jax.tree.map(lambda t: read(t, *index), tables), index[0] >= 0)


def write(table: Array, value: ArrayLike, *index: ArrayLike) -> Array:
    """Return `table` with `value` at one place, or at a row of them. Of repeats, any may win."""
    if _by_gather(index):
        value = jnp.asarray(value, table.dtype)
        return table.at[index].set(value, mode="promise_in_bounds", wrap_negative_indices=False)
    block = jnp.asarray(value, table.dtype).reshape((1,) * len(index) + table.shape[len(index) :])
    return lax.dynamic_update_slice(
        table, block, _corner(table, index), allow_negative_indices=False
    )


def _by_gather(index: tuple[ArrayLike, ...]) -> bool:
    """A slice suits a kernel. Under `vmap` it becomes a gather, with extra steps to clip it."""
    return np.ndim(index[0]) > 0 or (pytrees.is_traced(index) and not kernel.is_available())


def _corner(table: Array, index: tuple[ArrayLike, ...]) -> list[Array]:
    return [jnp.int32(at) for at in index + (0,) * (table.ndim - len(index))]
