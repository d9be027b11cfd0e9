"""The cells of an archive: a grid over the descriptors, or the regions round some centroids."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.features import Feature, Features

MOST_CELLS, MOST_CENTROIDS, MOST_DESCRIPTORS = 1_000_000, 20_000, 16

_SAMPLES_A_CENTROID, _LEAST_SAMPLES, _LLOYD_STEPS = 10, 20_000, 12


class Cells(Component):
    """A division of the descriptors' ranges. A value past its range counts as that range's end.

    Attributes:
        descriptors: Their names and ranges.
        grid: The number of cells along each, or None with centroids.
        centroids: Points that run from 0 to 1 along each range, or None with a grid.
    """

    descriptors: Features
    grid: tuple[int, ...] | None
    centroids: Float[Array, "cells descriptors"] | None

    @property
    def count(self) -> int:
        """How many there are."""
        return math.prod(self.grid or ()) if self.centroids is None else len(self.centroids)

    def index(self, descriptors: Float[ArrayLike, "members descriptors"]) -> Int[Array, " members"]:
        """Return the cell of each member. In a grid, the last descriptor's place runs fastest."""
        low, high = self.descriptors.ranges
        shares = jnp.clip(jnp.nan_to_num((jnp.asarray(descriptors) - low) / (high - low)), 0, 1)
        if self.centroids is not None:
            columns = zip(shares.T, jnp.asarray(self.centroids).T, strict=True)
            return jnp.argmin(sum((own[:, None] - centre) ** 2 for own, centre in columns), 1)
        assert self.grid is not None
        index = jnp.zeros(len(shares), jnp.int32)
        for own, size in zip(shares.T, self.grid, strict=True):
            index = index * size + jnp.minimum((own * size).astype(jnp.int32), size - 1)
        return index


def ranges_of(descriptors: Any) -> Features:
    """Return descriptors that a user gave as `Features`, or as a dict of ranges by name."""
    example = 'Give each a range, as in {"pace": (0, 1), "roaming": (0, 1)}.'
    if isinstance(descriptors, Mapping):
        try:
            ends = {name: (float(low), float(high)) for name, (low, high) in descriptors.items()}
        except (TypeError, ValueError):
            raise InputError(f"The descriptors are {quote(descriptors)}. {example}") from None
        descriptors = Features(*(Feature(str(name), *own) for name, own in ends.items()))
    if not isinstance(descriptors, Features) or not len(descriptors):
        raise InputError(f"The descriptors are {quote(descriptors)}. {example}")
    require_count("The number of descriptors", len(descriptors), 1, MOST_DESCRIPTORS)
    for one in descriptors:
        if not 0 < one.high - one.low < math.inf:
            raise InputError(f"{quote(one.name)} runs from {one.low} to {one.high}. {example}")
    return descriptors


def grid_of(descriptors: Features, grid: Any) -> tuple[int, ...]:
    """Return the cells along each descriptor, given those or one number for all."""
    sizes = tuple(grid) if isinstance(grid, tuple | list) else (grid,) * len(descriptors)
    if len(sizes) != len(descriptors):
        raise InputError(f"Give `grid` one number, or one for each of {descriptors.names}.")
    for size in sizes:
        require_count("grid", size, 1)
    if math.prod(sizes) > MOST_CELLS:
        raise InputError(
            f"The grid has {math.prod(sizes):,} cells, and the limit is {MOST_CELLS:,}. Use a "
            "coarser one, or `centroids`."
        )
    return tuple(map(int, sizes))


@functools.lru_cache(maxsize=8)
def even_points(count: int, dimensions: int) -> Float[np.ndarray, "count dimensions"]:
    """Spread points over the unit cube, by k-means (Vassiliades and others, 2018)."""
    from scipy.spatial import KDTree

    size = max(_SAMPLES_A_CENTROID * count, _LEAST_SAMPLES)
    samples = np.random.default_rng(0).random((size, dimensions))
    points = samples[:count].copy()
    for _ in range(_LLOYD_STEPS):
        nearest = KDTree(points).query(samples)[1]
        sizes = np.bincount(nearest, minlength=count)[:, None]
        sums = np.stack([np.bincount(nearest, column, count) for column in samples.T], 1)
        points = np.where(sizes > 0, sums / np.maximum(sizes, 1), points)
    return points.astype(np.float32)
