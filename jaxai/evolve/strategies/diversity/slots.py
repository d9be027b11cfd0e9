"""An archive's arrays, and how members enter them. Each cell has `depth` slots in a row."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxai.core.pytrees import take
from jaxai.evolve.strategies.diversity.cells import Cells
from jaxai.evolve.strategies.keeping import DOUBT


class Entries(NamedTuple):
    """Members with the means of their scores. A row with no trials is empty."""

    genes: Float[Array, "rows genes"]
    fitness: Float[Array, " rows"]
    descriptors: Float[Array, "rows descriptors"]
    trials: Int[Array, " rows"]

    def proven(self, noise: Float[Array, ""] | None) -> Float[Array, " rows"]:
        """Return the fitness that each has shown, less what luck may have added to it."""
        doubt = 0.0 if noise is None else DOUBT * noise * lax.rsqrt(jnp.float32(self.trials))
        return jnp.where(self.trials > 0, self.fitness - doubt, -jnp.inf)


def leaders(slots: Entries, cells: Cells, noise: Float[Array, ""] | None) -> Int[Array, " cells"]:
    """Return the slot of each cell's elite, which is empty if the cell is."""
    depth, first = len(slots.trials) // cells.count, jnp.arange(cells.count)
    if depth == 1:
        return first
    return first * depth + slots.proven(noise).reshape(-1, depth).argmax(1)


def added(slots: Entries, cells: Cells, new: Entries, noise: Float[Array, ""] | None) -> Entries:
    """Let the best of each cell's new members take its weakest slot, if it is better than that."""
    depth, size = len(slots.trials) // cells.count, len(new.trials)
    places, proven, rows = cells.index(new.descriptors), new.proven(noise), jnp.arange(size)
    options = places[:, None] * depth + jnp.arange(depth)
    held = take(slots, options).proven(noise)
    targets = places * depth + held.argmin(1)
    best = jnp.full(cells.count, -jnp.inf).at[places].max(proven)[places]
    wins = (proven == best) & (proven > held.min(1))
    wins &= jnp.full(cells.count, size).at[places].min(jnp.where(wins, rows, size))[places] == rows
    return _written(slots, targets, wins, new)


def rescored(
    slots: Entries, cells: Cells, which: Int[Array, " rows"], again: Entries
) -> tuple[Entries, Entries]:
    """Add new scores to the means in some slots. Also return those that now belong elsewhere."""
    old = take(slots, which)
    share = again.trials / jnp.maximum(old.trials + again.trials, 1)
    valid = again.trials > 0
    fitness = jnp.where(valid, old.fitness + share * (again.fitness - old.fitness), old.fitness)
    moved = jnp.where(valid[:, None], share[:, None] * (again.descriptors - old.descriptors), 0)
    now = Entries(old.genes, fitness, old.descriptors + moved, old.trials + again.trials)
    stays = cells.index(now.descriptors) == which // (len(slots.trials) // cells.count)
    # A member whose score is NaN this time is dropped.
    staying = now._replace(trials=jnp.where(stays & valid, now.trials, 0))
    leaving = now._replace(trials=jnp.where(~stays & valid, now.trials, 0))
    return _written(slots, which, old.trials > 0, staying), leaving


def _written(
    slots: Entries, targets: Int[Array, " rows"], wanted: Bool[Array, " rows"], new: Entries
) -> Entries:
    targets = jnp.where(wanted, targets, len(slots.trials))
    return jax.tree.map(lambda old, own: old.at[targets].set(own, mode="drop"), slots, new)
