"""The four phases of Monte-Carlo tree search, and the loop that repeats them.

All of it is written for one tree. A loop that writes to the tree asks `any_item` whether to go on,
so that `vmap` never selects over a tree. A feature that is off leaves no trace in the program.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import Environment
from jaxai.core.execution import loops, packing, prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search import evaluators
from jaxai.search.evaluators import Evaluator, Played, Priors, PriorsAndValue, Returns, Rollouts
from jaxai.search.faults import Faults
from jaxai.search.tree import Tree
from jaxai.search.tree_search import exits, information_sets, nodes, paths, solver
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.chance import Chance, Drawn
from jaxai.search.tree_search.nodes import AnyTree, Edge, GrowingTree, Leaf
from jaxai.search.tree_search.paths import Path
from jaxai.search.tree_search.statistics import decoupled, graph, rave

SELECTION, SIMULATION, ROOT_VALUE, ACTION_SELECTION, CHANCE, ROOT_WORLD, ROUND, _START = range(8)
NOISE, CONTROLS, SEAT = 9, 10, 11

Judgement = tuple[Priors, Returns, Faults]


class Search(NamedTuple):
    """What stays the same while a tree grows. `usual_count` is the budget, if that is static."""

    env: Environment
    key: PRNGKeyArray
    selection: ActionSelection
    evaluator: Evaluator | PriorsAndValue
    discount: ArrayLike
    chance: Chance | None
    max_outcomes: int
    usual_count: int | None


def begin(search: Search, start: Tree, fresh: bool) -> GrowingTree:
    """Add the tables that shorten the phases on this device. A `fresh` tree has only a root."""
    tree, (rows, actions) = GrowingTree.of(start), start.children.shape
    levels = loops.levels_a_turn(rows - 1, actions) if rows * actions < 2**31 else 1
    # With these tables, a node's update needs the one below it to be done.
    if levels == 1 or tree.regrets is not None or tree.amaf_visits is not None:
        return tree
    tree = paths.with_ancestors(tree, levels, fresh)
    if tree.sibling is not None or tree.solved is not None:  # the next edge can't be known ahead
        return tree
    return exits.with_exits(prng.subkey(search.key, 0, _START), tree, search.selection, fresh)


def grow(
    search: Search, tree: GrowingTree, first: Int[Array, ""], last: Int[Array, ""]
) -> GrowingTree:
    """Repeat the four phases, for the simulations from number `first` up to `last`."""
    env, key, selection = search.env, search.key, search.selection
    Loop = tuple[Array, Array, GrowingTree]

    def iterate(loop: Loop) -> Loop:
        count, wanted, tree = loop
        path_key = prng.subkey(key, count, SELECTION)
        root_action = selection.root_action(tree, count)
        if env.hidden_information:
            tree, edge, leaf = information_sets.reach_leaf(
                env, path_key, tree, selection, root_action, search.max_outcomes, wanted
            )
        elif isinstance(tree, graph.Graph):
            tree, edge, leaf = graph.reach_leaf(
                env, path_key, tree, selection, root_action, search.discount, count, wanted
            )
        else:
            edge, drawn = select(search, path_key, tree, root_action)
            tree, leaf = expand(search, tree, edge, drawn, wanted)
        play_key = prng.subkey(key, count, SIMULATION)
        tree, returns, played = simulate(search, play_key, tree, leaf, wanted)
        tree = backpropagate(search, path_key, tree, edge, leaf, returns, wanted, played=played)
        return count + 1, (count + 1 < last) & is_open(env, tree), tree

    start = (first, (first < last) & is_open(env, tree), tree)
    return loops.repeat(iterate, lambda loop: loop[1], start, search.usual_count)[2]


def is_open(env: Environment, tree: Tree) -> ArrayLike:
    """Return whether more simulations could change the move."""
    return tree.solved is None or ~solver.is_settled(env, tree, Tree.ROOT)


def select(
    search: Search, key: PRNGKeyArray, tree: GrowingTree, root_action: Int[Array, ""] | None
) -> tuple[Edge, Drawn | None]:
    """Selection: follow the tree policy to an edge that leaves the tree or has a known result.

    If chance could only be sampled there, the outcome comes with the edge.
    """
    if tree.exits is not None:
        return exits.select(tree, root_action), None
    selection, chance = search.selection, search.chance
    Walk = tuple[Edge, Drawn | None, Int[Array, ""], UInt32[Array, ""]]

    def can_descend(walk: Walk) -> Bool[Array, ""]:
        (node, action, child), _, depth, _ = walk
        inside = (child >= 0) & (read(tree.player, jnp.maximum(child, 0)) != Tree.NONE)
        if tree.solved is None:
            return inside
        return inside & ((depth == 0) | ~read(tree.solved, node, action))

    def descend(walk: Walk, action: Array | None = None) -> Walk:
        (_, _, node), _, depth, bits = walk
        if action is None:
            action = selection.choose(tree, node, tree.edges(node), prng.subkey(key, depth), bits)
        if chance:  # the root's step is in the loop too, so that the rules are compiled once
            action = action if root_action is None else jnp.where(depth == 0, root_action, action)
            child, drawn = chance.follow(tree, node, action)
        else:
            child, drawn = read(tree.children, node, action), None
        return Edge(node, action, child), drawn, depth + 1, prng.bits(key, depth + 1)

    root, nothing = jnp.int32(Tree.ROOT), chance and chance.blank(tree)
    start = (Edge(root, jnp.int32(0), root), nothing, jnp.int32(0), prng.bits(key))
    if root_action is not None and not chance:
        start = descend(start, root_action)
    return lax.while_loop(can_descend, descend, start)[:2]


def expand(
    search: Search, tree: GrowingTree, edge: Edge, drawn: Drawn | None, wanted: Bool[Array, ""]
) -> tuple[GrowingTree, Leaf]:
    """Expansion: step along the edge, and add the new state as a node if there is room."""
    step, outcome_hashes = step_along(search, tree, edge, drawn)
    return nodes.attach(search.env, tree, edge, step, wanted, outcome_hashes)


def step_along(
    search: Search, tree: GrowingTree, edge: Edge, drawn: Drawn | None
) -> tuple[nodes.Step, nodes.Hashes | None]:
    """Return the state and the rewards beyond an edge, and under chance, the outcome's hashes."""
    if search.chance:
        return search.chance.outcome(tree, edge, drawn)
    state = packing.unpack(read_before_writing(tree.states, edge.node))
    return search.env.transition(state, edge.action, None), None


