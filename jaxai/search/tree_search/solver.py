"""The MCTS solver: exact values that rise from the ends of the game.

A node is proven once all its actions are, or once one of them earns the most that the game can pay
(Winands, Bjornsson and Saito, 2008).
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from jaxai.core.environment import Environment
from jaxai.core.execution import loops
from jaxai.core.execution.tables import read, write
from jaxai.search.evaluators import Returns
from jaxai.search.policies import Edges
from jaxai.search.tree import Tree
from jaxai.search.tree_search.nodes import AnyTree, spare_row

Index = Int[Array, ""]


def is_settled(env: Environment, tree: Tree, node: ArrayLike) -> Bool[Array, ""]:
    """Return whether a node's best action is known for certain."""
    assert tree.solved is not None
    edges, solved = Tree.edges(tree, node), read(tree.solved, node)  # with no virtual loss
    wins = solved & (edges.values >= env.return_range[1])
    return wins.any() | (solved | ~edges.legal).all()


def worth_choosing(env: Environment, tree: Tree, node: ArrayLike, edges: Edges) -> Edges:
    """Rule out proven losses, and proven actions that another beats, unless nothing is left."""
    assert tree.solved is not None
    solved, (least, most) = read(tree.solved, node), env.return_range
    values = read(tree.values, node)
    best = jnp.where(solved, values, -jnp.inf).max()
    unproven = edges.legal & ~solved & (best < most)
    proven_best = solved & (values == best) & ((best > least) | ~unproven.any())
    return edges._replace(legal=unproven | proven_best)


def proven_or(tree: Tree, node: Index, estimate: Returns) -> Returns:
    """Return a node's exact returns if it has them. A negative node has none."""
    assert tree.exact_returns is not None
    proof = read(tree.exact_returns, jnp.maximum(node, 0))
    return jnp.where((node >= 0) & ~jnp.isnan(proof), proof, estimate)


def prove(env: Environment, tree: AnyTree, leaf: Index, discount: ArrayLike) -> AnyTree:
    """If a new leaf ends the game, carry its exact value up for as long as it settles nodes."""
    spare = spare_row(tree)
    Climb = tuple[Index, Returns, Array, Array, Array]

    def rise(climb: Climb) -> Climb:
        node, proof, values, solved, exact_returns = climb
        above = jnp.where(node == spare, spare, read(tree.parent, node))
        via = jnp.maximum(read(tree.action, node), 0)
        own = read(read(tree.rewards, node) + discount * proof, read(tree.player, above))
        values, solved = write(values, own, above, via), write(solved, True, above, via)
        exact_returns = write(exact_returns, proof, node)
        best = jnp.where(read(solved, above), read(values, above), -jnp.inf).argmax()
        heir = read(tree.children, above, best)
        settled = is_settled(env, tree.replace(values=values, solved=solved), above)
        rises = settled & (above != Tree.ROOT)
        proof = read(tree.rewards, heir) + discount * read(exact_returns, heir)
        return jnp.where(rises, above, spare), proof, values, solved, exact_returns

    assert tree.solved is not None and tree.exact_returns is not None
    node = jnp.where(read(tree.player, leaf) == Tree.NONE, leaf, spare)
    nothing = jnp.zeros(env.num_players, jnp.float32)
    start = (node, nothing, tree.values, tree.solved, tree.exact_returns)
    end = lax.while_loop(lambda now: loops.any_item(now[0] != spare), rise, start)
    return tree.replace(values=end[2], solved=end[3], exact_returns=end[4])
