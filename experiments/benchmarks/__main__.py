"""Run each benchmark in a process of its own, so that none inherits another's compilations."""

import subprocess
import sys

BENCHMARKS = (
    "search",
    "search_features",
    "own_games",
    "search_strength",
    "search_games",
    "alphazero",
    "fuzzy",
    "fuzzy_fitting",
    "exported",
    "evolution",
    "design",
    "trees",
    "worlds",
    "commands",
)
FOR_A_GPU = ("large_batches",)  # run only when named

if __name__ == "__main__":
    names = sys.argv[1:] or BENCHMARKS
    if unknown := set(names) - {*BENCHMARKS, *FOR_A_GPU}:
        known = ", ".join((*BENCHMARKS, *FOR_A_GPU))
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from {known}, or gpu_counts alone.")
    statuses = [subprocess.call([sys.executable, "-m", f"{__package__}.{name}"]) for name in names]
    sys.exit(any(statuses))
