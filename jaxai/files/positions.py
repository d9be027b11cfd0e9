"""Files with a game position on each line."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from jaxai.core.environment import Environment, State, stack
from jaxai.core.errors import InputError, list_faults, quote
from jaxai.core.notation import Notation, notation_of
from jaxai.files.tables.delimited import rows_of
from jaxai.files.text import read_text

MOST_BYTES = 64 << 20
MOST_LINE_LENGTH = 100_000

_HEADINGS = ("position", "positions", "moves")
_LINES_SEARCHED_FOR_HEADER = 10
_LEAST_SPACED_MOVES = 3  # two may be a position and its score
_IF_NOT_DATA = (
    " If it is a title, start it with #. If it is a header, name the column of positions "
    "`position`."
)
_SEPARATORS = "\t;,|"
_FIRST_FIELD = re.compile(r'\s*(?:"([^"]*)"|([^\s;,|]*))')
_SPACED_PAIR = re.compile(r"\s*(\w+)[^\S\t]+(\w+)")
# A spreadsheet's error, such as #DIV/0!, is no remark.
_NOTHING = re.compile(r'[\s;,|"]*|\s*(#(?!N/A|NAME\?|[A-Z/0]+!)|```).*|sep=.')
_SPREADSHEET_NUMBER = re.compile(r'[\s"]*\d([.,]\d+)?E\+\d+\b|[\s"]*\d+\.0\b', re.IGNORECASE)


def read_positions(path: Path, env: Environment) -> tuple[list[str], State]:
    """Return each line's position as written, and the batch of their states.

    A position is a line's first field, unless a header names another column `position`. Lines
    above a header, empty ones and those that start with `#` are skipped.
    """
    numbers, positions, states = [], [], []
    faults: list[tuple[int, str]] = []
    for number, position in _fields(path, env):
        try:
            states.append(jax.device_get(_parse(env, position)))
        except InputError as error:
            faults.append((number, f"{quote(position)}: {error}"))
        else:
            numbers.append(number)
            positions.append(position)
    if states:
        if faults and faults[0][0] < numbers[0]:
            faults[0] = faults[0][0], faults[0][1] + _IF_NOT_DATA
        batch = stack(states)
        for row in np.flatnonzero(jax.jit(jax.vmap(env.done))(batch)):
            faults.append((numbers[row], f"{quote(positions[row])}: The game is over. Remove it."))
    if faults:
        raise InputError(list_faults([f"{path}, line {n}: {text}" for n, text in sorted(faults)]))
    if not states:
        raise InputError(f"{path} holds no positions. Put one on each line.")
    return positions, batch


def _parse(env: Environment, position: str) -> State:
    if not position:
        raise InputError("The position is empty. Write `start` for the one before any move.")
    try:
        return env.parse(position)
    except InputError:
        if _SPREADSHEET_NUMBER.match(position):
            raise InputError(
                "A spreadsheet seems to have turned the moves into a number. Format the column as "
                "text, and enter them again."
            ) from None
        raise


def _fields(path: Path, env: Environment) -> Iterator[tuple[int, str]]:
    lines, written = [], read_text(path, MOST_BYTES).split("\n")
    for number, line in enumerate(written, 1):
        if len(line) > MOST_LINE_LENGTH:
            raise InputError(
                f"{path}, line {number} has over {MOST_LINE_LENGTH:,} characters. Put one position "
                "on each line."
            )
        if not _NOTHING.fullmatch(line):
            lines.append((number, line))
    notation = notation_of(env)
    start, separator, column = _find_header(
        [line for _, line in lines[:_LINES_SEARCHED_FOR_HEADER]], _headings(notation)
    )
    if separator:
        # The rows are split together, since a note in quotes may run over several lines.
        header = lines[start - 1][0]
        data = {number for number, _ in lines}
        for number, cells in rows_of(
            "\n" * header + "\n".join(written[header:]), separator, str(path)
        ):
            if number in data:
                yield number, "".join(cells[column : column + 1])
        return
    actions = {name.lower() for name in env.actions} if isinstance(env.actions, tuple) else set()
    moves = {name.lower() for name in notation.names} if notation else set()
    actions |= moves
    pattern = notation.position_pattern if notation else None
    for number, line in lines[start:]:
        if pattern and (whole := pattern.match(line.strip())):
            yield number, whole[0]
            continue
        words = re.findall(r"[^\s;,|]+", line.lower())
        listed = len(words) >= _LEAST_SPACED_MOVES and actions.issuperset(words)
        # A written move is no score, so two of them are enough.
        pair = _SPACED_PAIR.match(line.lower())
        if listed or (pair and moves.issuperset(pair.groups())):
            raise InputError(
                f"{path}, line {number}: {quote(line.strip())} looks like a list of moves, but a "
                "position is one field. Put / between the moves. If the other fields aren't moves, "
                "separate the columns with commas, under a header that starts with `position`."
            )
        yield number, _first_field(line)


def _first_field(line: str) -> str:
    # In `4,45E+21` the comma is a decimal one, and the 4 alone would pass for a position.
    if number := _SPREADSHEET_NUMBER.match(line):
        return number[0].strip(' \t"')
    match = _FIRST_FIELD.match(line)
    return (match[1] or match[2] or "").strip() if match else ""


def _headings(notation: Notation | None) -> tuple[str, ...]:
    if notation is None or notation.position_format is None:
        return _HEADINGS
    # Beside a FEN, a column of `moves` holds the moves that follow it.
    return (*_HEADINGS[:-1], notation.position_format, _HEADINGS[-1])


def _find_header(lines: list[str], headings: tuple[str, ...]) -> tuple[int, str | None, int]:
    """Return how many lines come before the data, and any separator and column that is named."""
    for index, line in reversed(list(enumerate(lines))):
        for separator in f"{_SEPARATORS} ":
            names = [cell.lower() for cell in _cells(line, separator)]
            # Between spaces, a later "position" is as likely to be a word of a title.
            searched = names[:1] if separator == " " else names
            for heading in headings:
                if heading in searched:
                    delimited = separator != " " and len(names) > 1
                    return index + 1, separator if delimited else None, names.index(heading)
    return 0, None, 0


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]
