"""Cases that other libraries have got wrong."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from experiments.benchmarks.search_games.simultaneous_rules import Goofspiel
from jaxai import InputError, envs, search
from jaxai.search.planner import plan_batch
from tests.games import END, Corridor, ListedLottery, Lottery, Tug, lottery, random_game, table_game
from tests.marks import needs_kernel

KEY = jax.random.key(0)
ROOTS = np.zeros(32, np.int32)


def solve(game, budget=200, **options):
    return search.mcts(game, KEY, ROOTS, budget, capacity=256, keep_tree=True, **options)


def test_no_node_is_added_past_the_end():
    result = solve(table_game((0, [(END, 1), (END, 0)])), 64)
    np.testing.assert_array_equal(result.tree.size, 3)
    np.testing.assert_array_equal(result.visits.sum(1), 64)
    np.testing.assert_array_equal(result.values[:, :2], [[1, 0]] * 32)


@pytest.mark.parametrize(
    "options",
    [{}, {"tree_policy": search.PUCT(), "evaluator": lambda s: (jnp.array([0.98, 0.01, 0.01]), 0)}],
    ids=["uct", "puct"],
)
def test_an_illegal_action_deep_in_the_tree_is_never_visited(options):
    game = table_game(
        (0, [(1, 0), (END, 0.5)]), (0, [(2, 0)]), (0, [(END, 100), (END, 0)]), illegal=[(2, 0)]
    )
    result = solve(game, **options)
    np.testing.assert_array_equal(result.action, 1)
    np.testing.assert_array_equal(result.values[:, 0], 0)
    np.testing.assert_array_equal(result.tree.size, 5)


@pytest.mark.parametrize(("next_mover", "best"), [(0, 0), (1, 1)])
def test_a_player_who_keeps_the_turn_keeps_the_sign(next_mover, best):
    game = table_game((0, [(1, 0), (END, 0)]), (next_mover, [(END, 1), (END, -1)]))
    np.testing.assert_array_equal(solve(game).action, best)


LOTTERIES = [Lottery, ListedLottery]


@pytest.mark.parametrize("kind", LOTTERIES)
@pytest.mark.slow
def test_a_fair_coin_is_not_worth_its_first_toss(kind):
    game = lottery(kind, (0, [[(1, END, 0.6)], [(0.5, END, 0), (0.5, END, 1)]]))
    np.testing.assert_array_equal(solve(game, 4000).action, 0)


@pytest.mark.parametrize("kind", LOTTERIES)
def test_the_opponent_picks_the_lottery_that_is_worse_for_us(kind):
    good, bad = [(0.9, END, 1), (0.1, END, -1)], [(0.1, END, 1), (0.9, END, -1)]
    result = solve(lottery(kind, (0, [[(1, END, 0)], [(1, 1, 0)]]), (1, [good, bad])), 4000)
    np.testing.assert_array_equal(result.action, 0)
    assert (result.values[:, 1] < -0.2).all()


@pytest.mark.parametrize(("kind", "error"), [(Lottery, 0.02), (ListedLottery, 0.001)])
def test_a_lottery_is_worth_its_weighted_mean(kind, error):
    game = lottery(
        kind, (0, [[(0.9, 1, 0), (0.1, 2, 0)]]), (0, [[(1, END, 0)]]), (0, [[(1, END, 1)]])
    )
    result = solve(game, 4000)
    np.testing.assert_allclose(result.value, 0.1, atol=error)  # 0.02 is 4 standard errors
    np.testing.assert_array_equal(result.tree.size, 5)


@pytest.mark.slow
def test_the_solver_finds_the_one_winning_reply_of_twenty():
    replies = [(END, 1)] * 19 + [(END, -1)]
    game = table_game((0, [(1, 0), (END, 0)]), (1, replies), actions=20)
    result = solve(game, 40, solver=True)
    np.testing.assert_array_equal(result.action, 1)
    np.testing.assert_array_equal(result.values[:, :2], [[-1, 0]] * 32)
    assert result.solved[:, :2].all()
    assert (result.visits.sum(1) < 40).all()
    np.testing.assert_array_equal(solve(game, 40).action, 0)


@pytest.mark.parametrize(
    "planner", [search.MCTS(48), search.Hindsight(4)], ids=["mcts", "hindsight"]
)
@pytest.mark.slow
def test_deals_that_look_the_same_get_the_same_search(planner):
    game = envs.make("bridge", cards=3)
    start = game.parse("none:south:AQ.2../K3.3../54.4../J2.A..")
    keys = jax.random.split(KEY, 12)
    deals = jax.jit(jax.vmap(game.sample_world, (None, 0)))(game.observe(start), keys)
    assert len(np.unique(deals.places, axis=0)) > 5
    result = plan_batch(game, keys[np.zeros(12, int)], deals, planner)
    assert len(np.unique(result.values, axis=0)) == len(np.unique(result.action)) == 1


@pytest.mark.parametrize(("discount", "best"), [(0.79, 0), (0.797, 1)])
def test_the_choice_flips_at_the_cube_root_of_a_half(discount, best):
    game = table_game((0, [(END, 1), (1, 0)]), (0, [(2, 0)]), (0, [(3, 0)]), (0, [(END, 2)]))
    result = solve(game, discount=discount)
    np.testing.assert_array_equal(result.action, best)
    np.testing.assert_allclose(result.values[:, 1], 2 * discount**3, rtol=1e-6)


@pytest.mark.parametrize("final_choice", [search.highest_value, search.most_visits])
@pytest.mark.parametrize("budget", [0, 1, 2])
def test_tiny_budgets_give_a_legal_move(budget, final_choice):
    game = table_game((0, [(END, 9), (END, -1), (END, -1)]), illegal=[(0, 0)])
    result = solve(game, budget, final_choice=final_choice)
    assert set(result.action.tolist()) == {1, 2}
    np.testing.assert_array_equal(result.visits.sum(1), budget)


@pytest.mark.slow
def test_many_actions_bring_no_bias_toward_low_indices():
    game = table_game((0, [(END, 0)] * 625), actions=625)
    result = search.mcts(game, KEY, np.zeros(1000, np.int32), 64)
    assert result.visits.max() == 1
    assert stats.chisquare(np.asarray(result.visits).sum(0)).pvalue > 1e-4
    assert stats.chisquare(np.bincount(result.action // 25, minlength=25)).pvalue > 1e-4


def test_a_full_tree_goes_on_counting():
    result = search.mcts(random_game(1), KEY, ROOTS, 1000, capacity=8, keep_tree=True)
    tree = jax.device_get(result.tree)
    np.testing.assert_array_equal(result.visits.sum(1), 1000)
    np.testing.assert_array_equal(tree.size, 8)
    for children, parent in zip(tree.children[:, :8], tree.parent, strict=True):
        nodes, _ = (children >= 0).nonzero()
        assert sorted(children[children >= 0]) == list(range(1, 8))
        np.testing.assert_array_equal(parent[children[children >= 0]], nodes)


MATCHING = {"tree_policy": search.RegretMatching()}


def is_loop_over_trees(notes, trees):
    """It lies in no other loop, and makes a turn for each of a device's trees or groups."""
    turns = re.search(r'known_trip_count":\{"n":"(\d+)', notes)
    return turns and int(turns[1]) <= trees and "while/body" not in notes


