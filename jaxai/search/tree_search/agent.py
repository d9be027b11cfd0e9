"""Monte-Carlo tree search as an agent."""

import dataclasses
import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from jaxai.core import episode
from jaxai.core.agent import Memory, RandomAgent, View
from jaxai.core.environment import Action, Environment, State
from jaxai.core.episode import Agents
from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.core.libraries import calls
from jaxai.core.rollout import Episodes
from jaxai.core.traces.reasons import Reasons
from jaxai.search import scale
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Rollouts
from jaxai.search.faults import BAD_PRIORS
from jaxai.search.planner import (
    Planner,
    SearchResult,
    own_part,
    own_row,
    reasons_of,
    require_model,
    require_part,
)
from jaxai.search.policies import (
    UCB1,
    Dirichlet,
    EpsilonGreedy,
    Policy,
    Softmax,
    Temperature,
    highest_value,
)
from jaxai.search.transforms import joint_actions
from jaxai.search.transforms.drawn_controls import Widening
from jaxai.search.transforms.one_seat import OneSeat
from jaxai.search.tree import Tree
from jaxai.search.tree_search import clock, conflicts, nodes, phases, running
from jaxai.search.tree_search.action_selection import TreePolicy
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.statistics.decoupled import RegretMatching
from jaxai.search.tree_search.statistics.rave import RAVE

# Past this a float32 mean stops taking in new returns.
MOST_SIMULATIONS = 1 << 24

_USUAL_SIMULATIONS = 1024
_MOST_LEAVES = 1024
_TIMED_AGENT_NODES = 4096
_OPTIONAL: tuple[tuple[str, Any, str], ...] = (
    ("root_noise", Dirichlet, "a Dirichlet"),
    ("normalise", bool, "True or False"),
    ("transpositions", bool, "True or False"),
    ("widening", Widening, "a search.Widening()"),
)


class MCTS(Planner):
    """An agent that runs `mcts` for each move. Its fields are that function's arguments.

    With `reuse=True` it remembers its tree, and goes on with the part that the game has reached.
    """

    num_simulations: int | Int[Array, ""] | None = None
    tree_policy: TreePolicy = UCB1()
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
    transpositions: bool = False
    widening: Widening | None = None
    others: Agents | None = None

    def __post_init__(self) -> None:
        vars(self)["evaluator"] = calls.adopted(self.evaluator)
        self._require_rules_to_agree()
        require_part("tree_policy", self.tree_policy, Gumbel, RAVE, RegretMatching)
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
        for name, kind, wanted in _OPTIONAL:
            if not isinstance(value := own_part(self, name), kind | None):
                raise InputError(f"{name} must be {wanted}, not {quote(value)}.")
        ignores_priors = type(self.tree_policy) in (UCB1, EpsilonGreedy, Softmax, Gumbel, RAVE)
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
        require_model("MCTS", env, sees_all=False)
        others, alone = own_part(self, "others"), _plans_alone(self, env)
        conflicts.require_fit(env, _options(self), self.reuse, others is not None, alone)
        if alone:
            try:
                episode.listed(env, _others(self))
            except InputError as error:
                raise InputError(f"In `others`: {error}") from None
        if alone and others is None and env.num_players > 1:
            warnings.warn(
                f"{env.name} has {joint_actions.obstacle(env)}. So each player plans alone, and "
                "takes the others to play as its rollouts do. Set `others` to say who plays them.",
                stacklevel=1,
            )
        require_room(self, env, trees=1)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Refuse a game that can't be searched. With `reuse`, the memory is a tree."""
        self.require_fit(env)
        return running.empty_tree(env, key, _options(self)) if self.reuse else ()

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        if not self.reuse:
            return super().act(env, key, view, memory)
        result = self.plan(env, prng.as_key(key), view.state, view.to_move, memory)
        return own_row(env, result, view.player).action, result.tree

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        if self.seconds is not None:  # such a search can't be repeated
            return {}
        if not self.reuse:
            return super().explain_action(env, key, view, memory)
        result = self.plan(env, prng.as_key(key), view.state, view.to_move, memory)
        return reasons_of(env, own_row(env, result, view.player))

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
        if not _plans_alone(self, env):
            return running.plan(env, key, state, _options(self), wanted, earlier)
        seats = jnp.arange(env.num_players, dtype=jnp.int32)
        rows = jax.vmap(lambda seat: self._plan_alone(env, key, state, wanted, seat))(seats)
        return rows.replace(faults=jax.tree.map(jnp.any, rows.faults))

    def _plan_for(
        self, env: Environment, key: PRNGKeyArray, view: View, wanted: ArrayLike
    ) -> SearchResult:
        if _plans_alone(self, env) and type(self).plan is MCTS.plan:
            return self._plan_alone(env, key, view.state, wanted, view.player)
        return super()._plan_for(env, key, view, wanted)

    def _plan_alone(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike, seat: Array
    ) -> SearchResult:
        options, key = _options(self), prng.subkey(key, seat, phases.SEAT)
        words = jax.random.key_data(prng.subkey(key, 0, phases.SEAT))
        game = OneSeat(env, _others(self), jnp.int32(seat), words)
        if (widening := options.widening) is not None:
            options = options.replace(widening=widening.replace(agent=game.agent(widening.agent)))
        start = game.from_inner(state)
        found = running.plan(game, key, start, running.for_game(game, options), wanted, None)
        return game.result(found, start)


def _options(agent: MCTS) -> running.Options:
    values = {
        field.name: getattr(agent, field.name) for field in dataclasses.fields(running.Options)
    }
    settled: dict[str, Any] = {
        "capacity": _capacity(agent),
        "keep_tree": agent.keep_tree or agent.reuse,
        "transpositions": bool(own_part(agent, "transpositions")),
    }
    parts = {name: own_part(agent, name) for name in ("widening", "root_noise")}
    return running.Options(**values | settled | parts)


def _capacity(agent: MCTS) -> int:
    if agent.capacity is not None:
        return int(agent.capacity)
    assert isinstance(agent.num_simulations, int)
    return agent.num_simulations * (2 if agent.reuse else 1) + 1


def _plans_alone(agent: MCTS, env: Environment) -> bool:
    """Return whether each player of a simultaneous game gets a search of its own."""
    given = own_part(agent, "others") is not None
    return env.simultaneous and (given or joint_actions.obstacle(env) is not None)


def _others(agent: MCTS) -> Agents:
    if (given := own_part(agent, "others")) is not None:
        return given
    return agent.evaluator.agent if isinstance(agent.evaluator, Rollouts) else RandomAgent()


def require_room(agent: MCTS, env: Environment, trees: int) -> None:
    """Refuse so many of an agent's trees, if they wouldn't fit on a device."""
    options = _options(agent)
    actions, tables = len(env.actions), 2 * isinstance(agent.tree_policy, RAVE)
    if isinstance(env.actions, Features):
        actions = (options.widening or Widening()).max_actions
    elif env.simultaneous and not _plans_alone(agent, env):
        actions, tables = actions**env.num_players, env.num_players
    tables += (env.num_players + 1) * options.transpositions
    nodes.require_room(env, options.capacity, trees, actions * (5 + tables))
