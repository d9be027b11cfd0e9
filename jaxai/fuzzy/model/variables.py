"""Linguistic variables: a range, and named sets over it."""

import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote, require_known
from jaxai.fuzzy.model import methods, norms, rules, shapes
from jaxai.fuzzy.model import sets as make
from jaxai.fuzzy.model.norms import Degree
from jaxai.fuzzy.model.rule_text import parse_condition
from jaxai.fuzzy.model.sets import VALUE_KINDS, Set

MOST_SHAPED_SETS = 100
MOST_NAME_LENGTH = 100
MOST_EXACT_SETS = 32
MOST_EXACT_CORNERS = 256


class Variable(Component):
    """A named quantity and its fuzzy sets. `variable["set"]` is a condition for a rule.

    >>> health = Variable("health", 0, 100, ["low", "med", "high"])
    >>> {name: float(degree) for name, degree in health.fuzzify(25).items()}
    {'low': 0.5, 'med': 0.5, 'high': 0.0}

    Attributes:
        name: What rules, tables and environments call it.
        low: The start of its range.
        high: The end of its range.
        sets: Sets by name, where a plain number is a singleton. A list of names alone gives
            evenly spaced sets: a wedge at each end and triangles between.
        clamp: Whether a value outside the range counts as the nearest end.
    """

    name: str
    low: float
    high: float
    sets: Any
    clamp: bool = True

    def __post_init__(self) -> None:
        require_name(self.name)
        low, high = ends = make.vector([self.low, self.high])
        if isinstance(ends, np.ndarray):
            if not low <= high or (abs(ends[np.isfinite(ends)]) > make.LARGEST).any():
                raise InputError(
                    f"{quote(self.name)} runs from {low:g} to {high:g}. Put the lower end first, "
                    f"and keep both within ±{make.LARGEST:g}."
                )
            low, high = float(low), float(high)
        given = self.sets if isinstance(self.sets, Mapping) else _partition(self, low, high)
        # JAX would sort the keys of a plain dict.
        sets = OrderedDict(
            (require_name(name), one if isinstance(one, Set) else make.singleton(one))
            for name, one in given.items()
        )
        if sum(one.kind not in ("singleton", "linear") for one in sets.values()) > MOST_SHAPED_SETS:
            raise InputError(f"{quote(self.name)} has over {MOST_SHAPED_SETS} sets. Use fewer.")
        vars(self).update(low=low, high=high, sets=sets)

    def __getitem__(self, name: str) -> rules.Condition:
        require_known(f"{quote(self.name)} has no set", self.sets, name)
        return rules.Term(self.name, name)

    def fuzzify(self, value: ArrayLike) -> dict[str, Degree]:
        """Return the degree to which values belong to each set."""
        x = jnp.asarray(value, float)
        x = jnp.clip(x, self.low, self.high) if self.clamp else x
        return {name: one(x, {self.name: x}) for name, one in self.sets.items()}


class Output(Variable):
    """A variable that rules conclude on, with the way that it becomes a number.

    Attributes:
        defuzzifier: Its name, as in `"centroid"` or `"centroid:200"`. By default,
            `weighted_average` for Takagi-Sugeno sets, `exact_centroid` where that applies, and
            otherwise `centroid`.
        implication: The AND of a set with its rule's strength: `min` clips, `product` scales.
        aggregation: The OR of the rules' results.
        default: The value when no rule fires. By default, NaN.
        hold: Whether to keep the previous value, if there is one, when no rule fires.
    """

    clamp: bool = False
    defuzzifier: str | None = None
    implication: str = "min"
    aggregation: str = "max"
    default: Any = None
    hold: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known("There is no implication", norms.CONJUNCTIONS, self.implication)
        require_known("There is no aggregation", norms.DISJUNCTIONS, self.aggregation)
        if self.default is not None:
            (default,) = make.vector([self.default])
            if isinstance(default, float):
                default = None if math.isnan(default) else float(default)
            vars(self).update(default=default)
        vars(self).update(defuzzifier=_settled_defuzzifier(self))


def require_name(name: object) -> str:
    """Return the name of a variable or a set, or refuse one that rules couldn't hold."""
    fits = isinstance(name, str) and 0 < len(name.strip()) == len(name) <= MOST_NAME_LENGTH
    if not isinstance(name, str) or not fits or '"' in name or not name.isprintable():
        raise InputError(
            f"{quote(name)} can't be a name. Use 1 to {MOST_NAME_LENGTH} characters of text, with "
            "no double quote and no space at either end."
        )
    return name


