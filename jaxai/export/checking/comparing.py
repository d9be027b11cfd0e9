"""What jaxai answers on some inputs, and how far exported code agrees."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxai import fuzzy, trees
from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Environment
from jaxai.core.features import Features
from jaxai.export import describing
from jaxai.export.checking import running
from jaxai.export.checking.samples import Samples, played_samples, random_samples
from jaxai.export.families import games
from jaxai.export.form.program import Program
from jaxai.export.languages.printer import Printer
from jaxai.export.sources import printer_for
from jaxai.networks import Policy
from jaxai.trees.model import precision

TOLERANCE = 1e-4  # of an output's span
_NUDGE, _NUDGES = 2e-6, 64


@dataclasses.dataclass(frozen=True)
class Agreement:
    """What `check` found. It is true if nothing differs, and prints as a sentence.

    Attributes:
        tool: The program that ran the code.
        decisions: How many were compared.
        differences: How many differ in the action, or by over 1e-4 of an output's span.
        ties: How many more differ where jaxai's own answer turns on the last bits of its numbers,
            or follow from such a tie through the memory.
        error: The largest difference among the others, as a share of the output's span.
        example: The first difference.
    """

    tool: str
    decisions: int
    differences: int
    ties: int
    error: float
    example: str = ""

    def __bool__(self) -> bool:
        return not self.differences

    def __str__(self) -> str:
        whole = f"of {self.decisions:,} decisions"
        if self.differences:
            return f"{self.tool}: {self.differences:,} {whole} differ from jaxai's. {self.example}"
        near = f", to {self.error:.1g} of an output's span" * bool(self.error)
        ties = f" The other {self.ties:,} are ties." * bool(self.ties)
        return f"{self.tool}: {self.decisions - self.ties:,} {whole} agree with jaxai{near}.{ties}"


def check(
    agent: Any, to: str, *, env: Environment | None = None, name: str = "agent", seed: int = 0
) -> Agreement:
    """Compile and run an agent's `source`, and compare it with jaxai.

    The inputs are random, with some missing and some actions illegal. With a game, the agent's own
    episodes are added. A tree that samples is compared on its likeliest action.

    It needs `cc`, `mcs` or `dotnet`, `node`, or `godot`. `CFLAGS` is passed to `cc`.
    """
    agent = describing.as_agent(agent)
    describing.require_exportable(agent)
    agent = jax.tree.map(_without_draws, agent, is_leaf=lambda x: isinstance(x, trees.DecisionTree))
    printer = printer_for(agent, to, env, name)
    samples = [random_samples(printer.program, seed)]
    if env is not None:
        samples.append(played_samples(env, jax.random.key(seed), agent))
    return compare(agent, env, to, printer, samples)


def _without_draws(part: Any) -> Any:
    return part.replace(sample=False) if isinstance(part, trees.DecisionTree) else part


def compare(
    agent: Agent, env: Environment | None, to: str, printer: Printer, samples: Sequence[Samples]
) -> Agreement:
    """Run a program on some samples, and compare it with the agent that it was printed from."""
    program = printer.program
    starts = np.concatenate([(one.real.cumsum(1) == 1)[one.real] for one in samples])
    inputs = np.concatenate([one.inputs[one.real] for one in samples])
    legal = np.concatenate([one.legal[one.real] for one in samples])
    found = running.run(to, printer, np.column_stack([starts, inputs, legal]))

    def answers(agent: Agent) -> np.ndarray:
        return np.concatenate([_answers(agent, env, program, one)[one.real] for one in samples])

    expected = answers(agent)
    spans = _spans(agent, env, expected)
    errors = _gaps(found, expected) / spans
    wrong, tied = (errors > TOLERANCE).any(1), np.zeros(len(errors), bool)
    moves = np.zeros_like(errors)
    # One way of rounding may be rare, so it can take many nudges to meet it.
    for turn in range(_NUDGES):
        if not (wrong & ~tied).any():
            break
        nudged = answers(jax.tree.map(functools.partial(_nudged, turn), agent))
        moves = np.maximum(moves, _gaps(nudged, expected) / spans)
        tied = wrong & (errors <= TOLERANCE + 2 * moves).all(1)
        for row in np.flatnonzero(~starts) if program.memory else ():
            tied[row] |= tied[row - 1]
    tied, wrong, example = wrong & tied, wrong & ~tied, ""
    if wrong.any():
        row = wrong.argmax()
        given = dict(zip(program.inputs.names, inputs[row].tolist(), strict=True))
        example = f"For {given}, it gives {found[row].tolist()}, not {expected[row].tolist()}."
    error = float(errors[~wrong & ~tied].max(initial=0))
    tool = Path(str(running.find_tool(to))).name
    return Agreement(tool, len(errors), int(wrong.sum()), int(tied.sum()), error, example)


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.nan_to_num(abs(first - second), nan=np.inf, posinf=np.inf))


def _nudged(turn: int, leaf: Any) -> Any:
    """Move numbers by a few of their last bits. Equal ones stay equal."""
    if not jnp.issubdtype(jnp.result_type(leaf), jnp.floating):
        return leaf
    values = np.asarray(leaf, np.float32)
    side = np.sin(
        1e3 * turn * np.nan_to_num(values, posinf=0, neginf=0).astype(float) + 3 * turn + 1.6
    )
    return (values * (1 + _NUDGE * side)).astype(np.float32)


def _spans(agent: Agent, env: Environment | None, expected: np.ndarray) -> np.ndarray:
    """Return each output's range, or where it has none, that of its values. An action has 1."""
    if env is None and not describing.gives_values(agent, env):
        env = games.implied_by(agent)
    declared = (
        games.ranges_of(agent.outputs) if env is None and isinstance(agent, fuzzy.Module) else None
    )
    declared = env.actions if env is not None and isinstance(env.actions, Features) else declared
    if declared is None and not describing.gives_values(agent, env):
        return np.ones(1)
    known = np.where(np.isfinite(expected), expected, np.nan)
    reach = np.nan_to_num(np.fmax.reduce(known) - np.fmin.reduce(known))
    spans = reach if declared is None else np.diff(declared.ranges, axis=0)[0]
    spans = np.where(np.isfinite(spans) & (spans > 0), spans, reach)
    return np.where(spans > 0, spans, 1)


