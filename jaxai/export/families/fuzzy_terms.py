"""Fuzzy sets, operators and formulas as expressions."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jaxai.export.form import expressions
from jaxai.export.form.building import Code
from jaxai.export.form.expressions import FLOAT, Expression, as_type, binary, single, typed
from jaxai.export.form.from_python import call
from jaxai.export.routines import memberships, numbers
from jaxai.fuzzy.model import formulas, norms, shapes
from jaxai.fuzzy.model.sets import Set

Values = Mapping[str, Expression]
Norm = Callable[[Expression, Expression], Expression]

_ARITHMETIC: dict[str, Norm] = {"product": operator.mul, "sum": operator.add}
_NORMS = {"min": numbers.minimum, "max": numbers.maximum}
_HEDGES = {"very": numbers.square, "fairly": numbers.root, "somewhat": numbers.root}
_HEDGES |= {"extremely": numbers.smooth, "seldom": numbers.unsmooth}

_SIGNS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "==", "neq": "!="}
_MATH = {"fabs": "abs", "%": "fmod", "^": "pow", "**": "pow"}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "min": numbers.lesser,
    "max": numbers.greater,
    "round": numbers.rounded,
    "log10": numbers.decimal_log,
    "log1p": numbers.log_of_one_plus,
    "asinh": numbers.inverse_sinh,
    "acosh": numbers.inverse_cosh,
    "atanh": numbers.inverse_tanh,
}


def norm(name: str) -> Norm:
    """Return the AND or the OR of some name."""
    if name in _ARITHMETIC:
        return _ARITHMETIC[name]
    return lambda first, second: call(_NORMS.get(name) or getattr(numbers, name), first, second)


def in_halves(join: Norm, terms: Sequence[Expression]) -> Expression:
    """Join terms in one expression, whose depth stays small."""
    if len(terms) == 1:
        return terms[0]
    half = (len(terms) + 1) // 2
    return join(in_halves(join, terms[:half]), in_halves(join, terms[half:]))


def hedged(hedges: Sequence[str], degree: Expression) -> Expression:
    """Apply hedges, from the right."""
    for hedge in reversed(hedges):
        if hedge in ("not", "any"):
            degree = 1.0 - degree if hedge == "not" else typed(1.0)
        elif exponent := norms.exponent_of(hedge):
            degree = expressions.math("pow", call(numbers.maximum, degree, 0), exponent)
        else:
            degree = call(_HEDGES[hedge], degree)
    return degree


def membership(
    code: Code, name: Sequence[str], one: Set, x: Expression, values: Values
) -> Expression:
    """Return the degree of `x` in a set. `name` is for any table that it needs."""
    if one.kind == "formula":
        degree = call(numbers.maximum, formula(one.text, {**values, "x": x}), 0)
        degree = call(numbers.minimum, degree, 1)
    elif one.kind == "points":
        pairs, about = np.reshape(one.parameters, (-1, 2)), "Each point's value and degree."
        table = code.builder.table([*name, "points"], about, expressions.all_shortened(pairs))
        degree = call(memberships.through_points, x, table, len(pairs))
    else:
        kind, given = _arguments(one)
        # Whether a value is just inside a corner can decide whether any rule fires.
        roles = shapes.SHAPES[kind].roles
        exact = [p if role == "s" else single(p) for p, role in zip(given, roles, strict=False)]
        degree = call(getattr(memberships, kind), x, *exact)
    degree = degree if one.height is None else degree * float(one.height)
    return 1.0 - degree if one.inverted else degree


def _arguments(one: Set) -> tuple[str, list[float]]:
    """Return the routine for a set, and the numbers that it takes."""
    given = [float(number) for number in one.parameters]
    if one.kind in ("left_shoulder", "right_shoulder"):
        return one.kind, given[1:] if one.kind == "left_shoulder" else given[:2]
    if one.kind not in ("triangle", "trapezoid") or np.isfinite(given).all():
        return one.kind, given
    # An edge that starts at infinity is flat at 1.
    left, right = given[0], given[-1]
    start, end = left if math.isinf(left) else given[1], right if math.isinf(right) else given[-2]
    return "trapezoid", [left, start, end, right]


def formula(text: str, values: Values) -> Expression:
    """Return a formula's value. Each step is rounded, since a difference may cancel the rest."""
    return formulas.reduced(
        text, lambda leaf: single(values.get(leaf, leaf)), lambda *step: single(_applied(*step))
    )


def _applied(function: str, *operands: Expression) -> Expression:
    if function in ("and", "or", "!"):
        truths = [binary("==" if function == "!" else "!=", one, 0) for one in operands]
        return as_type(expressions.joined(function, truths), FLOAT)
    if function in _SIGNS:
        return as_type(binary(_SIGNS[function], *operands), FLOAT)
    if function in _FUNCTIONS:
        return call(_FUNCTIONS[function], *operands)
    if function == "/" and operands[1].operator != "literal":
        return call(numbers.quotient, *operands)
    if (name := _MATH.get(function, function)) in expressions.MATH:
        return expressions.math(name, *operands)
    if len(operands) == 2:
        return binary(function, *operands)
    return operands[0] if function == "+" else -operands[0]
