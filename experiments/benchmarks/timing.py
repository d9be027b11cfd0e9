"""How the benchmarks time their contenders and print the results."""

import dataclasses
import importlib.metadata
import importlib.util
import itertools
import platform
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax

ROUNDS = 7
_LEAST_SECONDS = 0.3


@dataclasses.dataclass
class Contender:
    """One way to do a job. `run` takes a seed, and does `work` units of it."""

    name: str
    work: int
    run: Callable[[int], Any]
    devices: int = 1
    peak_bytes: int | None = None
    first_seconds: float = 0.0
    seconds: list[float] = dataclasses.field(default_factory=list)

    def warm_up(self) -> Any:
        """Time the first call, which compiles, and return its answer for checking."""
        start = time.perf_counter()
        answer = jax.block_until_ready(self.run(0))
        self.first_seconds = time.perf_counter() - start
        return answer

    @property
    def rate(self) -> float:
        """The median work a second."""
        return self.work / statistics.median(self.seconds)

    @property
    def compile_seconds(self) -> float:
        """How much longer the first call took than a later one."""
        return max(0.0, self.first_seconds - statistics.median(self.seconds))


def race(contenders: Sequence[Contender], rounds: int = ROUNDS) -> None:
    """Time the contenders in turns, so that a noisy spell slows all of them alike."""
    for seed in range(1, rounds + 1):
        for contender in contenders:
            start, calls = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < _LEAST_SECONDS or not calls:
                jax.block_until_ready(contender.run(seed + rounds * calls))
                calls += 1
            contender.seconds.append(elapsed / calls)


def peak_bytes(function: Callable[..., Any], *args: Any) -> int:
    """Return the memory that XLA plans for a call on one device: working space and results."""
    plan: Any = jax.jit(function).lower(*args).compile().memory_analysis()
    return plan.temp_size_in_bytes + plan.output_size_in_bytes


def chosen(parts: dict[str, Callable[[], Any]]) -> list[Callable[[], Any]]:
    """Return the parts of a benchmark that the command line names, or else all."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {min(unknown)}. Choose from: {', '.join(parts)}.")
    return [parts[name] for name in sys.argv[1:] or parts]


def installed(module: str) -> bool:
    """Return whether a peer is there, and say so if it isn't."""
    if not (found := importlib.util.find_spec(module) is not None):
        print(f"{module} isn't installed, so it is left out.", file=sys.stderr)
    return found


def print_setting(*packages: str) -> None:
    """Print the devices and the versions of the packages that are installed."""
    present = {dist.name.lower().replace("-", "_") for dist in importlib.metadata.distributions()}
    names = [name for name in ("jax", *packages) if name.replace("-", "_") in present]
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    devices = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    print(f"{devices}, {platform.machine()}, Python {platform.python_version()}, {versions}\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in itertools.chain([columns, ["---"] * len(columns)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def print_rates(contenders: Iterable[Contender], unit: str) -> None:
    """Print each contender's speed, with its spread over the rounds, and its costs."""

    def row(one: Contender) -> list[object]:
        slowest, fastest = one.work / max(one.seconds), one.work / min(one.seconds)
        memory = "" if one.peak_bytes is None else f"{one.peak_bytes / 1e6:.2f} MB"
        spread, first = f"{_short(slowest)} to {_short(fastest)}", f"{one.compile_seconds:.1f} s"
        return [one.name, _short(one.rate), spread, one.devices, first, memory]

    columns = ["Work", f"{unit}/s", "Range", "Devices", "Compiling", "Memory a device"]
    print_table(columns, map(row, contenders))


def _short(rate: float) -> str:
    scale, suffix = next(
        (s, x) for s, x in [(1e6, "M"), (1e3, "k"), (1, "")] if rate >= s or s == 1
    )
    return f"{float(f'{rate / scale:.3g}'):g}{suffix}"
