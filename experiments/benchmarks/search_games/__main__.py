"""Simultaneous moves, continuous controls, RAVE, graphs and poker. Name parts to run only those."""

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.search_games import continuous, poker, sharing, simultaneous

if __name__ == "__main__":
    jaxai.use_all_cores()
    timing.print_setting("open_spiel")
    parts = {
        "matrix": simultaneous.matrix,
        "goofspiel": simultaneous.goofspiel,
        "space_fist": continuous.space_fist,
        "speed": sharing.speed,
        "rave": sharing.rave,
        "graphs": sharing.graphs,
        "convergence": sharing.convergence,
        "cfr": poker.speed,
        "sampling_bias": poker.bias,
        "ismcts": poker.budgets,
    }
    for part in timing.chosen(parts):
        part()
