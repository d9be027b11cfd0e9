"""Turn agents into trees of several sizes, and measure what each size keeps."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

import jax
import numpy as np
import pydantic
from jaxtyping import Float, PRNGKeyArray

from jaxai import learn, plots, trees
from jaxai.core.agent import Agent
from jaxai.core.episode import alternating
from jaxai.core.execution import compiling, prng
from jaxai.core.external.environment import ExternalEnvironment
from jaxai.core.roles.role import role_named
from jaxai.core.roles.seating import with_rivals
from jaxai.core.roles.view import seen_by
from jaxai.files.text import make_folder
from jaxai.lab.config.agents import AnyAgent, fit_agents
from jaxai.lab.config.agents.base import default_kind, fit_rivals
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.parts import faults_of
from jaxai.lab.config.settings import Count, Name, OneOrMore, Settings, Share, fault
from jaxai.lab.kinds.tournament.experiment import MOST_GAMES
from jaxai.lab.play import matches
from jaxai.lab.reports import statistics
from jaxai.lab.reports.blocks import Listing, Picture, Section, Table, live_sections
from jaxai.lab.reports.statistics import Row, mean_columns
from jaxai.lab.runs.experiment import Experiment, Job, Outcome, estimates_of
from jaxai.learn.distillation import padded, require_teachable, stand_in
from jaxai.plots import scores

MOST_STUDIES = 32
MOST_SIZES = 32

Sizes = Annotated[OneOrMore[Count], pydantic.Field(min_length=1, max_length=MOST_SIZES)]

_LEARNING, _TEST = range(2)
_MOST_SHOWN_LEAVES = 16
_DEFAULTS = learn.distill.__kwdefaults__ or {}


class Study(Settings):
    """One teacher in one game. The keys are those of `learn.distill`."""

    environment: AnyEnvironment
    teacher: AnyAgent
    role: str | None = None
    opponent: AnyAgent | None = None
    opponents: dict[str, AnyAgent] = {}  # noqa: RUF012
    max_leaves: Sizes = default_kind(8)
    rounds: Count = _DEFAULTS["rounds"]
    episodes: Count = _DEFAULTS["episodes"]
    examples: Count = _DEFAULTS["examples"]
    epsilon: Share = _DEFAULTS["epsilon"]
    test_episodes: Annotated[int, pydantic.Field(ge=2, le=MOST_GAMES)] = 1000

    _teacher: Agent
    _rivals: Agent | dict[str, Agent] | None

    @pydantic.model_validator(mode="after")
    def _parts_fit(self) -> Self:
        env = self.environment.built
        self._rivals = fit_rivals(env, self.role, self.opponent, self.opponents)
        self._teacher = fit_agents(env, {"teacher": self.teacher}, role=self.role)["teacher"]
        if env.num_players > 1 and not (env.simultaneous or self.opponent or self.role):
            raise fault("Name one, such as random, to measure the trees against.", "opponent")
        with faults_of():
            sizes = (self.rounds, self.episodes, self.examples)
            require_teachable(env, self._teacher, self._rivals, *sizes, self.role)
        return self

    @property
    def return_range(self) -> statistics.Bounds:
        """The least and the most that a player can gain."""
        return self.environment.built.return_range

    def returns(self, key: PRNGKeyArray, agent: Agent | None = None) -> list[float]:
        """Return the mean return for each seed of the test, by default the teacher's."""
        env, rival, agent = self.environment.built, self._rivals, agent or self._teacher
        match = matches.Match(env, key, self.test_episodes)
        if self.role is not None:
            games = match.play_seats(with_rivals(env, self.role, agent, rival), match.count)
            return games.returns[:, role_named(env, self.role).seats].mean(1, dtype=float).tolist()
        assert not isinstance(rival, dict)

        def side(first: bool) -> Float[np.ndarray, " seeds"]:
            own = alternating(env, first, not first or rival is None)
            pair = (agent, rival or agent) if first else (rival or agent, agent)
            return match.play(*pair, match.count).returns.mean(1, dtype=float, where=own)

        return (side(True) if rival is None else (side(True) + side(False)) / 2).tolist()

    def teach(self, key: PRNGKeyArray, max_leaves: int, path: Path) -> Row:
        """Learn a tree, save it, and test it."""
        found = self._learn(key, max_leaves)
        trees.save(found.tree, path, overwrite=True)
        return {
            "leaves": found.tree.num_leaves,
            "agreement": float(found.agreement[found.round]),
            "returns": self.returns(prng.subkey(key, 0, _TEST), padded(found.tree)),
        }

    def compiled_calls(self, key: PRNGKeyArray) -> list[Callable[[], Any]]:
        """Return calls that need the same programs as the study does."""
        if isinstance(env := self.environment.built, ExternalEnvironment):
            return []
        student = padded(stand_in(seen_by(env, self.role)))
        return [
            lambda: self.returns(key),
            lambda: self._learn(key, 1),
            lambda: self.returns(key, student),
        ]

    def _learn(self, key: PRNGKeyArray, max_leaves: int) -> learn.Distilled:
        options = {name: getattr(self, name) for name in _DEFAULTS}
        options["opponent"] = self._rivals
        env, learning = self.environment.built, prng.subkey(key, 0, _LEARNING)
        return learn.distill(env, learning, self._teacher, max_leaves, **options)


