"""Compile what will be needed later on idle cores. XLA uses one core for a program."""

import contextlib
import contextvars
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from jaxai.core import pytrees
from jaxai.core.execution import devices

_looking_ahead = contextvars.ContextVar("looking_ahead", default=False)


class _Started(BaseException):
    """Ends a call that was made only to find its program."""


def ahead(*calls: Callable[[], Any]) -> None:
    """Start to compile the first `jit` of this module that each call reaches, and run none.

    JAX keeps the programs, so the real calls find them, or wait for them.
    """
    if devices.core_count() == 1 or jax.process_count() > 1:  # which must make the same calls
        return
    token = _looking_ahead.set(True)
    try:
        for call in calls:
            with contextlib.suppress(_Started):
                call()
    finally:
        _looking_ahead.reset(token)


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Return `jax.jit(function, **options)`, in a form that `ahead` can start."""
    compiled = jax.jit(function, **options)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if not _looking_ahead.get() or pytrees.is_traced(args):
            return compiled(*args)
        _looking_ahead.set(False)  # the calls inside it are part of its program
        lowered = compiled.lower(*args)
        _looking_ahead.set(True)
        _threads().submit(lowered.compile)
        raise _Started

    return call


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(devices.core_count(), "jaxai-compile")
