"""Several leaves a round, so that one tree gives its evaluator a batch.

A leaf that waits for its value counts as a loss along its path, which turns the next selection
elsewhere (Chaslot, Winands and van den Herik, 2008).
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.evaluators import evaluate
from jaxai.search.tree import Tree
from jaxai.search.tree_search import exits, nodes, paths, phases
from jaxai.search.tree_search.chance import Drawn
from jaxai.search.tree_search.nodes import Edge, GrowingTree
from jaxai.search.tree_search.paths import Path
from jaxai.search.tree_search.phases import Search

Count = Int[Array, ""]
Flag = Bool[Array, ""]


def grow(search: Search, tree: GrowingTree, first: Count, last: Count, leaves: int) -> GrowingTree:
    """Do what `phases.grow` does, with up to so many simulations at a time."""
    env, slots = search.env, jnp.arange(leaves, dtype=jnp.int32)
    Loop = tuple[Count, Flag, GrowingTree]

    def play_round(loop: Loop) -> Loop:
        count, wanted, tree = loop
        keys = jax.vmap(prng.subkey, (None, 0))(prng.subkey(search.key, count, phases.ROUND), slots)

        def choose(now: Loop, key: PRNGKeyArray) -> tuple[Loop, Any]:
            count, wanted, tree = now
            wanted &= count < last
            root_action = search.selection.root_action(tree, count)
            if root_action is not None:  # Gumbel's halving needs an action's last result
                wanted &= _pending(tree, Tree.ROOT, root_action) == 0
            edge, drawn = phases.select(search, key, tree, root_action)
            tree = _add_pending(search, key, tree, edge, wanted, 1)
            # A leaf that is reached again gets one more loss, and no second simulation.
            counted = wanted & ((edge.child >= 0) | (_pending(tree, edge.node, edge.action) == 1))
            return (count + counted, wanted, tree), (edge, drawn, wanted, counted)

        def judge(key: PRNGKeyArray, edge: Edge, drawn: Drawn | None) -> Any:
            step, hashes = phases.step_along(search, tree, edge, drawn)
            own_key = prng.subkey(key, 0, phases.SIMULATION)
            return step, hashes, evaluate(env, own_key, step[0], search.evaluator, search.discount)

        def finish(tree: GrowingTree, slot: Any) -> tuple[GrowingTree, None]:
            key, (edge, _, marked, counted), (step, hashes, judgement) = slot
            latest = read_before_writing(tree.children, edge.node, edge.action)
            edge = edge._replace(child=jnp.where(counted, edge.child, latest))
            tree, leaf = nodes.attach(env, tree, edge, step, counted, hashes)
            tree = phases.keep(env, tree, leaf, judgement, counted)
            tree = phases.backpropagate(search, key, tree, edge, leaf, judgement[1], counted)
            return _add_pending(search, key, tree, edge, marked, -1), None

        (count, _, tree), chosen = lax.scan(choose, (count, wanted, tree), keys)
        judged = jax.vmap(judge)(keys, *chosen[:2])
        tree, _ = lax.scan(finish, tree, (keys, chosen, judged))
        return count, wanted & (count < last) & phases.is_open(env, tree), tree

    start = (first, (first < last) & phases.is_open(env, tree), tree)
    return loops.repeat(play_round, lambda loop: loop[1], start, usual_turns=1)[2]


def with_pending(search: Search, tree: GrowingTree) -> GrowingTree:
    """Return the tree with no leaf waiting."""
    loss = jnp.float32(search.env.return_range[0])
    return tree.replace(pending=jnp.zeros_like(tree.visits), loss=loss)


def _pending(tree: GrowingTree, node: Any, action: Array) -> Count:
    assert tree.pending is not None
    return read(tree.pending, node, action)


def _add_pending(
    search: Search, key: PRNGKeyArray, tree: GrowingTree, edge: Edge, wanted: Flag, change: int
) -> GrowingTree:
    def add(tree: GrowingTree, path: Path, _: None) -> tuple[GrowingTree, None]:
        assert tree.pending is not None
        tree = tree.replace(pending=write(tree.pending, _pending(tree, *path) + change, *path))
        return exits.renewed(key, tree, search.selection, path), None

    return paths.climb(tree, edge, wanted, add, None)
