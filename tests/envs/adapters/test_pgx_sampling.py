"""`from_pgx(game, sample_world=...)`, on pgx's Kuhn poker."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, envs, search
from tests.marks import Peer

pgx = Peer("pgx")

KEY = jax.random.key(0)
JACK, QUEEN, KING = range(3)
BET, PASS = range(2)


def deal(observation, key):
    """Deal the other card. The mover's id is random, as pgx's `init` leaves it."""
    ids, card, history = jax.random.split(key, 3)
    state, mine = pgx.make("kuhn_poker").init(ids), observation[:3].argmax()
    theirs, bet = (mine + jax.random.randint(card, (), 1, 3)) % 3, jnp.int32(observation[6])
    mover = jnp.arange(2) == state.current_player
    return state.replace(
        _cards=jnp.where(mover, mine, theirs),
        _pot=jnp.where(mover, 0, bet),
        _last_action=jnp.where(bet, BET, jax.random.choice(history, jnp.array([-1, PASS]))),
    )


def poker():
    return envs.from_pgx(pgx.make("kuhn_poker"), sample_world=deal)


def facing_a_bet(game, mover, mine, theirs):
    cards = jnp.roll(jnp.int32([mine, theirs]), mover)
    return game.step(
        game.init(KEY).replace(current_player=jnp.int32(1 - mover), _cards=cards), BET
    )[0]


@pytest.mark.parametrize("mover", [0, 1])
def test_a_sampled_world_pays_the_true_mover(mover):
    game = poker()
    seen = game.observe(facing_a_bet(game, mover, KING, JACK))
    worlds = jax.jit(jax.vmap(game.sample_world, (None, 0)))(seen, jax.random.split(KEY, 32))
    assert set(worlds.current_player.tolist()) == {0, 1}
    assert (jax.vmap(game.player)(worlds) == mover).all()
    assert (jax.vmap(game.observe)(worlds) == seen).all()
    _, rewards = jax.jit(jax.vmap(game.step, (0, None)))(worlds, BET)
    assert (rewards[:, mover] == 2).all() and (rewards[:, 1 - mover] == -2).all()


@pytest.mark.slow
@pytest.mark.parametrize("plan", [search.mcts, search.hindsight])
def test_searches_go_by_what_the_mover_sees(plan):
    game = poker()
    deals = [(mover, *cards) for mover in (0, 1) for cards in itertools.permutations(range(3), 2)]
    states = envs.stack([facing_a_bet(game, *one) for one in deals])
    found = plan(game, jnp.repeat(KEY, len(deals)), states, 512)
    # By the mover's id, its card, and the other's card.
    values, actions = found.values.reshape(2, 3, 2, 2), found.action.reshape(2, 3, 2)
    assert (values == values[:1, :, :1]).all() and (actions == actions[:1, :, :1]).all()
    assert actions[0, :, 0].tolist() == [PASS, BET, BET]
    np.testing.assert_allclose(values[0, [JACK, KING], 0], [[-2, -1], [2, -1]], atol=1e-4)
    assert abs(values[0, QUEEN, 0, BET]) < 4 * 2 / 256**0.5


@pytest.mark.exhaustive
@pytest.mark.slow
def test_the_command_line_reaches_it_through_a_function(command, tmp_path):
    (tmp_path / "cards.py").write_text(f"from {__name__} import poker\n")
    (tmp_path / "p.txt").write_text("start\n0\n")
    assert command("check", "cards.py:poker").status == 0
    done = command("search", "cards.py:poker", "p.txt", "--simulations", 64)
    assert done.status == 0 and len(done.out.splitlines()) == 3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("deal", r"a function of \(observation, key\), not 'deal'"),
        (lambda key: key, r"a function of \(observation, key\)"),
        (lambda seen, key: seen, "must return a state of pgx's kuhn_poker, not an array"),
        (lambda seen, key: pgx.make("leduc_holdem").init(key), "not pgx.leduc_holdem.State"),
        (lambda *a: deal(*a).replace(_cards=jnp.arange(3)), r"`_cards` as int32\[3\], where"),
        (lambda *a: deal(*a).replace(_pot=a[0][:2]), r"`_pot` as float32\[2\], where .* int32"),
        (lambda *a: deal(*a).replace(_cards=[0, 1]), "gives `_cards` as"),
        (lambda *a: deal(*a) if a[0][0] else None, "Use jnp.where"),
    ],
)
def test_a_function_of_the_wrong_form_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        envs.from_pgx(pgx.make("kuhn_poker"), sample_world=function)
