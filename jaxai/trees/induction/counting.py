"""The histogram that a split is chosen from: the sums over the rows in each bin."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxai.core.execution import placement
from jaxai.trees.induction.bins import Bins, Part

# A call's shapes depend on neither the rows nor the nodes, so one program serves every level.
ROOM = 1 << 17
_CODES_A_CALL = 1 << 20
_MOST_ROWS_A_CALL = 1 << 16
_ROWS_A_TURN = 256


def count(bins: Bins, parts: Sequence[Part]) -> Float[np.ndarray, "channels parts cells"]:
    """Return a histogram for each part."""
    # A row adds to one action's channel, or for regression to all, which then lie side by side.
    apart, together = (bins.channels, 1) if bins.targets is None else (1, bins.channels)
    size, features = apart * len(parts) * bins.cells, len(bins.sizes)
    room = max(ROOM // together, 1 << (size - 1).bit_length())
    turns = min(_CODES_A_CALL // features, _MOST_ROWS_A_CALL) // _ROWS_A_TURN
    length = max(turns, 1) * _ROWS_A_TURN
    rows, weights = Part.join(parts) if len(parts) > 1 else parts[0]
    own_starts = np.arange(len(parts), dtype=np.int32) * np.int32(bins.cells)
    places = np.repeat(own_starts, [len(part.rows) for part in parts])
    if bins.targets is None:
        places += bins.examples.labels.take(rows) * np.int32(len(parts) * bins.cells)

    def padded(some: np.ndarray) -> np.ndarray:
        if len(some) == length:
            return some
        block = np.zeros((length, *some.shape[1:]), some.dtype)
        block[: len(some)] = some
        return block

    # In 64 bits, sums of fractions are near enough for ties not to depend on the order of rows.
    total = np.zeros((together, size))
    with jax.enable_x64(True), placement.on_host():
        for start in range(0, len(rows), length):
            block = slice(start, start + length)
            codes = bins.by_row.take(rows[block], axis=0)
            added = weights[block]
            if bins.targets is not None:
                products = bins.targets.take(rows[block], axis=0) * added[:, None]
                added = np.column_stack([added, products])
            arrays = map(padded, (codes, places[block], added))
            total += np.asarray(_histogram(room, len(codes), bins.starts, *arrays))[:size].T
    return total.reshape(bins.channels, len(parts), bins.cells)


@functools.partial(jax.jit, static_argnums=0)
def _histogram(
    room: int,
    rows: Int[Array, ""],
    starts: Int[Array, " features"],
    codes: Int[Array, "length features"],
    places: Int[Array, " length"],
    weights: Float[Array, " length *channels"],
) -> Float[Array, " room *channels"]:
    step = _ROWS_A_TURN

    def add(turn: Array, histogram: Array) -> Array:
        code, place, weight = (
            lax.dynamic_slice_in_dim(array, turn * step, step, allow_negative_indices=False)
            for array in (codes, places, weights)
        )
        cells = histogram.at[place[:, None] + starts + code]
        return cells.add(weight[:, None], mode="promise_in_bounds", wrap_negative_indices=False)

    empty = jnp.zeros((room, *weights.shape[1:]), weights.dtype)
    return lax.fori_loop(0, (rows + step - 1) // step, add, empty)
