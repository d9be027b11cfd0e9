"""`jaxai fuzzy eval`, `check`, `convert`, `fit` and `imitate`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxai.cli.startup import Device, start_jax
from jaxai.cli.trees import Columns, Decimal, TablePath
from jaxai.core.errors import InputError, at, quote, require_within

if TYPE_CHECKING:
    from jaxai.files.tables.table import Table
    from jaxai.fuzzy import Module
    from jaxai.fuzzy.induction.examples import Examples

app = typer.Typer(help="Learn, evaluate, check and convert fuzzy modules.", no_args_is_help=True)

ModulePath = Annotated[Path, typer.Argument(help="A .yaml, .fll, .fis or .fcl file.")]
Defuzzifier = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="In place of the module's own: exact_centroid, centroid:200, ..."
    ),
]
Dialect = Annotated[
    str | None,
    typer.Option(
        metavar="TOOL", help="Whose numbers to give: fuzzylite, matlab, octave or jfuzzylogic."
    ),
]
FunctionBlock = Annotated[
    str | None, typer.Option(metavar="NAME", help="The one function block of an FCL file to read.")
]
Out = Annotated[
    Path, typer.Option(metavar="MODULE", help="The .yaml, .fll, .fis or .fcl file to write.")
]
Method = Annotated[
    str, typer.Option(metavar="wang_mendel|anfis", help="Readable rules, or accurate ones.")
]
Sets = Annotated[
    int | None, typer.Option(metavar="N", help="For each variable.", show_default="2 to 5")
]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="NAME", help="One to learn from. Repeat it.")
]
Steps = Annotated[
    int | None, typer.Option(metavar="N", help="ANFIS's gradient steps.", show_default="up to 500")
]
Holdout = Annotated[
    float,
    typer.Option(metavar="SHARE", help="The rows on which a second fit is tested, or 0 for none."),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="For random choices.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the file.")]

_HOLDOUT, _LEAST_HELD_OUT = 0.2, 4


def _load(
    path: Path,
    defuzzifier: str | None,
    dialect: str | None,
    block: str | None,
    device: Device = None,
) -> "Module":
    start_jax(device)
    from jaxai import fuzzy

    module = fuzzy.load(path, dialect=dialect, block=block)
    with at(f"{path}, --defuzzifier"):
        return module.with_defuzzifier(defuzzifier)


@app.command("eval")
def evaluate(
    module: ModulePath,
    table: Annotated[Path, typer.Argument(help="CSV or TSV, with a column for each input.")],
    defuzzifier: Defuzzifier = None,
    decimal: Decimal = None,
    device: Device = None,
    dialect: Dialect = None,
    block: FunctionBlock = None,
    columns: Columns = None,
) -> None:
    """Run a module on each row of a table, and print CSV: the inputs, then the outputs."""
    loaded = _load(module, defuzzifier, dialect, block, device)
    import numpy as np

    from jaxai.files.text import csv_text
    from jaxai.fuzzy.evaluation import evaluate_in_turn

    variables = loaded.inputs
    rows, names = _table_for(list(variables), table, decimal=decimal, columns=columns)
    inputs = {name: rows.numbers(names[name]) for name in variables}
    outputs, fired = evaluate_in_turn(loaded, inputs)
    sys.stdout.write(csv_text([[*inputs, *outputs]]))
    cells = [
        np.broadcast_to(column, len(rows)).astype(str).tolist()
        for column in (*inputs.values(), *outputs.values())
    ]
    sys.stdout.write("".join(",".join(row) + "\n" for row in zip(*cells, strict=True)))

    def warn(mask: Any, what: str) -> None:
        if count := int(mask.sum()):
            others = f" and {count - 1:,} more" * (count > 1)
            print(f"warning: {rows.place(int(mask.argmax()))}{others}: {what}", file=sys.stderr)

    missing = np.isnan(list(inputs.values())).reshape(len(inputs), len(rows)).any(0)
    warn(missing, "an input is missing, so the outputs are nan.")
    for name, variable in variables.items():
        outside = (inputs[name] < variable.low) | (inputs[name] > variable.high)
        effect = ", and counts as the nearest end" * variable.clamp
        warn(outside, f"{quote(name)} is outside {variable.low:g} to {variable.high:g}{effect}.")
    for name in outputs:
        warn(~fired[name] & ~missing, f"no rule gives {quote(name)} a value.")


def _table_for(inputs: list[str], path: Path, **options: Any) -> tuple["Table", dict[str, str]]:
    """Return a table, and each input's column. FLL and FCL write `size (cm)` as `size__cm_`."""
    from jaxai.files.tables.table import read_table
    from jaxai.fuzzy.formats.writing import without_punctuation

    try:
        return read_table(path, inputs, **options), {name: name for name in inputs}
    except InputError:
        with contextlib.suppress(InputError):
            rows = read_table(path, **options)
            found = {
                name: [name] * (name in rows)
                or [n for n in rows.names if without_punctuation(n).lower() == name.lower()]
                for name in inputs
            }
            if all(len(own) == 1 for own in found.values()):
                return rows, {name: own[0] for name, own in found.items()}
        raise


@app.command("check")
def check(
    module: ModulePath,
    defuzzifier: Defuzzifier = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on any finding.")] = False,
    dialect: Dialect = None,
    block: FunctionBlock = None,
) -> None:
    """Look for gaps, conflicts and badly overlapping sets, and print each output's reach."""
    loaded = _load(module, defuzzifier, dialect, block)
    from jaxai import fuzzy

    print(review := fuzzy.check(loaded))
    if strict and review.findings:
        raise typer.Exit(1)


