"""How strongly each rule fires, for one agent, in whichever of three ways is fastest.

A small rule base is unrolled, so that it compiles to one loop over the agents. A large one is
computed as arrays, a group of like rules at a time. A large matrix looks only at the cells around
the input.
"""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxai.core.errors import InputError
from jaxai.core.execution import loops
from jaxai.core.execution.tables import look_up
from jaxai.fuzzy.model import methods, norms, rules, shapes
from jaxai.fuzzy.model.norms import Degree
from jaxai.fuzzy.model.rules import Condition, Joined, Term
from jaxai.fuzzy.model.structure import Premise, Slot, Structure

MOST_PATTERNS = 200

_MOST_UNROLLED_TERMS = 256
_MOST_UNROLLED_CHOICES = 512
_MOST_UNROLLED_CELLS = 16
_MOST_MASKED_SETS = 32

# Which of a set's numbers each corner of a trapezoid is. -1 lies at infinity.
_CORNERS = {"triangle": (0, 1, 1, 2), "left_shoulder": (-1, -1, 1, 2)}
_CORNERS |= {"trapezoid": (0, 1, 2, 3), "right_shoulder": (0, 1, -1, -1)}

Grades = Mapping[str, Any]  # for each variable, the degree of each of its sets


class Fired(NamedTuple):
    """One conclusion or a vector of them: how strongly each is drawn, and which set it names."""

    levels: Float[Array, " *conclusions"]
    sets: Int[Array, " *conclusions"]


class Group(NamedTuple):
    """Rules of one pattern. Its term `str(i)` stands for the clauses numbered in `columns[i]`."""

    pattern: Premise
    clauses: tuple[Condition, ...]
    columns: Int[np.ndarray, " terms *conclusions"]
    hedges: tuple[str, ...]
    rules: Int[np.ndarray, " *conclusions"]
    targets: Int[np.ndarray, " *conclusions"]


class Matrix(NamedTuple):
    """Rules that each join one set of the same inputs. An empty cell's target is -1."""

    inputs: tuple[str, ...]
    group: Group
    rules: Int[np.ndarray, " cells"]
    targets: Int[np.ndarray, " cells"]


class Plan(NamedTuple):
    """How to fire each output's rules."""

    unrolled: bool
    groups: dict[str, list[Group]]
    matrices: dict[str, Matrix]


@functools.lru_cache(maxsize=64)
def plan(structure: Structure) -> Plan:
    """Choose how to fire a module's rules."""
    terms = sum(premise.condition.size for premise in structure.premises)
    choices = sum(_choices(structure.slots[target.output]) for target in structure.targets)
    unrolled = terms <= _MOST_UNROLLED_TERMS and choices <= _MOST_UNROLLED_CHOICES
    found: dict[tuple[Any, ...], list[tuple[int, list[Condition]]]] = {}
    for number, target in enumerate(structure.targets):
        premise, clauses = structure.premises[target.rule], []  # type: ignore[var-annotated]
        key = (target.output, _outline(premise.condition, clauses), premise[1:], target.hedges)
        found.setdefault((*key, number * unrolled), []).append((number, clauses))
    if not unrolled and len(found) > MOST_PATTERNS + len(structure.outputs):
        raise InputError(
            f"The rules have over {MOST_PATTERNS} patterns of brackets, norms and hedged "
            "conclusions. Write them more alike, or split the module."
        )
    groups: dict[str, list[Group]] = {slot.name: [] for slot in structure.outputs}
    for (output, outline, joins, hedges, _), members in found.items():
        numbers: dict[Condition, int] = {}
        rows = [[numbers.setdefault(c, len(numbers)) for c in clauses] for _, clauses in members]
        targets = [number for number, _ in members]
        arrays = (
            np.array(rows).T,
            np.array([structure.targets[t].rule for t in targets]),
            np.array(targets),
        )
        columns, *indices = (array[..., 0] if len(members) == 1 else array for array in arrays)
        pattern = Premise(_pattern(outline, itertools.count()), *joins)
        groups[output].append(Group(pattern, tuple(numbers), columns, hedges, *indices))
    matrices = {name: _as_matrix(structure, own) for name, own in groups.items()}
    return Plan(unrolled, groups, {name: one for name, one in matrices.items() if one})


def _choices(output: Slot) -> int:
    looked_up = output.defuzzifier in ("weighted_average", "weighted_sum")
    return 4 if looked_up else len(output.forms)


