"""Decoupled search: where all move at once, each player chooses from its own statistics.

A node keeps every player's mean return for each joint action. A player's statistics for its own
actions are sums over the others' (Lanctot, Lisy and Winands, 2013).
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.errors import require_within
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read, read_before_writing, write
from jaxai.search.evaluators import Returns, rescaled
from jaxai.search.planner import SearchResult
from jaxai.search.policies import (
    PUCT,
    UCB1,
    Edges,
    Policy,
    best_action,
    highest_value,
    normalised,
    top_action,
)
from jaxai.search.transforms.joint_actions import JointActions, combined
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import AnyTree
from jaxai.search.tree_search.paths import Path

Payoffs = Float[Array, "joint players"]

_JITTER = 0.4


class RegretMatching(Component):
    """A tree policy for simultaneous moves, which nears an equilibrium of a zero-sum game for two.

    Each visit to a node is one step of regret matching+ on the payoffs found there so far.
    `SearchResult.policy` is the average of the root's strategies.

    Attributes:
        exploration: The share of each player's moves in the search that are uniform. It adds
            nothing to the policy or to the values.
    """

    exploration: float = 0.4

    def __post_init__(self) -> None:
        require_within("exploration", self.exploration, 0, 1)


def choose(
    game: JointActions,
    rule: Policy | RegretMatching,
    tree: Tree,
    node: Int[Array, ""],
    edges: Edges,
    key: PRNGKeyArray,
    normalise: bool,
) -> Int[Array, ""]:
    """Return the joint action in which each player follows the tree policy."""

    def own_choice(player: int) -> Int[Array, ""]:
        own, own_key = _own_edges(game, edges, payoffs, player), prng.subkey(key, player)
        if isinstance(rule, RegretMatching):
            assert tree.regrets is not None
            strategy = _matched(read(tree.regrets, node, player), own)
            uniform = own.legal / jnp.maximum(own.legal.sum(), 1)
            return _sampled(strategy + rule.exploration * (uniform - strategy), own, own_key)
        if normalise:
            own = normalised(own, (own.visits * own.values).sum() / jnp.maximum(own.trials, 1))
        if isinstance(rule, UCB1 | PUCT):
            own = _jittered(own, rule.exploration, own_key)
        return best_action(rule, own, own_key, prng.bits(key, player), explores=True)

    assert tree.payoffs is not None
    payoffs = read(tree.payoffs, node)
    return game.joined(list(map(own_choice, range(game.num_players))))


def _jittered(own: Edges, exploration: float, key: PRNGKeyArray) -> Edges:
    """Players who choose with no randomness fall into step, and never try most joint actions.

    Shafiei, Sturtevant and Schaeffer (2009) show it on biased rock-paper-scissors.
    """
    noise = prng.uniform(key, np.arange(len(own.legal))) - 0.5
    size = _JITTER * jnp.float32(exploration) / jnp.sqrt(jnp.maximum(own.visits, 1.0))
    return own._replace(values=own.values + size * noise)


def record(tree: AnyTree, path: Path, returns: Float[Array, "*levels players"]) -> AnyTree:
    """Extend the players' mean returns on edges whose visits are already counted."""
    assert tree.payoffs is not None
    old, visits = read(tree.payoffs, *path), read(tree.visits, *path)[..., None]
    # Regret matching backs up estimates that improve, so the nth of them has a weight of n.
    step = 1 / visits if tree.regrets is None else 2 / (visits + 1)
    return tree.replace(payoffs=write(tree.payoffs, old + step * (returns - old), *path))


def match_regrets(game: JointActions, tree: AnyTree, node: Array) -> tuple[AnyTree, Returns]:
    """Update each player's regrets in turn. Also return the node's value under its strategies."""
    assert tree.regrets is not None and tree.strategies is not None
    edges, payoffs = loops.barrier(  # so that the tables can be written in place
        lambda: (tree.edges(node), _filled_payoffs(tree, node)), node >= 0
    )
    before, old = read_before_writing((tree.regrets, tree.strategies), node)
    own = [_own_edges(game, edges, payoffs, player) for player in range(game.num_players)]
    regrets = list(before)
    strategies = list(map(_matched, regrets, own))
    for player, mine in enumerate(own):
        values = _against(game, payoffs, strategies, player)
        gains = values - (strategies[player] * values).sum()
        regrets[player] = jnp.where(mine.legal, jnp.maximum(regrets[player] + gains, 0), 0.0)
        strategies[player] = _matched(regrets[player], mine)
    average = old + 3 / (edges.trials + 2) * (jnp.stack(strategies) - old)  # weights of n squared
    tree = tree.replace(
        regrets=write(tree.regrets, jnp.stack(regrets), node),
        strategies=write(tree.strategies, average, node),
    )
    return tree, (combined(average, jnp.multiply)[:, None] * payoffs).sum(0)


