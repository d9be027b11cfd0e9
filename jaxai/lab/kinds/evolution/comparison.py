"""A champion's rules and thresholds, beside those that it started from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxai import fuzzy, plots, trees
from jaxai.core.agent import Agent
from jaxai.core.errors import InputError
from jaxai.export.families.machines import parts_of
from jaxai.lab.reports.blocks import Picture, Section, Table
from jaxai.machines import StateMachine

TITLE = "What evolved"

_MOST_LINES = 60
_MOST_PARTS = 12


def sections(start: Agent, champion: Agent) -> list[Section]:
    """Return a section if any rule, set or threshold has changed."""
    try:
        blocks = [block for pair in _pairs("", start, champion) for block in _compared(*pair)]
    except InputError:  # an earlier release's run may hold numbers that no rule can have
        return []
    return [Section(TITLE, blocks[: 2 * _MOST_PARTS])] if blocks else []


def _pairs(title: str, *agents: Any) -> Iterator[tuple[str, Any, Any]]:
    before, after = (one.start if isinstance(one, fuzzy.Tunable) else one for one in agents)
    yield title, before, after
    for (own, first), (_, last) in zip(parts_of(before), parts_of(after), strict=True):
        yield from _pairs(f"{title}{own}. ", first, last)


def _compared(title: str, before: Any, after: Any) -> Iterator[Picture | Table]:
    if isinstance(after, fuzzy.Module) and not np.array_equal(before.parameters, after.parameters):
        caption = f"{title}The champion's sets are solid, and the first ones are dashed."
        yield Picture(plots.fuzzy_variables(after, before), caption)
    pairs = list(zip(_lines(before), _lines(after), strict=False))
    if changed := [[first, last] for first, last in pairs if first != last]:
        caption = f"{title}{len(changed)} of {len(pairs)} lines changed."
        yield Table(["At first", "The champion"], changed[:_MOST_LINES], caption, labels=2)


def _lines(agent: Any) -> list[str]:
    if isinstance(agent, fuzzy.Module):
        return list(map(str, agent.rules))
    if isinstance(agent, StateMachine):
        return list(map(str, agent.transitions))
    return trees.to_text(agent).splitlines() if isinstance(agent, trees.DecisionTree) else []
