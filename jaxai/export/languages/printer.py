"""What the languages share: brackets, blocks, numbers and comments. Each fills in the spelling."""

import abc
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from jaxai.export.form.expressions import BOOL, COMPARISONS, FLOAT, INT, Expression
from jaxai.export.form.program import (
    CHANCES,
    LEGAL,
    Function,
    Program,
    Statement,
    Table,
    statements_in,
)

Lines = Iterator[str]

_WIDTH = 100
_CHOICE, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _PREFIX, _ATOM = range(8)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARISON)


class Printer(abc.ABC):
    """Prints one program.

    Attributes:
        words: How the language spells operators, literals and the functions in `MATH`.
        statements: A pattern for each kind of statement. It gets the values, and a variable's type.
    """

    indent = "    "
    comment_mark = "//"
    braces = True
    words: ClassVar[dict[str, str]] = {
        **{"and": "&&", "or": "||", "not": "!{}", "choice": "{0} ? {1} : {2}", "field": "{1}.{0}"},
        **{"True": "true", "False": "false", "None": "null"},
    }
    statements: ClassVar[dict[str, str]] = {
        **{"let": "{type} {0} = {1};", "const": "{type} {0} = {1};", "assign": "{0} {sign}= {1};"},
        **{"do": "{0};", "return": "return {0};", "while": "while ({0})"},
        **{"if": "if ({0})", "elif": "else if ({0})", "else": "else"},
        "for": "for (int {0} = {1}; {0} < {2}; {0}++)",
    }

    def __init__(self, program: Program) -> None:
        self.program, self.real = program, "double" if program.precise else "float"
        self._changed: set[Expression | None] = set()

    def text(self) -> str:
        """Return the whole file."""
        lines = (line.rstrip() for line in self.file())
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"

    @abc.abstractmethod
    def file(self) -> Lines:
        """Yield the file's lines."""

    @abc.abstractmethod
    def example(self, entry: Function) -> Lines:
        """Yield the lines of a call of a public function."""

    @abc.abstractmethod
    def signature(self, function: Function) -> str:
        """Return a function's first line, without what opens its block."""

    def name(self, kind: str, name: str) -> str:
        """Return the identifier of a `variable`, `field`, `constant` or `call`."""
        return name.upper() if kind == "constant" else name

    def type(self, type: str) -> str:
        """Return the name of a type."""
        return self.real if type == FLOAT else type

    def number(self, value: float) -> str:
        """Return a finite float."""
        return repr(value)

    def single(self, value: Expression) -> tuple[str, int]:
        """Return a float that is rounded to 32 bits, and how tightly its text binds."""
        return f"f32({self.expression(value)})", _ATOM

    def math(self, name: str) -> str:
        """Return the pattern for a call of one of `MATH`."""
        return self.words.get(name, f"{name}({{all}})")

    def expression(self, one: Expression, least: int = _CHOICE) -> str:
        """Return an expression, in brackets if it binds less tightly than `least`."""
        text, binding = self.spelled(one)
        return f"({text})" if binding < least else text

    def spelled(self, one: Expression) -> tuple[str, int]:
        """Return an expression, and how tightly it binds."""
        kind, parts, show = one.operator, one.parts, self.expression
        if kind == "literal":
            text = self.literal(parts[0], one.type)
            return text, _PREFIX if text.startswith("-") else _ATOM
        if kind in ("variable", "constant"):
            return self.name(kind, parts[0]), _ATOM
        if kind == "field":
            return self.words[kind].format(self.name(kind, parts[0]), show(parts[1])), _ATOM
        if kind == "call":
            return f"{self.name(kind, parts[0])}({', '.join(map(show, parts[1:]))})", _ATOM
        if kind == "math":
            each = [show(part, _ATOM) for part in parts[1:]]
            return self.math(parts[0]).format(*each, all=", ".join(map(show, parts[1:]))), _ATOM
        if kind == "index":
            return f"{show(parts[0], _ATOM)}[{show(parts[1])}]", _ATOM
        if kind == "single":
            return self.single(parts[0])
        if kind == "convert":
            pattern = self.words[f"to {one.type}"]
            inner = show(parts[0], _CHOICE if pattern.endswith("({})") else _PREFIX)
            return pattern.format(inner, real=self.real), _PREFIX
        if kind in ("not", "negate"):
            return self.words.get(kind, "-{}").format(show(parts[0], _ATOM)), _PREFIX
        if kind == "choice":
            return self.words[kind].format(*(show(part, _OR) for part in parts)), _CHOICE
        binding = _BINDING[kind]
        # Compilers ask for brackets round an `and` within an `or`.
        first, later = (_COMPARISON,) * 2 if binding < _COMPARISON else (binding, binding + 1)
        each = [show(parts[0], first), *(show(part, later) for part in parts[1:])]
        return f" {self.words.get(kind, kind)} ".join(each), binding

    def literal(self, value: float, type: str) -> str:
        """Return a number, a truth value or the missing mask."""
        if type == FLOAT and not math.isfinite(value):
            return "-" * (value < 0) + self.words["nan" if math.isnan(value) else "inf"]
        if type == FLOAT:
            return self.number(value)
        return self.words[str(value)] if type == BOOL or value is None else str(value)

    def comments(self, text: str) -> Lines:
        """Yield a paragraph as comments."""
        for line in textwrap.wrap(harmless(text), _WIDTH - 8):
            yield f"{self.comment_mark} {_closed(line)}"

    def noted(self, line: str, note: str) -> str:
        """Return a line with any comment beside it."""
        return f"{line}  {self.comment_mark} {_closed(harmless(note))}" if note else line

    def indented(self, lines: Iterable[str]) -> Lines:
        """Yield lines one level deeper."""
        return (self.indent + line for line in lines)

    def headed(self, head: str, lines: Iterable[str], note: str = "", end: str = "") -> Lines:
        """Yield a line and its block."""
        yield self.noted(f"{head} {{" if self.braces else f"{head}:", note)
        yield from self.indented(list(lines) or ["pass"] * (not self.braces))
        yield from ["}" + end] * self.braces

    def block(self, body: Sequence[Statement]) -> list[str]:
        """Return the lines of some statements."""
        lines: list[str] = []
        for statement in body:
            if statement.kind == "comment":
                lines += [*[""] * bool(lines), *self.comments(statement.comment)]
            elif statement.body is not None:
                head = self.statement(statement)
                if self.braces and statement.kind in ("elif", "else"):
                    head = f"{lines.pop()} {head}"
                lines += self.headed(head, self.block(statement.body), statement.comment)
            elif line := self.statement(statement):
                lines.append(self.noted(line, statement.comment))
        return lines

    def statement(self, statement: Statement) -> str:
        """Return a statement's own line, or nothing if the language declares it elsewhere."""
        kind, values, sign = statement.kind, statement.values, ""
        if kind == "let" and values[0] not in self._changed:
            kind = "const"
        if kind == "assign" and values[1].operator in "+-" and values[1].parts[0] == values[0]:
            sign, values = values[1].operator, (values[0], values[1].parts[1])
        type = self.type(values[0].type) if kind in ("let", "const") else ""
        texts = map(self.expression, values)
        return self.statements.get(kind, "").format(*texts, type=type, sign=sign, real=self.real)

    def function(self, function: Function, first: Sequence[str] = ()) -> Lines:
        """Yield a function, with any lines that the language needs first."""
        every = statements_in(function.body)
        self._changed = {one.target for one in every if one.kind == "assign"}
        yield ""
        yield from self.comments(function.comment)
        yield from self.headed(self.signature(function), [*first, *self.block(function.body)])

    def rows(self, table: Table) -> Lines:
        """Yield a table's numbers. Whole ones have no point."""
        for row, note in zip(
            table.rows.tolist(), table.notes or [""] * len(table.rows), strict=True
        ):
            cells = (self.literal(*self._cell(value)) + "," for value in row)
            first, *others = textwrap.wrap(" ".join(cells), _WIDTH - 8, break_on_hyphens=False)
            yield from (self.noted(first, note), *others)

    def _cell(self, value: float) -> tuple[float, str]:
        whole = self.braces and float(value).is_integer() and abs(value) < 1 << 24
        return (int(value), INT) if whole else (float(value), FLOAT)

    def scratch(self) -> list[tuple[str, int]]:
        """Return the name and size of each array that a function has for its own use."""
        every = (one for function in self.program.functions for one in statements_in(function.body))
        arrays = (one.values for one in every if one.kind == "scratch")
        return [(self.expression(array), size.parts[0]) for array, size in arrays]

    def header(self, *notes: str) -> Lines:
        """Yield the comment that opens the file."""
        program, mark = self.program, self.comment_mark
        yield from self.comments(f"{program.name}: {program.title}, exported by jaxai.")
        for entry in program.entries:
            yield mark
            yield from (f"{mark}     {_closed(harmless(line))}" for line in self.example(entry))
        given = program.entries[-1].parameters
        said = ["An input that is missing is NaN.", *notes]
        said += ["Give each character a memory of its own."] * bool(program.memory)
        said += ["`legal` may say which actions are allowed, in their order."] * (LEGAL in given)
        said += ["If the agent asks for another, it gets the first legal one."] * (LEGAL in given)
        if CHANCES in given:
            said.append(f"`chances` is an array of {program.chances}. Before each call, fill it")
            said.append("with new random numbers from 0 to 1.")
        yield mark
        yield from self.comments(" ".join(said))
        yield ""


class CompiledPrinter(Printer):
    """A language that has floats of 32 bits."""

    def number(self, value: float) -> str:
        return repr(value) if self.program.precise else self._short(value)

    def _short(self, value: float) -> str:
        return f"{float(str(np.float32(value)))!r}f"

    def single(self, value: Expression) -> tuple[str, int]:
        if not self.program.precise:
            return self.spelled(value)
        return f"(float){self.expression(value, _PREFIX)}", _PREFIX


def harmless(text: str) -> str:
    """Return text that can't end a comment or a web page's script, or hide a character."""
    shown = "".join(c if c.isprintable() else f"U+{ord(c):04X}" for c in text)
    return re.sub(r"\?(?=\?)|<(?=[/!])", r"\g<0> ", shown)


def _closed(comment: str) -> str:
    """In C, a backslash at the end would make the next line part of the comment."""
    return comment + "." * comment.rstrip().endswith("\\")
