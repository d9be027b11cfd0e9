"""What a tree's conditions and conclusions mean, and how they are read and written."""

import contextlib
import dataclasses
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from jaxai.core import conditions as language
from jaxai.core.conditions import MIRRORED, Comparison, split
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.features import Feature, Features
from jaxai.core.labels import as_number, match_labels, require_boolean
from jaxai.files.tables.dates import date_text, read_date
from jaxai.trees.model.nodes import Node
from jaxai.trees.model.precision import WHOLE_IN_32_BITS, WHOLE_IN_64_BITS, PreciseFeature, is_far

_NEEDS_QUOTES = re.compile(r'["<>=!{}(),#≤≥≠]|(?<!\S)(and|or|then|else|if)(?!\S)|^\s|\s$|^$', re.I)
_JOINERS = re.compile(r"(?<=[^\0-\x7f])[\u200c\u200d](?=[^\0-\x7f])")  # as within an emoji
_TINY = float(np.finfo(np.float32).tiny)
_HUGE = float(np.finfo(np.float32).max)


def label_text(value: object) -> str:
    """Return a label that may have been read as a number or a truth value, as YAML spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _precision(feature: Feature) -> type[np.floating]:
    return np.float64 if isinstance(feature, PreciseFeature) else np.float32


def held(value: float, feature: Feature) -> float:
    """Round a number as a feature holds it. JAX takes what is below the normal range for 0."""
    if abs(value) > _HUGE:
        return math.copysign(math.inf, value)
    return float(_precision(feature)(value)) if abs(value) >= _TINY else 0.0


def _beside(value: float, toward: float, feature: Feature) -> float:
    kind = _precision(feature)
    with np.errstate(over="ignore"):
        near = float(np.nextafter(kind(value), kind(toward)))
    return math.copysign(_TINY, toward) if value == 0 else held(near, feature)


def number_text(value: float) -> str:
    """Return the shortest text that reads back as the same 32-bit number."""
    return repr(float(str(np.float32(value)))).removesuffix(".0")


def mean_text(mean: float, scale: float) -> str:
    """Return a leaf's mean with every digit that its tree holds."""
    if not is_far(mean, scale):
        return number_text(mean)
    single, short = float(np.float32(mean)), float(f"{mean:.13g}")
    reads_back = single + float(np.float32(short - single)) == mean
    return repr(short if reads_back else float(mean)).removesuffix(".0")


def value_text(value: float, feature: Feature) -> str:
    """Return a feature's value as a condition writes it."""
    precise = isinstance(feature, PreciseFeature)
    if _has_dates(feature) and (date := date_text(value)):
        return date
    return repr(value).removesuffix(".0") if precise or _is_large(value) else number_text(value)


def _has_dates(feature: Feature) -> bool:
    return isinstance(feature, PreciseFeature) and feature.dates


def _is_large(number: float) -> bool:
    return WHOLE_IN_32_BITS <= abs(number) < WHOLE_IN_64_BITS


class Needs64BitsError(Exception):
    """A condition's number has more digits than its feature holds. The argument names that."""


def _loses_digits(number: float) -> bool:
    """Return whether 32 bits would change a number. One of over 12 digits wasn't typed."""
    typed = float(f"{number:.12g}") == number and _TINY <= abs(number) < WHOLE_IN_32_BITS
    return typed and number not in (float(number_text(number)), float(np.float32(number)))


def name_text(name: str) -> str:
    """Return a name as the notation writes it, in quotes where it could be misread."""
    printable = _JOINERS.sub("", name).isprintable()
    plain = printable and not _NEEDS_QUOTES.search(name)
    return name if plain else json.dumps(name, ensure_ascii=not printable)


@dataclasses.dataclass(frozen=True)
class Condition:
    """Some values of one feature: a category's `codes`, or the numbers in `(low, high]`."""

    feature: Feature
    codes: frozenset[int] = frozenset()
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def anything(cls, feature: Feature) -> "Condition":
        """Return the condition that all of a feature's range meets."""
        if feature.labels:
            return cls(feature, frozenset(range(len(feature.labels))))
        low = _beside(held(feature.low, feature), -math.inf, feature)
        return cls(feature, low=low, high=held(feature.high, feature))

    def __bool__(self) -> bool:
        return bool(self.codes) if self.feature.labels else self.low < self.high

    def __and__(self, other: "Condition") -> "Condition":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.feature, self.codes & other.codes, low, high)

    def meets(self, other: "Condition") -> bool:
        """Return whether some value fits both."""
        if self.feature.labels:
            return not self.codes.isdisjoint(other.codes)
        return max(self.low, other.low) < min(self.high, other.high)

    def covers(self, other: "Condition") -> bool:
        """Return whether every value that fits another condition fits this one."""
        return self.codes >= other.codes and self.low <= other.low and self.high >= other.high

    def comparisons(self) -> list[str]:
        """Return the parts of the text that follow the feature's name."""
        if self.feature.labels:
            labels = [name_text(self.feature.labels[code]) for code in sorted(self.codes)]
            return [f"= {labels[0]}" if len(labels) == 1 else f"in {{{', '.join(labels)}}}"]
        parts = []
        for bound, signs in ((self.low, (">", ">=")), (self.high, ("<=", "<"))):
            if math.isfinite(bound):
                above = _beside(bound, math.inf, self.feature)
                own, next_up = (value_text(value, self.feature) for value in (bound, above))
                rounder = len(next_up) + 3 < len(own) and bound != _HUGE
                if _has_dates(self.feature):
                    rounder = as_number(next_up) is None and as_number(own) is not None
                parts.append(f"{signs[1]} {next_up}" if rounder else f"{signs[0]} {own}")
        return parts

    def __str__(self) -> str:
        name, parts = name_text(self.feature.name), self.comparisons()
        if len(parts) == 2:
            sign, number = parts[0].split()
            return f"{number} {MIRRORED[sign]} {name} {parts[1]}"
        return " ".join([name, *parts])


