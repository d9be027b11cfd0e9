"""Flax linen, Flax NNX, Equinox and `Partial` networks, wherever a network goes."""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.tree_util import Partial

from jaxai import (
    Agent,
    InputError,
    envs,
    evolve,
    lab,
    learn,
    load_agent,
    networks,
    save_agent,
    search,
)
from jaxai.core.libraries import calls

nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
eqx, nn, stock = map(pytest.importorskip, ("equinox", "flax.linen", "tests.networks.stock"))

KEY, GAME = jax.random.key(0), envs.make("tic_tac_toe")
NAMES = ["Linen", "Nnx", "Equinox", "plain"]
FILE = Path(stock.__file__)
SMALL = {"search": search.MCTS(2, search.Gumbel()), "parallel_games": 32, "steps": 4}
slow = pytest.mark.slow


def assert_same(first, second):
    for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_array_equal(a, b)


def statistics(network):
    """BatchNorm's mean and variance, as each library keeps them."""
    if isinstance(network, Partial):
        found = network.args[0]["batch_stats"]["BatchNorm_0"]
        return found["mean"], found["var"]
    if isinstance(network, nnx.Module):
        return network.norm.mean[...], network.norm.var[...]
    return network[1].get(network[0].norm.batch_state_index)


@slow
@pytest.mark.parametrize("name", NAMES)
def test_it_trains_saves_loads_and_goes_on_alike(name, tmp_path):
    factory = getattr(stock, name)
    method = learn.SelfPlay(**SMALL, network=factory, batch_size=64, replay=40, learning_rate=0.01)
    training, losses = method.init(GAME, KEY), []
    for _ in range(40):
        training, loss = method.step(GAME, KEY, training)
        losses.append(loss["policy_loss"])
    assert np.mean(losses[-5:]) < 0.9 * np.mean(losses[:2])
    if name != "plain":
        planes = np.reshape(training.replay.observation, (-1, 1)) == np.arange(3)
        mean, variance = statistics(training.evaluator.network)
        np.testing.assert_allclose(mean, planes.mean(0), atol=0.02)
        np.testing.assert_allclose(variance, planes.var(0), atol=0.01)

    save_agent(training, path := tmp_path / "training.safetensors")
    loaded = load_agent(path, like=method.init(GAME, jax.random.key(1)))
    assert_same(method.step(GAME, KEY, loaded), method.step(GAME, KEY, training))
    with pytest.raises(InputError, match=r"network is a network of your own.*like="):
        load_agent(path)
    wider = method.replace(network=functools.partial(factory, width=9)).init(GAME, KEY)
    with pytest.raises(InputError, match=r"leaf evaluator\.network\.\S+ is \(.*8.*, but \(.*9"):
        load_agent(path, like=wider)


@slow
@pytest.mark.parametrize("name", NAMES)
def test_a_config_names_it_for_self_play_evolution_and_a_tournament(name, tmp_path):
    def run(config, folder, text, **options):
        overrides = ["environment=tic_tac_toe", *text.split()]
        return lab.run(config, overrides, out=tmp_path / folder, progress=False, **options)

    network = f"{FILE}:{name}"
    small = f"""network={network} parallel_games=8 steps=4 search.num_simulations=2 replay=2
        player.num_simulations=2 opponent=random check_episodes=4 test_episodes=4 iterations="""
    whole = run("self_play", "whole", small + "3")
    run("self_play", "parts", small + "1")
    parts = run("self_play", "parts", small + "3", resume=True)
    assert parts.summary == whole.summary
    files = [one.folder / "agent.safetensors" for one in (whole, parts)]
    assert files[0].read_bytes() == files[1].read_bytes()

    (config := tmp_path / "evolve.yaml").write_text(
        f"kind: evolution\nagent: {network}\nopponent: random\nseeds: 2\ntest_episodes: 4\n"
        "strategy: {kind: open_es, population_size: 4, learning_rate: 0.001}\n"
    )
    run(config, "evolved", "generations=1")
    evolved = run(config, "evolved", "generations=2", resume=True).folder
    like = networks.policy(GAME, KEY, network=getattr(stock, name))
    seeds = [load_agent(evolved / f"champions/seed-{n}.safetensors", like=like) for n in (0, 1)]
    largest = [max(jax.tree.leaves(seed), key=np.size).ravel() for seed in seeds]
    assert abs(np.corrcoef(largest)[0, 1]) < 0.3  # each seed had its own start
    if name != "plain":
        assert_same(statistics(seeds[0].network), statistics(like.network))

    (config := tmp_path / "rank.yaml").write_text(f"""
        kind: tournament
        games: 4
        agents:
          trained: {{kind: saved, file: {files[0]}, network: "{network}"}}
          evolved: {{kind: saved, file: {evolved}/champion.safetensors, network: "{network}"}}
          fresh: "{network}"
        """)
    assert run(config, "ranked", "").metrics.illegal_moves.tolist() == [0, 0, 0]


