"""List a game's whole tree, a level at a time, and refuse one for which that would mislead.

An information state is a player with all that their view shows: an observation and legal actions.
Where both act at once, each has an information state at the same history.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxai.core import pytrees
from jaxai.core.chance import lists
from jaxai.core.chance.lists import take
from jaxai.core.environment import (
    Action,
    Environment,
    State,
    draws_on_key,
    one_state,
    overrides,
    require_environment,
)
from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import devices, prng
from jaxai.core.external.environment import require_jax_rules
from jaxai.core.features import Features
from jaxai.search.equilibrium.histories import NONE, Histories, step_name
from jaxai.search.equilibrium.sequence_form import SequenceForm

MAX_HISTORIES = 1_000_000

_ROWS_AT_ONCE, _ENTRIES_AT_ONCE = 2048, 1 << 21
_ZERO_SUM_TOLERANCE = 1e-5  # of all that was paid on the way
_KEPT_TREES = 2
_COPIES = 4  # of a level's states and views, while it is listed


class GameTree(NamedTuple):
    """A game's sequence form, and the histories that each information state stands for."""

    form: SequenceForm
    histories: Histories
    members: Int[np.ndarray, " decisions"]  # histories, in the order of their information states
    counts: Int[np.ndarray, " states"]


class _Level(NamedTuple):
    """The unfinished histories of one length."""

    histories: Histories
    chance: Float[np.ndarray, " level"]
    sequences: Int[np.ndarray, "level 2"]
    returns: Float[np.ndarray, "level 2"]
    paid: Float[np.ndarray, " level"]  # the sum of the rewards' sizes


_listed: dict[Any, GameTree] = {}


def game_tree(env: Environment, max_histories: int, use: str) -> GameTree:
    """Return a game's tree. The last few are kept. `use` names the caller, for messages."""
    require_environment(env)
    require_jax_rules(env, use)
    require_count("max_histories", max_histories, 1)
    if pytrees.is_traced(env):
        raise InputError(f"{use} lists the game on the host. Call it outside jit and vmap.")
    env = pytrees.strongly_typed(env)
    numbers = [jax.random.key_data(x) if prng.is_key(x) else x for x in jax.tree.leaves(env)]
    name = (pytrees.form(env), *(np.asarray(x).tobytes() for x in numbers), max_histories)
    if name not in _listed:
        try:
            _require_fit(env)
            tree = _Listing(env, max_histories).run()
        except InputError as error:
            raise InputError(f"{use} can't be used for {env.name}. {error}") from None
        for old in list(_listed)[: 1 - _KEPT_TREES]:
            del _listed[old]
        _listed[name] = tree
    return _listed[name]


def _require_fit(env: Environment) -> None:
    if env.num_players != 2:
        raise InputError(
            f"Its num_players is {env.num_players}, and only games for two are solved. Use mcts, "
            "or compare agents in a tournament."
        )
    if isinstance(env.actions, Features):
        raise InputError("Its actions are continuous, so they can't be listed. Give it named ones.")
    if not env.stochastic and draws_on_key(env):
        raise InputError("`transition` uses its key. Set stochastic = True, and write `outcomes`.")
    if env.stochastic and not overrides(env, "outcomes"):
        raise InputError("It is stochastic, and doesn't list chance's outcomes. Write `outcomes`.")
    if not env.simultaneous and not overrides(env, "player"):
        raise InputError("Nothing says whose turn it is. Write `player`.")


