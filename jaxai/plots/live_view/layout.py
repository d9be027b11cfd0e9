"""What a live view shows of an agent, as plain values for the page's script."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxai import fuzzy, trees
from jaxai.core.features import Feature
from jaxai.export.checking.samples import range_of
from jaxai.export.describing import as_agent
from jaxai.export.families.machines import parts_of
from jaxai.export.form.program import Program
from jaxai.fuzzy.model import probes
from jaxai.machines import FuzzyStateMachine, StateMachine
from jaxai.machines.behaviours import Reading
from jaxai.networks import Policy
from jaxai.plots.fuzzy import outlines
from jaxai.plots.style import COLOURS
from jaxai.trees.formats.text import branches, in_short

Plain = dict[str, Any]

_CURVE_POINTS = 80
_MOST_TREES = 8


def layout_of(program: Program, agent: Any) -> Plain:
    """Return the inputs, the answers and the parts of a program that keeps its steps' values."""
    read = set(_features_read(as_agent(agent)))
    return {
        "inputs": [_input(one, program) | {"read": one.name in read} for one in program.inputs],
        "outputs": program.outputs,
        "actions": program.enumerations[1].names,
        "remembers": bool(program.memory),
        "chances": program.chances,
        "colours": COLOURS,
        "parts": [_part(part) | {"title": title} for title, part in program.parts],
    }


def _features_read(agent: Any) -> Iterator[str]:
    if isinstance(agent, fuzzy.Tunable):
        agent = agent.start
    if isinstance(agent, fuzzy.Module):
        yield from agent.inputs
    elif isinstance(agent, Policy):
        yield from agent.inputs.names
    elif isinstance(agent, Reading):
        yield agent.feature
    elif isinstance(agent, trees.DecisionTree | trees.Forest):
        tests = (one.condition for tree in trees.unstack(agent) for one in branches(tree))
        yield from (test.feature.name for test in tests if test is not None)
    elif isinstance(agent, StateMachine):
        ways: Any = agent.transitions
        yield from (name for way in ways for tests in way.when.alternatives for name, *_ in tests)
    for _, part in parts_of(agent):
        yield from _features_read(part)


def _input(feature: Feature, program: Program) -> Plain:
    low, high = range_of(feature, program)
    return {"name": feature.name, "low": low, "high": high, "labels": feature.labels}


def _part(agent: Any) -> Plain:
    if isinstance(agent, fuzzy.Module):
        variables = [*agent.inputs.values(), *agent.outputs.values()]
        return {
            "kind": "module",
            "variables": [_variable(one) for one in variables],
            "rules": list(map(str, agent.rules)),
        }
    if isinstance(agent, trees.DecisionTree | trees.Forest):
        every = trees.unstack(agent)
        return {"kind": "trees", "count": len(every), "trees": list(_trees(every[:_MOST_TREES]))}
    if isinstance(agent, StateMachine):
        ways = list(map(str, agent.transitions))
        return {"kind": "machine", "states": agent.names, "transitions": ways}
    if isinstance(agent, FuzzyStateMachine):
        return {"kind": "blend", "states": agent.names}
    return {"kind": "network"}


def _variable(variable: fuzzy.Variable) -> Plain:
    low, high = probes.extent(variable)
    curves = {
        name: np.nan_to_num([(x - low) / (high - low), y]).T.astype(float).round(4).tolist()
        for name, (x, y) in outlines(variable, _CURVE_POINTS).items()
    }
    return {
        "name": variable.name,
        "low": low,
        "high": high,
        "output": isinstance(variable, fuzzy.Output),
        "scales": getattr(variable, "implication", "") == "product",
        "sets": [{"name": name, "curve": curves.get(name, [])} for name in variable.sets],
    }


def _trees(shown: list[trees.DecisionTree]) -> Iterator[list[Plain]]:
    """Yield each tree's nodes. A forest's are numbered one tree after another."""
    root = 0
    for tree in shown:
        yield [
            {
                "number": root + one.index,
                "parent": root + one.parent if one.parent >= 0 else None,
                "depth": one.depth,
                "test": str(one.condition) if one.condition is not None else "",
                "answer": "" if one.node.children else in_short(tree, one),
            }
            for one in branches(tree)
        ]
        root += tree.num_nodes
