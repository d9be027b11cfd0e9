"""Evolution beside evosax with gymnax, neat-python and cma. Name parts to run only those."""

import functools
import statistics
from typing import Any

import jax
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.peers import evolution as peers
from experiments.benchmarks.timing import Contender
from jaxai import envs, evolve, networks

POPULATION = 1024
SOLVED, VALIDATION, SOLVING_SEEDS = 495, 16, 10
NEAT_POPULATION, NEAT_GENERATIONS = 1000, 30
SEEDS = 20

Rows = list[list[str]]


def plain(agent: Any) -> Any:
    """Return a policy's arrays, for a peer."""
    return agent.network.weights, agent.network.biases


def peer_pair(like: Any, step_size: float, rate: float) -> dict[str, peers.EvosaxCartPole]:
    """Return evosax as it comes, and with its population split over the devices."""
    if not (timing.installed("evosax") and timing.installed("gymnax")):
        return {}
    make = functools.partial(peers.EvosaxCartPole, like, POPULATION, step_size, rate)
    pair = {"evosax with gymnax": make(spread=False)}
    if jax.device_count() > 1 and POPULATION % jax.device_count() == 0:
        pair["evosax with gymnax, split over the devices"] = make(spread=True)
    return pair


def ratios(label: str, field: list[Contender]) -> Rows:
    """Return the first contender's speed against each other's."""
    return [[f"{label}, against {p.name}", f"{field[0].rate / p.rate:.1f}x"] for p in field[1:]]


def balancing_agent() -> tuple[Any, Any]:
    """Return CartPole, and a 4-16-2 network that never drops the pole."""
    env = envs.make("cartpole")
    agent = networks.policy(env, jax.random.key(0), scale=False)
    weights = np.tile(np.float32([[0.1], [0.3], [3], [0.6]]), 16), np.tile([[-1.0, 1.0]], (16, 1))
    return env, agent.replace(network=agent.network.replace(weights=jax.device_put(weights)))


def full_length() -> Rows:
    """Time whole generations in which every network balances for all 500 steps."""
    key, (env, agent) = jax.random.key(0), balancing_agent()
    strategy, task = evolve.OpenES(POPULATION, step_size=0.001), evolve.Play(env)

    @jax.jit
    def generation(key: jax.Array, state: Any) -> tuple[Any, jax.Array]:
        population, state = strategy.ask(key, state)
        fitness = task.evaluate(key, population).fitness
        return strategy.tell(state, fitness), fitness

    def contender(name: str, step: Any, state: Any, devices: int) -> Contender:
        return Contender(name, POPULATION * 500, lambda s: step(jax.random.key(s), state), devices)

    field = [contender("jaxai", generation, strategy.init(key, agent), jax.device_count())]
    for name, peer in peer_pair(plain(agent), 0.001, 0.05).items():
        step = functools.partial(peer.generation, validation=0)
        devices = jax.device_count() if "split" in name else 1
        field.append(contender(name, step, peer.start(key, plain(agent)), devices))
    for one in field:
        if not (one.warm_up()[1] == 500).all():
            raise SystemExit(f"{one.name}: some episodes ended early, so the work differs")
    timing.race(field)
    for one in field:
        one.peak_bytes = timing.peak_bytes(one.run, 0)
    timing.print_rates(field, "CartPole steps")
    return ratios("CartPole steps at full length", field)


def time_to_solution() -> Rows:
    """Time OpenAI-ES from random weights until a network averages 495 on 16 episodes."""
    env = envs.make("cartpole")
    keys = list(jax.random.split(jax.random.key(0), SOLVING_SEEDS))
    agents = [networks.policy(env, key, scale=False) for key in keys]
    strategy = evolve.OpenES(POPULATION)
    task = evolve.Play(env, validation_episodes=VALIDATION, test_episodes=1)

    def ours(_: int) -> list[int]:
        runs = zip(keys, agents, strict=True)
        return [1 + int(evolve.run(task, *r, strategy, 99, target=SOLVED).generation) for r in runs]

    def theirs(peer: peers.EvosaxCartPole, _: int) -> list[int]:
        def solve(key: jax.Array, agent: Any) -> int:
            state, score, count = peer.start(key, plain(agent)), 0, 0
            while score < SOLVED and count < 100:
                state, _, score = peer.generation(key, state, VALIDATION)
                count += 1
            return count

        return list(map(solve, keys, agents))

    field = [Contender("jaxai", SOLVING_SEEDS, ours, jax.device_count())]
    for name, peer in peer_pair(
        plain(agents[0]), strategy.step_size, strategy.learning_rate
    ).items():
        devices = jax.device_count() if "split" in name else 1
        field.append(Contender(name, SOLVING_SEEDS, functools.partial(theirs, peer), devices))
    needed = [f"{np.mean(one.warm_up()):.1f}" for one in field]
    timing.race(field)
    timing.print_rates(field, "CartPole solutions")
    effort = ["Generations to a solution, in the order above", ", ".join(needed)]
    return [*ratios("Time to a CartPole solution", field), effort]


