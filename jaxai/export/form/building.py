"""What a family writes its logic with."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxai.core.errors import InputError
from jaxai.core.features import Feature
from jaxai.export.form.expressions import (
    BUFFER,
    INT,
    VALUES,
    Expression,
    Operand,
    as_type,
    single,
    typed,
    variable,
)
from jaxai.export.form.from_python import Routine, translated
from jaxai.export.form.names import Names, words_of
from jaxai.export.form.program import (
    INPUTS,
    SHARED,
    THE_MEMORY,
    Enumeration,
    Field,
    Function,
    Program,
    Statement,
    Table,
    expressions_in,
    pruned,
)

MOST_NUMBERS = 1_000_000

_TERMS_IN_A_LINE = 4


class Builder:
    """Adds constants, memory and functions to a program, each under a name of its own.

    Attributes:
        program: What has been added so far.
        inputs: The constant for each input's place.
    """

    def __init__(self, program: Program, routines: Mapping[str, Routine]) -> None:
        self.program, self._routines = program, routines
        self.names = Names([*routines, program.name])
        self._constants, self._fields = Names(), Names(["reset"])
        self._labels: dict[tuple[str, ...], list[Expression]] = {}
        self._numbers = 0
        features = list(program.inputs)
        places = self.enumeration("input", "The places in `inputs`.", features)
        self.inputs = dict(zip(program.inputs.names, places, strict=True))

    def enumeration(
        self, name: str, comment: str, members: Iterable[Feature | str], *, shown: bool = False
    ) -> list[Expression]:
        """Add a constant for each member. Those that are `shown` have their names as text too."""
        features = [Feature(one) if isinstance(one, str) else one for one in members]
        name = self._constants.take(name)
        for ending in ("count", "names"):
            self._constants.take(name, ending)
        self.names.take(name, "name")
        constants = [
            Expression("constant", (self._constants.take(name, words_of(f.name, str(n))),), INT)
            for n, f in enumerate(features)
        ]
        noted = [(c, _note(c.parts[0], f)) for c, f in zip(constants, features, strict=True)]
        names = tuple(feature.name for feature in features)
        self.program.enumerations.append(Enumeration(name, comment, noted, names, shown))
        return constants

    def labels(self, feature: Feature) -> list[Expression]:
        """Return the constants for a category's labels. Inputs with the same labels share them."""
        if feature.labels not in self._labels:
            alike = [one.name for one in self.program.inputs if one.labels == feature.labels]
            name, whose = ("label", "several inputs") if alike[1:] else (feature.name,) * 2
            comment = f"The values of {whose}{'' if alike else ', as one part numbers them'}."
            self._labels[feature.labels] = self.enumeration(name, comment, feature.labels)
        return self._labels[feature.labels]

    def table(
        self, name: Sequence[str], comment: str, rows: Any, notes: Iterable[str] = ()
    ) -> Expression:
        """Add a constant array, with a note for each row if any."""
        rows = np.atleast_2d(rows)
        self.count(rows.size)
        constant = Expression("constant", (self._constants.take(*name),), VALUES)
        self.program.tables.append(Table(constant, comment, rows, list(notes)))
        return constant

    def count(self, numbers: int) -> None:
        """Add to the count of the program's numbers."""
        self.require_room(numbers)
        self._numbers += numbers

    def require_room(self, numbers: int) -> None:
        """Refuse more numbers than a source file should hold."""
        if self._numbers + numbers > MOST_NUMBERS:
            raise InputError(
                f"An exported file may hold {MOST_NUMBERS:,} numbers. Make the agent smaller, or "
                "distil it into a tree."
            )

    def field(self, name: Sequence[str], comment: str, start: Operand, size: int = 0) -> Expression:
        """Add a value to the memory, or with a size, an array."""
        first = typed(start)
        parts = (self._fields.take(*name), THE_MEMORY)
        field = Expression("field", parts, BUFFER if size else first.type)
        self.program.memory.append(Field(field, comment, first, size))
        return field

    def function(
        self, name: str, comment: str, code: "Code", returns: str, *own: Expression
    ) -> Function:
        """Add a function. It takes its `own` parameters, and the shared ones that it uses."""
        body = pruned(code.statements())
        used = {one for one in expressions_in(body) if one.operator == "variable"} | set(own)
        parameters = (*(p for p in SHARED if p in used), *(p for p in own if p not in SHARED))
        self.program.functions.append(Function(name, comment, parameters, returns, body))
        self._add_routines(body, set())
        return self.program.functions[-1]

    def _add_routines(self, body: list[Statement], callers: set[str]) -> None:
        for name in dict.fromkeys(e.parts[0] for e in expressions_in(body) if e.operator == "call"):
            known = callers | {routine.name for routine in self.program.routines}
            if name in self._routines and name not in known:
                routine = translated(self._routines[name])
                self._add_routines(routine.body, callers | {name})
                self.program.routines.append(routine)


