"""Learn a module from examples, and measure its error."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxai.core.errors import InputError, quote, require_count, require_known
from jaxai.files.tables.table import Table
from jaxai.fuzzy.evaluation import for_each_agent, outcome
from jaxai.fuzzy.induction import anfis, wang_mendel
from jaxai.fuzzy.induction.examples import Examples, Names, from_arrays, from_table
from jaxai.fuzzy.induction.partitions import set_names
from jaxai.fuzzy.model.structure import MOST_VARIABLES
from jaxai.fuzzy.model.variables import MOST_SHAPED_SETS
from jaxai.fuzzy.module import Module

METHODS = ("wang_mendel", "anfis")

Sets = int | Mapping[str, int | Sequence[str]] | None

_USUAL_ANFIS_RULES = 27
_ROWS_FOR_A_COEFFICIENT = 3


def fit(
    examples: Any,
    target: Any = None,
    *,
    method: str = "wang_mendel",
    sets: Sets = None,
    inputs: Names | None = None,
    outputs: Names | None = None,
    ignore: Names = (),
    steps: int | None = None,
    decimal: str | None = None,
    columns: Names | None = None,
) -> Module:
    """Learn a module's sets and rules. Rows with a gap are left out, with a warning.

    Args:
        examples: A table or its path, or values of shape `[rows, inputs]`.
        target: A table's column to predict, or a list of them. With an array, values of shape
            `[rows]` or `[rows, outputs]`. One column of text is read as classes.
        method: `"wang_mendel"` gives Mamdani rules that are easy to read. `"anfis"` gives
            Takagi-Sugeno rules, which are far more accurate.
        sets: How many each variable has, or for some by name, their number or their names.
            By default, from 2 to 5, by the number of rows and inputs.
        inputs: The table's columns to learn from, or by default all others whose numbers vary.
            With an array, the names of its columns, which by default are `x0`, `x1` and so on.
        outputs: The names of an array's targets. By default, `y`, or `y0`, `y1` and so on.
        ignore: The table's columns not to learn from.
        steps: ANFIS's gradient steps. By default 500, or fewer for a large problem.
        decimal: The table's decimal mark, where no number in it shows which.
        columns: The names of the columns, for a file that has no header.

    >>> print(*fit({"heat": [0, 20, 40], "fan": [0, 10, 90]}, "fan", sets=3).rules, sep="\\n")
    if heat is low then fan is low
    if heat is medium then fan is low
    if heat is high then fan is high
    """
    require_options(method, sets, steps)
    if isinstance(examples, str | os.PathLike | Table) or hasattr(examples, "items"):
        if outputs is not None:
            raise InputError("A table's outputs are named by its targets. Leave out `outputs`.")
        found = from_table(examples, target, inputs, ignore, decimal=decimal, columns=columns)
    elif ignore or decimal or columns:
        raise InputError("`ignore`, `decimal` and `columns` are for tables. Leave them out.")
    else:
        found = from_arrays(examples, target, inputs, outputs)
    return learn(found, method, sets, steps)


def require_options(method: str, sets: Sets, steps: int | None) -> None:
    """Refuse options that no examples could make right."""
    require_known("There is no method", METHODS, method)
    if steps is not None:
        require_count("steps", steps, 0, 1_000_000)
        if method != "anfis":
            raise InputError(f"Only anfis takes steps. Leave them out for {method}.")
    for own in sets.values() if isinstance(sets, Mapping) else [] if sets is None else [sets]:
        named = isinstance(own, list | tuple) and isinstance(sets, Mapping)
        if named and len(set(map(str, own))) < len(own):  # type: ignore[arg-type]
            raise InputError(f"Give each set a name of its own, not {quote(own)}.")
        require_count("sets", len(own) if named else own, 2, MOST_SHAPED_SETS)  # type: ignore[arg-type]


def learn(examples: Examples, method: str, sets: Sets, steps: int | None = None) -> Module:
    """Return the module for examples and options that have been checked."""
    if len(examples.inputs) + len(examples.targets) > MOST_VARIABLES:
        raise InputError(f"A module may have {MOST_VARIABLES} variables. Use fewer columns.")
    own = sets if isinstance(sets, Mapping) else {}
    require_known("`sets`: there is no variable", examples.inputs | examples.targets, *own)
    usual = _usual_count(examples, method) if sets is None or isinstance(sets, Mapping) else sets
    names = {}
    for name, column in (examples.inputs | examples.targets).items():
        # A flag needs two sets, and any more would hold no example.
        count = min(usual, len(np.unique(column))) if name in examples.inputs else usual
        given = own.get(name, count)
        names[name] = given if isinstance(given, Sequence) else set_names(given)
    if method == "anfis":
        return anfis.learn(examples, names, steps)
    return wang_mendel.learn(examples, names)


def _usual_count(examples: Examples, method: str) -> int:
    inputs, rows = len(examples.inputs), len(examples)
    if method == "wang_mendel":
        return 5 if 5**inputs <= rows else 3
    most = min(_USUAL_ANFIS_RULES, rows / _ROWS_FOR_A_COEFFICIENT / (inputs + 1))
    return next((count for count in (5, 4, 3) if count**inputs <= most), 2)


class Errors(NamedTuple):
    """Each target's RMSE, or for classes the accuracy, and the rows on which no rule fires."""

    rmse: dict[str, float]
    accuracy: float | None
    uncovered: int


def errors_of(module: Module, examples: Examples, rows: Any = slice(None)) -> Errors:
    """Return how well a fitted module predicts some of the examples."""
    values, fired = jax.device_get(for_each_agent(outcome, module, examples.inputs))
    uncovered = int((~np.all(list(fired.values()), axis=0))[rows].sum())
    if not examples.labels:
        misses = {name: (values[name] - column)[rows] for name, column in examples.targets.items()}
        return Errors(
            {n: float(np.sqrt(np.mean(m**2))) for n, m in misses.items()}, None, uncovered
        )
    ((name, classes),) = examples.targets.items()
    if len(values) == 1:
        predicted = values[name].round()
    else:
        predicted = np.argmax([values[label] for label in examples.labels], axis=0)
    return Errors({}, float((predicted == classes)[rows].mean()), uncovered)
