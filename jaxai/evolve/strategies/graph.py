"""A network of any feed-forward wiring, which NEAT grows."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.core.execution import devices, prng

MOST_HIDDEN = 256

# NEAT's sigmoid has a slope of 4.9, which makes it a tanh with half that slope.
GAIN = 4.9 / 2
_MOST_UNROLLED_WEIGHTS = 512


class GraphNetwork(Component):
    """Units in a row, each of which may feed any later one. Make one with `graph_network`.

    A hidden unit is a sigmoid of slope 4.9. An output is scaled so that a tanh, which a
    `networks.Policy` applies to a control with a range, makes it the same sigmoid.

    Attributes:
        weights: A row for each input, the bias and each hidden unit, and a column for each hidden
            unit and output. A weight of zero is no link.
        inputs: The number of inputs.
    """

    weights: Float[Array, "sources targets"]
    inputs: int

    @property
    def hidden(self) -> int:
        """How many hidden units there is room for."""
        return self.weights.shape[-2] - self.inputs - 1

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self.weights.shape[-1] - self.hidden

    def __call__(self, inputs: Float[ArrayLike, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        """Return the outputs."""
        values, weights = jnp.asarray(inputs), jnp.asarray(self.weights)
        if values.shape[-1:] != (self.inputs,):
            raise InputError(
                f"The network takes {self.inputs} inputs, not the shape {values.shape}."
            )
        if values.ndim == 1 and weights.size <= _MOST_UNROLLED_WEIGHTS:
            return _written_out(values, weights)

        def fire(unit: Array, totals: Array) -> Array:
            return totals + _sigmoid(totals[..., unit, None]) * weights[self.inputs + 1 + unit]

        totals = jnp.matmul(values, weights[: self.inputs], precision=devices.precision())
        totals += weights[self.inputs]
        return GAIN * lax.fori_loop(0, self.hidden, fire, totals)[..., self.hidden :]

    def links(self) -> list[tuple[int, int, float]]:
        """Return `(source, target, weight)` for each link. Units count on from the inputs."""
        weights, first = np.asarray(self.weights), self.inputs + 1
        found = zip(*np.nonzero(np.triu(weights, 1 - first)), strict=True)
        return [
            (int(row), int(first + column), float(weights[row, column])) for row, column in found
        ]


def graph_network(key: PRNGKeyArray, sizes: Sequence[int]) -> GraphNetwork:
    """Return a network for NEAT, with small random links straight from inputs to outputs.

    `sizes` are the inputs, the most hidden units that it may grow, and the outputs.

    >>> len(graph_network(jax.random.key(0), (2, 16, 1)).links())
    3
    """
    if not isinstance(sizes, Sequence) or len(sizes) != 3:
        raise InputError(
            "A graph network has one hidden size, the most units that it may grow. Give "
            f"(inputs, hidden, outputs), not {quote(sizes)}."
        )
    for size in sizes:
        require_count("A size", size, 1)
    inputs, hidden, outputs = sizes
    require_within("The hidden size", hidden, 1, MOST_HIDDEN)
    direct = 0.1 * jax.random.normal(prng.as_key(key), (inputs + 1, outputs), jnp.float32)
    return GraphNetwork(jnp.pad(direct, ((0, hidden), (hidden, 0))), inputs)


def _sigmoid(total: Array) -> Array:
    return 0.5 + 0.5 * jnp.tanh(GAIN * total)


@jax.jit
def _written_out(inputs: Array, weights: Array) -> Array:
    """Work on single numbers, so that a population fills vector registers across its members."""
    rows, count = [jnp.unstack(row) for row in jnp.unstack(weights)], len(inputs)
    sources = list(zip(jnp.unstack(inputs), rows, strict=False))

    def total(target: int) -> Array:
        return sum((value * row[target] for value, row in sources), rows[count][target])

    for unit, row in enumerate(rows[count + 1 :]):
        sources.append((_sigmoid(total(unit)), row))
    return GAIN * jnp.stack([total(t) for t in range(len(rows) - count - 1, len(rows[0]))])
