"""Launches and host waits on an H100, from XLA's compiled code. Name parts to run only those.

It needs JAX's CUDA plugin, and no GPU. These are counts, not times.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from experiments.benchmarks import evolution, timing
from experiments.benchmarks import fuzzy as fuzzy_benchmark
from experiments.benchmarks import trees as trees_benchmark
from experiments.benchmarks.gpu_counts import h100
from experiments.benchmarks.peers import evolution as evolution_peers
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import PUCT_EXPLORATION, UCT_EXPLORATION, first_states
from experiments.benchmarks.search_features import network
from jaxai import envs, evolve, fuzzy, learn, search, trees
from jaxai.lab.catalogue import shipped_configs

TREES, SIMULATIONS = 256, 128


class Work(NamedTuple):
    """A call, and into how many of what its counts are divided."""

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]
    units: int = SIMULATIONS
    unit: str = "simulation"


def _pgx_search(name: str, options: dict[str, Any], peer: Callable[..., Any]) -> list[Work]:
    import pgx

    game = envs.from_pgx(pgx.make("connect_four"))
    args = (jax.random.key(0), first_states(game, TREES))
    ours = functools.partial(search.mcts, game, num_simulations=SIMULATIONS, **options)
    return [Work(f"jaxai: {name}", ours, args), Work(f"mctx: {name}", peer(game), args)]


def puct() -> list[Work]:
    """Return PUCT on pgx's Connect Four, with an 84-64-8 network."""
    return _pgx_search(
        "PUCT with a network",
        {"tree_policy": search.PUCT(PUCT_EXPLORATION), "evaluator": network},
        lambda game: peers.mctx_puct(game.game, SIMULATIONS, PUCT_EXPLORATION, network),
    )


def leaves() -> list[Work]:
    """Return PUCT on one tree with a network of three layers, at 1 and at 16 leaves a round."""
    game, key = envs.make("connect_four"), jax.random.key(0)
    evaluator = learn.SelfPlay(hidden=(512, 512, 512)).init(game, key).evaluator

    def one_tree(count: int, key: jax.Array, state: Any, evaluator: Any) -> Any:
        options = {"tree_policy": search.PUCT(), "evaluator": evaluator, "leaves": count}
        return search.mcts(game, key, state, 512, **options)

    args = (key, game.parse("start"), evaluator)
    return [
        Work(f"jaxai: one tree, leaves={n}", functools.partial(one_tree, n), args, 512)
        for n in (1, 16)
    ]


def gumbel() -> list[Work]:
    """Return Gumbel search on the same."""
    return _pgx_search(
        "Gumbel with a network",
        {"tree_policy": search.Gumbel(), "evaluator": network},
        lambda game: peers.mctx_gumbel(game, SIMULATIONS, network, 1.0),
    )


def uct() -> list[Work]:
    """Return UCT with a random rollout a leaf, on our Connect Four and on pgx's."""
    game, options = envs.make("connect_four"), {"tree_policy": search.UCB1(UCT_EXPLORATION)}
    ours = functools.partial(search.mcts, game, num_simulations=SIMULATIONS, **options)
    return [
        Work("jaxai: UCT on bitboards", ours, (jax.random.key(0), first_states(game, TREES))),
        *_pgx_search(
            "UCT on pgx",
            options,
            lambda game: peers.mctx_uct(game.game, SIMULATIONS, UCT_EXPLORATION),
        ),
    ]


def cartpole() -> list[Work]:
    """Return 1,024 networks that each balance for all 500 steps."""
    key, size = jax.random.key(0), evolution.POPULATION
    env, agent = evolution.balancing_agent()
    population = jax.tree.map(lambda leaf: jnp.repeat(jnp.asarray(leaf)[None], size, 0), agent)
    peer, arrays = evolution_peers.gymnax_returns(False), evolution.plain(population)
    return [
        Work("jaxai: CartPole", evolve.Play(env).evaluate, (key, population), 500, "step"),
        Work("gymnax: CartPole", peer, (key[None], arrays), 500, "step"),
    ]


def playing() -> list[Work]:
    """Return an iteration of self-play, with its learning, and alpha-beta."""
    game, key = envs.make("connect_four"), jax.random.key(0)
    method = learn.SelfPlay(parallel_games=TREES, steps=8)
    start, states = method.init(game, key), first_states(game, TREES)
    whole = functools.partial(method.step, game)
    minimax = functools.partial(search.minimax, game, depth=4)
    steps = int(minimax(key, states).visits.sum(1).max())
    return [
        Work("jaxai: self-play", whole, (key, start), method.steps * method.search.num_simulations),
        Work("jaxai: alpha-beta, depth 4", minimax, (key, states), steps, "step"),
    ]


def deciding() -> list[Work]:
    """Return a fuzzy module and a tree of depth 10, each for 100,000 agents."""
    module = fuzzy.load(shipped_configs()["raven_weapons"].parent / "fuzzy/rocket_launcher.yaml")
    values, labels = trees_benchmark.examples(0, 100_000)
    tree = trees.fit(values, labels, method="id3", max_depth=trees_benchmark.DEPTH)
    inputs = fuzzy_benchmark.situations(module, 100_000)
    return [
        Work("jaxai: a fuzzy module", fuzzy.evaluate, (module, inputs), 1, "call"),
        Work("jaxai: a tree's prediction", trees.predict, (tree, values), 1, "call"),
    ]


PARTS = {part.__name__: part for part in (puct, leaves, gumbel, uct, cartpole, playing, deciding)}


def row(work: Work) -> list[object]:
    """Count one call."""
    launches, syncs, copied = np.array(h100.count(work.function, *work.args)[0]) / work.units
    return [work.name, work.unit, f"{launches:.1f}", f"{syncs:.2f}", f"{copied / 1e3:,.0f} kB"]


def main() -> None:
    """Print the table."""
    parts = timing.chosen(PARTS)
    jax.config.update("jax_platforms", "cpu")
    timing.print_setting("mctx", "pgx", "gymnax")
    rows = (row(work) for part in parts for work in part())
    timing.print_table(["Work", "For each", "Launches", "Syncs", "Copied"], rows)


if __name__ == "__main__":
    main()
