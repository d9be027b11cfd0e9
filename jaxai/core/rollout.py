"""Play a batch of episodes with any agents."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent
from jaxai.core.component import Component
from jaxai.core.environment import Environment, State, batch_shape, require_environment
from jaxai.core.errors import InputError, require_count, require_within
from jaxai.core.execution import prng
from jaxai.core.execution.batches import spread
from jaxai.core.external import playing
from jaxai.core.external.environment import ExternalEnvironment
from jaxai.core.traces.explaining import trace_of
from jaxai.core.traces.trace import Trace


class Episodes(Component):
    """What `rollout` returns.

    Attributes:
        returns: Each player's sum of discounted rewards.
        lengths: The number of steps played.
        finished: False where the step limit cut an episode off.
        illegal_moves: How many of each player's actions were illegal, and so were replaced.
        final_states: The states in which play stopped.
        steps: With `record=True`, each step's `state`, `player`, `action` and `rewards`, with
            the axes `[episodes, max_steps]`. Entries from an episode's length on are padding.
        trace: With `trace=True`, what each agent saw and why it acted.
    """

    returns: Float[Array, "episodes players"]
    lengths: Int[Array, " episodes"]
    finished: Bool[Array, " episodes"]
    illegal_moves: Int[Array, "episodes players"]
    final_states: State
    steps: episode.Step | None
    trace: Trace | None = dataclasses.field(default=None, kw_only=True)


class _Plan(Component):
    seats: episode.Seats
    discount: float
    max_steps: int
    record: bool


def rollout(
    env: Environment,
    key: PRNGKeyArray,
    agents: episode.Agents,
    episodes: int | None = None,
    *,
    states: State | None = None,
    discount: ArrayLike = 1.0,
    max_steps: int | None = None,
    record: bool = False,
    trace: bool = False,
) -> Episodes:
    """Play episodes on all devices.

    An illegal action is counted, and a random legal one is played instead. Continuous controls
    are clipped to their ranges, and a NaN among them counts as illegal and is played as 0.
    A search whose evaluator gives logits for priors raises `InputError`.

    Args:
        env: The game.
        key: One key, or one for each episode. Other agents get the same chance outcomes from it.
        agents: One agent for each player, one for all, or a dict with one for each role. Each
            player has its own memory.
        episodes: How many to play. A batch of keys or of states makes this unnecessary.
        states: A batch of states to start from, in place of `env.init`.
        discount: What a reward is multiplied by for each step of delay.
        max_steps: Where to cut an episode off. By default, `env.max_steps`.
        record: Whether to keep every step.
        trace: Whether to keep each agent's observations and reasons too. It implies `record`.

    >>> import jax
    >>> from jaxai import RandomAgent, envs
    >>> rollout(envs.make("tic_tac_toe"), jax.random.key(0), RandomAgent(), 100).returns.shape
    (100, 2)
    """
    require_environment(env)
    max_steps = env.max_steps if max_steps is None else max_steps
    require_count("max_steps", max_steps, 0)
    require_within("discount", discount, 0, 1)
    key = prng.as_key(key)
    count = _episode_count(env, key, episodes, states)
    agents = episode.listed(env, agents)
    plan = _Plan(episode.seat(env, agents), discount, int(max_steps), record or trace)  # type: ignore[arg-type]
    keys = key if key.shape else prng.item_keys(key, count)
    if isinstance(env, ExternalEnvironment):
        played = _play_external(env, keys, states, plan)
    else:
        played = spread(_play, (None, 0, 0, None))(env, keys, states, plan)
    refuse_proven_mistakes(env, agents, played)
    if not trace or played.steps is None:
        return played
    return played.replace(trace=trace_of(env, keys, agents, played.steps))


def refuse_proven_mistakes(
    env: Environment, agents: Agent | Sequence[Agent], played: Episodes
) -> None:
    """A compiled agent can't raise, so one that finds a mistake plays an illegal action."""
    seats = tuple(agents) if isinstance(agents, Sequence) else (agents,)
    if pytrees.is_traced(played):
        return
    for player in range(env.num_players):
        agent = seats[player % len(seats)]
        agent._review(env, played, player)
        cause = agent._why_illegal()
        if cause and np.asarray(played.illegal_moves)[:, player].any():
            raise InputError(cause)


def _episode_count(
    env: Environment, key: PRNGKeyArray, episodes: int | None, states: State | None
) -> int:
    shapes = {key.shape} - {()}
    if episodes is not None:
        require_count("episodes", episodes, 0)
        shapes.add((int(episodes),))
    if states is not None:
        shapes.add(batch_shape(env, states))
    if len(shapes) != 1 or len(next(iter(shapes))) != 1:
        raise InputError(
            "Give `episodes`, a batch of keys or a batch of states, with one batch axis of one "
            f"length. The batch shapes here are {sorted(shapes)}."
        )
    return shapes.pop()[0]


def _play(env: Environment, key: PRNGKeyArray, state: State | None, plan: _Plan) -> Episodes:
    start, steps = episode.begin(env, key, plan.seats, state), None
    if plan.record:
        end, steps = lax.scan(
            lambda now, _: episode.advance(env, key, plan.seats, now, plan.discount),
            start,
            length=plan.max_steps,
        )
    else:
        end = episode.finish(env, key, plan.seats, start, plan.discount, plan.max_steps)
    return _episodes(env, end, steps)


def _play_external(
    env: ExternalEnvironment, keys: PRNGKeyArray, states: State | None, plan: _Plan
) -> Episodes:
    if states is not None:
        env.refuse("Starting from given states")
    require_count("episodes", len(keys), 1)
    options: dict[str, Any] = {"discount": plan.discount, "record": plan.record}
    ending = playing.play(env, keys, plan.seats[0], plan.max_steps, **options)
    return _episodes(env, *jax.device_put(ending))


def _episodes(env: Environment, end: episode.Progress, steps: episode.Step | None) -> Episodes:
    finished = env.done(end.state)
    return Episodes(end.returns, end.length, finished, end.illegal_moves, end.state, steps)
