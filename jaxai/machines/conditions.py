"""When a machine leaves one state for another."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxai.core import conditions as language
from jaxai.core.component import Component
from jaxai.core.conditions import Comparison
from jaxai.core.errors import InputError, at, quote
from jaxai.core.features import Feature, Features
from jaxai.core.labels import match_labels, require_boolean
from jaxai.core.pytrees import is_traced

ANY_STATE = "*"
TIME = "time_in_state"
MOST_CHARACTERS = 2_000

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
BOOLEAN = ("is", "is not")

Facts = Mapping[str, Array]


class Condition(Component):
    """Alternatives, each of which is a list of comparisons `(feature, sign, label)` that must hold.

    `thresholds` has an entry for each number, so they can be tuned. `uses` says which one each
    comparison without a label reads, if brackets make some share one.
    """

    alternatives: tuple[tuple[tuple[str, str, str], ...], ...]
    thresholds: Float[Array, " numbers"]
    uses: tuple[int, ...] = ()

    def numbers(self) -> Iterator[Any]:
        """Yield the number of each comparison that has no label, in turn."""
        return (self.thresholds[place] for place in self.uses or range(len(self.thresholds)))

    def __str__(self) -> str:
        if is_traced(self) or np.ndim(self.thresholds) != 1:
            return repr(self)
        numbers = self.numbers()

        def text(name: str, sign: str, label: str) -> str:
            if sign in BOOLEAN:
                return name if sign == "is" else f"not {name}"
            return f"{name} {sign} {label or format(float(next(numbers)), '.6g')}"

        each = [" and ".join(text(*one) for one in own) for own in self.alternatives]
        return " or ".join(each)

    def holds(self, features: Features, facts: Facts) -> Bool[Array, ""]:
        """Return whether any alternative holds."""
        known = Features(*features, *(Feature(TIME),) * (TIME not in features))
        numbers, result = self.numbers(), jnp.bool_(False)
        for comparisons in self.alternatives:
            met = jnp.bool_(True)
            for name, sign, label in comparisons:
                feature = known[name]
                if sign in BOOLEAN:
                    met &= _truth(feature, facts[name], sign == "is")
                else:
                    value = code_of(feature, label) if label else next(numbers)
                    met &= COMPARISONS[sign](facts[name], value)
            result |= met
        return result


def code_of(feature: Feature, label: str) -> int:
    """Return the number of a label, which may be spelled loosely."""
    (code,) = match_labels([label], feature.labels)
    return code if code >= 0 else feature.code(label)


def _truth(feature: Feature, value: Array, wanted: bool) -> Bool[Array, ""]:
    if (true := require_boolean(feature)) is not None:
        return value == true ^ (not wanted)
    return value > 0.5 if wanted else value <= 0.5


class Transition(Component):
    """A way from one state to another, which is taken when its condition holds.

    >>> Transition("patrol", "flee", "health < 0.3 and enemies >= 2 or weather == storm").target
    'flee'

    Attributes:
        source: A state's name, or `*` for every state.
        target: A state's name.
        when: Comparisons of features with numbers or labels, with `not`, `and`, `or` and brackets.
            Their numbers are leaves. Or a function of a dict of the features. Both may also read
            `time_in_state`, the number of steps since the state was entered.
    """

    source: str
    target: str
    when: str | Condition | Callable[[Facts], Any]

    def __post_init__(self) -> None:
        if isinstance(self.when, str):
            vars(self)["when"] = _parse(self.when)
        elif not (isinstance(self.when, Condition) or callable(self.when)):
            raise InputError(
                f'Give a condition such as "health < 0.3", or a function, not {quote(self.when)}.'
            )

    def __str__(self) -> str:
        when = (
            self.when if isinstance(self.when, Condition) else getattr(self.when, "__name__", "?")
        )
        return f"{self.source} -> {self.target} when {when}"

    def holds(self, features: Features, facts: Facts) -> Bool[Array, ""]:
        """Return whether the condition holds, given the features' values by name."""
        if isinstance(self.when, Condition):
            with at(f"The transition from {quote(self.source)} to {quote(self.target)}"):
                return self.when.holds(features, facts)
        assert callable(self.when)
        if (met := jnp.asarray(self.when(facts), bool)).shape:
            raise InputError(f"The condition for {self.target!r} must return one boolean.")
        return met


def _parse(text: str) -> Condition:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A condition may have {MOST_CHARACTERS:,} characters. Split it up.")
    places: dict[tuple[int, str], int] = {}
    uses = []

    def stored(one: Comparison) -> tuple[str, str, str]:
        sign, (value, *_) = "==" if one.sign == "=" else one.sign, one.values or ["true"]
        if not _is_number(value):
            return one.feature, sign, language.name(value)
        uses.append(places.setdefault((one.number, value), len(places)))
        return one.feature, sign, ""

    alternatives = tuple(
        tuple(map(stored, alternative))
        for alternative in language.without_sets(language.parse(" ".join(text.split())))
    )
    thresholds = np.array([float(value) for _, value in places], np.float32)
    return Condition(alternatives, thresholds, tuple(uses) * (len(uses) > len(places)))  # type: ignore[arg-type]


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text))
    except ValueError:
        return False
