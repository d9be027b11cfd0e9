"""A game in sequence form (von Stengel, 1996), and the exact sums over it, in float64.

A sequence is a player's own moves so far. With perfect recall the last information state and its
action identify it. Both players' sequences share one numbering, in which 0 is the empty one.
A realization plan gives each sequence the probability that its player makes all its moves.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

Policy = Float[np.ndarray, "states actions"]
Plan = Float[np.ndarray, " sequences"]


class SequenceForm(NamedTuple):
    """The information states, and the first player's payoff for each pair of sequences."""

    players: Int[np.ndarray, " states"]
    observations: Float[np.ndarray, "states features"]
    legal: Bool[np.ndarray, "states actions"]
    parents: Int[np.ndarray, " states"]  # the sequence that leads to each
    depths: Int[np.ndarray, " states"]  # and its length
    sequences: Int[np.ndarray, "states actions"]  # 0 for an illegal action
    pairs: Int[np.ndarray, "2 payoffs"]
    payoffs: Float[np.ndarray, " payoffs"]  # weighted by chance

    @property
    def size(self) -> int:
        """The number of sequences."""
        return int(self.sequences.max()) + 1

    def levels(self) -> list[Int[np.ndarray, " level"]]:
        """Return the information states by depth, from the top."""
        return np.split(
            np.argsort(self.depths, stable=True), np.bincount(self.depths).cumsum()[:-1]
        )

    def normalised(self, weights: Policy) -> Policy:
        """Return weights as probabilities. Where all are 0, each legal action is as likely."""
        weights = np.where(weights.any(1, keepdims=True), weights, self.legal).astype(float)
        return weights / weights.sum(1, keepdims=True)

    def plan(self, policy: Policy) -> Plan:
        """Return a policy's realization plan."""
        plan = np.ones(self.size)
        for level in self.levels():
            plan[self.sequences[level]] = plan[self.parents[level], None] * policy[level]
            plan[0] = 1
        return plan

    def gains(self, plan: Plan) -> Plan:
        """Return what each sequence wins, in the games that end with it, against a plan."""
        first, second = self.pairs
        won = np.bincount(first, self.payoffs * plan[second], self.size)
        return won - np.bincount(second, self.payoffs * plan[first], self.size)

    def best_response(self, policy: Policy) -> tuple[Policy, float]:
        """Return a best response to a policy in both seats, and its mean return over the two."""
        values, best = self.gains(self.plan(policy)), np.zeros(self.legal.shape)
        for level in reversed(self.levels()):
            options = np.where(self.legal[level], values[self.sequences[level]], -np.inf)
            best[level, options.argmax(1)] = 1
            np.add.at(values, self.parents[level], options.max(1))
        return best, float(values[0] / 2)

    def exploitability(self, policy: Policy) -> float:
        """Return what the best response wins. Rounding may not take that below 0."""
        return max(self.best_response(policy)[1], 0.0)

    def mean_return(self, policy: Policy, rival: Policy) -> float:
        """Return what one policy wins from another, as the mean over both seats."""
        return float(self.plan(policy) @ self.gains(self.plan(rival)) / 2)