def branch_conditions(node: Node, feature: Feature) -> list[Condition]:
    """Return what leads to each of a node's children."""
    if not node.routes:
        return [Condition(feature, high=node.threshold), Condition(feature, low=node.threshold)]
    codes: list[list[int]] = [[] for _ in range(len(node.children) + 1)]
    for code, branch in enumerate(node.routes):
        codes[branch].append(code)
    return [Condition(feature, frozenset(group)) for group in codes[:-1]]


def _compared(comparison: Comparison, features: Features) -> Condition:
    feature, sign = features[comparison.feature], comparison.sign
    value, *_ = comparison.values or [""]
    if sign in ("is", "is not"):
        if (true := require_boolean(feature)) is not None:
            return Condition(feature, frozenset({true ^ (sign != "is")}))
        sign, value = ">" if sign == "is" else "<=", "0.5"
    if feature.labels:
        if sign in MIRRORED:
            raise InputError(f"{quote(feature.name)} has labels, so test it with =, != or in.")
        labels = list(map(language.name, comparison.values))
        pairs = zip(labels, match_labels(labels, feature.labels), strict=True)
        codes = frozenset(code if code >= 0 else feature.code(label) for label, code in pairs)
        negated = sign in ("!=", "not in")
        return Condition(feature, Condition.anything(feature).codes - codes if negated else codes)
    if sign not in (*MIRRORED, "="):
        raise InputError(f"{quote(feature.name)} is a number, so test it with <, <=, =, >= or >.")
    if (number := as_number(value)) is None and _has_dates(feature):
        number = read_date(value)
    if number is None or math.isinf(at := held(number, feature)):
        kind, example = ("date", "2001-09-30") if _has_dates(feature) else ("number", "2.5")
        raise InputError(
            f"{quote(feature.name)} is a {kind}, but {quote(value)} isn't. Write one such as "
            f"{example}."
        )
    if not isinstance(feature, PreciseFeature) and (_is_large(number) or _loses_digits(number)):
        raise Needs64BitsError(feature.name)
    under = _beside(at, -math.inf, feature)
    low = {">": at, ">=": under, "=": under}.get(sign, -math.inf)
    return Condition(feature, low=low, high={"<": under, "<=": at, "=": at}.get(sign, math.inf))


def parse_condition(text: str, features: Features) -> list[tuple[Condition, ...]]:
    """Return a condition's alternatives, in each of which all the parts must hold."""
    try:
        # Read plainly first, since a name may hold brackets, `or` or `not` and have no quotes.
        return [tuple(_plainly(part, features) for part in _between_ands(text, features))]
    except InputError:
        if not re.search(r"[()&|!≠]|\b(and|or|not)\b", text, re.I):
            raise
    found: list[tuple[Condition, ...]] = []
    for alternative in language.parse(text):
        choices = [_ranges(one, features) for one in alternative]
        if len(found) + math.prod(map(len, choices)) > language.MOST_COMPARISONS:
            raise InputError(f"{quote(text)} has too many alternatives. Split it up.")
        found += itertools.product(*choices)
    return found


def _between_ands(text: str, features: Features) -> list[str]:
    parts = split(text, r"\sand\s")
    with contextlib.suppress(InputError):
        parts = [text] if len(parts) > 1 and _plainly(text, features) is not None else parts
    return parts


def _plainly(text: str, features: Features) -> Condition:
    first, *others = language.comparisons(text)
    if first.sign == "is" and first.feature not in features and text.lower().startswith("not "):
        first = Comparison(language.name(text[4:].strip()), "is not")
    found = _compared(first, features)
    return found & _compared(others[0], features) if others else found


def _ranges(comparison: Comparison, features: Features) -> list[Condition]:
    """Return what a comparison allows. A number that mustn't equal another has two ranges."""
    both_sides = comparison.sign == "!=" and not features[comparison.feature].labels
    signs = ["<", ">"] if both_sides else [comparison.sign]
    return [_compared(comparison._replace(sign=sign), features) for sign in signs]


def parse_conclusion(text: str, actions: Sequence[str] | None) -> dict[str, float]:
    """Read `Fire`, or `Fire (2) or Lay down (1)`, as the weight of each action."""
    if actions is not None and text in actions and '"' not in text:
        return {text: 1.0}
    counts: dict[str, float] = {}
    for part in split(text, r"\sor\s"):
        name, bracket, rest = part.rpartition("(")
        weight = as_number(rest[:-1]) if bracket and rest.endswith(")") else None
        name, weight = (part, 1.0) if weight is None else (name.strip(), weight)
        name = language.name(name)
        if not name or not 0 <= weight <= 1e30:
            raise InputError(
                f"{quote(text)} isn't an answer. Write `Fire` or `Fire (2) or Wait (1)`."
            )
        require_known("There is no action", actions or [name], name)
        counts[name] = counts.get(name, 0.0) + weight
    return counts


def conclusion_text(counts: Mapping[str, float]) -> str:
    """Write what `parse_conclusion` reads."""
    if list(counts.values()) == [1]:
        return name_text(*counts)
    return " OR ".join(f"{name_text(name)} ({number_text(n)})" for name, n in counts.items())
