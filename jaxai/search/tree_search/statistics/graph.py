"""Graph search: all the move orders that reach a position share one node.

Visits are counted on edges, and a node's value is worked out afresh from its children's, weighted
by those visits. A running mean would be unsound, since a child also learns from its other parents
(David Wu, "Monte-Carlo Graph Search from First Principles", in KataGo's documents).
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.environment import Environment, State
from jaxai.core.errors import InputError, quote
from jaxai.core.execution import loops, packing, prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.evaluators import Returns
from jaxai.search.hashes import state_hash
from jaxai.search.tree import Tree
from jaxai.search.tree_search import nodes, solver
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.nodes import Edge, GrowingTree, Leaf, spare_row
from jaxai.search.tree_search.paths import Path, own_share

Index = Int[Array, ""]
Flag = Bool[Array, ""]

_ROUNDING = 1e-5


class Graph(GrowingTree):
    """A tree in which a node may have several parents. `parent` holds the first.

    Attributes:
        returns: Each player's return from a node on.
        first_returns: The evaluator's answer there.
        paid: An edge's rewards. If there was no room for its child, its mean returns.
        repetitions: How many of an edge's visits closed a cycle that pays nothing. Each counts as
            a draw, since values that came only from each other could be anything.
        buckets: The latest node of each hash, as the head of a list.
        chain: The node before it with the same hash, or `NONE`.
        last_entered: The last simulation to pass through a node, which shows a cycle.
        path: The edges of this simulation, from the root.
        depth: How many they are.
    """

    _: dataclasses.KW_ONLY
    returns: Float[Array, "nodes players"]
    first_returns: Float[Array, "nodes players"]
    paid: Float[Array, "nodes actions players"]
    repetitions: Int[Array, "nodes actions"]
    buckets: Int[Array, " nodes"]
    chain: Int[Array, " nodes"]
    last_entered: Int[Array, " nodes"]
    path: Int[Array, "nodes 2"]
    depth: Index


def begin(env: Environment, tree: GrowingTree) -> Graph:
    """Return a graph, from a tree that has only a root."""
    none, zeros = jnp.full_like(tree.parent, Tree.NONE), jnp.zeros_like(tree.rewards)
    return Graph(
        **nodes.tables_of(tree),
        returns=zeros,
        first_returns=zeros,
        paid=jnp.zeros((*tree.values.shape, env.num_players), jnp.float32),
        repetitions=jnp.zeros_like(tree.visits),
        buckets=write(none, Tree.ROOT, _bucket(env, tree, tree.state())),
        chain=none,
        last_entered=none,
        path=jnp.zeros((len(none), 2), jnp.int32),
        depth=jnp.int32(0),
    )


class _Walk(NamedTuple):
    graph: Graph
    edge: Edge
    going: Flag


def reach_leaf(
    env: Environment,
    key: PRNGKeyArray,
    graph: Graph,
    selection: ActionSelection,
    root_action: Index | None,
    discount: ArrayLike,
    simulation: Index,
    wanted: Flag,
) -> tuple[Graph, Edge, Leaf]:
    """Go down to a position that is new, has a known result, or is already on the path."""
    spare = spare_row(graph)

    def can_enter(graph: Graph, child: Index) -> Flag:
        at = jnp.maximum(child, 0)
        is_open = read(graph.player, at) != Tree.NONE
        is_open &= read(graph.last_entered, at) != simulation
        if graph.exact_returns is not None:
            is_open &= jnp.isnan(read(graph.exact_returns, at, 0))
        return (child >= 0) & is_open

    def descend(walk: _Walk) -> _Walk:
        graph, last, going = walk
        node, depth = jnp.where(going, last.child, spare), graph.depth
        graph = _refreshed(env, graph, node, discount)
        choice_key, bits = prng.subkey(key, depth), prng.bits(key, depth)
        action = selection.choose(graph, node, graph.edges(node), choice_key, bits)
        action = action if root_action is None else jnp.where(depth == 0, root_action, action)
        graph = graph.replace(
            last_entered=write(graph.last_entered, simulation, node),
            path=write(graph.path, jnp.stack([node, action]), jnp.where(going, depth, spare)),
            depth=depth + going,
        )
        edge = pytrees.where(going, Edge(node, action, read(graph.children, node, action)), last)
        return _Walk(graph, edge, going & can_enter(graph, edge.child))

    def cross(now: tuple[_Walk, nodes.Step]) -> tuple[_Walk, nodes.Step]:
        """Leave the known edges, and if that leads to a known position, link to it."""
        graph, edge, _ = lax.while_loop(lambda walk: loops.any_item(walk.going), descend, now[0])
        state = packing.unpack(read_before_writing(graph.states, edge.node))
        after, rewards = env.transition(state, edge.action, None)
        step = pytrees.strongly_typed(after), jnp.asarray(rewards, jnp.float32)
        known = jnp.where(now[0].going & (edge.child < 0), _find(env, graph, step[0]), Tree.NONE)
        above = jnp.where(known >= 0, edge.node, spare)
        graph = graph.replace(
            children=write(graph.children, known, above, edge.action),
            paid=write(graph.paid, step[1], above, edge.action),
        )
        edge = edge._replace(child=jnp.maximum(edge.child, known))
        return _Walk(graph, edge, can_enter(graph, known)), step

    root = jnp.int32(Tree.ROOT)
    walk = _Walk(graph.replace(depth=jnp.int32(0)), Edge(root, root, root), wanted)
    start = (walk, (graph.state(), read(graph.rewards, Tree.ROOT)))
    (graph, edge, _), step = lax.while_loop(lambda now: loops.any_item(now[0].going), cross, start)
    graph, leaf = nodes.attach(env, graph, edge, step, wanted)
    bucket = jnp.where(leaf.row == spare, spare, _bucket(env, graph, leaf.state))
    return _filed(graph, leaf.row, bucket), edge, leaf


def _filed(graph: Graph, node: Index, bucket: Index) -> Graph:
    """Put a node at the head of a bucket's list."""
    # The write takes its place from the read, and so comes after it.
    at, head = loops.barrier(lambda: (bucket, read(graph.buckets, bucket)), bucket >= 0)
    return graph.replace(
        chain=write(graph.chain, head, node), buckets=write(graph.buckets, node, at)
    )


