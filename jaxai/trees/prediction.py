"""Ask a tree, a stack or a forest about a batch, or about one step after another."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray, Shaped

from jaxai.core.errors import InputError
from jaxai.core.execution import loops, prng
from jaxai.core.execution.batches import spread
from jaxai.core.execution.cpu import host_rows
from jaxai.core.execution.tables import look_up
from jaxai.core.pytrees import is_traced
from jaxai.trees.model import acting, precision, walking
from jaxai.trees.model.arrays import node_answers
from jaxai.trees.model.nodes import LEAF
from jaxai.trees.model.tree import (
    DecisionTree,
    Forest,
    Model,
    require_tree,
    trees_of,
    unstack,
)
from jaxai.trees.observations import as_observations

_BLENDED_AT_ONCE = 1 << 23
_MOST_TREES_IN_TURN = 256


def predict(model: Model, observations: Any) -> Shaped[Array, "*trees_and_batch"]:
    """Return the index in `model.actions` of the likeliest action for each observation.

    A regression tree gives its output, or a last axis of outputs if it has several. Outside `jit`,
    outputs with an offset too large for 32 bits come as NumPy's float64.

    A missing value takes every branch, each by its share of the examples. A label that a test
    doesn't know, or an empty branch, gets the answer of all the examples at that test.

    Args:
        model: A tree or a forest, or a `stack`, which gives a leading axis of trees.
        observations: An array whose last axis holds the features, a mapping from their names to
            values that broadcast, a DataFrame, or a table's path.
    """
    if not (trees := trees_of(model)).is_regression:
        return _ask(model, observations, likeliest=True)
    outputs: Any
    if is_traced(trees) or not np.asarray(trees.low_means).any():
        outputs = _ask(model, observations, likeliest=False)
    else:
        trees, offset = precision.centred(trees)
        model = Forest(trees) if isinstance(model, Forest) else trees
        outputs = _ask(model, observations, likeliest=False)
        outputs = (outputs if is_traced(outputs) else np.asarray(outputs, float)) + offset
    return outputs[..., 0] if len(trees.actions) == 1 else outputs


def probabilities(model: Model, observations: Any) -> Float[Array, "*trees_and_batch actions"]:
    """Return the probability of each action for each observation, given as for `predict`."""
    if trees_of(model).is_regression:
        raise InputError("A regression tree gives numbers, with no probabilities. Call `predict`.")
    return _ask(model, observations, likeliest=False)


def _ask(model: Model, observations: Any, *, likeliest: bool) -> Array:
    trees = trees_of(model)
    values = as_observations(trees, observations)
    if values.dtype != np.float32:
        trees, values = precision.ranked(trees, np.asarray(values))
        model = Forest(trees) if isinstance(model, Forest) else trees
    batch, flat = values.shape[:-1], values.reshape(-1, values.shape[-1])
    stacked = isinstance(model, DecisionTree) and np.ndim(trees.depth) > 0
    on_host = host_rows.are_read_in_place() and np.size(trees.depth) <= _MOST_TREES_IN_TURN
    if len(flat) and (is_traced((model, values)) or not on_host):
        many = on_host and len(flat) >= max(host_rows.SMALL_BLOCK, trees.feature.shape[-1])
        widest = max(flat.shape[1], np.size(trees.depth) * len(trees.actions))
        chunk_size = max(1, host_rows.VALUES_A_BLOCK // widest) if many else None
        answers = spread(_asker(likeliest, many), (None, 0), chunk_size=chunk_size)(model, flat)
    elif isinstance(model, Forest):
        odds = sum(_from_host(tree, np.asarray(flat), False) for tree in unstack(model))
        answers = odds / np.float32(np.size(trees.depth))
        answers = walking.likeliest(answers) if likeliest else answers
    else:
        each = [_from_host(tree, np.asarray(flat), likeliest) for tree in unstack(model)]
        answers = np.stack(each, axis=1) if stacked else each[0]
    answers = answers.reshape(batch + answers.shape[1:])
    if stacked:
        answers = answers.transpose(len(batch), *np.delete(np.arange(answers.ndim), len(batch)))
    return answers if isinstance(answers, jax.Array) else jax.device_put(answers)


@functools.cache
def _asker(likeliest: bool, many: bool) -> Callable[[Model, walking.Values], Array]:
    """Return the same function each time, so that `spread` keeps its compilations."""
    return functools.partial(_answer, likeliest=likeliest, many=many)


def _answer(
    model: Model, values: walking.Values, *, likeliest: bool = False, many: bool = False
) -> Array:
    """Answer one observation. `many` says that so many are asked that groups pay."""
    if isinstance(model, Forest):
        mean = _answer(model.trees, values, many=many).mean(0)
        return walking.likeliest(mean) if likeliest else mean
    if np.ndim(model.depth):
        one = functools.partial(_answer, values=values, likeliest=likeliest, many=many)
        return lax.map(one, model) if many else jax.vmap(one)(model)
    stop = (walking.descend_in_batch if many else walking.descend)(model, values)
    odds = functools.partial(walking.answer, model, values, stop)
    if not (likeliest and many):
        return walking.likeliest(odds()) if likeliest else odds()
    own = look_up(walking.likeliest(jnp.asarray(model.distribution)), stop)
    lacking = walking.lacks_value(model, values, stop)
    return loops.when(lacking, lambda: walking.likeliest(odds()), own)


@functools.partial(jax.jit, static_argnums=3)
def _marks_of_block(
    tree: DecisionTree,
    marks: Int[Array, " nodes"],
    flat: Float[Array, " values"],
    rows: int,
    offset: Int[Array, ""],
) -> Int[Array, " rows"]:
    return look_up(marks, walking.descend_together(tree, flat, rows, offset))


def _from_host(tree: DecisionTree, values: np.ndarray, likeliest: bool) -> Any:
    """Find each row's node by the quick walk. Only those that lack a value need the slow one."""
    nodes = np.arange(len(tree.feature), dtype=np.int32)
    by_node = walking.likeliest(tree.distribution) if likeliest else node_answers(tree)
    # A row that stops at a test is marked by a negative number, from which the node is recovered.
    marks = np.where(tree.feature == LEAF, by_node if likeliest else nodes, ~nodes)
    found = host_rows.map_blocks(functools.partial(_marks_of_block, tree, marks), values)
    stuck = np.flatnonzero(found < 0)
    stops = ~found[stuck]
    answers = found if likeliest else by_node.take(found, axis=0)
    answers[stuck] = by_node[stops]
    lacking = np.flatnonzero(np.isnan(values[stuck, tree.feature[stops]]))
    # A row may reach every leaf.
    length = max(1, _BLENDED_AT_ONCE // node_answers(tree).size)
    for start in range(0, len(lacking), length):
        some = lacking[start : start + length]
        blends = walking.blend_on_host(tree, values[stuck[some]], stops[some])
        answers[stuck[some]] = walking.likeliest(blends) if likeliest else blends
    return answers


def unroll(
    tree: DecisionTree, observations: Any, *, key: PRNGKeyArray | None = None
) -> Int[Array, " steps *batch"]:
    """Return a tree's action at each step, with each fed back as its `feedback` feature.

    Args:
        tree: A tree with `feedback`, which starts at its first label.
        observations: As for `predict`, with time as the first axis. The feature that is fed back
            needs no value.
        key: What a tree that samples draws from.
    """
    require_tree(tree)
    if tree.feedback is None:
        raise InputError("The tree has no `feedback` feature. Name one, or call `predict`.")
    if tree.sample and key is None:
        raise InputError("The tree samples its actions. Pass a `key`.")
    values = as_observations(tree, observations, unasked=tree.feedback)
    if values.ndim < 2:
        raise InputError("The observations need a first axis of time. Give a value for each step.")
    if values.dtype != np.float32:
        tree, values = precision.ranked(tree, np.asarray(values))
    if not values.size:
        return jnp.zeros(values.shape[:-1], np.int32)
    agents = values.reshape(len(values), -1, values.shape[-1]).swapaxes(0, 1)
    keys = prng.item_keys(jax.random.key(0) if key is None else prng.as_key(key), len(agents))
    return spread(_over_time, (None, 0, 0))(tree, keys, agents).T.reshape(values.shape[:-1])


def _over_time(
    tree: DecisionTree, key: PRNGKeyArray, values: Float[Array, "steps features"]
) -> Int[Array, " steps"]:
    place, labels = tree.features.index(str(tree.feedback)), jnp.asarray(acting.fed_back(tree))

    def step(previous: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        odds = _answer(tree, now[1].at[place].set(previous))
        action = acting.choose(odds, prng.subkey(key, now[0]), tree.sample)
        return labels[action], action

    return lax.scan(step, jnp.float32(0), (jnp.arange(len(values)), values))[1]
