"""A sparse matrix whose product needs no scatter, which on a GPU would add in any order."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int

from jaxai.core import pytrees

_MOST_PADDING = 3  # slots for each entry and row
_PIECE = 8


class Sparse(NamedTuple):
    """Rows that are padded to one length. If a few are long, one matrix sums another's pieces."""

    columns: Int[Array, "slots rows"]
    values: Float[Array, "slots rows"]
    then: "Sparse | None"

    def times(self, vector: Float[Array, " columns"]) -> Float[Array, " rows"]:
        """Return the product with a vector of finite numbers."""
        sums = (self.values * pytrees.take(vector, self.columns)).sum(0)
        return sums if self.then is None else self.then.times(sums)


def sparse(
    rows: Int[np.ndarray, " entries"],
    columns: Int[np.ndarray, " entries"],
    values: Float[np.ndarray, " entries"] | float,
    height: int,
) -> Sparse:
    """Return the matrix that has these entries, and `height` rows."""
    order, lengths = np.argsort(rows, stable=True), np.bincount(rows, minlength=height)
    rows, width, then = rows[order], int(lengths.max(initial=0)), None
    slots = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    if width > _PIECE and width * height > _MOST_PADDING * (len(rows) + height):
        pieces = -(-lengths // _PIECE)
        owners = np.arange(height).repeat(pieces)
        then = sparse(owners, np.arange(len(owners)), 1.0, height)
        rows = (pieces.cumsum() - pieces)[rows] + slots // _PIECE
        slots, width, height = slots % _PIECE, _PIECE, len(owners)
    places, weights = np.zeros((width, height), np.int32), np.zeros((width, height), np.float32)
    places[slots, rows] = columns[order]
    weights[slots, rows] = np.broadcast_to(values, len(order))[order]
    return Sparse(places, weights, then)  # type: ignore[arg-type]
