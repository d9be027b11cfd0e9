"""The seeds that every result here is a mean over."""

from typing import Any

import jax
import numpy as np

from jaxai.lab.reports import statistics

SEEDS = 10


def batch() -> jax.Array:
    """Return a key for each seed."""
    return jax.random.split(jax.random.key(0), SEEDS)


def interval(samples: Any, form: str = ".4g") -> str:
    """Return a mean with its 95% interval."""
    mean, low, high = statistics.mean(np.asarray(samples, float))
    return f"{mean:{form}} ({low:{form}} to {high:{form}})"
