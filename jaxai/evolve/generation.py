"""One generation of many independent searches, as one compiled call."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.component import Component
from jaxai.core.execution import compiling, prng
from jaxai.core.execution.batches import map_large
from jaxai.core.execution.devices import require_memory
from jaxai.core.execution.placement import everywhere, gathered, unpartitioned
from jaxai.evolve.elites import rows_of
from jaxai.evolve.space import Space
from jaxai.evolve.strategies import strategy
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import Objective, Play, Scores

Metrics = dict[str, Array]

# Each use of a search's key. A generation's keys follow from its number, so none is saved.
_START, _ASK, _EPISODES, _VALIDATION, _TEST = range(5)
_COPIES_IN_MEMORY = 6


class Plan(Component):
    """What stays the same through a run. A search stops once its champion reaches `target`."""

    task: Play | Objective
    strategy: Strategy
    target: float = math.inf

    def __post_init__(self) -> None:
        vars(self)["strategy"] = self.strategy._for_task(self.task.validation_episodes > 0)


class Search(NamedTuple):
    """One seed's search. Its population is the last one scored, that of `generation`."""

    state: Any
    population: PyTree
    generation: Int[Array, ""]
    champion: PyTree
    champion_fitness: Float[Array, ""]
    champion_generation: Int[Array, ""]


@jax.jit
def begin(plan: Plan, keys: PRNGKeyArray, spaces: Space) -> Search:
    """Return a search for each key and space, before its generation 0."""
    require_room(plan, keys[0], jax.tree.map(lambda leaf: leaf[0], spaces), len(keys))
    return map_large(_begin, plan, keys, spaces)


def require_room(plan: Plan, key: PRNGKeyArray, space: Space, seeds: int) -> None:
    """Refuse searches that wouldn't fit on a device, before any of their arrays is made."""
    search = jax.eval_shape(_begin, plan, key, space)
    size = jax.tree.leaves(search.population)[0].shape[0]
    scores = 4 * 8 * size * plan.task.episodes
    held = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(search))
    needed = seeds * (_COPIES_IN_MEMORY * held + scores)
    holder = f"{seeds:,} seed(s) of {size:,} members"
    require_memory(needed, holder, "Use fewer seeds, members or episodes")


def _begin(plan: Plan, key: PRNGKeyArray, space: Space) -> Search:
    state = pytrees.strongly_typed(plan.strategy.start(prng.subkey(key, 0, _START), space))
    shapes = jax.eval_shape(plan.strategy.ask, key, state)[0]
    population = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
    never = jnp.int32(-1)
    return Search(state, population, never, space.params, jnp.float32(-jnp.inf), never)


