"""Choosing among arms with no tree: the regret of a rule, and flat Monte-Carlo search."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from jaxai.core.agent import View
from jaxai.core.component import Component
from jaxai.core.environment import Environment, State
from jaxai.core.episode import Agents
from jaxai.core.errors import InputError, require_count, require_within
from jaxai.core.execution import loops, prng
from jaxai.core.execution.batches import spread
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Rollouts
from jaxai.search.planner import Planner, SearchResult, own_part, plan_batch, require_part
from jaxai.search.policies import Edges, Policy, Scores, best_action, fewest_visits, highest_value
from jaxai.search.transforms.drawn_controls import Widening
from jaxai.search.tree_search.agent import MCTS, MOST_SIMULATIONS

_CHOICE, _PAYOUT = range(2)


class FlatMonteCarlo(Planner):
    """An agent that runs `flat_monte_carlo` for each move, with its fields as the arguments."""

    num_simulations: int = 1024
    policy: Policy = fewest_visits
    evaluator: Evaluator | PriorsAndValue = Rollouts()
    discount: float = 1.0
    _: dataclasses.KW_ONLY
    widening: Widening | None = None
    others: Agents | None = None

    def __post_init__(self) -> None:
        require_part("policy", self.policy)
        self._as_tree_search()

    def require_fit(self, env: Environment) -> None:
        self._as_tree_search().require_fit(env)

    def plan(
        self, env: Environment, key: PRNGKeyArray, state: State, wanted: ArrayLike
    ) -> SearchResult:
        return self._as_tree_search().plan(env, key, state, wanted)

    def _plan_for(
        self, env: Environment, key: PRNGKeyArray, view: View, wanted: ArrayLike
    ) -> SearchResult:
        if type(self).plan is not FlatMonteCarlo.plan:
            return super()._plan_for(env, key, view, wanted)
        return self._as_tree_search()._plan_for(env, key, view, wanted)

    def _as_tree_search(self) -> MCTS:
        """A tree with room for its root alone is a bandit over the first moves."""
        parts = (self.num_simulations, self.policy, self.evaluator, _highest_mean)
        named: Any = {"widening": own_part(self, "widening"), "others": own_part(self, "others")}
        return MCTS(*parts, discount=self.discount, capacity=1, **named)


def _highest_mean(edges: Edges, key: PRNGKeyArray) -> Scores:
    """Given `highest_value` itself, a decoupled search would sample from its visits."""
    return highest_value(edges, key)


def flat_monte_carlo(
    env: Environment,
    key: PRNGKeyArray,
    states: State,
    num_simulations: int = FlatMonteCarlo.num_simulations,
    *,
    policy: Policy = FlatMonteCarlo.policy,
    evaluator: Evaluator | PriorsAndValue = FlatMonteCarlo.evaluator,
    discount: float = 1.0,
    widening: Widening | None = None,
    others: Agents | None = None,
) -> SearchResult:
    """Average the evaluator's returns after each first move, and choose the highest mean.

    By default the moves take turns. A bandit rule such as `UCB1()`, as the `policy`, favours the
    promising ones. The other arguments are those of `mcts`.
    """
    parts = (num_simulations, policy, evaluator, discount)
    return plan_batch(env, key, states, FlatMonteCarlo(*parts, widening=widening, others=others))


class _Trial(Component):
    policy: Policy
    means: Float[Array, " arms"]
    deviation: float | None
    pulls: int


def bandit_regret(
    key: PRNGKeyArray,
    policy: Policy,
    means: Float[ArrayLike, " arms"],
    pulls: int,
    runs: int = 1,
    *,
    deviation: float | None = None,
) -> Float[Array, "runs pulls"]:
    """Play a bandit, and return after each pull how much less than the best arm it could expect.

    An arm pays 1 with the probability `means[arm]`, and else 0. Given a `deviation`, it pays from a
    normal distribution instead. With the same key, other policies meet the same luck.

    >>> bandit_regret(jax.random.key(0), fewest_visits, [0.25, 0.75], 100)[0, -1].item()
    25.0
    """
    require_part("policy", policy)
    require_count("pulls", pulls, 1, MOST_SIMULATIONS)
    require_count("runs", runs, 1)
    require_within("deviation", deviation, 0, np.inf)
    if not isinstance(means, jax.core.Tracer):
        means = np.asarray(means, np.float32)
        if deviation is None and not ((means >= 0) & (means <= 1)).all():
            raise InputError("Means are probabilities, from 0 to 1, unless you give a deviation.")
    if jnp.ndim(means) != 1 or not jnp.size(means):
        raise InputError(f"Give a mean for each arm, not an array of shape {jnp.shape(means)}.")
    deviation = float(deviation) if isinstance(deviation, int) else deviation
    trial = _Trial(policy, jnp.float32(means), deviation, int(pulls))
    return spread(_one_run, (0, None))(prng.item_keys(prng.as_key(key), runs), trial)


def _one_run(key: PRNGKeyArray, trial: _Trial) -> Float[Array, " pulls"]:
    return loops.run(_play, key, trial)


def _play(key: PRNGKeyArray, trial: _Trial) -> Float[Array, " pulls"]:
    arms, gaps = np.arange(len(trial.means)), trial.means.max() - trial.means

    def pull(edges: Edges, number: Int[Array, ""]) -> tuple[Edges, Array]:
        choice_key = prng.subkey(key, number, _CHOICE)
        arm = best_action(trial.policy, edges, choice_key, prng.bits(key, number), explores=True)
        luck = prng.uniform(prng.subkey(key, number, _PAYOUT))
        if trial.deviation is None:
            paid = jnp.float32(luck < trial.means)
        else:
            paid = trial.means + trial.deviation * jnp.float32(2**0.5) * lax.erf_inv(2 * luck - 1)
        visits = edges.visits + (arms == arm)
        values = edges.values + jnp.where(arms == arm, (paid - edges.values) / visits, 0.0)
        edges = edges._replace(visits=visits, values=jnp.float32(values), trials=number + 1)
        return edges, (visits * gaps).sum()

    none = jnp.zeros(len(arms), jnp.int32)
    start = Edges(none, jnp.float32(none), jnp.float32(none + 1 / len(arms)), none == 0, none[0])
    return lax.scan(pull, start, jnp.arange(trial.pulls, dtype=jnp.int32))[1]
