"""Connect Four and Hex in plain arrays, in the several ways that people write them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.signal import convolve2d

import jaxai

ROWS, COLUMNS, SIDE = 6, 7, 7

_SHAPES = [np.ones((1, 4)), np.ones((4, 1)), np.eye(4), np.eye(4)[::-1]]
_CELLS = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
_LINES = np.array(
    [
        window[shape > 0]
        for shape in _SHAPES
        for row in np.lib.stride_tricks.sliding_window_view(_CELLS, shape.shape)
        for window in row
    ]
)
_LINE_MATRIX = (_CELLS.ravel() == _LINES[..., None]).any(1).astype(np.float32)
_NEIGHBOURS = np.float32([[0, 1, 1], [1, 1, 1], [1, 1, 0]])


class Board(NamedTuple):
    """A cell is 0 if it is empty, and else its owner's number plus 1."""

    cells: jax.Array
    mover: jax.Array
    over: jax.Array


class _BoardGame(jaxai.Environment):
    num_players = 2
    return_range = (-1.0, 1.0)

    def done(self, state: Board) -> jax.Array:
        return state.over

    def player(self, state: Board) -> jax.Array:
        return state.mover

    def observe(self, state: Board) -> jax.Array:
        return state.cells.ravel().astype(jnp.float32)

    def after(self, state: Board, cells: jax.Array, won: jax.Array) -> tuple[Board, jax.Array]:
        rewards = jnp.where(jnp.arange(2) == state.mover, 1.0, -1.0) * won
        return Board(cells, 1 - state.mover, won | (cells != 0).all()), rewards


class ConnectFour(_BoardGame):
    """`lines` says how four in a row are found: by a gather, a product or convolve2d."""

    lines: str = "gather"

    actions = tuple("1234567")
    features = jaxai.Features(*(f"cell_{cell}" for cell in range(ROWS * COLUMNS)))
    max_steps = ROWS * COLUMNS

    def init(self, key: jax.Array) -> Board:
        return Board(jnp.zeros((ROWS, COLUMNS), jnp.int32), jnp.int32(0), jnp.bool_(False))

    def legal(self, state: Board) -> jax.Array:
        return state.cells[-1] == 0

    def transition(self, state: Board, action: jax.Array, key: Any) -> tuple[Board, jax.Array]:
        row = (state.cells[:, action] != 0).sum()
        cells = state.cells.at[row, action].set(state.mover + 1)
        mine = cells == state.mover + 1
        if self.lines == "gather":
            won = mine.ravel()[_LINES].all(1).any()
        elif self.lines == "product":
            won = (_LINE_MATRIX @ mine.ravel().astype(jnp.float32) == 4).any()
        else:
            counts = [convolve2d(mine.astype(jnp.float32), shape, "valid") for shape in _SHAPES]
            won = jnp.stack([(count == 4).any() for count in counts]).any()
        return self.after(state, cells, won)


class Hex(_BoardGame):
    """Player 0 joins top and bottom. `flood` says how a group grows: by shifts or convolve2d."""

    flood: str = "shifts"

    actions = tuple(f"{column}{row + 1}" for row in range(SIDE) for column in "abcdefg")
    features = jaxai.Features(*actions)
    max_steps = SIDE * SIDE

    def init(self, key: jax.Array) -> Board:
        return Board(jnp.zeros((SIDE, SIDE), jnp.int32), jnp.int32(0), jnp.bool_(False))

    def legal(self, state: Board) -> jax.Array:
        return state.cells.ravel() == 0

    def transition(self, state: Board, action: jax.Array, key: Any) -> tuple[Board, jax.Array]:
        cells = state.cells.at[action // SIDE, action % SIDE].set(state.mover + 1)
        mine = jnp.where(state.mover == 0, cells, cells.T) == state.mover + 1

        def grow(flood: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            reached = self.touching(flood[0]) & mine
            return reached, (reached != flood[0]).any()

        top = mine & (jnp.arange(SIDE) == 0)[:, None]
        reached, _ = lax.while_loop(lambda flood: flood[1], grow, (top, jnp.bool_(True)))
        return self.after(state, cells, reached[-1].any())

    def touching(self, group: jax.Array) -> jax.Array:
        """Return a group's cells and their neighbours."""
        if self.flood == "convolve2d":
            return convolve2d(group.astype(jnp.float32), _NEIGHBOURS, "same") > 0
        padded = jnp.pad(group, 1)
        for row, column in np.argwhere(_NEIGHBOURS):
            group |= padded[row : row + SIDE, column : column + SIDE]
        return group