@app.command("convert")
def convert(
    source: ModulePath,
    target: Annotated[Path, typer.Argument(help="The file to write. Its ending is its format.")],
    defuzzifier: Defuzzifier = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the target.")] = False,
    dialect: Dialect = None,
    block: FunctionBlock = None,
) -> None:
    """Write a module in another format."""
    loaded = _load(source, defuzzifier, dialect, block)
    from jaxai import fuzzy
    from jaxai.files.text import require_free

    require_free(target, force, "add --force")
    fuzzy.save(loaded, target, overwrite=force)


@app.command("fit")
def fit(
    table: TablePath,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="A column to predict. Repeat it for more.")
    ],
    out: Out,
    method: Method = "wang_mendel",
    sets: Sets = None,
    inputs: Inputs = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column not to learn from.")
    ] = None,
    steps: Steps = None,
    holdout: Holdout = _HOLDOUT,
    seed: Seed = 0,
    decimal: Decimal = None,
    columns: Columns = None,
    force: Force = False,
    device: Device = None,
) -> None:
    """Learn a module from a table, and save it."""
    start_jax(device)
    from jaxai.fuzzy.induction.examples import from_table

    options = _checked(table, out, force, holdout, method, sets, steps)
    examples = from_table(table, target, inputs, ignore or (), decimal=decimal, columns=columns)
    with at(table):
        _learn(examples, options, out, force, holdout, seed)


@app.command("imitate")
def imitate(
    source: Annotated[str, typer.Argument(help="An agent's file, a config or a run's folder.")],
    out: Out,
    game: Annotated[
        str | None,
        typer.Option(help="A built-in name, pgx:NAME or file.py:Name.", show_default="its own"),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of a config's agents.")
    ] = None,
    role: Annotated[
        str | None, typer.Option(help="The agent's role. The others play at random.")
    ] = None,
    method: Method = "wang_mendel",
    sets: Sets = None,
    inputs: Inputs = None,
    episodes: Annotated[int, typer.Option(metavar="N", help="How many to record.")] = 32,
    steps: Steps = None,
    holdout: Holdout = _HOLDOUT,
    seed: Seed = 0,
    force: Force = False,
    device: Device = None,
) -> None:
    """Learn a module from an agent's play, and save it."""
    start_jax(device)
    import jax

    from jaxai.core.agent import RandomAgent
    from jaxai.core.roles.role import roles_of
    from jaxai.core.roles.view import RoleView
    from jaxai.lab.config import own_code
    from jaxai.lab.config.environments import make_environment
    from jaxai.lab.play.sources import read_source
    from jaxai.learn.imitation import recorded

    options = _checked(Path(source), out, force, holdout, method, sets, steps)
    named = None if game is None else make_environment(game)
    teacher, env, _ = read_source(source, named, agent, role=role if named else None)
    if env is None:
        raise InputError(f"{source} names no game. Add --game.")
    with at(source), own_code.blamed():
        key, seating = jax.random.key(seed), dict[str, Any]()
        if role := env.role.name if isinstance(env, RoleView) else role:
            env = env.world if isinstance(env, RoleView) else env
            seating = {"role": role, "opponent": RandomAgent() if len(roles_of(env)) > 1 else None}
        examples = recorded(env, key, teacher, inputs, episodes=episodes, **seating)
    _learn(examples, options, out, force, holdout, seed)


def _checked(
    source: Path, out: Path, force: bool, holdout: float, method: str, *counts: int | None
) -> tuple[Any, ...]:
    """Refuse bad options before any work is done, and return those of the method."""
    from jaxai.files.text import require_free
    from jaxai.fuzzy.formats import format_of
    from jaxai.fuzzy.induction.learning import require_options

    options: tuple[Any, ...] = (method.lower().replace("-", "_"), *counts)
    require_options(*options)
    require_within("--holdout", holdout, 0, 0.9)
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"{out} is what the module is learned from. Choose another name.")
    format_of(out)
    require_free(out, force, "add --force")
    return options


def _learn(
    examples: "Examples", options: tuple[Any, ...], out: Path, force: bool, share: float, seed: int
) -> None:
    import numpy as np

    from jaxai import fuzzy
    from jaxai.fuzzy.induction.learning import errors_of, learn

    module = learn(examples, *options)
    fuzzy.save(module, out, overwrite=force)
    rules = len(module.structure.premises)
    print(
        f"{out}: {rules:,} rule{'s' * (rules > 1)} on {', '.join(module.inputs)}, "
        f"from {len(examples):,} rows",
        *_scores(errors_of(module, examples), "those rows"),
        sep="\n",
        file=sys.stderr,
    )
    order = np.random.default_rng(seed).permutation(len(examples))
    held, kept = np.split(order, [int(share * len(order))])
    if len(held) >= _LEAST_HELD_OUT and (rest := examples.take(kept)).inputs:
        errors = errors_of(learn(rest, *options), examples, held)
        print(*_scores(errors, f"{len(held):,} held-out rows"), sep="\n", file=sys.stderr)
    if examples.labels and len(module.outputs) == 1:
        codes = ", ".join(f"{code} is {label}" for code, label in enumerate(examples.labels))
        print(f"In {next(iter(module.outputs))}, {codes}.", file=sys.stderr)


def _scores(errors: Any, where: str) -> list[str]:
    lines = [f"RMSE of {name} on {where}: {rmse:.4g}" for name, rmse in errors.rmse.items()]
    if errors.accuracy is not None:
        lines.append(f"Accuracy on {where}: {errors.accuracy:.2%}")
    if errors.uncovered:
        lines.append(
            f"warning: no rule fires on {errors.uncovered:,} of {where}, which get the default. "
            "Fewer sets or inputs leave fewer gaps."
        )
    return lines
