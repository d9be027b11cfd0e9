"""An evolution under way: its generations and its checkpoints, alone or beside others."""

import dataclasses
from collections.abc import Callable, Container, Sequence

import jax
import numpy as np

from jaxai.core.execution import placement, stacking
from jaxai.evolve.generation import Plan
from jaxai.evolve.loop import Progress, advance_all
from jaxai.files.agents import save_agent
from jaxai.files.checkpoints import Checkpoint
from jaxai.lab.kinds.evolution import results
from jaxai.lab.runs.experiment import Job
from jaxai.search import MCTS

CHAMPION = "champion.safetensors"


@dataclasses.dataclass
class Evolving:
    """One run, which goes on from its latest checkpoint if it has one.

    Attributes:
        start: The progress before generation 0.
        plan_at: Gives the plan for a generation.
        changes: The generations at which the plan changes.
        first: The progress after generation 0, unless that was resumed past.
    """

    job: Job
    start: Progress
    plan_at: Callable[[int], Plan]
    changes: Container[int]
    last_generation: int
    checkpoint_seconds: float
    first: Progress | None = None

    def __post_init__(self) -> None:
        self.checkpoints = self.job.folder.checkpoints("generation", self.checkpoint_seconds)
        self.progress = self.start
        if (saved := self.checkpoints.latest(self.start.searches)) is not None:
            self.progress = dataclasses.replace(
                self.start.on_plan(self.plan_at(saved.number)),
                searches=placement.everywhere(jax.device_put(saved.tree)),
                generations=saved.number + 1,
                earlier=saved.tables,
            )
        self.solved = bool(self.progress.solved().all())

    def can_join_batch(self, size: int) -> bool:
        """Return whether so many like it fit in memory, and have no clocks to disturb."""
        held = (self.start.plan, self.start.searches)
        parts = jax.tree.leaves(held, lambda part: isinstance(part, MCTS))
        timed = any(isinstance(part, MCTS) and part.seconds is not None for part in parts)
        compiled = not self.start.plan.task.is_external
        return compiled and not timed and stacking.has_room(self.start.searches, size)

    @property
    def is_finished(self) -> bool:
        """Whether it is past its last generation, or every seed has reached the target."""
        return self.solved or self.progress.generations > self.last_generation

    def upcoming(self) -> Progress:
        """Return the progress, under the next generation's plan."""
        progress, number = self.progress, self.progress.generations
        return progress.on_plan(self.plan_at(number)) if number in self.changes else progress

    def record(self, progress: Progress) -> None:
        """Take the progress after one more generation, and save it if that is due.

        It waits only for the generation before, so the devices always have work.
        """
        before, number = self.progress, progress.generations - 1
        self.solved = bool(before.solved().all())
        if self.solved:  # the new generation changed nothing
            return
        self.progress, self.first = progress, self.first if number else progress
        if self.checkpoints.is_due:
            self.save()
        best = np.max(np.asarray(before.searches.champion_fitness))
        text = f"Generation {number}" + f", champion {best:.6g}" * (number > 0)
        self.job.report(text, number, self.last_generation)

    def save(self) -> None:
        """Write a checkpoint, and the champion so far."""
        self.progress = progress = self.progress.gathered()
        searches = jax.device_get(progress.searches)
        self.checkpoints.save(Checkpoint(progress.generations - 1, searches, progress.earlier))
        champion = results.of_seed(searches.champion, results.best_seed(progress))
        save_agent(champion, self.job.folder.path / CHAMPION, overwrite=True)


def evolve_all(runs: Sequence[Evolving]) -> None:
    """Take some runs to their ends, a generation at a time. An interruption loses nothing."""
    try:
        while going := [run for run in runs if not run.is_finished]:
            advanced = advance_all([run.upcoming() for run in going], len(runs))
            for run, progress in zip(going, advanced, strict=True):
                run.record(progress)
    except KeyboardInterrupt:
        for run in (run for run in runs if run.progress.generations):
            run.save()
            run.job.folder.write_metrics(results.rows(run.progress))
        raise
    for run in runs:
        run.save()
