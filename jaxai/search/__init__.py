"""Search, batched, for any environment. Each method is a function of states, and an agent."""

from jaxai.search import display as display  # registers what a notebook shows
from jaxai.search.batched_mcts import mcts
from jaxai.search.equilibrium.policy_table import PolicyTable
from jaxai.search.equilibrium.regret import cfr
from jaxai.search.equilibrium.responses import best_response, exploitability
from jaxai.search.evaluators import Evaluator, Rollouts
from jaxai.search.exact.alpha_beta import Minimax, minimax
from jaxai.search.exact.lookahead import Expectimax, SparseSampling, expectimax, sparse_sampling
from jaxai.search.exact.value_table import ValueTable, value_iteration
from jaxai.search.learned_model import PolicyOutput, RecurrentFnOutput, RootFnOutput
from jaxai.search.muzero import gumbel_muzero_policy, muzero_policy
from jaxai.search.planner import SearchResult
from jaxai.search.policies import (
    PUCT,
    UCB1,
    Dirichlet,
    Edges,
    EpsilonGreedy,
    Softmax,
    Temperature,
    fewest_visits,
    highest_value,
    most_visits,
)
from jaxai.search.sampling.bandits import FlatMonteCarlo, bandit_regret, flat_monte_carlo
from jaxai.search.sampling.sampled_worlds import Hindsight, hindsight
from jaxai.search.transforms.drawn_controls import Widening
from jaxai.search.tree import Tree
from jaxai.search.tree_search.agent import MCTS
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.statistics.decoupled import RegretMatching
from jaxai.search.tree_search.statistics.rave import RAVE

__all__ = [
    "MCTS",
    "PUCT",
    "RAVE",
    "UCB1",
    "Dirichlet",
    "Edges",
    "EpsilonGreedy",
    "Evaluator",
    "Expectimax",
    "FlatMonteCarlo",
    "Gumbel",
    "Hindsight",
    "Minimax",
    "PolicyOutput",
    "PolicyTable",
    "RecurrentFnOutput",
    "RegretMatching",
    "Rollouts",
    "RootFnOutput",
    "SearchResult",
    "Softmax",
    "SparseSampling",
    "Temperature",
    "Tree",
    "ValueTable",
    "Widening",
    "bandit_regret",
    "best_response",
    "cfr",
    "expectimax",
    "exploitability",
    "fewest_visits",
    "flat_monte_carlo",
    "gumbel_muzero_policy",
    "highest_value",
    "hindsight",
    "mcts",
    "minimax",
    "most_visits",
    "muzero_policy",
    "sparse_sampling",
    "value_iteration",
]
