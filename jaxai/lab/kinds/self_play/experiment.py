"""Train a policy and value network by self-play, and test the search that it guides."""

import collections
import functools
from pathlib import Path
from typing import Annotated, Any, Self

import jax
import numpy as np
import pydantic

from jaxai import learn, plots, search
from jaxai.core.agent import Agent
from jaxai.core.episode import alternating
from jaxai.core.errors import InputError
from jaxai.core.execution import compiling, prng
from jaxai.core.rollout import rollout
from jaxai.files.agents import save_agent
from jaxai.files.checkpoints import Checkpoint, Checkpoints
from jaxai.files.positions import read_positions
from jaxai.lab.config.agents import AnyAgent, fit_agents
from jaxai.lab.config.agents.base import default_kind
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.networks import AnyNetwork
from jaxai.lab.config.parts import faults_of
from jaxai.lab.config.settings import Count, File, Name, OneOrMore, Share, fault
from jaxai.lab.kinds.self_play import report
from jaxai.lab.kinds.self_play.sections import AnyLoss, AnySchedule, Player, Search
from jaxai.lab.kinds.tournament.experiment import MOST_GAMES
from jaxai.lab.play import matches
from jaxai.lab.reports.blocks import Section, Table
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import Experiment, Job, Outcome, estimates_of
from jaxai.lab.runs.folder import RunFolder
from jaxai.learn.self_play import SIMULTANEOUS_SIMULATIONS
from jaxai.search.transforms.joint_actions import obstacle

MOST_ITERATIONS = 1_000_000
MOST_OPPONENTS = 16

Games = Annotated[int, pydantic.Field(ge=2, le=MOST_GAMES, multiple_of=2)]

_TRAINING, _CHECKS, _TEST = range(3)
_LOSSES = ("policy_loss", "value_loss")
_SHARED_KEYS = """epsilon parallel_games steps epochs batch_size learning_rate trace_decay
    search_values squash replay symmetries opening_moves weight_decay""".split()
_ENDS = ("", "_low", "_high")
_MOST_REPLAYED_STEPS = 10_000


