"""How often an agent plays each move, at each information state of a listed game."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, RandomAgent, View
from jaxai.core.chance.lists import alike, take
from jaxai.core.environment import Environment, one_state
from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import batches, devices, prng, programs
from jaxai.core.roles.seating import InRole, checked_answer
from jaxai.search.equilibrium.listing import GameTree
from jaxai.search.equilibrium.policy_table import PolicyTable

MOST_SAMPLES = 1 << 20

# By default, an agent makes about this many decisions in all. One that searches makes fewer.
_USUAL_DECISIONS, _USUAL_SEARCHES = 1 << 23, 1 << 14
_USUAL_SAMPLES = (128, 1 << 16)
_CHECKED_SHARE, _LEAST_CHECKS = 8, 64  # one key in so many is tried in another history too
_PIECE_SIZES = (1 << 8, 1 << 16)
_VISIT_BYTES = 128
_MEMORY, _MOVE = range(2)


class Frequencies(NamedTuple):
    """An agent's moves, counted apart for each group of keys. Exact ones have a single group."""

    counts: Float[np.ndarray, "groups states actions"]
    samples: int  # the keys for an information state, or 0 if the counts are exact


class _Uses(NamedTuple):
    """What an agent's moves may depend on."""

    key: bool
    state: bool
    memory: bool


class _Visits(NamedTuple):
    """Some information states, each with the number of a key, and what that key led to."""

    states: Int[np.ndarray, " visits"]
    numbers: Int[np.ndarray, " visits"]
    weights: Float[np.ndarray, " visits"]
    memories: Memory


def frequencies(
    env: Environment,
    tree: GameTree,
    agents: episode.Agents,
    key: PRNGKeyArray | None,
    samples: int | None,
    groups: int = 1,
) -> Frequencies:
    """Count an agent's moves in both seats, or those of one agent for each seat."""
    if samples is not None:
        require_count("samples", samples, groups, MOST_SAMPLES)
    if (key := jax.random.key(0) if key is None else prng.as_key(key)).shape:
        raise InputError(f"Give one key, not an array of the shape {key.shape}.")
    seats = episode.listed(env, agents)
    if pytrees.is_traced((key, seats)):
        raise InputError(
            "An agent's moves are counted on the host. Call this outside jit and vmap."
        )
    counts, drawn = np.zeros((groups, *tree.form.legal.shape)), 0
    for seat, agent in enumerate(seats):
        own = (tree.form.players == seat) | (len(seats) == 1)
        found = _of_one(env, tree, agent, own, key, samples, groups)
        counts[:, own], drawn = found.counts[:, own], max(drawn, found.samples)
    return Frequencies(counts if drawn else counts[:1], drawn)


def _of_one(
    env: Environment,
    tree: GameTree,
    agent: Agent,
    own: Bool[np.ndarray, " states"],
    key: PRNGKeyArray,
    samples: int | None,
    groups: int,
) -> Frequencies:
    form, uses = tree.form, _uses(env, agent)
    if type(agent.agent if isinstance(agent, InRole) else agent) is RandomAgent:
        return Frequencies(form.legal[None], 0)
    if type(agent) is PolicyTable:
        return Frequencies(np.asarray(_look_up(agent, *form[:3]))[None], 0)
    usual = (_USUAL_SEARCHES if uses.state else _USUAL_DECISIONS) // len(own)
    samples = int(samples or np.clip(usual, *_USUAL_SAMPLES)) if uses.key else 0
    counter = _Counter(env, tree, agent, key, uses, max(samples, 1), groups if samples else 1)
    if uses.memory:
        counter.follow_memories(own)
    else:
        counter.ask_everywhere(own)
    return Frequencies(counter.counts, samples)


def _uses(env: Environment, agent: Agent) -> _Uses:
    """Read from an agent's program what it depends on, or refuse an agent for another game."""

    def move(key: PRNGKeyArray, view: View, memory: Memory) -> Any:
        return checked_answer(agent, agent.act(env, key, view, memory), (), env)

    key, begin = jax.eval_shape(jax.random.key, 0), functools.partial(_first_memory, env, agent)
    start, memory = jax.make_jaxpr(begin, return_shape=True)(key, np.int32(0))
    seen, legal = np.zeros(len(env.features), np.float32), np.ones(len(env.actions), bool)
    inputs = (key, View(seen, legal, np.int32(0), np.True_, one_state(env)), memory)  # type: ignore[arg-type]
    used = programs.used_inputs(jax.make_jaxpr(move)(*inputs).jaxpr)
    draws, view, remembered = jax.tree.unflatten(jax.tree.structure(inputs), used)
    draws |= programs.used_inputs(start.jaxpr)[0]
    return _Uses(draws, any(jax.tree.leaves(view.state)), bool(jax.tree.leaves(remembered)))


