"""Run a strategy on a task, from one seed or many."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.execution import compiling, placement, prng, stacking
from jaxai.core.libraries.held import held, released
from jaxai.evolve import generation
from jaxai.evolve.elites import Elites, rows_of
from jaxai.evolve.generation import Plan, Search
from jaxai.evolve.space import Bounds, Space
from jaxai.evolve.strategies.keeping import EliteStrategy
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import Objective, Play, Scores, as_task

History = dict[str, Float[np.ndarray, "*seeds generations"]]


@dataclasses.dataclass(frozen=True)
class Result:
    """What `run` returns. With a batch of keys, everything has a leading axis of seeds.

    Attributes:
        champion: The best member seen, judged on the same episodes in every generation.
        fitness: Its mean return on fresh episodes.
        population: The last generation.
        generation: That generation's number. The first is 0.
        evaluations: How many members were scored, in all generations.
        solved: Whether the champion reached the target.
        history: For each generation, `best_fitness`, `mean_fitness`, `worst_fitness`,
            `champion_fitness` and `nan_fitnesses`, with the task's measures and the strategy's
            metrics. They are NaN once a seed is solved.
    """

    champion: PyTree = dataclasses.field(repr=False)
    fitness: Float[np.ndarray, "*seeds"]
    population: PyTree = dataclasses.field(repr=False)
    generation: Int[np.ndarray, "*seeds"]
    evaluations: Int[np.ndarray, "*seeds"]
    solved: Bool[np.ndarray, "*seeds"]
    history: History = dataclasses.field(repr=False)
    _progress: "Progress" = dataclasses.field(repr=False)

    @functools.cached_property
    def elites(self) -> Any:
        """An `Archive` from `MAPElites` or `CMAMAE`, or the `Elites` of `NSGA2`'s front.

        They are chosen on the task's `test_episodes`, then scored and placed by as many more.
        With a batch of keys, it is a list with one for each seed.
        """
        found = self._progress.elites()
        return found if np.ndim(self.fitness) else found[0]


@dataclasses.dataclass(frozen=True)
class Progress:
    """Searches, and their metrics so far. The rows form a chain, so adding one copies nothing."""

    plan: Plan
    keys: PRNGKeyArray
    searches: Search
    generations: int = 0
    earlier: History = dataclasses.field(default_factory=dict)
    latest: tuple[Any, ...] = ()

    @classmethod
    def begin(cls, plan: Plan, keys: PRNGKeyArray, spaces: Space) -> "Progress":
        """Start a search for each key, in the space with the same index."""
        plan, keys = placement.everywhere((pytrees.strongly_typed(plan), keys))
        return cls(plan, keys, generation.begin(plan, keys, placement.everywhere(spaces)))

    def solved(self) -> Bool[np.ndarray, " seeds"]:
        """Return which searches have reached the target."""
        fitness, target = np.asarray(self.searches.champion_fitness), np.asarray(self.plan.target)
        return (fitness >= target) & (target < math.inf)

    def advanced(self) -> "Progress":
        """Return the progress after one more generation."""
        return self._after(*generation.advance(self.plan, self.keys, self.searches))

    def _after(self, searches: Search, metrics: generation.Metrics) -> "Progress":
        # The host waits only for the generation before, so the devices always have work.
        before = (jax.tree.map(np.array, self.latest[0]), self.latest[1]) if self.latest else ()
        return dataclasses.replace(
            self, searches=searches, generations=self.generations + 1, latest=(metrics, before)
        )

    def advanced_to(self, last: int) -> "Progress":
        """Return the progress after generation `last`, or after one that solves every search."""
        if self.generations > last or self.solved().all():
            return self
        now, target = (
            dataclasses.replace(self, searches=_copy(self.searches)),
            np.asarray(self.plan.target),
        )
        while now.generations <= last:
            after = now._after(*generation.advance_in_place(now.plan, now.keys, now.searches))
            # A search that was solved earlier has NaN, and a generation more leaves it as it is.
            known = now.generations > self.generations and target < math.inf
            if known and not (np.asarray(now.latest[0]["champion_fitness"]) < target).any():
                return dataclasses.replace(now, searches=after.searches)
            now = after
        return now

    def score_afresh(self) -> Scores:
        """Score each champion on episodes that had no part in choosing it."""
        return generation.score_afresh(self.plan, self.keys, self.searches.champion)

    def elites(self) -> list[Elites]:
        """Return each search's elites, by their scores on fresh episodes."""
        if not isinstance(strategy := self.plan.strategy, EliteStrategy):
            raise InputError(
                f"{type(strategy).__name__} has one answer, the champion. For elites, use "
                "MAPElites, CMAMAE or NSGA2."
            )
        # One trial chooses the elites, and another scores them, so that no luck is selected.
        states, seeds = self.searches.state, len(self.keys)
        trials = [
            generation.score_elites(
                self.plan, self.keys, (states, np.full(seeds, number, np.int32))
            )
            for number in range(2 if strategy.noisy else 1)
        ]
        found = jax.device_get((states, *trials))
        return [strategy.elites(*rows_of(found, seed)) for seed in range(seeds)]

    def on_plan(self, plan: Plan) -> "Progress":
        """Return the progress under another plan. A new task voids the champions' scores."""
        plan, searches = placement.everywhere(pytrees.strongly_typed(plan)), self.searches
        old, new = self.plan.task, plan.task
        if not pytrees.same_structure(old, new) or not jax.tree.all(
            jax.tree.map(lambda a, b: np.array_equal(a, b, equal_nan=True), old, new)
        ):
            forgotten = np.full(searches.champion_fitness.shape, -np.inf, np.float32)
            searches = searches._replace(champion_fitness=placement.everywhere(forgotten))
        return dataclasses.replace(self, plan=plan, searches=searches)

    def gathered(self) -> "Progress":
        """Return the same progress, with all its metrics in `earlier`."""
        rows, chain = [], self.latest
        while chain:
            row, chain = chain
            rows.append(row)
        if not rows:
            return self
        new = {name: np.stack([row[name] for row in reversed(rows)], axis=1) for name in rows[0]}
        joined = {n: np.hstack([self.earlier.get(n, v[:, :0]), v]) for n, v in new.items()}
        return dataclasses.replace(self, earlier=joined, latest=())

    def evaluations(self) -> Int[np.ndarray, " seeds"]:
        """Return how many members each search has scored."""
        size = jax.tree.leaves(self.searches.population)[0].shape[1]
        return (np.asarray(self.searches.generation, np.int64) + 1) * size


