"""The examples that a module is learned from, read from a table or from arrays."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from jaxai.core.errors import InputError, at, quote
from jaxai.files.tables.cells import MISSING, read_number
from jaxai.files.tables.table import Table, read_table
from jaxai.fuzzy.model.variables import MOST_SHAPED_SETS, require_name

MOST_SIZE = 1e15  # so that ranges and coefficients stay within a module's limit

Names = str | Sequence[str]

_LEAST_SPAN = 1e-15
_LEAST_RELATIVE_SPAN = 1e-5  # about 100 steps of a 32-bit float


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """Complete rows of numbers. With `labels`, the one target holds the numbers of classes."""

    inputs: dict[str, Float[np.ndarray, " rows"]]
    targets: dict[str, Float[np.ndarray, " rows"]]
    labels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.targets.values())))

    def take(self, rows: Any) -> "Examples":
        """Return some of the rows, without the inputs that are constant in them."""
        inputs = {name: column[rows] for name, column in self.inputs.items()}
        varying = {name: column for name, column in inputs.items() if np.ptp(column)}
        return Examples(varying, {n: c[rows] for n, c in self.targets.items()}, self.labels)


def from_table(
    source: Any, target: Names, inputs: Names | None, ignore: Names, **reading: Any
) -> Examples:
    """Read a table's columns. Without `inputs`, they are all but the targets and `ignore`."""
    targets, chosen, ignored = map(_names, (target, inputs or (), ignore))
    if not targets:
        raise InputError("Name the table's column to predict, as the target.")
    table = read_table(source, [*targets, *chosen, *ignored], **reading)
    targets, chosen, ignored = ([*map(table.name, one)] for one in (targets, chosen, ignored))
    used = [n for n in chosen or table.names if n not in ignored and (chosen or n not in targets)]
    if not len(table) or not used:
        lack = "column to learn from" if len(table) else "rows below its header"
        raise InputError(f"{table.source} has no {lack}. Add some, or name another table.")
    used = _numeric(table, used, all_needed=bool(chosen))
    columns = {name: _input(table, name, warns=not chosen and len(used) > 1) for name in used}
    labelled = [name for name in targets if _holds_text(table, name)]
    if labelled and targets[1:]:
        raise InputError(f"{table.source}: {quote(labelled[0])} holds classes. Fit it alone.")
    if labelled:
        labels, codes = _coded(table.labels(targets[0]))
        found = Examples(columns, {targets[0]: codes}, labels)
    else:
        found = Examples(columns, {name: table.numbers(name) for name in targets})
    _require_distinct([*used, *targets], table.source)
    return checked(found, table)


def from_arrays(values: Any, target: Any, inputs: Names | None, outputs: Names | None) -> Examples:
    """Take inputs of shape `[rows, inputs]`, and targets of `[rows]` or `[rows, outputs]`."""
    if target is None or isinstance(target, str):
        raise InputError("With an array of inputs, give the target as an array too.")
    labels: tuple[str, ...] = ()
    if np.ndim(target) == 1 and all(isinstance(one, str) for one in target):
        labels, target = _coded(list(map(str, target)))
    try:
        x, y = (np.asarray(one, float) for one in (values, target))
    except (TypeError, ValueError):
        raise InputError(
            "Give a table, or arrays of numbers with a row for each example."
        ) from None
    if not ({x.ndim, y.ndim} <= {1, 2} and x.size and y.size and len(x) == len(y)):
        raise InputError(
            f"The inputs have the shape {x.shape}, and the targets {y.shape}. Give both one row "
            "for each example."
        )
    x, y = x.reshape(len(x), -1).T, y.reshape(len(y), -1).T
    usual = (
        [f"x{n}" for n in range(len(x))],
        [f"y{n}" for n in range(len(y))] if y[1:].size else "y",
    )
    names = _names(inputs or usual[0]), _names(outputs or usual[1])
    for side, given, columns in zip(("inputs", "outputs"), names, (x, y), strict=True):
        if len(given) != len(columns):
            raise InputError(f"Give {len(columns)} names as `{side}`, not {len(given)}.")
    _require_distinct([*names[0], *names[1]], _ARRAYS.source)
    sides = [dict(zip(*side, strict=True)) for side in zip(names, (x, y), strict=True)]
    return checked(Examples(sides[0], sides[1], labels), _ARRAYS)


_ARRAYS = Table("The examples", (), ())


