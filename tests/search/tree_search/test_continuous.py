"""Progressive widening, on games whose best controls are known."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxai
from jaxai import Feature, Features, InputError, RandomAgent, envs, learn, search

KEY = jax.random.key(0)


class Putt(jaxai.Environment):
    """Two strokes along a line. The end pays less the farther it is from the hole."""

    hole: float = 1.5

    actions = Features(Feature("stroke", -1, 1))
    features = Features("place", "strokes")
    max_steps = 2

    def init(self, key):
        return jnp.zeros(2)

    def transition(self, state, action, key):
        after = state + jnp.array([action[0], 1])
        return after, jnp.where(self.done(after), -abs(after[0] - self.hole), 0)[None]

    def done(self, state):
        return state[1] >= 2

    def observe(self, state):
        return state


class Steady(jaxai.Agent):
    control: float

    def act(self, env, key, view, memory):
        return jnp.full(len(env.actions), self.control), memory


def test_a_tree_finds_the_stroke_that_flat_monte_carlo_misses():
    # Against a random second stroke the first should be whole, but any from 0.5 up will do.
    game = Putt()
    result = search.mcts(game, KEY, jnp.zeros((32, 2)), 2048, tree_policy=search.UCB1(0.5))
    flat = search.flat_monte_carlo(game, KEY, jnp.zeros((32, 2)), 2048)
    assert result.action.shape == (32, 1) and result.controls.shape == (32, 32, 1)
    assert (result.action > 0.4).all() and result.value.mean() > -0.2
    assert flat.value.mean() < -0.55  # at best 0.625 short, on average


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "exponent"), [(1.0, 0.5), (2.0, 0.25), (0.0, 0.5), (99.0, 0.0)])
def test_a_node_has_as_many_draws_as_its_visits_allow(scale, exponent):
    widening = search.Widening(max_actions=12, scale=scale, exponent=exponent)
    tree = search.mcts(Putt(), KEY, jnp.zeros(2), 110, widening=widening, keep_tree=True).tree
    visits = np.asarray(tree.visits[: tree.size])
    counts = visits.sum(1)
    allowed = np.clip(np.ceil(scale * counts**exponent), 1, 12)
    assert ((visits > 0).sum(1) == np.minimum(counts, allowed)).all()


def test_the_result_holds_the_controls_that_were_played_in_the_tree():
    game = Putt()
    result = search.mcts(game, KEY, jnp.zeros(2), 110, keep_tree=True)
    tried = np.flatnonzero(result.visits)
    places = result.tree.states[result.tree.children[0, tried], 0]
    np.testing.assert_allclose(places, result.controls[tried, 0], atol=1e-6)
    assert result.action[0] == result.controls[result.tree.chosen, 0]
    assert len(set(places.tolist())) == len(tried) and "draw 1: " in result.tree.draw(game)
    assert "Controls" in result._repr_html_()
    assert np.isnan(search.mcts(game, KEY, jnp.array([0.0, 2]), 110, keep_tree=True).action)


@pytest.mark.slow
def test_an_agent_gives_the_first_draw_and_the_centre_of_the_others():
    widening = search.Widening(Steady(0.2), noise=0.05, max_actions=256)
    controls = search.mcts(Putt(), KEY, jnp.zeros(2), 1, widening=widening).controls[:, 0]
    assert controls[0] == np.float32(0.2)
    assert abs(controls.mean() - 0.2) < 0.025 and abs(controls.std() - 0.1) < 0.02


class Cruise(Putt):
    """Pays the control itself at each step."""

    max_steps = 5

    def transition(self, state, action, key):
        return state + jnp.array([0, 0.4]), action


@pytest.mark.slow
def test_a_held_control_is_discounted_at_each_step():
    game, agent = Cruise(), Steady(1.0)
    options = {"discount": 0.5, "evaluator": search.Rollouts(agent)}
    widening = search.Widening(agent, noise=0.0, repeat=2)
    result = search.mcts(game, KEY, jnp.zeros(2), 20, widening=widening, **options)
    assert result.value == pytest.approx(sum(0.5**step for step in range(5)))


class Guess(jaxai.Environment):
    """Each is paid for being near half of the other's number."""

    actions, features = Features(Feature("number", 0, 1)), Features("over")
    num_players, simultaneous, max_steps = 2, True, 1
    init = staticmethod(lambda key: jnp.bool_(False))
    done = staticmethod(lambda state: state)
    observe = staticmethod(lambda state: jnp.zeros((2, 1)))

    def transition(self, state, action, key):
        return jnp.bool_(True), -abs(action - action[::-1] / 2)[:, 0]


@pytest.mark.slow
def test_each_player_steers_against_the_given_others():
    others, wide = [Steady(1.0), Steady(0.4)], search.Widening(max_actions=200, scale=200.0)
    result = search.mcts(Guess(), KEY, jnp.bool_(False), 200, others=others, widening=wide)
    np.testing.assert_allclose(result.action, [[0.2], [0.5]], atol=0.03)
    planner = search.MCTS(200, others=others, widening=wide)
    assert (jaxai.rollout(Guess(), KEY, [others[0], planner], 8).returns[:, 1] > -0.03).all()


def test_mistakes_are_named():
    with pytest.raises(InputError, match="priors must be None"):
        search.mcts(Putt(), KEY, jnp.zeros(2), 4, evaluator=lambda _: (jnp.ones(1), 0.0))
    with pytest.raises(InputError, match="Drop `reuse`"):
        search.MCTS(4, reuse=True).require_fit(Putt())
    with pytest.raises(InputError, match="widening must be"):
        search.MCTS(4, widening=RandomAgent())
    free = type("Free", (Putt,), {"actions": Features("stroke")})()
    with pytest.raises(InputError, match=r"Widening\(agent\) and"):
        search.MCTS(4).require_fit(free)
    with pytest.raises(InputError, match=r"Rollouts\(agent\) too"):
        search.MCTS(4, widening=search.Widening(Steady(1.0))).require_fit(free)
    with pytest.raises(InputError, match="Use mcts"):
        search.minimax(Putt(), KEY, jnp.zeros(2))


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"leaves": 4}, {"tree_policy": search.Gumbel()}, {"tree_policy": search.PUCT()}, {}],
)
def test_the_other_parts_go_with_it(options, as_on_a_gpu):
    with as_on_a_gpu():
        played = jaxai.rollout(Putt(), KEY, search.MCTS(256, **options), 16)
    assert played.returns.mean() > -0.3  # random play averages -1.5


@pytest.mark.slow
def test_a_planner_is_distilled_into_rules():
    teacher = search.MCTS(512, search.UCB1(0.5))
    tree = learn.distill(Putt(), KEY, teacher, 8, rounds=2, episodes=64).tree
    assert jaxai.rollout(Putt(), KEY, tree, 1).returns.item() > -0.15  # random play averages -1.5


@pytest.mark.exhaustive
@pytest.mark.slow
def test_a_planner_balances_two_poles_for_longer_than_random_play():
    game = envs.make("double_pole", max_steps=200)
    planner = search.MCTS(128, evaluator=search.Rollouts(max_steps=30), normalise=True)
    planned, random = (jaxai.rollout(game, KEY, one, 4).lengths for one in (planner, RandomAgent()))
    assert planned.mean() > 3 * random.mean()
