"""`jaxai export` and `jaxai view`."""

from pathlib import Path

import pytest

from jaxai import envs, export, load_agent
from tests.export.test_agents import CONFIGS
from tests.export.tools import require

ROCKET = CONFIGS / "fuzzy/rocket_launcher.yaml"
EVOLUTION = """
kind: evolution
environment: {kind: forager, max_steps: 40}
agent:
  kind: state_machine
  states: {Gather: gather_food, Shelter: go_home}
  transitions:
    - {source: Gather, target: Shelter, when: raininess > 0.9}
    - {source: Shelter, target: Gather, when: raininess < 0.1}
strategy: {kind: cma_es, population_size: 8}
generations: 3
"""


def test_a_file_is_exported_checked_and_never_overwritten_unasked(command):
    require("c")
    arguments = ("export", ROCKET, "--to", "C", "--out", "raven.h")
    done = command(*arguments, "--check")
    assert done.status == 0 and "agree with jaxai" in done.out
    assert "void raven_evaluate(const float *inputs" in Path("raven.h").read_text()
    assert "--force" in command(*arguments).err
    assert command(*arguments, "--force", "--name", "rocket").status == 0
    assert "void rocket_evaluate(" in Path("raven.h").read_text()


def test_a_check_without_its_tool_says_so(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = command("export", ROCKET, "--to", "js", "--out", "a.js", "--check")
    assert done.status == 0 and "isn't checked" in done.err and Path("a.js").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("connect_four_zero", "planner"),
        ("space_fist", "Add --agent"),
        ("nothing.fll", "no file"),
        (CONFIGS / "trees/soldier.csv", "Can't tell"),
    ],
)
def test_a_bad_source_leaves_no_file(command, source, message):
    done = command("export", source, "--to", "c", "--out", "a.h")
    assert done.status == 2 and message in done.err and not Path("a.h").exists()


@pytest.mark.slow
def test_a_runs_champion_is_exported_and_its_report_shows_what_evolved(command):
    Path("guard.yaml").write_text(EVOLUTION)
    assert (done := command("run", "guard.yaml", "--out", "guard")).status == 0, done.err
    assert command("export", "guard", "--to", "js", "--out", "a.js").status == 0
    champion = load_agent("guard/champion.safetensors")
    expected = export.source(champion, "js", env=envs.make("forager"), name="a")
    assert Path("a.js").read_text() == expected
    report = Path("guard/report.html").read_text()
    assert "What evolved" in report and "raininess &gt; 0.9" in report and "srcdoc" in report


def test_a_written_tree_asks_for_its_game(command):
    Path("rain.yaml").write_text(
        "{kind: tree, tree: {raininess < 0.5: gather_food, else: go_home}}"
    )
    arguments = ("export", "rain.yaml", "--to", "js", "--out", "my-tree.js")
    assert "Add --game" in command(*arguments).err
    assert command(*arguments, "--game", "forager").status == 0
    assert 'from "./my-tree.js"' in Path("my-tree.js").read_text()


def test_a_view_is_one_file(command):
    assert command("view", ROCKET, "--out", "view.html").status == 0
    page = Path("view.html").read_text()
    assert "<title>rocket_launcher</title>" in page and "src=" not in page
