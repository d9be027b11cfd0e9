"""Chance, hidden information, the solver, reuse, time limits and Gumbel search."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

from jaxai import Environment, Features, InputError, RandomAgent, envs, rollout, search
from jaxai.search.planner import plan_batch
from jaxai.search.tree_search import clock
from tests.games import (
    Corridor,
    ListedLottery,
    Lottery,
    expected_returns,
    random_game,
    random_lottery,
)
from tests.marks import Peer

mctx = Peer("mctx")

KEY = jax.random.key(0)
GAME = envs.make("connect_four")


@pytest.mark.parametrize("kind", [Lottery, ListedLottery])
@pytest.mark.slow
def test_chance_nodes_reach_the_expectimax_value(kind):
    for seed in range(5):
        game, roots = random_lottery(seed, kind), np.arange(4, 8, dtype=np.int32)
        result = search.mcts(game, KEY, roots, 60_000, capacity=2000, discount=0.9)
        truth = [expected_returns(game, root, discount=0.9) for root in roots]
        best = np.where(game.allowed[roots], np.array(truth), -99).max(1)
        np.testing.assert_allclose(result.value, best, atol=0.05)


def test_endless_outcomes_are_widened_up_to_the_bound():
    class Drifting(Corridor):
        def transition(self, state, action, key):
            after, rewards = super().transition(state, action, key)
            return after, rewards + jax.random.uniform(key) / 100

    game = Drifting(length=3)
    tree = search.mcts(game, KEY, game.init(KEY), 2000, max_outcomes=12, keep_tree=True).tree
    tree = jax.device_get(tree)
    counts = np.array([[len(tree.outcomes(n, a)) for a in range(2)] for n in range(tree.size)])
    assert counts.max() == counts[0, 1] == 12
    assert (counts <= np.ceil(2 * np.sqrt(tree.visits[: tree.size]))).all()
    assert counts.sum() == tree.size - 1
    assert tree.main_line() == [1, 1, 1]


class Call(NamedTuple):
    coin: jax.Array
    stage: jax.Array


class HiddenCoin(Environment):
    """Take 0.6, or go on and call a coin for 1. A peek shows the coin, at a price."""

    price: float = 0.5

    actions = ("safe", "go", "peek", "heads", "tails")
    features = Features("stage", "coin")
    max_steps = 2
    hidden_information = True

    def init(self, key):
        return Call(jnp.int32(jax.random.bernoulli(key)), jnp.int32(0))

    def transition(self, state, action, key):
        paid = jnp.array([0.6, 0, -self.price, state.coin == 0, state.coin == 1])[action]
        return state._replace(stage=jnp.array([3, 1, 2, 3, 3])[action]), paid[None]

    def done(self, state):
        return state.stage == 3

    def legal(self, state):
        return (jnp.arange(5) < 3) == (state.stage == 0)

    def observe(self, state):
        return jnp.array([state.stage, jnp.where(state.stage == 2, state.coin, -1)], jnp.float32)

    def sample_world(self, observation, key):
        stage, coin = observation.astype(jnp.int32)
        return Call(jnp.where(coin < 0, self.init(key).coin, coin), stage)


@pytest.mark.slow
def test_information_set_search_knows_only_what_it_will_have_seen():
    states = jax.vmap(HiddenCoin().init)(jax.random.split(KEY, 10))
    for price, best in [(0.7, 0), (0.1, 2)]:
        result = search.mcts(HiddenCoin(price), KEY, states, 20_000, capacity=32)
        np.testing.assert_array_equal(result.action, best)
        np.testing.assert_allclose(result.value, max(0.6, 1 - price), atol=0.02)
    assert result.values[:, 1].mean() == pytest.approx(0.5, abs=0.06)
    np.testing.assert_array_equal(search.hindsight(HiddenCoin(), KEY, states).action, 1)


@pytest.mark.slow
def test_an_action_is_counted_as_offered_only_in_worlds_where_it_is_legal():
    game = envs.make("bridge", cards=2)
    state = game.parse("none:south:AQ.../K5.../32.../76...")
    tree = jax.device_get(search.mcts(game, KEY, state, 2000, keep_tree=True).tree)
    (west,) = tree.outcomes(0, tree.visits[0].argmax())
    shares = tree.trials[west] / tree.visits[west].sum()
    assert {game.actions[card] for card in np.flatnonzero(shares)} == {"SK", "S7", "S6", "S5"}
    np.testing.assert_allclose(shares[shares > 0], 0.5, atol=0.07)


def test_the_solver_proves_games_of_three_players_with_rewards_on_the_way():
    wide = search.UCB1(50)  # with no known best return, a proof must cover the poor moves too
    for seed in range(10):
        game, roots = random_game(seed), np.arange(24, 30, dtype=np.int32)
        result = search.mcts(game, KEY, roots, 20_000, tree_policy=wide, solver=True, discount=0.9)
        truth = [expected_returns(game, root, discount=0.9) for root in roots]
        np.testing.assert_array_equal(result.solved, game.allowed[roots])
        np.testing.assert_allclose(result.values, truth, atol=1e-5)


def outline(tree, node=0):
    """A subtree's statistics, whatever the numbering of its rows."""
    below = [
        sorted(outline(tree, c) for c in tree.outcomes(node, a))
        for a in range(tree.visits.shape[1])
    ]
    return str((tree.visits[node].tolist(), tree.values[node].tolist(), tree.state(node), below))


