"""`jaxai tree fit`, `predict` and `show`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxai.cli.startup import Device, start_jax
from jaxai.core.errors import InputError, require_known

app = typer.Typer(help="Learn, ask and show decision trees.", no_args_is_help=True)

_CONFIDENCE = 0.25
_MOST_FEATURES_SHOWN = 20

TreePath = Annotated[Path, typer.Argument(help="A saved .json tree, or a hand-written .yaml one.")]
TablePath = Annotated[Path, typer.Argument(help="CSV, TSV, ARFF or .xlsx.")]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The table's decimal mark, if in doubt.")
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="A,B,C", help="The columns' names, if the table has no header."),
]


def _option(about: str, metavar: str = "N", **settings: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, **settings)


@app.command("fit")
def fit(
    table: TablePath,
    target: Annotated[
        list[str], _option("The column to predict. For regression, one or more.", "COLUMN")
    ],
    out: Annotated[Path, _option("The file to write.", "TREE.json")],
    method: Annotated[str, _option("How to split and prune.", "id3|c45|regression")] = "c45",
    weight: Annotated[str | None, _option("How many times each row counts.", "COLUMN")] = None,
    ignore: Annotated[list[str] | None, _option("A column not to test.", "COLUMN")] = None,
    categorical: Annotated[list[str] | None, _option("Read as labels.", "COLUMN")] = None,
    max_depth: Annotated[int | None, _option("The most tests on the way to a leaf.")] = None,
    max_leaves: Annotated[int | None, _option("The most leaves.")] = None,
    min_leaf: Annotated[float | None, _option("The weight that two branches need.")] = None,
    max_bins: Annotated[int | None, _option("The most bins for a number.")] = None,
    prune: Annotated[bool | None, typer.Option(help="By default, only C4.5 prunes.")] = None,
    confidence: Annotated[float, _option("The lower, the more is pruned.", "P")] = _CONFIDENCE,
    split_on_zero_gain: Annotated[
        bool, typer.Option("--split-on-zero-gain", help="Split where no one test helps, as in XOR.")
    ] = False,
    num_trees: Annotated[
        int | None, typer.Option("--trees", metavar="N", min=1, help="Learn a bagged forest.")
    ] = None,
    folds: Annotated[int | None, _option("Also cross-validate, with so many folds.")] = None,
    seed: Annotated[int, _option("For the forest and the folds.", min=0, max=2**32 - 1)] = 0,
    decimal: Decimal = None,
    columns: Columns = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
    device: Device = None,
) -> None:
    """Learn a tree from a table, and save it."""
    start_jax(device)
    import jax

    from jaxai import trees
    from jaxai.files.text import require_free
    from jaxai.trees.induction.options import Options
    from jaxai.trees.model.tree import trees_of

    require_free(out, force, "add --force")
    if out.exists() and table.exists() and out.samefile(table):
        raise InputError(f"{out} is the table itself. Choose another name.")
    if out.is_dir() or out.suffix.lower() not in ("", ".json"):
        raise InputError(f"{out}: a tree is saved as a JSON file. End the name with .json.")
    options: dict[str, Any] = {"method": method.lower().replace(".", ""), "prune": prune}
    options |= {"max_depth": max_depth, "max_leaves": max_leaves, "max_bins": max_bins}
    options |= {"min_leaf": min_leaf, "confidence": confidence}
    options |= {"split_on_zero_gain": split_on_zero_gain}
    reading: dict[str, Any] = {"ignore": ignore or (), "categorical": categorical or ()}
    reading |= {"weights": weight, "decimal": decimal, "columns": columns}
    reading["regression"] = Options(**options).is_regression
    examples, key = trees.read_examples(table, target, **reading), jax.random.key(seed)
    model = (
        trees.fit_forest(key, examples, num_trees=num_trees, **options)
        if num_trees
        else trees.fit(examples, **options)
    )
    leaves = trees_of(model).num_leaves
    lines = [
        f"{out}: {leaves:,} {'leaf' if leaves == 1 else 'leaves'}, "
        f"from {len(examples):,} row{'s' * (len(examples) > 1)}",
        *_scores(examples, trees.predict(model, examples.observations), "on those rows"),
    ]
    if folds is not None:
        found = trees.cross_validate(key, examples, folds=folds, num_trees=num_trees, **options)
        lines += _scores(examples, found.predictions, f"over {folds} folds")
    lines += _importances(trees.importances(model))
    if confidence != _CONFIDENCE and not (options["method"] == "c45" if prune is None else prune):
        remedy = "Leave it out" if examples.is_regression else "Add --prune"
        lines.append(f"warning: --confidence has no effect without pruning. {remedy}.")
    trees.save(model, out, overwrite=force)
    print(*lines, sep="\n", file=sys.stderr)


def _scores(examples: Any, predictions: Any, where: str) -> list[str]:
    import numpy as np

    from jaxai.trees.induction.learning import regression_errors

    if not examples.is_regression:
        right = np.asarray(predictions) == examples.labels
        return [f"Accuracy {where}: {np.average(right, weights=examples.weights):.2%}"]
    rmse, r2 = regression_errors(examples, predictions)
    return [
        f"RMSE of {name} {where}: {rmse[name]:.4g}"
        + ("" if np.isnan(r2[name]) else f" (R2 {r2[name]:.4f})")
        for name in examples.actions
    ]


def _importances(shares: dict[str, float]) -> list[str]:
    used = sorted(filter(shares.__getitem__, shares), key=lambda name: -shares[name])
    lines = [f"  {shares[name]:6.1%}  {name}" for name in used[:_MOST_FEATURES_SHOWN]]
    if rest := used[_MOST_FEATURES_SHOWN:]:
        lines.append(f"  {sum(shares[name] for name in rest):6.1%}  ({len(rest):,} more)")
    return ["Feature importances:", *lines] if lines else []


@app.command("predict")
def predict(
    tree: TreePath,
    table: TablePath,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for each action.")
    ] = False,
    decimal: Decimal = None,
    columns: Columns = None,
    device: Device = None,
) -> None:
    """Print a table as CSV, with a column `prediction`, or `prediction(NAME)` for several outputs.

    If the tree feeds its action back and the table has no column for it, rows are steps in time.
    """
    start_jax(device)
    import numpy as np

    from jaxai import trees
    from jaxai.files.tables.table import read_table
    from jaxai.files.text import csv_text
    from jaxai.trees.model.tree import trees_of
    from jaxai.trees.observations import as_observations, needed

    model = trees.load(tree)
    own = trees_of(model)
    if probabilities and own.is_regression:
        raise InputError(f"{tree} predicts numbers, not classes. Leave out --probabilities.")
    wanted = [name for name in needed(own) if name != own.feedback]
    rows = read_table(table, wanted, decimal=decimal, columns=columns)
    fed = own.feedback if own.feedback is not None and own.feedback not in rows else None
    values = as_observations(own, rows, unasked=fed)
    if fed is None:
        actions = np.asarray(trees.predict(model, values))
    else:
        from jaxai.trees.model.acting import fed_back

        actions = np.asarray(trees.unroll(own.replace(sample=False), values))
        values = np.array(values)
        values[:, own.features.index(fed)] = np.append(0, fed_back(own)[actions])[:-1]
    if own.is_regression:
        added = _output_columns(own, actions.reshape(len(rows), len(own.actions)))
    else:
        added = {"prediction": [own.actions[action] for action in actions]}
    if probabilities:
        odds = np.asarray(trees.probabilities(model, values)).T
        added |= {
            f"p({name})": p.astype(str).tolist() for name, p in zip(own.actions, odds, strict=True)
        }
    names = [f"earlier {name}" if name in added else name for name in rows.names]
    cells = zip(*rows.columns, *added.values(), strict=True)
    sys.stdout.write(csv_text([[*names, *added], *cells]))


def _output_columns(tree: Any, outputs: Any) -> dict[str, list[str]]:
    """Return a regression tree's predictions as text, without digits that are only rounding."""
    import numpy as np

    columns = {}
    for index, (name, values) in enumerate(zip(tree.actions, outputs.T, strict=True)):
        if tree.low_means[..., index].any():
            values = values.round(6 - int(np.floor(np.log10(tree.scales[..., index].max()))))
        else:
            values = values.astype(np.float32)
        title = f"prediction({name})" if len(tree.actions) > 1 else "prediction"
        columns[title] = values.astype(str).tolist()
    return columns


