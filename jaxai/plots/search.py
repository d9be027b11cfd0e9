"""Pictures of how a search reached its choice."""

import heapq
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.ticker import MaxNLocator, PercentFormatter

from jaxai.core.environment import Environment
from jaxai.plots.style import COLOURS, GREY, LOSS_TO_WIN, Figure, canvas, label
from jaxai.search import Tree

_MOST_NODES = 1500
_LEAST_LABELLED_SHARE = 0.025
_MOST_LABELS, _LETTERS_ACROSS = 24, 80
_MOST_LINES = len(COLOURS)


def search_tree(env: Environment, tree: Tree | Mapping[str, Tree]) -> Figure:
    """Return a picture of one tree from a search with `keep_tree=True`, or of several by name.

    A node's size shows its share of the search, and its colour the mean return of the move into
    it, for the player who made that move. A large tree is cut to its 1,500 largest nodes. With
    transpositions, each node is drawn once, under its most visited edge.
    """
    trees = jax.device_get(list(tree.values()) if isinstance(tree, Mapping) else [tree])
    names = [f"{label(name)}: " for name in tree] if isinstance(tree, Mapping) else [""]
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    panels = figure.subplots(1, len(trees), sharey=True, squeeze=False)[0]
    tried = np.concatenate([one.values[one.visits > 0] for one in trees])
    tried = tried if len(tried) else np.zeros(1)
    # Wins and losses get opposite colours. Returns of one sign, such as costs, get one scale.
    colours: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(tried.min(), tried.max())}
    if tried.min() < 0 < tried.max() or env.num_players > 1:
        colours = {"cmap": LOSS_TO_WIN, "norm": CenteredNorm(halfrange=max(abs(tried).max(), 1e-6))}
    for axes, name, one in zip(panels, names, trees, strict=True):
        dots = _draw_tree(axes, env, _spanning_tree(one) if _is_graph(one) else one, colours)
        note = ", each under its most visited edge" * _is_graph(one)
        axes.set_title(f"{name}{one.size:,} nodes{note}")
    panels[0].set_ylabel("Moves ahead")
    panels[0].invert_yaxis()
    who = "the player who moved" if trees[0].payoffs is None else "player 0"
    figure.colorbar(dots, ax=panels, label=f"Mean return for {who}", shrink=0.8)
    return figure


def _is_graph(tree: Tree) -> bool:
    return bool((tree.children[: tree.size] >= 0).sum() >= tree.size)


def _spanning_tree(graph: Tree) -> Tree:
    """Take the most visited edge to a new node in turn, and number the nodes in that order."""
    rows: dict[int, int] = {}
    edges, waiting = [], [(0, Tree.ROOT, Tree.NONE, Tree.NONE)]
    while waiting:
        _, node, *edge = heapq.heappop(waiting)
        if node not in rows:
            rows[node] = len(rows)
            edges.append(edge)
            for action in np.flatnonzero(graph.children[node] >= 0).tolist():
                visits, child = int(graph.visits[node, action]), int(graph.children[node, action])
                heapq.heappush(waiting, (-visits, child, rows[node], action))
    order, (parent, action) = np.array(list(rows)), np.array(edges).T
    tables = {"visits": graph.visits, "values": graph.values, "states": graph.states}
    return graph.replace(parent=parent, action=action, **jax.tree.map(lambda t: t[order], tables))


