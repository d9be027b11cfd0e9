"""Othello on bitboards. A row is a byte, and the top and bottom halves are a word each."""

import re
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import Rewards, declared
from jaxai.core.execution import prng
from jaxai.envs.boards.stones import StoneGame, cell_features
from jaxai.envs.boards.symmetries import DIAGONALS, of_cells

Word = UInt32[Array, "*directions"]

_SQUARES = tuple(f"{column}{row}" for row in "12345678" for column in "abcdefgh")
_PASS = 64
_STRIDES = (1, 7, 8, 9)
_INNER_COLUMNS = np.uint32(0x7E7E7E7E)


class Discs(NamedTuple):
    """A set of squares."""

    top: Word
    bottom: Word

    def __or__(self, other: "Discs") -> "Discs":
        return Discs(self.top | other.top, self.bottom | other.bottom)

    def __and__(self, other: "Discs") -> "Discs":
        return Discs(self.top & other.top, self.bottom & other.bottom)

    def __invert__(self) -> "Discs":
        return Discs(~self.top, ~self.bottom)

    def shifted(self, by: int) -> "Discs":
        """Move each square `by` places on, in reading order."""
        if by > 0:
            return Discs(self.top << by, (self.bottom << by) | (self.top >> (32 - by)))
        return Discs((self.top >> -by) | (self.bottom << (32 + by)), self.bottom >> -by)

    def size(self) -> Word:
        """Count the squares."""
        return lax.population_count(self.top) + lax.population_count(self.bottom)


class Position(NamedTuple):
    """The discs of the player to move and of the opponent, and where the mover may play."""

    mover: Discs
    other: Discs
    moves: Discs
    player: Int[Array, ""]
    over: Bool[Array, ""]


class Othello(StoneGame):
    """Outflank and flip discs on an 8 by 8 board. A move is a square such as d3, or pass."""

    actions = (*_SQUARES, "pass")
    features = cell_features(list(_SQUARES))
    max_steps = 120
    observation_shape = declared(lambda self: (8, 8))
    symmetries = declared(lambda self: of_cells((8, 8), 65, DIAGONALS))  # those that keep the start

    def init(self, key: PRNGKeyArray) -> Position:
        def discs(*names: str) -> Discs:
            bits = sum(1 << _SQUARES.index(name) for name in names)
            return Discs(jnp.uint32(bits % 2**32), jnp.uint32(bits >> 32))

        moves = discs("d3", "c4", "f5", "e6")
        return Position(discs("e4", "d5"), discs("d4", "e5"), moves, jnp.int32(0), jnp.bool_(False))

    def transition(
        self, state: Position, action: Int[Array, ""], key: Any
    ) -> tuple[Position, Rewards]:
        bit = jnp.uint32(1) << (action.astype(jnp.uint32) & 31)
        placed = Discs(jnp.where(action < 32, bit, 0), jnp.where(action >> 5 == 1, bit, 0))
        flipped = _flips(placed, state.mover, state.other)
        mine, theirs = state.mover | placed | flipped, state.other & ~flipped
        replies = _moves(theirs, mine)
        over = (replies | _moves(mine, theirs)).size() == 0
        won, lost = over & (mine.size() > theirs.size()), over & (mine.size() < theirs.size())
        rewards = self.payout(state, won) - self.payout(state, lost)
        return Position(theirs, mine, replies, 1 - state.player, over), rewards

    def done(self, state: Position) -> Bool[Array, ""]:
        return state.over

    def player(self, state: Position) -> Int[Array, ""]:
        return state.player

    def legal(self, state: Position) -> Bool[Array, "65"]:
        return jnp.append(_cells(state.moves).ravel(), state.moves.size() == 0)

    def random_action(self, state: Position, bits: Word) -> Int[Array, ""]:
        count, above = state.moves.size(), lax.population_count(state.moves.top)
        skip = ((bits >> 6) * count) >> 26
        word = jnp.where(skip < above, state.moves.top, state.moves.bottom)
        place = prng.nth_set_bit(word, jnp.where(skip < above, skip, skip - above), 32)
        return jnp.where(count == 0, _PASS, jnp.where(skip < above, place, place + 32))

    def stones(self, state: Position) -> Bool[Array, "2 8 8"]:
        return jnp.stack([_cells(state.mover), _cells(state.other)])

    def parse(self, position: str) -> Position:
        """Read moves such as `f5d6c3` or `f5/d6/c3`. A pass may be left out."""
        words, moves = re.findall(r"[a-h][1-8]|pass|[^/\s]+", position.lower()), []
        state = jax.device_get(self.init(jax.random.key(0)))
        for word in words[: self.max_steps + 1]:
            if word != "pass" and not any(state.moves) and not state.over:
                moves.append("pass")
                state = _play(state, _PASS)
            moves.append(word)
            if word in self.actions:
                state = jax.device_get(_play(state, self.actions.index(word)))
        return super().parse("/".join(moves + words[self.max_steps + 1 :]))

    def draw(self, state: Position) -> str:
        rows = (f"{n} {row}" for n, row in enumerate(super().draw(state).splitlines(), 1))
        return "\n".join(["  a b c d e f g h", *rows])

    def paint(self, state: Position, axes: Any) -> None:
        super().paint(state, axes)
        for place, letter in enumerate("abcdefgh"):
            axes.text(place + 0.5, 8.1, letter, ha="center", va="top")
            axes.text(-0.15, place + 0.5, place + 1, ha="right", va="center")


@jax.jit
def _play(board: Position, action: Int[Array, ""]) -> Position:
    return Othello().transition(board, action, None)[0]


def _runs(start: Discs, theirs: Discs, step: int) -> Discs:
    """Return the opponent's discs that lie in unbroken lines from `start`, in one direction."""
    if abs(step) != 8:  # a line can't pass through a side, so it never wraps
        theirs &= Discs(_INNER_COLUMNS, _INNER_COLUMNS)  # type: ignore[arg-type]
    run, pairs = theirs & start.shifted(step), theirs & theirs.shifted(step)
    run |= theirs & run.shifted(step)
    run |= pairs & run.shifted(2 * step)
    return run | (pairs & run.shifted(2 * step))


def _moves(mine: Discs, theirs: Discs) -> Discs:
    found = mine
    for step in (*_STRIDES, *(-stride for stride in _STRIDES)):
        found |= _runs(mine, theirs, step).shifted(step)
    return found & ~(mine | theirs)


def _flips(placed: Discs, mine: Discs, theirs: Discs) -> Discs:
    flipped = placed & theirs
    for step in (*_STRIDES, *(-stride for stride in _STRIDES)):
        run = _runs(placed, theirs, step)
        end = run.shifted(step) & mine
        closed = (end.top | end.bottom) != 0
        flipped |= Discs(jnp.where(closed, run.top, 0), jnp.where(closed, run.bottom, 0))
    return flipped


def _cells(discs: Discs) -> Bool[Array, "8 8"]:
    square = np.arange(64, dtype=np.uint32).reshape(8, 8)
    return (jnp.where(square < 32, discs.top, discs.bottom) >> (square % 32)) & 1 == 1
