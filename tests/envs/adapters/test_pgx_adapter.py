import jax
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, envs, rollout, search
from tests.marks import Peer

pgx = Peer("pgx")

KEY = jax.random.key(0)


@pytest.mark.parametrize("name", ["tic_tac_toe", "2048"])
@pytest.mark.slow
def test_wrapped_games_conform(name):
    game = envs.from_pgx(pgx.make(name))
    envs.check(game)
    assert game.stochastic == (name == "2048")


@pytest.mark.slow
def test_search_wins_whichever_id_starts():
    game = envs.from_pgx(pgx.make("connect_four"))
    states = jax.vmap(game.init)(jax.random.split(KEY, 16))
    assert set(states.current_player.tolist()) == {0, 1}
    step = jax.jit(jax.vmap(game.step, (0, None)))
    for column in [2, 5, 2, 5, 2, 5]:
        states, _ = step(states, column)
    result = search.mcts(game, KEY, states, 64)
    np.testing.assert_array_equal(result.action, 2)
    np.testing.assert_array_equal(result.value, 1)


@pytest.mark.slow
@pytest.mark.optimised
def test_search_beats_random_play_at_a_game_with_passes():
    game = envs.from_pgx(pgx.make("othello"))
    assert rollout(game, KEY, [search.MCTS(24), RandomAgent()], 12).returns[:, 0].mean() > 0.3


@pytest.mark.slow
def test_search_beats_random_play_at_2048():
    game, agent = (
        envs.from_pgx(pgx.make("2048")),
        search.MCTS(16, search.UCB1(50), search.Rollouts(max_steps=8)),
    )
    found, chance = (rollout(game, KEY, one, 4).returns for one in (agent, RandomAgent()))
    assert found.min() > chance.max()


@pytest.mark.slow
def test_search_finds_the_win_in_backgammons_last_turn():
    """A turn is several moves by one player, so the sign must not flip between them."""
    game = envs.from_pgx(pgx.make("backgammon"))
    played = jax.device_get(rollout(game, KEY, RandomAgent(), 6, max_steps=2000, record=True))
    games, steps = np.arange(6), played.steps
    last, before = (steps.player[games, played.lengths - back] for back in (1, 2))
    assert played.finished.all() and (last == before).any()
    first = played.lengths - 1 - (last == before)
    states = jax.tree.map(lambda leaf: leaf[games, first], steps.state)
    result = search.mcts(game, KEY, states, 64, evaluator=search.Rollouts(max_steps=2))
    assert (result.value > 0.5).all()


@pytest.mark.exhaustive
def test_search_beats_random_play_at_backgammon():
    game, agent = envs.from_pgx(pgx.make("backgammon")), search.MCTS(24)
    assert (rollout(game, KEY, [agent, RandomAgent()], 4).returns[:, 0] > 0).all()


def test_hidden_cards_that_can_not_be_sampled_are_refused():
    game = envs.from_pgx(pgx.make("kuhn_poker"))
    with pytest.raises(InputError, match="hidden information"):
        search.mcts(game, KEY, game.init(KEY), 8)
