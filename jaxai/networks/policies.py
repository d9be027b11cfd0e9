"""A network as an agent: features in, and an action out."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment, require_environment
from jaxai.core.errors import InputError, quote
from jaxai.core.features import Features
from jaxai.core.libraries import calls
from jaxai.core.traces.reasons import Labelled, Reasons
from jaxai.networks import factories
from jaxai.networks.inputs import MOST_UNROLLED, encoded, places, spans
from jaxai.networks.layers import mlp


class Policy(Agent):
    """Plays the legal action with the highest output, or for controls, the outputs themselves.

    A control with a range gets its output through a tanh that spans the range. Make a policy
    with `policy`, or from a network of your own.

    Attributes:
        network: A function of the inputs, such as an `MLP` or a Flax or Equinox module. Of a pair
            of outputs, the first counts. If it has a method `initial_memory`, it also takes and
            returns a memory, as an `RNN` does.
        inputs: The features that it reads, which are found in an environment by name.
        scale: Whether a feature with a range is mapped to -1 to 1, and a category to one input
            for each label.
        input_shape: The shape in which the network takes its inputs, or None for a vector.
    """

    network: Any
    inputs: Features
    scale: bool = True
    input_shape: tuple[int, ...] | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        vars(self)["network"] = calls.adopted(self.network)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Refuse an environment that lacks an input or has another number of actions."""
        memory = self.network.initial_memory() if self._recurrent else ()
        seen = jax.ShapeDtypeStruct((len(env.features),), jnp.float32)
        outputs, _ = jax.eval_shape(lambda seen: self._outputs(env, seen, memory), seen)
        if outputs.shape != (len(env.actions),):
            raise InputError(
                f"The network's outputs have the shape {outputs.shape}, but {env.name} has "
                f"{len(env.actions)} actions. Give it one output for each."
            )
        return memory

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        outputs, memory = self._outputs(env, view.observation, memory)
        if isinstance(env.actions, Features):
            centre, radius, ranged = spans(env.actions)
            return jnp.where(ranged, centre + radius * jnp.tanh(outputs), outputs), memory
        return _highest(outputs, view.legal), memory

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Return the network's output for each action."""
        names = env.actions.names if isinstance(env.actions, Features) else env.actions
        return {"output": Labelled(self._outputs(env, view.observation, memory)[0], names)}

    def encode(
        self, env: Environment, observation: Float[Array, "*batch features"]
    ) -> Float[Array, "*batch inputs"]:
        """Return what the network is given for an observation."""
        return encoded(env, self.inputs, observation, self.input_shape, self.scale)

    @property
    def _recurrent(self) -> bool:
        return hasattr(self.network, "initial_memory")

    def _outputs(self, env: Environment, observation: Array, memory: Memory) -> tuple[Array, Any]:
        inputs = self.encode(env, observation)
        if self._recurrent:
            return calls.call(self.network, inputs, memory)
        outputs = calls.predict(self.network, inputs)
        return outputs[0] if isinstance(outputs, tuple) else outputs, memory


def policy(
    env: Environment,
    key: PRNGKeyArray,
    hidden: Sequence[int] = (16,),
    *,
    network: Any = mlp,
    inputs: Sequence[str] | None = None,
    scale: bool = True,
    **options: Any,
) -> Policy:
    """Return an agent with a new random network that fits an environment.

    Args:
        env: The game, which sets the numbers of inputs and outputs.
        key: Where the weights come from.
        hidden: The sizes of the hidden layers.
        network: `mlp`, `rnn`, `resnet`, `evolve.graph_network`, a network of your own, or a
            function or class that makes one. That is given whichever of these it names: `key`,
            `rngs`, `env`, `input_shape`, `sizes`, `outputs` and `num_actions`.
        inputs: The names of the features to read. By default, all of them.
        scale: See `Policy`.
        **options: For `network`, such as `activation="relu"`.

    >>> from jaxai import envs
    >>> agent = policy(envs.make("cartpole"), jax.random.key(0), hidden=(16,))
    >>> [weights.shape for weights in agent.network.weights]
    [(4, 16), (16, 2)]
    """
    require_environment(env)
    if not isinstance(hidden, Sequence):
        raise InputError(f"hidden lists the layers' sizes. Write ({quote(hidden)},) for one.")
    names = env.features.names if inputs is None else inputs
    places(env, names)
    read = Features(*(env.features[name] for name in names))

    def agent(network: Any, shape: tuple[int, ...] | None) -> Policy:
        return Policy(network, read, scale, input_shape=shape)

    wanted = factories.wanted(env, read, scale, hidden, len(env.actions))
    return agent(
        *factories.made(wanted, key, network, options, lambda *p: agent(*p).init(env, key))
    )


def _highest(outputs: Float[Array, " actions"], legal: Bool[Array, " actions"]) -> Int[Array, ""]:
    """Return the first legal action with the highest output. A NaN counts as the lowest."""
    lowest = jnp.finfo(outputs.dtype).min
    if len(outputs) > MOST_UNROLLED:
        return jnp.where(legal, jnp.where(outputs > lowest, outputs, lowest), -jnp.inf).argmax()
    action, best = jnp.int32(0), jnp.array(-jnp.inf, outputs.dtype)
    for number, (output, allowed) in enumerate(zip(outputs, legal, strict=True)):
        output = jnp.where(output > lowest, output, lowest)
        better = allowed & (output > best)
        action, best = jnp.where(better, number, action), jnp.where(better, output, best)
    return action
