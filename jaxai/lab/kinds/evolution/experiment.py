"""Evolve any agent in any environment, from many seeds at once."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

import jax
import pydantic

from jaxai import evolve
from jaxai.core import pytrees
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, require_known
from jaxai.core.execution import compiling, prng
from jaxai.core.external.environment import require_jax_rules
from jaxai.evolve import generation
from jaxai.evolve.generation import Plan
from jaxai.evolve.loop import Progress
from jaxai.evolve.space import with_codings
from jaxai.evolve.tasks import MOST_EPISODES
from jaxai.files.agents import describe, save_agent
from jaxai.files.text import make_folder
from jaxai.lab.config.agents import AnyAgent
from jaxai.lab.config.agents.base import default_kind, fit_rivals, game_for
from jaxai.lab.config.agents.evolved import with_weights
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.parts import faults_of
from jaxai.lab.config.settings import Count, explain, fault
from jaxai.lab.kinds.evolution import comparison, elites, report, results
from jaxai.lab.kinds.evolution.evolving import Evolving, evolve_all
from jaxai.lab.kinds.evolution.measures import AnyMeasure
from jaxai.lab.kinds.evolution.strategies import AnyStrategy
from jaxai.lab.reports.blocks import live_sections
from jaxai.lab.runs.experiment import Experiment, Job, Outcome
from jaxai.lab.runs.folder import RunFolder

MOST_SEEDS = 10_000
MOST_ROWS = 2_000_000  # seeds times generations
MOST_TESTS = 10_000_000  # seeds times test episodes
MOST_CHANGES = 100


Episodes = Annotated[int, pydantic.Field(ge=1, le=MOST_EPISODES)]
Bound = Annotated[float, pydantic.Field(allow_inf_nan=False)] | None


def with_infinities(bounds: dict[str, tuple[Bound, Bound]]) -> dict[str, tuple[float, float]]:
    """Return a config's bounds with an infinity for each open end."""
    return {
        path: (-math.inf if low is None else low, math.inf if high is None else high)
        for path, (low, high) in bounds.items()
    }


