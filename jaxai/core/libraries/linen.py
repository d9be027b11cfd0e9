"""Flax linen, whose modules are kept apart from their variables."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from jax.tree_util import Partial
from jaxtyping import PRNGKeyArray

from jaxai.core.libraries import kinds
from jaxai.core.libraries.modes import mode_arguments


def with_variables(module: Any, variables: Any) -> Partial:
    """Return a network as a pytree. Equal modules give the same structure."""
    return Partial(_first_equal(hashable(module)).apply, variables)


@functools.lru_cache(256)
def _first_equal(module: Any) -> Any:
    return module


def hashable(value: Any) -> Any:
    """Return a module with tuples for its lists, as the layers of a `Sequential` often are."""
    if type(value) in (list, tuple):
        return tuple(map(hashable, value))
    if type(value) is dict:
        return kinds.library("flax.core").freeze({k: hashable(v) for k, v in value.items()})
    if not kinds.is_linen(value):
        return value
    try:
        hash(value)
    except TypeError:
        names = [f.name for f in dataclasses.fields(value) if f.init and f.name != "parent"]
        return value.clone(**{name: hashable(getattr(value, name)) for name in names})
    return value


def run(network: Partial, args: tuple[Any, ...], key: PRNGKeyArray | None) -> tuple[Any, Partial]:
    """Return the outputs and the network afterwards. A key means training."""
    variables, *bound = network.args
    with in_mode(kinds.linen_module(network), key is not None) as (module, modes):
        keywords = network.keywords | modes
        if key is None:
            return module.apply(variables, *bound, *args, **keywords), network
        # linen falls back on the stream "params" for any that it isn't given.
        keywords |= {"rngs": {"params": key}, "mutable": [n for n in variables if n != "params"]}
        outputs, changed = module.apply(variables, *bound, *args, **keywords)
    return outputs, Partial(network.func, {**variables, **changed}, *bound, **network.keywords)


@contextlib.contextmanager
def in_mode(module: Any, training: bool) -> Iterator[tuple[Any, dict[str, bool]]]:
    """Give a module with its mode as a field, or the arguments that set it. It can't take both."""
    fields = mode_arguments([field.name for field in dataclasses.fields(module)], training)
    arguments = mode_arguments(inspect.signature(module.__call__).parameters, training)
    if not fields and not arguments:
        with kinds.library("flax.linen").intercept_methods(functools.partial(_switch, training)):
            yield module, {}
        return
    fields = {
        n: v for n, v in fields.items() if n not in arguments or getattr(module, n) is not None
    }
    arguments = {name: value for name, value in arguments.items() if name not in fields}
    yield module.clone(**fields) if fields else module, arguments


def _switch(training: bool, method: Callable[..., Any], args: Any, keywords: Any, call: Any) -> Any:
    """Set the mode of a layer whose module has no way to, as a `Sequential` hasn't."""
    linen, layer = kinds.library("flax.linen"), call.module
    if call.method_name == "__call__" and isinstance(layer, linen.BatchNorm | linen.Dropout):
        name = "deterministic" if isinstance(layer, linen.Dropout) else "use_running_average"
        object.__setattr__(layer, name, None)  # it is this call's own copy
        args, keywords = args[:1], keywords | {name: not training}
    return method(*args, **keywords)
