import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, envs, rollout
from tests.marks import Peer

pyspiel = Peer("pyspiel")

KEY = jax.random.key(0)


def levels(game):
    """Yield each level's distinct states, the move sequences to each, and the last rewards."""
    actions = jnp.arange(len(game.actions))

    @jax.jit
    @jax.vmap
    def children(state):
        after, rewards = jax.vmap(game.step, (None, 0))(state, actions)
        return after, rewards[:, 0], game.legal(state) & ~game.done(state)

    states, ways = jax.device_get(envs.stack([game.init(KEY)])), np.ones(1, np.int64)
    while True:
        # Pieces of one size share a compilation.
        pieces = np.arange(-(-len(ways) // 4096) * 4096).reshape(-1, 4096) % len(ways)
        found = [children(jax.tree.map(lambda x, at=at: x[at], states)) for at in pieces]
        after, rewards, allowed = jax.tree.map(lambda *parts: np.concatenate(parts), *found)
        allowed[len(ways) :] = False
        after = jax.tree.map(lambda leaf, kept=allowed: leaf[kept], after)
        rows = np.stack(jax.tree.leaves(after), 1)
        _, first, same = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        states = jax.tree.map(lambda leaf, kept=first: leaf[kept], after)
        ways = np.bincount(same.ravel(), ways[allowed.nonzero()[0]]).astype(np.int64)
        yield states, ways, rewards[allowed][first]


def test_tic_tac_toe_has_its_known_counts():
    found = [level for level, _ in zip(levels(envs.make("tic_tac_toe")), range(9), strict=False)]
    over = np.concatenate([states.over for states, _, _ in found])
    ways, rewards = (np.concatenate([level[part] for level in found]) for part in (1, 2))
    assert (1 + len(over), over.sum()) == (5_478, 958)
    assert [ways[over & (rewards == r)].sum() for r in (1, -1, 0)] == [131_184, 77_904, 46_080]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("connect_four", [7, 49, 343, 2_401, 16_807, 117_649, 823_536, 5_673_234]),
        ("othello", [4, 12, 56, 244, 1_396, 8_200, 55_092, 390_216]),
    ],
)
@pytest.mark.slow
def test_move_sequences_have_their_known_counts(name, expected):
    for count, (_, ways, _) in zip(expected, levels(envs.make(name)), strict=False):
        assert ways.sum() == count


@pytest.mark.parametrize(
    ("name", "games"), [("tic_tac_toe", 2000), ("connect_four", 2000), ("othello", 300)]
)
@pytest.mark.slow
def test_random_games_agree_with_openspiel_move_for_move(name, games):
    game, peer = envs.make(name), pyspiel.load_game(name)
    episodes = jax.device_get(rollout(game, KEY, RandomAgent(), games, record=True))
    steps = episodes.steps
    legal, seen = jax.device_get(
        jax.jit(jax.vmap(jax.vmap(lambda s: (game.legal(s), game.observe(s)))))(steps.state)
    )
    for row, length in enumerate(episodes.lengths):
        state = peer.new_initial_state()
        for step in range(length):
            assert state.current_player() == steps.player[row, step]
            assert state.legal_actions() == legal[row, step].nonzero()[0].tolist()
            marks = ".ox" if state.current_player() else ".xo"
            board = str(state).partition(" h ")[2].replace("-", ".") or str(state)
            assert [marks.index(c) for c in board if c in marks] == seen[row, step].tolist()
            state.apply_action(steps.action[row, step])
        assert state.is_terminal()
        assert state.returns() == episodes.returns[row].tolist()
    assert set(episodes.returns[:, 0]) == {-1, 0, 1}


@pytest.mark.slow
def test_an_othello_transcript_may_leave_out_its_passes():
    game = envs.make("othello")
    episodes = jax.device_get(rollout(game, KEY, RandomAgent(), 300, record=True))
    row = episodes.lengths.argmax()
    moves = [game.actions[action] for action in episodes.steps.action[row, : episodes.lengths[row]]]
    assert "pass" in moves
    end = game.draw(jax.tree.map(lambda leaf: leaf[row], episodes.final_states))
    assert game.draw(game.parse("/".join(moves))) == end
    assert game.draw(game.parse("".join(moves).replace("pass", "").upper())) == end
    with pytest.raises(InputError, match="Move 2, 'a1', is illegal"):
        game.parse("f5a1")


def test_a_finished_state_absorbs_steps():
    game = envs.make("connect_four")
    won = game.parse("1212121")
    after, rewards = game.step(won, 3)
    assert jax.tree.all(jax.tree.map(np.array_equal, after, won))
    assert rewards.tolist() == [0, 0]


def test_positions_are_drawn_as_they_were_played():
    crosses, columns = envs.make("tic_tac_toe"), envs.make("connect_four")
    assert crosses.draw(crosses.parse("513")) == "O . X\n. X .\n. . ."
    assert columns.draw(columns.parse("447")).endswith("O . . .\n. . . X . . X\n1 2 3 4 5 6 7")


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ("448", "Move 3, '8', is not an action"),
        ("4444444", "Move 7, '4', is illegal there"),
        ("12121212", "Move 8, '2', comes after the end"),
        ("1" * 43, "at most 42"),
    ],
)
def test_a_bad_position_names_its_move(position, message):
    with pytest.raises(InputError, match=message):
        envs.make("connect_four").parse(position)


def test_a_misspelt_name_gets_a_hint():
    with pytest.raises(InputError, match="Did you mean 'connect_four'"):
        envs.make("connect4")
