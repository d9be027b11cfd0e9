"""The symmetries of rectangular boards."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from jaxai.core.features import Symmetry

Turn = Callable[[np.ndarray], np.ndarray]


def _half_turn(board: np.ndarray) -> np.ndarray:
    return board[::-1, ::-1]


def _transposed(board: np.ndarray) -> np.ndarray:
    return board.swapaxes(0, 1)


HALF_TURN: tuple[Turn, ...] = (_half_turn,)
DIAGONALS: tuple[Turn, ...] = (_half_turn, _transposed, lambda b: _half_turn(_transposed(b)))
SQUARE: tuple[Turn, ...] = (*DIAGONALS, np.fliplr, np.flipud, np.rot90, lambda b: np.rot90(b, -1))


def of_cells(
    shape: tuple[int, ...], actions: int, turns: Iterable[Turn], global_features: int = 0
) -> tuple[Symmetry, ...]:
    """Return the symmetries of a game with an action for each cell, and then any others."""

    def order(turn: Turn, board: np.ndarray, others: int) -> np.ndarray:
        return np.append(turn(board), board.size + np.arange(others))

    places, cells = _numbered(shape), _numbered(shape[:2])
    return tuple(
        Symmetry(order(turn, places, global_features), order(turn, cells, actions - cells.size))
        for turn in turns
    )


def of_columns(shape: tuple[int, ...]) -> tuple[Symmetry, ...]:
    """Return the mirror image of a game with an action for each column."""
    return (Symmetry(np.fliplr(_numbered(shape)), np.arange(shape[1])[::-1]),)


def _numbered(shape: tuple[int, ...]) -> np.ndarray:
    return np.arange(math.prod(shape)).reshape(shape)