def checked(examples: Examples, table: Table = _ARRAYS) -> Examples:
    """Leave out rows with gaps and constant inputs, and refuse what a module can't hold."""
    columns = examples.inputs | examples.targets
    with at(table.source):
        for name in (*columns, *examples.labels):
            require_name(name)
    if examples.labels and not 2 <= len(examples.labels) <= MOST_SHAPED_SETS:
        raise InputError(
            f"{table.source}: {quote(*examples.targets)} holds text, so it needs from 2 to "
            f"{MOST_SHAPED_SETS} classes, not {len(examples.labels):,}. Name another target."
        )
    found = examples.take(_complete_rows(columns, table))
    if not found.inputs:
        raise InputError(f"{table.source}: no input varies. Add rows in which some do.")
    for name in (name for name in examples.inputs if name not in found.inputs):
        warnings.warn(
            f"{table.source}: {quote(name)} is constant, so it is left out.", stacklevel=4
        )
    for name, column in (found.inputs | found.targets).items():
        if 0 < np.ptp(column) < max(_LEAST_SPAN, _LEAST_RELATIVE_SPAN * abs(column).max()):
            raise InputError(
                f"{table.source}: {quote(name)} varies by only {np.ptp(column):.3g} around "
                f"{column.mean():.6g}, which 32-bit numbers can't resolve. Subtract its least "
                "value, change its unit, or leave it out."
            )
    return found


def _complete_rows(columns: dict[str, np.ndarray], table: Table) -> Bool[np.ndarray, " rows"]:
    for name, column in columns.items():
        if np.isnan(column).all():
            raise InputError(f"{table.source}: {quote(name)} is empty. Fill it in, or use others.")
        if (huge := abs(column) > MOST_SIZE).any():
            raise InputError(
                f"{table.place(int(huge.argmax()))}: in {quote(name)}, {column[huge][0]:g} is too "
                f"large. Keep numbers within ±{MOST_SIZE:g}."
            )
    gaps = np.isnan(np.column_stack(list(columns.values())))
    if (incomplete := gaps.any(1)).all():
        raise InputError(
            f"{table.source}: every row has a gap. Fill some in, or use fewer columns."
        )
    if incomplete.any():
        row, place = divmod(int(gaps.argmax()), len(columns))
        warnings.warn(
            f"{table.place(row)}: {quote(list(columns)[place])} is missing. Such rows are left "
            f"out: {incomplete.sum():,} in all.",
            stacklevel=5,
        )
    return ~incomplete


def _names(given: Any) -> list[str]:
    names = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if given is not None and not all(isinstance(name, str) for name in names):
        raise InputError(f"Expected the name of a column, or a list of them, not {quote(given)}.")
    return [] if given is None else names


def _require_distinct(names: list[str], source: str) -> None:
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"{source}: {quote(name)} is named twice. Use it once, on one side.")


def _holds_text(table: Table, name: str) -> bool:
    """Return whether most cells start with a letter. Others are numbers, perhaps mistyped."""
    known = [cell for cell in table.cells(name) if cell.lower() not in MISSING]
    words = sum(cell[0].isalpha() and read_number(cell, ".") is None for cell in known)
    return 2 * words > len(known)


def _numeric(table: Table, names: list[str], all_needed: bool) -> list[str]:
    """Return the columns that can be inputs."""
    texts = [name for name in names if _holds_text(table, name) or table.holds_dates(name)]
    for name in texts:
        fault = f"{table.source}: {quote(name)} holds text, and a fuzzy input is a number."
        if all_needed or texts == names:
            raise InputError(f"{fault} Write numbers for its labels, or use other columns.")
        warnings.warn(f"{fault} It is left out. To use it, write numbers.", stacklevel=4)
    return [name for name in names if name not in texts]


def _input(table: Table, name: str, warns: bool) -> Float[np.ndarray, " rows"]:
    if warns and table.looks_like_id(name):
        warnings.warn(
            f"{table.source}: {quote(name)} looks like an ID, which tells rows apart and says "
            "nothing of new ones. If so, ignore that column.",
            stacklevel=5,
        )
    return table.numbers(name)


def _coded(cells: Sequence[str | None]) -> tuple[tuple[str, ...], Float[np.ndarray, " rows"]]:
    labels = tuple(sorted(map(str, filter(None, set(cells)))))
    codes: dict[str | None, int] = {label: code for code, label in enumerate(labels)}
    return labels, np.array([codes.get(cell, np.nan) for cell in cells], float)
