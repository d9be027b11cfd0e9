"""A tree as nested ifs. A table of its nodes answers for missing values and illegal actions."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxai.core.features import Feature
from jaxai.core.labels import true_label
from jaxai.export.families.parts import Decision, Part
from jaxai.export.form import expressions
from jaxai.export.form.building import Code, called
from jaxai.export.form.expressions import (
    EVERY_ACTION,
    FLOAT,
    INT,
    Expression,
    as_type,
    binary,
    choice,
    single,
    typed,
)
from jaxai.export.form.from_python import call
from jaxai.export.form.program import CHANCES, INPUTS
from jaxai.export.routines import choosing
from jaxai.export.routines import trees as routines
from jaxai.trees import DecisionTree, Forest, unstack
from jaxai.trees.formats.text import Branch, branches, in_short
from jaxai.trees.model import acting, precision
from jaxai.trees.model.arrays import node_answers

_MOST_LEVELS = 12  # in one function
_MOST_NODES = 2000  # likewise, since some compilers stop optimising a long one


def write(model: DecisionTree | Forest, code: Code, part: Part) -> Decision:
    """Write a tree or a forest as an agent."""
    builder, trees = code.builder, unstack(model)
    first, name = trees[0], [*part.path, "tree"]
    builder.require_room(
        sum(tree.num_nodes for tree in trees) * (len(first.actions) + len(routines.COLUMNS))
    )
    number, answers = part.listed(model, code), part.actions
    if first.actions != part.env.actions and not first.is_regression:
        answers = builder.enumeration(
            "_".join([*name, "answer"]), "A tree's answers.", first.actions
        )
    values = {feature.name: _value(feature, first, code, part) for feature in first.features}
    nodes, routes, roots = _tables(trees, code, name)
    certain = len(trees) == 1 and not first.sample and not first.is_regression
    stops = [
        _Ifs(tree, values, answers if certain else None, root, number, name).called(code)
        for tree, root in zip(trees, roots, strict=True)
    ]
    if first.is_regression:
        count, given = len(first.actions), _as_array(values, first, code, name)
        means = code.scratch([*name, "means"], count)
        with code.loop(count) as i:
            code.assign(means[i], 0)
        for stop in stops:
            code.add("do", call(routines.add_answer, nodes, routes, count, stop, given, 1.0, means))
        sums = [means[place] for place in acting.outputs_for(first, part.env)]
        return [single(one / float(len(trees)) if len(trees) > 1 else one) for one in sums]
    moves = acting.moves_in(first, part.env)
    table = None
    if answers is not part.actions:
        about = "The controls of each answer." if part.has_controls else "Each answer's action."
        rows = expressions.all_shortened(moves.reshape(len(moves), -1))
        table = builder.table([*name, "moves"], about, rows, first.actions)

    def is_allowed(answer: Expression) -> Expression:
        if part.has_controls or part.legal == EVERY_ACTION:
            return typed(True)
        return call(choosing.allows, part.legal, answer if table is None else table[answer])

    def by_odds(starts: Sequence[Expression]) -> Expression:
        count, given = len(answers), _as_array(values, first, code, name)
        allowed, own, odds = (
            code.scratch([*name, what], count) for what in ("allowed", "own", "odds")
        )
        with code.loop(count) as i:
            code.assign(allowed[i], is_allowed(i))
            code.assign(odds[i], 0)
        for start in starts:
            arguments = (nodes, routes, count, start, given, allowed, own, odds)
            code.add("do", call(routines.add_legal_odds, *arguments))
        if not first.sample:
            return call(routines.likeliest, odds, allowed, count)
        builder.program.chances += 1
        return call(routines.drawn, odds, allowed, count, CHANCES[builder.program.chances - 1])

    answer = code.let("answer", stops[0] if certain else by_odds(stops))
    if certain:
        doubts = [answer.equals(-1), *[~is_allowed(answer)] * (is_allowed(answer) != typed(True))]
        why = "a value is missing or unseen" + ", or the action is illegal" * (len(doubts) > 1)
        with code.block("if", expressions.joined("or", doubts), comment=why):
            code.assign(answer, by_odds([typed(0)]))
    code.watch(number, "answer", answer)
    if acting.remembers(first, part.env):
        about = f"The label of {first.feedback} that each answer stands for."
        labels = builder.table([*name, "feedback"], about, acting.fed_back(first))
        code.assign(values[str(first.feedback)], labels[answer])
    if table is None:
        return [answer]
    if part.has_controls:
        return [table[answer * len(part.actions) + place] for place in range(len(part.actions))]
    return part.made_legal(code, as_type(table[answer], INT))


def _value(own: Feature, tree: DecisionTree, code: Code, part: Part) -> Expression:
    """Return a feature's value, in the tree's own codes."""
    builder = code.builder
    if own.name == tree.feedback and acting.remembers(tree, part.env):
        return builder.field([*part.path, own.name], f"The tree's last answer, as {own.name}.", 0.0)
    theirs, value = part.env.features[own.name], code.input(own.name)
    if not own.labels or own.labels == theirs.labels:
        return value
    if not theirs.labels and (true := true_label(own)) is not None:
        known = choice(value > 0.5, float(true), float(1 - true))
        return choice(expressions.math("isnan", value), value, known)
    codes = acting.codes_in(own, part.env)
    builder.program.landmarks.setdefault(own.name, []).extend(codes)
    about = f"The game's value for each of the tree's labels of {own.name}."
    table = builder.table([*part.path, own.name, "codes"], about, codes)
    return call(routines.place_of, value, table, len(codes))


def _as_array(
    values: dict[str, Expression], tree: DecisionTree, code: Code, name: list[str]
) -> Expression:
    if list(values.values()) == [INPUTS[place] for place in code.builder.inputs.values()]:
        return INPUTS
    array = code.scratch([*name, "values"], len(values))
    for place, feature in enumerate(tree.features):
        code.assign(array[place], values[feature.name], feature.name)
    return array


def _tables(
    trees: Sequence[DecisionTree], code: Code, name: list[str]
) -> tuple[Expression, Expression, list[int]]:
    """Return the table of all the trees' nodes, that of their routes, and the roots' rows."""
    features = trees[0].features
    sizes = np.array([len(feature.labels) for feature in features])
    precise = np.array([name in code.builder.program.precise for name in features.names])
    blocks, routes, roots = list[np.ndarray](), list[int](), [0]
    for tree in trees:
        count, root = tree.num_nodes, roots[-1]
        feature, parent, route = tree.feature[:count], tree.parent[:count], tree.first_route[:count]
        weight, wide = tree.counts[:count].sum(1, dtype=float), precise[feature] & (feature >= 0)
        threshold = expressions.all_shortened(tree.threshold[:count])
        threshold = np.where(wide, precision.full_thresholds(tree)[:count], threshold)
        threshold = np.where(feature < 0, 0, threshold)
        kind = np.where(wide, routines.WIDE_NUMBER, routines.NUMBER)
        share = np.divide(weight, weight[parent.clip(0)], out=np.zeros(count), where=weight > 0)
        columns: list[Any] = [
            feature,
            np.where(route >= 0, sizes[feature], threshold),
            np.where(route >= 0, route + len(routes), kind),
            tree.first_child[:count] + root,
            np.bincount(parent[1:], minlength=count),
            np.where(parent >= 0, parent + root, -1),
        ]
        numbers = expressions.all_shortened(np.column_stack([share, node_answers(tree)[:count]]))
        blocks.append(np.column_stack([*columns, numbers]))
        routes += tree.routes[: (route + sizes[feature])[route >= 0].max(initial=0)].tolist()
        roots.append(root + count)
    rest = "the mean of each output" if trees[0].is_regression else "the odds of each answer"
    about = f"A row for each node: {', '.join(routines.COLUMNS)}, and {rest}."
    nodes = code.builder.table([*name, "nodes"], about, np.concatenate(blocks))
    about = "At each test of a category, the branch that each label takes."
    return nodes, code.builder.table([*name, "routes"], about, routes or [-1]), roots[:-1]


@dataclasses.dataclass
class _Ifs:
    """Writes one tree's tests. A leaf gives one of the `answers`, or with none, its own row."""

    tree: DecisionTree
    values: dict[str, Expression]
    answers: list[Expression] | None
    root: int
    number: int
    name: list[str]

    def called(self, code: Code) -> Expression:
        """Write the functions, the deepest first, and return a call of the top one."""
        self._children: dict[int, list[Branch]] = {}
        self._sizes: dict[int, int] = {}
        self._calls: dict[int, Expression] = {}
        every, builder = list(branches(self.tree)), code.builder
        for branch in every:
            self._children.setdefault(branch.parent, []).append(branch)
        name = builder.names.take(*self.name)
        for branch in reversed(every):
            below = self._children.get(branch.index, [])
            size = self._sizes[branch.index] = 1 + sum(self._sizes[one.index] for one in below)
            deep = below and branch.depth % _MOST_LEVELS == _MOST_LEVELS - 1
            if branch.parent < 0 or deep or size > _MOST_NODES:
                own = (
                    name if branch.parent < 0 else builder.names.take(name, f"from {branch.index}")
                )
                self._calls[branch.index] = self._function(own, branch, Code(builder))
                self._sizes[branch.index] = 1
        return self._calls[0]

    def _function(self, name: str, top: Branch, code: Code) -> Expression:
        self._node(top, code)
        comment = "The row of the leaf that the inputs reach, or of a node on the way."
        if self.answers is not None:
            comment = f"The likeliest {self.tree.target}, or -1 if a value is missing or unseen."
        if top.node.children:
            code.add("return", self.root + top.index if self.answers is None else -1)
        return called(code.builder.function(name, comment, code, INT))

    def _node(self, branch: Branch, code: Code) -> None:
        if branch.index in self._calls:
            code.add("return", self._calls[branch.index])
            return
        code.watch(self.number, f"node {self.root + branch.index}", 1)
        if not branch.node.children:
            row, note = typed(self.root + branch.index), in_short(self.tree, branch)
            answer = row if self.answers is None else self.answers[branch.action]
            plain = self.answers is not None and note == self.tree.actions[branch.action]
            code.add("return", answer, comment="" if plain else note)
        reached = [child for child in self._children.get(branch.index, []) if _can_hold(child)]
        for child in reached:
            with code.block("if" if child is reached[0] else "elif", self._test(child, code)):
                self._node(child, code)

    def _test(self, branch: Branch, code: Code) -> Expression:
        condition = branch.condition
        assert condition is not None
        feature = condition.feature
        value = code.named(feature.name, self.values[feature.name])
        if feature.labels:
            labels = code.builder.labels(feature)
            tests = (value.equals(labels[label]) for label in sorted(condition.codes))
            return expressions.joined("or", tests)
        is_first = condition.low == -np.inf
        threshold = condition.high if is_first else condition.low
        code.builder.program.landmarks.setdefault(feature.name, []).append(threshold)
        bound = single(float(np.asarray(self.tree.threshold)[branch.parent]))
        if feature.name in code.builder.program.precise:
            bound = Expression("literal", (threshold,), FLOAT)
        return binary("<=" if is_first else ">", value, bound)


def _can_hold(branch: Branch) -> bool:
    condition = branch.condition
    return condition is not None and bool(condition.codes or not condition.feature.labels)
