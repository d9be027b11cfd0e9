"""A shooter after Space Fist, in which many enemies hunt one ship."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.environment import Environment, Rewards
from jaxai.core.errors import require_count, require_within
from jaxai.core.execution import loops, prng
from jaxai.core.features import Feature, Features
from jaxai.envs.worlds.walls import Walls

Each = Float[Array, " enemies"]
Number = Float[Array, ""]

MOST_ENEMIES, MOST_WALLS = 1_000_000, 32

STEP_SECONDS = 0.05
HALF_SCREEN = (960.0, 540.0)
TOP_SPEED, FULL_HEALTH, FARTHEST, MOST_RECENT_SHOTS = 20.0, 100.0, 1000.0, 60.0
TOP_FIRE_RATE = 4.0  # shots a second
LASER_SPEED = 60.0
ARRIVAL, LEFT_BEHIND = 900.0, 1200.0  # distances from the ship

# Walls repeat at twice this distance, which is too far for one to appear on top of an enemy.
_WALLS_WRAP, _NEAREST_WALL, _WALL_HALVES = 1400.0, 300.0, (160.0, 40.0)
# At the top rate a gun reuses a slot after a second, by when that laser has left the screen.
_SLOTS = 4
_NOWHERE = 1e6
_RECENT_SECONDS = MOST_RECENT_SHOTS / TOP_FIRE_RATE
_WORST_AIM, _VEER, _THROTTLE, _SETTLING = 0.2, 0.15, 0.8, 0.02
_TINY = 1e-6


class Lasers(NamedTuple):
    """Places and velocities. A laser that isn't in flight lies far away."""

    x: Float[Array, " slots *guns"]
    y: Float[Array, " slots *guns"]
    dx: Float[Array, " slots *guns"]
    dy: Float[Array, " slots *guns"]


class Gun(NamedTuple):
    """It fires each time its charge reaches 1."""

    charge: Float[Array, " *guns"]
    shots: Int[Array, " *guns"]
    lasers: Lasers


class Ship(NamedTuple):
    """The player's ship. `cruise`, `fire_rate` and `aim_error` are its pilot's habits."""

    heading_x: Number
    heading_y: Number
    speed: Number
    health: Number
    gun: Gun
    recent_shots: Number
    hits: Number
    cruise: Number
    fire_rate: Number
    aim_error: Number


class Battle(NamedTuple):
    """The world, with the ship at the origin. `retreat` is an enemy's last thrust away from it."""

    x: Each
    y: Each
    guns: Gun
    retreat: Each
    firing: Bool[Array, " enemies"]
    losses: Each
    ship: Ship
    steps: Int[Array, ""]
    walls: Walls | None = None


