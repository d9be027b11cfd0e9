"""Make a network that fits a game, from a factory, a class or a network that is ready."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, describe, quote, require_package
from jaxai.core.features import Features
from jaxai.core.libraries import calls, kinds, leaves
from jaxai.core.libraries.modes import mode_arguments
from jaxai.networks.inputs import shape_of, width_of

Shape = tuple[int, ...]

OFFERED = ("key", "rngs", "env", "input_shape", "sizes", "outputs", "num_actions")


class Wanted(NamedTuple):
    """What a network is for. Its inputs have a `shape` as a board, and a `width` as a vector."""

    env: Environment
    shape: Shape
    width: int
    hidden: tuple[int, ...]
    outputs: int


def wanted(
    env: Environment, inputs: Features, scale: bool, hidden: Sequence[int], outputs: int
) -> Wanted:
    """Return what a network that reads these features is made for."""
    shape, width = shape_of(env, inputs, scale), width_of(inputs, scale)
    return Wanted(env, shape, width, tuple(hidden), outputs)


def made(
    wanted: Wanted,
    key: PRNGKeyArray,
    source: Any,
    options: Mapping[str, Any],
    require_fit: Callable[[Any, Shape | None], object],
) -> tuple[Any, Shape | None]:
    """Return a network, and the shape of its inputs, or None if it takes a vector.

    Where the factory leaves that open, it is the first of the two for which `require_fit` passes.
    """
    board = wanted.shape if len(wanted.shape) > 1 else None
    shapes = [board, None] if board else [None]
    if is_network(source):
        if options:
            raise InputError(f"The network is made already, so it can't take {min(options)}.")
        network = source
    else:
        network, named = called(source, wanted, key, options)
        if "sizes" in named and not kinds.is_linen(network):
            return calls.adopted(network), None
        shapes = [board] if "input_shape" in named else [None] if "sizes" in named else shapes

    def ready(shape: Shape | None) -> Any:
        if not kinds.is_linen(network) or network.scope is not None:
            return calls.adopted(network)
        return calls.initialised(network, key, jnp.zeros(shape or (wanted.width,)))

    def test(shape: Shape | None) -> None:
        require_fit(ready(shape), shape)

    faults = []
    for shape in shapes:
        try:
            jax.eval_shape(functools.partial(test, shape))
        except Exception as error:
            seen = shape or (wanted.width,)
            faults.append(f"Given inputs of the shape {seen}: {describe(error, _files(network))}")
        else:
            return ready(shape), shape
    raise InputError("\n".join([f"The network doesn't fit {wanted.env.name}.", *faults]))


def is_network(source: Any) -> bool:
    """Return whether something is a network, and not what makes one."""
    if isinstance(source, Partial):
        return any(map(leaves.is_array, jax.tree.leaves(source)))
    if isinstance(source, Component):  # a factory of `(key, sizes)` may be one too
        takes_two = callable(source) and len(required_by(source)) > 1
        return not takes_two or hasattr(source, "initial_memory")
    return kinds.is_foreign(source) or kinds.is_linen(source) or type(source) is tuple


def with_signature(factory: Any) -> Any:
    """Return a factory whose arguments can be inspected. An NNX class hides its own."""
    if type(factory) is functools.partial:
        return functools.partial(with_signature(factory.func), *factory.args, **factory.keywords)
    if not kinds.is_module_class(factory, "flax.nnx"):
        return factory

    def make(*args: Any, **keywords: Any) -> Any:
        return factory(*args, **keywords)

    vars(make)["__signature__"] = inspect.signature(functools.partial(factory.__init__, None))
    return make


def required_by(factory: Any) -> list[str]:
    """Return the names of the arguments that a factory can't do without."""
    parameters = inspect.signature(with_signature(factory)).parameters.values()
    return [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]


def called(
    factory: Any, wanted: Wanted, key: PRNGKeyArray, options: Mapping[str, Any]
) -> tuple[Any, set[str]]:
    """Return what a factory makes, and which of the offered arguments it took."""
    if not callable(factory):
        raise InputError(f"Give a network, or a function that makes one, not {quote(factory)}.")
    signature = inspect.signature(with_signature(factory))
    sizes = (wanted.width, *wanted.hidden, wanted.outputs)
    required = [name for name in required_by(factory) if name not in options]
    if kinds.is_module_class(getattr(factory, "func", factory), "flax.linen"):
        options = mode_arguments(required, False) | dict(options)
        required = [name for name in required if name not in options]
    elif _takes_key_and_sizes(signature, required):
        return factory(key, sizes, **options), {"sizes"}
    if unknown := [name for name in required if name not in OFFERED]:
        raise InputError(
            f"The network's factory needs {quote(unknown[0])}. Give that as an option. jaxai gives "
            f"these, by name: {', '.join(OFFERED)}."
        )
    optional = ("key",) if "sizes" in required else OFFERED
    named = {*required, *(signature.parameters.keys() & optional)}
    named -= {*options, *getattr(factory, "keywords", ())}
    values = {"key": key, "env": wanted.env, "input_shape": wanted.shape, "sizes": sizes}
    values |= {"outputs": wanted.outputs, "num_actions": len(wanted.env.actions)}
    if "rngs" in named:
        values["rngs"] = require_package("flax.nnx").Rngs(key)
    arguments = {name: values[name] for name in named} | dict(options)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"The network's factory {error}. Correct the options.") from None
    return factory(**arguments), named


def _takes_key_and_sizes(signature: inspect.Signature, required: list[str]) -> bool:
    """Return whether it takes those two by position, under names of its own."""
    first = [p for p in signature.parameters.values() if p.kind < p.KEYWORD_ONLY][:2]
    if any(p.kind is not p.POSITIONAL_OR_KEYWORD for p in first):
        return True
    names = [p.name for p in first]
    others = {*OFFERED} - {"key", "sizes"}
    if len(names) < 2 or {*required} - {*names} or others & {*names}:
        return False
    default = first[1].default
    may_be_sizes = default is first[1].empty or isinstance(default, tuple | list | None)
    return may_be_sizes and names[0] != "sizes" and names[1] != "key"


def _files(network: Any) -> set[str]:
    """Return the file in which a network's own code is."""
    network = network[0] if type(network) is tuple else kinds.linen_module(network) or network
    if not callable(network):
        return set()
    method = network.func if isinstance(network, Partial) else network.__call__
    code = getattr(inspect.unwrap(method), "__code__", None)
    return {code.co_filename} if code else set()
