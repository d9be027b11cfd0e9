"""Evolve a fuzzy module in a game, and rank the champion among rivals."""

import dataclasses
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

import jax
import pydantic

from jaxai import fuzzy
from jaxai.core.agent import Agent
from jaxai.core.errors import InputError
from jaxai.files.agents import load_agent
from jaxai.fuzzy.formats import fll
from jaxai.lab import AnyAgent, Experiment, Job, Outcome, Section
from jaxai.lab.config.agents import fit_agents
from jaxai.lab.config.parts import faults_of
from jaxai.lab.config.settings import Name, fault
from jaxai.lab.kinds.evolution import comparison
from jaxai.lab.kinds.evolution.evolving import CHAMPION
from jaxai.lab.kinds.evolution.experiment import Evolution
from jaxai.lab.kinds.tournament.experiment import MOST_AGENTS, MOST_GAMES, Tournament
from jaxai.lab.kinds.tournament.report import pairings_table
from jaxai.lab.play import matches
from jaxai.studies.fuzzy_evolution import report

EVOLVED = "evolved"


class FuzzyEvolution(Evolution):
    """An `Evolution` whose agent is a tunable module, followed by a `Tournament`."""

    # More generations would outdate the matches that a run has saved.
    changeable = (*Experiment.changeable, "checkpoint_seconds", "ranges")
    replays = False

    agent: AnyAgent
    rivals: Annotated[
        dict[Name, AnyAgent], pydantic.Field(min_length=1, max_length=MOST_AGENTS - 1)
    ]
    games: Annotated[int, pydantic.Field(ge=2, le=MOST_GAMES, multiple_of=2)] = 1000
    ranges: report.Ranges = {}  # noqa: RUF012
    _rivals: dict[str, Agent]

    @pydantic.model_validator(mode="after")
    def _is_a_module_with_rivals(self) -> Self:
        if not isinstance(self.agent.built, fuzzy.Tunable):
            example = "{kind: fuzzy, module: FILE, tune: [input_sets, conclusions]}"
            raise fault(f"Name a fuzzy module and the parts to vary: {example}.", "agent")
        try:
            fll.write(self.agent.built.start, [])
        except InputError as error:
            raise fault(f"The champion is exported as FLL, but {error}", "agent") from None
        if EVOLVED in self.rivals:
            raise fault("That is the champion's name. Choose another.", "rivals", EVOLVED)
        self._rivals = fit_agents(self.environment.built, self.rivals, "rivals")
        for name, (low, high) in self.ranges.items():
            with faults_of("ranges", name):
                self.environment.built.features.index(name)
            if not low < high:
                raise fault("Write it as [low, high], with the lower end first.", "ranges", name)
        return self

    def later_calls(self) -> list[Callable[[], Any]]:
        env, key, module = self.environment.built, jax.random.key(0), self.agent.built.start
        agents = [*self._rivals.values(), module.replace()]
        match = matches.Match(env, key, self.games, agents)
        return [lambda: match.duel(agents[1], agents[0]), lambda: report.replay(env, key, module)]

    def run(self, job: Job) -> Outcome:
        evolved, saved = super().run(job), job.folder.path / CHAMPION
        before, after = self.agent.built.start, load_agent(saved)
        notes = _export(after, job.folder.path)

        own = self.resolved()
        keys = {name: own[name] for name in ("environment", "seed", "games")}
        agents = own["rivals"] | {EVOLVED: {"kind": "saved", "file": str(saved)}}
        ranking = Tournament.model_validate({"kind": "tournament", "agents": agents} | keys)
        ranked = ranking.run(dataclasses.replace(job, brief=True))

        changes = _changed_conclusions(before, after)
        summary = ranked.summary | {"changed_conclusions": changes, "evolution": evolved.summary}
        found = [*evolved.warnings, *ranked.warnings]
        outcome = dataclasses.replace(
            ranked, summary=summary, metrics=evolved.metrics, warnings=found
        )
        if job.brief:
            return outcome
        job.report("Drawing")
        env, pairs = self.environment.built, ranked.summary.get("pairings")
        sections = [
            *([Section("Pairings", [pairings_table(pairs)])] if pairs else []),
            report.replay(env, jax.random.key(self.seed), after),
            Section("Evolution", [evolved.headline]),
            *(one for one in evolved.sections if one.title != comparison.TITLE),
            report.surfaces(env.features, before, after, self.ranges),
            report.rules(before, after, changes, notes),
        ]
        return dataclasses.replace(outcome, sections=sections)


def _export(module: fuzzy.Module, folder: Path) -> list[str]:
    """Write the module as FLL, and return what the format made of it."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        fuzzy.save(module, folder / report.EXPORTED, overwrite=True)
    return [str(note.message).partition(f"{report.EXPORTED}: ")[2] for note in caught]


def _changed_conclusions(before: fuzzy.Module, after: fuzzy.Module) -> list[dict[str, str]]:
    return [
        {"condition": str(old.condition), "before": str(was), "after": str(now)}
        for old, new in zip(before.rules, after.rules, strict=True)
        for was, now in zip(old.conclusions, new.conclusions, strict=True)
        if was != now
    ]
