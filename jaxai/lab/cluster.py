"""Send a sweep's points to Slurm, or to other processes here, through submitit."""

import shutil
import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import jax
import numpy as np
import pydantic

from jaxai.core.errors import InputError
from jaxai.lab.experiment import Job
from jaxai.lab.settings import Count, Settings, fault

_POLL_SECONDS = 1.0
_SHARED_KEYS = {"timeout_min", "cpus_per_task", "gpus_per_node", "mem_gb"}


class Cluster(Settings):
    """Where a sweep runs. `slurm` holds any other parameters of submitit's Slurm executor."""

    kind: Literal["slurm", "local"]
    jobs: Annotated[int, pydantic.Field(ge=1, le=1000)] = 4
    timeout_min: Count = 60
    cpus_per_task: Count | None = None
    gpus_per_node: pydantic.NonNegativeInt | None = None
    mem_gb: pydantic.PositiveFloat | None = None
    slurm: dict[str, Any] = {}  # noqa: RUF012

    @pydantic.model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        try:
            import submitit  # noqa: F401
        except ImportError:
            raise fault("submitit isn't installed. Run `pip install submitit`.") from None
        if jax.process_count() > 1:
            raise fault("Several processes would each submit the sweep. Start only one.")
        if self.kind == "slurm" and not shutil.which("sbatch"):
            raise fault("There is no sbatch here. Run on a login node, or use local.", "kind")
        try:
            self._executor(Path())
        except (NameError, ValueError) as error:
            raise fault(str(error).partition("\n")[0], "slurm") from None
        return self

    def _executor(self, logs: Path) -> Any:
        import submitit

        executor = submitit.AutoExecutor(logs, cluster=self.kind)
        own = {f"slurm_{key}": value for key, value in self.slurm.items()}
        executor.update_parameters(name="jaxai", **self.model_dump(include=_SHARED_KEYS), **own)
        return executor

    def run(self, job: Job, folders: list[Path]) -> None:
        """Run the points whose folders are given. Neighbours go to the same job."""
        from submitit.core.utils import FailedJobError
        from submitit.helpers import CommandFunction

        paths = [str(path.resolve()) for path in folders]
        if not paths:
            return
        command = [sys.executable, "-m", "jaxai.lab.worker"]
        shares = np.array_split(paths, min(self.jobs, len(paths)))
        try:
            sent = self._executor(job.folder.path / "cluster").submit_array(
                [CommandFunction([*command, *share.tolist()]) for share in shares]
            )
        except FailedJobError as error:
            raise InputError(f"Slurm refused the jobs: {error} Check `cluster`.") from None
        try:
            while (done := sum(one.done() for one in sent)) < len(sent):
                job.report(f"Waiting for {len(sent) - done} job(s)", done, len(sent))
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            for one in sent:
                one.cancel(check=False)
            raise
        if failed := [one for one in sent if one.exception()]:
            raise InputError(
                f"{len(failed)} of {len(sent)} jobs didn't finish: see {failed[0].paths.stderr}. "
                "Repeat the command with --resume to run what is left."
            )