@pytest.mark.parametrize("game", [GAME, Corridor(length=9)], ids=["board", "chance"])
@pytest.mark.slow
def test_a_kept_subtree_has_the_statistics_of_the_old_child(game):
    old = search.mcts(game, KEY, game.init(KEY), 100, capacity=300, keep_tree=True).tree
    child = old.outcomes(0, old.main_line()[0])[0]

    def again(state, budget):
        return search.mcts(game, KEY, state, budget, capacity=300, reuse=old)

    assert outline(again(old.state(child), 0).tree) == outline(old, child)
    assert again(old.state(child), 50).visits.sum() == old.visits[child].sum() + 50
    # Room is made for 295 more nodes, so half of the capacity is the most that is kept.
    grown = search.mcts(
        game, KEY, old.state(), 295, capacity=300, reuse=again(old.state(), 150).tree
    )
    tree = jax.device_get(grown.tree)
    edges = itertools.product(range(tree.size), range(len(game.actions)))
    links = sorted((c, node, a) for node, a in edges for c in tree.outcomes(node, a))
    assert links == [(c, tree.parent[c], tree.action[c]) for c in range(1, tree.size)]
    assert grown.visits.sum() == 545
    unmet = jax.tree.map(lambda leaf: leaf | 64 if leaf.dtype != bool else leaf, old.state())
    assert again(unmet, 0).tree.size == 1


@pytest.mark.slow
@pytest.mark.optimised
def test_the_solver_and_reuse_together_never_lose_at_tic_tac_toe():
    game, agent = envs.make("tic_tac_toe"), search.MCTS(2000, solver=True, reuse=True)
    returns = rollout(game, KEY, [RandomAgent(), agent], 100).returns[:, 1]
    assert returns.min() >= 0
    assert returns.mean() > 0.7


def test_a_time_limit_gives_the_search_of_as_many_simulations_as_fit(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock, "perf_counter", lambda: next(ticks) * 0.01)
    timed = search.mcts(GAME, KEY, GAME.init(KEY), seconds=0.035, capacity=999)
    assert next(ticks) == 4  # the start and three rounds, when a fourth would overrun
    count = int(timed.visits.sum())
    plain = search.mcts(GAME, KEY, GAME.init(KEY), count, capacity=999)
    assert count > 7
    np.testing.assert_array_equal(timed.visits, plain.visits)
    capped = search.mcts(GAME, KEY, GAME.init(KEY), 500, seconds=100, capacity=999)
    assert capped.visits.sum() == 500


@pytest.mark.slow
def test_an_agent_with_a_time_limit_plays_whole_games():
    game, agent = envs.make("tic_tac_toe"), search.MCTS(200, seconds=60)
    played = rollout(game, KEY, [agent, RandomAgent()], 4)
    assert played.returns[:, 0].min() >= 0
    assert not played.illegal_moves.any()


def look_up(priors, values, state):
    return priors[state], values[state]


