"""What all search methods share: their result, their use as agents, and their batching."""

import abc
import dataclasses
import functools
import inspect
import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.component import Component
from jaxai.core.display import as_html
from jaxai.core.environment import (
    Action,
    Environment,
    State,
    batch_shape,
    draws_on_key,
    overrides,
    require_environment,
)
from jaxai.core.errors import InputError, quote
from jaxai.core.execution import prng
from jaxai.core.execution.batches import spread
from jaxai.core.execution.tables import read
from jaxai.core.external.environment import require_jax_rules
from jaxai.core.features import Features
from jaxai.core.libraries import kinds
from jaxai.core.traces.reasons import Labelled, Reasons
from jaxai.search.evaluators import Evaluator
from jaxai.search.faults import Faults, report
from jaxai.search.policies import top_actions
from jaxai.search.tree import Tree


class SearchResult(Component):
    """What a search returns. Values are for the player to move.

    Where all players move at once, the arrays have a row for each of them after the batch's axes.

    Attributes:
        action: The chosen action, or -1 if the game is already over or `faults.priors` is set.
            With continuous controls it is their vector, or then NaN.
        value: Its value. In a decoupled search it is the value of the whole `policy`.
        visits: The work spent on each action: simulations in `mcts` and `flat_monte_carlo`,
            worlds in `hindsight`, and steps of the game in the depth-first methods.
        values: Each action's value, or 0 where it has no visits.
        policy: A target for training: the shares of the visits, `Gumbel`'s improved policy, or
            for the other methods, equal shares for the best actions.
        solved: Which values are known to be exact.
        tree: The whole tree, with `keep_tree=True`.
        samples: From `hindsight`, each action's value in each world.
        actions: The actions' names.
        faults: With your own evaluator, flags to read inside `jit`, where nothing can be raised.
            `priors` says that they were no probabilities, and then the values and the policy are
            NaN. `values` says that one was NaN, or in `mcts` infinite.
        controls: With continuous controls, those that were drawn as the actions.
    """

    action: Int[Array, "*batch"]
    value: Float[Array, "*batch"]
    visits: Int[Array, "*batch actions"]
    values: Float[Array, "*batch actions"]
    policy: Float[Array, "*batch actions"]
    solved: Bool[Array, "*batch actions"]
    tree: Tree | None = None
    samples: Float[Array, "*batch worlds actions"] | None = None
    actions: tuple[str, ...] = ()
    faults: Faults | None = None
    controls: Float[Array, "*batch actions controls"] | None = dataclasses.field(
        default=None, kw_only=True
    )

    def _repr_html_(self) -> str | None:
        return as_html(self)


class Planner(Agent):
    """An agent that works out each move from the rules."""

    _needs_whole_game = True

    @abc.abstractmethod
    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        """Search from one state. Unless the result is `wanted`, the work may be skipped."""

    @abc.abstractmethod
    def require_fit(self, env: Environment) -> None:
        """Refuse a game that this method would search wrongly."""

    def _plan_for(
        self, env: Environment, key: PRNGKeyArray, view: View, wanted: ArrayLike
    ) -> SearchResult:
        """Return the result for one player alone."""
        return own_row(env, self.plan(env, key, view.state, wanted), view.player)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Refuse a game that can't be searched. There is no memory."""
        self.require_fit(env)
        return ()

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        """Search from the state, unless the move is forced, and return the chosen action."""
        return _action(env, self, prng.as_key(key), view, _has_choice(env, view)), memory

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Repeat the search, and return each action's visits and value."""
        return reasons_of(env, self._plan_for(env, prng.as_key(key), view, _has_choice(env, view)))


def _has_choice(env: Environment, view: View) -> Bool[Array, ""]:
    return view.to_move & (isinstance(env.actions, Features) | (view.legal.sum() > 1))


def own_row(env: Environment, result: SearchResult, player: ArrayLike) -> SearchResult:
    """Return one player's part of a result. Where they take turns, that is all of it."""
    if not env.simultaneous:
        return result
    rows = result.replace(tree=None, faults=None)
    own = jax.tree.map(lambda leaf: leaf[player], rows)
    return own.replace(tree=result.tree, faults=result.faults)


def reasons_of(env: Environment, result: SearchResult) -> Reasons:
    """Return what a trace keeps of a search. An action that wasn't looked at has no value."""
    if result.controls is not None:  # the draws have no names that last
        return {"value": result.value}
    names, known = tuple(map(str, env.actions)), (result.visits > 0) | result.solved
    values = jnp.where(known, result.values, jnp.nan)
    return {"visits": Labelled(result.visits, names), "value": Labelled(values, names)}


# Outside jit, JAX would compile the loops again at each call.
@functools.partial(jax.jit, inline=True)
def _action(
    env: Environment, planner: Planner, key: PRNGKeyArray, view: View, wanted: ArrayLike
) -> Action:
    planner.require_fit(env)
    return planner._plan_for(env, key, view, wanted).action


