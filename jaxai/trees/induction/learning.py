"""Learn a tree or a forest, and estimate how well it will do."""

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.trees.induction import counting, pruning, splits
from jaxai.trees.induction.bins import Bins, Part
from jaxai.trees.induction.examples import Examples, from_arrays
from jaxai.trees.induction.growing import grow
from jaxai.trees.induction.options import Options
from jaxai.trees.induction.reading import read_examples
from jaxai.trees.model.nodes import MOST_TREES
from jaxai.trees.model.tree import DecisionTree, Forest, from_nodes, stack
from jaxai.trees.prediction import predict

_ROWS_GROWN_AT_ONCE = 1 << 20


def fit(
    examples: Any,
    target: Any = None,
    *,
    features: Features | None = None,
    actions: Sequence[str] | None = None,
    weights: Any = None,
    method: str = "c45",
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: float | None = None,
    prune: bool | None = None,
    confidence: float = 0.25,
    split_on_zero_gain: bool = False,
    max_bins: int | None = None,
    scales: float | Sequence[float] | None = None,
) -> DecisionTree:
    """Learn a tree. A tie goes to the first feature, the lowest threshold and the first action.

    Args:
        examples: A table or its path, `Examples`, or values of shape `[rows, features]`, in which
            NaN is missing and a category is its label's code.
        target: A table's column of answers, or with an array, the index of each row's action.
            For regression, one or more columns, or numbers of shape `[rows]` or `[rows, outputs]`.
        features: What an array's columns are. By default, the numbers `x0`, `x1` and so on.
        actions: The names of an array's actions or outputs. By default, the labels themselves, or
            `y`, or `y0`, `y1` and so on.
        weights: How many times each row counts: a table's column, or an array.
        method: `"id3"` splits by information gain. `"c45"` splits by gain ratio, and prunes.
            `"regression"` learns numbers, by least squares.
        max_depth: The most tests on the way to a leaf.
        max_leaves: The most leaves. The tests that gain the most in all are made first.
        min_leaf: The weight that two of a test's branches must have. For C4.5, 2 by default.
        prune: Whether to prune, in place of the method's custom.
        confidence: The lower it is, the more is pruned.
        split_on_zero_gain: Go on splitting where no single test helps, as XOR needs. Regression
            always does.
        max_bins: The most bins for a number, between which its thresholds lie. By default, one
            for each value in up to 2,000 rows. In more there are 255, which are searched
            inside where a rare class or a sharp boundary lies.
        scales: For regression, what each output's errors are divided by before their squares are
            added up. By default, its standard deviation, so that units don't matter.

    >>> tree = fit({"ammo": [0, 1, 5, 9], "act": ["run", "run", "fire", "fire"]}, "act")
    >>> tree.actions[predict(tree, {"ammo": 7})]
    'fire'
    """
    limits = (max_depth, max_leaves, min_leaf)
    options = Options(method, *limits, prune, confidence, split_on_zero_gain, max_bins, scales)
    found = _examples(examples, target, options, features, actions, weights)
    if found.weights.sum() < 2 * options.least_weight <= np.count_nonzero(found.weights):
        warnings.warn(
            f"The weights sum to {found.weights.sum():g}, which is too little to split. They count "
            "as examples, so scale them up, or lower min_leaf.",
            stacklevel=2,
        )
    return _learn(found, options, [found.weights])[0]


def fit_forest(
    key: PRNGKeyArray, examples: Any, target: Any = None, *, num_trees: int = 25, **options: Any
) -> Forest:
    """Learn a tree from each of several resamples, so that one wrong example sways only some.

    Breiman, "Bagging predictors" (1996). The other arguments are those of `fit`.
    """
    require_count("num_trees", num_trees, 1, MOST_TREES)
    found, chosen = _examples_and_options(examples, target, options)
    return _bag(_generator(key), found, chosen, num_trees)


