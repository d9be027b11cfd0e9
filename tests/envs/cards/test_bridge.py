import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxai import InputError, RandomAgent, envs, rollout, search

pytest.importorskip("endplay")
from endplay.dds import solve_board
from endplay.types import Card, Deal, Denom, Player

KEY = jax.random.key(0)
SEATS = [Player.south, Player.west, Player.north, Player.east]
STRAINS = [Denom.spades, Denom.hearts, Denom.diamonds, Denom.clubs, Denom.nt]


def name_of(card):
    return card.suit.name[0].upper() + card.rank.name[1]


@pytest.mark.slow
@pytest.mark.optimised
def test_the_solver_and_the_rules_agree_with_endplay():
    """On 200 random deals of six cards, each after 0 to 12 random cards."""
    game = envs.make("bridge", cards=6, open_hands=True)
    steps = jax.device_get(rollout(game, KEY, RandomAgent(), 200, record=True).steps)
    rows, played = np.arange(200), np.arange(200) % 13
    states = jax.tree.map(lambda leaf: leaf[rows, played], steps.state)
    result = jax.device_get(search.minimax(game, KEY, states))
    for row in rows:
        deal = Deal()
        deal.first = SEATS[steps.state.leader[row, 0]]
        deal.trump = STRAINS[steps.state.trumps[row, 0]]
        for name, place in zip(game.actions, steps.state.places[row, 0], strict=True):
            if place < 4:
                deal[SEATS[place]].add(Card(name))
        for action in steps.action[row, : played[row]]:
            deal.play(Card(game.actions[action]))
        assert deal.curplayer == SEATS[states.seat[row]]
        tricks = (result.values[row] + states.tricks_left[row]) / 2
        found = {game.actions[card]: tricks[card] for card in np.flatnonzero(result.solved[row])}
        assert found == {name_of(card): count for card, count in solve_board(deal)}


@pytest.mark.slow
def test_a_target_is_made_just_when_there_are_tricks_enough():
    game = envs.make("bridge", cards=3, open_hands=True)
    states = jax.vmap(game.init)(jax.random.split(KEY, 100))
    by_tricks = search.minimax(game, KEY, states).values
    by_target = search.minimax(game.replace(target=2), KEY, states).values
    np.testing.assert_array_equal(by_target, np.sign(by_tricks))


def test_sampled_worlds_are_uniform_over_the_deals_that_fit_a_void():
    game = envs.make("bridge", cards=4)
    # West shows out of spades, so East has the other two.
    state = game.parse("none:south:A2.2.2./KQ3..3./54.4..4/.AK3..3:S4/H3/SA/S3")
    keys = jax.random.split(KEY, 4000)
    worlds = jax.jit(jax.vmap(game.sample_world, (None, 0)))(game.observe(state), keys)
    deals, counts = np.unique(worlds.places, axis=0, return_counts=True)
    wests = {frozenset(np.array(game.actions)[places == 1]) for places in deals}
    assert wests == set(map(frozenset, itertools.combinations(["HA", "HK", "C3", "D3"], 3)))
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.slow
def test_sampled_worlds_keep_the_sizes_of_hands_and_all_voids():
    game = envs.make("bridge")
    steps = rollout(game, KEY, RandomAgent(), 100, record=True).steps
    states = jax.tree.map(lambda leaf: leaf.reshape(2000, *leaf.shape[2:]), steps.state)
    resample = jax.vmap(lambda state, key: game.sample_world(game.observe(state), key))
    worlds = jax.jit(resample)(states, jax.random.split(KEY, 2000))
    np.testing.assert_array_equal(np.sort(worlds.places), np.sort(states.places))
    np.testing.assert_array_equal(worlds.trick, states.trick)
    holds = (np.asarray(worlds.places)[:, None] == np.arange(4)[:, None]).reshape(2000, 16, 13)
    void = (np.asarray(states.shown_out)[:, None] >> np.arange(16)) & 1 == 1
    assert void.any()
    assert not holds[void].any()
    assert (worlds.places != states.places).any()


@pytest.mark.slow
def test_hindsight_counts_the_worlds_in_which_a_finesse_works():
    game = envs.make("bridge", cards=2, target=2)
    state = game.parse("none:south:AQ.../K5.../32.../76...:S2/S6")
    result = search.hindsight(game, KEY, state, 300)
    queen, ace = game.actions.index("SQ"), game.actions.index("SA")
    # West has one of three unseen cards. The queen wins if that is the king, and the ace never.
    assert abs((result.samples[:, queen] > 0).mean() - 1 / 3) < 0.1
    np.testing.assert_array_equal(result.samples[:, ace], -1)
    np.testing.assert_allclose(result.values[queen], result.samples[:, queen].mean(), atol=1e-6)
    assert jnp.isnan(result.samples[:, 0]).all()


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ("start", "Write trumps:leader"),
        ("none:south:A.../K.../Q.../JT...", "same number of cards"),
        ("none:south:A.../A.../Q.../J...", "SA is no card, or is dealt twice"),
        ("none:south:A.../K.../Q.../J...:SA", "'SA' can't be played"),
    ],
)
def test_a_bad_position_is_explained(position, message):
    with pytest.raises(InputError, match=message):
        envs.make("bridge").parse(position)
