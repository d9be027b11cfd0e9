"""One decision of Raven's rocket launcher, exported as C, beside fuzzylite's C++."""

import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.benchmarks import timing
from jaxai import export, fuzzy

HERE = Path(__file__).parent
SAMPLED = "centroid:100"  # fuzzylite's default


def main() -> None:
    """Print the nanoseconds for a decision, and how far the answers are from fuzzylite's."""
    module = fuzzy.load(HERE.parents[2] / "configs/fuzzy/rocket_launcher.yaml")
    sampled = module.with_defuzzifier(SAMPLED)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fuzzy.save(sampled, folder / "module.fll")
        export.save(sampled, folder / "same.h", "c")
        export.save(module.with_defuzzifier("exact_centroid"), folder / "exact.h", "c")
        build = ["c++", "-O2", "-I.", HERE / "race.cpp", "-o", "race", "-lfuzzylite"]
        if subprocess.call(build, cwd=folder):
            sys.exit("This benchmark needs a C++ compiler and Debian's libfuzzylite-dev.")
        lines = subprocess.check_output(["./race"], cwd=folder, text=True).splitlines()
    found = [tuple(map(float, line.split())) for line in lines]
    names = ["fuzzylite, 100 samples", "Exported, the same samples", "Exported, the exact centroid"]
    rows = [
        [name, f"{time:,.0f}", f"{found[0][0] / time:.1f}x", f"{gap:.1g}"]
        for name, (time, gap) in zip(names, found, strict=True)
    ]
    timing.print_table(["Code", "ns", "Lead", "Largest difference"], rows)


if __name__ == "__main__":
    main()
