import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, envs, search
from tests.games import END, ListedLottery, Lottery, lottery, random_game

KEY = jax.random.key(0)
GAME = envs.make("connect_four")
slow = pytest.mark.slow


def sharp(state):
    return jnp.float32([0.9, 0.04, 0.02, 0.01, 0.01, 0.01, 0.01]), jnp.cos(
        GAME.observe(state).sum()
    ) / 2


@pytest.mark.parametrize(
    "options",
    [
        {"tree_policy": search.PUCT(), "evaluator": sharp},
        pytest.param({}, marks=slow),
        pytest.param({"tree_policy": search.Gumbel(), "evaluator": sharp}, marks=slow),
    ],
    ids=["puct", "uct", "gumbel"],
)
@pytest.mark.parametrize("on_a_gpu", [False, pytest.param(True, marks=slow)])
def test_each_simulation_adds_its_own_node_and_no_loss_is_left(options, on_a_gpu, as_on_a_gpu):
    states = envs.stack([GAME.parse(position) for position in ("start", "44", "1212121")])
    with as_on_a_gpu() if on_a_gpu else contextlib.nullcontext():
        result = search.mcts(GAME, KEY, states, 50, leaves=8, keep_tree=True, **options)
    assert result.visits.sum(1).tolist() == [50, 50, 0]
    tree = jax.device_get(result.tree[0])
    inner = [node for node in range(1, tree.size) if tree.player[node] != tree.NONE]
    assert len(inner) >= 45
    for node in inner:
        edge = tree.parent[node], tree.action[node]
        assert tree.children[edge] == node
        assert tree.visits[edge] == tree.visits[node].sum() + 1
        if options:  # the mean of the node's own value and of all those below it
            total = sharp(tree.state(node))[1] + tree.visits[node] @ tree.values[node]
            np.testing.assert_allclose(tree.values[edge], -total / tree.visits[edge], atol=1e-5)


def test_the_evaluator_is_given_a_batch():
    weights = np.ones((42, 8), np.float32)

    def network(state):
        return None, jnp.tanh(GAME.observe(state) @ weights)[0]

    def visits(state):
        return search.mcts(GAME, KEY, state, 32, evaluator=network, leaves=16).visits

    assert "f32[16,8]" in str(jax.make_jaxpr(visits)(GAME.parse("4")))


@slow
@pytest.mark.parametrize("seed", range(3))
def test_with_the_solver_it_finds_the_exact_values(seed):
    game = random_game(seed, nodes=16)
    exact = search.expectimax(game, KEY, jnp.int32(0))
    options = {"tree_policy": search.UCB1(50), "solver": True, "leaves": 8}
    found = search.mcts(game, KEY, jnp.int32(0), 3000, **options)
    np.testing.assert_array_equal(found.solved, exact.solved)
    np.testing.assert_allclose(found.values, exact.values, atol=1e-5)


@slow
@pytest.mark.parametrize("kind", [Lottery, ListedLottery])
def test_a_lottery_is_still_worth_its_weighted_mean(kind):
    game = lottery(
        kind, (0, [[(0.9, 1, 0), (0.1, 2, 0)]]), (0, [[(1, END, 0)]]), (0, [[(1, END, 1)]])
    )
    result = search.mcts(game, KEY, jnp.zeros(16, jnp.int32), 1000, leaves=8, keep_tree=True)
    np.testing.assert_allclose(result.value, 0.1, atol=0.04)  # 4 standard errors
    np.testing.assert_array_equal(result.tree.size, 5)


@slow
def test_it_works_with_a_time_limit_and_a_reused_tree():
    first = search.mcts(
        GAME, KEY, GAME.parse("4"), seconds=0.02, capacity=512, leaves=4, keep_tree=True
    )
    state = GAME.step(GAME.parse("4"), first.action)[0]
    second = search.mcts(GAME, KEY, state, 40, capacity=512, leaves=4, reuse=first.tree)
    assert second.visits.sum() == first.visits[first.action] - 1 + 40


def test_what_it_cannot_do_is_refused():
    with pytest.raises(InputError, match="leaves must be"):
        search.MCTS(leaves=0)
    with pytest.raises(InputError, match="Leave `leaves` at 1"):
        search.MCTS(leaves=2).init(envs.make("bridge"), KEY)
