"""Reads the routines, which are written in the part of Python that every language shares.

A routine has annotated parameters and a docstring. Its statements are assignments, `if`, `while`,
`for` over a `range`, calls and `return`. A variable lives in the block that first assigns it.
"""

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any

from jaxai.export.form import expressions
from jaxai.export.form.expressions import (
    BOOL,
    BUFFER,
    EVERY_ACTION,
    FLOAT,
    INT,
    MASK,
    NOTHING,
    VALUES,
    Expression,
    as_type,
    binary,
    typed,
    variable,
)
from jaxai.export.form.program import Function, Statement

Routine = Callable[..., Any]

_TYPES = {"float": FLOAT, "int": INT, "bool": BOOL, "None": NOTHING}
_TYPES |= {"Values": VALUES, "Buffer": BUFFER, "Mask": MASK}
_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


@functools.cache
def _definition(routine: Routine) -> tuple[ast.FunctionDef, tuple[Expression, ...], str]:
    (node,) = ast.parse(inspect.getsource(routine)).body
    assert isinstance(node, ast.FunctionDef)
    annotations: list[Any] = [one.annotation for one in node.args.args] + [node.returns]
    *types, returns = (_TYPES[ast.unparse(one)] for one in annotations)
    return node, tuple(map(variable, (one.arg for one in node.args.args), types)), returns


def call(routine: Routine, *arguments: Any) -> Expression:
    """Return a call of a routine. A program holds each routine that it calls."""
    _, parameters, returns = _definition(routine)
    given = (as_type(one, to.type) for one, to in zip(arguments, parameters, strict=True))
    return Expression("call", (routine.__name__, *given), returns)


@functools.cache
def translated(routine: Routine) -> Function:
    """Return a routine as a function of the form."""
    node, parameters, returns = _definition(routine)
    scope = routine.__globals__ | {one.parts[0]: one for one in parameters}
    comment = " ".join((ast.get_docstring(node) or "").split())
    return Function(node.name, comment, parameters, returns, _block(node.body[1:], scope))


def _block(nodes: list[ast.stmt], outer: dict[str, Any]) -> list[Statement]:
    scope = dict(outer)
    return [statement for node in nodes for statement in _statements(node, scope)]


def _statements(node: ast.stmt, scope: dict[str, Any], first: str = "if") -> list[Statement]:
    read = functools.partial(_expression, scope=scope)
    match node:
        case ast.Assign([ast.Name(name)], value) if not isinstance(scope.get(name), Expression):
            start = read(value)
            scope[name] = variable(name, start.type)
            return [Statement("let", (scope[name], start))]
        case ast.Assign([target], value):
            return [Statement("assign", (read(target), as_type(read(value), read(target).type)))]
        case ast.AugAssign(target, sign, value):
            changed = binary(_SIGNS[type(sign)], read(target), read(value))
            return [Statement("assign", (read(target), changed))]
        case ast.Return(value):
            return [Statement("return", () if value is None else (read(value),))]
        case ast.Expr(value):
            return [Statement("do", (read(value),))]
        case ast.While(test, body):
            return [Statement("while", (read(test),), body=_block(body, scope))]
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"), ends), body):
            counter, limits = variable(name, INT), [typed(0), *map(read, ends)][-2:]
            return [Statement("for", (counter, *limits), "", _block(body, scope | {name: counter}))]
        case ast.If(test, body, others):
            found = [Statement(first, (read(test),), body=_block(body, scope))]
            if len(others) == 1 and isinstance(others[0], ast.If):
                return found + _statements(others[0], scope, "elif")
            return found + [Statement("else", body=_block(others, scope))] * bool(others)
    raise NotImplementedError(ast.unparse(node))


def _expression(node: ast.expr, scope: dict[str, Any]) -> Expression:
    read = functools.partial(_expression, scope=scope)
    match node:
        case ast.Constant(value):
            return typed(value)
        case ast.Name(name):
            return typed(scope[name])
        case ast.Attribute(ast.Name("math"), name):
            return typed(getattr(scope["math"], name))
        case ast.Compare(left, [ast.Is()], [ast.Constant(None)]):
            return Expression("==", (read(left), EVERY_ACTION), BOOL)
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return binary(_SIGNS[type(sign)], read(left), read(right))
        case ast.BoolOp(word, values):
            return expressions.joined(type(word).__name__.lower(), map(read, values))
        case ast.UnaryOp(sign, operand):
            return ~read(operand) if isinstance(sign, ast.Not) else -read(operand)
        case ast.IfExp(test, body, other):
            return expressions.choice(read(test), read(body), read(other))
        case ast.Subscript(array, index):
            return read(array)[read(index)]
        case ast.Call(ast.Name("int" | "float" as name), [value]):
            return as_type(read(value), name)
        case ast.Call(ast.Name("single"), [value]):
            return expressions.single(read(value))
        case ast.Call(ast.Name("abs" as name) | ast.Attribute(ast.Name("math"), name), values):
            return expressions.math(name, *map(read, values))
        case ast.Call(ast.Name(name), values):
            return call(scope[name], *map(read, values))
    raise NotImplementedError(ast.unparse(node))
