"""Carrying part of one move's tree over to the next move."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxai.core.environment import State
from jaxai.core.errors import InputError
from jaxai.core.pytrees import same_structure
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import chain_ends, spare_row


def graft(earlier: Tree, fresh: Tree, most_kept: Int[Array, ""]) -> Tree:
    """Return `fresh`, grown by the subtree of `earlier` at the same state, if there is one.

    Of a subtree with over `most_kept` nodes, the newest are dropped. Their parents keep their
    statistics.
    """
    faults = fresh.faults
    if faults is not None and earlier.faults is not None:
        faults = faults.joined(earlier.faults)
    earlier = earlier.replace(faults=None, chosen=None, actions=())
    fresh = fresh.replace(faults=None)
    if not same_structure(earlier, fresh):
        raise InputError("The tree to reuse is from another kind of search. Use the same options.")
    rows = jnp.arange(len(earlier.parent), dtype=jnp.int32)
    matches = _holds(earlier, fresh.state()) & (rows < earlier.size)
    root = jnp.where(matches, earlier.visits.sum(1), -1).argmax().astype(jnp.int32)
    kept = _lies_under(earlier, root) & (rows < earlier.size) & matches.any()
    ranks = jnp.cumsum(kept, dtype=jnp.int32) - 1
    kept &= ranks < most_kept
    size, spare = kept.sum(dtype=jnp.int32), spare_row(fresh)
    sources = jnp.zeros(spare + 1, jnp.int32).at[jnp.where(kept, ranks, spare)].set(rows)

    def renumber(links: Array) -> Array:
        return jnp.where(links < 0, links, jnp.where(kept[links], ranks[links], Tree.NONE))

    children, solved, sibling = earlier.children, earlier.solved, earlier.sibling
    if sibling is not None:
        # Lists run from the newest node to the oldest, so the dropped ones are at their heads.
        children = jnp.where(children < 0, children, _first_kept(sibling, kept)[children])
        sibling = renumber(sibling)
    children = renumber(children)
    moved = earlier.replace(
        size=None,
        children=children,
        parent=renumber(earlier.parent),
        action=earlier.action.at[root].set(Tree.NONE),
        rewards=earlier.rewards.at[root].set(0),
        sibling=sibling,
        solved=None if solved is None else solved & (children >= 0),
    )

    def fill(old: Array, blank: Array) -> Array:
        used = (jnp.arange(spare + 1) < size).reshape(-1, *(1,) * (old.ndim - 1))
        return jnp.where(used, old[sources], blank)

    grown = jax.tree.map(fill, moved, fresh.replace(size=None))
    return grown.replace(size=jnp.maximum(size, 1), faults=faults)


def _holds(tree: Tree, state: State) -> Bool[Array, " nodes"]:
    def equal(table: Array, leaf: Array) -> Array:
        return (table == leaf).reshape(len(table), -1).all(1)

    return jnp.stack(jax.tree.leaves(jax.tree.map(equal, tree.states, state))).all(0)


def _lies_under(tree: Tree, root: Int[Array, ""]) -> Bool[Array, " nodes"]:
    rows = jnp.arange(len(tree.parent), dtype=jnp.int32)
    return chain_ends(jnp.where(rows <= root, rows, tree.parent)) == root


def _first_kept(sibling: Int[Array, " nodes"], kept: Bool[Array, " nodes"]) -> Int[Array, " nodes"]:
    rows = jnp.arange(len(sibling), dtype=jnp.int32)
    return chain_ends(jnp.where(kept | (sibling < 0), rows, sibling))
