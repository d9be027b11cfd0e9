"""Between a pytree of parameters and the flat vector of genes that a strategy varies."""

import fnmatch
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PyTree

from jaxai.core import pytrees
from jaxai.core.coding import Coding, has_usual_coding, usual_coding
from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote, suggest
from jaxai.core.libraries.leaves import trained

Range = tuple[ArrayLike, ArrayLike]
Bounds = Range | Mapping[str, Range] | None

_CODED = "That path is in a tunable module, which keeps its own bounds. Name its parts to vary."


class Space(Component):
    """The values that a pytree may take. A strategy's `start` is given one.

    A gene is the number itself. For a number with two bounds it runs from -1 to 1 between them,
    so step sizes suit any units. A gene that passes a bound is mirrored back into the range.

    Attributes:
        params: The starting pytree. Frozen leaves, whole numbers, infinities and a network's
            state, such as BatchNorm's statistics, keep its values.

    Internal, and free to change:
        evolving: For each leaf, whether it has genes.
        limits: Each gene's lowest and highest value, or None without bounds.
        codings: Parts such as `fuzzy.Tunable`, whose genes come last. `params` holds their starts.
        coded_leaves: The number of each coding's first leaf in `params`.
    """

    params: PyTree
    evolving: tuple[bool, ...]
    limits: Float[Array, "2 genes"] | None
    codings: tuple[Coding, ...] = ()
    coded_leaves: tuple[int, ...] = ()

    @classmethod
    def of(cls, params: PyTree, bounds: Bounds = None, frozen: Sequence[str] = ()) -> Self:
        """Return the space around `params`. The arguments are those of `Strategy.init`."""
        params, codings, spans = _without_codings(
            pytrees.strongly_typed(with_codings(params, bounds, frozen))
        )
        leaves, paths = jax.tree.leaves(params), leaf_paths(params)
        for path, leaf in zip(paths, leaves, strict=True):
            if not hasattr(leaf, "dtype"):
                raise InputError(
                    f"The leaf {path!r} is {quote(leaf)}. Give numbers and arrays, or put the "
                    "pytree in a field of a jaxai.Component, which keeps the rest static."
                )
        patterns = [frozen] if isinstance(frozen, str) else frozen
        held = {index for pattern in patterns for index in _matches(pattern, paths)}
        for coding, span in zip(codings, spans, strict=True):
            inside = zip(span, leaf_paths(coding.start), strict=True)
            if any(index in held and coding.varies(path) for index, path in inside):
                raise InputError(_CODED)
        held = held.union(*spans)
        coded = codings, tuple(span.start for span in spans)
        coded_genes = sum(coding.size for coding in codings)
        flags = enumerate(zip(leaves, trained(params), strict=True))
        evolving = tuple(
            flag and index not in held and leaf.size > 0 for index, (leaf, flag) in flags
        )
        if not any(evolving) and not coded_genes:
            raise InputError(
                f"This {type(params).__name__} has no floats that aren't frozen, so there is "
                "nothing to evolve. Give it a float or an array of floats."
            )
        if bounds is None or (isinstance(bounds, Mapping) and not bounds):
            return cls(params, evolving, None, *coded)
        ranges: list[Any] = [(-np.inf, np.inf)] * len(leaves)
        for pattern, ends in bounds.items() if isinstance(bounds, Mapping) else [("*", bounds)]:
            for index in _matches(pattern, paths):
                if pattern != "*" and any(index in span for span in spans):
                    raise InputError(_CODED)
                ranges[index] = ends
        own = [i for i, flag in enumerate(evolving) if flag]
        limits = [_limits(ranges[i], leaves[i].shape, paths[i]) for i in own]
        limits.append(_limits((-np.inf, np.inf), (coded_genes,), ""))
        return cls(params, evolving, np.concatenate(limits, axis=1), *coded)  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        """The number of genes."""
        return sum(leaf.size for leaf in self._leaves())

    def origin(self) -> Float[Array, " genes"]:
        """Return the genes of the starting pytree, moved inside any bounds."""
        values = jnp.concatenate([jnp.ravel(leaf).astype(jnp.float32) for leaf in self._leaves()])
        values = jnp.where(jnp.isfinite(values), values, 0.0)
        if self.limits is None:
            return values
        centre, radius = self._scale()
        return (jnp.clip(values, *self.limits) - centre) / jnp.where(radius > 0, radius, 1)

    def decode(self, genes: Float[Array, "*batch genes"]) -> PyTree:
        """Return the pytree that genes stand for, with their batch axes on every leaf."""
        values, batch, start = self._within_bounds(genes), genes.shape[:-1], 0
        leaves, structure = jax.tree.flatten(self.params)
        for index, (leaf, evolves) in enumerate(zip(leaves, self.evolving, strict=True)):
            if evolves:
                own = values[..., start : start + leaf.size].reshape(*batch, *leaf.shape)
                old = jnp.asarray(leaf)
                leaves[index] = jnp.where(jnp.isfinite(old), own.astype(old.dtype), old)
                start += leaf.size
            else:
                leaves[index] = jnp.broadcast_to(leaf, (*batch, *leaf.shape))
        for coding, first in zip(self.codings, self.coded_leaves, strict=True):
            vectors = values[..., start : start + coding.size].reshape(
                math.prod(batch), coding.size
            )
            for index, leaf in enumerate(jax.tree.leaves(jax.vmap(coding.decode)(vectors)), first):
                leaves[index] = leaf.reshape(leaves[index].shape).astype(leaves[index].dtype)
            start += coding.size
        return jax.tree.unflatten(structure, leaves)

    def folded(self, genes: Float[Array, "*batch genes"]) -> Float[Array, "*batch genes"]:
        """Return genes for the same pytree, which lie from -1 to 1 if they have a range."""
        return genes if self.limits is None else jnp.where(self.ranged(), _zigzag(genes), genes)

    def ranged(self) -> Bool[Array, " genes"]:
        """Return which genes have two bounds."""
        none = jnp.zeros(self.size, bool)
        return none if self.limits is None else jnp.isfinite(self.limits).all(0)

    def _leaves(self) -> list[Array]:
        pairs = zip(jax.tree.leaves(self.params), self.evolving, strict=True)
        vectors = [jnp.zeros(coding.size, jnp.float32) for coding in self.codings]
        return [leaf for leaf, evolves in pairs if evolves] + vectors

    def _scale(self) -> tuple[Array, Array]:
        assert self.limits is not None
        closed = jnp.isfinite(self.limits).all(0)
        low, high = jnp.where(closed, self.limits, np.array([[-1], [1]], np.float32)) / 2
        return low + high, high - low

    def _within_bounds(self, genes: Array) -> Array:
        if self.limits is None:
            return genes
        low, high = self.limits
        centre, radius = self._scale()
        ranged = centre + radius * _zigzag(genes)
        mirrored = jnp.where(genes < low, 2 * low - genes, jnp.minimum(genes, 2 * high - genes))
        values = jnp.where(jnp.isfinite(self.limits).all(0), ranged, mirrored)
        return jnp.clip(values, low, high)


