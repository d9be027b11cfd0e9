"""Other libraries' networks in a saved agent: only their arrays, by path.

Their structure is code, so on loading it comes from a network that the caller has built.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jaxai.core.errors import InputError, quote
from jaxai.core.execution import prng
from jaxai.core.libraries import kinds
from jaxai.core.libraries.held import Held
from jaxai.core.libraries.leaves import dotted, is_array
from jaxai.core.libraries.modes import IN_TRAINING

_PLAIN = (bool, int, float, str)


def is_stored_as_arrays(value: Any) -> bool:
    """Return whether a value is a network that can't be built again from its fields."""
    return kinds.is_linen(value) or (kinds.is_foreign(value) and not _is_plain_dataclass(value))


def _is_plain_dataclass(value: Any) -> bool:
    if not kinds.is_equinox(value) or not type(value).__dataclass_params__.init:
        return False
    parts = jax.tree.leaves(value, lambda part: part is not value and kinds.is_foreign(part))
    return all(
        is_array(part)
        or type(part) in _PLAIN
        or inspect.isroutine(part)
        or _is_plain_dataclass(part)
        for part in parts
    )


def arrays_of(network: Any) -> dict[str, Any]:
    """Return a network's arrays by path."""
    found = jax.tree.leaves_with_path(Held(network))
    return {
        dotted(path).removeprefix("network."): jax.random.key_data(leaf)
        if prng.is_key(leaf)
        else leaf
        for path, leaf in found
    }


def statics_of(network: Any) -> dict[str, str]:
    """Return a network's static leaves as text, such as its activation's name, but not its mode."""
    found = {"func": network.func} if isinstance(network, Partial) else {}
    found |= {dotted(path): leaf for path, leaf in jax.tree.leaves_with_path(network)}
    traced = arrays_of(network)
    return {
        path: repr(leaf) if type(leaf) in _PLAIN else getattr(leaf, "__name__", "")
        for path, leaf in found.items()
        if not (path in traced or is_array(leaf) or path.rpartition(".")[2] in IN_TRAINING)
    }


def filled(like: Any, place: str, arrays: Mapping[str, Any], statics: Mapping[str, str]) -> Any:
    """Return a network with the structure of `like`, and with the saved arrays."""
    require_same_leaves(arrays, arrays_of(like), f"{place}.")
    for path, name in statics_of(like).items():
        if statics.get(path, name) != name:
            raise InputError(
                f"Its {place}.{path} is {quote(statics[path])}, and the given network's is "
                f"{quote(name)}. Build the network as it was saved."
            )
    old, structure = jax.tree.flatten(Held(like))
    new = [
        jax.random.wrap_key_data(arrays[path], impl=jax.random.key_impl(leaf))
        if prng.is_key(leaf)
        else arrays[path]
        for path, leaf in zip(arrays_of(like), old, strict=True)
    ]
    return jax.tree.unflatten(structure, jax.device_put(new)).network


def require_same_leaves(
    saved: Mapping[str, Any], given: Mapping[str, Any], above: str = ""
) -> None:
    """Refuse two sets of leaves that differ in a path or a shape."""
    for path in {**given, **saved}:
        theirs, ours = (
            np.shape(side[path]) if path in side else "absent" for side in (saved, given)
        )
        if theirs != ours:
            raise InputError(
                f"The leaf {above}{path} is {theirs} in the file, but {ours} in what you gave. "
                "Build the agent as it was saved."
            )