@jax.jit
def _copy(searches: Search) -> Search:
    return jax.tree.map(jnp.copy, searches)


def advance_all(runs: Sequence[Progress], most: int) -> list[Progress]:
    """Advance each of some runs, as one batch if they differ only in numbers. See `map_calls`."""
    calls = [(run.plan, run.keys, run.searches) for run in runs]
    if most == 1 or len({jax.tree.structure(call) for call in calls}) > 1:
        return [run.advanced() for run in runs]
    results = stacking.map_calls(generation.advance, calls, most)
    return [run._after(*result) for run, result in zip(runs, results, strict=True)]


def run(
    task: Environment | Play | Objective | Callable[[PyTree], Any],
    key: PRNGKeyArray,
    start: PyTree | Result,
    strategy: Strategy,
    generations: int,
    *,
    bounds: Bounds = None,
    frozen: Sequence[str] = (),
    target: float | None = None,
) -> Result:
    """Evolve any pytree. Each generation is one compiled call, on all devices.

    Args:
        task: An environment, a `Play`, an `Objective`, or a function of the pytree to maximise.
        key: One key, or a batch of them for as many independent searches.
        start: The agent or other pytree to start from, or an earlier `Result` to continue. With
            the same key, a continued run equals one that was never stopped.
        strategy: `GeneticAlgorithm()`, `OpenES()`, `CMAES()`, `NEAT()` or any other `Strategy`.
        generations: The number of the last generation. Generation 0 is the unselected first one.
        bounds: `(low, high)` for every leaf, or a dict of those by path. See `Strategy.init`.
        frozen: The paths of the leaves that stay as they are.
        target: A search stops once its champion's fitness reaches this.

    >>> from jaxai import evolve
    >>> peak = lambda point: -((point - 2) ** 2).sum()
    >>> run(peak, jax.random.key(0), np.zeros(2), evolve.CMAES(), 60).champion.round(2).tolist()
    [2.0, 2.0]
    """
    if not isinstance(strategy, Strategy):
        raise InputError(f"Expected a strategy such as evolve.CMAES(), not {quote(strategy)}.")
    require_count("generations", generations, 0)
    key = prng.as_key(key)
    if key.ndim > 1 or not key.size:
        raise InputError(f"Give one key or a row of keys, not the shape {key.shape}.")
    plan = Plan(as_task(task), strategy, math.inf if target is None else float(target))
    if isinstance(start, Result):
        progress = _continued(start._progress, plan, key, generations, bool(bounds or frozen))
    else:
        spaces = jax.tree.map(
            lambda leaf: np.broadcast_to(leaf, (key.size, *leaf.shape)),
            Space.of(held(start), bounds, frozen),
        )
        progress = Progress.begin(plan, key.reshape(-1), spaces)
    if not progress.generations and not plan.task.is_external:
        compiling.ahead(lambda: progress.advanced_to(generations), progress.score_afresh)
    progress = progress.advanced_to(generations).gathered()
    searches = progress.searches
    fresh = progress.score_afresh()
    found = (
        *(searches.champion, np.asarray(fresh.returns).mean(1), searches.population),
        *(searches.generation, progress.evaluations(), progress.solved(), progress.earlier),
    )
    found = jax.tree.map(lambda leaf: np.asarray(leaf)[... if key.ndim else 0], found)
    champion, population = map(released, jax.device_put((found[0], found[2])))
    return Result(champion, found[1], population, *found[3:], progress)  # type: ignore[call-arg]


def _continued(
    progress: Progress, plan: Plan, key: PRNGKeyArray, generations: int, new_space: bool
) -> Progress:
    if new_space:
        fault = "keeps its bounds and frozen leaves. Leave them out"
    elif key.size != len(progress.keys):
        fault = f"needs its {len(progress.keys)} key(s). Give as many"
    elif not pytrees.same_structure(plan.strategy, progress.plan.strategy):
        fault = "keeps its strategy and sizes. Change only the strategy's floats"
    elif generations < progress.generations - 1:
        fault = f"is at generation {progress.generations - 1}. Name that one or a later one"
    else:
        keys = placement.everywhere(key.reshape(-1))
        return dataclasses.replace(progress.on_plan(plan), keys=keys)
    raise InputError(f"A continued run {fault}, or start anew from `result.champion`.")
