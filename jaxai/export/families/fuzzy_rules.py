"""A fuzzy module, by Mamdani's steps: fuzzify, fire the rules, aggregate and defuzzify."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from jaxai.core.errors import InputError
from jaxai.core.features import Features
from jaxai.export.families import fuzzy_outputs
from jaxai.export.families.fuzzy_terms import hedged, in_halves, membership, norm
from jaxai.export.families.parts import Decision, Part
from jaxai.export.form import expressions
from jaxai.export.form.building import Code
from jaxai.export.form.expressions import Expression, choice, single, typed
from jaxai.export.form.from_python import call
from jaxai.export.routines import numbers
from jaxai.fuzzy import Module, Output, Tunable, acting
from jaxai.fuzzy.model.rules import Condition, Term, peel
from jaxai.fuzzy.model.sets import LARGEST
from jaxai.fuzzy.model.structure import Premise

MOST_RULES = 10_000


class Inferred(NamedTuple):
    """Each output's value, and its sets' confidences. All are NaN if an input is missing."""

    outputs: dict[str, Expression]
    confidences: dict[str, dict[str, Expression]]


def write(agent: Module | Tunable, code: Code, part: Part) -> Decision:
    """Write a module as an agent: its outputs are controls, or the scores of actions."""
    module = agent.start if isinstance(agent, Tunable) else agent
    held = {
        name: code.builder.field([*part.path, name], f"The last value of {name}.", math.nan)
        for name, output in module.outputs.items()
        if output.hold
    }
    found = infer(module, code, part.listed(module, code), held)
    for name, field in held.items():
        code.assign(field, found.outputs[name])
    if isinstance(actions := part.env.actions, Features):
        return [found.outputs[name] for name in actions.names]
    by_set = acting.names_actions_by_set(module.structure, part.env)
    scores = found.confidences[acting.ACTION] if by_set else found.outputs
    code.comment("Choose the legal action with the highest score.")
    return part.best(code, [scores.get(name, typed(math.nan)) for name in actions], acting.TIE)


def infer(module: Module, code: Code, number: int, held: Mapping[str, Expression]) -> Inferred:
    """Write a module's steps. `held` has the last values of outputs that keep them."""
    if len(module.structure.premises) > MOST_RULES:
        raise InputError(f"An exported module may have {MOST_RULES:,} rules. Use Combs' method.")
    steps = _Steps(module, code, number)
    known = steps.fuzzify()
    for name in module.structure.order:
        steps.conclude(steps.outputs[name], held.get(name))

    def checked(value: Expression) -> Expression:
        return choice(known, value, math.nan)

    return Inferred(
        {name: checked(steps.values[name]) for name in steps.outputs},
        {name: {k: checked(v) for k, v in steps.grades[name].items()} for name in steps.outputs},
    )


class _Steps:
    def __init__(self, module: Module, code: Code, number: int) -> None:
        self.structure, self.code, self.number = module.structure, code, number
        self.inputs, self.outputs, self.rules = module.inputs, module.outputs, module.rules
        self.values: dict[str, Expression] = {}
        self.grades: dict[str, dict[str, Expression]] = {}
        self.strengths: dict[int, Expression] = {}
        code.builder.count(len(module.parameters) + len(self.rules))

    def fuzzify(self) -> Expression:
        """Write each input's degree in each set, and return whether all the inputs are known."""
        code = self.code
        present = [~expressions.math("isnan", code.input(name)) for name in self.inputs]
        known = code.let("known", expressions.joined("and", present))
        for name, one in self.inputs.items():
            ends = (one.low, one.high) if one.clamp else (-LARGEST, LARGEST)
            low, high = (single(min(max(end, -LARGEST), LARGEST)) for end in ends)
            self.values[name] = code.let(name, call(numbers.limit, code.input(name), low, high))
            code.watch(self.number, f"value {name}", self.values[name])
        code.comment("Fuzzify.")
        for name, one in self.inputs.items():
            degrees = {
                word: membership(code, [name, word], own, self.values[name], self.values)
                for word, own in one.sets.items()
            }
            # Whether a degree rounds to 1 decides whether a rule on its complement fires.
            self._keep(name, {w: code.let([name, w], single(d)) for w, d in degrees.items()})
            marks = [one.low, one.high, *(p for own in one.sets.values() for p in own.parameters)]
            code.builder.program.landmarks.setdefault(name, []).extend(marks)
        return known

    def _keep(self, name: str, grades: dict[str, Expression]) -> None:
        self.grades[name] = grades
        for place, grade in enumerate(grades.values()):
            self.code.watch(self.number, f"set {place} {name}", grade)

    def conclude(self, output: Output, held: Expression | None) -> None:
        """Write the rules for one output, and its value."""
        code, name = self.code, output.name
        code.comment(f"Fire the rules for {name}.")
        drawn = [
            (term.set, self._level(index, hedges))
            for index, rule in enumerate(self.rules)
            for hedges, term in map(peel, rule.conclusions)
            if term.variable == name
        ]
        levels: dict[str, list[Expression]] = {word: [] for word in output.sets}
        for word, level in drawn:
            levels[word].append(level)
        code.comment(f"Aggregate the rules for each set of {name}.")
        either = norm(output.aggregation)
        self._keep(name, {w: code.fold([name, w], either, own) for w, own in levels.items()})
        otherwise = typed(math.nan if output.default is None else float(output.default))
        if held is not None:
            otherwise = choice(expressions.math("isnan", held), otherwise, held)
        value = otherwise
        if drawn:
            code.comment(f"Defuzzify {name} by {output.defuzzifier}.")
            fired = fuzzy_outputs.Fired(output, drawn, levels, self.grades[name], self.values)
            found, value = fuzzy_outputs.defuzzify(code, fired)
            value = choice(found, value, otherwise)
        if output.clamp:
            value = call(numbers.limit, value, output.low, output.high)
        self.values[name] = code.let(name, value)
        code.watch(self.number, f"value {name}", self.values[name])

    def _level(self, index: int, hedges: tuple[str, ...]) -> Expression:
        """Return how strongly a rule draws a conclusion, after writing the rule if it is new."""
        if index not in self.strengths:
            premise, rule = self.structure.premises[index], self.rules[index]
            strength = self._truth(premise.condition, premise) * rule.weight
            self.strengths[index] = self.code.let(["rule", str(index + 1)], strength, str(rule))
            self.code.watch(self.number, f"rule {index}", self.strengths[index])
        strength, threshold = self.strengths[index], self.structure.threshold
        if not hedges and not threshold:
            return strength
        fires = single(strength) > single(threshold)
        return self.code.let(["level", str(index + 1)], choice(fires, hedged(hedges, strength), 0))

    def _truth(self, condition: Condition, premise: Premise) -> Expression:
        hedges, inner = peel(condition)
        if isinstance(inner, Term):
            return hedged(
                hedges, self.grades[inner.variable][inner.set] if inner.set else typed(1.0)
            )
        join = norm(premise.conjunction if inner.word == "and" else premise.disjunction)
        return hedged(hedges, in_halves(join, [self._truth(one, premise) for one in inner.parts]))
