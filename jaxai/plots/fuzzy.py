"""Figures of fuzzy variables, rules and surfaces."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from jaxai import fuzzy
from jaxai.core.errors import InputError, require_known
from jaxai.fuzzy.model import probes, rules
from jaxai.fuzzy.model.sets import VALUE_KINDS
from jaxai.plots import scores
from jaxai.plots.style import COLOURS, GREY, Figure, canvas, colour, heat_map, label, panels

SURFACE_SIDE = 161

_LONGEST_SHORT_NAME = 10
_MOST_NAMED_SETS = 12
_KEY_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
_KEY_ABOVE |= {"frameon": False, "fontsize": "small", "handlelength": 1, "columnspacing": 1}


def outlines(variable: fuzzy.Variable, points: int = 400) -> dict[str, tuple[Any, Any]]:
    """Return the line of each set that has one, as x and y. A singleton's is a stem."""
    low, high = probes.extent(variable)
    marks = probes.landmarks(variable)
    edges = np.clip([marks - 1e-5 * (high - low), marks, marks + 1e-5 * (high - low)], low, high)
    x, found = np.union1d(np.linspace(low, high, points), edges), {}
    for name, one in variable.sets.items():
        if one.kind == "singleton":
            found[name] = np.full(2, one.parameters[0]), np.array([0.0, 1.0])
        elif one.kind not in VALUE_KINDS or one.reads == ("x",):
            found[name] = x, _membership(one, x)
    return found


def draw_sets(axes: Axes, variable: fuzzy.Variable, named: bool = True, **style: Any) -> None:
    """Draw a variable's sets, with a key above them."""
    numbers, lines = {name: number for number, name in enumerate(variable.sets)}, {}
    for name, line in outlines(variable).items():
        stem: Any = {"marker": "o", "markevery": [1], "markersize": 4}
        look = stem | style if variable.sets[name].kind == "singleton" else style
        (lines[name],) = axes.plot(*line, color=colour(numbers[name]), **look)
    axes.set(xlabel=label(variable.name), ylim=(0, 1.05), yticks=[0, 0.5, 1])
    axes.margins(x=0.01)
    if not lines:
        note = "functions of the inputs" if variable.sets else "no sets"
        axes.text(0.5, 0.5, note, color=GREY, ha="center", transform=axes.transAxes)
    elif named and len(lines) <= _MOST_NAMED_SETS:
        columns = 3 if max(map(len, lines)) <= _LONGEST_SHORT_NAME else 2
        axes.legend(lines.values(), map(label, lines), ncols=columns, **_KEY_ABOVE)


@jax.jit
def _membership(one: fuzzy.Set, x: Any) -> Any:
    return one(x)


def _variables(module: fuzzy.Module) -> dict[str, fuzzy.Variable]:
    return {**module.inputs, **module.outputs}


def fuzzy_variables(
    source: fuzzy.Module | fuzzy.Variable, before: fuzzy.Module | None = None
) -> Figure:
    """Return the sets of one variable, or of all a module's. Those of `before` are dashed."""
    variables = [source] if isinstance(source, fuzzy.Variable) else [*_variables(source).values()]
    count = len(variables)
    figure, grid = panels(count, 2 if count == 4 else 3, 3.3 if count > 1 else 6, 2.4)
    earlier = _variables(before) if before else {}
    for axes, variable in zip(grid, variables, strict=True):
        if variable.name in earlier:
            draw_sets(axes, earlier[variable.name], False, linestyle="--", linewidth=0.9, alpha=0.7)
        draw_sets(axes, variable)
    grid[0].set_ylabel("Membership")
    return figure


def _picked(known: Sequence[str], role: str, *given: str | None) -> list[str]:
    """Return the names given, with the first unused ones in place of None, while they last."""
    require_known(f"There is no {role}", known, *(name for name in given if name is not None))
    spare = (name for name in known if name not in given)
    return [found for name in given if (found := name or next(spare, None))]


