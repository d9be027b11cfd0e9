"""Learn fuzzy rules from any agent's play."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jaxai import fuzzy, trees
from jaxai.core import episode
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment, State, require_environment
from jaxai.core.errors import InputError, require_count, require_known
from jaxai.core.features import Features
from jaxai.core.roles.role import role_named
from jaxai.core.roles.seating import require_role, with_rivals
from jaxai.core.roles.view import own_examples, seen_by
from jaxai.core.rollout import rollout
from jaxai.fuzzy.acting import ACTION
from jaxai.fuzzy.induction import learning
from jaxai.fuzzy.induction.examples import Examples, Names, checked

_INPUTS, _EXAMPLES = 4, 20_000
_LEAVES = 32  # of the tree that ranks the features
_LEAST_IMPORTANCE = 0.01


def fit_rules(
    env: Environment,
    key: PRNGKeyArray,
    teacher: Agent,
    method: str = "wang_mendel",
    *,
    sets: learning.Sets = None,
    inputs: Names | None = None,
    max_inputs: int = _INPUTS,
    opponent: Agent | None = None,
    episodes: int = 32,
    examples: int = _EXAMPLES,
    steps: int | None = None,
    role: str | None = None,
) -> fuzzy.Module:
    """Record `teacher`'s play, and learn a fuzzy module that plays the same game like it.

    Args:
        env: The game. The module sees its features, and nothing else of the state.
        key: Where the episodes come from.
        teacher: Any agent, such as a planner, a network or a state machine.
        method: `"wang_mendel"` or `"anfis"`, as for `fuzzy.fit`.
        sets: As for `fuzzy.fit`.
        inputs: The features that the rules read. By default, all that vary.
        max_inputs: If more vary, a decision tree learned from the same play picks at most so many.
        opponent: Who takes every other seat. By default, the teacher plays them all.
        episodes: How many to record.
        examples: The most turns to learn from. They are picked at random.
        steps: As for `fuzzy.fit`.
        role: In a game with roles, the teacher's. The module gets its features and actions.
    """
    learning.require_options(method, sets, steps)
    found = recorded(env, key, teacher, inputs, episodes, max_inputs, opponent, examples, role)
    return learning.learn(found, method, sets, steps)


def recorded(
    env: Environment,
    key: PRNGKeyArray,
    teacher: Agent,
    inputs: Names | None,
    episodes: int,
    max_inputs: int = _INPUTS,
    opponent: Agent | None = None,
    examples: int = _EXAMPLES,
    role: str | None = None,
) -> Examples:
    """Return what the teacher saw and did, under the names by which a module plays."""
    require_environment(env)
    counts = {"max_inputs": max_inputs, "episodes": episodes, "examples": examples}
    for name, count in counts.items():
        require_count(name, count, 1)
    if opponent is not None and env.num_players == 1:
        raise InputError(f"{env.name} has one player. Remove the opponent.")
    require_role(world := env, role, opponent)
    env = seen_by(world, role)
    chosen = [inputs] if isinstance(inputs, str) else list(inputs or ())
    require_known(f"{env.name} has no feature", env.features.names, *chosen)
    seen, actions = own_examples(
        env, *_turns(world, key, teacher, opponent, role, episodes, examples)
    )
    labels: tuple[str, ...] = ()
    if isinstance(env.actions, Features):
        targets = dict(zip(env.actions.names, actions.T.astype(float), strict=True))
    else:
        # A module needs two actions to choose from, even if the teacher played one.
        played = np.unique(actions) if np.ptp(actions) else np.union1d(actions, [0, 1])
        labels = tuple(env.actions[action] for action in played)
        targets = {ACTION: np.searchsorted(played, actions).astype(float)}
    columns = dict(zip(env.features.names, seen.T.astype(float), strict=True))
    for name in (name for name in chosen if name in (*targets, *labels)):
        raise InputError(f"{name!r} is both a feature and an action. Leave it out of the inputs.")
    if not chosen:
        usable = {
            n: c for n, c in columns.items() if n not in (*targets, *labels) and np.ptp(c) > 0
        }
        if not usable:
            raise InputError(f"No feature of {env.name} varies in the teacher's play. Record more.")
        chosen = _most_important(usable, actions, max_inputs)
    return checked(Examples({name: columns[name] for name in chosen}, targets, labels))


def _turns(
    env: Environment,
    key: PRNGKeyArray,
    teacher: Agent,
    opponent: Agent | None,
    role: str | None,
    episodes: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the observation and the action at some of the teacher's turns."""
    seats = episode.alternating(env, teacher, opponent or teacher)
    own: Any = range(0, env.num_players, 2 if opponent else 1)
    if role is not None:
        seats, own = with_rivals(env, role, teacher, opponent), role_named(env, role).seats
    played = rollout(env, key, seats, episodes, record=True)
    assert played.steps is not None
    steps = jax.device_get(played.steps)
    playing = np.arange(env.max_steps) < np.asarray(played.lengths)[:, None]
    if env.simultaneous:
        playing, players = playing[..., None], np.arange(env.num_players)
    else:
        players = steps.player
    turns = np.argwhere(playing & np.isin(players, own))
    if not len(turns):
        raise InputError(f"The teacher never had a turn in {env.name}. Check `done` and `player`.")
    turns = turns[np.random.default_rng(0).permutation(len(turns))[:most]]
    moments, places = np.unique(turns[:, :2], axis=0, return_inverse=True)
    states = jax.tree.map(lambda leaf: leaf[tuple(moments.T)], steps.state)
    seen = np.asarray(_observed(env, states))[(places.ravel(), *turns[:, 2:].T)]
    return seen, steps.action[tuple(turns.T)]


@jax.jit
def _observed(env: Environment, states: State) -> Array:
    return jax.vmap(env.observe)(states)


def _most_important(columns: dict[str, np.ndarray], actions: np.ndarray, most: int) -> list[str]:
    """Return the features that a tree finds the most use for, in the game's order."""
    if len(columns) <= most:
        return list(columns)
    method = "regression" if actions.ndim > 1 else "id3"
    values, features = np.column_stack(list(columns.values())), Features(*columns)
    tree = trees.fit(values, actions, features=features, method=method, max_leaves=_LEAVES)
    shares = trees.importances(tree)
    first, *others = sorted(shares, key=lambda name: -shares[name])[:most]
    kept = {first, *(name for name in others if shares[name] >= _LEAST_IMPORTANCE)}
    return [name for name in columns if name in kept]
