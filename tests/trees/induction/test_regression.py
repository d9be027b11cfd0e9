"""Regression trees and importances, against scikit-learn and brute force."""

import itertools

import jax
import numpy as np
import pytest

from jaxai import Feature, Features, InputError, trees

KEY = jax.random.key(0)


def fit(*args, **options):
    return trees.fit(*args, method="regression", **options)


def peer(kind, *data, weights=None, **options):
    learner = getattr(pytest.importorskip("sklearn.tree"), f"DecisionTree{kind}")
    return learner(random_state=0, **options).fit(*data, sample_weight=weights)


def sample(seed, rows, outputs=1):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 4), np.float32)
    signals = [x[:, 0] + np.sin(3 * x[:, 1]), 1000 * x[:, 2] * x[:, 0]][:outputs]
    noise = random.standard_normal((rows, outputs)) * [0.3, 300][:outputs]
    return x, np.squeeze(np.column_stack(signals) + noise)


def shares(model):
    return list(trees.importances(model).values())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"max_leaves": 12}, {"max_leaf_nodes": 12}),
        ({"min_leaf": 20}, {"min_samples_leaf": 20}),
    ],
)
@pytest.mark.parametrize("outputs", [1, 2])
def test_a_tree_is_scikit_learns_on_standardised_outputs(ours, theirs, outputs):
    (x, y), (fresh, _) = sample(1, 500, outputs), sample(2, 500)
    tree, other = fit(x, y, **ours), peer("Regressor", x, y / y.std(0), **theirs)
    assert tree.num_leaves == other.get_n_leaves()
    np.testing.assert_allclose(trees.predict(tree, fresh) / y.std(0), other.predict(fresh), 0, 1e-6)
    np.testing.assert_allclose(shares(tree), other.feature_importances_, atol=1e-6)


def test_with_scales_of_one_the_outputs_errors_are_added_as_they_are():
    x, y = sample(1, 500, 2)
    # Several tests can cut off the same lone row, and scikit-learn breaks such ties at random.
    tree = fit(x, y, max_depth=3, min_leaf=5, scales=1)
    other = peer("Regressor", x, y, max_depth=3, min_samples_leaf=5)
    np.testing.assert_allclose(trees.predict(tree, x), other.predict(x), 1e-6)
    np.testing.assert_allclose(shares(tree), other.feature_importances_, atol=1e-6)


def test_weights_count_as_in_scikit_learn():
    (x, y), weights = sample(3, 400), np.random.default_rng(3).integers(0, 4, 400) * 0.7
    tree, other = (
        fit(x, y, weights=weights, max_depth=3),
        peer("Regressor", x, y, weights=weights, max_depth=3),
    )
    np.testing.assert_allclose(trees.predict(tree, x), other.predict(x), atol=1e-6)
    np.testing.assert_allclose(shares(tree), other.feature_importances_, atol=1e-6)


def test_importances_of_classes_and_of_forests_are_scikit_learns():
    x, y = sample(4, 500)
    labels, found, expected = np.digitize(y, [-1, 0.5]), [], []
    for rows in (slice(250), slice(250, None)):
        found.append(trees.fit(x[rows], labels[rows], method="id3", max_depth=3))
        other = peer("Classifier", x[rows], labels[rows], criterion="entropy", max_depth=3)
        expected.append(other.feature_importances_)
        np.testing.assert_allclose(shares(found[-1]), expected[-1], atol=1e-6)
    stump = trees.fit(x, labels, max_depth=0)
    assert shares(stump) == [0, 0, 0, 0]
    forest = trees.Forest(trees.stack([*found, stump]))
    np.testing.assert_allclose(shares(forest), np.mean(expected, 0), atol=1e-6)


@pytest.mark.parametrize("rows", [300, 2500])
def test_with_no_limit_every_row_is_reproduced(rows):
    x, y = sample(5, rows)
    y = np.where(x[:, 3] > -1, 0, y)
    tree = fit(x[:, 3:], y)
    np.testing.assert_array_equal(trees.predict(tree, x[:, 3:]), y.astype(np.float32))
    assert tree.num_leaves == np.count_nonzero(y) + 1


def test_a_step_inside_a_bin_is_found():
    x = np.random.default_rng(6).uniform(size=(20_000, 2)).astype(np.float32)
    y = 5.0 * (x[:, 0] > 0.3217) + 100 * (x[:, 1] > 0.9996)
    tree = fit(x, y, max_depth=2)
    np.testing.assert_array_equal(trees.predict(tree, x), y)
    assert fit(x, y, max_depth=2, max_bins=16).num_leaves <= 4


def test_xor_is_learned_though_no_first_test_gains():
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert trees.predict(fit(corners, [0, 1, 1, 0]), corners).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e9), (1e-3, -1e6), (1e-20, 0), (1e25, 0)])
def test_units_and_offsets_change_nothing(factor, offset, tmp_path):
    x, y = sample(7, 400)
    x[::9, 0] = np.nan
    plain, moved = fit(x, y, max_depth=4), fit(x, y * factor + offset, max_depth=4)
    trees.save(moved, tmp_path / "t.json")
    for tree in (moved, trees.load(tmp_path / "t.json")):
        np.testing.assert_array_equal(tree.threshold, plain.threshold)
        back = (np.asarray(trees.predict(tree, x), float) - offset) / factor
        np.testing.assert_allclose(back, trees.predict(plain, x), atol=1e-5)
        np.testing.assert_allclose(shares(tree), shares(plain), atol=1e-5)


