"""CMA-MAE: several CMA-ES searches climb towards what would improve an archive most."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.errors import require_count, require_within
from jaxai.core.execution import prng
from jaxai.evolve.space import Space
from jaxai.evolve.strategies import strategy
from jaxai.evolve.strategies.cma_es import CMAES, CMAState
from jaxai.evolve.strategies.diversity.archiving import ArchiveState, ArchiveStrategy, Genes
from jaxai.evolve.strategies.diversity.cells import Cells
from jaxai.evolve.strategies.diversity.slots import Entries
from jaxai.evolve.strategies.draws import Draws

# A search starts again once its steps are this share of the first ones, or its members all tie.
_CONVERGED = 1e-5


class Emitters(NamedTuple):
    """The searches, which of them are to start again, and how far each cell's threshold is up."""

    searches: CMAState
    spent: Bool[Array, " emitters"]
    rises: Float[Array, " cells"]


class CMAMAE(ArchiveStrategy):
    """Fills an archive with members from several CMA-ES searches (Fontaine and Nikolaidis, 2023).

    Each cell has a threshold, which starts at `least_fitness` and rises towards the fitness of the
    members that pass it. A search ranks its members by their leads over their cells' thresholds.
    It needs more generations than `MAPElites`, and suits up to a few hundred genes.

    Attributes:
        emitters: How many searches share `population_size`, which is rounded down to fit them.
        step_size: The standard deviation of a search's first samples.
        learning_rate: How fast a threshold rises. At 0 all search for the one fittest member, and
            at 1 they leave a cell as soon as it is filled.

    The other attributes are `descriptors`, `grid`, `centroids`, `population_size`,
    `least_fitness` and `noisy`, as in `MAPElites`.
    """

    _: dataclasses.KW_ONLY
    emitters: int = 4
    step_size: float = 0.5
    learning_rate: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("emitters", self.emitters, 1, self.population_size // 2)
        require_within("step_size", self.step_size, strategy.LEAST_STEP, strategy.MOST_STEP)
        strategy.require_shares(self, "learning_rate")

    @property
    def _search(self) -> CMAES:
        return CMAES(self.population_size // self.emitters, self.step_size)

    def _started(self, key: PRNGKeyArray, means: Float[Array, "emitters genes"]) -> CMAState:
        # Each searches the genes themselves, so that the archive can hold those.
        return jax.vmap(lambda mean: self._search.start(key, Space(mean, (True,), None)))(means)

    def _first_emitter(self, key: PRNGKeyArray, space: Space, cells: Cells) -> tuple[Emitters, int]:
        searches = self._started(key, jnp.tile(space.origin(), (self.emitters, 1)))
        unspent, level = jnp.zeros(self.emitters, bool), jnp.zeros(cells.count, jnp.float32)
        return Emitters(searches, unspent, level), self.emitters * searches.samples.shape[1]

    def _emit(self, key: PRNGKeyArray, state: ArchiveState) -> tuple[Genes, Emitters]:
        searches, spent, _ = state.emitter

        def restarted() -> CMAState:
            fresh = self._started(key, state.some_elites(Draws(prng.subkey(key, 0)), self.emitters))
            return jax.vmap(pytrees.where)(spent, fresh, searches)

        searches = lax.cond(spent.any(), restarted, lambda: searches)
        keys = prng.item_keys(prng.subkey(key, 1), self.emitters)
        genes, searches = jax.vmap(self._search.ask)(keys, searches)
        return genes.reshape(state.asked.shape), state.emitter._replace(searches=searches)

    def _learn(self, state: ArchiveState, new: Entries) -> Emitters:
        searches, _, rises = state.emitter
        places = state.cells.index(new.descriptors)
        leads = new.fitness - state.least_fitness - rises[places]
        leads = jnp.where(new.trials > 0, leads, -jnp.inf)
        # A cell's threshold moves as if its passing members, each at their mean, came one by one.
        passing = jnp.zeros_like(rises).at[places].add(jnp.float32(leads > 0))
        total = jnp.zeros_like(rises).at[places].add(jnp.maximum(leads, 0))
        rises += (1 - (1 - self.learning_rate) ** passing) * total / jnp.maximum(passing, 1)
        leads = leads.reshape(self.emitters, -1)
        # In turn, so that only a search whose matrix is due pays for decomposing it.
        searches = lax.map(lambda own: self._search.tell(*own), (searches, leads))
        spent = (searches.step_size < _CONVERGED * self.step_size) | (leads.max(1) == leads.min(1))
        return Emitters(searches, spent, rises)
