"""A tree as indented text, HTML or DOT, and the path behind one decision."""

import dataclasses
import html
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxai.core import display
from jaxai.core.errors import InputError
from jaxai.trees.model import walking
from jaxai.trees.model.conditions import (
    Condition,
    branch_conditions,
    conclusion_text,
    mean_text,
    name_text,
    number_text,
    value_text,
)
from jaxai.trees.model.nodes import Node
from jaxai.trees.model.tree import DecisionTree, Model, require_tree, to_nodes, unstack
from jaxai.trees.observations import as_observations
from jaxai.trees.prediction import predict, probabilities

_MOST_LINES_SHOWN = 60
_DIGITS, _MOST_DIGITS = 4, 14  # of a mean, for people to read


class Branch(NamedTuple):
    """A node, and how it is reached.

    Attributes:
        node: The node.
        index: Its place in the tree's arrays.
        parent: Its parent's place, or -1.
        depth: The number of tests above its parent. For the root, 0.
        condition: What leads to it from its parent. For the root, None.
        action: The index of its likeliest action. In a regression tree, 0.
    """

    node: Node
    index: int  # type: ignore[assignment]
    parent: int
    depth: int
    condition: Condition | None
    action: int


def branches(tree: DecisionTree) -> Iterator[Branch]:
    """Yield a tree's nodes in the order in which a text lists them."""
    nodes, features = to_nodes(tree), list(tree.features)
    firsts = np.asarray(tree.first_child).tolist()
    actions = walking.likeliest(np.asarray(tree.distribution)).tolist()
    pending = [Branch(nodes[0], 0, -1, 0, None, actions[0])]
    while pending:
        yield (branch := pending.pop())
        if branch.node.children:
            conditions = branch_conditions(branch.node, features[branch.node.feature])
            depth = branch.depth + (branch.parent >= 0)
            pending += [
                Branch(nodes[index], index, branch.index, depth, condition, actions[index])
                for index, condition in enumerate(conditions, firsts[branch.index])
            ][::-1]


def weights(tree: DecisionTree, branch: Branch) -> dict[str, float]:
    """Return a node's actions that have weight, with the likeliest first."""
    counts = branch.node.counts
    order = dict.fromkeys([branch.action, *np.argsort(-counts, kind="stable").tolist()])
    return {tree.actions[a]: float(counts[a]) for a in order if counts[a] or a == branch.action}


def in_full(tree: DecisionTree, branch: Branch) -> str:
    """Return a leaf's answer with every digit, so that it reads back the same."""
    if (means := branch.node.means) is not None:
        texts = map(mean_text, means, np.asarray(tree.scales))
        return f"{_settings(tree, texts)} ({number_text(branch.node.counts[0])})"
    return conclusion_text(weights(tree, branch))


def rounded(weight: float) -> str:
    """Return a weight for people to read."""
    return f"{weight:.2g}" if weight < 0.1 else f"{weight:.2f}".rstrip("0").rstrip(".")


def _settings(tree: DecisionTree, numbers: Iterable[str]) -> str:
    pairs = zip(tree.actions, numbers, strict=True)
    return ", ".join(f"{name_text(name)} = {number}" for name, number in pairs)


def rounded_outputs(tree: DecisionTree, outputs: Float[np.ndarray, " outputs"]) -> list[str]:
    """Return outputs for people to read: four digits, and those that an offset takes up."""
    offsets = np.log10(np.maximum(abs(outputs.astype(float)) / np.asarray(tree.scales), 1))
    digits = np.minimum(_DIGITS + offsets.astype(int), _MOST_DIGITS)
    pairs = zip(outputs.tolist(), digits.tolist(), strict=True)
    return [repr(float(f"{value:.{n}g}") + 0.0).removesuffix(".0") for value, n in pairs]


def in_short(tree: DecisionTree, branch: Branch) -> str:
    """Return a leaf's answer for people to read."""
    if (means := branch.node.means) is not None:
        return f"{_settings(tree, rounded_outputs(tree, means))} ({rounded(branch.node.counts[0])})"
    counts = weights(tree, branch)
    if list(counts.values()) == [1]:
        return name_text(*counts)
    return " or ".join(f"{name_text(name)} ({rounded(n)})" for name, n in counts.items())


def to_text(tree: DecisionTree) -> str:
    """Return a line for each branch, indented by its depth. A leaf has weights in brackets."""
    return "\n".join(_lines(tree))


