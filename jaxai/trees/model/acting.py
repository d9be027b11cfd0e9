"""How trees play: features and actions are matched by name, and only legal actions count."""

import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core.agent import Memory
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError, quote, require_known
from jaxai.core.execution import prng
from jaxai.core.execution.tables import look_up
from jaxai.core.features import Feature, Features
from jaxai.core.labels import as_number, match_labels, true_label
from jaxai.trees.model import precision, walking
from jaxai.trees.model.arrays import TreeArrays


def fed_back(tree: TreeArrays) -> Float[np.ndarray, " actions"]:
    """Return the label of the feedback feature that each action stands for."""
    assert tree.feedback is not None
    return np.array([tree.features[tree.feedback].code(name) for name in tree.actions], np.float32)


def remembers(tree: TreeArrays, env: Environment) -> bool:
    """Return whether the tree feeds its own answer back, since the game has no such feature."""
    return tree.feedback is not None and tree.feedback not in env.features


def _translated(own: Feature, env: Environment, observation: Array) -> Float[Array, ""]:
    """Return an observation's value of a feature, in the tree's own codes."""
    require_known(f"For the tree, {env.name} has no feature", env.features.names, own.name)
    theirs, value = env.features[own.name], observation[env.features.index(own.name)]
    if not own.labels or own.labels == theirs.labels:
        return value
    if not theirs.labels and (true := true_label(own)) is not None:
        matches = (value > 0.5) == (np.arange(2) == true)
    else:
        matches = value == np.array(codes_in(own, env), np.float32)
    return jnp.where(jnp.isnan(value), value, jnp.where(matches.any(), matches.argmax(), -1))


def codes_in(own: Feature, env: Environment) -> list[Any]:
    """Return the value that an observation has for each of the labels of a tree's feature."""
    if labels := env.features[own.name].labels:
        lack = f"For the tree, in {env.name}, {quote(own.name)} has no label"
        return _matched(lack, own.labels, labels)
    if None in (numbers := [as_number(label) for label in own.labels]):
        raise InputError(
            f"In {env.name}, {quote(own.name)} is a number, but the tree gives it labels. Test it "
            "against a threshold."
        )
    return numbers


def _controls(action: str, env: Environment) -> list[float]:
    """Read an action such as `turn=-1, speed=0.5`. A lone control needs only its number."""
    assert isinstance(env.actions, Features)
    names = env.actions.names
    parts = [part.rpartition("=") for part in re.split("[,;]", action)]
    given = {name.strip() or names[0]: as_number(number) for name, _, number in parts}
    values = [value for name in names if (value := given.get(name)) is not None]
    if not len(values) == len(parts) == len(names):
        example = ", ".join(f"{name}=0" for name in names)
        raise InputError(
            f"{env.name} takes controls, which the tree's action {quote(action)} doesn't set. "
            f"Name each action as in {example!r}."
        )
    return values


def moves_in(tree: TreeArrays, env: Environment) -> np.ndarray:
    """Return what each of the tree's actions is in an environment: an index, or controls."""
    if isinstance(env.actions, Features):
        return np.array([_controls(action, env) for action in tree.actions], np.float32)
    lack = f"For the tree, {env.name} has no action"
    return np.array(_matched(lack, tree.actions, env.actions), np.int32)


def outputs_for(tree: TreeArrays, env: Environment) -> list[int]:
    """Return which of a regression tree's outputs sets each of an environment's controls."""
    if not isinstance(env.actions, Features):
        raise InputError(
            f"{env.name} has named actions, but a regression tree sets continuous controls. Learn "
            "the tree by id3 or c45."
        )
    if tree.sample:
        raise InputError("A regression tree has no odds to draw from. Leave out `sample`.")
    lack = f"For the controls of {env.name}, the tree has no output"
    return _matched(lack, env.actions.names, tree.actions)


def _matched(lack: str, labels: tuple[str, ...], known: tuple[str, ...]) -> list[int]:
    if -1 in (codes := match_labels(labels, known)):
        require_known(lack, known, labels[codes.index(-1)])
    return codes


