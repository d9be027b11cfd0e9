"""Replace the operations that XLA's one-function emitter lacks with ones that it has.

A rewrite declines a parameter or a mode that it doesn't know.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxai.core.execution import jax_versions, programs
from jaxai.core.execution.cpu import products, scatters, sorts
from jaxai.core.execution.programs import JaxprEqn, shape_of

Rewrite = Callable[..., Any]  # from an operation and its inputs to its results

LONGEST_REDUCTION = 4095  # XLA hands a longer one to a library, which a kernel can't call

_WINDOWS = "window_dimensions window_strides padding base_dilation window_dilation"
_SCATTERS = "dimension_numbers indices_are_sorted unique_indices mode update_jaxpr update_consts"
_CONVOLUTIONS = """window_strides padding lhs_dilation rhs_dilation dimension_numbers precision
    feature_group_count batch_group_count preferred_element_type"""
# Each operation's rewrite, and the parameters that it knows.
REWRITES: dict[str, tuple[Rewrite, str]] = {
    "dot_general": (products.dot, "dimension_numbers precision preferred_element_type"),
    "conv_general_dilated": (products.convolution, _CONVOLUTIONS),
    "reduce_window": (products.pooling, f"{_WINDOWS} jaxpr consts"),
    **{f"reduce_window_{name}": (products.pooling, _WINDOWS) for name in ("sum", "max", "min")},
    **{f"reduce_{name}": (products.long_reduction, "axes") for name in ("sum", "max", "min")},
    "sort": (sorts.sort, "dimension is_stable num_keys"),
    "top_k": (sorts.top_k, "k axis is_stable"),
    "reshard": (lambda _, array: array, "dst_sharding concrete_mesh"),
    "empty": (lambda empty: jnp.zeros_like(empty.outvars[0].aval), "shape dtype"),
    **dict.fromkeys(scatters.NAMES, (scatters.scatter, _SCATTERS)),
}

_LEAST_BULK_READS = 32


def for_kernel(program: Any) -> Any:
    """Return a program with the rewrites applied."""
    return programs.rewritten(program, _replacement)


def takes(operation: JaxprEqn) -> bool:
    """Return whether an operation has a rewrite that accepts it."""
    name, params = operation.primitive.name, operation.params
    given = {key for key, value in params.items() if value is not None}
    if name not in REWRITES or not given <= set(REWRITES[name][1].split()):
        return False
    rewrite, results = REWRITES[name][0], [var.aval for var in operation.outvars]
    if rewrite is scatters.scatter:
        return params["mode"].name in scatters.MODES and not params["update_consts"]
    if name == "reshard":  # inside `shard_map`, JAX adds ones that move nothing
        return not any(params["dst_sharding"].spec)
    if rewrite is products.long_reduction:
        return goes_to_library(operation)
    if not all(math.prod(shape_of(var)) for var in (*operation.invars, *operation.outvars)):
        return False
    if rewrite is products.pooling:
        return len(results) == 1 and not params.get("consts")
    return params.get("batch_group_count", 1) == 1


def goes_to_library(reduction: JaxprEqn) -> bool:
    """Return whether a sum, a maximum or a minimum is of the length and type for XLA's library."""
    inputs = reduction.invars[0].aval
    suits = inputs.dtype.kind == "f" or (inputs.dtype.kind != "b" and inputs.dtype.itemsize < 4)
    return suits and inputs.size > LONGEST_REDUCTION


def expansion(operation: JaxprEqn) -> Any:
    """Return the program that an operation stands for, as `nonzero` does from JAX 0.12 on."""
    if operation.primitive.name != "call_hi_primitive":
        return None
    expand = functools.partial(operation.primitive.to_lojax, **operation.params)
    return jax.make_jaxpr(expand)(*(var.aval for var in operation.invars))


def _replacement(operation: JaxprEqn) -> Callable[..., Any] | None:
    name = operation.primitive.name
    if takes(operation):
        return functools.partial(REWRITES[name][0], operation)
    if (program := expansion(operation)) is not None:
        return programs.as_function(for_kernel(program))
    if _is_bulk_read(operation):
        return functools.partial(_gather_from_finished_table, operation)
    return None


def _is_bulk_read(operation: JaxprEqn) -> bool:
    if operation.primitive.name != "gather" or jax_versions.VERSION >= (0, 12):
        return False
    table, found = (math.prod(shape_of(v)) for v in (operation.invars[0], operation.outvars[0]))
    return found >= max(table, _LEAST_BULK_READS)


def _gather_from_finished_table(gather: JaxprEqn, table: Array, indices: Array) -> Array:
    """Before JAX 0.12, XLA would work out the table anew for each entry that is read from it."""
    return gather.primitive.bind(products.materialised(table), indices, **gather.params)