def _lines(tree: DecisionTree) -> Iterator[str]:
    for branch in branches(tree):
        parts = [] if branch.condition is None else [f"{'|   ' * branch.depth}{branch.condition}"]
        if parts := parts + ([] if branch.node.children else [in_short(tree, branch)]):
            yield ": ".join(parts)


@display.as_html.register
def _as_html(model: Model) -> str:
    """Return what a notebook shows: the start of a tree's text, or of the first of several."""
    tree, *others = unstack(model)
    lines = list(itertools.islice(_lines(tree), _MOST_LINES_SHOWN))
    if (more := tree.num_nodes - 1 - len(lines)) > 0:
        lines.append(f"... and {more:,} more branches")
    which = f"The first of {len(others) + 1:,} trees" if others else "A tree"
    title = f"{which} for {tree.target}. Leaves: {tree.num_leaves:,}. Depth: {tree.depth}."
    text = html.escape("\n".join(lines))
    return f"<p><strong>{html.escape(title)}</strong></p><pre>{text}</pre>"


def to_dot(tree: DecisionTree) -> str:
    """Return the tree in Graphviz's language."""

    def quoted(text: str) -> str:
        # Graphviz reads both backslashes and HTML entities in a label.
        plain = html.escape(text, quote=False) if "&" in text else text
        return '"' + plain.replace("\\", "\\\\").replace('"', '\\"') + '"'

    lines = ["digraph tree {", "  node [shape=box];"]
    for branch in branches(tree):
        if branch.node.children:
            name = name_text(tree.features.names[branch.node.feature])
            lines.append(f"  n{branch.index} [label={quoted(name)}, shape=ellipse];")
        else:
            lines.append(f"  n{branch.index} [label={quoted(in_short(tree, branch))}];")
        if branch.condition is not None:
            label = quoted(*branch.condition.comparisons())
            lines.append(f"  n{branch.parent} -> n{branch.index} [label={label}];")
    return "\n".join([*lines, "}"])


@dataclasses.dataclass(frozen=True)
class Explanation:
    """The path behind one decision. Print it, or pass it to `plots.decision_tree`.

    Attributes:
        steps: A sentence for each test on the way.
        nodes: The nodes on the way, from the root.
        action: The likeliest action, or a regression tree's outputs as text.
        probabilities: The probability of each action that has one.
        outputs: The value of each of a regression tree's outputs.
    """

    steps: tuple[str, ...]
    nodes: tuple[int, ...]
    action: str
    probabilities: dict[str, float]
    outputs: dict[str, float] = dataclasses.field(default_factory=dict, kw_only=True)

    def __str__(self) -> str:
        if self.outputs:
            return "\n".join([*self.steps, f"so {self.action}"])
        odds = ", ".join(f"{name_text(name)} {p:.0%}" for name, p in self.probabilities.items())
        return "\n".join([*self.steps, f"so {name_text(self.action)} ({odds})"])


def explain(tree: DecisionTree, observation: Any) -> Explanation:
    """Return the tests that one observation meets, given as for `predict`."""
    require_tree(tree)
    values = np.asarray(as_observations(tree, observation))
    if values.size != len(tree.features):
        raise InputError(f"Give one observation to explain, not {values.shape[:-1]} of them.")
    values, nodes, features = values.reshape(-1), to_nodes(tree), list(tree.features)
    steps, path = [], [0]
    while (node := nodes[path[-1]]).children:
        feature, value = features[node.feature], float(values[node.feature])
        name = name_text(feature.name)
        if math.isnan(value):
            steps.append(f"{name} is missing, and every branch answers by its share")
            break
        if not node.routes:
            branch = int(value > node.threshold)
        elif (branch := dict(enumerate(node.routes)).get(value, -1)) < 0:  # type: ignore[call-overload]
            steps.append(f"{name} has an unseen value, and all the examples here answer")
            break
        shown = "" if node.routes else f", being {value_text(value, feature)}"
        steps.append(f"{branch_conditions(node, feature)[branch]}{shown}")
        path.append(int(tree.first_child[path[-1]]) + branch)
    if tree.is_regression:
        found = np.asarray(predict(tree, values)).reshape(-1)
        outputs = dict(zip(tree.actions, found.tolist(), strict=True))
        text = _settings(tree, rounded_outputs(tree, found))
        return Explanation(tuple(steps), tuple(path), text, {}, outputs=outputs)
    odds = np.asarray(probabilities(tree, values))
    named = {tree.actions[a]: float(odds[a]) for a in np.argsort(-odds, kind="stable") if odds[a]}
    return Explanation(tuple(steps), tuple(path), tree.actions[walking.likeliest(odds)], named)
