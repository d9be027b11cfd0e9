"""Fit a fuzzy module to a table, or recover one that was perturbed."""

from typing import Annotated, Any, Literal, Self

import jax
import numpy as np
import pydantic

from jaxai import fuzzy, plots
from jaxai.core.errors import InputError
from jaxai.files.documents import MOST_BYTES
from jaxai.files.tables.table import read_table
from jaxai.fuzzy.model import probes
from jaxai.fuzzy.tuning.tunable import PARTS
from jaxai.lab.config.agents.fuzzy import ModuleFile
from jaxai.lab.config.settings import DecimalMark, File, Settings, Share, fault
from jaxai.lab.reports.blocks import Picture, Section, Table, first_lines, live_sections
from jaxai.lab.runs.experiment import Experiment, Job, Outcome, estimates_of
from jaxai.plots import scores
from jaxai.plots.style import GREY

Columns = dict[str, np.ndarray]

_BYTES_FOR_A_RULE = 200


class Perturbation(Settings):
    """How to spoil a module. `sets` and `weights` are the spread of a step of `fuzzy.Tunable`."""

    sets: Share = 0.0
    weights: Share = 0.0
    conclusions: pydantic.NonNegativeInt = 0

    def apply(self, module: fuzzy.Module, random: np.random.Generator) -> fuzzy.Module:
        """Return the spoiled module."""
        for parts, size in ((PARTS[:2], self.sets), (PARTS[2:3], self.weights)):
            if size:
                tunable = fuzzy.Tunable.of(module, parts)
                step = size * random.normal(size=tunable.size)
                module = jax.jit(fuzzy.Tunable.module)(tunable, step)
        conclusions = np.array(module.conclusions)
        for place in random.permutation(len(conclusions))[: self.conclusions]:
            count = len(module.structure.slots[module.structure.targets[place].output].forms)
            conclusions[place] = (conclusions[place] + random.integers(1, max(count, 2))) % count
        return module.replace(conclusions=conclusions)


class FuzzyTuning(Experiment):
    """Tune a module on most of some examples, and judge it on the rest."""

    module: ModuleFile
    table: File | None = None
    decimal: DecimalMark = None
    columns: tuple[str, ...] | None = None
    teacher: ModuleFile | None = None
    perturb: Perturbation | None = None
    examples: Annotated[int, pydantic.Field(ge=10, le=10_000_000)] = 5000
    noise: Share = 0.0
    held_out: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.2
    parts: Annotated[
        list[Literal["input_sets", "output_sets", "weights", "conclusions"]],
        pydantic.Field(min_length=1),
    ] = pydantic.Field(default_factory=lambda: list(PARTS))  # type: ignore[arg-type]
    steps: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 1000
    learning_rate: pydantic.PositiveFloat = 0.01

    @pydantic.model_validator(mode="after")
    def _has_something_to_learn(self) -> Self:
        if self.table and self.teacher:
            raise fault("Give a table or a teacher, not both.", "teacher")
        if not (self.table or self.teacher or self.perturb):
            raise fault(
                "Give a `table` of examples, a `teacher` to imitate, or `perturb` the module."
            )
        if self.teacher:
            own, other = self.module.built, self.teacher.built
            if (
                other.inputs.keys() - own.inputs.keys()
                or not other.outputs.keys() & own.outputs.keys()
            ):
                raise fault("Give it the module's inputs, and one of its outputs.", "teacher")
        return self

    def run(self, job: Job) -> Outcome:
        random, written = np.random.default_rng(self.seed), self.module.built
        teacher = None if self.table else (self.teacher or self.module).built
        start = self.perturb.apply(written, random) if self.perturb else written
        inputs, targets = self._taught(teacher, random) if teacher else self._listed()
        order = random.permutation(len(next(iter(inputs.values()))))
        count = int(np.clip(round(self.held_out * len(order)), 1, len(order) - 1))
        train, test = (
            jax.tree.map(lambda c, rows=rows: c[rows], (inputs, targets))
            for rows in (order[count:], order[:count])
        )
        job.report("Tuning", 0, self.steps)
        tuned, errors = fuzzy.tune(
            start,
            *train,
            parts=self.parts,
            steps=self.steps,
            learning_rate=self.learning_rate,
            key=jax.random.key(self.seed),
            progress=lambda done: job.report("Tuning", done, self.steps),
        )
        saved = "tuned.yaml" if len(tuned.weights) * _BYTES_FOR_A_RULE < MOST_BYTES else "tuned.fll"
        fuzzy.save(tuned, job.folder.path / saved, overwrite=True)

        job.report("Drawing")
        modules = {"start": start, "tuned": tuned} | ({"teacher": teacher} if teacher else {})
        rows = [
            _scores(name, module, output, train, test)
            for name, module in modules.items()
            for output in targets
        ]
        summary: dict[str, Any] = {
            "examples": len(order),
            "held_out": count,
            "errors": rows,
            "module": saved,
        }
        recovering = teacher is written
        if teacher:
            summary["difference_from_teacher"] = {
                name: {
                    output: gap._asdict()
                    for output, gap in fuzzy.compare(modules[name], teacher).items()
                }
                for name in ("start", "tuned")
            }
        if recovering:
            summary["wrong_conclusions"] = {
                n: int((modules[n].conclusions != written.conclusions).sum())
                for n in ("start", "tuned")
            }
        metrics = [{"step": step, "error": float(error)} for step, error in enumerate(errors)]
        sections = [
            _learning(errors, self.noise if teacher else 0),
            *_comparison(modules, list(targets), recovering),
            Section("The tuned rules", [f"They are saved as {saved}.", first_lines(tuned.rules)]),
            *live_sections(tuned),
        ]
        after, before = (
            [row["held_out_rms"] or 0 for row in rows if row["module"] == n]
            for n in ("tuned", "start")
        )
        in_vain = all(np.greater_equal(after, before))
        warnings = ["Tuning didn't help on the held-out examples."] * in_vain
        estimates = estimates_of(rows, "{module}: {output}", "held_out_rms", "training_rms")
        return Outcome(summary, metrics, _headline(summary), sections, warnings, estimates)

    def _taught(
        self, teacher: fuzzy.Module, random: np.random.Generator
    ) -> tuple[Columns, Columns]:
        module = self.module.built
        inputs = {}
        for name, variable in module.inputs.items():
            # Each stretch between breakpoints gets as many examples, however narrow it is.
            marks = probes.landmarks(variable)
            places = random.uniform(0, len(marks) - 1, self.examples)
            inputs[name] = np.interp(places, range(len(marks)), marks)
        answers, targets = fuzzy.evaluate(teacher, inputs), {}
        for name, output in module.outputs.items():
            if name in answers:
                noise = (
                    self.noise * np.ptp(probes.extent(output)) * random.normal(size=self.examples)
                )
                targets[name] = np.asarray(answers[name]) + noise
        return inputs, targets

    def _listed(self) -> tuple[Columns, Columns]:
        module = self.module.built
        table = read_table(self.table, module.inputs, decimal=self.decimal, columns=self.columns)
        wanted = [name for name in module.outputs if name in table] or list(module.outputs)
        if len(table) < 2:
            raise InputError(f"{self.table} needs at least two rows, so that one can be held out.")
        return {n: table.numbers(n) for n in module.inputs}, {n: table.numbers(n) for n in wanted}


