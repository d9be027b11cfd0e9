"""Names for the entries of a vector, so that rules and trees can refer to them."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxai.core.errors import InputError, quote, suggest


@dataclasses.dataclass(frozen=True)
class Feature:
    """One named number, with its range. With `labels` it is a category, coded 0, 1, 2, ..."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.labels:
            vars(self).update(labels=tuple(self.labels), low=0, high=len(self.labels) - 1)
        if not self.low <= self.high:
            raise InputError(
                f"Feature {self.name!r} runs from {self.low} to {self.high}: swap them."
            )

    def code(self, label: str) -> int:
        """Return the number that stands for `label`."""
        if label not in self.labels:
            hint = suggest(label, self.labels) if self.labels else "It is a number, so give one."
            raise InputError(f"Feature {self.name!r} has no label {quote(label)}. {hint}")
        return self.labels.index(label)


@dataclasses.dataclass(frozen=True)
class Symmetry:
    """A reflection or turn of a game that changes nothing of how it is played or paid.

    Give each permutation as any array of indices, such as a flipped `np.arange(42).reshape(6, 7)`.

    Attributes:
        features: The image of an observation is `observation[features]`.
        actions: The image of a policy, or of a legal mask, is `policy[actions]`.
        state: Gives the image of a state. `envs.check` needs it only if the game has chance, or if
            the first state isn't its own image.
    """

    features: Any
    actions: Any
    state: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        for name in ("features", "actions"):
            order = np.ravel(getattr(self, name))
            if order.dtype.kind not in "iu" or (np.sort(order) != np.arange(order.size)).any():
                raise InputError(
                    f"A symmetry's {name} must hold each index from 0 once, not "
                    f"{quote(order.tolist())}."
                )
            vars(self)[name] = tuple(order.tolist())


class Features:
    """The names of a vector's entries, in order. Give each as a `Feature` or as a bare name.

    >>> features = Features("distance", Feature("weather", labels=("clear", "rain")))
    >>> features.pack({"weather": "rain", "distance": 3.5}).tolist()
    [3.5, 1.0]
    """

    def __init__(self, *features: Feature | str) -> None:
        self._features = tuple(Feature(f) if isinstance(f, str) else f for f in features)
        if not all(isinstance(feature, Feature) for feature in self._features):
            raise InputError('Pass features one by one: Features("a", "b"), or Features(*names).')
        self.names = tuple(feature.name for feature in self._features)
        self._indices = {name: index for index, name in enumerate(self.names)}
        if len(self._indices) < len(self.names):
            repeated, _ = Counter(self.names).most_common(1)[0]
            raise InputError(f"Two features are named {repeated!r}. Rename one.")

    def __len__(self) -> int:
        return len(self._features)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._features)

    def __getitem__(self, name: str) -> Feature:
        return self._features[self.index(name)]

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and self._features == other._features

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"Features({', '.join(map(repr, self.names))})"

    @property
    def ranges(self) -> Float[np.ndarray, "2 features"]:
        """The lowest values, then the highest."""
        return np.array([[f.low for f in self], [f.high for f in self]], np.float32)

    def index(self, name: str) -> int:
        """Return the place of a feature in the vector."""
        if name not in self._indices:
            raise InputError(f"There is no feature {quote(name)}. {suggest(name, self.names)}")
        return self._indices[name]

    def pack(self, values: Mapping[str, ArrayLike | str]) -> Float[Array, "*batch features"]:
        """Turn values by name into vectors. Values broadcast, and a category takes its label."""
        columns: dict[str, ArrayLike] = {}
        for name, value in values.items():
            feature = self[name]
            columns[name] = feature.code(value) if isinstance(value, str) else value
        missing = [name for name in self.names if name not in columns]
        if missing:
            raise InputError(f"Feature {missing[0]!r} has no value. Give one for each feature.")
        ordered = [jnp.asarray(columns[name], jnp.float32) for name in self.names]
        return jnp.stack(jnp.broadcast_arrays(*ordered), axis=-1)

    def unpack(self, vector: Float[Array, "*batch features"]) -> dict[str, Float[Array, "*batch"]]:
        """Turn vectors into values by name."""
        if vector.shape[-1:] != (len(self),):
            raise InputError(
                f"The last axis must hold {len(self)} features, but the shape is {vector.shape}."
            )
        return {name: vector[..., index] for index, name in enumerate(self.names)}
