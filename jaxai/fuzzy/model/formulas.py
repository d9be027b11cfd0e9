"""Arithmetic formulas over a module's variables. They are parsed, and never run as Python."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
from jaxtyping import Array

from jaxai.core.errors import InputError, quote, require_known

T = TypeVar("T")

MOST_CHARACTERS = 2000
MOST_LEVELS = 100

_GRAMMAR = r"""
?start: either
?either: both | either OR both -> binary
?both: sum | both AND sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: signed | product TIMES signed -> binary
?signed: power | (PLUS | MINUS | PREFIX) signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number | NAME -> name | "(" either ")"
    | NAME "(" [either ("," either)*] ")" -> call
OR.2: /or\b/
AND.2: /and\b/
PLUS: "+"
MINUS: "-"
PREFIX: "~" | "!"
POWER.2: "^" | "**"
TIMES: "*" | "/" | "%"
NAME: /[^\W\d][\w.]*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
%ignore /\s+/
"""

_OF_ONE: dict[str, Callable[..., Any]] = {
    name: getattr(jnp, name)
    for name in """abs fabs acos asin atan acosh asinh atanh ceil floor cos cosh sin sinh tan tanh
    exp log log10 log1p sqrt""".split()
} | {
    "round": lambda a: jnp.trunc(a + jnp.copysign(0.5, a)),
    "+": jnp.positive,
    "-": jnp.negative,
    "~": jnp.negative,
    "!": jnp.logical_not,
}
_OF_TWO: dict[str, Callable[..., Any]] = {
    **{"+": jnp.add, "-": jnp.subtract, "*": jnp.multiply, "/": jnp.divide, "%": jnp.fmod},
    **{"^": jnp.power, "**": jnp.power, "pow": jnp.power, "atan2": jnp.atan2, "fmod": jnp.fmod},
    **{"min": jnp.minimum, "max": jnp.maximum, "and": jnp.logical_and, "or": jnp.logical_or},
    **{"gt": jnp.greater, "ge": jnp.greater_equal, "lt": jnp.less, "le": jnp.less_equal},
    **{"eq": jnp.equal, "neq": jnp.not_equal},
}
FUNCTIONS = frozenset(name for name in _OF_ONE | _OF_TWO if name.isalnum())


class _Call(NamedTuple):
    function: str
    arguments: tuple[Any, ...]
    levels: int


_Node = _Call | float | str


def _call(function: str, *arguments: _Node) -> _Call:
    if function not in {1: _OF_ONE, 2: _OF_TWO}.get(len(arguments), ()):
        require_known("A formula has no function", sorted(FUNCTIONS), function)
        takes = "one argument" if function in _OF_ONE else "two arguments"
        raise InputError(f"{function} takes {takes}, not {len(arguments)}.")
    levels = 1 + max(node.levels if isinstance(node, _Call) else 0 for node in arguments)
    if levels > MOST_LEVELS:
        raise InputError(f"A formula is nested over {MOST_LEVELS} levels deep. Simplify it.")
    return _Call(function, arguments, levels)


@functools.cache
def _parser() -> Any:
    import lark

    @lark.v_args(inline=True)
    class Build(lark.Transformer):
        def number(self, text: str) -> _Node:
            return float(text)

        def name(self, text: str) -> _Node:
            return math.pi if text == "pi" else str(text)

        def unary(self, sign: str, part: _Node) -> _Node:
            return _call(str(sign), part)

        def binary(self, left: _Node, sign: str, right: _Node) -> _Node:
            return _call(str(sign), left, right)

        def call(self, name: str, *arguments: _Node) -> _Node:
            return math.pi if name == "pi" and not arguments else _call(str(name), *arguments)

    return lark.Lark(_GRAMMAR, parser="lalr", transformer=Build(), maybe_placeholders=False)


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> _Node:
    import lark

    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula has over {MOST_CHARACTERS:,} characters. Shorten it.")
    try:
        return _parser().parse(text)
    except lark.UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        place = "its end" if ended else f"character {(error.pos_in_stream or 0) + 1}"
        raise InputError(
            f"Can't read the formula {quote(text)} at {place}. Use numbers, variables, "
            "+ - * / ^, brackets and functions such as sin(x)."
        ) from None


def names_in(text: str) -> tuple[str, ...]:
    """Return the variables that a formula reads, or raise `InputError` if it isn't one."""

    leaves = reduced(text, lambda leaf: [leaf], lambda _, *parts: list(itertools.chain(*parts)))
    return tuple(dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, str)))


def reduced(text: str, leaf: Callable[[Any], T], apply: Callable[..., T]) -> T:
    """Work through a formula. `leaf` takes a name or number, `apply` a function and its parts."""

    def walk(node: _Node) -> T:
        if isinstance(node, _Call):
            return apply(node.function, *map(walk, node.arguments))
        return leaf(node)

    return walk(_parse(text))


def same(first: str, second: str) -> bool:
    """Return whether two formulas differ only in spaces and in brackets that change nothing."""
    return _parse(first) == _parse(second)


def compute(text: str, values: Mapping[str, Array]) -> Array:
    """Return a formula's value."""

    def walk(node: _Node) -> Array:
        if not isinstance(node, _Call):
            return values[node] if isinstance(node, str) else jnp.asarray(node, float)
        function = (_OF_ONE if len(node.arguments) == 1 else _OF_TWO)[node.function]
        if function is jnp.power and isinstance(exponent := node.arguments[1], float):
            whole = exponent.is_integer() and exponent < 100
            return walk(node.arguments[0]) ** (int(exponent) if whole else exponent)
        return function(*map(walk, node.arguments)).astype(float)

    return walk(_parse(text))
