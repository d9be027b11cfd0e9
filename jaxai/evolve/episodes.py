"""Play many members' episodes, and spend next to nothing on those that have ended.

Episodes advance in rounds, each as long as all before it. A round packs those still running into
full groups, and each group runs as one kernel with its members side by side in vector registers.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import episode, lanes
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment, measures_of, one_state
from jaxai.core.episode import Progress, Seats
from jaxai.core.kernel import as_one_kernel
from jaxai.core.layout import devices_are_free
from jaxai.core.spread import spread

_CPU_GROUP, _ACCELERATOR_GROUP = 64, 1 << 14
_FIRST_ROUND = 32
_MOST_EPISODES_AT_ONCE = 1 << 14
_MOST_GROUPED_STATE = 256  # numbers; a larger state fills vector registers on its own
_MOST_INTERLEAVED_WEIGHTS = 512


class Ending(NamedTuple):
    """What came of an episode."""

    returns: Float[Array, "*batch players"]
    length: Int[Array, "*batch"]
    illegal_moves: Int[Array, "*batch players"]
    measures: dict[str, Float[Array, "*batch"]]


class Table(Component):
    """A game with its seats. A member takes those that `own` marks, and a rival any others."""

    env: Environment
    own: tuple[bool, ...]
    rival: Agent | None
    max_steps: int

    def seats(self, member: Agent) -> Seats:
        """Return who plays."""
        if self.rival is None:
            return (member,)
        return episode.seat(self.env, [member if own else self.rival for own in self.own])

    def ending(self, progress: Progress) -> Ending:
        """Keep what is needed of a finished episode, with the environment's own measures."""
        measures = measures_of(self.env, progress.state)
        return Ending(progress.returns, progress.length, progress.illegal_moves, measures)


