"""Several leaves a round, so that one tree gives its evaluator a batch.

A leaf that waits for its value counts as a loss along its path, which turns the next selection
elsewhere (Chaslot, Winands and van den Herik, 2008). A leaf that is reached again even so gets one
more loss, and no second simulation.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt32

from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read, write
from jaxai.search.evaluators import evaluate
from jaxai.search.tree import Tree
from jaxai.search.tree_search import exits, nodes, paths, phases
from jaxai.search.tree_search.chance import Drawn
from jaxai.search.tree_search.nodes import Edge, GrowingTree
from jaxai.search.tree_search.paths import Path
from jaxai.search.tree_search.phases import Search

Count = Int[Array, ""]
Flag = Bool[Array, ""]
Loop = tuple[Count, Flag, GrowingTree]


class _Choice(NamedTuple):
    """One place in a round. Under chance, its step has been `drawn` already."""

    key: PRNGKeyArray
    edge: Edge
    drawn: Drawn | None
    marked: Flag
    counted: Flag


def grow(search: Search, tree: GrowingTree, first: Count, last: Count, leaves: int) -> GrowingTree:
    """Do what `phases.grow` does, with up to so many simulations at a time."""
    env = search.env

    def play_round(loop: Loop) -> Loop:
        (count, wanted, tree), choices = _choose(search, loop, last, leaves)

        def judge(choice: _Choice) -> Any:
            step, hashes = choice.drawn or phases.step_along(search, tree, choice.edge, None)
            key = prng.subkey(choice.key, 0, phases.SIMULATION)
            return step, hashes, evaluate(env, key, step[0], search.evaluator, search.discount)

        def finish(tree: GrowingTree, place: Any) -> tuple[GrowingTree, None]:
            (key, edge, _, marked, counted), (step, hashes, judgement) = place
            tree, leaf = nodes.attach(env, tree, edge, step, counted, hashes)
            tree = phases.keep(env, tree, leaf, judgement, counted)
            returns = judgement[1]
            return phases.backpropagate(
                search, key, tree, edge, leaf, returns, marked, counted
            ), None

        tree, _ = lax.scan(finish, tree, (choices, jax.vmap(judge)(choices)))
        return count, wanted & (count < last) & phases.is_open(env, tree), tree

    start = (first, (first < last) & phases.is_open(env, tree), tree)
    return loops.repeat(play_round, lambda loop: loop[1], start, usual_turns=1)[2]


def _choose(search: Search, start: Loop, last: Count, leaves: int) -> tuple[Loop, _Choice]:
    """Select a round's leaves one after another, and put a virtual loss on the path to each."""
    round_key = prng.subkey(search.key, start[0], phases.ROUND)
    Choosing = tuple[Loop, UInt32[Array, "leaves 3"]]

    def choose(now: Choosing, place: Count) -> tuple[Choosing, _Choice]:
        (count, going, tree), claims = now
        key, wanted = prng.subkey(round_key, place), going & (count < last)
        root_action = search.selection.root_action(tree, count)
        if root_action is not None:  # Gumbel's halving needs an action's last result
            wanted &= tree.entries(Tree.ROOT, root_action) == read(tree.visits, 0, root_action)
        edge, drawn = phases.select(search, key, tree, root_action)
        drawn = search.chance and search.chance.outcome(tree, edge, drawn)
        claim = jnp.uint32([edge.node + 1, edge.action, drawn[1][0] if drawn else 0])
        counted = wanted & ((edge.child >= 0) | ~(claims == claim).all(1).any())
        tree = _add_pending(search, key, tree, edge, wanted)
        after = (count + counted, going, tree), write(claims, claim, place)
        return after, _Choice(key, edge, drawn, wanted, counted)

    places, claims = jnp.arange(leaves, dtype=jnp.int32), jnp.zeros((leaves, 3), jnp.uint32)
    (end, _), choices = lax.scan(choose, (start, claims), places)
    return end, choices


def _add_pending(
    search: Search, key: PRNGKeyArray, tree: GrowingTree, edge: Edge, wanted: Flag
) -> GrowingTree:
    def add(tree: GrowingTree, path: Path, _: None) -> tuple[GrowingTree, None]:
        assert tree.pending is not None
        tree = tree.replace(pending=write(tree.pending, read(tree.pending, *path) + 1, *path))
        return exits.renewed(key, tree, search.selection, path), None

    return paths.climb(tree, edge, wanted, add, None)
