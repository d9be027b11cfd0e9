"""Tables and arrays to learn from, good and bad, and the command."""

import numpy as np
import pandas as pd
import pytest

from jaxai import InputError, fuzzy

ROWS = {"a": [0, 1, 2, 3], "b": [5, 1, 9, 2], "y": [1, 2, 4, 8], "z": [0, 0, 1, 1]}
WIDE = np.random.default_rng(0).uniform(size=(12_000, 9))


def described(module):
    return [*map(str, module.rules)], module.parameters.tolist()


def test_a_file_a_dataframe_and_arrays_give_one_module(tmp_path):
    text = "Trial 4\n\nA;b;y;z;note\n0;5;1,0;0;x\n\n1;1;2,0;0;x\n2;9;4,0;1;x\n3;2;8,0;1;x\n"
    (path := tmp_path / "t.csv").write_text(text)
    frame = pd.DataFrame(ROWS).rename(columns={"a": "A"})
    values, targets = np.hsplit(frame.to_numpy(), 2)
    expected = described(fuzzy.fit(values, targets, inputs=["A", "b"], outputs=["y", "z"]))
    assert described(fuzzy.fit(frame, ["y", "z"])) == expected
    assert described(fuzzy.fit(path, ["Y", "z"], ignore="note")) == expected
    assert described(fuzzy.fit(path, ["y", "z"], inputs=["a", "B"])) == expected


def test_sets_are_counted_or_named_and_a_flag_has_two():
    module = fuzzy.fit(ROWS, "y", sets={"a": ["near", "far"], "y": 4})
    assert [list(one.sets) for one in (module.inputs | module.outputs).values()] == [
        ["near", "far"],
        ["low", "medium", "high"],
        ["low", "high"],
        ["low", "medium_low", "medium_high", "high"],
    ]


def test_text_gaps_and_constant_inputs_are_left_out():
    rows = {"a": [0, 1, None, 2, 3], "same": [7] * 5, "y": [1, 2, 3, None, 8]}
    with pytest.warns(UserWarning) as caught:
        module = fuzzy.fit(rows | {"note": list("pqrst")}, "y")
    assert "'note' holds text" in str(caught[0].message)
    assert "row 3: 'a' is missing. Such rows are left out: 2 in all" in str(caught[1].message)
    assert "'same' is constant" in str(caught[2].message)
    assert described(module) == described(fuzzy.fit({"a": [0, 1, 3], "y": [1, 2, 8]}, "y"))


@pytest.mark.parametrize("method", ["wang_mendel", "anfis"])
def test_a_constant_target_is_learned(method):
    module = fuzzy.fit([0, 1, 2], [-4.5] * 3, method=method)
    assert fuzzy.evaluate(module, {"x0": 0.7})["y"] == pytest.approx(-4.5)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"a": list("pqrs")}, {"inputs": ["a", "b"]}, "'a' holds text.*Write numbers"),
        ({"a": [1, 2, "3x", 4]}, {}, "row 3: in 'a', '3x' isn't a number"),
        ({"a": [1, 2, np.inf, 4]}, {}, "row 3: in 'a', inf is too large"),
        ({"a": [None] * 4}, {}, "'a' is empty"),
        ({"a": [1, 2, None, None], "b": [None, None, 1, 2]}, {}, "every row has a gap"),
        ({"a": 1.7e9 + np.arange(4)}, {}, "'a' varies by only 3.*Subtract"),
        ({'size"': [1, 2, 3, 4]}, {}, "can't be a name"),
        ({"y": ["run"] * 4}, {}, "from 2 to 100 classes, not 1"),
        ({"y": list("abab")}, {"method": "anfis"}, "'a' is both an input and a class"),
        ({"a": [1] * 4}, {"inputs": "a"}, "no input varies"),
        ({}, {"inputs": ["a", "y"]}, "'y' is named twice"),
        ({}, {"sets": 1}, "sets"),
        ({}, {"sets": {"c": 3}}, "no variable 'c'"),
        ({}, {"method": "anfiss"}, "Did you mean 'anfis'"),
        ({}, {"steps": 5}, "Only anfis"),
    ],
)
def test_a_bad_table_or_option_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        fuzzy.fit(ROWS | changes, "y", **options)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (WIDE[:, 0], {"method": "anfis"}, "512 from 9 inputs. The limit is 256"),
        (WIDE[:, 0], {"sets": 5}, "the limit is 10,000"),
        (WIDE[1:, 0], {}, "one row for each example"),
        (WIDE[:, 0], {"inputs": ["a"]}, "Give 9 names"),
        ("y", {}, "as an array too"),
    ],
)
def test_bad_arrays_and_too_many_rules_are_refused(target, options, message):
    with pytest.raises(InputError, match=message):
        fuzzy.fit(WIDE, target, **options)


@pytest.mark.filterwarnings("ignore:.*needs plain names")
@pytest.mark.parametrize("out", ["m.yaml", "m.fll"])
def test_the_command_reports_the_error_that_eval_then_gives(command, out):
    frame = pd.DataFrame(WIDE[:50, :2], columns=["size (cm)", "if"])
    frame["2nd try"] = frame.prod(axis=1)
    frame.to_csv("t.csv", index=False)
    fit = ("fuzzy", "fit", "t.csv", "--target", "2ND TRY", "--sets", "3", "--out", out)
    done = command(*fit)
    assert done.status == 0 and "9 rules on size (cm), if, from 50 rows" in done.err
    found = np.loadtxt(command("fuzzy", "eval", out, "t.csv").out.splitlines()[1:], delimiter=",")
    error = np.sqrt(np.mean((found[:, 2] - frame["2nd try"]) ** 2))
    assert f"on those rows: {error:.4g}" in done.err and "on 10 held-out rows" in done.err
    assert "add --force" in command(*fit).err
