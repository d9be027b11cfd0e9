"""NSGA-II beside pymoo's, on the problems of Zitzler, Deb and Thiele (2000)."""

import functools
import time
from typing import Any

import jax.numpy as jnp
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.design import seeds
from jaxai import evolve

GENES, POPULATION, GENERATIONS = 30, 100, 250
CORNER = 1.1  # the reference point, in both objectives


def zdt(number: int, x: Any) -> tuple[Any, dict[str, Any]]:
    """Return the two costs of ZDT1, ZDT2 or ZDT3."""
    scale = 1 + 9 * x[1:].mean()
    share = x[0] / scale
    waves = share * jnp.sin(10 * jnp.pi * x[0])
    shape = (jnp.sqrt(share), share**2, jnp.sqrt(share) + waves)[number - 1]
    return -x[0], {"first": x[0], "second": scale * (1 - shape)}


def hypervolume(first: np.ndarray, second: np.ndarray) -> float:
    """Return the area that a front of two costs dominates, up to the reference point."""
    order = np.argsort(first)
    widths = np.diff(np.minimum(first[order], CORNER), append=CORNER)
    return float(widths @ (CORNER - np.minimum.accumulate(np.minimum(second[order], CORNER))))


def pymoo_front(number: int, seed: int) -> np.ndarray:
    """Return pymoo's two costs, with its defaults and its own version of the problem."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    problem = get_problem(f"zdt{number}", n_var=GENES)
    return minimize(problem, NSGA2(POPULATION), ("n_gen", GENERATIONS), seed=seed).F.T


def hypervolumes() -> None:
    """Compare the fronts at equal evaluations."""
    rows, has_peer = [], timing.installed("pymoo")
    strategy = evolve.NSGA2((), ("first", "second"), POPULATION)
    for number in (1, 2, 3):
        problem, start, began = functools.partial(zdt, number), jnp.full(GENES, 0.5), time.time()
        result = evolve.run(problem, seeds.batch(), start, strategy, GENERATIONS - 1, bounds=(0, 1))
        assert (result.evaluations == POPULATION * GENERATIONS).all()
        ours = np.array([hypervolume(*map(e.scores.get, strategy.minimise)) for e in result.elites])
        row, between = [f"ZDT{number}", seeds.interval(ours, ".4f")], time.time()
        if has_peer:
            theirs = np.array([hypervolume(*pymoo_front(number, s)) for s in range(seeds.SEEDS)])
            row += [seeds.interval(theirs, ".4f"), seeds.interval(ours / theirs, ".2%")]
            row += [f"{between - began:.0f} s", f"{time.time() - between:.0f} s"]
        rows.append(row)
    columns = ["Problem", "jaxai", "pymoo", "Share", "jaxai's time", "pymoo's time"]
    timing.print_table(columns[: len(rows[0])], rows)
