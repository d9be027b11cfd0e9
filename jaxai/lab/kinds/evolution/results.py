"""An evolution's summary, rows and warnings."""

import math
from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from jaxai.core.environment import Environment
from jaxai.evolve import Play, Scores
from jaxai.evolve.generation import Plan
from jaxai.evolve.loop import Progress
from jaxai.lab.config.agents.base import game_for
from jaxai.lab.reports import statistics
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import estimates_of

_FITNESS = ("fitness", "fitness_low", "fitness_high")


def of_seed(tree: PyTree, seed: int) -> PyTree:
    """Return one seed's part of a pytree."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[seed], tree)


def best_seed(progress: Progress) -> int:
    """Return whose champion did best in validation, so that its test is still a fair one."""
    return int(np.asarray(progress.searches.champion_fitness).argmax())


def game(run: Progress | Plan) -> Play:
    """Return the task, which in a config is always a game."""
    task = (run if isinstance(run, Plan) else run.plan).task
    assert isinstance(task, Play)
    return task


def own_game(progress: Progress) -> Environment:
    """Return the game as the members get it."""
    return game_for(progress.searches.champion, game(progress).env, game(progress).role)


def summary(progress: Progress, fresh: Scores, strategy: str) -> Row:
    """Return the medians over the seeds of the last and first generations, and each champion."""
    searches, seeds = jax.device_get(progress.searches), np.arange(len(progress.keys))
    evaluations, solved = progress.evaluations(), progress.solved()
    bounds = game(progress).env.return_range

    def medians(generations: Any) -> Row:
        return {
            name: _median(table[seeds, generations]) for name, table in progress.earlier.items()
        }

    def champion(seed: int) -> Row:
        returns = np.asarray(fresh.returns[seed], float)
        with np.errstate(invalid="ignore"):
            alone = (returns[0], None, None)
            interval = statistics.mean(returns, bounds) if len(returns) > 1 else alone
        return {
            "seed": seed,
            "generation": int(searches.champion_generation[seed]),
            "validation_fitness": _short(searches.champion_fitness[seed]),
            **dict(zip(_FITNESS, map(_short, interval), strict=True)),
            "measures": {name: _median(one[seed], np.mean) for name, one in fresh.measures.items()},
            "solved": bool(solved[seed]),
            "evaluations": int(evaluations[seed]),
        }

    facts = {
        "environment": game(progress).env.name,
        "strategy": strategy,
        "seeds": len(seeds),
        "generations": progress.generations - 1,
        "population_size": int(evaluations[0] // (searches.generation[0] + 1)),
    }
    ending: Row = {}
    if progress.plan.target < math.inf:
        effort = float(evaluations[solved].mean()) if solved.any() else None
        ending = {"solved": int(solved.sum()), "mean_evaluations_to_solve": effort}
    champions = [champion(int(seed)) for seed in seeds]
    ending |= {
        "first_generation": medians(0),
        "champion": champions[best_seed(progress)],
        "champions": champions,
    }
    last = {
        name: value for name, value in medians(searches.generation).items() if name not in facts
    }
    return facts | last | ending


def estimates(found: Row, returns: statistics.Bounds) -> list[Row]:
    """Return the champions' fresh fitness: one's own interval, or that of the mean over seeds."""
    champions = found["champions"]
    row = {"evaluations": float(np.mean([one["evaluations"] for one in champions]))}
    if len(champions) > 1:
        fitnesses = np.array([one["fitness"] for one in champions], float)
        row |= zip(_FITNESS, statistics.mean(fitnesses, returns), strict=True)
    else:
        row |= {end: champions[0][end] for end in _FITNESS}
    last = estimates_of([found], "population", "mean_fitness", "best_fitness", returns=returns)
    return estimates_of([row], "champion", "fitness", "evaluations", returns=returns) + last


def rows(progress: Progress) -> list[Row]:
    """Return a row for each search and generation. Its `seed` is the search's index."""
    names = list(progress.earlier)
    last = np.asarray(progress.searches.generation)
    return [
        {"seed": seed, "generation": number}
        | {name: _short(progress.earlier[name][seed, number]) for name in names}
        for seed in range(len(last))
        for number in range(last[seed] + 1)
    ]


def warnings(progress: Progress, found: Row) -> list[str]:
    """Return a sentence on each thing that makes the results less than they seem."""
    history, task, notes = progress.earlier, game(progress), []
    if count := np.nansum(history["nan_fitnesses"]):
        notes.append(f"{count:,.0f} fitnesses were NaN, and ranked last. Check the rewards.")
    if (history["illegal_moves"] > 0).any():
        notes.append("Some members chose illegal actions, which were replaced.")
    if not (history["best_fitness"] > history["worst_fitness"]).any():
        alone = task.env.num_players > 1 and task.opponent is None and not task.shared_world
        remedy = "Name an `opponent`, such as random." if alone else "Try a larger step_size."
        notes.append(f"All members always scored the same, so none was selected. {remedy}")
    if missed := found["seeds"] - found.get("solved", found["seeds"]):
        notes.append(
            f"{missed} of {found['seeds']} seeds didn't reach the target. For more generations, "
            "raise `generations` and add --resume."
        )
    return notes


def _median(values: Any, average: Any = np.median) -> float | None:
    known = values[~np.isnan(values)]
    return _short(average(known)) if len(known) else None


def _short(value: Any) -> float | None:
    """Return a float32 without the noise that its longer decimal form would add."""
    return None if value is None or not np.isfinite(value) else float(str(np.float32(value)))
