"""Games that aren't tuned for jaxai: rules in plain arrays, and pgx's larger games.

Name parts to run only those.
"""

import functools
import os
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

import jaxai
from experiments.benchmarks import plain_rules, timing
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import (
    UCT,
    UCT_EXPLORATION,
    first_states,
    mctx_pair,
    ours,
    require_agreement,
)
from experiments.benchmarks.timing import Contender
from jaxai import envs, search

TREES, BUDGET, GUMBEL_BUDGET = 64, 256, 64
PGX_GAMES = ("go_9x9", "2048", "backgammon", "chess")

Rows = list[list[str]]


def plain() -> Rows:
    """Time UCT on five spellings of two games, and on the built-in Hex, beside OpenSpiel."""
    side = plain_rules.SIDE
    families = {
        "connect_four": {
            f"Connect Four, lines by {name}": plain_rules.ConnectFour(name)
            for name in ("gather", "product", "convolve2d")
        },
        f"hex(board_size={side})": {
            **{f"Hex, flood by {name}": plain_rules.Hex(name) for name in ("shifts", "convolve2d")},
            "Hex, built in": envs.make("hex", size=side),
        },
    }
    field, pairs = [], []
    for name, games in families.items():
        own = [ours(label, game, TREES, BUDGET, UCT) for label, game in games.items()]
        field += own
        answers = [np.asarray(one.warm_up(), float) for one in own]
        if timing.installed("pyspiel"):
            # The bot spends one simulation on its root.
            run = functools.partial(peers.openspiel_uct, name, TREES, BUDGET + 1, UCT_EXPLORATION)
            field.append(peer := Contender(f"OpenSpiel C++: {name}", TREES * BUDGET, run))
            theirs = peer.warm_up()
            for one, answer in zip(own, answers, strict=True):
                require_agreement(one.name, answer, theirs)
                pairs.append((one, peer))
    timing.race(field)
    timing.print_rates(field, "Simulations")
    return [[f"{one.name}, against OpenSpiel", f"{one.rate / b.rate:.1f}x"] for one, b in pairs]


def lockstep() -> Rows:
    """Time the built-in Connect Four with the CPU kernel and without it."""
    game, field, answers = envs.make("connect_four"), [], []
    states = first_states(game, 256)
    for name, setting in (("the kernel", ""), ("lockstep", "1")):
        jax.clear_caches()
        with mock.patch.dict(os.environ, JAXAI_LOCKSTEP=setting):
            call = jax.jit(lambda key, states: search.mcts(game, key, states, BUDGET, **UCT).visits)
            compiled = call.lower(jax.random.key(0), states).compile()

        def run(seed: int, compiled: Any = compiled) -> jax.Array:
            return compiled(jax.random.key(seed), states)

        field.append(Contender(f"jaxai: {name}", 256 * BUDGET, run, jax.device_count()))
        answers.append(np.asarray(field[-1].warm_up(), float))
    jax.clear_caches()
    require_agreement("Lockstep", *answers)
    timing.race(field)
    timing.print_rates(field, "Simulations")
    return [["Lockstep's time against the kernel's", f"{field[0].rate / field[1].rate:.2f}x"]]


def _uniform(game: Any, state: Any) -> tuple[jax.Array, jax.Array]:
    return jnp.ones(len(game.actions)), jnp.float32(0)


def bare_steps(game: Any, states: Any) -> Contender:
    """Return as many calls of `step` as a search makes, by plain `vmap` on every device."""

    def play(key: jax.Array, states: Any) -> Any:
        def move(states: Any, key: jax.Array) -> tuple[Any, None]:
            keys = jax.random.split(key, len(states.terminated))
            legal = states.legal_action_mask
            turn = (jnp.arange(legal.shape[1]) + jax.random.bits(key) % 1009) * 7919 % 1013
            after = jax.vmap(game.game.step)(states, (legal * (turn + 1)).argmax(1), keys)
            return after, None

        return jax.lax.scan(move, states, jax.random.split(key, GUMBEL_BUDGET))[0]

    call = jax.jit(peers.on_all_devices(play))
    name, work = f"Bare steps: {game.name}", TREES * GUMBEL_BUDGET
    return Contender(
        name, work, lambda seed: call(jax.random.key(seed), states), jax.device_count()
    )


def pgx_games() -> Rows:
    """Time Gumbel search with a constant evaluator, beside mctx and beside the steps alone."""
    if not (timing.installed("pgx") and timing.installed("mctx")):
        return []
    import pgx

    rows = []
    for name in PGX_GAMES:
        game = envs.from_pgx(pgx.make(name))
        evaluator = functools.partial(_uniform, game)
        options = {"tree_policy": search.Gumbel(), "evaluator": evaluator}
        peer = peers.mctx_gumbel(game, GUMBEL_BUDGET, evaluator, 1.0)
        field = [
            ours(f"Gumbel on {name}", game, TREES, GUMBEL_BUDGET, options),
            *mctx_pair(f"Gumbel on {name}", game, peer, GUMBEL_BUDGET, TREES),
            bare_steps(game, first_states(game, TREES)),
        ]
        mine, *theirs, _ = (one.warm_up() for one in field)
        for visits in (mine, *(found[:, 1:] for found in theirs)):
            if (np.asarray(visits).sum(1) != GUMBEL_BUDGET).any():
                raise SystemExit(f"{name}: a search made another number of simulations")
        timing.race(field)
        timing.print_rates(field, "Simulations")
        own, *rivals, bare = (one.rate for one in field)
        rows.append([f"{name}, against the quicker mctx", f"{own / max(rivals):.2f}x"])
        rows.append([f"{name}, time against the bare steps", f"{bare / own:.2f}x"])
    return rows


PARTS = {part.__name__: part for part in (plain, lockstep, pgx_games)}


def main() -> None:
    """Check the answers, time everything, and print the tables."""
    parts = timing.chosen(PARTS)
    jaxai.use_all_cores()
    timing.print_setting("mctx", "pgx", "open_spiel")
    timing.print_table(["Measure", "Result"], [row for part in parts for row in part()])


if __name__ == "__main__":
    main()
