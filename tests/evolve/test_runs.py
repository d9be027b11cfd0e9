import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Agent, InputError, RandomAgent, envs, evolve, networks, rollout
from jaxai.core.execution import prng, rounds
from jaxai.evolve import generation
from jaxai.evolve.loop import Progress
from tests.games import END, Tug, table_game

KEY = jax.random.key(0)


class Steady(Agent):
    pull: float

    def act(self, env, key, view, memory):
        return jnp.asarray(self.pull)[None], memory


def noisy_bowl(x, key):
    return -(x**2).sum() + jax.random.normal(key) + jax.random.normal(key) * x[0]


@pytest.mark.slow
def test_packed_episodes_are_those_of_rollout():
    env = envs.make("cartpole", max_steps=150)
    make = jax.jit(jax.vmap(lambda key: networks.policy(env, key, (3,))))
    population = make(jax.random.split(KEY, 67))
    scores = evolve.Play(env, episodes=3, max_steps=140).evaluate(KEY, population)
    keys = prng.item_keys(KEY, 3)
    expected = jax.vmap(lambda agent: rollout(env, keys, agent, max_steps=140).returns)(population)
    assert scores.returns.min() < 16 and scores.returns.max() == 140
    np.testing.assert_array_equal(scores.returns, expected[..., 0])


@pytest.mark.slow
def test_on_a_gpu_seeds_run_side_by_side_and_finished_episodes_are_packed(as_on_a_gpu, monkeypatch):
    env, keys = envs.make("cartpole", max_steps=150), jax.random.split(KEY, 3)
    make = jax.jit(jax.vmap(lambda key: networks.policy(env, key, (3,))))
    population, task = make(jax.random.split(KEY, 67)), evolve.Play(env, episodes=3, max_steps=141)
    expected = np.stack([task.evaluate(key, population).returns for key in keys])
    seeds = jax.jit(jax.vmap(lambda key: task.evaluate(key, population).returns))
    in_turn = "length=3\n"  # a loop over the seeds
    assert (in_turn in str(seeds.trace(keys).jaxpr)) == (jax.default_backend() == "cpu")
    monkeypatch.setattr(rounds, "_ACCELERATOR_NUMBERS", 0)
    monkeypatch.setattr(rounds, "_LEAST_ACCELERATOR_GROUP", 16)
    with as_on_a_gpu():
        np.testing.assert_array_equal(seeds(keys), expected)
        assert in_turn not in str(seeds.trace(keys).jaxpr)
    assert expected.min() < 16 and expected.max() == 141


def test_a_solved_run_ends_at_the_generation_that_solved_it_and_can_be_continued_twice():
    def bowl(x):
        return -(x**2).sum()

    strategy, keys = evolve.CMAES(), jax.random.split(KEY, 3)
    free = evolve.run(bowl, keys, np.ones(3), strategy, 40)
    needed = (free.history["champion_fitness"] >= -1e-3).argmax(1)
    early = evolve.run(bowl, keys, np.ones(3), strategy, 2, target=-1e-3)
    for _ in range(2):
        solved = evolve.run(bowl, keys, early, strategy, 40, target=-1e-3)
        assert solved.generation.tolist() == needed.tolist()
        assert solved.history["best_fitness"].shape == (3, needed.max() + 1)


@pytest.mark.slow
def test_with_x64_a_fitness_just_short_of_the_target_does_not_end_the_run():
    with jax.enable_x64(True):
        result = evolve.run(
            lambda x: jnp.float32(0.7), KEY, np.ones(2), evolve.CMAES(), 3, target=0.7
        )
    assert (result.generation, result.solved) == (3, False)


def test_a_member_plays_an_opponent_from_both_sides():
    game = table_game((0, [(END, 1), (END, 3), (END, -5)]))
    outputs = 10 * np.eye(3, dtype=np.float32)
    population = networks.Policy(networks.MLP((np.zeros((3, 1, 3)),), (outputs,)), game.features)
    rival = jax.tree.map(lambda leaf: leaf[1], population)
    fitness = evolve.Play(game, opponent=rival).evaluate(KEY, population).fitness
    assert fitness.tolist() == [(1 - 3) / 2, 0, (-5 - 3) / 2]


def test_each_member_of_a_shared_world_earns_its_own_return():
    population = Steady(jnp.array([0.25, -0.5, 1.0]))
    assert evolve.Play(Tug(), 2, shared_world=True).evaluate(KEY, population).fitness.tolist() == [
        1,
        -2,
        4,
    ]
    with pytest.raises(InputError, match="Make the two equal"):
        evolve.Play(Tug(), shared_world=True).evaluate(KEY, Steady(jnp.zeros(4)))


