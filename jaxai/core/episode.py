"""One episode, a step at a time: who acts, on what view, and what comes of it."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError
from jaxai.core.execution import loops, prng
from jaxai.core.features import Features
from jaxai.core.roles import seating
from jaxai.core.roles.role import roles_of

T = TypeVar("T")

# A single agent that plays for all, or where a few players act at once, one for each.
Seats = tuple[Agent, ...]
# As a user gives them: one for all, one for each player, or one for each role by name.
Agents = Agent | Sequence[Agent] | Mapping[str, Agent]

# The world's randomness is kept apart from the agents', so that rivals meet the same luck.
_START, _WORLD, _MEMORY, _AGENT, _STAND_IN = range(5)

_MOST_SWAPPED_NUMBERS = 16
_LEAST_CROWD = 4  # seats for each agent, from which those that act at once share their code


class Progress(NamedTuple):
    """An episode so far. A single agent's memories have a leading axis of players."""

    state: State
    memories: tuple[Memory, ...]
    length: Int[Array, ""]
    returns: Float[Array, " players"]
    weight: Float[Array, ""]
    illegal_moves: Int[Array, " players"]


class Step(NamedTuple):
    """A state, the player to move there, the action played and the rewards that it paid."""

    state: State
    player: Int[Array, "*batch"]
    action: Action
    rewards: Float[Array, "*batch players"]


def listed(env: Environment, agents: Agents) -> Seats:
    """Return one agent for all or one for each player, each as it plays in its role."""
    agents = seating.by_seat(env, agents) if isinstance(agents, Mapping) else agents
    seats = tuple(agents) if isinstance(agents, Sequence) else (agents,)
    if not all(isinstance(agent, Agent) for agent in seats):
        raise InputError("Expected agents, such as jaxai.RandomAgent() or search.MCTS(256).")
    if len(seats) not in (1, env.num_players):
        raise InputError(
            f"{env.name} has {env.num_players} players but got {len(seats)} agents. "
            "Give one for each, or one for all."
        )
    return tuple(seating.in_roles(env, seats))


def seat(env: Environment, agents: Agents) -> Seats:
    """Return some agents in the form that compiles to the least code."""
    seats = listed(env, agents)
    distinct = len(set(map(id, seats)))
    if env.simultaneous and len(seats) < _LEAST_CROWD * distinct:
        return seats
    return seats[:1] if distinct == 1 else (roster(seats),)


def roster(seats: Sequence[Agent], others: Sequence[Agent] = ()) -> Agent:
    """Return one agent that plays for all the seats, in which each is compiled only once.

    All seatings of as many agents, from among these and `others`, share that compilation.
    """
    alike: dict[Any, list[Agent]] = {}
    for agent in {id(agent): agent for agent in (*seats, *others)}.values():
        alike.setdefault(pytrees.form(agent), []).append(agent)
    agents = [
        one for form in sorted(alike, key=str) for one in alike[form][: len(set(map(id, seats)))]
    ]
    owners = [list(map(id, agents)).index(id(agent)) for agent in seats]
    return _Roster(tuple(agents), np.array(owners, np.int32))


def alternating(env: Environment, first: T, second: T) -> list[T]:
    """Return who sits where. With more than two players, the two take alternate seats."""
    return [second if player % 2 else first for player in range(env.num_players)]


class _Roster(Agent):
    """Some agents, and which of them has each seat."""

    agents: tuple[Agent, ...]
    owners: Int[np.ndarray, " players"]

    _needs_whole_game = True

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return tuple(agent.init(env, key) for agent in self.agents)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        def turn(numbers: list[int], action: Action) -> tuple[Action, Memory]:
            agent = self.agents[numbers[0]]
            for number in numbers[1:]:
                agent = pytrees.where(owner == number, self.agents[number], agent)
            own = view._replace(to_move=view.to_move & (owner == np.array(numbers)).any())
            ask = functools.partial(_ask, env, key, agent, own, memory[numbers[0]], True)
            return loops.when(own.to_move, ask, (action, memory[numbers[0]]))

        owner, memories = jnp.asarray(self.owners)[view.player], list(memory)
        action, groups = jnp.zeros(_action_shape(env), jnp.float32), dict[Any, list[int]]()
        for number, agent in enumerate(self.agents):
            # Agents that differ in a few numbers, and remember nothing, can share their code.
            few = sum(map(np.size, jax.tree.leaves(agent))) <= _MOST_SWAPPED_NUMBERS
            shares = few and not jax.tree.leaves(memory[number])
            groups.setdefault(pytrees.form(agent) if shares else number, []).append(number)
        for numbers in groups.values():
            action, memories[numbers[0]] = turn(numbers, action)
        return action, tuple(memories)


def first_memory(env: Environment, key: PRNGKeyArray, agent: Agent, player: ArrayLike) -> Memory:
    """Return a player's memory at the start of the episode that has this key."""
    return pytrees.strongly_typed(agent.init(env, prng.subkey(key, player, _MEMORY)))


def agent_key(env: Environment, key: PRNGKeyArray, step: Array, player: Array) -> PRNGKeyArray:
    """Return the key that `advance` gives a player's agent at a step of an episode."""
    shared = prng.subkey(key, step, _AGENT)
    return prng.subkey(shared, player, _AGENT) if env.simultaneous else shared


def begin(env: Environment, key: PRNGKeyArray, seats: Seats, state: State | None) -> Progress:
    """Start an episode, from `state` or else from `env.init`."""
    remember = functools.partial(first_memory, env, key)
    state = env.init(prng.subkey(key, 0, _START)) if state is None else state
    players = jnp.arange(env.num_players)
    if len(seats) == 1:
        memories = (jax.vmap(lambda player: remember(seats[0], player))(players),)
    else:
        memories = tuple(remember(agent, player) for player, agent in enumerate(seats))
    return Progress(
        state=pytrees.strongly_typed(state),
        memories=memories,
        length=jnp.int32(0),
        returns=jnp.zeros(env.num_players, jnp.float32),
        weight=jnp.float32(1),
        illegal_moves=jnp.zeros(env.num_players, jnp.int32),
    )


