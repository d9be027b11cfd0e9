"""MAP-Elites: each new member is a mutation of a random elite."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxai.core.errors import require_within
from jaxai.evolve.space import Space
from jaxai.evolve.strategies import strategy
from jaxai.evolve.strategies.diversity.archiving import ArchiveState, ArchiveStrategy, Genes
from jaxai.evolve.strategies.diversity.cells import Cells
from jaxai.evolve.strategies.draws import Draws


class MAPElites(ArchiveStrategy):
    """Fills an archive with the fittest member for each behaviour (Mouret and Clune, 2015).

    A mutation also moves along the line to another elite (Vassiliades and Mouret, 2018). With
    noisy scores, a cell holds four members, and a generation scores as many held members again as
    it has new ones. They move to the cells of their mean descriptors, and a cell's elite is the one
    whose mean fitness is highest after two standard errors are taken off.

    Attributes:
        descriptors: The measures that tell behaviours apart, as a dict of `(low, high)` by name.
        grid: The number of cells along every descriptor, or one number for each.
        centroids: In place of the grid, so many cells of even size. It suits many descriptors.
        population_size: The new members of a generation.
        least_fitness: What the QD score counts from. By default, the worst of generation 0, or
            the worst elite if that is lower.
        step_size: The standard deviation of a mutation.
        line_step: That of the move along the line, as a share of the line's length.
        initial_spread: That of the first generation around the start.
        noisy: Whether scores have luck in them. By default, `run` takes them to have, unless the
            task has no `validation_episodes`, as with a plain function.

    >>> import jax
    >>> from jaxai import evolve
    >>> bowl = lambda point: (-(point**2).sum(), {"first": point[0]})
    >>> search = MAPElites({"first": (-2, 2)}, grid=8)
    >>> evolve.run(bowl, jax.random.key(0), jnp.zeros(3), search, 10).elites.coverage
    1.0
    """

    _: dataclasses.KW_ONLY
    step_size: float = 0.1
    line_step: float = 0.2
    initial_spread: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("step_size", "line_step", "initial_spread"):
            require_within(name, getattr(self, name), 0, strategy.MOST_STEP)

    def _first_emitter(self, key: PRNGKeyArray, space: Space, cells: Cells) -> tuple[Any, int]:
        return (), self.population_size

    def _emit(self, key: PRNGKeyArray, state: ArchiveState) -> tuple[Genes, Any]:
        draws, size = Draws(key), self.population_size
        parents, others = state.some_elites(draws, 2, size)
        spread = jnp.where((state.slots.trials > 0).any(), self.step_size, self.initial_spread)
        along = self.line_step * draws.normal(size, 1) * (others - parents)
        return state.space.folded(parents + spread * draws.normal(*parents.shape) + along), ()