def fuzzy_matrix(
    module: fuzzy.Module,
    rows: str | None = None,
    columns: str | None = None,
    output: str | None = None,
) -> Figure:
    """Return the fuzzy associative matrix of two inputs: what the rules conclude in each cell.

    A cell lists each rule that holds where the two inputs are wholly in its sets, with the other
    inputs as the rule would have them.
    """
    inputs = module.inputs
    names = _picked(list(inputs), "input", rows, columns)
    (output,) = _picked(list(module.outputs), "output", output)
    sides = [list(inputs[name].sets) for name in names] + [[""]] * (2 - len(names))
    sets = list(module.outputs[output].sets)
    drawn: list[list[dict[str, int]]] = [[{} for _ in sides[1]] for _ in sides[0]]
    for rule in module.rules:
        holds = np.broadcast_to(_holds(rule.condition, names, sides), list(map(len, sides)))
        for hedges, term in map(rules.peel, rule.conclusions):
            for row, column in np.argwhere(holds) if term.variable == output else ():
                drawn[row][column][" ".join([*hedges, term.set])] = sets.index(term.set)
    most = min(3, max(1, *(len(cell) for row in drawn for cell in row)))
    figure, axes = canvas(1.4 + 1.55 * len(sides[1]), 0.9 + (0.32 + 0.16 * most) * len(sides[0]))
    shades = [[np.mean(list(cell.values())) if cell else np.nan for cell in row] for row in drawn]
    mesh = axes.pcolormesh(np.array(shades), cmap="Blues", edgecolor="white", linewidth=2)
    mesh.set_clim(-0.1 * len(sets), 1.6 * len(sets))
    for row, column in np.ndindex(len(sides[0]), len(sides[1])):
        texts = list(map(label, drawn[row][column]))
        if len(texts) > most:
            texts[most - 1 :] = [f"and {len(texts) - most + 1} more"]
        text = "\n".join(texts) or "no rule"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize="small")
    axes.set_yticks(np.arange(len(sides[0])) + 0.5, map(label, sides[0]))
    axes.set_xticks(np.arange(len(sides[1])) + 0.5, map(label, sides[1]))
    axes.set(ylabel=label(names[0]), xlabel=label("".join(names[1:])), ylim=(len(sides[0]), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _holds(condition: fuzzy.Condition, names: list[str], sides: list[list[str]]) -> Any:
    hedges, inner = rules.peel(condition)
    if isinstance(inner, rules.Term):
        if inner.variable not in names or "any" in hedges:
            return np.True_
        axis = names.index(inner.variable)
        holds = np.expand_dims(np.equal(sides[axis], inner.set), 1 - axis)
    else:
        parts = np.broadcast_arrays(*(_holds(part, names, sides) for part in inner.parts))
        holds = np.all(parts, 0) if inner.word == "and" else np.any(parts, 0)
    return holds ^ bool(hedges.count("not") % 2)


def fuzzy_surface(
    modules: fuzzy.Module | Mapping[str, fuzzy.Module],
    x: str | None = None,
    y: str | None = None,
    output: str | None = None,
    *,
    at: Mapping[str, float] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> Figure:
    """Return an output over two inputs, or a curve for a module of one. Grey marks no value.

    Args:
        modules: One module, or several by name, which are drawn on one scale.
        x: The input across. By default, the first.
        y: The input upwards. By default, the next.
        output: By default, the first.
        at: Values of the other inputs. By default, the middles of their ranges.
        ranges: The part of an input's range to show.
    """
    named = {"": modules} if isinstance(modules, fuzzy.Module) else dict(modules)
    if not named:
        raise InputError("There is no module to draw. Give at least one.")
    ends = {n: probes.extent(v) for m in reversed(named.values()) for n, v in m.inputs.items()}
    widest = max(named.values(), key=lambda module: len(module.structure.inputs))
    names, ends = _picked(list(widest.inputs), "input", x, y), ends | dict(ranges or {})
    lines = [np.linspace(*ends[name], SURFACE_SIDE) for name in names]
    inputs = {name: sum(pair) / 2 for name, pair in ends.items()} | dict(at or {})
    grid = dict(zip(names, np.meshgrid(*lines), strict=True))
    # With every input in one shape, all the surfaces of a module share a compilation.
    fixed = {n: np.full_like(grid[names[0]], value) for n, value in inputs.items()}
    heights = {}
    for title, module in named.items():
        (shown,) = _picked(list(module.outputs), "output", output)
        found = fuzzy.evaluate(module, fixed | grid)[shown]
        heights[title] = np.broadcast_to(found, grid[names[0]].shape)
    if len(names) == 1:
        curves = {title: np.array([lines[0], y]) for title, y in heights.items()}
        return scores.curves(curves, label(names[0]), label(shown))
    size = (5.2, 3.8) if len(named) == 1 else (3.3, 3.0) if len(named) % 3 == 0 else (4.1, 3.0)
    figure, all_axes = panels(len(named), 3 if len(named) % 3 == 0 else 2, *size)
    finite = np.ma.masked_invalid(list(heights.values()))
    scale = {"vmin": finite.min(), "vmax": finite.max()} if finite.count() else {}
    for axes, (title, height) in zip(all_axes, heights.items(), strict=True):
        image = heat_map(axes, height, (*ends[names[0]], *ends[names[1]]), **scale)
        axes.set(xlabel=label(names[0]), ylabel=label(names[1]), title=label(title))
    figure.colorbar(image, ax=all_axes, label=label(shown), aspect=30)
    return figure


def choice_map(
    axes_values: Mapping[str, np.ndarray], chosen: np.ndarray, options: Sequence[str]
) -> Figure:
    """Return which option is chosen over two inputs. -1 stands for none."""
    figure, axes = canvas(7.5, 4 if len(axes_values) > 1 else 1.6)
    (across, x), *others = axes_values.items()
    upwards, y = others[0] if others else ("", np.array([0, 1]))
    palette = COLOURS if len(options) <= len(COLOURS) else colormaps["tab20"](range(20))
    colours, extent = [GREY, *palette[: len(options)]], (x[0], x[-1], y[0], y[-1])
    look = {"cmap": ListedColormap(colours), "interpolation": "nearest"}
    heat_map(axes, np.atleast_2d(chosen), extent, vmin=-1.5, vmax=len(options) - 0.5, **look)
    axes.set(xlabel=label(across), ylabel=label(upwards))
    axes.yaxis.set_visible(bool(others))
    present, names = np.unique(chosen) + 1, ["none", *options]
    patches = [Patch(color=colours[number]) for number in present]
    figure.legend(
        patches, [label(names[n]) for n in present], loc="outside right upper", frameon=False
    )
    return figure
