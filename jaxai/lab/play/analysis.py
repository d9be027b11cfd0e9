"""What an agent that the command line names would play in some positions."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxai import search
from jaxai.core.agent import Agent, View
from jaxai.core.environment import Environment, State
from jaxai.core.errors import InputError, at
from jaxai.core.execution import prng
from jaxai.core.execution.batches import spread
from jaxai.files.documents import parse_yaml
from jaxai.lab.config import own_code
from jaxai.lab.config.agents import KINDS, AnyAgent
from jaxai.lab.config.agents.base import game_for
from jaxai.lab.config.agents.evolved import with_weights
from jaxai.lab.config.parts import named_part
from jaxai.lab.play import sources
from jaxai.search.planner import Planner, plan_batch

_NETWORK_COST = 16  # against a rollout


def named_agent(
    env: Environment, name: str, budget: int | None, network: str | None, role: str | None = None
) -> Agent:
    """Return the agent that a kind, a file, a run, `file.py:Name` or a YAML section stands for."""
    with own_code.blamed():
        agent = _built(env, name, network, role)
        if isinstance(agent, search.MCTS):
            agent = agent.replace(reuse=False, keep_tree=False)
        if budget is not None:
            agent = _with_budget(agent, budget)
        jax.eval_shape(lambda key: agent.init(game_for(agent, env, role), key), jax.random.key(0))
    return agent


def _built(env: Environment, name: str, network: str | None, role: str | None) -> Agent:
    content, path = _section(name), Path(name)
    if name == content and name not in KINDS and network is None:
        readable = (".json", *sources.YAML_ENDINGS, *sources.MODULE_ENDINGS)
        if path.suffix.lower() in readable or (path / "run.json").is_file():
            return sources.read_source(name, env, role=role).agent
    if name not in KINDS and (
        name.endswith(".safetensors") or (name == content and Path(name).is_file())
    ):
        content = {"kind": "saved", "file": name}
    if network is not None:
        content = ({"kind": content} if isinstance(content, str) else content) | {
            "network": _section(network)
        }
    part = named_part(AnyAgent, content, "--agent")
    env = game_for(part.built, env, role)
    return with_weights(env, jax.random.key(0), part.built_for(env))


def _section(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return text
    with at("--agent"):
        return parse_yaml(text, "--agent").content


def _with_budget(agent: Agent, budget: int) -> Agent:
    if "num_simulations" not in {field.name for field in dataclasses.fields(agent)}:
        warnings.warn(
            f"{type(agent).__name__} has no budget, so --simulations is ignored.", stacklevel=2
        )
        return agent
    return agent.replace(num_simulations=budget)


def cost(agent: Agent) -> int:
    """Return about how many rollouts a move costs, so that progress can show."""
    budget = int(getattr(agent, "num_simulations", None) or 1)
    guided = not isinstance(getattr(agent, "evaluator", None), search.Rollouts)
    return budget * (_NETWORK_COST if guided else 1)


def choices(
    env: Environment, keys: PRNGKeyArray, states: State, agent: Agent
) -> tuple[list[int], list[float] | list[None]]:
    """Return each state's move, and its value if the agent is a search."""
    if isinstance(agent, Planner) and type(agent).act in (Planner.act, search.MCTS.act):
        result = plan_batch(env, keys, states, agent)
        return np.asarray(result.action).tolist(), np.asarray(result.value).tolist()
    moves, legal = jax.device_get(spread(_move, (None, None, 0, 0))(env, agent, keys, states))
    if not legal.all():
        raise InputError("The agent chose an illegal move. Let it read `view.legal`.")
    return moves.tolist(), [None] * len(moves)


def _move(env: Environment, agent: Agent, key: PRNGKeyArray, state: State) -> tuple[Array, Array]:
    player, legal = jnp.int32(env.player(state)), env.legal(state)
    view = View(env.observe(state), legal, player, jnp.bool_(True), state)
    move, _ = agent.act(env, key, view, agent.init(env, prng.subkey(key, 0)))
    return jnp.int32(move), (legal & (jnp.arange(len(legal)) == move)).any()
