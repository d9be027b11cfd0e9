"""Put convolutions in the one layout for which a CPU has quick code.

XLA does that itself, but not inside a loop, where any other layout is about 25 times as slow. That
would hit Equinox's convolutions, whose channels come first, and the gradient of any convolution.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax import lax
from jaxtyping import Array

from jaxai.core.execution import devices, programs
from jaxai.core.execution.programs import Jaxpr, JaxprEqn, shape_of


def channels_last(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function with the same results, and off a CPU the function itself."""
    return programs.with_replacements(function, _replacement) if devices.on_cpu() else function


def are_slow(program: Jaxpr) -> bool:
    """Return whether `channels_last` would change a program."""
    return devices.on_cpu() and any(map(_replacement, programs.operations(program)))


def _quick(axes: int) -> lax.ConvDimensionNumbers:
    image = (0, axes - 1, *range(1, axes - 1))
    return lax.ConvDimensionNumbers(image, (axes - 1, axes - 2, *range(axes - 2)), image)


def _replacement(operation: JaxprEqn) -> Callable[..., Array] | None:
    if operation.primitive.name != "conv_general_dilated":
        return None
    given, weights = operation.params["dimension_numbers"], shape_of(operation.invars[1])
    # With one channel, as in a game's rules, the plain loops are no slower.
    single = weights[given.rhs_spec[0]] * weights[given.rhs_spec[1]] == 1
    if single or given == _quick(len(weights)) or operation.params["batch_group_count"] > 1:
        return None
    return functools.partial(_transposed, operation)


def _transposed(operation: JaxprEqn, image: Array, weights: Array) -> Array:
    given, quick = operation.params["dimension_numbers"], _quick(image.ndim)

    def moved(array: Array, old: Sequence[int], new: Sequence[int]) -> Array:
        return lax.transpose(array, np.array(old)[np.argsort(new)].tolist())

    inputs = map(moved, (image, weights), given, quick)
    result = operation.primitive.bind(*inputs, **operation.params | {"dimension_numbers": quick})
    return moved(result, quick.out_spec, given.out_spec)
