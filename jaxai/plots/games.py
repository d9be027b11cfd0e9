"""Pictures of one state, and replays of an episode."""

import dataclasses
from collections.abc import Iterable, Sequence

import jax
import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from jaxai.core.environment import Environment, State
from jaxai.core.errors import InputError, require_count
from jaxai.core.features import Features
from jaxai.core.notation import move_names
from jaxai.core.rollout import Episodes
from jaxai.plots.style import canvas, data_url
from jaxai.plots.timeline import Strip, strips_of

_MOST_FRAMES = 80
_MOST_LISTED = 4
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("jaxai.plots", "."), autoescape=True)


@dataclasses.dataclass(frozen=True)
class Replay:
    """An episode as pictures with captions. A notebook shows it with a slider."""

    images: tuple[str, ...] = dataclasses.field(repr=False)
    captions: tuple[str, ...]
    _: dataclasses.KW_ONLY
    strips: tuple[Strip, ...] = dataclasses.field(default=(), repr=False)

    def html(self) -> str:
        """Return a self-contained piece of a web page."""
        return _TEMPLATES.get_template("replay.html").render(replay=self)

    _repr_html_ = html


def state(env: Environment, state: State) -> Figure:
    """Return a picture of one state, as `env.paint` draws it."""
    figure, axes = canvas(4.2, 3.6)
    axes.set_axis_off()
    env.paint(state, axes)
    return figure


def replay(
    env: Environment,
    episodes: Episodes,
    index: int = 0,
    *,
    names: Sequence[str] | None = None,
    players: int | Sequence[int] | None = None,
) -> Replay:
    """Return a replay of one episode of `jaxai.rollout(..., record=True)`.

    `names` are the players' names. A long episode is shown in 80 evenly spaced frames. After
    `trace=True`, a timeline shows the actions and reasons of some `players`, by default one or two.
    """
    if episodes.steps is None:
        raise InputError("These episodes have no steps. Call rollout with record=True.")
    one = jax.tree.map(lambda leaf: np.asarray(leaf)[index], episodes)
    names = names or [f"Player {player}" for player in range(env.num_players)]
    length = int(one.lengths)

    def caption(step: int) -> str:
        text = f"Step {step}" if step else "Start"
        if step and not env.simultaneous and not isinstance(env.actions, Features):
            player, action = one.steps.player[step - 1], one.steps.action[step - 1]
            move = move_names(env, state_after(one, step - 1))[action]
            text += f": {names[player]} plays {move}"
        if step == length:
            text += f". {'Over' if one.finished else 'Cut off'}: {_totals(names, one.returns)}"
        return text

    steps = np.linspace(0, length, min(length + 1, _MOST_FRAMES)).round().astype(int)
    shown = replay_of(env, [state_after(one, step) for step in steps], map(caption, steps))
    if episodes.trace is None or not length:
        return shown
    chosen = [] if players is None else np.atleast_1d(players).tolist()
    for player in chosen:
        require_count("A player", player, 0, env.num_players - 1)
    strips = strips_of(episodes.trace, index, steps, names, chosen)
    return dataclasses.replace(shown, strips=tuple(strips))


def state_after(episode: Episodes, step: int) -> State:
    """Return the state after so many steps of one recorded episode."""
    assert episode.steps is not None
    if step == episode.lengths:
        return episode.final_states
    return jax.tree.map(lambda leaf: leaf[step], episode.steps.state)


def replay_of(env: Environment, states: Iterable[State], captions: Iterable[str]) -> Replay:
    """Return a replay of some states. One figure with a fixed layout is reused, for speed."""
    figure = Figure(figsize=(4.2, 3.4))
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.9))

    def image(state: State) -> str:
        axes.clear()
        axes.set_axis_off()
        env.paint(jax.device_put(state), axes)
        return data_url(figure, "png")

    # Finding a place for the title would take most of a frame's time.
    with mpl.rc_context({"axes.titley": 1.0}):
        return Replay(tuple(map(image, states)), tuple(captions))


def _totals(names: Sequence[str], returns: np.ndarray) -> str:
    """List the players' returns, or in a crowd, the mean of each name or of all."""
    if len(names) <= _MOST_LISTED:
        return ", ".join(f"{name} {total:+g}" for name, total in zip(names, returns, strict=True))
    groups = np.array(names if len(set(names)) <= _MOST_LISTED else ["players"] * len(names))
    means = {name: returns[groups == name].mean() for name in groups}
    return ", ".join(f"{name} {mean:+.4g} on average" for name, mean in means.items())
