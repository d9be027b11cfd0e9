"""The folder that holds a run."""

import contextlib
import dataclasses
import hashlib
import html
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import filelock

from jaxai.core.errors import InputError, quote
from jaxai.files.checkpoints import Checkpoints
from jaxai.files.documents import read_yaml, yaml_text
from jaxai.files.text import (
    csv_text,
    json_text,
    make_folder,
    read_json,
    read_own_csv,
    read_text,
    write_file,
)

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1

_MOST_JSON_BYTES = 256 << 20
_DEFAULT_PARENT = Path("runs")
ESTIMATE_KEYS = {"subject", "measure", "value", "low", "high"}
_LOCK = ".lock"
_DRAFT = re.compile(r"\..+\.(json|yaml|csv|html|safetensors)\.[0-9a-f]{8}")


class Runnable(Protocol):
    """An `Experiment`, or a sweep of them."""

    @property
    def title(self) -> str: ...
    @property
    def description(self) -> str: ...
    def run(self, job: Any) -> Any: ...

    @property
    def changeable(self) -> tuple[str, ...]: ...

    def resolved(self) -> dict[str, Any]: ...

    def _given(self) -> dict[str, Any]: ...

    def conflict(self, folder: "RunFolder", saved: dict[str, Any]) -> str | None: ...


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run. A notebook shows its report.

    Attributes:
        folder: Where its files are.
        config: The resolved config, from `config.yaml`.
        summary: The results, from `summary.json`.
        record: Versions, devices and timings, from `run.json`.
    """

    folder: Path
    config: dict[str, Any] = dataclasses.field(repr=False)
    summary: dict[str, Any] = dataclasses.field(repr=False)
    record: dict[str, Any] = dataclasses.field(repr=False)

    @property
    def metrics(self) -> "pd.DataFrame":
        """`metrics.csv` as a DataFrame. A sweep's has a row for each point, subject and measure."""
        return read_own_csv(self.folder / "metrics.csv")

    @property
    def points(self) -> list["Run"]:
        """The run at each point of a sweep. Other runs have none."""
        count = len(self.summary["points"]) if "sweep" in self.config else 0
        return [load_run(point_path(self.folder, number)) for number in range(count)]

    def _repr_html_(self) -> str:
        page = html.escape(read_text(self.folder / "report.html", _MOST_JSON_BYTES))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe>'


def point_path(sweep: Path, number: int) -> Path:
    """Return the folder of a sweep's point."""
    return sweep / "points" / f"{number:03d}"


def load_run(folder: str | Path) -> Run:
    """Open a finished run's folder."""
    folder = Path(folder)
    record = _read_record(folder)
    if not record.get("finished"):
        raise InputError(f"The run in {folder} didn't finish. Continue it with --resume.")
    summary = read_json(folder / "summary.json", _MOST_JSON_BYTES)
    return Run(folder, read_yaml(folder / "config.yaml").content, summary, record)


def _read_record(folder: Path) -> dict[str, Any]:
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} holds no run: it has no run.json. Check the path.")
    record = read_json(folder / "run.json", _MOST_JSON_BYTES)
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{folder / 'run.json'} has no format_version, so it isn't jaxai's.")
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, from a later jaxai. Upgrade to open it.")
    return record


