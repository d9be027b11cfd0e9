"""The curves of a self-play run."""

from collections.abc import Mapping

import numpy as np

from jaxai.lab.reports.blocks import Picture, Section
from jaxai.plots import scores


def curves(history: Mapping[str, np.ndarray], checks: Mapping[str, str], duels: bool) -> Section:
    """Draw the columns that `checks` gives for each label, and all the others as losses."""

    def line(*names: str) -> np.ndarray:
        known = np.flatnonzero(~np.isnan(history[names[0]]))
        return np.array([known, *(history[name][known] for name in names)])

    columns = {label: (name, f"{name}_low", f"{name}_high") for label, name in checks.items()}
    strength = {label: line(*names) for label, names in columns.items()}
    others = [name for name in history if not any(name in names for names in columns.values())]
    losses = {name.replace("_", " "): line(name) for name in others}
    scale = "log" if all((values > 0).all() for _, values in losses.values()) else "linear"
    figure = scores.curves(strength, "Iteration", "Score" if duels else "Mean return")
    if duels:
        scores.show_shares(figure)
    checked = "Checks along the way, with 95% intervals. The result above is on other seeds."
    moving = "The targets move as the search improves, so a loss need not keep falling."
    falling = scores.curves(losses, "Iteration", "Loss", yscale=scale)
    return Section("Training", [Picture(figure, checked), Picture(falling, moving)])
