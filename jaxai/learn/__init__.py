"""One family learns from another: a network from search, and a tree or rules from any agent."""

from jaxai.learn.distillation import Distilled, distill
from jaxai.learn.evaluators import PolicyValue, policy_value
from jaxai.learn.imitation import fit_rules
from jaxai.learn.playing import Examples
from jaxai.learn.self_play import SelfPlay, Training

__all__ = [
    "Distilled",
    "Examples",
    "PolicyValue",
    "SelfPlay",
    "Training",
    "distill",
    "fit_rules",
    "policy_value",
]
