"""The defuzzifiers. Each writes its statements, and returns whether it has a value, and that."""

import functools
import itertools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from jaxai.export.families.fuzzy_terms import Values, formula, membership, norm
from jaxai.export.form import expressions
from jaxai.export.form.building import Code
from jaxai.export.form.expressions import Expression, single, typed
from jaxai.export.form.from_python import call
from jaxai.export.routines import choosing, defuzzifiers, memberships, numbers
from jaxai.fuzzy import Output, Set
from jaxai.fuzzy.inference import exact, sampled
from jaxai.fuzzy.model import methods, shapes, structure
from jaxai.fuzzy.model.sets import VALUE_KINDS

Result = tuple[Expression, Expression]

_MOST_LISTED_DEGREES = 2000
_ON_A_CORNER = 2 * float(np.finfo(np.float32).eps)
_PIECES = "Each piece's level, its cell's rows and ends, and its degree at each end."


class Fired(NamedTuple):
    """What the rules say of one output.

    Attributes:
        output: The output.
        drawn: Each conclusion's set and level, in the rules' order.
        levels: The same levels, by set.
        confidences: Their OR for each set.
        values: The variables that are known.
    """

    output: Output
    drawn: list[tuple[str, Expression]]
    levels: dict[str, list[Expression]]
    confidences: dict[str, Expression]
    values: Values

    @property
    def named(self) -> dict[str, Set]:
        """The sets that some rule concludes."""
        return {word: one for word, one in self.output.sets.items() if self.levels[word]}


def defuzzify(code: Code, fired: Fired) -> Result:
    """Write an output's own defuzzifier."""
    method = methods.parse(str(fired.output.defuzzifier))
    if method.measure in methods.WEIGHTED:
        return _weighted(code, fired, method.measure)
    return _sampled(code, fired, method) if method.samples else _exact(code, fired)


def _weighted(code: Code, fired: Fired, measure: str) -> Result:
    output, pairs = fired.output, []
    if measure in methods.TSUKAMOTO:
        for word, one in fired.named.items():
            pairs += [(level, _reached(one, level), one) for level in fired.levels[word]]
    for words in _sharing_a_level(fired, measure):
        one = output.sets[words[0]]
        level = fired.confidences[words[0]]
        if measure in ("weighted_average", "weighted_sum") and output.aggregation != "sum":
            level = _joined(code, [output.name, words[0], "sum"], "sum", fired.levels[words[0]])
        elif words[1:]:
            own = [fired.confidences[word] for word in words]
            level = _joined(code, [output.name, words[0], "place"], output.aggregation, own)
        pairs.append((level, _stands_for(one, fired), one))
    if measure in methods.SINGLETON and any(value.operator != "literal" for _, value, _ in pairs):
        pairs = _joined_where_equal(code, output, pairs)
    products = [
        call(choosing.weighted, level, value) if one.kind == "formula" else value * level
        for level, value, one in pairs
    ]
    weight = _sum(code, [output.name, "weight"], [level for level, *_ in pairs])
    total = _sum(code, [output.name, "total"], products)
    return weight > numbers.TINY, total if measure.endswith("_sum") else total / weight


def _joined_where_equal(code: Code, output: Output, pairs: list[Any]) -> list[Any]:
    """Singletons that depend on the inputs may meet. The first then takes the level of both."""
    levels = [code.let([output.name, "level"], level) for level, _, _ in pairs]
    places = [code.let([output.name, "place"], single(place)) for _, place, _ in pairs]
    for first, second in itertools.combinations(range(len(pairs)), 2):
        if pairs[first][1].operator == pairs[second][1].operator == "literal":
            continue
        with code.block("if", places[first].equals(places[second])):
            code.assign(levels[first], norm(output.aggregation)(levels[first], levels[second]))
            code.assign(levels[second], 0)
    return list(zip(levels, places, [one for *_, one in pairs], strict=True))


def _joined(code: Code, name: list[str], how: str, terms: list[Expression]) -> Expression:
    return code.fold(name, norm(how), terms) if terms[1:] else terms[0]


def _sum(code: Code, name: list[str], terms: list[Expression]) -> Expression:
    return code.fold(name, operator.add, terms)


def _sharing_a_level(fired: Fired, measure: str) -> list[list[str]]:
    """Return each set alone, or for the singleton methods, with the others at its place."""
    places: dict[Any, list[str]] = {}
    for word, one in fired.named.items() if measure not in methods.TSUKAMOTO else ():
        place = _stands_for(one, fired) if measure in methods.SINGLETON else word
        places.setdefault(place, []).append(word)
    return list(places.values())


def _stands_for(one: Set, fired: Fired) -> Expression:
    if one.kind == "formula":
        return formula(one.text, fired.values)
    if one.kind == "singleton":
        return typed(float(one.parameters[0]))
    if one.kind != "linear":
        return typed(float(one.representative(fired.output.low, fired.output.high)))
    pairs = zip(one.parameters.tolist(), one.reads, strict=False)
    terms = [factor * fired.values[name] for factor, name in pairs if factor]
    return functools.reduce(operator.add, [*terms, typed(float(one.parameters[-1]))])


