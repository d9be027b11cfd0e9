"""Figures of many evolved agents: an archive, a front, and a co-evolution's champions."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxai.core.errors import InputError, quote, require_known
from jaxai.evolve import Archive, Elites
from jaxai.evolve.tasks import FITNESS
from jaxai.plots.style import COLOURS, Figure, heat_map, label, panels

_PIXELS = 240
_MOST_PANELS = 6
_EMPTY = "#ececec"


def archive(elites: Archive, marked: Sequence[int] = ()) -> Figure:
    """Return each cell's fitness over the descriptors, with the numbers of the `marked` elites.

    With more than two descriptors, a panel for each pair shows the elites as dots.
    """
    if not isinstance(elites, Archive):
        raise InputError(f"Expected `result.elites` from MAPElites or CMAMAE, not {quote(elites)}.")
    descriptors, fitness = elites.cells.descriptors, elites.scores[FITNESS]
    pairs = list(itertools.combinations(descriptors.names, 2))[:_MOST_PANELS]
    pairs = pairs or [(descriptors.names[0], FITNESS)]
    figure, grid = panels(len(pairs), 3, *((6.4, 4.8) if len(pairs) == 1 else (3.0, 2.6)))
    for axes, pair in zip(grid, pairs, strict=True):
        if len(descriptors) == 2:
            shown = _cell_map(axes, elites)
        else:
            across, up = (elites.scores[name][::-1] for name in pair)
            shown = axes.scatter(across, up, 24, fitness[::-1], clip_on=False)
            for name, limit in zip(pair, ("xlim", "ylim"), strict=True):
                if name in descriptors:
                    ends = [descriptors[name].low, descriptors[name].high, *elites.scores[name]]
                    axes.set(**{limit: (min(ends), max(ends))})
        _mark(axes, elites, pair, marked)
    figure.colorbar(shown, ax=grid, label="Fitness")
    return figure


def _cell_map(axes: Axes, elites: Archive) -> Any:
    cells = elites.cells
    by_cell = np.full(cells.count, np.nan)
    by_cell[elites.places] = elites.scores[FITNESS]
    if cells.centroids is None:
        values = by_cell.reshape(cells.grid or ()).T
    else:
        from scipy.spatial import KDTree

        steps = (np.arange(_PIXELS) + 0.5) / _PIXELS
        values = by_cell[KDTree(cells.centroids).query(np.dstack(np.meshgrid(steps, steps)))[1]]
    colours = mpl.colormaps["viridis"].with_extremes(bad=_EMPTY)
    extent = cells.descriptors.ranges.T.ravel()
    return heat_map(axes, values, extent, cmap=colours, interpolation="nearest")


def front(elites: Elites, objectives: Sequence[str], marked: Sequence[int] = ()) -> Figure:
    """Return the elites as dots over each pair of objectives, with the `marked` ones' numbers."""
    if not isinstance(elites, Elites) or isinstance(objectives, str) or len(objectives) < 2:
        raise InputError('Call front(result.elites, ["fitness", "size"]), with two or more names.')
    require_known("The elites have no score", elites.scores, *objectives)
    pairs = [pair[::-1] for pair in itertools.combinations(objectives, 2)][:_MOST_PANELS]
    figure, grid = panels(len(pairs), 3, *((6.4, 4.2) if len(pairs) == 1 else (3.0, 2.6)))
    for axes, pair in zip(grid, pairs, strict=True):
        across, up = (elites.scores[name] for name in pair)
        axes.plot(across, up, "o", color=COLOURS[0], markersize=5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=bool((across % 1 == 0).all())))
        axes.grid(alpha=0.3)
        _mark(axes, elites, pair, marked)
    return figure


def _mark(axes: Axes, elites: Elites, pair: Sequence[str], marked: Sequence[int]) -> None:
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "linewidth": 0.5}
    for number in marked:
        x, y = (elites.scores[name][number] for name in pair)
        axes.plot(x, y, "o", color=COLOURS[1], fillstyle="none", markersize=9, markeredgewidth=1.5)
        axes.annotate(str(number), (x, y), (6, 6), textcoords="offset points", bbox=box, size=8)
    axes.set(xlabel=label(pair[0]), ylabel=label(pair[1]))


def champion_matrix(
    matrix: Mapping[str, Float[np.ndarray, "*seeds champions rivals"]],
    generations: Sequence[int] | np.ndarray | None = None,
) -> Figure:
    """Return a panel for each role from `Coevolved.matrix()`, averaged over any seeds.

    `generations` is `Coevolved.compared`, for a run that is too long for all to be compared.
    """
    figure, grid = panels(len(matrix), 2, 4.2, 3.6)
    for axes, (name, returns) in zip(grid, matrix.items(), strict=True):
        mean = np.reshape(returns, (-1, *np.shape(returns)[-2:])).mean(0)
        last = len(mean) - 1 if generations is None else generations[-1]
        image = heat_map(axes, mean, (-0.5, last + 0.5) * 2, interpolation="nearest")
        axes.set(xlabel="The rivals' generation", ylabel="Its own generation")
        axes.set_title(label(f"The {name}'s return"), fontsize=10)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        figure.colorbar(image, ax=axes)
    return figure
