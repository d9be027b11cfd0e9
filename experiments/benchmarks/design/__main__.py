"""Archives, fronts, co-evolution and Gymnasium. Name parts to run only those."""

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.design import archives, fronts, games

if __name__ == "__main__":
    jaxai.use_all_cores()
    timing.print_setting("ribs", "qdax", "pymoo", "gymnasium")
    parts = {
        "qd_scores": archives.qd_scores,
        "archive_speed": archives.speed,
        "fronts": fronts.hypervolumes,
        "arms_race": games.arms_race,
        "cast": games.cast,
        "gymnasium": games.gymnasium,
    }
    for part in timing.chosen(parts):
        part()
