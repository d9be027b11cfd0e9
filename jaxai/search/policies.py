"""Rules that rank a node's actions: tree policies, bandit rules, and the final choice at the root.

Each is a function of `(edges, key)` that returns a score for each action. The search takes the
legal action with the highest score, and breaks ties at random.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core.component import Component
from jaxai.core.errors import InputError, require_within
from jaxai.core.execution import prng

Scores = Float[Array, " actions"]

_ROUNDING = 2.0**-22
_LEAST_SPREAD = 1e-30


class Edges(NamedTuple):
    """What is known of the actions at one node.

    Attributes:
        visits: How often each was tried.
        values: Its mean return for the player who moves here, or 0 if it is untried.
        priors: Probabilities from the evaluator, or else uniform over the legal actions.
        legal: Which actions are allowed.
        trials: How many choices have been made here. Where information is hidden, it has an
            entry for each action, which counts the choices in which that action was legal.
    """

    visits: Int[Array, " actions"]
    values: Float[Array, " actions"]
    priors: Float[Array, " actions"]
    legal: Bool[Array, " actions"]
    trials: Int[Array, "*actions"]


Policy = Callable[[Edges, PRNGKeyArray], Scores]


class UCB1(Component):
    """Try each action once, then add to its mean a bonus for being little tried.

    The score is `value + exploration * sqrt(ln(N) / n)`, for an action tried `n` times of `N`
    (Auer, Cesa-Bianchi and Fischer, 2002). As a tree policy it gives UCT. The default suits
    returns from -1 to 1: scale it with yours.
    """

    exploration: float = math.sqrt(2)

    def __post_init__(self) -> None:
        require_within("exploration", self.exploration, 0, math.inf)

    def __call__(self, edges: Edges, key: PRNGKeyArray) -> Scores:
        """Score each action."""
        visits, trials = jnp.float32(edges.visits), jnp.float32(edges.trials)
        # The constant goes under the root. Outside it, the compiler would fuse the product with the
        # sum for some actions and not for others, and so round equal scores apart.
        bonus = jnp.sqrt(jnp.float32(self.exploration) ** 2 * jnp.log(trials) / visits)
        return jnp.where(edges.visits > 0, edges.values + bonus, jnp.inf)


class PUCT(Component):
    """Add to each action's mean a bonus that follows its prior, as AlphaZero does.

    The score is `value + exploration * prior * sqrt(N + 1) / (n + 1)`, for an action tried `n`
    times of `N`. An untried action's value is taken to be `untried_value`. With a
    `growth_base` of `b`, `exploration` grows by `ln((N + b + 2) / b)`. AlphaZero's is 19,652.
    """

    exploration: float = 2.5
    untried_value: float = 0.0
    growth_base: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_within("growth_base", self.growth_base, 1, math.inf)
        if isinstance(self.growth_base, int):
            vars(self)["growth_base"] = float(self.growth_base)
        require_within("exploration", self.exploration, 0, math.inf)

    def __call__(self, edges: Edges, key: PRNGKeyArray) -> Scores:
        """Score each action."""
        visits, trials = jnp.float32(edges.visits), jnp.float32(edges.trials)
        constant = jnp.float32(self.exploration)
        if self.growth_base is not None:
            constant += jnp.log(1 + (trials + 2) / jnp.float32(self.growth_base))
        bonus = constant * jnp.sqrt(trials + 1) * edges.priors / (visits + 1)
        return jnp.where(edges.visits > 0, edges.values, jnp.float32(self.untried_value)) + bonus


class EpsilonGreedy(Component):
    """Try each action once. Then take the best, or with a small probability, any at random.

    After `N` choices that probability is `epsilon / N ** decay`, and at most 1.
    """

    epsilon: float = 0.1
    decay: float = 0.0

    def __post_init__(self) -> None:
        require_within("epsilon", self.epsilon, 0, math.inf)
        require_within("decay", self.decay, 0, math.inf)

    def __call__(self, edges: Edges, key: PRNGKeyArray) -> Scores:
        """Score each action."""
        exploring = prng.uniform(key) < _decayed(self.epsilon, self.decay, edges)
        return jnp.where(edges.visits > 0, jnp.where(exploring, 0.0, edges.values), jnp.inf)


class Softmax(Component):
    """Try each action once. Then sample them in proportion to `exp(value / T)`.

    After `N` choices `T` is `temperature / N ** decay`.
    """

    temperature: float = 0.1
    decay: float = 0.0

    def __post_init__(self) -> None:
        require_within("temperature", self.temperature, 0, math.inf)
        require_within("decay", self.decay, 0, math.inf)

    def __call__(self, edges: Edges, key: PRNGKeyArray) -> Scores:
        """Score each action."""
        jitter = _decayed(self.temperature, self.decay, edges) * prng.gumbel(key, len(edges.legal))
        return jnp.where(edges.visits > 0, edges.values + jitter, jnp.inf)


class Temperature(Component):
    """A final choice that samples an action in proportion to `visits ** (1 / temperature)`.

    With 0 it takes the most visited.
    """

    temperature: float = 1.0

    def __post_init__(self) -> None:
        require_within("temperature", self.temperature, 0, math.inf)

    def __call__(self, edges: Edges, key: PRNGKeyArray) -> Scores:
        """Score each action."""
        jitter = jnp.float32(self.temperature) * prng.gumbel(key, len(edges.legal))
        return jnp.log(jnp.float32(_tried_or_likely(edges))) + jitter


class Dirichlet(Component):
    """Noise for the root's priors, so that self-play also tries what its network dislikes.

    Attributes:
        concentration: The lower it is, the more of the noise falls on one action. About 10 over
            the usual number of legal actions suits most games.
        fraction: The noise's share of the priors.
    """

    concentration: float = 0.3
    fraction: float = 0.25

    def __post_init__(self) -> None:
        require_within("concentration", self.concentration, 1e-6, 1e6)
        require_within("fraction", self.fraction, 0, 1)

    def drawn(self, key: PRNGKeyArray, legal: Bool[Array, " actions"]) -> "RootNoise":
        """Return one search's noise, over the legal actions."""
        logs = jax.random.loggamma(key, jnp.float32(self.concentration), legal.shape, jnp.float32)
        return RootNoise(jax.nn.softmax(logs, where=legal), jnp.float32(self.fraction))


