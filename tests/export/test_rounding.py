"""Modules whose answers turn on the last bit, and the line between a tie and a fault."""

import numpy as np
import pytest

from jaxai import fuzzy
from jaxai.export.checking import comparing
from jaxai.export.checking.samples import Samples
from jaxai.export.sources import printer_for
from tests.export.tools import require


def compared(module, values, language="js", printed=None):
    require(language)
    inputs = np.float32(values).astype(float).reshape(-1, 1, 1)
    samples = Samples(inputs, np.ones((len(inputs), 1, 0), bool), np.ones((len(inputs), 1), bool))
    printer = printer_for(printed or module, language, None, "agent")
    return comparing.compare(module, None, language, printer, [samples])


def of_one_set(one, rule, **options):
    output = fuzzy.Output("y", 0, 1, {"yes": 1}, default=0)
    return fuzzy.Module([fuzzy.Variable("v", 0, 50, {"near": one})], [output], rule, **options)


def test_a_formula_is_exactly_1_at_its_peak():
    peak = fuzzy.formula("1 / (1 + abs(x - 22.6804) ^ 0.5)")
    rule = "if v is near and v is near then y is yes"
    found = compared(of_one_set(peak, rule, conjunction="drastic_product"), [22.6804, 22.7])
    assert found and not found.ties, str(found)


def test_a_degree_that_rounds_to_1_has_no_complement():
    module = of_one_set(fuzzy.gaussian(20, 100), "if v is not near then y is yes")
    found = compared(module, [20, 20.01, 21])
    assert found and not found.ties, str(found)


def nearly_flat(defuzzifier, weight=0.5, peak=9.004):
    sets = {"slope": fuzzy.sigmoid(3, 0.5), "plateau": fuzzy.right_shoulder(2, peak, 10)}
    options = {"defuzzifier": defuzzifier, "implication": "product", "aggregation": "bounded_sum"}
    rules = [
        f"if v is not near then y is plateau with {weight}",
        "if v is near then y is slope",
        "if v is very near then y is slope",
    ]
    near = fuzzy.Variable("v", 0, 100, {"near": fuzzy.bell(0, 10, 3)})
    return fuzzy.Module([near], [fuzzy.Output("y", 0, 10, sets, **options)], rules)


@pytest.mark.parametrize("language", ["c", "js"])
def test_a_nearly_flat_maximum_agrees_but_for_a_few_ties(language):
    module = nearly_flat("jfuzzylogic_smallest_of_maxima")
    found = compared(module, np.linspace(20, 50, 400), language)
    assert found and found.ties <= 8, str(found)


def test_a_maximum_that_is_one_sample_off_is_no_tie():
    method = "jfuzzylogic_smallest_of_maxima"
    faulty = nearly_flat(method, peak=9.014)
    found = compared(nearly_flat(method), np.linspace(70, 90, 50), printed=faulty)
    assert found.differences == 50, str(found)


def test_a_weight_that_is_a_little_off_is_no_tie():
    faulty = nearly_flat("centroid", weight=0.505)
    found = compared(nearly_flat("centroid"), np.linspace(8, 14, 50), printed=faulty)
    assert found.differences and not found.ties, str(found)
