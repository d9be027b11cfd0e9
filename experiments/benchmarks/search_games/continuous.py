"""A tree against flat Monte Carlo and fuzzy machines, in Space Fist."""

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.search_games.simultaneous import with_interval
from jaxai import RandomAgent, envs, search
from jaxai.lab.catalogue import find_config
from jaxai.lab.loading import load_config

ENEMIES, STEPS, EPISODES = 4, 200, 768
SIMULATIONS, HELD_STEPS, ROLLOUT_STEPS, SCALE = 64, 24, 8, 4.0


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
    options = {
        "evaluator": search.Rollouts(max_steps=ROLLOUT_STEPS),
        "widening": search.Widening(repeat=HELD_STEPS, scale=SCALE),
        "others": others,
    }
    flat = returns(search.FlatMonteCarlo(SIMULATIONS, **options))
    tree = returns(search.MCTS(SIMULATIONS, **options))
    cells = [with_interval(one, ".2f") for one in (flat, tree, tree - flat)]
    rows += [["Flat Monte Carlo", cells[0], ""], ["MCTS", *cells[1:]]]
    timing.print_table(["Enemy", "Return", "Less flat Monte Carlo's"], rows)