class RootNoise(NamedTuple):
    """A draw from `Dirichlet`."""

    shares: Float[Array, " actions"]
    fraction: Float[Array, ""]


def normalised(edges: Edges, estimate: Float[Array, ""]) -> Edges:
    """Map the mean returns to 0 to 1, by the lowest and the highest of them and their node's own.

    `estimate` is the evaluator's value of the node. An untried action counts as the lowest.
    """
    known = (edges.visits > 0) & jnp.isfinite(edges.values)
    visits, values = jnp.where(known, edges.visits, 0), jnp.where(known, edges.values, 0.0)
    own = (jnp.nan_to_num(estimate, posinf=0, neginf=0) + (visits * values).sum()) / (
        1 + visits.sum()
    )
    filled = jnp.where(known, values, own)
    low, high = jnp.minimum(own, filled.min()), jnp.maximum(own, filled.max())
    # A difference that is only rounding mustn't be stretched over the whole range.
    spread = jnp.maximum(high - low, _LEAST_SPREAD + _ROUNDING * 16 * abs(own))
    return edges._replace(values=jnp.where(edges.visits > 0, (edges.values - low) / spread, 0.0))


def _decayed(start: float, decay: float, edges: Edges) -> Float[Array, ""]:
    choices = jnp.maximum(edges.visits.sum(), 1).astype(jnp.float32)
    return jnp.float32(start) / choices ** jnp.float32(decay)


def fewest_visits(edges: Edges, key: PRNGKeyArray) -> Scores:
    """Try the actions in turn, whatever they have paid."""
    return -edges.visits.astype(jnp.float32)


def highest_value(edges: Edges, key: PRNGKeyArray) -> Scores:
    """Choose the tried action with the highest mean return, and among equals the most tried."""
    values = jnp.where((edges.visits > 0) & ~jnp.isnan(edges.values), edges.values, -jnp.inf)
    return _break_ties(values, _tried_or_likely(edges), edges.legal)


def most_visits(edges: Edges, key: PRNGKeyArray) -> Scores:
    """Choose the action tried most often, and among equals the one with the highest mean return."""
    return _break_ties(_tried_or_likely(edges), edges.values, edges.legal)


def _tried_or_likely(edges: Edges) -> Scores:
    return jnp.where(edges.visits.any(), edges.visits, edges.priors)


def _break_ties(first: Scores, second: Scores, legal: Bool[Array, " actions"]) -> Scores:
    return jnp.where(top_actions(jnp.float32(first), legal), jnp.nan_to_num(second), -jnp.inf)


def best_action(
    policy: Policy, edges: Edges, key: PRNGKeyArray, bits: UInt32[Array, ""], explores: bool = False
) -> Int[Array, ""]:
    """Return the legal action that `policy` scores highest.

    If it `explores`, an untried action that it scores NaN comes first, since that is a 0 / 0.
    """
    try:
        inspect.signature(policy).bind(edges, key)
    except TypeError:
        raise InputError(
            "A tree policy or final choice takes `(edges, key)`, even if it doesn't use the key."
        ) from None
    scores = jnp.asarray(policy(edges, key), jnp.float32)
    if scores.shape != edges.legal.shape:
        raise InputError(
            f"A tree policy or final choice must return a score for each of {len(edges.legal)} "
            f"actions, not an array of shape {scores.shape}."
        )
    if explores and type(policy) not in (UCB1, PUCT, EpsilonGreedy, Softmax):
        scores = jnp.where(jnp.isnan(scores) & (edges.visits == 0), jnp.inf, scores)
    return top_action(scores, edges.legal, bits)


def top_action(
    scores: Scores, legal: Bool[Array, " actions"], bits: UInt32[Array, ""]
) -> Int[Array, ""]:
    """Return the legal action with the highest score. `bits` breaks ties; NaN ranks last."""
    return prng.pick(bits, top_actions(scores, legal))


def top_actions(scores: Scores, legal: Bool[Array, " actions"]) -> Bool[Array, " actions"]:
    """Return which legal actions have the highest score. If any is legal, there is at least one."""
    scores = jnp.where(legal & (scores > -jnp.inf), scores, -jnp.inf)
    # A score may be worked out twice, and rounded differently each time.
    least = jnp.minimum(scores.max() * (1 - _ROUNDING), scores.max() * (1 + _ROUNDING))
    best = legal & (scores >= least)
    return jnp.where(best.any(), best, legal)
