"""Other libraries' networks in a saved agent: only their arrays, by path.

Their structure is code, so on loading it comes from a network that the caller has built.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxai.core.errors import InputError, quote
from jaxai.core.execution import prng
from jaxai.core.libraries import kinds
from jaxai.core.libraries.held import Held
from jaxai.core.libraries.leaves import dotted, is_array


def is_stored_as_arrays(value: Any) -> bool:
    """Return whether a value is a network that can't be built again from its fields."""
    return kinds.is_foreign(value) and not _is_plain_dataclass(value)


def _is_plain_dataclass(value: Any) -> bool:
    if not kinds.is_equinox(value) or not type(value).__dataclass_params__.init:
        return False
    parts = jax.tree.leaves(value, lambda part: part is not value and kinds.is_foreign(part))
    plain = (bool, int, float, str)
    return all(
        is_array(part)
        or type(part) in plain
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


def functions_of(network: Any) -> dict[str, str]:
    """Return the names of the functions among a network's leaves, such as its activation."""
    found = jax.tree.leaves_with_path(network)
    return {dotted(path): getattr(leaf, "__name__", "") for path, leaf in found if callable(leaf)}


def filled(like: Any, place: str, arrays: Mapping[str, Any], functions: Mapping[str, str]) -> Any:
    """Return a network with the structure of `like`, and with the saved arrays."""
    require_same_leaves(arrays, arrays_of(like), f"{place}.")
    for path, name in functions_of(like).items():
        if functions.get(path, name) != name:
            raise InputError(
                f"Its {place}.{path} is {quote(functions[path])}, and the given network's is "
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
