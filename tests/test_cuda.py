"""Hot functions lower for CUDA. Search, fuzzy logic and evolution have their own such tests."""

import jax
import numpy as np
import pytest

from jaxai import RandomAgent, envs, learn, networks, rollout, search, trees
from jaxai.core.execution import stacking
from jaxai.lab.catalogue import shipped_configs
from jaxai.lab.loading import load_config
from jaxai.lab.play import matches
from jaxai.learn.student import Student, practise
from jaxai.trees.induction import counting

KEY = jax.random.key(0)


def lowers(function, *args):
    text = jax.export.export(jax.jit(function), platforms=["cuda"])(*args).mlir_module()
    return "callback" not in text and "xla_cpu_small_call" not in text


@pytest.fixture(autouse=True)
def always_as_on_a_gpu(as_on_a_gpu):
    with as_on_a_gpu():
        yield


@pytest.mark.slow
@pytest.mark.parametrize("name", envs.names())
def test_play(name):
    assert lowers(lambda key: rollout(envs.make(name), key, RandomAgent(), 3).returns, KEY)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["space_fist", "forager"])
def test_state_machines(name):
    config = load_config(shipped_configs()[name])[0]
    env = config.environment.built
    agent = (config.agents["defensive"] if name == "space_fist" else config.agent).built_for(env)
    assert lowers(lambda key: rollout(env, key, agent, 3).returns, KEY)


@pytest.mark.slow
def test_bandits_and_trees():
    assert lowers(lambda key: search.bandit_regret(key, search.UCB1(), [0.1, 0.9], 10, 3), KEY)
    tree = trees.build({"x < 1": "a", "else": "b"}, {"x": "number"})
    for model in (tree, trees.Forest(trees.stack([tree, tree]))):
        assert lowers(lambda rows, own=model: trees.predict(own, rows), np.zeros((99, 1), "f4"))
    with jax.enable_x64(True):
        arrays = (np.zeros(2, int), np.zeros((256, 2), np.uint8), np.zeros(256, int), np.ones(256))
        assert lowers(lambda *arrays: counting._histogram(64, 9, *arrays), *arrays)


@pytest.mark.slow
def test_self_play_and_distillation():
    game, method = envs.make("tic_tac_toe"), learn.SelfPlay(hidden=(4,), parallel_games=2, steps=2)
    apprentice = Student(
        RandomAgent(), RandomAgent(), None, 4, np.True_, np.False_, 0.1, np.int32(0)
    )

    def iteration(key):
        return method.step(game, key, method.init(game, key))[1]

    assert lowers(iteration, KEY)
    assert lowers(lambda key: practise(game, apprentice, key, 0)[1], KEY)


def test_a_small_network_multiplies_in_full_precision_unless_told_otherwise():
    network, rows = networks.mlp(KEY, (40, 40, 2)), np.ones((3, 40), "f4")
    assert str(jax.make_jaxpr(network)(rows)).count("Precision.HIGHEST, Precision.HIGHEST") == 2
    with jax.default_matmul_precision("bfloat16"):
        assert "HIGHEST" not in str(jax.make_jaxpr(network)(rows))


@pytest.mark.slow
def test_a_match_is_played_in_one_piece():
    pieces = []
    matches.Match(envs.make("safe_or_gamble"), KEY, 3000, played=pieces.append).solo(RandomAgent())
    assert pieces == [3000]


@pytest.mark.slow
def test_a_sweeps_batch():
    def play(key, agent):
        return rollout(envs.make("tic_tac_toe"), key, agent, 3).returns

    rows = jax.tree.map(stacking._stack, *[(KEY, search.MCTS(4, search.UCB1(0.5)))] * 2)
    assert lowers(lambda wanted: stacking._each_call(play, wanted, rows), np.ones(2, bool))
