"""A finite state machine as an agent."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.core.traces.reasons import Labelled, Reasons, of_part
from jaxai.machines.behaviours import Behaviour, NamedState, named_states
from jaxai.machines.conditions import ANY_STATE, TIME, Transition
from jaxai.machines.parts import OtherActions, ask, rehearse
from jaxai.machines.shadowing import shadowed

MOST_TRANSITIONS = 1024


class MachineMemory(NamedTuple):
    """The current state's number, the steps taken in it, and the parts' own memories."""

    state: Int[Array, ""]
    time_in_state: Int[Array, ""]
    behaviours: tuple[Memory, ...]
    selector: Memory


class StateMachine(Agent):
    """At each step it may change its state, and then acts by that state's behaviour.

    It takes the first transition whose condition holds. If none does, the selector picks the
    state, or without one it stays. A behaviour's memory is kept while its state isn't current.
    A transition that an earlier one shadows gets a warning.

    >>> import jax
    >>> from jaxai import envs, rollout
    >>> shelter = StateMachine(
    ...     {"Gather": "gather_food", "Shelter": "go_home"},
    ...     [("Gather", "Shelter", "raininess > 0.5"), ("Shelter", "Gather", "raininess < 0.5")],
    ... )
    >>> rollout(envs.make("forager", max_steps=10), jax.random.key(0), shelter, 1).returns.shape
    (1, 64)

    Attributes:
        states: A behaviour for each name, and the first is the start. A behaviour is an agent, an
            action's name, the controls' values, a function of a dict of the features, or a dict
            with a behaviour for each of some controls.
        transitions: Each is a `Transition`, or its `(source, target, when)`.
        selector: Any agent, such as a network. Its actions are the states: see `choices`.
    """

    states: Mapping[str, Behaviour] | tuple[NamedState, ...]
    transitions: Sequence[Transition | tuple[str, str, Any]] = ()
    selector: Agent | None = None

    def __post_init__(self) -> None:
        if len(self.transitions) > MOST_TRANSITIONS:
            raise InputError(f"A machine may have {MOST_TRANSITIONS:,} transitions. Use fewer.")
        transitions = tuple(map(_as_transition, self.transitions))
        vars(self).update(states=named_states(self.states), transitions=transitions)
        for way in transitions:
            ends = (way.target,) if way.source == ANY_STATE else (way.source, way.target)
            require_known("For a transition, there is no state", self.names, *ends)
        for message in shadowed(transitions):
            warnings.warn(message, stacklevel=3)
        if self.selector is not None and not isinstance(self.selector, Agent):
            raise InputError(
                f"The selector must be an agent, not a {type(self.selector).__name__}. For a "
                "network, use networks.policy(machine.choices(env), key)."
            )

    @property
    def names(self) -> tuple[str, ...]:
        """The states' names. `memory.state` is an index into them."""
        return tuple(state.name for state in self._states)

    @property
    def _states(self) -> tuple[NamedState, ...]:
        return self.states  # type: ignore[return-value]

    def choices(self, env: Environment) -> Environment:
        """Return `env` as the selector sees it, with the states for actions."""
        return OtherActions(env, self.names)

    def _env_for(self, part: Agent, env: Environment) -> Environment:
        return self.choices(env) if part is self.selector else env

    def init(self, env: Environment, key: PRNGKeyArray) -> MachineMemory:
        """Start in the first state, and refuse names that `env` doesn't have."""
        keys = [prng.subkey(prng.as_key(key), number) for number in range(len(self.states) + 1)]
        own = tuple(s.behaviour.init(env, k) for s, k in zip(self._states, keys, strict=False))
        selector = () if self.selector is None else self.selector.init(self.choices(env), keys[-1])
        memory = MachineMemory(jnp.int32(0), jnp.int32(0), *pytrees.strongly_typed((own, selector)))
        rehearse(self, env, key, memory)
        return memory

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: MachineMemory
    ) -> tuple[Action, MachineMemory]:
        key = prng.as_key(key)
        state, entered, selector = self._next_state(env, prng.subkey(key, 0), view, memory)
        continuous = isinstance(env.actions, Features)
        action = jnp.zeros(len(env.actions), jnp.float32) if continuous else jnp.int32(0)
        memories = []
        for number, (one, own) in enumerate(zip(self._states, memory.behaviours, strict=True)):
            current = state == number
            turn = view._replace(to_move=view.to_move & current)
            what = f"The state {quote(one.name)}"
            wish, after = ask(one.behaviour, what, env, prng.subkey(key, 1), turn, own)
            action = jnp.where(current, wish, action)
            memories.append(pytrees.where(current, after, own))
        time = jnp.where(entered, 0, memory.time_in_state) + 1
        return action, MachineMemory(state, time, tuple(memories), selector)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: MachineMemory
    ) -> Reasons:
        """Return the state, the transition that was taken, and the acting parts' reasons."""
        key = prng.as_key(key)
        state, entered, _ = self._next_state(env, prng.subkey(key, 0), view, memory)
        reasons = {"state": Labelled(state, self.names)}
        if self.transitions:
            holding = jnp.stack(self._holding(env, view, memory))
            texts = () if pytrees.is_traced(self.transitions) else tuple(map(str, self.transitions))
            reasons["transition"] = Labelled(jnp.where(holding.any(), holding.argmax(), -1), texts)
        reasons[TIME] = Labelled(jnp.where(entered, 0, memory.time_in_state))
        if self.selector is not None:
            every = view._replace(legal=jnp.ones(len(self.states), bool))
            given = (self.choices(env), prng.subkey(key, 0), every, memory.selector)
            reasons |= of_part("selector", self.selector, *given)
        for number, (one, own) in enumerate(zip(self._states, memory.behaviours, strict=True)):
            turn = view._replace(to_move=view.to_move & (state == number))
            given = (env, prng.subkey(key, 1), turn, own)
            reasons |= of_part(one.name, one.behaviour, *given, used=state == number)
        return reasons

    def _holding(self, env: Environment, view: View, memory: MachineMemory) -> list[Array]:
        """Return whether each transition could be taken."""
        facts = {TIME: memory.time_in_state} | env.features.unpack(view.observation)
        found = []
        for way in map(_as_transition, self.transitions):
            here = way.source == ANY_STATE or memory.state == self.names.index(way.source)
            found.append(here & way.holds(env.features, facts))
        return found

    def _next_state(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: MachineMemory
    ) -> tuple[Int[Array, ""], Bool[Array, ""], Memory]:
        state, selector = memory.state, memory.selector
        if self.selector is not None:
            every = view._replace(legal=jnp.ones(len(self.states), bool))
            pick, selector = self.selector.act(self.choices(env), key, every, selector)
            valid = (pick >= 0) & (pick < len(self.states))
            state = jnp.where(valid, jnp.int32(pick), state)
        entered, ways = state != memory.state, map(_as_transition, self.transitions)
        for way, taken in reversed(list(zip(ways, self._holding(env, view, memory), strict=True))):
            target = self.names.index(way.target)
            # One from any state is taken in its target too, or the selector would lead out.
            enters = memory.state != target if way.source == ANY_STATE else jnp.bool_(True)
            state, entered = jnp.where(taken, target, state), jnp.where(taken, enters, entered)
        return state, entered, selector


def _as_transition(way: Any) -> Transition:
    if isinstance(way, Transition):
        return way
    if isinstance(way, str) or not isinstance(way, Sequence) or len(way) != 3:
        raise InputError(f"A transition is (source, target, when), not {quote(way)}.")
    return Transition(*way)
