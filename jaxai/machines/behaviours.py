"""What a machine does in a state: an agent, a fixed action, or a function of the features."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.execution import prng
from jaxai.core.features import Feature, Features
from jaxai.core.traces.reasons import Reasons, of_part
from jaxai.machines.parts import OtherActions, ask, view_for

MOST_STATES = 256

Function = Callable[[Mapping[str, Array]], Any]
Behaviour = Agent | str | float | Sequence[float] | Function | Mapping[str, Any]


class NamedState(Component):
    """A state's name, and the agent that acts in it."""

    name: str
    behaviour: Agent


class FixedAction(Agent):
    """Always plays the action with this name."""

    action: str

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        if isinstance(env.actions, Features):
            raise InputError(
                f"{env.name} has controls, not the action {quote(self.action)}. Give a number for "
                f"each of: {', '.join(env.actions.names)}."
            )
        require_known(f"{env.name} has no action", env.actions, self.action)
        return jnp.int32(env.actions.index(self.action)), memory


class FixedControls(Agent):
    """Always sets the controls to these values."""

    controls: Float[Array, " controls"]

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        if not isinstance(env.actions, Features):
            raise InputError(
                f"{env.name} has named actions, not controls. Give an action's name, as text: "
                f"{quote(env.actions)}."
            )
        return jnp.asarray(self.controls), memory


class Reflex(Agent):
    """Plays what a function of the features returns."""

    function: Function

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return jnp.asarray(self.function(env.features.unpack(view.observation))), memory


class Reading(Agent):
    """Sets one control to the value of a feature."""

    feature: str

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return view.observation[env.features.index(self.feature)], memory


class ByControl(Agent):
    """Sets some controls, each by a behaviour that sees it as the only one. The others rest."""

    parts: tuple[NamedState, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """The controls that it sets."""
        return tuple(part.name for part in self.parts)

    def _env_for(self, part: Agent, env: Environment) -> Environment:
        return one_control(env, next(own.name for own in self.parts if own.behaviour is part))

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return tuple(
            part.behaviour.init(one_control(env, part.name), prng.subkey(key, number))
            for number, part in enumerate(self.parts)
        )

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        values, memories = {}, []
        for number, (part, own) in enumerate(zip(self.parts, memory, strict=True)):
            alone, what = one_control(env, part.name), f"The part for {quote(part.name)}"
            value, own = ask(part.behaviour, what, alone, prng.subkey(key, number), view, own)
            values[part.name] = value[0]
            memories.append(own)
        assert isinstance(env.actions, Features)
        return env.actions.pack({c.name: resting(c) for c in env.actions} | values), tuple(memories)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        reasons: dict[str, Any] = {}
        for number, (part, own) in enumerate(zip(self.parts, memory, strict=True)):
            alone = one_control(env, part.name)
            given = (alone, prng.subkey(key, number), view_for(alone, view), own)
            reasons |= of_part(part.name, part.behaviour, *given)
        return reasons


def resting(control: Feature) -> float:
    """Return the value of a control that nothing sets: 0, or the nearest end of its range."""
    return min(max(0.0, control.low), control.high)


def one_control(env: Environment, name: str) -> Environment:
    """Return `env` as the part that sets one control sees it."""
    if not isinstance(env.actions, Features):
        raise InputError(
            f"{env.name} has named actions, not the control {quote(name)}. Give an action's name, "
            f"as text: {quote(env.actions)}."
        )
    require_known(f"{env.name} has no control", env.actions.names, name)
    world = env.world if isinstance(env, OtherActions) else env
    return OtherActions(world, Features(env.actions[name]), f"the part for {quote(name)}")


def named_states(states: Mapping[str, Behaviour] | Sequence[NamedState]) -> tuple[NamedState, ...]:
    """Return states in their order, which JAX would not keep for a dict."""
    if isinstance(states, Mapping):
        states = [NamedState(name, as_agent(name, given)) for name, given in states.items()]
    named = all(isinstance(s, NamedState) and isinstance(s.name, str) for s in states)
    if not named or not 1 <= len(states) <= MOST_STATES:
        raise InputError(f"Give a dict of 1 to {MOST_STATES} states, from name to behaviour.")
    return tuple(states)


def as_agent(name: str, behaviour: Any) -> Agent:
    """Return a behaviour as an agent. Messages call it `name`."""
    if isinstance(behaviour, Agent):
        return behaviour
    if isinstance(behaviour, Mapping) and behaviour:
        parts = (
            NamedState(str(control), Reading(own) if isinstance(own, str) else as_agent(name, own))
            for control, own in behaviour.items()
        )
        return ByControl(tuple(parts))
    if isinstance(behaviour, str):
        return FixedAction(behaviour)
    if callable(behaviour) and not isinstance(behaviour, type):
        return Reflex(behaviour)
    listed = behaviour if isinstance(behaviour, Sequence | np.ndarray) else [behaviour]
    if not all(isinstance(value, numbers.Real) for value in listed):
        raise InputError(
            f"{quote(name)} has the behaviour {quote(behaviour)}. Give an agent, an action's name, "
            "the controls' values, a dict by control, or a function of the features."
        )
    return FixedControls(np.array(listed, np.float32))  # type: ignore[arg-type]
