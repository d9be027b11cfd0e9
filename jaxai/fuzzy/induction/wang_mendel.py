"""Wang and Mendel, "Generating fuzzy rules by learning from examples" (1992).

1. Divide each range into evenly spaced sets.
2. Each example proposes a rule, from the sets that its values belong to most.
3. The rule's degree is the product of those memberships.
4. Of the rules with one condition, keep that of the highest degree.
5. The output is the average of the concluded sets' peaks, weighted by the rules' strengths.
"""

import functools
import operator
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxai.core.errors import InputError
from jaxai.fuzzy.induction.examples import Examples
from jaxai.fuzzy.induction.partitions import range_of, shortened, triangles
from jaxai.fuzzy.model.rules import Rule
from jaxai.fuzzy.model.sets import trapezoid
from jaxai.fuzzy.model.variables import Output, Variable
from jaxai.fuzzy.module import Module

MOST_RULES = 10_000

Rows = Float[np.ndarray, " rows"]
Cells = Int[np.ndarray, " rows"]  # the number of each row's condition


def learn(examples: Examples, sets: Mapping[str, Sequence[str]]) -> Module:
    """Return a rule for each combination of sets that holds an example."""
    inputs = []
    for name, column in examples.inputs.items():
        ends = range_of(column)
        inputs.append(Variable(name, *ends, triangles(*ends, sets[name]), clamp=False))
    nearest, memberships = zip(
        *(_best_set(v, examples.inputs[v.name]) for v in inputs), strict=True
    )
    conditions, cells = np.unique(np.column_stack(nearest), axis=0, return_inverse=True)
    if len(conditions) > MOST_RULES:
        raise InputError(
            f"The examples give {len(conditions):,} rules, and the limit is {MOST_RULES:,}. Use "
            "fewer sets or inputs."
        )
    cells, degrees, weights = cells.ravel(), np.prod(memberships, 0), np.ones(len(conditions))
    outputs, concluded = [], []
    for name, column in examples.targets.items():
        if examples.labels:
            output, chosen, weights = _by_vote(name, examples.labels, column, cells, degrees)
        else:
            output, chosen = _by_degree(name, sets[name], column, cells, degrees)
        outputs.append(output)
        concluded.append(chosen)
    rules = [
        Rule(functools.reduce(operator.and_, _terms(inputs, given)), _terms(outputs, drawn), weight)
        for given, drawn, weight in zip(
            conditions, np.column_stack(concluded), weights.tolist(), strict=True
        )
    ]
    return Module(inputs, outputs, rules, conjunction="product")


def _terms(variables: Sequence[Variable], numbers: Int[np.ndarray, " variables"]) -> tuple:
    return tuple(v[list(v.sets)[number]] for v, number in zip(variables, numbers, strict=True))


def _best_set(variable: Variable, column: Rows) -> tuple[Int[np.ndarray, " rows"], Rows]:
    """Return the set that each value belongs to most, and its membership there."""
    peaks = [one.parameters[1] for one in variable.sets.values()]
    places = np.interp(column, peaks, np.arange(len(peaks)))
    nearest = np.ceil(places - 0.5).astype(np.int32)
    return nearest, 1 - abs(places - nearest)


def _by_degree(
    name: str, names: Sequence[str], column: Rows, cells: Cells, degrees: Rows
) -> tuple[Output, Int[np.ndarray, " rules"]]:
    ends, mean = range_of(column), shortened(column.mean(), 7)
    output = Output(name, *ends, triangles(*ends, names), False, "weighted_average", default=mean)
    proposed, memberships = _best_set(output, column)
    order = np.lexsort((proposed, -degrees * memberships, cells))
    return output, proposed[order[np.unique(cells[order], return_index=True)[1]]]


def _by_vote(
    name: str, labels: Sequence[str], column: Rows, cells: Cells, degrees: Rows
) -> tuple[Output, Int[np.ndarray, " rules"], Float[np.ndarray, " rules"]]:
    """Conclude the class with the most degree in all, and weigh the rule by its share of that."""
    classes, votes = column.astype(int), np.zeros((cells.max() + 1, len(labels)))
    np.add.at(votes, (cells, classes), degrees)
    shapes = {
        label: trapezoid(n - 0.5, n - 0.1, n + 0.1, n + 0.5) for n, label in enumerate(labels)
    }
    output = Output(
        name,
        -0.5,
        len(labels) - 0.5,
        shapes,
        defuzzifier=f"smallest_of_maxima:{len(labels)}",  # one sample on each class's number
        default=np.bincount(classes).argmax(),
    )
    return output, votes.argmax(1), (votes.max(1) / votes.sum(1)).round(2)
