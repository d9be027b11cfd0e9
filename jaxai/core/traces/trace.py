"""A batch of episodes' decisions, as arrays and as a table."""

import collections
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxai.core.component import Component
from jaxai.core.errors import InputError, require_count
from jaxai.core.features import Features
from jaxai.core.traces.reasons import columns

if TYPE_CHECKING:
    import pandas as pd

# For each name, its columns. A reason that is a vector has several.
Groups = dict[str, dict[str, np.ndarray]]


class Decisions(Component):
    """One agent's decisions. Where players act at once it has all its seats, and else one.

    Attributes:
        made: Whether the agent acted at that step. Other entries mean nothing.
        player: The player that it acted for.
        observation: What it saw.
        action: What was played.
        reward: What the player was paid from then until its next decision.
        reasons: What `explain_action` gave, in order.
        names: Each reason's name and labels.
        written: If the game has a notation, each action's place in `Trace.moves`, or -1.
    """

    made: Bool[Array, "episodes steps seats"]
    player: Int[Array, "episodes steps seats"]
    observation: Float[Array, "episodes steps seats features"]
    action: Array
    reward: Float[Array, "episodes steps seats"]
    reasons: tuple[Array, ...]
    names: tuple[tuple[str, tuple[str, ...]], ...] = ()
    written: Int[Array, "episodes steps seats actions"] | None = None


class Trace(Component):
    """What each agent saw and why it acted, from `rollout(..., trace=True)`. See `frame`."""

    features: Features
    actions: tuple[str, ...] | Features
    agents: tuple[Decisions, ...]
    moves: tuple[str, ...] = ()

    def frame(self, episode: int | None = None) -> "pd.DataFrame":
        """Return a DataFrame with a row for each decision, in all episodes or in one.

        Its columns are `episode`, `step`, `player`, the features, the `action` or the controls,
        the `reward` until the player's next decision, and the agent's reasons. A name that is taken
        gets its kind after it, as in `step (feature)`. In pgx's chess and Go, a last column `move`
        has the action as players write it.
        """
        import pandas as pd

        tables = []
        for parts in self._grouped(episode):
            named = {(kind, n): c for kind, groups in parts.items() for n, c in _flat(groups)}
            tables.append(
                pd.DataFrame(dict(enumerate(named.values()))).set_axis(list(named), axis=1)
            )
        whole = pd.concat(tables, ignore_index=True)
        taken: collections.Counter[str] = collections.Counter()
        names = []
        for kind, name in whole.columns:
            names.append(f"{name} ({kind})" if taken[name] or _is_ours(kind, name) else name)
            taken[names[-1]] += 1
        order = ["episode", "step", "player"]
        return whole.set_axis(names, axis=1).sort_values(order, ignore_index=True)

    def _grouped(self, episode: int | None) -> list[dict[str, Groups]]:
        """Return each agent's columns, by their kind and then by their reason."""
        return [self._columns(own, rows) for own, rows in self._made(episode)]

    def _move_names(self, episode: int) -> list[np.ndarray | None]:
        """Return for each agent any written names, by decision and then by action."""
        return [
            None if own.written is None else self._written(own.written[rows], self.actions)
            for own, rows in self._made(episode)
        ]

    def _written(self, places: np.ndarray, otherwise: Any) -> np.ndarray:
        return np.where(places >= 0, np.array(self.moves, object)[places], otherwise)

    def _made(self, episode: int | None) -> list[tuple[Any, tuple[np.ndarray, ...]]]:
        """Return each agent's decisions on the host, with the indices of those that it made."""
        found = []
        for own in jax.device_get(self.agents):
            if own.made.ndim != 3:
                raise InputError("Give a whole rollout's trace. For one episode, use frame(index).")
            made = own.made
            if episode is not None:
                require_count("episode", episode, -len(made), len(made) - 1)
                made = made & (np.arange(len(made)) == episode % len(made))[:, None, None]
            found.append((own, np.nonzero(made)))
        return found

    def _columns(self, own: Any, rows: tuple[np.ndarray, ...]) -> dict[str, Groups]:
        def by_feature(features: Features, values: Any) -> Groups:
            each = zip(features, values[rows].T, strict=True)
            return {one.name: columns(one.name, column, one.labels) for one, column in each}

        place = {"episode": rows[0], "step": rows[1], "player": own.player[rows]}
        if isinstance(self.actions, Features):
            played = {"control": by_feature(self.actions, own.action)}
        else:
            played = {"played": {"action": columns("action", own.action[rows], self.actions)}}
        written = {}
        if own.written is not None:
            places = own.written[(*rows, own.action[rows])]
            moves = self._written(places, played["played"]["action"]["action"])
            written = {"written": {"move": {"move": moves}}}
        reasons = zip(own.names, own.reasons, strict=True)
        return {
            "place": {"place": place},
            "feature": by_feature(self.features, own.observation),
            **played,
            "paid": {"reward": {"reward": own.reward[rows]}},
            "reason": {name: columns(name, one[rows], labels) for (name, labels), one in reasons},
            **written,
        }


def _flat(groups: Groups) -> list[tuple[str, np.ndarray]]:
    return [pair for group in groups.values() for pair in group.items()]


def _is_ours(kind: str, name: str) -> bool:
    """Return whether a game's name is one of the columns that follow the features."""
    return kind in ("feature", "control") and name in ("action", "reward")
