"""The names under which jaxai's own types and functions are stored.

A stored name is a family and a name from this table, as in `search.MCTS`, and it never changes.
When a class moves, move its entry. When it is renamed, put its new name in `_NOW_CALLED`.
"""

import importlib
from typing import Any

_BY_MODULE = {
    "core.agent": "View RandomAgent",
    "core.episode": "Step",
    "core.features": "Feature Symmetry",
    "core.roles.role": "Role",
    "core.rollout": "Episodes",
    "core.traces.trace": "Decisions Trace",
    "envs.adapters.gymnax_adapter": "Wrapped",
    "envs.boards.connect_four": "Stones Board ConnectFour",
    "envs.boards.hex": "Groups Hex",
    "envs.boards.othello": "Discs Position Othello",
    "envs.boards.tic_tac_toe": "Grid TicTacToe",
    "envs.cards.bridge": "Table Bridge",
    "envs.cards.poker": "KuhnHand KuhnPoker LeducHand LeducPoker",
    "envs.puzzles.safe_or_gamble": "SafeOrGamble",
    "envs.puzzles.sailing": "Boat Sailing",
    "envs.puzzles.xor": "Answers Xor",
    "envs.worlds.forager": "Field Forager",
    "envs.worlds.heist": "Floor Heist",
    "envs.worlds.poles": "OnePole CartPole TwoPoles DoublePole",
    "envs.worlds.raven": "Arena RavenArena",
    "envs.worlds.space_fist": "Lasers Gun Ship Battle SpaceFist",
    "envs.worlds.walls": "Walls",
    "evolve.generation": "Plan Search",
    "evolve.loop": "Result Progress",
    "evolve.space": "Space",
    "evolve.strategies.cma_es": "CMAState CMAES",
    "evolve.strategies.diversity.archiving": "ArchiveState",
    "evolve.strategies.diversity.cells": "Cells",
    "evolve.strategies.diversity.cma_mae": "Emitters CMAMAE",
    "evolve.strategies.diversity.map_elites": "MAPElites",
    "evolve.strategies.diversity.slots": "Entries",
    "evolve.strategies.evosax_adapter": "EvosaxState",
    "evolve.strategies.genetic": "GeneticState GeneticAlgorithm",
    "evolve.strategies.genomes": "Genome Layout",
    "evolve.strategies.graph": "GraphNetwork",
    "evolve.strategies.neat": "NEATState NEAT",
    "evolve.strategies.nsga2": "NSGA2State NSGA2",
    "evolve.strategies.open_es": "OpenESState OpenES",
    "evolve.strategies.species": "Species",
    "evolve.tasks": "Scores Play Objective WithoutKey",
    "fuzzy.checks": "Finding Review",
    "fuzzy.explanation": "Explanation",
    "fuzzy.model.rules": "Term Hedged Joined Rule",
    "fuzzy.model.sets": "Set",
    "fuzzy.model.structure": "Form Slot Premise Target Structure",
    "fuzzy.model.variables": "Variable Output",
    "fuzzy.module": "Module",
    "fuzzy.tuning.combs_fit": "Difference CombsFit",
    "fuzzy.tuning.fitting": "Tuning",
    "fuzzy.tuning.tunable": "Knots Tunable",
    "learn.distillation": "Distilled",
    "learn.evaluators": "PolicyValue",
    "learn.playing": "Examples",
    "learn.self_play": "Training SelfPlay",
    "machines.behaviours": "NamedState FixedAction FixedControls Reflex Reading ByControl",
    "machines.blending": "BlendMemory FuzzyStateMachine",
    "machines.conditions": "Condition Transition",
    "machines.finite": "MachineMemory StateMachine",
    "machines.parts": "OtherActions",
    "networks.layers": "MLP RNN",
    "networks.policies": "Policy",
    "networks.residual": "ResNet",
    "search.equilibrium.policy_table": "PolicyTable",
    "search.evaluators": "Rollouts",
    "search.exact.alpha_beta": "Minimax",
    "search.exact.lookahead": "Expectimax SparseSampling",
    "search.exact.value_table": "ValueTable",
    "search.faults": "Faults",
    "search.learned_model": "RootFnOutput RecurrentFnOutput Summary Latent ModelTree PolicyOutput",
    "search.planner": "SearchResult",
    "search.policies": "Edges UCB1 PUCT EpsilonGreedy Softmax fewest_visits highest_value "
    "most_visits Temperature Dirichlet",
    "search.sampling.bandits": "FlatMonteCarlo",
    "search.sampling.sampled_worlds": "Hindsight",
    "search.transforms.drawn_controls": "Widening",
    "search.tree": "Tree",
    "search.tree_search.agent": "MCTS",
    "search.tree_search.gumbel": "Gumbel",
    "search.tree_search.statistics.decoupled": "RegretMatching",
    "search.tree_search.statistics.rave": "RAVE",
    "trees.formats.text": "Explanation",
    "trees.induction.examples": "Examples",
    "trees.induction.learning": "Validation Gains",
    "trees.model.precision": "PreciseFeature",
    "trees.model.tree": "DecisionTree Forest",
}
_NOW_CALLED = {"WithoutKey": "_WithoutKey", "Knots": "_Knots"}

PLACES = {
    f"{module.partition('.')[0]}.{name}": (f"jaxai.{module}", _NOW_CALLED.get(name, name))
    for module, names in _BY_MODULE.items()
    for name in names.split()
}
_NAMES = {place: name for name, place in PLACES.items()}


def name_of(thing: Any) -> str | None:
    """Return the stored name of a class or function, if it is jaxai's or an optax state."""
    if thing.__module__.startswith("optax.") and find(f"optax.{thing.__name__}") is thing:
        return f"optax.{thing.__name__}"
    return _NAMES.get((thing.__module__, thing.__qualname__))


def find(name: str) -> Any:
    """Return what a stored name stands for, or None."""
    if name.startswith("optax."):
        found = getattr(importlib.import_module("optax"), name.removeprefix("optax."), None)
        return found if isinstance(found, type) and issubclass(found, tuple) else None
    if name not in PLACES:
        return None
    module, own = PLACES[name]
    return getattr(importlib.import_module(module), own)
