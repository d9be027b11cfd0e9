"""From an agent to its program: what is refused, and the functions that a game calls."""

import math
from typing import Any

import jax
import numpy as np

from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment, require_environment
from jaxai.core.errors import InputError, at, quote
from jaxai.core.features import Features
from jaxai.export import routines
from jaxai.export.families import fuzzy_rules, games, machines, networks, trees
from jaxai.export.families.parts import Part, Writer
from jaxai.export.form.building import Builder, Code, called
from jaxai.export.form.expressions import EVERY_ACTION, INT, NOTHING, VALUES, Expression, variable
from jaxai.export.form.from_python import call
from jaxai.export.form.program import INPUTS, LEGAL, OUTPUTS, Function, Program
from jaxai.export.routines import choosing
from jaxai.fuzzy import Module, Tunable
from jaxai.machines import FuzzyStateMachine, StateMachine, Transition
from jaxai.machines.behaviours import ByControl, FixedAction, FixedControls, Reading, Reflex
from jaxai.machines.conditions import Condition
from jaxai.networks import MLP, RNN, Policy
from jaxai.search.planner import Planner
from jaxai.trees import DecisionTree, Forest
from jaxai.trees.model.precision import PreciseFeature
from jaxai.trees.model.tree import trees_of

_KINDS: dict[type, tuple[str, Writer]] = {
    Module: ("a fuzzy module", fuzzy_rules.write),
    Tunable: ("a fuzzy module", fuzzy_rules.write),
    DecisionTree: ("a decision tree", trees.write),
    Forest: ("a forest of decision trees", trees.write),
    Policy: ("a neural network", networks.write),
    StateMachine: ("a state machine", machines.finite),
    FuzzyStateMachine: ("a fuzzy state machine", machines.blending),
    ByControl: ("a behaviour for each control", machines.by_control),
    FixedAction: ("a fixed action", machines.fixed_action),
    FixedControls: ("fixed controls", machines.fixed_controls),
    Reading: ("a feature's value", machines.reading),
}
_WRITERS = {kind: writer for kind, (_, writer) in _KINDS.items()}
_DISTIL = "Distil it into a tree with learn.distill, and export that."


def as_agent(source: Any) -> Any:
    """Return a bare network as a policy that doesn't scale, and a `Tunable` as its module."""
    if type(source) in networks.NETWORKS:
        count = networks.sizes_of(source)[0]
        return Policy(source, Features(*(f"x{place}" for place in range(count))), scale=False)
    return source.start if type(source) is Tunable else source


def gives_values(agent: Agent, env: Environment | None) -> bool:
    """Return whether an export gives an agent's own outputs, in place of a game's actions."""
    return env is None and isinstance(agent, Module | Policy)


def describe(source: Any, env: Environment | None, name: str, *, watching: bool = False) -> Program:
    """Return the program for an agent or a network."""
    agent = as_agent(source)
    require_exportable(agent)
    title = _KINDS[type(agent)][0]
    if gives_values(agent, env):
        inputs = games.ranges_of(agent.inputs) if isinstance(agent, Module) else agent.inputs
        builder = Builder(Program(name, title, inputs, watching=watching), routines.BY_NAME)
        (_evaluate_module if isinstance(agent, Module) else _evaluate_network)(agent, builder)
        return builder.program
    game = games.implied_by(agent) if env is None else env
    require_environment(game)
    jax.eval_shape(lambda key: agent.init(game, key), jax.random.key(0))
    title += "" if env is None else f" for {env.name}"
    precise = frozenset(one.name for one in game.features if isinstance(one, PreciseFeature))
    program = Program(name, title, game.features, precise=precise, watching=watching)
    builder = Builder(program, routines.BY_NAME)
    _act(agent, game, builder)
    return builder.program


def require_exportable(agent: Any) -> None:
    """Refuse a part that has no form, by its name and with the way out."""
    if fault := _fault(agent):
        raise InputError(fault)
    for title, part in machines.parts_of(agent):
        with at(title):
            require_exportable(part)


def _fault(agent: Any) -> str:
    what = type(agent).__name__
    if isinstance(agent, Planner):
        return f"{what} is a planner, which needs the game's rules and can't be exported. {_DISTIL}"
    if isinstance(agent, Reflex):
        name = quote(getattr(agent.function, "__name__", "it"))
        return (
            f"The Python function {name} can't be exported. Write it as a tree or a fuzzy module."
        )
    if isinstance(agent, RandomAgent):
        return "Random play isn't exported. Write a tree of one leaf that samples its actions."
    if not isinstance(agent, Agent):
        return (
            f"Expected an agent, a fuzzy module, a tree or one of our networks, not {quote(agent)}."
        )
    if type(agent) not in _KINDS:
        return f"{what} is Python code, which can't be exported. {_DISTIL}"
    if isinstance(agent, Module) and not agent.outputs:
        return "The module has no outputs, so there is nothing to export. Add one."
    if isinstance(agent, Policy) and not _is_ours(agent):
        name = type(agent.network).__name__
        return f"Its network, a {name}, can't be exported: only mlp, rnn and NEAT's can. {_DISTIL}"
    for way in agent.transitions if isinstance(agent, StateMachine) else ():
        if isinstance(way, Transition) and not isinstance(way.when, Condition):
            return (
                f"The transition from {quote(way.source)} to {quote(way.target)} has a Python "
                'function, which can\'t be exported. Write its condition as text: "health < 0.3".'
            )
    return "This is a batch of agents. Export one of them." if _is_batch(agent) else ""


