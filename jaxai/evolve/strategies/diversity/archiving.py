"""What MAP-Elites and CMA-MAE share: an archive, and the scoring again of its members."""

import abc
import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import prng
from jaxai.core.pytrees import take
from jaxai.evolve.elites import Archive, rows_of
from jaxai.evolve.space import Space
from jaxai.evolve.strategies import strategy
from jaxai.evolve.strategies.diversity import cells, slots
from jaxai.evolve.strategies.diversity.cells import Cells
from jaxai.evolve.strategies.diversity.slots import Entries
from jaxai.evolve.strategies.draws import Draws
from jaxai.evolve.strategies.keeping import EliteStrategy, Named, noise_after
from jaxai.evolve.strategies.strategy import Fitness
from jaxai.evolve.tasks import FITNESS, Scores

Genes = Float[Array, "members genes"]

_NOISY_DEPTH = 4


class ArchiveState(NamedTuple):
    """An archive, and the last population: new members, then those from the slots `rescored`.

    `noise` is the standard deviation of one score, or None if scores have no luck in them.
    """

    space: Space
    cells: Cells
    slots: Entries
    least_fitness: Float[Array, ""]
    noise: Float[Array, ""] | None
    asked: Genes
    rescored: Int[Array, " rescored"]
    emitter: Any

    def leaders(self) -> Entries:
        """Return each cell's elite."""
        if self.noise is None:
            return self.slots
        return take(self.slots, slots.leaders(self.slots, self.cells, self.noise))

    def some_elites(self, draws: Draws, *shape: int) -> Float[Array, "*shape genes"]:
        """Return the genes of random elites, or while there are none, of the start."""
        leaders = slots.leaders(self.slots, self.cells, self.noise)
        filled = (self.slots.trials[leaders] > 0).cumsum()
        drawn = jnp.searchsorted(filled, draws.below(filled[-1], *shape), side="right")
        return jnp.where(filled[-1] > 0, self.slots.genes[leaders[drawn]], self.space.origin())


