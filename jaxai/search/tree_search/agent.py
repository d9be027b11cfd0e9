"""Monte-Carlo tree search as an agent."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.agent import Memory, View
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.core.execution import loops, prng
from jaxai.core.execution.tables import read
from jaxai.core.libraries import calls
from jaxai.core.rollout import Episodes
from jaxai.core.traces.reasons import Reasons
from jaxai.search import scale
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Rollouts, evaluate
from jaxai.search.faults import BAD_PRIORS, Faults
from jaxai.search.planner import (
    Planner,
    SearchResult,
    reasons_of,
    require_part,
    require_turns,
    with_faults,
)
from jaxai.search.policies import (
    UCB1,
    Dirichlet,
    EpsilonGreedy,
    Policy,
    RootNoise,
    Softmax,
    Temperature,
    highest_value,
)
from jaxai.search.tree import Tree
from jaxai.search.tree_search import clock, leaf_batches, nodes, phases, virtual_loss
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.chance import Chance
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.nodes import GrowingTree
from jaxai.search.tree_search.reuse import graft

# Past this a float32 mean stops taking in new returns.
MOST_SIMULATIONS = 1 << 24

_USUAL_SIMULATIONS = 1024
_MOST_LEAVES = 1024
_TIMED_AGENT_NODES = 4096


class MCTS(Planner):
    """An agent that runs `mcts` for each move. Its fields are that function's arguments.

    With `reuse=True` it remembers its tree, and goes on with the part that the game has reached.
    """

    num_simulations: int | Int[Array, ""] | None = None
    tree_policy: Policy | Gumbel = UCB1()
    evaluator: Evaluator | PriorsAndValue = Rollouts()
    final_choice: Policy = highest_value
    discount: float = 1.0
    capacity: int | None = None
    solver: bool = False
    max_outcomes: int = 64
    seconds: float | None = None
    reuse: bool = False
    keep_tree: bool = False
    _: dataclasses.KW_ONLY
    leaves: int = 1
    normalise: bool = False
    root_noise: Dirichlet | None = None

    def __post_init__(self) -> None:
        vars(self)["evaluator"] = calls.adopted(self.evaluator)
        self._require_rules_to_agree()
        require_part("tree_policy", self.tree_policy, Gumbel)
        require_part("evaluator", self.evaluator)
        require_part("final_choice", self.final_choice)
        require_within("discount", self.discount, 0, 1)
        require_count("max_outcomes", self.max_outcomes, 1)
        require_count("leaves", self.leaves, 1, _MOST_LEAVES)
        if self.capacity is not None:
            require_count("capacity", self.capacity, 1)
        if self.seconds is not None:
            self._settle_time_limit()
        self._settle_budget()

    def _require_rules_to_agree(self) -> None:
        if type(self) is MCTS:  # a subclass may have its own fields of these names
            if not isinstance(self.root_noise, Dirichlet | None):
                raise InputError(f"root_noise must be a Dirichlet, not {quote(self.root_noise)}.")
            if not isinstance(self.normalise, bool):
                raise InputError(f"normalise must be True or False, not {quote(self.normalise)}.")
        ignores_priors = type(self.tree_policy) in (UCB1, EpsilonGreedy, Softmax, Gumbel)
        if isinstance(self.root_noise, Dirichlet) and ignores_priors:
            raise InputError("root_noise changes the priors that PUCT reads. Use that, or drop it.")
        if isinstance(self.tree_policy, Gumbel) and isinstance(self.final_choice, Temperature):
            raise InputError(
                "Gumbel makes its own final choice. Drop the Temperature, or use PUCT."
            )

    def _settle_time_limit(self) -> None:
        require_within("seconds", self.seconds, 0, clock.MOST_SECONDS)
        if isinstance(self.tree_policy, Gumbel):
            raise InputError("Gumbel shares out a known budget. Give num_simulations, not seconds.")
        if isinstance(self.seconds, int):
            vars(self)["seconds"] = float(self.seconds)
        if self.num_simulations is None:
            capacity = self.capacity or _TIMED_AGENT_NODES
            vars(self).update(num_simulations=MOST_SIMULATIONS, capacity=capacity)

    def _settle_budget(self) -> None:
        budget = _USUAL_SIMULATIONS if self.num_simulations is None else self.num_simulations
        if isinstance(budget, jax.Array | np.ndarray):
            if self.capacity is None:
                raise InputError("num_simulations may be an array only if you give a capacity.")
            return
        require_count("num_simulations", budget, 0, MOST_SIMULATIONS)
        # Once the capacity fixes the tree's shape, the budget can change without recompiling.
        vars(self)["num_simulations"] = int(budget) if self.capacity is None else np.int32(budget)

    def require_fit(self, env: Environment) -> None:
        require_turns("MCTS", env, sees_all=False)
        if self.solver and (env.stochastic or env.hidden_information):
            raise InputError(
                f"The solver can't prove anything in {env.name}, which has chance or hidden "
                "information. Leave it off."
            )
        if self.reuse and env.hidden_information:
            raise InputError(
                f"Finding a subtree would use what {env.name} hides. Search afresh for each move."
            )
        if self.leaves > 1 and env.hidden_information:
            raise InputError(
                f"In {env.name}, each simulation needs a sampled world of its own for its whole "
                "path. Leave `leaves` at 1, and search several states at once."
            )
        nodes.require_room(env, capacity_of(self), trees=1)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Refuse a game that can't be searched. With `reuse`, the memory is a tree."""
        self.require_fit(env)
        if not self.reuse:
            return ()
        start = pytrees.strongly_typed(env.init(key))
        return _root(env, key, start, self).replace(size=jnp.int32(0), chosen=jnp.int32(Tree.NONE))

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        if not self.reuse:
            return super().act(env, key, view, memory)
        result = self.plan(env, prng.as_key(key), view.state, view.to_move, memory)
        return result.action, result.tree

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        if self.seconds is not None:  # such a search can't be repeated
            return {}
        if not self.reuse:
            return super().explain_action(env, key, view, memory)
        return reasons_of(env, self.plan(env, prng.as_key(key), view.state, view.to_move, memory))

    def _why_illegal(self) -> str | None:
        # A subclass may choose its moves in another way.
        return BAD_PRIORS if type(self) is MCTS and type(self.evaluator) is not Rollouts else None

    def _review(self, env: Environment, played: Episodes, player: int) -> None:
        if not self.normalise and scale.may_pass(self.tree_policy, env):
            returns, lengths = np.abs(played.returns)[:, player], np.asarray(played.lengths)
            # A search sees only so many steps' rewards.
            horizon = 1 / max(1 - float(np.max(self.discount)), 1e-9)
            if isinstance(self.evaluator, Rollouts) and self.evaluator.max_steps is not None:
                horizon = min(horizon, self.evaluator.max_steps + 1)
            scale.check(self.tree_policy, returns * np.minimum(1, horizon / np.maximum(lengths, 1)))

    def plan(
        self,
        env: Environment,
        key: PRNGKeyArray,
        state: State,
        wanted: ArrayLike,
        earlier: Tree | None = None,
    ) -> SearchResult:
        env, agent, state = pytrees.strongly_typed((env, self, state))
        started = None if agent.seconds is None else clock.now(prng.bits(key) > 0)
        playing = ~env.done(state)
        budget = jnp.where(playing & wanted, jnp.int32(agent.num_simulations), 0)
        if env.hidden_information:
            world = env.sample_world(env.observe(state), prng.subkey(key, 0, phases.ROOT_WORLD))
            state = pytrees.where(playing, pytrees.strongly_typed(world), state)
        noise = drawn_noise(agent, key, env.legal(state))
        if earlier is None and started is None:
            return loops.run(_search_afresh, env, key, state, agent, budget, noise, state=state)
        tree = _root(env, key, state, agent)
        if earlier is not None:
            capacity = capacity_of(agent)
            tree = graft(earlier, tree, jnp.maximum(capacity - budget, -(-capacity // 2)))
        search = _prepare(env, key, tree, agent, budget, noise)

        def grow(tree: GrowingTree, first: Array, last: Array) -> tuple[GrowingTree, Array]:
            last = jnp.minimum(last, budget)
            tree = loops.run(
                functools.partial(_grow, search, agent), tree, first, last, state=state
            )
            # The count is always met, but reading it makes the clock wait for the work.
            unfinished = (last < budget) & (tree.edges().visits.sum() > 0)
            return tree, unfinished & phases.is_open(env, tree)

        growing = _begin(search, agent, tree, fresh=earlier is None)
        if started is None:
            growing, _ = grow(growing, jnp.int32(0), budget)
        else:
            growing = clock.while_time_allows(grow, growing, started, jnp.float32(agent.seconds))
        return _conclude(search, growing.plain(), agent)


def drawn_noise(agent: MCTS, key: PRNGKeyArray, legal: Array) -> RootNoise | None:
    """Return any noise for a search's root. A kernel couldn't draw it, so it is drawn ahead."""
    noise = agent.root_noise
    return (
        noise.drawn(prng.subkey(key, 0, phases.NOISE), legal)
        if isinstance(noise, Dirichlet)
        else None
    )


def capacity_of(agent: MCTS) -> int:
    """Return the most nodes in one of an agent's trees."""
    if agent.capacity is not None:
        return int(agent.capacity)
    assert isinstance(agent.num_simulations, int)
    return agent.num_simulations * (2 if agent.reuse else 1) + 1


def _search_afresh(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    agent: MCTS,
    budget: Array,
    noise: RootNoise | None,
) -> SearchResult:
    tree = _root(env, key, state, agent)
    search = _prepare(env, key, tree, agent, budget, noise)
    growing = _grow(search, agent, _begin(search, agent, tree, fresh=True), jnp.int32(0), budget)
    return _conclude(search, growing.plain(), agent)


def _begin(search: phases.Search, agent: MCTS, tree: Tree, fresh: bool) -> GrowingTree:
    growing = phases.begin(search, tree, fresh)
    return growing.replace(pending=jnp.zeros_like(tree.visits)) if agent.leaves > 1 else growing


def _grow(
    search: phases.Search, agent: MCTS, tree: GrowingTree, first: Array, last: Array
) -> GrowingTree:
    if agent.leaves > 1:
        form = leaf_batches if leaf_batches.suits(search, tree, agent.leaves) else virtual_loss
        return form.grow(search, tree, first, last, agent.leaves)
    return phases.grow(search, tree, first, last)


def _root(env: Environment, key: PRNGKeyArray, state: State, agent: MCTS) -> Tree:
    key, discount = prng.subkey(key, 0, phases.ROOT_VALUE), jnp.float32(agent.discount)
    priors, *_ = jax.eval_shape(lambda: evaluate(env, key, state, agent.evaluator, discount))
    needed = {
        ("priors",): priors is not None,
        ("sibling", "outcome_hashes"): env.stochastic or env.hidden_information,
        ("trials",): env.hidden_information,
        ("estimates",): isinstance(agent.tree_policy, Gumbel) or agent.normalise,
        ("solved", "exact_returns"): agent.solver,
    }
    extras = {name for names, wanted in needed.items() if wanted for name in names}
    tree = nodes.rooted_at(env, state, capacity_of(agent), extras)
    if type(agent.evaluator) is not Rollouts:
        tree = tree.replace(faults=Faults.none())
    if not extras & {"priors", "estimates"}:
        return tree
    root = nodes.Leaf(state, read(tree.rewards, Tree.ROOT), jnp.int32(Tree.ROOT))
    return phases.keep(env, tree, root, evaluate(env, key, state, agent.evaluator, discount), True)


def _prepare(
    env: Environment,
    key: PRNGKeyArray,
    tree: Tree,
    agent: MCTS,
    budget: Array,
    noise: RootNoise | None,
) -> phases.Search:
    own_key = prng.subkey(key, 0, phases.ACTION_SELECTION)
    selection = ActionSelection.of(
        env, own_key, agent.tree_policy, agent.normalise, noise, tree, budget
    )
    discount = jnp.float32(agent.discount)
    luck = prng.subkey(key, 0, phases.CHANCE)
    chance = Chance(env, luck, agent.max_outcomes) if env.stochastic else None
    stops_early = agent.solver or agent.seconds is not None
    count = agent.num_simulations
    usual_count = count if isinstance(count, int) and not stops_early else None
    parts = (selection, agent.evaluator, discount, chance, agent.max_outcomes, usual_count)
    return phases.Search(env, key, *parts)


def _conclude(search: phases.Search, tree: Tree, agent: MCTS) -> SearchResult:
    root = tree.edges()
    action, policy = search.selection.conclusion(tree, agent.final_choice)
    chosen = jnp.where(root.legal.any(), action, Tree.NONE)
    result = SearchResult(
        action=chosen,
        value=read(root.values, action),
        visits=root.visits,
        values=root.values,
        policy=policy,
        solved=jnp.zeros_like(root.legal) if tree.solved is None else read(tree.solved, Tree.ROOT),
        tree=tree.replace(chosen=jnp.int32(chosen)) if agent.keep_tree or agent.reuse else None,
    )
    return with_faults(result, tree.faults)
