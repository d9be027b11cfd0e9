"""A learned model's search beside mctx, and a search beside its bare network."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from experiments.benchmarks import timing
from experiments.benchmarks.peers.search import on_all_devices
from experiments.benchmarks.search import first_states
from experiments.benchmarks.timing import Contender
from jaxai import envs, learn, load_agent, networks, search, spread

ROOTS, ACTIONS, EMBEDDING = 256, 18, 64
BUDGETS = (50, 200)
QUIET = {
    "muzero_policy": {"dirichlet_fraction": 0.0, "temperature": 0.0},
    "gumbel_muzero_policy": {"gumbel_scale": 0.0},
}
TREES, SIMULATIONS = 256, 64


def _model_search(library: Any, name: str, budget: int) -> Any:
    """Return a search of a random model, with one hidden layer, as a function of its roots."""
    sizes = (EMBEDDING + ACTIONS, EMBEDDING, EMBEDDING + ACTIONS + 2)
    weights = networks.mlp(jax.random.key(0), sizes)

    def model(network: Any, key: jax.Array, actions: jax.Array, states: jax.Array) -> Any:
        out = network(jnp.concatenate([states, jax.nn.one_hot(actions, ACTIONS)], 1))
        fields = {"reward": out[:, 0], "value": out[:, 1], "prior_logits": 3 * out[:, -ACTIONS:]}
        output = library.RecurrentFnOutput(discount=jnp.full(len(out), 0.997), **fields)
        return output, jnp.tanh(2 * out[:, 2:-ACTIONS])

    def run(key: jax.Array, states: jax.Array) -> jax.Array:
        fields = {"prior_logits": states[:, :ACTIONS], "value": states[:, -1], "embedding": states}
        root = library.RootFnOutput(**fields)
        found = getattr(library, name)(weights, key, root, model, budget, **QUIET[name])
        return found.search_tree.summary().visit_counts

    return run


def _timed(name: str, work: int, function: Any, *args: Any) -> Contender:
    return Contender(name, work, lambda seed: function(jax.random.key(seed), *args))


def learned_model() -> None:
    """Time both libraries on one model, as they come and with the batch split over the devices."""
    if not timing.installed("mctx"):
        return
    import mctx

    states, rows = jax.random.normal(jax.random.key(1), (ROOTS, EMBEDDING)), []
    for name, budget in [(name, budget) for name in QUIET for budget in BUDGETS]:
        searches = [_model_search(library, name, budget) for library in (search, mctx)]
        searches += list(map(on_all_devices, searches))
        field = [_timed(name, ROOTS * budget, jax.jit(one), states) for one in searches]
        ours, theirs, *_ = (np.asarray(one.warm_up()) for one in field)
        alike = (ours == theirs).all(1).mean()
        assert alike > 0.9, f"only {alike:.1%} of the trees have mctx's visits"
        timing.race(field)
        rates = [one.rate for one in field]
        ratios = [f"{rates[0] / rates[1]:.1f}x", f"{rates[2] / rates[3]:.1f}x"]
        rows.append([name, budget, f"{alike:.1%}", *(f"{r / 1e3:,.0f}k" for r in rates), *ratios])
    columns = ["Search", "Budget", "Trees with the same visits", "jaxai", "mctx"]
    timing.print_table([*columns, "jaxai, split", "mctx, split", "Lead", "Lead, both split"], rows)


def _flax_network(outputs: int) -> Any:
    import flax.linen as nn

    class Tower(nn.Module):
        @nn.compact
        def __call__(self, x: jax.Array, train: bool) -> jax.Array:
            for _ in range(3):
                x = nn.relu(nn.BatchNorm(not train)(nn.Conv(32, (3, 3))(x)))
            return nn.Dense(outputs)(x.reshape(len(x), -1))

    return Tower()


def _equinox_network(key: jax.Array, outputs: int) -> Any:
    import equinox as eqx

    keys, layers = jax.random.split(key, 4), [eqx.nn.Lambda(lambda x: x.transpose(2, 0, 1))]
    for own, planes in zip(keys, (3, 32, 32), strict=False):
        layers += [eqx.nn.Conv2d(planes, 32, 3, padding=1, key=own), eqx.nn.Lambda(jax.nn.relu)]
    head = eqx.nn.Linear(42 * 32, outputs, key=keys[3])
    return eqx.nn.Sequential([*layers, eqx.nn.Lambda(jnp.ravel), head])


def _bare(game: Any, evaluator: Any, key: jax.Array, state: Any) -> jax.Array:
    """Make as many steps and evaluations as a search does, and nothing else."""

    def one(total: jax.Array, bits: jax.Array) -> tuple[jax.Array, None]:
        after = game.step(state, game.random_action(state, bits))[0]
        priors, returns = evaluator.evaluate(game, key, after, 1.0)
        return total + priors + returns[0], None

    return lax.scan(one, jnp.zeros(7), jax.random.bits(key, (SIMULATIONS + 1,)))[0]


def large_networks() -> None:
    """Time PUCT and Gumbel on Connect Four against their evaluations and steps alone."""
    game, key, rows = envs.make("connect_four"), jax.random.key(0), []
    factories = {"`resnet`, 2 blocks of 32 channels": networks.resnet}
    if timing.installed("flax"):
        factories["Flax linen, 3 convolutions with BatchNorm"] = _flax_network
    if timing.installed("equinox"):
        factories["Equinox, 3 convolutions"] = _equinox_network
    evaluators = {name: learn.policy_value(game, key, made) for name, made in factories.items()}
    evaluators["`connect_four_zero`"] = load_agent("connect_four_zero").evaluator
    states, keys = first_states(game, TREES), jax.random.split(key, TREES)
    for name, evaluator in jax.device_put(evaluators).items():
        bare = functools.partial(spread(_bare, (None, None, 0, 0)), game, evaluator, keys, states)
        field = [Contender("bare", TREES * SIMULATIONS, lambda _, bare=bare: bare())]
        for rule in (search.PUCT(), search.Gumbel()):
            run = functools.partial(search.mcts, game, tree_policy=rule, evaluator=evaluator)
            field.append(_timed(name, TREES * SIMULATIONS, run, states, SIMULATIONS))
        for one in field:
            one.warm_up()
        timing.race(field)
        ratios = [f"{field[0].rate / one.rate:.2f}x" for one in field[1:]]
        rows.append([name, f"{field[0].rate / 1e3:,.0f}k", *ratios])
    timing.print_table(["Network", "Bare evaluations/s", "PUCT's time", "Gumbel's time"], rows)
