"""Writing nodes into a tree.

A tree has a spare last row. Under `vmap`, an item with nothing to write uses that row, so nothing
has to select between two whole trees.
"""

import dataclasses
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from jaxai.core.environment import Environment, Rewards, State, one_state
from jaxai.core.execution import packing
from jaxai.core.execution.devices import require_memory
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.policies import Edges
from jaxai.search.tree import Tree

Hashes = UInt32[Array, "2"]
Step = tuple[State, Rewards]
AnyTree = TypeVar("AnyTree", bound=Tree)


class GrowingTree(Tree):
    """A tree with the tables that only its search needs. Its states may be packed.

    Edges are numbered as in `paths`.

    Attributes:
        ancestors: The edges above each node, if a path is backed up several levels at once.
        exits: The edge at which each node's best line leaves the tree, if that can be known ahead.
        pending: With several leaves a round, how many of those that wait are below each action.
        discounts: For a learned model, the discount of the step to each node.
    """

    ancestors: Int[Array, "nodes levels"] | None = None
    exits: Int[Array, " nodes"] | None = None
    pending: Int[Array, "nodes actions"] | None = None
    discounts: Float[Array, " nodes"] | None = None

    @classmethod
    def of(cls, tree: Tree) -> "GrowingTree":
        """Return a tree with none of these tables yet."""
        return cls(
            **tables_of(tree) | {"states": packing.as_records(tree.states, tree.parent.shape)}
        )

    def plain(self) -> Tree:
        """Return the tree without them."""
        return Tree(**tables_of(self) | {"states": packing.unpack(self.states)})

    def state(self, node: ArrayLike = Tree.ROOT) -> State:
        return packing.unpack(super().state(node))

    def entries(self, node: ArrayLike, action: ArrayLike) -> Int[Array, ""]:
        """Return how many simulations have taken an action, those that still wait included."""
        waiting = 0 if self.pending is None else read(self.pending, node, action)
        return read(self.visits, node, action) + waiting

    def edges(self, node: ArrayLike = Tree.ROOT) -> Edges:
        """Return a node's statistics. Each leaf that waits counts as its worst mean return."""
        edges = super().edges(node)
        if self.pending is None:
            return edges
        pending = read(self.pending, node)
        return with_losses(edges, pending)._replace(trials=edges.trials + pending.sum())


def with_losses(edges: Edges, counts: Int[Array, "*actions"]) -> Edges:
    """Return the statistics after more visits, each of which paid the node's worst mean return."""
    visits, loss = edges.visits + counts, jnp.nanmin(edges.values)
    values = edges.values + (loss - edges.values) * counts / jnp.maximum(visits, 1)
    return edges._replace(visits=visits, values=jnp.where(counts > 0, values, edges.values))


def tables_of(tree: Tree) -> dict[str, Any]:
    """Return the fields that any tree has."""
    return {field.name: getattr(tree, field.name) for field in dataclasses.fields(Tree)}


class Edge(NamedTuple):
    """An action at a node, and the child that it leads to, if that is in the tree."""

    node: Int[Array, ""]
    action: Int[Array, ""]
    child: Int[Array, ""]


class Leaf(NamedTuple):
    """The state beyond an edge, the rewards paid on the way, and the row that it was put in."""

    state: State
    rewards: Rewards
    row: Int[Array, ""]


def spare_row(tree: Tree) -> int:
    """Return the row that takes the writes that aren't meant."""
    return len(tree.parent) - 1


def rooted_at(env: Environment, state: State, capacity: int, extras: set[str]) -> Tree:
    """Return a tree that holds only its root. `extras` names the optional tables that it needs."""

    def table(*shape: int, dtype: jnp.dtype | type = jnp.int32) -> Array:
        return jnp.zeros((capacity + 1, *shape), dtype)

    actions, players = len(env.actions), env.num_players
    own_actions = round(actions ** (1 / players))  # if these are joint ones
    optional: dict[str, tuple[tuple[int, ...], type, float]] = {  # a row's shape, type and value
        "priors": ((actions,), jnp.float32, 0),
        "sibling": ((), jnp.int32, Tree.NONE),
        "outcome_hashes": ((2,), jnp.uint32, 0),
        "trials": ((actions,), jnp.int32, 0),
        "estimates": ((), jnp.float32, 0),
        "solved": ((actions,), bool, 0),
        "exact_returns": ((players,), jnp.float32, jnp.nan),
        "payoffs": ((actions, players), jnp.float32, 0),
        "regrets": ((players, own_actions), jnp.float32, 0),
        "strategies": ((players, own_actions), jnp.float32, 0),
        "amaf_visits": ((actions,), jnp.int32, 0),
        "amaf_values": ((actions,), jnp.float32, 0),
    }
    tables: dict[str, Any] = {
        name: jnp.full((capacity + 1, *shape), value, dtype) if name in extras else None
        for name, (shape, dtype, value) in optional.items()
    }
    empty = Tree(
        size=jnp.int32(1),
        children=table(actions),
        visits=table(actions),
        values=table(actions, dtype=jnp.float32),
        parent=table(),
        action=table(),
        player=table(),
        rewards=table(env.num_players, dtype=jnp.float32),
        states=jax.tree.map(lambda leaf: table(*leaf.shape, dtype=leaf.dtype), state),
        faults=None,
        **tables,
    )
    none = jnp.int32(Tree.NONE)
    root = Leaf(state, jnp.zeros(env.num_players, jnp.float32), jnp.int32(Tree.ROOT))
    return _write_row(env, empty, Edge(none, none, none), root)


