"""Fuzzy logic: Mamdani, Takagi-Sugeno and Tsukamoto modules, for a million agents at once."""

from jaxai.fuzzy.acting import choose
from jaxai.fuzzy.checks import Review, check
from jaxai.fuzzy.evaluation import evaluate, fired
from jaxai.fuzzy.explanation import Explanation, explain
from jaxai.fuzzy.formats import load, save
from jaxai.fuzzy.induction.learning import fit
from jaxai.fuzzy.model.matrices import combs, matrix
from jaxai.fuzzy.model.rules import Condition, Rule, fairly, hedge, very
from jaxai.fuzzy.model.sets import (
    Set,
    bell,
    formula,
    gaussian,
    left_shoulder,
    linear,
    pi_shape,
    points,
    ramp,
    right_shoulder,
    s_shape,
    sigmoid,
    singleton,
    trapezoid,
    triangle,
    z_shape,
)
from jaxai.fuzzy.model.variables import Output, Variable, degree
from jaxai.fuzzy.module import Module, stack, unstack
from jaxai.fuzzy.tuning.combs_fit import compare, fit_combs
from jaxai.fuzzy.tuning.crisp_sets import crisp
from jaxai.fuzzy.tuning.fitting import tune
from jaxai.fuzzy.tuning.tunable import Tunable

__all__ = [
    "Condition",
    "Explanation",
    "Module",
    "Output",
    "Review",
    "Rule",
    "Set",
    "Tunable",
    "Variable",
    "bell",
    "check",
    "choose",
    "combs",
    "compare",
    "crisp",
    "degree",
    "evaluate",
    "explain",
    "fairly",
    "fired",
    "fit",
    "fit_combs",
    "formula",
    "gaussian",
    "hedge",
    "left_shoulder",
    "linear",
    "load",
    "matrix",
    "pi_shape",
    "points",
    "ramp",
    "right_shoulder",
    "s_shape",
    "save",
    "sigmoid",
    "singleton",
    "stack",
    "trapezoid",
    "triangle",
    "tune",
    "unstack",
    "very",
    "z_shape",
]
