"""Measures of the members themselves, as a config names them."""

from typing import Annotated, Any

import jax

from jaxai import fuzzy
from jaxai.core.agent import Agent
from jaxai.core.environment import State
from jaxai.core.errors import InputError
from jaxai.lab.config.parts import Part, one_of


def rules(agent: Agent, state: State) -> dict[str, Any]:
    """Return how many of an agent's fuzzy rules have any weight."""
    parts = jax.tree.leaves(agent, lambda part: isinstance(part, fuzzy.Module))
    modules = [part for part in parts if isinstance(part, fuzzy.Module)]
    if not modules:
        raise InputError("The agent has no fuzzy rules to count. Name a function, as file.py:Name.")
    return {"rules": sum((module.weights > 0).sum() for module in modules)}


class Rules(Part):
    """The number of fuzzy rules that are switched on."""

    def build(self) -> Any:
        return rules


AnyMeasure = Annotated[Part, one_of({"rules": Rules})]
