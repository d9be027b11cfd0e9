"""One config, run at each point of a grid."""

import dataclasses
from typing import Any

from jaxai.lab.runs.experiment import Job, Outcome
from jaxai.lab.runs.folder import RunFolder, point_path
from jaxai.lab.sweeps import report
from jaxai.lab.sweeps.axes import Label
from jaxai.lab.sweeps.cluster import Cluster
from jaxai.lab.sweeps.points import Point, run_points, unfinished


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Each point is a run of its own, in `points/`, whose report has no figures."""

    content: dict[str, Any]
    points: list[Point]
    labels: list[dict[str, Label]]
    cluster: Cluster | None

    @property
    def title(self) -> str:
        return self.points[0].experiment.title

    @property
    def description(self) -> str:
        return self.points[0].experiment.description

    @property
    def changeable(self) -> tuple[str, ...]:
        return (*self.points[0].experiment.changeable, "cluster")

    def resolved(self) -> dict[str, Any]:
        """Return the config as written, since a default may depend on a swept key."""
        return self.content

    def _given(self) -> dict[str, Any]:
        return self.content

    def conflict(self, folder: RunFolder, saved: dict[str, Any]) -> str | None:
        if list(saved.get("sweep", ())) != list(self.content["sweep"]):
            return "the swept keys are in another order"
        for number, point in enumerate(self.points):
            path = point_path(folder.path, number)
            if path.exists() and (
                change := RunFolder(path, resume=True).change(point.experiment, point.inputs)
            ):
                return f"in point {number}, {change}"
        return None

    def run(self, job: Job) -> Outcome:
        points = {point_path(job.folder.path, n): point for n, point in enumerate(self.points)}
        if self.cluster:
            paths = [path for group in unfinished(points) for path in group]
            for path in paths:
                with points[path].begun(path):
                    pass  # a job reads the config, and claims the folder in its turn
            self.cluster.run(job, paths)
        else:
            job.report("Sweeping")
            run_points(points, job.progress)
        job.report("Drawing")
        findings = [RunFolder(path, resume=True).load_checkpoint("findings") for path in points]
        return report.outcome(self.labels, findings)
