"""How well, and how quickly, each method learns the Mackey-Glass series."""

import time

import numpy as np
from scipy import stats

from experiments.benchmarks import timing
from experiments.benchmarks.fuzzy_fitting import mackey_glass
from jaxai import fuzzy

SEEDS = 20
GOAL = 0.002
METHODS = {"anfis": 2, "wang_mendel": 7}  # and the sets of each variable


def trial(method: str, start: float) -> tuple[float, float, int]:
    """Return the RMSE on the test rows, the seconds of fitting, and the number of rules."""
    train, test = mackey_glass.tables(start)
    began = time.perf_counter()
    module = fuzzy.fit(train, "ahead", method=method, sets=METHODS[method])
    seconds = time.perf_counter() - began
    misses = np.asarray(fuzzy.evaluate(module, test)["ahead"]) - test["ahead"]
    return float(np.sqrt(np.mean(misses**2))), seconds, len(module.rules)


def row(method: str) -> list[object]:
    """Fit Jang's own series, which also compiles, then one from each seed's x(0)."""
    jangs, first_seconds, rules = trial(method, 1.2)
    starts = [np.random.default_rng(seed).uniform(0.5, 1.5) for seed in range(SEEDS)]
    errors, seconds, _ = np.array([trial(method, start) for start in starts]).T
    low, high = stats.t.interval(0.95, SEEDS - 1, errors.mean(), stats.sem(errors))
    return [
        f"{method}, {METHODS[method]} sets",
        rules,
        f"{jangs:.5f}",
        f"{errors.mean():.5f} ({low:.5f} to {high:.5f})",
        f"{errors.max():.5f}",
        f"{(errors <= GOAL).sum()} of {SEEDS}",
        f"{np.median(seconds):.2f} s",
        f"{first_seconds:.1f} s",
    ]


def main() -> None:
    """Print each method's error and time."""
    timing.print_setting()
    columns = ["Method", "Rules", "Test RMSE, x(0) = 1.2", f"Mean of {SEEDS} starts (95%)", "Worst"]
    timing.print_table([*columns, f"At most {GOAL}", "Fitting", "First call"], map(row, METHODS))


if __name__ == "__main__":
    main()
