"""A depth-first walk of the game as a loop, whose memory is one frame for each level."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxai.core import pytrees
from jaxai.core.environment import Environment, State
from jaxai.core.errors import require_count, require_within
from jaxai.core.execution import loops
from jaxai.core.execution.tables import read, write
from jaxai.search.evaluators import Evaluator, PriorsAndValue, Returns, evaluate
from jaxai.search.faults import Faults
from jaxai.search.planner import Planner, SearchResult, by_value, require_part

Frame = TypeVar("Frame")
Level = Int[Array, ""]
Loop = tuple[Any, Level, Any, Any, Array]  # the top frame, its level, the notes, the stack, calls

MOST_DEPTH = 100_000
MOST_CALLS = 2**31 - 1
USUAL_CALLS = 10**9

_USUAL_DEPTH = 256


class DepthFirst(Planner):
    """A planner that looks at every move, to a depth."""

    depth: int | None = None
    evaluator: Evaluator | PriorsAndValue | None = None
    discount: float = 1.0
    max_calls: int = USUAL_CALLS

    def __post_init__(self) -> None:
        require_limits(self)


class Notes(NamedTuple):
    """What a walk has found below each action of the root, and anything of the method's `own`."""

    root_action: Int[Array, ""]
    calls: Int[Array, " actions"]
    values: Float[Array, " actions"]
    guessed: Bool[Array, " actions"]
    met_nan: Bool[Array, " actions"]
    own: Any

    def after_step(self, level: Level, action: Array, at_horizon: Array, guess: Array) -> Self:
        """Count a step, and any value that had to be guessed at its end."""
        root_action = jnp.where(level == 0, action, self.root_action)
        chosen = np.arange(len(self.calls)) == root_action
        return self._replace(
            root_action=root_action,
            calls=self.calls + chosen,
            guessed=self.guessed | chosen & at_horizon,
            met_nan=self.met_nan | chosen & jnp.isnan(guess).any(),
        )


def walk(
    env: Environment,
    planner: Any,
    root: Frame,
    own: Any,
    *,
    enter: Callable[[Frame, Level, Notes], tuple[Frame, Frame, Notes]],
    leave: Callable[[Frame, Frame, Level, Notes], tuple[Frame, Notes]],
    is_finished: Callable[[Frame], Bool[Array, ""]],
) -> Notes:
    """Return the notes, once the root is finished or the steps have run out.

    `enter` takes a step from a frame, and returns that frame and its new child. `leave` gives a
    frame the result of its finished child. A frame at the depth limit must start out finished.
    """

    def step_down(loop: Loop) -> Loop:
        top, level, notes, stack, steps = loop
        top, child, notes = enter(top, level, notes)
        stack = jax.tree.map(lambda rows, leaf: write(rows, leaf, level), stack, top)

        def step_up(rise: tuple[Frame, Level, Notes]) -> tuple[Frame, Level, Notes]:
            child, level, notes = rise
            above = jax.tree.map(lambda rows: read(rows, level - 1), stack)
            above, notes = leave(above, child, level - 1, notes)
            return above, level - 1, notes

        start = (child, level + 1, notes)
        risen = lax.while_loop(lambda now: (now[1] > 0) & is_finished(now[0]), step_up, start)
        return *risen, stack, steps + 1

    root, depth = pytrees.strongly_typed(root), depth_limit(env, planner.depth)
    none, max_calls = jnp.zeros(len(env.actions), jnp.int32), planner.max_calls
    notes = Notes(none[0], none, jnp.full_like(none, jnp.nan, jnp.float32), none > 0, none > 0, own)
    stack = jax.tree.map(lambda leaf: jnp.zeros((depth, *leaf.shape), leaf.dtype), root)
    start = (root, jnp.int32(0), notes, stack, jnp.int32(0))

    def goes_on(loop: Loop) -> Bool[Array, ""]:
        return ~is_finished(loop[0]) & (loop[4] < max_calls)

    return loops.repeat_each(step_down, goes_on, start, scratch=lambda loop: loop[3])[2]


def depth_limit(env: Environment, depth: int | None) -> int:
    """Return how many moves to look ahead."""
    return min(env.max_steps, _USUAL_DEPTH if depth is None else depth)


def horizon_value(
    env: Environment, key: Any, state: State, planner: Any, reached: Array
) -> Returns:
    """Return the evaluator's returns if the horizon is reached, and else zeros."""
    nothing, discount = jnp.zeros(env.num_players, jnp.float32), jnp.float32(planner.discount)
    if (evaluator := planner.evaluator) is None:
        return nothing
    return loops.when(reached, lambda: evaluate(env, key, state, evaluator, discount)[1], nothing)


def conclude(env: Environment, key: Any, state: State, planner: Any, notes: Notes) -> SearchResult:
    """Return a walk's result. A comparison would pass over a NaN, so its action gets that value."""
    values = jnp.where(notes.met_nan, jnp.nan, notes.values)
    result = by_value(
        env, key, state, values, notes.calls, ~notes.guessed & ~jnp.isnan(notes.values)
    )
    faults = Faults.none()._replace(values=notes.met_nan.any())
    return result.replace(faults=None if planner.evaluator is None else faults)


def require_limits(planner: Any) -> None:
    """Check the fields that the depth-first planners share."""
    if planner.depth is not None:
        require_count("depth", planner.depth, 1, MOST_DEPTH)
    if planner.evaluator is not None:
        require_part("evaluator", planner.evaluator)
    require_within("discount", planner.discount, 0, 1)
    require_count("max_calls", planner.max_calls, 1, MOST_CALLS)
