import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Agent, InputError, RandomAgent, lab, learn, rollout, search, trees
from tests.games import END, Corridor, Tug, table_game

KEY = jax.random.key(0)


class Pacer(Agent):
    def act(self, env, key, view, memory):
        return jnp.int32(view.observation[0] < 3), memory


class BySeat(Agent):
    def act(self, env, key, view, memory):
        return jnp.array([-0.5, 0.25, 1.0])[view.player, None], memory


def test_a_threshold_teacher_is_recovered_exactly():
    found = learn.distill(Corridor(), KEY, Pacer(), 8, rounds=2)
    places = np.arange(-2, 5, dtype=np.float32)[:, None]
    assert found.tree.num_leaves == 2
    assert trees.predict(found.tree, places).tolist() == [1, 1, 1, 1, 1, 0, 0]
    assert found.agreement[found.round] == 1


@pytest.mark.slow
def test_continuous_controls_become_a_regression_tree():
    found = learn.distill(Tug(), KEY, BySeat(), 8, rounds=1)
    tree = found.tree
    assert tree.is_regression and tree.actions == Tug().actions.names
    assert (tree.num_leaves, found.agreement[0]) == (3, 1)
    np.testing.assert_allclose(rollout(Tug(), KEY, tree, 2).returns, [[-2, 1, 4]] * 2)


@pytest.mark.slow
def test_against_an_opponent_the_tree_learns_both_seats():
    game = table_game((0, [(1, 0), (END, -1)]), (1, [(END, 1), (END, -0.5)]), actions=2)
    found = learn.distill(game, KEY, search.Minimax(), 4, opponent=RandomAgent(), rounds=1)
    assert trees.predict(found.tree, np.float32([[0], [1]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": RandomAgent()}, "has one player"),
        ({"rounds": 0}, "rounds must be"),
        ({"episodes": 10**9}, "over the limit"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        learn.distill(Corridor(), KEY, Pacer(), **options)


@pytest.mark.slow
@pytest.mark.optimised
def test_eight_leaves_keep_the_evolved_foragers_food(tmp_path):
    overrides = ["studies.sailing=null", "studies.forager.max_leaves=8"]
    run = lab.run("distill", overrides, out=tmp_path, progress=False)
    assert run.summary["results"][-1]["kept_low"] > 0.95
    assert trees.load(tmp_path / "trees/forager-8.json").num_leaves <= 8
