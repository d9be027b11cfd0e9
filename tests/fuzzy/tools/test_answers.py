"""Under its dialect, a file gives the numbers that were recorded from its tool."""

import numpy as np
import pytest

from jaxai import fuzzy
from jaxai.fuzzy.model import methods
from tests.fuzzy.tools import generated, record

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PARTS = 8
# docs/fuzzy_dialects.md explains each kind.
NEARLY_FLAT_TOP = {"275.fcl", "77.fis", "81.fis"}
HAMACHER_NAN = {"29.fis", "32.fis"}
ROUNDING = {"tests/junit_shashankrao.fcl"}


def errors(case, folder, recorded):
    """Yield each output's errors as fractions of its size, and how far apart its samples lie."""
    assert recorded["digest"] == record.digest(case), f"{case.name} changed: record it again"
    path = folder / case.name.replace("/", "_")
    path.write_text(case.text, "latin-1")
    module = fuzzy.load(path, dialect="octave" if path.suffix == ".fis" else "jfuzzylogic")
    found = fuzzy.evaluate(module, {name: np.float32(row) for name, row in case.inputs.items()})
    for name, column in recorded["outputs"].items():
        output, ran = module.outputs[name], [value is not None for value in column]
        ours, theirs = np.broadcast_to(found[name], len(ran))[ran], np.array(column, float)[ran]
        method = methods.parse(output.defuzzifier)
        size = output.high - output.low + (0 if method.samples else abs(theirs))
        error = np.where(np.isnan(ours) & np.isnan(theirs), 0, abs(ours - theirs) / size)
        picks_a_sample = method.samples and method.measure != "centroid"
        yield error, 1 / (method.samples - 1) if picks_a_sample else 0


def check(cases, folder):
    answers, different, exact = record.answers(), set(), []
    for case in cases:
        for error, spacing in errors(case, folder, answers[case.name]):
            exact += list(error <= 1e-4)
            if not (error <= 1e-4 + spacing).all():
                different.add(case.name)
    assert different <= NEARLY_FLAT_TOP | HAMACHER_NAN | ROUNDING
    assert len(exact) > 4 * len(cases) and np.mean(exact) > 0.9


@pytest.mark.slow
def test_generated_files_with_every_pair_of_keywords(tmp_path):
    check(generated.covering(), tmp_path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("part", range(PARTS))
def test_all_generated_files(tmp_path, part):
    check(generated.cases()[part::PARTS], tmp_path)


@pytest.mark.slow
def test_jfuzzylogics_own_files(data, tmp_path):
    cases = record.public_cases(data / "jfuzzylogic")
    assert len(cases) == 58
    check(cases, tmp_path)


@pytest.mark.parametrize(
    "kind", "cosine dsigm gauss gbell piecewise_linear sigmoid singletons trape triang".split()
)
def test_jfuzzylogics_tables_of_memberships(data, kind):
    path = data / f"jfuzzylogic/tests/junit_{kind}.fcl"
    x, *hundredths = np.loadtxt(path.with_suffix(".txt"), skiprows=1).T
    found = fuzzy.explain(fuzzy.load(path), {"inVar": x / 100}).memberships["inVar"]
    np.testing.assert_allclose(100 * np.array([*found.values()]), hundredths, atol=1.001)
