"""Run a function over a batch of any size, on all devices, in chunks of bounded memory."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec
from jaxtyping import Array, PyTree

from jaxai.core import pytrees
from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import compiling, devices, packing, placement, prng, programs
from jaxai.core.execution.cpu import convolutions, kernel
from jaxai.core.execution.devices import device_bytes
from jaxai.core.execution.programs import Jaxpr

Axes = tuple[int | None, ...]

_WHOLE, _SPLIT = PartitionSpec(), PartitionSpec(placement.AXIS)
_CPU_CHUNK_BYTES = 128 << 20
_CHUNKS_IN_ACCELERATOR_MEMORY = 8
# With more search trees than this, XLA shares each read of a table among cores that are busy.
_MOST_IN_LOCKSTEP = 64


def spread(
    function: Callable[..., Any],
    in_axes: int | Sequence[int | None] = 0,
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Like `jax.jit(jax.vmap(function))`, but on all devices and in bounded memory.

    Args:
        function: A pure function of one item. Compilations are cached by its identity.
        in_axes: For each argument, 0 if it has a leading batch axis or None if it is shared.
        chunk_size: How many items a device takes at once. By default, as many as fit in about
            128 MB of working memory on a CPU, or in an eighth of an accelerator's.

    >>> spread(jnp.multiply, (0, None))(jnp.arange(3), 10).tolist()
    [0, 10, 20]
    """
    if chunk_size is not None:
        require_count("chunk_size", chunk_size, 1)

    def run(*args: PyTree) -> PyTree:
        axes = tuple(in_axes) if isinstance(in_axes, Sequence) else (in_axes,) * len(args)
        size = _batch_size(args, axes)
        args = pytrees.strongly_typed(args)
        if size <= 1 or not placement.devices_are_free():
            return _in_chunks(function, axes, chunk_size, *args)
        return _over_devices(function, axes, chunk_size, *_place(_parted(args, axes), size))

    return run


