"""Chance nodes: an action's outcomes are a linked list of children, each with a range of hashes.

Each visit to an action draws a number. With listed probabilities, an outcome's range is in
proportion to its probability. With only a sampler, the range holds just the outcome's own hash.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from jaxai.core import pytrees
from jaxai.core.environment import Environment, overrides
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read
from jaxai.search.hashes import GOLDEN, state_hash
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import Edge, GrowingTree, Hashes, Step

Index = Int[Array, ""]
Drawn = tuple[Step, Hashes]

_DRAW_BITS = 24  # as many as a float32 holds


class Chance(NamedTuple):
    """A search's luck. A draw depends on the edge and its visits alone, so it can be repeated."""

    env: Environment
    key: PRNGKeyArray
    max_outcomes: int

    def follow(self, tree: GrowingTree, node: Index, action: Index) -> tuple[Index, Drawn | None]:
        """Return the child that this visit leads to, and the step, if it had to be made to tell.

        For a new outcome, the child is a negative number.
        """
        if overrides(self.env, "outcomes"):
            return find(tree, node, action, self._draw(tree, node, action))[0], None
        drawn = self.step(tree, node, action)
        child, count = find(tree, node, action, drawn[1][0])
        full = count >= room(tree, node, action, self.max_outcomes)
        # A known outcome stands in for one that has no room. The later that it came, the rarer it
        # is and the more like the missing ones, so the draw leans toward the head of the list.
        draws = prng.uniform(self._key(tree, node, action, purpose=2), jnp.arange(2))
        skips = jnp.where(full & (child < 0), (draws.min() * count).astype(jnp.int32), 0)
        stand_in = lax.fori_loop(
            0, skips, lambda _, at: _next(tree, at), read(tree.children, node, action)
        )
        return jnp.where(full & (child < 0), stand_in, child), drawn

    def blank(self, tree: GrowingTree) -> Drawn | None:
        """Return something of the form of the step that `follow` gives."""
        if overrides(self.env, "outcomes"):
            return None
        return (tree.state(), read(tree.rewards, Tree.ROOT)), jnp.zeros(2, jnp.uint32)

    def outcome(self, tree: GrowingTree, edge: Edge, drawn: Drawn | None) -> Drawn:
        """Return `step`, or the child's own state and rewards if the edge leads to a known one."""

        def found() -> Drawn:
            step, hashes = drawn or self.step(tree, edge.node, edge.action)
            known = jnp.maximum(edge.child, 0)
            stored = (tree.state(known), read(tree.rewards, known))
            return pytrees.where(edge.child >= 0, stored, (step[0], step[1])), hashes

        return loops.barrier(found, edge.node >= 0)  # so that the tree can be written in place

    def step(self, tree: GrowingTree, node: Index, action: Index) -> Drawn:
        """Return this visit's next state and rewards, and the hashes that stand for them."""
        state = tree.state(node)
        if not overrides(self.env, "outcomes"):
            step = self.env.transition(state, action, self._key(tree, node, action, purpose=1))
            return (step[0], jnp.asarray(step[1], jnp.float32)), jnp.full(2, state_hash(step))
        states, rewards, probabilities = self.env.outcomes(state, action)
        ends = jnp.cumsum(probabilities)
        ends = jnp.where(ends == ends[-1], 1, ends / ends[-1]) * 2.0**_DRAW_BITS
        bounds = jnp.pad(ends.astype(jnp.uint32), (1, 0))
        drawn = (bounds[1:] <= self._draw(tree, node, action)).sum()
        outcome_hashes = jnp.stack([read(bounds, drawn), read(bounds, drawn + 1) - 1])
        return jax.tree.map(lambda leaf: read(leaf, drawn), (states, rewards)), outcome_hashes

    def _draw(self, tree: GrowingTree, node: Index, action: Index) -> UInt32[Array, ""]:
        # Golden-ratio steps from a random start: each draw is fair, and together they are even.
        start = prng.bits(self.key, node * len(self.env.actions) + action)
        visits = tree.entries(node, action).astype(jnp.uint32)
        return (start + visits * GOLDEN) >> (32 - _DRAW_BITS)

    def _key(self, tree: GrowingTree, node: Index, action: Index, purpose: int) -> PRNGKeyArray:
        of_edge = prng.subkey(self.key, node * len(self.env.actions) + action)
        return prng.subkey(of_edge, tree.entries(node, action), purpose)


def find(
    tree: GrowingTree, node: Index, action: Index, draw: UInt32[Array, ""]
) -> tuple[Index, Index]:
    """Return the child that holds a draw. If none does, return -1 and how many there are."""

    def misses(walk: tuple[Index, Index]) -> Array:
        assert tree.outcome_hashes is not None
        first, last = read(tree.outcome_hashes, jnp.maximum(walk[0], 0))
        return (walk[0] >= 0) & ((draw < first) | (draw > last))

    start = (jnp.maximum(read(tree.children, node, action), Tree.NONE), jnp.int32(0))
    return lax.while_loop(misses, lambda walk: (_next(tree, walk[0]), walk[1] + 1), start)


def room(tree: GrowingTree, node: Index, action: Index, most: int) -> Index:
    """Progressive widening: an action with n visits may have 2 sqrt(n) outcomes."""
    widened = jnp.ceil(2 * jnp.sqrt(tree.entries(node, action) + 1.0))
    return jnp.minimum(widened.astype(jnp.int32), most)


def _next(tree: GrowingTree, child: Index) -> Index:
    assert tree.sibling is not None
    return read(tree.sibling, jnp.maximum(child, 0))
