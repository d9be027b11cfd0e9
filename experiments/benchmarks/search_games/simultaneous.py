"""How near decoupled search comes to an equilibrium, and how well it plays."""

import jax
import numpy as np

from experiments.benchmarks import timing
from experiments.benchmarks.search import first_states
from experiments.benchmarks.search_games import simultaneous_rules as rules
from experiments.benchmarks.search_strength import print_scores
from jaxai import RandomAgent, search
from jaxai.lab.play import matches
from jaxai.lab.reports import statistics

TREES, GAMES = 32, 2000
POLICIES = {"Regret matching": search.RegretMatching(), "UCB1": search.UCB1()}


def with_interval(samples: np.ndarray, form: str = ".4f") -> str:
    """Return a mean and its 95% interval as a table's cell."""
    mean, low, high = statistics.mean(np.asarray(samples, float))
    return f"{mean:{form}} ({low:{form}} to {high:{form}})"


def matrix() -> None:
    """Print the largest error of a probability in biased rock-paper-scissors."""
    game, budgets = rules.Matrix(rules.BIASED), (64, 1024, 100_000)
    key, states = jax.random.key(0), first_states(game, TREES)

    def error(policy: object, budget: int) -> str:
        found = search.mcts(game, key, states, budget, tree_policy=policy, capacity=16)
        return with_interval(abs(np.asarray(found.policy) - rules.BIASED_EQUILIBRIUM).max((1, 2)))

    rows = [[name, *(error(one, n) for n in budgets)] for name, one in POLICIES.items()]
    timing.print_table(["Error of the policy", *(f"{n:,} simulations" for n in budgets)], rows)


def goofspiel() -> None:
    """Compare the root's payoffs with exact ones, and play the tree policies against each other."""
    key = jax.random.key(0)
    if timing.installed("pyspiel"):
        game, exact, rows = rules.Goofspiel(4), rules.openspiel_payoffs("descending"), []
        options = {"tree_policy": search.RegretMatching(), "capacity": 2048, "keep_tree": True}
        for budget in (1024, 16_384, 262_144):
            found = jax.device_get(search.mcts(game, key, first_states(game, 8), budget, **options))
            payoffs = found.tree.payoffs[:, 0, :, 0].reshape(-1, 4, 4)
            errors = (
                abs(payoffs - exact).max((1, 2)),
                abs(found.value[:, 0] - rules.game_value(exact)),
            )
            rows.append([f"{budget:,}", *map(with_interval, errors)])
        timing.print_table(["Simulations", "Largest error of 16 payoffs", "Of the value"], rows)
    match = matches.Match(rules.Goofspiel(8), key, GAMES)
    matching, ucb = (search.MCTS(256, policy) for policy in POLICIES.values())
    greedy = ucb.replace(final_choice=search.most_visits)
    results = {
        "UCB1 against regret matching": match.duel(ucb, matching),
        "The same, playing its most visited": match.duel(greedy, matching),
        "UCB1 against random play": match.duel(ucb, RandomAgent()),
        "Regret matching against random play": match.duel(matching, RandomAgent()),
    }
    print_scores("8 cards, 256 simulations", results)
