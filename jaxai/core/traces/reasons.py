"""The numbers that explain one decision, and their names."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool

from jaxai.core.errors import InputError, quote


@dataclasses.dataclass(frozen=True)
class Labelled:
    """A reason in a trace, with names for its values or for its entries.

    Attributes:
        value: A whole number that picks one of the labels, or -1 for none. Or a vector with an
            entry for each label, of which each gets a column.
        labels: Any text. Without them, a trace shows numbers.
    """

    value: Any
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        value = self.value if hasattr(self.value, "dtype") else jnp.asarray(self.value)
        vars(self).update(value=value, labels=tuple(map(str, self.labels)))


Reasons: TypeAlias = Mapping[str, ArrayLike | Labelled]


def checked(agent: object, reasons: Any) -> dict[str, Labelled]:
    """Return what `explain_action` gave, with each reason as a `Labelled`."""
    method = f"{type(agent).__name__}.explain_action"
    if not isinstance(reasons, Mapping):
        raise InputError(f"{method} must return a dict of numbers by name, not {quote(reasons)}.")
    found = {}
    for name, given in reasons.items():
        if isinstance(given, str):
            raise InputError(f"{method} gives text for {quote(name)}. Use jaxai.Labelled.")
        one = found[str(name)] = given if isinstance(given, Labelled) else Labelled(given)
        if one.value.shape not in ((), (len(one.labels) or one.value.size,)):
            raise InputError(
                f"{method} gives {quote(name)} the shape {one.value.shape}. Give one number, or a "
                "vector with an entry for each of any labels."
            )
    return found


def of_part(
    name: str, part: Any, *arguments: Any, used: Bool[Array, ""] | bool = True
) -> dict[str, Labelled]:
    """Return the reasons of an agent's own part, under its name. They are blank unless `used`."""

    def blanked(one: Labelled) -> Labelled:
        blank = -1 if _is_choice(one) else jnp.nan
        return one if used is True else Labelled(jnp.where(used, one.value, blank), one.labels)

    reasons = checked(part, part.explain_action(*arguments))
    return {f"{name}.{own}": blanked(one) for own, one in reasons.items()}


def _is_choice(one: Labelled) -> bool:
    return not one.value.ndim and jnp.issubdtype(one.value.dtype, jnp.integer)


def columns(name: str, values: np.ndarray, labels: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Return one reason's values over some decisions as columns, of numbers or else of text."""
    if values.ndim > 1:
        entries = zip(labels or range(values.shape[1]), values.T, strict=True)
        return {f"{name} {label}": column for label, column in entries}
    if not labels:
        return {name: values}
    places = np.nan_to_num(values, nan=-1).astype(int)
    return {name: np.array([*labels, None])[np.where(places < len(labels), places.clip(-1), -1)]}
