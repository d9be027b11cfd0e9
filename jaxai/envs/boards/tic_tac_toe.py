"""Tic-tac-toe on bitboards: bit 0 is the top left cell, and bit 8 the bottom right."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import Rewards, declared
from jaxai.core.execution import prng
from jaxai.envs.boards.stones import StoneGame, cell_features
from jaxai.envs.boards.symmetries import SQUARE, of_cells

_CELLS = 9
_FULL = 0o777
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


class Grid(NamedTuple):
    """The stones of the player to move and of the opponent."""

    mover: UInt32[Array, ""]
    other: UInt32[Array, ""]
    over: Bool[Array, ""]


class TicTacToe(StoneGame):
    """Three in a row on a 3 by 3 board. A move is a cell, 1 to 9, row by row from the top left."""

    actions = tuple("123456789")
    features = cell_features([f"cell_{name}" for name in actions])
    max_steps = _CELLS
    observation_shape = declared(lambda self: (3, 3))
    symmetries = declared(lambda self: of_cells((3, 3), _CELLS, SQUARE))

    def init(self, key: PRNGKeyArray) -> Grid:
        return Grid(jnp.uint32(0), jnp.uint32(0), jnp.bool_(False))

    def transition(self, state: Grid, action: Int[Array, ""], key: Any) -> tuple[Grid, Rewards]:
        mine = state.mover | (jnp.uint32(1) << action.astype(jnp.uint32))
        lines = np.array(_LINES, np.uint32)
        won = (mine & lines == lines).any()
        return Grid(state.other, mine, won | (mine | state.other == _FULL)), self.payout(state, won)

    def done(self, state: Grid) -> Bool[Array, ""]:
        return state.over

    def player(self, state: Grid) -> Int[Array, ""]:
        return lax.population_count(state.mover | state.other).astype(jnp.int32) & 1

    def legal(self, state: Grid) -> Bool[Array, "9"]:
        return ~_cells(state.mover | state.other)

    def random_action(self, state: Grid, bits: UInt32[Array, ""]) -> Int[Array, ""]:
        return prng.pick_bit(bits, (state.mover | state.other) ^ _FULL, _CELLS)

    def stones(self, state: Grid) -> Bool[Array, "2 3 3"]:
        return jnp.stack([_cells(state.mover), _cells(state.other)]).reshape(2, 3, 3)


def _cells(stones: UInt32[Array, ""]) -> Bool[Array, "9"]:
    return (stones >> jnp.arange(_CELLS, dtype=jnp.uint32)) & 1 == 1
