"""Goes through recorded episodes again, and asks each agent for its reasons.

The play itself is left as it is, so a trace can't change it, and costs nothing when it is off.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int, PRNGKeyArray

from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Environment, one_state
from jaxai.core.execution.batches import spread
from jaxai.core.notation import notation_of
from jaxai.core.traces.reasons import checked
from jaxai.core.traces.trace import Decisions, Trace


def trace_of(
    env: Environment, keys: PRNGKeyArray, agents: Sequence[Agent], steps: episode.Step
) -> Trace:
    """Return the trace of episodes that some agents played from these keys."""
    seats = [agents[player % len(agents)] for player in range(env.num_players)]
    found = []
    for agent in {id(agent): agent for agent in seats}.values():
        players = np.flatnonzero([one is agent for one in seats]).astype(np.int32)
        decisions = spread(_decisions, (None, 0, 0, None, None))(env, keys, steps, agent, players)
        found.append(decisions.replace(names=names_of(env, agent)))
    moves = notation.names if (notation := notation_of(env)) else ()
    return Trace(env.features, env.actions, tuple(found), moves)


def names_of(env: Environment, agent: Agent) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Return each reason's name and labels. A label may hold the agent's numbers."""
    agent = agent if pytrees.is_traced(agent) else jax.device_get(agent)
    names: list[tuple[str, tuple[str, ...]]] = []

    def note(key: PRNGKeyArray, state: Any) -> None:
        seen, legal = jnp.zeros(len(env.features), jnp.float32), jnp.ones(len(env.actions), bool)
        view = View(seen, legal, jnp.int32(0), jnp.bool_(True), state)
        reasons = checked(agent, agent.explain_action(env, key, view, agent.init(env, key)))
        names.extend((name, one.labels) for name, one in reasons.items())

    jax.eval_shape(note, jax.random.key(0), one_state(env))
    return tuple(names)


def _decisions(
    env: Environment,
    key: PRNGKeyArray,
    steps: episode.Step,
    agent: Agent,
    players: Int[Array, " seats"],
) -> Decisions:
    def decide(
        number: Array, step: episode.Step, view: View, action: Array, memory: Memory
    ) -> tuple[Memory, Decisions]:
        own_key = episode.agent_key(env, key, number, view.player)
        reasons = checked(agent, agent.explain_action(env, own_key, view, memory))
        after = pytrees.where(view.to_move, agent.act(env, own_key, view, memory)[1], memory)
        reward, values = step.rewards[view.player], tuple(one.value for one in reasons.values())
        made = Decisions(view.to_move, view.player, view.observation, action, reward, values)
        notation = notation_of(env)
        return after, made.replace(written=notation.indices(view.state)) if notation else made

    def in_turn(memories: Memory, now: tuple[Array, episode.Step]) -> tuple[Memory, Decisions]:
        step = now[1]
        state, seat = step.state, (players == step.player).argmax()
        turn = ~env.done(state) & (players[seat] == step.player)
        view = View(env.observe(state), env.legal(state), step.player, turn, state)
        own, made = decide(*now, view, step.action, pytrees.take(memories, seat))
        kept = jax.tree.map(lambda leaf, new: leaf.at[seat].set(new), memories, own)
        return kept, jax.tree.map(lambda leaf: leaf[None], made)

    def at_once(memories: Memory, now: tuple[Array, episode.Step]) -> tuple[Memory, Decisions]:
        state = now[1].state

        def one(player: Array, seen: Array, legal: Array, *own: Any) -> tuple[Memory, Decisions]:
            return decide(*now, View(seen, legal, player, ~env.done(state), state), *own)

        each = pytrees.take((env.observe(state), env.legal(state), now[1].action), players)
        return jax.vmap(one)(players, *each, memories)

    start = jax.vmap(lambda player: episode.first_memory(env, key, agent, player))(players)
    numbers = jnp.arange(len(steps.player), dtype=jnp.int32)
    if not env.simultaneous:
        steps = steps._replace(rewards=_until_next_turn(steps))
    return lax.scan(at_once if env.simultaneous else in_turn, start, (numbers, steps))[1]


def _until_next_turn(steps: episode.Step) -> Array:
    """Add to each step's rewards those of the other players' turns that follow it."""

    def back(later: Array, step: episode.Step) -> tuple[Array, Array]:
        total = later + step.rewards
        return total.at[step.player].set(0), total

    return lax.scan(back, jnp.zeros_like(steps.rewards[0]), steps, reverse=True)[1]
