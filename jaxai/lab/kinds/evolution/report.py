"""The tables, figures and replays of an evolution."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from jaxai import evolve, networks, plots
from jaxai.core import episode, pytrees
from jaxai.core.agent import Agent, View
from jaxai.core.environment import Environment
from jaxai.core.execution import compiling
from jaxai.core.features import Features
from jaxai.evolve import episodes
from jaxai.evolve.loop import Progress
from jaxai.lab.kinds.evolution.results import Row, game, of_seed, own_game
from jaxai.lab.reports.blocks import Picture, Section, Table
from jaxai.plots import evolution as figures
from jaxai.plots.games import replay_of

_FRAMES = 48
_MOST_REPLAYED_STEPS = 1200
_GRID = 25
_MOST_MAPPED_MEMBERS = 256
_MOST_LISTED_SEEDS = 50
_MOST_PANELS = 12
_MOST_DRAWN_UNITS = 64
_OF_THE_SEARCH = ("best_fitness", "diversity", "step_size", "species", "hidden_units", "links")
_OF_THE_ELITES = {
    "coverage": "mean coverage on fresh episodes",
    "qd_score": "mean QD score on fresh episodes",
    "elites": "mean number of elites",
}
_NOT_SHOWN = ("worst_fitness", "champion_fitness", "nan_fitnesses", "illegal_moves", "steps")


def headline(summary: Row) -> Table:
    """Return each measure in the first and the last generation."""
    first, champion = summary["first_generation"], summary["champion"]
    rows = [[name, _cell(first[name]), _cell(summary[name])] for name in _shown(first)]
    if "solved" in summary:
        rows.append(["seeds solved", "", f"{summary['solved']} of {summary['seeds']}"])
        rows.append(["mean evaluations to solve", "", _cell(summary["mean_evaluations_to_solve"])])
    rows.append(["champion on fresh episodes", "", _cell(champion["fitness"])])
    if "archive_coverage" in first or "front_size" in first:
        found = ((label, summary.get(name)) for name, label in _OF_THE_ELITES.items())
        rows += [[label, "", _cell(value)] for label, value in found if value is not None]
    several = f"medians over {summary['seeds']} seeds, and the best seed's champion"
    spread = several if summary["seeds"] > 1 else "one seed"
    caption = f"{summary['environment']}, {summary['strategy']}, {spread}."
    caption += " In the files, `seed` is a search's index from 0, not the config's seed."
    last = "Last generation" if "solved" in summary else f"Generation {summary['generations']}"
    return Table(["Measure", "Generation 0", last], rows, caption)


def _shown(names: Any) -> list[str]:
    shown = [name for name in names if name not in _NOT_SHOWN]
    return sorted(shown, key=lambda name: (name in _OF_THE_SEARCH, name != "mean_fitness"))


def _cell(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def sections(
    first: Progress,
    last: Progress,
    summary: Row,
    changes: Sequence[int],
    policy_map: tuple[str, str] | None,
    replays: bool,
) -> list[Section]:
    """Return the report below its headline. `first` is the progress after generation 0."""
    seed = summary["champion"]["seed"]
    curves = {name: last.earlier[name] for name in _shown(last.earlier)[:_MOST_PANELS]}
    caption = "Each generation's value."
    if summary["seeds"] > 1:
        caption = "The median over the seeds, their middle half and their whole range."
    caption += " A solved seed keeps its last value." * ("solved" in summary)
    caption += " The world changes at each dotted line." * bool(changes)
    learning = Picture(figures.learning_curves(curves, changes), caption)
    return [
        Section("Learning", [learning]),
        *_policy(first, last, policy_map),
        *_wiring(last, seed),
        *([_replays(first, last, seed)] if replays else []),
        _champions(summary),
    ]


def compiled_calls(
    start: Progress, policy_map: tuple[str, str] | None, replays: bool
) -> list[Callable[[], Any]]:
    """Return calls that need the same programs as `sections` does."""
    calls: list[Callable[[], Any]] = [lambda: _policy(start, start, policy_map)]
    return calls + [lambda: _replays(start, start, 0)] * replays


def _champions(summary: Row) -> Section:
    def row(one: Row) -> list[object]:
        ends = [_cell(one["fitness_low"]), _cell(one["fitness_high"])]
        interval = "" if one["fitness_low"] is None else " to ".join(ends)
        scores = [_cell(one["validation_fitness"]), _cell(one["fitness"]), interval]
        return [one["seed"], one["generation"], f"{one['evaluations']:,}", *scores]

    columns = ["Seed index", "Generation", "Evaluations", "Validation", "Test", "95% interval"]
    caption = (
        "The generation in which each champion arose, and its mean return on the episodes that "
        "chose it (validation) and on fresh ones (test). "
        f"champion.safetensors holds that of index {summary['champion']['seed']}."
    )
    listed = summary["champions"][:_MOST_LISTED_SEEDS]
    return Section("Champions", [Table(columns, list(map(row, listed)), caption)])


def _policy(first: Progress, last: Progress, names: tuple[str, str] | None) -> list[Section]:
    if names is None:
        return []
    env = own_game(last)
    ranges = [(env.features[name].low, env.features[name].high) for name in names]
    ranges = [(low, high) if np.isfinite(high - low) else (-1.0, 1.0) for low, high in ranges]
    across, up = np.meshgrid(*(np.linspace(*ends, _GRID, dtype=np.float32) for ends in ranges))

    def chosen(progress: Progress) -> np.ndarray:
        def sample(leaf: Array) -> np.ndarray:
            members = np.asarray(leaf).reshape(leaf.shape[0] * leaf.shape[1], *leaf.shape[2:])
            return members[:: -(-len(members) // _MOST_MAPPED_MEMBERS)]

        members = jax.tree.map(sample, progress.searches.population)
        found = _first_action(env, members, across.ravel(), up.ravel(), names)
        return np.asarray(found).mean(0).reshape(_GRID, _GRID)

    if isinstance(env.actions, Features):
        quantity, scale = f"Mean {env.actions.names[0]}", None
    else:
        quantity, scale = f"Share that chooses {env.actions[0]}", (0.0, 1.0)
    maps = {"Generation 0": chosen(first), "Last generation": chosen(last)}
    figure = figures.policy_maps(maps, dict(zip(names, ranges, strict=True)), quantity, scale)
    caption = "What the members of all seeds do. Other features are as at an episode's start."
    return [Section("The policy", [Picture(figure, caption)])]


@functools.partial(compiling.jit, static_argnums=4)
def _first_action(
    env: Environment, members: Agent, across: Array, up: Array, names: tuple[str, str]
) -> Array:
    key = jax.random.key(0)
    state = env.init(key)
    seen = env.observe(state)[0] if env.simultaneous else env.observe(state)
    places = np.array([env.features.index(name) for name in names])
    legal = np.ones(len(env.actions), bool)

    def act(member: Agent, point: Array) -> Array:
        observation = jnp.asarray(seen).at[places].set(point)
        view = View(observation, jnp.asarray(legal), jnp.int32(0), jnp.bool_(True), state)
        action = jnp.asarray(member.act(env, key, view, member.init(env, key))[0])
        return action[0] if isinstance(env.actions, Features) else jnp.float32(action == 0)

    points = jnp.stack([across, up], axis=1)
    return lax.map(lambda member: jax.vmap(act, (None, 0))(member, points), members)


def _wiring(last: Progress, seed: int) -> list[Section]:
    champion, actions = of_seed(last.searches.champion, seed), own_game(last).actions
    graph = champion.network if isinstance(champion, networks.Policy) else None
    if (
        not isinstance(graph, evolve.GraphNetwork)
        or sum(graph.weights.shape) > 2 * _MOST_DRAWN_UNITS
    ):
        return []
    named = len(champion.inputs) == graph.inputs
    inputs = champion.inputs.names if named else [f"input {n}" for n in range(graph.inputs)]
    outputs = actions.names if isinstance(actions, Features) else actions
    caption = "Blue links are positive and orange ones negative. Wider ones are stronger."
    picture = Picture(figures.wiring(graph, inputs, outputs), caption)
    return [Section("The champion's wiring", [picture])]


def _replays(first: Progress, last: Progress, seed: int) -> Section:
    shared = game(last).shared_world
    blocks: list[Any] = []
    for progress, when in ((first, "Generation 0"), (last, "The last generation")):
        searches = progress.searches
        players = of_seed(searches.population if shared else searches.champion, seed)
        who = when if shared else "The champion" if progress is last else f"{when}'s best"
        blocks += [f"{who}, in seed {seed}.", replay(game(progress), players)]
    return Section("Replays", blocks)


def replay(task: evolve.Play, players: Agent) -> plots.Replay:
    """Return one episode of an agent, or of a population that shares a world."""
    table, key = jax.device_get(task.tables()[0]), jax.random.key(0)
    limit = min(table.max_steps, _MOST_REPLAYED_STEPS)

    def record(steps: int) -> Any:
        stops = np.linspace(0, steps, _FRAMES + 1).round().astype(np.int32)
        return jax.device_get(_frames(table, key, players, stops, task.shared_world))

    states, lengths, returns = record(int(record(limit)[1][-1]))
    frames = np.unique(lengths, return_index=True)[1]
    own = np.array(table.own)

    quantity = "mean return" if own.sum() > 1 else "return"
    captions = [f"Step {lengths[f]}: {quantity} {returns[f][own].mean():.4g}" for f in frames]
    return replay_of(table.env, [of_seed(states, frame) for frame in frames], captions)


@functools.partial(compiling.jit, static_argnums=4)
def _frames(
    table: episodes.Table, key: PRNGKeyArray, players: Agent, stops: Array, shared: bool
) -> Any:
    """Keep only the states that are drawn, since all of a crowd's might not fit in memory."""
    env, seats = pytrees.strongly_typed(table.env), table.seats(players)
    if shared:
        seats, start = episodes.seat_all(env, key, players)
    else:
        start = episode.begin(env, key, seats, None)

    def play_to(now: episode.Progress, stop: Array) -> tuple[episode.Progress, Any]:
        now = episodes.play_on(env, key, seats, now, stop)
        return now, (now.state, now.length, now.returns)

    return lax.scan(play_to, start, stops)[1]