def _partition(variable: Variable, low: Any, high: Any) -> dict[str, Set]:
    names = variable.sets
    listed = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not listed or not 2 <= len(set(names)) == len(names) <= MOST_SHAPED_SETS:
        raise InputError(
            f"Give {quote(variable.name)} its sets by name, or a list of 2 to {MOST_SHAPED_SETS} "
            "different names for evenly spaced ones."
        )
    if isinstance(low, float) and not 0 < high - low < math.inf:
        raise InputError(
            f"Evenly spaced sets need a finite range. Give {quote(variable.name)} one."
        )
    peaks = [low + (high - low) * i / (len(names) - 1) for i in range(len(names) - 1)] + [high]
    middle = [make.triangle(*peaks[i : i + 3]) for i in range(len(names) - 2)]
    ends = make.left_shoulder(low, low, peaks[1]), make.right_shoulder(peaks[-2], high, high)
    return dict(zip(names, [ends[0], *middle, ends[1]], strict=True))


def degree(
    condition: rules.Condition | str,
    variables: Sequence[Variable],
    inputs: Mapping[str, ArrayLike],
    *,
    conjunction: str = "min",
    disjunction: str = "max",
) -> Array:
    """Return the degree to which a condition holds, with no module around it.

    >>> health = Variable("health", 0, 100, ["low", "med", "high"])
    >>> float(degree("health is very low", [health], {"health": 25}))
    0.25
    """
    norms.require_norms(conjunction, disjunction)
    parsed = parse_condition(condition) if isinstance(condition, str) else condition
    known = {variable.name: variable for variable in variables}
    read = dict.fromkeys(term.variable for term in rules.terms_of(parsed))
    require_known("There is no variable", known, *read)
    for name in read:
        if name not in inputs:
            raise InputError(f"{quote(name)} has no value. Give one for each variable.")
    grades = {name: known[name].fuzzify(inputs[name]) for name in read}

    def grade(term: rules.Term) -> Degree:
        if not term.set:
            return jnp.ones(())
        require_known(f"{quote(term.variable)} has no set", grades[term.variable], term.set)
        return grades[term.variable][term.set]

    result = rules.truth(parsed, grade, conjunction, disjunction)
    for name in read:
        result = jnp.where(jnp.isnan(jnp.asarray(inputs[name], float)), jnp.nan, result)
    return result


def is_sugeno(output: Output) -> bool:
    """Return whether each of an output's sets stands for one value."""
    return all(one.kind in VALUE_KINDS for one in output.sets.values())


def _settled_defuzzifier(output: Output) -> str:
    """Return an output's defuzzifier in its shortest spelling, or refuse one that doesn't apply."""
    name = output.defuzzifier
    if name is None:
        exact = "centroid" if _not_exact(output) else "exact_centroid"
        name = "weighted_average" if is_sugeno(output) else exact
    method = methods.parse(name)
    name = name.partition(":")[0]
    if fault := _fault(output, method):
        raise InputError(f"{name} doesn't apply to {quote(output.name)}: {fault}")
    return (
        name
        if name not in methods.SAMPLED or method == methods.SAMPLED[name]
        else f"{name}:{method.samples}"
    )


def _fault(output: Output, method: methods.Method) -> str:
    for name, one in output.sets.items():
        if method.measure in methods.TSUKAMOTO:
            if one.inverted or not getattr(shapes.SHAPES.get(one.kind), "inverse", None):
                return f"{quote(name)} must only rise or only fall, as a ramp or a sigmoid does."
        elif method.measure in methods.WEIGHTED:
            if one.inverted:
                return f"{quote(name)} is a complement, with no one peak. Use centroid."
        elif one.kind in ("singleton", "linear") or (one.reads and "x" not in one.reads):
            return f"the {one.kind} set {quote(name)} has no area. Use weighted_average."
    if method.measure in methods.SINGLETON and len(output.sets) > methods.MOST_SINGLETONS:
        return f"it has over {methods.MOST_SINGLETONS:,} sets. Use average_of_maxima."
    if method.measure in methods.WEIGHTED:
        return ""
    if isinstance(output.low, float) and not 0 < output.high - output.low < math.inf:
        return f"it runs from {output.low:g} to {output.high:g}. Give it a finite range."
    return _not_exact(output) if method.measure == "exact_centroid" else ""


def _not_exact(output: Output) -> str:
    for name, one in output.sets.items():
        if one.kind != "points" and one.kind not in shapes.TRAPEZOIDS:
            return f"the {one.kind} set {quote(name)} isn't made of straight lines. Use centroid."
    if output.implication not in ("min", "product") or output.aggregation not in ("max", "sum"):
        return "it needs the implication min or product, and the aggregation max or sum."
    corners = sum(len(s.parameters) // 2 if s.kind == "points" else 4 for s in output.sets.values())
    if len(output.sets) > MOST_EXACT_SETS or corners > MOST_EXACT_CORNERS:
        return f"it has over {MOST_EXACT_SETS} sets or {MOST_EXACT_CORNERS} corners. Use centroid."
    return ""
