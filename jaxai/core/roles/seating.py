"""Which agent takes which seat in a game with roles."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote
from jaxai.core.features import Features
from jaxai.core.roles.role import Role, role_named, roles_of, seat_roles
from jaxai.core.roles.view import RoleView
from jaxai.core.traces.reasons import Reasons

T = TypeVar("T")


class InRole(Agent):
    """Lets an agent that knows only a role's features and actions play in the whole game."""

    agent: Agent
    role: Role

    _needs_whole_game = True

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return self.agent.init(RoleView(env, self.role), key)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        own = RoleView(env, self.role)
        answer = self.agent.act(own, key, _narrowed(own, view), memory)
        shape = (len(own.actions),) if isinstance(own.actions, Features) else ()
        action, memory = checked_answer(self.agent, answer, shape, own)
        return own.whole_action(action), memory

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        own = RoleView(env, self.role)
        return self.agent.explain_action(own, key, _narrowed(own, view), memory)

    def _env_for(self, part: Agent, env: Environment) -> Environment:
        return RoleView(env, self.role)


def _narrowed(own: RoleView, view: View) -> View:
    seen, legal = own.own_features(view.observation), own.own_actions(view.legal)
    return view._replace(observation=seen, legal=legal)


def checked_answer(
    agent: Agent, answer: Any, shape: tuple[int, ...], env: Environment
) -> tuple[Action, Memory]:
    """Refuse what `act` returned, unless it is an action of this shape and a memory."""
    if not isinstance(answer, tuple) or len(answer) != 2 or jnp.shape(answer[0]) != shape:
        raise InputError(
            f"{type(agent).__name__}.act must return (action, memory), with an action of shape "
            f"{shape} for {env.name}."
        )
    return answer


def needs_whole_game(agent: Agent) -> bool:
    """Return whether an agent, or any part of it, looks ahead or seats others."""
    parts = jax.tree.leaves(agent, lambda part: getattr(part, "_needs_whole_game", False) is True)
    return any(isinstance(part, Agent) for part in parts)


def in_role(agent: Agent, role: Role | None) -> Agent:
    """Return an agent as it plays in a role's seats."""
    return InRole(agent, role) if role and role.narrows and not needs_whole_game(agent) else agent


def in_roles(env: Environment, agents: Sequence[Agent]) -> Sequence[Agent]:
    """Return one agent for all, or one for each seat, as they play in their seats' roles."""
    roles = seat_roles(env)
    if not any(role.narrows for role in roles):
        return agents
    pairs = [(agents[seat % len(agents)], role) for seat, role in enumerate(roles)]
    # Seats that share an agent must still share one, since that decides what is compiled.
    placed = {(id(agent), role.name): in_role(agent, role) for agent, role in pairs}
    return [placed[id(agent), role.name] for agent, role in pairs]


def by_seat(env: Environment, by_role: Mapping[str, T]) -> list[T]:
    """Return what each seat's role is given."""
    for name in by_role:
        role_named(env, name)
    if missing := [name for name in roles_of(env) if name not in by_role]:
        raise InputError(f"No agent has the role {quote(missing[0])} of {env.name}. Give it one.")
    return [by_role[role.name] for role in seat_roles(env)]


def with_rivals(env: Environment, role: str, own: T, rivals: T | Mapping[str, T] | None) -> list[T]:
    """Return who sits where: one in a role, and one rival for all other roles or one for each."""
    role_named(env, role)
    if not isinstance(rivals, Mapping):
        rivals = {name: rivals for name in roles_of(env) if name != role and rivals is not None}
    if role in rivals:
        raise InputError(f"The role {quote(role)} is the agent's own. Give it no opponent.")
    return by_seat(env, {**rivals, role: own})


def require_role(env: Environment, role: str | None, rivals: Any) -> None:
    """Refuse a role that a game lacks, or none where it has several, or a role with no rivals."""
    roles = roles_of(env)
    if role is None and (len(roles) > 1 or isinstance(rivals, Mapping)):
        for name in rivals if isinstance(rivals, Mapping) else ():
            role_named(env, name)
        raise InputError(f"{env.name} has roles. Name the agent's `role`: {', '.join(roles)}.")
    if role is None:
        return
    role_named(env, role)
    if rivals is None and len(roles) > 1:
        others = " and ".join(name for name in roles if name != role)
        raise InputError(f"Name an `opponent`, such as a random agent, to play the {others}.")
    if rivals is not None and len(roles) == 1:
        raise InputError(f"The {role} has every seat of {env.name}. Remove the opponent.")
    with_rivals(env, role, True, rivals)
