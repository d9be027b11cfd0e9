"""Make a step cheaper for an accelerator, where each write by index is a launch of its own.

A write of one entry to a small array becomes a choice between the old and the new value, for every
entry. That fuses with the arithmetic around it.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxai.core.execution import devices, programs
from jaxai.core.execution.programs import JaxprEqn

_MOST_ENTRIES = 512
_UPDATES: dict[str, Callable[[Array, Array], Array]] = {
    "scatter": lambda old, new: new,
    "scatter-add": jnp.add,
    "scatter-mul": jnp.multiply,
    "scatter-min": jnp.minimum,
    "scatter-max": jnp.maximum,
}


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of one item with the same results, and on a CPU the function itself."""
    return function if devices.on_cpu() else programs.with_replacements(function, _replacement)


def _replacement(operation: JaxprEqn) -> Callable[..., Array] | None:
    name, params = operation.primitive.name, operation.params
    if name != "dynamic_update_slice" and name not in _UPDATES:
        return None
    table, update = (operation.invars[n].aval for n in (0, 2 if name in _UPDATES else 1))
    if update.size != 1 or not 0 < table.size <= _MOST_ENTRIES:
        return None
    if name == "dynamic_update_slice":
        return _write_clipped
    applies_function = name == "scatter" and params["update_jaxpr"] is not None
    if applies_function or params["dimension_numbers"].operand_batching_dims:
        return None
    known = params["mode"].name in ("CLIP", "FILL_OR_DROP", "PROMISE_IN_BOUNDS")
    return functools.partial(_scatter, operation) if known else None


def _write_clipped(table: Array, update: Array, *place: Array) -> Array:
    return jnp.where(_is_at(table, dict(enumerate(place)), clip=True), update, table)


def _scatter(operation: JaxprEqn, table: Array, indices: Array, update: Array) -> Array:
    axes = operation.params["dimension_numbers"].scatter_dims_to_operand_dims
    place = dict(zip(axes, indices.ravel(), strict=True))
    there = _is_at(table, place, clip=operation.params["mode"].name == "CLIP")
    return jnp.where(there, _UPDATES[operation.primitive.name](table, update.reshape(())), table)


def _is_at(table: Array, place: dict[int, Array], clip: bool) -> Array:
    there = jnp.ones(table.shape, bool)
    for axis, size in enumerate(table.shape):
        index = place.get(axis, jnp.int32(0))
        index = index.astype(jnp.int32) if index.dtype.itemsize < 4 else index
        index = jnp.clip(index, 0, size - 1) if clip else index
        there &= lax.broadcasted_iota(index.dtype, table.shape, axis) == index
    return there