class Distillation(Experiment):
    """Each study's trees are saved as `trees/STUDY-MAX_LEAVES.json`."""

    studies: Annotated[dict[Name, Study], pydantic.Field(min_length=1, max_length=MOST_STUDIES)]

    @pydantic.model_validator(mode="after")
    def _names_suit_files(self) -> Self:
        for name in self.studies:
            twins = sum(name.casefold() == other.casefold() for other in self.studies) > 1
            if twins or not name.replace("_", "a").replace("-", "a").isalnum():
                message = "It names files, so use letters, digits, _ and -, and not case alone."
                raise fault(message, "studies", name)
        return self

    def run(self, job: Job) -> Outcome:
        key, folder = jax.random.key(self.seed), make_folder(job.folder.path / "trees")
        total = sum(len(set(study.max_leaves)) + 1 for study in self.studies.values())
        rows: list[Row] = []
        sections, estimates = [], []
        job.report("Compiling")
        for study in self.studies.values():
            compiling.ahead(*study.compiled_calls(key))
        for name, study in self.studies.items():
            job.report(f"{name}: the teacher", len(rows), total)
            test = functools.partial(study.returns, prng.subkey(key, 0, _TEST))
            taught = np.array(job.once(f"{name}-teacher", test), float)
            teacher = mean_columns("mean_return", taught, study.return_range)
            own = [{"study": name, "agent": "teacher"} | teacher]
            for size in sorted(set(study.max_leaves)):
                job.report(f"{name}: {size} leaves", len(rows) + len(own), total)
                teach = functools.partial(study.teach, key, size, folder / f"{name}-{size}.json")
                found = job.once(f"{name}-{size}", teach)
                compared = _compared(np.array(found.pop("returns"), float), taught, study)
                own.append({"study": name, "agent": "tree", "max_leaves": size} | found | compared)
            rows += own
            sections += _sections(name, own, folder)
            measures = ("mean_return", "gap", "kept")
            estimates += estimates_of(
                own[1:], "{study}-{max_leaves}", *measures, returns=study.return_range
            )
        return Outcome({"results": rows}, rows, _headline(rows), sections, (), estimates)


def _compared(
    returns: Float[np.ndarray, " seeds"], taught: Float[np.ndarray, " seeds"], study: Study
) -> Row:
    """Compare seed by seed. A share means something only of a positive return, with no rival."""
    row = mean_columns("mean_return", returns, study.return_range)
    row |= mean_columns("gap", returns - taught, study.return_range)
    if statistics.mean(taught)[1] > 0 and not (study.opponent or study.opponents):
        share = returns.mean() / taught.mean()
        row |= mean_columns("kept", share + (returns - share * taught) / taught.mean())
    return row


def _headline(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        if row["agent"] == "teacher":
            return [row["study"], "teacher", *matches.return_cells(row), "", ""]
        radius = row["gap_high"] - row["gap"]
        beside = f"{row['gap']:+.3g} ± {radius:.2g}"
        if "kept" in row:
            beside = f"{row['kept']:.1%} ± {row['kept_high'] - row['kept']:.1%}"
        size = f"{row['leaves']} of {row['max_leaves']} leaves"
        return [row["study"], size, *matches.return_cells(row), beside, f"{row['agreement']:.0%}"]

    columns = ["Study", "Agent", *matches.RETURN_COLUMNS, "Against teacher", "Agreement"]
    caption = (
        "All agents play the same fresh seeds. A tree's return is given as a share of the "
        "teacher's, or as a difference. Agreement is how often the teacher would play its move, "
        "or set each control to within a tenth of its range."
    )
    return Table(columns, list(map(cells, rows)), caption, labels=2)


def _sections(name: str, rows: list[Row], folder: Path) -> list[Section]:
    teacher, *own = rows
    blocks: list[Any] = []
    if len(own) > 1:
        sizes, level = [row["max_leaves"] for row in own], teacher["mean_return"]
        gaps = np.array([[row[name] for row in own] for name in ("gap", "gap_low", "gap_high")])
        lines = {
            "tree": np.array([sizes, *(level + gaps)]),
            "teacher": np.array([sizes, *np.full_like(gaps, level)]),
        }
        figure = scores.curves(lines, "Most leaves", "Mean return", xscale="log")
        scores.mark_ticks(figure, sizes)
        caption = "Return against the tree's size. The band is a 95% interval of the difference."
        blocks.append(Picture(figure, caption))
    small = [row for row in own if row["leaves"] <= _MOST_SHOWN_LEAVES]
    if shown := max(small, key=lambda row: row["mean_return"], default=None):
        file = f"{name}-{shown['max_leaves']}.json"
        tree = trees.load(folder / file)
        caption = (
            f"The best tree of up to {_MOST_SHOWN_LEAVES} leaves (trees/{file}), and its rules."
        )
        blocks += [Picture(plots.decision_tree(tree), caption), Listing(trees.to_rules(tree))]
        return [Section(name, blocks), *live_sections(tree, about=f"the tree for {name}")]
    return [Section(name, blocks)]