def _is_ours(policy: Policy) -> bool:
    network = policy.network
    layered = type(network) is not RNN or type(network.cell) is type(network.readout) is MLP
    return type(network) in networks.NETWORKS and layered and len(policy.input_shape or ()) < 2


def _is_batch(agent: Any) -> bool:
    if isinstance(agent, DecisionTree | Forest):
        return np.ndim(trees_of(agent).depth) > isinstance(agent, Forest)
    if isinstance(agent, FuzzyStateMachine | ByControl):
        return False
    own = agent.transitions if isinstance(agent, StateMachine) else as_agent(agent)
    return any(np.ndim(leaf) > 1 + isinstance(agent, Policy) for leaf in jax.tree.leaves(own))


def _entry(builder: Builder, name: str, comment: str, code: Code, *own: Expression) -> Function:
    function = builder.function(name, comment, code, INT if LEGAL in own else NOTHING, INPUTS, *own)
    function.public = True
    for feature in builder.program.inputs:
        if feature.labels:
            builder.labels(feature)
    return function


def _outputs(builder: Builder, members: Any) -> list[Expression]:
    builder.program.outputs = tuple(getattr(one, "name", one) for one in members)
    return builder.enumeration("output", "The places in `outputs`.", members)


def _act(agent: Agent, env: Environment, builder: Builder) -> None:
    code = Code(builder)
    if isinstance(env.actions, Features):
        places = _outputs(builder, env.actions)
        decision = Part(_WRITERS, env, places, EVERY_ACTION).write(agent, code)
        for place, control, value in zip(places, env.actions, decision, strict=True):
            usable = call(choosing.usable_control, value, control.low, control.high)
            code.assign(OUTPUTS[place], usable)
        _entry(builder, "act", "Decide once, and write the controls to `outputs`.", code, OUTPUTS)
        return
    actions = builder.enumeration("action", "The actions.", env.actions, shown=True)
    part = Part(_WRITERS, env, actions, LEGAL)
    decision = part.write(agent, code)
    may_be_illegal = isinstance(agent, StateMachine | FixedAction)
    code.add("return", *(part.made_legal(code, *decision) if may_be_illegal else decision))
    _entry(builder, "act", "Decide once, and return a legal action.", code, LEGAL)


def _evaluate_module(module: Module, builder: Builder) -> None:
    outputs, code = module.outputs, Code(builder)
    places = _outputs(builder, games.ranges_of(outputs))
    previous = variable("previous", VALUES)
    held = {
        name: previous[at] for name, at in zip(outputs, places, strict=True) if outputs[name].hold
    }
    builder.program.parts.append(("", module))
    found = fuzzy_rules.infer(module, code, 0, held)
    code.comment("A missing input gives NaN.")
    for place, value in zip(places, found.outputs.values(), strict=True):
        code.assign(OUTPUTS[place], value)
    if not held:
        _entry(builder, "evaluate", "Run the rules.", code, OUTPUTS)
        return
    about = "Run the rules. Where none fires, some outputs keep their previous values."
    rules = builder.function(builder.names.take("run rules"), about, code, NOTHING, previous)
    none = builder.table(["no outputs"], "Before the first decision.", [math.nan] * len(places))
    (code := Code(builder)).add("do", called(rules, {previous: none}))
    _entry(builder, "evaluate", "Run the rules, with no earlier outputs to keep.", code, OUTPUTS)
    memory = builder.field(["previous"], "The last outputs.", math.nan, len(places))
    (code := Code(builder)).add("do", called(rules, {previous: memory}))
    with code.loop(len(places)) as i:
        code.assign(memory[i], OUTPUTS[i])
    _entry(builder, "update", about, code, OUTPUTS)


def _evaluate_network(policy: Policy, builder: Builder) -> None:
    count, code = networks.sizes_of(policy.network)[1], Code(builder)
    _outputs(builder, [f"y{place}" for place in range(count)])
    found = networks.outputs_of(policy, code, ())
    with code.loop(count) as i:
        code.assign(OUTPUTS[i], found[i])
    name = "update" if builder.program.memory else "evaluate"
    _entry(builder, name, "Run the network, and write its last layer to `outputs`.", code, OUTPUTS)
