"""How a search picks its actions: by a tree policy, among those that its other parts allow."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import Environment
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read
from jaxai.search.evaluators import rescaled
from jaxai.search.policies import (
    Edges,
    Policy,
    RootNoise,
    Scores,
    best_action,
    normalised,
    top_action,
)
from jaxai.search.transforms.drawn_controls import DrawnControls
from jaxai.search.transforms.joint_actions import JointActions
from jaxai.search.tree import Tree
from jaxai.search.tree_search import gumbel, solver
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.statistics import decoupled, rave
from jaxai.search.tree_search.statistics.decoupled import RegretMatching
from jaxai.search.tree_search.statistics.rave import RAVE

Index = Int[Array, ""]
TreePolicy = Policy | Gumbel | RAVE | RegretMatching


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ActionSelection:
    """One search's rules of choice. Gumbel's halving leaves out the root's `earlier_visits`."""

    env: Environment
    key: PRNGKeyArray
    tree_policy: TreePolicy
    budget: Index
    earlier_visits: Int[Array, " actions"]
    perturbed_logits: Scores | None
    noise: RootNoise | None
    normalise: bool = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(
        cls,
        env: Environment,
        key: PRNGKeyArray,
        rule: TreePolicy,
        normalise: bool,
        noise: RootNoise | None,
        tree: Tree,
        budget: Index,
    ) -> Self:
        """Return the selection for a search that starts from `tree`."""
        root, starts = tree.edges(), None
        if isinstance(rule, Gumbel):
            starts = gumbel.perturbed_logits(rule, root, prng.subkey(key, 1))
        return cls(env, key, rule, budget, root.visits, starts, noise, normalise and starts is None)

    def root_action(self, tree: Tree, simulation: Index) -> Index | None:
        """Return a simulation's first action, if the root has a rule of its own."""
        if not isinstance(rule := self.tree_policy, Gumbel):
            return None
        due, places = gumbel.stage(rule, tree.edges().legal, simulation, self.budget)
        root = self._allowed(tree, Tree.ROOT, tree.edges())
        waiting = root.legal & (root.visits - self.earlier_visits == due)
        # Where all will get their turn, the order changes no statistic, so they need no scores.
        return loops.when(
            (waiting.sum() > places) | ~waiting.any(),
            lambda: self._halving_choice(rule, tree, due, prng.bits(self.key, simulation + 1)),
            jnp.where(waiting, jnp.arange(len(waiting), dtype=jnp.int32), 0).max(),
        )

    def choose(
        self, tree: Tree, node: Index, edges: Edges, key: PRNGKeyArray, bits: UInt32[Array, ""]
    ) -> Index:
        """Return the action to take at a node on the way down. `bits` breaks ties."""
        rule: Any = self.tree_policy
        if isinstance(self.env, JointActions):
            edges = self._with_noise(node, edges)
            return decoupled.choose(self.env, rule, tree, node, edges, key, self.normalise)
        if isinstance(rule, RAVE):
            counts = rave.known(tree, node)
            seen = rave.blended(rule, tree, node, edges)._replace(visits=counts)
            edges = self.as_scored(tree, node, seen)._replace(visits=edges.visits)
            return top_action(rave.scores(rule, edges, counts), edges.legal, bits)
        edges = self.as_scored(tree, node, edges)
        if not isinstance(rule, Gumbel):
            return best_action(rule, edges, key, bits, explores=True)
        return top_action(gumbel.below_root(rule, edges, _estimate(tree, node)), edges.legal, bits)

    def as_scored(self, tree: Tree, node: Index, edges: Edges) -> Edges:
        """Return a node's statistics as the tree policy is given them."""
        edges = self._with_noise(node, edges)
        if self.normalise:
            edges = normalised(edges, _estimate(tree, node))
        if isinstance(self.env, DrawnControls):
            drawn = self.env.widening._drawn(edges.visits.sum())
            edges = edges._replace(legal=edges.legal & drawn, priors=rescaled(edges.priors, drawn))
        return self._allowed(tree, node, edges)

    def _with_noise(self, node: Index, edges: Edges) -> Edges:
        if self.noise is None:
            return edges
        share = jnp.where(node == Tree.ROOT, self.noise.fraction, 0.0)
        return edges._replace(priors=edges.priors + share * (self.noise.shares - edges.priors))

    def conclusion(
        self, tree: Tree, final_choice: Policy
    ) -> tuple[Index, Float[Array, " actions"]]:
        """Return the action to play, and a policy to train toward."""
        root, rule = self._allowed(tree, Tree.ROOT, tree.edges()), self.tree_policy
        bits = prng.bits(self.key)
        if isinstance(rule, Gumbel):
            most = jnp.where(root.legal, root.visits - self.earlier_visits, 0).max()
            policy = gumbel.improved_policy(rule, root, _estimate(tree, Tree.ROOT))
            return self._halving_choice(rule, tree, most, bits), policy
        if isinstance(rule, RAVE):  # which leaves most actions with a visit or two
            root = rave.blended(rule, tree, Tree.ROOT, root)
        counts = jnp.where(root.legal, root.visits, 0)
        weights = jnp.where(counts.any(), counts, jnp.where(root.legal, root.priors, 0))
        policy = weights / jnp.maximum(weights.sum(), jnp.finfo(jnp.float32).tiny)
        return best_action(final_choice, root, prng.subkey(self.key, 0), bits), policy

    def _halving_choice(
        self, rule: Gumbel, tree: Tree, due: Index, bits: UInt32[Array, ""]
    ) -> Index:
        root = self._allowed(tree, Tree.ROOT, tree.edges())
        assert self.perturbed_logits is not None
        running = root.visits - self.earlier_visits == due
        scores = gumbel.at_root(
            rule, root, _estimate(tree, Tree.ROOT), self.perturbed_logits, running
        )
        return top_action(scores, root.legal, bits)

    def _allowed(self, tree: Tree, node: ArrayLike, edges: Edges) -> Edges:
        return edges if tree.solved is None else solver.worth_choosing(self.env, tree, node, edges)


def _estimate(tree: Tree, node: ArrayLike) -> Float[Array, ""]:
    assert tree.estimates is not None
    return read(tree.estimates, node)
