"""The way from an edge back to the root, several levels at a time where that is quicker."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxai.core.execution import loops
from jaxai.core.execution.tables import read, write
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import Edge, GrowingTree, spare_row

T = TypeVar("T")


class Path(NamedTuple):
    """One edge, or a row of them with the deepest first. Past the root, a node is the spare row."""

    nodes: Int[Array, "*levels"]
    actions: Int[Array, "*levels"]

    def numbers(self, tree: Tree) -> Int[Array, "*levels"]:
        """Return each edge as one number."""
        return self.nodes * tree.children.shape[1] + self.actions

    @classmethod
    def of(cls, tree: Tree, numbers: Int[Array, "*levels"]) -> "Path":
        """Return the edges that have these numbers."""
        width = np.int32(tree.children.shape[1])
        return cls(lax.div(numbers, width), lax.rem(numbers, width))


def climb(
    tree: GrowingTree,
    edge: Edge,
    wanted: Bool[Array, ""],
    visit: Callable[[GrowingTree, Path, T], tuple[GrowingTree, T]],
    carried: T,
) -> GrowingTree:
    """Call `visit` on each stretch of the path from `edge` up to the root."""
    spare = spare_row(tree)

    def rise(now: tuple[GrowingTree, Path, T]) -> tuple[GrowingTree, Path, T]:
        tree, path, carried = now
        tree, carried = visit(tree, path, carried)
        return tree, stretch_above(tree, path), carried

    start = (tree, stretch(tree, jnp.where(wanted, edge.node, spare), edge.action), carried)
    if start[1].nodes.size >= spare:  # no path is longer
        return rise(start)[0]
    return loops.mostly_once(rise, lambda now: now[1].nodes.ravel()[0] != spare, start)[0]


def stretch_above(tree: GrowingTree, path: Path) -> Path:
    """Return the next stretch of a path, toward the root."""
    top, spare = path.nodes.ravel()[-1], spare_row(tree)
    above = jnp.where((top == Tree.ROOT) | (top == spare), spare, read(tree.parent, top))
    return stretch(tree, above, jnp.maximum(read(tree.action, top), 0))


def stretch(tree: GrowingTree, node: Array, action: Array) -> Path:
    """Return an edge, with as many of those above it as are worked on at once."""
    if tree.ancestors is None:
        return Path(node, action)
    above = jnp.where(node == spare_row(tree), _nowhere(tree), read(tree.ancestors, node))
    return Path.of(tree, jnp.append(Path(node, action).numbers(tree), above))


def _nowhere(tree: Tree) -> int:
    return spare_row(tree) * tree.children.shape[1]


def with_ancestors(tree: GrowingTree, levels: int, fresh: bool) -> GrowingTree:
    """Return the tree with a table of the edges above each node. A `fresh` one has only a root."""
    rows = jnp.arange(len(tree.parent), dtype=jnp.int32)
    if fresh:
        return tree.replace(ancestors=jnp.full((len(rows), levels - 1), _nowhere(tree), jnp.int32))
    inner = (rows > Tree.ROOT) & (rows < tree.size)
    into = jnp.where(inner, Path(tree.parent, tree.action).numbers(tree), _nowhere(tree))
    above = lax.scan(
        lambda at, _: (Path.of(tree, into[at]).nodes, into[at]), rows, length=levels - 1
    )
    return tree.replace(ancestors=above[1].T)


def extended(tree: GrowingTree, edge: Edge, row: Int[Array, "*leaves"]) -> GrowingTree:
    """Note the ancestors of a new node, or of several."""
    if tree.ancestors is None:
        return tree

    def above(node: Array, action: Array) -> Array:
        return stretch(tree, node, action).numbers(tree)[:-1]

    found = (jax.vmap(above) if row.ndim else above)(edge.node, edge.action)
    return tree.replace(ancestors=write(tree.ancestors, found, row))


def own_share(
    returns: Float[Array, "*levels players"], players: Int[Array, "*levels"]
) -> Float[Array, "*levels"]:
    """Return each level's return for the player who moves there."""
    return jnp.where(np.arange(returns.shape[-1]) == players[..., None], returns, 0.0).sum(-1)


def returns_along(
    below: Float[Array, " players"], rewards: Float[Array, "*levels players"], discount: ArrayLike
) -> tuple[Float[Array, "*levels players"], Float[Array, " players"]]:
    """Return what follows each edge of a stretch, and what follows the edge above them.

    `below` follows the first edge, and `rewards` were paid on the way into each edge's node.
    `discount` is one number, or one for each of those steps.
    """
    if rewards.ndim == 1:
        return below, rewards + discount * below
    terms = jnp.concatenate([below[None], rewards])
    delays = (jnp.arange(len(terms))[:, None] - jnp.arange(len(terms)))[..., None]
    if jnp.ndim(discount):
        weights = jnp.cumprod(jnp.where(delays > 0, jnp.append(1.0, discount)[:, None, None], 1), 0)
    else:
        weights = jnp.float32(discount) ** jnp.float32(delays)
    sums = jnp.where(delays >= 0, weights * terms, 0.0).sum(1)
    return sums[:-1], sums[-1]