def _answers(
    agent: Any, env: Environment | None, program: Program, samples: Samples
) -> Float[np.ndarray, "sequences steps results"]:
    inputs = samples.inputs
    if program.precise and isinstance(agent, trees.DecisionTree | trees.Forest):
        # A step works in 32 bits, so the values and thresholds are replaced by their ranks.
        model = agent.trees if isinstance(agent, trees.Forest) else agent
        model, inputs = precision.ranked(model, inputs)
        agent = trees.Forest(model) if isinstance(agent, trees.Forest) else model
    if env is None and not describing.gives_values(agent, env):
        env = games.implied_by(agent)
    return np.asarray(
        _sequences(agent, env, jnp.float32(inputs), samples.legal, samples.real), float
    )


@jax.jit
def _sequences(
    agent: Any, env: Environment | None, inputs: Array, legal: Array, real: Array
) -> Array:
    def step(memory: Memory, now: tuple[Array, Array, Array]) -> tuple[Memory, Array]:
        result, after = _decision(agent, env, now[0], now[1], memory)
        return pytrees.where(now[2], after, memory), jnp.atleast_1d(jnp.float32(result))

    if env is not None:
        start = agent.init(env, jax.random.key(0))
    elif isinstance(agent, Policy):
        start = getattr(agent.network, "initial_memory", tuple)()
    else:
        start = {slot.name: jnp.float32(jnp.nan) for slot in agent.structure.outputs}
    start = pytrees.strongly_typed(start)
    return jax.vmap(lambda *one: jax.lax.scan(step, start, one)[1])(inputs, legal, real)


def _decision(
    agent: Any, env: Environment | None, seen: Array, legal: Array, memory: Memory
) -> Any:
    if env is None and isinstance(agent, Policy):
        return agent._outputs(games.Named(agent.inputs, ()), seen, memory)
    if env is None:
        names = [slot.name for slot in agent.structure.inputs]
        found = fuzzy.evaluate(agent, dict(zip(names, seen, strict=True)), previous=memory)
        return jnp.stack(list(found.values())), found
    mask = legal if legal.size else jnp.ones(len(env.actions), bool)
    view = View(seen, mask, jnp.int32(0), jnp.bool_(True), None)
    action, memory = agent.act(env, jax.random.key(0), view, memory)
    if isinstance(env.actions, Features):
        return jnp.clip(jnp.nan_to_num(action.reshape(-1)), *env.actions.ranges), memory
    return jnp.where(legal[action], action, legal.argmax()), memory