def _for_each_seed(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Map a function of one search. It is one compiled call, unless the world is external."""

    @functools.wraps(function)
    def mapped(plan: Plan, keys: PRNGKeyArray, rows: PyTree) -> Any:
        return map_large(function, plan, keys, rows)

    compiled = compiling.jit(mapped, **options)

    def call(plan: Plan, keys: PRNGKeyArray, rows: PyTree) -> Any:
        if not plan.task.is_external:
            return compiled(plan, keys, rows)
        found = [function(plan, key, rows_of(rows, seed)) for seed, key in enumerate(keys)]
        return everywhere(jax.tree.map(lambda *leaves: np.stack(leaves), *found))

    return call


def _advance_unless_solved(plan: Plan, key: PRNGKeyArray, search: Search) -> tuple[Search, Metrics]:
    solved = (search.champion_fitness >= plan.target) & (plan.target < math.inf)
    if plan.task.is_external:
        # Which metrics there are is known only by scoring, so a solved search plays one step.
        brief = plan.replace(task=plan.task.replace(max_steps=1))
        after, metrics = _advance(brief if solved else plan, key, jax.device_put(search))
        return (
            (search, dict.fromkeys(metrics, jnp.float32(jnp.nan))) if solved else (after, metrics)
        )
    step = jax.jit(_advance)
    shapes = step.eval_shape(plan, key, search)[1]
    blank = {name: jnp.float32(jnp.nan) for name in shapes}
    return lax.cond(solved, lambda now: (now, blank), lambda now: step(plan, key, now), search)


def _advance(plan: Plan, key: PRNGKeyArray, search: Search) -> tuple[Search, Metrics]:
    number = search.generation + 1
    ask_key, always = prng.subkey(key, number, _ASK), number >= 0
    population, state = unpartitioned(strategy.asked, always, search.state, plan.strategy, ask_key)
    scores = gathered(plan.task.rank(episodes_key(key, number), population))
    _, state = unpartitioned(strategy.told, always, state, plan.strategy, scores)
    challenger, fitness = _challenger(plan, key, state, population, scores)
    crowned = (fitness >= search.champion_fitness) & (fitness > -jnp.inf)
    reigning = search.champion, search.champion_fitness, search.champion_generation
    champion = pytrees.where(crowned, (challenger, fitness, number), reigning)
    metrics = {
        "best_fitness": jnp.nanmax(scores.fitness),
        "mean_fitness": jnp.nanmean(scores.fitness),
        "worst_fitness": jnp.nanmin(scores.fitness),
        "champion_fitness": champion[1],
        "nan_fitnesses": jnp.isnan(scores.fitness).sum(),
    }
    own = {name: jnp.nanmean(values) for name, values in scores.measures.items()}
    metrics = own | plan.strategy.metrics(state) | metrics
    return Search(state, population, number, *champion), jax.tree.map(jnp.float32, metrics)


def _challenger(
    plan: Plan, key: PRNGKeyArray, state: Any, population: PyTree, scores: Scores
) -> tuple[PyTree, Float[Array, ""]]:
    """Return a generation's best, or the search's centre, with its score on the fixed episodes."""

    def fittest(members: PyTree, scores: Scores) -> tuple[PyTree, Array]:
        fitness = strategy.comparable(scores.fitness, len(scores.fitness))
        return jax.tree.map(lambda leaf: leaf[fitness.argmax()], members), fitness.max()

    best, fitness = fittest(population, scores)
    if not (count := plan.task.validation_episodes):
        return best, fitness
    candidates = [
        candidate for candidate in (plan.strategy.centre(state), best) if candidate is not None
    ]
    finalists = jax.tree.map(lambda *leaves: jnp.stack(leaves), *candidates)
    keys = prng.item_keys(prng.subkey(key, 0, _VALIDATION), count)
    return fittest(finalists, gathered(plan.task.trial(keys, finalists)))


def episodes_key(key: PRNGKeyArray, generation: Any) -> PRNGKeyArray:
    """Return the key of the episodes on which a generation is scored."""
    return prng.subkey(key, generation, _EPISODES)


def _score_elites(plan: Plan, key: PRNGKeyArray, search: tuple[Any, Array]) -> Scores:
    state, number = search
    keys = prng.item_keys(prng.subkey(key, 1 + number, _TEST), plan.task.test_episodes)
    scores = plan.task.trial(keys, plan.strategy.kept(state)[0])  # type: ignore[attr-defined]
    return jax.tree.map(lambda leaf: leaf.mean(1, keepdims=True), scores)


def _score_afresh(plan: Plan, key: PRNGKeyArray, champion: PyTree) -> Scores:
    keys = prng.item_keys(prng.subkey(key, 0, _TEST), plan.task.test_episodes)
    scores = plan.task.trial(keys, jax.tree.map(lambda leaf: leaf[None], champion))
    return jax.tree.map(lambda leaf: leaf[0], scores)


# The next generation of each search. A solved one stays, and its metrics are NaN.
advance = _for_each_seed(_advance_unless_solved)
# The same, in the memory of the searches that it is given, which can't be used again.
advance_in_place = _for_each_seed(_advance_unless_solved, donate_argnums=2)
# Each champion's scores, or each kept member's, on episodes that had no part in choosing it.
score_afresh, score_elites = _for_each_seed(_score_afresh), _for_each_seed(_score_elites)
