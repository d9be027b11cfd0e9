"""The tables and figures of a tournament."""

from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxai import plots, search
from jaxai.core import pytrees
from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment
from jaxai.core.episode import alternating
from jaxai.core.notation import move_names
from jaxai.core.rollout import rollout
from jaxai.lab.play.matches import RECORD_COLUMNS, RETURN_COLUMNS, record_cells, return_cells
from jaxai.lab.reports.blocks import Listing, Picture, Section, Table
from jaxai.lab.reports.statistics import Row, interval
from jaxai.plots import scores
from jaxai.plots.search import running_values
from jaxai.search.planner import plan_batch

_MOST_DRAWN_SIMULATIONS = 100_000
MOST_REPLAYED_STEPS = 10_000
_STARTS_CONSIDERED = 16


def headline(env: Environment, standings: list[Row]) -> Table:
    """Return the agents, the best first."""
    if not _in_pairs(standings):
        columns = ["Agent", "Episodes", *RETURN_COLUMNS]
        rows = [[row["agent"], f"{row['games']:,}", *return_cells(row)] for row in standings]
        return Table(columns, rows, f"{env.name}. Every agent plays the same seeds.")
    columns = ["Agent", *RECORD_COLUMNS, "Rating"]
    rows = [[row["agent"], *record_cells(row), _rating_cell(row)] for row in standings]
    caption = f"{env.name}, over all opponents. A win scores 1 and a draw a half."
    return Table(columns, rows, caption)


def sections(
    env: Environment,
    key: PRNGKeyArray,
    agents: dict[str, Agent],
    players: dict[str, Agent],
    standings: list[Row],
    rows: list[Row],
) -> list[Section]:
    """Return the report below its headline. `players` are the agents with any random opening."""
    ranked = [row["agent"] for row in standings]
    if not _in_pairs(standings):
        estimates = {row["agent"]: interval(row, "mean_return") for row in standings}
        figure = scores.intervals(estimates, "Mean return")
        found = [Section("Returns", [Picture(figure, "Means, with 95% intervals.")])]
    else:
        found = [*_budgets(agents, rows), _ratings(standings), _pairings(ranked, rows)]
    found.append(_example_game(env, key, players, ranked[: 1 + _in_pairs(standings)]))
    # The best agent of each kind shows how it thinks.
    for kind, explain in ((search.MCTS, _search_tree), (search.Hindsight, _running_values)):
        if name := next((name for name in ranked if isinstance(agents[name], kind)), None):
            found.append(explain(env, key, name, agents[name]))
    return found


def _in_pairs(standings: list[Row]) -> bool:
    return "score" in standings[0]


def _rating_cell(row: Row) -> str:
    return f"{row['rating']:+.0f} ± {row['rating_high'] - row['rating']:.0f}"


def _ratings(standings: list[Row]) -> Section:
    figure = scores.intervals({row["agent"]: interval(row, "rating") for row in standings}, "Elo")
    caption = (
        "Ratings with 95% intervals. Their mean is 0, and a lead of 200 points stands for a score "
        "of 76%. One scale can't show agents that beat each other in a circle: see the pairings."
    )
    return Section("Ratings", [Picture(figure, caption)])


def budget(agent: search.MCTS) -> int:
    """Return how many simulations a search may run."""
    assert agent.num_simulations is not None
    return int(agent.num_simulations)


def _scores_by_pair(rows: list[Row]) -> dict[tuple[str, str], scores.Estimate]:
    found = {}
    for row in rows:
        score, low, high = found[row["agent"], row["opponent"]] = interval(row, "score")
        found[row["opponent"], row["agent"]] = 1 - score, 1 - high, 1 - low
    return found


def warnings(env: Environment, standings: list[Row], rows: list[Row]) -> list[str]:
    """Return a sentence on each thing that makes the results less than they seem."""
    notes = [
        f"{row['agent']} chose {row['illegal_moves']:,} illegal actions, which were replaced."
        for row in standings
        if row["illegal_moves"]
    ]
    notes += [
        f"Every seed gave the same game between {row['agent']} and {row['opponent']}, so the "
        "intervals claim too much. Set random_opening to vary the games."
        for row in rows
        if row.get("all_alike")
    ]
    if cut_off := sum(row["cut_off"] for row in rows):
        notes.append(
            f"{cut_off:,} games were cut off at {env.max_steps:,} steps, and scored there."
        )
    return notes


