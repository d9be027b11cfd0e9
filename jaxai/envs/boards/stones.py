"""What games share in which two players take turns to put stones on a grid."""

import abc
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxai.core.environment import Environment, Rewards, State
from jaxai.core.features import Feature, Features

EMPTY, MINE, THEIRS = range(3)
_MARKS = (".", "X", "O")
COLOURS = ("#ffffff", "#d1495b", "#edae49")
BOARD_COLOUR = "#30638e"


def cell_features(names: list[str]) -> Features:
    """Return a feature for each cell, as the player to move sees it."""
    return Features(*(Feature(name, labels=("empty", "mine", "theirs")) for name in names))


def polygons(axes: Any, centres: np.ndarray, corners: int, radius: float, colours: Any) -> None:
    """Draw regular polygons, all at once since that is several times quicker."""
    from matplotlib.collections import PolyCollection

    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    outlines = centres[:, None] + radius * np.stack([np.sin(angles), np.cos(angles)], axis=1)
    axes.add_collection(PolyCollection(list(outlines), facecolors=colours, linewidths=0))


class StoneGame(Environment):
    """A win pays 1 and costs the loser 1. Player 0 moves first, and is drawn as X or in red."""

    num_players = 2
    return_range = (-1.0, 1.0)

    @abc.abstractmethod
    def stones(self, state: State) -> Bool[Array, "2 rows columns"]:
        """Return the cells of the player to move, then the opponent's, with the top row first."""

    def payout(self, state: State, won: Bool[Array, ""]) -> Rewards:
        """Return the rewards of a move from `state`."""
        return jnp.where(won, jnp.where(jnp.arange(2) == self.player(state), 1.0, -1.0), 0.0)

    def observe(self, state: State) -> Float[Array, " cells"]:
        """Return each cell, row by row from the top: 0 is empty, 1 mine and 2 theirs."""
        mine, theirs = self.stones(state)
        return (mine * MINE + theirs * THEIRS).astype(jnp.float32).ravel()

    def draw(self, state: State) -> str:
        """Return the board as text."""
        return "\n".join(" ".join(_MARKS[cell] for cell in row) for row in self._owners(state))

    def paint(self, state: State, axes: Any) -> None:
        """Draw the board on matplotlib axes."""
        owners = self._owners(state)
        rows, columns = owners.shape
        axes.fill([0, columns, columns, 0], [0, 0, rows, rows], color=BOARD_COLOUR)
        centres = np.array(list(np.ndindex(rows, columns)))[:, ::-1] + 0.5
        polygons(axes, centres, 48, 0.4, np.array(COLOURS)[owners.ravel()])
        axes.set_title("Player 0 is red, and player 1 yellow", fontsize=9)
        axes.set(xlim=(0, columns), ylim=(rows, 0), aspect="equal")

    def _owners(self, state: State) -> Int[np.ndarray, "rows columns"]:
        """Return 0 for an empty cell, and else the owner's number plus 1."""
        first, second = np.roll(self.stones(state), int(self.player(state)), axis=0)
        return first + 2 * second
