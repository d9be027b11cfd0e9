from importlib.util import find_spec

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import (
    Agent,
    InputError,
    RandomAgent,
    envs,
    evolve,
    lab,
    learn,
    networks,
    rollout,
    search,
)
from jaxai.core.execution import prng
from jaxai.envs.adapters import gymnasium_adapter
from tests.marks import Peer

gymnasium = Peer("gymnasium")

pytestmark = pytest.mark.skipif(not find_spec("gymnasium"), reason="Gymnasium isn't installed")

KEY = jax.random.key(0)


class Leans(Agent):
    """Pushes the way that the pole falls."""

    def act(self, env, key, view, memory):
        return jnp.int32(view.observation[2] + 0.5 * view.observation[3] > 0), memory


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_each_episode_is_what_a_plain_loop_gives(name, monkeypatch):
    monkeypatch.setattr(gymnasium_adapter, "MOST_COPIES", 3)
    env, keys = envs.from_gymnasium(name, max_steps=20), jax.random.split(KEY, 7)
    played = jax.device_get(rollout(env, keys, RandomAgent(), discount=0.9, record=True))
    for row, key in enumerate(keys):
        world = gymnasium.make(name, max_episode_steps=20)
        seen, total, over = world.reset(seed=int(prng.bits(key) >> 1))[0], 0.0, False
        for step in range(played.lengths[row]):
            assert not over
            np.testing.assert_allclose(played.steps.state.observation[row, step], np.ravel(seen))
            seen, reward, ended, cut_off, _ = world.step(played.steps.action[row, step][()])
            total, over = total + 0.9**step * reward, ended or cut_off
        assert over and played.returns[row, 0] == pytest.approx(total, rel=1e-5)
        np.testing.assert_allclose(played.final_states.observation[row], np.ravel(seen))


def test_a_function_and_a_vector_environment_play_as_the_id_does():
    made = [lambda: gymnasium.make("CartPole-v1"), gymnasium.make_vec("CartPole-v1", 2, "sync")]
    first, *others = (
        rollout(envs.from_gymnasium(world), KEY, RandomAgent(), 5).returns
        for world in ["CartPole-v1", *made]
    )
    assert all((own == first).all() for own in others) and len(np.unique(first)) > 1
    native = envs.from_gymnasium(gymnasium.make_vec("CartPole-v1", 4), max_steps=60)
    assert (rollout(native, KEY, Leans(), 6).returns == 60).all()


def test_each_member_plays_its_own_episodes():
    env = envs.from_gymnasium("CartPole-v1", max_steps=40)
    members = jax.vmap(lambda key: networks.policy(env, key, ()))(jax.random.split(KEY, 4))
    scores = evolve.Play(env, 3).evaluate(KEY, members)
    for row in range(4):
        alone = rollout(env, KEY, jax.tree.map(lambda leaf, row=row: leaf[row], members), 3)
        np.testing.assert_array_equal(scores.returns[row], alone.returns[:, 0])


@pytest.mark.slow
def test_a_config_evolves_a_network_that_solves_cartpole(tmp_path):
    (config := tmp_path / "pole.yaml").write_text(
        "kind: evolution\nenvironment: gymnasium:CartPole-v1\nagent: {kind: mlp, hidden: 8}\n"
        "episodes: 2\ntarget: 500\ngenerations: 30\nvalidation_episodes: 32\ntest_episodes: 100\n"
    )
    found = lab.run(config, out=tmp_path / "run", progress=False).summary
    assert found["solved"] == 1 and found["champion"]["fitness"] >= 475


@pytest.mark.slow
def test_a_teacher_is_distilled_under_the_names_given():
    names = {"features": ["place", "speed", "angle", "spin"], "actions": ["left", "right"]}
    env = envs.from_gymnasium("CartPole-v1", max_steps=100, **names)
    found = learn.distill(env, KEY, Leans(), 8, rounds=2, episodes=16)
    assert found.returns.max() > 95 and found.tree.actions == ("left", "right")


OWN = """
import gymnasium

class Walk(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, old=False):
        self.old = old

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return (0, 2.0, False, False, {})[: 5 - self.old]
"""


def test_a_config_takes_your_own_class_and_names_its_mistake(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (config := tmp_path / "cup.yaml").write_text(
        "kind: tournament\nenvironment: {kind: own.py:Walk, max_steps: 3}\ngames: 2\n"
        "agents: {anyone: random}\n"
    )
    found = lab.run(config, out=tmp_path / "run", progress=False).summary
    assert found["standings"][0]["mean_return"] == 6
    with pytest.raises(InputError, match=r"step.*expected 5, got 4.*terminated, truncated"):
        lab.run(config, ["environment.old=true"], out=tmp_path / "old", progress=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: search.mcts(env, KEY, None, 4), "MCTS needs rules in JAX, and Gymnasium's"),
        (lambda env: rollout(env, KEY, search.Minimax(), 1), "Minimax needs rules in JAX"),
        (lambda env: search.value_iteration(env), "Value iteration needs rules in JAX"),
        (lambda env: jax.jit(lambda key: rollout(env, key, Leans(), 1))(KEY), "outside jit"),
        (lambda env: envs.from_gymnasium("CartPol-v1"), "Did you mean"),
        (lambda env: envs.from_gymnasium(gymnasium.make("CartPole-v1")), "Many copies"),
        (lambda env: envs.from_gymnasium("Blackjack-v1"), "Give `max_steps`"),
        (lambda env: envs.from_gymnasium("CartPole-v1", features=["a"]), "has 4 features"),
    ],
)
def test_what_needs_more_is_refused_by_name(call, message):
    env = envs.from_gymnasium("CartPole-v1")
    with pytest.raises(InputError, match=message):
        call(env)
