import csv
import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from jaxai import InputError, fuzzy, lab, load_agent
from jaxai.evolve.loop import Progress
from jaxai.lab.catalogue import find_config
from jaxai.lab.kinds.evolution import report
from jaxai.lab.loading import load_config

CONFIG = """\
kind: evolution
environment: {kind: cartpole, max_steps: 40}
agent:
  kind: state_machine
  states: {Left: left, $x^$: right}
  selector: {kind: mlp, hidden: 2}
strategy: {kind: cma_es, population_size: 67}
generations: 8
changes: {4: {gravity: 30}}
validation_episodes: 0
checkpoint_seconds: 0
policy_map: [angle, spin]
"""
MODULE = """\
inputs: {spin: {range: [-2, 2], sets: [falling, still, rising]}}
outputs: {action: {range: [0, 1], sets: {left: 0, right: 1}}}
rules: [if spin is falling then action is left, if spin is rising then action is right]
"""
OWN = """\
import jax.numpy as jnp
from jaxai import Agent

class Likes(Agent):
    centre: float = -1.0

    def act(self, env, key, view, memory):
        liking = self.centre * (jnp.arange(9) % 2 == 0)
        return jnp.where(view.legal, liking, -jnp.inf).argmax(), memory
"""


@pytest.fixture(scope="module", autouse=True)
def short_replays():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_FRAMES", 2)
        yield


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("evolution") / "poles.yaml"
    path.write_text(CONFIG)
    return path


@pytest.fixture(scope="module")
def whole(config):
    return lab.run(config, out=config.parent / "whole", progress=False)


@pytest.fixture
def resume(config, whole, monkeypatch):
    """Finish a run, with no figures, and check that it ends as the whole one did."""
    monkeypatch.setattr(report, "sections", lambda *_: [])

    def finish(out):
        lab.run(config, out=out, resume=True, progress=False)
        for name in ("summary.json", "metrics.csv", "champion.safetensors"):
            assert (out / name).read_bytes() == (whole.folder / name).read_bytes()

    return finish


def test_the_folder_holds_the_history_and_a_champion_that_plays(whole, tmp_path):
    rows = list(csv.DictReader((whole.folder / "metrics.csv").read_text().splitlines()))
    assert [int(row["generation"]) for row in rows] == list(range(9))
    assert float(rows[-1]["mean_fitness"]) == whole.summary["mean_fitness"]
    assert whole.summary["champion"]["generation"] >= 4
    assert whole.config["environment"]["gravity"] == 9.8
    assert (whole.folder / "report.html").read_text().count("data:image/svg") == 2
    champion = whole.folder / "champion.safetensors"
    assert load_agent(champion).names == ("Left", "$x^$")
    agents = f"{{best: {{kind: saved, file: {champion}}}, new: {{kind: mlp, hidden: []}}}}"
    (tmp_path / "t.yaml").write_text(f"kind: tournament\nenvironment: cartpole\nagents: {agents}")
    ranked, _ = load_config(tmp_path / "t.yaml")
    assert ranked.agents["best"].built.names == ("Left", "$x^$")


@pytest.mark.parametrize("stop", [1, 4, 6])
def test_ctrl_c_leaves_a_usable_run(config, resume, tmp_path, monkeypatch, stop):
    advanced = Progress.advanced

    def interrupted(progress):
        if progress.generations == stop:
            raise KeyboardInterrupt
        return advanced(progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "advanced", interrupted)
        lab.run(config, ["checkpoint_seconds=99"], out=tmp_path, progress=False)
    assert len((tmp_path / "metrics.csv").read_text().splitlines()) == 1 + stop
    assert load_agent(tmp_path / "champion.safetensors").selector
    resume(tmp_path)


@pytest.mark.slow
def test_a_process_killed_on_one_device_resumes_on_two(config, resume, tmp_path):
    command = [sys.executable, "-m", "jaxai", "run", config, "--out", tmp_path / "run"]
    settings = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "XDG_CACHE_HOME": str(tmp_path)}
    with subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("run/*/generation-*[3-8].*s")):
            time.sleep(0.005)
        process.kill()
    assert process.returncode < 0
    resume(tmp_path / "run")