def test_the_order_of_rows_and_a_constant_output_change_nothing():
    x, y = sample(8, 300)
    x, order = x.round(1), np.random.default_rng(8).permutation(300)
    tree, other = fit(x, y), fit(x[order], np.column_stack([y, np.full(300, 0.1)])[order])
    np.testing.assert_array_equal(tree.feature, other.feature)
    np.testing.assert_array_equal(tree.threshold, other.threshold)


@pytest.mark.parametrize("seed", range(3))
def test_labels_are_grouped_as_trying_every_grouping_would(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(6, size=200)
    y = random.standard_normal(6)[codes] + random.standard_normal(200)
    features = Features(Feature("kind", labels=tuple("abcdef")))

    def error(side):
        return sum(np.var(y[rows]) * rows.sum() for rows in (side, ~side))

    groups = (group for size in (1, 2, 3) for group in itertools.combinations(range(6), size))
    best = min(error(np.isin(codes, group)) for group in groups)
    stump = fit(codes[:, None], y, features=features, max_depth=1)
    assert np.sum((trees.predict(stump, codes[:, None]) - y) ** 2) == pytest.approx(best, rel=1e-5)
    whole = fit(codes[:, None], y, features=features)
    means = [y[codes == code].mean() for code in range(6)]
    np.testing.assert_allclose(trees.predict(whole, np.arange(6)[:, None]), means, rtol=1e-6)
    assert all("{" not in rule.rpartition("AND")[2] for rule in trees.to_rules(whole).splitlines())


def test_a_missing_value_takes_each_branch_by_its_share():
    tree = fit({"x": [1, 2, 3, 9, None], "y": [0, 0, 0, 10, 4]}, "y", max_depth=1)
    low, high = 0.75 * 4 / 3.75, (10 + 0.25 * 4) / 1.25
    for predict in (trees.predict, jax.jit(trees.predict)):
        found = predict(tree, np.float32([[5.9], [6.1], [np.nan]]))
        np.testing.assert_allclose(found, [low, high, 14 / 5], rtol=1e-6)


def test_a_forest_is_the_mean_of_its_trees_and_folds_hold_rows_out():
    x, y = sample(9, 200, 2)
    forest = trees.fit_forest(KEY, x, y, method="regression", num_trees=3, max_depth=3)
    each = [trees.predict(tree, x) for tree in trees.unstack(forest)]
    assert not np.array_equal(each[0], each[1])
    np.testing.assert_array_equal(trees.predict(forest.trees, x), each)
    np.testing.assert_allclose(trees.predict(forest, x), np.mean(each, 0), 1e-5, 1e-4)

    found = trees.cross_validate(KEY, x, y, method="regression", folds=3, max_depth=2)
    for held in (found.folds == fold for fold in range(3)):
        scales = y[~held].std(0)
        other = peer("Regressor", x[~held], y[~held] / scales, max_depth=2)
        np.testing.assert_allclose(found.predictions[held], other.predict(x[held]) * scales, 1e-5)
    squared = np.mean((found.predictions - y) ** 2, 0)
    assert found.rmse == pytest.approx({"y0": squared[0] ** 0.5, "y1": squared[1] ** 0.5})
    np.testing.assert_allclose(list(found.r2.values()), 1 - squared / y.var(0))


PLAIN = {"x": [1, 2, 3], "y": [1, 2, 1]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit({"x": [1, 2], "z": [1, "far"]}, "z"), "row 2: in 'z', 'far' isn't a number"),
        (lambda: fit({"x": [1, 2], "z": ["a", "b"]}, "z"), "row 1: .* use the method c45"),
        (lambda: fit({"x": [1, 2], "z": [None, None]}, "z"), "'z' is empty"),
        (lambda: fit({"x": [1, 2], "z": [1, 1e39]}, "z"), "row 2: .* too large"),
        (lambda: fit({"kind": ["a", "*"], "y": [1, 2]}, "y"), r"row 2: 'kind' is \*"),
        (lambda: fit(PLAIN, ["y", "Y"]), "a target twice"),
        (lambda: fit(PLAIN, "y", scales=[1, 2]), "one for each of 1 outputs"),
        (lambda: fit(PLAIN, "y", scales=0), "above 0"),
        (lambda: trees.fit(PLAIN, "y", scales=1), "Only the method regression has"),
        (lambda: fit(PLAIN, "y", prune=True), "isn't pruned"),
        (lambda: fit([[1], [2]], [1, np.nan]), "Row 1 has the target nan"),
        (lambda: fit([[1], [2]], [1, "far"]), "Row 1 has the target 'far'"),
        (lambda: fit([[1], [2]], [1, 2], actions=["a", "b"]), "as many names"),
        (lambda: fit(trees.read_examples(PLAIN, "y")), "regression=True"),
        (lambda: trees.fit(trees.read_examples(PLAIN, "y", regression=True)), "Pass method="),
        (lambda: trees.fit(PLAIN, ["x", "y"]), "Only the method regression"),
        (lambda: trees.gains(PLAIN, "y", method="regression"), "need classes"),
        (lambda: trees.probabilities(fit(PLAIN, "y"), {"x": 1}), "Call `predict`"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
