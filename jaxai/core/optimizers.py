"""The `optimizer` argument, which is alike in every family."""

from typing import Any

from jaxai.core.errors import InputError, quote


def require_optimizer(optimizer: Any) -> None:
    """Refuse what is neither an optax optimizer nor a function of the learning rate."""
    if not (callable(optimizer) or hasattr(optimizer, "update")):
        raise InputError(f"Give an optimizer such as optax.adam, not {quote(optimizer)}.")


def at_rate(optimizer: Any, learning_rate: Any) -> Any:
    """Return the optax optimizer. A finished one keeps its own rate or schedule."""
    return optimizer(learning_rate) if callable(optimizer) else optimizer
