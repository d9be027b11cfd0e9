"""RAVE and graph search, against counts by hand and exact values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxai
from jaxai import Features, InputError, envs, plots, search
from jaxai.search.tree_search.statistics import graph

KEY, NOUGHTS = jax.random.key(0), envs.make("tic_tac_toe")


class Lowest(jaxai.Agent):
    def act(self, env, key, view, memory):
        return view.legal.argmax(), memory


def test_amaf_statistics_are_those_of_the_games_played():
    # With no room to grow and a fixed default policy, each first move leads to one known game.
    options = {"evaluator": search.Rollouts(Lowest()), "capacity": 1, "keep_tree": True}
    tree = search.mcts(
        NOUGHTS, KEY, NOUGHTS.init(KEY), 60, tree_policy=search.RAVE(exploration=3.0), **options
    ).tree
    counts, totals, step = np.zeros(9), np.zeros(9), jax.jit(NOUGHTS.step)
    for first, visits in enumerate(np.asarray(tree.visits[0])):
        state, moves = NOUGHTS.init(KEY), []
        while not NOUGHTS.done(state):
            moves.append(int(NOUGHTS.legal(state).argmax()) if moves else first)
            state, rewards = step(state, moves[-1])
        counts[moves[::2]] += visits
        totals[moves[::2]] += visits * float(rewards[0])
    np.testing.assert_array_equal(tree.amaf_visits[0], counts)
    np.testing.assert_allclose(tree.amaf_values[0], totals / counts, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "moves"), [(0, 1), (3, 2), (4, 3)])
def test_random_rollouts_count_only_the_movers_moves_up_to_their_end(steps, moves):
    game, evaluator = envs.make("hex", size=4), search.Rollouts(max_steps=steps)
    options = {"tree_policy": search.RAVE(), "evaluator": evaluator, "keep_tree": True}
    tree = search.mcts(game, KEY, game.init(KEY), 40, capacity=1, **options).tree
    assert tree.amaf_visits[0].sum() == 40 * moves


@pytest.mark.slow
@pytest.mark.optimised
def test_rave_beats_uct_at_hex():
    game = envs.make("hex", size=7)
    seats = [search.MCTS(256), search.MCTS(256, search.RAVE())]
    assert (jaxai.rollout(game, KEY, seats, 32).returns[:, 1] > 0).mean() >= 0.75


def positions(game, tree):
    states = jax.tree.map(lambda table: table[: tree.size], tree.states)
    return [row.tobytes() for row in np.asarray(jax.vmap(game.observe)(states)) + 0.0]


@pytest.mark.parametrize("game", [NOUGHTS, envs.make("hex", size=3)])
def test_a_graph_holds_no_position_twice(game):
    options = {"transpositions": True, "keep_tree": True, "tree_policy": search.fewest_visits}
    tree = jax.device_get(search.mcts(game, KEY, game.init(KEY), 3000, **options).tree)
    held = positions(game, tree)
    assert len(set(held)) == len(held) and tree.visits[0].sum() == 3000
    parents, actions = np.nonzero(tree.children[: tree.size] >= 0)
    assert len(parents) > 1.5 * tree.size
    before = jax.tree.map(lambda table: table[parents], tree.states)
    after = np.asarray(jax.vmap(game.observe)(jax.vmap(game.step)(before, actions)[0])) + 0.0
    assert [row.tobytes() for row in after] == [held[n] for n in tree.children[parents, actions]]


@pytest.mark.slow
def test_colliding_hashes_change_nothing(monkeypatch):
    def grown():
        jax.clear_caches()
        return search.mcts(
            NOUGHTS, KEY, NOUGHTS.init(KEY), 500, transpositions=True, keep_tree=True
        )

    usual = grown().tree
    monkeypatch.setattr(graph, "state_hash", lambda _: jnp.uint32(7))
    colliding = grown().tree
    jax.clear_caches()
    np.testing.assert_array_equal(colliding.children[:-1], usual.children[:-1])
    np.testing.assert_array_equal(colliding.visits[:-1], usual.visits[:-1])


OPENINGS = ["start", "5", "1", "2", "12", "52", "19"]


def exact_values():
    states = envs.stack([NOUGHTS.parse(text) for text in OPENINGS])
    table = search.value_iteration(NOUGHTS)
    return states, table.look_up(NOUGHTS, KEY, states)


@pytest.mark.slow
@pytest.mark.optimised
def test_a_graph_converges_to_the_exact_values():
    states, exact = exact_values()

    def error(budget):
        found = search.mcts(NOUGHTS, KEY, states, budget, transpositions=True, capacity=6000)
        assert budget < 10_000 or (exact.values[np.arange(7), found.action] == exact.value).all()
        return float(abs(found.value - exact.value).max())

    errors = [error(budget) for budget in (1000, 30_000, 1_000_000)]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.02


@pytest.mark.slow
def test_the_solver_proves_exact_values_in_a_graph():
    states, exact = exact_values()
    options = {"transpositions": True, "solver": True, "tree_policy": search.fewest_visits}
    found = search.mcts(NOUGHTS, KEY, states, 200_000, capacity=6000, **options)
    assert found.solved[np.arange(7), found.action].all()
    np.testing.assert_array_equal(found.value, exact.value)
    np.testing.assert_array_equal(found.values[found.solved], exact.values[found.solved])


class Corridor(jaxai.Environment):
    """Every cell can be entered again. A step costs 0.1, and the door is six to the right."""

    actions, features, max_steps = ("left", "stay", "right"), Features("cell"), 30
    init = staticmethod(lambda key: jnp.int32(0))
    done = staticmethod(lambda state: state == 6)
    observe = staticmethod(lambda state: jnp.float32(state)[None])

    def transition(self, state, action, key):
        return jnp.clip(state + action - 1, -2, 6), jnp.full(1, -0.1)


@pytest.mark.slow
@pytest.mark.parametrize("capacity", [16, 4])
def test_cycles_end_a_simulation_and_leave_the_values_right(capacity):
    game, options = Corridor(), {"transpositions": True, "keep_tree": True, "discount": 0.9}
    result = search.mcts(game, KEY, jnp.zeros(3, int), 100_000, capacity=capacity, **options)
    assert (result.visits.sum(1) == 100_000).all() and (result.tree.size == min(capacity, 9)).all()
    assert ((result.values > -1) & (result.values < -0.4)).all()
    if capacity == 16:
        assert (result.action == 2).all() and result.tree[0].main_line() == [2] * 6
        np.testing.assert_allclose(result.value, -(1 - 0.9**6), atol=0.02)


class Standoff(jaxai.Environment):
    """The first mover may cash a half. Each may resign, or pass and hand over a stake."""

    stake: float = 0.0

    actions, features, num_players, max_steps = ("pass", "resign", "cash"), Features("mover"), 2, 50
    init = staticmethod(lambda key: jnp.array([0, 0, 1]))
    player = staticmethod(lambda state: state[0])
    legal = staticmethod(lambda state: jnp.array([True, True, state[2] == 1]))
    done = staticmethod(lambda state: state[1] == 1)
    observe = staticmethod(lambda state: jnp.float32(state[:1]))

    def transition(self, state, action, key):
        won = jnp.array([-self.stake, -1, 0.5])[action] * (1 - 2 * state[0])
        return jnp.array([1 - state[0], action > 0, 0]), jnp.array([won, -won])


@pytest.mark.slow
@pytest.mark.parametrize(("stake", "discount"), [(0.0, 1.0), (0.0, 0.999), (0.01, 1.0)])
def test_endless_repetition_is_a_draw(stake, discount):
    states = jnp.array([[0, 0, 1], [1, 0, 0]]).repeat(8, 0).reshape(2, 8, 3)
    result = search.mcts(Standoff(stake), KEY, states, 2000, transpositions=True, discount=discount)
    assert (result.action == np.array([[2], [0]])).all() and abs(result.value[1]).max() < 0.05


class Heap(jaxai.Environment):
    """Take one or two of seven. The state also holds a NaN."""

    actions, features, num_players, max_steps = ("1", "2"), Features("left"), 2, 7
    init = staticmethod(lambda key: jnp.array([7, 0, jnp.nan]))
    player = staticmethod(lambda state: jnp.int32(state[1]))
    done = staticmethod(lambda state: state[0] <= 0)
    observe = staticmethod(lambda state: state[:1])

    def transition(self, state, action, key):
        after = jnp.array([jnp.maximum(state[0] - action - 1, 0), 1 - state[1], state[2]])
        return after, self.done(after) * (1 - 2 * state[1]) * jnp.array([1, -1])


def keyed(key):
    return type("Keyed", (Heap,), {"transposition_key": staticmethod(key)})()


@pytest.mark.slow
@pytest.mark.parametrize("game", [Heap(), keyed(lambda state: state[0])])
def test_a_position_is_known_despite_a_nan_or_a_key_without_the_mover(game):
    options = {"transpositions": True, "keep_tree": True, "tree_policy": search.fewest_visits}
    # Each heap can be met by either player, but for the first two.
    assert search.mcts(game, KEY, game.init(KEY), 300, **options).tree.size == 2 * 8 - 2


@pytest.mark.parametrize("key", [None, "text"])
def test_a_key_must_hold_arrays(key):
    with pytest.raises(InputError, match="Return arrays"):
        search.mcts(keyed(lambda state: key), KEY, Heap().init(KEY), 4, transpositions=True)


@pytest.mark.slow
def test_a_graph_is_drawn_along_its_main_line():
    tree = search.mcts(Heap(), KEY, Heap().init(KEY), 300, transpositions=True, keep_tree=True).tree
    dots = plots.search_tree(Heap(), tree).axes[0].collections[1]
    depths = np.asarray(dots.get_offsets())[:, 1]
    assert len(depths) == tree.size and depths.max() >= len(tree.main_line())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"transpositions": True},
        {"transpositions": True, "tree_policy": search.Gumbel(noise=0.0)},
        {"transpositions": True, "solver": True, "normalise": True},
        {"tree_policy": search.RAVE()},
        {"tree_policy": search.RAVE(), "solver": True, "normalise": True},
    ],
)
def test_a_batch_blocks_a_threat_in_the_form_for_a_gpu(options, as_on_a_gpu):
    states = envs.stack([NOUGHTS.parse(text) for text in ("154", "512", "1245")])
    with as_on_a_gpu():
        result = search.mcts(NOUGHTS, KEY, states, 600, **options)
    assert [NOUGHTS.actions[action] for action in result.action] == ["7", "8", "7"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("sailing", {"transpositions": True}, "chance"),
        ("hex", {"transpositions": True, "reuse": True}, "new graph"),
        ("hex", {"transpositions": True, "tree_policy": search.RAVE()}, "Use one"),
        ("hex", {"tree_policy": search.RAVE(), "leaves": 2}, "one leaf"),
        ("hex", {"tree_policy": search.RAVE(), "evaluator": search.Rollouts(count=2)}, "`count`"),
    ],
)
def test_conflicts_are_named(name, options, words):
    with pytest.raises(InputError, match=words):
        search.MCTS(8, **options).require_fit(envs.make(name))
