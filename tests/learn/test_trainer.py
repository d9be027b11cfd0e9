"""Self-play's replay buffer, symmetries, starts, schedule, weight decay and loss."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxai import InputError, envs, lab, learn, search
from jaxai.learn import replay
from tests.games import random_game

KEY, GAME = jax.random.key(0), envs.make("tic_tac_toe")
SMALL = learn.SelfPlay(search.MCTS(2, search.Gumbel()), hidden=(8,), parallel_games=16, steps=2)
slow = pytest.mark.slow


@pytest.mark.parametrize(("iteration", "rows"), [(0, 1), (2, 3), (9, 4)])
def test_batches_come_evenly_from_the_iterations_that_are_kept(iteration, rows):
    where = replay.schedule(KEY, replay.empty(GAME, 4, 600), jnp.int32(iteration), 8, 100)
    np.testing.assert_allclose(np.bincount(where[:, 0].ravel()), [4800 / rows] * rows, rtol=0.1)
    assert (np.bincount(where[:, 1].ravel()) == 8).all()


def test_an_image_is_a_position_of_the_game_with_the_same_move_marked():
    state = GAME.parse("12")
    seen = learn.Examples(GAME.observe(state), GAME.legal(state), 0, jnp.eye(9)[5], jnp.ones(2))
    images = replay.images(GAME, KEY, jax.tree.map(lambda x: jnp.stack([x] * 200), seen))
    found = {
        "".join(str(row.argmax() + 1) for row in (cells == 1, cells == 2, policy))
        for cells, policy in zip(*jax.device_get((images.observation, images.policy)), strict=True)
    }
    assert found == {"126", "324", "368", "962", "984", "786", "742", "148"}
    np.testing.assert_array_equal(images.legal, images.observation == 0)


def test_games_start_from_the_given_states_after_random_moves():
    starts = envs.stack([GAME.parse("1"), GAME.parse("9")])
    training = SMALL.replace(parallel_games=600, starts=starts, opening_moves=2).init(GAME, KEY)
    cells = np.asarray(jax.vmap(GAME.observe)(training.states))
    np.testing.assert_array_equal((cells > 0).sum(1), training.lengths + 1)
    np.testing.assert_allclose(np.bincount(training.lengths), [200] * 3, atol=50)
    assert cells[:, [0, 8]].any(1).all() and 0.4 < (cells[:, 0] > 0).mean() < 0.7
    long = SMALL.replace(opening_moves=50).init(GAME, KEY)
    assert not jax.vmap(GAME.done)(long.states).any()


@slow
def test_the_schedule_and_the_decay_act_on_the_users_loss():
    def loss(logits, returns, examples):
        return returns.sum() / len(returns)  # each bias of a return has a gradient of 1

    options = {"optimizer": optax.sgd, "learning_rate": 0.1, "epochs": 2, "loss": loss}
    method = SMALL.replace(**options, weight_decay=0.5, schedule=lambda done: 1 / (1 + done))
    before = training = method.init(GAME, KEY)
    for _ in range(2):
        training, _ = method.step(GAME, KEY, training)
    old, new = before.evaluator.network, training.evaluator.network
    shares = 1 / (1 + np.array([0, 0.5, 1, 1.5]))
    np.testing.assert_allclose(new.biases[-1][9:], -0.1 * shares.sum(), rtol=1e-5)
    np.testing.assert_allclose(
        new.weights[-1][:, :9], old.weights[-1][:, :9] * np.prod(1 - 0.05 * shares), rtol=1e-5
    )


@slow
def test_an_iteration_stays_on_the_devices_and_shares_its_batches_out(compilations):
    method = SMALL.replace(replay=2, symmetries=True)
    training, _ = method.step(GAME, KEY, method.init(GAME, KEY))
    with compilations() as compiled, jax.transfer_guard_device_to_host("disallow"):
        training, _ = method.step(GAME, KEY, training)
    assert compiled == [] and np.asarray(training.replay.legal).any(2).all()
    program = jax.jit(lambda now: method.step(GAME, KEY, now)).lower(training).compile().as_text()
    assert ("all-reduce" in program) == (jax.device_count() > 1)


@slow
def test_a_run_draws_a_curve_for_each_opponent_and_records_the_users_loss(tmp_path):
    (positions := tmp_path / "starts.txt").write_text("1\n5\n")
    (own := tmp_path / "own.py").write_text(
        "def gentle(logits, returns, examples):\n"
        "    error = abs(returns - examples.returns).mean()\n"
        "    return error, {'value_error': error}\n"
    )
    text = f"""environment=tic_tac_toe parallel_games=8 steps=2 search.num_simulations=2 hidden=4
        player.num_simulations=2 opponent=random check_episodes=4 test_episodes=4 iterations=2
        check_every=1 opponents.perfect.kind=minimax loss={own}:gentle
        starts={positions} schedule.iterations=2 search.tree_policy=puct search.normalise=true
        search.root_noise.fraction=0.5 search.final_choice=temperature"""
    run = lab.run("self_play", text.split(), out=tmp_path / "run", progress=False)
    assert run.summary["opponents"]["perfect"]["wins"] == 0
    assert run.metrics.score_against_perfect_high.notna().all()
    assert run.metrics.value_error.notna().tolist() == [False, True, True]


def test_what_cannot_work_is_refused():
    over = envs.stack([GAME.parse("1"), GAME.parse("14253")])
    for game, options, message in [
        (envs.make("sailing"), {"symmetries": True}, "declares no symmetries"),
        (envs.make("sailing"), {"squash": True}, "finite return_range"),
        (envs.make("bridge"), {"search_values": True}, "or two in a zero-sum game"),
        (random_game(0, players=2), {"search_values": True}, "or two in a zero-sum game"),
        (GAME, {"starts": over}, "over in start 2"),
    ]:
        with pytest.raises(InputError, match=message):
            SMALL.replace(**options).init(game, KEY)
    with pytest.raises(InputError, match="begun with other parallel_games, steps or replay"):
        SMALL.replace(replay=3).step(GAME, KEY, SMALL.init(GAME, KEY))
