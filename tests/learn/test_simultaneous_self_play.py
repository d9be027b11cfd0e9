import jax
import numpy as np
import pytest

import jaxai
from experiments.benchmarks.search_games.simultaneous_rules import (
    BIASED,
    BIASED_EQUILIBRIUM,
    Goofspiel,
    Matrix,
)
from jaxai import InputError, learn, search

KEY = jax.random.key(0)


def trained(game, iterations, **options):
    method = learn.SelfPlay(hidden=(32,), parallel_games=64, steps=4, learning_rate=0.01, **options)
    training = method.init(game, KEY)
    for _ in range(iterations):
        training, _ = method.step(game, KEY, training)
    return training.evaluator


@pytest.mark.slow
def test_the_default_self_play_learns_a_mixed_equilibrium():
    game = Matrix(BIASED)
    priors, returns = trained(game, 60).evaluate(game, KEY, game.init(KEY), 1.0)
    assert abs(priors - BIASED_EQUILIBRIUM).max() < 0.03
    np.testing.assert_allclose(returns, 0, atol=0.1)


@pytest.mark.exhaustive
@pytest.mark.slow
def test_a_trained_network_makes_a_small_search_stronger():
    game, rule = Goofspiel(5, shuffled=True), search.RegretMatching()
    evaluator = trained(game, 80, replay=2, opening_moves=2, search_values=True)
    seats = [search.MCTS(32, rule, evaluator), search.MCTS(32, rule)]
    assert jaxai.rollout(game, KEY, seats, 500).returns[:, 0].mean() > 0.1


def test_a_gumbel_search_of_ones_own_is_refused():
    with pytest.raises(InputError, match="Use RegretMatching"):
        learn.SelfPlay(search.MCTS(32, search.Gumbel())).init(Goofspiel(), KEY)


@pytest.mark.slow
def test_a_config_needs_only_the_game(command, tmp_path):
    (tmp_path / "rules.py").write_text(
        "from experiments.benchmarks.search_games.simultaneous_rules import Goofspiel\n"
    )
    (tmp_path / "own.yaml").write_text(
        "kind: self_play\nenvironment: rules.py:Goofspiel\niterations: 2\nparallel_games: 8\n"
        "steps: 4\nopponent: random\ncheck_episodes: 8\ntest_episodes: 8\n"
    )
    done = command("run", "own.yaml", "--out", "run")
    assert done.status == 0, done.err
    agent = jaxai.load_agent(tmp_path / "run/agent.safetensors")
    assert isinstance(agent.tree_policy, search.RegretMatching)
    assert agent.final_choice is search.highest_value
