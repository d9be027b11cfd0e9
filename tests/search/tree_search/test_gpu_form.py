"""On a GPU a search chooses ahead, and backs up several levels at once. Its trees are the same."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

from jaxai import RandomAgent, envs, rollout, search
from jaxai.core.execution import loops
from jaxai.search.tree_search.parallel import virtual_loss
from tests.games import Corridor, Walker, random_game, random_lottery

KEY = jax.random.key(0)
NODES, ACTIONS = 40, 4
RANDOM = np.random.default_rng(0)
PRIORS = jnp.float32(RANDOM.dirichlet(np.full(ACTIONS, 0.7), NODES))
VALUES = jnp.float32(RANDOM.uniform(-1, 1, (NODES, 3)))
ROOTS = jnp.int32([0, 3, 17, 36, -1])  # the last game is over


def look_up(priors, values, state):
    return priors[state], values[state]


def most_likely_untried(edges, key):
    return edges.values + 2 * edges.priors / (1 + edges.visits) ** 0.7


GAME, EVALUATOR = random_game(0), Partial(look_up, PRIORS, VALUES)
# With no ties and no rollouts, the two forms have nothing to draw differently.
SEARCHES = {
    "puct": {"tree_policy": search.PUCT(0.8), "discount": 0.9},
    "gumbel": {"tree_policy": search.Gumbel(3)},
    "own policy, full tree": {"tree_policy": most_likely_untried, "capacity": 12, "discount": 0.0},
    "solver": {"tree_policy": search.PUCT(), "solver": True},
    "several leaves in turn": {"tree_policy": most_likely_untried, "leaves": 4},
}


def grown(game=GAME, states=ROOTS, simulations=60, **options):
    options = {"evaluator": EVALUATOR, "keep_tree": True} | options
    return jax.device_get(search.mcts(game, KEY, states, simulations, **options))


def assert_same_trees(found, expected):
    np.testing.assert_array_equal(found.action, expected.action)
    np.testing.assert_array_equal(found.tree.size, expected.tree.size)
    used = np.arange(expected.tree.parent.shape[1]) < expected.tree.size[:, None]
    for name in ("children", "visits", "parent", "states"):
        np.testing.assert_array_equal(
            getattr(found.tree, name)[used], getattr(expected.tree, name)[used]
        )
    np.testing.assert_allclose(found.tree.values[used], expected.tree.values[used], atol=1e-5)


@pytest.fixture(params=[None, 2], ids=["whole_paths", "two_levels"])
def gpu_form(request, as_on_a_gpu, monkeypatch):
    if request.param:
        monkeypatch.setattr(loops, "_MOST_PATH_ENTRIES", 0)
        monkeypatch.setattr(loops, "_LEAST_LEVELS", request.param)
    return as_on_a_gpu


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "puct" else pytest.mark.slow) for n in SEARCHES]
)
def test_the_trees_are_those_of_the_plain_loops(name, gpu_form):
    expected = grown(**SEARCHES[name])
    assert expected.tree[0].depths().max() > 2
    with gpu_form():
        assert_same_trees(grown(**SEARCHES[name]), expected)


@pytest.mark.slow
@pytest.mark.parametrize("capacity", [None, 12])
def test_leaves_that_go_down_together_end_where_they_would_in_turn(capacity, gpu_form, monkeypatch):
    # PUCT's own bonus also grows with the node's visits, which the two forms count differently.
    monkeypatch.setattr(
        search.PUCT, "__call__", lambda _, edges, key: most_likely_untried(edges, key)
    )
    options = {"tree_policy": search.PUCT(), "leaves": 6, "discount": 0.9, "capacity": capacity}
    jax.clear_caches()
    expected = grown(**options)
    monkeypatch.delattr(virtual_loss, "grow")
    with gpu_form():
        assert_same_trees(grown(**options), expected)


@pytest.mark.slow
def test_a_reused_tree_goes_on_in_the_same_way(gpu_form):
    def second_move():
        first = grown(tree_policy=search.PUCT(), capacity=90)
        moved = jax.vmap(GAME.step)(ROOTS, jnp.maximum(first.action, 0))[0]
        return grown(GAME, moved, tree_policy=search.PUCT(1), capacity=90, reuse=first.tree)

    expected = second_move()
    assert expected.visits[0].sum() > 60
    with gpu_form():
        assert_same_trees(second_move(), expected)


@pytest.mark.slow
def test_chance_nodes_grow_in_the_same_way(gpu_form):
    options = {"tree_policy": search.PUCT(), "evaluator": Partial(look_up, PRIORS[:, :3], VALUES)}
    expected = grown(random_lottery(0), ROOTS[:2], **options)
    with gpu_form():
        assert_same_trees(grown(random_lottery(0), ROOTS[:2], **options), expected)


def test_rules_may_put_a_python_number_in_the_state(as_on_a_gpu):
    class OneStep(Corridor):
        stochastic = False

        def transition(self, state, action, key):
            return Walker(state.place, self.max_steps), jnp.float32(action)[None]

        def done(self, state):
            return jnp.asarray(state.steps) > 0

    game = OneStep()
    with as_on_a_gpu():
        result = search.mcts(game, KEY, game.init(KEY), 4, evaluator=lambda _: (None, 0.0))
    assert result.values.tolist() == [0, 1]


@pytest.mark.slow
def test_uct_shares_its_visits_in_the_same_way(as_on_a_gpu):
    game = envs.make("tic_tac_toe")
    states = envs.stack([game.parse("1")] * 300)
    expected = np.asarray(search.mcts(game, KEY, states, 64).visits)
    with as_on_a_gpu():
        result = search.mcts(game, KEY, states, 64, keep_tree=True)
        assert game.draw(result.tree[7].state()) == game.draw(game.parse("1"))
    found = np.asarray(result.visits)
    error = np.sqrt((found.var(0) + expected.var(0)) / 300)
    assert (abs(found.mean(0) - expected.mean(0)) <= 4 * error).all()
    assert (found.sum(1) == 64).all()


@pytest.mark.slow
def test_loops_that_take_several_steps_a_turn_stop_at_the_same_step(as_on_a_gpu):
    game, cut = envs.make("connect_four"), search.Rollouts(max_steps=11)

    def results():
        played = rollout(game, KEY, RandomAgent(), 50, max_steps=19)
        leaves = jax.vmap(lambda state: cut.evaluate(game, KEY, state, 0.9)[1])(played.final_states)
        exact = search.minimax(GAME, KEY, ROOTS, 5)
        return jax.device_get([played, leaves, exact.values, exact.visits])

    expected = results()
    with as_on_a_gpu():
        jax.tree.map(np.testing.assert_array_equal, results(), expected)
