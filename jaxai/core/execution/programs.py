"""Facts about a traced program."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax

from jaxai.core.execution import jax_versions

# JAX's own classes for these have moved and merged between its versions.
Jaxpr = Any
JaxprEqn = Any
Nest = tuple[JaxprEqn, ...]  # operations inside each other, the outermost first

_name = functools.cache(str)  # NumPy is slow to name a type


def used_inputs(program: Jaxpr) -> list[bool]:
    """Return, for each input, whether any output may depend on it."""
    if jax_versions.dce_jaxpr is None:
        read = {id(var) for step in program.eqns for var in step.invars}
        return [id(var) in read | set(map(id, program.outvars)) for var in program.invars]
    return jax_versions.dce_jaxpr(program, [True] * len(program.outvars))[1]


def operations(program: Jaxpr) -> Iterator[JaxprEqn]:
    """Yield the operations that the outputs may depend on, those in loops and calls included."""
    return (operation for operation, _ in nested_operations(program))


def nested_operations(program: Jaxpr, around: Nest = ()) -> Iterator[tuple[JaxprEqn, Nest]]:
    """Yield each of `operations`, with the loops and calls around it."""
    for operation in _needed(program).eqns:
        yield operation, around
        for part in parts(operation):
            yield from nested_operations(part, (*around, operation))


def loop_depth(around: Nest) -> int:
    """Return how many loops of open length there are in a nest."""
    return sum(operation.primitive.name == "while" for operation in around)


def _needed(program: Jaxpr) -> Jaxpr:
    if jax_versions.dce_jaxpr is None:
        return program
    return jax_versions.dce_jaxpr(program, [True] * len(program.outvars), instantiate=True)[0]


def parts(operation: JaxprEqn) -> Iterator[Jaxpr]:
    """Yield the programs inside a loop, a branch or a call."""
    for value in operation.params.values():
        for part in value if isinstance(value, tuple) else (value,):
            if hasattr(part, "eqns"):
                yield getattr(part, "jaxpr", part)


def carried(loop: JaxprEqn) -> range:
    """Return which inputs of a `while` or a `scan` change from turn to turn."""
    if loop.primitive.name == "while":
        return range(len(loop.invars) - len(loop.outvars), len(loop.invars))
    (body,) = parts(loop)
    # The others have an axis of turns, and come last.
    inputs, outputs = (
        sum(len(shape_of(a)) == len(shape_of(b)) for a, b in zip(outer, inner, strict=True))
        for outer, inner in ((loop.invars, body.invars), (loop.outvars, body.outvars))
    )
    return range(inputs - outputs, inputs)


def as_function(program: Any) -> Callable[..., list[Any]]:
    """Return a program with its constants as a function of arrays."""
    return functools.partial(jax_versions.eval_jaxpr, program.jaxpr, program.consts)


def rewritten(part: Any, replacement: Callable[[JaxprEqn], Callable[..., Any] | None]) -> Any:
    """Return a program in which each operation that has a `replacement` calls that instead."""

    def one(operation: JaxprEqn) -> JaxprEqn:
        if (function := replacement(operation)) is None:
            inner = {
                name: rewritten(value, replacement) for name, value in operation.params.items()
            }
            same = all(inner[name] is value for name, value in operation.params.items())
            return operation if same else operation.replace(params=inner)
        as_call = jax.jit(lambda *arrays: function(*arrays))
        (call,) = jax.make_jaxpr(as_call)(*(var.aval for var in operation.invars)).jaxpr.eqns
        return call.replace(invars=operation.invars, outvars=operation.outvars)

    # A part that stays the same object keeps its place in JAX's caches.
    if type(part) is tuple:
        return _unless_same(part, tuple(rewritten(each, replacement) for each in part))
    if not hasattr(part, "eqns"):
        return part
    if getattr(part, "jaxpr", part) is not part:  # a program with its constants
        inner = rewritten(part.jaxpr, replacement)
        return part if inner is part.jaxpr else part.replace(jaxpr=inner)
    steps = _unless_same(part.eqns, list(map(one, part.eqns)))
    return part if steps is part.eqns else part.replace(eqns=steps)


def with_replacements(
    function: Callable[..., Any], replacement: Callable[[JaxprEqn], Callable[..., Any] | None]
) -> Callable[..., Any]:
    """Return a function that runs its program as `rewritten` gives it, if this JAX can."""

    def call(*args: Any) -> Any:
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
        run = as_function(rewritten(program, replacement))
        return jax.tree.unflatten(jax.tree.structure(shapes), run(*jax.tree.leaves(args)))

    return function if jax_versions.eval_jaxpr is None else call


def _unless_same(old: Any, new: Any) -> Any:
    return old if all(a is b for a, b in zip(old, new, strict=True)) else new


def peak_bytes(program: Jaxpr) -> int:
    """Estimate working memory, as the most that any one operation or loop produces."""
    return max((bytes_of(operation.outvars) for operation in operations(program)), default=0)


def item_bytes(program: Jaxpr, own: Sequence[bool]) -> int:
    """Return `peak_bytes`, less what follows from shared inputs alone. `own` marks the others."""
    closed_over = [False] * (len(program.invars) - len(own))  # traced values, which come first
    return _item_bytes(program, [*closed_over, *own])[0]


def _item_bytes(program: Jaxpr, own: Sequence[bool]) -> tuple[int, list[bool]]:
    varying = {id(var) for var, flag in zip(program.invars, own, strict=True) if flag}
    peak = 0
    for operation in _needed(program).eqns:
        name, inputs = operation.primitive.name, [id(var) in varying for var in operation.invars]
        if not any(inputs):
            continue
        outputs = inputs if name == "optimization_barrier" else [True] * len(operation.outvars)
        if name in ("while", "scan"):
            inputs = [flag or n in carried(operation) for n, flag in enumerate(inputs)]
        for part in parts(operation):
            # A part takes the last inputs. That is inexact only for a condition's own constants.
            flags = ([True] * len(part.invars) + inputs)[len(inputs) :]
            inner, results = _item_bytes(part, flags)
            peak, outputs = max(peak, inner), results if name == "jit" else outputs
        made = [var for var, flag in zip(operation.outvars, outputs, strict=True) if flag]
        varying.update(map(id, made))
        peak = max(peak, bytes_of(made))
    return peak, [id(var) in varying for var in program.outvars]


def source_of(nest: Nest) -> str:
    """Return where the innermost operation that isn't JAX's own was written."""
    summarize = jax_versions.summarize_source or (lambda _: "")
    lines = (summarize(operation.source_info) for operation in reversed(nest))
    return next(filter(None, lines), "An unknown line")


def shape_of(variable: Any) -> tuple[int, ...]:
    """Return the shape of one of a program's values."""
    return getattr(variable.aval, "shape", ())


def dtypes_of(operation: JaxprEqn) -> set[str]:
    """Return the names of the types that an operation reads or writes."""
    values = [variable.aval for variable in (*operation.invars, *operation.outvars)]
    return {_name(getattr(value, "dtype", value)) for value in values}


def bytes_of(variables: Iterable[Any]) -> int:
    """Return the memory that some of a program's values take."""
    arrays = [var.aval for var in variables if hasattr(var.aval, "dtype")]
    return sum(array.size * array.dtype.itemsize for array in arrays)
