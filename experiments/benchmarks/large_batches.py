"""The batch sizes that fill a GPU, beside mctx and gymnax. Name parts to run only those."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxai
from experiments.benchmarks import evolution, timing
from experiments.benchmarks.peers import evolution as evolution_peers
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import (
    PUCT_EXPLORATION,
    UCT,
    UCT_EXPLORATION,
    mctx_pair,
    ours,
    require_agreement,
)
from experiments.benchmarks.search_features import network
from experiments.benchmarks.timing import Contender
from jaxai import envs, evolve, search

SIZES, SIMULATIONS = (256, 4096, 65_536), 128


def _beside_mctx(name: str, options: dict[str, Any], peer: Callable[[Any], peers.Search]) -> None:
    if not (timing.installed("pgx") and timing.installed("mctx")):
        return
    import pgx

    game, field = envs.from_pgx(pgx.make("connect_four")), []
    for size in SIZES:
        pair = [
            ours(name, game, size, SIMULATIONS, options),
            mctx_pair(name, game, peer(game), SIMULATIONS, size)[0],
        ]
        require_agreement(name, *(np.asarray(one.warm_up(), float)[:, -7:] for one in pair))
        field += pair
    timing.race(field)
    timing.print_rates(field, "Simulations")


def bitboards() -> None:
    """Time UCT on the built-in Connect Four."""
    field = [ours("UCT", envs.make("connect_four"), n, SIMULATIONS, UCT) for n in (1, *SIZES)]
    for one in field:
        if (np.asarray(one.warm_up()).sum(1) != SIMULATIONS).any():
            raise SystemExit(f"{one.name}: a search made another number of simulations")
    timing.race(field)
    timing.print_rates(field, "Simulations")


def uct() -> None:
    """Time UCT with a random rollout a leaf, on pgx's Connect Four."""
    _beside_mctx(
        "UCT on pgx", UCT, lambda game: peers.mctx_uct(game.game, SIMULATIONS, UCT_EXPLORATION)
    )


def puct() -> None:
    """Time PUCT on the same, with an 84-64-8 network."""
    _beside_mctx(
        "PUCT with a network",
        {"tree_policy": search.PUCT(PUCT_EXPLORATION), "evaluator": network},
        lambda game: peers.mctx_puct(game.game, SIMULATIONS, PUCT_EXPLORATION, network),
    )


def gumbel() -> None:
    """Time Gumbel search on the same."""
    _beside_mctx(
        "Gumbel with a network",
        {"tree_policy": search.Gumbel(), "evaluator": network},
        lambda game: peers.mctx_gumbel(game, SIMULATIONS, network, 1.0),
    )


def cartpole() -> None:
    """Time networks that each balance for all 500 steps."""
    (env, agent), field = evolution.balancing_agent(), []
    play = jax.jit(lambda key, members: evolve.Play(env).evaluate(key, members).fitness)
    calls = {"jaxai": play}
    if timing.installed("gymnax"):
        peer = evolution_peers.gymnax_returns(False)
        calls["gymnax"] = jax.jit(lambda key, members: peer(key[None], evolution.plain(members)))
    for size in (1024, 16_384, 262_144):
        members = jax.tree.map(functools.partial(_copies, size), agent)
        for name, call in calls.items():
            run = functools.partial(_seeded, call, members)
            field.append(Contender(f"{name}: {size:,} networks", size * 500, run))
            if (np.asarray(field[-1].warm_up()) != 500).any():
                raise SystemExit(f"{name}: some episodes ended early, so the work differs")
    timing.race(field)
    timing.print_rates(field, "CartPole steps")


def _copies(count: int, leaf: Any) -> jax.Array:
    return jnp.repeat(jnp.asarray(leaf)[None], count, 0)


def _seeded(call: Callable[..., Any], members: Any, seed: int) -> Any:
    return call(jax.random.key(seed), members)


PARTS = {part.__name__: part for part in (bitboards, uct, puct, gumbel, cartpole)}

if __name__ == "__main__":
    parts = timing.chosen(PARTS)
    jaxai.use_all_cores()
    timing.print_setting("mctx", "pgx", "gymnax")
    for part in parts:
        part()
