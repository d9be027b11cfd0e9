"""A tournament in a game with roles: each role's agents against all those of the others."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import PRNGKeyArray

from jaxai import plots
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.roles.role import role_named, roles_of, seat_roles
from jaxai.core.roles.seating import by_seat, in_role
from jaxai.core.rollout import rollout
from jaxai.lab.config.agents.base import fit_agents, fitted
from jaxai.lab.config.parts import Part, faults_of
from jaxai.lab.config.settings import fault
from jaxai.lab.kinds.tournament import report
from jaxai.lab.play import matches
from jaxai.lab.reports import statistics
from jaxai.lab.reports.blocks import Picture, Section, Table
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import Job, Outcome, estimates_of
from jaxai.plots import scores

Entrants = dict[str, dict[str, Agent]]  # by role, then by name

MOST_LINEUPS = 1024

_RETURN = ("mean_return", "mean_return_low", "mean_return_high")


def entrants(
    env: Environment, parts: Mapping[str, Part], roles: Mapping[str, Sequence[str]]
) -> Entrants:
    """Return the agents that a config lists for each role, or by default all that fit it."""
    for role, names in roles.items():
        with faults_of("roles", role):
            role_named(env, role)
            require_known("There is no agent", parts, *names)
    found: Entrants = {}
    causes: dict[str, list[str]] = {name: [] for name in parts}
    listed = {name for names in roles.values() for name in names}
    for role in roles_of(env):
        own = {name: parts[name] for name in roles.get(role, ())}
        found[role] = fit_agents(env, own, "agents", role=role)
        for name in () if role in roles else (name for name in parts if name not in listed):
            try:
                found[role][name] = fitted(env, parts[name], role)
            except InputError as error:
                causes[name].append(f"As the {role}: {error}")
    for name in (name for name in parts if not any(name in own for own in found.values())):
        why = " ".join(causes[name]) or "List it under `roles`, or remove it."
        raise fault(f"It has no role. {why}", "agents", name)
    for role in (role for role, own in found.items() if not own):
        raise fault(f"No agent plays the role {quote(role)}. Add one, such as random.", "agents")
    if (count := math.prod(map(len, found.values()))) > MOST_LINEUPS:
        raise fault(f"They make {count:,} line-ups, over {MOST_LINEUPS:,}. Use fewer.", "agents")
    return found


def outcome(job: Job, env: Environment, key: PRNGKeyArray, agents: Entrants, games: int) -> Outcome:
    """Play every line-up on the same seeds."""
    roles = roles_of(env)
    placed = {r: {n: in_role(a, roles[r]) for n, a in own.items()} for r, own in agents.items()}
    everyone = [agent for own in placed.values() for agent in own.values()]
    lineups = [
        dict(zip(roles, names, strict=True)) for names in itertools.product(*agents.values())
    ]

    def meet(number: int, lineup: dict[str, str]) -> list[Row]:
        job.report(" against ".join(lineup.values()), number, len(lineups))
        seats = by_seat(env, {role: placed[role][name] for role, name in lineup.items()})
        played = matches.Match(env, key, games, everyone).play_seats(seats, games)
        return [_row(env, lineup, role, played) for role in roles]

    rows = [
        row
        for number, lineup in enumerate(lineups)
        for row in job.once(f"lineup-{number}", functools.partial(meet, number, lineup))
    ]
    standings = [
        standing
        for role, own in agents.items()
        for standing in sorted(
            (_standing(role, name, rows) for name in own), key=lambda row: -row["mean_return"]
        )
    ]
    job.report("Drawing")
    sections = [] if job.brief else _sections(env, key, agents, standings, rows)
    caption = f"{env.name}. Each agent keeps to its role, and meets all the others' agents."
    cells = [[row["role"], row["agent"], *matches.return_cells(row)] for row in standings]
    headline = Table(["Role", "Agent", *matches.RETURN_COLUMNS], cells, caption, labels=2)
    summary = {"environment": env.name, "standings": standings, "pairings": rows}
    estimates = estimates_of(standings, "{role}: {agent}", "mean_return", returns=env.return_range)
    warnings = report.warnings(env, standings, rows[:: len(roles)])
    return Outcome(summary, rows, headline, sections, warnings, estimates)


def _row(env: Environment, lineup: dict[str, str], role: str, games: matches.Games) -> Row:
    seats = role_named(env, role).seats
    returns = games.returns[:, seats].mean(1, dtype=float)
    return {
        "role": role,
        "agent": lineup[role],
        "opponent": " and ".join(name for other, name in lineup.items() if other != role),
        "games": len(returns),
        **statistics.mean_columns("mean_return", returns, env.return_range),
        "mean_length": float(games.lengths.mean()),
        "cut_off": int((~games.finished).sum()),
        "all_alike": bool(games.like_the_first.all()),
        "illegal_moves": int(games.illegal_moves[:, seats].sum()),
    }


def _standing(role: str, name: str, rows: list[Row]) -> Row:
    """The line-ups share seeds, so the mean of their intervals is as narrow as one can claim."""
    own = [row for row in rows if (row["role"], row["agent"]) == (role, name)]
    means = np.mean([statistics.interval(row, "mean_return") for row in own], 0).tolist()
    totals = {count: sum(row[count] for row in own) for count in ("games", "illegal_moves")}
    return {"role": role, "agent": name} | dict(zip(_RETURN, means, strict=True)) | totals


def _sections(
    env: Environment, key: PRNGKeyArray, agents: Entrants, standings: list[Row], rows: list[Row]
) -> list[Section]:
    blocks: list[Any] = []
    for role, own in agents.items():
        found = [[r for r in rows if (r["role"], r["agent"]) == (role, name)] for name in own]
        returns = np.array([[row["mean_return"] for row in line] for line in found], float)
        others = " and ".join(other for other in agents if other != role)
        columns = [row["opponent"] for row in found[0]]
        figure = scores.return_table(list(own), columns, returns, role, others)
        blocks.append(Picture(figure, f"The mean return of each {role} against each {others}."))
    cells = [[r["role"], r["agent"], r["opponent"], *matches.return_cells(r)] for r in rows]
    caption = "Every line-up plays the same seeds."
    blocks.append(Table(["Role", "Agent", "Against", *matches.RETURN_COLUMNS], cells, caption, 3))
    best = {row["role"]: row["agent"] for row in reversed(standings)}
    players = {role: agents[role][name] for role, name in best.items()}
    limit = min(env.max_steps, report.MOST_REPLAYED_STEPS)
    game = rollout(env, key, players, 1, max_steps=limit, trace=True)
    who = " and ".join(f"{best[role]} as the {role}" for role in agents)
    replay = plots.replay(env, game, names=[role.name for role in seat_roles(env)])
    return [
        Section("Role against role", blocks),
        Section("A game", [f"The first seed: {who}.", replay]),
    ]
