"""What the sections for every family's agents share."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import jax
import pydantic

from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment
from jaxai.core.libraries import kinds
from jaxai.core.roles.role import roles_of
from jaxai.core.roles.seating import needs_whole_game, require_role
from jaxai.core.roles.view import seen_by
from jaxai.lab.config.agents.evolved import DEFAULT_HIDDEN, NewNetwork
from jaxai.lab.config.networks import OwnNetwork, asks_for_game
from jaxai.lab.config.parts import OwnPart, Part, faults_of, one_of
from jaxai.lab.config.settings import fault
from jaxai.networks import factories


class OwnAgent(OwnPart):
    """A user's agent or network. A factory of either may ask for the game and a key."""

    gives = Agent

    def build(self) -> Agent:
        found = self.named()
        is_class = kinds.is_module_class(found, "flax.linen", "flax.nnx", "equinox")
        is_network = not isinstance(found, Agent) and factories.is_network(found)
        if not (is_class or is_network or asks_for_game(self)):
            return super().build()
        source = OwnNetwork.model_validate(self.model_dump()).built
        return NewNetwork(source, DEFAULT_HIDDEN, None, True)

    def built_for(self, env: Environment) -> Agent:
        if not isinstance(new := self.built, NewNetwork):
            return new
        if factories.is_network(new.network) or factories.required_by(new.network) == ["env"]:
            # With nothing random in it, it needn't be made again for each episode.
            first = new.network if factories.is_network(new.network) else new.network(env=env)
            if not kinds.is_linen(first):
                return new.made(env, jax.random.key(0))
        return new


# Filled by the package, since one agent can be a part of another.
KINDS: dict[str, type[Part]] = {}

AnyAgent = Annotated[Part, one_of(KINDS, OwnAgent)]
AnyAgent.__doc__ = "The type of a config's key that names an agent. Its value is a `Part`."


def default_kind(kind: Any) -> Any:
    """Return the default for a field that holds a part."""
    return pydantic.Field(kind, validate_default=True)


def fit_agents(
    env: Environment, parts: Mapping[str, Part], *keys: str, role: str | None = None
) -> dict[str, Agent]:
    """Return the agents of a config's section at `keys`, and name any that can't play the game."""
    agents = {}
    for name, part in parts.items():
        with faults_of(*keys, name):
            agents[name] = fitted(env, part, role)
    return agents


def fitted(env: Environment, part: Part, role: str | None = None) -> Agent:
    """Return a section's agent for a game or one of its roles, unless it can't play that."""
    agent = part.built_for(env := game_for(part.built, env, role))
    jax.eval_shape(functools.partial(agent.init, env), jax.random.key(0))
    return agent


def game_for(agent: Agent, env: Environment, role: str | None) -> Environment:
    """Return the game as an agent in a role gets it."""
    own = seen_by(env, role)
    return env if needs_whole_game(agent) else own


def fit_rivals(
    env: Environment, role: str | None, opponent: Part | None, opponents: Mapping[str, Part]
) -> Agent | dict[str, Agent] | None:
    """Return what a config's keys `opponent` and `opponents` stand for, beside its `role`."""
    if opponent and opponents:
        raise fault("Give `opponent` for all the other roles, or `opponents` by role.", "opponents")
    with faults_of("role" if role is None or role not in roles_of(env) else "opponent"):
        require_role(env, role, opponents or opponent)
    if role is None:
        return fit_agents(env, {"opponent": opponent})["opponent"] if opponent else None
    rivals = {}
    for other in (name for name in roles_of(env) if name != role):
        with faults_of(*(("opponents", other) if opponents else ("opponent",))):
            rivals[other] = fitted(env, opponent or opponents[other], other)
    return rivals or None


class Random(Part):
    """Plays a random legal action."""

    def build(self) -> Agent:
        return RandomAgent()
