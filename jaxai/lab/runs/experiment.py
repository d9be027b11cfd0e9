"""What a kind of experiment is given, and what it gives back."""

import contextlib
import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import pydantic
from rich.progress import Progress, TaskID

from jaxai.core.errors import InputError
from jaxai.files.documents import plain_values
from jaxai.lab.config.settings import Settings
from jaxai.lab.reports.blocks import Section, Table, require_list
from jaxai.lab.reports.statistics import UNBOUNDED, Bounds, bounds_of
from jaxai.lab.runs.folder import ESTIMATE_KEYS, RunFolder

_NO_TABLE = Table((), ())


@dataclasses.dataclass(frozen=True)
class Outcome:
    """An experiment's results.

    Attributes:
        summary: The content of `summary.json`: results only, with no times or paths.
        metrics: The rows of `metrics.csv`. By default, one row of the summary's single values.
        headline: The table that is shown first, in the terminal and in the report. By default,
            those same values.
        sections: The rest of the report.
        warnings: What the user should know before trusting the results.
        estimates: What a sweep compares: dicts with a `subject`, a `measure`, a `value`, and an
            interval's `low` and `high` or None. It draws the first measure. By default, the
            summary's numbers, where `NAME_low` and `NAME_high` are the ends of an interval.
    """

    summary: dict[str, Any]
    metrics: Sequence[dict[str, Any]] = ()
    headline: Table = _NO_TABLE
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    estimates: Sequence[dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        require_list(
            "metrics", self.metrics, dict, "dicts, as from a DataFrame's to_dict('records')"
        )
        require_list("sections", self.sections, Section, "lab.Section")
        require_list("warnings", self.warnings, str, "sentences")
        if not all(row.keys() >= ESTIMATE_KEYS for row in self.estimates or ()):
            raise InputError(f"Give each estimate the keys {', '.join(sorted(ESTIMATE_KEYS))}.")

    def completed(self) -> "Outcome":
        """Return the outcome with plain values, and with all that was left out filled in."""
        summary = plain_values(self.summary)
        single = dict(_single_values(summary))
        cells = list(single.items())
        numbers = [k for k, v in single.items() if type(v) in (int, float)]
        found = estimates_of(
            [single], "", *(k for k in numbers if not re.search("_(low|high)$", k))
        )
        usual = [row | {"subject": row["measure"]} for row in found]
        return dataclasses.replace(
            self,
            summary=summary,
            metrics=[plain_values(row) for row in self.metrics or [single]],
            headline=self.headline if self.headline.columns else Table(["Measure", "Value"], cells),
            estimates=usual if self.estimates is None else plain_values(self.estimates),
        )


def _single_values(section: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _single_values(value, f"{above}{key}.")
        elif not isinstance(value, list):
            yield f"{above}{key}", value


def estimates_of(
    rows: Iterable[dict[str, Any]], subject: str, *measures: str, returns: Bounds = UNBOUNDED
) -> list[dict[str, Any]]:
    """Return the rows' measures, with any intervals and their bounds.

    `subject` is a format, such as `{agent}`. `returns` is the game's `return_range`.
    """
    return [
        {"subject": subject.format_map(row), "measure": measure, "value": row[measure]}
        | {end: row.get(f"{measure}_{end}") for end in ("low", "high")}
        | {"measure_bounds": bounds_of(measure, returns)}
        for row in rows
        for measure in measures
        if measure in row
    ]


@dataclasses.dataclass(frozen=True)
class Job:
    """What `Experiment.run` is given: a progress bar and checkpoints.

    Attributes:
        brief: Whether this is a point of a sweep, whose report has no figures.
    """

    folder: RunFolder
    progress: Progress
    bar: TaskID
    brief: bool = False
    _uses: Counter[str] = dataclasses.field(default_factory=Counter)

    @property
    def path(self) -> Path:
        """The run's folder, for any other files."""
        return self.folder.path

    def report(self, doing: str, done: float | None = None, total: float | None = None) -> None:
        """Say what is being done, and how much of the whole is finished."""
        self.progress.update(self.bar, description=doing, completed=done, total=total)

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return `compute()`, as JSON values, unless this run saved it before it was resumed."""
        self._uses[name] += 1
        name += f"#{self._uses[name]}" * (self._uses[name] > 1)
        with contextlib.suppress(InputError):  # there is none, or it is damaged
            return self.folder.load_checkpoint(name)
        self.folder.save_checkpoint(name, plain_values(compute()))
        return self.folder.load_checkpoint(name)


class Experiment(Settings):
    """A kind of experiment. Annotate its config's keys, as in pydantic, and write `run`.

    A config names a subclass of your own as `kind: file.py:Name`. It gets validation, overrides,
    sweeps, a run folder, resuming and a report.
    """

    # The keys that may differ when a run is resumed.
    changeable: ClassVar[tuple[str, ...]] = ("title", "description")

    kind: str
    title: str = ""
    description: str = ""
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)] = 0

    def run(self, job: Job) -> Outcome:
        """Run the experiment. Draw its random numbers from `self.seed`."""
        raise NotImplementedError

    @classmethod
    def prepare_batch(cls, points: Sequence[tuple[Self, Job]]) -> None:
        """Do any work that a sweep's points can share, before each is run in turn.

        The points differ only in floats and the seed.
        """

    def conflict(self, folder: RunFolder, saved: dict[str, Any]) -> str | None:
        """Return how a changeable key would alter what a run has already done, if one would."""
        return None

    def _given(self) -> dict[str, Any]:
        """Return the keys that have other values than their defaults."""
        left_out = {"exclude_unset": True, "exclude_defaults": True}
        return self.model_dump(mode="json", serialize_as_any=True, **left_out)  # type: ignore[arg-type]

    def resolved(self) -> dict[str, Any]:
        """Return the config with every default filled in and every path made absolute."""
        return self.model_dump(mode="json", serialize_as_any=True)
