"""A fuzzy state machine as an agent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.execution import prng
from jaxai.core.features import Feature, Features
from jaxai.core.traces.reasons import Labelled, Reasons, of_part
from jaxai.machines.behaviours import (
    Behaviour,
    ByControl,
    NamedState,
    as_agent,
    named_states,
    resting,
)
from jaxai.machines.parts import OtherActions, ask, rehearse, view_for

Degree = Float[Array, ""]


class BlendMemory(NamedTuple):
    """Each state's degree at the last step, and the parts' own memories."""

    degrees: Float[Array, " states"]
    behaviours: tuple[Memory, ...]
    grader: Memory


class FuzzyStateMachine(Agent):
    """Runs every state at every step, each to a degree from 0 to 1, and blends their actions.

    A control is the sum of the states' values for it, each times its degree. If those degrees add
    up to more than 1, it is their weighted average. Among named actions, each state votes for its
    own with its degree, and the legal action with the most is played.

    >>> from jaxai import envs
    >>> wary = FuzzyStateMachine(
    ...     {"Fire": {"fire_rate": 2}, "Flee": {"approach": -1}},
    ...     {"Fire": "visible", "Flee": lambda seen: 1 - seen["distance"] / 1000},
    ... )
    >>> wary.choices(envs.make("space_fist")).actions.names
    ('Fire', 'Flee')

    Attributes:
        states: A behaviour for each name, as in a `StateMachine`. One that is a dict by control
            has no say in the other controls.
        degrees: For each state, a number, a feature's name, a function of a dict of the features,
            or an agent. Or one agent for all, whose controls are the states: see `choices`.
    """

    states: Mapping[str, Behaviour] | tuple[NamedState, ...]
    degrees: Mapping[str, Behaviour] | Agent

    def __post_init__(self) -> None:
        vars(self).update(states=named_states(self.states))
        if isinstance(self.degrees, Agent):
            return
        if not isinstance(self.degrees, Mapping):
            raise InputError(
                f"Give the degrees as a dict by state or as one agent, not {quote(self.degrees)}."
            )
        require_known("For a degree, there is no state", self.names, *self.degrees)
        for name in self.names:
            if name not in self.degrees:
                raise InputError(f"The state {quote(name)} has no degree. Give it one, such as 1.")
        vars(self).update(degrees=as_agent("degrees", self.degrees))

    @property
    def names(self) -> tuple[str, ...]:
        """The states' names, in the order of `memory.degrees`."""
        return tuple(state.name for state in self._states)

    @property
    def _states(self) -> tuple[NamedState, ...]:
        return self.states  # type: ignore[return-value]

    @property
    def _grader(self) -> Agent:
        return self.degrees  # type: ignore[return-value]

    def choices(self, env: Environment) -> Environment:
        """Return `env` as an agent that gives the degrees sees it, with the states for controls."""
        return OtherActions(env, Features(*(Feature(name, 0, 1) for name in self.names)))

    def _env_for(self, part: Agent, env: Environment) -> Environment:
        return self.choices(env) if part is self.degrees else env

    def init(self, env: Environment, key: PRNGKeyArray) -> BlendMemory:
        """Start the parts' memories, and refuse names that `env` doesn't have."""
        keys = [prng.subkey(prng.as_key(key), number) for number in range(len(self.states) + 1)]
        own = tuple(s.behaviour.init(env, k) for s, k in zip(self._states, keys, strict=False))
        parts = pytrees.strongly_typed((own, self._grader.init(self.choices(env), keys[-1])))
        memory = BlendMemory(jnp.zeros(len(self.states), jnp.float32), *parts)
        rehearse(self, env, key, memory)
        return memory

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: BlendMemory
    ) -> tuple[Action, BlendMemory]:
        keys = [prng.subkey(prng.as_key(key), number) for number in range(len(self.states) + 1)]
        graded, grader = ask(
            self._grader, "The degrees' agent", self.choices(env), keys[-1], view, memory.grader
        )
        # NaN, which a fuzzy module gives when no rule fires, counts as 0.
        degrees = [jnp.where(one > 0, jnp.minimum(one, 1), 0) for one in jnp.unstack(graded)]
        wishes, memories = zip(
            *(
                ask(state.behaviour, f"The state {quote(state.name)}", env, own_key, view, own)
                for state, own_key, own in zip(self._states, keys, memory.behaviours, strict=False)
            ),
            strict=True,
        )
        if isinstance(env.actions, Features):
            action = jnp.stack([self._blend(env.actions, c, degrees, wishes) for c in env.actions])
        else:
            action = _vote(view.legal, degrees, wishes)
        return action, BlendMemory(jnp.stack(degrees), memories, grader)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: BlendMemory
    ) -> Reasons:
        """Return each state's degree, and all the parts' reasons."""
        keys = [prng.subkey(prng.as_key(key), number) for number in range(len(self.states) + 1)]
        degrees, choices = self.act(env, key, view, memory)[1].degrees, self.choices(env)
        given = (choices, keys[-1], view_for(choices, view), memory.grader)
        reasons = {"degree": Labelled(degrees, self.names)} | of_part(
            "degree", self._grader, *given
        )
        for state, own_key, own in zip(self._states, keys, memory.behaviours, strict=False):
            reasons |= of_part(state.name, state.behaviour, env, own_key, view, own)
        return reasons

    def _blend(
        self, controls: Features, control: Feature, degrees: list[Degree], wishes: Sequence[Array]
    ) -> Float[Array, ""]:
        rest, pull, weight = resting(control), jnp.float32(0), jnp.float32(0)
        for state, degree, wish in zip(self._states, degrees, wishes, strict=True):
            if isinstance(state.behaviour, ByControl) and control.name not in state.behaviour.names:
                continue
            value = jnp.clip(wish[controls.index(control.name)], control.low, control.high)
            pull += jnp.where(degree > 0, degree * (value - rest), 0)
            weight += degree
        # A plain average would jump from rest to a state's full value as its degree left 0.
        return rest + pull / jnp.maximum(weight, 1)


def _vote(
    legal: Bool[Array, " actions"], degrees: list[Degree], wishes: Sequence[Array]
) -> Int[Array, ""]:
    actions = jnp.arange(len(legal))
    votes = sum(degree * (actions == wish) for degree, wish in zip(degrees, wishes, strict=True))
    return jnp.where(legal, votes, -1).argmax().astype(jnp.int32)
