"""Other people's fuzzy engines and tables, in every language."""

import jax
import pytest

from jaxai import InputError, export, fuzzy, trees
from jaxai.files.tables.table import read_table
from tests.export.tools import assert_agrees
from tests.fuzzy.tools import generated
from tests.trees.induction.test_weka import CASES, LEARNERS

pytestmark = pytest.mark.slow
QUICK = ["c", "js"]  # Godot takes many seconds over a centroid of 1,000 samples


def assert_all_agree(modules, **options):
    faults = {}
    for name, module in modules.items():
        try:
            assert_agrees(module, **options)
        except (AssertionError, RuntimeError, InputError) as fault:
            faults[name] = str(fault)[:400]
    report = "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    assert modules and not faults, report


@pytest.mark.parametrize("folder", ["hybrid", "mamdani", "takagi-sugeno", "tsukamoto"])
def test_fuzzylites_engines(data, folder):
    paths = sorted((data / "fuzzylite" / folder).rglob("*.fll"))
    assert_all_agree({str(path.relative_to(data)): fuzzy.load(path) for path in paths})


@pytest.mark.exhaustive
def test_jfuzzylogics_engines(data):
    paths = sorted((data / "jfuzzylogic").rglob("*.fcl"))
    modules = {path.name: fuzzy.load(path, dialect="jfuzzylogic") for path in paths}
    for name in [name for name, module in modules.items() if not module.outputs]:
        with pytest.raises(InputError, match="no outputs"):
            export.source(modules.pop(name), "c")
    assert_all_agree(modules, languages=QUICK)


@pytest.mark.exhaustive
def test_seeded_engines_with_every_keyword(tmp_path):
    modules = {}
    for case in generated.covering():
        (path := tmp_path / case.name).write_text(case.text, "latin-1")
        dialect = "octave" if path.suffix == ".fis" else "jfuzzylogic"
        modules[case.name] = fuzzy.load(path, dialect=dialect)
    assert_all_agree(modules, languages=QUICK)


def test_singletons_that_meet_at_some_inputs_share_a_level(data):
    path = next((data / "jfuzzylogic").rglob("TSQoSManyRules.fcl"))
    assert_agrees(fuzzy.load(path, dialect="jfuzzylogic"))


def examples(data, name):
    table = read_table(data / "weka" / f"{name}.arff")
    return trees.read_examples(table, table.names[-1])


@pytest.mark.parametrize(("table", "learner"), CASES)
def test_wekas_trees(data, table, learner):
    assert_agrees(trees.fit(examples(data, table), **LEARNERS[learner]))


@pytest.mark.parametrize("table", ["iris", "vote"])
def test_forests(data, table):
    assert_agrees(trees.fit_forest(jax.random.key(0), examples(data, table), num_trees=7))
