"""Small games with known answers."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxai import Environment, Feature, Features, Role

END = -1


class TableGame(Environment):
    """A game as tables over its nodes. The state is a node, or END."""

    movers: jax.Array
    allowed: jax.Array
    successors: jax.Array
    payouts: jax.Array

    features = Features("node")
    max_steps = 50

    @property
    def actions(self):
        return tuple(f"a{index}" for index in range(self.allowed.shape[1]))

    @property
    def num_players(self):
        return self.payouts.shape[2]

    def init(self, key):
        return jnp.int32(0)

    def transition(self, state, action, key):
        return self.successors[state, action], self.payouts[state, action]

    def done(self, state):
        return state == END

    def player(self, state):
        return self.movers[state]

    def legal(self, state):
        return self.allowed[state]

    def observe(self, state):
        return jnp.float32(state)[None]


def table_game(*nodes, actions=3, illegal=()):
    """Build a game for two from nodes `(mover, [(successor, pay for player 0), ...])`.

    The tables are padded, so that most games share their compilations.
    """
    size = (8, actions)
    movers, allowed = np.zeros(8, np.int32), np.zeros(size, bool)
    successors, payouts = np.full(size, END, np.int32), np.zeros((*size, 2), np.float32)
    for node, (movers[node], moves) in enumerate(nodes):
        for action, (successor, pay) in enumerate(moves):
            allowed[node, action] = (node, action) not in illegal
            successors[node, action], payouts[node, action] = successor, (pay, -pay)
    return TableGame(*map(jnp.asarray, (movers, allowed, successors, payouts)))


def random_game(seed, players=3, nodes=40, actions=4):
    """Any player may move at any node, and every step pays everyone."""
    random = np.random.default_rng(seed)
    successors = np.arange(nodes)[:, None] + random.integers(1, 12, (nodes, actions))
    allowed = random.random((nodes, actions)) < 0.7
    allowed[np.arange(nodes), random.integers(actions, size=nodes)] = True
    return TableGame(
        jnp.int32(random.integers(players, size=nodes)),
        jnp.asarray(allowed),
        jnp.int32(np.where(successors < nodes, successors, END)),
        jnp.float32(random.uniform(-1, 1, (nodes, actions, players))),
    )


class Lottery(TableGame):
    """A table game whose successors and payouts have an axis of outcomes. It has only a sampler."""

    odds: jax.Array

    stochastic = True

    @property
    def num_players(self):
        return self.payouts.shape[3]

    def transition(self, state, action, key):
        drawn = (jnp.cumsum(self.odds[state, action])[:-1] <= jax.random.uniform(key)).sum()
        return self.successors[state, action, drawn], self.payouts[state, action, drawn]


class ListedLottery(Lottery):
    def outcomes(self, state, action):
        return self.successors[state, action], self.payouts[state, action], self.odds[state, action]


def lottery(kind, *nodes):
    """Build a game for two from nodes `(mover, moves)`: a move lists `(odds, successor, pay)`."""
    movers, allowed, odds = np.zeros(4, np.int32), np.zeros((4, 2), bool), np.zeros((4, 2, 2))
    successors, payouts = np.full((4, 2, 2), END, np.int32), np.zeros((4, 2, 2, 2), np.float32)
    for node, (movers[node], moves) in enumerate(nodes):
        for action, outcomes in enumerate(moves):
            allowed[node, action] = True
            for number, (share, successor, pay) in enumerate(outcomes):
                at = node, action, number
                odds[at], successors[at], payouts[at] = share, successor, (pay, -pay)
    return kind(*map(jnp.asarray, (movers, allowed, successors, payouts)), jnp.float32(odds))


def random_lottery(seed, kind=ListedLottery, players=3, nodes=12):
    """Like `random_game`, with three outcomes for each move, some of them impossible."""
    games = [random_game(3 * seed + n, players, nodes, 3) for n in range(3)]
    odds = np.random.default_rng(seed).random((nodes, 3, 3))
    odds[..., 1:] *= odds[..., 1:] > 0.25
    successors, payouts = (
        jnp.stack([getattr(game, name) for game in games], 2) for name in ("successors", "payouts")
    )
    odds = jnp.float32(odds / odds.sum(2, keepdims=True))
    return kind(games[0].movers, games[0].allowed, successors, payouts, odds)


def expected_returns(game, state=0, depth=99, discount=1.0, leaves=None):
    """Each action's returns in a table game, by plain recursion. Each player is out for itself."""
    game = jax.device_get(game)
    shape = (*game.allowed.shape, -1)
    successors = game.successors.reshape(shape)
    odds = getattr(game, "odds", np.ones_like(successors))
    payouts = game.payouts.reshape(*successors.shape, -1).astype(float)

    @functools.cache
    def by_action(state, depth):
        future = [[best(after, depth - 1) for after in row] for row in successors[state]]
        return (odds[state, :, :, None] * (payouts[state] + discount * np.array(future))).sum(1)

    def best(state, depth):
        if state == END or depth == 0:
            return np.zeros(game.num_players) if state == END or leaves is None else leaves[state]
        returns = by_action(state, depth)
        return returns[np.where(game.allowed[state], returns[:, game.movers[state]], -99).argmax()]

    return by_action(state, depth)[:, game.movers[state]] * game.allowed[state]


