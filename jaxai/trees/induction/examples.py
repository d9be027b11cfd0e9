"""Labelled examples, checked once."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxai.core.errors import InputError, quote
from jaxai.core.features import Features
from jaxai.core.labels import as_number
from jaxai.trees.model import precision
from jaxai.trees.model.conditions import label_text
from jaxai.trees.model.nodes import MOST_ACTIONS

MOST_LABELS = 60_000
MOST_WEIGHT = 1e30
MOST_TARGET = 3e38

ANY = "*"
ANY_CODE = -2.0
_MOST_LIKELY_LEVELS = 12  # more numbers than this in a target are probably measurements
_LEAST_MEASUREMENTS = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """Observations with the right action for each. `read_examples` makes them from a table.

    Attributes:
        features: What the columns of `values` are.
        actions: The classes, or for regression, the names of the outputs.
        values: A number, or a label's code. NaN is missing, and a code of -2 is a don't-care.
            The numbers have 32 bits, unless a feature needs 64.
        labels: The index of each row's action, or for regression, a column for each output.
        weights: How many times each row counts.
        target: What the answer is called.
    """

    features: Features
    actions: tuple[str, ...]
    values: Float[np.ndarray, "rows features"]
    labels: Int[np.ndarray, " rows"] | Float[np.ndarray, "rows outputs"]
    weights: Float[np.ndarray, " rows"]
    target: str = "action"

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_regression(self) -> bool:
        """Whether the answers are numbers, and not classes."""
        return self.labels.ndim == 2

    def take(self, rows: Any) -> "Examples":
        """Return some rows, chosen by indices or by a mask."""
        values, labels, weights = self.values[rows], self.labels[rows], self.weights[rows]
        return dataclasses.replace(self, values=values, labels=labels, weights=weights)

    @property
    def observations(self) -> Float[np.ndarray, "rows features"]:
        """The values as a tree is asked them, with a don't-care as missing."""
        has_labels = np.array([bool(feature.labels) for feature in self.features])
        return np.where(has_labels & (self.values == ANY_CODE), np.nan, self.values)


def as_numbers(values: Any, dtype: Any) -> Float[np.ndarray, "..."]:
    """Return an array of a type, or refuse what isn't numbers."""
    try:
        with np.errstate(over="ignore"):
            return np.asarray(values, dtype)
    except (TypeError, ValueError):
        raise InputError(f"Expected an array of numbers, not {quote(values)}.") from None


def from_arrays(
    values: Any,
    labels: Any,
    features: Features | None,
    actions: Sequence[str] | None,
    weights: Any,
    regression: bool = False,
) -> Examples:
    """Check arrays. Features and actions that have no names are numbered."""
    single = getattr(values, "dtype", None) == np.float32
    values, labels = as_numbers(values, np.float32 if single else float), np.asarray(labels)
    rows = labels.shape[:1] if regression and labels.ndim == 2 else labels.shape
    if values.ndim != 2 or not values.size or rows != values.shape[:1]:
        raise InputError(
            "Give values of shape [rows, features], and a label for each row. The shapes are "
            f"{values.shape} and {labels.shape}."
        )
    if features is None:
        features = Features(*(f"x{index}" for index in range(values.shape[1])))
    if not isinstance(features, Features) or len(features) != values.shape[1]:
        raise InputError(f"Give a Features of {values.shape[1]} names, not {quote(features)}.")
    if not single:
        pairs = zip(features, precision.needs_64_bits(values), strict=True)
        features = Features(
            *(precision.made_precise(f) if needs and not f.labels else f for f, needs in pairs)
        )
    values = precision.rounded(values, features)
    actions, labels = (_outputs if regression else _classes)(labels, actions)
    weights = np.ones(len(labels)) if weights is None else as_numbers(weights, float)
    if weights.shape != rows or not (weights.min() >= 0 and is_usable(weights)):
        raise InputError("Give each row a finite weight of 0 or more, and some row more than 0.")
    for index, feature in enumerate(features):
        if feature.labels:
            column = values[:, index]
            if not (listed := np.isin(column, range(len(feature.labels))) | np.isnan(column)).all():
                raise InputError(
                    f"Row {listed.argmin()} gives {quote(feature.name)} the code "
                    f"{column[listed.argmin()]:g}. Use 0 to {len(feature.labels) - 1}, or NaN."
                )
    target = ", ".join(actions) if regression else "action"
    return Examples(features, actions, values, labels, weights, target)


def _classes(
    labels: np.ndarray, actions: Sequence[str] | None
) -> tuple[tuple[str, ...], Int[np.ndarray, " rows"]]:
    if actions is None:
        if labels.dtype == object or (labels != labels).any():
            raise InputError("Labels must be all numbers or all text, and none may be missing.")
        counted = labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < MOST_ACTIONS
        names, labels = (
            (range(int(labels.max()) + 1), labels)
            if counted
            else np.unique(labels, return_inverse=True)
        )
        if np.asarray(names).dtype.kind == "f" and are_measurements(len(names), len(labels)):
            warnings.warn(
                f"The labels are {len(names):,} different numbers, and a tree takes each for a "
                "class. Use the method regression, or if they are classes, give them as text.",
                stacklevel=5,
            )
        actions = [str(name) for name in names]
    actions = require_actions(actions)
    if labels.dtype.kind not in "biu" or not 0 <= labels.min() <= labels.max() < len(actions):
        raise InputError(f"Labels must be whole numbers from 0 to {len(actions) - 1}.")
    return actions, labels.astype(np.int32)


def _outputs(
    targets: np.ndarray, names: Sequence[str] | None
) -> tuple[tuple[str, ...], Float[np.ndarray, "rows outputs"]]:
    given = targets.reshape(len(targets), -1)
    count = given.shape[1]
    if given.dtype.kind in "biuf":
        numbers = given.astype(float, copy=False)
    else:
        numbers = np.array([[as_number(str(cell)) for cell in row] for row in given], float)
    if not (fine := abs(numbers) <= MOST_TARGET).all():
        row, column = divmod(int(fine.argmin()), count)
        raise InputError(
            f"Row {row} has the target {quote(given[row].tolist()[column])}. Give a number within "
            "3e38, or leave the row out."
        )
    if names is None:
        names = ["y"] if count == 1 else [f"y{index}" for index in range(count)]
    if len(names := require_actions(names)) != count:
        raise InputError(f"The targets have {count} columns. Give as many names in `actions`.")
    return names, numbers


def are_measurements(distinct: int, rows: int) -> bool:
    """Return whether a target has too many different numbers for them to be likely classes."""
    return distinct > _MOST_LIKELY_LEVELS or (
        distinct >= _LEAST_MEASUREMENTS and 2 * distinct > rows
    )


def require_actions(actions: Sequence[str]) -> tuple[str, ...]:
    """Refuse anything but a few distinct names."""
    listed = isinstance(actions, list | tuple | range | np.ndarray)
    names = tuple(map(label_text, actions)) if listed else ()
    if not 0 < len(set(names)) == len(names) <= MOST_ACTIONS:
        raise InputError(f"A tree needs a list of 1 to {MOST_ACTIONS:,} actions. Name each once.")
    return names


def is_usable(weights: Float[np.ndarray, " rows"]) -> bool:
    """Return whether weights have a sum that 32 bits can work with."""
    return 1 / MOST_WEIGHT < weights.sum() < MOST_WEIGHT
