import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def test_list_names_configs_environments_and_agents(command):
    done = command("list")
    assert done.status == 0
    assert {"connect_four", "tic_tac_toe", "mcts"} <= set(done.out.split())


@pytest.mark.slow
def test_a_shipped_config_runs_by_name_with_overrides(command):
    dropped = [f"agents.uct_{budget}=null" for budget in (4, 16, 256, 1024)]
    done = command("run", "connect_four", "games=20", "--out", "here", *dropped)
    assert done.status == 0
    assert "here/report.html" in done.out
    (pairing,) = json.loads(Path("here/summary.json").read_text())["pairings"]
    assert (pairing["agent"], pairing["games"]) == ("uct_64", 20)
    assert pairing["score_low"] > 0.5


def test_search_prints_moves_as_players_write_them(command, monkeypatch):
    Path("p").write_text("121212 win\n27374 block\n717171\n")
    done = command("search", "connect_four", "p", "--simulations", 500)
    header, win, block, last = csv.reader(done.out.splitlines())
    assert header == ["position", "action", "value"]
    assert (win, last) == (["121212", "1", "1.0"], ["717171", "7", "1.0"])
    assert block[0] == "27374"
    monkeypatch.setattr("jaxai.cli.search._SIMULATIONS_IN_A_PIECE", 1)
    assert command("search", "connect_four", "p", "--simulations", 500).out == done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "conect_four"], "Did you mean 'connect_four'"),
        (["run", "connect_four", "sed=1"], "Did you mean 'seed'"),
        (["run", "connect_four", "--out", "p"], "Can't use p as a run folder"),
        (["search", "connect_four", "missing"], "missing: No such file"),
        (["search", "connect_four", "p"], "p, line 2"),
        (["search", "connect4", "p"], "Did you mean 'connect_four'"),
        (["search", "pgx:kuhn_poker", "p"], "hidden information"),
        (["search", "connect_four", "p", "--simulations", "-1"], "Invalid value"),
    ],
)
def test_a_mistake_exits_with_status_two(command, arguments, message):
    Path("p").write_text("44\n48\n")
    done = command(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.slow
def test_a_second_process_reads_the_compilation_cache(tmp_path):
    (tmp_path / "p").write_text("5\n")
    settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_LOG_COMPILES": "1"}
    first, second = (
        subprocess.run(
            [sys.executable, "-m", "jaxai", "search", "tic_tac_toe", tmp_path / "p"],
            env={k: v for k, v in os.environ.items() if "JAX_COMPILATION" not in k} | settings,
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout
    assert "cache hit for 'jit__in_chunks'" in second.stderr
    assert "cache hit for 'jit__in_chunks'" not in first.stderr


@pytest.mark.parametrize(("name", "count", "least"), [("L2_R1", 455, 0.97), ("L3_R1", 497, 0.99)])
@pytest.mark.slow
def test_search_keeps_the_result_of_solved_positions(data, command, name, count, least):
    done = command("search", "connect_four", data / f"connect_four/Test_{name}")
    chosen = {row["position"]: int(row["action"]) for row in csv.DictReader(done.out.splitlines())}
    kept = []
    for line in (data / f"connect_four/per_move_{name}.txt").read_text().splitlines():
        position, _, *scores = line.split()
        results = {column: np.sign(int(s)) for column, s in enumerate(scores, 1) if s != "x"}
        if len(set(results.values())) > 1:
            kept.append(results[chosen[position]] == max(results.values()))
    assert len(kept) == count
    assert np.mean(kept) >= least


def test_a_tour_resumes_only_its_own_folder(command, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    done = command("tour", "--out", ".", "--resume")
    assert done.status == 2 and "holds no tour" in done.err
    assert (tmp_path / "index.html").read_text() == "mine"
