"""One generation of all populations, for many independent seeds, as one compiled call."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.component import Component
from jaxai.core.environment import Environment
from jaxai.core.execution import compiling, prng
from jaxai.core.execution.batches import map_large
from jaxai.core.execution.devices import require_memory
from jaxai.core.execution.placement import everywhere, unpartitioned
from jaxai.evolve.coevolution.lineups import ByName, against_rivals
from jaxai.evolve.space import Space
from jaxai.evolve.strategies.draws import Draws
from jaxai.evolve.strategies.strategy import Strategy, asked, comparable, told

_START, _ASK, _EPISODES, _RIVALS, _HALL, _TEST = range(6)
_COPIES_IN_MEMORY = 4


class Contest(Component):
    """What stays the same through a co-evolution. The fields are `coevolve`'s arguments."""

    env: Environment
    strategies: dict[str, Strategy]
    episodes: int
    hall_of_fame: int
    max_steps: int


class Lineage(NamedTuple):
    """One population's search, its latest champion, and a uniform sample of all its champions."""

    state: Any
    champion: PyTree
    hall: PyTree


Lineages = dict[str, Lineage]


@jax.jit
def begin(contest: Contest, keys: PRNGKeyArray, spaces: dict[str, Space]) -> Lineages:
    """Return each seed's populations, before generation 0."""
    require_room(contest, keys[0], jax.tree.map(lambda leaf: leaf[0], spaces), len(keys))
    return map_large(_begin, contest, keys, spaces)


def require_room(contest: Contest, key: PRNGKeyArray, spaces: dict[str, Space], seeds: int) -> None:
    """Refuse a contest that wouldn't fit on a device. Each episode holds its own agents."""
    lineages = jax.eval_shape(_begin, contest, key, spaces)
    asks = (jax.eval_shape(s.ask, key, lineages[n].state) for n, s in contest.strategies.items())
    members = sum(len(jax.tree.leaves(population)[0]) for population, _ in asks)
    lineup = 2 * _bytes([lineage.champion for lineage in lineages.values()])
    needed = _COPIES_IN_MEMORY * (seeds * _bytes(lineages) + members * contest.episodes * lineup)
    holder = f"{seeds:,} seed(s) of {members:,} members"
    require_memory(needed, holder, "Use fewer seeds, members or episodes, or a smaller hall")


def _bytes(tree: PyTree) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def _begin(contest: Contest, key: PRNGKeyArray, spaces: dict[str, Space]) -> Lineages:
    def lineage(number: int, name: str) -> Lineage:
        state = contest.strategies[name].start(prng.subkey(key, number, _START), spaces[name])
        start = spaces[name].params
        hall = jax.tree.map(lambda leaf: jnp.repeat(leaf[None], contest.hall_of_fame, 0), start)
        return pytrees.strongly_typed(Lineage(state, start, hall))

    return {name: lineage(number, name) for number, name in enumerate(sorted(spaces))}


@compiling.jit
def advance(
    contest: Contest, number: Int[Array, ""], keys: PRNGKeyArray, lineages: Lineages
) -> tuple[Lineages, dict[str, Array]]:
    """Run generation `number` of each seed. Also return the metrics, as `POPULATION.NAME`."""
    return map_large(_advance, (contest, number), keys, lineages)


def _advance(
    shared: tuple[Contest, Array], key: PRNGKeyArray, lineages: Lineages
) -> tuple[Lineages, dict[str, Array]]:
    (contest, number), names = shared, sorted(lineages)
    always, members, states, rivals = number >= 0, {}, {}, {}

    def key_for(name: str, purpose: int) -> PRNGKeyArray:
        return prng.subkey(prng.subkey(key, number, purpose), names.index(name))

    for name, strategy in contest.strategies.items():
        asking = (lineages[name].state, strategy, key_for(name, _ASK))
        members[name], states[name] = unpartitioned(asked, always, *asking)
        rivals[name] = _rivals(contest, number, key_for(name, _RIVALS), lineages[name])
    keys = prng.item_keys(prng.subkey(key, number, _EPISODES), contest.episodes)
    scores = everywhere(against_rivals(contest.env, contest.max_steps, keys, members, rivals))
    after, metrics = {}, dict[str, Array]()
    for name, strategy in contest.strategies.items():
        own, fitness = scores[name], scores[name].fitness
        _, state = unpartitioned(told, always, states[name], strategy, own)
        if (champion := strategy.centre(state)) is None:
            champion = pytrees.take(members[name], comparable(fitness, len(fitness)).argmax())
        hall = _admitted(contest, number, key_for(name, _HALL), lineages[name].hall, champion)
        after[name] = Lineage(state, champion, hall)
        found = {label: jnp.nanmean(values) for label, values in own.measures.items()}
        found |= strategy.metrics(state) | {"nan_fitnesses": jnp.isnan(fitness).sum()}
        found |= {"best_fitness": jnp.nanmax(fitness), "mean_fitness": jnp.nanmean(fitness)}
        metrics |= {f"{name}.{label}": jnp.float32(value) for label, value in found.items()}
    return after, metrics


def _rivals(contest: Contest, number: Array, key: PRNGKeyArray, lineage: Lineage) -> PyTree:
    """Return an agent for each episode: the latest champion, or in half of them, an earlier one."""
    latest = jax.tree.map(
        lambda leaf: jnp.repeat(leaf[None], contest.episodes, 0), lineage.champion
    )
    if not contest.hall_of_fame:
        return latest
    drawn = Draws(key).below(jnp.clip(number, 1, contest.hall_of_fame), contest.episodes)
    is_latest = (jnp.arange(contest.episodes) + number) % 2 == 0
    return jax.vmap(pytrees.where)(is_latest, latest, pytrees.take(lineage.hall, drawn))


def _admitted(
    contest: Contest, number: Array, key: PRNGKeyArray, hall: PyTree, champion: PyTree
) -> PyTree:
    """Reservoir sampling: in a full hall, every generation is as likely as any other to be held."""
    if not contest.hall_of_fame:
        return hall
    place = jnp.where(number < contest.hall_of_fame, number, Draws(key).below(number + 1))
    return jax.tree.map(lambda held, new: held.at[place].set(new, mode="drop"), hall, champion)


@compiling.jit
def cross_play(
    contest: Contest, keys: PRNGKeyArray, champions: ByName, rivals: ByName
) -> dict[str, Float[Array, "seeds champions rivals"]]:
    """Return each seed's champions' mean returns against its rivals, on fresh episodes."""
    return map_large(_cross_play, contest, keys, champions, rivals)


def _cross_play(contest: Contest, key: PRNGKeyArray, champions: ByName, rivals: ByName) -> ByName:
    def against(column: tuple[Array, ByName]) -> ByName:
        number, rival = column
        keys = prng.item_keys(prng.subkey(key, number, _TEST), contest.episodes)
        same = jax.tree.map(lambda leaf: jnp.repeat(leaf[None], contest.episodes, 0), rival)
        scores = against_rivals(contest.env, contest.max_steps, keys, champions, same)
        return {name: own.fitness for name, own in scores.items()}

    count = len(jax.tree.leaves(rivals)[0])
    return jax.tree.map(jnp.transpose, lax.map(against, (jnp.arange(count), rivals)))
