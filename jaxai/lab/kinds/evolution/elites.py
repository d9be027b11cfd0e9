"""The files, results and report of an evolution that keeps many elites."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxai import plots
from jaxai.evolve import NSGA2, Archive, Elites, Strategy
from jaxai.evolve.loop import Progress
from jaxai.evolve.strategies.diversity.archiving import ArchiveStrategy
from jaxai.evolve.tasks import FITNESS
from jaxai.files.agents import save_agent
from jaxai.files.text import csv_text, make_folder, write_file
from jaxai.lab.kinds.evolution import report, results
from jaxai.lab.reports import statistics
from jaxai.lab.reports.blocks import Picture, Section, Table
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import estimates_of

_REPLAYED = 3
_MOST_LISTED = 20
_MOST_OUTSIDE = 0.2


def names_of(strategy: Strategy) -> tuple[str, ...]:
    """Return a strategy's descriptors or objectives, or nothing if it seeks one champion."""
    if isinstance(strategy, ArchiveStrategy):
        return strategy.descriptors.names
    return strategy.objectives if isinstance(strategy, NSGA2) else ()


def summary(kept: Sequence[Elites]) -> Row:
    """Return the means over the seeds, with intervals if there are several."""
    values: dict[str, Any] = {"elites": list(map(len, kept))}
    if archives := [one for one in kept if isinstance(one, Archive)]:
        for name in ("coverage", "qd_score", "least_fitness"):
            values[name] = [getattr(one, name) for one in archives]
    found = {name: float(np.mean(own)) for name, own in values.items()}
    for name in ("coverage", "qd_score") if len(archives) > 1 else ():
        found |= statistics.mean_columns(name, np.array(values[name]))
    return found


def estimates(found: Row) -> list[Row]:
    """Return what a sweep compares of an archive."""
    if "least_fitness" not in found:
        return []
    return estimates_of([found], "elites", "qd_score", "coverage")


def save(elites: Elites, folder: Path) -> None:
    """Write `elites.csv`, and each elite as `elites/NUMBER.safetensors`."""
    own = make_folder(folder / "elites")
    for number in range(len(elites)):
        member = results.of_seed(elites.members, number)
        save_agent(member, own / f"{number}.safetensors", overwrite=True)
    # A run that was extended may now have fewer.
    for path in own.glob("*.safetensors"):
        if path.stem.isdecimal() and int(path.stem) >= len(elites):
            path.unlink()
    names = list(dict.fromkeys([FITNESS, *elites.scores]))
    rows = [[n, *(float(str(elites.scores[s][n])) for s in names)] for n in range(len(elites))]
    write_file(folder / "elites.csv", csv_text([["elite", *names], *rows]))


def warnings(elites: Elites) -> list[str]:
    """Return a sentence on each descriptor whose range doesn't suit the elites."""
    if not len(elites):
        return ["No member had finite scores, so there are no elites. Check the measures."]
    notes = []
    for one in elites.cells.descriptors if isinstance(elites, Archive) else ():
        values = elites.scores[one.name]
        if ((values < one.low) | (values > one.high)).mean() > _MOST_OUTSIDE:
            notes.append(
                f"The elites' {one.name} runs from {values.min():.3g} to {values.max():.3g}, and "
                f"its range from {one.low:g} to {one.high:g}. Check the range and the measure."
            )
    if isinstance(elites, Archive) and (
        low := (elites.scores[FITNESS] < elites.least_fitness).sum()
    ):
        notes.append(f"{low} elite(s) add nothing to the QD score. Lower `least_fitness`.")
    return notes


def sections(
    progress: Progress, kept: Sequence[Elites], found: Row, replays: bool
) -> list[Section]:
    """Return the elites of the champion's seed: a figure, a table, and replays of unlike ones."""
    seed, names = found["champion"]["seed"], names_of(progress.plan.strategy)
    if not len(elites := kept[seed]):
        return []
    task, marked = results.game(progress), _unlike(elites, names)
    fresh = f"seed {seed}, scored again on {task.test_episodes:,} fresh episodes"
    if isinstance(elites, Archive):
        title, figure = "The archive", plots.archive(elites, marked)
        caption = f"The fittest member of each cell, in {fresh}. {elites.coverage:.0%} are filled."
    else:
        title, figure = "The front", plots.front(elites, names, marked)
        caption = f"The members that no other beats in every objective, in {fresh}."
    shown = list(dict.fromkeys([FITNESS, *names]))
    listed = range(len(elites)) if len(elites) <= _MOST_LISTED else sorted(marked)
    rows = [[n, *(f"{elites.scores[name][n]:.4g}" for name in shown)] for n in listed]
    files = f"elites.csv lists all {len(elites):,}, and elites/NUMBER.safetensors holds each."
    blocks: list[Any] = [Picture(figure, caption), Table(["Elite", *shown], rows, files)]
    for number in marked if replays else ():
        scores = ", ".join(f"{name} {elites.scores[name][number]:.3g}" for name in shown)
        member = results.of_seed(elites.members, number)
        blocks += [f"Elite {number}: {scores}.", report.replay(task, member)]
    return [Section(title, blocks)]


def _unlike(elites: Elites, names: Sequence[str]) -> list[int]:
    """Return the fittest elite, and then each time the one that is least like those so far."""
    points = np.stack([elites.scores[n] / (np.ptp(elites.scores[n]) or 1) for n in names], 1)
    chosen = [0]
    while len(chosen) < min(_REPLAYED, len(elites)):
        gaps = np.square(points[:, None] - points[chosen]).sum(2).min(1)
        chosen.append(int(gaps.argmax()))
    return chosen
