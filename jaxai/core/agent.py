"""The agent protocol: anything that chooses actions."""

import abc
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError, explain_tracing_errors
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.core.traces.reasons import Reasons

Memory: TypeAlias = PyTree[Array]


class View(NamedTuple):
    """What one player has to go on. A field that no agent reads costs nothing.

    Attributes:
        observation: The player's features.
        legal: Which actions are allowed.
        player: The player's number.
        to_move: False where the action will be thrown away, because in this row of a batch the
            game is over or another player moves. A costly agent can skip its work there.
        state: The whole state, for planners. It includes any hidden information.
    """

    observation: Float[Array, " features"]
    legal: Bool[Array, " actions"]
    player: Int[Array, ""]
    to_move: Bool[Array, ""]
    state: State


class Agent(Component, abc.ABC):
    """A player. Subclass it and write `act`, for one player in one game.

    Annotated fields are the agent's parameters, as in any `Component`.
    """

    # Whether it gets all the game's features and actions, even in a role that has fewer.
    _needs_whole_game = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        explain_tracing_errors(cls, ("init", "act", "explain_action"))

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Return the memory for a new episode, or raise `InputError` if `env` doesn't fit."""
        return ()

    @abc.abstractmethod
    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        """Return an action, and the memory for this player's next turn."""

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Return numbers by name that say why `act` chooses as it does, given the same arguments.

        Only a trace or a hint calls it. Each value is a number, a vector or a `Labelled`.
        """
        return {}

    def _env_for(self, part: "Agent", env: Environment) -> Environment:
        """Return the environment as one of this agent's own parts sees it. By default, `env`."""
        return env

    def _why_illegal(self) -> str | None:
        """Return the user's mistake that an illegal action proves, if only one can cause it."""
        return None

    def _review(self, env: Environment, played: Any, player: int) -> None:
        """Warn of what finished episodes show about this agent's settings, if anything."""


class RandomAgent(Agent):
    """Plays a uniformly random legal action, or uniform controls within their ranges."""

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        """Return a random action."""
        if not isinstance(env.actions, Features):
            return prng.pick(prng.bits(prng.as_key(key)), view.legal), memory
        for control in env.actions:
            if not np.isfinite(control.high - control.low):
                raise InputError(f"Random play needs a range for the action {control.name!r}.")
        low, high = env.actions.ranges
        return jax.random.uniform(key, low.shape, jnp.float32, low, high), memory
