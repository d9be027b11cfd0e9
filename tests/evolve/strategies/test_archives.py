import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, evolve

KEY = jax.random.key(0)
SQUARE = {"x": (-1, 1), "y": (0, 2)}


def bowl(point):
    return -(point**2).sum(), {"x": point[0], "y": point[1]}


def noisy_bowl(point, key):
    """The further off the last gene, the worse on average, and the more luck there is."""
    luck = jax.random.normal(jax.random.fold_in(key, point[2].view(jnp.int32)), (3,))
    fitness = -(point[2] ** 2) + luck[2] * (0.1 + abs(point[2]))
    return fitness, {"x": point[0] + 0.1 * luck[0], "y": point[1] + 0.1 * luck[1]}


@pytest.mark.parametrize("cells", [{"grid": (3, 5)}, {"centroids": 12}])
def test_an_archive_holds_the_best_that_a_dictionary_does(cells):
    strategy, random = (
        evolve.MAPElites(SQUARE, population_size=32, **cells),
        np.random.default_rng(0),
    )
    state, best = strategy.init(KEY, jnp.zeros(2)), {}
    for key in jax.random.split(KEY, 5):
        points, state = strategy.ask(key, state)
        fitness = np.where(random.random(32) < 0.2, np.nan, random.integers(9, size=32))
        places = random.uniform(-1.2, 2.2, (32, 2))
        places[0, 0] = np.nan
        state = strategy.tell(state, fitness, places)
        for point, value, place in zip(
            np.asarray(points)[1:], fitness[1:], places[1:], strict=True
        ):
            share = np.clip((place - [-1, 0]) / 2, 0, 1)
            if "grid" in cells:
                cell = min(int(share[0] * 3), 2) * 5 + min(int(share[1] * 5), 4)
            else:
                cell = np.linalg.norm(state.cells.centroids - share, axis=1).argmin()
            if value > best.get(cell, (-np.inf,))[0]:
                best[cell] = value, point.tolist()
    found = strategy.elites(state)
    held = zip(found.places, found.scores["fitness"], found, strict=True)
    assert {cell: (value, point.tolist()) for cell, value, point in held} == best
    assert found.coverage == len(best) / found.cells.count
    assert found.qd_score == sum(value - found.least_fitness for value, _ in best.values())


@pytest.mark.parametrize("kind", [evolve.MAPElites, evolve.CMAMAE])
def test_each_cell_gets_nearly_its_best_point(kind):
    options = {"learning_rate": 0.05} if kind is evolve.CMAMAE else {}
    strategy = kind(SQUARE, grid=4, least_fitness=-10, **options)
    found = evolve.run(bowl, KEY, jnp.ones(5), strategy, 300).elites
    nearest = np.add.outer([0.25, 0, 0, 0.25], [0, 0.25, 1, 2.25]).ravel()
    assert found.coverage == 1
    np.testing.assert_allclose(found.scores["fitness"], -nearest[found.places], atol=0.15)
    assert found.frame()["x"][found.nearest(x=-1, y=2)] < -0.49


def test_a_threshold_rises_by_the_papers_rule_for_a_batch():
    options = {"emitters": 1, "population_size": 4, "learning_rate": 0.25, "least_fitness": 1}
    strategy = evolve.CMAMAE({"x": (0, 2)}, grid=2, **options)
    state = strategy.ask(KEY, strategy.init(KEY, jnp.zeros(2)))[1]
    state = strategy.tell(state, np.float32([5, 9, 0, 3]), np.float32([[0], [0], [0], [2]]))
    thresholds = [0.75**2 * 1 + (1 - 0.75**2) * 7, 0.75 * 1 + 0.25 * 3]
    np.testing.assert_allclose(1 + state.emitter.rises, thresholds)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [evolve.MAPElites, evolve.CMAMAE])
def test_luck_does_not_fill_the_archive(kind):
    def true_fitness(size, **options):
        strategy = kind(SQUARE, grid=4, population_size=size, least_fitness=-5, **options)
        result = evolve.run(evolve.Objective(noisy_bowl), keys, jnp.zeros(3), strategy, 150)
        assert (result.evaluations == 151 * 128).all()
        truth = np.array([-(one.members[:, 2] ** 2).mean() for one in result.elites])
        told = np.array([one.scores["fitness"].mean() for one in result.elites])
        np.testing.assert_allclose(told, truth, atol=0.1)
        return truth

    keys = jax.random.split(KEY, 4)
    assert true_fitness(64).min() > -0.15 > -0.4 > true_fitness(128, noisy=False).mean()


def test_an_easy_first_generation_does_not_hide_the_elites_gains():
    strategy = evolve.MAPElites({"x": (0, 2)}, grid=2, population_size=2)
    state = strategy.ask(KEY, strategy.init(KEY, jnp.zeros(1)))[1]
    places = np.float32([[0], [2]])
    state = strategy.tell(state, np.float32([5, 6]), places)
    assert (
        strategy.elites(state, evolve.Scores(np.float32([[1], [3]]), {"x": places})).qd_score == 2
    )


def test_a_continued_search_equals_one_that_never_stopped():
    task, strategy = evolve.Objective(noisy_bowl, test_episodes=4), evolve.MAPElites(SQUARE, grid=3)
    whole, part = (evolve.run(task, KEY, jnp.zeros(3), strategy, last) for last in (6, 3))
    rest = evolve.run(task, KEY, part, strategy, 6)
    np.testing.assert_array_equal(rest.elites.members, whole.elites.members)


def test_a_users_strategy_may_take_all_the_scores_and_change_its_states_form_meanwhile():
    class ByMeasure(evolve.Strategy):
        def start(self, key, space):
            return space.origin(), None

        def ask(self, key, state):
            points = state[0] + 0.3 * jax.random.normal(key, (16, 2))
            return points, (state[0], points)

        def tell(self, state, fitness):
            return state[1][fitness.argmax()], None

        def tell_scores(self, state, scores):
            return self.tell(state, scores.means(["x"])[:, 0])

    assert evolve.run(bowl, KEY, jnp.zeros(2), ByMeasure(), 20).history["x"][-1] > 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evolve.MAPElites(["x"]), "Give each a range"),
        (lambda: evolve.MAPElites({"x": (1, 1)}), "runs from 1.0 to 1.0"),
        (lambda: evolve.MAPElites(SQUARE, grid=(3,)), "one for each"),
        (lambda: evolve.MAPElites(SQUARE, grid=2000), "Use a coarser one"),
        (lambda: evolve.MAPElites(SQUARE, least_fitness="low"), "Give a number"),
        (lambda: evolve.MAPElites(SQUARE, noisy="no"), "Give true or false"),
        (lambda: evolve.MAPElites(SQUARE, grid=4, centroids=9), "`grid` or `centroids`"),
        (lambda: evolve.NSGA2("a", "b", mutation_rate="low"), "Give a number"),
        (lambda: evolve.CMAMAE(SQUARE, emitters=100), "emitters must lie"),
        (lambda: run(bowl, evolve.MAPElites({"z": (0, 1)})), "no measure 'z'"),
        (lambda: run(lambda x: {"x": x[0]}, evolve.MAPElites(SQUARE)), "return a pair"),
        (lambda: run(lambda x: (x[0], {"x": x}), evolve.MAPElites(SQUARE)), "one number for each"),
        (lambda: run(bowl, evolve.CMAES()).elites, "has one answer"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def run(function, strategy):
    return evolve.run(function, KEY, jnp.zeros(2), strategy, 0)