@pytest.mark.parametrize("name", NAMES[:3])
def test_dropout_follows_the_key_in_training_and_is_off_in_play(name):
    network = networks.policy(GAME, KEY, network=getattr(stock, name)).network
    boards = jnp.broadcast_to(jax.random.normal(KEY, (3, 3, 3)), (2, 3, 3, 3))

    @jax.jit
    def outputs(key):
        return calls.train(network, boards, key)[0], calls.predict(network, boards[0])

    (first, played), (second, again) = outputs(KEY), outputs(jax.random.key(1))
    assert (first != second).any() and (first[0] != first[1]).any()
    np.testing.assert_array_equal(played, again)


class Heads(nn.Module):
    """For one input at a time, with its mode as a field."""

    training: bool = True

    @nn.compact
    def __call__(self, x):
        x = nn.Dropout(0.5, deterministic=not self.training)(x.reshape(-1))
        return nn.Dense(9)(x), nn.Dense(1)(x)[0]


def test_a_linen_module_may_come_in_any_form():
    module, state = Heads(training=False), GAME.parse("15")
    inputs = np.float32(GAME.observe(state)[:, None] == np.arange(3))
    variables = module.init(KEY, inputs)
    logits, value = module.apply(variables, inputs)
    expected = jax.nn.softmax(logits, where=GAME.legal(state)), np.clip([value, -value], -1, 1)
    for form in [
        Heads(),
        (Heads(), variables),
        module.bind(variables),
        Partial(module.apply, variables),
    ]:
        found = learn.policy_value(GAME, KEY, form).evaluate(GAME, KEY, state, 1.0)
        jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-6), found, expected)


class Merged(nn.Module):
    use_running_average: bool

    @nn.compact
    def __call__(self, x, use_running_average=None):
        mode = nn.merge_param("mode", self.use_running_average, use_running_average)
        return nn.Dense(9)(nn.BatchNorm(mode, momentum=0.0)(x.reshape(len(x), -1))), x.sum(
            range(1, x.ndim)
        ).squeeze()


@pytest.mark.parametrize(
    "network",
    [Merged, nn.Sequential([nn.BatchNorm(momentum=0.0), nn.Dropout(0.5), nn.Dense(9)])],
    ids=["merged", "sequential"],
)
def test_linen_trains_its_statistics_however_its_mode_is_set(network):
    agents = [networks.policy(GAME, jax.random.key(n), network=network) for n in (0, 1)]
    assert jax.tree.structure(agents[0]) == jax.tree.structure(agents[1])
    inputs = jax.random.normal(KEY, (16, *(agents[0].input_shape or (27,)))) + 2
    mean, _ = jax.tree.leaves(calls.train(agents[0].network, inputs, KEY)[1].args[0]["batch_stats"])
    np.testing.assert_allclose(mean, inputs.mean(0).ravel(), atol=1e-5)


def test_a_module_with_no_statistics_gives_the_same_outputs_in_training():
    class Duelling(nn.Module):
        @nn.compact
        def __call__(self, x):
            advantages = nn.Dense(9)(x)
            return advantages - advantages.mean()

    network, inputs = networks.policy(GAME, KEY, network=Duelling).network, jnp.eye(27)
    played = jax.vmap(functools.partial(networks.predict, network))(inputs)
    np.testing.assert_allclose(calls.train(network, inputs, KEY)[0], played, atol=1e-6)


class Own(Agent):
    network: object

    def act(self, env, key, view, memory):
        outputs = networks.predict(self.network, view.observation)
        return jnp.where(view.legal, outputs, -jnp.inf).argmax(), memory


class Masked(nnx.Module):
    def __init__(self, rngs):
        self.mask, self.dropout = nnx.data(jnp.ones(9)), nnx.Dropout(0.5, rngs=rngs)
        self.head = nnx.Linear(9, 9, rngs=rngs)

    def __call__(self, x):
        return self.head(self.dropout(x)) * self.mask


@slow
@pytest.mark.parametrize("form", ["nnx", "pair", "bound"])
def test_an_agent_of_your_own_evolves_and_saves_with_any_network(form, tmp_path):
    def agent(key):
        module = nn.Sequential([nn.Dense(9)])
        pair = module, module.init(key, jnp.ones(9))
        return Own(
            {"nnx": Masked(nnx.Rngs(key)), "pair": pair, "bound": module.bind(pair[1])}[form]
        )

    champion = evolve.run(GAME, KEY, agent(KEY), evolve.OpenES(population_size=4), 1).champion
    assert form != "nnx" or (champion.network.mask == 1).all()
    save_agent(champion, path := tmp_path / "own.safetensors")
    assert_same(jax.jit(lambda key: load_agent(path, like=agent(key)))(KEY), champion)


