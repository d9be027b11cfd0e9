"""Figures that compare agents or methods."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.ticker import NullLocator, PercentFormatter

from jaxai.plots.style import COLOURS, LOSS_TO_WIN, Figure, canvas, colour, label

Estimate = tuple[float, float, float]  # a value, and the low and high ends of its interval

_MOST_MARKED_POINTS = 20


def intervals(estimates: Mapping[str, Estimate], quantity: str, *, shares: bool = False) -> Figure:
    """Return a row for each name, with a dot on its interval."""
    figure, axes = canvas(height=1.0 + 0.36 * len(estimates))
    value, low, high = np.array(list(estimates.values()), float).T
    rows = np.arange(len(estimates))
    axes.hlines(rows, low, high, color=COLOURS[0], linewidth=2)
    axes.plot(value, rows, "o", color=COLOURS[0], markersize=5, clip_on=False)
    axes.set_yticks(rows, map(label, estimates))
    axes.set(xlabel=quantity, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    if shares:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def cross_table(names: Sequence[str], scores: Float[np.ndarray, "agents agents"]) -> Figure:
    """Return a grid of each row's score against each column."""
    side = 0.62 * len(names)
    figure, axes = canvas(2.4 + 1.3 * side, 1.4 + side)
    axes.imshow(scores, cmap=LOSS_TO_WIN, vmin=-0.1, vmax=1.1, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        if not np.isnan(score):
            ink = "white" if abs(score - 0.5) > 0.33 else "black"
            axes.text(column, row, f"{score:.1%}", ha="center", va="center", color=ink)
    places, labels = range(len(names)), [label(name) for name in names]
    axes.set_xticks(places, labels, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(places, labels)
    axes.set(xlabel="Opponent", ylabel="Agent")
    axes.spines[:].set_visible(False)
    return figure


def return_table(
    rows: Sequence[str],
    columns: Sequence[str],
    returns: Float[np.ndarray, "rows columns"],
    *names: str,
) -> Figure:
    """Return a grid of each row's return against each column. `names` are those of the two axes."""
    figure, axes = canvas(2.4 + 0.8 * len(columns), 1.4 + 0.5 * len(rows))
    shades = (returns - np.nanmin(returns)) / (np.nanmax(returns) - np.nanmin(returns) or 1)
    axes.imshow(shades, cmap="Blues", vmin=-0.1, vmax=1.1, aspect="auto")
    for (row, column), value in np.ndenumerate(returns):
        ink = "white" if shades[row, column] > 0.6 else "black"
        axes.text(column, row, f"{value:.3g}", ha="center", va="center", color=ink)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), map(label, columns), **slant)
    axes.set_yticks(range(len(rows)), map(label, rows))
    axes.set(ylabel=label(names[0]), xlabel=label(names[1]))
    axes.spines[:].set_visible(False)
    return figure


def curves(
    lines: Mapping[str, Float[np.ndarray, "rows points"]], across: str, up: str, **scales: str
) -> Figure:
    """Return a line for each name, from rows of x, a value, and any two ends of its interval."""
    figure, axes = canvas()
    drawn = []
    for number, (x, value, *ends) in enumerate(lines.values()):
        style = "o-" if len(x) <= _MOST_MARKED_POINTS else "--" if number >= len(COLOURS) else "-"
        if ends:
            axes.fill_between(x, ends[0], ends[1], color=colour(number), alpha=0.15, linewidth=0)
        drawn += axes.plot(x, value, style, color=colour(number), markersize=4)
    axes.set(xlabel=across, ylabel=up, **scales)
    axes.grid(alpha=0.3)
    if any(lines):
        figure.legend(drawn, map(label, lines), loc="outside right upper", frameon=False)
    return figure


def lines_of(rows: Iterable[Mapping[str, Any]], by: str, x: str, y: str) -> dict[str, np.ndarray]:
    """Return the lines for `curves`: one for each value of the column `by`, with `y`'s interval."""
    points: dict[str, list[Any]] = {}
    for row in rows:
        points.setdefault(row[by], []).append([row[key] for key in (x, y, f"{y}_low", f"{y}_high")])
    return {name: np.array(sorted(line), float).T for name, line in points.items()}


def mark_ticks(figure: Figure, ticks: Iterable[float], form: str = "{:,.0f}") -> None:
    """Label just these places across, in place of a log scale's powers of ten."""
    places = sorted(set(ticks))
    figure.axes[0].set_xticks(places, map(form.format, places))
    figure.axes[0].xaxis.set_minor_locator(NullLocator())


def show_shares(figure: Figure) -> None:
    """Label the values as percentages."""
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))
