"""`jaxai search --agent`."""

from pathlib import Path

import jax
import numpy as np
import pytest

from jaxai import envs, learn, load_agent, save_agent, search
from jaxai.files.shipped import agent_file

GAME, KEY = envs.make("tic_tac_toe"), jax.random.key(0)


def rows(done):
    assert done.status == 0, done.err
    return [line.split(",") for line in done.out.splitlines()[1:]]


def test_a_kind_or_a_section_chooses_the_agent(command):
    Path("in.txt").write_text("1425\n1235468\n")
    exact = command("search", "tic_tac_toe", "in.txt", "--agent", "{kind: minimax, depth: 3}")
    assert rows(exact) == [["1425", "3", "1.0"], ["1235468", "7", "0.0"]]
    blind = command("search", "tic_tac_toe", "in.txt", "--agent", "random", "--simulations", 5)
    assert rows(blind)[1] in (["1235468", move, ""] for move in "79")
    assert "--simulations is ignored" in blind.err
    for name, message in [("minimx", "Did you mean 'minimax'"), ("x.safetensors", "no file")]:
        refused = command("search", "tic_tac_toe", "in.txt", "--agent", name)
        assert refused.status == 2 and message in refused.err


@pytest.mark.slow
def test_a_saved_agent_keeps_its_budget_unless_one_is_given(command):
    Path("in.txt").write_text("1425\n")
    stock = pytest.importorskip("tests.networks.stock")
    agent = search.MCTS(0, search.PUCT(), learn.policy_value(GAME, KEY, stock.Nnx))
    save_agent(agent, "own.safetensors")
    words = ("search", "tic_tac_toe", "in.txt", "--agent", "own.safetensors")
    assert "--network" in command(*words).err
    words += ("--network", f"{stock.__file__}:Nnx")
    priors, _ = agent.evaluator.evaluate(GAME, KEY, GAME.parse("1425"), 1.0)
    assert rows(command(*words)) == [["1425", GAME.actions[priors.argmax()], "0.0"]]
    assert rows(command(*words, "--simulations", 200)) == [["1425", "3", "1.0"]]


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["own.py:guided", "{kind: mcts, evaluator: 'own.py:judge'}"])
def test_a_factory_that_takes_the_game_and_a_key_makes_a_search(agent, command):
    Path("in.txt").write_text("1425\n")
    Path("own.py").write_text(
        "from jaxai import learn, networks, search\n"
        "judge = lambda key, env: learn.policy_value(env, key, networks.mlp)\n"
        "guided = lambda key, env: search.MCTS(0, evaluator=judge(key, env))\n"
    )
    done = command("search", "tic_tac_toe", "in.txt", "--agent", agent, "--simulations", 64)
    assert rows(done) == [["1425", "3", "1.0"]]


def test_the_shipped_agent_is_small_and_opens_in_the_middle():
    assert agent_file("connect_four_zero").stat().st_size <= 3_000_000
    game, evaluator = envs.make("connect_four"), load_agent("connect_four_zero").evaluator
    priors, returns = jax.jit(evaluator.evaluate)(game, KEY, game.parse("start"), 1.0)
    assert priors.argmax() == 3 and returns[0] > 0


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(("name", "most"), [("L2_R2", 0.045), ("L1_R3", 0.10)])
def test_the_shipped_agent_seldom_errs_on_hard_positions(name, most, command, data):
    path = data / "connect_four" / f"per_move_{name}.txt"
    found = command(
        "search", "connect_four", path, "--agent", "connect_four_zero", "--simulations", 600
    )
    lines = [line.split() for line in path.read_text().splitlines()]
    wrong = [
        np.sign(int(line[1 + int(move)])) < np.sign(int(line[1]))
        for line, (_, move, _) in zip(lines, rows(found), strict=True)
    ]
    assert np.mean(wrong) <= most
