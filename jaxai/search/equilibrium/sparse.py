"""A sparse matrix whose product needs no scatter, which on a GPU would add in any order."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxai.core import pytrees

_MOST_PADDING = 4  # slots for each entry


class Sparse(NamedTuple):
    """Blocks of rows, each padded to its longest (sliced ELLPACK)."""

    columns: list[Int[Any, "slots block"]]
    values: list[Float[Any, "slots block"]]
    places: Int[Any, " rows"] | None  # of the rows among the blocks, if there are several

    def times(self, vector: Float[Array, " columns"]) -> Float[Array, " rows"]:
        """Return the product with a vector of finite numbers."""
        blocks = zip(self.columns, self.values, strict=True)
        sums = jnp.concatenate(
            [(values * pytrees.take(vector, at)).sum(0) for at, values in blocks]
        )
        return sums if self.places is None else pytrees.take(sums, self.places)


def sparse(
    rows: Int[np.ndarray, " entries"],
    columns: Int[np.ndarray, " entries"],
    values: Float[np.ndarray, " entries"] | float,
    height: int,
) -> Sparse:
    """Return the matrix that has these entries, and `height` rows."""
    order, lengths = np.argsort(rows, stable=True), np.bincount(rows, minlength=height)
    # The entry after the last is the padding.
    columns = np.append(columns[order], 0).astype(np.int32)
    values = np.append(np.broadcast_to(values, len(order))[order], 0).astype(np.float32)
    starts, widths = lengths.cumsum() - lengths, np.maximum(lengths, 1)
    grades = np.ceil(np.log2(widths) / np.log2(_MOST_PADDING))
    grades *= widths.max() * height > _MOST_PADDING * widths.sum()
    blocks, entries = [np.flatnonzero(grades == grade) for grade in np.unique(grades)], []
    for block in blocks:
        slots = np.arange(widths[block].max())[:, None]
        entries.append(np.where(slots < lengths[block], starts[block] + slots, len(order)))
    places = np.argsort(np.concatenate(blocks)).astype(np.int32) if len(blocks) > 1 else None
    return Sparse([columns[at] for at in entries], [values[at] for at in entries], places)