def test_an_equinox_module_of_numbers_alone_evolves_its_floats():
    class Gains(eqx.Module):
        gain: float

    found = evolve.run(lambda g: -((g.gain - 3) ** 2), KEY, Gains(0.0), evolve.CMAES(), 60)
    assert float(found.champion.gain) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    "factory",
    [
        lambda key, sizes, /: networks.mlp(key, sizes),
        lambda rng, layers=(1, 1): networks.mlp(rng, layers),
        lambda *args: networks.mlp(*args),
        lambda sizes, key: networks.mlp(key, sizes),
        lambda key, width=5, num_actions=2: networks.mlp(key, (27, width, num_actions)),
    ],
)
def test_a_factory_gets_its_arguments_by_position_or_by_name(factory):
    network = networks.policy(GAME, KEY, (5,), network=factory).network
    assert [weights.shape for weights in network.weights] == [(27, 5), (5, 9)]


def test_a_stock_equinox_mlp_guides_a_search_and_evolves():
    def judge(network, state):
        return None, network(GAME.observe(state))

    network, state = eqx.nn.MLP(9, "scalar", 4, 1, key=KEY), GAME.parse("1235468")
    result = search.mcts(GAME, KEY, state, 2, evaluator=Partial(judge, network))
    expected = -network(GAME.observe(GAME.step(state, 6)[0]))
    assert result.values[6] == pytest.approx(float(expected), abs=1e-6)

    def fitness(network):
        return -abs(network(jnp.ones(9)) - 3)

    champion = evolve.run(fitness, KEY, network, evolve.CMAES(), 60).champion
    assert isinstance(champion, eqx.nn.MLP) and fitness(champion) > -0.05


@slow
def test_weights_that_two_nnx_layers_share_stay_shared():
    class Tied(nnx.Module):
        def __init__(self, rngs):
            self.first = self.second = nnx.Linear(27, 27, rngs=rngs)

        def __call__(self, x):
            return self.second(nnx.relu(self.first(x)))[..., :11]

    method = learn.SelfPlay(**SMALL, network=Tied)
    before = method.init(GAME, KEY)
    network = method.step(GAME, KEY, before)[0].evaluator.network
    assert network.first.kernel is network.second.kernel
    assert (network.first.kernel[...] != before.evaluator.network.first.kernel[...]).any()


@pytest.mark.parametrize("optimizer", [optax.adam, optax.adamw(optax.linear_schedule(1, 0, 9))])
def test_a_training_with_our_own_network_needs_no_like(optimizer, tmp_path):
    training = learn.SelfPlay(**SMALL, hidden=(4,), optimizer=optimizer).init(GAME, KEY)
    save_agent(training, tmp_path / "training.safetensors")
    jax.tree.map(
        np.testing.assert_array_equal, load_agent(tmp_path / "training.safetensors"), training
    )


def test_a_mismatch_with_like_names_the_leaf(tmp_path):
    def agent(*hidden, **options):
        def make(key, sizes):
            return eqx.nn.MLP(sizes[0], sizes[-1], 4, len(hidden), key=key, **options)

        return networks.policy(GAME, KEY, network=make)

    save_agent(agent(4), theirs := tmp_path / "theirs.safetensors")
    save_agent(networks.policy(GAME, KEY, (5,)), ours := tmp_path / "ours.safetensors")
    deeper = networks.policy(GAME, KEY, network=stock.plain)
    save_agent(deeper, plain := tmp_path / "plain.safetensors")
    deeper = deeper.replace(network=Partial(deeper.network.func, *deeper.network.args[:2], 3))
    for path, like, message in [
        (plain, deeper, r"network\.0\.2 is '2', and the given network's is '3'"),
        (theirs, agent(4, 4), r"network\.layers\.1\.weight is \(9, 4\) in the file, but \(4, 4\)"),
        (theirs, agent(4, activation=jnp.tanh), r"network\.activation is 'relu'.*'tanh'"),
        (theirs, networks.policy(GAME, KEY), "`like` has none there"),
        (ours, networks.policy(GAME, KEY, (6,)), r"network\.weights\.0 is \(27, 5\) in the file"),
    ]:
        with pytest.raises(InputError, match=message):
            load_agent(path, like=like)


def test_a_network_that_does_not_fit_is_refused_with_the_cause():
    class AlwaysTraining(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            return nn.Dense(9)(nn.BatchNorm(use_running_average=False)(x))

    for network, message in [
        (eqx.nn.MLP(27, 5, 4, 1, key=KEY), r"\(27,\): The network's outputs have the shape \(5,\)"),
        (AlwaysTraining, r"test_libraries.py, line \d+: ModifyScopeVariableError"),
        (eqx.nn.MLP, "factory needs 'in_size'"),
    ]:
        with pytest.raises(InputError, match=message):
            networks.policy(GAME, KEY, network=network)
    with pytest.raises(InputError, match="no weights that JAX can see"):
        learn.SelfPlay(network=lambda key, sizes: lambda x: x[:11]).init(GAME, KEY)