@needs_kernel
@pytest.mark.parametrize(
    ("lockstep", "trees", "options"),
    [
        ("", 6, {}),
        ("", 32, {}),
        ("1", 6, {}),
        *(
            pytest.param(lockstep, 6, options, marks=pytest.mark.slow)
            for lockstep in ("", "1")
            for options in [{"transpositions": True}, {"tree_policy": search.RAVE()}, MATCHING]
        ),
    ],
)
@pytest.mark.optimised
def test_a_simulation_touches_no_whole_table(lockstep, trees, options, monkeypatch):
    """So its cost follows the depth. Only the code that runs once a tree may fill or copy one."""
    monkeypatch.setenv("JAXAI_LOCKSTEP", lockstep)
    game = envs.make("hex", size=7) if options else envs.make("connect_four")
    game = Goofspiel(8) if options is MATCHING else game
    states, budget = envs.stack([game.init(KEY)] * trees), 1234 + len(lockstep)
    call = jax.jit(lambda: search.mcts(game, KEY, states, budget, **options))
    program = call.lower().compile().as_text()
    assert ("xla_cpu_small_call" in program) or lockstep
    table = rf"= \w+\[(?:\d+,)*{budget + 2}[\],]"
    heads = re.findall(r"body=(%[\w.-]+)(.*)", program)
    bodies = {body for body, notes in heads if not is_loop_over_trees(notes, trees)}
    loops = [text for text in program.split("\n\n") if text.split(" ")[0] in bodies]
    writes = [line for text in loops for line in text.splitlines() if re.search(table, line)]
    writes = [line for line in writes if " get-tuple-element(" not in line]
    assert len(writes) >= 10
    assert [line for line in writes if not re.search("update.slice|scatter", line)] == []


@pytest.mark.parametrize(
    ("method", "game", "fault"),
    [
        (search.mcts, type("Undeclared", (Corridor,), {"stochastic": False})(), "stochastic"),
        (search.minimax, Tug(), "same time"),
    ],
)
def test_a_game_that_would_be_searched_wrongly_is_refused(method, game, fault):
    with pytest.raises(InputError, match=fault):
        method(game, KEY, game.init(KEY), 8)