@dataclasses.dataclass(frozen=True, eq=False)
class Validation:
    """How trees did on rows that they weren't learned from.

    Attributes:
        accuracy: The share of the weight that was predicted rightly. For regression, NaN.
        confusion: The weight of each true action, by the action that was predicted. For
            regression it is empty.
        predictions: What `predict` gave for each row.
        folds: The fold in which each row was held out.
        rmse: For regression, each output's root mean squared error.
        r2: For regression, the share of each output's variance that is explained.
    """

    accuracy: float
    confusion: Float[np.ndarray, "actions actions"]
    predictions: Int[np.ndarray, " rows"] | Float[np.ndarray, " rows *outputs"]
    folds: Int[np.ndarray, " rows"]
    rmse: dict[str, float] = dataclasses.field(default_factory=dict, kw_only=True)
    r2: dict[str, float] = dataclasses.field(default_factory=dict, kw_only=True)


def cross_validate(
    key: PRNGKeyArray,
    examples: Any,
    target: Any = None,
    *,
    folds: int = 10,
    num_trees: int | None = None,
    **options: Any,
) -> Validation:
    """Predict each fold of the rows from the others. Each action is dealt evenly over the folds.

    For regression the rows are dealt at random. With `num_trees`, it tests forests. The other
    arguments are those of `fit`.
    """
    require_count("folds", folds, 2)
    require_count("num_trees", 1 if num_trees is None else num_trees, 1, MOST_TREES)
    found, chosen = _examples_and_options(examples, target, options)
    if folds > (rows := np.count_nonzero(found.weights)):
        raise InputError(f"{folds} folds need as many rows, but there are {rows}. Ask for fewer.")
    random, fold_of = _generator(key), np.empty(len(found), int)
    strata = [] if found.is_regression else [found.labels]
    order = np.lexsort([random.random(len(found)), *strata, found.weights > 0])
    shape = found.labels.shape if len(found.actions) > 1 else (len(found),)
    predictions = np.empty(shape, float if found.is_regression else int)
    fold_of[order] = np.arange(len(found)) % folds
    for fold in range(folds):
        taught, held = found.take(fold_of != fold), found.take(fold_of == fold)
        model = (
            _bag(random, taught, chosen, num_trees)
            if num_trees
            else _learn(taught, chosen, [taught.weights])[0]
        )
        predictions[fold_of == fold] = predict(model, held.observations)
    if found.is_regression:
        rmse, r2 = regression_errors(found, predictions)
        return Validation(np.nan, np.zeros((0, 0)), predictions, fold_of, rmse=rmse, r2=r2)
    confusion = np.zeros((len(found.actions),) * 2)
    np.add.at(confusion, (found.labels, predictions), found.weights)
    return Validation(float(confusion.trace() / confusion.sum()), confusion, predictions, fold_of)


def regression_errors(
    examples: Examples, predictions: Any
) -> tuple[dict[str, float], dict[str, float]]:
    """Return each output's root mean squared error, and its R², which is NaN for a constant."""
    targets, weights = examples.labels, examples.weights
    gaps = np.asarray(predictions, float).reshape(targets.shape) - targets
    squared = np.average(gaps**2, 0, weights)
    shifted = targets - targets[weights.argmax()]
    variance = np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights)
    r2 = 1 - squared / np.where(variance > 0, variance, np.nan)
    first, second = (
        dict(zip(examples.actions, a.tolist(), strict=True)) for a in (squared**0.5, r2)
    )
    return first, second


@dataclasses.dataclass(frozen=True)
class Gains:
    """What each feature tells of the answer.

    Attributes:
        entropy: The answer's entropy, in bits.
        gain: By feature, the bits that testing it removes. A number has its best threshold.
        ratio: By feature, the gain over the entropy of the test's own branches.
    """

    entropy: float
    gain: dict[str, float]
    ratio: dict[str, float]


