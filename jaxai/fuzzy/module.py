"""A fuzzy module: variables and rules, compiled to a pytree."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known, require_within
from jaxai.core.pytrees import is_traced
from jaxai.core.traces.reasons import Labelled, Reasons
from jaxai.fuzzy import acting
from jaxai.fuzzy.display import as_html
from jaxai.fuzzy.inference import firing
from jaxai.fuzzy.inference.steps import Inference, Numbers, infer
from jaxai.fuzzy.model import methods, norms
from jaxai.fuzzy.model.rule_text import parse_rule
from jaxai.fuzzy.model.rules import Rule, Term, peel, wrap
from jaxai.fuzzy.model.sets import Set
from jaxai.fuzzy.model.structure import (
    MOST_RULES,
    Premise,
    Structure,
    Target,
    check_rules,
    order_outputs,
    pack,
)
from jaxai.fuzzy.model.variables import Output, Variable, is_sugeno


class Module(Agent):
    """Variables and rules. It is a pytree of three arrays, and an agent.

    Args:
        inputs: The variables that conditions read.
        outputs: The variables that rules conclude on. Conditions may read these too.
        rules: Each is a `Rule` or its text. One text may hold a rule on each line.
        conjunction: The AND.
        disjunction: The OR.
        threshold: A rule fires only if its strength is above this.
        name: What files and reports call it.
        allow_empty: Whether it may lack rules, inputs or outputs, as a file of sets alone does.

    Attributes:
        parameters: The numbers of all ranges and sets.
        weights: Each rule's weight.
        conclusions: The number of the set that each conclusion names. They are floats, rounded
            when used, so that `jax.grad` and evolution take a whole module.

    >>> heat = Variable("heat", 0, 40, ["cold", "hot"])
    >>> fan = Output("fan", 0, 100, {"off": 0, "full": 100})
    >>> Module([heat], [fan], [heat["cold"].then(fan["off"]), "if heat is hot then fan is full"])
    <module: heat -> fan, 2 rules>
    """

    structure: Structure
    parameters: Float[Any, "*agents parameters"]
    weights: Float[Any, "*agents rules"]
    conclusions: Float[Any, "*agents conclusions"]

    def __init__(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Output],
        rules: Iterable[Rule | str] | str,
        *,
        conjunction: str = "min",
        disjunction: str = "max",
        threshold: float = 0.0,
        name: str = "",
        allow_empty: bool = False,
    ) -> None:
        norms.require_norms(conjunction, disjunction)
        require_within("threshold", threshold, 0, 1)
        listed = (
            [side] if isinstance(side, Variable) else list(side) for side in (inputs, outputs)
        )
        in_slots, out_slots, parameters = pack(*listed)  # type: ignore[arg-type]
        slots = {}
        for slot in in_slots + out_slots:
            if slot.name in slots:
                raise InputError(f"Two variables are named {quote(slot.name)}. Rename one.")
            slots[slot.name] = slot
        parsed = _parsed(rules)
        if not allow_empty and not (in_slots and out_slots):
            raise InputError("A module needs an input and an output.")
        if not allow_empty and not parsed:
            raise InputError(f"A module needs from 1 to {MOST_RULES:,} rules, not 0.")
        check_rules(slots, parsed)
        premises = tuple(
            Premise(r.condition, r.conjunction or conjunction, r.disjunction or disjunction)
            for r in parsed
        )
        drawn = [(i, *peel(one)) for i, rule in enumerate(parsed) for one in rule.conclusions]
        targets = tuple(Target(i, term.variable, hedges) for i, hedges, term in drawn)
        options = (order_outputs(slots, parsed), conjunction, disjunction, float(threshold))
        structure = Structure(str(name), in_slots, out_slots, premises, targets, *options)
        firing.plan(structure)
        vars(self).update(
            structure=structure,
            parameters=parameters,
            weights=np.array([rule.weight for rule in parsed], float),
            conclusions=np.array([slots[t.variable].index[t.set] for *_, t in drawn], float),
        )

    def __repr__(self) -> str:
        return repr(self.structure)

    def _repr_html_(self) -> str | None:
        if any(np.ndim(leaf) != 1 for leaf in jax.tree.leaves(self)):
            return None
        return as_html(self.inputs.values(), self.outputs.values(), self.rules)

    @property
    def name(self) -> str:
        """What files and reports call it."""
        return self.structure.name

    @property
    def inputs(self) -> dict[str, Variable]:
        """The inputs by name."""
        parameters = self._own(self.parameters)
        return {slot.name: slot.unpack(parameters) for slot in self.structure.inputs}

    @property
    def outputs(self) -> dict[str, Output]:
        """The outputs by name."""
        parameters = self._own(self.parameters)
        return {slot.name: slot.unpack(parameters) for slot in self.structure.outputs}

    @property
    def rules(self) -> list[Rule]:
        """The rules, with their present weights and conclusions."""
        structure = self.structure
        drawn: list[list[Any]] = [[] for _ in structure.premises]
        for target, number in zip(structure.targets, self._own(self.conclusions), strict=True):
            forms = structure.slots[target.output].forms
            form = forms[min(max(round(number), 0), len(forms) - 1)]
            drawn[target.rule].append(wrap(target.hedges, Term(target.output, form.name)))
        return [
            Rule(
                condition,
                tuple(conclusions),
                float(weight),
                None if both == structure.conjunction else both,
                None if either == structure.disjunction else either,
            )
            for (condition, both, either), conclusions, weight in zip(
                structure.premises, drawn, self._own(self.weights), strict=True
            )
        ]

    def _own(self, leaf: Any) -> Any:
        if np.ndim(leaf) != 1:
            raise InputError("This is a batch of modules. Take one with fuzzy.unstack(modules)[i].")
        if isinstance(leaf, jax.core.Tracer):
            return leaf
        # By way of text, so that a 32-bit 0.1 is still 0.1.
        return (
            np.asarray(leaf).astype(str).astype(float)
            if leaf.dtype == np.float32
            else np.asarray(leaf, float)
        )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other arrays, or with other arguments of `Module`, such as `rules`."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if changes.keys() - fields.keys():
            kept = {
                n: getattr(self.structure, n)
                for n in ("conjunction", "disjunction", "threshold", "name")
            }
            sides: dict[str, Any] = {
                "inputs": self.inputs.values(),
                "outputs": self.outputs.values(),
            }
            sides |= {"rules": self.rules, "allow_empty": not self.structure.premises}
            return type(self)(**(kept | sides | changes))
        for name in changes.keys() - {"structure"}:
            leaf = changes[name]
            leaf = leaf.astype(float) if isinstance(leaf, jax.Array) else np.asarray(leaf, float)
            if leaf.shape[-1:] != (size := np.shape(fields[name])[-1:]):
                raise InputError(f"The last axis of {name} must be {size[0]}, not {leaf.shape}.")
            changes[name] = leaf
        copy = object.__new__(type(self))
        vars(copy).update(fields | changes)
        return copy

    def with_sets(self, variable: str, sets: Mapping[str, Set]) -> Self:
        """Return a copy with new numbers for some sets, of the same kinds. It works in `vmap`."""
        require_known("There is no variable", self.structure.slots, variable)
        slot, parameters = self.structure.slots[variable], self.parameters
        require_known(f"{quote(variable)} has no set", slot.index, *sets)
        for name, one in sets.items():
            form = slot.forms[slot.index[name]]
            alike = (one.kind, one.inverted, one.reads, one.text) == (form.kind, *form[5:])
            if not alike or len(one.parameters) != form.end - form.start or one.height is not None:
                raise InputError(
                    f"The set {quote(name)} is a {form.kind}, and only its numbers can change "
                    "here. For another shape, pass new variables to `replace`."
                )
            if isinstance(parameters, np.ndarray) and isinstance(one.parameters, np.ndarray):
                parameters = parameters.copy()
                parameters[..., form.start : form.end] = one.parameters
            else:
                parameters = (
                    jnp.asarray(parameters).at[..., form.start : form.end].set(one.parameters)
                )
        return self.replace(parameters=parameters)

    def with_defuzzifier(self, defuzzifier: str | Mapping[str, str] | None) -> Self:
        """Return a copy that defuzzifies all outputs in one way, or some by name in their own.

        Among several outputs, those of Takagi-Sugeno keep theirs if the new one needs an area.
        """
        if defuzzifier is None:
            return self
        names = tuple(defuzzifier.items()) if isinstance(defuzzifier, Mapping) else str(defuzzifier)
        return self.replace(structure=_with_defuzzifier(self.structure, names))

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        acting.require_fit(self.structure, env)
        return {slot.name: jnp.float32(jnp.nan) for slot in self.structure.outputs if slot.hold}

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return _act(self, env, view.observation, view.legal, memory)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Return each rule's strength, and the outputs."""
        numbers, seen = numbers_of(self), env.features.unpack(view.observation.astype(float))
        found = infer(self.structure, numbers, seen, memory, lambda whole: whole)
        strengths = firing.strengths(self.structure, found.grades, numbers.weights)
        rules = () if is_traced(self) else tuple(f"{n}: {r}" for n, r in enumerate(self.rules, 1))
        outputs = jnp.array([found.outputs[name] for name in self.structure.order])
        return {
            "output": Labelled(outputs, self.structure.order),
            "rule": Labelled(jnp.where(found.known, strengths, jnp.nan), rules),
        }


