"""Episodes in an external world: the agents choose in one compiled call, then the host steps."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent
from jaxai.core.episode import Progress, Step
from jaxai.core.errors import InputError
from jaxai.core.execution import prng
from jaxai.core.external.environment import Copies, ExternalEnvironment, Observed


def play(
    env: ExternalEnvironment,
    keys: PRNGKeyArray,
    agent: Agent,
    max_steps: int,
    *,
    members: np.ndarray | None = None,
    discount: ArrayLike = 1.0,
    record: bool = False,
) -> tuple[Progress, Step | None]:
    """Play an episode for each key. Return their ends, and with `record`, their padded steps.

    With `members`, the agent is a population, and these are the rows that play the episodes.
    """
    if pytrees.is_traced((keys, agent, discount)):
        raise InputError(f"{env.name} runs outside JAX. Play it outside jit, vmap and grad.")
    copies, agent = env.copies(len(keys)), jax.device_get(pytrees.strongly_typed(agent))
    words, parts = np.asarray(jax.random.key_data(keys)), []
    for first in range(0, max(len(keys), 1), copies.size):
        # The last turn is filled up with repeats of the last episode.
        rows = np.minimum(first + np.arange(copies.size), len(keys) - 1)
        own = agent if members is None else jax.tree.map(lambda a, r=rows: a[members[r]], agent)
        own_keys = jax.random.wrap_key_data(
            jnp.asarray(words[rows]), impl=jax.random.key_impl(keys)
        )
        players = (None if members is None else 0, env, own_keys, jax.device_put(own))
        parts.append(
            _play_copies(copies, players, max_steps, np.asarray(discount, np.float32), record)
        )
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[: len(keys)], *parts)


def _play_copies(
    copies: Copies, players: tuple[Any, ...], max_steps: int, discount: Any, record: bool
) -> tuple[Progress, Step | None]:
    state = Observed(copies.reset(np.asarray(_seeds(players[2]))), np.zeros(copies.size, bool))
    memories, steps, weight = _first_memories(*players, state), [], np.float32(1)
    lengths, illegal_moves = np.zeros((2, copies.size), np.int32)
    returns = np.zeros(copies.size, np.float32)
    for number in range(max(max_steps, 1)):
        chosen, memories, illegal = _choose(*players, state, memories, np.int32(number))
        actions, playing = np.asarray(chosen), ~state.over & (number < max_steps)
        after, rewards = copies.step(actions)
        rewards = np.where(playing, rewards, 0).astype(np.float32)
        if record:
            steps.append(Step(state, np.zeros_like(lengths), actions, rewards[:, None]))  # type: ignore[arg-type]
        seen = np.where(playing[:, None], after.observation, state.observation)
        state = Observed(seen, np.where(playing, after.over, state.over))
        returns, weight = returns + weight * rewards, weight * discount
        lengths += playing
        illegal_moves += np.asarray(illegal)[:, 0] & playing
        if state.over.all():
            break
    totals = (returns[:, None], np.full_like(returns, weight), illegal_moves[:, None])
    end = Progress(state, memories, lengths, *totals)  # type: ignore[arg-type]
    if not record:
        return end, None
    padding = steps[-1]._replace(state=state, rewards=jnp.zeros_like(steps[-1].rewards))
    steps += [padding] * (max_steps - len(steps))
    return end, jax.tree.map(lambda *leaves: np.stack(leaves, 1)[:, :max_steps], *steps)


@jax.jit
@jax.vmap
def _seeds(key: PRNGKeyArray) -> Array:
    return prng.bits(key) >> 1


@functools.partial(jax.jit, static_argnums=0)
def _first_memories(axis: int | None, env: Any, keys: Any, agent: Agent, state: Observed) -> Any:
    def begin(key: PRNGKeyArray, agent: Agent, state: Observed) -> Any:
        return episode.begin(env, key, (agent,), state).memories

    return jax.vmap(begin, (0, axis, 0))(keys, agent, state)


@functools.partial(jax.jit, static_argnums=0)
def _choose(
    axis: int | None, env: Any, keys: Any, agent: Agent, state: Any, memories: Any, number: Array
) -> Any:
    def choose(key: PRNGKeyArray, agent: Agent, state: Observed, memories: Any) -> Any:
        action, after, illegal = episode.choose(env, key, (agent,), state, memories, number)
        return action, pytrees.where(state.over, memories, after), illegal

    return jax.vmap(choose, (0, axis, 0, 0))(keys, agent, state, memories)