class SpaceFist(Environment):
    """The players are the enemies of one ship, which a pilot with random habits flies.

    A step is 50 ms, and the screen follows the ship. An enemy thrusts along its line of sight to
    the ship (`approach`) and across it (`strafe`). It fires along that line, `fire_rate` times a
    second, but only while it is on the screen. The pilot wanders, and fires at the nearest enemy
    on the screen. An enemy that is shot, rams the ship or is left behind warps in again. Its
    reward is the damage that it deals, less its losses. The episode ends with the ship.

    Attributes:
        enemies: How many there are.
        enemy_speed: How far an enemy flies in a step at full thrust. The ship's most is 20.
        radius: The radius of the ship and of an enemy.
        laser_damage: What a laser takes of the ship's 100 health.
        ram_damage: What a collision takes. It destroys the enemy.
        loss: What being destroyed costs an enemy.
        walls: How many walls float about. They stop ships and lasers, and an enemy behind one
            isn't `visible`, so it can neither fire nor be aimed at.
    """

    enemies: int = 16
    enemy_speed: float = 12.0
    radius: float = 30.0
    laser_damage: float = 1.0
    ram_damage: float = 5.0
    loss: float = 1.0
    max_steps: int = 600
    walls: int = dataclasses.field(default=0, kw_only=True)

    actions = Features(
        Feature("approach", -1, 1), Feature("strafe", -1, 1), Feature("fire_rate", 0, TOP_FIRE_RATE)
    )
    features = Features(
        Feature("speed", 0, TOP_SPEED),
        Feature("health", 0, FULL_HEALTH),
        Feature("trigger_happiness", 0, MOST_RECENT_SHOTS),
        Feature("accuracy", 0, 1),
        Feature("distance", 0, FARTHEST),
        Feature("visible", 0, 1),
    )
    simultaneous = True
    stochastic = True

    def __post_init__(self) -> None:
        require_count("enemies", self.enemies, 1, MOST_ENEMIES)
        require_count("walls", self.walls, 0, MOST_WALLS)
        require_count("max_steps", self.max_steps, 1)
        require_within("enemy_speed", self.enemy_speed, 0, TOP_SPEED)
        require_within("radius", self.radius, TOP_SPEED, HALF_SCREEN[1] / 2)
        for name in ("laser_damage", "ram_damage", "loss"):
            require_within(name, getattr(self, name), 0, 1e6)

    @property
    def num_players(self) -> int:
        return self.enemies

    def init(self, key: PRNGKeyArray) -> Battle:
        bearing, cruise, rate, aim = prng.uniform(prng.subkey(key, 0), jnp.arange(4))
        bearing, cruise, zero = 2 * jnp.pi * bearing, cruise * TOP_SPEED, jnp.float32(0)
        ship = Ship(
            *(jnp.cos(bearing), jnp.sin(bearing), cruise, zero + FULL_HEALTH, _idle_gun(zero)),
            *(zero, zero, cruise, rate * TOP_FIRE_RATE, aim * _WORST_AIM),
        )
        zeros = jnp.zeros(self.enemies, jnp.float32)
        return Battle(
            *(*self._arrivals(key), _idle_gun(zeros), zeros, zeros > 0, zeros, ship, jnp.int32(0)),
            _scattered_walls(prng.subkey(key, 1), self.walls) if self.walls else None,
        )

    def _arrivals(self, key: PRNGKeyArray) -> tuple[Each, Each]:
        x, y = (half - 0.5 for half in prng.uniform_pair(key, jnp.arange(self.enemies)))
        scale = ARRIVAL / jnp.sqrt(x * x + y * y)
        return x * scale, y * scale

    def transition(self, state: Battle, action: Array, key: Any) -> tuple[Battle, Rewards]:
        # Each stage is finished first, so that it isn't repeated for each array that reads it.
        stage = functools.partial(loops.barrier, always=state.steps >= 0)
        (approach, strafe, fire_rate), (new_x, new_y), distance = stage(
            lambda: (jnp.unstack(action, axis=1), self._arrivals(key), _distance(state.x, state.y))
        )
        visible, sight = _visible(state), (-state.x / distance, -state.y / distance)
        fire_rate = jnp.where(visible, fire_rate, 0)
        ship = stage(lambda: _piloted(state, visible, distance, prng.subkey(key, 0)))
        drift = ship.heading_x * ship.speed, ship.heading_y * ship.speed
        stride = self.enemy_speed / jnp.maximum(_distance(approach, strafe), 1)
        dx = stride * (approach * sight[0] - strafe * sight[1])
        dy = stride * (approach * sight[1] + strafe * sight[0])
        if (walls := state.walls) is not None:
            drift, (dx, dy) = walls.slide(0.0, 0.0, *drift), walls.slide(state.x, state.y, dx, dy)
            ship = ship._replace(gun=_stopped(ship.gun, walls))
            state = state._replace(guns=_stopped(state.guns, walls), walls=_passed(walls, drift))
        pilots = Lasers(*(column[:, None] for column in ship.gun.lasers))
        x, y, struck, shot = stage(
            lambda: (
                state.x + dx - drift[0],
                state.y + dy - drift[1],
                self._hits(state.guns.lasers, drift, 0, 0),
                self._hits(pilots, drift, state.x, state.y) * visible,
            )
        )
        downed, spent = sum(jnp.unstack(shot)) > 0, shot.max(1)
        rams = (x * x + y * y < (2 * self.radius) ** 2) & ~downed
        damage = self.laser_damage * sum(jnp.unstack(struck)) + self.ram_damage * rams
        ship = ship._replace(
            health=jnp.maximum(ship.health - damage.sum(), 0),
            gun=_flown(ship.gun, drift, spent),
            hits=ship.hits + spent.sum(),
        )
        lost = downed | rams
        warps = lost | (x * x + y * y > LEFT_BEHIND**2)
        # New lasers wait for the next step, so that one pass over the slots moves and fills them.
        muzzle = state.x - drift[0], state.y - drift[1]
        guns = _charged(_flown(state.guns, drift, struck), fire_rate, *muzzle, *sight)
        after = Battle(
            *(jnp.where(warps, new_x, x), jnp.where(warps, new_y, y), guns),
            *(jnp.where(warps, 0, -approach), (fire_rate > 0) & ~warps, state.losses + lost),
            *(ship, state.steps + 1, state.walls),
        )
        return after, damage - self.loss * lost

    def _hits(self, lasers: Lasers, drift: tuple[Number, Number], x: Any, y: Any) -> Array:
        """Return 1 for a laser that comes within a hull's radius of a place in this step, or 0."""
        x, y, dx, dy = x - lasers.x, y - lasers.y, lasers.dx - drift[0], lasers.dy - drift[1]
        along = jnp.clip((x * dx + y * dy) / (dx * dx + dy * dy + _TINY), 0, 1)
        return jnp.float32((x - along * dx) ** 2 + (y - along * dy) ** 2 < self.radius**2)

    def done(self, state: Battle) -> Bool[Array, ""]:
        return (state.ship.health <= 0) | (state.steps >= self.max_steps)

    def observe(self, state: Battle) -> Float[Array, "enemies 6"]:
        ship = state.ship
        return self.features.pack(
            {
                "speed": ship.speed,
                "health": ship.health,
                "trigger_happiness": jnp.minimum(ship.recent_shots, MOST_RECENT_SHOTS),
                "accuracy": (ship.hits + 1) / (ship.gun.shots + 2),  # a half before any shot
                "distance": jnp.minimum(_distance(state.x, state.y), FARTHEST),
                "visible": _visible(state),
            }
        )

    def measure(self, state: Battle) -> dict[str, Array]:
        """Return whether the ship was destroyed, and how many enemies were."""
        return {"ship_destroyed": state.ship.health <= 0, "enemies_lost": state.losses.sum()}

    def draw(self, state: Battle) -> str:
        both = (state.retreat > 0) & state.firing
        return (
            f"Health {state.ship.health:.0f}. {_visible(state).sum()} of {self.enemies} enemies in "
            f"view, {both.sum()} firing in retreat"
        )

    def paint(self, state: Battle, axes: Any) -> None:
        """Draw the ship in white, and enemies from red in a rush to blue in retreat.

        An enemy that fires as it retreats has a ring.
        """
        state = jax.device_get(state)
        across, up = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) * np.array(HALF_SCREEN)[:, None]
        axes.fill(across * 2, up * 2, color="#3a3f4b")
        axes.fill(across, up, color="#0d1020")
        if state.walls is not None:
            state.walls.paint(axes, "#8a8f98")
        for gun, colour in ((state.guns, "#ffb000"), (state.ship.gun, "#5dff8a")):
            x, y, dx, dy = map(np.ravel, gun.lasers)
            gaps = np.full_like(x, np.nan)
            path = (np.stack([v, v + step, gaps], 1).ravel() for v, step in ((x, dx), (y, dy)))
            axes.plot(*path, color=colour, linewidth=1)
        size = np.clip(2000 / self.enemies, 2, 30)
        look = {"cmap": "coolwarm_r", "vmin": -1, "vmax": 1, "linewidths": 0, "zorder": 3}
        axes.scatter(state.x, state.y, size, state.retreat, **look)
        both = np.asarray((state.retreat > 0) & state.firing)
        axes.scatter(state.x[both], state.y[both], 4 * size, "none", edgecolors="#7fb2ff", lw=0.8)
        heading = state.ship.heading_x + 1j * state.ship.heading_y
        hull = heading * self.radius * np.array([2, -1 + 1j, -0.4, -1 - 1j])
        axes.fill(hull.real, hull.imag, color="white", zorder=4)
        axes.set_title(f"The ship's health is {state.ship.health:.0f}", fontsize=8)
        axes.set(xlim=(-1100, 1100), ylim=(-780, 780), aspect="equal")


