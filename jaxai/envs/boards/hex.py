"""Hex on a board of any size, in plain arrays.

Each stone holds its group's label, and a move gives one label to all the groups that it touches.
So no step needs a flood fill. The four sides count as stones that are there from the start.
"""

import functools
import itertools
import string
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Rewards, declared
from jaxai.core.errors import require_count
from jaxai.core.features import Feature, Features
from jaxai.envs.boards import stones
from jaxai.envs.boards.stones import StoneGame, cell_features
from jaxai.envs.boards.symmetries import HALF_TURN, of_cells

MOST_SIZE = 100

_TOP, _BOTTOM, _LEFT, _RIGHT = range(-4, 0)
_STEPS = np.array([(-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)])


class Groups(NamedTuple):
    """A label for each cell and then each side: positive for player 0, and 0 if it is empty."""

    labels: Int[Array, " places"]
    moves: Int[Array, ""]


class Hex(StoneGame):
    """Player 0 joins the top and the bottom, and player 1 the left and the right, with no swap.

    A move is a column's letter and a row's number, from `a1` at the top left.
    """

    size: int = 11

    observation_shape = declared(lambda self: (self.size, self.size))
    global_features = declared(lambda self: 1)
    symmetries = declared(lambda self: of_cells(self.observation_shape, self.size**2, HALF_TURN, 1))

    def __post_init__(self) -> None:
        require_count("size", self.size, 1, MOST_SIZE)

    @property
    def actions(self) -> tuple[str, ...]:
        return _names(self.size)

    @property
    def features(self) -> Features:
        return _features(self.size)

    @property
    def max_steps(self) -> int:
        return self.size**2

    def init(self, key: PRNGKeyArray) -> Groups:
        return Groups(jnp.pad(jnp.int32([1, 2, -1, -2]), (self.size**2, 0)), jnp.int32(0))

    def transition(self, state: Groups, action: Int[Array, ""], key: Any) -> tuple[Groups, Rewards]:
        sign = 1 - 2 * self.player(state)
        around = state.labels[jnp.asarray(_neighbours(self.size))[action]]
        joined = jnp.arange(len(state.labels)) == action
        for label in around:
            joined |= (state.labels == label) & (sign * label > 0)
        after = Groups(jnp.where(joined, sign * (state.moves + 3), state.labels), state.moves + 1)
        return after, self.payout(state, self.done(after))

    def done(self, state: Groups) -> Bool[Array, ""]:
        labels = state.labels
        return (labels[_TOP] == labels[_BOTTOM]) | (labels[_LEFT] == labels[_RIGHT])

    def player(self, state: Groups) -> Int[Array, ""]:
        return state.moves & 1

    def legal(self, state: Groups) -> Bool[Array, " cells"]:
        return state.labels[:_TOP] == 0

    def transposition_key(self, state: Groups) -> Groups:
        """Return the stones alone, since the groups' labels depend on the order of the moves."""
        return state._replace(labels=jnp.sign(state.labels))

    def stones(self, state: Groups) -> Bool[Array, "2 rows columns"]:
        own = state.labels[:_TOP].reshape(self.size, self.size) * (1 - 2 * self.player(state))
        return jnp.stack([own > 0, own < 0])

    def observe(self, state: Groups) -> Float[Array, " features"]:
        """Return the cells, and then which sides the player to move must join."""
        return jnp.append(super().observe(state), jnp.float32(self.player(state)))

    def draw(self, state: Groups) -> str:
        """Return the board as a rhombus of text."""
        letters, width = " ".join(name[-1] for name in _letters(self.size)), len(str(self.size))
        rows = enumerate(super().draw(state).splitlines())
        lines = [f"{' ' * number}{number + 1:>{width}} {row}" for number, row in rows]
        return "\n".join([f"{' ' * width}{letters}", *lines])

    def paint(self, state: Groups, axes: Any) -> None:
        """Draw the board on matplotlib axes."""
        last, cells = self.size - 1, np.array(list(np.ndindex(self.size, self.size)))
        sides = np.array(list(itertools.product((-1, self.size), range(self.size))))
        for places, radius, colours in (
            (sides, 0.2, stones.COLOURS[1]),
            (sides[:, ::-1], 0.2, stones.COLOURS[2]),
            (cells, 0.62, stones.BOARD_COLOUR),
            (cells, 0.5, np.array(stones.COLOURS)[self._owners(state).ravel()]),
        ):
            stones.polygons(axes, places @ [[0.5, 3**0.5 / 2], [1, 0]], 6, radius, colours)
        axes.set_title("Player 0 is red, and player 1 yellow", fontsize=9)
        axes.set(xlim=(-1.5, 1.5 * last + 1.5), ylim=(0.87 * last + 1.3, -1.3), aspect="equal")


def _letters(size: int) -> list[str]:
    """Name the columns as a spreadsheet does: a to z, and then aa."""
    pairs = itertools.product(["", *string.ascii_lowercase], string.ascii_lowercase)
    return ["".join(pair) for pair in itertools.islice(pairs, size)]


@functools.cache
def _names(size: int) -> tuple[str, ...]:
    return tuple(f"{letter}{row + 1}" for row in range(size) for letter in _letters(size))


@functools.cache
def _features(size: int) -> Features:
    sides = Feature("joins", labels=("top_and_bottom", "left_and_right"))
    return Features(*cell_features(list(_names(size))), sides)


def _neighbours(size: int) -> Int[np.ndarray, "cells 6"]:
    rows, columns = np.moveaxis(np.array(list(np.ndindex(size, size)))[:, None] + _STEPS, -1, 0)
    beyond = [rows < 0, rows == size, columns < 0, columns == size]
    sides = [size**2 + 4 + side for side in (_TOP, _BOTTOM, _LEFT, _RIGHT)]
    return np.select(beyond, sides, rows * size + columns).astype(np.int32)
