"""Work on a large NumPy table where it lies, with a thread for each device."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from jaxai.core.execution import devices

# Rows go through in blocks of a few sizes, so that a new row count seldom compiles.
SMALL_BLOCK = 1 << 10
VALUES_A_BLOCK = 1 << 20
_ALIGNMENT = 16  # values, or 64 bytes
_LEAST_ROWS_FOR_THREADS = 50_000


def are_read_in_place() -> bool:
    """Return whether compiled code can read the host's arrays without a copy."""
    return devices.on_cpu()


def in_threads(function: Callable[[Any], Any], items: Iterable[Any], rows: int) -> list[Any]:
    """Map over items, with a thread for each device if there are enough rows to pay for it."""
    if rows < _LEAST_ROWS_FOR_THREADS or jax.local_device_count() == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(jax.local_device_count()) as pool:
        return list(pool.map(function, items))


def map_blocks(
    function: Callable[[np.ndarray, int, Any], Int[Array, " rows"]],
    values: Float[np.ndarray, "rows width"],
) -> Int[np.ndarray, " rows"]:
    """Return a whole number for each row, from `function(flat, rows, offset)` for each block.

    A block's rows lie end to end in `flat`, from `offset` on.
    """
    rows, width = values.shape
    large = max(SMALL_BLOCK, min(1 << 16, VALUES_A_BLOCK >> (width - 1).bit_length()))
    length = large if 4 * rows > large else SMALL_BLOCK
    flat, window = values.reshape(-1), length * width + _ALIGNMENT
    if len(flat) < window:
        flat = np.concatenate([flat, np.zeros(window - len(flat), np.float32)])
    found = np.empty(max(rows, length), np.int32)

    def block(start: int) -> None:
        # JAX copies an array unless it starts at an aligned address, so a window reaches back to
        # one. The last block overlaps the one before it, so that nothing is copied to be padded.
        first = min(start, len(found) - length)
        begin = first * width - flat[first * width :].ctypes.data // flat.itemsize % _ALIGNMENT
        begin = max(0, min(begin, len(flat) - window))
        some = function(flat[begin : begin + window], length, np.int32(first * width - begin))
        found[start : first + length] = np.asarray(some)[start - first :]

    in_threads(block, range(0, rows, length), rows)
    return found[:rows]