@pytest.mark.parametrize(
    ("actions", "most", "budget"),
    [(7, 16, 64), (20, 16, 50), (7, 16, 3)]
    + [pytest.param(*case, marks=pytest.mark.exhaustive) for case in [(9, 3, 5), (8, 8, 10)]],
)
@pytest.mark.slow
def test_gumbel_search_makes_mctxs_choices_without_noise(actions, most, budget):
    random, game = np.random.default_rng(0), random_game(0, players=1, actions=actions)
    game = game.replace(successors=jnp.int32(random.integers(40, size=(40, actions))))
    priors = jnp.float32(random.dirichlet(np.ones(actions) * 3, 40))
    logits = jnp.where(game.allowed, jnp.log(priors), -1e9)
    values, roots = jnp.float32(random.uniform(size=40)), jnp.arange(40)

    def recurrent(_, key, action, state):
        after, rewards = game.successors[state, action], game.payouts[state, action, 0]
        facts = {"prior_logits": logits[after], "value": values[after]}
        return mctx.RecurrentFnOutput(reward=rewards, discount=jnp.full(40, 0.5), **facts), after

    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=roots)
    options = {"max_num_considered_actions": most, "gumbel_scale": 0.0}
    expected = mctx.gumbel_muzero_policy(
        None, KEY, root, recurrent, budget, ~game.allowed, **options
    )
    rule, evaluator = search.Gumbel(most, noise=0), Partial(look_up, priors, values)
    result = search.mcts(
        game, KEY, roots, budget, tree_policy=rule, evaluator=evaluator, discount=0.5
    )
    np.testing.assert_array_equal(result.visits, expected.search_tree.summary().visit_counts)
    np.testing.assert_array_equal(result.action, expected.action)
    np.testing.assert_allclose(result.policy, expected.action_weights, atol=1e-4)


@pytest.mark.slow
def test_gumbel_noise_samples_the_priors():
    priors = np.array([0.05, 0.1, 0.15, 0.4, 0.15, 0.1, 0.05])
    states, evaluator = envs.stack([GAME.init(KEY)] * 4000), lambda state: (priors, 0.0)
    result = search.mcts(GAME, KEY, states, 2, tree_policy=search.Gumbel(), evaluator=evaluator)
    np.testing.assert_allclose(np.bincount(result.action) / 4000, priors, atol=0.03)


@pytest.mark.parametrize(
    ("game", "planner"),
    [
        ("sailing", search.MCTS(5, search.Gumbel(), reuse=True)),
        ("bridge", search.MCTS(5)),
        ("bridge", search.Hindsight(2)),
        ("sailing", search.SparseSampling()),
        ("tic_tac_toe", search.MCTS(5, solver=True)),
    ],
)
@pytest.mark.slow
def test_every_method_lowers_for_cuda(game, planner, monkeypatch):
    monkeypatch.setenv("JAXAI_LOCKSTEP", "1")
    work = jax.jit(lambda key: rollout(envs.make(game), key, planner, 4).returns)
    assert "callback" not in jax.export.export(work, platforms=["cuda"])(KEY).mlir_module()


@pytest.mark.parametrize(
    ("game", "planner"),
    [
        (random_lottery(0, Lottery), search.MCTS(60, search.Gumbel())),
        (HiddenCoin(), search.MCTS(60)),
        (random_game(0), search.MCTS(60, solver=True)),
    ],
    ids=["chance", "hidden", "solver"],
)
@pytest.mark.slow
def test_a_row_is_the_same_in_a_group_as_alone(game, planner):
    keys = jax.random.split(KEY, 12)
    states = jax.vmap(game.init)(keys)
    together = plan_batch(game, keys, states, planner)
    alone = plan_batch(game, keys[7:8], jax.tree.map(lambda leaf: leaf[7:8], states), planner)
    np.testing.assert_array_equal(together.visits[7:8], alone.visits)
    np.testing.assert_allclose(together.values[7:8], alone.values, atol=1e-5)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (Corridor(), {"solver": True}, "can't prove"),
        (HiddenCoin(), {"reuse": True}, "hides"),
        (GAME, {"seconds": 1, "tree_policy": search.Gumbel()}, "known budget"),
        (type("Blind", (Corridor,), {"hidden_information": True})(), {}, "Write `sample_world`"),
    ],
)
def test_features_that_do_not_fit_are_refused(game, options, message):
    with pytest.raises(InputError, match=message):
        search.MCTS(**options).init(game, KEY)
