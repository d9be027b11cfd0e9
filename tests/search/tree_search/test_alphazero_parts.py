"""Root noise, temperature and normalised values. mctx checks the last in test_learned_model."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

from jaxai import InputError, envs, rollout, search
from tests.games import END, random_game, table_game

KEY = jax.random.key(0)
BANDIT = table_game((0, [(END, 0), (END, 0), (END, 0)]), actions=4)  # the last is illegal
LEGAL = jnp.array([True, True, True, False])


def fixed(state):
    return jnp.float32([0.8, 0.2, 0, 0]), 0.0


@pytest.mark.parametrize("temperature", [0.0, 0.5, 1.0, 3.0])
def test_a_temperature_samples_by_a_power_of_the_visits(temperature):
    visits = jnp.int32([10, 30, 0, 20])
    edges = search.Edges(visits, jnp.zeros(4), jnp.ones(4) / 4, jnp.ones(4, bool), visits.sum())
    scores = jax.vmap(lambda key: search.Temperature(temperature)(edges, key))(
        jax.random.split(KEY, 20_000)
    )
    weights = (np.float64(visits) / 30) ** (1 / max(temperature, 1e-9))
    shares = np.bincount(scores.argmax(1), minlength=4) / 20_000
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.015)


def test_the_noise_has_a_dirichlet_distribution_over_the_legal_actions():
    noise = jax.vmap(lambda key: search.Dirichlet(0.3).drawn(key, LEGAL))(
        jax.random.split(KEY, 20_000)
    )
    np.testing.assert_allclose(noise.shares.mean(0), LEGAL / 3, atol=0.012)
    np.testing.assert_allclose(noise.shares.var(0), LEGAL * (2 / 9) / (3 * 0.3 + 1), atol=0.005)


@pytest.mark.slow
def test_with_equal_values_the_visits_follow_the_noisy_priors():
    options = {"tree_policy": search.PUCT(), "evaluator": fixed, "keep_tree": True}
    noise = search.Dirichlet(0.5, fraction=0.4)
    result = search.mcts(BANDIT, KEY, jnp.zeros(2000, jnp.int32), 200, root_noise=noise, **options)
    expected = 0.6 * fixed(0)[0] + 0.4 * LEGAL / 3
    np.testing.assert_allclose(result.policy.mean(0), expected, atol=0.015)
    assert result.policy[:, 2].std() > 0.1
    np.testing.assert_allclose(result.tree.priors[0, 0], fixed(0)[0])  # so reuse adds no more
    with pytest.raises(InputError, match="priors that PUCT reads"):
        search.MCTS(root_noise=noise)


@pytest.mark.slow
@pytest.mark.parametrize("policy", [search.UCB1(), search.PUCT(1.25, growth_base=19652)])
def test_normalised_values_make_the_scale_of_rewards_irrelevant(policy):
    random, game = np.random.default_rng(0), random_game(0)
    priors, values = (
        jnp.float32(random.dirichlet(np.ones(4), 40)),
        jnp.float32(random.normal(size=(40, 3))),
    )

    def visits(scale, normalise):
        judge = Partial(lambda values, state: (priors[state], values[state]), values * scale)
        scaled = game.replace(payouts=game.payouts * scale)
        options = {"tree_policy": policy, "evaluator": judge, "normalise": normalise}
        return search.mcts(scaled, KEY, jnp.arange(30), 50, **options).visits

    for scale in (128, 2**-20):
        np.testing.assert_array_equal(visits(scale, True), visits(1, True))
    with pytest.warns(UserWarning, match="Set normalise=True"):
        assert (visits(128, False) != visits(1, False)).any()


@pytest.mark.slow
def test_an_agent_warns_once_its_games_show_large_returns():
    game = table_game((0, [(END, 500), (END, 400)]))
    with pytest.warns(UserWarning, match="Returns are over 100, and UCB1's exploration of 1.41"):
        rollout(game, KEY, search.MCTS(4), 2)
    with warnings.catch_warnings(action="error"):
        rollout(game, KEY, search.MCTS(4, search.UCB1(100)), 2)
        rollout(game, KEY, search.MCTS(4, normalise=True), 2)
        rollout(envs.make("tic_tac_toe"), KEY, search.MCTS(4, search.UCB1(0.01)), 2)
