"""How a game will run here: by which path, and how fast."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from jaxai import search
from jaxai.core import episode, pytrees
from jaxai.core.agent import RandomAgent
from jaxai.core.environment import Environment, first_states, one_state
from jaxai.core.execution import loops, prng
from jaxai.core.execution.batches import spread
from jaxai.core.execution.cpu import kernel

EPISODES, TREES, SIMULATIONS = 256, 64, 64
MOST_STEPS = 256

_LEAST_SECONDS = 0.3


class Speed(NamedTuple):
    """One kind of work: its path, its units a second, and the seconds that compiling took."""

    path: kernel.ExecutionPath
    rate: float
    compiling: float


def of_episodes(env: Environment) -> Speed:
    """Time random play, in steps."""
    keys, play = prng.item_keys(jax.random.key(0), EPISODES), spread(_length, (None, 0))
    return _timed(lambda env, keys: play(env, keys).sum(), env, keys)


def _length(env: Environment, key: PRNGKeyArray) -> Int[Array, ""]:
    seats, limit = (RandomAgent(),), min(env.max_steps, MOST_STEPS)
    start = episode.begin(env, key, seats, None)
    return loops.run(episode.finish, env, key, seats, start, 1.0, limit, state=start.state).length


def of_search(env: Environment) -> Speed:
    """Time UCT, in simulations."""
    key, rollouts = jax.random.key(0), search.Rollouts(max_steps=min(env.max_steps, MOST_STEPS))

    def simulations(env: Environment, states: Any) -> Array:
        return search.mcts(env, key, states, SIMULATIONS, evaluator=rollouts).visits.sum()

    return _timed(simulations, env, first_states(env, prng.item_keys(key, TREES)))


def node_bytes(env: Environment) -> tuple[int, int]:
    """Return the size of a node in a UCT tree, and of the state in it."""

    def tree(state: Any) -> search.Tree | None:
        return search.MCTS(1, keep_tree=True).plan(env, jax.random.key(0), state, True).tree

    tables = jax.eval_shape(tree, one_state(env))
    node, state = (
        sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(part) if leaf.ndim)
        for part in (tables, tables.states)
    )
    return node // len(tables.parent), state // len(tables.parent)


def _timed(work: Callable[..., Array], *args: Any) -> Speed:
    args, start = pytrees.strongly_typed(args), time.perf_counter()
    traced = jax.jit(work).trace(*args)
    call = traced.lower().compile()
    compiled, done = time.perf_counter(), 0
    while (seconds := time.perf_counter() - compiled) < _LEAST_SECONDS:
        done += int(np.asarray(call(*args)))
    return Speed(kernel.path_of(traced.jaxpr.jaxpr), done / seconds, compiled - start)
