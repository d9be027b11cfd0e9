"""What all of pgx's games share as environments."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Environment, Rewards, State
from jaxai.core.features import Features, Symmetry
from jaxai.envs.boards.symmetries import DIAGONALS, HALF_TURN, SQUARE, of_cells, of_columns

_HIDDEN_CARDS = frozenset(["bridge_bidding", "kuhn_poker", "leduc_holdem", "sparrow_mahjong"])
_WIN_OR_LOSE = frozenset(
    """
    animal_shogi chess connect_four gardner_chess go_9x9 go_19x19 hex othello shogi tic_tac_toe
    """.split()
)
_TURNS = dict.fromkeys(("go_9x9", "go_19x19", "tic_tac_toe"), SQUARE)
_TURNS |= {"othello": DIAGONALS, "hex": HALF_TURN}


class PgxGame(Environment):
    """Any pgx game, with its actions named by their index."""

    game: Any
    actions: tuple[str, ...]
    features: Features
    max_steps: int
    observation_shape: tuple[int, ...]
    stochastic: bool

    _sampling_remedy = (
        "Wrap it with envs.from_pgx(game, sample_world=function). For a config or a command, "
        "return that from a function, and name it as file.py:name."
    )

    @property
    def name(self) -> str:
        return f"pgx's {self.game.id}"

    @property
    def num_players(self) -> int:
        return self.game.num_players

    @property
    def hidden_information(self) -> bool:
        return self.game.id in _HIDDEN_CARDS

    @property
    def public_moves(self) -> bool:
        """Whether all players see each move, though cards are hidden."""
        return self.game.id in _HIDDEN_CARDS

    @property
    def return_range(self) -> tuple[float, float]:
        return (-1.0, 1.0) if self.game.id in _WIN_OR_LOSE else (-np.inf, np.inf)

    @property
    def symmetries(self) -> tuple[Symmetry, ...]:
        if self.game.id == "connect_four":
            return of_columns(self.observation_shape)
        return of_cells(self.observation_shape, len(self.actions), _TURNS.get(self.game.id, ()))

    def init(self, key: PRNGKeyArray) -> State:
        return self.game.init(key)

    def transition(self, state: State, action: Int[Array, ""], key: Any) -> tuple[State, Rewards]:
        after = self.game.step(state, action, key)
        return after, after.rewards

    def done(self, state: State) -> Bool[Array, ""]:
        return state.terminated | state.truncated

    def player(self, state: State) -> Int[Array, ""]:
        return state.current_player.astype(jnp.int32)

    def legal(self, state: State) -> Bool[Array, " actions"]:
        return state.legal_action_mask

    def observe(self, state: State) -> Float[Array, " features"]:
        return self.game.observe(state).astype(jnp.float32).ravel()

    def draw(self, state: State) -> str:
        seen = np.asarray(self.game.observe(state), float)
        if seen.ndim == 3:  # a board with a plane for each kind of piece
            marks = np.where(seen.any(-1), seen.argmax(-1).astype(str), ".")
            width = max(map(len, marks.ravel()))
            board = "\n".join(" ".join(mark.rjust(width) for mark in row) for row in marks)
            return f"{board}\nplanes, as player {state.current_player} sees them"
        return np.array2string(seen, max_line_width=48, precision=2)
