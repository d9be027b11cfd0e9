"""Evolution of any pytree: one ask/tell protocol, its strategies, and a loop that runs them."""

from jaxai.evolve.coevolution.loop import Coevolved, coevolve
from jaxai.evolve.elites import Archive, Elites
from jaxai.evolve.loop import Result, run
from jaxai.evolve.space import Space
from jaxai.evolve.strategies.cma_es import CMAES
from jaxai.evolve.strategies.diversity.cma_mae import CMAMAE
from jaxai.evolve.strategies.diversity.map_elites import MAPElites
from jaxai.evolve.strategies.evosax_adapter import from_evosax
from jaxai.evolve.strategies.genetic import GeneticAlgorithm
from jaxai.evolve.strategies.graph import GraphNetwork, graph_network
from jaxai.evolve.strategies.neat import NEAT
from jaxai.evolve.strategies.nsga2 import NSGA2
from jaxai.evolve.strategies.open_es import OpenES
from jaxai.evolve.strategies.strategy import Strategy
from jaxai.evolve.tasks import Objective, Play, Scores

__all__ = [
    "CMAES",
    "CMAMAE",
    "NEAT",
    "NSGA2",
    "Archive",
    "Coevolved",
    "Elites",
    "GeneticAlgorithm",
    "GraphNetwork",
    "MAPElites",
    "Objective",
    "OpenES",
    "Play",
    "Result",
    "Scores",
    "Space",
    "Strategy",
    "coevolve",
    "from_evosax",
    "graph_network",
    "run",
]