def _reached(one: Set, level: Expression) -> Expression:
    degree = call(numbers.minimum, level / float(one.height or 1), 1)
    return call(getattr(memberships, f"{one.kind}_reaches"), degree, *one.parameters)


def _sampled(code: Code, fired: Fired, method: methods.Method) -> Result:
    output, count = fired.output, method.samples
    places = output.low + (output.high - output.low) * sampled.fractions(method)
    first, step = float(places[0]), float(places[1] - places[0])
    degrees, imply = code.scratch([output.name, "samples"], count), norm(output.implication)
    adds_sets = method.variant == "added_sets"
    by_set = adds_sets or output.aggregation == "max"
    by_set |= (output.aggregation, output.implication) == ("sum", "product")
    drawn = [(word, fired.confidences[word]) for word in fired.named] if by_set else fired.drawn
    either = norm("sum" if adds_sets else output.aggregation)
    # The last bit decides where a nearly flat top ends, so keep jaxai's order and rounding.
    rounded = single if method.measure.endswith("maxima") else typed
    with code.loop(count) as i:
        own = _at_sample(code, fired, method, places, i)
        parts = [imply(rounded(level), rounded(own[word])) for word, level in drawn]
        degree = code.fold(["degree"], lambda a, b: rounded(either(a, b)), parts)
        code.assign(degrees[i], single(degree))
    place = code.let([output.name, "place"], _measure(method, degrees))
    return ~expressions.math("isnan", place), first + step * place


def _at_sample(
    code: Code, fired: Fired, method: methods.Method, places: np.ndarray, i: Expression
) -> dict[str, Expression]:
    """Return each set's degree at one sample. Where it can, a table saves working them out."""
    name, step = fired.output.name, float(places[1] - places[0])
    corners = _corners_under_samples(fired, method, places)
    fixed = all(one.kind not in VALUE_KINDS for one in fired.named.values())
    if fixed and not corners and len(places) * len(fired.named) <= _MOST_LISTED_DEGREES:
        found = {}
        for word, one in fired.named.items():
            about = f"The degree of {name} in {word} at each sample."
            listed = expressions.all_shortened(np.asarray(one(places.astype(np.float32))))
            found[word] = code.builder.table([name, word, "degrees"], about, listed)[i]
    else:
        x = code.let("x", float(places[0]) + step * i)
        for corner in corners:
            code.assign(x, call(defuzzifiers.snapped_to, x, single(corner), step / 4))
        found = {w: membership(code, [name, w], s, x, fired.values) for w, s in fired.named.items()}
    return {word: code.let(["in", word], degree) for word, degree in found.items()}


def _corners_under_samples(fired: Fired, method: methods.Method, places: np.ndarray) -> list[float]:
    """Return the corners that have a sample on them, if rounding there would move the result."""
    corners: set[float] = set()
    for one in fired.named.values():
        own = one.parameters[0::2] if one.kind == "points" else one.parameters
        upright = one.kind == "rectangle" or len(set(own)) < len(own)
        smooth = method.measure == "centroid" and fired.output.implication in ("min", "product")
        if (one.kind == "points" or one.kind in shapes.ORDERED) and (upright or not smooth):
            corners |= set(own.tolist())
    reach = _ON_A_CORNER * max(abs(fired.output.low), abs(fired.output.high))
    return [corner for corner in sorted(corners) if abs(places - corner).min() <= reach]


def _measure(method: methods.Method, degrees: Expression) -> Expression:
    count = method.samples
    if method.variant in ("trapezoid_rule", "polygon"):
        inset = (method.variant == "polygon") / 3
        return call(defuzzifiers.centroid_between, degrees, count, inset)
    if method.variant == "reaches_half":
        return call(defuzzifiers.first_at_half, degrees, 0, count, -defuzzifiers.TIE)
    if method.variant == "passes_half":
        return call(defuzzifiers.first_at_half, degrees, 1, count - 1, defuzzifiers.TIE)
    name = method.measure if method.measure.endswith("maxima") else f"{method.measure}_of"
    return call(getattr(defuzzifiers, name), degrees, count)