@pytest.mark.slow
def test_rivals_share_their_luck_and_the_champion_is_scored_afresh():
    luck = evolve.Objective(lambda x, key: jax.random.normal(key), 1, 1, 400)
    result = evolve.run(luck, jax.random.split(KEY, 8), 0.0, evolve.GeneticAlgorithm(5), 30)
    history = result.history
    np.testing.assert_array_equal(history["best_fitness"], history["worst_fitness"])
    assert history["best_fitness"].max(1).min() > 1
    assert (history["champion_fitness"] == history["champion_fitness"][:, :1]).all()
    assert abs(result.fitness).max() < 0.2


def test_the_champion_is_the_best_seen_and_nans_are_counted():
    def fitness(x):
        return jnp.where(x[0] > 0.5, jnp.nan, -((x - 1) ** 2).sum())

    result = evolve.run(fitness, KEY, np.zeros(2), evolve.GeneticAlgorithm(9, 1.0, elites=0), 40)
    history = result.history
    assert np.nanargmax(history["best_fitness"]) < 40
    assert fitness(result.champion) == pytest.approx(np.nanmax(history["best_fitness"]))
    assert history["nan_fitnesses"][-1] == (result.population[:, 0] > 0.5).sum()
    assert history["nan_fitnesses"].sum() > 0
    assert np.isfinite(history["mean_fitness"][history["nan_fitnesses"] < 9]).all()


def test_a_continued_run_equals_a_whole_one_and_nothing_compiles_twice(compilations):
    task, strategy = evolve.Objective(noisy_bowl), evolve.OpenES(7)
    with compilations() as first:
        whole = evolve.run(task, KEY, np.ones(2), strategy, 9)
    assert sum("advance" in name for name in first) == 1
    with compilations() as later:
        parts = evolve.run(task, KEY, evolve.run(task, KEY, np.ones(2), strategy, 4), strategy, 9)
        other = evolve.run(task, jax.random.key(1), np.zeros(2), evolve.OpenES(7, 0.3), 2)
    assert later == []
    np.testing.assert_equal(parts.history, whole.history)
    np.testing.assert_array_equal(parts.champion, whole.champion)
    assert (whole.generation, whole.evaluations, other.evaluations) == (9, 70, 21)
    with pytest.raises(InputError, match="is at generation 9"):
        evolve.run(task, KEY, whole, strategy, 3)


@pytest.mark.slow
def test_a_seed_is_the_same_alone_and_among_others():
    task, keys = evolve.Objective(noisy_bowl), jax.random.split(KEY, 3)
    together = evolve.run(task, keys, np.ones(2), evolve.OpenES(7), 9)
    alone = evolve.run(task, keys[2], np.ones(2), evolve.OpenES(7), 9)
    np.testing.assert_array_equal(together.champion[2], alone.champion)


@pytest.mark.slow
@pytest.mark.optimised
def test_cma_es_balances_two_poles_for_100000_steps():
    env = envs.make("double_pole")
    task = evolve.Play(env, validation_episodes=0, test_episodes=1)
    agent = networks.policy(env, KEY, (6,), bias=False)
    result = evolve.run(task, jax.random.split(KEY, 4), agent, evolve.CMAES(), 400, target=1e5)
    assert result.fitness.tolist() == [1e5] * 4


@pytest.mark.parametrize("name", ["cartpole", "forager", "xor"])
@pytest.mark.slow
def test_a_generation_lowers_for_cuda(name, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    env = envs.make(name).replace()
    network = evolve.graph_network if name == "xor" else networks.mlp
    strategy = {"cartpole": evolve.CMAES(), "forager": evolve.OpenES(64), "xor": evolve.NEAT(11)}
    task = evolve.Play(env, shared_world=name == "forager", validation_episodes=0)
    plan = generation.Plan(task, strategy[name])
    space = evolve.Space.of(networks.policy(env, KEY, (2,), network=network))
    spaces, keys = jax.tree.map(lambda leaf: jnp.stack([leaf] * 2), space), jax.random.split(KEY)

    def first_generation(keys):
        start = Progress.begin(plan, keys, spaces)
        return generation.advance(start.plan, keys, start.searches)[1]

    text = jax.export.export(jax.jit(first_generation), platforms=["cuda"])(keys).mlir_module()
    assert "xla_cpu_small_call" not in text and "callback" not in text


@pytest.mark.parametrize(
    ("task", "start", "message"),
    [
        ("cartpole", 0.0, "Expected an environment"),
        (Tug(), np.zeros(2), "networks.policy"),
        (Tug(), RandomAgent(), "nothing to evolve"),
        (lambda x: x, np.zeros(2), "one number"),
    ],
)
def test_mistakes_are_explained(task, start, message):
    with pytest.raises(InputError, match=message):
        evolve.run(task, KEY, start, evolve.OpenES(4), 1)


def test_a_measure_may_not_displace_a_result():
    class Counting(type(envs.make("xor"))):
        def measure(self, state):
            return {"steps": 7.0}

    key, env = jax.random.key(0), Counting()
    population = jax.tree.map(lambda leaf: leaf[None], networks.policy(env, key))
    with pytest.raises(InputError, match="measure gives 'steps'"):
        evolve.Play(env).evaluate(key, population)
