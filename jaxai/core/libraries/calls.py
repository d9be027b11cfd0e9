"""Call any library's network: on one input to play, or on a batch to train."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Float, PRNGKeyArray

from jaxai.core.errors import InputError
from jaxai.core.execution import prng
from jaxai.core.libraries import kinds

# The arguments by which networks are told their mode, with their values in training.
_MODES = {"train": True, "training": True, "is_training": True}
_MODES |= {"deterministic": False, "inference": False, "use_running_average": False}
_UNLIKELY_SIZE = 7919


def adopted(network: Any) -> Any:
    """Return a network as a pytree of plain arrays that holds all its weights and state."""
    if type(network) is tuple and len(network) == 2 and kinds.is_linen(network[0]):
        return Partial(network[0].apply, network[1])
    if kinds.is_linen(network):
        if network.scope is None:
            raise InputError("This Flax module has no weights. Give (module, module.init(...)).")
        return adopted(network.unbind())
    if kinds.is_nnx(network):
        return _with_keys(network, lambda _, key: jax.random.key_data(key))
    states = filter(kinds.is_equinox_state, jax.tree.leaves(network, kinds.is_equinox_state))
    if kinds.is_equinox(network) and any(jax.tree.leaves(state) for state in states):
        return kinds.library("equinox.nn").make_with_state(lambda: network)()
    return network


def initialised(module: Any, key: PRNGKeyArray, inputs: Float[Array, "..."]) -> Any:
    """Return a linen module with new weights, for inputs like these."""
    playing, modes = _linen_in_mode(module, False)

    def start(inputs: Array) -> Any:
        return playing.init_with_output(key, inputs, **modes)

    batched = _takes_batch(lambda inputs: start(inputs)[0], inputs)
    return Partial(module.apply, start(inputs[None] if batched else inputs)[1])


def predict(network: Any, inputs: Float[Array, "..."]) -> Any:
    """Return the outputs for one input, with no dropout and with the stored statistics."""
    if not _is_batched(network, inputs):
        return call(network, inputs)
    return jax.tree.map(lambda leaf: leaf[0], call(network, inputs[None]))


def call(network: Any, *args: Any) -> Any:
    """Return `network(*args)`, out of training mode."""
    return _run(network, args, None)[0]


def train(network: Any, inputs: Float[Array, "batch ..."], key: PRNGKeyArray) -> tuple[Any, Any]:
    """Return a batch's outputs in training mode, and the network with its new state.

    Only that network's leaves count: its static parts may be those of training mode.
    """
    if _is_batched(network, inputs[0]):
        return _run(network, (inputs,), key)
    keys = prng.item_keys(key, len(inputs))
    if kinds.is_equinox_pair(network):
        # Its BatchNorm averages over a named axis, so every item has the same new state.
        def one(inputs: Array, key: PRNGKeyArray) -> tuple[Any, Any]:
            outputs, (_, state) = _run(network, (inputs,), key)
            return outputs, state

        outputs, states = jax.vmap(one, axis_name=_axis_name(network[0]))(inputs, keys)
        return outputs, (network[0], jax.tree.map(lambda leaf: leaf[0], states))
    return jax.vmap(lambda inputs, key: _run(network, (inputs,), key)[0])(inputs, keys), network


def _run(network: Any, args: tuple[Any, ...], key: PRNGKeyArray | None) -> tuple[Any, Any]:
    """Return the outputs and the network afterwards. A key means training."""
    if kinds.linen_module(network):
        return _run_linen(network, args, key)
    if kinds.is_equinox_pair(network):
        model = _in_mode(network[0], key)
        state = jax.tree.map(lambda leaf: leaf, network[1])  # a call uses up the one it is given
        outputs, state = model(*args, state, **_keywords(model, key))
        return outputs, (network[0], state)
    if not kinds.is_foreign(network):
        return network(*args), network
    ready = _in_mode(network, key)
    return ready(*args, **_keywords(ready, key)), ready if kinds.is_nnx(network) else network


def _run_linen(network: Any, args: tuple[Any, ...], key: PRNGKeyArray | None) -> tuple[Any, Any]:
    module, modes = _linen_in_mode(kinds.linen_module(network), key is not None)
    variables, *bound = network.args
    keywords = network.keywords | modes
    if key is None:
        return module.apply(variables, *bound, *args, **keywords), network
    state = [name for name in variables if name != "params"]
    # linen falls back on the stream "params" for any that it isn't given.
    keywords |= {"rngs": {"params": key}, "mutable": state}
    outputs, changed = module.apply(variables, *bound, *args, **keywords)
    return outputs, Partial(network.func, {**variables, **changed}, *bound, **network.keywords)


def _linen_in_mode(module: Any, training: bool) -> tuple[Any, dict[str, bool]]:
    """A linen module takes its mode as a field or as an argument, but not as both."""
    fields = _modes([field.name for field in dataclasses.fields(module)], training)
    arguments = _modes(inspect.signature(module.__call__).parameters, training)
    unset = {name: value for name, value in fields.items() if name not in arguments}
    return (module.clone(**unset) if unset else module), {
        name: value for name, value in arguments.items() if getattr(module, name, None) is None
    }


def _modes(names: Any, training: bool) -> dict[str, bool]:
    return {name: value == training for name, value in _MODES.items() if name in names}


def _keywords(network: Any, key: PRNGKeyArray | None) -> dict[str, Any]:
    """Return the mode and the key, by whichever names a network takes them."""
    function = network.func if isinstance(network, Partial) else network.__call__
    try:
        given = (network.args, network.keywords) if isinstance(network, Partial) else ((), {})
        signature = inspect.signature(function)
        bound = signature.bind_partial(*given[0], **given[1]).arguments
    except (TypeError, ValueError):  # a built-in function has no signature
        return {}
    free = {name: p for name, p in signature.parameters.items() if name not in bound}
    keywords: dict[str, Any] = _modes(free, key is not None)
    later = list(free)[1:]  # the first is the input
    if "key" in later and (key is not None or free["key"].default is inspect.Parameter.empty):
        keywords["key"] = jax.random.key(0) if key is None else key
    if "rngs" in later and kinds.is_nnx(network):
        keywords["rngs"] = kinds.library("flax.nnx").Rngs(0 if key is None else key)
    return keywords


def _in_mode(network: Any, key: PRNGKeyArray | None) -> Any:
    """Return a copy in which each module is set to train with this key, or if None, to play."""

    def switched(part: Any) -> Any:
        if kinds.is_equinox(part):
            return kinds.library("equinox.nn").inference_mode(part, key is None)
        if not kinds.is_nnx(part):
            return part
        if key is None:
            (part := kinds.library("flax.nnx").clone(part)).eval()
        else:
            (part := _with_keys(part, lambda n, old: _keys_like(old, prng.subkey(key, n)))).train()
        return part

    return jax.tree.map(switched, network, is_leaf=lambda p: kinds.is_equinox(p) or kinds.is_nnx(p))


def _with_keys(module: Any, change: Callable[[int, Any], Array]) -> Any:
    nnx = kinds.library("flax.nnx")
    module = nnx.clone(module)
    for number, (_, part) in enumerate(nnx.iter_graph(module)):
        if isinstance(part, nnx.RngKey):
            part.set_value(change(number, prng.as_key(part.get_value())))
    return module


def _keys_like(old: PRNGKeyArray, key: PRNGKeyArray) -> Array:
    return jax.random.key_data(jax.random.split(key, old.shape))


def _axis_name(model: Any) -> Any:
    def names_axis(part: Any) -> bool:
        return kinds.is_equinox(part) and hasattr(part, "axis_name")

    layers = filter(names_axis, jax.tree.leaves(model, names_axis))
    names = {layer.axis_name for layer in layers} or {"batch"}
    if len(names) > 1:
        raise InputError(f"The layers name the axes {names}. Give them all the same axis_name.")
    return names.pop()


def _is_batched(network: Any, inputs: Array) -> bool:
    """Flax's layers are written for a batch, and some users' modules for one input."""
    is_flax = kinds.is_nnx(network) or kinds.linen_module(network) is not None
    return is_flax and _takes_batch(lambda inputs: call(network, inputs), inputs)


def _takes_batch(function: Callable[[Array], Any], inputs: Array) -> bool:
    batch = jax.ShapeDtypeStruct((_UNLIKELY_SIZE, *jnp.shape(inputs)), inputs.dtype)
    try:
        outputs = jax.eval_shape(function, batch)
    except Exception:  # if one input fails too, its own error is raised then
        return False
    return all(leaf.shape[:1] == (_UNLIKELY_SIZE,) for leaf in jax.tree.leaves(outputs))
