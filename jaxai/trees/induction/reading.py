"""Examples from a table."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxai.core.errors import InputError, quote
from jaxai.core.features import Feature, Features
from jaxai.core.labels import as_number, plain_label
from jaxai.files.tables.cells import Verbatim, read_number
from jaxai.files.tables.table import Table, read_table
from jaxai.trees.induction.examples import (
    ANY,
    ANY_CODE,
    MOST_LABELS,
    MOST_TARGET,
    MOST_WEIGHT,
    Examples,
    are_measurements,
    as_numbers,
    is_usable,
    require_actions,
)
from jaxai.trees.model import precision
from jaxai.trees.model.nodes import MOST_ACTIONS
from jaxai.trees.model.precision import PreciseFeature

_LEADING_ZERO = re.compile(r"^0\d+$", re.MULTILINE)
_TRAILING_ZERO = re.compile(r"^(\d+\.\d*[1-9])0+$", re.MULTILINE)


def read_examples(
    table: Any,
    target: str | Sequence[str],
    *,
    weights: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    decimal: str | None = None,
    columns: str | Sequence[str] | None = None,
    regression: bool = False,
) -> Examples:
    """Read examples from a CSV, TSV, ARFF or .xlsx file, a DataFrame, or a mapping of columns.

    A cell `*` is a don't-care, which holds for every label. `?` or an empty cell is missing.

    Args:
        table: The table, or its path.
        target: The column of answers. They are classes, even if they are numbers. For regression
            it may be a list of columns.
        weights: A column that says how many times each row counts.
        ignore: Columns that the tree mustn't test.
        categorical: Columns to read as labels, though they look like numbers.
        decimal: The decimal mark, where no number in the table shows it.
        columns: The names of the columns, for a file that has no header.
        regression: Read the answers as numbers, for the method `regression`.
    """
    ignore, categorical = ([n] if isinstance(n, str) else list(n) for n in (ignore, categorical))
    targets: list[Any] = list(target) if isinstance(target, list | tuple) else [target]
    if not (
        targets and all(isinstance(n, str) for n in targets) and isinstance(weights, str | None)
    ):
        raise InputError("With a table, give the target and the weights as names of columns.")
    if len(targets) > 1 and not regression:
        raise InputError("Only the method regression takes several targets. Use it, or name one.")
    others = [*targets, *([weights] if weights else []), *ignore]
    rows = read_table(table, others + categorical, decimal=decimal, columns=columns)
    targets, left_out = list(map(rows.name, targets)), set(map(rows.name, others))
    names = [name for name in rows.names if name not in left_out]
    if not names or not len(rows):
        lack = "rows below its header" if names else "column to learn from"
        raise InputError(f"{rows.source} has no {lack}. Add some, or name another table.")
    if weights and (name := rows.name(weights)) in targets:
        raise InputError(f"{quote(name)} can't be both the target and the weight. Name another.")
    forced = set(map(rows.name, categorical))
    features, values = zip(*(_column(rows, n, n in forced) for n in names), strict=True)
    if regression:
        _require_for_regression(rows, targets, forced, dict(zip(features, values, strict=True)))
        answers = require_actions(targets)
        labels = np.column_stack([_output(rows, name) for name in targets])
    else:
        answers, labels = _classes(rows, targets[0], targets[0] in forced)
    gaps = np.isnan(labels).reshape(len(rows), -1)
    if (unanswered := gaps.any(1)).all():
        raise InputError(f"{rows.source}: no row has all the targets. Fill some in, or name fewer.")
    if unanswered.any():
        row, column = divmod(int(gaps.argmax()), len(targets))
        warnings.warn(
            f"{rows.place(row)}: {quote(targets[column])} is missing. Such rows are left out: "
            f"{unanswered.sum():,} in all.",
            stacklevel=2,
        )
    counts = _weights(rows, weights, unanswered) if weights else np.ones(len(rows))
    labels = labels if regression else np.nan_to_num(labels).astype(np.int32)
    arrays = np.stack(values, 1), labels, counts
    return Examples(Features(*features), answers, *arrays, ", ".join(targets)).take(~unanswered)


def _classes(
    rows: Table, target: str, categorical: bool
) -> tuple[tuple[str, ...], Float[np.ndarray, " rows"]]:
    answers, labels = _coded(rows, target, {})
    if not answers:
        raise InputError(f"{rows.source}: {quote(target)} is empty. Name another target.")
    if len(answers) > MOST_ACTIONS:
        raise InputError(
            f"{rows.source}: {quote(target)} has {len(answers):,} different values, but a tree "
            f"chooses among 1 to {MOST_ACTIONS:,} classes. Group them, or for numbers, use the "
            "method regression."
        )
    numeric = all(any(read_number(a, mark) is not None for mark in ".,") for a in answers)
    measured = numeric and are_measurements(len(answers), len(rows))
    declared = rows.declared.get(target)
    if not categorical and (measured if declared is None else not declared):
        warnings.warn(
            f"{rows.source}: {quote(target)} has {len(answers):,} different numbers, and a tree "
            "takes each for a class. Use the method regression, or if they are classes, name the "
            "column as categorical.",
            stacklevel=3,
        )
    return answers, labels


def _require_for_regression(
    table: Table, targets: list[str], categorical: set[str], columns: dict[Feature, np.ndarray]
) -> None:
    for name in targets:
        if targets.count(name) > 1:
            raise InputError(f"{quote(name)} is a target twice. Name it once.")
        if name in categorical:
            raise InputError(
                f"Regression reads {quote(name)} as numbers. For classes, use the method c45."
            )
    for feature, codes in columns.items():
        if feature.labels and (either := codes == ANY_CODE).any():
            raise InputError(
                f"{table.place(int(either.argmax()))}: {quote(feature.name)} is *, but regression "
                "takes no don't-cares. Write a row for each label, or ? for a missing value."
            )


def _output(table: Table, name: str) -> Float[np.ndarray, " rows"]:
    """Return a target of numbers, with NaN where one is missing."""
    cells = table.cells(name)
    if not any(read_number(cell, mark) is not None for cell in cells if cell for mark in ".,"):
        for row, cell in enumerate(cells):
            if cell:
                raise InputError(
                    f"{table.place(row)}: in {quote(name)}, {quote(cell)} isn't a number. For "
                    "classes, use the method c45."
                )
    if np.isnan(numbers := table.numbers(name)).all():
        raise InputError(f"{table.source}: {quote(name)} is empty. Name another target.")
    if (huge := abs(numbers) > MOST_TARGET).any():
        raise InputError(
            f"{table.place(int(huge.argmax()))}: in {quote(name)}, "
            f"{quote(cells[int(huge.argmax())])} is too large. Keep numbers within 3e38."
        )
    return numbers


def _weights(table: Table, name: str, unused: np.ndarray) -> Float[np.ndarray, " rows"]:
    weights = np.where(unused, 0, table.numbers(name))
    if not (fine := (weights >= 0) & (weights < MOST_WEIGHT)).all():
        row = int(fine.argmin())
        raise InputError(
            f"{table.place(row)}: the weight {quote(table.cells(name)[row])} in {quote(name)} "
            "must be a number of 0 or more. Correct it."
        )
    if not is_usable(weights):
        raise InputError(f"{table.source}: {quote(name)} sums to {weights.sum():g}. Correct it.")
    return weights


def _column(table: Table, name: str, categorical: bool) -> tuple[Feature, np.ndarray]:
    if not categorical and table.holds_dates(name):
        return PreciseFeature(name, dates=True), table.seconds(name)
    if table.looks_like_id(name):
        warnings.warn(
            f"{table.source}: {quote(name)} looks like an ID, which tells rows apart and says "
            "nothing of new ones. Ignore that column.",
            stacklevel=4,
        )
    cells = table.cells(name)
    if not categorical and table.is_numeric(name, besides=ANY) and not _holds_codes(table, name):
        if ANY in cells:
            raise InputError(
                f"{table.place(cells.index(ANY))}: {quote(name)} holds numbers, but * needs labels "
                "to spread over. Make the column categorical, or write ? for a missing value."
            )
        numbers = table.numbers(name)
        if (huge := np.isinf(single := as_numbers(numbers, np.float32))).any():
            raise InputError(
                f"{table.place(int(huge.argmax()))}: in {quote(name)}, "
                f"{quote(cells[int(huge.argmax())])} is too large. Keep numbers within 3e38."
            )
        precise = precision.needs_64_bits(numbers[:, None])[0]
        return (PreciseFeature(name), numbers) if precise else (Feature(name), single)
    labels, codes = _coded(table, name, {ANY: ANY_CODE})
    if len(labels) > MOST_LABELS:
        raise InputError(
            f"{table.source}: {quote(name)} has over {MOST_LABELS:,} labels. Ignore that column."
        )
    return Feature(name, labels=labels), codes if labels else np.full_like(codes, np.nan)


def _holds_codes(table: Table, name: str) -> bool:
    """Return whether numbers are labels, as `007` beside `7` are. Warn where they may be."""
    if name in table.declared:
        return False
    cells = table.cells(name)
    text = "\n".join(cells)
    padded = _LEADING_ZERO.findall(text)
    twins = [(found[0], found[1]) for found in _TRAILING_ZERO.finditer(text)]
    if not padded and not twins:
        return False
    written = set(cells)
    zeros = {cell: cell.lstrip("0") or "0" for cell in padded}
    for cell, bare in zeros.items():
        if bare in written:
            warnings.warn(
                f"{table.place(cells.index(cell))}: {quote(name)} holds both {quote(cell)} and "
                f"{quote(bare)}, so it is read as labels. If they are numbers, spell them alike.",
                stacklevel=3,
            )
            return True
    for cell, bare in [*zeros.items(), *(pair for pair in twins if pair[1] in written)][:1]:
        warnings.warn(
            f"{table.place(cells.index(cell))}: in {quote(name)}, {quote(cell)} is read as the "
            f"number {bare}. If it is a label, name the column as categorical.",
            stacklevel=3,
        )
    return False


def _coded(table: Table, name: str, special: dict[str, float]) -> tuple[tuple[str, ...], Any]:
    """Return a column's labels, in an order that the order of rows can't change, and its codes."""
    cells = table.labels(name)
    found = table.declared.get(name) or sorted(filter(None, set(cells)), key=_numbers_first)
    labels = tuple(str(one) for one in found if one not in special or isinstance(one, Verbatim))
    spellings: dict[str, str] = {}
    for label in () if table.declared.get(name) else labels:
        other = spellings.setdefault(plain_label(label).removesuffix("."), label)
        if other != label and len(label) > 1:
            warnings.warn(
                f"{table.place(cells.index(label))}: in {quote(name)}, {quote(label)} and "
                f"{quote(other)} count as two labels. If they are one, spell them alike.",
                stacklevel=3,
            )
            break
    codes: dict[str | None, float] = dict(special.items())
    codes.update((label, code) for code, label in enumerate(labels))
    return labels, np.array([codes.get(cell, np.nan) for cell in cells], np.float32)


def _numbers_first(label: str) -> tuple[float, str, str]:
    number = as_number(label)
    return np.inf if number is None else number, label.casefold(), label
