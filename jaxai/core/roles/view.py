"""A game as the agent of one role sees it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Action, Environment, Rewards, State, require_environment
from jaxai.core.errors import InputError
from jaxai.core.features import Features
from jaxai.core.roles.role import Role, action_names, role_named


class RoleView(Environment):
    """A game's states, with the features and actions of one role."""

    world: Environment
    role: Role

    max_steps = property(lambda self: self.world.max_steps)
    num_players = property(lambda self: self.world.num_players)
    simultaneous = property(lambda self: self.world.simultaneous)
    name = property(lambda self: f"{self.world.name}'s {self.role.name}")

    @property
    def features(self) -> Features:
        every = self.world.features
        return Features(*(every[name] for name in self.role.features or every.names))

    @property
    def actions(self) -> tuple[str, ...] | Features:
        every, names = self.world.actions, self.role.actions or action_names(self.world)
        return Features(*(every[name] for name in names)) if isinstance(every, Features) else names

    def init(self, key: PRNGKeyArray) -> State:
        return self.world.init(key)

    def transition(self, state: State, action: Action, key: Any) -> tuple[State, Rewards]:
        raise InputError(
            f"{self.name} is one role's view, for making and exporting its agent. Play and search "
            f"in {self.world.name} itself."
        )

    def done(self, state: State) -> Bool[Array, ""]:
        return self.world.done(state)

    def player(self, state: State) -> Int[Array, ""]:
        return self.world.player(state)

    def observe(self, state: State) -> Float[Array, "*players features"]:
        return self.own_features(self.world.observe(state))

    def legal(self, state: State) -> Bool[Array, "*players actions"]:
        return self.own_actions(self.world.legal(state))

    def own_features(self, observation: Any) -> Any:
        """Return the role's entries of the game's observations."""
        return _entries(observation, self.world.features.names, self.role.features)

    def own_actions(self, values: Any) -> Any:
        """Return the role's entries of the game's legal masks or controls."""
        return _entries(values, action_names(self.world), self.role.actions)

    def whole_action(self, action: Action) -> Action:
        """Return the role's action as the game's. A control that the role lacks is 0."""
        if (own := self.role.actions) is None:
            return action
        names, action = action_names(self.world), jnp.asarray(action)
        if isinstance(self.world.actions, Features):
            controls = dict(zip(own, jnp.unstack(action.astype(jnp.float32)), strict=True))
            return jnp.stack([controls.get(name, jnp.float32(0)) for name in names])
        # An index that the role doesn't have stays illegal.
        places = np.array([names.index(name) for name in own], np.int32)
        return jnp.where(action == np.arange(len(own)), places, -1).max()


def _entries(values: Any, names: tuple[str, ...], own: tuple[str, ...] | None) -> Any:
    if own is None:
        return values
    places = [names.index(name) for name in own]
    if isinstance(values, np.ndarray):
        return values[..., places]
    return jnp.stack([values[..., place] for place in places], axis=-1)


def as_role(env: Environment, role: str) -> Environment:
    """Return a game as one role sees it, to make or export an agent for that role.

    It has the role's features and actions. The agent still plays in the game itself.

    >>> from jaxai import envs
    >>> as_role(envs.make("heist"), "guard").actions
    Features('move_x', 'move_y')
    """
    require_environment(env)
    found = role_named(env, role)
    return RoleView(env, found) if found.narrows else env


def own_examples(env: Environment, seen: Any, actions: Any) -> tuple[Any, Any]:
    """Return a whole game's observations and actions as those of `env`, if it is a role's view."""
    if not isinstance(env, RoleView):
        return seen, actions
    if isinstance(env.actions, Features):
        return env.own_features(seen), env.own_actions(actions)
    places = env.own_actions(np.arange(len(env.world.actions)))
    return env.own_features(seen), (actions[:, None] == places).argmax(1).astype(actions.dtype)


def seen_by(env: Environment, role: str | None) -> Environment:
    """Return `as_role`, or with no role, the game."""
    return env if role is None else as_role(env, role)
