"""A hash of a state, by which equal states are recognised."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PyTree, UInt32

GOLDEN = np.uint32(0x9E3779B9)  # 2 ** 32 over the golden ratio, whose multiples spread evenly


def state_hash(content: PyTree, salt: int = 0) -> UInt32[Array, ""]:
    """Return 32 bits that depend on every entry and its place. Each `salt` gives other bits."""
    total, place = jnp.uint32(0), 1 + (salt << 30)
    for leaf in jax.tree.leaves(content):
        entries = jnp.asarray(leaf).ravel()
        words = _words(entries).ravel()
        places = np.arange(place, place + len(words)).astype(np.uint32) * GOLDEN
        if entries.dtype == bool:  # both results are known ahead
            on, off = (_scramble(_scramble(np.full_like(places, bit)) + places) for bit in (1, 0))
            terms = jnp.where(entries, on, off)
        else:
            terms = _scramble(_scramble(words) + places)
        total += terms.sum(dtype=jnp.uint32)
        place += len(words)
    return total


def _words(leaf: Array) -> Array:
    if jnp.issubdtype(leaf.dtype, jnp.floating):
        leaf = jnp.where(leaf == 0, 0, leaf).astype(jnp.promote_types(leaf.dtype, jnp.float32))
    if leaf.dtype.itemsize < 4:
        return leaf.astype(jnp.uint32)
    return lax.bitcast_convert_type(leaf, jnp.uint32)


def _scramble(words: Any) -> Any:
    """MurmurHash3's finaliser: each bit of a word affects all the others."""
    words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
    words = (words ^ (words >> 13)) * np.uint32(0xC2B2AE35)
    return words ^ (words >> 16)
