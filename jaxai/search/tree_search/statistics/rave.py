"""Rapid action value estimation (RAVE): a move learns from every game in which it came later."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxai.core.component import Component
from jaxai.core.errors import require_within
from jaxai.core.execution.tables import read, write
from jaxai.search.evaluators import Played, with_move
from jaxai.search.policies import Edges, Scores
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import AnyTree
from jaxai.search.tree_search.paths import Path


class RAVE(Component):
    """A tree policy for games in which a move means the same whenever it is played, such as Hex.

    An action's mean over its `n` visits is blended with its all-moves-as-first (AMAF) mean, over
    the `m` simulations in which the player made it at any later turn (Gelly and Silver, 2011).

    Attributes:
        equivalence: The AMAF mean's weight is `m / (n + m + n * m / equivalence)`. So it counts
            for as much as this many visits, at most.
        exploration: The constant of a bonus like `UCB1`'s.
    """

    equivalence: float = 300.0
    exploration: float = 0.1

    def __post_init__(self) -> None:
        require_within("equivalence", self.equivalence, 1e-6, math.inf)
        require_within("exploration", self.exploration, 0, math.inf)


def blended(rule: RAVE, tree: Tree, node: ArrayLike, edges: Edges) -> Edges:
    """Return a node's statistics with the blended means."""
    assert tree.amaf_visits is not None and tree.amaf_values is not None
    own, shared = jnp.float32(edges.visits), jnp.float32(read(tree.amaf_visits, node))
    weight = shared / jnp.maximum(own + shared + own * shared / jnp.float32(rule.equivalence), 1)
    if tree.solved is not None:
        weight = jnp.where(read(tree.solved, node), 0.0, weight)
    values = edges.values + weight * (read(tree.amaf_values, node) - edges.values)
    return edges._replace(values=values)


def known(tree: Tree, node: ArrayLike) -> Array:
    """Return how many simulations each action's blended mean rests on."""
    assert tree.amaf_visits is not None
    return read(tree.amaf_visits, node)


def scores(rule: RAVE, edges: Edges, counts: Array) -> Scores:
    """Score the blended means. An action that no simulation has held comes first."""
    trials, visits = jnp.float32(edges.trials), jnp.float32(edges.visits)
    bonus = jnp.sqrt(jnp.float32(rule.exploration) ** 2 * jnp.log(trials + 1) / (visits + 1))
    return jnp.where(counts > 0, edges.values + bonus, jnp.inf)


def record(
    tree: AnyTree, path: Path, own_return: Float[Array, ""], played: Played
) -> tuple[AnyTree, Played]:
    """Credit a return to every action that a node's player made from there on."""
    assert tree.amaf_visits is not None and tree.amaf_values is not None
    node, player = path.nodes, read(tree.player, path.nodes)
    played = with_move(played, player, path.actions)
    made = (played & (np.arange(len(played)) == player)[:, None]).any(0)
    visits = write(tree.amaf_visits, read(tree.amaf_visits, node) + made, node)
    old = read(tree.amaf_values, node)
    means = jnp.where(made, old + (own_return - old) / read(visits, node), old)
    values = write(tree.amaf_values, means, node)
    return tree.replace(amaf_visits=visits, amaf_values=values), played
