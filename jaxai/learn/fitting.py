"""The steps of the optimizer in an iteration of self-play."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxai.core.component import Component
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote
from jaxai.core.execution import loops, placement, prng
from jaxai.core.libraries.leaves import trained
from jaxai.core.optimizers import at_rate
from jaxai.learn import replay
from jaxai.learn.evaluators import PolicyValue
from jaxai.learn.playing import Examples

_UPDATE = 10

Losses = dict[str, Float[Array, ""]]
Learner = tuple[PolicyValue, Any]  # with the optimizer's state


class Fitting(Component):
    """The fields of `SelfPlay` that say how the network learns."""

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: Any
    schedule: Callable[..., Any] | None
    weight_decay: float
    symmetries: bool
    loss: Callable[..., Any] | None


def start(fitting: Fitting, evaluator: PolicyValue) -> Any:
    """Return the optimizer's first state."""
    return at_rate(fitting.optimizer, fitting.learning_rate).init(_weights(evaluator))


def fit(
    fitting: Fitting,
    env: Environment,
    key: PRNGKeyArray,
    learner: Learner,
    buffer: Examples,
    iteration: Int[Array, ""],
) -> tuple[Learner, Losses]:
    """Train on batches from the buffer, each shared among the devices. Return the mean losses."""
    optimizer = at_rate(fitting.optimizer, fitting.learning_rate)
    batches = replay.schedule(key, buffer, iteration, fitting.epochs, fitting.batch_size)
    # Large returns would drown the policy's gradient.
    value_weight = 1 / jnp.maximum(buffer.returns[iteration % len(buffer.returns)].var(), 1.0)

    def loss(
        weights: PolicyValue, evaluator: PolicyValue, key: PRNGKeyArray, batch: Examples
    ) -> Any:
        logits, returns, after = _with_weights(evaluator, weights).train(env, key, *batch[:3])
        policy = optax.softmax_cross_entropy(logits, batch.policy).mean()
        value = ((returns - batch.returns) ** 2).mean()
        own = fitting.loss
        total, named = (
            _own_loss(own(logits, returns, batch)) if own else (policy + value_weight * value, {})
        )
        return total, (after, {"policy_loss": policy, "value_loss": value} | named)

    def update(learner: Learner, step: tuple[Array, Array]) -> tuple[Learner, Losses]:
        (evaluator, state), (number, where) = learner, step
        own_key, batch = prng.subkey(key, number, _UPDATE), replay.batch(buffer, where)
        batch = replay.images(env, own_key, batch) if fitting.symmetries else batch
        weights = _weights(evaluator)
        gradient, (evaluator, losses) = jax.grad(loss, has_aux=True)(
            weights, evaluator, own_key, placement.shared_out(batch)
        )
        changes, state = optimizer.update(gradient, state, weights)
        share = (
            1.0 if fitting.schedule is None else fitting.schedule(iteration + number / len(batches))
        )
        decay = fitting.learning_rate * fitting.weight_decay

        def changed(old: Array, change: Array) -> Array:
            return (old + share * (change - decay * old if old.ndim > 1 else change)).astype(
                old.dtype
            )

        evaluator = _with_weights(evaluator, jax.tree.map(changed, weights, changes))
        return placement.everywhere((evaluator, state)), losses

    learner, losses = loops.scan(update, learner, (jnp.arange(len(batches)), batches))
    return learner, jax.tree.map(jnp.mean, losses)


def _own_loss(answer: Any) -> tuple[Array, Losses]:
    total, named = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, {})
    if not isinstance(named, dict) or any(
        getattr(value, "shape", None) != () for value in (total, *named.values())
    ):
        raise InputError(
            "A loss returns one number, or that and a dict of numbers to record. Take the mean "
            f"over the batch. This one gave {quote(answer)}."
        )
    return total, {"loss": total} | named


def _weights(evaluator: PolicyValue) -> PolicyValue:
    """Return the evaluator with None for each leaf that isn't trained."""
    leaves, structure = jax.tree.flatten(evaluator)
    flags = trained(evaluator)
    return jax.tree.unflatten(
        structure, [leaf if flag else None for leaf, flag in zip(leaves, flags, strict=True)]
    )


def _with_weights(evaluator: PolicyValue, weights: PolicyValue) -> PolicyValue:
    leaves, structure = jax.tree.flatten(evaluator)
    new, flags = iter(jax.tree.leaves(weights)), trained(evaluator)
    return jax.tree.unflatten(
        structure, [next(new) if flag else leaf for leaf, flag in zip(leaves, flags, strict=True)]
    )
