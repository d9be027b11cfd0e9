"""A tree as linked nodes, the form in which the host builds, prunes and prints it.

Nothing here recurses, so that depth is no trouble.
"""

import dataclasses

import numpy as np
from jaxtyping import Float

MOST_NODES = 1_000_000
MOST_DEPTH = 2_000
MOST_ACTIONS = 1_000
MOST_COUNTS = 50_000_000  # nodes times actions
MOST_TREES = 10_000  # in a forest
MOST_STACKED_COUNTS = 200_000_000

LEAF = -1
TIE = 1e-5  # probabilities this close are equal


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class Node:
    """A leaf, or a test with a child for each branch.

    Attributes:
        counts: The weight of each action among the examples that come here. In a regression tree
            it is their whole weight, and while that grows, also each output's weighted sum.
        feature: The index of the feature that is tested, or `LEAF`.
        threshold: For a number, the greatest value that takes the first of two branches.
        routes: For a category, each label's branch, or -1 for a label that has none.
        children: A node for each branch.
        means: In a regression tree, each output's mean over those examples.
    """

    counts: Float[np.ndarray, " actions"]
    feature: int = LEAF
    threshold: float = np.inf
    routes: tuple[int, ...] = ()
    children: list["Node"] = dataclasses.field(default_factory=list)
    means: Float[np.ndarray, " outputs"] | None = None

    @property
    def errors(self) -> float:
        """The weight that the likeliest action gets wrong."""
        return float(self.counts.sum() - self.counts.max())

    def take_test(self, other: "Node") -> None:
        """Take over another node's test and children."""
        self.feature, self.threshold = other.feature, other.threshold
        self.routes, self.children = other.routes, other.children

    def make_leaf(self) -> None:
        """Drop the test and all that is below it."""
        self.take_test(Node(self.counts))


def by_level(root: Node) -> list[Node]:
    """List the nodes a level at a time, so that siblings are side by side."""
    nodes = [root]
    for node in nodes:
        nodes += node.children
    return nodes
