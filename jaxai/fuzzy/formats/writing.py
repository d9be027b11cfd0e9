"""What the writers of other tools' formats share: saying the same thing in their smaller words."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jaxai.core.errors import InputError, at, quote
from jaxai.fuzzy.formats.dialects import FUZZYLITE, Dialect
from jaxai.fuzzy.formats.reading import FUZZYLITE_KINDS
from jaxai.fuzzy.model import formulas, methods, norms, probes, rules, sets
from jaxai.fuzzy.model.rules import Condition, Rule, Term
from jaxai.fuzzy.model.sets import VALUE_KINDS, Set
from jaxai.fuzzy.model.variables import Output, Variable
from jaxai.fuzzy.module import Module

_RESERVED = (
    rules.KEYWORDS | set(norms.HEDGES) | formulas.FUNCTIONS | {"pi", "rule", "end_ruleblock"}
)
_KIND_NAMES = {kind: name for name, kind in FUZZYLITE_KINDS.items()}


def spell(*values: Any) -> str:
    """Write numbers in full, with spaces between them."""
    return " ".join(repr(float(value) + 0.0).removesuffix(".0") for value in values)


def named(role: str, value: str, names: Mapping[str, str]) -> str:
    """Return a format's first name for one of ours, or refuse it."""
    for name, ours in names.items():
        if ours == value:
            return name
    known = ", ".join(dict.fromkeys(filter(None, names.values())))
    raise InputError(f"the format has no {role} {value}. Use one of {known}, or write YAML.")


def with_values(module: Module, notes: list[str]) -> Module:
    """Give weighted outputs constants, since other tools can't take them from shaped sets."""
    outputs, listed = [], module.rules
    read = {term.variable for rule in listed for term in rules.terms_of(rule.condition)}
    for output in module.outputs.values():
        if output.defuzzifier == "singleton_sum":
            raise InputError("the format has no singleton_sum. Use weighted_sum, or write YAML.")
        if output.defuzzifier == "singleton_centroid":
            output = output.replace(defuzzifier="average_of_maxima")
            notes.append(
                f"The format can't join sets of {quote(output.name)} that have one value, so "
                "results differ where two do."
            )
        if output.defuzzifier not in ("average_of_maxima", "weighted_average", "weighted_sum"):
            outputs.append(output)
            continue
        constants = {
            name: one if one.kind in VALUE_KINDS else _constant(one, output)
            for name, one in output.sets.items()
        }
        drawn = [rules.peel(c)[1] for rule in listed for c in rule.conclusions]
        own = [term for term in drawn if term.variable == output.name]
        joins = output.aggregation != "sum" and len(set(own)) < len(own)
        method = output.defuzzifier.replace("average_of_maxima", "weighted_average")
        if output.defuzzifier == "average_of_maxima" and joins:
            # The rules conclude on a first output, whose confidences then weigh the constants.
            first = f"{output.name}_sets"
            shaped = not any(one.kind in VALUE_KINDS for one in output.sets.values())
            outputs.append(output.replace(name=first, defuzzifier="centroid" if shaped else method))
            moved: dict[Term, Condition] = {
                Term(output.name, n): Term(first, n) for n in (*output.sets, "")
            }
            listed = _renamed(listed, functools.partial(_moved, moved))
            listed += [Term(first, name).then(Term(output.name, name)) for name in output.sets]
            notes.append(
                "average_of_maxima takes two steps here, so the file also has an output "
                f"{quote(first)}."
            )
        aggregation = output.aggregation if output.name in read else "sum"
        outputs.append(output.replace(sets=constants, defuzzifier=method, aggregation=aggregation))
    return module.replace(outputs=outputs, rules=listed)


def _moved(changes: Mapping[Term, Condition], term: Term) -> Condition:
    return changes.get(term, term)


def _constant(one: Set, output: Output) -> Set:
    return sets.singleton(float(str(np.asarray(one.representative(output.low, output.high)))))


def _renamed(listed: Iterable[Rule], change: Callable[[Term], Condition]) -> list[Rule]:
    return [
        dataclasses.replace(
            rule,
            condition=rules.with_terms(rule.condition, change),
            conclusions=tuple(rules.with_terms(one, change) for one in rule.conclusions),
        )
        for rule in listed
    ]