def simulate(
    search: Search, key: PRNGKeyArray, tree: GrowingTree, leaf: Leaf, wanted: ArrayLike
) -> tuple[GrowingTree, Returns, Played | None]:
    """Simulation: estimate the return from the leaf on. For RAVE, note a rollout's moves too."""
    env, evaluator, played = search.env, search.evaluator, None
    if tree.amaf_visits is not None:
        played = jnp.zeros((env.num_players, len(env.actions)), bool)
    if played is not None and type(evaluator) is Rollouts:
        returns, played = evaluators.play_out(
            evaluator, env, key, leaf.state, search.discount, played
        )
        return keep(env, tree, leaf, (None, returns, Faults.none()), wanted), returns, played
    judgement = evaluators.evaluate(env, key, leaf.state, evaluator, search.discount)
    return keep(env, tree, leaf, judgement, wanted), judgement[1], played


def keep(
    env: Environment, tree: AnyTree, leaf: Leaf, judgement: Judgement, wanted: ArrayLike
) -> AnyTree:
    """Store what the tree policy needs of the evaluator's answers, and any faults."""
    priors, returns, faults = judgement
    if tree.faults is not None:
        met = jax.tree.map(lambda flags: (flags & wanted).any(), faults)
        tree = tree.replace(faults=tree.faults.joined(met))
    if tree.priors is not None and priors is not None:
        tree = tree.replace(priors=write(tree.priors, priors, leaf.row))
    if tree.estimates is not None:
        player = (jax.vmap(env.player) if leaf.row.ndim else env.player)(leaf.state)
        own = paths.own_share(returns, jnp.asarray(player))
        tree = tree.replace(estimates=write(tree.estimates, own, leaf.row))
    return tree


def backpropagate(
    search: Search,
    key: PRNGKeyArray,
    tree: GrowingTree,
    edge: Edge,
    leaf: Leaf,
    returns: Returns,
    wanted: Bool[Array, ""],
    counted: Bool[Array, ""] | bool = True,
    played: Played | None = None,
) -> GrowingTree:
    """Backpropagation: count a visit on each edge up to the root, and extend its mean return.

    It also takes back a virtual loss, which is all that it does for a leaf that isn't `counted`.
    """
    env: Any = search.env
    selection, discount = search.selection, search.discount
    if isinstance(tree, graph.Graph):
        return graph.backpropagate(env, tree, edge, leaf, returns, discount, wanted)

    def record(tree: GrowingTree, path: Path, carried: Any) -> tuple[GrowingTree, Any]:
        below, played = carried
        factors = discount if tree.discounts is None else read(tree.discounts, path.nodes)
        returns, above = paths.returns_along(below, read(tree.rewards, path.nodes), factors)
        own = paths.own_share(returns, read(tree.player, path.nodes))
        visits = write(tree.visits, read(tree.visits, *path) + counted, *path)
        old = read(tree.values, *path)
        mean = old + (own - old) / read(visits, *path)
        if tree.pending is not None:
            # Another leaf of the same round may have proven the value.
            is_open = tree.solved is None or ~read(tree.solved, *path)
            mean = jnp.where(counted & is_open, mean, old)
            tree = tree.replace(pending=write(tree.pending, read(tree.pending, *path) - 1, *path))
        tree = tree.replace(visits=visits, values=write(tree.values, mean, *path))
        if tree.payoffs is not None:
            tree = decoupled.record(tree, path, returns)
        if tree.regrets is not None:  # a return would hold the moves that were made to explore
            tree, value = decoupled.match_regrets(env, tree, path.nodes)
            above = read(tree.rewards, path.nodes) + discount * value
        if played is not None:
            tree, played = rave.record(tree, path, own, played)
        return exits.renewed(key, tree, selection, path), (above, played)

    tree = paths.extended(tree, edge, leaf.row)
    if tree.exact_returns is not None:
        returns = solver.proven_or(tree, edge.child, returns)
    tree = paths.climb(tree, edge, wanted, record, (leaf.rewards + discount * returns, played))
    return tree if tree.exact_returns is None else solver.prove(env, tree, leaf.row, discount)