def _distance(x: Array, y: Array) -> Array:
    return jnp.sqrt(x * x + y * y + _TINY)


def _visible(state: Battle) -> Bool[Array, " enemies"]:
    seen = (abs(state.x) <= HALF_SCREEN[0]) & (abs(state.y) <= HALF_SCREEN[1])
    return seen if state.walls is None else seen & ~state.walls.block(0.0, 0.0, state.x, state.y)


def _scattered_walls(key: PRNGKeyArray, count: int) -> Walls:
    """Return walls round the ship, every other one upright."""
    turns, out = prng.uniform_pair(key, jnp.arange(count))
    bearing = 2 * jnp.pi * (jnp.arange(count) + turns) / count
    distance = _NEAREST_WALL + out * (_WALLS_WRAP - _NEAREST_WALL)
    halves = (
        jnp.resize(jnp.float32(pair), (count,)) for pair in (_WALL_HALVES, _WALL_HALVES[::-1])
    )
    return Walls(distance * jnp.cos(bearing), distance * jnp.sin(bearing), *halves)


def _passed(walls: Walls, drift: tuple[Number, Number]) -> Walls:
    x, y = (
        (own - step + _WALLS_WRAP) % (2 * _WALLS_WRAP) - _WALLS_WRAP
        for own, step in zip((walls.x, walls.y), drift, strict=True)
    )
    return walls._replace(x=x, y=y)