def gains(examples: Any, target: Any = None, **arrays: Any) -> Gains:
    """Return the information gains at the root. The examples are given as for `fit`."""
    if arrays.get("method") == "regression" or getattr(examples, "is_regression", False):
        raise InputError("Information gains need classes. For regression, see `importances`.")
    found, _ = _examples_and_options(examples, target, arrays)
    bins, part = Bins(found, None), Part.of(found.weights)
    scores = splits.score(bins, counting.count(bins, [part]), Options("id3"))
    gain = np.maximum(scores.gain[0], 0)
    ratio = gain / np.maximum(scores.spread[0], splits.SMALL)
    named = (dict(zip(found.features.names, a.tolist(), strict=True)) for a in (gain, ratio))
    return Gains(float(splits.information(bins.counts(part)) / bins.weight), *named)


def _examples(
    examples: Any, target: Any, options: Options, features: Any, actions: Any, weights: Any
) -> Examples:
    regression = options.is_regression
    if isinstance(examples, Examples):
        if any(given is not None for given in (target, features, actions, weights)):
            raise InputError("Examples hold their own target, names and weights. Leave those out.")
        if not examples.weights.any():
            raise InputError("No example has any weight. Give one or more.")
        if examples.is_regression and not regression:
            raise InputError('These examples have numbers as answers. Pass method="regression".')
        if regression and not examples.is_regression:
            raise InputError("These examples have classes. Read them with regression=True.")
        return examples
    if target is None:
        raise InputError("Give a target: a table's column of answers, or an array's labels.")
    is_table = isinstance(examples, str | os.PathLike | Mapping)
    # For classes, a list of text beside a DataFrame is its rows' labels.
    is_table |= regression and hasattr(examples, "columns")
    is_list = isinstance(target, list | tuple) and all(isinstance(one, str) for one in target)
    if not (isinstance(target, str) or (is_table and is_list)):
        return from_arrays(examples, target, features, actions, weights, regression)
    if features is not None or actions is not None:
        raise InputError("A table names its own features and actions. Leave those out.")
    return read_examples(examples, target, weights=weights, regression=regression)


def _examples_and_options(
    examples: Any, target: Any, given: dict[str, Any]
) -> tuple[Examples, Options]:
    about_examples = [given.pop(name, None) for name in ("features", "actions", "weights")]
    options = Options.of(given)
    return _examples(examples, target, options, *about_examples), options


def _generator(key: PRNGKeyArray) -> np.random.Generator:
    return np.random.default_rng(np.asarray(jax.random.key_data(prng.as_key(key))).tolist())


def _bag(random: np.random.Generator, found: Examples, options: Options, count: int) -> Forest:
    # Whole weights are counts, so a row that counts twice is resampled as two rows would be.
    total, rows = found.weights.sum(), np.count_nonzero(found.weights)
    draws = int(total) if total < 2**53 and not (found.weights % 1).any() else rows
    resamples = [
        random.multinomial(draws, found.weights / total) * (total / draws) for _ in range(count)
    ]
    return Forest(stack(_learn(found, options, resamples)))


def _learn(found: Examples, options: Options, weightings: list[np.ndarray]) -> list[DecisionTree]:
    bins, trees = Bins(found, options.max_bins, options.scales), []
    if options.min_leaf is None and not options.is_c45 and bins.missing.any():
        # Or else slivers of rows with missing values would be split without end.
        lightest = float(found.weights[found.weights > 0].min())
        options = dataclasses.replace(options, min_leaf=lightest)
    for start in range(0, len(weightings), step := max(1, _ROWS_GROWN_AT_ONCE // len(found))):
        parts = [Part.of(weights) for weights in weightings[start : start + step]]
        for root, part in zip(grow(bins, parts, options), parts, strict=True):
            if options.is_c45:
                pruning.collapse(root)
            if options.prunes:
                pruning.Pruner(bins, options.confidence).prune(root, part)
            fields = {"target": found.target, "scales": bins.scales}
            trees.append(from_nodes(root, found.features, found.actions, **fields))
    return trees
