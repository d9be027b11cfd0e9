"""Simultaneous moves, continuous controls, RAVE and graph search. Name parts to run only those."""

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.search_games import continuous, sharing, simultaneous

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
    }
    for part in timing.chosen(parts):
        part()
