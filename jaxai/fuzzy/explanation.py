"""Every step of an inference, as data."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxai.fuzzy.evaluation import Defuzzifier, Inputs, for_each_agent
from jaxai.fuzzy.inference import firing, sampled
from jaxai.fuzzy.inference.steps import Inference, Numbers, infer
from jaxai.fuzzy.model import methods
from jaxai.fuzzy.model.sets import VALUE_KINDS
from jaxai.fuzzy.model.structure import Structure
from jaxai.fuzzy.module import Module

OUTPUT_SET_SAMPLES = 401


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Explanation:
    """What `explain` returns. Each array starts with the axes of the batch.

    Attributes:
        memberships: For each input, its degree in each set.
        strengths: For each of `module.rules`, its condition's degree times its weight.
        confidences: For each output, how strongly each set is concluded.
        output_sets: For each Mamdani output, 401 even values across its range, and their degrees
            in the set that all the rules conclude together.
        outputs: What `evaluate` returns.
        fired: For each output, whether its value came from the rules.
    """

    memberships: dict[str, dict[str, Float[Array, "*batch"]]]
    strengths: Float[Array, "*batch rules"]
    confidences: dict[str, dict[str, Float[Array, "*batch"]]]
    output_sets: dict[str, tuple[Float[Array, "*batch samples"], Float[Array, "*batch samples"]]]
    outputs: dict[str, Float[Array, "*batch"]]
    fired: dict[str, Bool[Array, "*batch"]]


def explain(module: Module, inputs: Inputs, defuzzifier: Defuzzifier = None) -> Explanation:
    """Return the memberships, the rules' strengths and the output sets behind `evaluate`."""
    grades, strengths, shaped, outputs, fired = for_each_agent(_steps, module, inputs, defuzzifier)
    memberships, confidences = (
        {s.name: dict(zip(s.index, jnp.moveaxis(grades[s.name], -1, 0), strict=True)) for s in side}
        for side in (module.structure.inputs, module.structure.outputs)
    )
    outputs, fired = ({name: found[name] for name in confidences} for found in (outputs, fired))
    return Explanation(memberships, strengths, confidences, shaped, outputs, fired)


def _steps(
    structure: Structure,
    numbers: Numbers,
    inputs: Mapping[str, Array],
    previous: Mapping[str, Array],
) -> Any:
    result: Inference = infer(structure, numbers, inputs, previous, lambda whole: whole)
    strengths = firing.strengths(structure, result.grades, numbers.weights)

    def checked(degrees: Any) -> Array:
        return jnp.where(result.known, jnp.asarray(degrees, float), jnp.nan)

    shaped = {}
    for slot in structure.outputs:
        by_value = not slot.forms or any(form.kind in VALUE_KINDS for form in slot.forms)
        if slot.defuzzifier in methods.WEIGHTED and (
            by_value or slot.defuzzifier != "average_of_maxima"
        ):
            continue
        shares = np.linspace(0, 1, OUTPUT_SET_SAMPLES)
        x, rows = sampled.table(slot, numbers.parameters, shares, inputs)
        fired = firing.fire(structure, slot, result.grades, numbers.weights, numbers.conclusions)
        shaped[slot.name] = x, checked(jax.vmap(sampled.concluded(slot, fired))(rows))
    grades = {name: checked(degrees) for name, degrees in result.grades.items()}
    return grades, checked(strengths), shaped, result.outputs, result.fired
