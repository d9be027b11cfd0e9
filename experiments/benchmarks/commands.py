"""How long commands take: to start, to sweep, and with nothing compiled."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.timing import Contender
from jaxai import lab
from jaxai.lab.sweeps import points

COLD_CONFIGS = ("connect_four", "forager", "distill", "raven_arena")
POINTS = 32
SWEEP = [
    *("seeds=1", "generations=30", "max_steps=50", "strategy.population_size=64"),
    f"sweep.strategy.step_size={{low: 0.01, high: 1, count: {POINTS}, log: true}}",
]


def process(name: str, *arguments: str) -> Contender:
    """Time a new Python from its start to its end."""

    def run(seed: int) -> None:
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)

    return Contender(name, 1, run)


def sweep(name: str, at_once: int) -> Contender:
    """Time a whole sweep of CartPole, with its files and its report."""

    def run(seed: int) -> Any:
        with (
            tempfile.TemporaryDirectory() as out,
            mock.patch.object(points, "MOST_POINTS", at_once),
        ):
            return lab.run("cartpole", SWEEP, out=out, progress=False).metrics.value.to_numpy()

    return Contender(name, POINTS, run)


def cold_seconds(config: str, checkout: str | Path) -> float:
    """Time a shipped config in a new process, with an empty cache of compiled programs."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        command = [sys.executable, "-m", "jaxai", "run", config, "--out", f"{folder}/run"]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, cwd=checkout, env=variables)
        return time.perf_counter() - start


def cold() -> None:
    """Time whole configs, beside any other checkouts that `JAXAI_OTHER_CHECKOUTS` lists."""
    others = os.environ.get("JAXAI_OTHER_CHECKOUTS", "").split()
    checkouts = [Path(__file__).parents[2], *others]
    rows = (
        [name, *(f"{cold_seconds(name, at):.1f} s" for at in checkouts)] for name in COLD_CONFIGS
    )
    timing.print_table(["Cold", "This checkout", *others], rows)


def warm() -> None:
    """Check that a batch changes no result, and time starts and sweeps."""
    starts = [process(text, "-c", text) for text in ("import jax", "import jaxai")]
    starts.append(process("jaxai --help", "-m", "jaxai", "--help"))
    sweeps = [sweep(f"{POINTS} points as a batch", POINTS), sweep("The same in turn", 1)]
    np.testing.assert_allclose(*(one.warm_up() for one in sweeps), rtol=0.01)
    for one in starts:
        one.warm_up()
    timing.race(starts + sweeps)
    rows = [
        [one.name, f"{statistics.median(one.seconds):.2f} s", f"{one.first_seconds:.2f} s"]
        for one in starts + sweeps
    ]
    timing.print_table(["Work", "Median", "The first time"], rows)


def main() -> None:
    """Print each part's table."""
    parts = timing.chosen({"warm": warm, "cold": cold})
    jaxai.use_all_cores()
    timing.print_setting()
    for part in parts:
        part()


if __name__ == "__main__":
    main()