def conclusion(
    game: JointActions, tree: Tree, final_choice: Policy, key: PRNGKeyArray
) -> SearchResult:
    """Return a row of the root's results for each player."""

    def row(player: int) -> SearchResult:
        own, own_key = _own_edges(game, root, payoffs, player), prng.subkey(key, player)
        if tree.strategies is None:
            explored = _dominated(game, root, payoffs, player)
            weights, values = jnp.where(explored, 0.0, own.visits), own.values
        else:
            strategies = read(tree.strategies, Tree.ROOT)
            weights = strategies[player]
            values = jnp.where(own.legal, _against(game, payoffs, list(strategies), player), 0.0)
        policy = rescaled(jnp.where(own.visits.any(), weights, own.priors), own.legal)
        action = _sampled(policy, own, own_key)
        if final_choice is not highest_value:
            edges = own._replace(values=values)
            action = best_action(final_choice, edges, own_key, prng.bits(key, player))
        return SearchResult(
            action=jnp.where(own.legal.any(), action, Tree.NONE),
            value=jnp.where(policy > 0, policy * values, 0.0).sum(),
            visits=own.visits,
            values=values,
            policy=policy,
            solved=jnp.zeros_like(own.legal),
        )

    root, payoffs = tree.edges(), _filled_payoffs(tree, Tree.ROOT)
    return jax.tree.map(lambda *rows: jnp.stack(rows), *map(row, range(game.num_players)))


def _dominated(
    game: JointActions, edges: Edges, payoffs: Payoffs, player: int
) -> Bool[Array, " actions"]:
    """Return the actions that did worse than some other against every choice of the others."""

    def table(entries: Array) -> Array:
        return jnp.moveaxis(entries.reshape(game.shape), player, 0).reshape(game.shape[0], -1)

    means = table(jnp.where(edges.visits > 0, payoffs[:, player], jnp.nan))
    legal = table(edges.legal)
    return ((means[:, None] > means) | ~legal).all(2).any(0)


def _own_edges(game: JointActions, edges: Edges, payoffs: Payoffs, player: int) -> Edges:
    def total(entries: Array) -> Array:
        return _by_action(game, entries, player)

    visits = total(edges.visits)
    values = total(edges.visits * payoffs[:, player]) / jnp.maximum(visits, 1)
    return Edges(visits, values, total(edges.priors), total(edges.legal) > 0, edges.trials)


def _by_action(game: JointActions, entries: Array, player: int) -> Array:
    """Sum over the other players' actions."""
    width = game.shape[0]
    return entries.reshape(width**player, width, -1).sum((0, 2))


def _against(
    game: JointActions, payoffs: Payoffs, strategies: Sequence[Array], player: int
) -> Float[Array, " actions"]:
    """Return what each of a player's actions earns against the others' strategies."""
    rows = [
        np.ones(game.shape[0], np.float32) if n == player else s for n, s in enumerate(strategies)
    ]
    return _by_action(game, combined(rows, jnp.multiply) * payoffs[:, player], player)


def _filled_payoffs(tree: Tree, node: ArrayLike) -> Payoffs:
    """An untried joint action is taken to pay the node's mean."""
    assert tree.payoffs is not None
    payoffs, visits = read(tree.payoffs, node), read(tree.visits, node)[:, None]
    return jnp.where(visits > 0, payoffs, (visits * payoffs).sum(0) / jnp.maximum(visits.sum(), 1))


def _matched(regrets: Float[Array, " actions"], own: Edges) -> Float[Array, " actions"]:
    return rescaled(jnp.where((regrets > 0).any(), regrets, own.priors), own.legal)


def _sampled(weights: Float[Array, " actions"], own: Edges, key: PRNGKeyArray) -> Int[Array, ""]:
    return top_action(jnp.log(weights) + prng.gumbel(key, len(weights)), own.legal, prng.bits(key))
