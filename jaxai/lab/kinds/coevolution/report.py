"""What a co-evolution achieved, judged by its champions' play against each other."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxai import evolve, plots
from jaxai.core.environment import Environment
from jaxai.core.roles.role import roles_of
from jaxai.evolve import Coevolved
from jaxai.lab.kinds.evolution.report import replay
from jaxai.lab.reports import statistics
from jaxai.lab.reports.blocks import Picture, Section, Table, live_sections
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import Job, Outcome, estimates_of
from jaxai.plots import scores
from jaxai.plots.evolution import learning_curves

Matrix = Mapping[str, Float[np.ndarray, "seeds champions rivals"]]

_OWN, _HELD_OUT = "its own run's", "another seed's"
_MOST_PANELS = 6
_NOT_SHOWN = ("best_fitness", "nan_fitnesses", "illegal_moves", "steps", "step_size", "diversity")


def outcome(run: Coevolved, games: Mapping[str, Environment], episodes: int, job: Job) -> Outcome:
    """Return the results. `games` holds the game as each population gets it."""
    env, seeds = run._contest.env, len(run._keys)
    matrices = {_OWN: run.matrix(episodes=episodes)}
    if seeds > 1:
        matrices[_HELD_OUT] = run.matrix(_next_seeds(run), episodes)
    gains = [
        {"role": name, "rivals": rivals} | _gain(matrix[name])
        for rivals, matrix in matrices.items()
        for name in games
    ]
    summary = {
        "environment": env.name,
        "seeds": seeds,
        "generations": run.generation,
        "last_against_first": {row["role"]: row["gain"] for row in gains[: len(games)]},
        "gains": gains,
        "compared": run.compared,
        "matrix": {name: matrices[_OWN][name].mean(0, float).round(4) for name in games},
    }
    history = run.history
    rows = [
        {"seed": seed, "generation": number}
        | {name: float(str(table[seed, number])) for name, table in history.items()}
        for seed in range(seeds)
        for number in range(run.generation + 1)
    ]
    job.report("Drawing")
    sections = [] if job.brief else _sections(run, games, matrices)
    estimates = estimates_of(gains[-len(games) :], "{role}", "gain")
    return Outcome(summary, rows, _headline(env, seeds, gains), sections, _warnings(run), estimates)


def _next_seeds(run: Coevolved) -> Coevolved:
    return dataclasses.replace(
        run, _parts=(jax.tree.map(lambda a: np.roll(a, -1, 0), run._record),)
    )


def _gain(returns: Float[np.ndarray, "seeds champions rivals"]) -> Row:
    """Compare the last champion with the first. Only several seeds give an interval."""
    first, last = returns[:, 0].mean(1, float), returns[:, -1].mean(1, float)
    row = {"first": float(first.mean()), "last": float(last.mean())}
    if len(returns) > 1:
        return row | statistics.mean_columns("gain", last - first)
    return row | {"gain": row["last"] - row["first"], "gain_low": None, "gain_high": None}


def _headline(env: Environment, seeds: int, gains: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        means = (f"{row['first']:.3g}", f"{row['last']:.3g}", f"{row['gain']:+.3g}")
        interval = statistics.interval_text(row, "gain", ".3g") if seeds > 1 else ""
        return [row["role"], row["rivals"], *means, interval]

    columns = ["Role", "Rivals", "First champion", "Last champion", "Gain", "95% interval"]
    caption = f"{env.name}. Mean returns against the same rivals: every generation's champions. "
    caption += (
        f"The interval is over {seeds} seeds." if seeds > 1 else "More seeds give an interval."
    )
    return Table(columns, list(map(cells, gains)), caption, labels=2)


def _warnings(run: Coevolved) -> list[str]:
    notes = []
    for name in run._lineages:
        if count := run.history[f"{name}.nan_fitnesses"].sum():
            notes.append(f"{count:,.0f} of the {name}'s fitnesses were NaN. Check the rewards.")
        if run.history[f"{name}.illegal_moves"].any():
            notes.append(f"Some of the {name}'s actions were illegal, and were replaced.")
    return notes


def _sections(
    run: Coevolved, games: Mapping[str, Environment], matrices: Mapping[str, Matrix]
) -> list[Section]:
    own = {name: matrices[_OWN][name] for name in games}
    caption = (
        "Each generation's champion against each generation's rivals, on fresh episodes, as a mean "
        "over the seeds. Progress gets brighter upwards. Dark above bright means a lost skill."
    )
    blocks = [Picture(plots.champion_matrix(own, run.compared), caption)]
    rivals, matrix = list(matrices.items())[-1]
    lines = {name: _curve(run.compared, matrix[name].mean(2)) for name in games}
    caption = f"Each champion's mean return against all of {rivals} champions."
    blocks.append(Picture(scores.curves(lines, "Generation", "Mean return"), caption))
    first = next(iter(games))
    curves = {f"{name}'s mean fitness": run.history[f"{name}.mean_fitness"] for name in games}
    for name, table in run.history.items():
        label = name.removeprefix(f"{first}.")
        if label != name and label not in (*_NOT_SHOWN, "mean_fitness"):
            curves[label] = table
    caption = "These are against rivals that change, so they can stay level while all improve."
    learning = Picture(learning_curves(dict(list(curves.items())[:_MOST_PANELS])), caption)
    live = [
        section
        for name, game in games.items()
        for section in live_sections(jax.device_get(run.champions()[name]), game, f"the {name}")
    ]
    return [
        Section("Progress", blocks),
        Section("Training", [learning]),
        _replays(run, first),
        *live,
    ]


def _curve(generations: np.ndarray, returns: Float[np.ndarray, "seeds champions"]) -> np.ndarray:
    if len(returns) == 1:
        return np.array([generations, returns[0]])
    return np.vstack([generations, np.transpose([statistics.mean(one) for one in returns.T])])


def _replays(run: Coevolved, name: str) -> Section:
    contest = run._contest
    has_roles = len(roles_of(contest.env)) > 1
    blocks: list[Any] = []
    for number, when in ((0, "first"), (-1, "last")):
        agents = jax.device_get(run.champions(number))
        member = agents.pop(name) if has_roles else agents[name]
        rivals, role = (agents, name) if has_roles else (member, None)
        task = evolve.Play(contest.env, 1, rivals, max_steps=contest.max_steps, role=role)
        blocks += [
            f"The {when} champions of seed 0. The return is the {name}'s.",
            replay(task, member),
        ]
    return Section("Replays", blocks)
