"""A module as a free vector: any real numbers give valid, ordered sets."""

from collections.abc import Collection, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.coding import Coding, usual_coding
from jaxai.core.component import Component
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, require_known
from jaxai.core.traces.reasons import Reasons
from jaxai.fuzzy.model import probes
from jaxai.fuzzy.model.norms import larger, smaller
from jaxai.fuzzy.model.structure import Slot
from jaxai.fuzzy.model.variables import Variable
from jaxai.fuzzy.module import Module, require_module

PARTS = ("input_sets", "output_sets", "weights", "conclusions")
_LEAVES = dict(zip(PARTS, ("parameters", "parameters", "weights", "conclusions"), strict=True))
_LEAVES["rules"] = "weights"  # it isn't among the usual parts, since it has no gradient

_SWITCH = -0.25  # a rule is off where its number is below this
_WIDTH_RATE = 3.0  # a step of 0.1 moves a peak by a tenth of the range, and a width by a third
_MOST_WIDTH_STEPS = 3.0


class _Knots(Component):
    """Free numbers of one variable. `parameters[places]` takes the values `knots[which]`."""

    kind: str
    start: Any
    unit: Any
    low: Any
    high: Any
    places: Any
    which: Any


class Tunable(Coding, Agent):
    """Turns vectors into modules, for a gradient method or for evolution.

    Zeros give the module itself, and a step of 0.1 moves a breakpoint by a tenth of its range.
    Peaks keep their order, and feet stay on their side. Breakpoints that coincide move together,
    so memberships that sum to 1 still do. Those at or past an end of the range stay there.

    Make one with `Tunable.of(module)`. It is a pytree, and `module` works under `jit` and `vmap`.
    It plays as its start does. Evolution varies any module through one. To vary only some parts,
    put your own in the module's place, in any agent.

    Attributes:
        start: The module that zeros give.
        size: The length of a vector.
    """

    start: Module
    size: int
    parts: tuple[str, ...]
    knots: tuple[_Knots, ...]
    feet: Any
    last_sets: Any

    @staticmethod
    def of(module: Module, parts: Sequence[str] = PARTS) -> "Tunable":
        """Free all or some of `input_sets`, `output_sets`, `weights` and `conclusions`.

        For evolution there is also `rules`, which lets each be switched off, by a weight of 0.
        """
        require_module(module)
        parts = (parts,) if isinstance(parts, str) else tuple(parts)
        require_known("A module has no part", _LEAVES, *parts)
        variables: dict[str, Variable] = {**module.inputs, **module.outputs}
        structure, knots = module.structure, []
        feet: list[tuple[int, int, int]] = []
        for part, slots in (("input_sets", structure.inputs), ("output_sets", structure.outputs)):
            for slot in slots if part in parts else ():
                knots += _knots(slot, variables, feet)
        size = sum(len(group.start) for group in knots)
        size += sum(len(getattr(module, part)) for part in PARTS[2:] if part in parts)
        size += len(module.weights) * ("rules" in parts)
        last = np.array([len(structure.slots[t.output].forms) - 1.0 for t in structure.targets])
        return Tunable(
            module, size, parts, tuple(knots), np.array(feet, np.int32).reshape(-1, 3), last
        )

    def module(self, vector: Float[ArrayLike, " size"]) -> Module:
        """Return the module that a vector stands for."""
        rest = jnp.asarray(vector, float)
        if rest.shape != (self.size,):
            raise InputError(
                f"Expected {self.size} numbers, not {rest.shape}. Use vmap for a batch."
            )

        def take(count: int) -> Array:
            nonlocal rest
            first, rest = rest[:count], rest[count:]
            return first

        parameters = jnp.asarray(self.start.parameters, float)
        for group in self.knots:
            values = _moved(group, take(len(group.start)))
            parameters = parameters.at[group.places].set(values[group.which])
        foot, top, side = self.feet.T
        own, limit = parameters[foot], parameters[top]
        parameters = parameters.at[foot].set(
            jnp.where(side < 0, smaller(own, limit), larger(own, limit))
        )
        weights, conclusions = self.start.weights, self.start.conclusions
        if "weights" in self.parts:
            weights = _folded(weights + take(len(weights)), 0, larger(jnp.max(weights), 1))
        if "conclusions" in self.parts:
            moved = conclusions + take(len(conclusions)) * (self.last_sets + 1)
            conclusions = jnp.clip(jnp.round(moved), 0, self.last_sets)
        if "rules" in self.parts:
            weights = jnp.where(take(len(weights)) < _SWITCH, 0, weights)
        return self.start.replace(parameters=parameters, weights=weights, conclusions=conclusions)

    def decode(self, vector: Float[ArrayLike, " size"]) -> Module:
        return self.module(vector)

    def varies(self, path: str) -> bool:
        return any(_LEAVES[part] == path for part in self.parts)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return self.start.init(env, key)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return self.start.act(env, key, view, memory)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        return self.start.explain_action(env, key, view, memory)


@usual_coding.register(Module)
def _coding(module: Module, frozen: Collection[str]) -> Tunable:
    return Tunable.of(module, [part for part in PARTS if _LEAVES[part] not in frozen])


def _folded(x: Array, low: Any, high: Any) -> Array:
    """Reflect at the ends. Clipping would leave no gradient to bring a number back."""
    turn = jnp.mod(x - low, 2 * (high - low))
    reflected = jnp.clip(low + smaller(turn, 2 * (high - low) - turn), low, high)
    return jnp.where((x >= low) & (x <= high), x, reflected)


def _moved(group: _Knots, steps: Array) -> Array:
    if group.kind == "s":
        return group.start * jnp.exp(
            _WIDTH_RATE * _folded(steps, -_MOST_WIDTH_STEPS, _MOST_WIDTH_STEPS)
        )
    values = group.start + group.unit * steps
    values = values if group.kind == "v" else _folded(values, group.low, group.high)
    return jnp.sort(values) if group.kind == "c" else values


def _knots(
    slot: Slot, variables: dict[str, Variable], feet: list[tuple[int, int, int]]
) -> list[_Knots]:
    """Group a variable's free numbers by role. Add each foot, its top and its side to `feet`."""
    variable = variables[slot.name]
    low, high = probes.extent(variable)
    numbers: list[tuple[str, int, float, float]] = []
    for form, one in zip(slot.forms, variable.sets.values(), strict=True):
        roles = probes.roles(one)
        for i, (role, value) in enumerate(zip(roles, one.parameters, strict=True)):
            read = variables[one.reads[i]] if i < len(one.reads) else None
            unit = (high - low) / (float(np.ptp(probes.extent(read))) if read else 1)
            if role in "sv" or (role in "cf" and low < value < high):
                numbers.append((role, form.start + i, value, unit))
            if role == "f":
                top = i - 1 if i else 1
                side = (
                    np.sign(value - one.parameters[top])
                    if value != one.parameters[top]
                    else i - top
                )
                feet.append((form.start + i, form.start + top, int(side)))
    tops = {value for role, _, value, _ in numbers if role == "c"}
    groups = []
    for kind in "cfsv":
        own = [n[1:] for n in numbers if kind == ("c" if n[0] == "f" and n[2] in tops else n[0])]
        if own:
            places, values, units = map(np.array, zip(*own, strict=True))
            which = np.arange(len(values))
            if kind in "cf":
                (values, which), units = np.unique(values, return_inverse=True), units[0]
            groups.append(_Knots(kind, values, units, low, high, places, which))
    return groups
