"""The same work as the evolution benchmarks give jaxai, done by evosax, neat-python and cma."""

import functools
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec

STEPS = 500


def network(params: Any, observation: jax.Array) -> jax.Array:
    """Return the action of a 4-16-2 network."""
    (first, second), (first_bias, second_bias) = params
    return (jnp.tanh(observation @ first + first_bias) @ second + second_bias).argmax()


def gymnax_returns(spread: bool) -> Callable[..., jax.Array]:
    """Return a function of `(keys, population)`, as evosax's `GymnaxProblem` is at its best.

    It keeps no states, normalises nothing, and skips gymnax's automatic reset.
    """
    import gymnax

    env, settings = gymnax.make("CartPole-v1")

    def episode(key: jax.Array, params: Any) -> jax.Array:
        def step(carry: Any, _: None) -> tuple[Any, None]:
            seen, state, total, alive = carry
            seen, state, reward, done, *_ = env.step_env(
                key, state, network(params, seen), settings
            )
            return (seen, state, total + alive * reward, alive & ~done), None

        start = (*env.reset_env(key, settings), jnp.float32(0), jnp.bool_(True))
        return jax.lax.scan(step, start, length=STEPS)[0][2]

    def returns(keys: jax.Array, population: Any) -> jax.Array:
        return jax.vmap(jax.vmap(episode, (0, None)), (None, 0))(keys, population).mean(1)

    if not spread:
        return returns
    mesh, rows = Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec("rows")
    return jax.shard_map(
        returns, mesh=mesh, in_specs=(PartitionSpec(), rows), out_specs=rows, check_vma=False
    )


class EvosaxCartPole:
    """evosax's OpenAI-ES with gymnax's CartPole, a generation to each compiled call."""

    def __init__(self, like: Any, size: int, step_size: float, rate: float, spread: bool) -> None:
        from evosax.algorithms import Open_ES

        schedule = optax.constant_schedule(step_size)
        self.es = Open_ES(size, like, optimizer=optax.adam(rate), std_schedule=schedule)
        self.returns = gymnax_returns(spread)

    def start(self, key: jax.Array, params: Any) -> Any:
        """Return the state before generation 0."""
        return self.es.init(key, params, self.es.default_params)

    @functools.partial(jax.jit, static_argnums=(0, 3))
    def generation(self, key: jax.Array, state: Any, validation: int) -> tuple[Any, Any, Any]:
        """Return the next state, the fitness, and the validation score of the mean or the best."""
        ask, play, tell = jax.random.split(jax.random.fold_in(key, state.generation_counter), 3)
        population, state = self.es.ask(ask, state, self.es.default_params)
        fitness = self.returns(play[None], population)
        state, _ = self.es.tell(tell, population, -fitness, state, self.es.default_params)
        if not validation:
            return state, fitness, None
        best = jax.tree.map(lambda leaf: leaf[fitness.argmax()], population)
        finalists = jax.tree.map(lambda *pair: jnp.stack(pair), self.es.get_mean(state), best)
        checked = gymnax_returns(False)(jax.random.split(key, validation), finalists)
        return state, fitness, checked.max()


_NEAT_CONFIG = """
[NEAT]
fitness_criterion = max
fitness_threshold = 100
no_fitness_termination = True
pop_size = {size}
reset_on_extinction = True
[DefaultGenome]
num_inputs = 2
num_hidden = 0
num_outputs = 1
feed_forward = True
initial_connection = full_direct
activation_default = sigmoid
activation_options = sigmoid
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
conn_add_prob = 0.8
conn_delete_prob = 0
node_add_prob = 0.05
node_delete_prob = 0
single_structural_mutation = False
structural_mutation_surer = False
enabled_default = True
enabled_mutate_rate = 0.01
{numbers}
[DefaultSpeciesSet]
compatibility_threshold = 3
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 15
species_elitism = 2
[DefaultReproduction]
elitism = 1
survival_threshold = 0.2
min_species_size = 1
"""
_NEAT_NUMBER = """
{name}_init_type = gaussian
{name}_init_mean = {mean}
{name}_init_stdev = {moves}
{name}_max_value = 30
{name}_min_value = -30
{name}_mutate_power = 0.7
{name}_mutate_rate = {mutates}
{name}_replace_rate = {resets}
"""


def neat_python_xor(size: int, generations: int, seed: int) -> float:
    """Run neat-python on XOR at jaxai's rates, and return the last generation's mean links."""
    import neat

    free = {"mean": 0, "moves": 1, "mutates": 0.72, "resets": 0.08}
    fixed = {"mean": 1, "moves": 0, "mutates": 0, "resets": 0}
    genes = [("weight", free), ("bias", free), ("response", fixed)]
    numbers = "".join(_NEAT_NUMBER.format(name=name, **rates) for name, rates in genes)
    parts = (neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(_NEAT_CONFIG.format(size=size, numbers=numbers))
        config = neat.Config(neat.DefaultGenome, *parts, str(path))

    def score(genomes: Any, config: Any) -> None:
        for _, genome in genomes:
            net = neat.nn.FeedForwardNetwork.create(genome, config)
            errors = (abs(net.activate((a, b))[0] - (a ^ b)) for a in (0, 1) for b in (0, 1))
            genome.fitness = (4 - sum(errors)) ** 2

    random.seed(seed)
    population = neat.Population(config)
    population.run(score, generations)
    # Its biases belong to the units, where jaxai's are links.
    return float(np.mean([sum(genome.size()) for genome in population.population.values()]))


def cma_evaluations(loss: Callable[[Any], Any], start: Any, seed: int, most: int) -> float:
    """Return how many evaluations `cma` needs to reach 1e-8, or NaN if it doesn't."""
    import cma

    options = {"seed": seed + 1, "ftarget": 1e-8, "maxfevals": most, "verbose": -9, "verb_log": 0}
    search = cma.CMAEvolutionStrategy(start, 0.5, options).optimize(loss)
    return search.countevals if search.best.f <= 1e-8 else np.nan