def in_turn(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a CPU take large items in turn: each gets the same arithmetic, and `cond` skips work."""
    return jax.custom_batching.sequential_vmap(function) if devices.on_cpu() else function


def map_large(function: Callable[..., Any], shared: PyTree, *rows: PyTree) -> PyTree:
    """Map over a few large items. Too few to share out, they each have all the devices in turn."""
    if (size := _batch_size(rows, (0,) * len(rows))) == 1:  # which a loop would copy twice
        result = function(shared, *jax.tree.map(lambda leaf: leaf[0], rows))
        return placement.everywhere(jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], result))
    if size < jax.device_count():
        return placement.everywhere(lax.map(lambda row: function(shared, *row), rows))
    return placement.everywhere(spread(in_turn(function), (None, *[0] * len(rows)))(shared, *rows))


def full_load(count: int) -> int:
    """Return the fewest of some items that keep the devices busy, for work done in pieces."""
    return jax.device_count() if devices.on_cpu() else count


def _batch_size(args: tuple[PyTree, ...], axes: Axes) -> int:
    if len(axes) != len(args) or not set(axes) <= {0, None}:
        raise InputError(f"in_axes needs 0 or None for each of {len(args)} arguments, not {axes}.")
    batched = [arg for arg, axis in zip(args, axes, strict=True) if axis == 0]
    sizes = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(batched)}
    if len(sizes) != 1 or sizes == {()}:
        raise InputError(
            f"Batched arguments must share one leading axis, but theirs are {sorted(sizes)}. "
            "Give a shared argument None in in_axes."
        )
    return sizes.pop()[0]


def _map_batched(
    change: Callable[[Array], Any], args: Sequence[PyTree], axes: Axes
) -> list[PyTree]:
    pairs = zip(args, axes, strict=True)
    return [arg if axis is None else jax.tree.map(change, arg) for arg, axis in pairs]


def _pad(leaf: Array, size: int) -> Array:
    """Repeat the last item, since an item of zeros need not be valid."""
    missing = size - len(leaf)
    return jnp.concatenate([leaf, jnp.repeat(leaf[-1:], missing, axis=0)]) if missing else leaf


def _parted(args: tuple[PyTree, ...], axes: Axes) -> tuple[PyTree, PyTree]:
    """Return the shared arguments and the batched ones."""
    pairs = list(zip(args, axes, strict=True))
    return [arg for arg, axis in pairs if axis is None], [arg for arg, axis in pairs if axis == 0]


def _place(args: tuple[PyTree, PyTree], size: int) -> tuple[PyTree, ...]:
    """Lay arguments out in one way, since `jit` compiles again for each layout that it meets."""
    if pytrees.is_traced(args):
        return args
    if devices.on_cpu():
        args = packing.pack(args[0], ()), packing.pack(args[1], (size,))
        if jax.process_count() == 1 and all(isinstance(arg, packing.Packed) for arg in args):
            return args  # always NumPy's, which `jit` deals out quicker than `device_put` does
    specs = (_WHOLE, _SPLIT if size % jax.device_count() == 0 else _WHOLE)
    return placement.put(jax.tree.map(_as_host_view, args), specs)


def _as_host_view(leaf: Any) -> Any:
    """On a CPU, JAX deals out a NumPy array several times quicker than one of its own."""
    whole = isinstance(leaf, jax.Array) and len(leaf.devices()) == 1
    plain = whole and not prng.is_key(leaf)
    return np.asarray(leaf) if plain and devices.on_cpu() else leaf


@functools.partial(compiling.jit, static_argnums=(0, 1, 2))
def _over_devices(
    function: Callable[..., Any], axes: Axes, chunk_size: int | None, shared: PyTree, rows: PyTree
) -> PyTree:
    def on_one_device(shared: PyTree, rows: PyTree) -> PyTree:
        waiting = {None: iter(packing.unpack(shared)), 0: iter(packing.unpack(rows))}
        return _in_chunks(function, axes, chunk_size, *(next(waiting[axis]) for axis in axes))

    size = len(jax.tree.leaves(rows)[0])
    padded = size + -size % jax.device_count()
    results = jax.shard_map(
        on_one_device,
        mesh=placement.mesh(),
        in_specs=(_WHOLE, _SPLIT),
        out_specs=_SPLIT,
        check_vma=False,
    )(shared, jax.tree.map(lambda leaf: _pad(leaf, padded), rows))
    results = jax.tree.map(lambda leaf: leaf[:size], results)
    # Each process gets all the results, so that the code around a batch needn't know of others.
    return placement.everywhere(results) if jax.process_count() > 1 else results


@functools.partial(compiling.jit, static_argnums=(0, 1, 2))
def _in_chunks(
    function: Callable[..., Any], axes: Axes, chunk_size: int | None, *args: PyTree
) -> PyTree:
    size = _batch_size(args, axes)
    one_item = jax.jit(function)
    if size == 0:
        return jax.vmap(one_item, axes)(*args)
    program = one_item.trace(*_map_batched(lambda leaf: leaf[0], args, axes)).jaxpr.jaxpr
    if convolutions.are_slow(program):
        one_item = jax.jit(convolutions.channels_last(one_item))
    # Chunks bound only the working memory.
    remedy = "Use a smaller batch, or keep less of each item"
    needed = size * programs.bytes_of(program.outvars)
    devices.require_memory(needed, f"The results of a device's {size:,} items", remedy)
    own = [axis == 0 for arg, axis in zip(args, axes, strict=True) for _ in jax.tree.leaves(arg)]
    most = 1 if size == 1 else chunk_size or _items_that_fit(program, own)
    if size <= most:
        return jax.vmap(one_item, axes)(*args)
    count = -(-size // most)
    length = -(-size // count)

    def chunk_at(start: Array | int) -> PyTree:
        chunk = _map_batched(lambda leaf: lax.dynamic_slice_in_dim(leaf, start, length), args, axes)
        return jax.vmap(one_item, axes)(*chunk)

    def fill(index: Array, results: PyTree) -> PyTree:
        # The last chunk overlaps the one before it, so that no input is copied to be padded.
        start = jnp.minimum(index * length, size - length)
        write = functools.partial(lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
        return jax.tree.map(write, results, chunk_at(start))

    shapes = jax.eval_shape(chunk_at, 0)
    empty = jax.tree.map(lambda leaf: jnp.zeros((size, *leaf.shape[1:]), leaf.dtype), shapes)
    return lax.fori_loop(0, count, fill, empty)


def _items_that_fit(program: Jaxpr, own: list[bool]) -> int:
    peak = max(1, programs.item_bytes(program, own))
    if not devices.on_cpu():
        return max(1, device_bytes() // _CHUNKS_IN_ACCELERATOR_MEMORY // peak)
    most = max(1, _CPU_CHUNK_BYTES // peak)
    depths = (programs.loop_depth(around) for _, around in programs.nested_operations(program))
    if not kernel.is_available() and any(depth > 1 for depth in depths):
        return min(most, _MOST_IN_LOCKSTEP)
    return most
