"""Our networks: dense layers as tables, and NEAT's links as sums."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxai.core.features import Features
from jaxai.evolve import GraphNetwork
from jaxai.evolve.strategies.graph import GAIN
from jaxai.export.families.parts import Decision, Part
from jaxai.export.form import expressions
from jaxai.export.form.building import Code
from jaxai.export.form.expressions import Expression, choice
from jaxai.export.form.from_python import call
from jaxai.export.routines import networks as routines
from jaxai.export.routines import numbers
from jaxai.networks import MLP, RNN, Policy
from jaxai.networks.inputs import spans

NETWORKS = (MLP, RNN, GraphNetwork)


class Layer(NamedTuple):
    """An array of values, and what each is called."""

    values: Expression
    names: Sequence[str]


def write(policy: Policy, code: Code, part: Part) -> Decision:
    """Write a network as an agent."""
    number, outputs = part.listed(policy, code), outputs_of(policy, code, part.path)
    actions = part.env.actions
    for place, name in enumerate(actions.names if isinstance(actions, Features) else actions):
        code.watch(number, f"output {place} {name}", outputs[place])
    if not isinstance(actions, Features):
        return part.best(code, outputs)
    return [
        float(centre) + float(radius) * expressions.math("tanh", outputs[at])
        if ranged
        else outputs[at]
        for at, centre, radius, ranged in zip(part.actions, *spans(actions), strict=True)
    ]


def sizes_of(network: Any) -> tuple[int, int]:
    """Return a network's numbers of inputs and outputs."""
    if isinstance(network, GraphNetwork):
        return network.inputs, network.outputs
    if isinstance(network, RNN):
        inputs, hidden = sizes_of(network.cell)
        return inputs - hidden, sizes_of(network.readout)[1]
    return len(network.weights[0]), network.weights[-1].shape[-1]


def outputs_of(policy: Policy, code: Code, path: Sequence[str]) -> Expression:
    """Write a policy's scaling and its network, and return the array of outputs."""
    network, name = policy.network, [*path, "network"]
    given: list[tuple[str, Expression]] = []
    for feature, centre, radius, _ in zip(policy.inputs, *spans(policy.inputs), strict=True):
        value = code.input(feature.name)
        if policy.scale and feature.labels:
            labels = zip(feature.labels, code.builder.labels(feature), strict=True)
            given += [(f"{feature.name} = {label}", value.equals(own)) for label, own in labels]
        elif policy.scale:
            given.append((feature.name, (value - float(centre)) / float(radius or 1)))
        else:
            given.append((feature.name, value))
    hidden = sizes_of(network.cell)[1] if isinstance(network, RNN) else 0
    names = [*(own for own, _ in given), *(f"memory {unit}" for unit in range(hidden))]
    first = Layer(code.scratch([*name, "inputs"], len(names)), names)
    for place, (_, value) in enumerate(given):
        code.assign(first.values[place], value)
    if isinstance(network, GraphNetwork):
        return _graph(network, code, first, name)
    if isinstance(network, MLP):
        return _layers(network, code, first, name).values
    memory = code.builder.field(
        [*path, "hidden"], "The recurrent layer's last values.", 0.0, hidden
    )
    with code.loop(hidden) as i:
        code.assign(first.values[len(given) + i], memory[i])
    cell = _layers(network.cell, code, first, [*name, "cell"])
    with code.loop(hidden) as i:
        code.assign(memory[i], expressions.math("tanh", cell.values[i]))
    return _layers(network.readout, code, Layer(memory, cell.names), name).values


def _layers(network: MLP, code: Code, layer: Layer, name: list[str]) -> Layer:
    for number, weights in enumerate(network.weights, 1):
        width, own = weights.shape[1], [*name, f"layer {number}"]
        code.builder.require_room(weights.size)
        biases = np.zeros(width) if network.biases is None else network.biases[number - 1]
        about = f"The weights into layer {number}: a column for each of its {width} units."
        rows = expressions.all_shortened(np.vstack([weights, biases]))
        table = code.builder.table([*own, "weights"], about, rows, [*layer.names, "bias"])
        totals = code.scratch(own, width)
        code.add("do", call(routines.dense, layer.values, len(layer.names), table, totals, width))
        if number < len(network.weights) and network.activation != "linear":
            with code.loop(width) as i:
                code.assign(totals[i], _activated(network.activation, totals[i]))
        layer = Layer(totals, [f"unit {unit}" for unit in range(width)])
    return layer


def _activated(activation: str, total: Expression) -> Expression:
    if activation == "tanh":
        return expressions.math("tanh", total)
    return call({"relu": routines.relu, "sigmoid": numbers.logistic}[activation], total)


def _graph(network: GraphNetwork, code: Code, first: Layer, name: list[str]) -> Expression:
    links, start = network.links(), network.inputs + 1
    code.builder.count(len(links))
    missing = code.let("missing", call(routines.any_missing, first.values, network.inputs))
    sources = [code.let(own, first.values[place]) for place, own in enumerate(first.names)]
    sources.append(expressions.typed(1.0))

    def total(target: int, own: str) -> Expression:
        terms = [weight * sources[source] for source, to, weight in links if to == target]
        return code.fold([own, "total"], operator.add, terms)

    for unit in range(network.hidden):
        fired = call(routines.steep_sigmoid, total(start + unit, f"unit {unit}"))
        sources.append(code.let(f"unit {unit}", fired))
    outputs = code.scratch([*name, "outputs"], network.outputs)
    for place in range(network.outputs):
        own = total(start + network.hidden + place, f"output {place}")
        code.assign(outputs[place], choice(missing, math.nan, GAIN * own))
    return outputs
