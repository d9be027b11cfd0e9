"""A network that isn't part of an agent, in a form that JAX can trace."""

from typing import Any

import jax

from jaxai.core.component import Component
from jaxai.core.libraries import calls, kinds, leaves


class Held(Component):
    """Keeps a network's functions and other static leaves out of JAX's way."""

    network: Any


def held(value: Any) -> Any:
    """Return the value itself, or a `Held` if it is a network with static leaves."""
    if not kinds.is_equinox(value):
        value = calls.adopted(value)
    # A module of floats and arrays alone is a plain record of numbers, which all evolve.
    plain = all(leaves.is_array(leaf) or type(leaf) is float for leaf in jax.tree.leaves(value))
    if not kinds.is_foreign(value) or (plain and not kinds.is_nnx(value)):
        return value
    return value if leaves.layout_of(value, _is_component) is None else Held(value)


def released(value: Any) -> Any:
    """Return what `held` was given."""
    return value.network if isinstance(value, Held) else value


def _is_component(part: Any) -> bool:
    return isinstance(part, Component)
