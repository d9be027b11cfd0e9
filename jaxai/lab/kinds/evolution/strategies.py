"""Strategies as a config names them. Their keys are the fields of the Python classes."""

from typing import Annotated, Any

import optax

from jaxai import evolve
from jaxai.core.errors import require_known
from jaxai.lab.config.environments import with_defaults_shown
from jaxai.lab.config.parts import OpenPart, OwnPart, Part, faults_of, one_of
from jaxai.lab.config.settings import Count

STRATEGIES: dict[str, type[evolve.Strategy]] = {
    "genetic": evolve.GeneticAlgorithm,
    "open_es": evolve.OpenES,
    "cma_es": evolve.CMAES,
    "neat": evolve.NEAT,
    "map_elites": evolve.MAPElites,
    "cma_mae": evolve.CMAMAE,
    "nsga2": evolve.NSGA2,
}

_OPTIMIZERS = ("adam", "adamw", "adamax", "lion", "nadam", "rmsprop", "sgd")


class BuiltIn(OpenPart):
    """One of jaxai's strategies."""

    def build(self) -> evolve.Strategy:
        return with_defaults_shown(self, self.call(STRATEGIES[self.kind]))


class OpenEs(BuiltIn):
    """`evolve.OpenES`, with its optimizer by name."""

    optimizer: str = "adam"

    def build(self) -> Any:
        with faults_of("optimizer"):
            require_known("There is no optimizer", _OPTIMIZERS, self.optimizer)
        return super().build().replace(optimizer=getattr(optax, self.optimizer))


class Evosax(OpenPart):
    """An algorithm from evosax, as in `evosax:SNES`."""

    population_size: Count = 64

    def build(self) -> evolve.Strategy:
        name = self.kind.removeprefix("evosax:")
        return evolve.from_evosax(name, self.population_size, **(self.model_extra or {}))


class Own(OwnPart):
    """A user's strategy."""

    gives = evolve.Strategy


_KINDS: dict[str, type[Part]] = {
    **dict.fromkeys(STRATEGIES, BuiltIn),
    "open_es": OpenEs,
    "evosax:NAME": Evosax,
}

AnyStrategy = Annotated[Part, one_of(_KINDS, Own, default="genetic")]
