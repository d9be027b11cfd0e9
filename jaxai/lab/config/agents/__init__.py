"""Agents as a config names them. Their keys are the fields of the Python classes."""

from jaxai.files import shipped
from jaxai.lab.config.agents import equilibrium, evolved, fuzzy, machines, saved, search, trees
from jaxai.lab.config.agents.base import KINDS, AnyAgent, Random, fit_agents

__all__ = ["KINDS", "AnyAgent", "fit_agents"]

KINDS.update(random=Random, **search.KINDS, fuzzy=fuzzy.FuzzyAgent)
KINDS.update(cfr=equilibrium.Cfr)
KINDS.update(mlp=evolved.Mlp, rnn=evolved.Rnn, graph=evolved.Graph, network=evolved.Network)
KINDS.update(saved=saved.Saved, **dict.fromkeys(shipped.AGENTS, saved.Shipped))
KINDS.update(tree=trees.Tree, state_machine=machines.StateMachine)
KINDS.update(fuzzy_state_machine=machines.FuzzyStateMachine)
