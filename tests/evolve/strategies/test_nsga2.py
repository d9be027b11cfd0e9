import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, evolve
from jaxai.evolve.strategies.nsga2 import crowding_distances, fronts_of

KEY = jax.random.key(0)


def plain_fronts(points):
    fronts, left = np.zeros(len(points), int), set(range(len(points)))
    while left:
        left = {
            i
            for i in left
            if any((points[j] >= points[i]).all() and (points[j] > points[i]).any() for j in left)
        }
        fronts[list(left)] += 1
    return fronts


@pytest.mark.parametrize("seed", range(4))
def test_fronts_and_crowding_are_the_papers(seed):
    random = np.random.default_rng(seed)
    tied = random.integers(4, size=(30, 3)).astype(np.float32)
    np.testing.assert_array_equal(fronts_of(jnp.asarray(tied), 30), plain_fronts(tied))
    fronts = plain_fronts(points := random.random((30, 3), np.float32))
    expected = np.zeros(30)
    for front in np.unique(fronts):
        for values in points.T:
            order = sorted(np.flatnonzero(fronts == front), key=values.__getitem__)
            expected[[order[0], order[-1]]] = np.inf
            for low, own, high in zip(order, order[1:], order[2:], strict=False):
                expected[own] += (values[high] - values[low]) / np.ptp(values[order])
    found = crowding_distances(jnp.asarray(points), jnp.asarray(fronts))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_the_front_of_zdt1_is_found_from_end_to_end():
    def zdt1(x):
        scale = 1 + 9 * x[1:].mean()
        return -x[0], {"cost": scale * (1 - jnp.sqrt(x[0] / scale))}

    strategy = evolve.NSGA2(minimise="cost")
    front = evolve.run(zdt1, KEY, jnp.full(10, 0.5), strategy, 200, bounds=(0, 1)).elites
    first = -front.scores["fitness"]
    np.testing.assert_allclose(front.scores["cost"], 1 - np.sqrt(first), atol=0.03)
    assert np.diff([0, *first, 1]).max() < 0.06 and len(front) > 90


def test_tell_takes_a_column_for_each_objective_and_drops_nan():
    strategy = evolve.NSGA2("a", "b", population_size=4)
    points, state = strategy.ask(KEY, strategy.init(KEY, jnp.zeros(1)))
    with pytest.raises(InputError, match=r"in the shape \(4, 2\)"):
        strategy.tell(state, jnp.zeros(4))
    front = strategy.elites(strategy.tell(state, np.array([[1, 1], [np.nan, 0], [3, 2], [2, 2]])))
    np.testing.assert_array_equal(front.members, points[np.array([2, 0])])
    with pytest.raises(InputError, match="two or more different"):
        evolve.NSGA2()


@pytest.mark.slow
def test_lucky_survivors_are_found_out():
    def gamble(x, key):
        luck = jax.random.normal(jax.random.fold_in(key, x[1].view(jnp.int32)))
        return x[0] - x[1] + 2 * x[1] * luck, {"cost": x[0]}

    def waste(**options):
        strategy, keys = evolve.NSGA2(minimise="cost", **options), jax.random.split(KEY, 12)
        result = evolve.run(
            evolve.Objective(gamble), keys, jnp.ones(2), strategy, 60, bounds=(0, 1)
        )
        return np.array([front.members[:, 1].mean() for front in result.elites])

    assert waste(population_size=32).mean() < waste(population_size=64, noisy=False).mean() / 2
