"""Compile a whole loop nest into one native function on a CPU.

XLA's CPU runtime dispatches each operation of a loop's body apart, which costs far more than a
step of a board game. It can also emit a call as a single function, and does so unasked only for
tiny loops. That emitter lacks some operations, so a program gets it only if all its own are known
to work. In any other program for a few items, the inner loops that fit get a kernel each.
"""

import functools
import math
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive
from jaxtyping import Array

from jaxai.core.execution import devices, jax_versions, programs
from jaxai.core.execution.cpu import operations, rewrites
from jaxai.core.execution.programs import Jaxpr, JaxprEqn

T = TypeVar("T")
Flat = Callable[..., list[Array]]  # a function of arrays alone
Batch = tuple[int, tuple[int | None, ...]]  # what a `vmap` adds: its size, and each input's axis

GROUP_SIZE = 8  # the 32-bit lanes of a vector register
_MOST_GROUP_BYTES = 256 << 20


def as_one_kernel(function: Callable[..., T], *args: Any, in_groups: bool = False) -> T:
    """Return `function(*args)`, as one kernel where that is possible. It has no gradient.

    Under `vmap`, a kernel takes the items in turn, so each one's data stays in cache and none
    waits for the slowest. With `in_groups` it takes a few at a time, which pays if their arithmetic
    fills vector registers. Without a kernel all move in lockstep, as suits a GPU or a network.
    """
    if not is_available() and jax_versions.eval_jaxpr is None:
        return function(*lax.stop_gradient(args))
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
    # `vmap` sees only a call's arguments, so traced values in closures become arguments.
    hoisted = [i for i, const in enumerate(traced.consts) if isinstance(const, jax.core.Tracer)]
    arrays = [traced.consts[index] for index in hoisted] + jax.tree.leaves(args)
    arrays = lax.stop_gradient(arrays)

    def run(*arrays: Array) -> list[Array]:
        given = dict(zip(hoisted, arrays, strict=False))
        consts = [given.get(index, const) for index, const in enumerate(traced.consts)]
        return jax_versions.eval_jaxpr(traced.jaxpr, consts, *arrays[len(hoisted) :])

    if is_available():
        program = jax.make_jaxpr(run)(*arrays) if hoisted else traced
        results = _primitive().bind(*arrays, program=program, in_groups=in_groups, batches=())
    else:
        results = run(*arrays)
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


def both_ways(function: Callable[..., T], shared: Any, *rows: Any) -> tuple[T, T] | None:
    """Map a function in plain JAX and as a kernel, to compare them. None if it gets no kernel."""
    first = jax.tree.map(lambda leaf: leaf[0], rows)
    if not fits_one_kernel(program := jax.make_jaxpr(function)(shared, *first).jaxpr):
        return None
    # A large batch may rule out a kernel that a few items would get, so then each goes alone.
    size = len(jax.tree.leaves(rows)[0])
    batch_size = size if operations.fit(program, size) else None

    def ours(shared: Any, *rows: Any) -> T:
        one = functools.partial(as_one_kernel, function, shared, in_groups=True)
        return lax.map(lambda row: one(*row), rows, batch_size=batch_size)

    plain = jax.vmap(function, (None, *[0] * len(rows)))
    return jax.device_get((jax.jit(plain)(shared, *rows), jax.jit(ours)(shared, *rows)))


class ExecutionPath(NamedTuple):
    """How a program runs, and each line of source that rules out a kernel, with the reason."""

    name: str
    obstacles: tuple[str, ...] = ()


def path_of(program: Jaxpr) -> ExecutionPath:
    """Return how the loops that a program gives to `as_one_kernel` will run."""
    if not devices.on_cpu():
        return ExecutionPath("lockstep, as always on an accelerator")
    if not is_available():
        cause = "JAXAI_LOCKSTEP is set" if jax_versions.has_kernel() else "this JAX has no kernel"
        return ExecutionPath(f"lockstep, since {cause}")
    calls = [op.params for op in programs.operations(program) if op.primitive is _primitive()]
    lines = [
        line
        for call in calls
        for line in operations.explain(call["program"].jaxpr, _items(call["batches"]))
    ]
    name = "lockstep, since these lines rule out the CPU kernel" if lines else "the CPU kernel"
    return ExecutionPath(name, tuple(dict.fromkeys(lines)))


def _items(batches: tuple[Batch, ...]) -> int:
    return math.prod(size for size, _ in batches)


def fits_one_kernel(program: Jaxpr) -> bool:
    """Return whether this backend can emit the whole of `program` as one function."""
    return is_available() and operations.fit(program)


def is_available() -> bool:
    """Return whether any program can get a kernel."""
    wanted = devices.on_cpu() and not os.environ.get("JAXAI_LOCKSTEP")
    if wanted and not jax_versions.has_kernel():
        _say_it_is_slower()
    return wanted and jax_versions.has_kernel()


@functools.cache
def _say_it_is_slower() -> None:
    warnings.warn(
        f"jaxai has no CPU kernel for JAX {jax.__version__}, so search, evolution and trees are "
        "slower. Their results are the same. For full speed, install JAX 0.12 or a newer jaxai.",
        stacklevel=2,
    )


