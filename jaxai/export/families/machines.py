"""Finite and fuzzy state machines, and the plain behaviours of their states."""

import math
import operator
from collections.abc import Iterator

from jaxai.core.agent import Agent
from jaxai.core.errors import quote
from jaxai.core.features import Feature, Features
from jaxai.core.labels import require_boolean
from jaxai.export.families.parts import Decision, Part
from jaxai.export.form import expressions
from jaxai.export.form.building import Code
from jaxai.export.form.expressions import EVERY_ACTION, Expression, binary, choice, single, typed
from jaxai.export.form.from_python import call
from jaxai.export.routines import choosing, numbers
from jaxai.machines import FuzzyStateMachine, StateMachine, Transition
from jaxai.machines.behaviours import (
    ByControl,
    FixedAction,
    FixedControls,
    Reading,
    one_control,
    resting,
)
from jaxai.machines.conditions import ANY_STATE, BOOLEAN, TIME, Condition, code_of

_WRITTEN_IN_PLACE = (FixedAction, FixedControls, Reading, ByControl)


def parts_of(agent: Agent) -> Iterator[tuple[str, Agent]]:
    """Yield the agents that a machine or a behaviour is made of, with what messages call them."""
    if isinstance(agent, StateMachine) and agent.selector is not None:
        yield "The selector", agent.selector
    if isinstance(agent, FuzzyStateMachine):
        yield "The degrees", agent._grader
    if isinstance(agent, StateMachine | FuzzyStateMachine):
        yield from ((f"The state {quote(s.name)}", s.behaviour) for s in agent._states)
    if isinstance(agent, ByControl):
        yield from ((f"The part for {quote(own.name)}", own.behaviour) for own in agent.parts)


def fixed_action(agent: FixedAction, code: Code, part: Part) -> Decision:
    """Return the action's constant."""
    assert not isinstance(part.env.actions, Features)
    return [part.actions[part.env.actions.index(agent.action)]]


def fixed_controls(agent: FixedControls, code: Code, part: Part) -> Decision:
    """Return the numbers."""
    return [typed(value) for value in agent.controls.tolist()]


def reading(agent: Reading, code: Code, part: Part) -> Decision:
    """Return the feature."""
    return [code.input(agent.feature)]


def by_control(agent: ByControl, code: Code, part: Part) -> Decision:
    """Write the part for each control that has one."""
    assert isinstance(part.env.actions, Features)
    values = {control.name: typed(float(resting(control))) for control in part.env.actions}
    for own in agent.parts:
        alone = {"env": one_control(part.env, own.name), "actions": [typed(0)]}
        (values[own.name],) = _ask(own.behaviour, code, part.inner(own.name, own.name, **alone))
    return list(values.values())


def _ask(agent: Agent, code: Code, part: Part) -> Decision:
    if isinstance(agent, _WRITTEN_IN_PLACE):
        return part.write(agent, code)
    return part.write_apart(agent, code, f"The decision for {part.title}.")


def _states(machine: StateMachine | FuzzyStateMachine, code: Code, part: Part) -> list[Expression]:
    about = f"The states of {part.title or 'the machine'}."
    return code.builder.enumeration(
        "_".join([*part.path, "state"]), about, machine.names, shown=True
    )


def finite(machine: StateMachine, code: Code, part: Part) -> Decision:
    """Write a step of a finite state machine: change the state, then act by it."""
    builder, number, states = code.builder, part.listed(machine, code), _states(machine, code, part)
    state = builder.field([*part.path, "state"], "The current state.", states[0])
    time = builder.field([*part.path, TIME], "The steps since it was entered.", 0)
    pick = state
    if machine.selector is not None:
        sees = {"env": machine.choices(part.env), "actions": states, "legal": EVERY_ACTION}
        (pick,) = _ask(machine.selector, code, part.inner("selector", "the selector", **sees))
    chosen = code.let("next state", pick)
    entered = code.let("entered", False if pick is state else binary("!=", chosen, state))
    named = dict(zip(machine.names, states, strict=True))
    if machine.transitions:
        code.comment("Take the first transition that holds.")
    for place, way in enumerate(machine.transitions):
        assert isinstance(way, Transition) and isinstance(way.when, Condition)
        anywhere, target = way.source == ANY_STATE, named[way.target]
        tests = [] if anywhere else [state.equals(named[way.source])]
        holds = expressions.joined("and", [*tests, _holds(way.when, code, part, time)])
        with code.block("elif" if place else "if", holds):
            code.assign(chosen, target)
            code.assign(entered, binary("!=", state, target) if anywhere else True)
            code.watch(number, f"transition {place}", 1)
    code.assign(time, choice(entered, 1, time + 1))
    code.assign(state, chosen)
    code.watch(number, "state", state)
    code.watch(number, "time", time)

    code.comment("Act by the state.")
    actions = part.env.actions
    names, zero = (actions.names, 0.0) if isinstance(actions, Features) else (["action"], 0)
    decision = [code.let(name, zero) for name in names]
    for place, own in enumerate(machine._states):
        with code.block("elif" if place else "if", state.equals(states[place])):
            wish = _ask(own.behaviour, code, part.inner(own.name, f"the state {own.name}"))
            for variable, value in zip(decision, wish, strict=True):
                code.assign(variable, value)
    return decision


