"""Games in which the players move at once, or steer, as a user would write them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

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

    @property
    def actions(self):
        return ("rock", "paper", "scissors", "well", "match")[: len(self.table)]

    def init(self, key):
        return jnp.bool_(False)

    def transition(self, state, action, key):
        return jnp.bool_(True), jnp.asarray(self.table)[action[0], action[1]] * jnp.array([1, -1])

    def done(self, state):
        return state

    def observe(self, state):
        return jnp.full((2, 1), state, jnp.float32)


class Bids(NamedTuple):
    hands: jax.Array
    prizes: jax.Array
    prize: jax.Array
    lead: jax.Array


class Goofspiel(jaxai.Environment):
    """The higher bid takes the prize, and the most points win. The prizes fall, or are shuffled."""

    cards: int = 4
    shuffled: bool = False

    num_players, simultaneous, return_range = 2, True, (-1.0, 1.0)
    stochastic = property(lambda self: self.shuffled)
    max_steps = property(lambda self: self.cards)
    actions = property(lambda self: tuple(str(n + 1) for n in range(self.cards)))

    @property
    def features(self):
        held = [f"{whose}_{n}" for whose in ("own", "other", "prize") for n in range(self.cards)]
        return Features(*held, Feature("prize", 0, self.cards), Feature("lead", -10, 10))

    def init(self, key):
        top = self.cards - 1
        prizes = jnp.arange(self.cards) != top
        return Bids(jnp.ones((2, self.cards), bool), prizes, jnp.int32(top), jnp.int32(0))

    def legal(self, state):
        return state.hands

    def _after(self, state, action, prize):
        hands = state.hands & (jnp.arange(self.cards) != action[:, None])
        lead = state.lead + jnp.sign(action[0] - action[1]) * (state.prize + 1)
        after = Bids(hands, state.prizes & (jnp.arange(self.cards) != prize), prize, lead)
        return after, jnp.sign(lead) * self.done(after) * jnp.array([1.0, -1.0])

    def transition(self, state, action, key):
        prize = state.prize - 1
        if self.shuffled:
            prize = jnp.where(state.prizes, jax.random.uniform(key, (self.cards,)), -1).argmax()
        return self._after(state, action, jnp.int32(prize))

    def done(self, state):
        return ~state.hands.any()

    def observe(self, state):
        def row(player):
            own = (state.hands[player], state.hands[1 - player], state.prizes)
            return jnp.append(
                jnp.concatenate(own), jnp.array([state.prize, state.lead * (1 - 2 * player)])
            )

        return jnp.float32(jnp.stack([row(0), row(1)]))


class ListedGoofspiel(Goofspiel):
    shuffled: bool = True

    def outcomes(self, state, action):
        prizes = jnp.arange(self.cards, dtype=jnp.int32)
        odds = jnp.where(state.prizes.any(), state.prizes, prizes == 0)
        return *jax.vmap(self._after, (None, None, 0))(state, action, prizes), odds / odds.sum()


class Putt(jaxai.Environment):
    """Two strokes along a line. The end pays less the farther it is from the hole."""

    hole: float = 1.5

    actions = Features(Feature("stroke", -1, 1))
    features = Features("place", "strokes")
    max_steps = 2

    def init(self, key):
        return jnp.zeros(2)

    def transition(self, state, action, key):
        after = state + jnp.array([action[0], 1])
        return after, jnp.where(self.done(after), -abs(after[0] - self.hole), 0)[None]

    def done(self, state):
        return state[1] >= 2

    def observe(self, state):
        return state
