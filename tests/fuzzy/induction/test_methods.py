"""Each method against its textbook, and what a fitted module can do."""

import itertools
import math

import numpy as np
import pytest

from experiments.benchmarks.fuzzy_fitting import mackey_glass
from jaxai import fuzzy, plots
from tests.export.tools import assert_agrees
from tests.fuzzy.cases import only, random_inputs

METHODS = ["wang_mendel", "anfis"]


def table(seed=0, noise=0.0, rows=200):
    random = np.random.default_rng(seed)
    a, b = random.uniform(-2, 2, rows), random.uniform(1000, 1100, rows)
    return {"a": a, "b": b, "y": np.sin(a) * (b - 1000) / 100 + random.normal(0, noise, rows)}


def rmse(module, rows, target="y"):
    return np.sqrt(np.mean((fuzzy.evaluate(module, rows)[target] - rows[target]) ** 2))


def textbook_wang_mendel(rows, variables):
    """Return each condition's conclusion, and a function for the output."""

    def grades(name, value):
        one = variables[name]
        peaks, step = np.linspace(one.low, one.high, len(one.sets), retstep=True)
        pairs = zip(one.sets, peaks, strict=True)
        return {word: max(0, 1 - abs(value - peak) / step) for word, peak in pairs}

    best = {}
    for row in zip(*rows.values(), strict=True):
        picked = [
            max(grades(*pair).items(), key=lambda p: p[1]) for pair in zip(rows, row, strict=True)
        ]
        (*condition, conclusion), degrees = zip(*picked, strict=True)
        proposed = (math.prod(degrees), conclusion)
        best[tuple(condition)] = max(best.get(tuple(condition), proposed), proposed)
    y = variables["y"]
    centres = dict(zip(y.sets, np.linspace(y.low, y.high, len(y.sets)), strict=True))

    def output(a, b):
        strengths = [grades("a", a)[p] * grades("b", b)[q] for p, q in best]
        return np.average([centres[word] for _, word in best.values()], weights=strengths)

    return {condition: word for condition, (_, word) in best.items()}, output


@pytest.mark.parametrize("sets", [3, 7])
def test_wang_mendel_is_the_textbooks(sets):
    rows = table(noise=0.1, rows=80)
    module = fuzzy.fit(rows, "y", sets=sets)
    rules, output = textbook_wang_mendel(rows, module.inputs | module.outputs)
    expected = {f"if a is {p} and b is {q} then y is {word}" for (p, q), word in rules.items()}
    assert set(map(str, module.rules)) == expected
    np.testing.assert_allclose(only(module, rows), [*map(output, rows["a"], rows["b"])], atol=1e-4)


def test_where_no_rule_fires_the_output_is_the_mean():
    module = fuzzy.fit({"a": [0, 1, 1], "b": [0, 1, 1], "y": [0, 9, 9]}, "y")
    corner = {"a": 0, "b": 1}
    assert only(module, corner) == 6 and not fuzzy.fired(module, corner)["y"]


def test_classes_are_concluded_by_vote():
    module = fuzzy.fit([0, 0, 0, 0, 1], ["run", "fire", "run", "run", "fire"], outputs="act")
    assert [*map(str, module.rules)] == [
        "if x0 is low then act is run with 0.75",
        "if x0 is high then act is fire",
    ]
    assert only(module, {"x0": [0, 0.4, 0.45, 1]}).tolist() == pytest.approx([1, 1, 0, 0], abs=1e-6)


def regressors(module, rows):
    def bells(one):
        numbers = (own.parameters for own in one.sets.values())
        return [1 / (1 + abs((rows[one.name] - c) / w) ** (2 * s)) for c, w, s in numbers]

    pairs = itertools.product(*map(bells, module.inputs.values()))
    strengths, terms = np.array([p * q for p, q in pairs]), [rows["a"], rows["b"] - 1000, 1]
    return np.array([w * term for w in strengths / strengths.sum(0) for term in terms]).T


def least_squares_error(module, train, test):
    """Return the RMSE of Jang's conclusions for a module's sets."""
    coefficients = np.linalg.lstsq(regressors(module, train), train["y"])[0]
    return np.sqrt(np.mean((regressors(module, test) @ coefficients - test["y"]) ** 2))


def test_anfis_concludes_by_least_squares_and_its_steps_lower_the_error():
    rows = table()
    start, trained = (fuzzy.fit(rows, "y", method="anfis", sets=2, steps=n) for n in (0, 100))
    for module in (start, trained):
        least = least_squares_error(module, rows, rows)
        assert rmse(module, rows) == pytest.approx(least, rel=0.01)
    assert rmse(trained, table(1)) < rmse(start, table(1)) / 4


def test_anfis_follows_noise_less_than_least_squares_and_leaves_no_gap():
    noisy, clean = table(noise=0.2), table(1)
    module = fuzzy.fit(noisy, "y", method="anfis", sets=5)
    assert rmse(module, clean) < min(0.2, least_squares_error(module, noisy, clean) / 2)
    for one in module.inputs.values():
        assert sum(one.fuzzify(np.linspace(one.low, one.high, 200)).values()).min() > 0.1


def test_anfis_is_exact_on_a_plane_though_its_inputs_are_one_and_the_same():
    a = table()["a"]
    rows = {"a": a, "b": 2 * a + 500, "y": 3 * a - 1}
    module = fuzzy.fit(rows, "y", method="anfis", sets=2)
    assert rmse(module, rows) < 1e-3
    assert max(abs(one.parameters[:2]).max() for one in module.outputs["y"].sets.values()) < 3


@pytest.mark.slow
def test_anfis_predicts_the_mackey_glass_series(command, tmp_path):
    train, test = mackey_glass.tables()
    header = ",".join(train)
    np.savetxt("t.csv", np.column_stack([*train.values()]), "%.9f", ",", header=header, comments="")
    options = ["--target", "ahead", "--method", "anfis", "--sets", "2", "--out", "m.yaml"]
    assert "16 rules" in command("fuzzy", "fit", "t.csv", *options).err
    assert rmse(fuzzy.load(tmp_path / "m.yaml"), test, "ahead") <= 0.002


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*FIS keeps no default")
@pytest.mark.parametrize("method", METHODS)
def test_a_fitted_module_is_saved_drawn_and_exported(method, tmp_path):
    module = fuzzy.fit(table(), "y", method=method, sets=2)
    inputs = random_inputs(module)
    for ending in ("yaml", "fll", "fis", "fcl"):
        fuzzy.save(module, path := tmp_path / f"m.{ending}")
        np.testing.assert_allclose(only(fuzzy.load(path), inputs), only(module, inputs), atol=1e-5)
    assert len(plots.fuzzy_explanation(module, {"a": 1, "b": 1050}).axes) > 2
    assert str(module.rules[0]) in plots.live(module).page
    assert_agrees(module, languages=["c", "js"])
