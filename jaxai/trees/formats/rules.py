"""A tree as IF-THEN rules, and rules as a tree."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxai.core.conditions import split
from jaxai.core.errors import InputError, list_faults, quote, require_known
from jaxai.core.features import Features
from jaxai.trees.formats.text import branches, in_full
from jaxai.trees.formats.written import Draft, Known, drafted
from jaxai.trees.model.conditions import Condition, parse_conclusion
from jaxai.trees.model.nodes import MOST_DEPTH, Node
from jaxai.trees.model.tree import DecisionTree

MOST_CHARACTERS = 16 << 20
MOST_EXTRA_NODES = 20_000  # beyond two for each rule
MOST_EXTRA_COMPARISONS = 1_000_000
COMPARISONS_A_CONDITION = 50

_START = re.compile(r"(if|else|always)\s", re.I)


class _Rule(NamedTuple):
    line: int
    conditions: tuple[Condition, ...]


def to_rules(tree: DecisionTree) -> str:
    """Return a rule for each leaf, one on a line, with its weights in brackets."""
    lines, path = [], list[str]()
    for branch in branches(tree):
        path[branch.depth :] = [str(branch.condition)] if branch.condition is not None else []
        if not branch.node.children:
            start = f"IF {' AND '.join(path)} THEN" if path else "ALWAYS"
            lines.append(f"{start} {in_full(tree, branch)}")
    return "\n".join(lines)


def from_rules(
    rules: str | Sequence[str],
    features: Features | Mapping[str, Any],
    actions: Sequence[str] | None = None,
    **fields: Any,
) -> DecisionTree:
    """Return the tree that answers as the first rule that fits does.

    A case that no rule fits is refused, and so is a rule that never comes first. A last rule
    `ELSE answer` fits all. The other arguments are those of `build`.

    >>> rules = ["IF hurt AND ammo < 3 THEN Run", "ELSE Fire"]
    >>> tree = from_rules(rules, {"hurt": "boolean", "ammo": "number"})
    >>> print(to_rules(tree).splitlines()[0])
    IF hurt = true AND ammo < 3 THEN Run
    """
    if not isinstance(rules, Sequence):
        raise InputError(f"Give the rules as text, or as a list of lines, not {quote(rules)}.")
    text = rules if isinstance(rules, str) else "\n".join(map(str, rules))
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"Rules may have {MOST_CHARACTERS:,} characters in all. Give fewer.")
    require_known("There is no option", ["target", "sample", "feedback"], *fields)
    return drafted(features, actions, lambda draft: _from_text(draft, text, fields))


def _from_text(draft: Draft, text: str, fields: dict[str, Any]) -> DecisionTree:
    parsed, answers, faults = [], {}, []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line and not line.startswith("#"):
                alternatives, answers[number] = _parse(line, draft)
                parsed += [_Rule(number, conditions) for conditions in alternatives]
        except InputError as error:
            faults.append(f"Line {number} of the rules: {error}")
            if draft.is_too_large:
                break
    if faults:
        raise InputError(list_faults(faults))
    leaves = _grow(draft, parsed)
    uses = Counter(leaves.values())
    for number in sorted(answers.keys() - uses.keys()):
        raise InputError(
            f"Line {number} of the rules: no case gets this far and fits. Move or remove the rule."
        )
    for node, number in leaves.items():
        draft.answer(node, {name: n / uses[number] for name, n in answers[number].items()})
    return draft.finish(fields)


def _parse(line: str, draft: Draft) -> tuple[list[tuple[Condition, ...]], dict[str, float]]:
    start = _START.match(line)
    parts = split(line[start.end() :], r"\sthen\s") if start else []
    if not start or len(parts) != 1 + (start[1].lower() == "if"):
        raise InputError("Write `IF condition AND condition THEN answer`, or `ELSE answer`.")
    if len(parts) == 1:
        return [()], parse_conclusion(parts[0], draft.actions)
    alternatives = draft.alternatives(parts[0])
    if max(map(len, alternatives)) > MOST_DEPTH:
        raise InputError(f"A rule may have {MOST_DEPTH:,} conditions. Shorten it.")
    return alternatives, parse_conclusion(parts[-1], draft.actions)


def _size(rules: list[_Rule]) -> int:
    return sum(len(rule.conditions) for rule in rules)


def _narrowed(rules: list[_Rule], possible: Known) -> list[_Rule]:
    """Keep the rules that some possible values fit, less the conditions that all of them meet."""
    kept = []
    for rule in rules:
        rest = []
        for condition in rule.conditions:
            if (values := possible.get(condition.feature.name)) is None:
                rest.append(condition)
            elif not condition.meets(values):
                break
            elif not condition.covers(values):
                rest.append(condition)
        else:
            kept.append(rule if len(rest) == len(rule.conditions) else _Rule(rule.line, (*rest,)))
            if not rest:
                break
    return kept


def _sides(rules: list[_Rule], possible: Condition) -> list[Condition]:
    """Divide a feature's values as the rules that start with it do."""
    feature = possible.feature
    if not feature.labels:
        first = rules[0].conditions[0]
        cut = first.low if first.low > possible.low else first.high
        return [possible & Condition(feature, high=cut), possible & Condition(feature, low=cut)]
    starts = (rule.conditions[0] for rule in rules if rule.conditions)
    sets = dict.fromkeys(one.codes for one in starts if one.feature.name == feature.name)
    members: dict[int, list[int]] = {}
    for number, codes in enumerate([*sets, possible.codes]):
        for code in sorted(codes & possible.codes):
            members.setdefault(code, []).append(number)
    groups: dict[tuple[int, ...], list[int]] = {}
    for code, numbers in members.items():
        groups.setdefault(tuple(numbers), []).append(code)
    return [Condition(feature, frozenset(codes)) for codes in groups.values()]


def _grow(draft: Draft, rules: list[_Rule]) -> dict[Node, int]:
    """Return the line of the rule that answers at each leaf."""
    room, leaves = MOST_EXTRA_NODES + 2 * len(rules), {}
    tested = {one.feature.name: one.feature for rule in rules for one in rule.conditions}
    whole = {name: Condition.anything(feature) for name, feature in tested.items()}
    comparisons = MOST_EXTRA_COMPARISONS + COMPARISONS_A_CONDITION * _size(rules)
    rules = _narrowed(rules, whole)
    pending: list[tuple[Node, list[_Rule], Known]] = [(draft.root, rules, {})]
    while pending:
        node, rules, known = pending.pop()
        if not rules:
            case = " AND ".join(map(str, known.values())) or "any case"
            raise InputError(f"No rule fits {case}. Add one, or end with `ELSE answer`.")
        if not rules[0].conditions:
            leaves[node] = rules[0].line
            continue
        name = rules[0].conditions[0].feature.name
        sides = _sides(rules, known.get(name, whole[name]))
        room, comparisons = room - len(sides), comparisons - len(sides) * _size(rules)
        if min(room, comparisons) < 0:
            limit = (
                f"{MOST_EXTRA_NODES:,} nodes"
                if room < 0
                else f"{MOST_EXTRA_COMPARISONS:,} comparisons"
            )
            raise InputError(
                f"These rules need over {limit} beyond what their number allows. Give fewer, or "
                "start them with the same features."
            )
        pending += [
            (child, _narrowed(rules, {name: side}), known | {name: side})
            for child, side in zip(draft.test(node, sides), sides, strict=True)
        ][::-1]
    return leaves