def _holds(condition: Condition, code: Code, part: Part, time: Expression) -> Expression:
    features, numbers = part.env.features, condition.numbers()

    def compared(name: str, sign: str, label: str) -> Expression:
        feature = features[name] if name in features else Feature(TIME)
        value = code.named(name, code.input(name)) if name in features else time
        if sign in BOOLEAN and (true := require_boolean(feature)) is not None:
            return value.equals(code.builder.labels(feature)[true ^ (sign != "is")])
        if sign in BOOLEAN:
            return binary(">" if sign == "is" else "<=", value, 0.5)
        if label:
            return binary(sign, value, code.builder.labels(feature)[code_of(feature, label)])
        threshold = float(next(numbers))
        code.builder.program.landmarks.setdefault(name, []).append(threshold)
        whole = value is time and threshold.is_integer() and abs(threshold) < 1 << 24
        return binary(sign, value, int(threshold) if whole else single(threshold))

    each = [[compared(*one) for one in alternative] for alternative in condition.alternatives]
    return expressions.joined("or", [expressions.joined("and", tests) for tests in each])


def blending(machine: FuzzyStateMachine, code: Code, part: Part) -> Decision:
    """Write a step of a fuzzy state machine: grade the states, run them all, and blend."""
    number, states = part.listed(machine, code), _states(machine, code, part)
    kept = code.builder.field(
        [*part.path, "degrees"], "Each state's last degree.", 0.0, len(states)
    )
    code.comment("Find each state's degree.")
    sees = {"env": machine.choices(part.env), "actions": states, "legal": EVERY_ACTION}
    graded = _ask(machine._grader, code, part.inner("degree", "the degrees", **sees))
    degrees = [kept[state] for state in states]
    for place, (degree, value) in enumerate(zip(degrees, graded, strict=True)):
        code.assign(degree, call(choosing.usable_degree, value))
        code.watch(number, f"degree {place}", degree)
    code.comment(
        "Run every state, and " + ("blend its controls." if part.has_controls else "vote.")
    )
    places = [part.inner(own.name, f"the state {own.name}") for own in machine._states]
    wishes = [
        _ask(own.behaviour, code, at) for own, at in zip(machine._states, places, strict=True)
    ]
    if isinstance(controls := part.env.actions, Features):
        return [_blend(machine, code, controls, control, degrees, wishes) for control in controls]
    votes = code.scratch([*part.path, "votes"], len(part.actions))
    with code.loop(len(part.actions)) as i:
        code.assign(votes[i], 0)
    for name, degree, (wish,) in zip(machine.names, degrees, wishes, strict=True):
        action = wish if wish.operator == "constant" else code.let([name, "action"], wish)
        code.assign(votes[action], votes[action] + degree)
    return part.best(code, votes)


def _blend(
    machine: FuzzyStateMachine,
    code: Code,
    controls: Features,
    control: Feature,
    degrees: list[Expression],
    wishes: list[Decision],
) -> Expression:
    rest, pulls, weights = float(resting(control)), [], []
    for state, degree, wish in zip(machine._states, degrees, wishes, strict=True):
        if isinstance(state.behaviour, ByControl) and control.name not in state.behaviour.names:
            continue
        value = wish[controls.index(control.name)]
        if value.operator == "literal" and math.isfinite(value.parts[0]):
            pulls.append((min(max(value.parts[0], control.low), control.high) - rest) * degree)
        else:
            within = call(numbers.limit, value, control.low, control.high)
            pulls.append(call(choosing.weighted, degree, within - rest))
        weights.append(degree)
    pull = code.fold([control.name, "pull"], operator.add, pulls)
    weight = code.fold([control.name, "weight"], operator.add, weights)
    return rest + pull / call(numbers.maximum, weight, 1)