class Walker(NamedTuple):
    place: jax.Array
    steps: jax.Array


class Corridor(Environment):
    """One player, who is paid for each step right, unless it slips."""

    slip: float = 0.25
    length: int = 6

    actions = ("left", "right")
    features = Features(Feature("place", -100, 100))
    max_steps = 20
    stochastic = True

    def init(self, key):
        return Walker(jnp.int32(0), jnp.int32(0))

    def transition(self, state, action, key):
        move = jnp.where(jax.random.uniform(key) < self.slip, 0, 2 * action - 1)
        return Walker(state.place + move, state.steps + 1), jnp.float32(move)[None]

    def done(self, state):
        return state.steps >= self.length

    def observe(self, state):
        return jnp.float32(state.place)[None]


class Tug(Environment):
    """Three players pull at once, and each is paid its own pull."""

    actions = Features(Feature("pull", -1, 1))
    features = Features("tick", "seat")
    max_steps = 4
    num_players = 3
    simultaneous = True

    def init(self, key):
        return jnp.int32(0)

    def transition(self, state, action, key):
        return state + 1, action[:, 0]

    def done(self, state):
        return state >= 4

    def observe(self, state):
        return jnp.stack([jnp.full(3, state), jnp.arange(3)], 1).astype(jnp.float32)


class Penalty(Environment):
    """A kicker shoots, then a keeper dives. Each role has its own feature and its own actions."""

    actions = ("shoot_left", "shoot_right", "dive_left", "dive_right")
    features = Features(Feature("wind", -1, 1), Feature("ball", -1, 1))
    roles = (
        Role("kicker", 0, "wind", ("shoot_right", "shoot_left")),
        Role("keeper", 1, "ball", ("dive_right", "dive_left")),
    )
    num_players, max_steps = 2, 2

    def init(self, key):
        return jnp.float32([jax.random.uniform(key, minval=-1), 0, 0])  # wind, ball, step

    def player(self, state):
        return jnp.int32(state[2] > 0)

    def transition(self, state, action, key):
        side, kicks = 2.0 * (action % 2) - 1, state[2] == 0
        # The kicker gains 1 with the wind, and the keeper 2 for a save.
        rewards = jnp.array([kicks & (side * state[0] > 0), 2 * (~kicks & (side == state[1]))])
        return jnp.array([state[0], jnp.where(kicks, side, state[1]), state[2] + 1]), 1.0 * rewards

    def done(self, state):
        return state[2] >= 2

    def observe(self, state):
        return state[:2]
