"""The speed of CFR+ beside OpenSpiel's, the bias of sampling, and what a search's budget buys."""

import math
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

import jaxai
from experiments.benchmarks import timing
from jaxai import envs, search
from jaxai.search.equilibrium import listing

GAME = "leduc_poker"
ITERATIONS, PEER_ITERATIONS = 1000, 100
KEYS = 10


class Counted(jaxai.Agent):
    """Hides that an agent is a table, so that `exploitability` must count its moves."""

    table: search.PolicyTable

    def act(self, env: Any, key: PRNGKeyArray, view: jaxai.View, memory: Any) -> Any:
        """Play as the table does."""
        return self.table.act(env, key, view, memory)


def openspiel_solver(iterations: int) -> Any:
    """Return OpenSpiel's C++ solver after some iterations."""
    import pyspiel

    solver = pyspiel.CFRPlusSolver(pyspiel.load_game(GAME))
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    return solver


def require_agreement(env: jaxai.Environment) -> None:
    """Print both solvers' exploitability, and stop if they differ by more than rounding can."""
    import pyspiel

    rows = []
    # Regret matching amplifies rounding, so float32 and float64 drift apart.
    for iterations, tolerance in [(10, 1e-4), (ITERATIONS, 0.25)]:
        solver = openspiel_solver(iterations)
        theirs = pyspiel.exploitability(pyspiel.load_game(GAME), solver.average_policy())
        ours = search.exploitability(env, search.cfr(env, iterations))
        if not math.isclose(ours, theirs, rel_tol=tolerance):
            raise SystemExit(f"After {iterations} iterations, {ours} isn't OpenSpiel's {theirs}.")
        rows.append([f"{iterations:,}", f"{ours:.6f}", f"{theirs:.6f}"])
    timing.print_table(["Iterations", "Exploitability, jaxai", "OpenSpiel"], rows)


def speed() -> None:
    """Time whole calls of `search.cfr`, with the game's tree kept, and with it listed again."""
    env = envs.make(GAME)

    def afresh(seed: int) -> search.PolicyTable:
        listing._listed.clear()
        return search.cfr(env, ITERATIONS)

    contenders = [
        timing.Contender("jaxai, listing and checking the game too", ITERATIONS, afresh),
        timing.Contender("jaxai", ITERATIONS, lambda seed: search.cfr(env, ITERATIONS)),
    ]
    for contender in contenders:
        contender.warm_up()
    if timing.installed("pyspiel"):
        require_agreement(env)
        solver = openspiel_solver(0)

        def peer(seed: int) -> None:
            for _ in range(PEER_ITERATIONS):
                solver.evaluate_and_update_policy()

        contenders.append(timing.Contender("OpenSpiel's CFRPlusSolver", PEER_ITERATIONS, peer))
    timing.race(contenders)
    timing.print_rates(contenders, "Iterations")


def bias() -> None:
    """Print how far counted moves overstate a table's exploitability, as a mean over keys."""
    sizes, keys, rows = (128, 1024, 8192), jax.random.split(jax.random.key(0), KEYS), []
    for name in ("kuhn_poker", "leduc_poker"):
        env = envs.make(name)
        for iterations in (ITERATIONS, 0):
            exact = search.exploitability(env, table := search.cfr(env, iterations))
            found = [
                [search.exploitability(env, Counted(table), samples=n, key=key) for key in keys]
                for n in sizes
            ]
            errors = np.mean(found, 1), np.std(found, 1, ddof=1)
            cells = [f"{mean - exact:+.4f} ({sd:.4f})" for mean, sd in zip(*errors, strict=True)]
            rows.append([name, "CFR+" if iterations else "uniform", f"{exact:.4f}", *cells])
    columns = [f"Error (s.d.), {size:,} samples" for size in sizes]
    timing.print_table(["Game", "Policy", "Exact", *columns], rows)


def budgets() -> None:
    """Print the exploitability of ISMCTS at several budgets."""
    games = {"kuhn_poker": (1024, (16, 64, 512, 8192)), "leduc_poker": (128, (16, 64, 512))}
    rows = []
    for name, (samples, sizes) in games.items():
        for size in sizes:
            agent = search.MCTS(size, capacity=1024)
            found = search.exploitability(envs.make(name), agent, samples=samples)
            rows.append([name, f"{size:,}", f"{samples:,}", f"{found:.3f}"])
    timing.print_table(["Game", "Simulations", "Samples", "Exploitability"], rows)
