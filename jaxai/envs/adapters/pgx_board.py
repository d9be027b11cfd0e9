"""What pgx's chess and Go share: written moves, and a board with coordinates."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import numpy as np
from jaxtyping import Array, Int

from jaxai.core import pytrees
from jaxai.core.environment import State
from jaxai.core.errors import InputError, quote
from jaxai.core.notation import START, Notation, find_moves, is_move, require_length, split_moves
from jaxai.envs.adapters.pgx_game import PgxGame


class PgxBoard(PgxGame):
    """A game on a square board. It is read from the observation, which pgx documents."""

    colours: ClassVar[tuple[str, str]]
    letters: ClassVar[str]

    @property
    def size(self) -> int:
        """The cells along one side."""
        return self.observation_shape[0]

    @property
    @abc.abstractmethod
    def notation(self) -> Notation:
        """How players write moves."""

    @abc.abstractmethod
    def colour(self, state: State) -> int:
        """Return the index in `colours` of the side to move."""

    @abc.abstractmethod
    def marks(self, state: State) -> Sequence[Sequence[str]]:
        """Return a character for each cell, with the top row first."""

    def parse(self, position: str) -> State:
        """Read `start` or a list of moves, each as players write it or as its index."""
        names = split_moves(position)
        if self.stochastic or (names and all(name.isdigit() for name in names)):
            return super().parse(position)
        require_length(names, self.max_steps)
        state = first_state(self)
        for number, name in enumerate([] if position.strip().lower() == START else names, 1):
            found, move = find_moves(self, state, name), f"Move {number}, {quote(name)},"
            if not (found or is_move(self, name)):
                raise InputError(f"{move} is not a move. {self.notation.advice}")
            if self.done(state):
                raise InputError(f"{move} comes after the end of the game. Correct or remove it.")
            if not (found and np.asarray(self.legal(state))[found[0]]):
                raise InputError(
                    f"{move} is illegal for {self.colours[self.colour(state)]} there. Correct or "
                    f"remove it. {self.notation.advice}"
                )
            state = _play(self, state, np.int32(found[0]))
        return state

    def draw(self, state: State) -> str:
        width, rows = len(str(self.size)), enumerate(self.marks(state))
        lines = [f"{self.size - row:{width}} {' '.join(marks)}" for row, marks in rows]
        letters = " ".join([" " * width, *self.letters[: self.size]])
        return "\n".join([*lines, letters, self.status(state)])

    def status(self, state: State) -> str:
        """Return who is to move or has won, by colour and by id, since pgx draws the ids."""
        colour, player = self.colour(state), int(self.player(state))
        if not self.done(state):
            return f"{self.colours[colour]} (player {player}) to move."
        if not (rewards := np.asarray(state.rewards)).any():
            return "Game over. It is a draw."
        winner = int(rewards.argmax())
        return f"Game over. {self.colours[(colour + player + winner) % 2]} (player {winner}) wins."

    def paint_frame(self, state: State, axes: Any) -> None:
        """Add the coordinates and the title to a board whose bottom left cell is at (0, 0)."""
        style = {"ha": "center", "va": "center", "fontsize": min(9, 130 / self.size)}
        margin = 0.5 + self.size / 24
        for place, letter in enumerate(self.letters[: self.size]):
            axes.text(place, -margin, letter, **style)
            axes.text(-margin, place, place + 1, **style)
        limits = (0.5 - 2 * margin, self.size - 0.5)
        axes.set(xlim=limits, ylim=limits, aspect="equal")
        axes.set_title(self.status(state), fontsize=9)


@jax.jit
def first_state(env: PgxGame) -> State:
    """Return the state that positions start from."""
    return pytrees.strongly_typed(env.init(jax.random.key(0)))


@jax.jit
def _play(env: PgxGame, state: State, action: Int[Array, ""]) -> State:
    return pytrees.strongly_typed(env.transition(state, action, None)[0])
