"""A network that isn't part of an agent, in a form that JAX can trace."""

from typing import Any

from jaxai.core.component import Component
from jaxai.core.libraries import calls, kinds, leaves


class Held(Component):
    """Keeps a network's functions and other static leaves out of JAX's way."""

    network: Any


def held(value: Any) -> Any:
    """Return the value itself, or a `Held` if it is a network with static leaves."""
    if not kinds.is_foreign(value):
        return value
    value = calls.adopted(value) if kinds.is_nnx(value) else value
    return value if leaves.layout_of(value, _is_component) is None else Held(value)


def released(value: Any) -> Any:
    """Return what `held` was given."""
    return value.network if isinstance(value, Held) else value


def _is_component(part: Any) -> bool:
    return isinstance(part, Component)
