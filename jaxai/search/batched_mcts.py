"""Monte-Carlo tree search as a function of a batch of states."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.environment import Environment, State, batch_shape, require_environment
from jaxai.core.episode import Agents
from jaxai.core.errors import InputError, quote
from jaxai.core.execution import devices
from jaxai.core.external.environment import require_jax_rules
from jaxai.search import scale
from jaxai.search.evaluators import Evaluator, PriorsAndValue
from jaxai.search.planner import (
    SearchResult,
    plan_batch,
)
from jaxai.search.policies import (
    Dirichlet,
    Policy,
)
from jaxai.search.transforms.drawn_controls import Widening
from jaxai.search.tree import Tree
from jaxai.search.tree_search.action_selection import TreePolicy
from jaxai.search.tree_search.agent import MCTS, require_room

_NODES_A_SECOND = 1 << 19  # about what one core adds
_LEAST_TIMED_NODES, _MOST_TIMED_NODES = 256, 1 << 20


def mcts(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    num_simulations: int | Int[Array, ""] | None = None,
    *,
    tree_policy: TreePolicy = MCTS.tree_policy,
    evaluator: Evaluator | PriorsAndValue = MCTS.evaluator,
    final_choice: Policy = MCTS.final_choice,
    discount: float = 1.0,
    capacity: int | None = None,
    solver: bool = False,
    max_outcomes: int = MCTS.max_outcomes,
    seconds: float | None = None,
    reuse: Tree | None = None,
    keep_tree: bool = False,
    leaves: int = 1,
    normalise: bool = False,
    root_noise: Dirichlet | None = None,
    transpositions: bool = False,
    widening: Widening | None = None,
    others: Agents | None = None,
) -> SearchResult:
    """Grow a search tree from each state, on all devices. The defaults give UCT.

    Each player is taken to maximise their own discounted return (Kocsis and Szepesvari, 2006).
    A stochastic game gets chance nodes, and one with hidden information an information-set search.
    Where all move at once the search is decoupled, and the result has a row for each player.
    Continuous controls are drawn by progressive widening.

    Args:
        env: The game.
        key: One key, or one for each state.
        states: One state, or a batch with any leading axes.
        num_simulations: The budget for each tree. By default 1,024, or with `seconds`, no limit.
        tree_policy: `UCB1()`, `PUCT()`, `Gumbel()`, `EpsilonGreedy()`, `Softmax()`, `RAVE()`,
            `RegretMatching()`, or a function of `(edges, key)` that scores the actions.
        evaluator: `Rollouts()`, another `Evaluator`, or a function that gives `(priors, value)`
            for one state. Priors are probabilities, and logits raise `InputError`. Bind a
            network's weights with `jax.tree_util.Partial`, so that new weights don't recompile.
        final_choice: `highest_value`, `most_visits`, `Temperature()`, or a function like a tree
            policy. In a decoupled search, the default samples from each player's policy.
        discount: What a reward is multiplied by for each step of delay.
        capacity: The most nodes in a tree. By default there is room for every simulation. A full
            tree goes on counting simulations. Given a capacity, a new budget doesn't recompile.
        solver: Whether to prove wins and losses, and stop once the best move is certain.
        max_outcomes: The most children of an action whose outcomes can only be sampled.
        seconds: A time limit for the whole batch, once compiled. Results then vary between runs.
        reuse: Trees from an earlier search. Where one holds the new state, its subtree is kept.
        keep_tree: Whether to return the trees, as `reuse` also does. Without them or a time
            limit, memory is bounded for any batch.
        leaves: How many leaves of a tree to evaluate at once, kept apart by virtual loss. It
            speeds up a network on a few states, and makes each simulation worth a little less.
        normalise: Whether the tree policy sees each node's values scaled to 0 to 1, by the node's
            own value and its actions'. One constant then suits rewards of any size.
        root_noise: A `Dirichlet`, to mix noise into the root's priors.
        transpositions: Whether all the move orders that reach a position share one node.
        widening: A `Widening`, to say how continuous controls are drawn.
        others: In a simultaneous game, who plays the other seats while each player plans alone:
            one agent, or one for each seat or role. By default a search is decoupled if it can be.

    >>> import jax
    >>> from jaxai import envs
    >>> game = envs.make("connect_four")
    >>> result = mcts(game, jax.random.key(0), game.parse("445566"), num_simulations=256)
    >>> game.actions[result.action] in "37", float(result.value)
    (True, 1.0)
    """
    require_environment(env)
    require_jax_rules(env, "MCTS")
    parts = (tree_policy, evaluator, final_choice, discount, capacity, solver, max_outcomes)
    named: Any = {"leaves": leaves, "normalise": normalise, "root_noise": root_noise}
    named |= {"transpositions": transpositions, "widening": widening, "others": others}
    agent = MCTS(num_simulations, *parts, seconds, reuse is not None, keep_tree, **named)
    whole = seconds is not None
    if whole or keep_tree or reuse is not None:
        batch = batch_shape(env, states)
        trees = max(1, devices.share(math.prod(batch)))
        if isinstance(seconds, int | float) and num_simulations is None and capacity is None:
            room = np.clip(seconds * _NODES_A_SECOND / trees, _LEAST_TIMED_NODES, _MOST_TIMED_NODES)
            agent = agent.replace(capacity=1 << math.ceil(math.log2(room)))
        require_room(agent, env, trees)
        if reuse is not None and not (isinstance(reuse, Tree) and jnp.shape(reuse.size) == batch):
            raise InputError(f"reuse takes a result's tree for each state, not {quote(reuse)}.")
    earlier = () if reuse is None else (reuse,)
    result = plan_batch(env, key, states, agent, *earlier, in_one_chunk=whole)
    if not normalise and not pytrees.is_traced(result) and scale.may_pass(tree_policy, env):
        scale.check(tree_policy, np.abs(result.value))
    return result
