"""Find the separator and the header of a table in text, and split its rows."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxai.core.errors import InputError, quote
from jaxai.files.cells import MISSING, SPREADSHEET_ERRORS, read_number

MOST_COLUMNS = 10_000
MOST_CELLS = 50_000_000

_SEPARATORS = "\t;|, "  # in a tie, the one that is least likely to be part of a cell
_TOTALS = ("total", "totals", "grandtotal", "sum")
_DRAWN, _SHORTEST_RULE = "-=+:| ", 3
_NO_UNIT = ("-", "\N{EN DASH}")
_BRACKETED = re.compile(r"\(\D.*\)|\[\D.*\]")
_ROWS_LOOKED_AT = 60
_CHARACTERS_LOOKED_AT = 1 << 20

Row = tuple[int, list[str]]  # a line's number, and its cells


class Grid(NamedTuple):
    """A table's header, the rows below it, each row's line, and what separated the cells."""

    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str

    @property
    def columns(self) -> tuple[tuple[str, ...], ...]:
        """The cells, a column at a time."""
        return tuple(zip(*self.rows, strict=True)) or ((),) * len(self.header)


def plain_name(name: str) -> str:
    """Return what is left of a column's name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name)).casefold()


def rows_of(text: str, separator: str, source: str, *, trial: bool = False) -> Iterator[Row]:
    """Yield the rows that hold something, without the empty cells at their ends.

    A quote may stay open in a `trial`, which has part of a text and perhaps the wrong separator.
    """
    lines = itertools.chain(io.StringIO(text), ["\n"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start, added = 1, text.count("\n") + (not text.endswith("\n") and bool(text)) + 1
    try:
        for cells in reader:
            # Only an open quote carries a row on into the line that was added.
            if cells and reader.line_num == added and not trial:
                raise InputError(
                    f"{source}, line {start}: a quote is never closed. Close it, or remove it."
                )
            cells = list(map(str.strip, cells))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source}, line {start}: a cell has over {csv.field_size_limit():,} characters. Look "
            "for a quote that is never closed."
        ) from None


def _is_number(cell: str) -> bool:
    return any(read_number(cell, mark) is not None for mark in ".,") and any(map(str.isdigit, cell))


def _is_rule(row: Row) -> bool:
    """Return whether a row is a drawn line, as under the header of a table in Markdown."""
    cells = row[1]
    return not cells[-1].strip(_DRAWN) and all(
        not cell or (len(cell) >= _SHORTEST_RULE and not cell.strip(_DRAWN) and cell.strip("+"))
        for cell in cells
    )


def _is_remark(cells: list[str]) -> bool:
    first = cells[0]
    if not first.startswith(("#", "```")) or first.upper() in ("#", "#N/A", *SPREADSHEET_ERRORS):
        return False
    return len(cells) == 1 or " " in first  # `#1` or `#ff0000` starts a row of data


def _header(rows: list[Row], wanted: set[str]) -> tuple[tuple[float, ...], int]:
    """Return how well some first rows make a table, and which of them is its header."""
    body = [cells for _, cells in rows if not _is_remark(cells)] or [cells for _, cells in rows]
    width = max(Counter(map(len, body)).items(), key=lambda count: count[::-1])[0]
    named = [len(wanted & set(map(plain_name, cells))) for _, cells in rows]
    if any(named):
        index = named.index(max(named))
    else:
        full = (i for i, (_, c) in enumerate(rows) if len(c) >= width and not _is_remark(c))
        index = next(full, 0)
        # The last of several rows of text above a row of numbers is the header, not a title.
        for later in range(index + 1, min(index + 4, len(rows) - 1)):
            cells, above = rows[later][1], rows[later - 1]
            if (
                rows[later][0] > above[0] + 1
                and len(cells) >= width
                and not any(map(_is_number, cells))
                and any(map(_is_number, rows[later + 1][1]))
            ):
                index = later
    header, below = rows[index][1], [c for _, c in rows[index + 1 :] if not _is_remark(c)]
    fitting = sum(len(cells) == len(header) for cells in below) / len(below) if below else 1.0
    is_table = (
        len(header) > 1
        and not all(map(_is_number, header))
        and any(len(c) > 1 for c in below or [header])
    )
    return (max(named), is_table, fitting if is_table else 0, -index), index


