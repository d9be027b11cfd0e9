"""The search against independent answers."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

from jaxai import Agent, envs, search
from tests.games import END, random_game, table_game
from tests.marks import Peer

mctx = Peer("mctx")
pyspiel = Peer("pyspiel")

KEY = jax.random.key(0)


def look_up(priors, values, state):
    return priors[state], values[state]


def textbook_puct(game, priors, values, budget, exploration, discount):
    """Recursive, in float64, with a dictionary for a tree. Returns the root's statistics."""
    game, nodes = jax.device_get(game), {}

    def visit(path, state):
        if state == END:
            return np.zeros(game.num_players)
        if path not in nodes:
            nodes[path] = np.zeros((2, len(game.actions)))
            return values[state]
        (visits, totals), legal = nodes[path], game.allowed[state]
        prior = priors[state] * legal / (priors[state] * legal).sum()
        bonus = exploration * prior * np.sqrt(visits.sum() + 1) / (visits + 1)
        action = np.where(legal, totals / np.maximum(visits, 1) + bonus, -np.inf).argmax()
        future = visit((*path, action), game.successors[state, action])
        returns = game.payouts[state, action] + discount * future
        visits[action] += 1
        totals[action] += returns[game.movers[state]]
        return returns

    for _ in range(budget + 1):
        visit((), 0)
    visits, totals = nodes[()]
    return visits, totals / np.maximum(visits, 1)


@pytest.mark.parametrize("seed", range(20))
def test_three_players_with_rewards_and_discount_match_a_recursive_search(seed):
    game, random = random_game(seed), np.random.default_rng(seed + 100)
    priors, values = random.uniform(0.1, 1, (40, 4)), random.uniform(-1, 1, (40, 3))
    evaluator = Partial(look_up, jnp.float32(priors), jnp.float32(values))
    result = search.mcts(
        game, KEY, jnp.int32(0), 150, tree_policy=search.PUCT(4), evaluator=evaluator, discount=0.9
    )
    visits, means = textbook_puct(game, priors, values, 150, 4, 0.9)
    np.testing.assert_array_equal(result.visits, visits)
    np.testing.assert_allclose(result.values, means, atol=1e-5)


@pytest.mark.slow
@pytest.mark.optimised
def test_puct_matches_mctx_visit_for_visit():
    random, game = np.random.default_rng(0), random_game(0, players=1)
    endless = jnp.int32(random.integers(40, size=(40, 4)))
    game = game.replace(successors=endless, allowed=jnp.ones((40, 4), bool))
    priors = jnp.float32(random.dirichlet(np.ones(4) * 3, 40))
    values, roots = jnp.float32(random.uniform(size=40)), jnp.arange(16)

    def recurrent(_, key, action, state):
        after, rewards = game.successors[state, action], game.payouts[state, action, 0]
        discount = jnp.full(len(state), 0.5)
        return mctx.RecurrentFnOutput(
            reward=rewards,
            discount=discount,
            prior_logits=jnp.log(priors[after]),
            value=values[after],
        ), after

    root = mctx.RootFnOutput(
        prior_logits=jnp.log(priors[roots]), value=values[roots], embedding=roots
    )
    unscaled = functools.partial(mctx.qtransform_by_min_max, min_value=0.0, max_value=1.0)
    expected = mctx.muzero_policy(
        None, KEY, root, recurrent, 60,
        qtransform=unscaled, dirichlet_fraction=0.0, pb_c_init=3.0, pb_c_base=1e12,
    ).search_tree.summary()  # fmt: skip
    evaluator = Partial(look_up, priors, values)
    result = search.mcts(
        game, KEY, roots, 60, tree_policy=search.PUCT(3), evaluator=evaluator, discount=0.5
    )
    np.testing.assert_array_equal(result.visits, expected.visit_counts)
    np.testing.assert_allclose(result.values, expected.qvalues, atol=1e-5)


@pytest.mark.slow
def test_uct_shares_its_visits_as_openspiel_does():
    game, peer = envs.make("connect_four"), pyspiel.load_game("connect_four")
    result = search.mcts(game, KEY, envs.stack([game.init(KEY)] * 400), 256)
    bot = pyspiel.MCTSBot(
        peer, pyspiel.RandomRolloutEvaluator(1, 0), 2**0.5, 257, 99, False, 0, False
    )
    expected = np.zeros((400, 7))
    for row in expected:
        for child in bot.mcts_search(peer.new_initial_state()).children:
            row[child.action] = child.explore_count
    found = np.asarray(result.visits)
    error = np.sqrt((found.var(0) + expected.var(0)) / 400)
    assert (abs(found.mean(0) - expected.mean(0)) < 4 * error).all()


class Last(Agent):
    def act(self, env, key, view, memory):
        return jnp.where(view.legal, jnp.arange(len(view.legal)), 0).max(), memory


@pytest.mark.parametrize(
    ("rollouts", "expected"),
    [
        (search.Rollouts(count=4000), 3),
        (search.Rollouts(Last()), 5),
        (search.Rollouts(max_steps=0), 1),
    ],
)
def test_rollouts_average_their_default_policy(rollouts, expected):
    game = table_game((0, [(1, 1)]), (1, [(END, 0), (END, 2), (END, 4)]))
    result = search.mcts(game, KEY, jnp.int32(0), 1, evaluator=rollouts)
    assert result.value == pytest.approx(expected, abs=0.1)


def test_a_single_value_belongs_to_the_player_to_move():
    game = table_game((0, [(1, 0), (2, 0)]), (0, [(END, 0)]), (1, [(END, 0)]))
    result = search.mcts(game, KEY, jnp.int32(0), 2, evaluator=lambda state: (None, 0.25))
    assert result.values.tolist() == [0.25, -0.25, 0]
