"""Turn any agent into a small decision tree."""

import dataclasses
import functools
from collections.abc import Mapping

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from jaxai import trees
from jaxai.core import episode
from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.environment import Environment, require_environment
from jaxai.core.errors import InputError, require_count, require_within
from jaxai.core.execution import prng
from jaxai.core.features import Features
from jaxai.core.roles.role import role_named
from jaxai.core.roles.seating import in_role, require_role, with_rivals
from jaxai.core.roles.view import own_examples, seen_by
from jaxai.learn.student import Student, practise_all
from jaxai.trees.model.nodes import Node
from jaxai.trees.model.tree import from_nodes, to_nodes, with_room

MOST_NUMBERS = 200_000_000  # in the examples of all rounds

_ROOM = 2048  # nodes, so that students of all the usual sizes share their compilations
_MOVED = 0.001  # the share of examples that rounding a threshold may move
_NEAR = 0.1  # the share of its range within which a control agrees with the teacher's
_DECIMALS = 3  # of a control, past the first digit of its range
_LESSONS, _TESTS = range(2)


@dataclasses.dataclass(frozen=True, eq=False)
class Distilled:
    """What `distill` returns.

    Attributes:
        tree: The tree of the round with the highest return, and among equals, the latest.
        round: Which round that was, from 0.
        returns: Each round's mean return, on the seeds that the choice was made by.
        agreement: For each round's tree, the share of its own turns on which the teacher agreed.
            Continuous controls agree if each is within a tenth of its range.
    """

    tree: trees.DecisionTree
    round: int
    returns: Float[np.ndarray, " rounds"]
    agreement: Float[np.ndarray, " rounds"]


def distill(
    env: Environment,
    key: PRNGKeyArray,
    teacher: Agent,
    max_leaves: int = 8,
    *,
    opponent: Agent | Mapping[str, Agent] | None = None,
    role: str | None = None,
    rounds: int = 6,
    episodes: int = 128,
    examples: int = 10_000,
    epsilon: float = 0.05,
) -> Distilled:
    """Learn a tree that acts like `teacher`, by DAgger (Ross, Gordon and Bagnell, 2011).

    The first tree is learned from the teacher's own play. In each later round the last tree plays,
    the teacher labels the states that it reaches, and a new tree is learned from all labels so far.
    For continuous controls it is a regression tree, whose errors count as shares of their ranges.

    Args:
        env: The game. The tree sees its features, and nothing else of the state.
        key: Where the episodes come from.
        teacher: Any agent, such as a planner, a network or a fuzzy module.
        max_leaves: The most leaves that the tree may have.
        opponent: Who takes every other seat. By default, the tree plays them all. With a
            `role`, it may be a dict with an agent for each other role.
        role: In a game with roles, the teacher's and the tree's. The tree gets only that role's
            features and actions.
        rounds: How many trees to learn.
        episodes: How many are played in a round, and as many again to score its tree.
        examples: The most states to label in a round, though each player gives at least one.
        epsilon: The share of moves that are made at random while states are gathered.
    """
    require_teachable(env, teacher, opponent, rounds, episodes, examples, role)
    require_count("max_leaves", max_leaves, 1)
    require_within("epsilon", epsilon, 0, 1)
    key, room = prng.as_key(key), _room(env, episodes, examples)
    world, env = env, seen_by(env, role)
    own_role = None if role is None else role_named(world, role)
    rivals = _rivals(world, role, opponent)

    def play(
        student: Agent, key: PRNGKeyArray, *, led: bool = False, tested: bool = False
    ) -> tuple:
        flags = (np.bool_(led), np.bool_(tested), epsilon, np.int32(0))
        pair = (in_role(padded(student), own_role), in_role(teacher, own_role))
        learner = Student(*pair, rivals, room, *flags, seats=own_role and own_role.seats)  # type: ignore[arg-type]
        notes, returns = practise_all(world, learner, prng.item_keys(key, episodes))
        kept = np.arange(room) < notes.turns[..., None]
        examples = notes.observations[kept], notes.advice[kept]
        return *own_examples(env, *examples), returns.mean(dtype=float)

    seen, advice, _ = play(stand_in(env), prng.subkey(key, 0, _LESSONS), led=True)
    if not len(seen):
        raise InputError(f"The teacher never had a turn in {env.name}. Check `done` and `player`.")
    found, returns, agreement = [], [], []
    for number in range(rounds):
        found.append(tree := _with_round_thresholds(_fit(env, seen, advice, max_leaves), seen))
        returns.append(play(tree, prng.subkey(key, 0, _TESTS), tested=True)[2])
        reached, new, _ = play(tree, prng.subkey(key, number + 1, _LESSONS))
        seen, advice = np.concatenate([seen, reached]), np.concatenate([advice, new])
        own = np.asarray(trees.predict(tree, reached)).reshape(new.shape)
        if isinstance(env.actions, Features):
            agreement.append((abs(own - new) <= _NEAR * _spans(env.actions, advice)).all(1).mean())
        else:
            agreement.append((own == new).mean())
    best = rounds - 1 - int(np.argmax(np.nan_to_num(returns[::-1], nan=-np.inf)))
    return Distilled(found[best], best, np.array(returns), np.array(agreement))


