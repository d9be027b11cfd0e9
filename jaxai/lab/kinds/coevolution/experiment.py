"""Evolve a population for each role of a game, each against the others."""

import dataclasses
import functools
from typing import Annotated, Any, Self

import jax
import numpy as np
import pydantic

from jaxai import evolve
from jaxai.core import pytrees
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.errors import require_known
from jaxai.core.execution import compiling, placement, prng
from jaxai.core.roles.role import roles_of
from jaxai.evolve.coevolution import generation
from jaxai.evolve.coevolution.generation import Contest
from jaxai.evolve.coevolution.lineups import populations_of
from jaxai.evolve.coevolution.loop import MOST_IN_HALL, Coevolved, begun, contest_of
from jaxai.evolve.elites import rows_of
from jaxai.evolve.space import with_codings
from jaxai.files.agents import describe, save_agent
from jaxai.files.checkpoints import Checkpoint, Checkpoints
from jaxai.files.text import make_folder
from jaxai.lab.config.agents import AnyAgent
from jaxai.lab.config.agents.base import default_kind, fitted, game_for
from jaxai.lab.config.agents.evolved import with_weights
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.parts import faults_of
from jaxai.lab.config.settings import Count, Settings, fault
from jaxai.lab.kinds.coevolution import report
from jaxai.lab.kinds.evolution.experiment import (
    MOST_ROWS,
    MOST_SEEDS,
    Bound,
    Episodes,
    with_infinities,
)
from jaxai.lab.kinds.evolution.strategies import AnyStrategy
from jaxai.lab.runs.experiment import Experiment, Job, Outcome
from jaxai.lab.runs.folder import RunFolder

_CHAMPIONS = "champions/"  # before the number of a leaf, among a checkpoint's tables


class Population(Settings):
    """One role's keys. It takes the experiment's `agent` and `strategy` unless it has its own."""

    agent: AnyAgent | None = None
    strategy: AnyStrategy | None = None
    bounds: dict[str, tuple[Bound, Bound]] = {}  # noqa: RUF012
    frozen: list[str] = []  # noqa: RUF012

    def limits(self) -> tuple[dict[str, tuple[float, float]], list[str]]:
        """Return the bounds and the frozen paths, as `evolve.Space` takes them."""
        return with_infinities(self.bounds), self.frozen