# Outside jit, JAX would compile the branches and loops again at each call.
@functools.partial(jax.jit, inline=True)
def _act(
    module: Module, env: Environment, observation: Array, legal: Array, memory: Memory
) -> tuple[Action, Memory]:
    def decide(result: Inference) -> tuple[Action, Memory]:
        held = {name: jnp.float32(result.outputs[name]) for name in memory}
        return acting.action(module.structure, env, legal, result), held

    seen = env.features.unpack(observation.astype(float))
    return infer(module.structure, numbers_of(module), seen, memory, decide)


def numbers_of(module: Module) -> Numbers:
    """Return a module's leaves as arrays."""
    leaves = (module.parameters, module.weights, module.conclusions)
    return Numbers(*(jnp.asarray(leaf, float) for leaf in leaves))


def require_module(module: object) -> None:
    """Refuse anything but a module."""
    if not isinstance(module, Module):
        raise InputError(f"Expected a fuzzy module, not {quote(module)}. Use fuzzy.load(path).")


def _parsed(rules: Iterable[Rule | str] | str) -> list[Rule]:
    if isinstance(rules, str):
        rules = [line for line in rules.splitlines() if line.strip()[:1] not in ("", "#")]
    found: list[Rule] = []
    for number, rule in enumerate([rules] if isinstance(rules, Rule) else rules, 1):
        if number > MOST_RULES:
            raise InputError(
                f"A module may have {MOST_RULES:,} rules. Use fewer, or Combs' method."
            )
        try:
            if not isinstance(rule, Rule | str):
                raise InputError(f"Expected condition.then(conclusion) or text, not {quote(rule)}.")
            found.append(parse_rule(rule) if isinstance(rule, str) else rule)
        except InputError as error:
            raise InputError(f"Rule {number}: {error}") from None
    return found


