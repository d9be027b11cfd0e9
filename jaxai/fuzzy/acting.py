"""How a module plays: features are its inputs, and its outputs are controls or scores."""

import functools
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.features import Features
from jaxai.fuzzy.inference.steps import Inference
from jaxai.fuzzy.model.norms import larger
from jaxai.fuzzy.model.rules import terms_of
from jaxai.fuzzy.model.structure import Structure

ACTION = "action"  # an output of this name has the actions as its sets

TIE = 1e-6
_MOST_UNROLLED_ACTIONS = 16


def choose(
    scores: Float[ArrayLike, "*batch options"], allowed: ArrayLike = True
) -> Int[Array, "*batch"]:
    """Return the allowed option with the highest score, or -1 if there is none.

    Scores that differ only by rounding tie, and a tie goes to the first. NaN is never chosen.

    >>> choose(jnp.array([[50.0, 62.5, 62.5], [0.0, jnp.nan, 0.0]])).tolist()
    [1, 0]
    """
    scores = jnp.asarray(scores, float)
    usable = jnp.asarray(allowed, bool) & ~jnp.isnan(scores)
    best = jnp.where(usable, scores, -jnp.inf).max(-1, keepdims=True)
    near = usable & _ties(scores, best)
    return jnp.where(near.any(-1), near.argmax(-1), -1)


def _ties(scores: Array, best: Array) -> Array:
    return (scores == best) | (scores >= best - TIE * abs(best))


@functools.lru_cache(maxsize=64)
def _feeding(structure: Structure) -> set[str]:
    """Return the variables that rules or formulas read."""
    read = {term.variable for p in structure.premises for term in terms_of(p.condition)}
    return read | {name for slot in structure.outputs for f in slot.forms for name in f.reads}


def names_actions_by_set(structure: Structure, env: Environment) -> bool:
    """Return whether the actions are the sets of one output, and not an output each."""
    discrete = not isinstance(env.actions, Features)
    return discrete and ACTION in structure.order and ACTION not in env.actions


def require_fit(structure: Structure, env: Environment) -> None:
    """Refuse an environment that lacks a feature or action that the module names."""
    inputs = [slot.name for slot in structure.inputs]
    require_known(f"For the module, {env.name} has no feature", env.features.names, *inputs)
    actions = env.actions.names if isinstance(env.actions, Features) else env.actions
    named = [name for name in structure.order if name not in _feeding(structure)]
    if names_actions_by_set(structure, env):
        named = list(structure.slots[ACTION].index)
    require_known(f"For the module, {env.name} has no action", actions, *named)
    if isinstance(env.actions, Features):
        for name in actions:
            if name not in structure.order:
                raise InputError(f"The module has no output {quote(name)} for {env.name}. Add one.")


def action(structure: Structure, env: Environment, legal: Array, result: Inference) -> Action:
    """Return the controls, or the best legal action. With no score, the first legal one."""
    if isinstance(env.actions, Features):
        return jnp.stack([result.outputs[name] for name in env.actions.names])
    scores: Mapping[str, Array] = result.outputs
    if names_actions_by_set(structure, env):
        grades = (jnp.where(result.known, grade, jnp.nan) for grade in result.grades[ACTION])
        scores = dict(zip(structure.slots[ACTION].index, grades, strict=True))
    options = [scores.get(name, jnp.nan) for name in env.actions]
    if len(options) <= _MOST_UNROLLED_ACTIONS:
        return _best_legal(options, list(jnp.unstack(legal)))
    best = choose(jnp.stack(options), legal)
    return jnp.where(best >= 0, best, legal.argmax()).astype(jnp.int32)


def _best_legal(scores: list[Any], legal: list[Array]) -> Int[Array, ""]:
    """Do as above with no array of the scores, so that it fuses with the rules into one loop."""
    usable = [jnp.where(allowed, one, jnp.nan) for one, allowed in zip(scores, legal, strict=True)]
    best = functools.reduce(lambda best, one: larger(one, best), usable, jnp.asarray(-jnp.inf))
    chosen = jnp.int32(0)
    for flags in (legal, [_ties(one, best) for one in usable]):
        for number in reversed(range(len(flags))):
            chosen = jnp.where(flags[number], number, chosen)
    return chosen