class Coevolution(Experiment):
    """The keys are those of `evolve.coevolve`. Champions are saved as `champions/ROLE-SEED`."""

    changeable = (*Experiment.changeable, "generations", "test_episodes", "checkpoint_seconds")

    environment: AnyEnvironment
    agent: AnyAgent = default_kind("mlp")
    strategy: AnyStrategy = default_kind("open_es")
    roles: dict[str, Population] = {}  # noqa: RUF012
    generations: pydantic.NonNegativeInt = 50
    seeds: Annotated[int, pydantic.Field(ge=1, le=MOST_SEEDS)] = 1
    episodes: Episodes = 8
    hall_of_fame: Annotated[int, pydantic.Field(ge=0, le=MOST_IN_HALL)] = 32
    test_episodes: Episodes = 8
    max_steps: Count | None = None
    checkpoint_seconds: pydantic.NonNegativeFloat = 5.0

    _contest: Contest
    _starts: dict[str, tuple[Environment, Agent]]

    @pydantic.model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.seeds * (self.generations + 1) > MOST_ROWS:
            message = f"Seeds times generations may be at most {MOST_ROWS:,}. Use fewer."
            raise fault(message, "generations")
        env, key = self.environment.built, jax.random.key(0)
        with faults_of("roles"):
            require_known(f"{env.name} has no role", populations_of(env), *self.roles)
        own = {name: self.roles.get(name, Population()) for name in populations_of(env)}
        with faults_of("environment"):
            strategies = {n: (one.strategy or self.strategy).built for n, one in own.items()}
            sizes = (self.episodes, self.hall_of_fame, self.max_steps)
            self._contest = contest_of(env, strategies, *sizes)
        self._starts, spaces = {}, {}
        for name, one in own.items():
            if not name.replace("_", "a").replace("-", "a").replace(" ", "a").isalnum():
                raise fault("Its roles name files, so use letters, digits, _ and -.", "environment")
            role = name if roles_of(env) else None
            with faults_of(*("roles", name) * bool(one.agent), "agent"):
                agent = fitted(env, one.agent or self.agent, role)
                game = game_for(agent, env, role)
                describe(made := with_weights(game, key, agent))
                evolve.Space.of(made)
            with faults_of("roles", name):
                spaces[name] = evolve.Space.of(made, *one.limits())
            self._starts[name] = game, with_codings(agent, *one.limits())
        with faults_of("strategy"):
            generation.require_room(self._contest, key, spaces, self.seeds)
        return self

    def conflict(self, folder: RunFolder, saved: dict[str, Any]) -> str | None:
        done = max(folder.checkpoints("generation").numbers(), default=0)
        if self.generations < done:
            return f"it has reached generation {done}, and generations is now {self.generations}"
        return None

    def run(self, job: Job) -> Outcome:
        job.report("Compiling")
        checkpoints = job.folder.checkpoints("generation", self.checkpoint_seconds)
        run = _resumed(self._begun(), checkpoints)
        if run.generation < self.generations:
            compiling.ahead(run._advanced, functools.partial(self._rehearse_matrix, run))
        try:
            while run.generation < self.generations:
                run = run._advanced()
                job.report(f"Generation {run.generation}", run.generation, self.generations)
                if checkpoints.is_due:
                    _save(run, checkpoints, job)
        finally:
            if run.generation >= 0:
                _save(run, checkpoints, job)
        job.report("Playing the champions against each other")
        games = {name: game for name, (game, _) in self._starts.items()}
        found = report.outcome(run, games, self.test_episodes, job)
        return dataclasses.replace(found, warnings=[*checkpoints.warnings(), *found.warnings])

    def _begun(self) -> Coevolved:
        def spaces(key: jax.Array) -> dict[str, evolve.Space]:
            found = {}
            for number, (name, (game, agent)) in enumerate(sorted(self._starts.items())):
                made = with_weights(game, prng.subkey(key, number), agent)
                found[name] = evolve.Space.of(made, *self.roles.get(name, Population()).limits())
            return found

        keys = prng.item_keys(jax.random.key(self.seed), self.seeds)
        return begun(self._contest, keys, jax.jit(functools.partial(jax.lax.map, spaces))(keys))

    def _rehearse_matrix(self, run: Coevolved) -> None:
        """Make the call that the report will make, with the starting agents as champions."""
        count = self.generations + 1
        starts = {name: lineage.champion for name, lineage in run._lineages.items()}
        champions = jax.tree.map(
            lambda a: np.broadcast_to(np.asarray(a)[:, None], (len(a), count, *a.shape[1:])), starts
        )
        ended = dataclasses.replace(run, _parts=((champions, {}),), _count=count)
        ended.matrix(episodes=self.test_episodes)


def _save(run: Coevolved, checkpoints: Checkpoints, job: Job) -> None:
    champions, history = run._record
    leaves = {f"{_CHAMPIONS}{n}": leaf for n, leaf in enumerate(jax.tree.leaves(champions))}
    checkpoints.save(Checkpoint(run.generation, jax.device_get(run._lineages), history | leaves))
    folder = make_folder(job.path / "champions")
    for name, agents in champions.items():
        for seed in range(len(run._keys)):
            path = folder / f"{name}-{seed}.safetensors"
            save_agent(rows_of(agents, (seed, -1)), path, overwrite=True)


def _resumed(start: Coevolved, checkpoints: Checkpoints) -> Coevolved:
    if (saved := checkpoints.latest(start._lineages)) is None:
        return start
    like: Any = jax.tree.structure({name: lineage.champion for name, lineage in saved.tree.items()})
    history = dict(saved.tables)
    champions = like.unflatten([history.pop(f"{_CHAMPIONS}{n}") for n in range(like.num_leaves)])
    lineages = placement.everywhere(jax.device_put(pytrees.strongly_typed(saved.tree)))
    resumed = {"_lineages": lineages, "_parts": ((champions, history),), "_count": saved.number + 1}
    return dataclasses.replace(start, **resumed)
