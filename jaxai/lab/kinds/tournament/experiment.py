"""Every agent against every other, or each on its own."""

import functools
import itertools
from collections.abc import Sequence
from typing import Annotated, Self

import jax
import numpy as np
import pydantic

from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.roles.role import roles_of
from jaxai.lab.config.agents import AnyAgent, fit_agents
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.settings import Name, OneOrMore, fault
from jaxai.lab.kinds.tournament import by_role, report
from jaxai.lab.play import matches
from jaxai.lab.reports import ratings
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import Experiment, Job, Outcome, estimates_of
from jaxai.search import MCTS

MOST_GAMES = 10_000_000
MOST_AGENTS = 32


class Tournament(Experiment):
    """Agents play each other on shared seeds, with seats swapped, or kept to their roles."""

    environment: AnyEnvironment
    games: Annotated[int, pydantic.Field(ge=2, le=MOST_GAMES)] = 200
    agents: dict[Name, AnyAgent]
    roles: dict[str, OneOrMore[Name]] = {}  # noqa: RUF012
    head_to_head: bool = True
    random_opening: Annotated[int, pydantic.Field(ge=0, le=MOST_GAMES)] = 0
    _players: dict[str, Agent]
    _by_role: by_role.Entrants = pydantic.PrivateAttr(default_factory=dict)

    @property
    def _in_pairs(self) -> bool:
        return self.head_to_head and self.environment.built.num_players > 1

    @pydantic.model_validator(mode="after")
    def _agents_fit_the_game(self) -> Self:
        env = self.environment.built
        if self.roles or len(roles_of(env)) > 1:
            return self._agents_fit_the_roles()
        least = 2 if self._in_pairs else 1
        if not least <= len(self.agents) <= MOST_AGENTS:
            raise fault(f"Name from {least} to {MOST_AGENTS} agents for {env.name}.", "agents")
        if self._in_pairs and self.games % 2:
            raise fault("Give an even number: each seed is played from both sides.", "games")
        self._players = fit_agents(env, self.agents, "agents", role=next(iter(roles_of(env)), None))
        return self

    def _agents_fit_the_roles(self) -> Self:
        if not 1 <= len(self.agents) <= MOST_AGENTS:
            raise fault(f"Name from 1 to {MOST_AGENTS} agents.", "agents")
        if not self.head_to_head:
            raise fault("Roles always play against each other. Remove this key.", "head_to_head")
        self._by_role = by_role.entrants(self.environment.built, self.agents, self.roles)
        return self

    def _with_openings(self, agents: dict[str, Agent]) -> dict[str, Agent]:
        if not self.random_opening:
            return agents
        return {name: matches.RandomOpening(a, self.random_opening) for name, a in agents.items()}

    def run(self, job: Job) -> Outcome:
        env = self.environment.built
        if self._by_role:
            entrants = {role: self._with_openings(own) for role, own in self._by_role.items()}
            return by_role.outcome(job, env, jax.random.key(self.seed), entrants, self.games)
        agents = _sharing_compilations(self._players)
        players = self._with_openings(agents)
        if not self._in_pairs:
            rows = self._play(job, env, players, [(name,) for name in agents])
            standings = sorted(rows, key=lambda row: -(row["mean_return"] or 0))
            summary = {"environment": env.name, "standings": standings}
        else:
            pairs = [(later, earlier) for earlier, later in itertools.combinations(agents, 2)]
            rows = self._play(job, env, players, pairs)
            standings = _standings(list(agents), rows)
            summary = {"environment": env.name, "standings": standings, "pairings": rows}
        job.report("Drawing")
        key = jax.random.key(self.seed)
        sections = [] if job.brief else report.sections(env, key, agents, players, standings, rows)
        warnings = report.warnings(env, standings, rows)
        estimates = estimates_of(
            standings, "{agent}", "score", "rating", "mean_return", returns=env.return_range
        )
        headline = report.headline(env, standings)
        return Outcome(summary, rows, headline, sections, warnings, estimates)

    def _play(
        self,
        job: Job,
        env: Environment,
        agents: dict[str, Agent],
        groups: Sequence[tuple[str, ...]],
    ) -> list[Row]:
        total, key = len(groups) * self.games, jax.random.key(self.seed)
        order, everyone = sorted(agents), list(agents.values())

        def meet(number: int, names: tuple[str, ...]) -> Row:
            done = number * self.games

            def played(games: int) -> None:
                nonlocal done
                done += games
                job.report(" against ".join(names), done, total)

            played(0)
            match = matches.Match(env, key, self.games, everyone, played)
            first, *rival = (agents[name] for name in names)
            result = match.duel(first, *rival) if rival else match.solo(first)
            return dict(zip(("agent", "opponent"), names, strict=False)) | result

        def checkpoint(names: tuple[str, ...]) -> str:
            return "-".join(["match", *(str(order.index(name)) for name in names)])

        return [
            job.once(checkpoint(names), functools.partial(meet, number, names))
            for number, names in enumerate(groups)
        ]


def _sharing_compilations(agents: dict[str, Agent]) -> dict[str, Agent]:
    """Give searches one capacity, with room for all, so that budgets need no compilation each."""
    searches = {name: agent for name, agent in agents.items() if isinstance(agent, MCTS)}
    open_ended = {n: a for n, a in searches.items() if a.capacity is None and not a.reuse}
    capacity = 1 + max(map(report.budget, open_ended.values()), default=0)
    return agents | {name: agent.replace(capacity=capacity) for name, agent in open_ended.items()}


def _standings(names: list[str], pairings: list[Row]) -> list[Row]:
    def total(name: str, as_agent: str, as_opponent: str) -> int:
        own = sum(row[as_agent] for row in pairings if row["agent"] == name)
        return own + sum(row[as_opponent] for row in pairings if row["opponent"] == name)

    points = np.zeros((len(names), len(names)))
    for row in pairings:
        agent, opponent = names.index(row["agent"]), names.index(row["opponent"])
        points[agent, opponent] = row["wins"] + row["draws"] / 2
        points[opponent, agent] = row["losses"] + row["draws"] / 2
    rated = dict(zip(names, ratings.rate(points).T.round(1).tolist(), strict=True))

    def standing(name: str) -> Row:
        wins, losses = total(name, "wins", "losses"), total(name, "losses", "wins")
        return {
            "agent": name,
            **matches.scored(wins, total(name, "draws", "draws"), losses),
            **dict(zip(("rating", "rating_low", "rating_high"), rated[name], strict=True)),
            "illegal_moves": total(name, "illegal_moves", "opponent_illegal_moves"),
        }

    return sorted(map(standing, names), key=lambda row: -row["score"])
