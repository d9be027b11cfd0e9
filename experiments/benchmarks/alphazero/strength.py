"""The mistakes of trained networks on solved Connect Four positions, which no training sees."""

from typing import Any

import jax
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.search_strength import SOLVED_SETS, SOLVED_SIMULATIONS, solved_positions
from jaxai import envs, load_agent, search
from jaxai.lab.catalogue import find_config
from jaxai.lab.loading import load_config
from jaxai.search.planner import plan_batch

SEEDS, ITERATIONS, HARD_SETS = 3, 120, ("L2_R2", "L1_R3")
SHORT_RUN = [
    *("parallel_games=256", "steps=16", "search.num_simulations=16", "replay=12", "epochs=3"),
    *("batch_size=256", "network.width=128", "network.channels=32", "network.dense_blocks=2"),
    *("learning_rate=0.003", f"schedule.iterations={ITERATIONS}", "schedule.warmup=1"),
]
LEFT_OUT = {
    "With all three": [],
    "No symmetry": ["symmetries=false"],
    "No replay": ["replay=1"],
    "No random opening moves": ["opening_moves=0"],
}


def _shares(agent: Any, states: Any, wrong: np.ndarray) -> np.ndarray:
    """Return the share of each set's positions in which the move gives away a win or a draw."""
    moves = plan_batch(envs.make("connect_four"), jax.random.key(0), states, agent).action
    return np.take_along_axis(wrong, np.reshape(moves, (*wrong.shape[:2], 1)), 2).mean((1, 2))


def mistakes() -> None:
    """Print the mistakes of the shipped agent, and of its parts."""
    if not (positions := solved_positions(SOLVED_SETS)):
        return
    agent = load_agent("connect_four_zero").replace(num_simulations=SOLVED_SIMULATIONS)
    agents = {
        f"`connect_four_zero`, {SOLVED_SIMULATIONS} simulations": agent,
        "The same without the solver": agent.replace(solver=False),
        "64 simulations": agent.replace(num_simulations=64),
        "The network's likeliest move": search.MCTS(0, search.PUCT(), agent.evaluator),
    }
    rows = [[name, *map("{:.1%}".format, _shares(a, *positions))] for name, a in agents.items()]
    timing.print_table(["Mistakes", *SOLVED_SETS], rows)


def ablations() -> None:
    """Train briefly without each of symmetry, replay and varied starts, for as many steps."""
    if not (positions := solved_positions(HARD_SETS)):
        return
    game, rows = envs.make("connect_four"), []
    for name, overrides in LEFT_OUT.items():
        config: Any = load_config(find_config("alphazero"), [*SHORT_RUN, *overrides])[0]
        shares = []
        for key in jax.random.split(jax.random.key(0), SEEDS):
            training = config.method.init(game, key)
            for _ in range(ITERATIONS):
                training, _ = jax.block_until_ready(config.method.step(game, key, training))
            shares.append(_shares(config.player.guided(training.evaluator, 1.0), *positions))
        cells = [f"{s.mean():.1%} ({s.min():.1%} to {s.max():.1%})" for s in np.transpose(shares)]
        rows.append([name, *cells])
    timing.print_table([f"Mistakes over {SEEDS} seeds", *HARD_SETS], rows)