def _pairings(ranked: list[str], rows: list[Row]) -> Section:
    known = _scores_by_pair(rows)
    grid = np.array([[known.get((a, b), (np.nan,))[0] for b in ranked] for a in ranked])
    picture = Picture(scores.cross_table(ranked, grid), "Each row's score against each column.")
    return Section("Pairings", [picture, pairings_table(rows)])


def pairings_table(rows: list[Row]) -> Table:
    """Return how each agent fared against each other."""
    cells = [[row["agent"], row["opponent"], *record_cells(row)] for row in rows]
    caption = "Each seed is played twice, with seats swapped. The intervals are Wilson's."
    return Table(["Agent", "Opponent", *RECORD_COLUMNS], cells, caption, labels=2)


def _budgets(agents: dict[str, Agent], rows: list[Row]) -> list[Section]:
    """Plot score against budget, where the searches differ in their budgets alone."""
    searches = {name: agent for name, agent in agents.items() if isinstance(agent, search.MCTS)}
    budgets = {name: budget(agent) for name, agent in searches.items()}
    rest = [agent.replace(num_simulations=0) for agent in searches.values()]
    alike = all(
        pytrees.same_structure(one, rest[0])
        and jax.tree.all(jax.tree.map(np.array_equal, one, rest[0]))
        for one in rest
    )
    if len(set(budgets.values()) - {0}) != len(budgets) or len(budgets) < 2 or not alike:
        return []
    known = _scores_by_pair(rows)
    lines = {
        f"against {rival}": np.array(
            sorted((budgets[name], *known[name, rival]) for name in budgets if name != rival)
        ).T
        for rival in agents
    }
    figure = scores.curves(lines, "Simulations a move", "Score", xscale="log")
    scores.mark_ticks(figure, budgets.values())
    scores.show_shares(figure)
    caption = "The search's score against each opponent as its budget rises, with 95% intervals."
    return [Section("Score against the number of simulations", [Picture(figure, caption)])]


def _example_game(
    env: Environment, key: PRNGKeyArray, agents: dict[str, Agent], best: list[str]
) -> Section:
    names = alternating(env, best[0], best[-1])
    seats, limit = [agents[name] for name in names], min(env.max_steps, MOST_REPLAYED_STEPS)
    game = rollout(env, key, seats, 1, max_steps=limit, trace=True)
    who = f"{best[0]} plays"
    if len(best) > 1:
        who = f"{best[0]} has the even seats, counting from 0, and {best[1]} the odd ones"
    return Section("A game", [f"The first seed: {who}.", plots.replay(env, game, names=names)])


def _search_tree(env: Environment, key: PRNGKeyArray, name: str, agent: Any) -> Section:
    simulations = min(budget(agent), _MOST_DRAWN_SIMULATIONS)
    capacity = min(agent.capacity or simulations + 1, simulations + 1)
    limits = {"num_simulations": simulations, "capacity": capacity, "seconds": None}
    kept = agent.replace(**limits, reuse=False, keep_tree=True)
    start = rollout(env, key, RandomAgent(), 1, max_steps=0).final_states
    trees: Any = plan_batch(env, key, start, kept).tree
    first = (0,) * trees.size.ndim  # players who plan alone have a tree each
    tree = jax.tree.map(lambda leaf: leaf[first], trees)
    caption = f"A search by {name} from that game's start. Larger nodes were visited more."
    picture = Picture(plots.search_tree(env, tree), caption)
    return Section("A search tree", [picture, Listing(tree.draw(env, depth=1))])


def _running_values(env: Environment, key: PRNGKeyArray, name: str, agent: Any) -> Section:
    starts = rollout(env, key, RandomAgent(), _STARTS_CONSIDERED, max_steps=0).final_states
    results = jax.device_get(plan_batch(env, key, starts, agent))
    row = int(np.ma.masked_array(results.values, results.visits == 0).std(1).argmax())
    start = jax.tree.map(lambda leaf: leaf[row], starts)
    text = (
        f"Of the first {_STARTS_CONSIDERED} seeds' starts, this is the one where the choice "
        f"matters most. {name} plays {move_names(env, start)[results.action[row]]}."
    )
    position = Listing(env.draw(start))
    caption = "Each action's mean over the worlds that have been sampled and solved so far."
    picture = Picture(running_values(env, results.samples[row]), caption)
    return Section("Hindsight, world by world", [text, position, picture])
