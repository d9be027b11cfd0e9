"""The tables and figures of a choice among fuzzy modules."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxai import fuzzy, plots
from jaxai.core.errors import InputError
from jaxai.lab import Listing, Picture, Section, Table
from jaxai.lab.reports.blocks import first_lines, live_sections
from jaxai.plots.fuzzy import choice_map

Study = Any  # the experiment, which imports this module
Rivals = Mapping[str, Mapping[str, fuzzy.Module]]

_COMPARED = ("average_of_maxima", "exact_centroid", "raven_centroid")
_MOST_MATRIX_CELLS = 100


def _number(value: float | None, digits: int = 5) -> str:
    return "none" if value is None or np.isnan(value) else f"{value:.{digits}g}"


def _stated(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in values.items())


def headline(summary: dict[str, Any]) -> Table:
    """Return how often each option is chosen."""
    rows = [
        [row["option"], f"{row['chosen']:,}", f"{row['share']:.1%}", _number(row["mean_score"], 4)]
        for row in summary["options"]
    ]
    agents = summary["num_agents"]
    caption = f"The choices of {agents:,} agents. A tie goes to the option listed first."
    return Table(["Option", "Chosen by", "Share", "Mean score"], rows, caption)


def warnings(summary: dict[str, Any]) -> list[str]:
    """Return what went unscored or unchosen."""
    found = [
        f"{row['option']} has no score for {row['unscored']:,} agents: no rule fired, or an input "
        "is missing."
        for row in summary["options"]
        if row["unscored"]
    ]
    unchosen = summary["unchosen"]
    return found + [f"{unchosen:,} agents had no option to choose."] * bool(unchosen)


def sections(
    config: Study,
    summary: dict[str, Any],
    rivals: Rivals,
    fixed: dict[str, float],
    lines: dict[str, np.ndarray],
    chosen: np.ndarray,
) -> list[Section]:
    """Return the report. `chosen` is the choice over the grid of `lines`, at the `fixed` inputs."""
    others = {name: value for name, value in fixed.items() if name not in lines}
    held = f" The other inputs are {_stated(others)}." * bool(others)
    caption = f"The option chosen where all the modules get the same {' and '.join(lines)}.{held}"
    choices = choice_map(lines, chosen, list(config.options))
    found = [Section("The choice", [Picture(choices, caption)])]
    if summary["cases"]:
        found.append(Section("Worked examples", list(_worked(config, summary["cases"], rivals))))

    def surfaces(modules: Mapping[str, fuzzy.Module], output: str) -> Any:
        widest = max((module.inputs for module in modules.values()), key=len)
        x, y, *_ = [*(name for name in lines if name in widest), None, None]
        return plots.fuzzy_surface(modules, x, y, output, at=fixed, ranges=config.ranges)

    pictures = []
    for output in dict.fromkeys(option.scored for option in config.options.values()):
        modules = {name: o.built for name, o in config.options.items() if o.scored == output}
        caption = f"Each module's {output}, before any option is ruled out for what it needs.{held}"
        pictures.append(Picture(surfaces(modules, output), caption))
    found.append(Section("Surfaces", pictures))
    if rivals:
        blocks: list[Any] = [_combs_table(summary["combs"])]
        for name, own in rivals.items():
            option = config.options[name]
            modules = {"full rules": option.built} | {f"Combs, {t}": m for t, m in own.items()}
            picture = Picture(surfaces(modules, option.scored), f"{name}, by each set of rules.")
            blocks += [picture, f"The fitted rules for {name}:", first_lines(own["fitted"].rules)]
        found.append(Section("Combs' method", blocks))
    for name, option in config.options.items():
        found += [
            _design(name, option.built, option.scored),
            *live_sections(option.built, None, name),
        ]
    return found


def _worked(config: Study, examples: list[dict[str, Any]], rivals: Rivals) -> Iterator[Any]:
    names, inputs = list(config.ranges), examples[0]["inputs"]
    rows = [
        [
            *(f"{one['inputs'][n]:g}" for n in names),
            one["choice"] or "none",
            *map(_number, one["scores"].values()),
        ]
        for one in examples
    ]
    yield Table([*names, "Choice", *config.options], rows, "Each option's score.", len(names) + 1)
    name = config.explain or next(iter(config.options))
    option = config.options[name]
    caption = (
        f"{name} at {_stated(inputs)}: the inputs' memberships, the rules that fire, and the set "
        f"that they conclude. The value is by {option.built.outputs[option.scored].defuzzifier}."
    )
    yield Picture(plots.fuzzy_explanation(option.built, inputs), caption)
    modules = {"full": option.built} | {f"Combs, {t}": m for t, m in rivals.get(name, {}).items()}
    rows = []
    for title, module in modules.items():
        levels = fuzzy.explain(module, inputs).confidences[option.scored]
        confidences = ", ".join(f"{one} {level:.3g}" for one, level in levels.items() if level > 0)
        rows.append(
            [title, confidences, *(_by(module, inputs, option.scored, m) for m in _COMPARED)]
        )
    columns = ["Rules", "Confidences", *(m.replace("_", " ").capitalize() for m in _COMPARED)]
    yield Table(columns, rows, f"{name} at {_stated(inputs)}, by three defuzzifiers.", 2)


def _by(module: fuzzy.Module, inputs: dict[str, float], output: str, method: str) -> str:
    try:
        return _number(float(fuzzy.evaluate(module, inputs, {output: method})[output]))
    except InputError:
        return "doesn't apply"


def _combs_table(entries: list[dict[str, Any]]) -> Table:
    rows = [
        [entry[key] for key in ("option", "rules", "rule_count", "original_rule_count")]
        + [*(_number(entry[key], 3) for key in ("mean", "rms", "largest")), _stated(entry["at"])]
        for entry in entries
    ]
    gaps = ["Mean gap", "RMS gap", "Largest gap", "At"]
    columns = ["Option", "Combs' rules", "Count", "Full count", *gaps]
    caption = "How far Combs' rules are from the full ones, over the whole of the inputs' ranges."
    return Table(columns, rows, caption, 2)


def _design(name: str, module: fuzzy.Module, output: str) -> Section:
    sizes = [len(variable.sets) for variable in module.inputs.values()]
    small = len(sizes) <= 2 and 0 < np.prod(sizes) <= _MOST_MATRIX_CELLS
    return Section(
        f"The module for {name}",
        [
            Picture(plots.fuzzy_variables(module), "Its variables."),
            Picture(plots.fuzzy_matrix(module, output=output), "What its rules conclude.")
            if small
            else first_lines(module.rules),
            Listing(str(fuzzy.check(module))),
        ],
    )
