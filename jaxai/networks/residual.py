"""A residual network for boards: convolutions, and then dense layers."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.errors import InputError, require_count, require_known
from jaxai.core.execution import prng
from jaxai.networks.layers import MOST_LAYERS, MOST_WEIGHTS

Layer = tuple[Float[Array, "... inputs outputs"], Float[Array, " outputs"]]
Block = tuple[Layer, Layer]


class ResNet(Component):
    """A network for boards of the shape `[rows, columns, planes]`. Make one with `resnet`.

    A layer is a pair of weights and biases. A block adds two layers' result to its input.

    Attributes:
        stem: The first convolution.
        blocks: The blocks of 3 x 3 convolutions.
        neck: The dense layer that reads the whole board.
        dense_blocks: The blocks of dense layers.
        head: The layer that gives the outputs.
        board: The shape of one input.
        padding: Whether the stem keeps the board's size ("same") or stays within it ("valid").
    """

    stem: Layer
    blocks: tuple[Block, ...]
    neck: Layer
    dense_blocks: tuple[Block, ...]
    head: Layer
    board: tuple[int, ...]
    padding: str = "same"

    def __call__(self, boards: Float[ArrayLike, "..."]) -> Float[Array, "*batch outputs"]:
        """Return the outputs, with no activation, for boards with any leading axes."""
        values = jnp.asarray(boards, jnp.float32)
        batch = values.shape[: values.ndim - len(self.board)]
        if values.shape != batch + self.board:
            raise InputError(f"The network takes boards of {self.board}, not of {values.shape}.")
        values = values.reshape(-1, *self.board[:2], math.prod(self.board[2:]))
        values = _convolved(values, self.stem, self.padding)
        for first, second in self.blocks:
            values += _convolved(jax.nn.relu(_convolved(jax.nn.relu(values), first)), second)
        values = _dense(jax.nn.relu(values).reshape(*batch, -1), self.neck)
        for first, second in self.dense_blocks:
            values += _dense(jax.nn.relu(_dense(jax.nn.relu(values), first)), second)
        return _dense(jax.nn.relu(values), self.head)


def resnet(
    key: PRNGKeyArray,
    input_shape: tuple[int, ...],
    outputs: int,
    *,
    channels: int = 32,
    blocks: int = 2,
    width: int = 128,
    dense_blocks: int = 0,
    kernel: int = 3,
    padding: str = "same",
) -> ResNet:
    """Return a residual network with random weights.

    Each block's last layer starts at zero, so it trains without normalisation (Zhang, Dauphin and
    Ma, 2019). On a CPU, dense blocks cost far less than convolutional ones.

    Args:
        key: Where the weights come from.
        input_shape: `(rows, columns, planes)`, or `(rows, columns)` for one plane.
        outputs: How many numbers it returns.
        channels: The planes that each convolution makes.
        blocks: How many blocks of convolutions follow the first one.
        width: The size of the dense layers.
        dense_blocks: How many blocks of dense layers come before the outputs.
        kernel: The side of the first convolution's window.
        padding: See `ResNet`.

    >>> resnet(jax.random.key(0), (6, 7, 3), 9)(jnp.ones((100, 6, 7, 3))).shape
    (100, 9)
    """
    if len(input_shape) < 2:
        raise InputError(
            f"A resnet needs a board, and the inputs have the shape {input_shape}. Give the game "
            "an observation_shape, such as (6, 7), or use an MLP."
        )
    sizes = {"outputs": outputs, "channels": channels, "width": width}
    for name, size in sizes.items():
        require_count(name, size, 1)
    require_count("blocks", blocks, 0, MOST_LAYERS)
    require_count("dense_blocks", dense_blocks, 0, MOST_LAYERS)
    require_known("There is no padding", ("same", "valid"), padding)
    require_count("kernel", kernel, 1, min(input_shape[:2]) if padding == "valid" else math.inf)
    cells = math.prod(side - (kernel - 1) * (padding == "valid") for side in input_shape[:2])
    stem, neck = (kernel, kernel, math.prod(input_shape[2:]), channels), (cells * channels, width)
    count = 18 * blocks * channels**2 + 2 * dense_blocks * width**2 + width * outputs
    if (count := count + math.prod(stem) + math.prod(neck)) > MOST_WEIGHTS:
        raise InputError(f"{count:,} weights are over the limit of {MOST_WEIGHTS:,}. Use fewer.")
    keys = iter(jax.random.split(prng.as_key(key), 3 + 2 * (blocks + dense_blocks)))

    def layer(shape: tuple[int, ...], gain: float = 2.0) -> Layer:
        deviation = math.sqrt(gain / math.prod(shape[:-1]))
        weights = deviation * jax.random.normal(next(keys), shape, jnp.float32)
        return weights, jnp.zeros(shape[-1], jnp.float32)

    def stack(count: int, *shape: int) -> tuple[Block, ...]:
        return tuple((layer(shape), layer(shape, 0.0)) for _ in range(count))

    return ResNet(
        stem=layer(stem),
        blocks=stack(blocks, 3, 3, channels, channels),
        neck=layer(neck),
        dense_blocks=stack(dense_blocks, width, width),
        head=layer((width, outputs), 0.1),
        board=tuple(input_shape),
        padding=padding,
    )


def _convolved(boards: Array, layer: Layer, padding: str = "same") -> Array:
    axes = ("NHWC", "HWIO", "NHWC")
    weights = jnp.asarray(layer[0])
    return (
        lax.conv_general_dilated(boards, weights, (1, 1), padding, dimension_numbers=axes)
        + layer[1]
    )


def _dense(values: Array, layer: Layer) -> Array:
    return values @ layer[0] + layer[1]
