"""Learn trees from a table, and measure how they depend on the number and truth of the examples."""

import dataclasses
import functools
import warnings
from typing import Annotated, Literal, Self

import jax
import numpy as np
import pydantic

from jaxai import trees
from jaxai.lab.config.settings import Count, DecimalMark, File, Name, Settings, Share, fault
from jaxai.lab.kinds.tree_learning import report
from jaxai.lab.reports import statistics
from jaxai.lab.reports.blocks import live_sections
from jaxai.lab.reports.statistics import Row
from jaxai.lab.runs.experiment import Experiment, Job, Outcome, estimates_of
from jaxai.trees.induction.examples import ANY_CODE
from jaxai.trees.induction.options import Options
from jaxai.trees.model.nodes import MOST_TREES
from jaxai.trees.model.tree import Model, trees_of

MOST_EXAMPLES = 10_000_000

Size = Annotated[int, pydantic.Field(ge=1, le=MOST_EXAMPLES)]

_TESTS_FROM_A_WORLD = 1000
_USUAL_SIZES = 6
_USUAL_LEARNERS = {"ID3": {"method": "id3"}, "C4.5": {}, "forest": {"num_trees": 25}}


class Learner(Settings):
    """The options of `trees.fit`, and `num_trees` for a forest."""

    method: Literal["c45", "id3"] = "c45"
    num_trees: Annotated[int, pydantic.Field(ge=1, le=MOST_TREES)] | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float | None = None
    prune: bool | None = None
    confidence: float = 0.25
    split_on_zero_gain: bool = False
    max_bins: int | None = None

    @pydantic.model_validator(mode="after")
    def _is_possible(self) -> Self:
        Options(**self.model_dump(exclude={"num_trees"}))
        return self

    def fit(self, seed: int, examples: trees.Examples) -> Model:
        """Return a tree, or a forest that is drawn from the seed."""
        if self.num_trees is None:
            return trees.fit(examples, **self.model_dump(exclude={"num_trees"}))
        return trees.fit_forest(jax.random.key(seed), examples, **self.model_dump())


