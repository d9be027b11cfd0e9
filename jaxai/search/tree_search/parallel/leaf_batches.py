"""Virtual loss with no loop over a round's leaves, for an accelerator.

The leaves go down together, a level at a time. Each action is scored after 0, 1, 2... virtual
losses, and the n-th leaf at a node takes the n-th highest of those scores. That is what choosing in
turn gives, if a score falls with each loss and depends on no other action's losses.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read
from jaxai.search.evaluators import evaluate
from jaxai.search.policies import PUCT, UCB1
from jaxai.search.tree import Tree
from jaxai.search.tree_search import nodes, paths, phases
from jaxai.search.tree_search.nodes import Edge, GrowingTree, Leaf
from jaxai.search.tree_search.paths import Path
from jaxai.search.tree_search.phases import Search

_MOST_SCORES = 1 << 22  # at a level

Count = Int[Array, ""]
Flags = Bool[Array, " leaves"]
Loop = tuple[Count, Bool[Array, ""], GrowingTree]


class _Descent(NamedTuple):
    edges: Edge
    going: Flags


def suits(search: Search, tree: GrowingTree, leaves: int) -> bool:
    """Return whether the search is on an accelerator, and needs none of what this leaves out."""
    scored_apart = type(search.selection.tree_policy) in (UCB1, PUCT)
    fits = leaves**2 * tree.children.shape[1] <= _MOST_SCORES
    return tree.exits is not None and scored_apart and fits


def grow(search: Search, tree: GrowingTree, first: Count, last: Count, leaves: int) -> GrowingTree:
    """Do what `phases.grow` does, with up to so many simulations at a time."""
    env = search.env

    def judge(tree: GrowingTree, key: PRNGKeyArray, edge: Edge) -> Any:
        step, _ = phases.step_along(search, tree, edge, None)
        return step, evaluate(env, key, step[0], search.evaluator, search.discount)

    def play_round(loop: Loop) -> Loop:
        count, _, tree = loop
        edges = _select(search, prng.subkey(search.key, count, phases.ROUND), tree, leaves)
        counted = (edges.child >= 0) | (_equals_before(Path(*edges[:2]).numbers(tree)) == 0)
        counted &= count + jnp.cumsum(counted) <= last
        keys = prng.item_keys(prng.subkey(search.key, count, phases.SIMULATION), leaves)
        steps, judgements = jax.vmap(judge, (None, 0, 0))(tree, keys, edges)
        tree, new = nodes.attach_all(env, tree, edges, steps, counted)
        tree = phases.keep(env, paths.extended(tree, edges, new.row), new, judgements, counted)
        tree = _backpropagate(search, tree, edges, new, judgements[1], counted)
        count += counted.sum(dtype=jnp.int32)
        return count, count < last, tree

    start = (first, first < last, tree.replace(exits=None, pending=None))
    grown = loops.repeat(play_round, lambda loop: loop[1], start, usual_turns=1)[2]
    return grown.replace(exits=tree.exits, pending=tree.pending)


def _select(search: Search, key: PRNGKeyArray, tree: GrowingTree, leaves: int) -> Edge:
    def choose(node: Count, rank: Count, others: Count) -> Count:
        edges = search.selection.as_scored(tree, node, tree.edges(node))
        edges = edges._replace(trials=edges.trials + others // 2)
        rule: Any = search.selection.tree_policy

        def after(losses: Count) -> Float[Array, " actions"]:
            scores = rule(nodes.with_losses(edges, losses), key)
            return jnp.where(edges.legal, jnp.nan_to_num(scores, nan=-jnp.inf), -jnp.inf)

        scores = jax.vmap(after)(jnp.arange(leaves, dtype=jnp.int32))
        actions = lax.broadcasted_iota(jnp.int32, scores.shape, 1).ravel()
        ties = prng.bits(prng.subkey(key, node), actions)
        return lax.sort((-scores.ravel(), ties, actions), num_keys=2)[2][rank]

    def descend(now: _Descent) -> _Descent:
        node = jnp.where(now.going, now.edges.child, nodes.spare_row(tree))
        others = (node[:, None] == node).sum(1, dtype=jnp.int32) - 1
        action = jax.vmap(choose)(node, _equals_before(node), others)
        child = read(tree.children, node, action)
        inside = (child >= 0) & (read(tree.player, jnp.maximum(child, 0)) != Tree.NONE)
        edges = jax.tree.map(
            lambda new, old: jnp.where(now.going, new, old), Edge(node, action, child), now.edges
        )
        return _Descent(edges, now.going & inside)

    root = jnp.full(leaves, Tree.ROOT, jnp.int32)
    start = _Descent(Edge(root, root, root), jnp.ones(leaves, bool))
    return loops.repeat(descend, lambda now: now.going.any(), start, usual_turns=4).edges


def _equals_before(numbers: Int[Array, " leaves"]) -> Int[Array, " leaves"]:
    return jnp.tril(numbers[:, None] == numbers, -1).sum(1, dtype=jnp.int32)


def _backpropagate(
    search: Search,
    tree: GrowingTree,
    edges: Edge,
    leaves: Leaf,
    returns: Float[Array, "leaves players"],
    counted: Flags,
) -> GrowingTree:
    spare = nodes.spare_row(tree)

    def rise(now: tuple[GrowingTree, Path, Array]) -> tuple[GrowingTree, Path, Array]:
        tree, path, below = now
        along, above = jax.vmap(paths.returns_along, (0, 0, None))(
            below, read(tree.rewards, path.nodes), search.discount
        )
        own = paths.own_share(along, read(tree.player, path.nodes))
        visits = tree.visits.at[path].add(1, mode="promise_in_bounds")
        change = (own - read(tree.values, *path)) / read(visits, *path)
        values = tree.values.at[path].add(change, mode="promise_in_bounds")
        path = jax.vmap(paths.stretch_above, (None, 0))(tree, path)
        return tree.replace(visits=visits, values=values), path, above

    lowest = jnp.where(counted, edges.node, spare)
    path = jax.vmap(paths.stretch, (None, 0, 0))(tree, lowest, edges.action)
    start = (tree, path, leaves.rewards + search.discount * returns)
    return loops.mostly_once(rise, lambda now: (now[1].nodes[:, 0] != spare).any(), start)[0]