def without_punctuation(name: str) -> str:
    """Return a name with an underscore for each character that other tools don't take."""
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


def with_plain_names(module: Module, notes: list[str]) -> Module:
    """Rename what other tools would misread: odd characters, keywords and functions' names."""

    def plain(names: Iterable[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        taken = set(names := list(names))
        for name in names:
            new = without_punctuation(name)
            while new.lower() in _RESERVED or (new != name and new in taken):
                new += "_"
            found[name] = new
            taken.add(new)
        return found

    variables: dict[str, Variable] = {**module.inputs, **module.outputs}
    names, set_names = plain(variables), {n: plain(v.sets) for n, v in variables.items()}
    changes = [
        f"{quote(a)} as {b}"
        for one in (names, *set_names.values())
        for a, b in one.items()
        if a != b
    ]
    if not changes:
        return module
    shown = list(dict.fromkeys(changes))
    notes.append(
        "The format needs plain names, so it has "
        f"{', '.join(shown[:6])}{', ...' * (len(shown) > 6)}."
    )

    def rename(variable: Any) -> Any:
        own = {
            set_names[variable.name][name]: one.replace(reads=tuple(names[n] for n in one.reads))
            if one.kind == "linear"
            else one
            for name, one in variable.sets.items()
        }
        return variable.replace(name=names[variable.name], sets=own)

    def change(term: Term) -> Term:
        return Term(names[term.variable], set_names[term.variable].get(term.set, ""))

    inputs, outputs = (
        [rename(v) for v in side.values()] for side in (module.inputs, module.outputs)
    )
    return module.replace(inputs=inputs, outputs=outputs, rules=_renamed(module.rules, change))


def in_firing_order(module: Module) -> list[Rule]:
    """Return rules as a tool that fires them in turn needs them, with each one's norms named.

    fuzzylite lets a conclusion's hedge act on the conclusions after it, so such a rule is split.
    """
    structure, found = module.structure, []
    listed = module.rules
    read = {term.variable for rule in listed for term in rules.terms_of(rule.condition)}
    depth = {name: place + 1 for place, name in enumerate(structure.order) if name in read}
    for number, (rule, premise) in enumerate(zip(listed, structure.premises, strict=True), 1):
        with at(f"Rule {number}"):
            condition = _hedges_on_terms(rule.condition, *premise[1:])
        drawn = [
            rules.wrap(_plain_hedges(hedges), term)
            for hedges, term in map(rules.peel, rule.conclusions)
        ]
        leaks = any(isinstance(one, rules.Hedged) for one in drawn[:-1])
        for own in [(one,) for one in drawn] if leaks else [tuple(drawn)]:
            found.append(Rule(condition, own, rule.weight, *premise[1:]))
    return sorted(
        found, key=lambda r: max(depth.get(t.variable, 0) for t in rules.terms_of(r.condition))
    )


def _plain_hedges(hedges: tuple[str, ...]) -> list[str]:
    found = []
    for name in hedges:
        doublings = math.log2(norms.exponent_of(name) or 1)
        if not norms.exponent_of(name):
            found.append(name.replace("fairly", "somewhat"))
        elif doublings.is_integer():
            found += ["very" if doublings > 0 else "somewhat"] * abs(int(doublings))
        else:
            found.append(name)
    return found


def _hedges_on_terms(condition: Condition, conjunction: str, disjunction: str) -> Condition:
    hedges, inner = rules.peel(condition)
    if isinstance(inner, Term):
        if "any" in hedges:  # fuzzylite allows nothing after it
            hedges, inner = hedges[: hedges.index("any") + 1], Term(inner.variable, "")
        return rules.wrap(_plain_hedges(hedges), inner)
    word, parts = inner.word, inner.parts
    for name in reversed(hedges):
        norm = conjunction if word == "and" else disjunction
        powers = name in ("very", "fairly", "somewhat") or norms.exponent_of(name)
        if name == "not" and norms.DUALS[conjunction] == disjunction:
            word = "or" if word == "and" else "and"
        elif name == "not" or not (norm in ("min", "max") or (norm == "product" and powers)):
            raise InputError(
                f"the format can't put `{name}` before a bracket, and with these norms it can't "
                "move inside. Put hedges on single terms, or write YAML."
            )
        parts = [rules.hedge(name, part) for part in parts]
    return rules.joined(word, [_hedges_on_terms(part, conjunction, disjunction) for part in parts])


def rule_text(rule: Rule) -> str:
    """Write a rule in fuzzylite's words."""
    if power := re.search(r"is (?:\w+ )*?(power_[\d.]+) (?!and |or |then |with )", str(rule)):
        raise InputError(f"the format has no hedge {power[1]}. Use very or fairly, or write YAML.")
    return str(rule)


def plain_set(one: Set, variable: Variable) -> Set:
    """Return an equal set of a kind that other tools have."""
    p, by_value = one.parameters, getattr(variable, "defuzzifier", "") in methods.WEIGHTED
    if one.kind.endswith("shoulder"):
        far = open_ends(variable, *p)
        corners = (
            (far[0], far[0], p[1], p[2])
            if one.kind == "left_shoulder"
            else (p[0], p[1], far[1], far[1])
        )
        return one.replace(kind="trapezoid", parameters=np.array(corners))
    if one.kind == "singleton" and not by_value:
        return one.replace(kind="triangle", parameters=np.repeat(p, 3))
    return one


def open_ends(variable: Variable, *numbers: float) -> tuple[float, float]:
    """Return where to end a plateau that goes on for ever."""
    low, high = probes.extent(variable)
    bounded = isinstance(variable, Output)
    margin = 0 if bounded else 1e6 * 10 ** math.ceil(math.log10(max(abs(low), abs(high))))
    return min(low, *numbers, -margin or low), max(high, *numbers, margin or high)


def set_numbers(one: Set, inputs: Iterable[str]) -> list[float]:
    """Return a set's numbers: for a linear one, a coefficient for every input."""
    if one.kind != "linear":
        return list(one.parameters)
    given = dict(zip(one.reads, one.parameters, strict=False))
    return [*(given.get(name, 0.0) for name in inputs), one.parameters[-1]]


def fuzzylite_set(name: str, one: Set, variable: Variable, inputs: Iterable[str]) -> str:
    """Write a set as fuzzylite does."""
    if one.inverted:
        raise InputError(f"the format has no complement of a set, as {quote(name)} is. Write YAML.")
    if one.kind.endswith("shoulder") and one.parameters[1] != (
        foot := one.parameters[2 * (one.kind[0] == "l")]
    ):
        one = one.replace(kind="ramp", parameters=np.array([foot, one.parameters[1]]))
    one = plain_set(one, variable)
    if one.kind == "formula":
        return f"Function {one.text.replace('**', '^')}"
    height = [] if one.height is None else [one.height]
    return f"{_KIND_NAMES.get(one.kind, 'Linear')} {spell(*set_numbers(one, inputs), *height)}"


def sampled_as(
    output: Output, notes: list[str], dialect: Dialect, samples: int | None
) -> methods.Method:
    """Return how a tool, maybe with a fixed number of samples, will defuzzify."""
    method = methods.parse(str(output.defuzzifier))
    if method.measure in methods.WEIGHTED:
        return method
    if method.variant == "added_sets":
        raise InputError(
            f"the format has no raven_centroid, which {quote(output.name)} uses. Choose another "
            "defuzzifier, or write YAML."
        )
    name = dialect.sampling.format(method.measure.removeprefix("exact_"))
    written = methods.parse(f"{name}:{samples or method.samples or 1000}")
    if written != method:
        notes.append(
            f"{quote(output.name)} uses {output.defuzzifier}, but will be read with "
            f"{written.samples:,} samples on the grid of {dialect.title}, so values may differ "
            "slightly."
        )
    return written


def note_unkept(variables: Iterable[Variable], notes: list[str]) -> None:
    """Warn that a format has no way to clamp."""
    if clamped := [quote(variable.name) for variable in variables if variable.clamp]:
        notes.append(
            f"The format can't clamp {', '.join(clamped)}, so results may differ outside the range."
        )


def require_small_threshold(module: Module) -> None:
    """Refuse a threshold that a format without one would visibly lose."""
    if module.structure.threshold > FUZZYLITE.threshold:
        raise InputError("the format has no threshold on a rule's strength. Write FLL or YAML.")
