"""How well searches play Connect Four. Name parts to run only those."""

import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.gpu_counts import h100
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import UCT_EXPLORATION, first_states
from experiments.benchmarks.timing import Contender
from jaxai import envs, learn, search
from jaxai.core.execution import devices
from jaxai.lab.play import matches

SIMULATIONS = 256
GAMES = 2000
SOLVED_SETS, SOLVED_SIMULATIONS = ("L3_R1", "L2_R1", "L2_R2", "L1_R3"), 600
NETWORKS, TRAINING_ITERATIONS = [(128, 128), (1024, 1024), (512, 512, 512)], 12
LEAVES, SECONDS_A_MOVE, TIMED_GAMES = 16, 0.008, 400


def against_openspiel(game: Any, agent: search.MCTS) -> dict[str, Any]:
    """Play all the games at once. The bot gets one more simulation, which goes on its root."""
    peer, bot = peers.openspiel_bot("connect_four", SIMULATIONS + 1, UCT_EXPLORATION, 0)
    boards = [peer.new_initial_state() for _ in range(GAMES)]
    states, step = first_states(game, len(boards)), jax.jit(jax.vmap(game.step))
    parts = {"tree_policy": agent.tree_policy, "final_choice": agent.final_choice}
    for key in jax.random.split(jax.random.key(0), game.max_steps):
        found = search.mcts(game, key, states, SIMULATIONS, **parts)
        actions = np.maximum(np.asarray(found.action), 0)
        for number, board in enumerate(boards):
            if not board.is_terminal():
                if board.current_player() != number % 2:
                    actions[number] = bot.step(board)
                board.apply_action(actions[number])
        states, _ = step(states, actions)
    returns = [board.returns()[number % 2] for number, board in enumerate(boards)]
    return matches.scored(returns.count(1), returns.count(0), returns.count(-1))


def equal_simulations() -> None:
    """Play matches with seats swapped, and print their scores."""
    game, key = envs.make("connect_four"), jax.random.key(0)
    plain = search.MCTS(SIMULATIONS, search.UCB1(UCT_EXPLORATION))
    results = {
        f"{name} against plain UCT": matches.Match(game, key, GAMES).duel(agent, plain)
        for name, agent in [
            ("The solver", plain.replace(solver=True)),
            ("Subtree reuse", plain.replace(reuse=True)),
            (f"{LEAVES} leaves a round", plain.replace(leaves=LEAVES)),
        ]
    }
    if timing.installed("pyspiel"):
        alike = plain.replace(final_choice=search.most_visits)
        results["Plain UCT against OpenSpiel's"] = against_openspiel(game, plain)
        results["The same, choosing by visits as OpenSpiel does"] = against_openspiel(game, alike)
    print_scores(f"At {SIMULATIONS} simulations", results)


def print_scores(title: str, results: dict[str, Any]) -> None:
    """Print a table of duels."""
    rows = [
        [name, r["games"], f"{r['score']:.1%}", f"{r['score_low']:.1%} to {r['score_high']:.1%}"]
        for name, r in results.items()
    ]
    timing.print_table([title, "Games", "Score", "95% interval"], rows)


def solved_positions(sets: tuple[str, ...]) -> tuple[Any, np.ndarray] | None:
    """Return the states of some sets, and which moves give away a win or a draw, by set."""
    if not (folder := os.environ.get("JAXAI_TEST_DATA")):
        print("JAXAI_TEST_DATA isn't set, so the solved positions are left out.\n")
        return None
    game, files = envs.make("connect_four"), Path(folder, "connect_four")
    texts = [(files / f"per_move_{name}.txt").read_text() for name in sets]
    lines = [line.split() for text in texts for line in text.splitlines()]
    results = np.sign([[-99 if cell == "x" else int(cell) for cell in line[2:]] for line in lines])
    wrong = results < results.max(1, keepdims=True)
    return envs.stack([game.parse(line[0]) for line in lines]), wrong.reshape(len(sets), -1, 7)


def solved() -> None:
    """Print the share of solved positions in which UCT gives away a win or a draw."""
    if not (positions := solved_positions(SOLVED_SETS)):
        return
    game, (states, wrong) = envs.make("connect_four"), positions

    def mistakes(name: str) -> list[str]:
        keys = jax.random.split(jax.random.key(0), 3)
        moves = np.array(
            [search.mcts(game, key, states, SOLVED_SIMULATIONS).action for key in keys]
        )
        shares = np.take_along_axis(wrong, moves.T.reshape(len(wrong), -1, 3), 2).mean((1, 2))
        return [name, *(f"{share:.1%}" for share in shares)]

    rows = [mistakes("As it runs here")]
    if devices.on_cpu():
        with h100.gpu_form():
            rows.append(mistakes("In its form for a GPU"))
    timing.print_table([f"Mistakes at {SOLVED_SIMULATIONS} simulations", *SOLVED_SETS], rows)


def leaves() -> None:
    """Time one tree at 1 and at 16 leaves a round, and let the two play at equal time."""
    game, key, rows = envs.make("connect_four"), jax.random.key(0), []
    state = game.parse("44")
    for hidden in NETWORKS:
        method = learn.SelfPlay(hidden=hidden, parallel_games=256)
        training = method.init(game, key)
        for _ in range(TRAINING_ITERATIONS * (hidden == NETWORKS[-1])):
            training, _ = method.step(game, key, training)
        options = {
            "tree_policy": search.PUCT(),
            "evaluator": jax.device_put(jax.device_get(training.evaluator)),
        }

        def contender(count: int, options: dict[str, Any] = options) -> Contender:
            def run(seed: int) -> Any:
                return search.mcts(game, jax.random.key(seed), state, 512, leaves=count, **options)

            return Contender(f"{count} a round", 512, run)

        pair = [contender(1), contender(LEAVES)]
        for one in pair:
            one.warm_up()
        timing.race(pair)
        rates = [f"{one.rate:,.0f}" for one in pair]
        rows.append([" x ".join(map(str, hidden)), *rates, f"{pair[1].rate / pair[0].rate:.1f}x"])
    timing.print_table(
        ["Hidden layers", "Simulations/s, 1 leaf", f"{LEAVES} leaves", "Ratio"], rows
    )

    few, many = (round(one.rate * SECONDS_A_MOVE) for one in pair)
    agents = search.MCTS(many, leaves=LEAVES, **options), search.MCTS(few, **options)
    duel = matches.Match(game, key, TIMED_GAMES).duel(
        *(matches.RandomOpening(a, 2) for a in agents)
    )
    name = f"{many} simulations at {LEAVES} leaves, against {few} at 1"
    print_scores(f"The last network, at {SECONDS_A_MOVE * 1000:.0f} ms a move", {name: duel})


PARTS = {part.__name__: part for part in (equal_simulations, solved, leaves)}


def main() -> None:
    """Print each part's tables."""
    parts = timing.chosen(PARTS)
    jaxai.use_all_cores()
    timing.print_setting("open_spiel")
    for part in parts:
        part()


if __name__ == "__main__":
    main()