@functools.cache
def _primitive() -> Primitive:
    """Return a call that only notes each `vmap`, so that its program is batched just once."""
    call = Primitive("jaxai_kernel")
    call.multiple_results = True
    call.is_high = lambda *_, **__: False  # type: ignore[method-assign]  # `_run` expands those

    def shapes(*inputs: Any, program: Any, in_groups: bool, batches: tuple[Batch, ...]) -> Any:
        sizes = tuple(size for size, _ in reversed(batches))
        results = [jax.core.ShapedArray(sizes + out.shape, out.dtype) for out in program.out_avals]
        return results, program.effects

    def batched(arrays: Sequence[Array], axes: Sequence[int | None], **params: Any) -> Any:
        pairs = list(zip(arrays, axes, strict=True))
        size = next(array.shape[axis] for array, axis in pairs if axis is not None)
        arrays = [a if axis is None else jnp.moveaxis(a, axis, 0) for a, axis in pairs]
        params["batches"] += ((size, tuple(None if axis is None else 0 for axis in axes)),)
        results = call.bind(*arrays, **params)
        return results, [0] * len(results)

    call.def_effectful_abstract_eval(shapes)
    call.def_impl(lambda *arrays, **params: jax.jit(functools.partial(_run, **params))(*arrays))
    jax_versions.batchers[call] = batched
    jax_versions.register_lowering(call, jax_versions.lower_fun(_run))
    return call


def _run(*arrays: Array, program: Any, in_groups: bool, batches: tuple[Batch, ...]) -> list[Array]:
    function = programs.as_function(program)
    if not operations.fit(program.jaxpr, _items(batches)):
        for size, axes in batches:
            function = _together(function, size, axes)
        if _items(batches) >= GROUP_SIZE:  # so many share the cost of dispatching an operation
            return function(*arrays)
        lockstep = jax.make_jaxpr(function)(*arrays)
        return programs.as_function(programs.rewritten(lockstep, _native_loop))(*arrays)
    in_groups &= GROUP_SIZE * programs.peak_bytes(program.jaxpr) <= _MOST_GROUP_BYTES
    # The loop over items is inside the kernel, or XLA would pass it from thread to thread.
    for size, axes in batches:
        groups = in_groups and 2 * size > GROUP_SIZE
        function = (_in_groups if groups else _in_turn)(function, size, axes)
        in_groups &= not groups
    return _native(function, *arrays)


def _native(function: Flat, *arrays: Array, carried: range = range(0)) -> list[Array]:
    program = programs.rewritten(jax.make_jaxpr(function)(*arrays), _inlined)
    run = programs.as_function(rewrites.for_kernel(program))

    # Before JAX 0.12, XLA aborts on an argument that its own simplifications leave unused. So
    # the kernel hands its arguments back, and a barrier keeps JAX from dropping them. What a loop
    # carries is always used, and would have to be copied.
    def body(*arrays: Array) -> tuple[list[Array], list[Array]]:
        return run(*arrays), [array for n, array in enumerate(arrays) if n not in carried]

    kernel = jax_versions.separate_call(body, xla_cpu_small_call="true")
    # XLA would copy a constant argument into the kernel, and so leave that one unused.
    return lax.optimization_barrier(kernel(*lax.optimization_barrier(arrays)))[0]


def _inlined(operation: JaxprEqn) -> Flat | None:
    """Return the plain form of a kernel that is inside another."""
    if operation.primitive is not _primitive():
        return None
    function = programs.as_function(programs.rewritten(operation.params["program"], _inlined))
    for size, axes in operation.params["batches"]:
        function = _in_turn(function, size, axes)
    return function


def _native_loop(operation: JaxprEqn) -> Flat | None:
    """Return a nest of loops as a kernel, if it fits one."""
    name, params = operation.primitive.name, operation.params
    if name != "while" and not (name == "scan" and 0 < params["unroll"] < params["length"] // 2):
        return None
    parts = list(programs.parts(operation))
    inner = {step.primitive.name for part in parts for step in programs.operations(part)}
    if "while" not in inner or not all(map(operations.fit, parts)):
        return None
    loop = functools.partial(operation.primitive.bind, **params)
    return functools.partial(_native, loop, carried=programs.carried(operation))


def _together(function: Flat, size: int, axes: tuple[int | None, ...]) -> Flat:
    return _in_turn(function, size, axes) if size == 1 else jax.vmap(function, axes)


def _rows(arrays: Sequence[Array], axes: Sequence[int | None], rows: Any) -> list[Array]:
    return [a if axis is None else a[rows] for a, axis in zip(arrays, axes, strict=True)]


def _in_turn(function: Flat, size: int, axes: tuple[int | None, ...]) -> Flat:
    def run(*arrays: Array) -> list[Array]:
        if size == 1:
            return [result[None] for result in function(*_rows(arrays, axes, 0))]
        own = [None if axis is None else a for a, axis in zip(arrays, axes, strict=True)]

        def one(item: list[Array | None]) -> list[Array]:
            return function(*(a if b is None else b for a, b in zip(arrays, item, strict=True)))

        return lax.map(one, own)

    return run


def _in_groups(function: Flat, size: int, axes: tuple[int | None, ...]) -> Flat:
    def run(*arrays: Array) -> list[Array]:
        count = -(-size // GROUP_SIZE)
        # The last group is filled up with repeats of the last item.
        members = jnp.minimum(jnp.arange(count * GROUP_SIZE), size - 1).reshape(count, GROUP_SIZE)
        together = jax.jit(jax.vmap(function, axes))  # so that it is traced once
        if not operations.fit(jax.make_jaxpr(together)(*_rows(arrays, axes, members[0])).jaxpr):
            return _in_turn(function, size, axes)(*arrays)
        grouped = lax.map(lambda rows: together(*_rows(arrays, axes, rows)), members)
        return [a.reshape(members.size, *a.shape[2:])[:size] for a in grouped]

    return run
