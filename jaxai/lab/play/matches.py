"""Many games between the same agents, played in pieces so that progress shows."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core.agent import Agent, Memory, RandomAgent, View
from jaxai.core.environment import Action, Environment
from jaxai.core.episode import alternating, listed, roster
from jaxai.core.execution import batches, prng
from jaxai.core.rollout import refuse_proven_mistakes, rollout
from jaxai.lab.reports import statistics
from jaxai.lab.reports.statistics import Row, interval_text

RECORD_COLUMNS = ("Wins", "Draws", "Losses", "Score", "95% interval")
RETURN_COLUMNS = ("Mean return", "95% interval")

_LEAST_PIECE = 256
_MOST_PIECES = 8


class Games(NamedTuple):
    """What came of each game."""

    returns: Float[np.ndarray, "games players"]
    lengths: Int[np.ndarray, " games"]
    finished: Bool[np.ndarray, " games"]
    illegal_moves: Int[np.ndarray, "games players"]
    like_the_first: Bool[np.ndarray, " games"]


class RandomOpening(Agent):
    """Makes its first moves at random, so that agents with no luck in them play varied games."""

    agent: Agent
    moves: int

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return jnp.int32(0), self.agent.init(env, key)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        opening = memory[0] < self.moves
        turn = view._replace(to_move=view.to_move & ~opening)
        action, own = self.agent.act(env, key, turn, memory[1])
        random, _ = RandomAgent().act(env, key, view, ())
        return jnp.where(opening, random, action), (memory[0] + 1, own)


@dataclasses.dataclass(frozen=True)
class Match:
    """Games on shared seeds.

    Attributes:
        count: How many games.
        others: The agents of other matches that are to share this one's compilation.
        played: Is told the number of games in each piece, as that ends.
    """

    env: Environment
    key: PRNGKeyArray
    count: int
    others: Sequence[Agent] = ()
    played: Callable[[int], None] = lambda games: None

    def play(self, first: Agent, second: Agent, count: int) -> Games:
        """Return what `rollout` would, with two agents in alternate seats, or one in all."""
        return self.play_seats(alternating(self.env, first, second), count)

    def play_seats(self, agents: Sequence[Agent], count: int) -> Games:
        """Return what `rollout` would, with an agent for each seat."""
        env, seats = self.env, listed(self.env, agents)
        pieces = min(_MOST_PIECES, -(-count // max(_LEAST_PIECE, batches.full_load(count))))
        size = -(-count // pieces)
        keys, results = prng.item_keys(self.key, pieces * size).reshape(pieces, size), []
        start = None
        for piece in range(pieces):
            episodes = rollout(env, keys[piece], roster(seats, self.others))
            refuse_proven_mistakes(env, seats, episodes)
            ending = (episodes.final_states, episodes.returns, episodes.lengths)
            start = start or ending
            columns = [getattr(episodes, name) for name in Games._fields[:-1]]
            results.append(jax.device_get([*columns, _equal_first_row(ending, start)]))
            self.played(min(size, count - piece * size))
        return Games(*(np.concatenate(column)[:count] for column in zip(*results, strict=True)))

    def duel(self, agent: Agent, rival: Agent) -> Row:
        """Play each seed once from each side, and score the games for `agent`."""
        count, half = self.count, self.count // 2
        legs = self.play(agent, rival, half), self.play(rival, agent, half)
        games: Games = jax.tree.map(lambda *columns: np.concatenate(columns), *legs)
        first_seats = np.array(alternating(self.env, True, False))
        own = np.repeat([first_seats, ~first_seats], half, axis=0)
        mine, theirs = (games.returns.mean(1, dtype=float, where=side) for side in (own, ~own))
        drawn = np.isclose(mine, theirs, rtol=1e-7, atol=0)
        wins, draws = int(((mine > theirs) & ~drawn).sum()), int(drawn.sum())
        return {
            **scored(wins, draws, count - wins - draws),
            "mean_return": float(mine.mean()),
            "opponent_mean_return": float(theirs.mean()),
            "mean_length": float(games.lengths.mean()),
            "cut_off": int((~games.finished).sum()),
            "all_alike": count > 2 and bool(games.like_the_first.all()),
            "illegal_moves": int(games.illegal_moves[own].sum()),
            "opponent_illegal_moves": int(games.illegal_moves[~own].sum()),
        }

    def solo(self, agent: Agent) -> Row:
        """Let one agent play every seat, and average the players' returns."""
        games = self.play(agent, agent, self.count)
        returns = games.returns.mean(1, dtype=float)
        return {
            "games": self.count,
            **statistics.mean_columns("mean_return", returns, self.env.return_range),
            "mean_length": float(games.lengths.mean()),
            "cut_off": int((~games.finished).sum()),
            "illegal_moves": int(games.illegal_moves.sum()),
        }


@jax.jit
def _equal_first_row(rows: PyTree, others: PyTree) -> Bool[Array, " rows"]:
    same = jax.tree.map(lambda a, b: (a == b[0]).all(range(1, a.ndim)), rows, others)
    return jnp.stack(jax.tree.leaves(same)).all(0)


def scored(wins: int, draws: int, losses: int) -> Row:
    """Return a record with its score, in which a draw counts a half."""
    games = wins + draws + losses
    score, low, high = statistics.share(wins + draws / 2, games)
    record = {"games": games, "wins": wins, "draws": draws, "losses": losses}
    return record | {"score": score, "score_low": low, "score_high": high}


def record_cells(row: Row) -> list[str]:
    """Return a duel's `RECORD_COLUMNS` as text."""
    counts = [f"{row[name]:,}" for name in ("wins", "draws", "losses")]
    return [*counts, f"{row['score']:.1%}", interval_text(row, "score", ".1%")]


def return_cells(row: Row) -> list[str]:
    """Return the `RETURN_COLUMNS` of a lone agent's result as text."""
    return [f"{statistics.interval(row, 'mean_return')[0]:.4g}", interval_text(row, "mean_return")]
