"""Gymnasium's environments as external worlds."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, describe, quote, require_count, require_package
from jaxai.core.external.environment import Copies, ExternalEnvironment, Observed
from jaxai.core.features import Feature, Features

MOST_COPIES = 256
MOST_FEATURES = 1_000_000


@contextlib.contextmanager
def _blamed(method: str, answer: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The world's {method} failed with {describe(error, ())}. It must return {answer}, "
            "with an observation in its space. Test it with gymnasium.utils.env_checker."
        ) from error


class _Vector(Copies):
    def __init__(self, world: Any) -> None:
        self.world, self.size, self._gym = world, world.num_envs, require_package("gymnasium")
        if world.metadata.get("autoreset_mode") == self._gym.vector.AutoresetMode.DISABLED:
            raise InputError("Copies that end early must reset. Use the default autoreset_mode.")

    def reset(self, seeds: Int[np.ndarray, " size"]) -> Float[np.ndarray, "size features"]:
        vector = self._gym.vector
        # A world that is vectorised by its own code takes one seed for all its copies.
        each = isinstance(self.world.unwrapped, vector.SyncVectorEnv | vector.AsyncVectorEnv)
        with _blamed("reset(seed, options)", "(observation, info)"):
            return self._flat(self.world.reset(seed=seeds.tolist() if each else int(seeds[0]))[0])

    def step(self, actions: np.ndarray) -> tuple[Observed, Float[np.ndarray, " size"]]:
        space = self.world.single_action_space
        actions = (actions + getattr(space, "start", 0)).reshape(self.size, *space.shape)
        with _blamed("step(action)", "(observation, reward, terminated, truncated, info)"):
            seen, rewards, ended, cut_off, _ = self.world.step(actions.astype(space.dtype))
        return Observed(self._flat(seen), np.asarray(ended) | np.asarray(cut_off)), rewards

    def _flat(self, seen: Any) -> Float[np.ndarray, "size features"]:
        parts = _parts(self._gym.spaces, self.world.single_observation_space, seen)
        return np.hstack([np.asarray(one, np.float32).reshape(self.size, -1) for *_, one in parts])


class _GymnasiumWorld(ExternalEnvironment):
    vector: Callable[[int], Copies]
    title: str
    actions: tuple[str, ...] | Features
    features: Features
    max_steps: int

    @property
    def name(self) -> str:
        return f"Gymnasium's {self.title}"

    def copies(self, episodes: int) -> Copies:
        turns = max(1, -(-episodes // MOST_COPIES))
        return self.vector(max(1, -(-episodes // turns)))


def from_gymnasium(
    world: Any,
    *,
    max_steps: int | None = None,
    features: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    **options: Any,
) -> Environment:
    """Wrap a Gymnasium environment, for rollouts, evolution and distillation. It can't be searched.

    The host steps up to 256 copies at a time, while their agents run as one batch. An episode's
    key sets its seed, so rivals meet the same starts.

    Args:
        world: An id such as `"CartPole-v1"`, a function or class that makes one environment, or
            a vector environment of your own, such as one with a process for each copy.
        max_steps: Where to cut an episode off. By default, the world's own limit.
        features: Names for the numbers of an observation. By default, `x_0`, `x_1` and so on.
        actions: Names for the actions or controls. By default, `0`, `1`, ... or `u_0`, `u_1`, ...
        **options: For `gymnasium.make`, or for the function.
    """
    gym = require_package("gymnasium")
    if isinstance(world, gym.vector.VectorEnv):
        if options:
            raise InputError(f"The vector environment is already made. Remove {min(options)}.")
        first = _Vector(world)
        vector: Callable[[int], _Vector] = lambda size: first  # noqa: E731
    else:
        make = _maker(gym, world, max_steps, options)
        vector = functools.lru_cache(8)(lambda n: _Vector(gym.vector.SyncVectorEnv([make] * n)))
    try:
        made = vector(1).world
    except (gym.error.Error, ImportError, TypeError) as error:
        raise InputError(f"Gymnasium can't make {quote(world)}: {error}") from None
    inner = made.unwrapped
    spec = made.spec or (inner.get_attr("spec")[0] if hasattr(inner, "get_attr") else None)
    title = spec.id if spec else getattr(world, "__name__", type(world).__name__)
    if (max_steps := max_steps or getattr(spec, "max_episode_steps", None)) is None:
        raise InputError(f"{title} has no limit on its steps. Give `max_steps`.")
    require_count("max_steps", max_steps, 1)
    seen = _features(gym.spaces, made.single_observation_space)
    moves = _actions(gym.spaces, made.single_action_space)
    named = _renamed(moves, actions, "actions"), _renamed(seen, features, "features")
    return _GymnasiumWorld(vector, title, *named, int(max_steps))


def _maker(gym: Any, world: Any, max_steps: int | None, options: dict[str, Any]) -> Any:
    if isinstance(world, str):
        return functools.partial(gym.make, world, **{"max_episode_steps": max_steps} | options)
    if callable(world):
        return functools.partial(world, **options)
    raise InputError(
        f"Many copies are needed, and {quote(world)} can't make them. Give an id, as in "
        'from_gymnasium("CartPole-v1"), a function that makes one, or a vector environment.'
    )


def _parts(spaces: Any, space: Any, value: Any = None, name: str = "") -> list[tuple[Any, ...]]:
    """Return the name, the space and the value of each array in an observation."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [(name or "x", space, value)]
    is_dict, found = isinstance(space, spaces.Dict), []
    for key in space.keys() if is_dict else range(len(space)):
        own = f"{name}_{key}" if name else str(key) if is_dict else f"x_{key}"
        found += _parts(spaces, space[key], None if value is None else value[key], own)
    return found