class SelfPlay(Experiment):
    """The keys are those of `learn.SelfPlay`, and of the tests."""

    changeable = (*Experiment.changeable, "iterations", "test_episodes", "checkpoint_seconds")

    environment: AnyEnvironment
    iterations: Annotated[int, pydantic.Field(ge=1, le=MOST_ITERATIONS)] = 100
    search: Search = default_kind({})
    discount: Share = 1.0
    epsilon: Share = learn.SelfPlay.epsilon
    network: AnyNetwork = default_kind("mlp")
    hidden: OneOrMore[Count] = default_kind(list(learn.SelfPlay.hidden))
    parallel_games: Count = learn.SelfPlay.parallel_games
    steps: Count = learn.SelfPlay.steps
    epochs: Count = learn.SelfPlay.epochs
    batch_size: Count = learn.SelfPlay.batch_size
    learning_rate: pydantic.NonNegativeFloat = learn.SelfPlay.learning_rate
    trace_decay: Share = learn.SelfPlay.trace_decay
    search_values: bool = False
    squash: bool = False
    replay: Count = 1
    symmetries: bool = False
    opening_moves: pydantic.NonNegativeInt = 0
    starts: File | None = None
    schedule: AnySchedule | None = None
    weight_decay: pydantic.NonNegativeFloat = 0.0
    loss: AnyLoss | None = None
    player: Player = default_kind({})
    opponent: AnyAgent = default_kind({"kind": "mcts", "num_simulations": 64})
    opponents: Annotated[dict[Name, AnyAgent], pydantic.Field(max_length=MOST_OPPONENTS)] = {}  # noqa: RUF012
    random_opening: pydantic.NonNegativeInt = 0
    check_every: Count = 20
    check_episodes: Games = 200
    test_episodes: Games = 1000
    checkpoint_seconds: pydantic.NonNegativeFloat = 5.0

    _method: learn.SelfPlay
    _opponent: Agent
    _others: dict[str, Agent]

    @pydantic.field_validator("search", "player", mode="before")
    @classmethod
    def _defaults_for_game(cls, keys: Any, info: pydantic.ValidationInfo) -> Any:
        """Where all move at once, the usual defaults give a player whose moves can be foreseen."""
        env = getattr(info.data.get("environment"), "built", None)
        if not (env and env.simultaneous and isinstance(keys, dict)) or obstacle(env):
            return keys
        sampling = {"tree_policy": "regret_matching", "final_choice": "highest_value"}
        return {"num_simulations": SIMULTANEOUS_SIMULATIONS} | sampling | keys

    @pydantic.model_validator(mode="after")
    def _parts_fit(self) -> Self:
        env, unguided = self.environment.built, search.Rollouts()
        for name in ("search", "player"):
            with faults_of(name):
                getattr(self, name).guided(unguided, self.discount)
        with faults_of("starts"):
            starts = self.starts and read_positions(Path(self.starts), env)[1]
        self._method = learn.SelfPlay(
            self.search.guided(unguided, self.discount),
            hidden=tuple(self.hidden),
            network=self.network.built,
            starts=starts,
            **{name: (part := getattr(self, name)) and part.built for name in ("schedule", "loss")},
            **{name: getattr(self, name) for name in _SHARED_KEYS},
        )
        with faults_of("environment"):
            self._method.search.require_fit(env)
        with faults_of("player"):
            self.player.guided(unguided, self.discount).require_fit(env)
        with faults_of("network"):
            jax.eval_shape(
                lambda key: learn.policy_value(env, key, self.network.built, tuple(self.hidden)),
                jax.random.key(0),
            )
        with faults_of():
            jax.eval_shape(functools.partial(self._method.init, env), jax.random.key(0))
        if self.opponents and env.num_players == 1:
            raise fault(f"{env.name} has one player. Remove them.", "opponents")
        self._opponent = fit_agents(env, {"opponent": self.opponent})["opponent"]
        self._others = fit_agents(env, self.opponents, "opponents")
        return self

    @property
    def method(self) -> learn.SelfPlay:
        """The trainer that these keys describe."""
        return self._method

    def conflict(self, folder: RunFolder, saved: dict[str, Any]) -> str | None:
        done = max(folder.checkpoints("iteration").numbers(), default=0)
        if self.iterations < done:
            return f"it has done {done} iterations, and iterations is now {self.iterations}"
        return None

    def run(self, job: Job) -> Outcome:
        job.report("Compiling")
        env = self.environment.built
        checkpoints = job.folder.checkpoints("iteration", self.checkpoint_seconds)
        training, history = self._train(job, checkpoints)
        job.report("Testing")
        agent, key = self._agent(training), self._key(_TEST)
        test = self._match(agent, self._opponent, key, self.test_episodes)
        moves = self.iterations * self.parallel_games * self.steps
        summary = {"environment": env.name, "iterations": self.iterations, "moves": moves} | test
        if env.num_players == 1:
            summary["opponent"] = self._match(self._opponent, None, key, self.test_episodes)
        if self._others:
            summary["opponents"] = {
                name: self._match(agent, rival, key, self.test_episodes)
                for name, rival in self._others.items()
            }
        rows = [
            {"iteration": number}
            | {name: float(c[number]) for name, c in history.items() if not np.isnan(c[number])}
            for number in range(self.iterations + 1)
        ]
        job.report("Drawing")
        sections = []
        if not job.brief:
            labels = {label: column for column, (label, _) in self._checks().items()}
            sections = [report.curves(history, labels, env.num_players > 1), self._game(agent, key)]
        warnings = checkpoints.warnings()
        if not np.isfinite(history["value_loss"][-1]):
            warnings.append("The loss is not a number. Lower learning_rate, or check the rewards.")
        bounds = env.return_range
        estimates = estimates_of([summary], "guided search", self._measure, returns=bounds)
        return Outcome(summary, rows, self._headline(summary), sections, warnings, estimates)

    def _game(self, agent: Agent, key: jax.Array) -> Section:
        env = self.environment.built
        limit, seats = min(env.max_steps, _MOST_REPLAYED_STEPS), (agent, self._opponent)
        game = rollout(env, key, alternating(env, *seats), 1, max_steps=limit, record=True)
        names = alternating(env, "guided search", "opponent")
        return Section("A game", [plots.replay(env, game, names=names)])

    @property
    def _measure(self) -> str:
        return "score" if self.environment.built.num_players > 1 else "mean_return"

    def _key(self, purpose: int) -> jax.Array:
        return prng.subkey(jax.random.key(self.seed), 0, purpose)

    def _agent(self, training: learn.Training) -> Agent:
        return self.player.guided(jax.device_get(training.evaluator), self.discount)

    def _checks(self) -> dict[str, tuple[str, Agent]]:
        """Return each check's label and opponent, by its column."""
        duels = self.environment.built.num_players > 1
        first = f"against {self.opponent.kind.rpartition(':')[2]}" if duels else "guided search"
        others = {f"score_against_{n}": (f"against {n}", a) for n, a in self._others.items()}
        return {self._measure: (first + " (opponent)" * bool(others), self._opponent)} | others

    def _match(self, agent: Agent, rival: Agent | None, key: jax.Array, games: int) -> Row:
        def varied(one: Agent) -> Agent:
            return matches.RandomOpening(one, self.random_opening) if self.random_opening else one

        rivals = [varied(one) for _, one in self._checks().values()]
        match = matches.Match(
            env := self.environment.built, key, games, rivals * bool(self._others)
        )
        if rival is None or env.num_players == 1:
            return match.solo(varied(agent))
        return match.duel(varied(agent), varied(rival))

    def _checked(self, training: learn.Training) -> Row:
        agent = self._agent(training)
        found: Row = {}
        for column, (_, rival) in self._checks().items():
            row = self._match(agent, rival, self._key(_CHECKS), self.check_episodes)
            found |= {column + end: row[self._measure + end] for end in _ENDS}
        return found

    def _train(
        self, job: Job, checkpoints: Checkpoints
    ) -> tuple[learn.Training, dict[str, np.ndarray]]:
        env, key = self.environment.built, self._key(_TRAINING)
        history = collections.defaultdict[str, np.ndarray](
            lambda: np.full(self.iterations + 1, np.nan)
        )
        checked = [column + end for column in self._checks() for end in _ENDS]
        for name in (*_LOSSES, *checked):
            history[name][0] = np.nan
        training, first, latest = self._method.init(env, key), 0, ""
        if saved := checkpoints.latest(training):
            training, first = saved.tree, saved.number + 1
            for name, column in saved.tables.items():
                history[name][:first] = column
        if first <= self.iterations:
            compiling.ahead(lambda: self._method.step(env, key, training))

        def save(number: int, training: learn.Training) -> None:
            tables = {name: column[: number + 1] for name, column in history.items()}
            checkpoints.save(Checkpoint(number, jax.device_get(training), tables))
            save_agent(self._agent(training), job.folder.path / "agent.safetensors", overwrite=True)

        for number in range(first, self.iterations + 1):
            found: Row = {}
            if number:
                training, found = self._method.step(env, key, training)
            if taken := found.keys() & {"iteration", *checked}:
                raise InputError(
                    f"The loss records {min(taken)!r}, which is a column already. Rename it."
                )
            if number % self.check_every == 0:
                found |= self._checked(training)
                latest = f", {self._measure.replace('_', ' ')} {found[self._measure]:.3g}"
            for name, value in found.items():
                history[name][number] = value
            if checkpoints.is_due:
                save(number, training)
            job.report(f"Iteration {number}{latest}", number, self.iterations)
        save(self.iterations, training)
        return training, history

    def _headline(self, summary: Row) -> Table:
        caption = (
            f"{summary['environment']}, after {summary['moves']:,} moves of self-play, over "
            f"{self.test_episodes:,} games on fresh seeds."
        )
        guided = f"Guided search, {self.player.num_simulations:,} simulations"
        if "score" in summary:
            records = [(self.opponent.kind, summary), *summary.get("opponents", {}).items()]
            cells = [[guided, name, *matches.record_cells(row)] for name, row in records]
            return Table(["Agent", "Opponent", *matches.RECORD_COLUMNS], cells, caption, labels=2)
        both = ((guided, summary), (self.opponent.kind, summary["opponent"]))
        cells = [[name, *matches.return_cells(row)] for name, row in both]
        return Table(["Agent", *matches.RETURN_COLUMNS], cells, caption)
