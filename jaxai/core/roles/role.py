"""A game's roles, as it declares them."""

import dataclasses
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from jaxai.core.errors import InputError, quote, require_count, require_known
from jaxai.core.features import Features


@dataclasses.dataclass(frozen=True)
class Role:
    """Some seats of a game that one agent takes, such as all the guards.

    Attributes:
        name: What configs and reports call it.
        seats: Its players' numbers, or one number.
        features: The names of the features that its agent sees. By default, all.
        actions: The names of the actions or controls that its agent has. By default, all.

    >>> Role("guard", range(1, 3)).seats
    (1, 2)
    """

    name: str
    seats: Any
    features: Any = None
    actions: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InputError('A role starts with its name, as in Role("guard", [1, 2]).')
        seats = _listed(self.seats)
        for seat in seats or [None]:
            require_count(f"A seat of the role {quote(self.name)}", seat, 0)
        vars(self)["seats"] = tuple(map(int, seats))
        for field in ("features", "actions"):
            if (given := getattr(self, field)) is not None:
                vars(self)[field] = names = _listed(given)
                if not names or len(set(names)) < len(names):
                    raise InputError(f"Name each of the {field} of {quote(self.name)} once.")

    @property
    def narrows(self) -> bool:
        """Whether its agent gets only some of the game's features or actions."""
        return self.features is not None or self.actions is not None


def _listed(value: Any) -> tuple[Any, ...]:
    single = isinstance(value, str | numbers.Number) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)


def action_names(env: Any) -> tuple[str, ...]:
    """Return the names of a game's actions or controls."""
    return env.actions.names if isinstance(env.actions, Features) else env.actions


def roles_of(env: Any) -> dict[str, Role]:
    """Return the declared roles by name. A game may use that attribute for something else."""
    declared = env.roles if isinstance(env.roles, Sequence) else (env.roles,)
    roles = [one for one in declared if isinstance(one, Role)]
    by_name = {role.name: role for role in roles}
    if len(by_name) < len(roles):
        raise InputError(f"Two roles of {env.name} have the same name. Join their seats in one.")
    seats = sorted(seat for role in roles for seat in role.seats)
    if roles and seats != list(range(env.num_players)):
        raise InputError(
            f"The roles of {env.name} take the seats {quote(seats)}. Give each seat from 0 to "
            f"{env.num_players - 1} to one role."
        )
    if roles and not isinstance(env.features, Features):
        raise InputError(f'Give {env.name} its `features` as jaxai.Features("name", ...).')
    for role in roles:
        lack = f"For the role {quote(role.name)}, {env.name} has no"
        require_known(f"{lack} feature", env.features.names, *role.features or ())
        require_known(f"{lack} action", action_names(env), *role.actions or ())
    return by_name


def role_named(env: Any, name: str) -> Role:
    """Return one of a game's roles."""
    if not (roles := roles_of(env)):
        raise InputError(
            f"{env.name} has no roles. Leave out the role, or declare each as a Role, as in "
            '`roles = (jaxai.Role("thief", 0), jaxai.Role("guard", [1, 2]))`.'
        )
    require_known(f"{env.name} has no role", roles, name)
    return roles[name]


def seat_roles(env: Any) -> list[Role]:
    """Return each seat's role, or nothing if the game has none."""
    by_seat = {seat: role for role in roles_of(env).values() for seat in role.seats}
    return [by_seat[seat] for seat in range(len(by_seat))]


def allowed_actions(env: Any) -> Bool[np.ndarray, "players actions"] | None:
    """Return which actions each seat's role has, or None if all have all."""
    roles, names = seat_roles(env), action_names(env)
    if all(role.actions is None for role in roles):
        return None
    return np.array([np.isin(names, role.actions or names) for role in roles])