def _zigzag(genes: Array) -> Array:
    return jnp.where(abs(genes) <= 1, genes, 1 - abs((genes + 1) % 4 - 2))


def with_codings(tree: PyTree, bounds: Bounds, frozen: Sequence[str]) -> PyTree:
    """Put its usual coding in the place of each part that has one, such as a fuzzy module."""
    patterns = [frozen] if isinstance(frozen, str) else frozen
    bounded = bounds if isinstance(bounds, Mapping) else ["*"] * (bounds is not None)

    def coded(place: tuple[Any, ...], part: Any) -> Any:
        if not has_usual_coding(part):
            return part
        start = jax.tree_util.keystr(place, simple=True, separator=".")
        paths = {path: f"{start}.{path}".lstrip(".") for path in leaf_paths(part)}
        held = [own for own, path in paths.items() if any(_covers(p, path) for p in patterns)]
        free = [path for own, path in paths.items() if own not in held]
        if not free:
            return part
        if any(_covers(pattern, path) for pattern in bounded for path in free):
            cause = "it has bounds"
        elif any(isinstance(a, jax.core.Tracer) or a.ndim > 1 for a in jax.tree.leaves(part)):
            cause = "it is traced or is a batch"
        else:
            return usual_coding(part, held)
        warnings.warn(
            f"The fuzzy module{f' at {start}' * bool(start)} evolves number by number, since "
            f"{cause}, so its sets may become invalid. Put fuzzy.Tunable.of(module) in its place.",
            stacklevel=2,
        )
        return part

    def is_whole(part: Any) -> bool:
        return isinstance(part, Coding) or has_usual_coding(part)

    return jax.tree.map_with_path(coded, tree, is_leaf=is_whole)


def _without_codings(tree: PyTree) -> tuple[PyTree, tuple[Coding, ...], list[range]]:
    """Put each coding's start in its place. Also return the codings, and their leaves' numbers."""
    parts, structure = jax.tree.flatten(tree, lambda part: isinstance(part, Coding))
    codings, spans, count = [], [], 0
    for index, part in enumerate(parts):
        if isinstance(part, Coding):
            parts[index] = part.start
            codings.append(part)
            spans.append(range(count, count + len(jax.tree.leaves(part.start))))
        count += len(jax.tree.leaves(parts[index]))
    return jax.tree.unflatten(structure, parts), tuple(codings), spans


def leaf_paths(tree: PyTree) -> list[str]:
    """Return each leaf's fields, keys and indices, joined by dots."""
    found = jax.tree.leaves_with_path(tree)
    return [jax.tree_util.keystr(path, simple=True, separator=".") for path, _ in found]


def _covers(pattern: str, path: str) -> bool:
    return fnmatch.fnmatchcase(path, str(pattern)) or fnmatch.fnmatchcase(path, f"{pattern}.*")


def _matches(pattern: str, paths: list[str]) -> list[int]:
    if not isinstance(pattern, str):
        raise InputError(f"Name leaves by their paths, such as {paths[0]!r}, not {quote(pattern)}.")
    found = [index for index, path in enumerate(paths) if _covers(pattern, path)]
    if not found:
        raise InputError(f"No leaf is at {quote(pattern)}. {suggest(pattern, paths)}")
    return found


def _limits(ends: Any, shape: tuple[int, ...], path: str) -> Float[np.ndarray, "2 genes"]:
    try:
        low, high = (np.broadcast_to(np.asarray(end, np.float32), shape).ravel() for end in ends)
        ordered = bool(((low <= high) & (low < math.inf) & (high > -math.inf)).all())
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InputError(
            f"The bounds of {path or 'the parameters'} are {quote(ends)}. Give (low, high) with "
            f"low <= high, as numbers or as arrays of the shape {shape}."
        )
    return np.stack([low, high])