@app.command("show")
def show(
    tree: TreePath,
    form: Annotated[str, typer.Option("--as", metavar="text|rules|dot", help="The form.")] = "text",
    figure: Annotated[Path | None, _option("Also draw it, as PNG, SVG or PDF.", "FILE")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the figure.")] = False,
) -> None:
    """Print a tree as indented text, as IF-THEN rules, or as DOT."""
    from jaxai import trees

    forms = {"text": trees.to_text, "rules": trees.to_rules, "dot": trees.to_dot}
    require_known("--as: there is no form", forms, form)
    members = trees.unstack(trees.load(tree))
    if figure:
        _draw(members, figure, force)
    for number, member in enumerate(members, 1):
        print(f"# Tree {number}\n" * (len(members) > 1) + forms[form](member))


def _draw(members: list[Any], path: Path, force: bool) -> None:
    import io

    from jaxai.files.text import require_free, write_file
    from jaxai.plots.trees import decision_tree

    if len(members) > 1:
        raise InputError("A figure shows one tree, and this is a forest. Leave out --figure.")
    if (kind := path.suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: end a figure's name with .png, .svg or .pdf.")
    require_free(path, force, "add --force")
    decision_tree(members[0]).savefig(image := io.BytesIO(), format=kind, dpi=150)
    write_file(path, image.getvalue())
