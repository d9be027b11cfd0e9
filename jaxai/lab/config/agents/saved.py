"""Saved agents as a config names them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import jax
import pydantic

from jaxai import learn, networks
from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote
from jaxai.core.libraries.held import Held
from jaxai.files.agents import load_agent, own_parts, read_agent
from jaxai.lab.config import own_code
from jaxai.lab.config.agents.evolved import DEFAULT_HIDDEN
from jaxai.lab.config.networks import AnyNetwork
from jaxai.lab.config.parts import Part
from jaxai.lab.config.settings import Count, File, OneOrMore, Origin
from jaxai.networks import factories


class Saved(Part):
    """An agent from a file, such as a run's champion.safetensors.

    If it holds a network of your own, give `network` and `hidden` as the run had them.
    """

    stand_in: ClassVar[Any] = RandomAgent()  # until the game is known, which a factory may need

    file: File
    own: OneOrMore[str] = []  # noqa: RUF012
    network: AnyNetwork | None = None
    hidden: OneOrMore[Count] | None = None

    @pydantic.field_validator("own")
    @classmethod
    def _find_code(cls, references: list[str], info: pydantic.ValidationInfo) -> list[str]:
        def found(reference: str) -> str:
            if not (parts := own_code.split(reference)):
                raise InputError(f"Write file.py:Name, not {quote(reference)}.")
            return f"{(info.context or Origin()).find(parts[0])}:{parts[1]}"

        return list(map(found, references))

    def build(self) -> Any:
        if self.network:
            return self.stand_in
        return self.checked(load_agent(self.file, own=self._own()))

    def built_for(self, env: Environment) -> Any:
        if self.network is None:
            return self.built
        source, key = self.network.built, jax.random.key(0)
        hidden = self.hidden or DEFAULT_HIDDEN

        def like(place: str, owner: Any, beside: Mapping[str, Any]) -> Any:
            if owner is learn.PolicyValue:
                layers = tuple(self.hidden or learn.SelfPlay.hidden)
                return learn.policy_value(env, key, source, layers).network
            if owner is not networks.Policy:
                raise InputError(
                    f"Its {place} is in a class of your own. Let the factory make the agent."
                )
            wiring = {"inputs": beside["inputs"].names, "scale": beside["scale"]}
            return networks.policy(env, key, hidden, network=source, **wiring).network

        made = source
        if not factories.is_network(source):
            wanted = factories.wanted(env, env.features, True, hidden, len(env.actions))
            made = factories.called(source, wanted, key, {})[0]
        if isinstance(made, Agent):
            return self.checked(load_agent(self.file, own=self._own(), like=made))
        return self.checked(read_agent(self.file, [*self._own(), *own_parts(Held(made))], like))

    def checked(self, found: Any) -> Any:
        """Return what the file holds, if that is what this section stands for."""
        if not isinstance(found, Agent):
            raise InputError(f"{self.file} holds a {type(found).__name__}. Name a saved agent.")
        return found

    def _own(self) -> list[Any]:
        places = [reference.rpartition(":") for reference in self.own]
        return [own_code.load(Path(file), name) for file, _, name in places]


class Shipped(Part):
    """A trained search that ships with jaxai, by default with the budget that it was saved with."""

    num_simulations: pydantic.NonNegativeInt | None = None

    def build(self) -> Agent:
        agent, budget = load_agent(self.kind), self.num_simulations
        return agent if budget is None else agent.replace(num_simulations=budget)