def backpropagate(
    env: Environment,
    graph: Graph,
    edge: Edge,
    leaf: Leaf,
    returns: Returns,
    discount: ArrayLike,
    wanted: Flag,
) -> Graph:
    """Count a visit on each edge of the path, from the last, and work out its node again."""
    spare = spare_row(graph)
    above = jnp.where(wanted & (edge.child < 0), edge.node, spare)
    old, count = read(graph.paid, above, edge.action), read(graph.visits, above, edge.action) + 1
    mean = old + (leaf.rewards + discount * returns - old) / count
    paid = jnp.where(leaf.row == spare, mean, leaf.rewards)
    graph = graph.replace(
        paid=write(graph.paid, paid, above, edge.action),
        returns=write(graph.returns, returns, leaf.row),
        first_returns=write(graph.first_returns, returns, leaf.row),
    )
    if graph.exact_returns is not None:
        proof = jnp.where(env.done(leaf.state), jnp.zeros_like(returns), jnp.nan)
        graph = graph.replace(exact_returns=write(graph.exact_returns, proof, leaf.row))

    at = jnp.where(wanted & _repeats_for_nothing(graph, edge, discount), edge.node, spare)
    repeated = read(graph.repetitions, at, edge.action) + 1
    graph = graph.replace(repetitions=write(graph.repetitions, repeated, at, edge.action))

    def rise(graph: Graph) -> Graph:
        depth = jnp.maximum(graph.depth - 1, 0)
        node, action = read(graph.path, depth)
        path = Path(jnp.where(graph.depth > 0, node, spare), action)
        visits = write(graph.visits, read(graph.visits, *path) + 1, *path)
        return _refreshed(env, graph.replace(visits=visits, depth=depth), path.nodes, discount)

    return lax.while_loop(lambda graph: loops.any_item(graph.depth > 0), rise, graph)