def attach(
    env: Environment,
    tree: AnyTree,
    edge: Edge,
    step: tuple[State, ArrayLike],
    wanted: Bool[Array, ""],
    outcome_hashes: Hashes | None = None,
) -> tuple[AnyTree, Leaf]:
    """Add what a step along an edge gave as a node, if it is new and there is room."""
    adding = wanted & (edge.child < 0) & (tree.size < spare_row(tree))
    row = jnp.where(adding, tree.size, spare_row(tree))
    leaf = Leaf(step[0], jnp.asarray(step[1], jnp.float32), row)
    tree = _write_row(env, tree, edge, leaf)
    above, link = jnp.where(adding, edge.node, row), row
    if tree.sibling is not None:
        latest = read_before_writing(tree.children, above, edge.action)
        link = jnp.where(adding, row, latest)  # so that the write waits for the read
        tree = tree.replace(sibling=write(tree.sibling, jnp.maximum(latest, Tree.NONE), row))
    if tree.outcome_hashes is not None and outcome_hashes is not None:
        tree = tree.replace(outcome_hashes=write(tree.outcome_hashes, outcome_hashes, row))
    children = write(tree.children, link, above, edge.action)
    return tree.replace(children=children, size=tree.size + adding), leaf


def attach_all(
    env: Environment, tree: AnyTree, edges: Edge, steps: Step, wanted: Bool[Array, " leaves"]
) -> tuple[AnyTree, Leaf]:
    """Do what `attach` does, for several different edges in a game without chance."""
    adding, spare = wanted & (edges.child < 0), spare_row(tree)
    rows = jnp.minimum(tree.size + jnp.cumsum(adding, dtype=jnp.int32) - 1, spare)
    rows = jnp.where(adding, rows, spare)
    leaves = Leaf(steps[0], jnp.asarray(steps[1], jnp.float32), rows)
    tree = _write_row(env, tree, edges, leaves)
    children = write(tree.children, rows, jnp.where(rows < spare, edges.node, spare), edges.action)
    size = tree.size + (rows < spare).sum(dtype=jnp.int32)
    return tree.replace(children=children, size=size), leaves


def _write_row(env: Environment, tree: AnyTree, edge: Edge, leaf: Leaf) -> AnyTree:
    def put(table: Array, value: ArrayLike) -> Array:
        return write(table, value, leaf.row)

    def entries(state: State) -> tuple[Array, Array, State]:
        over = env.done(state)
        children = jnp.where(env.legal(state) & ~over, Tree.UNEXPANDED, Tree.ILLEGAL)
        player = jnp.where(over, Tree.NONE, jnp.int32(env.player(state)))
        return children, player, packing.row_for(tree.states, state)

    children, player, state = (jax.vmap(entries) if leaf.row.ndim else entries)(leaf.state)
    return tree.replace(
        children=put(tree.children, children),
        parent=put(tree.parent, edge.node),
        action=put(tree.action, edge.action),
        player=put(tree.player, player),
        rewards=put(tree.rewards, leaf.rewards),
        states=jax.tree.map(put, tree.states, state),
    )


def chain_ends(links: Int[Array, " nodes"]) -> Int[Array, " nodes"]:
    """Return where each chain of links ends, by doubling their reach."""
    return jax.lax.fori_loop(0, len(links).bit_length(), lambda _, reach: reach[reach], links)


def require_room(env: Environment, capacity: int, trees: int, entries: int | None = None) -> None:
    """Refuse trees that wouldn't fit in half of a device's memory. A node has so many `entries`."""
    state = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(one_state(env)))
    node = state + 4 * ((entries or 5 * len(env.actions)) + 2 * env.num_players + 7)
    holder = f"{trees} tree(s) of {capacity:,} nodes, with room to work on them,"
    others = ", or fewer at once, or leave keep_tree off" * (trees > 1)
    require_memory(2 * trees * capacity * node, holder, f"Ask for smaller trees{others}")
