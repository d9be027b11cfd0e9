import re
from pathlib import Path

import pytest

from tests.marks import needs_kernel

RULES = """\
import jax.numpy as jnp
import jaxai

class Count(jaxai.Environment):
    actions, features, max_steps = ("one", "two"), jaxai.Features("total"), 9

    def init(self, key):
        return jnp.zeros(4, jnp.int32)

    def transition(self, state, action, key):
        return jnp.sort(state.at[0].add(action + 1)), jnp.ones(1)

    def done(self, state):
        return state.sum() > 8

    def observe(self, state):
        return jnp.float32(state[-1:])

class Spectral(Count):
    def done(self, state):
        return jnp.fft.fft(jnp.float32(state))[0].real > 8.5

class Broken(Count):
    def observe(self, state):
        return jnp.float32(state)

    def done(self, state):
        return state.sum()
"""


@pytest.fixture
def check(command):
    Path("rules.py").write_text(RULES)
    return lambda name: command("check", name)


@needs_kernel
def test_a_sound_game_gets_its_path_speed_and_size(check):
    done = check("rules.py:Count")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("Count keeps the environment protocol.")
    assert done.out.count("the CPU kernel") == 2
    assert re.search(
        r"[1-9][\d,]* steps a second.*[1-9][\d,]* simulations a second", done.out, re.S
    )
    # Three tables of two actions, a parent, an action, a player, a reward and the state.
    assert f"{4 * (3 * 2 + 4 + 4)} bytes a node, of which the state takes 16" in done.out


@needs_kernel
@pytest.mark.slow
def test_the_line_that_rules_out_the_kernel_is_named(check):
    done = check("rules.py:Spectral")
    assert done.status == 0
    assert (
        len(re.findall(r"rules\.py:21:\d+ \(Spectral.done\): `fft` works on complex64", done.out))
        == 2
    )
    assert len(done.out.split("rules.py")) == 3


def test_every_fault_of_a_stage_is_listed(check):
    done = check("rules.py:Broken")
    assert (done.status, done.out) == (2, "")
    assert "`done` returns int32[]" in done.err
    assert "`observe` returns float32[4]" in done.err


@pytest.mark.slow
def test_a_continuous_game_is_timed_without_a_search(check):
    done = check("double_pole")
    assert done.status == 0
    assert "steps a second" in done.out
    assert "none is timed" in done.out