def _features(spaces: Any, space: Any) -> Features:
    found: list[Feature] = []
    for name, part, _ in _parts(spaces, space):
        if isinstance(part, spaces.Discrete):
            require_count("The number of an observation's values", part.n, 1, MOST_FEATURES)
            labels = () if part.start else tuple(map(str, range(part.n)))
            found.append(Feature(name, int(part.start), int(part.start + part.n - 1), labels))
        elif isinstance(part, spaces.Box):
            found += _ranged(name, part.low, part.high)
        elif isinstance(part, spaces.MultiDiscrete):
            found += _ranged(name, part.start, part.start + part.nvec - 1)
        elif isinstance(part, spaces.MultiBinary):
            found += _ranged(name, np.zeros(part.shape), np.ones(part.shape))
        else:
            raise InputError(f"An observation holds {quote(part)}. Wrap it so that it is numbers.")
    return Features(*found)


def _actions(spaces: Any, space: Any) -> tuple[str, ...] | Features:
    if isinstance(space, spaces.Discrete):
        return tuple(str(space.start + number) for number in range(space.n))
    if isinstance(space, spaces.Box):
        return Features(*_ranged("u", space.low, space.high))
    raise InputError(
        f"The actions are {quote(space)}. Wrap them so that they are Discrete or a Box."
    )


def _ranged(name: str, low: np.ndarray, high: np.ndarray) -> list[Feature]:
    require_count("The size of an array", low.size, 1, MOST_FEATURES)
    # Some worlds write the largest float for no limit, which would scale a feature to nothing.
    ends = np.array([low, high], float)
    low, high = np.where(abs(ends) < 1e30, ends, np.copysign(np.inf, ends))
    return [
        Feature("_".join([name, *map(str, place)]), float(low[place]), float(high[place]))
        for place in np.ndindex(low.shape)
    ]


def _renamed(known: Any, names: Sequence[str] | None, what: str) -> Any:
    if names is None:
        return known
    if isinstance(names, str) or not len(set(names)) == len(names) == len(known):
        raise InputError(f"The world has {len(known)} {what}. Give as many different names.")
    if not isinstance(known, Features):
        return tuple(map(str, names))
    pairs = zip(names, known, strict=True)
    return Features(*(Feature(str(name), one.low, one.high, one.labels) for name, one in pairs))
