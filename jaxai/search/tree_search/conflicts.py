"""The options that don't go with a game, or with each other."""

import math
from collections.abc import Iterator

from jaxai.core.agent import RandomAgent
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError
from jaxai.core.features import Features
from jaxai.search.evaluators import Rollouts
from jaxai.search.transforms import joint_actions
from jaxai.search.tree_search.gumbel import Gumbel
from jaxai.search.tree_search.running import Options
from jaxai.search.tree_search.statistics.decoupled import RegretMatching
from jaxai.search.tree_search.statistics.rave import RAVE


def require_fit(
    env: Environment, options: Options, reuse: bool, has_others: bool, alone: bool
) -> None:
    """Refuse the first conflict. In a simultaneous game, each player may plan `alone`."""
    faults = (
        *_with_moves(env, options, reuse, has_others, alone),
        *_with_ranges(env, options),
        *_with_unknowns(env, options, reuse),
        *_with_sharing(env, options, reuse),
    )
    if faults:
        raise InputError(faults[0])


def _with_moves(
    env: Environment, options: Options, reuse: bool, has_others: bool, alone: bool
) -> Iterator[str]:
    name, rule, continuous = env.name, options.tree_policy, isinstance(env.actions, Features)
    kind = "continuous controls" if continuous else "simultaneous moves"
    if has_others and not env.simultaneous:
        yield f"`others` is for players who move at once, and {name} has turns. Drop it."
    if options.widening is not None and not continuous:
        yield f"`widening` draws continuous controls, and {name} has named actions. Drop it."
    takes_turns = env.num_players > 1 and not env.simultaneous
    if options.widening is not None and options.widening.repeat > 1 and takes_turns:
        yield f"In {name} the players take turns, so no control can be held. Leave `repeat` at 1."
    if isinstance(rule, RegretMatching):
        if not env.simultaneous:
            yield f"RegretMatching needs simultaneous moves, which {name} lacks. Use UCB1."
        elif has_others:
            yield "Against given `others` there is no equilibrium to find. Drop them, or use UCB1."
        elif alone:
            yield f"RegretMatching can't take {name}'s {joint_actions.obstacle(env)}. Use UCB1."
    if not (continuous or env.simultaneous):
        return
    if options.solver:
        yield f"The solver can't prove anything in {name}, which has {kind}. Leave it off."
    if options.transpositions or isinstance(rule, RAVE):
        yield f"RAVE and `transpositions` need turns and named actions, and {name} has {kind}."
    if reuse and (continuous or alone):
        yield f"In {name} each search draws its own moves, so no subtree is kept. Drop `reuse`."
    if env.simultaneous and not alone and isinstance(rule, Gumbel):
        yield f"Gumbel chooses for one player, and {name} has {kind}. Use RegretMatching or PUCT."
    if env.simultaneous and not alone and options.leaves > 1:
        yield f"A virtual loss is for one player, and {name} has {kind}. Leave `leaves` at 1."


def _with_ranges(env: Environment, options: Options) -> Iterator[str]:
    if not isinstance(env.actions, Features):
        return
    drawing, evaluator = options.widening and options.widening.agent, options.evaluator
    for control in env.actions:
        if math.isfinite(control.high - control.low):
            continue
        fault = f"The control {control.name!r} has no range to draw from. Give it one, or set"
        if drawing is None or type(drawing) is RandomAgent:
            yield f"{fault} widening=search.Widening(agent) and evaluator=search.Rollouts(agent)."
        if type(evaluator) is Rollouts and type(evaluator.agent) is RandomAgent:
            yield f"{fault} evaluator=search.Rollouts(agent) too."


def _with_unknowns(env: Environment, options: Options, reuse: bool) -> Iterator[str]:
    unknowns = f"{env.name}, which has chance or hidden information. Leave it off."
    if options.solver and (env.stochastic or env.hidden_information):
        yield f"The solver can't prove anything in {unknowns}"
    if options.transpositions and (env.stochastic or env.hidden_information):
        yield f"`transpositions` can't join the positions of {unknowns}"
    if reuse and env.hidden_information:
        yield f"Finding a subtree would use what {env.name} hides. Search afresh for each move."
    if options.leaves > 1 and env.hidden_information:
        yield (
            f"In {env.name}, each simulation needs a sampled world of its own for its whole "
            "path. Leave `leaves` at 1, and search several states at once."
        )


def _with_sharing(env: Environment, options: Options, reuse: bool) -> Iterator[str]:
    rave, evaluator = isinstance(options.tree_policy, RAVE), options.evaluator
    if rave and options.transpositions:
        yield "RAVE learns from sampled games, and a graph from its nodes' values. Use one of them."
    if rave and type(evaluator) is Rollouts and evaluator.count > 1:
        yield "RAVE reads the moves of one rollout a leaf. Set `count` to 1, and raise the budget."
    if (rave or options.transpositions) and options.leaves > 1:
        yield "RAVE and `transpositions` take one leaf at a time. Leave `leaves` at 1."
    if options.transpositions and reuse:
        yield "With `transpositions`, each move gets a new graph. Drop one of that and `reuse`."
