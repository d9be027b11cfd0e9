"""Connect Four on bitboards.

A column is a byte, with its bottom cell in the lowest bit. Its top two bits stay clear, so no line
wraps into the next column. Columns 1-4 fill a left word and 5-7 a right one, which spares users
JAX's 64-bit mode.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import Rewards, declared
from jaxai.core.execution import prng
from jaxai.envs.boards.stones import StoneGame, cell_features
from jaxai.envs.boards.symmetries import of_columns

Word = UInt32[Array, ""]

_COLUMNS, _ROWS = 7, 6
_LEFT_COLUMNS = 4
_STRIDES = (1, 7, 8, 9)  # up, down and right, right, up and right


class Stones(NamedTuple):
    """A set of cells."""

    left: Word
    right: Word

    def __or__(self, other: "Stones") -> "Stones":
        return Stones(self.left | other.left, self.right | other.right)


class Board(NamedTuple):
    """The stones of the player to move and of the opponent."""

    mover: Stones
    other: Stones
    over: Bool[Array, ""]


class ConnectFour(StoneGame):
    """Four in a row on an upright board of 7 columns and 6 rows. A move is a column, 1 to 7."""

    actions = tuple("1234567")
    features = cell_features(
        [f"column_{c + 1}_row_{_ROWS - r}" for r in range(_ROWS) for c in range(_COLUMNS)]
    )
    max_steps = _COLUMNS * _ROWS
    observation_shape = declared(lambda self: (_ROWS, _COLUMNS))
    symmetries = declared(lambda self: of_columns(self.observation_shape))

    def init(self, key: PRNGKeyArray) -> Board:
        none = Stones(jnp.uint32(0), jnp.uint32(0))
        return Board(none, none, jnp.bool_(False))

    def transition(self, state: Board, action: Int[Array, ""], key: Any) -> tuple[Board, Rewards]:
        mine = state.mover | _landing_cell(state.mover | state.other, action.astype(jnp.uint32))
        won, filled = _has_four(mine), mine | state.other
        full = (filled.left == 0x3F3F3F3F) & (filled.right == 0x3F3F3F)
        return Board(state.other, mine, won | full), self.payout(state, won)

    def done(self, state: Board) -> Bool[Array, ""]:
        return state.over

    def player(self, state: Board) -> Int[Array, ""]:
        filled = state.mover | state.other
        return lax.population_count(filled.left ^ filled.right).astype(jnp.int32) & 1

    def legal(self, state: Board) -> Bool[Array, "7"]:
        return (_open_columns(state) >> np.arange(_COLUMNS, dtype=np.uint32)) & 1 == 1

    def random_action(self, state: Board, bits: Word) -> Int[Array, ""]:
        return prng.pick_bit(bits, _open_columns(state), _COLUMNS)

    def stones(self, state: Board) -> Bool[Array, "2 6 7"]:
        return jnp.stack([_cells(state.mover), _cells(state.other)])

    def draw(self, state: Board) -> str:
        return f"{super().draw(state)}\n{' '.join(self.actions)}"

    def paint(self, state: Board, axes: Any) -> None:
        super().paint(state, axes)
        for column, name in enumerate(self.actions):
            axes.text(column + 0.5, _ROWS + 0.1, name, ha="center", va="top")


def _landing_cell(filled: Stones, column: Word) -> Stones:
    # Adding a column's bottom bit carries up to its first empty cell.
    bottom = jnp.uint32(1) << (column % _LEFT_COLUMNS * 8)
    on_left = column < _LEFT_COLUMNS
    left = filled.left + jnp.where(on_left, bottom, 0)
    right = filled.right + jnp.where(on_left, 0, bottom)
    return Stones(left & ~filled.left, right & ~filled.right)


def _has_four(stones: Stones) -> Bool[Array, ""]:
    found = jnp.uint32(0)
    for stride in _STRIDES:
        left, right = stones
        for distance in (stride, 2 * stride):  # pairs of stones, then pairs of pairs
            left &= (left >> distance) | (right << (32 - distance))
            right &= right >> distance
        found |= left | right
    return found != 0


def _open_columns(board: Board) -> Word:
    """Return a bit for each column that has room."""
    filled = board.mover | board.other
    tops = ((filled.left >> 5) & 0x01010101) | ((filled.right >> 1) & 0x101010)
    # The product gathers bit 0 of byte i into bit 24 + i, and bit 4 into bit 28 + i.
    return ~((tops * 0x01020408) >> 24) & 0x7F


def _cells(stones: Stones) -> Bool[Array, "6 7"]:
    row, column = np.indices((_ROWS, _COLUMNS), np.uint32)
    words = jnp.where(column < _LEFT_COLUMNS, stones.left, stones.right)
    return (words >> (column % _LEFT_COLUMNS * 8 + _ROWS - 1 - row)) & 1 == 1
