"""One search from start to finish: its game, its root, its budget and its result."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.component import Component
from jaxai.core.environment import Environment, State
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read
from jaxai.core.features import Features
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Rollouts, evaluate
from jaxai.search.faults import Faults
from jaxai.search.planner import SearchResult, with_faults
from jaxai.search.policies import Dirichlet, Policy, RootNoise
from jaxai.search.transforms import joint_actions
from jaxai.search.transforms.base import Transform
from jaxai.search.transforms.drawn_controls import DrawnControls, Widening
from jaxai.search.transforms.joint_actions import JointActions
from jaxai.search.tree import Tree
from jaxai.search.tree_search import clock, nodes, phases
from jaxai.search.tree_search.action_selection import ActionSelection, TreePolicy
from jaxai.search.tree_search.chance import Chance
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.nodes import GrowingTree
from jaxai.search.tree_search.parallel import leaf_batches, virtual_loss
from jaxai.search.tree_search.reuse import graft
from jaxai.search.tree_search.statistics import decoupled, graph
from jaxai.search.tree_search.statistics.decoupled import RegretMatching
from jaxai.search.tree_search.statistics.rave import RAVE


class Options(Component):
    """The fields of `MCTS`, once they are checked and their defaults are settled."""

    num_simulations: int | Int[Array, ""]
    tree_policy: TreePolicy
    evaluator: Evaluator | PriorsAndValue
    final_choice: Policy
    discount: float
    capacity: int
    solver: bool
    max_outcomes: int
    seconds: float | None
    keep_tree: bool
    leaves: int
    normalise: bool
    root_noise: Dirichlet | None
    transpositions: bool
    widening: Widening | None


def transformed(env: Environment, key: PRNGKeyArray, options: Options) -> Transform | None:
    """Return the game with turns and named actions that is searched, if that isn't `env` itself."""
    if isinstance(env.actions, Features):
        words = jax.random.key_data(prng.subkey(key, 0, phases.CONTROLS))
        return DrawnControls(env, options.widening or Widening(), options.discount, words)
    return joint_actions.of(env) if env.simultaneous else None


def plan(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    options: Options,
    wanted: ArrayLike,
    earlier: Tree | None,
) -> SearchResult:
    """Search from one state, or if it isn't `wanted`, return a result that means nothing."""
    if (game := transformed(env, key, options)) is None:
        return _search(env, key, state, options, wanted, earlier)
    start = game.from_inner(state)
    found = _search(game, key, start, for_game(game, options), wanted, earlier)
    return game.result(found, start)


def for_game(game: Transform, options: Options) -> Options:
    """Return the options for a game's transform."""
    steps = game.widening.repeat if isinstance(game, DrawnControls) else 1
    evaluator = game.evaluator(options.evaluator)
    return options.replace(evaluator=evaluator, discount=options.discount**steps)


def empty_tree(env: Environment, key: PRNGKeyArray, options: Options) -> Tree:
    """Return a tree of the form that a search keeps, with no nodes."""
    game, start = transformed(env, key, options), pytrees.strongly_typed(env.init(key))
    if game is None:
        tree = _root(env, key, start, options)
    else:
        tree = _root(game, key, start, for_game(game, options)).replace(actions=game.actions)
    return tree.replace(size=jnp.int32(0), chosen=jnp.int32(Tree.NONE))


