"""A network that judges a search's leaves."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Environment, State, require_environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.core.libraries import calls, kinds
from jaxai.networks import factories
from jaxai.networks.inputs import encoded
from jaxai.search import Evaluator
from jaxai.search.evaluators import Priors, Returns

_NEVER = -1e30  # finite, so that a gradient is never NaN


class PolicyValue(Evaluator):
    """Gives a search its priors and values from what the player to move sees.

    Make one with `policy_value`, or by self-play. Where all move at once, the network is asked for
    each player, and their answers for the returns are averaged.

    Attributes:
        network: A function of the inputs, scaled as in `networks.Policy`. It returns a logit for
            each action, and then a return for each player, starting with the one to move. That is
            one vector, or a pair `(logits, returns)`. In a pair, one number will do for one
            player, or for two in a zero-sum game.
        inputs: The features that it reads, which are found in an environment by name.
        actions: The actions that the logits stand for.
        input_shape: The shape in which the network takes its inputs, or None for a vector.
        squash: Whether the returns pass through a tanh that spans the game's `return_range`.
    """

    network: Any
    inputs: Features
    actions: tuple[str, ...]
    input_shape: tuple[int, ...] | None = dataclasses.field(default=None, kw_only=True)
    squash: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        vars(self)["network"] = calls.adopted(self.network)

    def evaluate(
        self, env: Environment, key: PRNGKeyArray, state: State, discount: ArrayLike
    ) -> tuple[Priors, Returns]:
        if not (callable(self.network) or kinds.is_foreign(self.network)):
            raise InputError(f"The network is {quote(self.network)}. Let its factory return one.")
        seen, predict = (env.observe(state), env.legal(state)), functools.partial(self.predict, env)
        if env.simultaneous:
            logits, opinions = jax.vmap(predict)(*seen, jnp.arange(env.num_players))
            returns = opinions.mean(0)
        else:
            logits, returns = predict(*seen, env.player(state))
        return jax.nn.softmax(logits), jnp.clip(returns, *env.return_range)

    def predict(
        self,
        env: Environment,
        observation: Float[Array, " features"],
        legal: Bool[Array, " actions"],
        player: Int[Array, ""],
    ) -> tuple[Float[Array, " actions"], Returns]:
        """Return the logits of the legal actions, and each player's return."""
        inputs = encoded(env, self.inputs, observation, self.input_shape)
        return self._read(env, calls.predict(self.network, inputs), legal, player)

    def train(
        self,
        env: Environment,
        key: PRNGKeyArray,
        observation: Float[Array, "batch features"],
        legal: Bool[Array, "batch actions"],
        player: Int[Array, " batch"],
    ) -> tuple[Float[Array, "batch actions"], Float[Array, "batch players"], "PolicyValue"]:
        """Predict a batch in training mode. Also return the evaluator with its new state."""
        if type(self).predict is not PolicyValue.predict:
            return *jax.vmap(functools.partial(self.predict, env))(observation, legal, player), self
        inputs = encoded(env, self.inputs, observation, self.input_shape)
        outputs, network = calls.train(self.network, inputs, key)
        leaves = jax.tree.leaves(self.replace(network=network))
        after = jax.tree.unflatten(jax.tree.structure(self), leaves)
        return *jax.vmap(functools.partial(self._read, env))(outputs, legal, player), after

    def _read(
        self, env: Environment, outputs: Any, legal: Array, player: Array
    ) -> tuple[Array, Returns]:
        logits, from_mover = self._heads(env, outputs)
        if self.squash:
            low, high = _finite_range(env)
            from_mover = (high + low) / 2 + (high - low) / 2 * jnp.tanh(from_mover)
        if len(from_mover) < env.num_players:
            from_mover = jnp.append(from_mover, -from_mover)
        seats = (np.arange(env.num_players) - player) % env.num_players
        return jnp.where(legal, logits, _NEVER), from_mover[seats]

    def _heads(self, env: Environment, outputs: Any) -> tuple[Array, Array]:
        theirs = env.actions.names if isinstance(env.actions, Features) else env.actions
        require_known(f"For the network, {env.name} has no action", theirs, *self.actions)
        count, players = len(theirs), env.num_players
        is_pair = isinstance(outputs, tuple | list) and len(outputs) == 2
        shapes = tuple(map(jnp.shape, outputs)) if is_pair else getattr(outputs, "shape", outputs)
        values = [(players,), *([(), (1,)] if may_be_zero_sum(env) else [])]
        fitting = [((count,), shape) for shape in values] if is_pair else [(count + players,)]
        if theirs != self.actions or shapes not in fitting:
            raise InputError(
                f"{env.name} needs an output for each of the actions {quote(theirs)}, in that "
                f"order, and for each of {players} player(s), as one vector or as a pair. The "
                f"network gives {quote(shapes)}. Train a network on this game."
            )
        logits, returns = outputs if is_pair else jnp.split(outputs, [count])
        return jnp.float32(logits), jnp.float32(returns).ravel()


def may_be_zero_sum(env: Environment) -> bool:
    """Return whether one number could stand for all the returns, by what a game declares."""
    low, high = env.return_range
    balanced = isinstance(low + high, jax.Array) or low == -high
    return env.num_players == 1 or (env.num_players == len(set(env.teams)) == 2 and balanced)


def _finite_range(env: Environment) -> tuple[float, float]:
    if not all(isinstance(end, jax.Array) or np.isfinite(end) for end in env.return_range):
        raise InputError(f"squash needs a finite return_range. Give {env.name} one.")
    return env.return_range


def policy_value(
    env: Environment,
    key: PRNGKeyArray,
    network: Any,
    hidden: tuple[int, ...] = (),
    *,
    squash: bool = False,
) -> PolicyValue:
    """Return an evaluator for a game, from a network or a factory as `networks.policy` takes them.

    >>> from jaxai import envs, networks
    >>> policy_value(envs.make("connect_four"), jax.random.key(0), networks.resnet).input_shape
    (6, 7, 3)
    """
    require_environment(env)
    if isinstance(actions := env.actions, Features):
        raise InputError(f"{env.name} has continuous actions. A policy needs named ones.")
    if squash:
        _finite_range(env)
    key = prng.as_key(key)

    def evaluator(network: Any, shape: tuple[int, ...] | None) -> PolicyValue:
        return PolicyValue(network, env.features, actions, input_shape=shape, squash=squash)

    def require_fit(*parts: Any) -> object:
        return evaluator(*parts).evaluate(env, key, env.init(key), 1.0)

    wanted = factories.wanted(env, env.features, True, hidden, len(actions) + env.num_players)
    parts = factories.made(wanted, key, network, {}, require_fit)
    jax.eval_shape(lambda: require_fit(*parts))
    return evaluator(*parts)
