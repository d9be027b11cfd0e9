"""CFR+, and the table that it returns."""

import math

import jax
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, envs, load_agent, rollout, save_agent, search
from jaxai.search.equilibrium.sparse import sparse
from tests.marks import Peer
from tests.search.equilibrium import games

pyspiel = Peer("pyspiel")

KEY = jax.random.key(0)
KUHN = envs.make("kuhn_poker")


@pytest.mark.parametrize(
    "name", ["kuhn_poker", pytest.param("leduc_poker", marks=pytest.mark.slow)]
)
def test_the_first_iterations_are_open_spiels(name):
    env, game = envs.make(name), pyspiel.load_game(name)
    solver = pyspiel.CFRPlusSolver(game)
    for iterations in range(1, 11):
        solver.evaluate_and_update_policy()
        expected = pyspiel.exploitability(game, solver.average_policy())
        found = search.exploitability(env, search.cfr(env, iterations))
        assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_leduc_is_nearly_solved_in_a_thousand_iterations():
    env = envs.make("leduc_poker")
    table = search.cfr(env, 1000)
    assert len(table.players) == 936
    assert search.exploitability(env, table) < 0.001
    assert search.exploitability(env, search.cfr(env, 10_000)) < 0.00005


def test_a_matrix_game_has_its_known_equilibrium():
    table = search.cfr(games.Matrix(((0, -1, 2), (1, 0, -1), (-2, 1, 0))), 3000)
    np.testing.assert_allclose(table.probabilities, [[0.25, 0.5, 0.25]] * 2, atol=0.002)


def test_brute_force_finds_nothing_to_exploit():
    env = games.Drawn()
    rows = games.rows_of(search.cfr(env, 1000))
    assert games.brute_force(env, lambda moves: math.prod(rows[s][a] for s, a in moves)) < 0.001


def test_a_player_may_have_no_move():
    class Alone(games.Drawn):
        def player(self, state):
            return 0 * state.node

    assert search.exploitability(Alone(), search.cfr(Alone(), 200)) < 0.001


def test_other_iterations_compile_nothing(compilations):
    search.cfr(KUHN, 1)
    with compilations() as found:
        search.cfr(envs.make("kuhn_poker"), 2500)
    assert not found


@pytest.mark.slow
def test_a_saved_table_plays_for_the_value_of_the_game(tmp_path):
    save_agent(table := search.cfr(KUHN, 1000), tmp_path / "table.safetensors")
    loaded = load_agent(tmp_path / "table.safetensors")
    assert search.exploitability(KUHN, loaded) == search.exploitability(KUHN, table)
    played = rollout(KUHN, KEY, loaded, 200_000)
    assert played.returns[:, 0].mean() == pytest.approx(-1 / 18, abs=0.012)
    assert not played.illegal_moves.any()
    assert rollout(KUHN, KEY, [RandomAgent(), loaded], 20_000).returns[:, 1].mean() > 0.1


@pytest.mark.slow
def test_a_table_plays_alike_in_a_gpus_form(as_on_a_gpu):
    table = search.cfr(KUHN, 100)
    expected = rollout(KUHN, KEY, table, 64).returns
    with as_on_a_gpu():
        assert rollout(KUHN, KEY, table, 64).returns.tolist() == expected.tolist()


def test_a_table_allows_for_rounding_and_is_uniform_where_it_has_no_row():
    table, view = search.cfr(KUHN, 1000), games.view_of(KUHN, KUHN.parse("J/K/bet"))
    policy = jax.jit(lambda seen: table.policy(view._replace(observation=seen)))
    assert policy(view.observation)[1] > 0.999  # a king calls
    assert policy(np.nextafter(view.observation, np.float32(9)))[1] > 0.999
    assert policy(view.observation + 0.01).tolist() == [0.5, 0.5]


def test_a_table_refuses_another_game_and_what_are_no_probabilities():
    table = search.cfr(KUHN, 0)
    with pytest.raises(InputError, match="isn't for Matrix"):
        search.exploitability(games.Matrix(), table)
    with pytest.raises(InputError, match=r"Give \(12, 2\)"):
        table.replace(probabilities=np.ones(2))
    for row in ([1, 1], [2, -1], [np.nan, 1]):
        with pytest.raises(InputError, match="Row 3 "):
            table.replace(probabilities=table.probabilities.at[3].set(np.array(row)))


def test_a_sparse_product_with_one_long_row_is_the_dense_one():
    draw = np.random.default_rng(0)
    dense = draw.normal(size=(200, 300)) * (draw.random((200, 300)) < 0.005)
    dense[7], vector = draw.normal(size=300), draw.normal(size=300).astype(np.float32)
    matrix = sparse(*np.nonzero(dense), dense[dense != 0], len(dense))
    assert len(matrix.columns) > 1
    np.testing.assert_allclose(
        jax.jit(type(matrix).times)(matrix, vector), dense @ vector, atol=1e-4
    )
