"""The tables, figures and replay of an evolved fuzzy module."""

import collections
import math
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from matplotlib.figure import Figure

from jaxai import fuzzy, plots
from jaxai.core import episode, pytrees
from jaxai.core.environment import Environment
from jaxai.core.execution import compiling
from jaxai.core.features import Features
from jaxai.fuzzy.model import probes
from jaxai.fuzzy.model.rules import terms_of
from jaxai.lab import Picture, Section, Table
from jaxai.lab.kinds.evolution.evolving import CHAMPION
from jaxai.lab.reports.blocks import first_lines
from jaxai.plots import scores
from jaxai.plots.fuzzy import SURFACE_SIDE
from jaxai.plots.games import replay_of
from jaxai.plots.style import label

EXPORTED = "champion.fll"

Ranges = dict[str, tuple[float, float]]

_MOST_SURFACES = 8
_MOST_LISTED_CHANGES = 100
_FRAMES = 30
_MOST_REPLAYED_STEPS = 1200

_advance = compiling.jit(episode.advance)


def replay(env: Environment, key: PRNGKeyArray, champion: fuzzy.Module) -> Section:
    """Return the last steps of an episode in which the champion has every seat."""
    # One step compiles several times quicker than a batch of whole episodes.
    env, seats = jax.device_put(pytrees.strongly_typed((env, (champion,))))
    now = jax.jit(episode.begin)(env, key, seats, None)
    last = collections.deque([now], _FRAMES)
    for _ in range(min(env.max_steps, _MOST_REPLAYED_STEPS)):
        after = _advance(env, key, seats, now, 1.0)[0]
        if after.length.item() == now.length.item():
            break
        last.append(now := after)
    captions = (f"Step {at.length}: mean return {np.mean(at.returns):.4g}" for at in last)
    shown = replay_of(env, [at.state for at in last], captions)
    return Section("A replay", ["The champion, in every seat.", shown])


def surfaces(
    features: Features, before: fuzzy.Module, after: fuzzy.Module, shown: Ranges
) -> Section:
    """Return each output before and after, over the ranges `shown` or else the features' own."""
    pictures = []
    ranges = {name: probes.extent(variable) for name, variable in before.inputs.items()}
    ranges |= {f.name: (f.low, f.high) for f in features if math.isfinite(f.high - f.low)}
    ranges = {name: (ranges | shown)[name] for name in before.inputs}
    both = {"before": before, "after": after}
    for output in list(before.outputs)[:_MOST_SURFACES]:
        read = _inputs_of(before, output)
        if len(read) == 1:
            figure = _curves(both, read[0], output, ranges)
        else:
            x, y, *_ = (*read, None, None)
            figure = plots.fuzzy_surface(both, x, y, output, ranges=ranges)
        pictures.append(Picture(figure, f"{output}, before and after."))
    return Section("Surfaces", ["Inputs that aren't shown are in mid-range.", *pictures])


def _curves(modules: dict[str, fuzzy.Module], x: str, output: str, ranges: Ranges) -> Figure:
    line = np.linspace(*ranges[x], SURFACE_SIDE)
    inputs: dict[str, Any] = {name: sum(ends) / 2 for name, ends in ranges.items()} | {x: line}
    curves = {n: np.array([line, fuzzy.evaluate(m, inputs)[output]]) for n, m in modules.items()}
    return scores.curves(curves, label(x), label(output))


def _inputs_of(module: fuzzy.Module, output: str) -> list[str]:
    premises = module.structure.premises
    own = (premises[target.rule] for target in module.structure.targets if target.output == output)
    read = {term.variable for premise in own for term in terms_of(premise.condition)}
    return [name for name in module.inputs if name in read]


def rules(
    before: fuzzy.Module, after: fuzzy.Module, changes: list[dict[str, str]], notes: list[str]
) -> Section:
    """Return the champion's sets and rules, and the `notes` on its export."""
    sets = Picture(plots.fuzzy_variables(after, before), "Solid: after. Dashed: before.")
    caption = (
        f"{len(changes)} of {len(before.conclusions)} conclusions changed. One whose rule seldom "
        "decides anything drifts freely."
    )
    listed = [list(change.values()) for change in changes[:_MOST_LISTED_CHANGES]]
    table = Table(["If", "Before", "After"], listed, caption, labels=3)
    saved = f"The champion is saved as {CHAMPION} and {EXPORTED}."
    remarks = [Table([f"Notes on {EXPORTED}"], [[note] for note in notes])] if notes else []
    return Section("The evolved module", [sets, table, first_lines(after.rules), saved, *remarks])
