"""A real-time world with two roles: a thief takes treasures, and guards hunt the thief."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.environment import Environment, Rewards
from jaxai.core.errors import require_count, require_within
from jaxai.core.execution import prng
from jaxai.core.features import Feature, Features
from jaxai.core.roles.role import Role
from jaxai.envs.worlds.walls import Walls

Each = Float[Array, " players"]
Guards = Float[Array, " guards"]
Number = Float[Array, ""]

MOST_GUARDS = 16

# The floor runs from -1 to 1 each way.
WALLS = Walls(
    *np.array(
        [
            [-0.45, 0.45, 0.5, -0.5],
            [0.5, -0.5, 0.45, -0.45],
            [0.22, 0.22, 0.06, 0.06],
            [0.06, 0.06, 0.22, 0.22],
        ],
        np.float32,
    )
)
REACH = 0.12  # how near is near enough to take a treasure, or to catch the thief
SPRINT = 1.5  # a sprint's speed, against a walk's
FEELER = 0.4  # how far ahead a wall is felt

_OUTER, _INNER = 0.9, 0.2  # the rings on which treasures lie, and guards start
_MOST_SPEED = 0.08  # so that even a sprint can't cross a wall in one step
_TINY = 1e-9
_SHARED = ("x", "y", "wall_x", "wall_y", "sees_rival", "rival_x", "rival_y")


class Floor(NamedTuple):
    """The players' places, with the thief first, and sums over the steps for `measure`."""

    x: Each
    y: Each
    treasure_x: Number
    treasure_y: Number
    last_known_x: Number
    last_known_y: Number
    sprinting: Bool[Array, ""]
    caught: Bool[Array, ""]
    treasures: Number
    pace: Number
    roaming: Number
    steps: Int[Array, ""]


