"""Where arrays lie among the devices, which may belong to several processes."""

import contextlib
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PyTree

from jaxai.core import pytrees
from jaxai.core.execution import loops, prng

AXIS = "jaxai_batch"


@functools.cache
def mesh() -> Mesh:
    """Return all devices, of all processes, in a row."""
    return Mesh(np.array(jax.devices()), (AXIS,))


def devices_are_free() -> bool:
    """Return whether there are several. Inside a mesh, such as a `spread`'s, they are taken."""
    return jax.device_count() > 1 and jax.sharding.get_abstract_mesh().empty


def put(trees: tuple[PyTree, ...], specs: tuple[PartitionSpec, ...]) -> tuple[PyTree, ...]:
    """Lay out values that every process holds in full."""
    shardings = tuple(NamedSharding(mesh(), spec) for spec in specs)
    if jax.process_count() == 1:
        return jax.device_put(trees, shardings)
    return tuple(
        jax.tree.map(functools.partial(_own_share, sharding), tree)
        for tree, sharding in zip(trees, shardings, strict=True)
    )


def _own_share(sharding: NamedSharding, leaf: Any) -> jax.Array:
    if getattr(leaf, "sharding", None) == sharding:
        return leaf
    # `device_put` would send each leaf to all the other processes, to compare it with theirs.
    if prng.is_key(leaf):
        words = _own_share(sharding, jax.random.key_data(leaf))
        return jax.random.wrap_key_data(words, impl=jax.random.key_impl(leaf))
    whole = np.asarray(leaf)
    return jax.make_array_from_callback(whole.shape, sharding, whole.__getitem__)


def everywhere(tree: PyTree) -> PyTree:
    """Keep a whole copy on each device, so that no sum is split up in a way that they decide."""
    if not devices_are_free():
        return tree
    if pytrees.is_traced(tree):
        return lax.with_sharding_constraint(tree, NamedSharding(mesh(), PartitionSpec()))
    return put((tree,), (PartitionSpec(),))[0]


def gathered(batch: PyTree) -> PyTree:
    """Do as `everywhere`, for a batch's results. Leaves of one form take one exchange together."""
    leaves, structure = jax.tree.flatten(batch)
    if not devices_are_free() or len({pytrees.form(leaf) for leaf in leaves}) > 1:
        return everywhere(batch)
    return jax.tree.unflatten(structure, jnp.unstack(everywhere(jnp.stack(leaves, -1)), axis=-1))


def shared_out(batch: PyTree) -> PyTree:
    """Give each device a share of a traced batch. XLA then adds up their sums and gradients."""
    if not devices_are_free():
        return batch
    return lax.with_sharding_constraint(batch, NamedSharding(mesh(), PartitionSpec(AXIS)))


def on_host() -> AbstractContextManager[Any]:
    """Compute on the CPU inside this context, for work that NumPy does in turns with JAX."""
    try:
        return jax.default_device(jax.local_devices(backend="cpu")[0])
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return contextlib.nullcontext()


def sum_over_processes(own: np.ndarray) -> np.ndarray:
    """Add up each process's vector. JAX's own tools need equal numbers of devices on all."""
    firsts = Mesh(np.array([jax.local_devices(n)[0] for n in range(jax.process_count())]), (AXIS,))
    split, whole = (NamedSharding(firsts, PartitionSpec(axis)) for axis in (AXIS, None))
    rows = jax.make_array_from_callback((firsts.size, len(own)), split, lambda _: own[None])
    add = jax.jit(lambda rows: rows.sum(0, dtype=rows.dtype), out_shardings=whole)
    return np.asarray(add(rows))


def unpartitioned(function: Callable[..., Any], always: Array, *args: Any) -> Any:
    """Make a call on each device, apart from all others, so that it always rounds alike.

    The function takes a state first. It returns a result, and the next state.
    """

    def call(always: Array, state: Any, *rest: Any) -> Any:
        def update(now: tuple[Any, Any]) -> tuple[Any, Any]:
            return pytrees.strongly_typed(function(now[1], *rest))

        result, after = jax.eval_shape(update, (None, state))
        if pytrees.form(after) != pytrees.form(state):
            return loops.barrier(lambda: update((None, state)), always)
        return loops.barrier_in_place(update, (jax.tree.map(jnp.zeros_like, result), state), always)

    if not pytrees.is_traced((always, args)):
        return pytrees.strongly_typed(jax.jit(function)(*args))
    if not devices_are_free():
        return call(always, *args)
    whole = PartitionSpec()
    alike = jax.shard_map(call, mesh=mesh(), in_specs=whole, out_specs=whole, check_vma=False)
    return alike(always, *args)