class RunFolder:
    """A run's folder while it is being written. To write in one, get it from `claimed`."""

    def __init__(self, path: Path, *, resume: bool) -> None:
        """Open a new or empty folder, or with `resume`, one that holds a run."""
        self.path = path
        with _usable(path):
            # A kill can leave a file's draft, or run.json without the config that follows it.
            names = {file.name for file in path.iterdir() if not _DRAFT.fullmatch(file.name)}
        names.discard(_LOCK)
        self.is_new = not names
        if not self.is_new and not resume:
            resumable = ", or add --resume to continue its run" * (path / "run.json").exists()
            raise InputError(f"{path} isn't empty. Choose another folder with --out{resumable}.")
        self.record: dict[str, Any] = {"format_version": FORMAT_VERSION}
        if not self.is_new:
            self.record = _read_record(path)
            self.is_new = names == {"run.json"}

    @classmethod
    @contextlib.contextmanager
    def claimed(cls, path: Path, *, resume: bool) -> Iterator["RunFolder"]:
        """Make or open a folder, and keep other runs out of it meanwhile."""
        made = not path.exists()
        with _usable(path):
            path.mkdir(parents=True, exist_ok=True)
        try:
            with _locked(path):
                folder = cls(path, resume=resume)
                for draft in [*path.glob(".*"), *path.glob("*/.*")]:
                    if _DRAFT.fullmatch(draft.name):
                        draft.unlink()
                yield folder
        finally:
            if made:
                with contextlib.suppress(OSError):
                    path.rmdir()  # only if the run left nothing

    @staticmethod
    def default_path(name: str, *, resume: bool) -> Path:
        """Return the next of `runs/NAME`, `runs/NAME-2` and so on, or to resume, the latest."""
        pattern = re.compile(rf"{re.escape(name)}(?:-(\d+))?")
        found = [pattern.fullmatch(path.name) for path in _DEFAULT_PARENT.glob("*")]
        latest = max((int(match[1] or 1) for match in found if match), default=0)
        for number in itertools.count(latest if resume and latest else latest + 1):
            path = _DEFAULT_PARENT / (name if number == 1 else f"{name}-{number}")
            try:
                path.mkdir(parents=True, exist_ok=resume)  # so that two runs at once get one each
            except OSError:
                if path.exists():
                    continue
            break
        return path

    def change(
        self, experiment: Runnable, inputs: set[Path], *, exactly: bool = False
    ) -> str | None:
        """Return a way in which an experiment isn't the one that was begun here, if it has one."""
        if self.is_new:
            return None
        saved, known = self._saved_config(), self.record.get("inputs", {})
        changeable = () if exactly else experiment.changeable
        for key, old, new in _differences(saved, experiment.resolved(), experiment._given()):
            if not any(f"{key}.".startswith(f"{allowed}.") for allowed in changeable):
                return f"{key} was {quote(old)} and is now {quote(new)}"
        # Checkpoints and ties go by position. A sweep's config is as written, so its points tell.
        if "sweep" not in saved and (moved := list(_reordered(saved, experiment.resolved()))):
            return f"the entries of {moved[0]} are in another order"
        for name, digest in _digests(inputs).items():
            if known.get(name) not in (digest, None):
                return f"{name} has changed (to allow that, set its entry in run.json to null)"
        return experiment.conflict(self, saved)

    def holds(self, experiment: Runnable) -> bool:
        """Return whether just this experiment has been run to its end here, as a sweep's point."""
        finished = bool(self.record.get("finished")) and self._has_findings()
        configs = experiment.resolved(), experiment._given()
        return finished and not any(_differences(self._saved_config(), *configs))

    def _has_findings(self) -> bool:
        try:
            found = self.load_checkpoint("findings")
            rows, notes = found["estimates"], found["warnings"]
            whole = all(row.keys() >= ESTIMATE_KEYS for row in rows)
            return bool(rows) and whole and all(isinstance(note, str) for note in notes)
        except (InputError, KeyError, TypeError, AttributeError):
            return False

    def begin(self, experiment: Runnable, inputs: set[Path]) -> None:
        """Write the config, after checking that a resumed run is still the same experiment."""
        if change := self.change(experiment, inputs):
            raise InputError(f"Can't resume {self.path}: {change}. Undo that, or start a new run.")
        self.note(finished=False, inputs=_digests(inputs))
        write_file(self.path / "config.yaml", yaml_text(experiment.resolved()))

    def _saved_config(self) -> dict[str, Any]:
        if not isinstance(saved := read_yaml(self.path / "config.yaml").content, dict):
            raise InputError(f"{self.path / 'config.yaml'} is damaged. Restore the file.")
        return saved

    def note(self, **facts: Any) -> None:
        """Add to `run.json`."""
        self.record |= facts
        write_file(self.path / "run.json", json_text(self.record))

    def checkpoints(self, name: str, seconds: float = 0) -> Checkpoints:
        """Return numbered checkpoints of arrays, of which one is due every so many seconds."""
        return Checkpoints(make_folder(self.path / "checkpoints"), name, seconds)

    def save_checkpoint(self, name: str, content: Any) -> None:
        """Store plain JSON values."""
        write_file(make_folder(self.path / "checkpoints") / f"{name}.json", json_text(content))

    def load_checkpoint(self, name: str) -> Any:
        """Return what `save_checkpoint` stored."""
        return read_json(self.path / "checkpoints" / f"{name}.json", _MOST_JSON_BYTES)

    def write_metrics(self, metrics: list[dict[str, Any]]) -> None:
        """Write `metrics.csv`."""
        columns = list(dict.fromkeys(column for row in metrics for column in row))
        rows = [[row.get(column) for column in columns] for row in metrics]
        write_file(self.path / "metrics.csv", csv_text([columns, *rows]))

    def discard_if_no_results(self) -> bool:
        """Remove a new run that saved nothing, so that the next try can use its folder."""
        files = [path for path in self.path.rglob("*") if path.is_file()]
        files = [path for path in files if path != self.path / _LOCK]
        if not self.is_new or {path.name for path in files} - {"run.json", "config.yaml"}:
            return False
        for path in files:
            path.unlink()
        for folder in sorted(filter(Path.is_dir, self.path.rglob("*")), reverse=True):
            folder.rmdir()
        return True


@contextlib.contextmanager
def _usable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Can't use {path} as a run folder: {error.strerror}. Choose another with --out."
        ) from None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a folder's lock. The system releases it if the process is killed."""
    lock = filelock.FileLock(path / _LOCK, timeout=0)
    with _usable(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another run is using {path}. Wait for it or stop it, or choose another folder "
                "with --out."
            ) from None
        except NotImplementedError:  # a cluster's file system may have no locks
            pass
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            (path / _LOCK).unlink()
        lock.release()


def _digests(files: set[Path]) -> dict[str, str]:
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def _differences(old: Any, new: Any, given: Any, key: str = "") -> Iterable[tuple[str, Any, Any]]:
    """A key that the run's release lacked makes no difference, unless it is `given` a value."""
    sections = isinstance(old, list) and any(isinstance(item, dict | list) for item in old)
    if sections and isinstance(new, list) and len(old) == len(new) and old != new:
        old, new, given = (dict(enumerate(items or ())) for items in (old, new, given))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | (given := given or {}):
            below = f"{key}.{name}".lstrip(".")
            yield from _differences(old.get(name), new.get(name), given.get(name), below)
    elif old != new:
        yield key, old, new


def _reordered(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        shared = [name for name in old if name in new]
        if key and shared != [name for name in new if name in old]:
            yield key
        for name in shared:
            yield from _reordered(old[name], new[name], f"{key}.{name}".lstrip("."))
