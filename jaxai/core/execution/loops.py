"""Control flow for code that is written for one item and batched with `vmap`.

Under `vmap`, a loop whose condition differs between items selects over its whole carry at each
turn, and a `cond` runs both branches. Asking whether any item needs the work avoids both.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, PyTree

from jaxai.core import pytrees
from jaxai.core.execution import devices, fusing, programs
from jaxai.core.execution.cpu import convolutions
from jaxai.core.execution.cpu.kernel import as_one_kernel

T = TypeVar("T")

# On an accelerator, each test of a condition makes the host wait, and each operation that can't
# fuse with its neighbours costs a launch. These sizes follow from counts of both, not from times.
_MOST_LIGHT_OPERATIONS, _MOST_UNROLLED_OPERATIONS = 800, 4096
_LIGHT_TURNS, _OTHER_TURNS = 16, 8
_MOST_PATH_ENTRIES = 1024
_MOST_LEVELS, _LEAST_LEVELS = 16, 4
_HEAVY = frozenset(["while", "scan", "dot_general", "conv_general_dilated", "sort"])


def run(function: Callable[..., T], *args: Any, state: PyTree = None) -> T:
    """Return `function(*args)`, for one long nest of loops, such as a search. It has no gradient.

    `state` is what a step of the game works on. It helps to choose how a batch is run.
    """
    # Rules over single numbers, such as bitboards, vectorise across items. Others don't.
    in_groups = state is not None and all(jnp.ndim(leaf) == 0 for leaf in jax.tree.leaves(state))
    return as_one_kernel(function, *pytrees.strongly_typed(args), in_groups=in_groups)


def scan(step: Callable[[T, Any], tuple[T, Any]], start: T, rows: PyTree) -> tuple[T, Any]:
    """Return what `lax.scan` would, for a step that runs a network or takes its gradient."""
    return lax.scan(convolutions.channels_last(step), start, rows)


@jax.custom_batching.custom_vmap
def any_item(flag: Bool[Array, ""]) -> Bool[Array, ""]:
    """Return `flag` itself, or under any depth of `vmap`, whether it holds for any item."""
    return flag


@any_item.def_vmap
def _any_over_batch(size: int, batched: Any, flags: Bool[Array, " batch"]) -> tuple[Array, bool]:
    return any_item(flags.any()), False


def when(flag: Bool[Array, ""], compute: Callable[[], T], otherwise: T) -> T:
    """Return `compute()` where `flag` holds, and skip the work if it holds for no item."""
    if not devices.on_cpu() and _is_light(_operations(compute)):
        return pytrees.where(flag, compute(), otherwise)
    return pytrees.where(flag, lax.cond(any_item(flag), compute, lambda: otherwise), otherwise)


def repeat(
    step: Callable[[T], T], goes_on: Callable[[T], Array], start: T, usual_turns: int | None = None
) -> T:
    """Apply `step` while any item goes on. An item that is done must take no harm from it.

    An accelerator takes several turns between its tests, or all of `usual_turns`.
    """
    if devices.on_cpu():
        return lax.while_loop(lambda now: any_item(goes_on(now)), step, start)
    step = jax.jit(fusing.fused(step))  # so that it is traced once
    names = _operations(step, start)
    light = _is_light(names) and not usual_turns
    turns = usual_turns or (1 if "while" in names else _LIGHT_TURNS if light else _OTHER_TURNS)
    # Steps that are written out one after another fuse, at some cost in compiling.
    room = _MOST_UNROLLED_OPERATIONS // max(len(names), 1) if light else 1
    unroll = min(turns, 1 << max(room, 1).bit_length() - 1)

    def stretch(now: T) -> T:
        return lax.scan(lambda now, _: (step(now), None), now, length=turns, unroll=unroll)[0]

    return lax.while_loop(lambda now: any_item(goes_on(now)), stretch, start)


def repeat_each(
    step: Callable[[T], T],
    goes_on: Callable[[T], Array],
    start: T,
    scratch: Callable[[T], PyTree] = lambda now: (),
) -> T:
    """Return what `lax.while_loop` would: an item that is done stays as it is.

    The arrays that `scratch` picks are of no use by then, so they needn't be held still.
    """
    if devices.on_cpu():
        return lax.while_loop(goes_on, step, start)

    def held(now: T) -> T:
        after, going = step(now), goes_on(now)
        free = set(map(id, jax.tree.leaves(scratch(after))))
        return jax.tree.map(lambda a, b: a if id(a) in free else jnp.where(going, a, b), after, now)

    return repeat(held, goes_on, start)


def mostly_once(step: Callable[[T], T], goes_on: Callable[[T], Array], start: T) -> T:
    """Like `repeat`, for a loop that on an accelerator seldom needs a second turn."""
    start = start if devices.on_cpu() else step(start)
    return lax.while_loop(lambda now: any_item(goes_on(now)), step, start)


def levels_a_turn(deepest: int, width: int) -> int:
    """Return how many levels of a path to work on at once, if each has `width` entries."""
    if devices.on_cpu():
        return 1
    if deepest * width <= _MOST_PATH_ENTRIES:
        return deepest
    return min(deepest, _MOST_LEVELS, max(_LEAST_LEVELS, 4 * _MOST_PATH_ENTRIES // width))


def _operations(function: Callable[..., Any], *args: Any) -> list[str]:
    program = jax.make_jaxpr(function)(*args).jaxpr
    return [operation.primitive.name for operation in programs.operations(program)]


def _is_light(names: list[str]) -> bool:
    return len(names) <= _MOST_LIGHT_OPERATIONS and _HEAVY.isdisjoint(names)


def barrier_in_place(update: Callable[[T], T], before: T, always: Bool[Array, ""]) -> T:
    """Like `barrier`, for a new version of some arrays, which needn't then be copied."""
    if not devices.on_cpu():
        return lax.optimization_barrier(update(before))
    start = (any_item(always), before)
    return lax.while_loop(
        lambda loop: loop[0], lambda loop: (jnp.bool_(False), update(loop[1])), start
    )[1]


def barrier(compute: Callable[[], T], always: Bool[Array, ""]) -> T:
    """Return `compute()`, finished before any use of it. `always` is true, unknown to XLA.

    On a CPU it is a loop of one turn: before JAX 0.12, that fuses across `optimization_barrier`.
    """
    if not devices.on_cpu():
        return lax.optimization_barrier(compute())
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(compute))
    start = (any_item(always), blank)
    return lax.while_loop(lambda loop: loop[0], lambda _: (jnp.bool_(False), compute()), start)[1]
