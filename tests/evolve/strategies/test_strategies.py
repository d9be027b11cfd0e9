import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

from experiments.benchmarks import evolution as benchmark
from experiments.benchmarks.peers import evolution as evolution_peers
from jaxai import InputError, evolve
from jaxai.evolve.strategies import strategy as ranking
from jaxai.evolve.strategies.draws import Draws

pytest.importorskip("hypothesis")
from hypothesis import given, settings
from hypothesis import strategies as st

KEY = jax.random.key(0)
STRATEGIES = {
    "genetic": lambda: evolve.GeneticAlgorithm(31, step_size=0.05),
    "roulette": lambda: evolve.GeneticAlgorithm(31, 0.05, selection="roulette", crossover="blend"),
    "truncation": lambda: evolve.GeneticAlgorithm(
        31, 0.05, selection="truncation", crossover="one_point"
    ),
    "open_es": lambda: evolve.OpenES(31),
    "cma_es": lambda: evolve.CMAES(7),
    "evosax_mean": lambda: evolve.from_evosax("SNES", 31, std_init=0.5),
    "evosax_population": lambda: evolve.from_evosax("DifferentialEvolution", 31),
}


def search(strategy, params, fitness, generations, **space):
    def generation(state, key):
        population, state = strategy.ask(key, state)
        return strategy.tell(state, fitness(population)), population

    start = strategy.init(KEY, params, **space)
    return jax.lax.scan(generation, start, jax.random.split(KEY, generations))[1]


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.slow
def test_an_odd_population_maximises_within_bounds_despite_nans(name):
    if "evosax" in name:
        pytest.importorskip("evosax")
    params = {"free": np.zeros(2), "capped": 0.0, "held": 7.0, "count": 3, "edge": -np.inf}

    def fitness(p):
        value = -((p["free"] - 1) ** 2).sum(1) + p["capped"] + p["held"]
        return value.at[1].set(jnp.nan)

    space = {"bounds": {"capped": (-2, 2)}, "frozen": ["held"]}
    seen = search(STRATEGIES[name](), params, fitness, 200, **space)
    np.testing.assert_allclose(np.median(seen["free"][-1], 0), 1, atol=0.25)
    assert np.median(seen["capped"][-1]) > 1.7
    assert abs(seen["capped"]).max() <= 2
    assert (seen["held"] == 7).all() and (seen["count"] == 3).all()
    assert (seen["edge"] == -np.inf).all()


@pytest.mark.parametrize("name", ["genetic", "open_es", "cma_es"])
@pytest.mark.slow
def test_a_long_run_stays_finite_on_flat_endless_exact_and_unknown_fitness(name):
    def run(weights):
        def fitness(x):
            return weights[0] * x[:, 0] - weights[1] * (x**2).sum(1)

        return search(STRATEGIES[name](), np.zeros(4), fitness, 5000)

    cases = jnp.array([[0, 0], [1, 0], [0, 1], [np.nan, 0]])
    assert np.isfinite(jax.lax.map(run, cases)).all()


def test_open_es_stands_still_on_flat_fitness_and_takes_any_optimizer():
    strategy = evolve.OpenES(9, optimizer=optax.sgd(optax.linear_schedule(1.0, 0.1, 10)))
    population, state = strategy.ask(KEY, strategy.init(KEY, np.ones(3)))
    np.testing.assert_allclose(population[:4] + population[4:8], 2, atol=1e-6)
    assert (strategy.centre(strategy.tell(state, np.zeros(9))) == 1).all()
    assert strategy.centre(strategy.tell(state, population[:, 0]))[0] > 1


def test_elites_are_the_best_and_pass_on_unchanged():
    strategy = evolve.GeneticAlgorithm(8, elites=2)
    first, state = strategy.ask(KEY, strategy.init(KEY, np.zeros(3)))
    second, _ = strategy.ask(KEY, strategy.tell(state, np.array([0, np.nan, 5, 1, -9, 7, 2, 3])))
    np.testing.assert_array_equal(second[:2], first[np.array([5, 2])])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([np.nan, -np.inf, -2, -0.0, 0, 1, np.inf]), min_size=6, max_size=6))
def test_ranks_are_scipys_with_nan_last(values):
    ranks = jax.jit(ranking.centred_ranks)(ranking.comparable(np.array(values), 6))
    expected = stats.rankdata(np.nan_to_num(values, nan=-1e9, neginf=-1e8))
    np.testing.assert_allclose(ranks, (expected - 1) / 5 - 0.5, atol=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-1e3, 1e3), st.floats(0, 1e3), st.floats(-1e6, 1e6), st.integers(0, 2))
def test_any_gene_decodes_within_its_bounds(low, width, gene, side):
    bounds = [(low, low + width), (low, np.inf), (-np.inf, low)][side]
    space = evolve.Space.of(np.float32([low]), bounds)
    assert np.float32(bounds[0]) <= space.decode(jnp.float32([gene])) <= np.float32(bounds[1])
    np.testing.assert_allclose(space.decode(space.origin()), low, atol=1e-3)


def test_draws_are_normal_and_independent():
    draws = Draws(KEY)
    first, second = draws.normal(20_000), draws.normal(20_000)
    assert stats.kstest(first, "norm").pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


@pytest.mark.parametrize(("loss", "start"), [(benchmark.rosenbrock, 0), (benchmark.ellipsoid, 1)])
@pytest.mark.slow
def test_cma_es_needs_about_as_many_evaluations_as_cma(loss, start):
    pytest.importorskip("cma")
    start, keys = np.full(10, float(start)), jax.random.split(KEY, 20)
    ours = evolve.run(lambda x: -loss(x), keys, start, evolve.CMAES(), 900, target=-1e-8)
    theirs = [evolution_peers.cma_evaluations(loss, start, seed, 9000) for seed in range(4)]
    assert ours.solved.sum() >= 16
    assert ours.evaluations[ours.solved].mean() <= 1.25 * np.nanmean(theirs)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: evolve.Space.of({"speed": 1.0}, frozen=["sped"]), "Did you mean 'speed'"),
        (lambda: evolve.Space.of({"speed": 1.0}, (2, 1)), "low <= high"),
        (lambda: evolve.Space.of({"count": 1}), "nothing to evolve"),
        (lambda: evolve.GeneticAlgorithm(selection="turnament"), "Did you mean"),
        (lambda: evolve.OpenES(1), "at least 2"),
        (lambda: evolve.CMAES().init(KEY, np.zeros(6000)), "Use OpenES"),
        (lambda: evolve.NEAT().init(KEY, np.zeros(3)), "one graph network"),
        (lambda: (s := evolve.OpenES(4)).tell(s.init(KEY, 0.0), np.zeros(3)), "each of 4"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.slow
def test_an_evosax_algorithm_whose_parameters_need_concrete_numbers_maximises():
    pytest.importorskip("evosax")
    strategy = evolve.from_evosax("LM_MA_ES", 16)
    result = evolve.run(lambda x: -((x - 1) ** 2).sum(), KEY, np.zeros(20), strategy, 100)
    np.testing.assert_allclose(result.champion, 1, atol=0.1)
    with pytest.raises(InputError, match="twice as many members as genes"):
        strategy.init(KEY, np.zeros(7))
    with pytest.raises(InputError, match="several populations"):
        evolve.from_evosax("SV_CMA_ES", 16, num_populations=2)
