"""Numbers that 32 bits would merge, such as Unix times, which trees compare in 64."""

import dataclasses
import warnings
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Float, Int

from jaxai.core.errors import quote
from jaxai.core.features import Feature, Features
from jaxai.trees.model.arrays import TreeArrays

Tree = TypeVar("Tree", bound=TreeArrays)

WHOLE_IN_32_BITS = 2.0**24  # past this, float32 skips whole numbers
WHOLE_IN_64_BITS = 2.0**63

_MOST_MERGED = 0.01  # as a share of a column's different values
_MOST_ROWS_SORTED = 100_000
_NARROW = 1 / 16  # a range, as a share of its values' size
_FAR = 1024  # an offset, in an output's scales


@dataclasses.dataclass(frozen=True)
class PreciseFeature(Feature):
    """A number that is compared in 64 bits. With `dates`, it is seconds since 1970."""

    dates: bool = False


def made_precise(feature: Feature) -> Feature:
    """Return a number's feature, to be compared in 64 bits."""
    if isinstance(feature, PreciseFeature):
        return feature
    return PreciseFeature(feature.name, feature.low, feature.high)


def are_precise(features: Features) -> np.ndarray:
    """Return whether each feature is compared in 64 bits."""
    return np.array([isinstance(feature, PreciseFeature) for feature in features])


def needs_64_bits(values: Float[np.ndarray, "rows columns"]) -> np.ndarray:
    """Return whether each column passes 2^24, or would lose over 1% of its values in 32 bits."""
    low, high = (end.reduce(values).astype(float) for end in (np.fmin, np.fmax))
    size = np.maximum(abs(low), abs(high))
    needs = size >= WHOLE_IN_32_BITS
    # Among very many measurements some always merge, which moves no threshold far.
    doubtful = (high < low + _NARROW * size) | (len(values) <= _MOST_ROWS_SORTED)
    for index in np.flatnonzero(doubtful & ~needs):
        distinct = np.unique(values[:, index])
        merged = (np.diff(distinct.astype(np.float32)) == 0).sum()
        needs[index] = merged > _MOST_MERGED * len(distinct)
    return needs


def rounded(values: Float[np.ndarray, "*rows features"], features: Features) -> np.ndarray:
    """Round values as trees both learn and ask them: to 32 bits, but for precise features."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32, copy=False)
    precise = are_precise(features)
    return np.where(precise & np.isfinite(single), values, single) if precise.any() else single


def split_bits(
    thresholds: Float[np.ndarray, " nodes"],
) -> tuple[Float[np.ndarray, " nodes"], Int[np.ndarray, " nodes"]]:
    """Return thresholds in 32 bits, and the steps of a float64 that lead back from there."""
    single = thresholds.astype(np.float32)
    # Rounded down, a large threshold is still right for each number that 32 bits do hold.
    above = (single > thresholds) & (abs(thresholds) >= WHOLE_IN_32_BITS)
    single[above] = np.nextafter(single[above], np.float32(-np.inf))
    return single, thresholds.view(np.int64) - single.astype(float).view(np.int64)


def full_thresholds(tree: TreeArrays) -> Float[np.ndarray, "*trees nodes"]:
    """Return a tree's thresholds in 64 bits."""
    single = np.asarray(tree.threshold, float)
    if tree.low_bits is None:
        return single
    return (single.view(np.int64) + np.asarray(tree.low_bits)).view(float)


def is_far(means: Any, scales: Any) -> Any:
    """Return whether means lie far from 0, compared with how much their outputs vary."""
    return abs(means) / _FAR > scales


def rounded_means(
    means: Float[np.ndarray, "leaves outputs"], scales: Float[np.ndarray, " outputs"]
) -> tuple[Float[np.ndarray, "leaves outputs"], np.ndarray]:
    """Round the leaves' means as a tree holds them, and return which outputs have over 32 bits."""
    single = means.astype(np.float32).astype(float)
    far = is_far(single, scales).all(0)
    return single + np.where(far, means - single, 0).astype(np.float32), far


def full_means(tree: TreeArrays) -> Float[np.ndarray, "*trees nodes outputs"]:
    """Return a regression tree's means in 64 bits."""
    return np.asarray(tree.means, float) + np.asarray(tree.low_means)


def centred(tree: Tree) -> tuple[Tree, Float[np.ndarray, " outputs"]]:
    """Return a regression tree whose means are small enough for 32 bits, and what to add back."""
    full, lows = full_means(tree), np.asarray(tree.low_means).reshape(-1, len(tree.actions))
    offset = np.where(lows.any(0), full.reshape(lows.shape)[0], 0)
    means = (full - offset).astype(np.float32)
    return tree.replace(means=means, low_means=np.zeros_like(means)), offset


def ranked(
    tree: Tree, values: Float[np.ndarray, "*batch features"]
) -> tuple[Tree, Float[np.ndarray, "*batch features"]]:
    """Return a tree and values in 32 bits that take the same branches as these do in 64.

    A precise feature's thresholds become their ranks, and a value the number of them below it.
    """
    full, thresholds = full_thresholds(tree), np.array(tree.threshold)
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    for index in np.flatnonzero(are_precise(tree.features)):
        tests, column = np.asarray(tree.feature) == index, values[..., index]
        ordered, thresholds[tests] = np.unique(full[tests], return_inverse=True)
        single[..., index] = np.where(np.isnan(column), np.nan, ordered.searchsorted(column))
    return tree.replace(threshold=thresholds, low_bits=None), single


def warn_of_32_bits(tree: TreeArrays, holder: str) -> None:
    """Warn that a tree's precise features have come in 32 bits."""
    names = [quote(one.name) for one in tree.features if isinstance(one, PreciseFeature)]
    warnings.warn(
        f"The tree compares {' and '.join(names)} in 64 bits, but {holder} only 32, so a value "
        "near a threshold may take the wrong branch. Count from a nearer zero, such as the start "
        "of the game, or call `predict` outside jit with NumPy's float64.",
        stacklevel=3,
    )
