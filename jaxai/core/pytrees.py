"""Small operations on whole pytrees."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, PyTree

T = TypeVar("T")


def where(flag: ArrayLike, chosen: T, otherwise: T) -> T:
    """Choose between two pytrees of one structure."""
    return jax.tree.map(lambda a, b: jnp.where(flag, a, b), chosen, otherwise)


def take(tree: T, rows: Int[Array, "*rows"]) -> T:
    """Index each leaf's first axis with numbers that are known to be in range."""
    return jax.tree.map(lambda leaf: leaf.at[rows].get(mode="promise_in_bounds"), tree)


def is_traced(tree: PyTree) -> bool:
    """Return whether any leaf is being traced."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def same_structure(first: Any, second: Any) -> bool:
    """Return whether two pytrees differ in their leaves alone."""
    return len({jax.tree.structure(first), jax.tree.structure(second)}) == 1


def form(tree: PyTree) -> Any:
    """Return a pytree's structure, shapes and types, which can be compared and hashed."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple((jnp.shape(leaf), jnp.result_type(leaf)) for leaf in leaves)


def strongly_typed(tree: T) -> T:
    """Give every leaf a definite type, so that `1.0` and `jnp.float32(1)` share a compilation."""

    def settle(leaf: Any) -> Any:
        if isinstance(leaf, bool | int | float):
            return np.asarray(leaf, jax.dtypes.canonicalize_dtype(type(leaf)))
        return leaf.astype(leaf.dtype) if getattr(leaf, "weak_type", False) else leaf

    return jax.tree.map(settle, tree)