def _scores(
    name: str, module: fuzzy.Module, output: str, *splits: tuple[Columns, Columns]
) -> dict[str, Any]:
    row: dict[str, Any] = {"module": name, "output": output, "unanswered": 0}
    for key, (inputs, targets) in zip(("training_rms", "held_out_rms"), splits, strict=True):
        usable = np.isfinite(targets[output]) & ~np.isnan(list(inputs.values())).any(0)
        found = np.asarray(fuzzy.evaluate(module, inputs)[output], float)
        misses = (found - targets[output])[usable]
        answered = misses[np.isfinite(misses)]
        row[key] = float(np.sqrt(np.mean(answered**2))) if len(answered) else None
        row["unanswered"] += len(misses) - len(answered)
    return row


def _headline(summary: dict[str, Any]) -> Table:
    columns, rows = ["Module", "Output", "Training error", "Held-out error", "Unanswered"], []
    gaps, wrong = summary.get("difference_from_teacher"), summary.get("wrong_conclusions")
    for row in summary["errors"]:
        name, output = row["module"], row["output"]
        errors = [
            "none" if row[key] is None else f"{row[key]:.3g}"
            for key in ("training_rms", "held_out_rms")
        ]
        rows.append([name, output, *errors, f"{row['unanswered']:,}"])
        if gaps:
            rows[-1].append(f"{gaps[name][output]['rms']:.3g}" if name in gaps else "")
        if wrong:
            rows[-1].append(wrong.get(name, ""))
    columns += ["From teacher"] * bool(gaps) + ["Wrong conclusions"] * bool(wrong)
    caption = (
        f"Root mean square errors in the output's units. Of {summary['examples']:,} examples, "
        f"{summary['held_out']:,} were held out."
    )
    return Table(columns, rows, caption, 2)


def _learning(errors: np.ndarray, noise: float) -> Section:
    line = np.array([range(len(errors)), np.maximum(errors, 1e-8)])
    figure = scores.curves({"": line}, "Step", "RMS error / output's range", yscale="log")
    caption = "The training error before each step. A sudden drop is a conclusion that changed."
    if noise:
        figure.axes[0].axhline(noise, color=GREY, linestyle=":")
        caption += " The dotted line is the noise in the examples."
    return Section("Learning", [Picture(figure, caption)])


def _comparison(
    modules: dict[str, fuzzy.Module], outputs: list[str], recovering: bool
) -> list[Section]:
    caption = "{}, with any further inputs at the middles of their ranges."
    surfaces = [Picture(plots.fuzzy_surface(modules, output=n), caption.format(n)) for n in outputs]
    pairs = [("start", "teacher"), ("tuned", "teacher")] if recovering else [("tuned", "start")]
    sets = [
        Picture(plots.fuzzy_variables(modules[a], modules[b]), f"Solid: {a}. Dashed: {b}.")
        for a, b in pairs
    ]
    return [Section("Surfaces", surfaces), Section("Sets", sets)]
