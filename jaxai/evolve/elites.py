"""The many answers of a search for diversity, or for several objectives."""

import dataclasses
import numbers
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Float, Int, PyTree

from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.libraries.held import released
from jaxai.evolve.strategies.diversity.cells import Cells
from jaxai.evolve.tasks import FITNESS

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Elites:
    """Some members with their scores, the fittest first. `elites[3]` is one member.

    Attributes:
        members: All of them, with a leading axis on every leaf.
        scores: By name, each one's mean `fitness`, and its mean of each measure.
    """

    members: PyTree
    scores: dict[str, Float[np.ndarray, " elites"]]

    def __len__(self) -> int:
        return len(self.scores[FITNESS])

    def __getitem__(self, number: int) -> PyTree:
        if not isinstance(number, numbers.Integral) or not -len(self) <= number < len(self):
            raise InputError(f"There are {len(self)} elites, from 0, and no {quote(number)}.")
        return released(jax.device_put(jax.tree.map(lambda leaf: leaf[number], self.members)))

    def __iter__(self) -> Iterator[PyTree]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} members, with {', '.join(self.scores)})"

    def nearest(self, **wanted: float) -> int:
        """Return the number of the one whose scores are nearest to some, such as `pace=0.2`."""
        require_known("The elites have no score", self.scores, *wanted)
        if not wanted or not len(self):
            raise InputError("Give a score by name." if len(self) else "There are no elites.")
        gaps = [(self.scores[n] - v) / (np.ptp(self.scores[n]) or 1) for n, v in wanted.items()]
        return int(np.square(gaps).sum(0).argmin())

    def frame(self) -> "pandas.DataFrame":
        """Return the scores, with a row for each elite."""
        import pandas

        return pandas.DataFrame(self.scores).rename_axis("elite")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Archive(Elites):
    """The fittest member of each cell that has one.

    Attributes:
        cells: The `descriptors`, and their `grid` or `centroids`.
        places: The number of each elite's cell.
        least_fitness: The fitness from which `qd_score` counts.
    """

    cells: Cells
    places: Int[np.ndarray, " elites"]
    least_fitness: float

    @property
    def coverage(self) -> float:
        """The share of the cells that have an elite."""
        return len(self) / self.cells.count

    @property
    def qd_score(self) -> float:
        """The sum of what each elite's fitness has above `least_fitness`."""
        return float(np.maximum(self.scores[FITNESS].astype(float) - self.least_fitness, 0).sum())


def rows_of(tree: PyTree, rows: Any) -> PyTree:
    """Return some rows of every leaf, on the host."""
    return jax.tree.map(lambda leaf: np.asarray(leaf)[rows], tree)
