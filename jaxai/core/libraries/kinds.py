"""Which library a value comes from."""

import sys
from typing import Any

from jax.tree_util import Partial


def library(name: str) -> Any:
    """Return a module if it has been imported, and else None."""
    return sys.modules.get(name)


def _is(value: Any, module: str, *classes: str) -> bool:
    found = library(module)
    return found is not None and isinstance(value, tuple(getattr(found, c) for c in classes))


def is_module_class(value: Any, *libraries: str) -> bool:
    """Return whether it is a subclass of `Module` in one of some libraries."""
    bases = tuple(found.Module for found in map(library, libraries) if found is not None)
    return isinstance(value, type) and issubclass(value, bases)


def is_equinox(value: Any) -> bool:
    """Return whether it is an Equinox module."""
    return _is(value, "equinox", "Module")


def is_equinox_state(value: Any) -> bool:
    """Return whether it holds an Equinox model's state, or a layer's first state."""
    return _is(value, "equinox.nn", "State", "StateIndex")


def is_equinox_pair(value: Any) -> bool:
    """Return whether it is what `equinox.nn.make_with_state` gives."""
    return type(value) is tuple and len(value) == 2 and _is(value[1], "equinox.nn", "State")


def is_nnx(value: Any) -> bool:
    """Return whether it is a Flax NNX module."""
    return _is(value, "flax.nnx", "Module")


def is_nnx_variable(value: Any) -> bool:
    """Return whether it is a parameter, a statistic or another variable of an NNX module."""
    return _is(value, "flax.nnx", "Variable")


def is_linen(value: Any) -> bool:
    """Return whether it is a Flax linen module."""
    return _is(value, "flax.linen", "Module")


def linen_module(value: Any) -> Any:
    """Return the module in `Partial(module.apply, variables)`, and None for anything else."""
    if not (isinstance(value, Partial) and value.args):
        return None
    module = getattr(value.func, "__self__", None)
    return module if is_linen(module) and value.func.__name__ == "apply" else None


def is_foreign(value: Any) -> bool:
    """Return whether it is a network, or a network's state, whose structure jaxai doesn't own."""
    tests = (is_equinox, is_equinox_pair, is_equinox_state, is_nnx)
    return isinstance(value, Partial) or any(test(value) for test in tests)