class ArchiveStrategy(EliteStrategy):
    """Keeps the fittest member of each cell. A subclass says where new members come from."""

    descriptors: Any
    _: dataclasses.KW_ONLY
    grid: Any = 10
    centroids: int | None = None
    population_size: int = 128
    least_fitness: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        strategy.require_members(self.population_size)
        vars(self)["descriptors"] = descriptors = cells.ranges_of(self.descriptors)
        if self.centroids is None:
            vars(self)["grid"] = cells.grid_of(descriptors, self.grid)
        elif self.grid not in (None, ArchiveStrategy.grid):
            raise InputError("Give `grid` or `centroids`, and remove the other.")
        else:
            require_count("centroids", self.centroids, 1, cells.MOST_CENTROIDS)
        self._settle_number("least_fitness", -1e30, 1e30)

    @abc.abstractmethod
    def _first_emitter(self, key: PRNGKeyArray, space: Space, cells: Cells) -> tuple[Any, int]:
        """Return the subclass's own state, and how many new members a generation has."""

    @abc.abstractmethod
    def _emit(self, key: PRNGKeyArray, state: ArchiveState) -> tuple[Genes, Any]:
        """Return new members, and the subclass's own state."""

    def _learn(self, state: ArchiveState, new: Entries) -> Any:
        """Return the subclass's own state, once the new members have been added."""
        return state.emitter

    def start(self, key: PRNGKeyArray, space: Space) -> ArchiveState:
        if self.centroids is None:
            division = Cells(self.descriptors, self.grid, None)
        else:
            points = cells.even_points(self.centroids, len(self.descriptors))
            division = Cells(self.descriptors, None, jnp.asarray(points))
        emitter, size = self._first_emitter(key, space, division)
        rows = division.count * (_NOISY_DEPTH if self.noisy else 1)
        zeros = functools.partial(jnp.zeros, dtype=jnp.float32)
        scores = zeros(rows), zeros((rows, len(self.descriptors)))
        empty = Entries(zeros((rows, space.size)), *scores, jnp.zeros(rows, jnp.int32))
        least = jnp.float32(jnp.nan if self.least_fitness is None else self.least_fitness)
        again = min(size, rows) if self.noisy else 0
        return ArchiveState(
            *(space, division, empty, least, jnp.float32(0) if self.noisy else None),
            *(jnp.zeros((size, space.size), jnp.float32), jnp.zeros(again, jnp.int32), emitter),
        )

    @jax.jit
    def ask(self, key: PRNGKeyArray, state: ArchiveState) -> tuple[PyTree, ArchiveState]:
        genes, emitter = self._emit(prng.subkey(key, 0), state)
        state = state._replace(asked=genes, emitter=emitter)
        if state.noise is not None:
            # A slot's chance falls with its trials, so newcomers are tested first.
            trials = state.slots.trials
            lots = jnp.log(Draws(prng.subkey(key, 1)).uniform(len(trials))) * trials
            which = lax.top_k(jnp.where(trials > 0, lots, -jnp.inf), len(state.rescored))[1]
            spare = genes[: len(which)]
            again = jnp.where(trials[which, None] > 0, state.slots.genes[which], spare)
            genes, state = jnp.concatenate([genes, again]), state._replace(rescored=which)
        return state.space.decode(genes), state

    def tell_scores(self, state: ArchiveState, scores: Scores) -> ArchiveState:
        return self.tell(state, scores.fitness, scores.means(self.descriptors.names))

    @jax.jit
    def tell(
        self,
        state: ArchiveState,
        fitness: Fitness,
        descriptors: Float[ArrayLike, "population descriptors"] | None = None,
    ) -> ArchiveState:
        """Return the state after learning each member's fitness, and its row of descriptors."""
        size = len(state.asked)
        shape = (size + len(state.rescored), len(self.descriptors))
        if descriptors is None or jnp.shape(descriptors) != shape:
            raise InputError(
                f"Call tell(state, fitness, descriptors), with those of shape {shape}."
            )
        fitness = strategy.comparable(fitness, shape[0])
        descriptors = jnp.asarray(descriptors, jnp.float32)
        valid = (fitness > -jnp.inf) & jnp.isfinite(descriptors).all(1)
        scores = (fitness, descriptors, valid.astype(jnp.int32))
        new = Entries(state.asked, *(part[:size] for part in scores))
        worst = jnp.nanmin(jnp.where(valid, fitness, jnp.nan))
        least = jnp.where(jnp.isnan(state.least_fitness), worst, state.least_fitness)
        held, noise = state.slots, state.noise
        if noise is not None:
            old = take(held, state.rescored)
            again = Entries(old.genes, *(part[size:] for part in scores))
            again = again._replace(trials=jnp.where(old.trials > 0, again.trials, 0))
            noise = noise_after(noise, old.fitness, old.trials * again.trials, again.fitness)
            held, leaving = slots.rescored(held, state.cells, state.rescored, again)
            held = slots.added(held, state.cells, leaving, noise)
        held = slots.added(held, state.cells, new, noise)
        state = state._replace(slots=held, noise=noise, least_fitness=least)
        return state._replace(emitter=self._learn(state, new))

    def metrics(self, state: ArchiveState) -> dict[str, Array]:
        elites = state.leaders()
        gains = jnp.maximum(elites.fitness - state.least_fitness, 0)
        filled = elites.trials > 0
        return {"archive_coverage": filled.mean(), "archive_qd_score": gains.sum(where=filled)}

    def kept(self, state: ArchiveState) -> tuple[PyTree, Bool[Array, " slots"], dict[str, Array]]:
        held = state.slots
        scores = {FITNESS: held.proven(state.noise)} | self.descriptors.unpack(held.descriptors)
        return state.space.decode(held.genes), held.trials > 0, scores

    def _chosen(self, state: ArchiveState, members: PyTree, scores: Named) -> Archive:
        table = np.stack([scores[name] for name in (FITNESS, *self.descriptors.names)], 1)
        valid = np.flatnonzero(np.isfinite(table).all(1))
        division = jax.device_get(state.cells)
        # At a length that is the same for every archive, so that it compiles once.
        padded = np.resize(table[valid, 1:], (len(state.slots.trials), len(self.descriptors)))
        places = np.asarray(_index(division, padded))[: len(valid)]
        first = np.sort(np.unique(places, return_index=True)[1])
        best = rows_of((members, scores), valid[first])
        least = float(state.least_fitness)
        if self.least_fitness is None:  # generation 0 may have had easy episodes
            least = float(best[1][FITNESS].min(initial=least))
        return Archive(*best, division, places[first], least)  # type: ignore[call-arg]


_index = jax.jit(Cells.index)
