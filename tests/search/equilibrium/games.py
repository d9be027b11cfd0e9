"""Small games, written as a user would, and a reference that shares no code with the product."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxai import Environment, Features, View


class Matrix(Environment):
    """Both choose at once. By default it is rock-paper-scissors."""

    payoffs: tuple = ((0, -1, 1), (1, 0, -1), (-1, 1, 0))

    actions = ("rock", "paper", "scissors")
    features = Features("nothing")
    num_players, max_steps, simultaneous = 2, 1, True

    def init(self, key):
        return jnp.bool_(False)

    def transition(self, state, action, key):
        won = jnp.array(self.payoffs, jnp.float32)[action[0], action[1]]
        return jnp.bool_(True), jnp.stack([won, -won])

    def done(self, state):
        return state

    def observe(self, state):
        return jnp.zeros((2, 1))


class Goofspiel(Environment):
    """Both bid a card for each prize, from the highest down. The one with more points wins 1."""

    actions = ("1", "2", "3", "4")
    features = Features(*(f"bid_{turn}_{player}" for turn in range(4) for player in range(2)))
    num_players, max_steps, simultaneous = 2, 4, True

    def init(self, key):
        return jnp.full((4, 2), -1)

    def transition(self, state, action, key):
        bids = state.at[(state[:, 0] >= 0).sum()].set(action)
        lead = (jnp.sign(bids[:, 0] - bids[:, 1]) * jnp.arange(4, 0, -1)).sum()
        return bids, self.done(bids) * jnp.sign(lead) * jnp.array([1.0, -1.0])

    def done(self, state):
        return state[-1, 0] >= 0

    def legal(self, state):
        return (state.T[:, :, None] != jnp.arange(4)).all(1)

    def observe(self, state):
        return jnp.tile(jnp.float32(state.ravel()), (2, 1))


class Place(NamedTuple):
    node: jax.Array
    recalled: jax.Array  # by each player: a digit for each signal and move of their own


class Drawn(Environment):
    """A game of random tables, which never ends but by `max_steps`.

    Turns come in any order, each step pays, and a player sees a signal only at their own turns.
    """

    seed: int = 0

    actions = ("left", "right")
    features = Features("recalled", "signal")
    num_players, max_steps, stochastic, hidden_information = 2, 3, True, True

    @property
    def tables(self):
        draw = np.random.default_rng(self.seed)
        return {
            "player": draw.permutation(12) % 2,
            "signal": draw.integers(2, size=12),
            "next": draw.integers(12, size=(12, 2, 2)),
            "paid": draw.normal(size=(12, 2, 2)).astype(np.float32),
            "odds": draw.dirichlet([2, 2], (12, 2)).astype(np.float32),
        }

    def read(self, table, *at):
        return jnp.asarray(self.tables[table])[at]

    def init(self, key):
        return Place(jnp.int32(jax.random.uniform(key) < 0.3), jnp.zeros(2, jnp.int32))

    def deals(self):
        return Place(np.arange(2), np.zeros((2, 2), int)), [0.7, 0.3]

    def outcomes(self, state, action):
        player, digit = self.player(state), 1 + 2 * self.read("signal", state.node) + action
        recalled = state.recalled.at[player].set(jnp.int32(5 * state.recalled[player] + digit))
        nodes, paid, odds = (self.read(n, state.node, action) for n in ("next", "paid", "odds"))
        return Place(nodes, jnp.tile(recalled, (2, 1))), jnp.stack([paid, -paid], 1), odds

    def transition(self, state, action, key):
        return self.sample_outcome(state, action, key)

    def done(self, state):
        return jnp.bool_(False)

    def player(self, state):
        return self.read("player", state.node)

    def observe(self, state):
        seen = [state.recalled[self.player(state)], self.read("signal", state.node)]
        return jnp.float32(jnp.stack(seen))


def endings(env):
    """Yield each whole game of a `Drawn`: its chance, its first return, and its moves."""
    tables = env.tables

    def walk(node, recalled, chance, won, moves):
        if len(moves) == env.max_steps:
            yield chance, won, moves
            return
        player, signal = int(tables["player"][node]), int(tables["signal"][node])
        for action, outcome in itertools.product(range(2), repeat=2):
            after, at = list(recalled), (node, action, outcome)
            after[player] = 5 * recalled[player] + 1 + 2 * signal + action
            move = ((player, recalled[player], signal), action)
            step = (chance * float(tables["odds"][at]), won + float(tables["paid"][at]))
            yield from walk(tables["next"][at], after, *step, [*moves, move])

    for node, chance in enumerate([0.7, 0.3]):
        yield from walk(node, (0, 0), chance, 0.0, [])


def pure_strategies(games, player, recalled=0):
    """Return each of a player's pure strategies, over the information states that it reaches."""
    seen = {state for *_, moves in games for state, _ in moves if state[:2] == (player, recalled)}
    choices = [
        [
            {state: action} | rest
            for action in range(2)
            for rest in pure_strategies(games, player, 5 * recalled + 1 + 2 * state[2] + action)
        ]
        for state in sorted(seen)
    ]
    return [dict(itertools.chain(*map(dict.items, own))) for own in itertools.product(*choices)]


def brute_force(env, probability):
    """Return the exploitability of `probability(moves)`, the chance of one player's own moves."""
    games, total = list(endings(env)), 0.0
    for player, sign in enumerate([1, -1]):
        weighed = [
            (
                sign * chance * won * probability([m for m in moves if m[0][0] != player]),
                {m for m in moves if m[0][0] == player},
            )
            for chance, won, moves in games
        ]
        total += max(
            sum(value for value, own in weighed if own <= strategy.items())
            for strategy in pure_strategies(games, player)
        )
    return total / 2


def with_random_policy(table, seed):
    weights = np.random.default_rng(seed).exponential(size=table.legal.shape) * table.legal
    return table.replace(probabilities=weights / weights.sum(1, keepdims=True))


def rows_of(table):
    """Return a table's probabilities by player and observation."""
    players, seen, odds = map(np.asarray, (table.players, table.observations, table.probabilities))
    return {(p, *o): row for p, o, row in zip(players.tolist(), seen.tolist(), odds, strict=True)}


def view_of(env, state):
    return View(env.observe(state), env.legal(state), env.player(state), True, state)
