"""Carry an experiment out in a claimed folder."""

import datetime
import importlib.metadata
import platform
import time
from typing import Any

from jaxai.core.errors import InputError, quote
from jaxai.core.execution import devices
from jaxai.files.documents import yaml_text
from jaxai.files.text import json_text, write_file
from jaxai.lab.config import own_code
from jaxai.lab.reports.blocks import Section, render
from jaxai.lab.runs.experiment import Job, Outcome
from jaxai.lab.runs.folder import Runnable

_LIBRARIES = ("jaxai", "jax", "jaxlib", "numpy", "optax")


def carry_out(experiment: Runnable, job: Job, name: str) -> Outcome:
    """Run an experiment, and write its results, its report and its record."""
    folder, now = job.folder, datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    folder.note(started=now, **_platform_facts())
    start = time.perf_counter()
    with own_code.blamed():
        outcome = experiment.run(job)
    if not isinstance(outcome, Outcome) or not isinstance(outcome.summary, dict):
        raise InputError(f"`run` returned {quote(outcome)}. Return lab.Outcome({{'score': ...}}).")
    outcome = outcome.completed()
    if job.brief and not outcome.estimates:
        raise InputError("A sweep compares the summary's numbers. Give it one.")
    write_file(folder.path / "summary.json", json_text(outcome.summary))
    folder.write_metrics(list(outcome.metrics))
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


def _version(library: str) -> str:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:  # a checkout can run without being installed
        return "not installed"


def _platform_facts() -> dict[str, Any]:
    versions = {name: _version(name) for name in _LIBRARIES}
    return {
        "versions": {"python": platform.python_version()} | versions,
        "devices": devices.description(),
    }
