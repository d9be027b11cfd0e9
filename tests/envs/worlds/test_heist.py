import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import RandomAgent, envs, rollout
from jaxai.envs.worlds.heist import WALLS
from jaxai.envs.worlds.walls import Walls

KEY, HEIST = jax.random.key(0), envs.make("heist")


def inside(walls, x, y):
    cx, cy, w, h = (np.asarray(part)[..., None, :] for part in walls)
    return ((abs(x[..., None] - cx) < w) & (abs(y[..., None] - cy) < h)).any(-1)


def placed(thief, first, second=(0.0, -0.95)):
    x, y = jnp.float32([thief, first, second]).T
    return HEIST.init(KEY)._replace(x=x, y=y, treasure_x=0.0, treasure_y=0.85)


def test_a_line_reaches_as_far_as_small_steps_along_it_do():
    x, y, dx, dy = np.random.default_rng(0).uniform(-1, 1, (4, 300)).astype(np.float32)
    dx[:30], dy[30:60] = 0, 0
    shares = np.linspace(0, 1, 2001)[:, None]
    hits = inside(WALLS, x + shares * dx, y + shares * dy)
    expected = np.where(hits.any(0), shares[hits.argmax(0), 0], 1)
    assert 30 < hits.any(0).sum() < 270
    np.testing.assert_allclose(WALLS.reach(x, y, dx, dy), expected, atol=1e-3)


def test_a_wall_hides_the_thief_until_it_sprints():
    hidden, plain = placed((0.7, 0.45), (0.3, 0.45)), placed((0.7, 0.1), (0.3, 0.1))
    for state, sees in ((hidden, [0, 0, 0]), (plain, [1, 1, 0])):
        assert HEIST.features.unpack(HEIST.observe(state))["sees_rival"].tolist() == sees
    still = np.zeros((3, 3), np.float32)
    assert HEIST.step(hidden, still, KEY)[0].last_known_x == 0
    still[0, 2] = 1
    assert HEIST.step(hidden, still, KEY)[0].last_known_x == pytest.approx(0.7)


def test_the_thief_is_paid_for_progress_and_treasure_and_the_guards_for_a_catch():
    north = np.float32([[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    after, rewards = HEIST.step(placed((0.0, 0.7), (0.9, 0.0)), north, KEY)
    assert after.treasures == 1 and rewards.tolist() == pytest.approx([1.05, -1.05, -1.05])
    after, rewards = HEIST.step(placed((0.0, 0.0), (0.0, 0.15)), north, KEY)
    assert HEIST.done(after) and rewards.tolist() == pytest.approx([-1.95, 1.95, 1.95])


def test_nobody_enters_a_wall_or_sees_another_roles_features():
    states = rollout(HEIST, KEY, RandomAgent(), 64, record=True).steps.state
    assert not inside(WALLS, np.asarray(states.x), np.asarray(states.y)).any()
    states = jax.tree.map(lambda leaf: np.asarray(leaf)[:, -1], states)
    seen = HEIST.features.unpack(np.asarray(jax.jit(jax.vmap(HEIST.observe))(states)))
    for role in HEIST.roles:
        for name, values in seen.items():
            assert values[:, role.seats].any() == (name in role.features), name


def test_in_space_fist_a_wall_stops_sight_lasers_and_flight():
    env = envs.make("space_fist", enemies=1, walls=1)
    start = env.init(KEY)
    ship = start.ship._replace(speed=0.0, cruise=0.0, fire_rate=0.0)
    start = start._replace(x=jnp.float32([345]), y=jnp.float32([0]), ship=ship)
    laser = jax.tree.map(lambda a, b: a.at[0].set(b), tuple(start.guns.lasers), (350, 0, -60, 0))
    start = start._replace(guns=start.guns._replace(lasers=type(start.guns.lasers)(*laser)))
    step = jax.jit(env.step)
    for wall_y, is_open in ((0, False), (900, True)):
        state = start._replace(walls=Walls(*jnp.float32([[300], [wall_y], [40], [160]])))
        assert env.observe(state)[0, -1] == is_open
        for _ in range(6):
            state, _ = step(state, jnp.float32([[1, 0, 0]]), KEY)
        assert (state.ship.health < 100) == is_open
        assert (state.x[0] < state.walls.x[0] + 40) == is_open
