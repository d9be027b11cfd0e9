from fractions import Fraction

import numpy as np
import pytest

from jaxai import InputError, fuzzy
from tests.fuzzy.cases import by_levels, only, random_inputs, weapon

CELLS = 100_000


def random_corners(random, layout):
    """Return four trapezoids, on a lattice that makes upright and shared edges common."""
    if layout == "row":
        knots = np.sort(random.integers(-2, 23, 10)) / 2
        return random.permutation([knots[2 * i : 2 * i + 4] for i in range(4)])
    if layout == "nested":
        knots = np.sort(random.integers(-4, 25, 16)) / 2
        return np.array([knots[[2 * i, 2 * i + 1, 14 - 2 * i, 15 - 2 * i]] for i in range(4)])
    return np.sort(random.integers(-6, 27, (4, 4))) / 2


def dense_centroid(outlines, levels, implication, aggregation):
    x = (np.arange(CELLS) + 0.5) * 10 / CELLS
    degrees = np.array([np.interp(x, xs, ys) for xs, ys in outlines])
    parts = (
        np.minimum(degrees, levels[:, None]) if implication == "min" else degrees * levels[:, None]
    )
    union = getattr(parts, aggregation)(0)
    return x @ union / union.sum() if union.any() else np.nan


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.slow
@pytest.mark.optimised
def test_the_exact_centroid_agrees_with_dense_integration(implication):
    random = np.random.default_rng(0)
    for layout in ["row", "nested", "anywhere"] * 20:
        corners = random_corners(random, layout)
        module = by_levels([fuzzy.trapezoid(*own) for own in corners], implication=implication)
        levels = random.choice([0, 0.5, 1, *random.uniform(size=5)], (3, 4))
        outlines = [(own, [0, 1, 1, 0]) for own in corners]
        expected = [dense_centroid(outlines, own, implication, "max") for own in levels]
        found = only(module, dict(zip(module.inputs, levels.T, strict=True)))
        np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=str(corners))


@pytest.mark.parametrize(
    ("implication", "aggregation"), [("min", "max"), ("min", "sum"), ("product", "sum")]
)
def test_the_exact_centroid_of_point_lists_ramps_and_complements(implication, aggregation):
    random = np.random.default_rng(1)
    for _ in range(15):
        xs, ys = np.sort(random.integers(-2, 13, 5)), random.uniform(size=5)
        a, b, c = np.sort(random.choice(np.arange(-2, 13), 3, replace=False))
        sets = [
            fuzzy.points(*zip(xs, ys, strict=True)),
            fuzzy.ramp(c, a),
            ~fuzzy.Set.of("triangle", a, b, c, height=0.5),
        ]
        outlines = [(xs, ys), ([a, c], [1, 0]), ([a, b, c], [1, 0.5, 1])]
        module, levels = (
            by_levels(sets, implication=implication, aggregation=aggregation),
            random.uniform(size=3),
        )
        expected = dense_centroid(outlines, levels, implication, aggregation)
        assert only(module, dict(zip(module.inputs, levels, strict=True))) == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        # The samples at 0.5, 1.5, ... are 1/4, 1/2, 1/2, 1/4, 0, 0, 1/4, 1/2, 1/2, 1/2.
        ("centroid:10", 17.375 / 3.25),
        ("smallest_of_maxima:10", 1.5),
        ("mean_of_maxima:10", 5.9),
        ("largest_of_maxima:10", 9.5),
        ("bisector:10", 5.0),
        # Those at 0, 1, ... are 0, 1/2, 1/2, 1/2, 0, 0, 0, 1/2, 1/2, 1/2, 1/2.
        ("matlab_centroid:11", 20 / 3.5),
        ("matlab_bisector:11", 7),
        ("weighted_average", 5.5),
        ("weighted_sum", 5.5),
    ],
)
def test_values_worked_out_by_hand(method, expected):
    module = by_levels([fuzzy.triangle(0, 2, 4), fuzzy.right_shoulder(6, 8, 10)])
    assert only(module, {"x0": 0.5, "x1": 0.5}, method) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("count", [1, 7])
def test_the_bisector_of_a_flat_set_does_not_depend_on_its_level(count):
    module = by_levels([fuzzy.trapezoid(-1, -1, 11, 11)] * count)
    levels = np.random.default_rng(0).uniform(size=500)
    found = only(module, dict.fromkeys(module.inputs, levels), "jfuzzylogic_bisector")
    np.testing.assert_allclose(found, 5, atol=1e-5)


def test_hamachers_sum_keeps_its_digits_near_1_and_near_0():
    degrees = np.float32([1e-20, 1e-7, 0.3, 0.999, 1 - 1e-6, 1 - 2e-7, 1 - 6e-8])
    a, b = (side.ravel() for side in np.meshgrid([*degrees, 1], degrees))
    both = by_levels([fuzzy.singleton(0)] * 2).inputs.values()
    found = fuzzy.degree(
        "x0 is on or x1 is on", both, {"x0": a, "x1": b}, disjunction="hamacher_sum"
    )
    pairs = zip(map(Fraction, a.tolist()), map(Fraction, b.tolist()), strict=True)
    np.testing.assert_allclose(
        found, [float((p + q - 2 * p * q) / (1 - p * q)) for p, q in pairs], 3e-7
    )


def test_scikit_fuzzys_centroid():
    skfuzzy = pytest.importorskip("skfuzzy")
    inputs = random_inputs(weapon(), 5)
    x, degrees = np.array(fuzzy.explain(weapon(), inputs).output_sets["desirability"])[..., ::20]
    expected = [skfuzzy.defuzz(x[0], own, "centroid") for own in degrees]
    np.testing.assert_allclose(only(weapon(), inputs, "skfuzzy_centroid:21"), expected, 1e-5)


def test_tsukamoto_inverts_each_set():
    module = by_levels([fuzzy.ramp(4, 0), fuzzy.sigmoid(6, 2)], defuzzifier="tsukamoto")
    assert only(module, {"x0": 0.25, "x1": 0.5}) == pytest.approx((0.25 * 3 + 0.5 * 6) / 0.75)


def test_sugeno_sets_and_an_undefined_formula():
    module = by_levels([fuzzy.linear({"x1": 4}, 1), fuzzy.formula("log(x1) + -2^2")])
    np.testing.assert_allclose(only(module, {"x0": 0.5, "x1": [0, 1]}), [1, (2.5 - 4) / 1.5], 1e-6)


@pytest.mark.parametrize(
    ("one", "method", "message"),
    [
        (fuzzy.gaussian(5, 1), "exact_centroid", "'s0' isn't made of straight lines"),
        (fuzzy.triangle(0, 1, 2), "tsukamoto", "only rise or only fall"),
        (fuzzy.singleton(1), "centroid", "has no area"),
        (fuzzy.ramp(0, 1), "centriod", "Did you mean 'centroid'"),
        (fuzzy.ramp(0, 1), "centroid:999999", "from 2 to 100,000 samples"),
    ],
)
def test_a_defuzzifier_that_does_not_apply_is_refused(one, method, message):
    with pytest.raises(InputError, match=message):
        by_levels([one]).with_defuzzifier(method)
