"""Loop until every item is done, and spend next to nothing on those that are.

Items advance in rounds, each as long as all before it. A round packs those still running into
full groups, and each group runs as one kernel with its items side by side in vector registers.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.execution import devices, fusing, loops
from jaxai.core.execution.batches import in_turn, spread
from jaxai.core.execution.placement import devices_are_free
from jaxai.core.pytrees import take

_FIRST_ROUND = 32
_CPU_GROUP, _CPU_ROW = 64, 1 << 14
# Reading a group of so many numbers takes an accelerator about as long as a step's launches.
_ACCELERATOR_NUMBERS, _LEAST_ACCELERATOR_GROUP, _ACCELERATOR_ROW = 1 << 24, 256, 1 << 20
_MOST_GROUPED_STATE = 256  # numbers; a larger state fills vector registers on its own
_MOST_INTERLEAVED_WEIGHTS = 512


class Loop(Protocol):
    """A pytree that steps one item, which is a key and a member. A done item must stay as it is."""

    @property
    def max_steps(self) -> int: ...
    def begin(self, key: PRNGKeyArray, member: Any) -> Any: ...
    def step(self, key: PRNGKeyArray, member: Any, tick: Int[Array, ""], now: Any) -> Any: ...
    def done(self, progress: Any) -> Bool[Array, ""]: ...
    def ending(self, progress: Any) -> Any: ...
    def alone(self, key: PRNGKeyArray, member: Any) -> Any: ...


def run_all(loop: Loop, keys: PRNGKeyArray, members: PyTree, state: PyTree) -> Any:
    """Return the loop's ending for every member and key, with the axes `[members, keys]`.

    `state` is of the size of what a step works on. If that is large, a CPU runs each item `alone`.
    """
    size = len(jax.tree.leaves(members)[0])
    count = size * len(keys)
    numbers = sum(leaf.size for leaf in jax.tree.leaves(state))
    if devices.on_cpu() and numbers > _MOST_GROUPED_STATE:
        endings = on_devices(_run_alone, loop, keys, members, jnp.arange(count))
    else:
        numbers += sum(leaf.size for leaf in jax.tree.leaves(members)) // size
        wide = max(_LEAST_ACCELERATOR_GROUP, _ACCELERATOR_NUMBERS // numbers)
        group, row = (_CPU_GROUP, _CPU_ROW) if devices.on_cpu() else (wide, _ACCELERATOR_ROW)
        # The width never depends on the number of devices, so that can change only the rounding.
        width = min(group, row, -(-count // 8) * 8)
        free = jax.device_count() if devices_are_free() else 1
        rows = max(min(free, -(-count // width)), -(-count // row))
        length = -(-count // (rows * width)) * width
        items = jnp.minimum(jnp.arange(rows * length), count - 1).reshape(rows, length)
        endings = on_devices(_runner_of_row(width, devices.on_cpu()), loop, keys, members, items)
        endings = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:count], endings)
    return jax.tree.map(lambda leaf: leaf.reshape(size, len(keys), *leaf.shape[1:]), endings)


def on_devices(function: Callable[..., Any], *args: PyTree) -> Any:
    """Map a function that calls `loops.run` over its last argument, which is an array."""
    *shared, items = args
    # A lone item is doubled, since XLA's automatic partitioning would take its kernel apart.
    padded = jnp.concatenate([items, items]) if devices_are_free() and len(items) == 1 else items
    results = spread(function, (*[None] * len(shared), 0))(*shared, padded)
    return jax.tree.map(lambda leaf: leaf[: len(items)], results)


def _item(keys: PRNGKeyArray, members: PyTree, number: Array) -> tuple[PRNGKeyArray, PyTree]:
    member, key = jnp.divmod(number, len(keys))
    return keys[key if len(keys) > 1 else 0], take(members, member)


def _run_alone(loop: Loop, keys: PRNGKeyArray, members: PyTree, number: Array) -> Any:
    return loop.alone(*_item(keys, members, number))


@functools.cache  # the same function each time, so that `spread` keeps its compilations
def _runner_of_row(width: int, on_cpu: bool) -> Callable[..., Any]:
    return in_turn(functools.partial(_run_row, width))


def _run_row(
    width: int, loop: Loop, keys: PRNGKeyArray, members: PyTree, items: Int[Array, " row"]
) -> Any:
    def running(row: PyTree) -> Array:
        return ~jax.vmap(loop.done)(row)

    def run_round(carry: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
        tick, row = carry
        steps = jnp.minimum(jnp.maximum(tick, _FIRST_ROUND), loop.max_steps - tick)
        live, places = running(row), jnp.arange(len(items))
        # The last group is filled up with repeats of the last item.
        last = jnp.where(live, places, 0).max()
        packed = jnp.full_like(places, last).at[jnp.where(live, live.cumsum() - 1, len(items))]
        queue = packed.set(places, mode="drop")

        def run_group(number: Array, row: PyTree) -> PyTree:
            group = lax.dynamic_slice_in_dim(queue, number * width, width)
            own = _item(keys, members, take(items, group))
            after = _advance_group(loop, *own, take(row, group), tick, tick + steps)
            return jax.tree.map(
                lambda old, new: old.at[group].set(new, mode="promise_in_bounds"), row, after
            )

        return tick + steps, lax.fori_loop(0, (live.sum() + width - 1) // width, run_group, row)

    start = jax.vmap(lambda number: loop.begin(*_item(keys, members, number)))(items)
    if len(items) == width:
        own = _item(keys, members, items)
        end = _advance_group(loop, *own, start, jnp.int32(0), jnp.int32(loop.max_steps))
    else:
        _, end = lax.while_loop(
            lambda carry: (carry[0] < loop.max_steps) & loops.any_item(running(carry[1]).any()),
            run_round,
            (jnp.int32(0), start),
        )
    return jax.vmap(loop.ending)(end)


def _advance_group(
    loop: Loop, keys: PRNGKeyArray, members: PyTree, group: PyTree, tick: Array, until: Array
) -> PyTree:
    # With the members on the last axis, one weight of all of them is one read from memory.
    small = all(leaf[0].size <= _MOST_INTERLEAVED_WEIGHTS for leaf in jax.tree.leaves(members))
    axis = -1 if small else 0

    def run(loop: Loop, keys: PRNGKeyArray, members: PyTree, start: Any, until: Array) -> Any:
        step = jax.vmap(fusing.fused(loop.step), (0 if keys.ndim else None, axis, None, 0))

        def advance(now: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
            after = step(keys, members, *now)
            # An accelerator takes several steps between its tests, and so may pass the end.
            return now[0] + 1, after if devices.on_cpu() else pytrees.where(
                now[0] < until, after, now[1]
            )

        def goes_on(now: tuple[Array, PyTree]) -> Array:
            return (now[0] < until) & ~jax.vmap(loop.done)(now[1]).all()

        return loops.repeat(advance, goes_on, start)[1]

    def interleave(leaf: Array) -> Array:
        return leaf.reshape(len(leaf), leaf[0].size).T.reshape(*leaf.shape[1:], len(leaf))

    if axis:
        members = jax.tree.map(interleave, loops.barrier(lambda: members, until >= 0))
    return loops.run(run, loop, keys, members, (tick, group), until)
