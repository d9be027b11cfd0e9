import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxai import InputError, RandomAgent, envs, rollout, search
from tests.games import Corridor, Walker

KEY = jax.random.key(0)
GAME = envs.make("connect_four")
POSITIONS = ["start", "4", "445566", "1212121", "4444443", "77"]


@pytest.fixture(scope="module")
def states():
    return envs.stack([GAME.parse(position) for position in POSITIONS])


@pytest.fixture(scope="module")
def result(states):
    return search.mcts(GAME, KEY, states, 100)


def test_a_finished_game_gets_no_action_and_no_visits(result):
    assert result.action[3] == -1
    assert result.visits.sum(1).tolist() == [100, 100, 100, 0, 100, 100]


def test_new_keys_states_and_constants_do_not_recompile(states, result, compilations):
    moved = jax.jit(jax.vmap(GAME.step))(states, result.action % 7)[0]
    key = jax.random.key(1)
    with compilations() as compiled:
        search.mcts(GAME, key, moved, 100, tree_policy=search.UCB1(2), discount=0.9)
        search.mcts(envs.make("connect_four"), key, jax.device_get(states), 100, discount=1)
    assert compiled == []


def test_with_a_capacity_a_new_budget_does_not_recompile(states, result, compilations):
    with compilations() as first:
        search.mcts(GAME, KEY, states, 7, capacity=300)
    with compilations() as second:
        roomy = search.mcts(GAME, KEY, states, 100, capacity=300)
    assert first
    assert not second
    np.testing.assert_array_equal(roomy.visits, result.visits)


def test_a_row_does_not_depend_on_the_others(states, result):
    others = envs.stack([GAME.parse(position) for position in ["1", "2", "445566", "3", "5", "6"]])
    np.testing.assert_array_equal(search.mcts(GAME, KEY, others, 100).values[2], result.values[2])
    alone = search.mcts(
        GAME, jax.random.fold_in(KEY, 2)[None], envs.stack([GAME.parse("445566")]), 100
    )
    np.testing.assert_array_equal(alone.values[0], result.values[2])


@pytest.mark.slow
def test_a_row_does_not_depend_on_the_size_of_the_batch(result):
    """A large batch goes through the kernel in groups, and a small one tree by tree."""
    many = envs.stack([GAME.parse(position) for position in (POSITIONS * 4)[:21]])
    found = search.mcts(GAME, KEY, many, 100)
    np.testing.assert_array_equal(found.visits[:6], result.visits)
    np.testing.assert_allclose(found.values[:6], result.values, atol=1e-6)
    assert found.visits.sum() == 100 * 18
    assert found.action[3::6].tolist() == [-1] * 3


def test_rules_with_a_loop_are_not_played_far_past_the_end():
    class Countdown(Corridor):
        stochastic = False

        def transition(self, state, action, key):
            # The pay is the steps left plus 1, and counting them never ends far past the end.
            left = lax.while_loop(lambda n: n != self.length + 1 - state.steps, lambda n: n + 1, 0)
            return state._replace(steps=state.steps + 1), jnp.float32(left)[None]

    starts = Walker(jnp.zeros(12, jnp.int32), jnp.arange(12, dtype=jnp.int32) % 6)
    found = search.mcts(Countdown(), KEY, starts, 2)
    assert found.value.tolist() == [sum(range(2, 8 - steps)) for steps in range(6)] * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"JAX_NUM_CPU_DEVICES": "1", "JAX_ENABLE_X64": "1"},
        {"JAX_NUM_CPU_DEVICES": "4"},
        {"JAX_NUM_CPU_DEVICES": "1", "JAXAI_LOCKSTEP": "1"},
    ],
    ids=["one_device_x64", "four_devices", "lockstep"],
)
@pytest.mark.slow
def test_a_row_does_not_depend_on_the_devices(settings, result):
    program = f"""
import jax
from jaxai import envs, search
game = envs.make("connect_four")
states = envs.stack([game.parse(position) for position in {POSITIONS}])
print(search.mcts(game, jax.random.key(0), states, 100).visits.tolist())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(result.visits.tolist()), done.stderr


def test_it_works_inside_jit_and_vmap(states, result):
    def visits(exploration):
        return search.mcts(GAME, KEY, states, 100, tree_policy=search.UCB1(exploration)).visits

    swept = jax.jit(jax.vmap(visits))(jnp.array([2**0.5, 0.1]))
    np.testing.assert_array_equal(swept[0], result.visits)
    assert swept[1, 0].max() > swept[0, 0].max()


@pytest.mark.slow
def test_a_network_can_be_trained_on_the_search_that_it_guides(states):
    def network(weights, state):
        return None, jnp.tanh(GAME.observe(state) @ weights)

    def loss(weights, targets=None):
        if targets is None:
            targets = search.mcts(
                GAME, KEY, states, 8, evaluator=lambda s: network(weights, s)
            ).value
        return jnp.square(jax.vmap(network, (None, 0))(weights, states)[1] - targets).sum(), targets

    weights = jnp.linspace(-0.1, 0.1, 42)
    gradient, targets = jax.jit(jax.grad(loss, has_aux=True))(weights)
    np.testing.assert_allclose(
        gradient, jax.grad(loss, has_aux=True)(weights, targets)[0], atol=1e-5
    )


def test_search_and_play_lower_for_cuda(states, monkeypatch):
    monkeypatch.setenv("JAXAI_LOCKSTEP", "1")

    def work(key, states):
        played = rollout(GAME, key, [search.MCTS(9), RandomAgent()], states=states)
        return search.mcts(GAME, key, states, 11).action, played.returns

    exported = jax.export.export(jax.jit(work), platforms=["cuda"])(KEY, states)
    assert "callback" not in exported.mlir_module()


def test_a_tree_can_be_read_and_its_nodes_are_small():
    result = search.mcts(GAME, KEY, GAME.parse("44"), 300, keep_tree=True)
    tree = result.tree
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(tree)) / len(tree.parent) <= 128
    line, node = tree.main_line()[:2], 0
    for action in line:
        node = tree.children[node, action]
    expected = GAME.parse("44" + "".join(GAME.actions[action] for action in line))
    assert GAME.draw(tree.state(node)) == GAME.draw(expected)
    assert tree.depths()[node] == 2
    top = tree.draw(GAME, depth=1).splitlines()[1]
    assert top.startswith(f"{GAME.actions[line[0]]}: {result.visits.max()} visits")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_simulations": -1}, "at least 0"),
        ({"num_simulations": 10.5}, "whole number"),
        ({"discount": 1.5}, "between 0 and 1"),
        ({"tree_policy": search.UCB1}, r"call it, as in search\.UCB1\(\)"),
        ({"evaluator": lambda state: 0.0}, r"\(priors, value\)"),
        ({"evaluator": lambda state: (jnp.ones(3), 0.0)}, "each of 7 actions"),
        ({"capacity": 2**31 - 2}, "GB"),
    ],
)
def test_mistakes_are_named(states, options, message):
    with pytest.raises(InputError, match=message):
        search.mcts(GAME, KEY, states, **options)