class _Listing:
    """The tree so far."""

    def __init__(self, env: Environment, limit: int) -> None:
        self.env, self.limit, self.count = env, limit, 0
        self.deals, self.width = lists.checked_deals(env), lists.outcome_count(env)
        self.state_bytes = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(one_state(env)))
        self.view_bytes, self.memory = 0, devices.device_bytes() * jax.local_device_count()
        self.levels: list[Histories] = []
        self.numbers: dict[bytes, int] = {}  # of the information states
        self.views: list[tuple[np.ndarray, ...]] = []
        # For each information state: the sequence before it, its first history and first sequence.
        self.parents = self.firsts = self.offsets = np.zeros(0, int)
        self.lengths = np.zeros(1, int)  # of the sequences
        self.decisions: list[tuple[np.ndarray, np.ndarray]] = []
        self.moves: list[tuple[np.ndarray, np.ndarray]] = []
        self.endings: list[tuple[np.ndarray, np.ndarray]] = []

    def run(self) -> GameTree:
        level = self._start()
        while len(level.chance):
            start = sum(len(one.parents) for one in self.levels)
            self.levels.append(level.histories)
            level = self._next(level, start)
        if not self.levels:
            raise InputError("It is over before the first move. Check `init` and `done`.")
        histories = _joined(self.levels)
        if overrides(self.env, "outcomes"):
            rows, actions = _joined(self.moves)
            lists.compare_outcomes(
                self.env,
                take(histories.states, rows),
                actions,
                lambda move: self._describe(rows[move], actions[move]),
            )
        members, states = _joined(self.decisions)
        order = np.argsort(states, stable=True)
        return GameTree(self._form(), histories, members[order], np.bincount(states))

    def _start(self) -> _Level:
        states, odds, places = self.deals
        self._count(size := len(odds))
        actions = np.zeros((size, 2) if self.env.simultaneous else size, np.int32)
        none, zeros = np.full(size, NONE), np.zeros((size, 2))
        histories = Histories(states, none, actions, places if size > 1 else none)
        level = _Level(histories, odds, zeros.astype(int), zeros, zeros[:, 0])
        over = [found[0] for _, found in _pieces(_look, self.env, 1, states)]
        return take(level, ~_joined(over))

    def _next(self, level: _Level, start: int) -> _Level:
        """Return the next level, and note the games that end on the way."""
        players, seen, legal = self._views(level.histories.states)
        self._require_a_choice(players, seen, legal, start)
        offsets = self._identify(level, start, players, seen, legal)
        allowed = legal[:, 0, :, None] & legal[:, 1, None] if self.env.simultaneous else legal[:, 0]
        rows, *columns = np.nonzero(allowed)
        sequences, ranks = level.sequences[rows], legal.cumsum(2, dtype=np.int32) - 1
        for seat, column in enumerate(columns):
            played = offsets[rows, seat] + ranks[rows, seat, column]
            sequences[np.arange(len(rows)), players[rows, seat]] = played
        actions = (np.stack(columns, 1) if self.env.simultaneous else columns[0]).astype(np.int32)
        self.moves.append((start + rows, actions))

        states = take(level.histories.states, rows)
        moves, outcomes, after, rewards, odds, over = self._follow(states, actions, start + rows)
        rows = rows[moves]
        new = _Level(
            histories=Histories(after, start + rows, actions[moves], outcomes),
            chance=level.chance[rows] * odds,
            sequences=sequences[moves],
            returns=level.returns[rows] + rewards,
            paid=level.paid[rows] + abs(rewards).sum(1),
        )
        over = over | (len(self.levels) >= self.env.max_steps)
        self._end(take(new, over))
        return take(new, ~over)

    def _views(self, states: State) -> list[np.ndarray]:
        """Return who moves in each state, what they see, and their legal actions."""
        pieces = []
        for _, (_, players, seen, legal) in _pieces(_look, self.env, 1, states):
            self.view_bytes += seen.nbytes + legal.nbytes
            # Each move has at least one outcome, so too large a tree is refused before it grows.
            self._count(int(legal.sum(2).prod(1).sum()))
            pieces.append([players, seen, legal])
        return _joined(pieces)

    def _count(self, more: int) -> None:
        self.count += more
        if self.count > self.limit:
            raise InputError(
                f"It has over {self.limit:,} histories within {len(self.levels)} moves. Make the "
                "game smaller, raise max_histories, or search it with mcts."
            )
        if _COPIES * (self.count * self.state_bytes + self.view_bytes) > self.memory:
            raise InputError(
                f"Its histories within {len(self.levels)} moves need over {self.memory / 1e9:.1f} "
                "GB of memory. Make the game, its state or its observation smaller, or search it "
                "with mcts."
            )

    def _require_a_choice(
        self, players: np.ndarray, seen: np.ndarray, legal: np.ndarray, start: int
    ) -> None:
        faults = {
            "`player` is neither 0 nor 1. Correct it": (players != 0) & (players != 1),
            "no action is legal. End the game there, or add a pass": ~legal.any(2),
            "a feature is NaN. Correct `observe`": np.isnan(seen).any(2),
        }
        for fault, found in faults.items():
            if found.any():
                raise InputError(f"After {self._describe(start + found.any(1).argmax())}, {fault}.")

    def _identify(
        self, level: _Level, start: int, *view: np.ndarray
    ) -> Int[np.ndarray, "level movers"]:
        """Number the information states, and return the first sequence of each decision's."""
        size, movers = view[0].shape
        players, _, legal = view = tuple(x.reshape(size * movers, *x.shape[2:]) for x in view)
        rows, numbers, known = np.arange(size).repeat(movers), self.numbers, len(self.numbers)
        states = np.array([numbers.setdefault(code, len(numbers)) for code in lists.codes(view)])
        found, first = np.unique(states, return_index=True)
        new, before = first[found >= known], level.sequences[rows, players]
        widths = legal[new].sum(1)
        self.views.append(take(view, new))
        self.parents = np.append(self.parents, before[new])
        self.firsts = np.append(self.firsts, start + rows[new])
        self.offsets = np.append(self.offsets, len(self.lengths) + widths.cumsum() - widths)
        self.lengths = np.append(self.lengths, (self.lengths[before[new]] + 1).repeat(widths))
        if (forgotten := self.parents[states] != before).any():
            at = forgotten.argmax()
            raise InputError(self._forgets(players[at], self.firsts[states[at]], start + rows[at]))
        self.decisions.append((start + rows, states))
        return self.offsets[states].reshape(size, movers)

    def _forgets(self, player: int, first: int, second: int) -> str:
        open_game = not (self.env.hidden_information or self.env.simultaneous)
        return (
            f"It has imperfect recall: {self._describe(first)} and {self._describe(second)} look "
            f"alike to player {player}, who saw or did different things on the way to them. Add "
            "features that keep all that a player has seen and done."
        ) + " If nothing is hidden, minimax and value_iteration need none." * open_game

    def _follow(self, states: State, actions: np.ndarray, rows: np.ndarray) -> tuple[Any, ...]:
        """Return the distinct results of some moves, each with its move and its outcome's place."""
        width, pieces = self.width, []
        for start, found in _pieces(_expand, self.env, width, states, actions):
            after, rewards, odds, over = found
            if (faulty := lists.faulty_odds(odds)).any():
                move = start + faulty.argmax()
                raise InputError(
                    f"After {self._describe(rows[move], actions[move])}, the probabilities from "
                    "`outcomes` must be at least 0, and sum to 1."
                )
            moves, places = np.nonzero(odds)
            odds = (odds / odds.sum(1, float, keepdims=True))[moves, places]
            if width > 1:  # a list of fixed length may repeat an outcome
                first, groups = lists.distinct((moves, take((after, rewards), (moves, places))))
                moves, places, odds = moves[first], places[first], np.bincount(groups, odds)
            self._count(len(moves) - len(over))
            after, rewards, over = take((after, rewards, over), (moves, places))
            outcomes = np.where(np.bincount(moves)[moves] > 1, places, NONE)
            pieces.append((start + moves, outcomes, after, rewards, odds, over))
        return _joined(pieces)

    def _end(self, ended: _Level) -> None:
        balanced = abs(ended.returns.sum(1)) <= _ZERO_SUM_TOLERANCE * ended.paid
        if not (balanced := balanced & np.isfinite(ended.paid)).all():
            _, *last = take(ended.histories, row := balanced.argmin())
            first, second = ended.returns[row]
            raise InputError(
                f"It isn't zero-sum: {self._describe(*last)} ends with the returns {first:g} and "
                f"{second:g}. Pay each player what the other loses, or compare agents in a "
                "tournament."
            )
        won = (ended.returns[:, 0] - ended.returns[:, 1]) / 2
        self.endings.append((ended.sequences, ended.chance * won))

    def _form(self) -> SequenceForm:
        players, observations, legal = _joined(self.views)
        sequences = np.where(legal, self.offsets[:, None] + legal.cumsum(1) - 1, 0)
        ends, won = _joined(self.endings)
        codes, groups = np.unique(ends[:, 0] * len(self.lengths) + ends[:, 1], return_inverse=True)
        pairs, payoffs = np.stack(np.divmod(codes, len(self.lengths))), np.bincount(groups, won)
        tree = (self.parents, self.lengths[self.parents], sequences)
        return SequenceForm(players, observations, legal, *tree, pairs, payoffs)

    def _describe(self, row: Any, *step: Any) -> str:
        last = [step_name(self.env, *step)] if step else []
        return _joined(self.levels).describe(self.env, row, *last)