def _exact(code: Code, fired: Fired) -> Result:
    output = fired.output
    middle = (output.low + output.high) / 2
    # Moments about a far point would lose their digits.
    origin = middle if abs(middle) > output.high - output.low else 0.0
    _, (slot,), parameters = structure.pack([], [output])
    if (
        output.implication == "min"
        and exact.may_be_chain(slot)
        and exact.is_chain(slot, parameters)
    ):
        return _of_chain(code, fired, origin)
    summed, sets = output.aggregation == "sum", fired.named
    if summed and output.implication == "product":
        masses = [(fired.confidences[w], *_mass(output, one, origin)) for w, one in sets.items()]
        area = _sum(code, [output.name, "area"], [own * level for level, own, _ in masses])
        moment = _sum(code, [output.name, "moment"], [own * level for level, _, own in masses])
        return area > numbers.TINY, origin + moment / area
    terms = [(w, level) for w in sets for level in fired.levels[w]] if summed else []
    terms = terms or [(word, fired.confidences[word]) for word in sets]
    levels = code.scratch([output.name, "levels"], len(terms))
    for place, (_, level) in enumerate(terms):
        code.assign(levels[place], level)
    rows: list[list[float]] = []
    for group in [[n] for n in range(len(terms))] if summed else [list(range(len(terms)))]:
        for cell in _cells(output, {n: sets[terms[n][0]] for n in group}):
            span = [len(rows), len(rows) + len(cell)]
            rows += [[n, *span, a - origin, b - origin, *ends] for n, a, b, *ends in cell]
    if not rows:
        return typed(False), typed(math.nan)
    notes = [terms[int(row[0])][0] for row in rows]
    pieces = code.builder.table(
        [output.name, "pieces"], _PIECES, expressions.all_shortened(rows), notes
    )
    clips = output.implication == "min"
    routine = defuzzifiers.clipped_centroid if clips else defuzzifiers.scaled_centroid
    centroid = code.let([output.name, "centroid"], call(routine, pieces, len(rows), levels))
    return ~expressions.math("isnan", centroid), origin + centroid


def _of_chain(code: Code, fired: Fired, origin: float) -> Result:
    """Sets in a row: their areas, less each overlap and what lies past the ends of the range."""
    output = fired.output
    low, high = output.low - origin, output.high - origin
    row = []
    for word, one in fired.named.items():
        found = shapes.corners(one.kind, one.parameters, output.low, output.high)  # type: ignore[arg-type]
        row.append((word, fired.confidences[word], [float(corner) - origin for corner in found]))
    row.sort(key=lambda one: one[2][1] + one[2][2])
    removed = [(f"below {output.low:g}", row[0][1], [*row[0][2][:2], low, low])]
    for (first, p, left), (second, q, right) in itertools.pairwise(row):
        removed.append((f"{first} and {second}", call(numbers.minimum, p, q), right[:2] + left[2:]))
    removed.append((f"above {output.high:g}", row[-1][1], [high, high, *row[-1][2][2:]]))
    totals = []
    for what, routine in (
        ("area", defuzzifiers.clipped_area),
        ("moment", defuzzifiers.clipped_moment),
    ):
        totals.append(total := code.let([output.name, what], 0.0))
        for sign, parts in (("+", row), ("-", removed)):
            for note, level, corners in parts:
                if corners[0] < corners[3]:
                    mass = call(routine, level, *corners)
                    code.assign(total, expressions.binary(sign, total, mass), note)
    return totals[0] > numbers.TINY, origin + totals[1] / totals[0]


def _cells(output: Output, sets: dict[int, Set]) -> list[list[list[float]]]:
    """Cut the range where a set turns or two cross. List each cell's pieces from the top."""
    ends: Any = np.array([output.low, output.high], np.float32)
    outlines = [np.asarray(exact.outline(one, *ends), float) for one in sets.values()]

    def lines(edges: np.ndarray) -> np.ndarray:
        # Two points inside a cell keep clear of any upright edge at its ends.
        inside = edges[:-1] + np.diff(edges) * np.array([[0.25], [0.75]])
        near, far = np.stack([np.interp(inside, *outline) for outline in outlines], axis=-1)
        return np.stack([1.5 * near - 0.5 * far, 1.5 * far - 0.5 * near]).round(12).clip(0)

    edges = np.unique(np.concatenate([ends, *(xs for xs, _ in outlines)]).clip(*ends))
    before, after = (side[:, :, None] - side[:, None] for side in lines(edges))
    crosses = before * after < 0
    shares, cell = before[crosses] / (before - after)[crosses], np.nonzero(crosses)[0]
    edges = np.union1d(edges, np.float32(edges[cell] + shares * np.diff(edges)[cell]))
    places, cells = list(sets), []
    for (left, right), starts, stops in zip(itertools.pairwise(edges), *lines(edges), strict=True):
        order = [k for k in np.argsort(-starts - stops, kind="stable") if starts[k] or stops[k]]
        cells.append([[places[k], left, right, starts[k], stops[k]] for k in order])
    return cells


def _mass(output: Output, one: Set, origin: float) -> tuple[float, float]:
    """Return the area of a whole set within the range, and its moment."""
    area = moment = 0.0
    for _, left, right, start, end in itertools.chain(*_cells(output, {0: one})):
        own = (right - left) * (start + end) / 2
        area += own
        moment += own * ((left + right) / 2 - origin) + (right - left) ** 2 * (end - start) / 12
    return float(area), float(moment)
