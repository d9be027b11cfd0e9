"""Networks as each library's own guide writes them, with BatchNorm and dropout."""

import jax
import jax.numpy as jnp
import pytest
from jax.tree_util import Partial

# Flax may lag behind the newest JAX, and then fails to import.
eqx, nn, nnx = (
    pytest.importorskip(name, exc_type=ImportError)
    for name in ("equinox", "flax.linen", "flax.nnx")
)

WIDTH = 8


class Linen(nn.Module):
    outputs: int
    width: int = WIDTH

    @nn.compact
    def __call__(self, x, train):
        x = nn.BatchNorm(use_running_average=not train, momentum=0.9)(x)
        x = nn.relu(nn.Conv(self.width, (2, 2))(x)).reshape(x.shape[0], -1)
        return nn.Dense(self.outputs)(nn.Dropout(0.1, deterministic=not train)(x))


class Nnx(nnx.Module):
    def __init__(self, input_shape, outputs, *, rngs, width=WIDTH):
        rows, columns, planes = input_shape
        self.norm = nnx.BatchNorm(planes, momentum=0.9, rngs=rngs)
        self.conv = nnx.Conv(planes, width, (2, 2), rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.head = nnx.Linear(rows * columns * width, outputs, rngs=rngs)

    def __call__(self, x):
        x = nnx.relu(self.conv(self.norm(x))).reshape(x.shape[0], -1)
        return self.head(self.dropout(x))


class Equinox(eqx.Module):
    norm: eqx.nn.BatchNorm
    conv: eqx.nn.Conv2d
    dropout: eqx.nn.Dropout
    head: eqx.nn.MLP

    def __init__(self, input_shape, outputs, key, width=WIDTH):
        (rows, columns, planes), (first, second) = input_shape, jax.random.split(key)
        self.norm = eqx.nn.BatchNorm(planes, "examples", momentum=0.9, mode="batch")
        self.conv = eqx.nn.Conv2d(planes, width, 2, padding="same", key=first)
        self.dropout = eqx.nn.Dropout(0.1)
        self.head = eqx.nn.MLP(rows * columns * width, outputs, width, 1, key=second)

    def __call__(self, x, state, key=None):
        x, state = self.norm(x.transpose(2, 0, 1), state)
        return self.head(self.dropout(jax.nn.relu(self.conv(x)).ravel(), key=key)), state


def _apply(weights, activation, layers, x):
    for number in range(layers):
        x = x @ weights[number] if number == layers - 1 else activation(x @ weights[number])
    return x


def plain(key, env, outputs, width=WIDTH):
    first, second = jax.random.split(key)
    weights = [
        jax.random.normal(first, (3 * len(env.features), width)) / 3,
        jax.random.normal(second, (width, outputs)) / 3,
    ]
    return Partial(_apply, weights, jnp.tanh, 2)
