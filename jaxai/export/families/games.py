"""The game that an agent's own parts imply, for one that is exported with none."""

from collections.abc import Iterator, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxai.core.agent import Agent
from jaxai.core.environment import Action, Environment, Rewards, State
from jaxai.core.errors import InputError, quote
from jaxai.core.features import Feature, Features
from jaxai.export.families.machines import parts_of
from jaxai.fuzzy import Module, Tunable, Variable
from jaxai.machines import FuzzyStateMachine, StateMachine
from jaxai.machines.behaviours import FixedAction, Reading
from jaxai.machines.conditions import BOOLEAN, TIME
from jaxai.networks import Policy
from jaxai.trees.model.tree import Model, trees_of

_REMEDY = "Name its game: pass `env=`, or on the command line, --game."


class Named(Environment):
    """A game of which only the features and actions are known."""

    features: Features
    actions: tuple[str, ...] | Features

    max_steps = 1
    name = "the game that its parts imply"

    def init(self, key: PRNGKeyArray) -> State:
        return jnp.zeros(len(self.features))

    def transition(self, state: State, action: Action, key: Any) -> tuple[State, Rewards]:
        return state, jnp.zeros(1)

    def done(self, state: State) -> Bool[Array, ""]:
        return jnp.bool_(False)

    def observe(self, state: State) -> Float[Array, " features"]:
        return state


def implied_by(agent: Agent) -> Environment:
    """Return the features that an agent's parts read and the actions that they name, in order."""
    features: dict[str, Feature] = {}
    parts = list(_all_parts(agent))
    for feature in (feature for part in parts for feature in _declared(part)):
        if features.setdefault(feature.name, feature).labels != feature.labels:
            raise InputError(f"Its parts give {quote(feature.name)} different labels. {_REMEDY}")
    for name, sign, label in (one for part in parts for one in _comparisons(part)):
        if name not in features and label and sign not in BOOLEAN:
            raise InputError(f"Only its game knows the labels of {quote(name)}. {_REMEDY}")
        if name != TIME:
            features.setdefault(name, Feature(name, 0, 1) if sign in BOOLEAN else Feature(name))
    actions = dict.fromkeys(_actions(agent))
    names = tuple(one for one in actions if isinstance(one, str))
    if 0 < len(names) < len(actions):
        raise InputError(f"Some of its parts name actions, and others set controls. {_REMEDY}")
    return Named(Features(*features.values()), names or Features(*actions))


def ranges_of(variables: Mapping[str, Variable]) -> Features:
    """Return a module's inputs or outputs as features."""
    return Features(*(Feature(name, one.low, one.high) for name, one in variables.items()))


def _all_parts(agent: Agent) -> Iterator[Agent]:
    yield agent
    for _, part in parts_of(agent):
        yield from _all_parts(part)


def _declared(part: Agent) -> list[Feature]:
    if isinstance(part, Module | Tunable):
        return list(ranges_of((part.start if isinstance(part, Tunable) else part).inputs))
    if isinstance(part, Model):
        return [one for one in part.features if one.name != trees_of(part).feedback]
    return list(part.inputs) if isinstance(part, Policy) else []


def _comparisons(part: Any) -> list[tuple[str, str, str]]:
    if isinstance(part, Reading):
        return [(part.feature, "", "")]
    ways: Any = part.transitions if isinstance(part, StateMachine) else ()
    return [one for way in ways for alternative in way.when.alternatives for one in alternative]


def _actions(agent: Agent) -> list[str | Feature]:
    """Return the names of actions, and a feature for each control."""
    if isinstance(agent, Model) and agent.is_regression:
        return [Feature(name) for name in agent.actions]
    if isinstance(agent, StateMachine | FuzzyStateMachine):
        return [action for state in agent._states for action in _actions(state.behaviour)]
    if isinstance(agent, FixedAction | Model):
        return [agent.action] if isinstance(agent, FixedAction) else list(agent.actions)
    raise InputError(f"Only its game knows its actions and their ranges. {_REMEDY}")
