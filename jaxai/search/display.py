"""A search's result as a notebook shows it."""

import jax
import numpy as np

from jaxai.core import display
from jaxai.search.planner import SearchResult

_MOST_RUNNERS_UP = 3


@display.as_html.register
def _as_html(result: SearchResult) -> str:
    """Return a row for each action of one state, or for each state or player of a batch."""
    found = jax.device_get(result.replace(tree=None, samples=None))
    width = found.visits.shape[-1]
    names = found.actions or tuple(map(str, range(width)))
    visits, values = (np.reshape(table, (-1, width)) for table in (found.visits, found.values))
    chosen = np.reshape(found.action, -1)
    if found.controls is not None:
        return _controls_table(found)

    def ranked(state: int) -> list[int]:
        order = np.lexsort((-values[state], -visits[state], np.arange(width) != chosen[state]))
        return [action for action in order.tolist() if visits[state, action] > 0]

    def of_action(action: int) -> list[object]:
        notes = ["chosen"] * bool(action == chosen[0]) + ["exact"] * bool(found.solved[action])
        figures = [f"{values[0, action]:.3f}", f"{visits[0, action]:,}"]
        return [names[action], *figures, ", ".join(notes)]

    def of_state(state: int) -> list[object]:
        if (action := chosen[state]) < 0:
            return [state, "(over)", "", "", ""]
        others = [a for a in ranked(state) if a != action][:_MOST_RUNNERS_UP]
        rest = ", ".join(f"{names[other]} ({values[state, other]:.3f})" for other in others)
        figures = [f"{values[state, action]:.3f}", f"{visits[state, action]:,}"]
        return [state, names[action], *figures, rest]

    if not np.ndim(found.action):
        rows = map(of_action, ranked(0)[: display.MOST_ROWS])
        return display.table(["Action", "Value", "Visits", ""], rows, len(ranked(0)))
    rows = map(of_state, range(min(len(chosen), display.MOST_ROWS)))
    return display.table(["Row", "Action", "Value", "Visits", "Next best"], rows, len(chosen))


def _controls_table(found: SearchResult) -> str:
    values = np.reshape(found.value, -1)
    controls = np.reshape(found.action, (len(values), -1))
    rows = (
        [row, ", ".join(f"{control:.3g}" for control in controls[row]), f"{values[row]:.3f}"]
        for row in range(min(len(values), display.MOST_ROWS))
    )
    return display.table(["Row", "Controls", "Value"], rows, len(values))
