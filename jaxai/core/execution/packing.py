"""Many small arrays as one, where each costs a fixed time: to deal out, or to launch a write."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PyTree, UInt32

from jaxai.core.execution import devices, prng

_MOST_NUMBERS = 1 << 17
_LARGEST_FIELD = 128  # a boolean takes a whole word, so a long array stays apart
_WHOLE_WORDS = frozenset(map(np.dtype, ("float32", "int32", "uint32")))
_PART_WORDS = frozenset(map(np.dtype, ("bool", "int8", "uint8", "int16", "uint16")))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Packed:
    """A pytree as 32-bit words, and the leaves that stay `apart`.

    `leaves` has an item's shape, the type and any kind of key for each, or None if it is apart.
    """

    words: UInt32[Array, "*batch words"]
    apart: list[Array]
    structure: Any = dataclasses.field(metadata={"static": True})
    leaves: tuple[Any, ...] = dataclasses.field(metadata={"static": True})


def pack(tree: PyTree, batch: tuple[int, ...]) -> PyTree:
    """Pack on the host, with these leading axes. A large or unusual tree stays as it is."""
    leaves, structure = jax.tree.flatten(tree)
    if len(leaves) < 2 or sum(leaf.size for leaf in leaves) > _MOST_NUMBERS:
        return tree
    columns, described = [], []
    for leaf in leaves:
        is_key = prng.is_key(leaf)
        array = np.asarray(jax.random.key_data(leaf) if is_key else leaf)
        dtype = np.dtype(jax.dtypes.canonicalize_dtype(array.dtype))
        if dtype not in _WHOLE_WORDS | _PART_WORDS:
            return tree
        columns.append(_words(array, dtype, batch))
        key_kind = jax.random.key_impl(leaf) if is_key else None
        described.append((array.shape[len(batch) :], dtype, key_kind))
    return Packed(np.concatenate(columns, -1), [], structure, tuple(described))  # type: ignore[arg-type]


def as_records(tree: PyTree, batch: tuple[int, ...]) -> PyTree:
    """Return tables in the form that this device writes quickest."""
    leaves, structure = jax.tree.flatten(tree)

    def suits(leaf: Array) -> bool:
        small = math.prod(leaf.shape[len(batch) :]) <= _LARGEST_FIELD
        return small and leaf.dtype in _WHOLE_WORDS | _PART_WORDS

    if devices.on_cpu() or sum(map(suits, leaves)) < 2:
        return tree
    words = jnp.concatenate([_words(x, x.dtype, batch) for x in leaves if suits(x)], -1)
    described = [(x.shape[len(batch) :], x.dtype, None) if suits(x) else None for x in leaves]
    return Packed(words, [x for x in leaves if not suits(x)], structure, tuple(described))


def row_for(tables: PyTree, row: PyTree) -> PyTree:
    """Return a row in the form and the types of some tables, which `as_records` may have packed."""
    if not isinstance(tables, Packed):
        return row
    pairs = list(zip(tables.structure.flatten_up_to(row), tables.leaves, strict=True))
    words = [_words(jnp.asarray(x, form[1]), form[1], ()) for x, form in pairs if form]
    apart = [x for x, form in pairs if not form]
    return dataclasses.replace(tables, words=jnp.concatenate(words), apart=apart)


def _words(array: Any, dtype: np.dtype, batch: tuple[int, ...]) -> Any:
    words = array.astype(dtype if dtype in _WHOLE_WORDS else np.int32).view(np.uint32)
    return words.reshape(*batch, math.prod(array.shape[len(batch) :]))


def unpack(packed: PyTree) -> PyTree:
    """Return what was packed, or some rows of it."""
    if not isinstance(packed, Packed):
        return packed
    leaves, apart, end = [], iter(packed.apart), 0
    for described in packed.leaves:
        if described is None:
            leaves.append(next(apart))
            continue
        shape, dtype, key_kind = described
        start, end = end, end + math.prod(shape)
        words = packed.words[..., start:end].reshape(packed.words.shape[:-1] + shape)
        leaf = lax.bitcast_convert_type(words, dtype if dtype in _WHOLE_WORDS else np.int32)
        leaf = leaf.astype(dtype)
        leaves.append(leaf if key_kind is None else jax.random.wrap_key_data(leaf, impl=key_kind))
    return jax.tree.unflatten(packed.structure, leaves)
