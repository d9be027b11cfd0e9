"""What all transforms of a game share."""

import abc
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Environment, State
from jaxai.search.evaluators import Evaluator, PriorsAndValue
from jaxai.search.planner import SearchResult


def forwarded(name: str) -> Any:
    """Return a property that is the inner game's."""
    return property(lambda self: getattr(self.env, name))


class Transform(Environment):
    """A game that is played by the rules of an inner one."""

    env: Environment

    name = forwarded("name")
    actions = forwarded("actions")
    features = forwarded("features")
    max_steps = forwarded("max_steps")
    num_players = forwarded("num_players")
    stochastic = forwarded("stochastic")
    hidden_information = forwarded("hidden_information")
    return_range = forwarded("return_range")

    def from_inner(self, state: State) -> State:
        """Return the state that a search starts from."""
        return state

    def to_inner(self, state: State) -> State:
        """Return the inner game's part of a state, or of a table of them."""
        return state

    @abc.abstractmethod
    def evaluator(self, given: Evaluator | PriorsAndValue) -> Evaluator:
        """Return an evaluator for this game, from one for the inner game."""

    def result(self, found: SearchResult, start: State) -> SearchResult:
        """Return a search's result in the inner game's terms."""
        if found.tree is None:
            return found
        names = found.tree.actions or self.actions
        states = self.to_inner(found.tree.states)
        return found.replace(tree=found.tree.replace(states=states, actions=names))

    def init(self, key: PRNGKeyArray) -> State:
        return self.from_inner(self.env.init(key))

    def done(self, state: State) -> Bool[Array, ""]:
        return self.env.done(self.to_inner(state))

    def observe(self, state: State) -> Float[Array, " features"]:
        return self.env.observe(self.to_inner(state))

    def player(self, state: State) -> Int[Array, ""]:
        return jnp.int32(0)

    def sample_world(self, observation: Float[Array, " features"], key: PRNGKeyArray) -> State:
        return self.from_inner(self.env.sample_world(observation, key))