def _rivals(
    env: Environment, role: str | None, opponent: Agent | Mapping[str, Agent] | None
) -> Agent | None:
    """Return one agent that plays for all the other roles."""
    if role is None or opponent is None:
        return opponent  # type: ignore[return-value]
    seats = episode.listed(env, with_rivals(env, role, RandomAgent(), opponent))
    return episode.roster(seats)


def require_teachable(
    env: Environment,
    teacher: Agent,
    opponent: Agent | Mapping[str, Agent] | None,
    rounds: int,
    episodes: int,
    examples: int,
    role: str | None = None,
) -> None:
    """Refuse agents that don't fit the game, and more examples than may be kept."""
    require_environment(env)
    require_role(env, role, opponent)
    if role is None:
        seats = [episode.listed(env, agent)[0] for agent in (teacher, opponent or teacher)]
    else:
        seats = list(episode.listed(env, with_rivals(env, role, teacher, opponent)))
    for agent in {id(agent): agent for agent in seats}.values():
        jax.eval_shape(functools.partial(agent.init, env), jax.random.key(0))
    if opponent is not None and env.num_players == 1:
        raise InputError(f"{env.name} has one player. Remove the opponent.")
    for name, count in {"rounds": rounds, "episodes": episodes, "examples": examples}.items():
        require_count(name, count, 1)
    rows = (rounds + 1) * episodes * env.num_players * _room(env, episodes, examples)
    if rows * len(env.features) > MOST_NUMBERS:
        raise InputError(
            f"{rows:,} examples of {len(env.features)} features are over the limit of "
            f"{MOST_NUMBERS:,} numbers. Use fewer rounds, episodes or examples."
        )


def _room(env: Environment, episodes: int, examples: int) -> int:
    return min(env.max_steps, max(1, examples // (episodes * env.num_players)))


def padded(student: Agent) -> Agent:
    """Return a student that plays the same, and compiles as others of its kind do."""
    return with_room(student, _ROOM) if isinstance(student, trees.DecisionTree) else student


def stand_in(env: Environment) -> trees.DecisionTree:
    """Return a student for the teacher's own round, which compiles as the later ones do."""
    ones = np.ones(len(env.actions))
    if not isinstance(env.actions, Features):
        return from_nodes(Node(ones), env.features, env.actions)
    names, leaf = env.actions.names, Node(ones[:1], means=0 * ones)
    return from_nodes(leaf, env.features, names, target=", ".join(names), scales=ones)


def _fit(
    env: Environment, seen: Float[np.ndarray, "rows features"], advice: np.ndarray, max_leaves: int
) -> trees.DecisionTree:
    fit = functools.partial(trees.fit, seen, features=env.features, max_leaves=max_leaves)
    if not isinstance(env.actions, Features):
        return fit(advice, actions=env.actions, method="id3", prune=True)
    spans = _spans(env.actions, advice)
    # Rounding keeps the rules short, and spends no leaves on a steady control's last bits.
    units = 10 ** (_DECIMALS - np.floor(np.log10(spans)))
    targets, names = np.round(advice * units) / units, env.actions.names
    tree = fit(targets, actions=names, method="regression", scales=spans.tolist())
    for node in (nodes := to_nodes(tree)):
        node.means = np.round(node.means * units) / units + 0.0
    return from_nodes(nodes[0], tree.features, tree.actions, target=tree.target, scales=tree.scales)


def _spans(
    controls: Features, advice: Float[np.ndarray, "rows controls"]
) -> Float[np.ndarray, " controls"]:
    """Return each control's range, or where that is endless, that of the teacher's values."""
    spans = np.diff(controls.ranges.astype(float), axis=0)[0]
    spans = np.where(np.isfinite(spans), spans, np.ptp(advice.astype(float), axis=0))
    return np.where(spans > 0, spans, 1)


def _with_round_thresholds(
    tree: trees.DecisionTree, seen: Float[np.ndarray, "rows features"]
) -> trees.DecisionTree:
    """Give each threshold the fewest digits that leave nearly all examples on their side."""
    thresholds, features = np.array(tree.threshold), np.asarray(tree.feature)
    for feature in np.unique(features[np.isfinite(thresholds)]):
        values = np.sort(seen[np.isfinite(seen[:, feature]), feature])
        for node in np.flatnonzero(np.isfinite(thresholds) & (features == feature)):
            below = np.searchsorted(values, thresholds[node], "right")
            middle = values[max(below - 1, 0) : below + 1].mean(dtype=float)
            rounded = np.array([f"{middle:.{digits}g}" for digits in range(1, 8)], np.float32)
            near = abs(np.searchsorted(values, rounded, "right") - below) <= _MOVED * len(values)
            thresholds[node] = rounded[near.argmax()] if near.any() else thresholds[node]
    return tree.replace(threshold=thresholds)