class Heist(Environment):
    """Seat 0 is a thief, and the other seats are guards, on a square floor with four walls.

    The thief knows where the treasure is, and a new one appears when it is taken. The guards
    don't. Each sees the thief only nearby and past no wall, but they all hear a sprint or a
    theft, and share the last place at which they knew of the thief. The episode ends when a guard
    reaches the thief. The thief gains 1 for each unit of distance by which it nears a treasure,
    and 1 for taking it, and loses `penalty` if caught. Each guard gains what the thief loses.

    Attributes:
        guards: How many there are.
        thief_speed: How far the thief walks in a step. The floor is 2 across.
        guard_speed: How far a guard does.
        sight: How far anyone sees.
        penalty: What being caught costs the thief.
    """

    guards: int = 2
    thief_speed: float = 0.05
    guard_speed: float = 0.04
    sight: float = 0.9
    penalty: float = 2.0
    max_steps: int = 120

    actions = Features(Feature("move_x", -1, 1), Feature("move_y", -1, 1), Feature("sprint", 0, 1))
    features = Features(
        *(Feature(name, 0 if name == "sees_rival" else -1, 1) for name in _SHARED),
        *(Feature(f"{to}_{axis}", -1, 1) for to in ("treasure", "last_known") for axis in "xy"),
        *(Feature(f"partners_{axis}", -1, 1) for axis in "xy"),
    )
    simultaneous = True
    stochastic = True
    hidden_information = True

    def __post_init__(self) -> None:
        require_count("guards", self.guards, 1, MOST_GUARDS)
        require_count("max_steps", self.max_steps, 1)
        require_within("thief_speed", self.thief_speed, 0, _MOST_SPEED)
        require_within("guard_speed", self.guard_speed, 0, _MOST_SPEED)
        require_within("sight", self.sight, 0, 3)
        require_within("penalty", self.penalty, 0, 1e6)

    @property
    def num_players(self) -> int:
        return 1 + self.guards

    @property
    def roles(self) -> tuple[Role, ...]:
        clues = ("last_known_x", "last_known_y", "partners_x", "partners_y")
        return (
            Role("thief", 0, (*_SHARED, "treasure_x", "treasure_y")),
            Role("guard", range(1, self.num_players), (*_SHARED, *clues), ("move_x", "move_y")),
        )

    def init(self, key: PRNGKeyArray) -> Floor:
        turns, zero = prng.uniform(key, jnp.arange(3)), jnp.float32(0)
        thief = _on_ring(turns[0], _OUTER)
        guards = _on_ring(turns[1] + jnp.arange(self.guards) / self.guards, _INNER)
        x, y = (jnp.append(own, others) for own, others in zip(thief, guards, strict=True))
        treasure = _on_ring(turns[0] + 0.15 + 0.7 * turns[2], _OUTER)
        return Floor(
            x, y, *treasure, zero, zero, zero > 0, zero > 0, zero, zero, zero, jnp.int32(0)
        )

    def transition(self, state: Floor, action: Array, key: Any) -> tuple[Floor, Rewards]:
        is_thief, sprinting = np.arange(self.num_players) == 0, action[0, 2] > 0.5
        running = self.thief_speed * jnp.where(sprinting, SPRINT, 1)
        stride = jnp.where(is_thief, running, self.guard_speed)
        stride /= jnp.maximum(_length(action[:, 0], action[:, 1]), 1)
        dx, dy = WALLS.slide(state.x, state.y, stride * action[:, 0], stride * action[:, 1])
        x, y = jnp.clip(state.x + dx, -1, 1), jnp.clip(state.y + dy, -1, 1)

        before = _length(state.treasure_x - state.x[0], state.treasure_y - state.y[0])
        left = _length(state.treasure_x - x[0], state.treasure_y - y[0])
        gaps, seen = self._sightings(x, y)
        taken, caught = left < REACH, (seen & (gaps < REACH)).any()
        known = seen.any() | sprinting | taken
        new_x, new_y = _on_ring(prng.uniform(key), _OUTER)
        pace = _length(x - state.x, y - state.y)[1:].mean() / (self.guard_speed + _TINY)
        after = Floor(
            *(x, y, jnp.where(taken, new_x, state.treasure_x)),
            jnp.where(taken, new_y, state.treasure_y),
            jnp.where(known, x[0], state.last_known_x),
            jnp.where(known, y[0], state.last_known_y),
            *(sprinting, caught, state.treasures + taken, state.pace + jnp.minimum(pace, 1)),
            state.roaming + jnp.maximum(abs(x), abs(y))[1:].mean(),
            state.steps + 1,
        )
        gain = before - left + taken - self.penalty * caught
        return after, jnp.where(is_thief, gain, -gain)

    def _sightings(self, x: Each, y: Each) -> tuple[Guards, Bool[Array, " guards"]]:
        """Return each guard's distance from the thief, and whether the two see each other."""
        gaps = _length(x[1:] - x[0], y[1:] - y[0])
        return gaps, (gaps < self.sight) & ~WALLS.block(x[0], y[0], x[1:], y[1:])

    def done(self, state: Floor) -> Bool[Array, ""]:
        return state.caught | (state.steps >= self.max_steps)

    def observe(self, state: Floor) -> Float[Array, "players 13"]:
        """Return places and directions. A feature that isn't a player's role's is 0."""
        x, y, is_thief = state.x, state.y, np.arange(self.num_players) == 0
        gaps, seen = self._sightings(x, y)
        nearest = jnp.where(seen, gaps, jnp.inf).argmin() == np.arange(self.guards)
        sees = jnp.append(seen.any(), seen)
        values = {"x": x, "y": y, "sees_rival": sees}

        def direction(name: str, to_x: Array, to_y: Array, scale: Any) -> None:
            length = _length(to_x - x, to_y - y)
            values[f"{name}_x"] = jnp.clip(scale * (to_x - x) / length, -1, 1)
            values[f"{name}_y"] = jnp.clip(scale * (to_y - y) / length, -1, 1)

        to_x, to_y = (jnp.where(is_thief, (nearest * own[1:]).sum(), own[0]) for own in (x, y))
        nearness = 1 - _length(to_x - x, to_y - y) / (2 * self.sight + _TINY)
        direction("rival", to_x, to_y, jnp.where(sees, nearness, 0))
        direction("treasure", state.treasure_x, state.treasure_y, is_thief)
        direction("last_known", state.last_known_x, state.last_known_y, ~is_thief)
        for axis, own in (("x", x), ("y", y)):
            others = (own[1:].sum() - self.guards * own) / max(self.guards - 1, 1)
            values[f"partners_{axis}"] = jnp.where(is_thief, 0, jnp.clip(others / 2, -1, 1))
        values["wall_x"] = WALLS.reach(x, y, -FEELER, 0.0) - WALLS.reach(x, y, FEELER, 0.0)
        values["wall_y"] = WALLS.reach(x, y, 0.0, -FEELER) - WALLS.reach(x, y, 0.0, FEELER)
        return self.features.pack(values)

    def measure(self, state: Floor) -> dict[str, Array]:
        """Return how it ended, and the guards' style.

        `pace` is their mean speed, as a share of their top speed. `roaming` is their mean place,
        from 0 at the centre to 1 at the edge.
        """
        steps = jnp.maximum(state.steps, 1)
        style = {"pace": state.pace / steps, "roaming": state.roaming / steps}
        return {"caught": state.caught, "treasures": state.treasures} | style

    def draw(self, state: Floor) -> str:
        doing = "is caught" if state.caught else "sprints" if state.sprinting else "walks"
        return f"The thief {doing}, with {state.treasures:.0f} treasure(s)"

    def paint(self, state: Floor, axes: Any) -> None:
        """Draw the thief in orange, the guards in blue, and each line of sight between them."""
        state = jax.device_get(state)
        x, y = state.x, state.y
        axes.fill([-1, 1, 1, -1], [-1, -1, 1, 1], color="#f1efe9", edgecolor="#4a4f5a")
        WALLS.paint(axes, "#4a4f5a")
        for guard in 1 + np.flatnonzero(self._sightings(x, y)[1]):
            axes.plot(x[[0, guard]], y[[0, guard]], ":", color="#0072b2", linewidth=1)
        axes.plot(state.treasure_x, state.treasure_y, "*", color="#e6b400", markersize=14)
        axes.plot(state.last_known_x, state.last_known_y, "x", color="#8a8f98")
        axes.plot(x[1:], y[1:], "s", color="#0072b2", markersize=8, zorder=3)
        axes.plot(x[0], y[0], "o", color="#d55e00", markersize=8, zorder=4)
        axes.set_title(self.draw(state), fontsize=8)
        axes.set(xlim=(-1.06, 1.06), ylim=(-1.06, 1.06), aspect="equal")


def _length(x: Array, y: Array) -> Array:
    return jnp.sqrt(x * x + y * y + _TINY)


def _on_ring(turns: Array, radius: float) -> tuple[Array, Array]:
    return radius * jnp.cos(2 * jnp.pi * turns), radius * jnp.sin(2 * jnp.pi * turns)
