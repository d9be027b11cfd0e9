"""The way of an observation through one tree."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxai.core import pytrees
from jaxai.core.execution import loops
from jaxai.core.execution.tables import look_up
from jaxai.trees.model.arrays import TreeArrays, node_answers
from jaxai.trees.model.nodes import LEAF, TIE

GROUP = 128

# A blend keeps its weight as a whole number, -log2(weight) in these units, so that climbing back
# undoes a step exactly and no stack is needed.
_UNITS_A_BIT = 1 << 23
_NEGLIGIBLE = 100 * _UNITS_A_BIT

Values = Float[Array, " features"]
Index = Int[Array, ""]


def likeliest(distribution: Any) -> Any:
    """Return the first of the likeliest actions along the last axis, in NumPy or in JAX."""
    near = distribution >= distribution.max(-1, keepdims=True) - TIE
    return near.argmax(-1).astype(np.int32)


def _tested(tree: TreeArrays, values: Values, node: Index, start: Any = 0) -> Float[Array, ""]:
    return look_up(values, start + look_up(tree.feature, node).clip(0))


def step(tree: TreeArrays, values: Any, node: Any, start: Any = 0) -> Index:
    """Take one branch. A leaf, a missing value and an unseen label all stay where they are.

    The observation begins at `start` in `values`. Arrays of nodes work too, in JAX or in NumPy.
    """
    value = _tested(tree, values, node, start)
    arrays: Any = np if isinstance(node, np.ndarray) else jnp
    branch = (value > look_up(tree.threshold, node)).astype(np.int32)
    stays = arrays.isnan(value)
    if tree.routes.size:
        sizes = np.array([len(feature.labels) for feature in tree.features], np.float32)
        first, size = look_up(tree.first_route, node), _tested(tree, arrays.asarray(sizes), node)
        listed = (first >= 0) & (value >= 0) & (value < size) & (value == arrays.floor(value))
        route = look_up(
            tree.routes, first.clip(0) + arrays.where(listed, value, 0).astype(np.int32)
        )
        branch = arrays.where(listed, route, branch)
        stays |= (first >= 0) & ~(listed & (route >= 0))
    return arrays.where(stays, node, look_up(tree.first_child, node) + branch)


def descend(tree: TreeArrays, values: Values) -> Index:
    """Return the node at which an observation stops."""

    def down(now: tuple[Index, Index]) -> tuple[Index, Index]:
        return now[0] + 1, step(tree, values, now[1])

    return loops.repeat(down, lambda now: now[0] < tree.depth, (jnp.int32(0), jnp.int32(0)))[1]


def descend_together(
    tree: TreeArrays, flat: Float[Array, " values"], rows: int, offset: Any = 0
) -> Int[Array, " rows"]:
    """Return `descend` for rows that lie end to end from an offset, a group at a time.

    A group stays in the cache, and its rows' reads overlap, since none waits for another.
    """
    width = len(tree.features)
    shift = (width - 1).bit_length()
    # With numbers alone, one word holds a node's feature and first child, which saves a read.
    linked = not tree.routes.size and len(tree.feature) << shift <= 1 << 31
    links = tree.first_child << shift | tree.feature.clip(0)

    def walk(group: Array) -> Array:
        own = group * GROUP + np.arange(GROUP, dtype=np.int32)
        starts = offset + jnp.minimum(own, rows - 1) * width

        def down(_: Array, nodes: Array) -> Array:
            if not linked:
                return step(tree, flat, nodes, starts)
            link = look_up(links, nodes)
            value = look_up(flat, starts + (link & (1 << shift) - 1))
            below = (link >> shift) + (value > look_up(tree.threshold, nodes))
            return jnp.where(jnp.isnan(value), nodes, below)

        return lax.fori_loop(0, tree.depth, down, jnp.zeros(GROUP, np.int32))

    groups = jnp.arange(-(-rows // GROUP), dtype=np.int32)
    return loops.run(functools.partial(lax.map, walk), groups).reshape(-1)[:rows]


@jax.custom_batching.custom_vmap
def descend_in_batch(tree: TreeArrays, values: Values) -> Index:
    """Return `descend`, which under `vmap` over the observations becomes `descend_together`."""
    return descend(tree, values)


@descend_in_batch.def_vmap
def _descend_batch(size: int, batched: Any, tree: TreeArrays, values: Array) -> tuple[Array, bool]:
    axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(batched))
    if jax.tree.leaves(axes[0]):
        return jax.vmap(descend, axes)(tree, values), True
    return descend_together(tree, values.reshape(-1), size), True


def lacks_value(tree: TreeArrays, values: Values, node: Index) -> Bool[Array, ""]:
    """Return whether a node tests a value that is missing."""
    return (look_up(tree.feature, node) != LEAF) & jnp.isnan(_tested(tree, values, node))


def answer(tree: TreeArrays, values: Values, stop: Index) -> Float[Array, " actions"]:
    """Return the answer for an observation that stopped at a node.

    A missing value takes every branch, each by its share of the training weight.
    """
    own, lacking = look_up(node_answers(tree), stop), lacks_value(tree, values, stop)

    def blended() -> Float[Array, " actions"]:
        total, reached = _blend(tree, values, jnp.where(lacking, stop, -1))
        return jnp.where(reached > 0, total / reached, own)

    return loops.when(lacking, blended, own)


def _blend(
    tree: TreeArrays, values: Values, top: Index
) -> tuple[Float[Array, " actions"], Float[Array, ""]]:
    """Return the sum of the leaves' answers times their shares, and the sum of the shares."""
    weight, parents = jnp.asarray(tree.counts).sum(-1), jnp.asarray(tree.parent)
    share = jnp.where(weight > 0, weight / weight[parents], 0)
    costs = jnp.minimum(-jnp.log2(share) * _UNITS_A_BIT, _NEGLIGIBLE).round().astype(np.int32)

    def is_shared(node: Index) -> Bool[Array, ""]:
        return (node != top) & lacks_value(tree, values, jnp.maximum(parents[node], 0))

    def move(state: Any) -> Any:
        node, cost, arriving, (total, reached) = state
        node = jnp.maximum(node, 0)
        parent, shared = parents[node], is_shared(node)
        inside = cost + jnp.where(shared, costs[node], 0)
        fans_out = lacks_value(tree, values, node)
        below = jnp.where(fans_out, look_up(tree.first_child, node), step(tree, values, node))
        counts = arriving & (inside < _NEGLIGIBLE)
        share = jnp.exp2(inside.astype(np.float32) / -_UNITS_A_BIT)
        share = jnp.where(counts & (below == node), share, 0)
        sums = total + share * look_up(node_answers(tree), node), reached + share
        goes_on = shared & (node + 1 < len(parents)) & (parents[node + 1] == parent)
        outside = cost - jnp.where(is_shared(parent), costs[parent], 0)
        up = (jnp.where(node == top, -1, parent), outside, False)
        otherwise = pytrees.where(goes_on, (node + 1, cost, True), up)
        return *pytrees.where(counts & (below != node), (below, inside, True), otherwise), sums

    sums = jnp.zeros(len(tree.actions), np.float32), jnp.float32(0)
    start = (top, jnp.int32(0), jnp.bool_(True), sums)
    return lax.while_loop(lambda state: state[0] >= 0, move, start)[-1]


