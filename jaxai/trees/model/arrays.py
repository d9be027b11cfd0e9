"""A tree's arrays, which are all that answering needs. `DecisionTree` describes each."""

import dataclasses

from jaxtyping import Array, Float, Int

from jaxai.core.component import Component
from jaxai.core.features import Features


class TreeArrays(Component):
    """The nodes of one tree, or of a stack of trees."""

    features: Features
    actions: tuple[str, ...]
    feature: Int[Array, "*trees nodes"]
    threshold: Float[Array, "*trees nodes"]
    first_child: Int[Array, "*trees nodes"]
    parent: Int[Array, "*trees nodes"]
    first_route: Int[Array, "*trees nodes"]
    routes: Int[Array, "*trees routes"]
    counts: Float[Array, "*trees nodes actions"]
    distribution: Float[Array, "*trees nodes actions"]
    depth: Int[Array, "*trees"]
    target: str = "action"
    sample: bool = False
    feedback: str | None = None
    low_bits: Int[Array, "*trees nodes"] | None = None
    _: dataclasses.KW_ONLY
    means: Float[Array, "*trees nodes outputs"] | None = None
    scales: Float[Array, "*trees outputs"] | None = None
    low_means: Float[Array, "*trees nodes outputs"] | None = None

    @property
    def is_regression(self) -> bool:
        """Whether the answers are numbers, and not classes."""
        return self.means is not None


def node_answers(tree: TreeArrays) -> Float[Array, "*trees nodes actions"]:
    """Return what each node answers: its outputs' means, or its actions' probabilities."""
    return tree.distribution if tree.means is None else tree.means