class _Counter:
    """Asks an agent for its moves, and adds them up."""

    def __init__(
        self,
        env: Environment,
        tree: GameTree,
        agent: Agent,
        key: PRNGKeyArray,
        uses: _Uses,
        samples: int,
        groups: int,
    ) -> None:
        self.env, self.tree, self.agent, self.key = env, tree, agent, key
        self.uses, self.samples = uses, samples
        self.counts = np.zeros((groups, *tree.form.legal.shape))
        self.starts = tree.counts.cumsum() - tree.counts
        # Pieces of one size share a compilation. A search skips their padding, which isn't to move.
        wanted = 1 << (len(tree.counts) * samples // 4).bit_length()
        self.size = int(np.clip(wanted, *_PIECE_SIZES))

    def ask_everywhere(self, own: Bool[np.ndarray, " states"]) -> None:
        """Count the moves of an agent with no memory, for every key at every information state."""
        states = np.flatnonzero(own)
        memory = jax.eval_shape(self.agent.init, self.env, self.key)  # which has no arrays
        for start in range(0, len(states), step := max(1, MOST_SAMPLES // self.samples)):
            self._count(self._with_each_key(states[start : start + step], memory))

    def follow_memories(self, own: Bool[np.ndarray, " states"]) -> None:
        """Let each key lead the agent down its own moves, against all that others may do.

        So a memory is only ever that of a history which the agent itself would have played.
        """
        form, numbers = self.tree.form, np.arange(self.samples, dtype=np.int32)
        one = jax.eval_shape(_first_memories, self.env, self.agent, self.key, numbers[:1])
        size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(one)) + _VISIT_BYTES
        needed = size * self.samples * int(np.bincount(form.depths).max())
        devices.require_memory(needed, "The agent's memories", "Lower `samples`")
        first = jax.device_get(_first_memories(self.env, self.agent, self.key, numbers))
        visits = self._with_each_key(np.flatnonzero(own & (form.parents == 0)), ())
        visits = visits._replace(
            memories=take(first, (form.players[visits.states], visits.numbers))
        )
        order, widths = np.argsort(form.parents), np.bincount(form.parents, minlength=form.size)
        while len(visits.states):
            shares, memories = self._count(visits)
            rows, actions = np.nonzero(shares)
            played = form.sequences[visits.states[rows], actions]
            which, ranks = _ranges(widths[played])
            states = order[(widths.cumsum() - widths)[played[which]] + ranks]
            rows, weights = rows[which], shares[rows, actions][which]
            visits = _Visits(states, visits.numbers[rows], weights, take(memories, rows))

    def _with_each_key(self, states: np.ndarray, memories: Memory) -> _Visits:
        numbers = np.tile(np.arange(self.samples), len(states))
        return _Visits(states.repeat(self.samples), numbers, np.ones(len(numbers)), memories)

    def _count(self, visits: _Visits) -> tuple[Float[np.ndarray, "visits actions"], Memory]:
        actions, memories = answers = self._ask(visits, 0)
        if self.uses.state:
            self._require_no_peeking(visits, answers)
        legal = self.tree.form.legal[visits.states]
        chosen = legal & (actions[:, None] == np.arange(legal.shape[1]))
        if (illegal := ~chosen.any(1)).any() and (cause := self.agent._why_illegal()):
            raise InputError(cause)
        chosen[illegal] = legal[illegal]  # in play, a random legal move takes its place
        shares = chosen * (visits.weights / chosen.sum(1))[:, None]
        rows, actions = np.nonzero(shares)
        groups = visits.numbers[rows] % len(self.counts)
        np.add.at(self.counts, (groups, visits.states[rows], actions), shares[rows, actions])
        return shares, memories

    def _require_no_peeking(self, visits: _Visits, answers: Any) -> None:
        """Ask again with the same keys in all the other histories that look the same."""
        order = np.argsort(visits.states, stable=True)
        states, starts, counts = np.unique(visits.states[order], True, return_counts=True)
        others = self.tree.counts[states] - 1
        keys = np.minimum(counts, np.maximum(counts // _CHECKED_SHARE, _LEAST_CHECKS))
        which, ranks = _ranges(np.maximum(keys, others) * (others > 0))
        if not len(which):
            return
        rows, members = order[starts[which] + ranks % counts[which]], 1 + ranks % others[which]
        again = self._ask(take(visits, rows), members)
        if not (same := alike(np, take(answers, rows), again)).all():
            state = visits.states[rows[at := same.argmin()]]
            first, second = (
                self.tree.histories.describe(self.env, self.tree.members[self.starts[state] + n])
                for n in (0, members[at])
            )
            inner = self.agent.agent if isinstance(self.agent, InRole) else self.agent
            raise InputError(
                f"{type(inner).__name__} reads hidden facts from view.state. {first} and {second} "
                f"look alike to player {self.tree.form.players[state]} of {self.env.name}, but "
                "with one key it moves or remembers differently in them. Let it read only "
                "view.observation, or a state from env.sample_world. A search needs a game that "
                "sets hidden_information, and a fixed budget in place of `seconds`."
            )

    def _ask(self, visits: _Visits, members: np.ndarray | int) -> tuple[np.ndarray, Memory]:
        """Return the agent's moves and new memories, in one history of each information state."""
        form, count, pieces = self.tree.form, len(visits.states), []
        histories = self.tree.members[self.starts[visits.states] + members]
        for start in range(0, count, self.size):
            rows = np.arange(start, start + self.size)
            real, rows = rows < count, np.minimum(rows, count - 1)
            states, numbers, _, memories = take(visits, rows)
            world = take(
                self.tree.histories.states, histories[rows] if self.uses.state else 0 * rows
            )
            players, seen, legal = take(form[:3], states)
            view = View(seen, legal, players, real, world)  # type: ignore[arg-type]
            places = np.int32(np.stack([states, numbers], 1))
            found = _moves(self.env, self.agent, self.key, places, view, memories)
            pieces.append(take(jax.device_get(found), slice(count - start)))
        return jax.tree.map(lambda *parts: np.concatenate(parts), *pieces)


def _ranges(sizes: Int[np.ndarray, " ranges"]) -> tuple[np.ndarray, np.ndarray]:
    """Lay ranges of some sizes end to end, and return each entry's range and its place in that."""
    which = np.arange(len(sizes)).repeat(sizes)
    return which, np.arange(len(which)) - (sizes.cumsum() - sizes)[which]


def _first_memory(env: Environment, agent: Agent, key: PRNGKeyArray, player: Array) -> Memory:
    return episode.first_memory(env, key, agent, player)


@jax.jit
def _first_memories(env: Environment, agent: Agent, key: PRNGKeyArray, numbers: Array) -> Memory:
    def both(number: Array) -> Memory:
        own = prng.subkey(key, number, _MEMORY)
        return jax.vmap(lambda player: _first_memory(env, agent, own, player))(jnp.arange(2))

    return _unwrapped(jax.vmap(both, out_axes=1)(numbers))


def _unwrapped(memory: Memory) -> Memory:
    """Return a memory with any keys as words, which NumPy can hold."""
    return jax.tree.map(lambda x: jax.random.key_data(x) if prng.is_key(x) else x, memory)


def _move(
    env: Environment,
    agent: Agent,
    key: PRNGKeyArray,
    place: Int[Array, "2"],
    view: View,
    memory: Memory,
) -> tuple[Array, Memory]:
    def restored(leaf: Array, like: Any) -> Array:
        return jax.random.wrap_key_data(leaf) if prng.is_key(like) else leaf

    first = jax.eval_shape(_first_memory, env, agent, key, view.player)
    key = prng.subkey(prng.subkey(key, place[0], _MOVE), place[1])
    action, after = agent.act(env, key, view, jax.tree.map(restored, memory, first))
    # As in play, where a memory keeps the types that it starts with.
    kept = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), _unwrapped(after), memory)
    return jnp.asarray(action), kept


_moves = batches.spread(_move, (None, None, None, 0, 0, 0))


@jax.jit
def _look_up(table: PolicyTable, players: Array, observations: Array, legal: Array) -> Array:
    views = View(observations, legal, players, jnp.ones(len(players), bool), ())
    return jax.lax.map(table.policy, views, batch_size=_PIECE_SIZES[0])
