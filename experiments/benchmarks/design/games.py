"""The shipped configs `arms_race` and `cast` over many seeds, and evolution in Gymnasium."""

import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.design import seeds
from jaxai import envs, evolve, lab, load_agent, networks, rollout

SOLVED = 475  # Gymnasium's own threshold for CartPole-v1, over 100 episodes
EPISODES = 256


def arms_race() -> None:
    """Compare last champions with first ones, and with those of a control with no hall of fame."""
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            name: lab.run("arms_race", [f"seeds={seeds.SEEDS}", *more], out=Path(folder, name))
            for name, more in {"hall": [], "no_hall": ["hall_of_fame=0"]}.items()
        }
        rows = [
            [
                name,
                row["role"],
                f"{row['gain']:.2f} ({row['gain_low']:.2f} to {row['gain_high']:.2f})",
            ]
            for name, run in runs.items()
            for row in run.summary["gains"]
            if row["rivals"] == "another seed's"
        ]
        timing.print_table(["Run", "Role", "Last against first, on held-out rivals"], rows)
        rows = []
        for role in ("guard", "thief"):
            hall, control = (_against_all(runs, name, role) for name in runs)
            rows.append(
                [role, *(seeds.interval(x, ".2f") for x in (hall, control, hall - control))]
            )
    timing.print_table(["Last champion, on the same rivals", "Hall", "No hall", "Difference"], rows)


def _against_all(runs: dict[str, lab.Run], name: str, role: str) -> np.ndarray:
    """Return each seed's mean return against the last rivals of both runs' other seeds."""
    env, other = envs.make("heist"), "thief" if role == "guard" else "guard"

    def champion(run: str, role: str, seed: int) -> Any:
        return load_agent(runs[run].folder / "champions" / f"{role}-{seed}.safetensors")

    def mean_return(own: Any, rival: Any) -> float:
        played = rollout(env, jax.random.key(0), {role: own, other: rival}, EPISODES)
        return float(np.asarray(played.returns)[:, 0 if role == "thief" else 1].mean())

    rivals = {
        (run, seed): champion(run, other, seed) for run in runs for seed in range(seeds.SEEDS)
    }
    return np.array(
        [
            np.mean([mean_return(own, rival) for (_, n), rival in rivals.items() if n != seed])
            for seed, own in enumerate(champion(name, role, n) for n in range(seeds.SEEDS))
        ]
    )


def cast() -> None:
    """Score the archive on fresh episodes, beside a control that trusts each first score."""
    rows = []
    controls = {
        "Scored again": [],
        "Trusted": ["strategy.noisy=false", "strategy.population_size=192"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, more) in enumerate(controls.items()):
            found = lab.run(
                "cast", [f"seeds={seeds.SEEDS}", *more], out=Path(folder, str(number))
            ).summary
            row = [name, f"{found['archive_coverage']:.2f}", f"{found['archive_qd_score']:.0f}"]
            for measure, form in (("coverage", ".2f"), ("qd_score", ".0f")):
                ends = (found[measure + end] for end in ("", "_low", "_high"))
                row.append("{} ({} to {})".format(*(format(end, form) for end in ends)))
            rows.append(row)
    columns = [
        "Elites",
        "Recorded coverage",
        "Recorded QD score",
        "Fresh coverage",
        "Fresh QD score",
    ]
    timing.print_table(columns, rows)


def gymnasium() -> None:
    """Evolve a network on Gymnasium's own CartPole, and test it in a plain Gymnasium loop."""
    if not timing.installed("gymnasium"):
        return
    env, returns, generations, seconds = envs.from_gymnasium("CartPole-v1"), [], [], []
    task = evolve.Play(env, episodes=2, validation_episodes=32, test_episodes=1)
    for key in seeds.batch():
        start, began = networks.policy(env, key, (8,)), time.time()
        result = evolve.run(task, key, start, evolve.GeneticAlgorithm(), 50, target=500)
        seconds.append(time.time() - began)
        generations.append(result.generation)
        returns.append(_plain_return(env, result.champion))
    solved = f"{sum(one >= SOLVED for one in returns)} of {seeds.SEEDS}"
    row = [solved, *(seeds.interval(x, ".1f") for x in (returns, generations, seconds))]
    timing.print_table(["Solved", "Return over 100 episodes", "Last generation", "Seconds"], [row])


def _plain_return(env: Any, agent: networks.Policy) -> float:
    import gymnasium

    world = gymnasium.make_vec("CartPole-v1", 100, vectorization_mode="sync")
    choose = jax.jit(jax.vmap(lambda seen: agent.network(agent.encode(env, seen)).argmax()))
    seen, playing, total = world.reset(seed=0)[0], np.ones(100, bool), 0.0
    while playing.any():
        seen, rewards, ended, cut_off, _ = world.step(np.asarray(choose(seen)))
        total += rewards[playing].sum()
        playing &= ~(ended | cut_off)
    return total / 100