def _draw_tree(axes: Axes, env: Environment, tree: Tree, colours: dict[str, Any]) -> Any:
    depths = tree.depths()
    parent, action = np.asarray(tree.parent)[: len(depths)], np.asarray(tree.action)[: len(depths)]
    share, value = _shares(tree, parent, action), np.array(tree.values)[parent, action]
    value[Tree.ROOT] = tree.values[Tree.ROOT, tree.visits[Tree.ROOT].argmax()]
    # A stable sort keeps a parent before its child, which has no larger a share.
    shown = np.sort(np.argsort(-share, kind="stable")[:_MOST_NODES])
    points, below = np.stack([_positions(tree, shown.tolist()), depths], 1), shown[1:]
    segments = np.stack([points[parent[below]], points[below]], 1)
    widths = 0.25 + 5 * share[below]
    axes.add_collection(LineCollection(list(segments), linewidths=widths, colors=GREY, zorder=1))
    (x, y), sizes = points[shown].T, 5 + 420 * share[shown]
    dots = axes.scatter(x, y, sizes, value[shown], edgecolors="#444444", linewidths=0.3, **colours)
    # An action with several outcomes is named once, at the largest.
    largest = {(parent[n], action[n]): n for n in below[np.argsort(share[below], kind="stable")]}
    large = [node for node in largest.values() if share[node] >= _LEAST_LABELLED_SHARE]
    letter = np.ptp(x) / _LETTERS_ACROSS
    taken: list[tuple[float, float, float]] = []
    for node in sorted(large, key=lambda node: -share[node])[:_MOST_LABELS]:
        offset = (3 + 10 * share[node] ** 0.5, 3)
        text = label(tree.names(env, parent[node])[action[node]])
        left, depth = points[node]
        right = left + letter * len(text)
        if not any(depth == level and left < end and start < right for level, start, end in taken):
            taken.append((depth, left, right))
            axes.annotate(text, points[node], xytext=offset, textcoords="offset points", fontsize=9)
    axes.set_xticks([])
    axes.margins(y=0.08)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    return dots


def _shares(tree: Tree, parent: np.ndarray, action: np.ndarray) -> Float[np.ndarray, " nodes"]:
    """Split a node's share among its actions by their visits, and those among their outcomes."""
    visits = np.asarray(tree.visits)[: len(parent)]
    weights, edge = visits.sum(1) + 1.0, parent[1:] * visits.shape[1] + action[1:]
    of_parent = visits[parent, action] / np.maximum(weights[parent] - 1, 1)
    of_parent[1:] *= weights[1:] / np.bincount(edge, weights[1:])[edge]
    shares = np.ones(len(parent))
    for node in range(1, len(parent)):
        shares[node] = shares[parent[node]] * of_parent[node]
    return shares


def _positions(tree: Tree, shown: list[int]) -> Float[np.ndarray, " nodes"]:
    """Give each leaf a column, and centre each other node over its leaves."""
    parent, action = np.asarray(tree.parent), np.asarray(tree.action)
    leaves, left = np.zeros(int(tree.size)), np.zeros(int(tree.size))
    for node in reversed(shown[1:]):
        leaves[node] = max(leaves[node], 1)
        leaves[parent[node]] += leaves[node]
    taken = np.zeros_like(leaves)
    for node in sorted(shown[1:], key=lambda node: (parent[node], action[node])):
        left[node] = left[parent[node]] + taken[parent[node]]
        taken[parent[node]] += leaves[node]
    return left + leaves / 2


def running_values(env: Environment, samples: Float[np.ndarray, "worlds actions"]) -> Figure:
    """Return each action's mean as `search.hindsight` samples more worlds, for the best seven.

    `samples` is one state's `SearchResult.samples`. If all are 1 or -1, it shows win rates.
    """
    samples = np.asarray(samples)
    known = ~np.isnan(samples)
    rates = np.isin(samples[known], (-1, 1)).all()
    totals = np.where(known, samples > 0 if rates else samples, 0).cumsum(0)
    means = totals / np.where(known.cumsum(0) > 0, known.cumsum(0), np.nan)
    shown = [action for action in np.argsort(-means[-1]) if known[:, action].any()][:_MOST_LINES]
    figure, axes = canvas()
    lines = []
    for rank, action in enumerate(shown):
        # Equal actions have equal lines, so each is drawn thinner than the one beneath it.
        width, worlds = 1.2 + 0.8 * (len(shown) - 1 - rank), np.arange(1, len(means) + 1)
        lines += axes.plot(worlds, means[:, action], color=COLOURS[rank], linewidth=width)
    axes.set(xlabel="Worlds sampled", ylabel="Win rate" if rates else "Mean return")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if rates:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    names = [label(str(list(env.actions)[action])) for action in shown]
    figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure
