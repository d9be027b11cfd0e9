"""Decoupled search, against linear programs on matrices and on OpenSpiel's Goofspiel."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxai
from experiments.benchmarks.search_games.simultaneous_rules import (
    BIASED,
    BIASED_EQUILIBRIUM,
    Goofspiel,
    Matrix,
    game_value,
    openspiel_payoffs,
)
from jaxai import Features, InputError, RandomAgent, envs, search

KEY, MATCHING = jax.random.key(0), search.RegretMatching()


def starts(game, count):
    return jax.vmap(game.init)(jax.random.split(KEY, count))


def test_regret_matching_solves_biased_rock_paper_scissors():
    game = Matrix(BIASED)
    result = search.mcts(game, KEY, starts(game, 16), 1024, tree_policy=MATCHING)
    assert result.policy.shape == result.visits.shape == (16, 2, 3)
    assert result.action.shape == result.value.shape == (16, 2)
    assert abs(result.policy - BIASED_EQUILIBRIUM).max() < 0.03
    assert (result.visits.sum(-1) == 1024).all()


@pytest.mark.slow
def test_regret_matching_solves_seeded_matrices():
    tables = np.random.default_rng(0).normal(size=(12, 5, 5)).astype(np.float32)

    def solve(table):
        return search.mcts(Matrix(table), KEY, jnp.bool_(False), 2048, tree_policy=MATCHING)

    found = jax.device_get(jax.vmap(solve)(tables))
    for table, (rows, columns), value in zip(tables, found.policy, found.value, strict=True):
        assert (table @ columns).max() - (rows @ table).min() < 0.02
        np.testing.assert_allclose(value, np.array([1, -1]) * game_value(table), atol=0.01)


@pytest.mark.slow
def test_each_agent_samples_its_own_row_apart():
    played = jaxai.rollout(Matrix(BIASED), KEY, search.MCTS(128, MATCHING), 2000, record=True)
    actions = np.asarray(played.steps.action[:, 0])
    shares = np.bincount(actions @ [3, 1], minlength=9) / len(actions)
    assert abs(shares - np.outer(BIASED_EQUILIBRIUM, BIASED_EQUILIBRIUM).ravel()).max() < 0.04


@pytest.mark.slow
@pytest.mark.optimised
def test_ucb_players_do_not_fall_into_step():
    game = Matrix(BIASED)
    result = search.mcts(game, KEY, starts(game, 8), 100_000, capacity=16)
    assert abs(result.policy - BIASED_EQUILIBRIUM).max() < 0.03


class Chores(jaxai.Environment):
    """Each of three players has its own best action, and player 2 may not take the last."""

    actions, features = ("a", "b", "c"), Features("over")
    num_players, simultaneous, max_steps = 3, True, 1
    init = staticmethod(lambda key: jnp.bool_(False))
    done = staticmethod(lambda state: state)
    observe = staticmethod(lambda state: jnp.zeros((3, 1)))

    def legal(self, state):
        return jnp.arange(9).reshape(3, 3) < 8

    def transition(self, state, action, key):
        pay = jnp.array([[0, 0, 1], [1, 0, 0], [0, 1, 100.0]])
        return jnp.bool_(True), pay[jnp.arange(3), action]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"tree_policy": MATCHING},
        {"final_choice": search.most_visits, "normalise": True},
        {"others": RandomAgent()},
    ],
)
def test_each_player_gets_its_own_best_legal_action(options):
    result = search.mcts(Chores(), KEY, jnp.bool_(False), 200, **options)
    assert result.action.tolist() == [2, 0, 1] and result.visits[2, 2] == result.policy[2, 2] == 0


class Dilemma(Matrix):
    def transition(self, state, action, key):
        return jnp.bool_(True), jnp.asarray(self.table)[action, action[::-1]]


def test_ucb_never_plays_a_dominated_action():
    game = Dilemma(np.float32([[0.6, 0], [1, 0.2]]))
    result = search.mcts(game, KEY, starts(game, 16), 64)
    assert not result.policy[..., 0].any() and (result.action == 1).all()


@pytest.mark.slow
def test_a_tournament_draws_the_tree_of_a_player_who_plans_alone(command, tmp_path):
    (tmp_path / "rules.py").write_text(f"from {Goofspiel.__module__} import Goofspiel\n")
    (tmp_path / "own.yaml").write_text(
        "kind: tournament\nenvironment: rules.py:Goofspiel\ngames: 4\nagents:\n  random: random\n"
        "  reply: {kind: mcts, num_simulations: 16, others: random}\n"
    )
    command("run", "own.yaml", "--out", "run")
    assert "for the planner" in (tmp_path / "run/report.html").read_text()


def test_flat_monte_carlo_takes_the_highest_means():
    result = search.flat_monte_carlo(Chores(), KEY, jnp.zeros(8, bool), 30)
    assert (result.action == np.array([2, 0, 1])).all()


class ListedGoofspiel(Goofspiel):
    shuffled: bool = True

    def outcomes(self, state, action):
        prizes = jnp.arange(self.cards, dtype=jnp.int32)
        odds = jnp.where(state.prizes.any(), state.prizes, prizes == 0)
        return *jax.vmap(self._after, (None, None, 0))(state, action, prizes), odds / odds.sum()


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(
    ("game", "order", "first"),
    [
        (Goofspiel(), "descending", ()),
        (Goofspiel(shuffled=True), "random", (3,)),
        (ListedGoofspiel(), "random", (3,)),
    ],
)
def test_goofspiel_has_openspiels_values(game, order, first):
    pytest.importorskip("pyspiel")
    table = openspiel_payoffs(order, first)
    result = search.mcts(
        game, KEY, game.init(KEY), 500_000, tree_policy=MATCHING, capacity=8192, keep_tree=True
    )
    np.testing.assert_allclose(result.tree.payoffs[0, :, 0].reshape(4, 4), table, atol=0.05)
    np.testing.assert_allclose(result.value, 0, atol=0.02)
    assert (result.policy[0] @ table).min() > -0.02


@pytest.mark.slow
def test_a_tree_names_joint_actions_and_can_be_reused():
    game = Goofspiel(3)
    first = search.mcts(game, KEY, game.init(KEY), 300, tree_policy=MATCHING, keep_tree=True)
    assert "3, 3: " in first.tree.draw(game)
    later = game.step(game.init(KEY), jnp.array([2, 2]))[0]
    again = search.mcts(game, KEY, later, 300, tree_policy=MATCHING, reuse=first.tree)
    kept = first.tree.visits[first.tree.children[0, 8]].sum()
    assert kept > 0 and (again.visits.sum(1) == 300 + kept).all()
    over = search.mcts(Matrix(BIASED), KEY, jnp.bool_(True), 8)
    assert over.action.tolist() == [-1, -1]


@pytest.mark.slow
def test_an_evaluator_gives_priors_for_each_player():
    game, priors = Matrix(BIASED * 0), jnp.array([[0.98, 0.01, 0.01], [0.01, 0.01, 0.98]])

    def guided(priors):
        options = {"tree_policy": search.PUCT(), "evaluator": lambda _: (priors, jnp.zeros(2))}
        return search.mcts(game, KEY, game.init(KEY), 32, **options)

    assert guided(priors).visits.argmax(1).tolist() == [0, 2]
    with pytest.raises(InputError, match="a row for each"):
        guided(priors[0])
    with pytest.raises(InputError, match="softmax"):
        guided(jnp.log(priors))


class Always(jaxai.Agent):
    action: int

    def act(self, env, key, view, memory):
        return jnp.int32(self.action), memory


class Counting(jaxai.Agent):
    """Bids its cards from the highest down, by memory alone."""

    def init(self, env, key):
        return jnp.int32(len(env.actions) - 1)

    def act(self, env, key, view, memory):
        return memory, memory - 1


def test_a_player_answers_the_given_others():
    game = Matrix(BIASED)
    result = search.mcts(game, KEY, game.init(KEY), 32, others=[Always(0), Always(1)])
    assert result.action.tolist() == [2, 1]  # scissors against paper, and paper against rock
    np.testing.assert_allclose(result.values, BIASED[:, [1, 0]].T, atol=1e-6)


@pytest.mark.slow
def test_the_others_remember_within_a_search():
    # Against 4, 3, 2, 1 the only way to win is to give up the first prize for a 1 or a 2.
    game = Goofspiel()
    result = search.mcts(game, KEY, game.init(KEY), 2000, others=Counting())
    assert (result.action < 2).all() and (result.value > 0.9).all()


@pytest.mark.slow
def test_too_many_joint_actions_warn_and_are_planned_alone():
    arena, agent = envs.make("raven_arena"), search.MCTS(2, evaluator=search.Rollouts(max_steps=1))
    with pytest.warns(UserWarning, match="too many to combine.*`others`"):
        agent.require_fit(arena)
    with pytest.raises(InputError, match="too many to combine"):
        agent.replace(tree_policy=MATCHING).require_fit(arena)


@pytest.mark.parametrize(
    ("game", "options", "words"),
    [
        (Goofspiel(), {"tree_policy": search.Gumbel()}, "Use RegretMatching"),
        (Goofspiel(), {"tree_policy": search.RAVE()}, "need turns"),
        (Goofspiel(), {"solver": True}, "can't prove"),
        (Goofspiel(), {"leaves": 2}, "Leave `leaves`"),
        (Goofspiel(), {"others": RandomAgent(), "reuse": True}, "Drop `reuse`"),
        (Goofspiel(), {"others": RandomAgent(), "tree_policy": MATCHING}, "no equilibrium"),
        (Goofspiel(), {"others": [RandomAgent()] * 3}, "2 players but got 3"),
        (Goofspiel(), {"widening": search.Widening()}, "named actions"),
        (envs.make("tic_tac_toe"), {"tree_policy": MATCHING}, "lacks"),
        (envs.make("tic_tac_toe"), {"others": RandomAgent()}, "has turns"),
        (envs.make("heist"), {"others": RandomAgent()}, "sample_world"),
    ],
)
def test_conflicts_are_named(game, options, words):
    with pytest.raises(InputError, match=words):
        search.MCTS(8, **options).require_fit(game)


@pytest.mark.slow
def test_the_form_for_a_gpu_finds_the_same(as_on_a_gpu):
    game = Goofspiel(3)
    with as_on_a_gpu():
        for rule in (MATCHING, search.UCB1()):
            result = search.mcts(game, KEY, starts(game, 2), 3000, tree_policy=rule)
            assert (result.policy[..., 2] > 0.9).all() and (abs(result.value) < 0.1).all()


@pytest.mark.exhaustive
@pytest.mark.slow
def test_an_agent_keeps_its_tree_and_its_clock():
    # The clock is read, but the budget ends each search, so a busy machine plays as well.
    for options in ({"reuse": True}, {"seconds": 60.0}):
        agent = search.MCTS(200, MATCHING, **options)
        played = jaxai.rollout(Goofspiel(), KEY, [agent, RandomAgent()], 128)
        assert not played.illegal_moves.any() and played.returns[:, 0].mean() > 0.2