def _outline(condition: Condition, clauses: list[Condition]) -> Any:
    """Return a condition's brackets as nested tuples, and add its hedged terms to `clauses`."""
    hedges, inner = rules.peel(condition)
    if isinstance(inner, Term):
        return clauses.append(condition)
    return hedges, inner.word, tuple(_outline(part, clauses) for part in inner.parts)


def _pattern(outline: Any, counter: Any) -> Condition:
    if outline is None:
        return Term(str(next(counter)), "")
    hedges, word, parts = outline
    return rules.wrap(hedges, Joined(word, tuple(_pattern(part, counter) for part in parts)))


def _as_matrix(structure: Structure, groups: list[Group]) -> Matrix | None:
    if len(groups) != 1 or not groups[0].targets.ndim:
        return None
    group, inputs = groups[0], {slot.name for slot in structure.inputs}
    pattern, terms = group.pattern.condition, [c for c in group.clauses if isinstance(c, Term)]
    flat = (
        isinstance(pattern, Joined)
        and pattern.word == "and"
        and len(pattern.parts) == len(group.columns)
    )
    plain = len(terms) == len(group.clauses) and all(term.variable in inputs for term in terms)
    if not flat or not plain or len(group.targets) < 2 ** (len(group.columns) + 1):
        return None
    names = sorted({term.variable for term in terms})
    owners = np.array([names.index(term.variable) for term in terms])[group.columns]
    sizes = [len(structure.slots[name].forms) for name in names]
    each_once = len(owners) == len(names) and (np.arange(len(names)) == np.sort(owners, 0).T).all()
    if not each_once or math.prod(sizes) > 16 * len(group.targets):
        return None
    sets = np.array([structure.slots[t.variable].index[t.set] for t in terms])[group.columns]
    cells = np.ravel_multi_index(tuple(np.take_along_axis(sets, owners.argsort(0), 0)), sizes)
    if len(np.unique(cells)) < len(cells):
        return None
    tables = np.full((2, math.prod(sizes)), -1)
    tables[:, cells] = group.rules, group.targets
    return Matrix(tuple(names), group, tables[0], tables[1])


def fuzzify(structure: Structure, slot: Slot, parameters: Array, values: Grades) -> Any:
    """Return an input's degree in each of its sets: a list, or for a large module an array."""
    plain = (f.kind in _CORNERS and not f.scaled and not f.inverted for f in slot.forms)
    if plan(structure).unrolled or not slot.forms or not all(plain):
        return [one.grade(values[slot.name], values) for one in slot.sets(parameters)]
    places = np.array([_CORNERS[form.kind] for form in slot.forms]).T
    starts = np.array([form.start for form in slot.forms])
    endless = np.array([[-np.inf], [-np.inf], [np.inf], [np.inf]])
    corners = jnp.where(places < 0, endless, look_up(parameters, starts + places.clip(0)))
    return shapes.SHAPES["trapezoid"].membership(values[slot.name], *corners)


def strength(structure: Structure, group: Group, grades: Grades, weights: Array) -> Degree:
    """Return the weighted degree of each condition in a group."""

    def grade(term: Term) -> Degree:
        index = structure.slots[term.variable].index
        return grades[term.variable][index[term.set]] if term.set else jnp.ones(())

    degrees: Any = [rules.truth(clause, grade, "min", "max") for clause in group.clauses]
    degrees = jnp.stack(degrees) if group.targets.ndim else degrees
    condition, *joins = group.pattern
    columns = [look_up(degrees, column) for column in group.columns]
    truth = rules.truth(condition, lambda term: columns[int(term.variable)], *joins)
    return truth * look_up(weights, group.rules)


def strengths(structure: Structure, grades: Grades, weights: Array) -> Float[Array, " rules"]:
    """Return every rule's strength, in the rules' order."""
    groups = [group for own in plan(structure).groups.values() for group in own]
    found = [strength(structure, group, grades, weights).ravel() for group in groups]
    _, places = np.unique([rule for g in groups for rule in g.rules.ravel()], return_index=True)
    return jnp.concatenate(found)[places] if found else jnp.zeros(0)


def _level(structure: Structure, hedges: tuple[str, ...], strength: Degree) -> Degree:
    level = strength
    for name in reversed(hedges):
        level = norms.hedged(name, level)
    # A rule that doesn't fire concludes nothing, whatever its hedges make of 0.
    masked = hedges or structure.threshold
    return jnp.where(strength > structure.threshold, level, 0) if masked else level


def set_numbers(output: Slot, conclusions: Array) -> Int[Array, "..."]:
    """Round conclusions to the numbers of an output's sets."""
    return jnp.round(norms.within(conclusions, 0, len(output.forms) - 1)).astype(jnp.int32)


