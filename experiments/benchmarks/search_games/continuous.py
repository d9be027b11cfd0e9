"""A tree against flat Monte Carlo and fuzzy machines, in Space Fist."""

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.search_games.simultaneous import with_interval
from jaxai import RandomAgent, envs, search
from jaxai.lab.catalogue import find_config
from jaxai.lab.loading import load_config

ENEMIES, STEPS, EPISODES = 4, 200, 192
SIMULATIONS, HELD_STEPS, ROLLOUT_STEPS = 64, 24, 8


def space_fist() -> None:
    """Print the return of one enemy among defensive fuzzy machines, on shared seeds."""
    env = envs.make("space_fist", enemies=ENEMIES, max_steps=STEPS)
    machines = {n: a.built for n, a in load_config(find_config("space_fist"))[0].agents.items()}
    others = machines["defensive"]

    def returns(agent: jaxai.Agent) -> np.ndarray:
        seats = [agent] + [others] * (ENEMIES - 1)
        return np.asarray(jaxai.rollout(env, jax.random.key(0), seats, EPISODES).returns)[:, 0]

    plain = {"Random controls": RandomAgent()} | {
        f"The {n} machine": a for n, a in machines.items()
    }
    rows = [[name, with_interval(returns(agent), ".2f"), ""] for name, agent in plain.items()]
    for scale in (1.0, 4.0):
        options = {
            "evaluator": search.Rollouts(max_steps=ROLLOUT_STEPS),
            "widening": search.Widening(repeat=HELD_STEPS, scale=scale),
            "others": others,
        }
        flat, tree = (
            returns(kind(SIMULATIONS, **options)) for kind in (search.FlatMonteCarlo, search.MCTS)
        )
        cells = [with_interval(one, ".2f") for one in (flat, tree, tree - flat)]
        rows += [[f"Flat, scale {scale:g}", cells[0], ""], [f"MCTS, scale {scale:g}", *cells[1:]]]
    timing.print_table(["Enemy", "Return", "Less flat Monte Carlo's"], rows)
