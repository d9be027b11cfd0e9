import jax
import numpy as np
import pytest

from jaxai import InputError, envs, lab, learn, load_agent, search
from jaxai.learn.playing import lambda_returns
from tests.games import END, table_game
from tests.lab.result_keys import assert_keys_kept

SMALL = """
    environment=tic_tac_toe parallel_games=32 steps=9 hidden=16 search.num_simulations=4
    player.num_simulations=4 opponent=random check_episodes=20 test_episodes=20
    """.split()


def test_lambda_returns_are_the_weighted_mean_of_n_step_returns():
    random, decay, discount, steps = np.random.default_rng(0), 0.7, 0.9, 6
    rewards, estimates = random.normal(size=(2, steps, 3))
    one_step = rewards + discount * estimates
    found = lambda_returns(rewards, one_step, one_step, np.full(steps, decay), discount)
    for start in range(steps):
        ahead = np.arange(steps - start)
        paid = np.cumsum(discount ** ahead[:, None] * rewards[start:], 0)
        n_step = paid + discount ** (ahead[:, None] + 1) * estimates[start:]
        weights = decay**ahead * np.where(ahead == ahead[-1], 1, 1 - decay)
        np.testing.assert_allclose(found[start], weights @ n_step, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"search_values": True, "replay": 3}])
def test_the_network_learns_the_values_and_moves_of_perfect_play(options):
    # The bait pays 0.5 and then costs 1. The second player has a choice only after it.
    game = table_game((0, [(1, 0.5), (END, 0.25)]), (1, [(END, 0.25), (END, -1)]), actions=2)
    method = learn.SelfPlay(
        hidden=(16,), parallel_games=64, steps=4, batch_size=32, learning_rate=0.01, **options
    )
    training = method.init(game, key := jax.random.key(0))
    for _ in range(40):
        training, _ = method.step(game, key, training)
    for state, worth in enumerate([0.25, -1]):
        priors, returns = training.evaluator.evaluate(game, key, np.int32(state), 1.0)
        assert priors[1] > 0.9
        np.testing.assert_allclose(returns, [worth, -worth], atol=0.1)
    with pytest.raises(InputError, match="TicTacToe has no feature 'node'"):
        search.mcts(
            other := envs.make("tic_tac_toe"), key, other.init(key), 4, evaluator=training.evaluator
        )


@pytest.mark.slow
def test_a_resumed_run_equals_one_that_never_stopped(tmp_path):
    def run(folder, iterations, **options):
        overrides = [*SMALL, f"iterations={iterations}"]
        return lab.run("self_play", overrides, out=tmp_path / folder, progress=False, **options)

    whole = run("whole", 4)
    assert_keys_kept(whole.folder)
    run("parts", 2)
    parts = run("parts", 4, resume=True)
    assert parts.summary == whole.summary
    agents = [load_agent(one.folder / "agent.safetensors") for one in (whole, parts)]
    jax.tree.map(np.testing.assert_array_equal, *agents)
    with pytest.raises(InputError, match="has done 4 iterations"):
        run("parts", 3, resume=True)
