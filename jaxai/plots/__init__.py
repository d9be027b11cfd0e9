"""Figures and replays. Each figure is a matplotlib `Figure`, and opens no window."""

from jaxai.plots.elites import archive, champion_matrix, front
from jaxai.plots.fuzzy import fuzzy_matrix, fuzzy_surface, fuzzy_variables
from jaxai.plots.fuzzy_steps import fuzzy_explanation
from jaxai.plots.games import Replay, replay, state
from jaxai.plots.live_view.view import LiveView, live
from jaxai.plots.search import running_values, search_tree
from jaxai.plots.trees import decision_tree

__all__ = [
    "LiveView",
    "Replay",
    "archive",
    "champion_matrix",
    "decision_tree",
    "front",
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
