"""Positions written as the moves that lead to them."""

import re
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int

from jaxai.core import lanes
from jaxai.core.errors import InputError, quote, suggest

if TYPE_CHECKING:
    from jaxai.core.environment import Environment, State

START = "start"
_SHORTEST_PADDING = 64


def play_moves(env: "Environment", position: str) -> "State":
    """Return the state after the moves that `position` lists."""
    if position.strip().lower() == START:
        return lanes.firm(env.init(jax.random.key(0)))
    if env.stochastic or env.simultaneous or not isinstance(env.actions, tuple):
        raise InputError(f"Moves alone don't fix a state of {env.name}. Give it a `parse` method.")
    names = _split(position.strip(), env.actions)
    if len(names) > env.max_steps:
        raise InputError(f"It has {len(names)} moves, but a game has at most {env.max_steps}.")
    indices = {name.lower(): index for index, name in enumerate(env.actions)}
    indices |= {name: index for index, name in enumerate(env.actions)}
    # Padded to a power of two, so that positions of many lengths share one compilation.
    moves = np.full(max(_SHORTEST_PADDING, 1 << len(names).bit_length()), -1, np.int32)
    for number, name in enumerate(names):
        moves[number] = indices.get(name, indices.get(name.lower(), -1))
        if moves[number] < 0:
            hint = suggest(name, env.actions)
            raise InputError(f"Move {number + 1}, {quote(name)}, is not an action. {hint}")
    state, played, over = _replay(env, moves)
    if (number := int(played)) < len(names):
        fault = "comes after the end of the game" if over else "is illegal there"
        raise InputError(f"Move {number + 1}, {names[number]!r}, {fault}. Correct or remove it.")
    return state


def _split(position: str, actions: tuple[str, ...]) -> list[str]:
    words = re.findall(r"[^/\s]+", position)
    return list("".join(words)) if all(len(name) == 1 for name in actions) else words


@jax.jit
def _replay(
    env: "Environment", moves: Int[Array, " moves"]
) -> tuple["State", Int[Array, ""], Bool[Array, ""]]:
    """Play moves up to the first that is padding or isn't allowed, and count them."""

    def allowed(progress: tuple["State", Array]) -> Array:
        state, played = progress
        return (moves[played] >= 0) & ~env.done(state) & env.legal(state)[moves[played]]

    def play(progress: tuple["State", Array]) -> tuple["State", Array]:
        state, played = progress
        return env.transition(state, moves[played], None)[0], played + 1

    start = lanes.firm(env.init(jax.random.key(0)))
    state, played = lax.while_loop(allowed, play, (start, jnp.int32(0)))
    return state, played, env.done(state)