class Code:
    """The body of one function, as it is written."""

    def __init__(self, builder: Builder) -> None:
        self.builder, self._names = builder, Names(outer=builder.names)
        self._first: dict[Expression, Statement] = {}
        self._blocks: list[list[Statement]] = [[]]

    def statements(self) -> list[Statement]:
        """Return all that has been written."""
        return [*self._first.values(), *self._blocks[0]]

    def add(self, kind: str, *values: Operand, comment: str = "") -> None:
        """Write a statement that has no block."""
        self._blocks[-1].append(Statement(kind, tuple(map(typed, values)), comment))

    def let(self, name: str | Sequence[str], value: Operand, comment: str = "") -> Expression:
        """Write a new variable, and return it."""
        words = [name] if isinstance(name, str) else name
        named = variable(self._names.take(*words), typed(value).type)
        self.add("let", named, value, comment=comment)
        return named

    def named(self, name: str, value: Expression) -> Expression:
        """Return a variable that gets its value at the top of the function."""
        if value not in self._first:
            self._first[value] = Statement(
                "let", (variable(self._names.take(name), value.type), value)
            )
        return self._first[value].values[0]

    def input(self, name: str) -> Expression:
        """Return a feature's value."""
        value, precise = INPUTS[self.builder.inputs[name]], self.builder.program.precise
        return single(value) if precise and name not in precise else value

    def assign(self, target: Expression, value: Operand, comment: str = "") -> None:
        """Write an assignment."""
        self.add("assign", target, as_type(value, target.type), comment=comment)

    def scratch(self, name: Sequence[str], size: int) -> Expression:
        """Return an array for this function's own use. It must be written before it is read."""
        array = variable(self.builder.names.take(*name), BUFFER)
        self.add("scratch", array, size)
        return array

    def fold(
        self,
        name: str | Sequence[str],
        join: Callable[[Expression, Expression], Expression],
        terms: Sequence[Expression],
        comment: str = "",
    ) -> Expression:
        """Write a variable that joins some terms, a few in a line. With none, it is 0."""
        size = _TERMS_IN_A_LINE
        total = self.let(name, functools.reduce(join, terms[:size]) if terms else 0.0, comment)
        for start in range(size, len(terms), size):
            self.assign(total, functools.reduce(join, terms[start : start + size], total))
        return total

    def comment(self, text: str) -> None:
        """Write a comment that heads the next statements."""
        self.add("comment", comment=text)

    def watch(self, part: int, key: str, value: Operand) -> None:
        """In a live view's program, keep a value of one part."""
        if self.builder.program.watching:
            self.add("watch", Expression("literal", (f"{part} {key}",), "text"), value)

    @contextlib.contextmanager
    def block(self, kind: str, *values: Operand, comment: str = "") -> Iterator[None]:
        """Write a statement, whose block is all that is written inside the `with`."""
        body: list[Statement] = []
        self._blocks[-1].append(Statement(kind, tuple(map(typed, values)), comment, body))
        self._blocks.append(body)
        yield
        self._blocks.pop()

    @contextlib.contextmanager
    def loop(self, count: int) -> Iterator[Expression]:
        """Write a loop from 0, and give its counter. Loops can't be nested."""
        with self.block("for", counter := variable("i", INT), 0, count):
            yield counter


def called(function: Function, given: Mapping[Expression, Expression] | None = None) -> Expression:
    """Return a call that passes each parameter on under its own name, unless it is `given`."""
    arguments = ((given or {}).get(parameter, parameter) for parameter in function.parameters)
    return Expression("call", (function.name, *arguments), function.returns)


def _note(constant: str, feature: Feature) -> str:
    """Return a feature's range, and its name if the constant doesn't spell that out."""
    ranged = not feature.labels and np.isfinite([feature.low, feature.high]).any()
    name = "" if constant.endswith(f"_{feature.name}") else feature.name
    return ": ".join(filter(None, [name, f"{feature.low:g} to {feature.high:g}" * bool(ranged)]))
