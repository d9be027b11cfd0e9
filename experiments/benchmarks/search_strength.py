"""How well searches play at equal simulations, on Connect Four, with seats swapped."""

from typing import Any

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.peers import search as peers
from experiments.benchmarks.search import UCT_EXPLORATION, first_states
from jaxai import envs, search
from jaxai.lab.play import matches

SIMULATIONS = 256
GAMES = 2000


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


def main() -> None:
    """Play the matches, and print their scores."""
    jaxai.use_all_cores()
    timing.print_setting("open_spiel")
    game, key = envs.make("connect_four"), jax.random.key(0)
    plain = search.MCTS(SIMULATIONS, search.UCB1(UCT_EXPLORATION))
    results = {
        f"{name} against plain UCT": matches.duel(game, key, agent, plain, GAMES, lambda _: None)
        for name, agent in [
            ("The solver", plain.replace(solver=True)),
            ("Subtree reuse", plain.replace(reuse=True)),
        ]
    }
    if timing.installed("pyspiel"):
        alike = plain.replace(final_choice=search.most_visits)
        results["Plain UCT against OpenSpiel's"] = against_openspiel(game, plain)
        results["The same, choosing by visits as OpenSpiel does"] = against_openspiel(game, alike)
    rows = [
        [name, r["games"], f"{r['score']:.1%}", f"{r['score_low']:.1%} to {r['score_high']:.1%}"]
        for name, r in results.items()
    ]
    timing.print_table([f"At {SIMULATIONS} simulations", "Games", "Score", "95% interval"], rows)


if __name__ == "__main__":
    main()
