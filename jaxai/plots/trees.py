"""A decision tree as a figure."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from jaxai.core.errors import require_count
from jaxai.plots.style import COLOURS, GREY, canvas, label
from jaxai.trees import DecisionTree, Explanation
from jaxai.trees.formats.text import Branch, branches, rounded, rounded_outputs, weights

_POINTS = 9
_INCHES_A_LETTER = 0.076
_INCHES_A_ROW = 0.3
_MOST_ACTIONS_SHOWN = 3
_MOST_OUTPUTS_SHOWN = 6


def decision_tree(
    tree: DecisionTree, explanation: Explanation | None = None, *, max_leaves: int = 40
) -> Figure:
    """Return a tree from left to right, with its leaves coloured by their likeliest action.

    A regression tree's leaves run from blue to red as its first output rises.

    Args:
        tree: One tree.
        explanation: A decision to mark, from `trees.explain`.
        max_leaves: The most rows. Past that, the lightest subtrees are each drawn as one box.
    """
    require_count("max_leaves", max_leaves, 1)
    marked = set(explanation.nodes if explanation else ())
    shown, opened = _visible(list(branches(tree)), marked, max_leaves)
    texts = {b.index: _box_text(tree, b, b.index in opened) for b in shown}
    tests = {b.index: _test_text(b) for b in shown}

    # A child starts where its parent's box and the longest of its siblings' conditions end.
    gaps, across = Counter[int](), {-1: 0.0}
    for branch in shown:
        gaps[branch.parent] = max(gaps[branch.parent], len(tests[branch.index]))
    for branch in shown:
        letters = gaps[branch.parent] + 5 if branch.parent >= 0 else 1
        across[branch.index] = across[branch.parent] + letters + len(texts.get(branch.parent, ""))
    ends = [branch.index for branch in shown if branch.index not in opened]
    down = {index: float(row) for row, index in enumerate(ends)}
    for branch in reversed(shown):
        if branch.index in opened:
            rows = [down[child.index] for child in shown if child.parent == branch.index]
            down[branch.index] = (rows[0] + rows[-1]) / 2

    tints = _tints([branch for branch in shown if branch.index not in opened])
    width = max(across[index] + len(texts[index]) for index in ends) + 2
    figure, axes = canvas(width * _INCHES_A_LETTER, (len(ends) + 0.6) * _INCHES_A_ROW)
    figure.set_layout_engine("none")
    axes.set(position=(0, 0, 1, 1), xlim=(0, width), ylim=(len(ends) - 0.3, -0.9))
    axes.set_axis_off()
    font: dict[str, Any] = {"fontsize": _POINTS, "family": "monospace", "parse_math": False}
    for branch in shown:
        x, y, on_path = across[branch.index], down[branch.index], branch.index in marked
        ink, thickness = ("black", 1.8) if on_path else (GREY, 1.0)
        if branch.parent >= 0:
            start, top = across[branch.parent], down[branch.parent]
            bend = start + len(texts[branch.parent]) + 2
            axes.plot(
                [start, bend, bend, x],
                [top, top, y, y],
                color=ink,
                lw=thickness,
                zorder=1 + on_path,
            )
            axes.text(bend + 1, y - 0.06, tests[branch.index], va="bottom", **font)
        box = {
            "boxstyle": "round,pad=0.35",
            "facecolor": "white" if branch.index in opened else tints[branch.index],
            "edgecolor": ink,
            "linewidth": thickness,
            "linestyle": "--" if branch.node.children and branch.index not in opened else "-",
        }
        axes.text(x, y, texts[branch.index], va="center", bbox=box, **font)
    return figure


def _visible(every: list[Branch], marked: set[int], most: int) -> tuple[list[Branch], set[int]]:
    """Return the nodes to draw, and those of them whose branches are drawn too."""
    opened, rows = {-1}, 1
    tests = (branch for branch in every if branch.node.children)
    for branch in sorted(
        tests, key=lambda b: (b.index not in marked, -b.node.counts.sum(), b.index)
    ):
        if branch.parent in opened and rows + len(branch.node.children) - 1 <= most:
            opened.add(branch.index)
            rows += len(branch.node.children) - 1
    return [branch for branch in every if branch.parent in opened], opened


def _tints(ends: list[Branch]) -> dict[int, list[float]]:
    """Return a pale colour for each box that has an answer."""
    firsts = np.array([b.node.means[0] for b in ends if b.node.means is not None])
    if len(firsts):
        places = (firsts - firsts.min()) / np.ptp(firsts) if np.ptp(firsts) else [0.5] * len(ends)
        colours = 0.5 + colormaps["coolwarm"](places)[:, :3] / 2
    else:
        colours = 0.75 + np.array([to_rgb(COLOURS[b.action % len(COLOURS)]) for b in ends]) / 4
    return {branch.index: own for branch, own in zip(ends, colours.tolist(), strict=True)}


def _plain(text: str) -> str:
    return label(" ".join(text.split())).replace(r"\$", "$")


def _test_text(branch: Branch) -> str:
    if (condition := branch.condition) is None:
        return ""
    labels = [condition.feature.labels[code] for code in sorted(condition.codes)]
    return _plain(", ".join(labels) if labels else condition.comparisons()[0])


def _box_text(tree: DecisionTree, branch: Branch, opened: bool) -> str:
    if opened:
        return _plain(tree.features.names[branch.node.feature])
    start = "more tests: " * bool(branch.node.children)
    if (means := branch.node.means) is not None:
        pairs = zip(tree.actions, rounded_outputs(tree, means), strict=True)
        parts = [f"{_plain(name)} = {number}" for name, number in pairs]
        return f"{start}{_first(parts, _MOST_OUTPUTS_SHOWN)} ({rounded(branch.node.counts[0])})"
    counts = weights(tree, branch)
    parts = [f"{_plain(name)} ({rounded(n)})" for name, n in counts.items()]
    if list(counts.values()) == [1]:
        parts = list(map(_plain, counts))
    return start + _first(parts, _MOST_ACTIONS_SHOWN)


def _first(parts: list[str], most: int) -> str:
    return ", ".join(parts[:most] + ["…"] * (len(parts) > most))
