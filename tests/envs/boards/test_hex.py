import jax
import pytest

from jaxai import InputError, RandomAgent, envs, rollout, search

KEY = jax.random.key(0)


@pytest.mark.parametrize("size", [2, 5, pytest.param(11, marks=pytest.mark.slow)])
def test_random_games_agree_with_openspiel_move_for_move(size):
    peer = pytest.importorskip("pyspiel").load_game(f"hex(board_size={size})")
    game = envs.make("hex", size=size)
    episodes = jax.device_get(rollout(game, KEY, RandomAgent(), 200, record=True))
    legal = jax.device_get(jax.jit(jax.vmap(jax.vmap(game.legal)))(episodes.steps.state))
    for row, length in enumerate(episodes.lengths):
        state = peer.new_initial_state()
        for step, action in enumerate(episodes.steps.action[row, :length]):
            assert state.legal_actions() == legal[row, step].nonzero()[0].tolist()
            assert state.action_to_string(action) == game.actions[action]
            state.apply_action(action)
        assert state.is_terminal()
        assert state.returns() == episodes.returns[row].tolist()
    assert set(episodes.returns[:, 0]) == {-1, 1}


def test_on_three_by_three_the_first_player_wins_from_the_middle_row_and_the_short_diagonal():
    game = envs.make("hex", size=3)
    values = search.minimax(game, KEY, game.parse("start")).values
    assert [
        a for a, v in zip(game.actions, values, strict=True) if v == 1
    ] == "c1 a2 b2 c2 a3".split()


def test_a_position_is_drawn_as_a_rhombus_and_seen_by_the_mover():
    game = envs.make("hex", size=3)
    state = game.parse("b1/A3/c2")
    assert game.draw(state).splitlines() == [" a b c", "1 . X .", " 2 . . X", "  3 O . ."]
    seen = game.features.unpack(game.observe(state))
    assert [int(seen[name]) for name in ("a3", "b1", "a1", "joins")] == [1, 2, 0, 1]


def test_any_size_has_names_and_one_cell_is_a_win():
    assert envs.make("hex", size=28).actions[25:29] == ("z1", "aa1", "ab1", "a2")
    game = envs.make("hex", size=1)
    assert game.step(game.init(KEY), 0)[1].tolist() == [1, -1]
    with pytest.raises(InputError, match="size must be"):
        envs.make("hex", size=0)