def _values(tree: TreeArrays, env: Environment, observation: Array, memory: Memory) -> Array:
    if tree.low_bits is not None:
        precision.warn_of_32_bits(tree, f"the observations of {env.name} have")
    remembered = tree.feedback if remembers(tree, env) else None
    if tree.features == env.features:
        return observation.astype(np.float32)
    values = [
        memory if own.name == remembered else _translated(own, env, observation)
        for own in tree.features
    ]
    return jnp.stack(values).astype(np.float32)


def start(tree: TreeArrays, env: Environment) -> Memory:
    """Refuse an environment that the tree doesn't fit, and return the first memory."""
    memory = jnp.float32(0) if remembers(tree, env) else ()
    (outputs_for if tree.is_regression else moves_in)(tree, env)
    observation = jax.ShapeDtypeStruct((len(env.features),), np.float32)
    jax.eval_shape(functools.partial(_values, tree, env), observation, memory)
    return memory


def _legal_odds(
    tree: TreeArrays, values: Array, legal: Bool[Array, " actions"]
) -> Float[Array, " actions"]:
    """Where a leaf has no legal action, the nearest node above it that has one answers."""

    def climb(state: tuple[Int[Array, ""], Array]) -> tuple[Int[Array, ""], Array]:
        node = look_up(tree.parent, state[0])
        return node, look_up(tree.distribution, node) * legal

    stop = walking.descend(tree, values)
    first = (stop, walking.answer(tree, values, stop) * legal)
    return lax.while_loop(lambda state: (state[0] > 0) & ~state[1].any(), climb, first)[1]


def _legal(tree: TreeArrays, env: Environment, allowed: Array) -> Bool[Array, " actions"]:
    if isinstance(env.actions, Features):
        return jnp.ones(len(tree.actions), bool)
    return allowed[moves_in(tree, env)]


def _odds(tree: TreeArrays, values: Array, legal: Array) -> Float[Array, " actions"]:
    if np.ndim(tree.depth):
        odds = jax.vmap(_legal_odds, (0, None, None))(tree, values, legal).mean(0)
    else:
        odds = _legal_odds(tree, values, legal)
    return jnp.where(odds.any(), odds, legal)


def _outputs(tree: TreeArrays, values: Array) -> Float[Array, " outputs"]:
    if np.ndim(tree.depth):
        return jax.vmap(_outputs, (0, None))(tree, values).mean(0)
    return walking.answer(tree, values, walking.descend(tree, values))


def stop_and_answer(
    tree: TreeArrays, env: Environment, observation: Array, allowed: Array, memory: Memory
) -> tuple[Int[Array, ""] | None, Float[Array, " actions"]]:
    """Return the node at which a single tree stops, and the odds or outputs that `act` uses."""
    tree, values = jax.tree.map(jnp.asarray, tree), _values(tree, env, observation, memory)
    stop = None if np.ndim(tree.depth) else walking.descend(tree, values)
    if tree.is_regression:
        return stop, _outputs(tree, values)
    odds = _odds(tree, values, _legal(tree, env, allowed))
    return stop, odds / odds.sum()


def choose(odds: Float[Array, " actions"], key: PRNGKeyArray, sample: bool) -> Int[Array, ""]:
    """Draw an action by its odds, or take the likeliest."""
    if not sample:
        return walking.likeliest(odds / odds.sum())
    return (jnp.log(odds) + prng.gumbel(prng.as_key(key), len(odds))).argmax().astype(np.int32)


# Outside jit, JAX would compile the loops again at each call.
@functools.partial(jax.jit, inline=True)
def act(
    tree: TreeArrays,
    env: Environment,
    key: PRNGKeyArray,
    observation: Float[Array, " features"],
    allowed: Bool[Array, " actions"],
    memory: Memory,
) -> tuple[Action, Memory]:
    """Return the action of one tree, or of a stack that votes."""
    values = _values(tree, env, observation, memory)
    if tree.is_regression:
        return _outputs(tree, values)[np.array(outputs_for(tree, env))], memory
    moves = jnp.asarray(moves_in(tree, env))
    discrete, legal = not isinstance(env.actions, Features), _legal(tree, env, allowed)
    choice = choose(_odds(tree, values, legal), key, tree.sample)
    action = moves[choice]
    if discrete:
        action = jnp.where(legal.any(), action, allowed.argmax()).astype(np.int32)
    return action, jnp.asarray(fed_back(tree))[choice] if remembers(tree, env) else memory
