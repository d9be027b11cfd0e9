"""Networks and saved champions as a config names them."""

from typing import Any

import jax
from jaxtyping import PRNGKeyArray

from jaxai import evolve, networks
from jaxai.core.agent import Agent, Memory
from jaxai.core.environment import Environment
from jaxai.core.execution import prng
from jaxai.evolve.episodes import InMemory
from jaxai.lab.config.networks import AnyNetwork
from jaxai.lab.config.parts import Part
from jaxai.lab.config.settings import Count, OneOrMore
from jaxai.networks import factories

DEFAULT_HIDDEN = (16,)


class NewNetwork(InMemory):
    """A network whose sizes await an environment. On its own, it is new in every episode."""

    network: Any
    hidden: tuple[int, ...]
    inputs: tuple[str, ...] | None
    scale: bool
    options: tuple[tuple[str, Any], ...] = ()

    def made(self, env: Environment, key: PRNGKeyArray) -> Agent:
        """Return the network with random weights. A user's factory may give a whole agent."""
        if not factories.is_network(self.network) and not self.options and self.inputs is None:
            wanted = factories.wanted(env, env.features, self.scale, self.hidden, len(env.actions))
            if isinstance(agent := factories.called(self.network, wanted, key, {})[0], Agent):
                return agent
        wiring = {"network": self.network, "inputs": self.inputs, "scale": self.scale}
        return networks.policy(env, key, self.hidden, **(wiring | dict(self.options)))

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        policy = self.made(env, key)
        return policy, policy.init(env, key)


def with_weights(env: Environment, key: PRNGKeyArray, agent: Any) -> Any:
    """Return an agent in which every `NewNetwork` has been made."""
    if isinstance(agent, NewNetwork):
        return agent.made(env, key)
    parts, structure = jax.tree.flatten(
        agent, lambda part: part is not agent and isinstance(part, Agent)
    )
    for index, part in enumerate(parts):
        if isinstance(part, Agent):
            parts[index] = with_weights(agent._env_for(part, env), prng.subkey(key, index), part)
    return jax.tree.unflatten(structure, parts)


class _Network(Part):
    inputs: OneOrMore[str] | None = None
    scale: bool = True

    def new(self, network: Any, hidden: list[int], **options: Any) -> Agent:
        inputs = None if self.inputs is None else tuple(self.inputs)
        return NewNetwork(network, tuple(hidden), inputs, self.scale, tuple(options.items()))


class Mlp(_Network):
    """A feed-forward network, with random weights until it is evolved."""

    hidden: OneOrMore[Count] = [16]  # noqa: RUF012
    activation: str = "tanh"
    bias: bool = True

    def build(self) -> Agent:
        network = getattr(networks, self.kind)
        return self.new(network, self.hidden, activation=self.activation, bias=self.bias)


class Rnn(Mlp):
    """A network whose first hidden layer is recurrent."""


class Graph(_Network):
    """A network whose wiring NEAT grows, up to `hidden` units."""

    hidden: Count = 16

    def build(self) -> Agent:
        return self.new(evolve.graph_network, [self.hidden])


class Network(_Network):
    """Any network, such as a `resnet` or your own, with random weights until it is evolved."""

    network: AnyNetwork
    hidden: OneOrMore[Count] = list(DEFAULT_HIDDEN)  # noqa: RUF012

    def build(self) -> Agent:
        return self.new(self.network.built, self.hidden)