def _pieces(function: Callable[..., Any], env: Environment, width: int, *rows: PyTree) -> Any:
    """Yield where each piece of a batch starts, and its results. One size shares a compilation."""
    count = len(jax.tree.leaves(rows)[0])
    size = min(_ROWS_AT_ONCE, max(1, _ENTRIES_AT_ONCE // (width * lists.entries(env))))
    for start in range(0, count, size):
        piece = take(rows, np.minimum(np.arange(start, start + size), count - 1))
        yield start, take(jax.device_get(function(env, *piece)), slice(count - start))


def _joined(batches: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *batches)


@jax.jit
def _look(env: Environment, states: State) -> tuple[Bool[Array, " level"], Array, Array, Array]:
    """Return whether each game is over, and for each who moves, their number and their view."""

    def one(state: State) -> Any:
        players = jnp.arange(2) if env.simultaneous else jnp.reshape(env.player(state), 1)
        seen, legal = jnp.float32(env.observe(state)), jnp.bool_(env.legal(state))
        movers = (2,) if env.simultaneous else ()
        for name, found, size in (("observe", seen, env.features), ("legal", legal, env.actions)):
            if found.shape != (shape := (*movers, len(size))):
                raise InputError(f"`{name}` gives the shape {found.shape}. Return {shape}.")
        return jnp.bool_(env.done(state)), jnp.int32(players), *jnp.atleast_2d(seen, legal)

    return jax.vmap(one)(states)


@jax.jit
def _expand(env: Environment, states: State, actions: Action) -> tuple[State, Array, Array, Array]:
    after, rewards, odds = jax.vmap(env.outcomes)(states, actions)
    after = jax.tree.map(lambda new, old: new.astype(old.dtype), after, states)
    over = jax.vmap(jax.vmap(env.done))(after)
    return after, jnp.float32(rewards), jnp.float32(odds), jnp.bool_(over)
