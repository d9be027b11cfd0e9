"""CFR+ as a config names it."""

from typing import Annotated, NoReturn

import pydantic
from jaxtyping import PRNGKeyArray

from jaxai import search
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError
from jaxai.lab.config.parts import Part
from jaxai.lab.config.settings import Count
from jaxai.search.equilibrium.listing import MAX_HISTORIES
from jaxai.search.equilibrium.regret import MOST_ITERATIONS


class _Unsolved(Agent):
    """Takes the table's place until the game is known, and asks for all of it, not one role."""

    _needs_whole_game = True

    def act(self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory) -> NoReturn:
        raise InputError("There is no table until the game is known. Call `built_for`.")


class Cfr(Part):
    """Plays a small zero-sum game for two near its equilibrium, from a table that CFR+ fills."""

    iterations: Annotated[int, pydantic.Field(ge=0, le=MOST_ITERATIONS)] = 1000
    max_histories: Count = MAX_HISTORIES

    def build(self) -> Agent:
        return _Unsolved()

    def built_for(self, env: Environment) -> Agent:
        return search.cfr(env, self.iterations, max_histories=self.max_histories)
