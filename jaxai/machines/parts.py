"""The environment as a part of a machine sees it: the same features, with other actions."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment, Rewards, State, one_state
from jaxai.core.errors import InputError
from jaxai.core.features import Features


class OtherActions(Environment):
    """A world's features, with the actions of one part of a machine."""

    world: Environment
    actions: tuple[str, ...] | Features
    role: str = "the state machine"

    features = property(lambda self: self.world.features)
    max_steps = property(lambda self: self.world.max_steps)
    num_players = property(lambda self: self.world.num_players)
    simultaneous = property(lambda self: self.world.simultaneous)
    name = property(lambda self: f"{self.role} in {self.world.name}")

    def init(self, key: PRNGKeyArray) -> State:
        return self.world.init(key)

    def transition(self, state: State, action: Action, key: Any) -> tuple[State, Rewards]:
        raise InputError(
            "This part of a machine decides from the features, and can't look ahead. Use a "
            "planner as a state's whole behaviour instead."
        )

    def done(self, state: State) -> Bool[Array, ""]:
        return self.world.done(state)

    def observe(self, state: State) -> Float[Array, "*players features"]:
        return self.world.observe(state)


def view_for(env: Environment, view: View) -> View:
    """Return a view whose mask fits a part's own actions."""
    fits = view.legal.shape == (len(env.actions),)
    return view if fits else view._replace(legal=jnp.ones(len(env.actions), bool))


def ask(
    part: Agent, what: str, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
) -> tuple[Action, Memory]:
    """Return a part's action and memory, and refuse an action that doesn't fit `env`."""
    action, memory = part.act(env, key, view_for(env, view), memory)
    continuous = isinstance(env.actions, Features)
    shape = (len(env.actions),) if continuous else ()
    action = jnp.asarray(action, jnp.float32 if continuous else jnp.int32)
    if action.shape != shape and (action.shape, shape) != ((), (1,)):
        raise InputError(
            f"{what} gives an action of shape {action.shape}, but {env.name} needs {shape}. "
            "Correct its behaviour."
        )
    return action.reshape(shape), memory


def rehearse(machine: Agent, env: Environment, key: PRNGKeyArray, memory: Memory) -> None:
    """Trace one step, so that a name that `env` lacks is refused before any play."""
    seen, legal = jnp.zeros(len(env.features), jnp.float32), jnp.ones(len(env.actions), bool)
    view = View(seen, legal, jnp.int32(0), jnp.bool_(True), one_state(env))
    jax.eval_shape(lambda view: machine.act(env, key, view, memory), view)
