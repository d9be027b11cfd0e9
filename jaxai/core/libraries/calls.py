"""Call any library's network: on one input to play, or on a batch to train."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Float, PRNGKeyArray

from jaxai.core.errors import InputError
from jaxai.core.execution import prng
from jaxai.core.libraries import kinds, leaves, linen
from jaxai.core.libraries.modes import mode_arguments

_UNLIKELY_SIZE = 7919


def adopted(network: Any) -> Any:
    """Return a network as a pytree of plain arrays that holds all its weights and state."""
    if type(network) is tuple and len(network) == 2 and kinds.is_linen(network[0]):
        return linen.with_variables(*network)
    if kinds.is_linen(network):
        if network.scope is None:
            raise InputError("This Flax module has no weights. Give (module, module.init(...)).")
        return adopted(network.unbind())
    if kinds.is_nnx(network):
        return as_field(network)
    states = filter(kinds.is_equinox_state, jax.tree.leaves(network, kinds.is_equinox_state))
    if kinds.is_equinox(network) and any(jax.tree.leaves(state) for state in states):
        return kinds.library("equinox.nn").make_with_state(lambda: network)()
    return network


def as_field(value: Any) -> Any:
    """Return a component's field in a form that JAX and NumPy can hold, and that is used alike."""
    if kinds.is_nnx(value) and any(map(prng.is_key, jax.tree.leaves(value))):
        return _with_keys(value, lambda _, key: jax.random.key_data(key))
    if kinds.is_linen(value):
        return linen.hashable(value) if value.scope is None else adopted(value)
    if type(value) is tuple and any(map(kinds.is_linen, value)):
        return tuple(map(as_field, value))
    return value


def initialised(module: Any, key: PRNGKeyArray, inputs: Float[Array, "..."]) -> Any:
    """Return a linen module with new weights, for inputs like these."""

    def start(inputs: Array) -> Any:
        with linen.in_mode(module, False) as (playing, modes):
            return playing.init_with_output(key, inputs, **modes)

    batched = _batch_outputs(lambda inputs: start(inputs)[0], inputs) is not None
    return linen.with_variables(module, start(inputs[None] if batched else inputs)[1])


def predict(network: Any, inputs: Float[Array, "..."]) -> Any:
    """Return any library's network's outputs for one input, with no dropout and no new statistics.

    Use it in an agent or an evaluator of your own, which holds the network in a field.
    """
    return _run_one(adopted(network), inputs, None)


def _run_one(network: Any, inputs: Array, key: PRNGKeyArray | None) -> Any:
    if (shapes := _flax_batch_outputs(network, inputs)) is None:
        return _run(network, (inputs,), key)[0]
    outputs = _run(network, (inputs[None],), key)[0]
    return jax.tree.map(lambda leaf, many: leaf.reshape(many.shape[1:]), outputs, shapes)


def call(network: Any, *args: Any) -> Any:
    """Return `network(*args)`, out of training mode."""
    return _run(network, args, None)[0]


def train(network: Any, inputs: Float[Array, "batch ..."], key: PRNGKeyArray) -> tuple[Any, Any]:
    """Return a batch's outputs in training mode, and the network with its new state.

    Only that network's leaves count: its static parts may be those of training mode.
    """
    # Only a network with statistics needs the batch. Any other gets its inputs as it does in play.
    if _has_statistics(network) and _flax_batch_outputs(network, inputs[0]) is not None:
        return _run(network, (inputs,), key)
    keys = prng.item_keys(key, len(inputs))
    if kinds.is_equinox_pair(network):
        # Its BatchNorm averages over a named axis, so every item has the same new state.
        def one(inputs: Array, key: PRNGKeyArray) -> tuple[Any, Any]:
            outputs, (_, state) = _run(network, (inputs,), key)
            return outputs, state

        outputs, states = jax.vmap(one, axis_name=_axis_name(network[0]))(inputs, keys)
        return outputs, (network[0], jax.tree.map(lambda leaf: leaf[0], states))
    return jax.vmap(functools.partial(_run_one, network))(inputs, keys), network


def _has_statistics(network: Any) -> bool:
    pairs = zip(jax.tree.leaves(network), leaves.trained(network), strict=True)
    return any(leaves.is_float(leaf) and not trained for leaf, trained in pairs)


def _run(network: Any, args: tuple[Any, ...], key: PRNGKeyArray | None) -> tuple[Any, Any]:
    """Return the outputs and the network afterwards. A key means training."""
    if kinds.linen_module(network):
        return linen.run(network, args, key)
    if kinds.is_equinox_pair(network):
        model = _in_mode(network[0], key)
        state = jax.tree.map(lambda leaf: leaf, network[1])  # a call uses up the one it is given
        outputs, state = model(*args, state, **_keywords(model, key))
        return outputs, (network[0], state)
    if not kinds.is_foreign(network):
        return network(*args), network
    ready = _in_mode(network, key)
    return ready(*args, **_keywords(ready, key)), ready if kinds.is_nnx(network) else network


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
    keywords: dict[str, Any] = mode_arguments(free, key is not None)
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


def _flax_batch_outputs(network: Any, inputs: Array) -> Any:
    """Flax's layers are written for a batch, and some users' modules for one input."""
    is_flax = kinds.is_nnx(network) or kinds.linen_module(network) is not None
    return _batch_outputs(functools.partial(call, network), inputs) if is_flax else None


def _batch_outputs(function: Callable[[Array], Any], inputs: Array) -> Any:
    """Return the shapes of a batch's outputs, or None if the function takes no batch."""
    batch = jax.ShapeDtypeStruct((_UNLIKELY_SIZE, *jnp.shape(inputs)), inputs.dtype)
    try:
        outputs = jax.eval_shape(function, batch)
    except Exception:  # if one input fails too, its own error is raised then
        return None
    rows = {leaf.shape[:1] for leaf in jax.tree.leaves(outputs)}
    return outputs if rows == {(_UNLIKELY_SIZE,)} else None
