"""Inputs on which to compare an export with jaxai."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, PRNGKeyArray

from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment
from jaxai.core.features import Feature
from jaxai.core.roles.seating import with_rivals
from jaxai.core.roles.view import RoleView
from jaxai.core.rollout import rollout
from jaxai.export.form.program import LEGAL, Program

_SEQUENCES, _STEPS = 64, 16
_EPISODES, _MOST_STEPS, _MOST_SEATS = 4, 256, 2
_MISSING = 0.05  # the share of steps that lack an input


class Samples(NamedTuple):
    """Sequences of decisions, each with its own memory. Steps that aren't `real` are padding."""

    inputs: Float[np.ndarray, "sequences steps inputs"]
    legal: Bool[np.ndarray, "sequences steps actions"]
    real: Bool[np.ndarray, "sequences steps"]


def range_of(feature: Feature, program: Program) -> tuple[float, float]:
    """Return an input's range, or where that is endless, one round what it is compared with."""
    marks = [mark for mark in program.landmarks.get(feature.name, ()) if np.isfinite(mark)]
    marks += [end for end in (feature.low, feature.high) if np.isfinite(end)]
    low, high = min(marks, default=0.0), max(marks, default=0.0)
    margin = (high - low) / 4 or max(abs(low) / 2, 2.0)
    ends = ((feature.low, low - margin), (feature.high, high + margin))
    low, high = (float(given if np.isfinite(given) else made) for given, made in ends)
    return low, high


def random_samples(program: Program, seed: int) -> Samples:
    """Return values from a little past each range, with some missing, and random legal masks."""
    random, shape = np.random.default_rng(seed), (_SEQUENCES, _STEPS)
    inputs = np.zeros((*shape, len(program.inputs)))
    for place, feature in enumerate(program.inputs):
        low, high = range_of(feature, program)
        values = low + (high - low) * random.uniform(-0.05, 1.05, shape)
        if marks := [m for m in program.landmarks.get(feature.name, ()) if np.isfinite(m)]:
            values = np.where(random.random(shape) < 0.1, random.choice(marks, shape), values)
        if feature.labels:
            values = random.integers(len(feature.labels), size=shape).astype(float)
        values[random.random(shape) < _MISSING / len(program.inputs)] = np.nan
        inputs[..., place] = values if feature.name in program.precise else np.float32(values)
    count = len(program.enumerations[1].members) * (LEGAL in program.entries[-1].parameters)
    legal = (random.random((*shape, count)) < 0.5) | (random.random((*shape, 1)) < 0.7)
    return Samples(inputs, legal | ~legal.any(-1, keepdims=True), np.ones(shape, bool))


def played_samples(
    env: Environment, key: PRNGKeyArray, agent: Agent, max_steps: int = _MOST_STEPS
) -> Samples:
    """Return what the agent sees in its own episodes, as a sequence for each of some seats."""
    limit = min(env.max_steps, max_steps)
    world, players, own = env, [agent], tuple(range(env.num_players))
    if isinstance(env, RoleView):
        world, own = env.world, env.role.seats
        players = with_rivals(world, env.role.name, agent, RandomAgent())
    played = rollout(world, key, players, _EPISODES, max_steps=limit, record=True)
    assert played.steps is not None
    seen, legal = jax.device_get(_views(env, jax.device_get(played.steps.state)))
    playing = np.arange(limit) < np.asarray(played.lengths)[:, None]
    seats = []
    for seat in own[:_MOST_SEATS]:
        if env.simultaneous:
            seats.append((seen[:, :, seat], legal[:, :, seat], playing))
        else:
            seats.append((seen, legal, playing & (np.asarray(played.steps.player) == seat)))
    inputs, masks, real = map(np.concatenate, zip(*seats, strict=True))
    return Samples(
        inputs.astype(float), masks[..., : masks.shape[-1] * isinstance(env.actions, tuple)], real
    )


@jax.jit
def _views(env: Environment, states: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jax.vmap(jax.vmap(lambda state: (env.observe(state), env.legal(state))))(states)
