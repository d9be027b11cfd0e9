"""pgx's chess and Gardner's minichess, with moves as the Universal Chess Interface writes them."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxai.core.environment import State
from jaxai.core.notation import Notation
from jaxai.envs.adapters import pgx_fen
from jaxai.envs.adapters.pgx_board import PgxBoard, first_state
from jaxai.envs.adapters.pgx_fen import FILES, PIECES

_LAYOUTS = {"chess": ((8, 8, 119), 64 * 73), "gardner_chess": ((5, 5, 115), 25 * 49)}
_PAWN_PLANE, _COLOUR_PLANE = 0, 112
_KNIGHT_STEPS = ((-2, -1), (-2, 1), (-1, -2), (-1, 2), (2, -1), (2, 1), (1, -2), (1, 2))
_FIGURES = dict(zip(PIECES + PIECES.lower(), "♙♘♗♖♕♔♟♞♝♜♛♚", strict=True))
_DARK, _LIGHT = "#b58863", "#f0d9b5"


class PgxChess(PgxBoard):
    """White's pieces are drawn as capitals, at the bottom."""

    colours = ("White", "Black")
    letters = FILES

    @staticmethod
    def fits(name: str, shape: tuple[int, ...], actions: int) -> bool:
        """Return whether a game's id, observation and number of actions are those of chess."""
        return _LAYOUTS.get(name) == (shape, actions)

    @property
    def notation(self) -> Notation:
        return _notation(self.size)

    def parse(self, position: str) -> State:
        """Read `start`, a list of moves, or in full chess, a FEN."""
        if self.notation.position_format and pgx_fen.is_meant(position):
            return pgx_fen.state_of(self.game, first_state(self), position)
        return super().parse(position)

    def colour(self, state: State) -> int:
        return int(np.asarray(state.observation)[0, 0, _COLOUR_PLANE])

    def marks(self, state: State) -> list[list[str]]:
        # The mover's six kinds of piece come first, and the mover sits at the bottom.
        seen, letters = np.asarray(state.observation)[..., :12], PIECES + PIECES.lower()
        if self.colour(state):
            seen, letters = seen[::-1], letters.swapcase()
        return np.where(seen.any(-1), np.array(list(letters))[seen.argmax(-1)], ".").tolist()

    def paint(self, state: State, axes: Any) -> None:
        from matplotlib.collections import PathCollection
        from matplotlib.colors import ListedColormap

        edges, shades = np.arange(self.size + 1) - 0.5, np.indices((self.size,) * 2).sum(0) % 2
        axes.pcolormesh(edges, edges, shades, cmap=ListedColormap([_DARK, _LIGHT]))
        shapes, fills = [], []
        for (rank, file), mark in np.ndenumerate(np.array(self.marks(state))[::-1]):
            # A white piece's glyph is only an outline, so the solid one goes under it.
            layers = [(mark.lower(), "#ffffff")] * mark.isupper() + [(mark, "#111111")]
            for letter, fill in layers if mark != "." else ():
                shapes.append(_glyph(_FIGURES[letter], file, rank))
                fills.append(fill)
        axes.add_collection(PathCollection(shapes, facecolors=fills, linewidths=0))
        self.paint_frame(state, axes)


@functools.cache
def _glyph(figure: str, x: int, y: int) -> Any:
    """Return a figure as a path in the board's units, so that it scales with the board."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    path = TextPath((0, 0), figure, size=1.05, prop=FontProperties(family="DejaVu Sans"))
    return Affine2D().translate(x - 0.47, y - 0.38).transform_path(path)


def _steps(size: int) -> list[tuple[int, int, str]]:
    """Return a square's actions in pgx's order: files right, ranks forward, and any promotion."""
    lengths = [length for length in range(1 - size, size) if length]
    lines = [(x * n, y * n) for x, y in ((0, 1), (1, 0), (1, 1), (1, -1)) for n in lengths]
    underpromotions = [(x, 1, piece) for piece in "rbn" for x in (0, 1, -1)]
    return underpromotions + [(x, y, "") for x, y in (*lines, *_KNIGHT_STEPS)]


@functools.cache
def _notation(size: int) -> Notation:
    steps, places = _steps(size), dict[str, int]()
    # By colour, by whether a pawn moves, and then as pgx numbers actions: from the mover's side.
    table = np.full((2, 2, size, size, len(steps)), -1, np.int16)
    for colour, pawn, file, rank in np.ndindex(table.shape[:-1]):
        ranks = range(size, 0, -1) if colour else range(1, size + 1)
        for number, (x, y, piece) in enumerate(steps):
            promotes = rank == size - 2 and y == 1 and abs(x) <= 1
            if 0 <= file + x < size and 0 <= rank + y < size and (promotes or not piece):
                squares = f"{FILES[file]}{ranks[rank]}{FILES[file + x]}{ranks[rank + y]}"
                name = squares + (piece or "q" * (promotes and pawn))
                table[colour, pawn, file, rank, number] = places.setdefault(name, len(places))

    @jax.jit
    def indices(seen: Float[Array, "rows files planes"]) -> Int[Array, " actions"]:
        others, pawns = jnp.where(seen[0, 0, _COLOUR_PLANE] > 0, table[1], table[0])
        return jnp.where(seen[::-1, :, _PAWN_PLANE].T[..., None] > 0, pawns, others).ravel()

    def of_state(state: State) -> Int[Array, " actions"]:
        return indices(state.observation)

    if size < len(FILES):
        advice = "Write a move's two squares, as in b2b3, with a piece to promote, as in b4b5q."
        return Notation(tuple(places), of_state, advice)
    advice = "Write a move's two squares, as in e2e4, e1g1 to castle, or e7e8q to promote."
    return Notation(tuple(places), of_state, advice, "fen", pgx_fen.IN_A_LINE)
