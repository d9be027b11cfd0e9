"""MCTS on Connect Four, from the empty board, beside OpenSpiel and mctx."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.timing import Contender
from jaxai import envs, search

TREES = 256
UCT_EXPLORATION = 1.4
PUCT_EXPLORATION = 1.25
UCT = {"tree_policy": search.UCB1(UCT_EXPLORATION)}
PUCT = {"tree_policy": search.PUCT(PUCT_EXPLORATION), "evaluator": lambda _: (jnp.ones(7), 0.0)}

# What is compared: a label, one of ours, and the peers that do the same search.
COMPARISONS = [
    ("UCT, 256 x 1,024, against OpenSpiel on one core", "uct_1024", ["openspiel"]),
    ("UCT, one tree x 1,024, against OpenSpiel", "one_tree", ["openspiel"]),
    ("UCT, 256 x 256, against mctx with pgx", "uct_256", ["mctx_uct", "mctx_uct_spread"]),
    ("UCT on the same pgx model, against mctx", "pgx_uct", ["mctx_uct", "mctx_uct_spread"]),
    ("PUCT on the same pgx model, against mctx", "pgx_puct", ["mctx_puct", "mctx_puct_spread"]),
]


def first_states(game: Any, trees: int) -> Any:
    """Return a batch of empty boards."""
    return jax.vmap(game.init)(jax.random.split(jax.random.key(0), trees))


def ours(name: str, game: Any, trees: int, budget: int, options: dict[str, Any]) -> Contender:
    """Call `search.mcts` as a user would, with no `jit` around it."""
    states = first_states(game, trees)

    def run(seed: int) -> jax.Array:
        return search.mcts(game, jax.random.key(seed), states, budget, **options).visits

    devices = min(trees, jax.device_count())
    return Contender(f"jaxai: {name}, {trees} x {budget:,}", trees * budget, run, devices)


def mctx_pair(
    name: str, game: Any, function: peers.Search, budget: int = 256, trees: int = TREES
) -> list[Contender]:
    """Return mctx as it comes, and with its batch split over the devices."""
    states = first_states(game, trees)

    def contender(compiled: peers.Search, devices: int) -> Contender:
        def run(seed: int) -> jax.Array:
            return compiled(jax.random.key(seed), states)

        return Contender(f"mctx: {name}, {trees} x {budget}", trees * budget, run, devices)

    spread = jax.jit(peers.on_all_devices(function))
    return [contender(jax.jit(function), 1), contender(spread, jax.device_count())]


def line_up() -> dict[str, Contender]:
    """Return our searches, and those of the peers that are installed."""
    game = envs.make("connect_four")
    field = {f"uct_{n}": ours("UCT", game, TREES, n, UCT) for n in (256, 1024, 4096)}
    field["one_tree"] = ours("UCT", game, 1, 1024, UCT)
    if timing.installed("pyspiel"):
        run = functools.partial(peers.openspiel_uct, "connect_four", 64, 1024, UCT_EXPLORATION)
        field["openspiel"] = Contender("OpenSpiel C++: UCT, 64 x 1,024", 64 * 1024, run)
    if timing.installed("pgx"):
        import pgx

        model = pgx.make("connect_four")
        field["pgx_uct"] = ours("UCT on pgx", envs.from_pgx(model), TREES, 256, UCT)
        field["pgx_puct"] = ours("PUCT on pgx", envs.from_pgx(model), TREES, 256, PUCT)
        if timing.installed("mctx"):
            uct = peers.mctx_uct(model, 256, UCT_EXPLORATION)
            puct = peers.mctx_puct(model, 256, PUCT_EXPLORATION, PUCT["evaluator"])
            field["mctx_uct"], field["mctx_uct_spread"] = mctx_pair("UCT on pgx", model, uct)
            field["mctx_puct"], field["mctx_puct_spread"] = mctx_pair("PUCT on pgx", model, puct)
    return field


def require_agreement(label: str, mine: np.ndarray, theirs: np.ndarray) -> None:
    """Stop unless each action's mean visits agree to 4 standard errors, or to one visit."""
    error = np.sqrt(np.concatenate([mine, theirs]).var(0) * (1 / len(mine) + 1 / len(theirs)))
    if (abs(mine.mean(0) - theirs.mean(0)) > np.maximum(4 * error, 1)).any():
        raise SystemExit(f"{label}: the searches differ, {mine.mean(0)} and {theirs.mean(0)}")


def node_bytes() -> float:
    """Return the size of a node in a Connect Four UCT tree."""
    game = envs.make("connect_four")
    tree = search.mcts(game, jax.random.key(0), game.parse("start"), 1024, keep_tree=True).tree
    return sum(leaf.nbytes for leaf in jax.tree.leaves(tree)) / len(tree.parent)


def main() -> None:
    """Check the answers, time everything, and print the tables."""
    jaxai.use_all_cores()
    timing.print_setting("mctx", "pgx", "open_spiel")
    field = line_up()
    answers = {name: np.asarray(contender.warm_up(), float) for name, contender in field.items()}
    comparisons = [entry for entry in COMPARISONS if entry[2][0] in field]
    for label, mine, rivals in comparisons:
        for rival in rivals:
            require_agreement(label, answers[mine], answers[rival])
    timing.race(list(field.values()))
    for name in field.keys() - {"openspiel"}:
        field[name].peak_bytes = timing.peak_bytes(field[name].run, 0)

    timing.print_rates(field.values(), "Simulations")
    rows = [
        [label + suffix, f"{field[mine].rate / field[rival].rate:.1f}x"]
        for label, mine, rivals in comparisons
        for rival, suffix in zip(rivals, ["", " split over the devices"], strict=False)
    ]
    growth = field["uct_256"].rate / field["uct_4096"].rate
    rows.append(["Cost of a simulation at a budget of 4,096, against 256", f"{growth:.2f}x"])
    rows.append(["Size of a Connect Four UCT node", f"{node_bytes():.0f} bytes"])
    timing.print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
