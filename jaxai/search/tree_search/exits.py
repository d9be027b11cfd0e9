"""Selection with no loop: each node remembers the edge at which its best line leaves the tree.

A tree policy reads one node's statistics alone, and a simulation changes only those on its path. So
the choices can be made ahead, as that path is backed up, and the next selection is one read.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from jaxai.core.execution import prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.tree import Tree
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.nodes import Edge, GrowingTree, chain_ends, spare_row
from jaxai.search.tree_search.paths import Path


def select(tree: GrowingTree, root_action: Int[Array, ""] | None) -> Edge:
    """Return the edge that following the tree policy would end at."""
    assert tree.exits is not None
    number = read(tree.exits, Tree.ROOT)
    if root_action is not None:
        number = _exit_by(tree, Path(jnp.int32(Tree.ROOT), root_action))
    node, action = Path.of(tree, number)
    return Edge(node, action, read_before_writing(tree.children, node, action))


def with_exits(
    key: PRNGKeyArray, tree: GrowingTree, selection: ActionSelection, fresh: bool
) -> GrowingTree:
    """Return the tree with the exit of each node. A `fresh` one has only a root."""
    rows = jnp.arange(1 if fresh else len(tree.parent), dtype=jnp.int32)
    best = _choices(key, tree, selection, rows)
    child = read(tree.children, *best)
    inside = (rows < tree.size) & (child >= 0)
    into = jnp.maximum(Path(tree.parent[rows], tree.action[rows]).numbers(tree), 0)
    own = jnp.where(tree.player[rows] == Tree.NONE, into, best.numbers(tree))
    exits = own if fresh else own[chain_ends(jnp.where(inside, child, rows))]
    return tree.replace(exits=jnp.pad(exits, (0, len(tree.parent) - len(rows))))


def renewed(
    key: PRNGKeyArray, tree: GrowingTree, selection: ActionSelection, path: Path
) -> GrowingTree:
    """Choose again at each node of a stretch, and at the one below it, which may be new."""
    if tree.exits is None:
        return tree
    child = read(tree.children, path.nodes[0], path.actions[0])
    nodes = jnp.append(jnp.where(child >= 0, child, spare_row(tree)), path.nodes)
    best, levels = _choices(key, tree, selection, nodes), jnp.arange(len(nodes), dtype=jnp.int32)
    # Where the game is over or the tree is full, a line ends at the edge above.
    ends = (child < 0) | (read(tree.player, nodes[0]) == Tree.NONE)
    exits = jnp.where(ends & (levels == 0), path.numbers(tree)[0], _exit_by(tree, best))
    # A node that stays on the path shares the exit of the nearest one below that turns off it.
    turns_off = (best.actions != jnp.append(0, path.actions)) & (levels <= levels[:, None])
    exits = read(exits, jnp.where(turns_off, levels, 0).max(1))
    return tree.replace(exits=write(tree.exits, exits, nodes))


def _choices(
    key: PRNGKeyArray, tree: GrowingTree, selection: ActionSelection, nodes: Int[Array, " count"]
) -> Path:
    def choose(node: Array) -> Array:
        edges = tree.edges(node)
        return selection.choose(tree, node, edges, prng.subkey(key, node), prng.bits(key, node))

    return Path(nodes, jax.vmap(choose)(nodes))


def _exit_by(tree: GrowingTree, edges: Path) -> Int[Array, "*levels"]:
    assert tree.exits is not None
    child = read(tree.children, *edges)
    return jnp.where(child >= 0, read(tree.exits, jnp.maximum(child, 0)), edges.numbers(tree))
