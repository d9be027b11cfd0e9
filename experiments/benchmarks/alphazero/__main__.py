"""Name parts to run only those. `ablations` takes minutes, so it runs only if it is named."""

import sys

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.alphazero import speed, strength

PARTS = {
    part.__name__: part
    for part in (speed.learned_model, speed.large_networks, strength.mistakes, strength.ablations)
}

if __name__ == "__main__":
    parts = [part for part in timing.chosen(PARTS) if sys.argv[1:] or part != strength.ablations]
    jaxai.use_all_cores()
    timing.print_setting("mctx", "flax", "equinox")
    for part in parts:
        part()
