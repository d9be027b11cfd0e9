import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Environment, Features, InputError, Symmetry, envs, networks
from tests.marks import Peer

pgx = Peer("pgx")

KEY, CELLS = jax.random.key(0), np.arange(9).reshape(3, 3)
TicTacToe = type(envs.make("tic_tac_toe"))
slow = pytest.mark.slow


def declaring(**attributes):
    return type("Own", (TicTacToe,), attributes)()


@slow
@pytest.mark.parametrize(
    ("name", "count"),
    [("tic_tac_toe", 7), ("connect_four", 1), ("othello", 3), ("hex", 1), ("go_9x9", 7)],
)
def test_pgx_keeps_its_shape_and_its_symmetries_hold(name, count):
    game = envs.from_pgx(model := pgx.make(name), max_steps=60)
    assert game.observation_shape == networks.input_shape(game) == model.observation_shape
    assert len(set(game.symmetries)) == count
    envs.check(game)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"observation_shape": (3, 4)}, r"is \(3, 4\). Its product.* must be the 9 features"),
        ({"symmetries": (Symmetry(CELLS.T, [0, 1]),)}, "moves 9 features and 2 actions"),
        ({"symmetries": (Symmetry(np.rot90(CELLS), np.rot90(CELLS, -1)),)}, "next observation"),
        # Swapping two rows keeps the board and the moves in step, but not the diagonals.
        ({"symmetries": (Symmetry(CELLS[[1, 0, 2]], CELLS[[1, 0, 2]]),)}, "keep the (rewards|end)"),
    ],
)
def test_a_wrong_declaration_is_found(attributes, message):
    with pytest.raises(InputError, match=message):
        envs.check(declaring(**attributes))
    with pytest.raises(InputError, match="each index from 0 once"):
        Symmetry([0, 0], [0])


class Drift(Environment):
    """A walk along a line, in a wind."""

    wind: float

    actions, features = ("left", "right"), Features("to_left", "to_right")
    max_steps, stochastic = 20, True
    symmetries = (Symmetry([1, 0], [1, 0], state=jnp.negative),)

    def init(self, key):
        return jax.random.randint(key, (), -2, 3)

    def transition(self, state, action, key):
        gust = 2 * jnp.int32(jax.random.bernoulli(key, self.wind)) - 1
        return state + 2 * action - 1 + gust, jnp.ones(1)

    def done(self, state):
        return abs(state) > 4

    def observe(self, state):
        return jnp.float32([6 + state, 6 - state])


@slow
def test_under_chance_the_odds_must_be_symmetric_too():
    envs.check(Drift(0.5))
    with pytest.raises(InputError, match="Symmetry 0 doesn't keep the"):
        envs.check(Drift(0.8))


def test_a_subclass_inherits_no_declaration_and_may_use_the_names_for_its_own_fields():
    class Own(TicTacToe):
        symmetries: str
        observation_shape: int

    assert declaring().symmetries == () and declaring().observation_shape == (9,)
    assert networks.input_shape(Own("none", 3)) == (27,)


def test_a_board_of_numbers_has_one_plane_and_an_unusable_declaration_is_not_silent():
    assert networks.input_shape(
        declaring(features=Features(*"abcdefghi"), observation_shape=[3, 3])
    ) == (3, 3, 1)
    with pytest.warns(UserWarning, match="symmetries is ignored"):
        envs.check(declaring(symmetries=((CELLS.T, CELLS.T),)))


def test_a_board_has_a_plane_for_each_label_and_for_each_global_feature():
    game = envs.make("hex", size=3)
    agent = networks.policy(game, KEY, network=networks.resnet, channels=2, blocks=0, width=2)
    board = agent.encode(game, game.observe(game.parse("b1")))
    assert board.shape == networks.input_shape(game) == agent.input_shape
    np.testing.assert_array_equal(board[..., 2], CELLS == 1)
    assert (board[..., 3:] == board[0, 0, 3:]).all() and board[0, 0, -1] == 1
