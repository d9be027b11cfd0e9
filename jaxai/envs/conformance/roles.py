"""The part of the conformance check for a game's roles."""

import warnings
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

from jaxai.core.environment import Environment
from jaxai.core.errors import quote
from jaxai.core.features import Features
from jaxai.core.roles.role import allowed_actions, roles_of, seat_roles


def declarations(env: Environment) -> None:
    """Refuse roles that don't fit the game, and warn of any that would be ignored."""
    if not isinstance(env.features, Features) or not isinstance(env.actions, tuple | Features):
        return
    if len(roles_of(env)) != (len(env.roles) if isinstance(env.roles, tuple | list) else 1):
        remedy = 'Give a tuple of Role, as in (Role("thief", 0), Role("guard", [1, 2])).'
        warnings.warn(f"{env.name}.roles is ignored. {remedy}", stacklevel=2)


def legal_actions(
    env: Environment, players: Int[np.ndarray, " steps"], legal: Bool[np.ndarray, "steps ..."]
) -> Iterator[str]:
    """Yield a fault if `legal` lets a seat play an action that its role doesn't have."""
    if isinstance(env.actions, Features) or (allowed := allowed_actions(env)) is None:
        return
    for step, *seat, action in np.argwhere(legal & ~allowed[... if env.simultaneous else players]):
        role = seat_roles(env)[seat[0] if seat else players[step]]
        yield (
            f"`legal` allows {quote(env.actions[action])} to the role {quote(role.name)}, which "
            "doesn't have it. Return `super().legal(state) & ...`, or add it to the role."
        )
        return
