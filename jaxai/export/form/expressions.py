"""Typed expressions. Python's operators build them, and plain numbers may stand among them."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

FLOAT, INT, BOOL, NOTHING = "float", "int", "bool", "nothing"
VALUES, BUFFER = "values", "buffer"  # arrays of floats: one that is only read, and one written
MASK, MEMORY = "mask", "memory"

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_MATH = "abs acos asin atan atan2 ceil cos cosh exp floor fmod isnan log pow sin sinh sqrt tan tanh"
MATH = frozenset(_MATH.split())


@dataclasses.dataclass(frozen=True)
class Expression:
    """An operator and what it works on.

    Attributes:
        operator: One of these, or an arithmetic or comparison sign, `and`, `or` or `not`.
            `literal`: a number, a truth value, or None for the mask that allows everything.
            `single`: a float, rounded to 32 bits even in a language that works in 64.
            `variable`, `constant`, `field`: a name. A field is part of the memory.
            `call`, `math`: a function's name, then its arguments.
            `index`, `negate`, `choice`, `convert`: `a[i]`, `-a`, `b if a else c`, and a cast.
        parts: The operands.
        type: The type of the result.
    """

    operator: str
    parts: tuple[Any, ...]
    type: str

    def __add__(self, other: "Operand") -> "Expression":
        return binary("+", self, other)

    def __radd__(self, other: float) -> "Expression":
        return binary("+", other, self)

    def __sub__(self, other: "Operand") -> "Expression":
        return binary("-", self, other)

    def __rsub__(self, other: float) -> "Expression":
        return binary("-", other, self)

    def __mul__(self, other: "Operand") -> "Expression":
        return binary("*", self, other)

    def __rmul__(self, other: float) -> "Expression":
        return binary("*", other, self)

    def __truediv__(self, other: "Operand") -> "Expression":
        return binary("/", self, other)

    def __gt__(self, other: "Operand") -> "Expression":
        return binary(">", self, other)

    def __neg__(self) -> "Expression":
        if self.operator == "literal":
            return Expression("literal", (-self.parts[0],), self.type)
        return Expression("negate", (self,), self.type)

    def __invert__(self) -> "Expression":
        return Expression("not", (self,), BOOL)

    def __getitem__(self, index: "Operand") -> "Expression":
        element = BOOL if self.type == MASK else FLOAT
        return Expression("index", (self, as_type(index, INT)), element)

    def equals(self, other: "Operand") -> "Expression":
        """Return the comparison `self == other`."""
        return binary("==", self, other)

    def walk(self) -> Iterator["Expression"]:
        """Yield this expression and all those within it."""
        pending = [self]
        while pending:
            yield (one := pending.pop())
            pending += [part for part in one.parts if isinstance(part, Expression)]


Operand = Expression | float

EVERY_ACTION = Expression("literal", (None,), MASK)


def shortened(value: Any) -> float:
    """Return the float with the fewest digits that has the same 32 bits."""
    with np.errstate(over="ignore"):
        return float(str(np.float32(value))) + 0.0


def all_shortened(values: Any) -> np.ndarray:
    """Return `shortened` for each number of an array."""
    return np.asarray(values, np.float32).astype(str).astype(float) + 0.0


def as_type(operand: Any, type: str) -> Expression:
    """Return an expression or a plain number as an expression of some type."""
    if not isinstance(operand, Expression):
        plain = {INT: int, BOOL: bool}.get(type, shortened)
        return Expression("literal", (plain(operand),), type)
    if operand.type == type or type not in (FLOAT, INT):
        return operand
    if operand.type == BOOL:
        return choice(operand, as_type(1, type), as_type(0, type))
    if operand.operator == "literal":
        return as_type(operand.parts[0], type)
    return Expression("convert", (operand,), type)


def typed(operand: Any) -> Expression:
    """Return an expression as it is, and a plain number as a literal of its own type."""
    if isinstance(operand, Expression):
        return operand
    return as_type(operand, {bool: BOOL, int: INT}.get(type(operand), FLOAT))


def single(operand: Operand) -> Expression:
    """Return a float as jaxai holds it, for a comparison that must come out as it does there."""
    value = as_type(operand, FLOAT)
    exact = value.operator == "literal" and value.parts[0] == float(np.float32(value.parts[0]))
    return value if exact or value.operator == "single" else Expression("single", (value,), FLOAT)


def _alike(*operands: Operand) -> list[Expression]:
    types = {typed(operand).type for operand in operands}
    common = FLOAT if FLOAT in types else INT if INT in types else types.pop()
    return [as_type(operand, common) for operand in operands]


def _is(value: Expression, number: float) -> bool:
    return value.operator == "literal" and value.parts[0] == number


def binary(sign: str, first: Operand, second: Operand) -> Expression:
    """Return arithmetic or a comparison, as a person would write it. Division is of floats."""
    left, right = _alike(first, as_type(second, FLOAT) if sign == "/" else second)
    if sign in COMPARISONS:
        return Expression(sign, (left, right), BOOL)
    neutral = 0 if sign in "+-" else 1
    if _is(right, neutral) or (sign in "+*" and _is(left, neutral)):
        return left if _is(right, neutral) else right
    factor = right.parts[0] if right.operator == "*" else right
    if sign in "+-" and factor.operator == "literal" and factor.parts[0] < 0:
        opposite = -factor if factor is right else -factor * right.parts[1]
        return Expression("+" if sign == "-" else "-", (left, opposite), left.type)
    return Expression(sign, (left, right), left.type)


def choice(condition: Expression, then: Operand, otherwise: Operand) -> Expression:
    """Return one of two values. The other isn't computed."""
    values = _alike(then, otherwise)
    return Expression("choice", (condition, *values), values[0].type)


def joined(word: str, conditions: Iterable[Expression]) -> Expression:
    """Join conditions with `and` or with `or`."""
    parts = [part for c in conditions for part in (c.parts if c.operator == word else (c,))]
    if len(parts) < 2:
        return parts[0] if parts else typed(word == "and")
    return Expression(word, tuple(parts), BOOL)


def math(name: str, *arguments: Operand) -> Expression:
    """Call one of the functions in `MATH`, which every language has."""
    assert name in MATH, name
    parts = (name, *(as_type(argument, FLOAT) for argument in arguments))
    return Expression("math", parts, BOOL if name == "isnan" else FLOAT)


def variable(name: str, type: str) -> Expression:
    """Return a reference to a local variable or a parameter."""
    return Expression("variable", (name,), type)
