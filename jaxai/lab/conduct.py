"""Carry an experiment out in a claimed folder."""

import datetime
import importlib.metadata
import platform
import time
from typing import Any

import jax

from jaxai.files.documents import yaml_text
from jaxai.files.text import write_file
from jaxai.lab import own_code
from jaxai.lab.experiment import Job, Outcome, Runnable
from jaxai.lab.report import Section, render

_LIBRARIES = ("jaxai", "jax", "jaxlib", "numpy", "optax")


def conduct(experiment: Runnable, job: Job, name: str) -> Outcome:
    """Run an experiment, and write its results, its report and its record."""
    folder, now = job.folder, datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    folder.note(started=now, **_platform_facts())
    start = time.perf_counter()
    with own_code.blamed():
        outcome = experiment.run(job)
    folder.write_results(outcome.summary, outcome.metrics)
    ran = time.perf_counter()

    job.report("Writing the report")
    warnings = [f"Warning: {warning}" for warning in outcome.warnings]
    sections = [Section("Results", [outcome.headline, *warnings])]
    sections += [] if job.brief else outcome.sections
    config = yaml_text(experiment.resolved())
    page = render(experiment.title or name, experiment.description, sections, config, folder.record)
    write_file(folder.path / "report.html", page)
    if job.brief:
        findings = {"estimates": outcome.estimates, "warnings": outcome.warnings}
        folder.save_checkpoint("findings", findings)
    seconds = {"experiment": round(ran - start, 3), "report": round(time.perf_counter() - ran, 3)}
    folder.note(finished=True, seconds=seconds)
    job.report("Done", 1, 1)
    return outcome


def _platform_facts() -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    devices = {
        "platform": jax.default_backend(),
        "kind": jax.devices()[0].device_kind,
        "count": jax.device_count(),
        "processes": jax.process_count(),
    }
    return {"versions": {"python": platform.python_version()} | versions, "devices": devices}