def blend_on_host(
    tree: TreeArrays,
    values: Float[np.ndarray, "rows features"],
    stops: Int[np.ndarray, " rows"],
) -> Float[np.ndarray, "rows actions"]:
    """Return `answer` for rows in NumPy, a level at a time, with nothing to compile."""
    weight = tree.counts.sum(-1, dtype=float)
    branches = np.bincount(tree.parent[tree.parent >= 0], minlength=len(weight))
    total, answers = np.zeros((len(values), len(tree.actions))), node_answers(tree)
    reached = np.zeros(len(values))
    rows, nodes, shares = np.arange(len(values)), stops, np.ones(len(values))
    while len(rows):
        below = step(tree, values.reshape(-1), nodes, rows * values.shape[1])
        lacking = (branches[nodes] > 0) & np.isnan(values[rows, tree.feature[nodes]])
        fans_out = lacking & (weight[nodes] > 0)
        ends = ~fans_out & (below == nodes)
        np.add.at(total, rows[ends], shares[ends, None] * answers[nodes[ends]])
        np.add.at(reached, rows[ends], shares[ends])
        copies = np.where(fans_out, branches[nodes], ~ends)
        source = np.repeat(np.arange(len(rows)), copies)
        branch = np.arange(len(source)) - (copies.cumsum() - copies)[source]
        rows, above, shares, shared = rows[source], nodes[source], shares[source], fans_out[source]
        nodes = np.where(shared, tree.first_child[above] + branch, below[source])
        shares[shared] *= weight[nodes[shared]] / weight[above[shared]]
    return (total / reached[:, None]).astype(np.float32)
