"""Live views and timelines, driven in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import jax
import numpy as np
import pytest

import jaxai
from jaxai import envs, fuzzy, machines, plots, trees
from jaxai.export.languages.javascript import string
from tests.core.test_traces import FORAGER, STATES, WAYS
from tests.export.test_agents import CONFIGS

QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync""".split()
DRIVER = """<script>
const found = [];
addEventListener("error", (event) => found.push(event.message));
addEventListener("load", () => {
  const page = document.querySelector("iframe")?.contentDocument ?? document;
  const texts = (selector) => [...page.querySelectorAll(selector)].map((one) => one.textContent);
  const look = (selector) => found.push(texts(selector));
  const set = (name, value, type = "range") => {
    const own = [...page.querySelectorAll(`[type=${type}]`)].find((one) => one.ariaLabel === name);
    own.value = value;
    own.dispatchEvent(new Event("input"));
  };
  try { STEPS } catch (error) { found.push(String(error)); }
  document.body.replaceChildren(document.createElement("output"));
  document.body.firstChild.textContent = JSON.stringify(found);
});
</script>"""


@pytest.fixture
def drive(tmp_path):
    """Run some steps on a page, and return what each `look` saw."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium isn't installed")

    def run(body, steps):
        page = tmp_path / "page.html"
        page.write_text(f'<meta charset="utf-8">{body}{DRIVER.replace("STEPS", steps)}', "utf-8")
        flags = [*QUIET, f"--user-data-dir={tmp_path}/user", *["--no-sandbox"] * (not os.getuid())]
        command = [browser, *flags, "--dump-dom", page.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        return json.loads(html.unescape(re.search("<output>(.*)</output>", done.stdout)[1]))

    return run


def test_dragging_a_modules_inputs_lights_the_rules_that_fire(drive):
    module = fuzzy.load(CONFIGS / "fuzzy/rocket_launcher.yaml")
    far, ammo = module.inputs
    steps = f'set("{far}", 200); set("{ammo}", 8); look("#decision b"); look(".row.lit .number");'
    steps += f'set("{ammo}", "", "number"); look("#decision b");'
    (value,), lit, missing = drive(plots.live(module).html(), steps)
    (expected,) = fuzzy.evaluate(module, {far: 200, ammo: 8}).values()
    assert float(value) == pytest.approx(float(expected), abs=0.01) and missing == ["none"]
    # The book's degrees: medium and far are 2/3 and 1/3, and low and okay are 0.2 and 0.8.
    assert sorted(lit) == ["0.20", "0.20", "0.33", "0.67"]


def test_a_regression_tree_shows_its_leaf_and_outputs(drive):
    table = {"x": [0, 1, 8, 9], "turn": [-1, -1, 0.25, 0.75], "speed": [2, 2, 5, 5]}
    tree = trees.fit(table, ["turn", "speed"], method="regression", max_depth=1)
    steps = 'set("x", 5); look("#decision b"); look(".row.lit");'
    outputs, lit = drive(plots.live(tree).html(), steps)
    assert outputs == ["0.5", "5"] and lit == ["x > 4.5: turn = 0.5, speed = 5 (2)"]


def test_a_trees_path_lights_up_and_its_names_stay_text(drive):
    name, answer = "</script><b>x", '<img src=x onerror="document.title=1">'
    x = np.arange(40.0).repeat(2)
    tree = trees.fit({name: x, "do": np.where(x < 20, answer, "rest")}, "do")
    each = f'set({string(name)}, VALUE); look("#decision b"); look(".row.lit");'
    steps = each.replace("VALUE", "15") + each.replace("VALUE", "22") + 'look("img");'
    first, path, second, other, images = drive(plots.live(tree, title=name).html(), steps)
    assert (first, second, images) == ([answer], ["rest"], [])
    assert len(path) == len(other) == 1 and "<= 19" in path[0] and "> 19" in other[0]


def test_a_machine_keeps_its_state_only_after_a_step(drive):
    state, step = 'look(".states .lit");', 'page.getElementById("step").click();'
    wet, dry = 'set("raininess", 0.9);', 'set("raininess", 0.1);'
    steps = wet + state + dry + state + wet + step + dry + state + step * 4 + state
    found = drive(plots.live(machines.StateMachine(STATES, WAYS), FORAGER).page, steps)
    assert found == [["Shelter"], ["Gather"], ["Shelter"], ["Gather"]]


@pytest.mark.slow
def test_a_timeline_follows_the_replays_slider(drive):
    env = envs.make("forager", max_steps=30)
    episodes = jaxai.rollout(
        env, jax.random.key(0), machines.StateMachine(STATES, WAYS), 1, trace=True
    )
    own = episodes.trace.frame().query("player == 1").reset_index()
    steps = "".join(f'set("Step", {n}); look("[data-texts]");' for n in range(31))
    start, *found = drive(plots.replay(env, episodes, players=[1]).html(), steps)
    assert not any(start)
    assert [texts[:2] for texts in found] == own[["action", "state"]].to_numpy().tolist()
