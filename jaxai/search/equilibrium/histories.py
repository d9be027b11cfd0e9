"""The unfinished histories of a game, and how a message names one."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxai.core.environment import Environment, State

NONE = -1
_MOST_NAMED_MOVES = 24


class Histories(NamedTuple):
    """Each history's state, and the step that led to it from an earlier one."""

    states: State
    parents: Int[np.ndarray, " histories"]  # NONE at the start
    actions: Int[np.ndarray, "histories ..."]
    outcomes: Int[np.ndarray, " histories"]  # a place in `deals` or `outcomes`, or NONE if certain

    def describe(self, env: Environment, row: int, *last: str) -> str:
        """Return a history as text, such as `[deal 3, raise, call (outcome 2)]`."""
        words = list(last)
        while self.parents[row] != NONE:
            words.insert(0, step_name(env, self.actions[row], self.outcomes[row]))
            row = self.parents[row]
        if len(words) > _MOST_NAMED_MOVES:
            words[_MOST_NAMED_MOVES // 2 : -_MOST_NAMED_MOVES // 2] = ["..."]
        start = "start" if self.outcomes[row] == NONE else f"deal {self.outcomes[row]}"
        return f"[{', '.join([start, *words])}]"


def step_name(env: Environment, action: np.ndarray, outcome: int = NONE) -> str:
    """Return the name of an action, or of both players' actions, and of what chance did."""
    names = " + ".join(str(list(env.actions)[one]) for one in np.ravel(action))
    return names if outcome == NONE else f"{names} (outcome {outcome})"
