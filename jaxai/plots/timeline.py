"""A trace as strips along time, to go under a replay."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgba_array

from jaxai.core.traces.trace import Trace
from jaxai.plots.style import COLOURS, GREY, pixels_url

_MOST_PLAYERS = 2
_MOST_STRIPS = 12  # for one player
_MOST_COLUMNS = 1000
_LINE_PIXELS = 20


@dataclasses.dataclass(frozen=True)
class Strip:
    """One action, control or reason over an episode.

    Attributes:
        player: Whose it is.
        player_name: What that player is called.
        name: What it shows.
        image: A picture with time running across.
        height: How tall it is shown, in pixels.
        texts: Its value in each frame of the replay.
        key: For a choice, each label's colour.
    """

    player: int
    player_name: str
    name: str
    image: str
    height: int
    texts: tuple[str, ...]
    key: tuple[tuple[str, str], ...] = ()


def strips_of(
    trace: Trace, episode: int, frames: np.ndarray, names: Sequence[str], players: Sequence[int]
) -> Iterator[Strip]:
    """Yield the strips of some players, or by default of both, or of each agent's first."""
    agents, written = trace._grouped(episode), trace._move_names(episode)
    seats = [np.unique(own["place"]["place"]["player"]).tolist() for own in agents]
    firsts = range(2) if len(names) == 2 else [own[0] for own in seats if own][:_MOST_PLAYERS]
    columns = np.linspace(0, frames[-1] - 1, min(frames[-1], _MOST_COLUMNS)).round()
    for player in players or firsts:
        for own, moves, held in zip(agents, written, seats, strict=True):
            if player not in held:
                continue
            rows = np.flatnonzero(own["place"]["place"]["player"] == player)
            steps = own["place"]["place"]["step"][rows]
            # A decision stands until the player's next. A frame follows the step before it.
            drawn, told = (np.searchsorted(steps, at, "right") - 1 for at in (columns, frames - 1))
            played = own.get("written") or own.get("played") or own.get("control", {})
            groups = [*played.items(), *own["reason"].items()]
            for name, group in groups[:_MOST_STRIPS]:
                values = {label: column[rows] for label, column in group.items()}
                if moves is not None and list(group) == [f"{name} {a}" for a in trace.actions]:
                    strip = _vector(moves[rows][told], values, drawn, told)
                else:
                    strip = _strip(name, values, drawn, told)
                yield Strip(player, names[player], name, *strip)


def _strip(name: str, group: dict[str, np.ndarray], drawn: np.ndarray, told: np.ndarray) -> Any:
    """Return a picture, its height, texts and a key. An index of -1 is before any decision."""
    if name not in group:
        return _vector(
            [[label[len(name) + 1 :] for label in group]] * len(told), group, drawn, told
        )
    if group[name].dtype == object:
        return _choice(np.array([*group[name], None]), drawn, told)
    values = np.append(group[name].astype(float), np.nan)
    filled = np.linspace(1, 0, _LINE_PIXELS)[:, None] <= _scaled(values[drawn])
    pixels = np.where(filled[..., None], to_rgba_array(GREY), 0)
    texts = tuple("" if np.isnan(value) else f"{value:.4g}" for value in values[told])
    return pixels_url(pixels), _LINE_PIXELS, texts


def _choice(values: np.ndarray, drawn: np.ndarray, told: np.ndarray) -> Any:
    labels = [label for label in dict.fromkeys(values) if label is not None]
    colours = {label: COLOURS[place % len(COLOURS)] for place, label in enumerate(labels)}
    pixels = to_rgba_array([colours.get(label, "none") for label in values[drawn]])
    key = [(label, to_hex(colour)) for label, colour in colours.items()]
    texts = tuple(label or "" for label in values[told])
    return pixels_url(pixels[None]), 12, texts, tuple(key) if len(key) <= len(COLOURS) else ()


def _vector(labels: Any, group: Any, drawn: np.ndarray, told: np.ndarray) -> Any:
    """Give each entry a line of its own, darker where it is higher. Each frame has its labels."""
    values = np.array([np.append(column.astype(float), np.nan) for column in group.values()])

    def highest(own: Sequence[str], column: np.ndarray) -> str:
        if np.isnan(column).all():
            return ""
        return f"{own[int(np.nanargmax(column))]}: {np.nanmax(column):.3g}"

    pixels = colormaps["Blues"](_scaled(values[:_MOST_COLUMNS, drawn]))
    texts = tuple(map(highest, labels, values[:, told].T))
    return pixels_url(pixels), min(5 * len(group), 60), texts


def _scaled(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    low, high = known.min(initial=0), known.max(initial=0)
    return (values - low) / (high - low or 1)
