"""The public names, flags and config keys. `make reference` writes their pages and pins them."""

import dataclasses
import importlib
import inspect
import json
import re
import types
import typing
from pathlib import Path

import pydantic
import typer

import jaxai
from jaxai import cli, evolve, fuzzy, lab, trees
from jaxai.core.episode import Step
from jaxai.envs.registry import ENVIRONMENTS
from jaxai.fuzzy.checks import Finding
from jaxai.fuzzy.model import methods
from jaxai.fuzzy.tuning.combs_fit import CombsFit, Difference
from jaxai.fuzzy.tuning.fitting import Tuning
from jaxai.lab import catalogue
from jaxai.lab.config import agents, environments, networks
from jaxai.lab.config.agents import search
from jaxai.lab.config.parts import Part
from jaxai.lab.kinds.evolution.strategies import STRATEGIES
from jaxai.lab.runs.experiment import Experiment
from jaxai.lab.sweeps.axes import Range
from jaxai.lab.sweeps.cluster import Cluster

ROOT = Path(__file__).parents[1]
PINNED = ROOT / "tests/interface.json"
REQUIRED, FIELD = "required", "field"

# Methods that parts of jaxai call on each other.
INTERNAL = {
    "build",
    "completed",
    "conflict",
    "grade",
    "holds",
    "plan",
    "prepare_batch",
    "rank",
    "representative",
    "require_fit",
    "resolved",
    "tables",
    "trial",
}

# Classes that only jaxai builds. Their documented fields are public, but not their constructors.
BUILT_BY_JAXAI = {
    *(jaxai.Episodes, evolve.Result, evolve.Space, fuzzy.Tunable, lab.Run, trees.DecisionTree),
    *(jaxai.search.SearchResult, jaxai.search.Tree, jaxai.search.ValueTable, lab.Job),
    jaxai.search.PolicyTable,
}

# Classes that users meet in results, and needn't name.
UNNAMED = (Step, Tuning, CombsFit, Difference, Finding)


def shown(default):
    if default is inspect.Parameter.empty:
        return REQUIRED
    if isinstance(default, bool | int | float | str | tuple | None):
        return repr(default)
    if name := getattr(default, "__name__", None):
        return name
    return f"{type(default).__name__}(...)" if isinstance(default, jaxai.Component) else "..."


def parameters(function):
    """Return `[name, default]` pairs. A name has a `*` or two if variadic, or `=` if by keyword."""
    marks = {"VAR_POSITIONAL": "*{}", "VAR_KEYWORD": "**{}", "KEYWORD_ONLY": "{}="}
    if isinstance(function, property) or function is jaxai.InputError or typing.get_args(function):
        return None
    if function in BUILT_BY_JAXAI:
        described = inspect.getdoc(function).split("Attributes:")[1].split("\n\n")[0]
        return [[f"{name}=", FIELD] for name in re.findall(r"^    (\w+):", described, re.M)]
    return [
        [marks.get(one.kind.name, "{}").format(one.name), shown(one.default)]
        for one in inspect.signature(function).parameters.values()
        if one.name != "self" and not one.name.startswith("_")
    ]


def python_names():
    """Yield each public object, and each method that a public class introduces."""
    packages = [n for n in jaxai.__all__ if inspect.ismodule(getattr(jaxai, n))]
    for package in ["jaxai", *(f"jaxai.{name}" for name in packages)]:
        module = importlib.import_module(package)
        for name in module.__all__:
            if inspect.ismodule(found := getattr(module, name)):
                continue
            yield package, name, found
            if inspect.isclass(found):
                yield from ((package, f"{name}.{own}", one) for own, one in members(found))


def members(kind):
    fields = {f.name for f in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else ()
    callables = types.FunctionType | property | classmethod | staticmethod
    if kind in (evolve.Play, evolve.Objective):
        yield "evaluate", kind.evaluate
    for name, member in vars(kind).items():
        inherited = any(
            hasattr(base, name) or name in inspect.get_annotations(base)
            for base in kind.__mro__[1:]
        )
        inherited |= name in inspect.get_annotations(kind)
        hidden = name.startswith("_") or name in INTERNAL or name in fields
        if isinstance(member, callables) and not (inherited or hidden):
            yield name, getattr(kind, name)


def commands(command=None, name="jaxai"):
    command = command or typer.main.get_command(cli.app)
    for own, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {own}")
    if not hasattr(command, "commands"):
        yield name, command


def sections():
    """Yield each kind of section in a config, with its keys and their defaults."""
    groups = {
        "Experiments": {kind: catalogue.experiment_class(kind) for kind in catalogue.KINDS},
        "Agents": agents.KINDS,
        "Tree policies": search.TREE_POLICIES,
        "Evaluators": search.EVALUATORS,
        "Networks": networks.KINDS,
        "Sweeps": {"cluster": Cluster, "range": Range},
        "Environments": {"pgx:NAME": environments.Pgx},
    }
    for group, kinds in groups.items():
        for kind, model in kinds.items():
            yield f"{group}: {kind}", dict(keys(model))
    for group, kinds in {"Environments": ENVIRONMENTS, "Strategies": STRATEGIES}.items():
        for kind, made in kinds.items():
            own = {field.name: field.default for field in dataclasses.fields(made)}
            yield f"{group}: {kind}", {k: json.dumps(v, default=shown) for k, v in own.items()}


def keys(model, prefix=""):
    common = Experiment.model_fields if issubclass(model, Experiment) else {"kind"}
    for name, field in model.model_fields.items():
        if name in common and model not in (Cluster, Experiment):
            continue
        default = field.get_default(call_default_factory=True)
        yield prefix + name, REQUIRED if field.is_required() else json.dumps(default, default=str)
        for path, inner in sections_in(field.annotation):
            yield from keys(inner, f"{prefix}{name}.{path}")


def sections_in(annotation, path=""):
    origin, inside = typing.get_origin(annotation), typing.get_args(annotation)
    is_class = origin is None and inspect.isclass(annotation)
    if is_class and issubclass(annotation, pydantic.BaseModel) and annotation is not Part:
        yield path, annotation
    for one in inside:
        yield from sections_in(one, path + {dict: "NAME.", list: "N."}.get(origin, ""))


def current():
    """Return every public thing, with what a caller may give it."""
    found = {f"{package}.{name}": parameters(one) for package, name, one in python_names()}
    for name, command in commands():
        found[name] = [
            [
                f"{one.opts[0]}=" if one.opts[0][0] == "-" else one.name,
                REQUIRED if one.required else str(one.default),
            ]
            for one in command.params
        ]
    found |= {f"Result: {kind.__name__}": parameters(kind) for kind in UNNAMED}
    found |= {f"Config: {name}": None for name in catalogue.shipped_configs()}
    found |= {f"Defuzzifier: {name}": None for name in methods.NAMES}
    found["Any config"] = [[f"{key}=", value] for key, value in keys(Experiment)]
    return found | {name: [[f"{k}=", v] for k, v in own.items()] for name, own in sections()}


def breaks(old, new):
    """Yield each way in which a program written for the old interface could fail on the new."""
    for name, given in old.items():
        if name not in new or (given is None) != (new[name] is None):
            yield f"{name} is gone"
            continue
        before, after = dict(given or ()), dict(new[name] or ())
        for key, default in before.items():
            now = after.get(key, after.get(key.rstrip("=")))
            if now is None or (default != REQUIRED and now != default):
                yield f"{name}: {key} was {default} and is now {now}"
        for key in after.keys() - before.keys():
            nested = "." in key and not any(
                old.startswith(key.rpartition(".")[0]) for old in before
            )
            if after[key] == REQUIRED and key[0] != "*" and f"{key}=" not in before and not nested:
                yield f"{name}: {key} is new, and required"
        placed = [[key for key in side if key[-1] != "="] for side in (before, after)]
        if placed[0] != placed[1][: len(placed[0])]:
            yield f"{name}: the order of the arguments has changed"


def call(name, given):
    if given is None:
        return name
    if given and given[0][1] == FIELD:
        return f"{name}`, with `{', '.join('.' + key[:-1] for key, _ in given)}"
    texts = []
    for key, default in given:
        if key[-1] == "=" and not any(text[0] == "*" for text in texts):
            texts.append("*")
        texts.append(key.rstrip("=") + f"={default}" * (default != REQUIRED))
    return f"{name}({', '.join(texts)})"


def api_page():
    lines = [
        "# API reference",
        "",
        "These names are public, and keep working in later releases. A class that is listed with",
        "its fields is built only by jaxai. `help(name)` gives the full text, and `make reference`",
        "writes this page.",
        "",
        "A function takes the environment first if it has one, then a key if it needs one, and",
        "then the rest. A rule for one state, such as `step` or a tree policy, takes its key last.",
        "Functions that write a file take `(thing, path, overwrite=False)`.",
    ]
    heading = None
    for package, own, one in python_names():
        if package != heading:
            about = importlib.import_module(heading := package).__doc__
            lines += ["", f"## `{package}`", "", about, ""]
        about = " ".join((inspect.getdoc(one) or "").split("\n\n")[0].split())
        indent = "  " * own.count(".")
        lines.append(f"{indent}- `{call(own.rpartition('.')[2], parameters(one))}`: {about}")
    return "\n".join(lines) + "\n"


def keys_page():
    lines = [
        "# Config keys",
        "",
        "Every key, with its default. One in **bold** is required. The page for",
        "[each kind](configs.md) says what they mean. `make reference` writes this page.",
        "",
        "Any config also takes `seed`, `title`, `description`, and a [`sweep`](sweeps.md).",
        "An environment's keys are also the parameters of `envs.make`, and `help(envs.make(NAME))`",
        "says what they mean.",
    ]
    heading = None
    for name, own in sections():
        group, kind = name.split(": ")
        if group != heading:
            lines += ["", f"## {(heading := group)}", "", "| Kind | Keys |", "| --- | --- |"]
        listed = [
            f"**`{key}`**" if value == REQUIRED else f"`{key}: {value}`".replace('"', "")
            for key, value in own.items()
        ]
        lines.append(f"| `{kind}` | {', '.join(listed).replace(': null', '')} |")
    return "\n".join(lines) + "\n"


PAGES = {ROOT / "docs/api.md": api_page, ROOT / "docs/config_keys.md": keys_page}

if __name__ == "__main__":
    interface = current()
    if broken := list(breaks(json.loads(PINNED.read_text()), interface)):
        raise SystemExit("\n".join(["These changes would break users' programs:", *broken]))
    entries = (f"{json.dumps(name)}: {json.dumps(given)}" for name, given in interface.items())
    PINNED.write_text("{\n" + ",\n".join(entries) + "\n}\n")
    for path, page in PAGES.items():
        path.write_text(page())
