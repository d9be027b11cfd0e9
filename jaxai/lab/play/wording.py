"""What a game in a terminal says to its player."""

import collections
import textwrap
from collections.abc import Sequence

import numpy as np
from jaxtyping import Array, Float

from jaxai.core import notation
from jaxai.core.agent import View
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import quote
from jaxai.core.features import Feature, Features
from jaxai.core.traces.reasons import columns
from jaxai.envs.cards.bridge import Bridge
from jaxai.envs.cards.poker import KuhnPoker, LeducPoker

Reason = tuple[tuple[str, tuple[str, ...]], Array]

_MOST_LISTED = 24
_MOST_HINTED = 12
_LEAST_GROUPED = 5
_WIDTH = 100
_WITH_PUBLIC_MOVES = (Bridge, KuhnPoker, LeducPoker)  # a subclass may have other rules


def welcome(env: Environment, seats: Sequence[int]) -> str:
    """Return the first line."""
    if env.num_players == 1:
        return f"{env.name}.{_advice(env)}"
    return f"{env.name}. You are player {' and '.join(map(str, seats))}.{_advice(env)}"


def _advice(env: Environment) -> str:
    return f" {found.advice}" if (found := notation.notation_of(env)) else ""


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


def move(env: Environment, state: State, action: Action) -> str:
    """Return an action's written name, or the controls' values."""
    if isinstance(env.actions, Features):
        return " ".join(f"{value:.4g}" for value in np.asarray(action).tolist())
    return notation.move_names(env, state)[int(action)]


def played(env: Environment, view: View, action: Action) -> str:
    """Return what another player did. Where facts are hidden, a move may be one of them."""
    public = getattr(env, "public_moves", type(env) in _WITH_PUBLIC_MOVES) is True
    if env.hidden_information and not public:
        return f"Player {view.player} moves."
    return f"Player {view.player} plays {move(env, view.state, action)}."


def refusal(env: Environment, view: View, text: str, *, is_move: bool) -> str:
    """Return why a typed move isn't taken, and what would be."""
    fault = "is illegal here" if is_move else "isn't a move"
    return f"{quote(text)} {fault}.{_advice(env)} {moves(env, view, briefly=True)}"


def moves(env: Environment, view: View, *, briefly: bool) -> str:
    """Return what may be typed."""
    if isinstance(env.actions, Features):
        each = (f"{one.name} ({one.low:g} to {one.high:g})" for one in env.actions)
        return f"Type a number for each of: {', '.join(each)}."
    written = notation.move_names(env, view.state)
    names = [written[action] for action in np.flatnonzero(view.legal)]
    if briefly and len(names) > _MOST_LISTED:
        return f"There are {len(names)} legal moves. Type `moves` to list them."
    return textwrap.fill(f"Legal moves: {', '.join(names)}.", _WIDTH, break_on_hyphens=False)


def hint(env: Environment, view: View, action: Action, reasons: Sequence[Reason]) -> str:
    """Return the agent's move, a table of its numbers for each move, and its other reasons."""
    lines, table = [f"The agent would play {move(env, view.state, action)}."], {}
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
        names = notation.move_names(env, view.state)
        scores = np.nan_to_num(table.get("value", next(iter(table.values()))), nan=-np.inf)
        order = sorted(np.flatnonzero(view.legal), key=lambda n: (n != action, -scores[n]))
        rows = [["move", *table]]
        rows += [[names[n], *(_cell(own[n]) for own in table.values())] for n in order]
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