def _search(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    options: Options,
    wanted: ArrayLike,
    earlier: Tree | None,
) -> SearchResult:
    env, options, state = pytrees.strongly_typed((env, options, state))
    started = None if options.seconds is None else clock.now(prng.bits(key) > 0)
    playing = ~env.done(state)
    budget = jnp.where(playing & wanted, jnp.int32(options.num_simulations), 0)
    if env.hidden_information:
        world = env.sample_world(env.observe(state), prng.subkey(key, 0, phases.ROOT_WORLD))
        state = pytrees.where(playing, pytrees.strongly_typed(world), state)
    noise = drawn_noise(options.root_noise, key, env.legal(state))
    if earlier is None and started is None:
        return loops.run(_search_afresh, env, key, state, options, budget, noise, state=state)
    tree = _root(env, key, state, options)
    if earlier is not None:
        capacity = options.capacity
        tree = graft(earlier, tree, jnp.maximum(capacity - budget, -(-capacity // 2)))
    search = _prepare(env, key, tree, options, budget, noise)

    def grow(tree: GrowingTree, first: Array, last: Array) -> tuple[GrowingTree, Array]:
        last = jnp.minimum(last, budget)
        tree = loops.run(functools.partial(_grow, search, options), tree, first, last, state=state)
        # The count is always met, but reading it makes the clock wait for the work.
        unfinished = (last < budget) & (tree.edges().visits.sum() > 0)
        return tree, unfinished & phases.is_open(env, tree)

    growing = _begin(search, options, tree, fresh=earlier is None)
    if started is None:
        growing, _ = grow(growing, jnp.int32(0), budget)
    else:
        growing = clock.while_time_allows(grow, growing, started, jnp.float32(options.seconds))
    return _conclude(search, growing.plain(), options)


def drawn_noise(noise: Any, key: PRNGKeyArray, legal: Array) -> RootNoise | None:
    """Return any noise for a search's root. A kernel couldn't draw it, so it is drawn ahead."""
    if not isinstance(noise, Dirichlet):
        return None
    return noise.drawn(prng.subkey(key, 0, phases.NOISE), legal)


def _search_afresh(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    options: Options,
    budget: Array,
    noise: RootNoise | None,
) -> SearchResult:
    tree = _root(env, key, state, options)
    search = _prepare(env, key, tree, options, budget, noise)
    growing = _grow(
        search, options, _begin(search, options, tree, fresh=True), jnp.int32(0), budget
    )
    return _conclude(search, growing.plain(), options)


def _begin(search: phases.Search, options: Options, tree: Tree, fresh: bool) -> GrowingTree:
    if options.transpositions:
        return graph.begin(search.env, GrowingTree.of(tree))
    growing = phases.begin(search, tree, fresh)
    return growing.replace(pending=jnp.zeros_like(tree.visits)) if options.leaves > 1 else growing


def _grow(
    search: phases.Search, options: Options, tree: GrowingTree, first: Array, last: Array
) -> GrowingTree:
    if options.leaves > 1:
        form = leaf_batches if leaf_batches.suits(search, tree, options.leaves) else virtual_loss
        return form.grow(search, tree, first, last, options.leaves)
    return phases.grow(search, tree, first, last)


def _root(env: Environment, key: PRNGKeyArray, state: State, options: Options) -> Tree:
    key, discount = prng.subkey(key, 0, phases.ROOT_VALUE), jnp.float32(options.discount)
    priors, *_ = jax.eval_shape(lambda: evaluate(env, key, state, options.evaluator, discount))
    needed = {
        ("priors",): priors is not None,
        ("sibling", "outcome_hashes"): env.stochastic or env.hidden_information,
        ("trials",): env.hidden_information,
        ("estimates",): isinstance(options.tree_policy, Gumbel) or options.normalise,
        ("solved", "exact_returns"): options.solver,
        ("payoffs",): isinstance(env, JointActions),
        ("regrets", "strategies"): isinstance(options.tree_policy, RegretMatching),
        ("amaf_visits", "amaf_values"): isinstance(options.tree_policy, RAVE),
    }
    extras = {name for names, wanted in needed.items() if wanted for name in names}
    tree = nodes.rooted_at(env, state, options.capacity, extras)
    if type(options.evaluator) is not Rollouts:
        tree = tree.replace(faults=Faults.none())
    if not extras & {"priors", "estimates"}:
        return tree
    root = nodes.Leaf(state, read(tree.rewards, Tree.ROOT), jnp.int32(Tree.ROOT))
    return phases.keep(
        env, tree, root, evaluate(env, key, state, options.evaluator, discount), True
    )


def _prepare(
    env: Environment,
    key: PRNGKeyArray,
    tree: Tree,
    options: Options,
    budget: Array,
    noise: RootNoise | None,
) -> phases.Search:
    own_key = prng.subkey(key, 0, phases.ACTION_SELECTION)
    selection = ActionSelection.of(
        env, own_key, options.tree_policy, options.normalise, noise, tree, budget
    )
    discount = jnp.float32(options.discount)
    luck = prng.subkey(key, 0, phases.CHANCE)
    chance = Chance(env, luck, options.max_outcomes) if env.stochastic else None
    stops_early = options.solver or options.seconds is not None
    count = options.num_simulations
    usual_count = count if isinstance(count, int) and not stops_early else None
    parts = (selection, options.evaluator, discount, chance, options.max_outcomes, usual_count)
    return phases.Search(env, key, *parts)


def _conclude(search: phases.Search, tree: Tree, options: Options) -> SearchResult:
    if isinstance(search.env, JointActions):
        key = search.selection.key
        result = decoupled.conclusion(search.env, tree, options.final_choice, key)
        chosen = jnp.maximum(search.env.joined(list(result.action)), Tree.NONE)
    else:
        result = _for_mover(search, tree, options)
        chosen = result.action
    kept = tree.replace(chosen=jnp.int32(chosen)) if options.keep_tree else None
    return with_faults(result.replace(tree=kept), tree.faults)


def _for_mover(search: phases.Search, tree: Tree, options: Options) -> SearchResult:
    root = tree.edges()
    action, policy = search.selection.conclusion(tree, options.final_choice)
    return SearchResult(
        action=jnp.where(root.legal.any(), action, Tree.NONE),
        value=read(root.values, action),
        visits=root.visits,
        values=root.values,
        policy=policy,
        solved=jnp.zeros_like(root.legal) if tree.solved is None else read(tree.solved, Tree.ROOT),
    )
