"""Expectimax and sparse sampling: one walk, over chance's listed outcomes or over samples."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core.environment import (
    Environment,
    Rewards,
    State,
    batch_shape,
    overrides,
    require_environment,
)
from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import devices, loops, prng
from jaxai.core.execution.tables import read, write
from jaxai.core.external.environment import require_jax_rules
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Returns
from jaxai.search.exact import depth_first
from jaxai.search.exact.depth_first import Notes
from jaxai.search.planner import Planner, SearchResult, plan_batch, require_turns
from jaxai.search.tree import Tree
from jaxai.search.tree_search import nodes

Index = Int[Array, ""]

_OUTCOME, _LEAF, _BELOW = range(3)


class Expectimax(depth_first.DepthFirst):
    """An agent that runs `expectimax` for each move. Its fields are that function's arguments."""

    def require_fit(self, env: Environment) -> None:
        require_turns("Expectimax", env, sees_all=True)
        if env.stochastic and not overrides(env, "outcomes"):
            raise InputError(
                f"Expectimax needs the odds of chance in {env.name}. Write its `outcomes` method, "
                "or use sparse sampling or MCTS."
            )

    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        return loops.run(_search, env, key, state, self, wanted)


class SparseSampling(Planner):
    """An agent that runs `sparse_sampling` for each move, with its fields as the arguments."""

    width: int = 4
    depth: int = 2
    evaluator: Evaluator | PriorsAndValue | None = None
    discount: float = 1.0
    max_calls: int = depth_first.USUAL_CALLS
    keep_tree: bool = False

    def __post_init__(self) -> None:
        require_count("width", self.width, 1)
        require_count("depth", self.depth, 1)
        depth_first.require_limits(self)

    def require_fit(self, env: Environment) -> None:
        require_turns("Sparse sampling", env, sees_all=True)
        if (size := _tree_size(env, self)) > self.max_calls:
            shown = f"{size:,}" if size < 10**15 else f"10^{math.log10(size):.0f}"
            raise InputError(
                f"Sparse sampling with {len(env.actions)} actions, a width of {self.width} and a "
                f"depth of {self.depth} takes up to {shown} steps for each state, and max_calls is "
                f"{self.max_calls:,}. Lower the width or the depth."
            )
        if self.keep_tree:
            nodes.require_room(env, size + 1, trees=1)

    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        return loops.run(_search, env, key, state, self, wanted)


def expectimax(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    depth: int | None = None,
    *,
    evaluator: Evaluator | PriorsAndValue | None = None,
    discount: float = 1.0,
    max_calls: int = Expectimax.max_calls,
) -> SearchResult:
    """Find each action's exact expected return, when each player maximises their own.

    A stochastic game must list its `outcomes`. The arguments are those of `minimax`.
    """
    return plan_batch(env, key, states, Expectimax(depth, evaluator, discount, max_calls))


def sparse_sampling(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    width: int = SparseSampling.width,
    depth: int = SparseSampling.depth,
    *,
    evaluator: Evaluator | PriorsAndValue | None = None,
    discount: float = 1.0,
    max_calls: int = SparseSampling.max_calls,
    keep_tree: bool = False,
) -> SearchResult:
    """Run expectimax on `width` sampled outcomes of each action, `depth` moves ahead.

    Its work doesn't depend on the number of states (Kearns, Mansour and Ng, 2002), but is up to
    `(actions * width) ** depth` steps. If that passes `max_calls`, it is refused at once. Memory
    grows only with the depth, unless you keep the tree. The other arguments are those of `minimax`.
    """
    require_environment(env)
    require_jax_rules(env, "Sparse sampling")
    planner = SparseSampling(width, depth, evaluator, discount, max_calls, keep_tree)
    if keep_tree:
        planner.require_fit(env)
        trees = devices.share(math.prod(batch_shape(env, states)))
        nodes.require_room(env, _tree_size(env, planner) + 1, trees)
    return plan_batch(env, key, states, planner)


def _width(env: Environment, planner: SparseSampling) -> int:
    return planner.width if env.stochastic else 1


def _tree_size(env: Environment, planner: SparseSampling) -> int:
    branches = len(env.actions) * _width(env, planner)
    depth = depth_first.depth_limit(env, planner.depth)
    return depth if branches == 1 else branches * (branches**depth - 1) // (branches - 1)


class _Frame(NamedTuple):
    """A node on the path, with the step that led to it."""

    state: State
    rewards: Rewards
    probability: Float[Array, ""]
    row: Index
    luck: UInt32[Array, "2"]  # a key's words
    untried: Bool[Array, " actions"]
    outcome: Index  # of the first untried action
    expected: Returns  # that action's, so far
    best: Returns
    best_own: Float[Array, ""]


def _search(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    planner: Expectimax | SparseSampling,
    wanted: Array,
) -> SearchResult:
    depth, actions = depth_first.depth_limit(env, planner.depth), np.arange(len(env.actions))
    discount, nothing = jnp.float32(planner.discount), jnp.zeros(env.num_players, jnp.float32)
    sampled, tree = isinstance(planner, SparseSampling), None
    if isinstance(planner, SparseSampling):
        width = _width(env, planner)
        if planner.keep_tree:
            tree = nodes.rooted_at(env, state, _tree_size(env, planner) + 1, {"sibling"})
    else:
        width = len(jax.eval_shape(env.outcomes, state, jnp.int32(0))[2])

    def frame(
        state: State, rewards: Rewards, probability: ArrayLike, row: ArrayLike, luck: Array
    ) -> _Frame:
        untried = env.legal(state) & ~env.done(state) & (jnp.asarray(probability) > 0)
        arrival = (
            jnp.asarray(rewards, jnp.float32),
            jnp.float32(probability),
            jnp.int32(row),
            jax.random.key_data(luck),
        )
        start = (jnp.int32(0), nothing, nothing, jnp.float32(-jnp.inf))
        return _Frame(state, *arrival, untried, *start)

    def enter(top: _Frame, level: Array, notes: Notes) -> tuple[_Frame, _Frame, Notes]:
        action, count = top.untried.argmax().astype(jnp.int32), notes.calls.sum()
        # All actions meet the same luck, so that their values differ by little but their merit.
        luck = prng.subkey(prng.as_key(top.luck), top.outcome, _BELOW)
        if sampled:
            outcome_key = prng.subkey(luck, 0, _OUTCOME)
            step = (*env.transition(top.state, action, outcome_key), 1 / width)
        else:
            listed = env.outcomes(top.state, action)
            step = jax.tree.map(lambda leaf: read(leaf, top.outcome), listed)
        child = frame(*step, row=count + 1, luck=luck)
        at_horizon = (level + 1 == depth) & child.untried.any()
        leaf_key = prng.subkey(key, count, _LEAF)
        guess = depth_first.horizon_value(env, leaf_key, child.state, planner, at_horizon)
        child = child._replace(untried=child.untried & ~at_horizon, best=guess)
        if (tree := notes.own) is not None:
            edge = nodes.Edge(top.row, action, jnp.int32(Tree.UNEXPANDED))
            tree, _ = nodes.attach(env, tree, edge, step[:2], jnp.bool_(True))
        return top, child, notes.after_step(level, action, at_horizon, guess)._replace(own=tree)

    def leave(top: _Frame, child: _Frame, level: Array, notes: Notes) -> tuple[_Frame, Notes]:
        gain = child.probability * (child.rewards + discount * child.best)
        expected = top.expected + jnp.where(child.probability > 0, gain, 0.0)
        action, own = top.untried.argmax(), read(expected, env.player(top.state))
        complete = top.outcome + 1 == width
        better, closed = complete & (own > top.best_own), complete & (actions == action)
        if (tree := notes.own) is not None:
            visits = write(tree.visits, top.outcome + 1, top.row, action)
            tree = tree.replace(visits=visits, values=write(tree.values, own, top.row, action))
        values = jnp.where(closed & (level == 0), own, notes.values)
        top = top._replace(
            untried=top.untried & ~closed,
            outcome=jnp.where(complete, 0, top.outcome + 1),
            expected=jnp.where(complete, 0.0, expected),
            best=jnp.where(better, expected, top.best),
            best_own=jnp.where(better, own, top.best_own),
        )
        return top, notes._replace(values=values, own=tree)

    root = frame(state, nothing, wanted, Tree.ROOT, prng.subkey(key, 0, _BELOW))
    notes = depth_first.walk(
        env, planner, root, tree, enter=enter, leave=leave, is_finished=lambda f: ~f.untried.any()
    )
    result = depth_first.conclude(env, key, state, planner, notes)
    exact = not (sampled and env.stochastic)
    tree = None if notes.own is None else notes.own.replace(chosen=result.action)
    return result.replace(tree=tree, solved=result.solved & exact)
