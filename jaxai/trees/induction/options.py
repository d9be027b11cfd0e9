"""How a tree is to be learned."""

import dataclasses
import numbers
from typing import Any

from jaxai.core.errors import InputError, quote, require_count, require_known

METHODS = ("c45", "id3", "regression")
MOST_BINS = 60_000


@dataclasses.dataclass(frozen=True)
class Options:
    """The options of `fit`, which describes them."""

    method: str = "c45"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float | None = None
    prune: bool | None = None
    confidence: float = 0.25
    split_on_zero_gain: bool = False
    max_bins: int | None = None
    scales: Any = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """Refuse unknown names with a hint."""
        require_known("There is no option", [one.name for one in dataclasses.fields(cls)], *given)
        return cls(**given)

    def __post_init__(self) -> None:
        require_known("There is no method", METHODS, self.method)
        for name, least in (("max_depth", 0), ("max_leaves", 1), ("max_bins", 2)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least)
        if (self.max_bins or 0) > MOST_BINS:
            raise InputError(f"max_bins may be {MOST_BINS:,} at most. Lower it.")
        if not (isinstance(self.least_weight, numbers.Real) and self.least_weight >= 0):
            raise InputError(f"min_leaf must be 0 or more, not {quote(self.min_leaf)}.")
        if not (isinstance(self.confidence, numbers.Real) and 1e-9 <= self.confidence <= 0.5):
            raise InputError(f"confidence must lie between 1e-9 and 0.5, not {self.confidence}.")
        if self.scales is not None and not self.is_regression:
            raise InputError("Only the method regression has scales. Leave them out.")
        if self.is_regression and self.prune:
            raise InputError(
                "A regression tree isn't pruned. Limit it by max_depth, max_leaves or min_leaf."
            )

    @property
    def is_c45(self) -> bool:
        """Whether the method is C4.5."""
        return self.method == "c45"

    @property
    def is_regression(self) -> bool:
        """Whether the answers are numbers."""
        return self.method == "regression"

    @property
    def least_weight(self) -> float:
        """The weight that two of a test's branches must have."""
        return 2.0 * self.is_c45 if self.min_leaf is None else self.min_leaf

    @property
    def prunes(self) -> bool:
        """Whether the grown tree is pruned."""
        return self.is_c45 if self.prune is None else self.prune
