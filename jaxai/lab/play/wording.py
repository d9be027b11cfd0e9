"""What a game in a terminal says to its player."""

import collections
import textwrap
from collections.abc import Sequence

import numpy as np
from jaxtyping import Array, Bool, Float

from jaxai.core.agent import View
from jaxai.core.environment import Action, Environment
from jaxai.core.features import Feature, Features
from jaxai.core.traces.reasons import columns

Reason = tuple[tuple[str, tuple[str, ...]], Array]

_MOST_LISTED = 24
_MOST_HINTED = 12
_LEAST_GROUPED = 5
_WIDTH = 100


def welcome(env: Environment, seats: Sequence[int]) -> str:
    """Return the first line."""
    if env.num_players == 1:
        return f"{env.name}."
    return f"{env.name}. You are player {' and '.join(map(str, seats))}."


def picture(env: Environment, view: View) -> str:
    """Return the game's own picture, or if that could show hidden facts, the observation."""
    if not env.hidden_information:
        return env.draw(view.state)
    sharing = collections.Counter(feature.labels for feature in env.features)
    groups, lines = collections.defaultdict(list), []
    for feature, value in zip(env.features, np.asarray(view.observation).tolist(), strict=True):
        if feature.labels and sharing[feature.labels] >= _LEAST_GROUPED:  # such as cards' places
            groups[_text(feature, value)].append(feature.name)
        elif feature.labels or value or len(env.features) <= _MOST_LISTED:
            lines.append(f"{feature.name}: {_text(feature, value)}")
    lines[:0] = [f"{label}: {' '.join(names)}" for label, names in sorted(groups.items())]
    lines += ["Numbers that aren't listed are 0."] * (len(env.features) > _MOST_LISTED)
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="    ") for line in lines)


def _text(feature: Feature, value: float) -> str:
    known = feature.labels and value in range(len(feature.labels))
    return feature.labels[int(value)] if known else f"{value:.4g}"


def move(env: Environment, action: Action) -> str:
    """Return an action's name, or the controls' values."""
    if isinstance(env.actions, Features):
        return " ".join(f"{value:.4g}" for value in np.asarray(action).tolist())
    return env.actions[int(action)]


def moves(env: Environment, legal: Bool[Array, " actions"], *, briefly: bool) -> str:
    """Return what may be typed."""
    if isinstance(env.actions, Features):
        each = (f"{one.name} ({one.low:g} to {one.high:g})" for one in env.actions)
        return f"Type a number for each of: {', '.join(each)}."
    names = [env.actions[action] for action in np.flatnonzero(legal)]
    if briefly and len(names) > _MOST_LISTED:
        return f"There are {len(names)} legal moves. Type `moves` to list them."
    return textwrap.fill(f"Legal moves: {', '.join(names)}.", _WIDTH, break_on_hyphens=False)


def hint(
    env: Environment, action: Action, legal: Bool[Array, " actions"], reasons: Sequence[Reason]
) -> str:
    """Return the agent's move, a table of its numbers for each move, and its other reasons."""
    lines, table = [f"The agent would play {move(env, action)}."], {}
    for (name, labels), value in reasons:
        if labels == env.actions and value.ndim:
            if not np.isnan(value).all():  # as for a part that isn't acting
                table[name] = np.asarray(value, float)
            continue
        found = columns(name, np.asarray(value)[None], labels).items()
        shown = [(own, cell) for own, (cell,) in found if cell == cell and (cell or not value.ndim)]
        lines += [
            f"  {own}: {_cell(cell)}" for own, cell in shown[:_MOST_HINTED] if cell is not None
        ]
    if table:
        assert not isinstance(env.actions, Features)
        scores = np.nan_to_num(table.get("value", next(iter(table.values()))), nan=-np.inf)
        order = sorted(np.flatnonzero(legal), key=lambda n: (n != action, -scores[n]))
        rows = [["move", *table]]
        rows += [[env.actions[n], *(_cell(own[n]) for own in table.values())] for n in order]
        widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
        lines += ["".join(map(str.rjust, row, widths)) for row in rows[: 1 + _MOST_HINTED]]
    return "\n".join(lines)


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return (
        "-" if np.isnan(value) else f"{value:.0f}" if value == round(value, 0) else f"{value:.3f}"
    )


def result(
    env: Environment, seats: Sequence[int], returns: Float[np.ndarray, " players"], finished: bool
) -> str:
    """Return the last line."""
    ending = "The game is over." if finished else f"The game is cut off at {env.max_steps} moves."
    if env.num_players == 1:
        return f"{ending} Your return is {returns[0]:g}."
    own = np.isin(env.teams, [env.teams[seat] for seat in seats])
    totals = ", ".join(f"player {player} {total:+g}" for player, total in enumerate(returns))
    if finished and not own.all():
        lead = returns[own].max() - returns[~own].max()
        ending += " You win." if lead > 0 else " You lose." if lead < 0 else " It is a draw."
    return f"{ending} Returns: {totals}."