@pytest.mark.parametrize(
    "left", [{".run.json.0123abcd": "{"}, {"run.json": '{"format_version": 1}'}]
)
def test_a_run_killed_while_it_made_its_folder_resumes(resume, tmp_path, left):
    for name, text in left.items():
        (tmp_path / name).write_text(text)
    resume(tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(
    whole, resume, tmp_path, monkeypatch
):
    shutil.copytree(whole.folder, tmp_path / "run")
    last = tmp_path / "run/checkpoints/generation-000008.safetensors"
    last.write_bytes(last.read_bytes()[:-1] + b"?")
    advanced, played = Progress.advanced, []

    def noted(progress):
        after = advanced(progress)  # a call that only compiles never returns
        played.append(progress.generations)
        return after

    monkeypatch.setattr(Progress, "advanced", noted)
    resume(tmp_path / "run")
    assert played == [8, 0]  # generation 0 is played again for its replay
    assert f"{last.name} is damaged" in (tmp_path / "run/report.html").read_text()


def test_a_run_extends_but_its_past_stays(config, resume, tmp_path):
    lab.run(config, ["generations=3", "changes=null"], out=tmp_path, progress=False)
    resume(tmp_path)
    for change in ("generations=7", "changes.4.gravity=20", "strategy.step_size=1", "seeds=2"):
        with pytest.raises(InputError, match="Can't resume"):
            lab.run(config, [change], out=tmp_path, resume=True, progress=False)
    assert lab.load_run(tmp_path).summary["generations"] == 8


@pytest.mark.slow
def test_a_users_agent_evolves_against_an_opponent(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "sections", lambda *_: [])
    (tmp_path / "own.py").write_text(OWN)
    game = "environment: tic_tac_toe\n"
    keys = "agent: own.py:Likes\nopponent: random\nepisodes: 8\ngenerations: 2\nseeds: 2"
    (tmp_path / "e.yaml").write_text(f"kind: evolution\n{game}{keys}\nvalidation_episodes: 0")
    run = lab.run(tmp_path / "e.yaml", out=tmp_path / "run", progress=False)
    assert run.summary["champion"]["fitness_low"] > 0
    saved = "{kind: saved, file: run/champions/seed-1.safetensors, own: own.py:Likes}"
    (tmp_path / "t.yaml").write_text(f"kind: tournament\n{game}agents: {{a: random, b: {saved}}}")
    assert load_config(tmp_path / "t.yaml")[0].agents["b"].built.centre > 0


@pytest.mark.parametrize(
    "name", ["forager", "forager_change", "neat_xor", "double_pole", "cartpole"]
)
def test_shipped_configs_are_valid_and_so_are_their_resolved_forms(name):
    experiment, _ = load_config(find_config(name))
    assert (
        type(experiment).model_validate(experiment.resolved()).resolved() == experiment.resolved()
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("strategy=neat", "strategy: NEAT grows one graph network"),
        ("strategy.step_sise=1", "Did you mean 'step_size'"),
        ("agent=random", "agent: .* nothing to evolve"),
        ("agent.states.Left=lft", "Did you mean 'left'"),
        ("agent.selector.inputs=[spn]", "Did you mean 'spin'"),
        ("agent={kind: saved, file: poles.yaml}", "isn't a jaxai agent"),
        ("frozen=[selector.network.bias]", "frozen: No leaf"),
        ("bounds={selector: [1, -1]}", "low <= high"),
        ("changes.4.gravty=1", "changes.4.gravty: There is no such key"),
        ("opponent=random", "has one player"),
        ("policy_map=[angle, sin]", "Did you mean 'spin'"),
        ("generations=100000000", "at most 2,000,000"),
        ("seeds=10000 test_episodes=1000000", "test_episodes: .* at most 10,000,000"),
        ("seeds=10000 strategy.population_size=4000000", "strategy: .* Use fewer seeds"),
    ],
)
def test_mistakes_name_their_place(config, override, message):
    with pytest.raises(InputError, match=message):
        load_config(config, re.split(r" (?=[\w.]+=)", override))


@pytest.mark.slow
def test_a_module_evolves_validly_and_an_earlier_run_of_one_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "sections", lambda *_: [])
    (tmp_path / "m.yaml").write_text(MODULE)
    (config := tmp_path / "c.yaml").write_text(
        "kind: evolution\nenvironment: {kind: cartpole, max_steps: 20}\ngenerations: 2\n"
        "agent: {kind: fuzzy, module: m.yaml}\nstrategy: {kind: cma_es, step_size: 3}"
    )
    run = lab.run(config, out=tmp_path / "new", progress=False)
    fuzzy.save(load_agent(run.folder / "champion.safetensors"), tmp_path / "champion.yaml")
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="number by number"):
        patch.setattr("jaxai.lab.kinds.evolution.experiment.with_codings", lambda agent, *_: agent)
        lab.run(config, out=tmp_path / "old", progress=False)
    run = lab.run(config, ["generations=3"], out=tmp_path / "old", resume=True, progress=False)
    assert len((run.folder / "metrics.csv").read_text().splitlines()) == 1 + 4
