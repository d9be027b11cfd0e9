"""A search tree as fixed-size arrays, and ways to read it."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from jaxai.core.component import Component
from jaxai.core.environment import Environment, State
from jaxai.core.errors import InputError
from jaxai.core.execution.tables import read
from jaxai.core.notation import move_names, notation_of
from jaxai.search.faults import Faults
from jaxai.search.policies import Edges


class Tree(Component):
    """A search tree, or a batch of them: `trees[i]` is one tree of a batch.

    A node is a row, which holds its actions' statistics side by side. The root is row 0, and a
    child comes after its parent. Rows from `size` on are unused, and their content means nothing.
    With `transpositions` a node may have several parents, and `parent` is the first.

    Attributes:
        size: How many nodes there are.
        children: The node that each action leads to, or `UNEXPANDED`, or `ILLEGAL`. If it can
            lead to several, this is the latest, and `outcomes` gives them all.
        visits: How many simulations took each action.
        values: Their mean return, for the player who moves at this node.
        priors: The evaluator's probabilities, or None if it gives none.
        parent: The node above, or `NONE` at the root.
        action: The action that led here, or `NONE` at the root.
        player: Who moves here, or `NONE` where the game is over.
        rewards: What the step to this node paid each player.
        states: The state at each node. Where information is hidden, it is a sampled one.
        solved: With the solver, which actions' values are exact.
        chosen: The action that the search chose at the root.
        actions: The names of the actions, where they aren't the game's own: the joint actions of
            a simultaneous game, whose `values` are player 0's, or the draws of continuous controls.
        payoffs: For joint actions, each player's mean return.

    Internal, and free to change:
        sibling: Under chance or hidden information, the same action's previous outcome, or `NONE`.
        outcome_hashes: There too, the first and last of the numbers that stand for this outcome.
        trials: Where information is hidden, how many visits found each action legal.
        estimates: For `Gumbel` or `normalise`, the evaluator's value for the player who moves here.
        exact_returns: With the solver, each player's exact return from here on, or NaN.
        regrets: For `RegretMatching`, each player's regret for each of its actions.
        strategies: There too, the average of each player's strategies.
        amaf_visits: For `RAVE`, how many simulations made each move here or at a later turn.
        amaf_values: Their mean return.
        faults: Unless the evaluator is `Rollouts`, whether any of its answers was unusable.
    """

    ROOT = 0
    NONE = -1
    UNEXPANDED = -1
    ILLEGAL = -2

    size: Int[Array, "*batch"]
    children: Int[Array, "*batch nodes actions"]
    visits: Int[Array, "*batch nodes actions"]
    values: Float[Array, "*batch nodes actions"]
    priors: Float[Array, "*batch nodes actions"] | None
    parent: Int[Array, "*batch nodes"]
    action: Int[Array, "*batch nodes"]
    player: Int[Array, "*batch nodes"]
    rewards: Float[Array, "*batch nodes players"]
    states: State
    sibling: Int[Array, "*batch nodes"] | None = None
    outcome_hashes: UInt32[Array, "*batch nodes 2"] | None = None
    trials: Int[Array, "*batch nodes actions"] | None = None
    estimates: Float[Array, "*batch nodes"] | None = None
    solved: Bool[Array, "*batch nodes actions"] | None = None
    exact_returns: Float[Array, "*batch nodes players"] | None = None
    faults: Faults | None = None
    _: dataclasses.KW_ONLY
    chosen: Int[Array, "*batch"] | None = None
    actions: tuple[str, ...] = ()
    payoffs: Float[Array, "*batch nodes actions players"] | None = None
    regrets: Float[Array, "*batch nodes players own_actions"] | None = None
    strategies: Float[Array, "*batch nodes players own_actions"] | None = None
    amaf_visits: Int[Array, "*batch nodes actions"] | None = None
    amaf_values: Float[Array, "*batch nodes actions"] | None = None

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, index: int) -> "Tree":
        if not -len(self) <= index < len(self):
            raise IndexError(f"There are {len(self)} trees, so there is none at {index}.")
        return jax.tree.map(lambda leaf: leaf[index], self)

    def edges(self, node: ArrayLike = ROOT) -> Edges:
        """Return what is known of the actions at a node of one tree."""
        self._require_one()
        legal = read(self.children, node) != Tree.ILLEGAL
        uniform = legal / jnp.maximum(legal.sum(), 1)
        priors = uniform if self.priors is None else read(self.priors, node)
        visits = read(self.visits, node)
        trials = visits.sum(dtype=jnp.int32) if self.trials is None else read(self.trials, node)
        return Edges(visits, read(self.values, node), priors, legal, trials)

    def outcomes(self, node: int, action: int) -> list[int]:
        """Return the nodes that an action has led to in one tree, the most explored first."""
        self._require_one()
        found, child = [], int(self.children[node, action])
        while child >= 0:
            found.append(child)
            child = Tree.NONE if self.sibling is None else int(self.sibling[child])
        return sorted(found, key=lambda child: -int(self.visits[child].sum()))

    def state(self, node: ArrayLike = ROOT) -> State:
        """Return the state at a node of one tree."""
        self._require_one()
        return jax.tree.map(lambda table: read(table, node), self.states)

    def depths(self) -> Int[np.ndarray, " size"]:
        """Return the number of moves from the root to each node of one tree."""
        self._require_one()
        parent, depths = np.asarray(self.parent), np.zeros(int(self.size), int)
        for node in range(1, len(depths)):
            depths[node] = depths[parent[node]] + 1
        return depths

    def main_line(self) -> list[int]:
        """Return the moves that the search expects: the most visited action at each node.

        They are indices into `names`, which in a decoupled search are those of joint actions.
        """
        self._require_one()
        tree, node, line, seen = jax.device_get(self), Tree.ROOT, [], set()
        while node >= 0 and node not in seen and tree.visits[node].any():
            seen.add(node)  # a graph may have cycles
            line.append(int(tree.visits[node].argmax()))
            node = next(iter(tree.outcomes(node, line[-1])), Tree.NONE)
        return line

    def names(self, env: Environment, node: int = ROOT) -> tuple[str, ...]:
        """Return the names of a node's actions in one tree, as the game's players write them."""
        if self.actions or notation_of(env) is None:
            return self.actions or tuple(map(str, env.actions))
        return move_names(env, self.state(node))

    def draw(self, env: Environment, depth: int = 2) -> str:
        """Return the top `depth` levels of one tree as an outline, the most visited first.

        It gives the evaluator's priors, if any, and marks the move that was chosen. Where an
        action has several outcomes, it follows the most explored.
        """
        self._require_one()
        tree = jax.device_get(self)
        chosen = Tree.NONE if tree.chosen is None else int(tree.chosen)
        lines = [f"{tree.visits[Tree.ROOT].sum()} simulations, {tree.size} nodes"]
        alone = tree.rewards.shape[-1] < env.num_players

        def tried(node: int, level: int) -> list[tuple[int, int, int]]:
            order = np.argsort(-tree.visits[node], kind="stable")[::-1]
            shown = (tree.visits[node] > 0) | ((np.arange(len(order)) == chosen) & (level == 0))
            return [(node, action, level) for action in order if shown[action] and level < depth]

        pending = tried(Tree.ROOT, 0)
        while pending:
            node, action, level = pending.pop()
            outcomes, name = tree.outcomes(node, action), tree.names(env, node)[action]
            who = "the planner" if alone else f"player {tree.player[node]}"
            lines.append(
                f"{'    ' * level}{name}: {tree.visits[node, action]} visits, "
                f"{tree.values[node, action]:+.3f} for {who}"
                + ("" if tree.priors is None else f", prior {tree.priors[node, action]:.2f}")
                + f", {len(outcomes)} outcomes" * (len(outcomes) > 1)
                + ", proven" * bool(tree.solved is not None and tree.solved[node, action])
                + ", chosen" * bool(level == 0 and action == chosen)
            )
            if outcomes:
                pending += tried(outcomes[0], level + 1)
        return "\n".join(lines)

    def _require_one(self) -> None:
        if jnp.ndim(self.size):
            raise InputError("This is a batch of trees. Pick one first, as in result.tree[0].")
