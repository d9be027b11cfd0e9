"""Gumbel search beside mctx, Othello beside OpenSpiel, the other methods, and time limits."""

import functools
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import (
    TREES,
    UCT,
    UCT_EXPLORATION,
    first_states,
    mctx_pair,
    ours,
    require_agreement,
)
from experiments.benchmarks.timing import Contender
from jaxai import envs, search

GUMBEL_BUDGET = 64
SECONDS = 0.1
TIMED_CALLS = 40

_INNER, _OUTER = np.split(np.random.default_rng(0).normal(0, 0.2, (92, 64)).astype("f4"), [84])


def network(state: Any) -> tuple[jax.Array, jax.Array]:
    """Return priors and a value from a fixed 84-64-8 network."""
    outputs = _OUTER @ jnp.tanh((state.observation.ravel() - 0.1) @ _INNER)
    return jax.nn.softmax(outputs[:7]), jnp.tanh(outputs[7])


def constant_model(state: Any) -> tuple[jax.Array, jax.Array]:
    """Return the same priors and value everywhere, so that only the search is timed."""
    return jnp.full(7, 1 / 7), jnp.float32(0)


def gumbel() -> list[list[Contender]]:
    """Return groups of our search and mctx's, once their noise-free choices have agreed."""
    import pgx

    game, key = envs.from_pgx(pgx.make("connect_four")), jax.random.key(0)
    states = jaxai.rollout(game, key, jaxai.RandomAgent(), TREES, max_steps=6).final_states
    rule = search.Gumbel(noise=0)
    mine = search.mcts(game, key, states, GUMBEL_BUDGET, tree_policy=rule, evaluator=network)
    theirs = jax.jit(peers.mctx_gumbel(game, GUMBEL_BUDGET, network, 0.0))(key, states)
    if (mine.action != theirs[:, 0]).any() or (mine.visits != theirs[:, 1:]).any():
        raise SystemExit(f"Gumbel search: {(mine.action != theirs[:, 0]).sum()} choices differ")
    jax.clear_caches()  # so that compiling is timed

    def group(name: str, game: Any, evaluator: Any) -> list[Contender]:
        options = {"tree_policy": search.Gumbel(), "evaluator": evaluator}
        peer = peers.mctx_gumbel(game, GUMBEL_BUDGET, evaluator, 1.0)
        own = ours(name, game, TREES, GUMBEL_BUDGET, options)
        return [own, *mctx_pair(name, game, peer, GUMBEL_BUDGET)]

    return [
        group("Gumbel on bitboards", envs.make("connect_four"), constant_model),
        group("Gumbel on pgx", game, constant_model),
        group("Gumbel on pgx with a network", game, network),
    ]


def othello() -> list[Contender]:
    """Return our UCT and OpenSpiel's, once their visits have agreed."""
    mine = ours("UCT, Othello", envs.make("othello"), TREES, 256, UCT)
    run = functools.partial(peers.openspiel_uct, "othello", 8, 256, UCT_EXPLORATION)
    require_agreement(
        "Othello", np.asarray(mine.warm_up()), np.concatenate([run(s) for s in range(4)])
    )
    return [mine, Contender("OpenSpiel C++: UCT, Othello, 8 x 256", 8 * 256, run)]


def other_methods() -> list[Contender]:
    """Return the methods that have no peer here. The depth-first ones count steps of the game."""
    board, lake = envs.make("connect_four"), envs.make("sailing")
    double_dummy, key = envs.make("bridge", open_hands=True), jax.random.key(0)

    def steps(name: str, method: Any, game: Any, *args: int) -> Contender:
        run = functools.partial(method, game, key, first_states(game, 16), *args)
        contender = Contender(f"jaxai: {name}, in steps", 0, lambda _: run(), jax.device_count())
        contender.work = int(contender.warm_up().visits.sum())
        return contender

    return [
        ours("UCT with the solver", board, TREES, 256, {"solver": True}),
        ours("UCT with chance nodes, sailing", lake, TREES, 256, {}),
        ours("information sets, bridge", envs.make("bridge"), TREES, 256, {}),
        steps("alpha-beta, Connect Four, depth 9", search.minimax, board, 9),
        steps("alpha-beta, bridge, 5 cards", search.minimax, double_dummy),
        steps("sparse sampling, sailing, width 4, depth 3", search.sparse_sampling, lake, 4, 3),
    ]


def time_limit(trees: int) -> list[object]:
    """Return how long searches with a time limit really take, and how much they do."""
    game, spans, counts = envs.make("connect_four"), [], []
    states = first_states(game, trees)
    for key in jax.random.split(jax.random.key(0), TIMED_CALLS + 1):
        start = time.perf_counter()
        counts.append(np.asarray(search.mcts(game, key, states, seconds=SECONDS).visits).sum())
        spans.append(1000 * (time.perf_counter() - start))
    median, longest = np.median(spans[1:]), max(spans[1:])  # the first call compiles
    return [trees, f"{median:.0f} ms", f"{longest:.0f} ms", f"{np.median(counts[1:]) / trees:,.0f}"]


def main() -> None:
    """Check the answers, time everything, and print the tables."""
    jaxai.use_all_cores()
    timing.print_setting("mctx", "pgx", "open_spiel")
    groups = gumbel() if timing.installed("pgx") and timing.installed("mctx") else []
    groups += [othello()] if timing.installed("pyspiel") else []
    field = [contender for group in groups for contender in group] + other_methods()
    for contender in field:
        if not contender.first_seconds:
            contender.warm_up()
    timing.race(field)
    timing.print_rates(field, "Simulations")
    ratios = [
        [mine.name, f"{peer.name}, {peer.devices} device(s)", f"{mine.rate / peer.rate:.1f}x"]
        for mine, *rivals in groups
        for peer in rivals
    ]
    timing.print_table(["Work", "Against", "Ratio"], ratios)
    columns = [f"Trees in {SECONDS * 1000:.0f} ms", "Median", "Longest", "Simulations a tree"]
    timing.print_table(columns, map(time_limit, (1, 16, TREES)))


if __name__ == "__main__":
    main()