def _stopped(gun: Gun, walls: Walls) -> Gun:
    """Remove the lasers that meet a wall in this step."""
    x = jnp.where(walls.reach(*gun.lasers) < 1, _NOWHERE, gun.lasers.x)
    return gun._replace(lasers=gun.lasers._replace(x=x))


def _idle_gun(zeros: Array) -> Gun:
    slots = jnp.zeros((_SLOTS, *zeros.shape), jnp.float32)
    return Gun(zeros, zeros.astype(jnp.int32), Lasers(slots + _NOWHERE, slots, slots, slots))


def _charged(gun: Gun, rate: Array, x: Any, y: Any, aim_x: Array, aim_y: Array) -> Gun:
    # What is left of the charge counts towards the next shot, so any pause is exact on average.
    charge = gun.charge + rate * STEP_SECONDS
    fires, new = charge >= 1, Lasers(x, y, aim_x * LASER_SPEED, aim_y * LASER_SPEED)
    slots = jnp.arange(_SLOTS).reshape(-1, *(1,) * charge.ndim)
    lasers = pytrees.where(fires & (slots == gun.shots & (_SLOTS - 1)), new, gun.lasers)
    return Gun(charge - fires, gun.shots + fires, lasers)


def _flown(gun: Gun, drift: tuple[Number, Number], spent: Array) -> Gun:
    x, y, dx, dy = gun.lasers
    x = jnp.where(spent > 0, _NOWHERE, x + dx - drift[0])
    return gun._replace(lasers=Lasers(x, y + dy - drift[1], dx, dy))


def _piloted(state: Battle, visible: Array, distance: Each, key: PRNGKeyArray) -> Ship:
    """Steer the ship, and let it fire at the nearest enemy on the screen."""
    ship = state.ship
    veer, throttle, miss = 2 * prng.uniform(key, jnp.arange(3)) - 1
    nearest = jnp.where(visible, distance, jnp.inf).argmin()
    aim = _turned(state.x[nearest], state.y[nearest], miss * ship.aim_error)
    gun = _charged(ship.gun, jnp.where(visible[nearest], ship.fire_rate, 0), 0.0, 0.0, *aim)
    heading_x, heading_y = _turned(ship.heading_x, ship.heading_y, veer * _VEER)
    speed = ship.speed + _SETTLING * (ship.cruise - ship.speed) + _THROTTLE * throttle
    fading = ship.recent_shots * (1 - STEP_SECONDS / _RECENT_SECONDS)
    return ship._replace(
        heading_x=heading_x,
        heading_y=heading_y,
        speed=jnp.clip(speed, 0, TOP_SPEED),
        gun=gun,
        recent_shots=fading + (gun.shots - ship.gun.shots),
    )


def _turned(x: Number, y: Number, sideways: Number) -> tuple[Number, Number]:
    """Return a direction of length 1, turned so far sideways for each unit forward."""
    x, y = x - sideways * y, y + sideways * x
    return x / _distance(x, y), y / _distance(x, y)
