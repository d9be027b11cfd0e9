"""Mark the calls that a sweep may make for all its points at once."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Set within each point of a sweep, by `lab.batching`.
gatherer: ContextVar[Callable[..., Any] | None] = ContextVar("gatherer", default=None)


def together(function: Callable[..., T], *args: Any) -> T:
    """Return `function(*args)`. In a sweep, first wait for the other points to make the same call.

    The function must work under `jit`, and be the same object for every point. Floats and arrays
    may differ between points. Call this from a loop on the host, never from traced code.
    """
    gather = gatherer.get()
    return gather(function, args) if gather else function(*args)
