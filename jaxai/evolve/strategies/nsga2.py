"""NSGA-II: a front of members that trade several objectives against each other."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.evolve.elites import Elites, rows_of
from jaxai.evolve.space import Space
from jaxai.evolve.strategies import strategy
from jaxai.evolve.strategies.draws import Draws
from jaxai.evolve.strategies.keeping import DOUBT, EliteStrategy, Named, noise_after
from jaxai.evolve.tasks import FITNESS, Scores

Genes = Float[Array, "members genes"]
Limits = Float[Array, " genes"]  # how far from 0 each gene may lie
Objectives = Float[Array, "members objectives"]  # each with the sign that makes more better

MOST_MEMBERS = 4096  # since each pair of members is compared

_NEWCOMERS = 4  # with noise, one survivor in so many may be a child, or luck would take over


class NSGA2State(NamedTuple):
    """The survivors, the best first, and their children. A survivor with no trials is empty.

    `scores` has a column for each objective, and a last one for the fitness. `noise` is the
    standard deviation of one score in each.
    """

    space: Space
    genes: Genes
    scores: Float[Array, "members columns"]
    trials: Int[Array, " members"]
    fronts: Int[Array, " members"]
    children: Genes
    noise: Float[Array, " columns"]


class NSGA2(EliteStrategy):
    """Searches for members that no other beats in every objective (Deb and others, 2002).

    It breeds by simulated binary crossover and polynomial mutation. With noisy scores, each
    generation also scores the survivors again, and judges each by its means, less two standard
    errors. At most a quarter of them are then replaced.

    Attributes:
        maximise: The names of the measures of which more is better. One may be `fitness`.
        minimise: Those of which less is better.
        population_size: How many survive a generation, and how many children they have.
        initial_spread: The standard deviation of the first generation around the start.
        crossover_rate: The chance that a child has two parents.
        mutation_rate: The chance that a gene mutates. By default, one gene does on average.
        crossover_index: The higher it is, the nearer a child lies to one of its parents.
        mutation_index: The higher it is, the smaller a mutation is.
        noisy: As in `MAPElites`.

    >>> from jaxai import evolve
    >>> trade = lambda x: (x[0], {"cost": x[0] ** 2 + x[1] ** 2})
    >>> search = NSGA2(minimise="cost", population_size=20)
    >>> front = evolve.run(trade, jax.random.key(0), jnp.zeros(2), search, 40, bounds=(0, 1)).elites
    >>> bool(np.allclose(front.scores["cost"], front.scores["fitness"] ** 2, atol=0.05))
    True
    """

    maximise: Any = (FITNESS,)
    minimise: Any = ()
    population_size: int = 100
    initial_spread: float = 1.0
    crossover_rate: float = 0.9
    mutation_rate: float | None = None
    crossover_index: float = 15.0
    mutation_index: float = 20.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle_number("mutation_rate", 0, 1)
        for field in ("maximise", "minimise"):
            given = getattr(self, field)
            vars(self)[field] = tuple(given) if isinstance(given, tuple | list) else (given,)
        names = self.objectives
        if not all(isinstance(name, str) for name in names) or not 2 <= len(set(names)) == len(
            names
        ):
            raise InputError(
                f"The objectives are {quote(names)}. Name two or more different measures in "
                "`maximise` and `minimise`."
            )
        require_count("population_size", self.population_size, 2, MOST_MEMBERS)
        strategy.require_shares(self, "crossover_rate")
        for name in ("initial_spread", "crossover_index", "mutation_index"):
            require_within(name, getattr(self, name), 0, strategy.MOST_STEP)

    @property
    def objectives(self) -> tuple[str, ...]:
        """Their names, in the order in which `tell` takes them."""
        return (*self.maximise, *self.minimise)

    @property
    def _signs(self) -> Float[np.ndarray, " objectives"]:
        return np.array([1] * len(self.maximise) + [-1] * len(self.minimise), np.float32)

    def start(self, key: PRNGKeyArray, space: Space) -> NSGA2State:
        size = self.population_size
        scatter = self.initial_spread * Draws(key).normal(size, space.size)
        genes, none = (
            space.folded(space.origin() + scatter.at[0].set(0)),
            jnp.zeros(size, jnp.int32),
        )
        scores = jnp.zeros((size, len(self.objectives) + 1), jnp.float32)
        return NSGA2State(space, genes, scores, none, none, genes, scores[0])

    @jax.jit
    def ask(self, key: PRNGKeyArray, state: NSGA2State) -> tuple[PyTree, NSGA2State]:
        draws, size = Draws(key), self.population_size
        # The survivors are in order, so the earlier of two wins a tournament.
        mothers, fathers = state.genes[draws.below(size, 2, 2, size).min(0)]
        limits = jnp.where(state.space.ranged(), 1.0, jnp.inf)
        children = self._mutate(draws, self._cross(draws, mothers, fathers, limits), limits)
        children = jnp.where(state.trials[0] > 0, children, state.children)
        asked = jnp.concatenate([children, state.genes]) if self.noisy else children
        return state.space.decode(asked), state._replace(children=children)

    def _cross(self, draws: Draws, mothers: Genes, fathers: Genes, limits: Limits) -> Genes:
        middle, radius = (mothers + fathers) / 2, abs(mothers - fathers) / 2
        side, power = jnp.where(draws.chance(0.5, *mothers.shape), 1, -1), self.crossover_index + 1
        # The spread's distribution is cut where the child would pass a bound.
        most = jnp.where(radius > 0, (limits - side * middle) / radius, jnp.inf)
        lot = draws.uniform(*mothers.shape) * (2 - jnp.maximum(most, 1) ** -power)
        spread = jnp.where(lot < 1, lot, 1 / (2 - lot)) ** (1 / power)
        crosses = draws.chance(self.crossover_rate, len(mothers), 1)
        crosses &= draws.chance(0.5, *mothers.shape)
        return jnp.where(crosses, middle + side * spread * radius, mothers)

    def _mutate(self, draws: Draws, genes: Genes, limits: Limits) -> Genes:
        lot, power = 2 * draws.uniform(*genes.shape) - 1, self.mutation_index + 1
        # Steps are shares of a range, which is 2 wide, and end short of its bound.
        room = jnp.clip((limits - jnp.sign(lot) * genes) / 2, 0, 1)
        share = 1 - (1 - abs(lot) * (1 - (1 - room) ** power)) ** (1 / power)
        rate = 1 / genes.shape[1] if self.mutation_rate is None else self.mutation_rate
        return genes + jnp.where(draws.chance(rate, *genes.shape), 2 * jnp.sign(lot) * share, 0)

    def tell_scores(self, state: NSGA2State, scores: Scores) -> NSGA2State:
        return self._survivors(state, scores.means((*self.objectives, FITNESS)))

    def tell(
        self, state: NSGA2State, fitness: Float[ArrayLike, "members objectives"]
    ) -> NSGA2State:
        """Return the state after learning each member's row of `objectives`."""
        shape = (self.population_size * (2 if self.noisy else 1), len(self.objectives))
        if jnp.shape(fitness) != shape:
            raise InputError(
                f"Give a column for each of {self.objectives}, in the shape {shape}, not "
                f"{jnp.shape(fitness)}."
            )
        values, names = jnp.asarray(fitness, jnp.float32), self.objectives
        own = values[:, names.index(FITNESS) if FITNESS in names else 0]
        return self._survivors(state, jnp.column_stack([values, own]))

    @jax.jit
    def _survivors(self, state: NSGA2State, told: Float[Array, "members columns"]) -> NSGA2State:
        size, scores, trials, noise = self.population_size, state.scores, state.trials, state.noise
        if self.noisy:
            noise = noise_after(noise, scores, trials[:, None], told[size:])
            trials += trials > 0
            scores += (told[size:] - scores) / jnp.maximum(trials, 1)[:, None]
        scores = jnp.concatenate([scores, told[:size]])
        trials = jnp.concatenate([trials, jnp.ones(size, jnp.int32)])
        trials = jnp.where(jnp.isfinite(scores[:, :-1]).all(1), trials, 0)
        doubt = DOUBT * noise[:-1] * lax.rsqrt(jnp.float32(trials))[:, None]
        objectives = jnp.where(trials[:, None] > 0, scores[:, :-1] * self._signs - doubt, -jnp.inf)
        fronts = fronts_of(objectives, 2 * size if self.noisy else size)
        order = jnp.lexsort((-crowding_distances(objectives, fronts), fronts))
        if self.noisy:
            is_child = (order >= size) & (trials[order] > 0)
            surplus = is_child & (is_child.cumsum() > max(1, size // _NEWCOMERS))
            order = order[jnp.lexsort((surplus, trials[order] == 0))]
        order = order[:size]
        genes = jnp.concatenate([state.genes, state.children])[order]
        return NSGA2State(
            state.space, genes, scores[order], trials[order], fronts[order], state.children, noise
        )

    def metrics(self, state: NSGA2State) -> dict[str, Array]:
        return {"front_size": ((state.fronts == 0) & (state.trials > 0)).sum()}

    def kept(self, state: NSGA2State) -> tuple[PyTree, Bool[Array, " members"], dict[str, Array]]:
        scores = dict(zip((*self.objectives, FITNESS), state.scores.T, strict=True))
        return state.space.decode(state.genes), state.trials > 0, scores

    def _chosen(self, state: NSGA2State, members: PyTree, scores: Named) -> Elites:
        objectives = np.stack([scores[name] for name in self.objectives], 1) * self._signs
        valid = np.flatnonzero(np.isfinite(objectives).all(1))
        valid = valid[np.sort(np.unique(objectives[valid], axis=0, return_index=True)[1])]
        return Elites(*rows_of((members, scores), valid[~_dominates(objectives[valid]).any(0)]))


def _dominates(objectives: Any) -> Bool[Any, "members members"]:
    """Return whether each row's member beats each column's in some way, and loses in none."""
    never_worse = objectives[:, None, 0] >= objectives[:, 0]
    for own in objectives.T[1:]:
        never_worse &= own[:, None] >= own
    return never_worse & ~never_worse.T


def fronts_of(objectives: Objectives, needed: int) -> Int[Array, " members"]:
    """Return each member's front, from 0. Once `needed` have one, the rest share the last."""
    dominates, size = _dominates(objectives), len(objectives)

    def peel(now: tuple[Array, Array]) -> tuple[Array, Array]:
        fronts, left = now
        left &= (dominates & left[:, None]).any(0)
        return fronts + left, left

    start = (jnp.zeros(size, jnp.int32), jnp.ones(size, bool))
    return lax.while_loop(lambda now: now[1].sum() > size - needed, peel, start)[0]


def crowding_distances(
    objectives: Objectives, fronts: Int[Array, " members"]
) -> Float[Array, " members"]:
    """Return the gaps between each member's neighbours in its front, as shares of its extent."""
    size = len(fronts)

    def along(values: Float[Array, " members"]) -> Float[Array, " members"]:
        order = jnp.lexsort((values, fronts))
        ordered, own = values[order], fronts[order]
        extent = jax.ops.segment_max(values, fronts, size) - jax.ops.segment_min(
            values, fronts, size
        )
        gaps = jnp.nan_to_num((jnp.roll(ordered, -1) - jnp.roll(ordered, 1)) / extent[own])
        changes = own[1:] != own[:-1]
        ends = jnp.append(True, changes) | jnp.append(changes, True)
        return jnp.zeros(size, jnp.float32).at[order].set(jnp.where(ends, jnp.inf, gaps))

    return jax.vmap(along, 1)(objectives).sum(0)
