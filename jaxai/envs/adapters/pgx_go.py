"""pgx's Go, with moves as the Go Text Protocol writes them."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from jaxai.core.environment import State
from jaxai.core.notation import Notation
from jaxai.envs.adapters.pgx_board import PgxBoard
from jaxai.envs.boards.stones import polygons

_LETTERS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
_WOOD, _LINES = "#dcb35c", "#3b2f17"


class PgxGo(PgxBoard):
    """Black is drawn as X and White as O. Action 0 is the top left point, as pgx draws it."""

    colours = ("Black", "White")
    letters = _LETTERS

    @staticmethod
    def fits(name: str, shape: tuple[int, ...], actions: int) -> bool:
        """Return whether a game's id, observation and number of actions are those of pgx's Go."""
        size = shape[0] if len(shape) == 3 else 0
        square = shape[:2] == (size, size) and actions == size**2 + 1
        return name == f"go_{size}x{size}" and square and size <= len(_LETTERS)

    @property
    def notation(self) -> Notation:
        return _notation(self.size)

    def colour(self, state: State) -> int:
        return int(np.asarray(state.observation)[0, 0, -1])

    def marks(self, state: State) -> list[list[str]]:
        return np.array(list(".XO"))[self._stones(state)].tolist()

    def paint(self, state: State, axes: Any) -> None:
        last, stones = self.size - 1, self._stones(state)[::-1].T
        low, high = -0.5, last + 0.5
        axes.fill([low, high, high, low], [low, low, high, high], color=_WOOD, zorder=0)
        for lines in (axes.hlines, axes.vlines):
            lines(range(self.size), 0, last, color=_LINES, linewidth=0.6, zorder=0.5)
        polygons(axes, np.argwhere(stones), 48, 0.47, "#111111")
        polygons(axes, np.argwhere(stones == 2), 48, 0.43, "#ffffff")
        self.paint_frame(state, axes)

    def _stones(self, state: State) -> Int[np.ndarray, "rows columns"]:
        """Return 1 for Black and 2 for White. The first planes are the mover's and the other's."""
        seen, colour = np.asarray(state.observation, int), self.colour(state)
        return seen[..., colour] + 2 * seen[..., 1 - colour]


@functools.cache
def _notation(size: int) -> Notation:
    points = [f"{letter}{row}" for row in range(size, 0, -1) for letter in _LETTERS[:size]]
    return Notation(
        names=(*points, "pass"),
        indices=lambda state: jnp.arange(size**2 + 1, dtype=jnp.int16),
        advice=f"Write a point from A1 to {points[size - 1]}, with no column I, or `pass`.",
    )
