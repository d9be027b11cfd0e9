"""Statements, functions, and the program that a language prints."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxai.core.features import Features
from jaxai.export.form.expressions import BUFFER, MASK, MEMORY, VALUES, Expression, variable

# The parameters that functions share, in the order in which they take them.
THE_MEMORY = variable("memory", MEMORY)
INPUTS = variable("inputs", VALUES)
CHANCES = variable("chances", VALUES)
OUTPUTS = variable("outputs", BUFFER)
LEGAL = variable("legal", MASK)
SHARED = (THE_MEMORY, INPUTS, CHANCES, OUTPUTS, LEGAL)


@dataclasses.dataclass
class Statement:
    """One line, and the block under it if it has one.

    Attributes:
        kind: With the values that each takes: `let` and `assign` (target, value), `scratch`
            (array, size), `do` (call), `return` (any value), `if`, `elif` and `while`
            (condition), `else`, `for` (variable, start, stop), `comment`, and `watch` (key,
            value), which leaves a value for a live view.
        values: Its expressions.
        comment: Any text.
        body: The block.
    """

    kind: str
    values: tuple[Expression, ...] = ()
    comment: str = ""
    body: list["Statement"] | None = None

    @property
    def target(self) -> Expression | None:
        """The variable, array or field that it writes."""
        if self.kind not in ("let", "assign", "scratch"):
            return None
        return self.values[0].parts[0] if self.values[0].operator == "index" else self.values[0]


@dataclasses.dataclass
class Function:
    """A function. The game calls those that are `public`."""

    name: str
    comment: str
    parameters: tuple[Expression, ...]
    returns: str
    body: list[Statement]
    public: bool = False


@dataclasses.dataclass
class Enumeration:
    """Constants that count from 0, each with a comment. Those `shown` have their names as text."""

    name: str
    comment: str
    members: list[tuple[Expression, str]]
    names: tuple[str, ...]
    shown: bool


@dataclasses.dataclass
class Table:
    """Constant numbers, which are printed in rows and read as one flat array."""

    constant: Expression
    comment: str
    rows: Float[np.ndarray, "rows columns"]
    notes: list[str]


@dataclasses.dataclass
class Field:
    """A part of the memory, and its first value. With a size, it is an array of such values."""

    field: Expression
    comment: str
    start: Expression
    size: int = 0


@dataclasses.dataclass
class Program:
    """All that a language prints.

    Attributes:
        name: What the file's public names start with, or its class is called.
        title: What kind of agent it is.
        inputs: What `inputs` holds.
        outputs: What `outputs` holds, if anything.
        precise: The inputs that are compared in 64 bits. With any, all floats have 64.
        watching: Whether it keeps its steps' values, for a live view.
        file: The file's name, if it is known, for the comment that shows the call.
        chances: How many random numbers a decision takes.
        enumerations: The first is of the inputs, and the second of the outputs or actions.
        memory: What lasts from one decision to the next.
        tables: The constant arrays.
        routines: The general functions that are used, each after those that it calls.
        functions: The agent's own, in the same order.
        landmarks: For some inputs, the numbers that they are compared with. It isn't printed.
        parts: Each part's title and agent. A `watch` has its part's place in this list.
    """

    name: str
    title: str
    inputs: Features
    outputs: tuple[str, ...] = ()
    precise: frozenset[str] = frozenset()
    watching: bool = False
    file: str = ""
    chances: int = 0
    enumerations: list[Enumeration] = dataclasses.field(default_factory=list)
    memory: list[Field] = dataclasses.field(default_factory=list)
    tables: list[Table] = dataclasses.field(default_factory=list)
    routines: list[Function] = dataclasses.field(default_factory=list)
    functions: list[Function] = dataclasses.field(default_factory=list)
    landmarks: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    parts: list[tuple[str, Any]] = dataclasses.field(default_factory=list)

    @property
    def entries(self) -> list[Function]:
        """The public functions. The last is the one that uses any memory."""
        return [function for function in self.functions if function.public]


def statements_in(body: Iterable[Statement]) -> Iterator[Statement]:
    """Yield the statements of a block, and of all the blocks within it."""
    for statement in body:
        yield statement
        yield from statements_in(statement.body or ())


def expressions_in(body: Iterable[Statement]) -> Iterator[Expression]:
    """Yield every expression in a block."""
    for statement in statements_in(body):
        for value in statement.values:
            yield from value.walk()


def pruned(body: list[Statement]) -> list[Statement]:
    """Return a function's body without the variables that nothing reads, which compilers flag."""
    while True:
        written, read = set(), set()
        for statement in statements_in(body):
            own = statement.target
            if statement.kind in ("let", "scratch"):
                written.add(own)
            found = (part for value in statement.values for part in value.walk())
            read |= {part for part in found if part.operator == "variable" and part != own}
        if not (unread := written - read):
            return body
        body = _without(body, unread)


def _without(body: list[Statement], unread: set[Any]) -> list[Statement]:
    kept = []
    for statement in body:
        inner = statement.body and _without(statement.body, unread)
        if statement.target not in unread and (inner or statement.kind != "for"):
            kept.append(dataclasses.replace(statement, body=inner))
    return kept
