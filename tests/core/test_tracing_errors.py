import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Agent, Environment, Features, InputError, RandomAgent, evolve, rollout, search

KEY = jax.random.key(0)


def assigned(array, value):
    array[0] = value
    return array[0]


MISTAKES = {
    "jnp.where in place of `if`": lambda x: x if x > 0 else -x,
    "jax.numpy in place of NumPy": lambda x: np.clip(np.asarray(x), 0, 1),
    "in place of a list": lambda x: [1.0, 2.0][jnp.int32(x)],
    "in place of `math`": lambda x: math.sin(x),
    "indexing by a mask": lambda x: jnp.ones(3)[jnp.arange(3) > x].sum(),
    r"array\.at": lambda x: assigned(jnp.zeros(2), x),
    "no value while JAX compiles": lambda x: assigned(np.zeros(2), x),
}


class Walk(Environment):
    rule: object

    actions, features, max_steps = ("left", "right"), Features("place"), 3

    def init(self, key):
        return jnp.float32(0)

    def transition(self, state, action, key):
        return self.rule(state + action), jnp.ones(1)

    def done(self, state):
        return state > 9

    def observe(self, state):
        return state[None]


class Stubborn(Agent):
    rule: object

    def act(self, env, key, view, memory):
        return jnp.int32(self.rule(view.observation[0])), memory


USES = {
    "rollout": lambda rule: rollout(Walk(rule), KEY, RandomAgent(), 4),
    "search": lambda rule: search.mcts(Walk(rule), KEY, jnp.zeros(2), 4),
    "agent": lambda rule: rollout(Walk(abs), KEY, Stubborn(rule), 4),
    "objective": lambda rule: evolve.run(rule, KEY, 1.0, evolve.CMAES(), 1),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("remedy", MISTAKES)
def test_a_mistake_gets_its_own_line_and_remedy(remedy, use):
    rule = MISTAKES[remedy]
    inner = "assigned" in rule.__code__.co_names
    line = assigned.__code__.co_firstlineno + 1 if inner else rule.__code__.co_firstlineno
    with pytest.raises(InputError, match=rf"^\S*test_tracing_errors.py, line {line}: `.*{remedy}"):
        USES[use](rule)


def test_another_error_passes_as_it_is():
    with pytest.raises(TypeError, match="has no len") as caught:
        rollout(Walk(lambda x: len(3)), KEY, RandomAgent(), 4)
    assert not isinstance(caught.value, InputError)
