"""Chess positions in Forsyth-Edwards Notation, as pgx's states.

pgx's own reader checks nothing, and leaves the opening position in the history, where it counts
toward a repetition.
"""

import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jaxai.core import pytrees
from jaxai.core.environment import State
from jaxai.core.errors import InputError, quote

PIECES, FILES = "PNBRQK", "abcdefgh"

# Loose, so that a mistyped FEN gets a message about the whole of it.
IN_A_LINE = re.compile(r"\w+(/\w+){7} +[wb]( +[^\s;,|]+){2}( +\d+ +\d+(?![^\s;,|]))?")

_RANK = re.compile(r"[pnbrqkPNBRQK1-8]+")
_FIELDS = re.compile(r"(\S+) ([wb]) (-|(?=\S)K?Q?k?q?) (-|[a-h][36])(?: (\d{1,4}) (\d{1,4}))?")
_EXAMPLE = "4k3/8/8/8/8/8/4P3/4K2R w K - 0 1"
_CASTLING = {"K": "h1", "Q": "a1", "k": "h8", "q": "a8"}
_MOST_MOVES = dict(zip(PIECES, (4, 8, 13, 14, 27, 8), strict=True))
_MOST_MOVES_LISTED = 200  # pgx drops any further ones

Squares = dict[str, str]


def is_meant(position: str) -> bool:
    """Return whether a text starts with the ranks of a board rather than with moves."""
    ranks = (position.split() or [""])[0].split("/")
    listed = all(rank.isdigit() for rank in ranks)  # as actions' indices are
    return not listed and len(ranks) > 1 and 2 * sum(map(_is_rank, ranks)) > len(ranks)


def _is_rank(text: str) -> bool:
    return bool(_RANK.fullmatch(text)) and _width(text) == len(FILES)


def _width(rank: str) -> int:
    return sum(int(mark) if mark.isdigit() else 1 for mark in rank)


def state_of(game: Any, start: State, fen: str) -> State:
    """Return a FEN's state, with the players' ids of `start`. The two counters may be left out."""
    if not (fields := _FIELDS.fullmatch(" ".join(fen.split()))):
        raise InputError(
            "A FEN gives the board, the side to move, the castling rights and the en passant "
            f"square, and then any two counters. Write it as in {_EXAMPLE}"
        )
    squares, black, rights, passed = _squares(fields[1]), fields[2] == "b", fields[3], fields[4]
    _require_pieces(squares)
    _require_rights(squares, rights.strip("-"))
    _require_passed_pawn(squares, passed, black)

    # pgx keeps the board file by file, from the mover's side.
    def index(square: str) -> int:
        return 8 * FILES.index(square[0]) + (8 - int(square[1]) if black else int(square[1]) - 1)

    board = np.zeros(64, np.int32)
    for square, piece in squares.items():
        sign = 1 if piece.islower() == black else -1
        board[index(square)] = sign * (PIECES.index(piece.upper()) + 1)
    sides = ("qk", "QK") if black else ("QK", "qk")
    parts = {
        "board": board,
        "color": np.int32(black),
        "castling_rights": np.array([[right in rights for right in side] for side in sides]),
        "en_passant": np.int32(-1 if passed == "-" else index(passed)),
        "halfmove_count": np.int32(fields[5] or 0),
        "fullmove_count": np.int32(fields[6] or 1),
    }
    state, can_take_king = _set_up(game, start, parts)
    if can_take_king:
        raise InputError("The side that isn't to move is in check. Correct the board or the side.")
    return state


def _squares(board: str) -> Squares:
    if len(ranks := board.split("/")) != 8:
        raise InputError(f"The board has {len(ranks)} ranks. Give 8, as in {_EXAMPLE}")
    squares: Squares = {}
    for number, rank in zip(range(8, 0, -1), ranks, strict=True):
        if not _is_rank(rank):
            raise InputError(
                f"Rank {number}, {quote(rank)}, isn't 8 squares. Use the letters {PIECES} for "
                "White, small ones for Black, and a digit for a run of empty squares."
            )
        marks = re.sub(r"\d", lambda run: "." * int(run[0]), rank)
        squares |= {f"{file}{number}": mark for file, mark in zip(FILES, marks, strict=True)}
    return {square: mark for square, mark in squares.items() if mark != "."}


def _require_pieces(squares: Squares) -> None:
    for side, letters in (("White", PIECES), ("Black", PIECES.lower())):
        own = [piece.upper() for piece in squares.values() if piece in letters]
        if own.count("K") != 1 or len(own) > 16:
            raise InputError(f"Give {side} one king, and at most 16 pieces in all.")
        if sum(_MOST_MOVES[piece] for piece in own) > _MOST_MOVES_LISTED:
            raise InputError(
                f"{side}'s pieces could have over {_MOST_MOVES_LISTED} moves, and pgx lists no "
                "more than that. Remove a queen."
            )
    for square, piece in squares.items():
        if piece in "Pp" and square[1] in "18":
            raise InputError(f"A pawn can't stand on {square}. Move or remove it.")


def _require_rights(squares: Squares, rights: str) -> None:
    for right in rights:
        rook, king = _CASTLING[right], f"e{_CASTLING[right][1]}"
        if squares.get(king, "") + squares.get(rook, "") != ("KR" if right.isupper() else "kr"):
            raise InputError(
                f"The castling right {right} needs the king on {king} and its rook on {rook}. "
                "Remove it."
            )


def _require_passed_pawn(squares: Squares, passed: str, black: bool) -> None:
    ranks, pawn = ("234", "P") if black else ("765", "p")
    found = [squares.get(passed[0] + rank) for rank in ranks]
    if passed != "-" and (passed[1] != ranks[1] or found != [None, None, pawn]):
        raise InputError(f"No pawn can just have passed {passed}. Write - for en passant.")


@functools.partial(jax.jit, static_argnums=0)
def _set_up(game: Any, start: State, parts: dict[str, Array]) -> tuple[State, Bool[Array, ""]]:
    from pgx._src.games import chess

    empty = jax.tree.map(jnp.zeros_like, start._x)
    inner = chess._update_history(empty._replace(**parts))
    inner = inner._replace(legal_action_mask=chess._legal_action_mask(inner))
    over = game.game.is_terminal(inner)
    state = start.replace(
        _x=inner,
        current_player=start._player_order[inner.color],
        legal_action_mask=inner.legal_action_mask | over,
        terminated=over,
        rewards=game.game.rewards(inner)[start._player_order],
    )
    state = pytrees.strongly_typed(state.replace(observation=game.observe(state)))
    return state, chess._is_checked(chess._flip(inner))