def split(text: str, source: str, wanted: Iterable[str] = ()) -> Grid:
    """Split a table. The names in `wanted` help to tell its header from a title."""
    names, separators = set(map(plain_name, wanted)), _SEPARATORS
    if declared := re.match(r'"?sep=(.)"?[^\n]?\n', text):
        text, separators = text[declared.end() - 1 :], declared[1]
    found = []
    for separator in separators:
        tried = rows_of(text[:_CHARACTERS_LOOKED_AT], separator, source, trial=True)
        rows = list(itertools.islice(itertools.filterfalse(_is_rule, tried), _ROWS_LOOKED_AT))
        if not rows:
            raise InputError(f"{source} is empty. Give it a header, and a row on each line.")
        score, index = _header(rows, names)
        # Words in one column of labels must not pass for columns between spaces.
        if separator != " " or declared or score[0] > 1 or all(map(_is_number, rows[-1][1])):
            found.append((score, separator, rows[index][0]))
    _, separator, first = max(found, key=lambda option: option[0])
    every = itertools.filterfalse(_is_rule, rows_of(text, separator, source))
    rows_on = itertools.dropwhile(lambda row: row[0] < first, every)
    header = next(rows_on)[1]
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{source} has over {MOST_COLUMNS:,} columns. Remove some.")
    if all(map(_is_number, header)) and not names & set(map(plain_name, header)):
        raise InputError(
            f"{source}, line {first} holds numbers, so the table has no header. Put the columns' "
            "names on a first line."
        )
    grid = Grid(header, [], [], separator)
    for line, cells in rows_on:
        if len(cells) != len(header):
            if _is_remark(cells):
                continue
            if len(cells) > len(header):
                raise InputError(
                    f"{source}, line {line} has {len(cells)} cells, but the header on line {first} "
                    f"has {len(header)}. Put quotes round a cell that holds {quote(separator)}, or "
                    "name the extra column."
                )
            cells += [""] * (len(header) - len(cells))
        if cells != header:  # tables that were pasted together repeat it
            grid.rows.append(cells)
            grid.lines.append(line)
        if len(grid.rows) * len(header) > MOST_CELLS:
            raise InputError(f"{source} has over {MOST_CELLS:,} cells. Split it.")
    _refuse_units(grid, source)
    _refuse_totals(grid, source)
    return grid


def _refuse_units(grid: Grid, source: str) -> None:
    """Refuse a first row that describes the columns: dashes, brackets or words over numbers."""
    if len(grid.rows) < 2 or any(cell[:1].isdigit() or _is_number(cell) for cell in grid.rows[0]):
        return
    marked, over_numbers = True, False
    for index, cell in enumerate(grid.rows[0]):
        if not cell:
            continue
        below = [row[index] for row in grid.rows[1:]]
        if cell in below:
            return
        marked &= cell in _NO_UNIT or bool(_BRACKETED.fullmatch(cell))
        known = [other for other in below[:_ROWS_LOOKED_AT] if other.lower() not in MISSING]
        is_word = cell.lower() not in MISSING and cell not in ("*", *SPREADSHEET_ERRORS)
        over_numbers |= is_word and len(known) > 1 and all(map(_is_number, known))
    if marked or over_numbers:
        raise InputError(
            f"{source}, line {grid.lines[0]} looks like a row of units. Remove it, or if it is "
            "data, move it down."
        )


def _refuse_totals(grid: Grid, source: str) -> None:
    last = grid.rows[-1] if len(grid.rows) > 1 else [""]
    named = plain_name(last[0]).rstrip(":") in _TOTALS and any(map(_is_number, last))
    if named and all(row[0] != last[0] for row in grid.rows[:-1]):
        raise InputError(
            f"{source}, line {grid.lines[-1]} looks like a row of totals. Remove it, or if it "
            "is data, move it up."
        )
