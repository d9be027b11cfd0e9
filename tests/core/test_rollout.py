import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Agent, InputError, RandomAgent, envs, rollout
from tests.games import END, Corridor, Tug, random_game, table_game

KEY = jax.random.key(0)


class Always(Agent):
    action: jax.Array

    def act(self, env, key, view, memory):
        return self.action, memory


class Counter(Agent):
    """Plays the number of its own earlier turns."""

    def init(self, env, key):
        return 0

    def act(self, env, key, view, memory):
        return memory, memory + 1


def test_random_tic_tac_toe_has_its_exact_odds():
    episodes = rollout(envs.make("tic_tac_toe"), KEY, RandomAgent(), 100_000)
    shares = [(episodes.returns[:, 0] == result).mean() for result in (1, -1, 0)]
    np.testing.assert_allclose(shares, [737 / 1260, 121 / 420, 8 / 63], atol=0.006)
    assert episodes.finished.all()
    assert not episodes.illegal_moves.any()


def test_recorded_steps_follow_the_rules_and_add_up():
    game = random_game(0)
    episodes = jax.device_get(rollout(game, KEY, RandomAgent(), 9, discount=0.9, record=True))
    plain = rollout(game, KEY, RandomAgent(), 9, discount=0.9)
    np.testing.assert_allclose(plain.returns, episodes.returns, atol=1e-6)
    for row, length in enumerate(episodes.lengths):
        node, total = 0, 0
        for step, action in enumerate(episodes.steps.action[row, :length]):
            assert episodes.steps.state[row, step] == node
            assert game.allowed[node, action]
            total += 0.9**step * game.payouts[node, action]
            node = game.successors[node, action]
        assert node == END
        np.testing.assert_allclose(episodes.returns[row], total, atol=1e-5)


@pytest.mark.parametrize("agents", [Counter(), [Counter(), Counter()]], ids=["shared", "seated"])
def test_each_player_has_a_memory_and_turns_need_not_alternate(agents):
    game = table_game(*[(mover, [(node + 1, 0)] * 3) for node, mover in enumerate([0, 0, 1, 0, 1])])
    episodes = rollout(game, KEY, agents, 2, max_steps=5, record=True)
    assert episodes.steps.action[0].tolist() == [0, 1, 0, 2, 1]
    assert not episodes.finished.any()


@pytest.mark.parametrize("action", [0, -1, 9])
def test_an_illegal_action_is_counted_and_replaced(action):
    game = table_game((1, [(END, 100), (END, 1)]), illegal=[(0, 0)])
    episodes = rollout(game, KEY, [RandomAgent(), Always(jnp.int32(action))], 2)
    assert episodes.returns.tolist() == [[1, -1]] * 2
    assert episodes.illegal_moves.tolist() == [[0, 1]] * 2


def test_rivals_meet_the_same_luck():
    left, right = (rollout(Corridor(), KEY, Always(jnp.int32(a)), 4000).returns for a in (0, 1))
    np.testing.assert_array_equal(left, -right)
    assert right.mean() == pytest.approx(4.5, abs=0.07)


def test_an_episode_does_not_depend_on_the_size_of_its_batch():
    few, many = (rollout(Corridor(), KEY, RandomAgent(), n).returns for n in (3, 4000))
    np.testing.assert_array_equal(few, many[:3])


def test_simultaneous_controls_are_clipped_and_nan_is_counted():
    agents = [Always(jnp.array([pull])) for pull in (0.5, 7.0, jnp.nan)]
    episodes = rollout(Tug(), KEY, agents, 2)
    assert episodes.returns[0].tolist() == [2, 4, 0]
    assert episodes.illegal_moves[0].tolist() == [0, 0, 4]


def test_one_agent_plays_simultaneous_seats_independently():
    returns = rollout(Tug(), KEY, RandomAgent(), 4000).returns
    np.testing.assert_allclose(np.cov(returns.T), np.eye(3) * 4 / 3, atol=0.12)


def test_new_numbers_do_not_recompile(compilations):
    rollout(Corridor(slip=0.1), KEY, RandomAgent(), 6)
    with compilations() as compiled:
        rollout(Corridor(slip=0.7), jax.random.key(1), RandomAgent(), 6, discount=0.5)
    assert compiled == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Tug(), KEY, [RandomAgent()] * 2, 1), "3 players but got 2 agents"),
        ((Tug(), KEY, RandomAgent, 1), "Expected agents"),
        ((Tug, KEY, RandomAgent(), 1), "Expected an environment"),
        ((Tug(), KEY, RandomAgent()), "Give `episodes`"),
        ((Tug(), KEY, Always(1), 1), r"Always\.act must return"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        rollout(*arguments)


class Counter(Agent):
    """Pulls at random, harder at each tick."""

    scale: float

    def init(self, env, key):
        return jnp.float32(0)

    def act(self, env, key, view, memory):
        return self.scale * memory * jax.random.uniform(key, (1,)), memory + 0.25


class Throng(Tug):
    num_players = 8

    def observe(self, state):
        return jnp.zeros((8, 2))


@pytest.mark.slow
def test_two_agents_in_many_seats_play_as_separate_copies_would():
    shared = [Counter(1.0), Counter(-0.5)] * 4
    played = [
        rollout(Throng(), jax.random.key(0), seats, 5).returns
        for seats in (shared, [agent.replace() for agent in shared])
    ]
    np.testing.assert_allclose(*played, atol=1e-6)
    assert (np.sign(played[0]) == [1, -1] * 4).all()


def test_agents_that_differ_in_a_few_numbers_share_their_code_and_keep_their_own():
    traced = []

    class Fixed(Agent):
        place: float

        def act(self, env, key, view, memory):
            traced.append(self)
            return jnp.int32(jnp.minimum(self.place + (~view.legal).sum() // 2, 8)), memory

    game = envs.make("tic_tac_toe")
    played = rollout(game, jax.random.key(0), [Fixed(0), Fixed(5)], 1, record=True)
    assert played.steps.action[0, :5].tolist() == [0, 5, 1, 6, 2]
    assert len(traced) == 1


def test_agents_of_other_types_or_classes_stay_apart_though_they_look_alike():
    def agent(offset, number):
        class Bot(Agent):
            number: jax.Array

            def act(self, env, key, view, memory):
                return offset + jnp.issubdtype(self.number.dtype, jnp.integer), memory

        return Bot(number)

    game, whole = envs.make("tic_tac_toe"), agent(0, jnp.int32(1))
    for rival, move in ((whole.replace(number=jnp.float32(1)), 0), (agent(4, jnp.int32(1)), 5)):
        played = rollout(game, jax.random.key(0), [whole, rival], 1, max_steps=2, record=True)
        assert played.steps.action[0].tolist() == [1, move]
