"""MAP-Elites and CMA-MAE on the sphere and the planar arm of Fontaine and Nikolaidis (2023)."""

import dataclasses
import functools
import math
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.design import seeds
from experiments.benchmarks.timing import Contender
from jaxai import evolve

GENES, GRID, EMITTERS, BATCH, GENERATIONS = 30, 50, 5, 36, 1000
LINE_STEP, LEARNING_RATE = 0.2, 0.01
TIMED_GENERATIONS = 100

_EDGE = 5.12


def sphere(numbers: Any, x: Any) -> tuple[Any, Any, Any]:
    """Return a fitness up to 100, and the sums of the two halves. `numbers` is NumPy or JAX's."""
    best, half = 0.4 * _EDGE, x.shape[-1] // 2
    fitness = 100 * (1 - ((x - best) ** 2).mean(-1) / (_EDGE + best) ** 2)
    inside = numbers.where(abs(x) > _EDGE, _EDGE / numbers.where(x == 0, 1, x), x)
    return fitness, inside[..., :half].sum(-1), inside[..., half:].sum(-1)


def arm(numbers: Any, x: Any) -> tuple[Any, Any, Any]:
    """Return how alike the joints' angles are, up to 100, and the place of the hand."""
    angles = numbers.cumsum(x, -1)
    return 100 * (1 - x.var(-1)), numbers.cos(angles).sum(-1), numbers.sin(angles).sum(-1)


@dataclasses.dataclass(frozen=True)
class Problem:
    """A function, how far its descriptors reach for each gene, and the size of a mutation."""

    function: Any
    reach: float
    step_size: float

    def __call__(self, x: Any) -> tuple[Any, dict[str, Any]]:
        fitness, first, second = self.function(jnp, x)
        return fitness, {"first": first, "second": second}

    def ranges(self, genes: int) -> dict[str, tuple[float, float]]:
        """Return the descriptors' ranges."""
        return dict.fromkeys(("first", "second"), (-self.reach * genes, self.reach * genes))

    def strategy(self, method: str, genes: int, grid: int, size: int) -> evolve.Strategy:
        """Return jaxai's search, with the peers' settings."""
        shared = {"grid": grid, "population_size": size, "step_size": self.step_size}
        if method == "CMA-MAE":
            own = {"emitters": EMITTERS, "learning_rate": LEARNING_RATE}
            return evolve.CMAMAE(self.ranges(genes), least_fitness=0, **shared, **own)
        own = {"line_step": LINE_STEP, "initial_spread": self.step_size}
        return evolve.MAPElites(self.ranges(genes), least_fitness=0, **shared, **own)


PROBLEMS = {"sphere": Problem(sphere, _EDGE / 2, 0.5), "arm": Problem(arm, 1.0, 0.2)}


def pyribs_score(problem: Problem, method: str, seed: int) -> float:
    """Run pyribs for as many evaluations, and return its QD score."""
    from ribs import archives, emitters, schedulers

    ranges = list(problem.ranges(GENES).values())
    grid = functools.partial(
        archives.GridArchive, solution_dim=GENES, dims=(GRID, GRID), ranges=ranges
    )
    found, start = grid(seed=seed), np.zeros(GENES)
    if method == "CMA-MAE":
        thresholds = grid(learning_rate=LEARNING_RATE, threshold_min=0, seed=seed)
        rules = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
        searches = [
            emitters.EvolutionStrategyEmitter(
                thresholds, x0=start, sigma0=problem.step_size, batch_size=BATCH, seed=own, **rules
            )
            for own in range(seed * EMITTERS, (seed + 1) * EMITTERS)
        ]
        scheduler = schedulers.Scheduler(thresholds, searches, result_archive=found)
    else:
        steps = {"iso_sigma": problem.step_size, "line_sigma": LINE_STEP}
        line = emitters.IsoLineEmitter(
            found, x0=start, batch_size=EMITTERS * BATCH, seed=seed, **steps
        )
        scheduler = schedulers.Scheduler(found, [line])
    for _ in range(GENERATIONS):
        fitness, *descriptors = problem.function(np, scheduler.ask())
        scheduler.tell(fitness, np.stack(descriptors, 1))
    return float(np.maximum(found.data("objective"), 0).sum())


