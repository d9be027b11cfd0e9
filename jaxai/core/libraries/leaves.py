"""Which of a network's leaves are static, and which are trained."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import PyTree

from jaxai.core.libraries import kinds

_Test = Callable[[Any], bool]


class Layout(NamedTuple):
    """How to put a pytree together from its traced parts.

    Attributes:
        structure: The pytree, down to its parts.
        paths: Where each traced part is, in the order in which they are given.
        sources: For each part, its number among the traced ones, or its static type and value.
    """

    structure: Any
    paths: tuple[str, ...]
    sources: tuple[int | tuple[type, Any], ...]

    def traced(self, tree: PyTree) -> list[Any]:
        """Return the traced parts of a pytree that has this layout."""
        pairs = zip(self.sources, self.structure.flatten_up_to(tree), strict=True)
        return list({source: part for source, part in pairs if isinstance(source, int)}.values())

    def rebuilt(self, traced: Sequence[Any]) -> PyTree:
        """Return the pytree with these traced parts."""
        parts = [traced[s] if isinstance(s, int) else s[1] for s in self.sources]
        return self.structure.unflatten(parts)


def layout_of(tree: PyTree, is_whole: _Test = lambda _: False) -> Layout | None:
    """Return the layout of a pytree that JAX can't trace as it is, or else None.

    Functions and text are static. So are whole numbers in a `Partial`, and all but arrays in an
    Equinox module. An NNX variable that two layers share stays one.
    """

    def whole(part: Any) -> bool:
        return is_whole(part) or kinds.is_nnx_variable(part) or kinds.is_equinox_state(part)

    parts, structure = jax.tree.flatten_with_path(tree, whole)
    numbers: dict[int, int] = {}
    paths: list[str] = []
    sources = []
    flags = _static_flags(tree, whole, (bool, int, float, complex))
    for place, ((path, part), static) in enumerate(zip(parts, flags, strict=True)):
        identity = id(part) if kinds.is_nnx_variable(part) else -place
        if not static and numbers.setdefault(identity, len(paths)) == len(paths):
            paths.append(dotted(path))
        sources.append((type(part), part) if static else numbers[identity])
    return None if len(paths) == len(parts) else Layout(structure, tuple(paths), tuple(sources))


def _static_flags(tree: PyTree, whole: _Test, traced: tuple[type, ...]) -> list[bool]:
    if whole(tree):
        return [False]
    if kinds.is_equinox(tree):
        traced = ()
    elif isinstance(tree, Partial):
        traced = tuple(kind for kind in traced if kind in (float, complex))

    def is_inner(part: Any) -> bool:
        return part is not tree and (whole(part) or kinds.is_foreign(part))

    flags = []
    for part in jax.tree.leaves(tree, is_inner):
        if is_inner(part):
            flags += _static_flags(part, whole, traced)
        else:
            flags.append(not (is_array(part) or isinstance(part, traced)))
    return flags


def is_array(value: Any) -> bool:
    """Return whether it is an array, or stands for one."""
    return hasattr(value, "dtype") and hasattr(value, "shape") and not isinstance(value, type)


def dotted(path: Sequence[Any]) -> str:
    """Return a leaf's fields, keys and indices, joined by dots."""
    return jax.tree_util.keystr(tuple(path), simple=True, separator=".")


def is_float(leaf: Any) -> bool:
    """Return whether a leaf is a float, or an array of them."""
    return (
        jax.dtypes.issubdtype(leaf.dtype, jnp.floating) if is_array(leaf) else type(leaf) is float
    )


def trained(tree: PyTree) -> list[bool]:
    """Return, for each leaf, whether it is a float that isn't state, as BatchNorm's means are."""

    def is_marked(part: Any) -> bool:
        tests = (kinds.is_nnx, kinds.is_nnx_variable, kinds.is_equinox_state, kinds.linen_module)
        return any(test(part) for test in tests)

    flags = []
    for path, part in jax.tree.leaves_with_path(tree, is_marked):
        for below, inner in jax.tree.leaves_with_path(part, kinds.is_nnx_variable):
            if kinds.is_nnx(part) or kinds.is_nnx_variable(part):
                learns = isinstance(inner, kinds.library("flax.nnx").Param)
            elif kinds.linen_module(part):
                learns = dotted(below).split(".")[:3] == ["0", "0", "params"]
            else:
                learns = not (
                    kinds.is_equinox_state(part) or "batch_stats" in dotted(path).split(".")
                )
            flags += [learns and is_float(leaf) for leaf in jax.tree.leaves(inner)]
    return flags