def play_each(table: Table, keys: PRNGKeyArray, population: Agent) -> Ending:
    """Let every member play an episode for each key. Results have the axes `[members, keys]`."""
    size = len(jax.tree.leaves(population)[0])
    count = size * len(keys)
    numbers = sum(leaf.size for leaf in jax.tree.leaves(one_state(table.env)))
    if numbers > _MOST_GROUPED_STATE:
        endings = _on_devices(_play_alone, table, keys, population, jnp.arange(count))
    else:
        # The width never depends on the devices, so they can change only the rounding.
        on_cpu = jax.default_backend() == "cpu"
        width = min(_CPU_GROUP if on_cpu else _ACCELERATOR_GROUP, -(-count // 8) * 8)
        rows = max(min(jax.device_count(), -(-count // width)), -(-count // _MOST_EPISODES_AT_ONCE))
        if not jax.sharding.get_abstract_mesh().empty:  # the devices are taken
            rows = -(-count // _MOST_EPISODES_AT_ONCE)
        length = -(-count // (rows * width)) * width
        jobs = jnp.minimum(jnp.arange(rows * length), count - 1).reshape(rows, length)
        endings = _on_devices(_row_player(width), table, keys, population, jobs)
        endings = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:count], endings)
    return jax.tree.map(lambda leaf: leaf.reshape(size, len(keys), *leaf.shape[1:]), endings)


def _on_devices(
    play: Callable[..., Ending], table: Table, keys: PRNGKeyArray, population: Agent, jobs: Array
) -> Ending:
    # A lone job is doubled, since XLA's automatic partitioning would take its kernel apart.
    padded = jnp.concatenate([jobs, jobs]) if devices_are_free() and len(jobs) == 1 else jobs
    endings = spread(play, (None, None, None, 0))(table, keys, population, padded)
    return jax.tree.map(lambda leaf: leaf[: len(jobs)], endings)


def _job(keys: PRNGKeyArray, population: Agent, job: Array) -> tuple[PRNGKeyArray, Agent]:
    member, key = jnp.divmod(job, len(keys))
    return keys[key if len(keys) > 1 else 0], _take(population, member)


def _take(tree: PyTree, rows: Array) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.at[rows].get(mode="promise_in_bounds"), tree)


def _play_alone(table: Table, keys: PRNGKeyArray, population: Agent, job: Array) -> Ending:
    key, member = _job(keys, population, job)
    seats = table.seats(member)
    start = episode.begin(table.env, key, seats, None)
    return table.ending(play_on(table.env, key, seats, start, table.max_steps))


def play_on(
    env: Environment, key: PRNGKeyArray, seats: Seats, progress: Progress, until: Any
) -> Progress:
    """Play one episode until it ends or has `until` steps."""
    return _kernel(episode.finish, env, key, seats, progress, 1.0, until)


def _kernel(function: Callable[..., Progress], *args: Any) -> Progress:
    # XLA copies a constant argument into the kernel, and then aborts since that one is unused.
    return as_one_kernel(function, *lax.optimization_barrier(lanes.firm(args)))


@functools.cache
def _row_player(width: int) -> Any:
    return jax.custom_batching.sequential_vmap(functools.partial(_play_row, width))


def _play_row(
    width: int, table: Table, keys: PRNGKeyArray, population: Agent, jobs: Int[Array, " row"]
) -> Ending:
    def begin(job: Array) -> Progress:
        key, member = _job(keys, population, job)
        return episode.begin(table.env, key, table.seats(member), None)

    def running(all_: Progress) -> Array:
        return ~jax.vmap(table.env.done)(all_.state)

    def play_round(loop: tuple[Array, Progress]) -> tuple[Array, Progress]:
        played, all_ = loop
        steps = jnp.minimum(jnp.maximum(played, _FIRST_ROUND), table.max_steps - played)
        live, places = running(all_), jnp.arange(len(jobs))
        # The last group is filled up with repeats of the last episode.
        last = jnp.where(live, places, 0).max()
        packed = jnp.full_like(places, last).at[jnp.where(live, live.cumsum() - 1, len(jobs))]
        queue = packed.set(places, mode="drop")

        def play_group(number: Array, all_: Progress) -> Progress:
            rows = lax.dynamic_slice_in_dim(queue, number * width, width)
            own = _job(keys, population, _take(jobs, rows))
            after = _advance_group(table, *own, _take(all_, rows), played, played + steps)
            return jax.tree.map(
                lambda old, new: old.at[rows].set(new, mode="promise_in_bounds"), all_, after
            )

        return played + steps, lax.fori_loop(0, (live.sum() + width - 1) // width, play_group, all_)

    start = jax.vmap(begin)(jobs)
    if len(jobs) == width:
        end = _advance_group(
            table, *_job(keys, population, jobs), start, jnp.int32(0), jnp.int32(table.max_steps)
        )
    else:
        _, end = lax.while_loop(
            lambda loop: (loop[0] < table.max_steps) & running(loop[1]).any(),
            play_round,
            (jnp.int32(0), start),
        )
    return jax.vmap(table.ending)(end)


def _advance_group(
    table: Table, keys: PRNGKeyArray, members: Agent, group: Progress, played: Array, until: Array
) -> Progress:
    """Play on from step `played`. Members that share one key also share the cost of its draws."""
    # With the members on the last axis, one weight of all of them is one read from memory.
    small = all(leaf[0].size <= _MOST_INTERLEAVED_WEIGHTS for leaf in jax.tree.leaves(members))
    axis = -1 if small and jax.default_backend() == "cpu" else 0

    def step(table: Table, key: PRNGKeyArray, member: Agent, tick: Array, now: Progress) -> Any:
        seats = table.seats(member)
        after = episode.advance(table.env, key, seats, now._replace(length=tick), 1.0)[0]
        return after._replace(length=now.length + after.length - tick)

    def run(table: Table, keys: PRNGKeyArray, members: Agent, start: Any, until: Array) -> Any:
        together = jax.vmap(step, (None, 0 if keys.ndim else None, axis, None, 0))
        return lax.while_loop(
            lambda loop: (loop[0] < until) & ~jax.vmap(table.env.done)(loop[1].state).all(),
            lambda loop: (loop[0] + 1, together(table, keys, members, *loop)),
            start,
        )[1]

    def interleave(leaf: Array) -> Array:
        return leaf.reshape(len(leaf), leaf[0].size).T.reshape(*leaf.shape[1:], len(leaf))

    if axis:
        members = jax.tree.map(interleave, lanes.apart(lambda: members, until >= 0))
    return _kernel(run, table, keys, members, (played, group), until)


class _OwnSeat(Agent):
    """Plays as the agent that is in its memory, so that each seat can have its own."""

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        member, own = memory
        action, own = member.act(env, key, view, own)
        return action, (member, own)


def seat_all(env: Environment, key: PRNGKeyArray, population: Agent) -> tuple[Seats, Progress]:
    """Start an episode in which each member of a population is one of the players."""
    start = episode.begin(env, key, (_OwnSeat(),), None)
    keys = jax.random.split(key, env.num_players)
    memories = jax.vmap(lambda member, key: lanes.firm(member.init(env, key)))(population, keys)
    return (_OwnSeat(),), start._replace(memories=((population, memories),))


def play_together(table: Table, keys: PRNGKeyArray, population: Agent) -> Ending:
    """Let a whole population share one world for each key."""
    return _on_devices(_play_shared, table, keys, population, jnp.arange(len(keys)))


def _play_shared(table: Table, keys: PRNGKeyArray, population: Agent, job: Array) -> Ending:
    key = keys[job]
    seats, start = seat_all(table.env, key, population)
    return table.ending(play_on(table.env, key, seats, start, table.max_steps))