@functools.lru_cache(maxsize=64)
def _with_defuzzifier(structure: Structure, names: str | tuple[tuple[str, str], ...]) -> Structure:
    chosen = dict.fromkeys(structure.order, names) if isinstance(names, str) else dict(names)
    require_known("There is no output", structure.order, *chosen)
    # Whether a defuzzifier applies depends on no number but the range, so any numbers serve.
    last = (structure.inputs + structure.outputs)[-1]
    stand_in = np.arange(last.forms[-1].end + 1 if last.forms else last.start + 3, dtype=float)
    outputs = {slot.name: slot.unpack(stand_in) for slot in structure.outputs}
    if isinstance(names, str) and methods.parse(names).measure not in methods.WEIGHTED:
        chosen = {name: names for name, one in outputs.items() if not is_sugeno(one)} or chosen
    settled = {
        n: outputs[n].replace(defuzzifier=method).defuzzifier for n, method in chosen.items()
    }
    slots = [
        dataclasses.replace(s, defuzzifier=settled.get(s.name, s.defuzzifier))
        for s in structure.outputs
    ]
    changed = dataclasses.replace(structure, outputs=tuple(slots))
    order_outputs(changed.slots, [])
    return changed


def stack(modules: Sequence[Module]) -> Module:
    """Join modules that differ only in numbers and conclusions into a batch, one for each agent."""
    if len({module.structure for module in modules}) != 1:
        raise InputError(
            "Give one or more modules with the same names, kinds of set and conditions. They may "
            "differ in their sets' numbers, their weights and the sets that they conclude."
        )
    return jax.tree.map(lambda *leaves: np.stack(leaves), *modules)


def unstack(modules: Module) -> list[Module]:
    """Return the modules of a batch."""
    leaves, structure = jax.tree.flatten(jax.device_get(modules))
    count = max(len(leaf) if leaf.ndim > 1 else 1 for leaf in leaves)
    rows = [np.broadcast_to(leaf, (count, *leaf.shape[min(1, leaf.ndim - 1) :])) for leaf in leaves]
    return [jax.tree.unflatten(structure, row) for row in zip(*rows, strict=True)]