def fire(
    structure: Structure, output: Slot, grades: Grades, weights: Array, conclusions: Array
) -> list[Fired]:
    """Fire all of an output's rules."""
    return [
        Fired(
            _level(structure, group.hedges, strength(structure, group, grades, weights)),
            set_numbers(output, look_up(conclusions, group.targets)),
        )
        for group in plan(structure).groups[output.name]
    ]


def fire_then(
    conclude: Callable[[list[Fired]], Any], structure: Structure, output: Slot, *rest: Any
) -> Any:
    """Return `conclude(fire(structure, output, *rest))`, with only a matrix's nearest cells."""
    if (matrix := plan(structure).matrices.get(output.name)) is None:
        return conclude(fire(structure, output, *rest))

    def after_firing(then: Callable[[list[Fired]], Any]) -> Any:
        return lax.cond(
            loops.any_item(_crowded(matrix, rest[0])),
            lambda: then(fire(structure, output, *rest)),
            lambda: then(_fire_nearest(structure, output, *rest)),
        )

    if output.aggregation != "max" or output.defuzzifier in methods.WEIGHTED:
        return after_firing(conclude)
    # The confidences are all that the defuzzifier needs, so it is compiled once for both ways.
    levels = after_firing(functools.partial(confidences, output))
    return conclude([Fired(level, jnp.int32(k)) for k, level in enumerate(levels)])


def _crowded(matrix: Matrix, grades: Grades) -> Bool[Array, ""]:
    """Return whether an input is in more than two sets, so that its nearest cells won't do."""
    over = ((jnp.asarray(grades[name]) > 0).sum() > 2 for name in matrix.inputs)
    return functools.reduce(jnp.logical_or, over)


def _fire_nearest(
    structure: Structure, output: Slot, grades: Grades, weights: Array, conclusions: Array
) -> list[Fired]:
    """Fire only the cells of a matrix whose sets hold the input, two sets for each variable."""
    matrix = plan(structure).matrices[output.name]
    pairs = [_two_sets(jnp.asarray(grades[name])) for name in matrix.inputs]
    cell_weights = look_up(weights, matrix.rules.clip(0)) * (matrix.targets >= 0)
    cell_sets = set_numbers(output, look_up(conclusions, matrix.targets.clip(0)))
    both = norms.CONJUNCTIONS[matrix.group.pattern.conjunction]

    def at(sides: np.ndarray) -> Fired:
        cell, degrees = jnp.int32(0), []
        for name, side, (numbers, pair) in zip(matrix.inputs, sides, pairs, strict=True):
            cell = cell * len(grades[name]) + jnp.where(side, *numbers)
            degrees.append(jnp.where(side, *pair))
        weighted = functools.reduce(both, degrees) * look_up(cell_weights, cell)
        return Fired(_level(structure, matrix.group.hedges, weighted), look_up(cell_sets, cell))

    around = np.array(list(itertools.product([False, True], repeat=len(pairs))))
    return list(map(at, around)) if len(around) <= _MOST_UNROLLED_CELLS else [at(around.T)]


def _two_sets(degrees: Float[Array, " sets"]) -> tuple[tuple[Array, Array], tuple[Degree, Degree]]:
    """Return the numbers and degrees of the last two sets that hold a value."""
    places = np.arange(len(degrees), dtype=np.int32)
    last = jnp.where(degrees > 0, places, -1).max()
    before = jnp.where((degrees > 0) & (places < last), places, -1).max()
    first, second = (jnp.where(places == n, degrees, 0).sum() for n in (before, last))
    return (before.clip(0), last.clip(0)), (first, second)


def confidences(output: Slot, fired: Sequence[Fired], aggregation: str = "") -> Any:
    """Return the confidence in each of an output's sets: the OR of the rules that name it."""
    aggregation, count = aggregation or output.aggregation, len(output.forms)

    def confidence(number: Any) -> Degree:
        # A factor of 1 or 0 is faster than a selection, since a CPU has few mask registers.
        own = (one.levels * jnp.maximum(1 - abs(one.sets - number), 0) for one in fired)
        return norms.join(aggregation, (norms.join_along(aggregation, levels) for levels in own))

    if count <= _MOST_MASKED_SETS or aggregation not in ("max", "sum"):
        return [confidence(number) for number in range(count)]
    total = jnp.zeros(count)
    for levels, sets in fired:
        add: Callable[[Array], Array] = getattr(total.at[sets], aggregation.replace("sum", "add"))
        total = add(levels)
    return total
