"""Run the tests and the benchmarks on a GPU, in pieces, with the Python that runs this.

`python -m experiments.gpu` lists the pieces. Name some, or `all`. Nothing is installed, and a peer
that is missing is left out.
"""

import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
MOST_SECONDS = 470

_TESTS = {
    "search": "search/tree_search",
    "planners": "search --ignore=tests/search/tree_search",
    "core": "core tests/envs tests/networks tests/machines",
    "evolution": "evolve tests/learn",
    "fuzzy": "fuzzy",
    "trees": "trees tests/files",
    "lab": "lab tests/cli tests/plots",
}
_BENCHMARKS = (
    *("search", "search_features", "own_games plain", "own_games pgx_games"),
    *("search_strength leaves", "search_strength solved", "fuzzy", "trees", "worlds"),
    *("large_batches bitboards puct gumbel", "large_batches uct cartpole"),
    "search_games speed cfr",
    *("evolution full_length time_to_solution", "evolution neat forager"),
    *("design archive_speed", "design arms_race cast"),
    *("alphazero learned_model", "alphazero large_networks mistakes"),
)


def pieces() -> dict[str, list[str]]:
    """Return each piece's arguments to Python."""
    workers = ["-n", "4", "--dist", "worksteal"] if importlib.util.find_spec("xdist") else []
    pytest = ["-m", "pytest", "-q", "-m", "not slow", *workers]
    found = {f"test-{name}": pytest + f"tests/{paths}".split() for name, paths in _TESTS.items()}
    for command in _BENCHMARKS:
        module, *parts = command.split()
        name = "-".join(["bench", module, *parts[:1]])
        found[name] = ["-m", f"experiments.benchmarks.{module}", *parts]
    return found


def run(name: str, arguments: list[str]) -> bool:
    """Run one piece, and return whether it passed in time."""
    # Several test processes share the GPU, and compile as users' programs do.
    own = {"XLA_FLAGS": "", "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PYTHONUNBUFFERED": "1"}
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    variables, start = own | dict(os.environ) | {"PYTHONPATH": path}, time.perf_counter()
    try:
        command = [sys.executable, *arguments]
        status = subprocess.call(command, cwd=ROOT, env=variables, timeout=MOST_SECONDS)
        verdict = "failed" if status else "passed"
    except subprocess.TimeoutExpired:
        verdict = "ran out of time"
    print(f"{name} {verdict}, after {time.perf_counter() - start:.0f} s\n", flush=True)
    return verdict == "passed"


def main() -> None:
    """Run the pieces that the command line names."""
    known, names = pieces(), sys.argv[1:]
    if not names or not set(names) <= {*known, "all"}:
        sys.exit(f"Name pieces to run, or all: {' '.join(known)}")
    device = os.environ.get("JAXAI_DEVICE", "gpu")
    if not run("The device check", ["-m", "jaxai", "check", "tic_tac_toe", "--device", device]):
        sys.exit(1)
    failed = [name for name in (known if "all" in names else names) if not run(name, known[name])]
    sys.exit(f"These did not pass: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