class Evolution(Experiment):
    """The keys are those of `evolve.run` and `evolve.Play`."""

    changeable = (
        *Experiment.changeable,
        *("generations", "changes", "test_episodes", "checkpoint_seconds", "policy_map"),
    )
    replays: ClassVar[bool] = True

    environment: AnyEnvironment
    shared_world: bool = False
    agent: AnyAgent = default_kind("mlp")
    role: str | None = None
    opponent: AnyAgent | None = None
    opponents: dict[str, AnyAgent] = {}  # noqa: RUF012
    measure: AnyMeasure | None = None
    strategy: AnyStrategy = default_kind("genetic")
    generations: pydantic.NonNegativeInt = 100
    seeds: Annotated[int, pydantic.Field(ge=1, le=MOST_SEEDS)] = 1
    target: float | None = None
    episodes: Episodes = 1
    validation_episodes: Annotated[int, pydantic.Field(ge=0, le=MOST_EPISODES)] = 16
    test_episodes: Episodes = 128
    max_steps: Count | None = None
    bounds: dict[str, tuple[Bound, Bound]] = {}  # noqa: RUF012
    frozen: list[str] = []  # noqa: RUF012
    changes: Annotated[dict[Count, dict[str, Any]], pydantic.Field(max_length=MOST_CHANGES)] = {}  # noqa: RUF012
    checkpoint_seconds: pydantic.NonNegativeFloat = 5.0
    policy_map: tuple[str, str] | None = None

    _worlds: dict[int, Environment] = pydantic.PrivateAttr()
    _agent: Agent = pydantic.PrivateAttr()
    _evolved: list[Evolving] = pydantic.PrivateAttr(default_factory=list)  # in a sweep's batch
    _opponent: Agent | dict[str, Agent] | None = None

    @pydantic.field_validator("strategy", mode="before")
    @classmethod
    def _fill_the_world(cls, content: Any, info: pydantic.ValidationInfo) -> Any:
        """In a shared world, the population is as large as the world unless it is given."""
        content = {"kind": content} if isinstance(content, str) else content
        if not (info.data.get("shared_world") and "environment" in info.data):
            return content
        players = info.data["environment"].built.num_players
        fits = isinstance(content, dict) and ".py:" not in str(content.get("kind")) and players > 1
        return {"population_size": players} | content if fits else content

    @pydantic.model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.seeds * (self.generations + 1) > MOST_ROWS:
            message = f"Seeds times generations may be at most {MOST_ROWS:,}. Use fewer."
            raise fault(message, "generations")
        if self.seeds * self.test_episodes > MOST_TESTS:
            message = f"Seeds times test episodes may be at most {MOST_TESTS:,}. Use fewer."
            raise fault(message, "test_episodes")
        if self.changes and self.target is not None:
            raise fault("A search that stops at a target would miss them. Remove one.", "changes")
        env, key = self.environment.built, jax.random.key(0)
        self._worlds = {0: env} | dict(self._changed_worlds())
        self._opponent = fit_rivals(env, self.role, self.opponent, self.opponents)
        with faults_of("opponent" if self.opponent else "shared_world"):
            plan = self.plan(0)
        with faults_of("agent"):
            self._agent = self.agent.built_for(env := self._own_game)
            agent = with_weights(env, key, self._agent)
            jax.eval_shape(functools.partial(agent.init, env), key)
            evolve.Space.of(agent)
            describe(agent)
        with faults_of("frozen"):
            evolve.Space.of(agent, frozen=self.frozen)
        with faults_of("bounds"):
            space = evolve.Space.of(agent, dict(self._limits()[0]), self.frozen)
        with faults_of("strategy"):
            generation.require_room(plan, key, space, self.seeds)
        self._require_measures(plan, agent)
        with faults_of("policy_map"):
            if self.policy_map:
                require_jax_rules(env, "A map of the policy")
            if self.policy_map and len({env.features.index(n) for n in self.policy_map}) < 2:
                raise InputError("Name two different features.")
        return self

    @property
    def _own_game(self) -> Environment:
        return game_for(self.agent.built, self.environment.built, self.role)

    def _require_measures(self, plan: Plan, agent: Agent) -> None:
        """Refuse descriptors and objectives that the episodes wouldn't give."""
        with faults_of("measure"):
            known = results.game(plan).measure_names(agent)
        with faults_of("strategy"):
            require_known("The game has no measure", known, *elites.names_of(plan.strategy))

    def _changed_worlds(self) -> Iterator[tuple[int, Environment]]:
        first, keys = self.environment.built, self.environment.model_dump()
        for number, change in sorted(self.changes.items()):
            place = ("changes", str(number))
            if "kind" in change:
                raise fault("A change sets the environment's keys, but not its kind.", *place)
            keys = keys | change
            try:
                env = type(self.environment).model_validate(keys).built
            except pydantic.ValidationError as error:
                below, message = explain(error.errors()[0])
                raise fault(message, *place, *below) from None
            if any(
                getattr(env, n) != getattr(first, n) for n in ("features", "actions", "num_players")
            ):
                raise fault("It changes the features, actions or players. Keep those.", *place)
            yield number, env

    def plan(self, number: int) -> Plan:
        """Return the plan that holds for a generation."""
        task = evolve.Play(
            self._worlds[max(start for start in self._worlds if start <= number)],
            *(self.episodes, self._opponent, self.shared_world),
            *(self.max_steps, self.validation_episodes, self.test_episodes),
            role=self.role,
            measure=self.measure.built if self.measure else None,
        )
        return Plan(task, self.strategy.built, math.inf if self.target is None else self.target)

    def _limits(self) -> tuple[tuple[Any, ...], tuple[str, ...]]:
        """Return the bounds and the frozen paths, in a form that a compilation can be known by."""
        return tuple(with_infinities(self.bounds).items()), tuple(self.frozen)

    def conflict(self, folder: RunFolder, saved: dict[str, Any]) -> str | None:
        done = max(folder.checkpoints("generation").numbers(), default=0)
        if self.generations < done:
            return f"it has reached generation {done}, and generations is now {self.generations}"

        def past(config: dict[str, Any]) -> dict[int, Any]:
            return {int(n): keys for n, keys in config["changes"].items() if int(n) <= done}

        if past(saved) != past(self.resolved()):
            return f"it has reached generation {done}, and the changes up to that one are new"
        return None

    @classmethod
    def prepare_batch(cls, points: Sequence[tuple[Self, Job]]) -> None:
        runs: list[Evolving] = []
        for point, job in points:
            runs.append(run := point._resumed(job))
            if not run.can_join_batch(len(points)):
                return
        evolve_all(runs)
        for (point, _), run in zip(points, runs, strict=True):
            point._evolved.append(run)

    def run(self, job: Job) -> Outcome:
        run = self._evolved.pop() if self._evolved else self._resumed(job)
        external = run.start.plan.task.is_external
        replays = self.replays and not external
        if not (run.is_finished or job.brief or external):
            drawing = report.compiled_calls(run.start, self.policy_map, replays)
            compiling.ahead(run.upcoming().advanced, run.progress.score_afresh, *drawing)
            compiling.ahead(*self.later_calls())
        evolve_all([run])
        progress = run.progress
        job.report("Testing the champions")
        champions, fresh = progress.searches.champion, progress.score_afresh()
        summary = results.summary(progress, jax.device_get(fresh), self.strategy.kind)
        if self.seeds > 1:
            folder = make_folder(job.folder.path / "champions")
            for seed in range(self.seeds):
                path = folder / f"seed-{seed}.safetensors"
                save_agent(results.of_seed(champions, seed), path, overwrite=True)

        kept = progress.elites() if elites.names_of(progress.plan.strategy) else []
        if kept:
            summary |= elites.summary(kept)
            elites.save(kept[summary["champion"]["seed"]], job.folder.path)

        job.report("Drawing")
        sections = []
        if not job.brief:
            first, options = (
                run.first or run.start.advanced(),
                (self.policy_map, replays and not kept),
            )
            sections = report.sections(first, progress, summary, sorted(self.changes), *options)
            if kept:
                sections[:0] = elites.sections(progress, kept, summary, replays)
            champion = results.of_seed(jax.device_get(champions), summary["champion"]["seed"])
            sections += comparison.sections(self._agent, champion)
            sections += live_sections(champion, results.own_game(progress), "the champion")
        warnings = run.checkpoints.warnings() + results.warnings(progress, summary)
        rows, headline = results.rows(progress), report.headline(summary)
        estimates = results.estimates(summary, results.game(progress).env.return_range)
        if kept:
            warnings += elites.warnings(kept[summary["champion"]["seed"]])
            estimates = elites.estimates(summary) + estimates
        return Outcome(summary, rows, headline, sections, warnings, estimates)

    def later_calls(self) -> Sequence[Callable[[], Any]]:
        """Return calls like those that a subclass makes afterwards, to be compiled meanwhile."""
        return ()

    def _resumed(self, job: Job) -> Evolving:
        job.report("Compiling")
        options = (self.plan, set(self.changes), self.generations, self.checkpoint_seconds)
        coded = with_codings(self._agent, dict(self._limits()[0]), self.frozen)
        try:
            return Evolving(job, self._start(coded), *options)
        except InputError:
            # A checkpoint of format 1 may hold a fuzzy module that evolves number by number.
            return Evolving(job, self._start(self._agent), *options)

    def _start(self, agent: Agent) -> Progress:
        keys = prng.item_keys(jax.random.key(self.seed), self.seeds)
        env, agent = pytrees.strongly_typed((self._own_game, agent))
        return Progress.begin(self.plan(0), keys, _spaces(env, agent, keys, *self._limits()))


@functools.partial(jax.jit, static_argnums=(3, 4))
def _spaces(
    env: Environment, agent: Agent, keys: jax.Array, bounds: Any, frozen: tuple[str, ...]
) -> evolve.Space:
    def space(key: jax.Array) -> evolve.Space:
        return evolve.Space.of(with_weights(env, key, agent), dict(bounds), frozen)

    return jax.lax.map(space, keys)
