"""Figures and replays. Each figure is a matplotlib `Figure`, and opens no window."""

from jaxai.plots.fuzzy import fuzzy_matrix, fuzzy_surface, fuzzy_variables
from jaxai.plots.fuzzy_steps import fuzzy_explanation
from jaxai.plots.games import Replay, replay, state
from jaxai.plots.live_view.view import LiveView, live
from jaxai.plots.search import running_values, search_tree
from jaxai.plots.trees import decision_tree

__all__ = [
    "LiveView",
    "Replay",
    "decision_tree",
    "fuzzy_explanation",
    "fuzzy_matrix",
    "fuzzy_surface",
    "fuzzy_variables",
    "live",
    "replay",
    "running_values",
    "search_tree",
    "state",
]
