"""A regression tree in files, as text, on the command line, in games and as exported code."""

import csv
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxai
from jaxai import Features, InputError, View, envs, export, machines, plots, trees
from tests.export.tools import assert_agrees
from tests.games import Corridor, Tug

KEY = jax.random.key(0)
SPACE = envs.make("space_fist")
TABLE = {
    "range": [1, 2, 8, 9, 9, 8],
    "gun": ["bow", "axe", "bow", "axe", "net", "net"],
    "turn": [-1, -1, 0.5, 0.25, 0.25, 0.25],
    "speed": [0, 0, 10, 30, 30, 30],
}
TEXT = """range <= 5: turn = -1, speed = 0 (2)
range > 5
|   gun = bow: turn = 0.5, speed = 10 (1)
|   gun in {axe, net}: turn = 0.25, speed = 30 (3)"""


def small():
    return trees.fit(TABLE, ["turn", "speed"], method="regression")


def pilot(num_trees=None, outputs=("fire_rate", "strafe", "approach")):
    """Return a model whose features and outputs are in another order than the game's."""
    random = np.random.default_rng(0)
    x = random.uniform(0, [1000, 100], (200, 2))
    y = np.column_stack([x[:, 0] / 400, np.sin(x[:, 1] / 20), x[:, 1] / 50 - 1])[:, : len(outputs)]
    options = {"features": Features("distance", "health"), "actions": outputs, "max_leaves": 9}
    if num_trees:
        return trees.fit_forest(KEY, x, y, method="regression", num_trees=num_trees, **options)
    return trees.fit(x, y, method="regression", **options)


def controls(agent, **values):
    seen = SPACE.features.pack(dict.fromkeys(SPACE.features.names, 0.0) | values)
    view = View(seen, jnp.ones(3, bool), 0, True, None)
    return np.asarray(agent.act(SPACE, KEY, view, agent.init(SPACE, KEY))[0])


def test_text_rules_an_explanation_and_a_figure():
    tree = small()
    assert sorted(trees.to_text(tree).splitlines()) == sorted(TEXT.splitlines())
    assert "IF range > 5 AND gun = bow THEN turn = 0.5, speed = 10 (1)" in trees.to_rules(tree)
    assert 'label="turn = -1, speed = 0 (2)"' in trees.to_dot(tree)
    why = trees.explain(tree, {"range": 7, "gun": None})
    assert why.outputs == {"turn": 0.3125, "speed": 25}
    assert str(why).endswith("by its share\nso turn = 0.3125, speed = 25")
    texts = [text.get_text() for text in plots.decision_tree(tree, why, max_leaves=2).axes[0].texts]
    assert "more tests: turn = 0.3125, speed = 25 (4)" in texts


@pytest.mark.parametrize("make", [small, lambda: pilot(3)])
def test_both_files_give_the_same_arrays_back(make, tmp_path):
    model = make()
    trees.save(model, tmp_path / "t.json")
    jaxai.save_agent(model, tmp_path / "t.safetensors")
    for loaded in (trees.load(tmp_path / "t.json"), jaxai.load_agent(tmp_path / "t.safetensors")):
        jax.tree.map(np.testing.assert_array_equal, loaded, model)
        assert trees.importances(loaded) == trees.importances(model)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content["nodes"][-1].update(means=[1]),
        lambda content: content["nodes"][-1].update(means=[1, 1e39]),
        lambda content: content["nodes"][-1].update(weight=-1),
        lambda content: content["nodes"].__setitem__(-1, {"counts": [1, 1]}),
        lambda content: content.update(scales=[1, 0]),
        lambda content: content.pop("scales"),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    trees.save(small(), path := tmp_path / "t.json")
    damage(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"t\.json"):
        trees.load(path)


