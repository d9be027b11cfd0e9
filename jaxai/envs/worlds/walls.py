"""Walls that stop movement and lines of sight. Points may have any batch axes."""

import functools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

Points = Float[Array, "*points"]

_TINY = 1e-9


class Walls(NamedTuple):
    """Upright rectangles: their centres, and half their widths and heights."""

    x: Float[Array, " walls"]
    y: Float[Array, " walls"]
    half_width: Float[Array, " walls"]
    half_height: Float[Array, " walls"]

    def _each(self) -> Iterator[tuple[Any, ...]]:
        # A few walls, one after another, fuse with the arithmetic around them.
        return zip(*self, strict=True)

    def contain(self, x: Any, y: Any) -> Bool[Array, "*points"]:
        """Return whether a point lies inside any wall."""
        inside = [(abs(x - cx) < w) & (abs(y - cy) < h) for cx, cy, w, h in self._each()]
        return functools.reduce(operator.or_, inside)

    def reach(self, x: Any, y: Any, dx: Any, dy: Any) -> Points:
        """Return the share of a move, up to 1, that comes before the first wall."""
        per_x, per_y = (1 / jnp.where(abs(step) < _TINY, _TINY, step) for step in (dx, dy))
        share = jnp.float32(1)
        for cx, cy, w, h in self._each():
            # The move is in a rectangle while it is both between its sides and between its ends.
            across, up = (cx - x) * per_x, (cy - y) * per_y
            enters = jnp.maximum(across - w * abs(per_x), up - h * abs(per_y))
            leaves = jnp.minimum(across + w * abs(per_x), up + h * abs(per_y))
            meets = (enters < leaves) & (leaves > 0)
            share = jnp.where(meets, jnp.clip(enters, 0, share), share)
        return share

    def block(self, x: Any, y: Any, to_x: Any, to_y: Any) -> Bool[Array, "*points"]:
        """Return whether a wall crosses the line between two points."""
        return self.reach(x, y, to_x - x, to_y - y) < 1

    def slide(self, x: Any, y: Any, dx: Any, dy: Any) -> tuple[Points, Points]:
        """Return a move without the parts that would end in a wall.

        A move must be shorter than a wall is thick. What starts inside a wall may leave it.
        """
        free = self.contain(x, y)
        dx = jnp.where(self.contain(x + dx, y) & ~free, 0, dx)
        return dx, jnp.where(self.contain(x + dx, y + dy) & ~free, 0, dy)

    def paint(self, axes: Any, colour: str) -> None:
        """Draw them on matplotlib axes."""
        across, up = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
        for cx, cy, w, h in zip(*map(np.asarray, self), strict=True):
            axes.fill(cx + w * across, cy + h * up, color=colour, linewidth=0, zorder=2)