def _repeats_for_nothing(graph: Graph, edge: Edge, discount: ArrayLike) -> Flag:
    """Return whether the last edge closes a cycle that would pay nothing if it went on for ever."""

    def add(now: tuple[Index, Flag, Array, Array]) -> tuple[Index, Flag, Array, Array]:
        depth, _, total, size = now
        node, action = read(graph.path, jnp.maximum(depth, 0))
        paid = read(graph.paid, node, action)
        return depth - 1, (node != edge.child) & (depth > 0), total + paid, size + abs(paid)

    entered = read(graph.last_entered, jnp.maximum(edge.child, 0))
    closes = (edge.child >= 0) & (entered == read(graph.last_entered, Tree.ROOT))
    zeros = jnp.zeros(graph.paid.shape[-1], jnp.float32)
    start = (graph.depth - 1, closes, zeros, zeros)
    *_, total, size = lax.while_loop(lambda now: now[1], add, start)
    # Under a discount, rewards of opposite signs don't cancel.
    return closes & jnp.where(discount == 1, abs(total) <= _ROUNDING * size, size == 0).all()


def _refreshed(env: Environment, graph: Graph, node: Index, discount: ArrayLike) -> Graph:
    """Bring a node's values up to date with its children's."""
    tables = (graph.children, graph.visits, graph.repetitions)
    children, visits, repetitions = read_before_writing(tables, node)
    linked, rows = children >= 0, jnp.maximum(children, 0)
    going_on = 1 - repetitions / jnp.maximum(visits, 1)
    if graph.exact_returns is not None:
        going_on = jnp.where(jnp.isnan(read(graph.exact_returns, rows)[:, 0]), going_on, 1.0)
    below = jnp.where(linked[:, None], going_on[:, None] * read(graph.returns, rows), 0.0)
    payoffs = jnp.where(visits[:, None] > 0, read(graph.paid, node) + discount * below, 0.0)
    values = own_share(payoffs, read(graph.player, node))
    total = read(graph.first_returns, node) + (visits[:, None] * payoffs).sum(0)
    returns = total / jnp.maximum(visits.sum() + (node != Tree.ROOT), 1)  # the root has no first
    graph = graph.replace(values=write(graph.values, values, node))
    if graph.solved is not None and graph.exact_returns is not None:
        proofs = graph.exact_returns
        solved = linked & ~jnp.isnan(read(proofs, rows)[:, 0])
        graph = graph.replace(solved=write(graph.solved, solved, node))
        settled = solver.is_settled(env, graph, node)
        best = jnp.where(solved, values, -jnp.inf).argmax()
        returns = jnp.where(settled, read(payoffs, best), returns)
        proof = jnp.where(settled, returns, jnp.nan)
        graph = graph.replace(exact_returns=write(proofs, proof, node))
    return graph.replace(returns=write(graph.returns, returns, node))


def _find(env: Environment, graph: Graph, state: State) -> Index:
    """Return a position's node, or `NONE`. Positions are compared whole, so hashes may collide."""
    sought = jax.tree.leaves(_position(env, state))

    def differs(node: Index) -> Flag:
        held = jax.tree.leaves(_position(env, graph.state(jnp.maximum(node, 0))))
        pairs = zip(held, sought, strict=True)
        unequal = [((a != b) & ((a == a) | (b == b))).any() for a, b in pairs]  # NaN is like NaN
        return (node >= 0) & jnp.stack(unequal).any()

    first = read(graph.buckets, _bucket(env, graph, state))
    return lax.while_loop(differs, lambda node: read(graph.chain, jnp.maximum(node, 0)), first)


def _bucket(env: Environment, tree: Tree, state: State) -> Index:
    return (state_hash(_position(env, state)) % jnp.uint32(spare_row(tree))).astype(jnp.int32)


def _position(env: Environment, state: State) -> PyTree:
    if (own := getattr(env, "transposition_key", None)) is None:
        return jax.tree.map(jnp.asarray, state)
    leaves = jax.tree.leaves(key := own(state))
    if not leaves or any(isinstance(leaf, str | bytes) for leaf in leaves):
        raise InputError(f"{env.name}.transposition_key gives {quote(key)}. Return arrays.")
    return list(map(jnp.asarray, [*leaves, env.player(state)]))
