"""Selection and expansion where the searcher can't see the whole state.

This is single-observer information-set search (Cowling, Powley and Whitehouse, 2012). Each
simulation samples a world, and all share one tree, whose paths tell apart only the moves made and
what the searcher sees at its own turns.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core import pytrees
from jaxai.core.environment import Environment, Rewards, State
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.evaluators import rescaled
from jaxai.search.hashes import state_hash
from jaxai.search.tree import Tree
from jaxai.search.tree_search import chance, nodes
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.nodes import Edge, GrowingTree, Leaf

_CHOICE, _WORLD, _LUCK = range(3)


class _Step(NamedTuple):
    edge: Edge
    state: State
    rewards: Rewards
    seen_hash: UInt32[Array, ""]
    has_room: Bool[Array, ""]
    goes_on: Bool[Array, ""]


def reach_leaf(
    env: Environment,
    key: PRNGKeyArray,
    tree: GrowingTree,
    selection: ActionSelection,
    root_action: Int[Array, ""] | None,
    max_outcomes: int,
    wanted: Bool[Array, ""],
) -> tuple[GrowingTree, Edge, Leaf]:
    """Sample a world, play down the tree in it, and add the first node that is missing."""
    searcher, spare = read(tree.player, Tree.ROOT), nodes.spare_row(tree)
    Walk = tuple[_Step, Array, Array, Array]

    def descend(walk: Walk) -> Walk:
        last, depth, trials, paid = walk
        node, legal = jnp.where(last.goes_on, last.edge.child, spare), env.legal(last.state)
        offered = read_before_writing(trials, node)
        edges = tree.edges(node)
        priors = rescaled(jnp.float32(legal) if tree.priors is None else edges.priors, legal)
        edges = edges._replace(legal=legal, priors=priors, trials=offered)
        choice_key, bits = prng.subkey(key, depth, _CHOICE), prng.bits(key, depth)
        action = selection.choose(tree, node, edges, choice_key, bits)
        action = action if root_action is None else jnp.where(depth == 0, root_action, action)
        state, rewards = env.transition(last.state, action, prng.subkey(key, depth, _LUCK))
        seen_hash = state_hash(_seen_by(searcher, env, state))
        child, count = chance.find(tree, node, action, seen_hash)
        has_room = count < chance.room(tree, node, action, max_outcomes)
        goes_on = last.goes_on & (child >= 0) & ~env.done(state)
        edge, rewards = Edge(node, action, child), jnp.asarray(rewards, jnp.float32)
        step = _Step(edge, state, rewards, seen_hash, has_room, goes_on)
        # A step may pay differently in each world, so the path gets this world's rewards.
        paid = write(paid, rewards, jnp.where(goes_on, child, spare))
        trials = write(trials, offered + legal, node)
        return pytrees.where(last.goes_on, step, last), depth + 1, trials, paid

    assert tree.trials is not None
    root, nothing = jnp.int32(Tree.ROOT), jnp.zeros(env.num_players, jnp.float32)
    world = pytrees.strongly_typed(
        env.sample_world(env.observe(tree.state()), prng.subkey(key, 0, _WORLD))
    )
    above_root = _Step(Edge(root, root, root), world, nothing, jnp.uint32(0), wanted, wanted)
    start = (above_root, jnp.int32(0), tree.trials, tree.rewards)
    end, _, trials, paid = lax.while_loop(
        lambda now: loops.any_item(now[0].goes_on), descend, start
    )
    tree, adding = tree.replace(trials=trials, rewards=paid), wanted & end.has_room
    step, outcome_hashes = (end.state, end.rewards), jnp.full(2, end.seen_hash)
    tree, leaf = nodes.attach(env, tree, end.edge, step, adding, outcome_hashes)
    return tree, end.edge, leaf


def _seen_by(searcher: Int[Array, ""], env: Environment, state: State) -> tuple[Array, Array]:
    mover = jnp.where(env.done(state), Tree.NONE, jnp.int32(env.player(state)))
    return mover, jnp.where(mover == searcher, env.observe(state), 0)
