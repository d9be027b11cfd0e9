"""Decision trees: written by hand or learned, read as rules, and asked in batches."""

from jaxai.trees.formats.rules import from_rules, to_rules
from jaxai.trees.formats.storage import load, save
from jaxai.trees.formats.text import Explanation, explain, to_dot, to_text
from jaxai.trees.formats.written import build
from jaxai.trees.importance import importances
from jaxai.trees.induction.examples import Examples
from jaxai.trees.induction.learning import Gains, Validation, cross_validate, fit, fit_forest, gains
from jaxai.trees.induction.reading import read_examples
from jaxai.trees.model.tree import DecisionTree, Forest, stack, unstack
from jaxai.trees.prediction import predict, probabilities, unroll

__all__ = [
    "DecisionTree",
    "Examples",
    "Explanation",
    "Forest",
    "Gains",
    "Validation",
    "build",
    "cross_validate",
    "explain",
    "fit",
    "fit_forest",
    "from_rules",
    "gains",
    "importances",
    "load",
    "predict",
    "probabilities",
    "read_examples",
    "save",
    "stack",
    "to_dot",
    "to_rules",
    "to_text",
    "unroll",
    "unstack",
]
