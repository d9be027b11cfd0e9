"""Games in which the players move at once, as a user would write them, and their exact values."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import linprog

import jaxai
from jaxai import Feature, Features

# Its equilibrium is from Bosansky and others (2016), and a linear program gives the same.
BIASED = np.float32([[0, -25, 50], [25, 0, -5], [-50, 5, 0]]) / 50
BIASED_EQUILIBRIUM = np.array([1, 10, 5]) / 16


class Matrix(jaxai.Environment):
    """One move each. The table is what player 1 pays player 0."""

    table: np.ndarray

    features = Features("over")
    num_players, simultaneous, max_steps = 2, True, 1
    actions = property(
        lambda self: ("rock", "paper", "scissors", "well", "match")[: len(self.table)]
    )

    def init(self, key: Array) -> Array:
        return jnp.bool_(False)

    def transition(self, state: Array, action: Array, key: Array) -> tuple[Array, Array]:
        return jnp.bool_(True), jnp.asarray(self.table)[action[0], action[1]] * jnp.array([1, -1])

    def done(self, state: Array) -> Array:
        return state

    def observe(self, state: Array) -> Array:
        return jnp.full((2, 1), state, jnp.float32)


class Bids(NamedTuple):
    """The cards that are left, the prize on the table, and player 0's lead in points."""

    hands: Array
    prizes: Array
    prize: Array
    lead: Array


class Goofspiel(jaxai.Environment):
    """The higher bid takes the prize, and the most points win. The prizes fall, or are shuffled."""

    cards: int = 4
    shuffled: bool = False

    num_players, simultaneous, return_range = 2, True, (-1.0, 1.0)
    stochastic = property(lambda self: self.shuffled)
    max_steps = property(lambda self: self.cards)
    actions = property(lambda self: tuple(str(n + 1) for n in range(self.cards)))

    @property
    def features(self) -> Features:
        held = [f"{whose}_{n}" for whose in ("own", "other", "prize") for n in range(self.cards)]
        most = self.cards * (self.cards + 1) // 2
        return Features(*held, Feature("prize", 0, self.cards), Feature("lead", -most, most))

    def init(self, key: Array) -> Bids:
        top = self.cards - 1
        prizes = jnp.arange(self.cards) != top
        return Bids(jnp.ones((2, self.cards), bool), prizes, jnp.int32(top), jnp.int32(0))

    def legal(self, state: Bids) -> Array:
        return state.hands

    def _after(self, state: Bids, action: Array, prize: Array) -> tuple[Bids, Array]:
        hands = state.hands & (jnp.arange(self.cards) != action[:, None])
        lead = state.lead + jnp.sign(action[0] - action[1]) * (state.prize + 1)
        after = Bids(hands, state.prizes & (jnp.arange(self.cards) != prize), prize, lead)
        return after, jnp.sign(lead) * self.done(after) * jnp.array([1.0, -1.0])

    def transition(self, state: Bids, action: Array, key: Array) -> tuple[Bids, Array]:
        prize = state.prize - 1
        if self.shuffled:
            prize = jnp.where(state.prizes, jax.random.uniform(key, (self.cards,)), -1).argmax()
        return self._after(state, action, jnp.int32(prize))

    def done(self, state: Bids) -> Array:
        return ~state.hands.any()

    def observe(self, state: Bids) -> Array:
        def row(player: int) -> Array:
            cards = jnp.concatenate([state.hands[player], state.hands[1 - player], state.prizes])
            return jnp.append(cards, jnp.array([state.prize, state.lead * (1 - 2 * player)]))

        return jnp.float32(jnp.stack([row(0), row(1)]))


def game_value(table: Any) -> float:
    """Return the most that the row player can be sure of, by a linear program."""
    rows, columns = np.shape(table)
    beaten = np.column_stack([-np.transpose(table), np.ones(columns)])
    total, bounds = [[1] * rows + [0]], [(0, 1)] * rows + [(None, None)]
    return -linprog([0] * rows + [-1], beaten, np.zeros(columns), total, [1], bounds).fun


def openspiel_payoffs(order: str, history: tuple[Any, ...] = ()) -> np.ndarray:
    """Return player 0's value after each first pair of bids, in OpenSpiel's 4-card game."""
    return np.array([[_value(order, (*history, (a, b))) for b in range(4)] for a in range(4)])


@functools.cache
def _value(order: str, history: tuple[Any, ...]) -> float:
    """The history holds pairs of bids and, where the prizes are shuffled, their draws."""
    import pyspiel

    state = pyspiel.load_game(f"goofspiel(num_cards=4,points_order={order})").new_initial_state()
    for step in history:
        state.apply_actions(list(step)) if isinstance(step, tuple) else state.apply_action(step)
    if state.is_terminal():
        return state.returns()[0]
    if state.is_chance_node():
        return sum(p * _value(order, (*history, a)) for a, p in state.chance_outcomes())
    own, theirs = map(state.legal_actions, (0, 1))
    return game_value([[_value(order, (*history, (a, b))) for b in theirs] for a in own])