def test_the_commands_fit_and_predict(command, tmp_path):
    rows = ["x,turn,time", "1,-1,1700000000.5", "2,,3", "8,0.5,1700000002", "9,0.1,1700000004"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    fit = ["tree", "fit", "t.csv", "--method", "regression", "--target", "turn"]
    done = command(*fit, "--target", "time", "--max-depth", 1, "--folds", 3, "--out", "t.json")
    assert done.status == 0 and "t.csv, line 3: 'turn' is missing" in done.err
    assert "RMSE of time on those rows: 0.8165" in done.err and "turn over 3 folds" in done.err
    assert "Feature importances:\n  100.0%  x" in done.err
    *_, last = csv.DictReader(command("tree", "predict", "t.json", "t.csv").out.splitlines())
    assert (last["prediction(turn)"], last["prediction(time)"]) == ("0.3", "1700000003.0")
    assert command("tree", "predict", "t.json", "t.csv", "--probabilities").status == 2

    assert command(*fit, "--ignore", "time", "--out", "one.json").status == 0
    *_, last = csv.DictReader(command("tree", "predict", "one.json", "t.csv").out.splitlines())
    assert last["prediction"] == "0.1"
    (tmp_path / "t.csv").write_text("\n".join(rows).replace("0.5,", "left,"))
    done = command(*fit, "--out", "bad.json")
    assert done.status == 2 and "t.csv, line 4: in 'turn', 'left' isn't a number" in done.err


@pytest.mark.parametrize("num_trees", [None, 3])
def test_outputs_set_the_controls_of_their_names(num_trees):
    model, seen = pilot(num_trees), {"distance": 300.0, "health": np.nan}
    np.testing.assert_allclose(controls(model, **seen), trees.predict(model, seen)[::-1], 0, 1e-6)


def test_its_rules_play_as_it_does_and_it_may_be_a_machines_behaviour():
    tree, seen = pilot(), {"distance": 700.0, "health": 20.0}
    expected = controls(tree, **seen)
    written = trees.from_rules(trees.to_rules(tree), tree.features)
    np.testing.assert_array_equal(controls(written, **seen), expected)
    blend = machines.FuzzyStateMachine({"aim": {"strafe": tree}}, {"aim": 1.0})
    np.testing.assert_allclose(controls(blend, **seen), [0, expected[1], 0], 1e-6)


@pytest.mark.slow
def test_a_trace_has_the_path_and_the_outputs():
    tree = trees.fit({"seat": [0, 1, 2], "pull": [-0.5, 1, 1]}, "pull", method="regression")
    table = jaxai.rollout(Tug(), KEY, tree, 1, trace=True).trace.frame()
    found = set(zip(table["path"], table["output pull"], strict=True))
    assert found == {("seat <= 0.5", -0.5), ("seat > 0.5", 1)}


@pytest.mark.parametrize(
    ("make", "env", "message"),
    [
        (pilot, Corridor(), "has named actions"),
        (lambda: pilot(outputs=("fire_rate", "straf")), SPACE, "no output 'approach'"),
        (lambda: pilot().replace(sample=True), SPACE, "Leave out `sample`"),
    ],
)
def test_a_game_that_does_not_fit_is_refused(make, env, message):
    with pytest.raises(InputError, match=message):
        make().init(env, KEY)


@pytest.mark.slow
def test_exported_code_agrees():
    large = TABLE | {"speed": np.array(TABLE["speed"]) * 12345.678}
    assert_agrees(trees.fit(large, ["turn", "speed"], method="regression"))
    states = {"cruise": pilot(), "dodge": {"strafe": pilot(2)}}
    assert_agrees(machines.StateMachine(states, [("cruise", "dodge", "health < 50")]), SPACE)


def test_with_no_game_an_export_has_the_trees_own_outputs():
    assert "agent_act(const float *inputs, float *outputs)" in export.source(small(), "c")
    mixed = machines.StateMachine({"go": small(), "stop": "wait"}, [("go", "stop", "range > 3")])
    with pytest.raises(InputError, match="others set controls"):
        export.source(mixed, "c")
