"""Trees as tables, for what nested ifs can't say: missing values, masks, votes and draws."""

import math

from jaxai.export.routines.numbers import Buffer, Values, maximum, single

# A node's row. The odds of each answer, or the mean of each output, follow these columns.
COLUMNS = ("feature", "threshold", "routes", "first child", "children", "parent", "share")
NUMBER, WIDE_NUMBER = -1, -2  # in place of routes
_ODDS = len(COLUMNS)
_TIE = 1e-5


def descend(nodes: Values, routes: Values, count: int, start: int, values: Values) -> int:
    """The node where some values stop: a leaf, or the test of a missing value or unseen label."""
    node = start
    branch = 0
    while branch >= 0 and nodes[node * (_ODDS + count)] >= 0.0:
        row = node * (_ODDS + count)
        value = values[int(nodes[row])]
        route = int(nodes[row + 2])
        if math.isnan(value):
            branch = -1
        elif route < 0:
            threshold = single(nodes[row + 1]) if route == NUMBER else nodes[row + 1]
            branch = 1 if value > threshold else 0
        elif value >= 0.0 and value < nodes[row + 1] and value == math.floor(value):
            branch = int(routes[route + int(value)])
        else:
            branch = -1
        if branch >= 0:
            node = int(nodes[row + 3]) + branch
    return node


def add_answer(
    nodes: Values,
    routes: Values,
    count: int,
    start: int,
    values: Values,
    share: float,
    sums: Buffer,
) -> None:
    """Add the odds or means below a node. A missing value takes every branch, each by its share."""
    row = descend(nodes, routes, count, start, values) * (_ODDS + count)
    shared = 0.0
    if nodes[row] >= 0.0 and math.isnan(values[int(nodes[row])]):
        for child in range(int(nodes[row + 3]), int(nodes[row + 3] + nodes[row + 4])):
            own = nodes[child * (_ODDS + count) + 6]
            shared += own
            add_answer(nodes, routes, count, child, values, share * own, sums)
    if shared == 0.0:
        for answer in range(count):
            sums[answer] += share * nodes[row + _ODDS + answer]


def add_legal_odds(
    nodes: Values,
    routes: Values,
    count: int,
    start: int,
    values: Values,
    allowed: Values,
    own: Buffer,
    odds: Buffer,
) -> None:
    """Add a tree's odds of the allowed answers. With none, the nearest node above answers."""
    for answer in range(count):
        own[answer] = 0.0
    node = descend(nodes, routes, count, start, values)
    add_answer(nodes, routes, count, node, values, 1.0, own)
    while node >= 0:
        total = 0.0
        for answer in range(count):
            odds[answer] += own[answer] * allowed[answer]
            total += own[answer] * allowed[answer]
        node = -1 if total > 0.0 else int(nodes[node * (_ODDS + count) + 5])
        if node >= 0:
            for answer in range(count):
                own[answer] = nodes[node * (_ODDS + count) + _ODDS + answer]


def settle_odds(odds: Buffer, allowed: Values, count: int) -> float:
    """The sum of the odds, after the allowed answers have been given equal ones if it was 0."""
    total = 0.0
    for answer in range(count):
        total += odds[answer]
    if total == 0.0:
        for answer in range(count):
            odds[answer] = allowed[answer]
            total += allowed[answer]
    return total


def likeliest(odds: Buffer, allowed: Values, count: int) -> int:
    """The first of the likeliest answers."""
    total = settle_odds(odds, allowed, count)
    top = 0.0
    for answer in range(count):
        top = maximum(top, odds[answer])
    for answer in range(count):
        if odds[answer] >= top - _TIE * total:
            return answer
    return 0


def drawn(odds: Buffer, allowed: Values, count: int, chance: float) -> int:
    """An answer drawn by its odds, given a uniform random number from 0 to 1."""
    rest = chance * settle_odds(odds, allowed, count)
    found = 0
    for answer in range(count):
        if odds[answer] > 0.0 and rest >= 0.0:
            found = answer
        rest -= odds[answer]
    return found


def place_of(value: float, known: Values, count: int) -> float:
    """A value's place among the known ones, or -1. NaN stays NaN."""
    for i in range(count):
        if value == single(known[i]):
            return float(i)
    return value if math.isnan(value) else -1.0