def plan_batch(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    planner: Planner,
    *per_state: PyTree,
    in_one_chunk: bool = False,
) -> SearchResult:
    """Run a planner on one state, or on a batch with any leading axes, on all devices."""
    require_environment(env)
    require_jax_rules(env, type(planner).__name__)
    key, states = prng.as_key(key), pytrees.strongly_typed(states)
    batch = batch_shape(env, states)
    if key.shape not in ((), batch):
        raise InputError(f"Give one key, or one a state: {key.shape} keys met {batch} states.")
    count = math.prod(batch)
    keys = key.reshape(count) if key.shape else prng.item_keys(key, count)
    axes = (None, None, 0, 0, *(0 for _ in per_state))
    search = spread(_plan, axes, chunk_size=max(count, 1) if in_one_chunk else None)
    result = search(env, planner, keys, *_reshape_batch((states, *per_state), batch, (count,)))
    report(result.faults)
    return _reshape_batch(result, (count,), batch)


def _plan(
    env: Environment,
    planner: Planner,
    key: PRNGKeyArray,
    state: State,
    *extras: PyTree,
) -> SearchResult:
    planner.require_fit(env)
    result = planner.plan(env, key, state, True, *extras)
    return result if isinstance(env.actions, Features) else result.replace(actions=env.actions)


def _reshape_batch(tree: PyTree, old: tuple[int, ...], new: tuple[int, ...]) -> PyTree:
    if old == new:
        return tree
    return jax.tree.map(lambda leaf: leaf.reshape(new + leaf.shape[len(old) :]), tree)


def by_value(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    values: Float[Array, " actions"],
    visits: Int[Array, " actions"],
    solved: Bool[Array, " actions"],
) -> SearchResult:
    """Return the result that plays the legal action of highest value. NaN ranks last."""
    legal = env.legal(state) & ~env.done(state)
    best = top_actions(values, legal)
    action, values = prng.pick(prng.bits(key), best), jnp.where(legal, values, 0.0)
    return SearchResult(
        action=jnp.where(legal.any(), action, Tree.NONE),
        value=read(values, action),
        visits=jnp.where(legal, visits, 0),
        values=values,
        policy=jnp.float32(best / jnp.maximum(best.sum(), 1)),
        solved=solved & legal,
    )


def with_faults(result: SearchResult, faults: Faults | None) -> SearchResult:
    """Add the flags to a result. After bad priors, leave nothing that could pass for an answer."""
    if faults is None:
        return result
    blanks: dict[str, ArrayLike] = {"action": Tree.NONE, "visits": 0, "solved": False}
    blanks |= dict.fromkeys(("value", "values", "policy"), jnp.nan)
    fields = {
        name: jnp.where(faults.priors, blank, getattr(result, name))
        for name, blank in blanks.items()
    }
    return result.replace(faults=faults, **fields)


def require_turns(method: str, env: Environment, *, sees_all: bool) -> None:
    """Refuse a game without turns and named actions, or one that `sees_all` would cheat in."""
    require_jax_rules(env, method)
    if env.simultaneous:
        fault = "its players act at the same time. It needs a game with turns. Use mcts."
    elif isinstance(env.actions, Features):
        fault = "its actions are continuous. It needs named actions. Use mcts."
    else:
        return require_model(method, env, sees_all=sees_all)
    raise InputError(f"{method} can't search {env.name}: {fault}")


def require_model(method: str, env: Environment, *, sees_all: bool) -> None:
    """Refuse a game whose chance or hidden information a search would get wrong."""
    require_jax_rules(env, method)
    if not env.stochastic and draws_on_key(env):
        fault = "`transition` uses its key. Set stochastic = True."
    elif env.hidden_information and sees_all:
        fault = "it would see the hidden information. Use hindsight or mcts."
    elif env.hidden_information and not overrides(env, "sample_world"):
        remedy = getattr(env, "_sampling_remedy", "Write `sample_world`.")
        fault = f"it has hidden information, and no way to fill that in. {remedy}"
    else:
        return
    raise InputError(f"{method} can't search {env.name}: {fault}")


def own_part(planner: Planner, name: str) -> Any:
    """Return one of jaxai's options, or None if a subclass has its own field of that name."""
    declaring = (kind for kind in type(planner).__mro__ if name in inspect.get_annotations(kind))
    return getattr(planner, name) if next(declaring).__module__.startswith("jaxai.") else None


def require_part(name: str, part: Any, *classes: type) -> None:
    """Refuse what is neither a function nor an instance of a part, such as the part's class."""
    usable = callable(part) or kinds.is_foreign(part) or isinstance(part, (Evaluator, *classes))
    if isinstance(part, type) or not usable:
        raise InputError(
            f"{name} must be a function or an instance, not {quote(part)}. To make an instance "
            "of a class, call it, as in search.UCB1()."
        )
