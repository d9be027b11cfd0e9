"""Feed-forward and recurrent networks of dense layers."""

import itertools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote, require_count, require_known
from jaxai.core.execution import devices, prng

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "linear": lambda value: value,
}

MOST_WEIGHTS = 100_000_000
MOST_LAYERS = 64

# Up to this many weights, a network is written out as arithmetic on single numbers. A population
# then fills vector registers across its members, where a product of tiny matrices would not.
_MOST_UNROLLED_WEIGHTS = 256


class MLP(Component):
    """A feed-forward network. Call it on inputs with any leading axes. Make one with `mlp`.

    Attributes:
        weights: A matrix for each layer, with a row for each of its inputs.
        biases: A vector for each layer, or None.
        activation: What follows each layer but the last: tanh, relu, sigmoid or linear.
    """

    weights: tuple[Float[Array, "inputs outputs"], ...]
    biases: tuple[Float[Array, " outputs"], ...] | None
    activation: str = "tanh"

    def __post_init__(self) -> None:
        require_known("There is no activation", ACTIVATIONS, self.activation)

    def __call__(self, inputs: Float[ArrayLike, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        """Return the last layer's values, with no activation."""
        values = _require_width(inputs, len(self.weights[0]))
        activate, last = ACTIVATIONS[self.activation], len(self.weights) - 1
        layers = list(enumerate(zip(self.weights, self.biases or itertools.repeat(None))))  # noqa: B905
        if values.ndim > 1 or sum(w.size for w in self.weights) > _MOST_UNROLLED_WEIGHTS:
            for number, (weights, bias) in layers:
                values = jnp.matmul(values, weights, precision=devices.precision())
                values = values if bias is None else values + bias
                values = values if number == last else activate(values)
            return values
        units = list(jnp.unstack(values))
        for number, (weights, bias) in layers:
            units = _written_out(units, weights, bias)
            units = units if number == last else list(map(activate, units))
        return jnp.stack(units)


class RNN(Component):
    """An Elman network: a hidden layer that also reads its own last values. Make one with `rnn`.

    Attributes:
        cell: From the inputs, followed by the memory, to the new memory before its tanh.
        readout: From the new memory to the outputs.
    """

    cell: MLP
    readout: MLP

    def initial_memory(self) -> Float[Array, " hidden"]:
        """Return the memory at the start of a sequence."""
        return jnp.zeros(self.cell.weights[-1].shape[-1], self.cell.weights[-1].dtype)

    def __call__(
        self, inputs: Float[ArrayLike, "*batch inputs"], memory: Float[Array, "*batch hidden"]
    ) -> tuple[Float[Array, "*batch outputs"], Float[Array, "*batch hidden"]]:
        """Return the outputs, and the memory for the next step."""
        values = _require_width(inputs, len(self.cell.weights[0]) - memory.shape[-1])
        memory = jnp.broadcast_to(memory, (*values.shape[:-1], memory.shape[-1]))
        memory = jnp.tanh(self.cell(jnp.concatenate([values, memory], axis=-1)))
        return self.readout(memory), memory


def mlp(
    key: PRNGKeyArray, sizes: Sequence[int], *, activation: str = "tanh", bias: bool = True
) -> MLP:
    """Return a network with random weights, of variance 1 / inputs, and biases of zero.

    >>> mlp(jax.random.key(0), (4, 16, 2))(jnp.ones((100, 4))).shape
    (100, 2)
    """
    shapes = _layer_shapes(sizes)
    keys = jax.random.split(prng.as_key(key), len(shapes))
    weights = tuple(
        jax.random.normal(key, shape, jnp.float32) * shape[0] ** -0.5
        for key, shape in zip(keys, shapes, strict=True)
    )
    biases = tuple(jnp.zeros(width, jnp.float32) for _, width in shapes)
    return MLP(weights, biases if bias else None, activation)


def rnn(
    key: PRNGKeyArray, sizes: Sequence[int], *, activation: str = "tanh", bias: bool = True
) -> RNN:
    """Return a random network whose first hidden layer is recurrent. The rest are as in `mlp`."""
    if len(_layer_shapes(sizes)) < 2:
        raise InputError("A recurrent network needs a hidden layer. Give its size.")
    inputs, hidden, *_ = sizes
    first, second = jax.random.split(prng.as_key(key))
    cell = mlp(first, (inputs + hidden, hidden), bias=bias)
    return RNN(cell, mlp(second, sizes[1:], activation=activation, bias=bias))


def _layer_shapes(sizes: Sequence[int]) -> list[tuple[int, int]]:
    if not isinstance(sizes, Sequence) or not 2 <= len(sizes) <= MOST_LAYERS + 1:
        raise InputError(
            f"Give the sizes of the inputs and of 1 to {MOST_LAYERS} layers, such as (4, 16, 2), "
            f"not {quote(sizes)}."
        )
    for size in sizes:
        require_count("A layer's size", size, 1)
    shapes = list(itertools.pairwise(sizes))
    if (count := sum(rows * columns for rows, columns in shapes)) > MOST_WEIGHTS:
        raise InputError(f"{count:,} weights are over the limit of {MOST_WEIGHTS:,}. Use fewer.")
    return shapes


def _require_width(inputs: ArrayLike, width: int) -> Array:
    values = jnp.asarray(inputs)
    if values.shape[-1:] != (width,):
        raise InputError(
            f"The network takes {width} inputs on the last axis, but the shape is {values.shape}."
        )
    return values


@jax.jit
def _written_out(units: list[Array], weights: Array, bias: Array | None) -> list[Array]:
    rows = [jnp.unstack(row) for row in jnp.unstack(weights)]
    totals = [units[0] * weight for weight in rows[0]]
    for unit, row in zip(units[1:], rows[1:], strict=True):
        totals = [total + unit * weight for total, weight in zip(totals, row, strict=True)]
    if bias is None:
        return totals
    return [total + shift for total, shift in zip(totals, jnp.unstack(bias), strict=True)]