def neat() -> Rows:
    """Time 30 generations of 1,000 genomes on XOR."""
    env, strategy = envs.make("xor"), evolve.NEAT(NEAT_POPULATION)
    agent = networks.policy(env, jax.random.key(0), network=evolve.graph_network, scale=False)
    task = evolve.Play(env, validation_episodes=0, test_episodes=1)

    def ours(seed: int) -> float:
        result = evolve.run(task, jax.random.key(seed), agent, strategy, NEAT_GENERATIONS - 1)
        return float(result.history["links"][-1])

    field = [Contender("jaxai", NEAT_GENERATIONS, ours, jax.device_count())]
    if timing.installed("neat"):
        run = functools.partial(peers.neat_python_xor, NEAT_POPULATION, NEAT_GENERATIONS)
        field.append(Contender("neat-python", NEAT_GENERATIONS, run))
    links = [f"{one.warm_up():.1f}" for one in field]
    timing.race(field)
    timing.print_rates(field, "NEAT generations")
    size = ["Mean links in the last generation, in the order above", ", ".join(links)]
    return [*ratios("NEAT on XOR at a population of 1,000", field), size]


def forager() -> Rows:
    """Time one world of 1,200 steps, in which each NPC has its own network."""

    def contender(npcs: int) -> Contender:
        env = envs.make("forager", npcs=npcs)
        keys = jax.random.split(jax.random.key(0), npcs)
        crowd = jax.vmap(lambda key: networks.policy(env, key, (4,)))(keys)
        play = evolve.Play(env, shared_world=True).evaluate
        one = Contender(
            f"jaxai: {npcs:,} NPCs", npcs * env.max_steps, lambda s: play(keys[s], crowd)
        )
        one.warm_up()
        one.peak_bytes = timing.peak_bytes(play, keys[0], crowd)
        return one

    field = [contender(npcs) for npcs in (1_000, 10_000)]
    timing.race(field)
    timing.print_rates(field, "Forager NPC steps")
    return [
        [f"A forager generation, {c.name}", f"{statistics.median(c.seconds):.3f} s"] for c in field
    ]


def rosenbrock(x: Any) -> Any:
    """Return Rosenbrock's valley, which is 0 where every coordinate is 1."""
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ellipsoid(x: Any) -> Any:
    """Return a bowl whose curvatures span a factor of a million."""
    return (np.logspace(0, 6, len(x)) * x**2).sum()


def evaluations() -> Rows:
    """Count the evaluations that 20 seeds need on tasks with known answers."""
    keys, rows = jax.random.split(jax.random.key(0), SEEDS), []

    def summary(counts: np.ndarray) -> str:
        return (
            f"{np.isfinite(counts).sum()} of {SEEDS} solved, at a mean of {np.nanmean(counts):,.0f}"
        )

    def needed(task: Any, start: Any, strategy: Any, most: int, target: float) -> np.ndarray:
        result = evolve.run(task, keys, start, strategy, most, target=target)
        return np.where(result.solved, result.evaluations, np.nan)

    for loss, start in ((rosenbrock, np.zeros(10)), (ellipsoid, np.ones(10))):
        name = f"Evaluations on the {loss.__name__} in 10 dimensions"
        ours = needed(lambda x, loss=loss: -loss(x), start, evolve.CMAES(), 1500, -1e-8)
        rows.append([f"{name}: CMA-ES", summary(ours)])
        if timing.installed("cma"):
            theirs = np.array([peers.cma_evaluations(loss, start, s, 15_000) for s in range(SEEDS)])
            ratio = np.nanmean(ours) / np.nanmean(theirs)
            rows.append([f"{name}: cma", f"{summary(theirs)}; ours are {ratio:.2f}x"])
    xor, poles = envs.make("xor"), envs.make("double_pole")
    graph = networks.policy(xor, keys[0], network=evolve.graph_network, scale=False)
    for name, env, agent, strategy, target in (
        ("XOR: NEAT", xor, graph, evolve.NEAT(), 12.26),
        (
            "the double pole: CMA-ES",
            poles,
            networks.policy(poles, keys[0], (6,), bias=False),
            evolve.CMAES(),
            1e5,
        ),
    ):
        task = evolve.Play(env, validation_episodes=0, test_episodes=1)
        rows.append([f"Evaluations on {name}", summary(needed(task, agent, strategy, 300, target))])
    return rows


PARTS = {
    part.__name__: part for part in (full_length, time_to_solution, neat, forager, evaluations)
}


def main() -> None:
    """Check the answers, time everything, and print the tables."""
    parts = timing.chosen(PARTS)
    jaxai.use_all_cores()
    timing.print_setting("evosax", "gymnax", "neat-python", "cma")
    rows = [row for part in parts for row in part()]
    timing.print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
