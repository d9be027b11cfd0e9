"""Moves as their players write them, and positions as the moves that lead to them."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int

from jaxai.core.errors import InputError, quote, suggest

START = "start"
_SHORTEST_PADDING = 64


@dataclasses.dataclass(frozen=True)
class Notation:
    """A game's optional `notation`: its players' names for moves, which may depend on the state.

    People read and type these names. Agents and saved files keep to `env.actions`.

    Attributes:
        names: Every move that can be written.
        indices: Gives each action's place in `names` in one state, or -1. It works under `jit`.
        advice: A sentence on how to write a move, for messages.
        position_format: The name of a way to write a position with spaces in it, such as `fen`.
        position_pattern: Finds such a position at the start of a file's line.
    """

    names: tuple[str, ...]
    indices: Callable[[Any], Int[Array, " actions"]]
    advice: str
    position_format: str | None = None
    position_pattern: re.Pattern[str] | None = None


def notation_of(env: Any) -> Notation | None:
    """Return a game's notation. A game may use that attribute's name for something else."""
    found = getattr(env, "notation", None)
    return found if isinstance(found, Notation) else None


def move_names(env: Any, state: Any) -> tuple[str, ...]:
    """Return each action's written name in one state, outside `jit`. By default, `env.actions`."""
    if (notation := notation_of(env)) is None:
        return tuple(env.actions)
    places = zip(np.asarray(notation.indices(state)).tolist(), env.actions, strict=True)
    return tuple(notation.names[place] if place >= 0 else own for place, own in places)


def chosen_names(env: Any, states: Any, actions: Sequence[int]) -> list[str]:
    """Return the written name of one action in each state of a batch."""
    if (notation := notation_of(env)) is None:
        return [str(env.actions[action]) for action in actions]
    places = np.asarray(jax.vmap(notation.indices)(states))[np.arange(len(actions)), actions]
    pairs = zip(places, actions, strict=True)
    return [notation.names[place] if place >= 0 else env.actions[own] for place, own in pairs]


def find_moves(env: Any, state: Any, text: str) -> list[int]:
    """Return the actions of that written name or that own name, or failing that, in any case."""
    choices = (move_names(env, state), env.actions)
    for names in choices:
        if text in names:
            return [action for action, name in enumerate(names) if name == text]
    lower = text.lower()
    return sorted({n for names in choices for n, name in enumerate(names) if name.lower() == lower})


def is_move(env: Any, text: str) -> bool:
    """Return whether a text names a move in some state, in any letter case."""
    written = notation.names if (notation := notation_of(env)) else ()
    return text.lower() in map(str.lower, (*written, *env.actions))


def split_moves(position: str) -> list[str]:
    """Return the names in a list of moves, which has `/` or spaces between them."""
    return re.findall(r"[^/\s]+", position)


def require_length(names: list[str], max_steps: int) -> None:
    """Refuse a list of more moves than a game can have."""
    if len(names) > max_steps:
        raise InputError(f"It has {len(names)} moves, but a game has at most {max_steps}.")


def read_moves(
    position: str, actions: tuple[str, ...], max_steps: int
) -> tuple[list[str], Int[np.ndarray, " padded"]]:
    """Return the moves that `position` lists: their names, and their indices followed by -1."""
    names = split_moves(position)
    names = list("".join(names)) if all(len(name) == 1 for name in actions) else names
    require_length(names, max_steps)
    indices = {name.lower(): index for index, name in enumerate(actions)}
    indices |= {name: index for index, name in enumerate(actions)}
    # Padded to a power of two, so that positions of many lengths share one compilation.
    moves = np.full(max(_SHORTEST_PADDING, 1 << len(names).bit_length()), -1, np.int32)
    for number, name in enumerate(names):
        moves[number] = indices.get(name, indices.get(name.lower(), -1))
        if moves[number] < 0:
            hint = suggest(name, actions)
            raise InputError(f"Move {number + 1}, {quote(name)}, is not an action. {hint}")
    return names, moves
