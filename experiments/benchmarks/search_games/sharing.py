"""What RAVE and graph search cost, and what they gain against a plain tree."""

import jax
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.search import ours
from experiments.benchmarks.search_games.simultaneous import with_interval
from experiments.benchmarks.search_games.simultaneous_rules import Goofspiel
from experiments.benchmarks.search_strength import print_scores
from jaxai import envs, search
from jaxai.lab.play import matches

SIMULATIONS, TREES = 1024, 64
GRAPH, RAVE = {"transpositions": True}, {"tree_policy": search.RAVE()}


def _raced(field: list[timing.Contender]) -> list[timing.Contender]:
    for one in field:
        one.warm_up()
    timing.race(field)
    return field


def speed() -> None:
    """Time each option at two budgets, to show that a simulation's cost stays flat."""
    connect_four, hexes, bids = envs.make("connect_four"), envs.make("hex", size=7), Goofspiel(8)
    searches = [
        ("UCT on Connect Four", connect_four, {}),
        ("the same as a graph", connect_four, GRAPH),
        ("UCT on Hex", hexes, {}),
        ("RAVE on Hex", hexes, RAVE),
        ("decoupled UCB1 on Goofspiel", bids, {}),
        ("regret matching on Goofspiel", bids, {"tree_policy": search.RegretMatching()}),
    ]
    field = [
        ours(name, game, TREES, budget, options)
        for name, game, options in searches
        for budget in (256, 4096)
    ]
    timing.print_rates(_raced(field), "Simulations")


def _against_a_tree(name: str, game: object, options: dict[str, object], games: int) -> None:
    """Play at equal simulations, and with the budget that takes the tree as long."""
    own, plain = _raced([ours(name, game, TREES, SIMULATIONS, one) for one in (options, {})])
    more = round(SIMULATIONS * plain.rate / own.rate)
    match, agent = (
        matches.Match(game, jax.random.key(0), games),
        search.MCTS(SIMULATIONS, **options),
    )
    results = {
        f"Against UCT with {budget:,}": match.duel(agent, search.MCTS(budget))
        for budget in (SIMULATIONS, more)
    }
    print_scores(f"{name}, with {SIMULATIONS:,} simulations", results)


def rave() -> None:
    """Play RAVE against plain UCT."""
    _against_a_tree("RAVE on Hex 7 x 7", envs.make("hex", size=7), RAVE, 400)


def graphs() -> None:
    """Play graph search against tree search."""
    _against_a_tree("A graph on Connect Four", envs.make("connect_four"), GRAPH, 2000)
    _against_a_tree("A graph on Hex 4 x 4", envs.make("hex", size=4), GRAPH, 2000)


def convergence() -> None:
    """Print the error of the value after each opening move of tic-tac-toe, with 4 keys each."""
    game, key, budgets = envs.make("tic_tac_toe"), jax.random.key(0), (1000, 30_000, 1_000_000)
    states = envs.stack([game.parse(move) for move in game.actions * 4])
    exact = np.asarray(search.value_iteration(game).look_up(game, key, states).value)

    def error(budget: int, options: dict[str, object]) -> str:
        found = search.mcts(game, key, states, budget, capacity=65_536, **options)
        return with_interval(abs(np.asarray(found.value) - exact))

    rows = [
        [name, *(error(budget, options) for budget in budgets)]
        for name, options in [("Graph", GRAPH), ("Tree", {})]
    ]
    timing.print_table(["Error of the value", *(f"{n:,} simulations" for n in budgets)], rows)