def advance(
    env: Environment, key: PRNGKeyArray, seats: Seats, progress: Progress, discount: ArrayLike
) -> tuple[Progress, Step]:
    """Play one step. A finished episode stays as it is."""
    state, playing = progress.state, ~env.done(progress.state)
    action, memories, illegal = choose(env, key, seats, state, progress.memories, progress.length)
    after, rewards = env.step(state, action, prng.subkey(key, progress.length, _WORLD))
    _check_rewards(env, rewards)
    advanced = Progress(
        state=after,
        memories=memories,
        length=progress.length + playing,
        returns=progress.returns + progress.weight * rewards,
        weight=progress.weight * jnp.float32(discount),
        illegal_moves=progress.illegal_moves + (illegal & playing),
    )
    return advanced, Step(state, jnp.int32(env.player(state)), action, rewards)


def _check_rewards(env: Environment, rewards: Array) -> None:
    """One number is paid to all, which suits only a game in which all work together."""
    if rewards.size == 1 and env.num_players > 1:
        fault = f"{env.name}.transition pays one reward. Return one for each of its players."
        if roles_of(env):
            raise InputError(fault)
        warnings.warn(f"{fault} Until then, all get that one.", stacklevel=2)


def finish(
    env: Environment,
    key: PRNGKeyArray,
    seats: Seats,
    progress: Progress,
    discount: ArrayLike,
    max_steps: ArrayLike,
) -> Progress:
    """Play until the episode ends or is `max_steps` long."""
    return loops.repeat_each(
        lambda now: advance(env, key, seats, now, discount)[0],
        lambda now: ~env.done(now.state) & (now.length < max_steps),
        progress,
    )


_Choice = tuple[Action, tuple[Memory, ...], Bool[Array, " players"]]


def choose(
    env: Environment,
    key: PRNGKeyArray,
    seats: Seats,
    state: State,
    memories: tuple[Memory, ...],
    step: Int[Array, ""],
) -> _Choice:
    """Return a step's action, the players' new memories, and whose choice was illegal."""
    ask = _all_at_once if env.simultaneous else _in_turn
    return ask(env, prng.subkey(key, step, _AGENT), seats, state, memories)


def _in_turn(
    env: Environment, key: PRNGKeyArray, seats: Seats, state: State, memories: tuple[Memory, ...]
) -> _Choice:
    player, playing = jnp.int32(env.player(state)), ~env.done(state)
    view = View(env.observe(state), env.legal(state), player, playing, state)
    (agent,), own = seats, jax.tree.map(lambda leaf: leaf[player], memories[0])
    action, own, illegal = ask_legally(env, key, agent, view, own)
    kept = jax.tree.map(lambda leaf, new: leaf.at[player].set(new), memories[0], own)
    return action, (kept,), (jnp.arange(env.num_players) == player) & illegal


def _all_at_once(
    env: Environment, key: PRNGKeyArray, seats: Seats, state: State, memories: tuple[Memory, ...]
) -> _Choice:
    observations, legal, playing = env.observe(state), env.legal(state), ~env.done(state)

    if roles_of(env) and jnp.shape(observations) != (shape := (env.num_players, len(env.features))):
        raise InputError(
            f"{env.name}.observe gives the shape {jnp.shape(observations)}. Return {shape}: a row "
            "of all the features for each player."
        )

    def act(agent: Agent, player: ArrayLike, memory: Memory, *own: Array) -> tuple[Any, ...]:
        view = View(own[0], own[1], jnp.int32(player), playing, state)
        return ask_legally(env, prng.subkey(key, player, _AGENT), agent, view, memory)

    if len(seats) == 1:
        each = (jnp.arange(env.num_players), memories[0], observations, legal)
        actions, kept, illegal = jax.vmap(act, (None, 0, 0, 0, 0))(seats[0], *each)
        return actions, (kept,), illegal
    answers = map(act, seats, range(len(seats)), memories, observations, legal)
    chosen, updated, faults = zip(*answers, strict=True)
    return jnp.stack(chosen), updated, jnp.stack(faults)


def _action_shape(env: Environment) -> tuple[int, ...]:
    return (len(env.actions),) if isinstance(env.actions, Features) else ()


def _ask(
    env: Environment, key: PRNGKeyArray, agent: Agent, view: View, memory: Memory, floats: bool
) -> tuple[Action, Memory]:
    answer = agent.act(env, key, view, memory)
    action, memory = seating.checked_answer(agent, answer, _action_shape(env), env)
    return jnp.asarray(action, jnp.float32 if floats else None), memory


def ask_legally(
    env: Environment, key: PRNGKeyArray, agent: Agent, view: View, memory: Memory
) -> tuple[Action, Memory, Bool[Array, ""]]:
    """Ask an agent, put a legal action in place of an illegal one, and say whether it was."""
    action, memory = _ask(env, key, agent, view, memory, floats=False)
    if isinstance(env.actions, Features):
        controls = jnp.clip(jnp.nan_to_num(action.astype(jnp.float32)), *env.actions.ranges)
        return controls, memory, jnp.isnan(action).any()
    allowed = (view.legal & (jnp.arange(len(env.actions)) == action)).any()

    def stand_in() -> Action:
        return prng.pick(prng.bits(prng.subkey(key, 0, _STAND_IN)), view.legal)

    return loops.when(~allowed, stand_in, action.astype(jnp.int32)), memory, ~allowed