class TreeLearning(Experiment):
    """Learners get the same draws of examples, and are tested on the same others."""

    table: File
    target: str
    weights: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    decimal: DecimalMark = None
    columns: tuple[str, ...] | None = None
    learners: dict[Name, Learner] = pydantic.Field(
        _USUAL_LEARNERS, min_length=1, max_length=16, validate_default=True
    )
    held_out: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.3
    sizes: Annotated[list[Size], pydantic.Field(min_length=1, max_length=100)] | None = None
    noise: Annotated[tuple[Share, ...], pydantic.Field(min_length=1)] = (0, 0.1, 0.2, 0.3, 0.4)
    noise_size: Size | None = None
    repeats: Annotated[Count, pydantic.Field(ge=2, le=100_000)] = 10

    _examples: trees.Examples = pydantic.PrivateAttr()
    _warnings: list[str] = pydantic.PrivateAttr()

    @pydantic.model_validator(mode="after")
    def _table_suffices(self) -> Self:
        keys = self.model_dump(include={"weights", "ignore", "categorical", "decimal", "columns"})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            examples = trees.read_examples(self.table, self.target, **keys)
        self._examples = examples.take(examples.weights > 0)
        self._warnings = [str(warning.message) for warning in caught]
        if self.held_out and not self._spare:
            raise fault("The table has too few rows to hold so many out. Lower it.", "held_out")
        for key, size in (("sizes", max(self._sizes)), ("noise_size", self.noise_size or 0)):
            if self.held_out and size > self._spare:
                raise fault(f"Only {self._spare:,} rows aren't held out. Ask for fewer.", key)
        return self

    @property
    def _spare(self) -> int:
        """The number of rows that are left to learn from."""
        return int(len(self._examples) * (1 - self.held_out) + 1e-9)

    @property
    def _sizes(self) -> list[int]:
        usual = np.geomspace(min(10, self._spare / 4), self._spare, _USUAL_SIZES)
        return sorted(set(self.sizes or np.maximum(usual.round(), 1).astype(int).tolist()))

    def run(self, job: Job) -> Outcome:
        noise_size, rows = self.noise_size or self._sizes[-1], list[Row]()
        points = [("examples", size, 0.0) for size in self._sizes]
        points += [("noise", noise_size, noise) for noise in sorted(set(self.noise))]
        for number, (curve, size, noise) in enumerate(points):
            job.report(f"{size:,} examples, {noise:.0%} wrong", number, len(points))
            scores = job.once(f"point-{number}", functools.partial(self._scores, size, noise))
            rows += [{"curve": curve, "examples": size, "noise": noise} | row for row in scores]

        examples, whole = self._examples, {}
        models = {name: one.fit(self.seed, examples) for name, one in self.learners.items()}
        for name, model in models.items():
            own = trees_of(model)
            leaves = own.num_leaves / np.size(own.depth)
            whole[name] = {"leaves": leaves, "accuracy": _accuracy(model, examples)}
        gains = trees.gains(examples)
        name, first = next(iter(models.items()))
        summary = dataclasses.asdict(gains) | {"whole_table": whole, "curves": rows}
        summary["rules"] = trees.to_rules(trees.unstack(first)[0]).splitlines()
        sections = [
            report.instances(examples, gains),
            report.tree(name, first),
            *live_sections(first),
            report.curves(rows, self.repeats, self.held_out),
        ]
        largest = [r for r in rows if r["curve"] == "examples"][-len(self.learners) :]
        estimates = estimates_of(largest, "{learner}", "accuracy")
        headline = report.headline(whole, rows)
        return Outcome(summary, rows, headline, sections, self._warnings, estimates)

    def _scores(self, size: int, noise: float) -> list[Row]:
        accuracies = np.empty((len(self.learners), self.repeats))
        for repeat in range(self.repeats):
            random = np.random.default_rng([self.seed, repeat])
            taught, tests = self._draw(random, size)
            taught, seed = _with_noise(random, taught, noise), int(random.integers(2**31))
            models = (learner.fit(seed, taught) for learner in self.learners.values())
            accuracies[:, repeat] = [_accuracy(model, tests) for model in models]
        return [
            {"learner": name} | statistics.mean_columns("accuracy", own)
            for name, own in zip(self.learners, accuracies, strict=True)
        ]

    def _draw(self, random: np.random.Generator, size: int) -> tuple[trees.Examples, ...]:
        """Return examples to learn from, and others to test on."""
        table = self._examples
        if self.held_out:
            order = random.permutation(len(table))
            return table.take(order[:size]), table.take(order[self._spare :])
        tests = _from_world(random, table, _TESTS_FROM_A_WORLD)
        return _from_world(random, table, size), tests


def _from_world(random: np.random.Generator, world: trees.Examples, size: int) -> trees.Examples:
    """Draw rows by their weights, with a random label for each don't-care."""
    drawn = world.take(random.choice(len(world), size, p=world.weights / world.weights.sum()))
    sizes = np.array([len(feature.labels) for feature in world.features])
    anything = random.integers(np.maximum(sizes, 1), size=drawn.values.shape).astype(np.float32)
    values = np.where((drawn.values == ANY_CODE) & (sizes > 0), anything, drawn.values)
    return dataclasses.replace(drawn, values=values, weights=np.ones(size))


def _with_noise(random: np.random.Generator, right: trees.Examples, noise: float) -> trees.Examples:
    """Give each example, with some probability, one of the other actions."""
    actions = len(right.actions)
    shifts = random.integers(1, max(actions, 2), len(right)) * (random.random(len(right)) < noise)
    return dataclasses.replace(right, labels=((right.labels + shifts) % actions).astype(np.int32))


def _accuracy(model: Model, tests: trees.Examples) -> float:
    right = np.asarray(trees.predict(model, tests.observations)) == tests.labels
    return float(np.average(right, weights=tests.weights))
