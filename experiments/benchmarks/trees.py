"""Learning and asking trees for classes and for regression, beside LightGBM and scikit-learn."""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.timing import Contender
from jaxai import trees
from jaxai.lab.reports.statistics import mean

ROWS, FEATURES, DEPTH, BINS = 1_000_000, 16, 10, 255
MOST_ACCURACY_GAP, MOST_SIZE_GAP = 0.005, 0.1
# The first does LightGBM's work. The others are the defaults, which also search inside bins.
LEARNERS: dict[str, dict[str, Any]] = {
    f"information gain, {BINS} bins": {"method": "id3", "max_bins": BINS},
    "information gain": {"method": "id3"},
    "C4.5, pruned": {"method": "c45"},
}

SEEDS, TEST_ROWS, MOST_ERROR_GAP = range(10), 20_000, 0.02
TIMED: list[tuple[int, dict[str, int]]] = [
    (ROWS, {"max_depth": DEPTH}),
    (ROWS, {"max_leaves": 31}),
    (ROWS // 10, {"max_depth": 6}),
    (ROWS // 10, {"max_depth": DEPTH}),
]

Data = tuple[np.ndarray, np.ndarray]


def measurements(seed: int, rows: int) -> Data:
    """Return normal values, and a number that depends on half of them and on noise."""
    random = np.random.default_rng(seed)
    values = random.standard_normal((rows, FEATURES), np.float32)
    x = values.T
    score = x[:4].sum(0) + x[4] * x[5] + np.sin(3 * x[6]) + abs(x[7]) - 0.8
    return values, score + random.standard_normal(rows)


def examples(seed: int, rows: int) -> Data:
    """Return the same values, with that number's sign as the class."""
    values, score = measurements(seed, rows)
    return values, (score > 0).astype(np.int32)


def peer_fit(
    values: np.ndarray, labels: np.ndarray, cores: int, layout: str, **changes: Any
) -> Any:
    """Bin the rows and grow one LightGBM tree, by default limited by its depth alone."""
    import lightgbm

    settings = {"objective": "binary", "learning_rate": 1, "max_bin": BINS, "max_depth": DEPTH}
    settings |= {"num_leaves": 2**DEPTH, "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 0}
    settings |= {"num_threads": cores, f"force_{layout}_wise": True, "verbosity": -1, "seed": 0}
    return lightgbm.train(settings | changes, lightgbm.Dataset(values, labels), num_boost_round=1)


def peer_predict(peer: Any, values: np.ndarray, cores: int) -> np.ndarray:
    """Return classes from raw scores, which spares LightGBM its sigmoid."""
    return peer.predict(values, raw_score=True, num_threads=cores) > 0


def fitting_bytes(rows: int) -> int:
    """Return the peak of NumPy's memory in a fit, beyond the examples. XLA's share is constant."""
    values, labels = examples(0, rows)
    tracemalloc.start()
    trees.fit(values, labels, max_depth=DEPTH)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def cold_seconds(table: Path) -> float:
    """Return the median time of `jaxai tree fit` in a new process, with no compilation cache."""
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "jaxai", "tree", "fit", str(table)]
            command += ["--target", "class", "--out", f"{folder}/tree.json"]
            settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": folder}
            start = time.perf_counter()
            subprocess.run(command, env=settings, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def compare() -> None:
    """Check that the trees are alike, time them, and print the tables."""
    (values, labels), (fresh, truth) = examples(0, ROWS), examples(1, ROWS)
    cores = jax.device_count()

    def contender(name: str, devices: int, call: Any, *args: Any, **options: Any) -> Contender:
        return Contender(name, ROWS, lambda seed: call(*args, **options), devices)

    fits = [
        contender(f"jaxai: {name}", cores, trees.fit, values, labels, max_depth=DEPTH, **options)
        for name, options in LEARNERS.items()
    ]
    models = [fit.warm_up() for fit in fits]
    sizes = [model.num_leaves for model in models]
    placed = jax.device_put((models[0], fresh))
    asks = [
        contender("jaxai: predict", cores, trees.predict, models[0], fresh),
        contender("jaxai: predict, inside jit", cores, jax.jit(trees.predict), *placed),
    ]
    answers = [ask.warm_up() for ask in asks]
    if not np.array_equal(*answers):
        raise SystemExit("Predicting inside jit gives other answers")
    accuracies = [float(np.mean(trees.predict(model, fresh) == truth)) for model in models]
    if has_peer := timing.installed("lightgbm"):
        peer_fit(values[:100], labels[:100], cores, "row")  # so that the import isn't timed
        for layout in ("row", "col"):
            name = f"LightGBM: {layout}-wise"
            fits.append(contender(name, cores, peer_fit, values, labels, cores, layout))
            peer = fits[-1].warm_up()
            sizes.append(peer.dump_model()["tree_info"][0]["num_leaves"])
            accuracies.append(float(np.mean(peer_predict(peer, fresh, cores) == truth)))
            unlike = abs(accuracies[0] - accuracies[-1]) > MOST_ACCURACY_GAP
            if unlike or abs(sizes[0] / sizes[-1] - 1) > MOST_SIZE_GAP:
                raise SystemExit(f"The trees differ: {sizes} leaves, with accuracies {accuracies}")
        asks.append(contender("LightGBM: predict", cores, peer_predict, peer, fresh, cores))
        asks[-1].warm_up()
    timing.race(asks)
    timing.race(fits)

    rows = [
        [fit.name, f"{ROWS / fit.rate:.2f}", f"{fit.first_seconds:.2f}", size, f"{accuracy:.2%}"]
        for fit, size, accuracy in zip(fits, sizes, accuracies, strict=True)
    ]
    timing.print_table(["Fitting", "Seconds", "First call", "Leaves", "Accuracy on new rows"], rows)
    timing.print_rates(asks, "Rows")
    if has_peer:
        fastest = max(fits[len(LEARNERS) :], key=lambda fit: fit.rate)
        pairs = [(fit, fastest) for fit in fits[: len(LEARNERS)]]
        pairs += [(ask, asks[-1]) for ask in asks[:-1]]
        ratios = ([a.name, b.name, f"{a.rate / b.rate:.1f}x"] for a, b in pairs)
        timing.print_table(["Work", "Against", "Speed"], ratios)


def print_costs() -> None:
    """Print the memory of a fit as the rows grow, and the time of a small one from a cold start."""
    rows = [
        [f"Memory of a C4.5 fit, {count:,} rows", f"{fitting_bytes(count) / 1e6:.0f} MB"]
        for count in (ROWS // 10, 3 * ROWS // 10, ROWS, 3 * ROWS)
    ]
    if folder := os.environ.get("JAXAI_TEST_DATA"):
        rows += [
            [f"Cold start on {name}", f"{cold_seconds(Path(folder, 'weka', f'{name}.arff')):.1f} s"]
            for name in ("mushroom", "soybean")
        ]
    timing.print_table(["Measure", "Result"], rows)


def friedman(seed: int, rows: int) -> Data:
    """Return Friedman's first problem: ten uniform features, of which five count."""
    from sklearn.datasets import make_friedman1

    return make_friedman1(rows, noise=1, random_state=seed)


def steps(seed: int, rows: int) -> Data:
    """Return two steps with little noise, where a threshold that is slightly off costs much."""
    random = np.random.default_rng(seed)
    values = random.uniform(size=(rows, 4))
    height = 4.0 * (values[:, 0] > 0.37) + 2.0 * (values[:, 1] > 0.81)
    return values, height + 0.2 * random.standard_normal(rows)


def two_outputs(seed: int, rows: int) -> Data:
    """Return Friedman's problem, with a second output in units a thousand times as small."""
    values, first = friedman(seed, rows)
    noise = np.random.default_rng(seed).standard_normal(rows)
    return values, np.column_stack([first, 1000 * (10 * values[:, 5] * values[:, 0] + noise)])


def diabetes(seed: int, rows: int) -> Data:
    """Return the 442 patients of Efron and others (2004), shuffled."""
    from sklearn.datasets import load_diabetes

    values, targets = load_diabetes(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(targets))[:rows]
    return values[order], targets[order]


PROBLEMS: list[tuple[str, Callable[[int, int], Data], int, dict[str, int]]] = [
    ("Diabetes", diabetes, 300, {"max_depth": 3}),
    ("Friedman 1", friedman, 1000, {}),
    ("Friedman 1", friedman, 20_000, {"max_depth": 8}),
    ("Friedman 1", friedman, 20_000, {"min_leaf": 20}),
    ("Two outputs", two_outputs, 20_000, {"max_leaves": 100}),
    ("Steps", steps, 20_000, {"max_depth": 2}),
    ("16 normal features", measurements, 50_000, {"max_depth": DEPTH}),
]


def _limits(options: dict[str, int]) -> str:
    return ", ".join(f"`{name}={value}`" for name, value in options.items()) or "None"


def _interval(ratios: list[float], digits: int) -> str:
    """Return the geometric mean of paired ratios, with its 95% interval."""
    middle, low, high = np.exp(mean(np.log(ratios)))
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def compare_errors() -> None:
    """Print regression trees' mean squared error on new rows, beside scikit-learn's."""
    if not timing.installed("sklearn"):
        return
    from sklearn.tree import DecisionTreeRegressor

    names = {"max_leaves": "max_leaf_nodes", "min_leaf": "min_samples_leaf"}
    table = []
    for name, draw, rows, options in PROBLEMS:
        errors = []
        for seed in SEEDS:
            values, targets = draw(seed, rows + TEST_ROWS)
            taught, fresh, scales = values[:rows], values[rows:], targets[:rows].std(0)
            ours = trees.fit(taught, targets[:rows], method="regression", **options)  # type: ignore[arg-type]
            # scikit-learn adds the outputs' errors as they are, so it is given them standardised.
            limits = {names.get(key, key): value for key, value in options.items()}
            peer = DecisionTreeRegressor(random_state=seed, **limits)
            peer.fit(taught, targets[:rows] / scales)
            answers = (np.asarray(trees.predict(ours, fresh)) / scales, peer.predict(fresh))
            errors.append([np.mean((one - targets[rows:] / scales) ** 2) for one in answers])
        means = [f"{error:.4f}" for error in np.mean(errors, 0)]
        ratio = _interval([own / other for own, other in errors], 4)
        table.append([name, f"{rows:,}", _limits(options), *means, ratio])
    print(f"Squared error on new rows, as a share of the variance, over {len(SEEDS)} seeds:\n")
    columns = ["Problem", "Rows", "Limit", "jaxai", "scikit-learn", "Ratio (95% interval)"]
    timing.print_table(columns, table)


def _regressors(data: Data, options: dict[str, Any]) -> list[Callable[[], Any]]:
    """Return our fits with and without a search inside bins, and LightGBM's in both layouts."""
    depth = options.get("max_depth", -1)
    limits = {"max_depth": depth, "num_leaves": options.get("max_leaves", 2**depth)}
    ours = functools.partial(trees.fit, *data, method="regression", **options)
    theirs = functools.partial(peer_fit, *data, jax.device_count(), objective="l2", **limits)
    return [lambda: ours(max_bins=BINS), ours, lambda: theirs("row"), lambda: theirs("col")]


def _require_alike(ours: trees.DecisionTree, peer: Any, fresh: Data) -> None:
    sizes = [ours.num_leaves, peer.dump_model()["tree_info"][0]["num_leaves"]]
    answers = (np.asarray(trees.predict(ours, fresh[0])), peer.predict(fresh[0]))
    errors = [float(np.mean((one - fresh[1]) ** 2)) for one in answers]
    if abs(sizes[0] / sizes[1] - 1) > MOST_SIZE_GAP or errors[0] > errors[1] * (1 + MOST_ERROR_GAP):
        raise SystemExit(f"The trees differ: {sizes} leaves, with errors {errors}")


def compare_regression_times() -> None:
    """Time each fit once on each seed's rows, in turns, and print the paired ratios."""
    if not timing.installed("lightgbm"):
        return
    fresh, seconds = measurements(len(SEEDS), 5 * TEST_ROWS), np.zeros((len(TIMED), len(SEEDS), 4))
    for fit in _regressors(fresh, {"max_depth": DEPTH}):  # to compile and to import
        fit()
    for seed in SEEDS:
        values, targets = measurements(seed, ROWS)
        for case, (rows, options) in enumerate(TIMED):
            fits, models = _regressors((values[:rows], targets[:rows]), options), {}
            for place in np.roll(np.arange(len(fits)), seed):
                start = time.perf_counter()
                models[place] = fits[place]()
                seconds[case, seed, place] = time.perf_counter() - start
            _require_alike(models[0], models[2], fresh)
    table = []
    for (rows, options), own in zip(TIMED, seconds, strict=True):
        medians = np.median(own, 0)
        peer = 2 + medians[2:].argmin()
        speeds = [_interval(list(own[:, peer] / own[:, place]), 2) for place in range(2)]
        times = [f"{medians[place]:.3f}" for place in (peer, 0, 1)]
        table.append([f"{rows:,}", _limits(options), *times[:2], speeds[0], times[2], speeds[1]])
    print(f"Median seconds to fit, over {len(SEEDS)} seeds, with LightGBM's quicker layout:\n")
    speed = "Speed (95% interval)"
    columns = ["Rows", "Limit", "LightGBM", f"jaxai, `max_bins={BINS}`", speed, "jaxai", speed]
    timing.print_table(columns, table)


def main() -> None:
    """Run the parts that the command line names, or all."""
    jaxai.use_all_cores()
    timing.print_setting("lightgbm", "scikit-learn")
    parts = {"classes": compare, "costs": print_costs}
    parts |= {"regression_error": compare_errors, "regression_speed": compare_regression_times}
    for part in timing.chosen(parts):
        part()


if __name__ == "__main__":
    main()