def qd_scores() -> None:
    """Compare the QD scores with pyribs' at equal evaluations."""
    rows, has_peer = [], timing.installed("ribs")
    for name, problem in PROBLEMS.items():
        for method in ("MAP-Elites", "CMA-MAE"):
            strategy, start = problem.strategy(method, GENES, GRID, EMITTERS * BATCH), time.time()
            result = evolve.run(problem, seeds.batch(), jnp.zeros(GENES), strategy, GENERATIONS - 1)
            assert (result.evaluations == GENERATIONS * EMITTERS * BATCH).all()
            ours = np.array([archive.qd_score for archive in result.elites])
            row, between = [name, method, seeds.interval(ours, ",.0f")], time.time()
            if has_peer:
                theirs = np.array([pyribs_score(problem, method, s) for s in range(seeds.SEEDS)])
                row += [seeds.interval(theirs, ",.0f"), seeds.interval(ours / theirs, ".1%")]
                row += [f"{between - start:.0f} s", f"{time.time() - between:.0f} s"]
            rows.append(row)
    columns = ["Problem", "Method", "jaxai", "pyribs", "Share", "jaxai's time", "pyribs' time"]
    timing.print_table(columns[: len(rows[0])], rows)


def jaxai_run(problem: Problem, genes: int, strategy: evolve.Strategy, seed: int) -> float:
    """Return the QD score of a whole run, as a user would make it."""
    start = np.zeros(genes, np.float32)
    result = evolve.run(problem, jax.random.key(seed), start, strategy, TIMED_GENERATIONS - 1)
    return float(result.history["archive_qd_score"][-1])


def qdax_run(problem: Problem, genes: int, grid: int, size: int) -> Any:
    """Return a function from a seed to QDax's QD score. Its generations are one compiled scan."""
    from qdax.core.containers.mapelites_repertoire import compute_euclidean_centroids
    from qdax.core.emitters.mutation_operators import isoline_variation
    from qdax.core.emitters.standard_emitters import MixingEmitter
    from qdax.core.map_elites import MAPElites
    from qdax.utils.metrics import default_qd_metrics

    def score(x: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array, dict]:
        fitness, *descriptors = problem.function(jnp, x)
        return fitness, jnp.stack(descriptors, 1), {}

    line = functools.partial(isoline_variation, iso_sigma=problem.step_size, line_sigma=LINE_STEP)
    metrics = functools.partial(default_qd_metrics, qd_offset=0.0)
    search = MAPElites(score, MixingEmitter(None, line, 1.0, size), metrics)
    centroids = compute_euclidean_centroids((grid, grid), *problem.ranges(genes)["first"])

    @jax.jit
    def run(seed: int) -> jax.Array:
        first, second, third = jax.random.split(jax.random.key(seed), 3)
        start = problem.step_size * jax.random.normal(first, (size, genes))
        carry = (*search.init(start, centroids, second)[:2], third)
        archive = jax.lax.scan(search.scan_update, carry, length=TIMED_GENERATIONS - 1)[0][0]
        return jnp.maximum(archive.fitnesses, 0).sum()

    return run


def speed() -> None:
    """Time whole runs of MAP-Elites beside QDax's, from a small archive to a large one."""
    rows, has_peer = [], timing.installed("qdax")
    for name, problem in PROBLEMS.items():
        for genes, grid, size in ((10, 20, 256), (30, 50, 180), (100, 100, 540)):
            strategy = problem.strategy("MAP-Elites", genes, grid, size)

            ours = functools.partial(jaxai_run, problem, genes, strategy)
            work = TIMED_GENERATIONS * size
            field = [Contender("jaxai", work, ours)]
            field += (
                [Contender("QDax", work, qdax_run(problem, genes, grid, size))] if has_peer else []
            )
            scores = [float(contender.warm_up()) for contender in field]
            assert math.isclose(scores[0], scores[-1], rel_tol=0.25), "they do different work"
            timing.race(field, seeds.SEEDS)
            rates = [f"{contender.rate / 1e6:.2f}M" for contender in field]
            ratios = np.divide(field[-1].seconds, field[0].seconds)
            rows.append(
                [name, genes, f"{grid * grid:,}", size, *rates, seeds.interval(ratios, ".2g")]
            )
    columns = [
        "Problem",
        "Genes",
        "Cells",
        "Batch",
        "jaxai's evaluations/s",
        *["QDax's"] * has_peer,
    ]
    timing.print_table([*columns, "Times as fast"], rows)
