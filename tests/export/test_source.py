"""The exported text, and what is refused."""

import json
import re
import shutil
import subprocess

import jax
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, envs, export, fuzzy, machines, networks, search, trees
from jaxai.export import routines
from jaxai.export.checking import running
from jaxai.export.form import from_python
from jaxai.export.sources import printer_for
from tests.export.test_agents import CONFIGS, FORAGER, random_machine
from tests.export.tools import LANGUAGES, STRICT, require
from tests.marks import Peer
from tests.trees.cases import WEAPON

pytestmark = pytest.mark.filterwarnings("ignore:Transition .* is never taken")

KEY, linen = jax.random.key(0), Peer("flax.linen")
ROCKET = CONFIGS / "fuzzy/rocket_launcher.yaml"
BOOK = """
#include <stdio.h>
#include "rocket.h"
#include "rocket.h"
#include "guard.h"
int main(void) {
    float inputs[] = {200, 8}, output;
    rocket_evaluate(inputs, &output);
    printf("%f", output);
    return 0;
}
"""


def run(folder, *command):
    if not shutil.which(command[0]) and not command[0].startswith("./"):
        pytest.skip(f"{command[0]} isn't installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("compiler", [["cc"], ["c++", "-xc++", "-std=c++11"]])
def test_two_headers_work_in_one_c_or_cpp_program(tmp_path, compiler):
    module = fuzzy.load(ROCKET)
    export.save(module, tmp_path / "rocket.h", "c")
    export.save(random_machine(FORAGER, 1), tmp_path / "guard.h", "c", env=FORAGER)
    (tmp_path / "main.c").write_text(BOOK)
    flags = STRICT.split()[len(compiler) > 1 :]
    run(tmp_path, *compiler, *flags, "main.c", "-o", "main", "-lm")
    (expected,) = fuzzy.evaluate(module, dict(zip(module.inputs, [200, 8], strict=True))).values()
    assert float(run(tmp_path, "./main")) == pytest.approx(float(expected), abs=1e-3)


def test_javascript_takes_values_by_name(tmp_path):
    module = fuzzy.load(ROCKET)
    export.save(module, tmp_path / "rocket.mjs", "js")
    given = dict(zip(module.inputs, [200, 8], strict=True))
    script = f"""import {{ evaluate }} from "./rocket.mjs";
        console.log(JSON.stringify([{json.dumps(given)}].map(evaluate)[0]));
        try {{ evaluate({{}}); }} catch (error) {{ console.log(error.message); }}"""
    found, refusal = run(tmp_path, "node", "--input-type=module", "-e", script).splitlines()
    expected = {name: float(value) for name, value in fuzzy.evaluate(module, given).items()}
    assert json.loads(found) == pytest.approx(expected, abs=1e-3)
    assert f'"{next(iter(given))}"' in refusal


def depth(name):
    """C needs a routine to come after those that it calls."""
    called = set(routines.BY_NAME[name].__code__.co_names) & set(routines.BY_NAME) - {name}
    return 1 + max(map(depth, called), default=0)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_routine_compiles(language, monkeypatch):
    require(language)
    monkeypatch.setenv("CFLAGS", f"{STRICT} -Wno-unused-function")
    printer = printer_for(fuzzy.load(ROCKET), language, None, "agent")
    printer.program.routines[:] = map(from_python.translated, routines.BY_NAME.values())
    printer.program.routines.sort(key=lambda one: depth(one.name))
    assert running.run(language, printer, np.array([[1, 200, 8.0]])).size == 1


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_code_keeps_the_rules_and_the_names(language):
    module = fuzzy.load(ROCKET)
    text = export.source(module, language)
    assert all(str(rule) in text for rule in module.rules)
    tree = trees.load(WEAPON)
    words = re.sub(r"[\W_]", "", export.source(tree, language)).lower()
    assert all(re.sub(r"[\W_]", "", name).lower() in words for name in tree.actions)


def in_a_state(behaviour):
    return machines.StateMachine({"Hunt": behaviour})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: in_a_state(search.MCTS()), "'Hunt'.*MCTS is a planner.*Distil"),
        (lambda: in_a_state(lambda seen: 0), "'Hunt'.*Python function"),
        (lambda: RandomAgent(), "Random play"),
        (lambda: machines.StateMachine({"A": "eat"}, [("A", "A", lambda seen: True)]), "as text"),
        (
            lambda: networks.policy(FORAGER, KEY, network=linen.Dense(len(FORAGER.actions))),
            "Distil",
        ),
        (lambda: jax.vmap(lambda key: networks.policy(FORAGER, key))(KEY[None]), "a batch"),
        (lambda: "agent.json", "Expected an agent"),
    ],
)
def test_what_has_no_form_is_refused_with_the_way_out(make, message):
    with pytest.raises(InputError, match=message):
        export.source(make(), "c", env=FORAGER)


def test_an_agent_must_fit_its_game_and_a_file_is_kept(tmp_path):
    with pytest.raises(InputError, match="no action 'Relax'"):
        export.source(trees.load(WEAPON), "c", env=envs.make("cartpole"))
    (path := tmp_path / "mine.h").write_text("mine")
    with pytest.raises(InputError, match="overwrite"):
        export.save(trees.load(WEAPON), path, "c")
    assert path.read_text() == "mine"
