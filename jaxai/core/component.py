"""The base of environments, agents and their parts: a frozen dataclass that is a pytree."""

import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar, Self, dataclass_transform

import jax
import numpy as np
from jax.tree_util import GetAttrKey

from jaxai.core.errors import InputError
from jaxai.core.libraries import calls, leaves

# The fields that hold leaves, each with a layout if some are static, and the others' values.
_Structure = tuple[tuple[tuple[str, leaves.Layout | None], ...], tuple[tuple[str, Any], ...]]


@dataclass_transform(frozen_default=True, eq_default=False)
class Component:
    """A frozen dataclass and pytree whose structure is static and whose numbers are leaves.

    Annotate fields as in a dataclass. A field that holds floats, arrays or other components is
    traced: `vmap` can give each item its own, and a new value never recompiles. Whole numbers,
    booleans, text and functions are structure, so they may set shapes and steer Python's `if`.
    A field may also hold another library's network, of which only the arrays are traced.
    `__post_init__` runs when you build a component, but not when JAX rebuilds one.

    >>> class Rain(Component):
    ...     rate: float = 0.1
    ...     cells: int = 64
    >>> jax.tree.leaves(Rain(rate=2))
    [2.0]
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        jax.tree_util.register_pytree_with_keys(cls, _flatten, cls._unflatten)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with the given fields changed."""
        return dataclasses.replace(self, **changes)

    @classmethod
    def _unflatten(cls, structure: _Structure, children: Iterable[Any]) -> Self:
        # JAX may put anything in place of a leaf, so the split is kept rather than found again.
        traced, static = structure
        component = object.__new__(cls)
        values, rest = vars(component), iter(children)
        for name, layout in traced:
            values[name] = (
                layout.rebuilt([next(rest) for _ in layout.paths]) if layout else next(rest)
            )
        values.update(static, _structure=structure)
        return component


def _flatten(component: Component) -> tuple[list[tuple[Any, Any]], _Structure]:
    values = vars(component)
    if "_structure" not in values:
        values["_structure"] = _split_fields(component)
    children = []
    for name, layout in values["_structure"][0]:
        if layout is None:
            children.append((GetAttrKey(name), values[name]))
        else:
            keys = [GetAttrKey(f"{name}.{path}") for path in layout.paths]
            children += zip(keys, layout.traced(values[name]), strict=True)
    return children, values["_structure"]


def _split_fields(component: Component) -> _Structure:
    values, traced, static = vars(component), [], []
    for field in dataclasses.fields(component):
        value = calls.as_field(getattr(component, field.name))
        if field.type in (float, "float") and type(value) is int:
            value = float(value)
        values[field.name] = value
        place = f"{type(component).__name__}.{field.name}"
        if not _holds_numbers(value):
            _require_hashable(f"{place} is", value)
            static.append((field.name, value))
            continue
        layout = leaves.layout_of(value, _is_component)
        for source in layout.sources if layout else ():
            _require_hashable(f"{place} holds", source if isinstance(source, int) else source[1])
        traced.append((field.name, layout))
    return tuple(traced), tuple(static)


def _require_hashable(place: str, value: Any) -> None:
    try:
        hash(value)
    except TypeError:
        raise InputError(
            f"{place} a {type(value).__name__}, which can change. Use a tuple for structure, or an "
            "array for numbers."
        ) from None


def _is_component(part: Any) -> bool:
    return isinstance(part, Component)


def _holds_numbers(value: Any) -> bool:
    parts = jax.tree.leaves(value, is_leaf=_is_component)
    numeric = (float, np.ndarray, np.generic, jax.Array, Component)
    return any(isinstance(part, numeric) for part in parts)
