"""An environment whose rules run on the host."""

import abc
from typing import Any, NamedTuple, NoReturn

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError


class Observed(NamedTuple):
    """All that jaxai knows of an external world's state."""

    observation: Float[Any, "*batch features"]
    over: Bool[Any, "*batch"]


class Copies(abc.ABC):
    """Some copies of a world for one player, which are stepped together."""

    size: int

    @abc.abstractmethod
    def reset(self, seeds: Int[np.ndarray, " size"]) -> Float[np.ndarray, "size features"]:
        """Start an episode in each, and return the first observations."""

    @abc.abstractmethod
    def step(self, actions: np.ndarray) -> tuple[Observed, Float[np.ndarray, " size"]]:
        """Return what follows, and the rewards. Those of a copy that had ended don't count."""


class ExternalEnvironment(Environment):
    """A world that can only be played forward from its start. It has no `init` or `transition`."""

    stochastic = True

    @abc.abstractmethod
    def copies(self, episodes: int) -> Copies:
        """Return the copies on which to play so many episodes, if need be in several turns."""

    def _state_shapes(self) -> State:
        seen = jax.ShapeDtypeStruct((len(self.features),), np.float32)
        return Observed(seen, jax.ShapeDtypeStruct((), bool))

    def refuse(self, use: str) -> NoReturn:
        """Say that some use needs rules in JAX."""
        raise InputError(
            f"{use} needs rules in JAX, and {self.name} runs outside it, so its states can't be "
            "copied. It serves for rollouts, evolution and distillation. For the rest, write it as "
            "a jaxai.Environment, or use envs.from_gymnax."
        )

    def init(self, key: PRNGKeyArray) -> NoReturn:
        self.refuse("This")

    def transition(self, state: State, action: Action, key: Any) -> NoReturn:
        self.refuse("This")

    def done(self, state: Observed) -> Bool[Array, ""]:
        return state.over

    def observe(self, state: Observed) -> Float[Array, " features"]:
        return state.observation


def require_jax_rules(env: Any, use: str) -> None:
    """Refuse an external world."""
    if isinstance(env, ExternalEnvironment):
        env.refuse(use)
