"""Batched game AI research in JAX: write a game once, then run thousands of agents on it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxai import (
        envs,
        evolve,
        export,
        fuzzy,
        lab,
        learn,
        machines,
        networks,
        plots,
        search,
        trees,
    )
    from jaxai.core.agent import Agent, RandomAgent, View
    from jaxai.core.component import Component
    from jaxai.core.environment import Environment
    from jaxai.core.errors import InputError
    from jaxai.core.execution.batches import spread
    from jaxai.core.execution.devices import use_all_cores
    from jaxai.core.features import Feature, Features, Symmetry
    from jaxai.core.roles.role import Role
    from jaxai.core.rollout import Episodes, rollout
    from jaxai.core.traces.reasons import Labelled
    from jaxai.core.traces.trace import Trace
    from jaxai.files.agents import load_agent, save_agent

__all__ = [
    "Agent",
    "Component",
    "Environment",
    "Episodes",
    "Feature",
    "Features",
    "InputError",
    "Labelled",
    "RandomAgent",
    "Role",
    "Symmetry",
    "Trace",
    "View",
    "envs",
    "evolve",
    "export",
    "fuzzy",
    "lab",
    "learn",
    "load_agent",
    "machines",
    "networks",
    "plots",
    "rollout",
    "save_agent",
    "search",
    "spread",
    "trees",
    "use_all_cores",
]

# Names load on first use, so that `jaxai --help` doesn't wait for JAX.
_MODULES = {
    "Agent": "core.agent",
    "Component": "core.component",
    "Environment": "core.environment",
    "Episodes": "core.rollout",
    "Feature": "core.features",
    "Features": "core.features",
    "InputError": "core.errors",
    "Labelled": "core.traces.reasons",
    "RandomAgent": "core.agent",
    "Role": "core.roles.role",
    "Symmetry": "core.features",
    "Trace": "core.traces.trace",
    "View": "core.agent",
    "load_agent": "files.agents",
    "rollout": "core.rollout",
    "save_agent": "files.agents",
    "spread": "core.execution.batches",
    "use_all_cores": "core.execution.devices",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"jaxai.{_MODULES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"jaxai.{name}")
    raise AttributeError(f"module 'jaxai' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
