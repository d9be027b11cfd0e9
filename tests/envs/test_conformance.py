import jax
import jax.numpy as jnp
import pytest

from jaxai import Feature, Features, InputError, envs
from jaxai.core.execution.cpu import rewrites
from tests.games import Corridor, Tug, Walker, random_game


@pytest.mark.parametrize("name", envs.names())
@pytest.mark.slow
def test_built_in_environments_conform(name):
    assert envs.check(envs.make(name)) is None


@pytest.mark.parametrize("make", [Corridor, Tug, lambda: random_game(0)])
def test_other_kinds_of_world_conform(make):
    assert envs.check(make()) is None


def steps_with(place=lambda s: s.place, rewards=lambda s: jnp.zeros(1)):
    return lambda self, s, action, key: (Walker(place(s), s.steps + 1), rewards(s))


def listing(strides, odds):
    def outcomes(self, state, action):
        moves = (2 * action - 1) * jnp.array(strides)
        after = Walker(state.place + moves, jnp.full(2, state.steps + 1))
        return after, jnp.float32(moves)[:, None], jnp.array(odds)

    return outcomes


def branches_on_an_array(self, state):
    if state.steps > 3:
        return jnp.bool_(True)
    return jnp.bool_(False)


FAULTS = {
    "Give a tuple of names": {"actions": ["left", "right"]},
    "same name": {"actions": ("go", "go")},
    "`features` is": {"features": ("place",)},
    "`max_steps` is 0": {"max_steps": 0},
    "overrides `step`": {"step": lambda self, state, action, key: None},
    "no `player` method": {"num_players": 2},
    r"must return \(state, rewards\)": {"transition": lambda self, state, action, key: state},
    r"pays float32\[\]": {"transition": steps_with(rewards=lambda s: 1.0)},
    r"state.place from int32\[\] into float32": {"transition": steps_with(lambda s: s.place / 2)},
    "is a key": {
        "init": lambda self, key: Walker(key, jnp.int32(0)),
        "transition": steps_with(),
    },
    r"`observe` returns float32\[2\]": {"observe": lambda self, state: jnp.zeros(2)},
    "`legal` returns int32": {"legal": lambda self, state: jnp.ones(2, int)},
    "Set stochastic = True": {"stochastic": False},
    r"test_conformance.py, line \d+: `if state.steps > 3:`.*jnp.where": {
        "done": branches_on_an_array
    },
    "over before its first step": {"done": lambda self, state: jnp.bool_(True)},
    "no legal action": {"legal": lambda self, state: jnp.full(2, state.steps < 3)},
    "`player` must lie": {"player": lambda self, state: state.steps},
    "`teams` is": {"teams": (0, 1)},
    "outside the `return_range`": {"return_range": (-1, 1)},
    "`outcomes` must return": {"outcomes": lambda self, state, action: (state, 0.0, 1.0)},
    "sum to 1": {"outcomes": listing([0, 1], [0.25, 0.25])},
    "doesn't list": {"outcomes": listing([0, 2], [0.25, 0.75])},
    "other odds": {"outcomes": listing([0, 1], [0.75, 0.25])},
    "changes what `observe` gives": {"sample_world": lambda self, seen, key: self.init(key)},
    "NaN or infinite": {"transition": steps_with(rewards=lambda s: jnp.ones(1) / s.steps)},
    "'place' was .* outside its range": {"features": Features(Feature("place", 0, 1))},
    "returns an illegal action": {"random_action": lambda self, state, bits: jnp.int32(bits % 3)},
    "favours some": {"random_action": lambda self, state, bits: jnp.int32(bits % 3 % 2)},
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message):
    with pytest.raises(InputError, match=message):
        envs.check(type("Broken", (Corridor,), FAULTS[message])())


def test_a_key_that_is_split_but_not_declared_is_found():
    def transition(self, state, action, key):
        jax.random.split(key)
        return steps_with()(self, state, action, key)

    with pytest.raises(InputError, match="uses its key"):
        envs.check(type("Broken", (Corridor,), {"transition": transition, "stochastic": False})())


def test_a_product_too_large_for_a_batchs_kernel_is_still_compared(monkeypatch):
    def transition(self, state, action, key):
        place = (jnp.eye(80) @ jnp.full(80, state.place + 2.0 * action - 1))[0]
        return Walker(place.astype(state.place.dtype), state.steps + 1), jnp.zeros(1)

    def many_steps(self, state):
        return state.steps >= 4

    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU has the kernel")
    wrong = (lambda product, matrix, vector: 0 * vector, rewrites.REWRITES["dot_general"][1])
    monkeypatch.setitem(rewrites.REWRITES, "dot_general", wrong)
    with pytest.raises(InputError, match=r"the next state.place differs between the CPU kernel"):
        envs.check(type("Sound", (Corridor,), {"transition": transition, "done": many_steps})())


def test_a_step_that_the_kernel_gets_wrong_is_named(monkeypatch):
    def transition(self, state, action, key):
        (place,) = state.place[None].at[0 * action].add(2 * action - 1)
        return Walker(place, state.steps + 1), jnp.zeros(1)

    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU has the kernel")
    wrong = (lambda scatter, table, *rest: table, rewrites.REWRITES["scatter-add"][1])
    monkeypatch.setitem(rewrites.REWRITES, "scatter-add", wrong)
    with pytest.raises(InputError, match=r"the next state.place differs between the CPU kernel"):
        envs.check(type("Sound", (Corridor,), {"transition": transition})())
