"""Files of each version of each format, which every later release must open. Never edit them."""

import functools
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pytest

from jaxai import (
    Component,
    InputError,
    RandomAgent,
    envs,
    fuzzy,
    lab,
    learn,
    load_agent,
    rollout,
    search,
    trees,
)
from tests.marks import Peer

eqx = Peer("equinox")

SAMPLES = Path(__file__).parent / "samples"


class Parts(Component):
    tunable: fuzzy.Tunable
    sailing: search.Tree
    solved: search.Tree


class Designs(Component):
    tree: Any
    strategies: tuple
    states: tuple


def test_a_regression_tree_an_archive_and_a_front_open():
    held = load_agent(SAMPLES / "designs-4.safetensors", own=[Designs])
    assert np.ravel(trees.predict(held.tree, np.float32([[0], [3]]))).tolist() == [1.5, 10.5]
    *archives, front = map(lambda one, state: one.elites(state), held.strategies, held.states)
    for archive in archives:
        assert (archive.places.tolist(), archive.qd_score) == ([1, 0], 4 + 2)
    assert front.scores["cost"].tolist() == [0.75, 0.25]


class Searches(Component):
    agents: tuple
    results: tuple


def test_searches_of_any_game_and_a_policy_table_open():
    held = load_agent(SAMPLES / "searches-5.safetensors", own=[Searches])
    rave, graph, matching, widening, table = held.agents
    assert rave.tree_policy.equivalence == 50 and graph.transpositions
    assert matching.tree_policy.exploration == 0.25
    assert widening.widening.repeat == 4 and isinstance(widening.others, RandomAgent)
    assert search.exploitability(envs.make("kuhn_poker"), table) < 0.01
    joint, drawn = held.results
    assert joint.policy.shape == (2, 3) and joint.tree.actions[1] == "rock, paper"
    assert drawn.controls.shape == (32, 1) and drawn.visits.sum() == 4


def test_runs_and_sweeps_open():
    tournament, sweep = (lab.load_run(SAMPLES / name) for name in ("tournament-1", "sweep-1"))
    assert tournament.metrics[["agent", "wins", "losses"]].to_numpy().tolist() == [["b", 2, 2]]
    assert sweep.metrics.value[0] == pytest.approx(6.6006565)
    assert sweep.points[0].summary["champion"]["fitness"] == pytest.approx(6.6006565)


@pytest.mark.parametrize("version", [1, 2])
def test_a_tunable_module_and_search_trees_open(version):
    held = load_agent(SAMPLES / f"parts-{version}.safetensors", own=[Parts])
    assert held.tunable.size == 12 and held.tunable.knots[0].start.tolist() == [25, 150, 300]
    assert held.sailing.outcome_hashes.shape == (10, 2) and held.sailing.edges().visits.sum() == 8
    assert held.solved.exact_returns[5].tolist() == [0, 0] and held.solved.solved[0, 2]


def test_a_training_with_another_librarys_network_opens():
    method = learn.SelfPlay(
        parallel_games=2, steps=2, replay=2, network=eqx.nn.MLP(27, 11, 2, 1, key=jax.random.key(1))
    )
    like = method.init(envs.make("tic_tac_toe"), jax.random.key(1))
    held = load_agent(SAMPLES / "training-3.safetensors", like=like)
    assert held.evaluator.network.layers[1].bias[:2].tolist() == pytest.approx(
        [-0.6848453, 0.6690918]
    )
    assert held.replay.player[0].tolist() == [0, 1, 0, 1] and held.optimizer_state[0].count == 2


@pytest.mark.parametrize(
    ("override", "change"),
    [
        ("opponent.leaves=2", "opponent.leaves was None and is now 2"),
        ("replay=2", "replay was None and is now 2"),
        ("network.activation=tanh", "network was None"),
        ("epsilon=0.5", "epsilon was 0.2"),
    ],
)
def test_a_key_that_is_newer_than_a_run_must_keep_its_default(override, change, tmp_path):
    folder = shutil.copytree(SAMPLES / "self-play-1", tmp_path / "run")
    text = (folder / "config.yaml").read_text()
    (folder / "config.yaml").write_text(text.replace("kind: random", "kind: mcts"))
    with pytest.raises(InputError, match=change):
        lab.run(folder / "config.yaml", [override], out=folder, resume=True, progress=False)


def test_a_fuzzy_module_opens():
    scores = fuzzy.evaluate(fuzzy.load(SAMPLES / "module-1.yaml"), {"distance": [0, 500]})
    np.testing.assert_allclose(scores["desirability"], [50, 12.5], rtol=1e-6)


@pytest.mark.slow
def test_an_agent_of_every_kind_opens_and_can_play():
    machine, env = load_agent(SAMPLES / "every-agent-1.safetensors"), envs.make("safe_or_gamble")
    parts = jax.tree.leaves(machine.states, lambda part: isinstance(part, search.MCTS))
    guided = [
        part for part in parts if isinstance(getattr(part, "evaluator", 0), learn.PolicyValue)
    ]
    assert (len(machine.names), guided[0].tree_policy.max_actions) == (17, 16)
    played = jax.eval_shape(functools.partial(rollout, env, episodes=1), jax.random.key(0), machine)
    assert played.returns.shape == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "override", "rows"),
    [
        ("tournament-1", "title=Again", "metrics.csv"),
        ("sweep-1", "generations=2", "points/000/metrics.csv"),
        ("self-play-1", "iterations=2", "metrics.csv"),
    ],
)
def test_checkpoints_resume(name, override, rows, tmp_path):
    folder = shutil.copytree(SAMPLES / name, tmp_path / name)
    lab.run(folder / "config.yaml", [override], out=folder, resume=True, progress=False)
    before, after = ((root / rows).read_text().splitlines() for root in (SAMPLES / name, folder))
    assert after[: len(before)] == before
    assert len(after) == len(before) + override.endswith("2")
