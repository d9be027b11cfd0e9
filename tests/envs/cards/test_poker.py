import io

import jax
import numpy as np
import pytest

from jaxai import InputError, envs
from tests.envs.cards.walking import decisions, histories

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("name", "endings", "information_states"),
    [("kuhn_poker", 30, 12), pytest.param("leduc_poker", 5520, 936, marks=pytest.mark.slow)],
)
def test_the_whole_tree_is_open_spiels(name, endings, information_states):
    for theirs, ours in histories(name):
        assert ours["done"] == theirs.is_terminal()
        assert ours["returns"].tolist() == theirs.returns()
        if not theirs.is_terminal():
            assert ours["player"] == theirs.current_player()
            assert np.flatnonzero(ours["legal"]).tolist() == theirs.legal_actions()
    assert sum(theirs.is_terminal() for theirs, _ in histories(name)) == endings
    pairs = {(theirs.information_state_string(), seen[1:]) for theirs, seen in decisions(name)}
    assert {len(pairs), *map(len, map(set, zip(*pairs, strict=True)))} == {information_states}


def test_a_sampled_world_gives_the_opponent_each_unseen_card_as_often():
    env = envs.make("leduc_poker")
    seen = env.observe(state := env.parse("ks/Jh/raise/call/Qs/raise"))
    named = {name: float(value) for name, value in env.features.unpack(np.asarray(seen)).items()}
    assert (named["pot"], named["to_call"], named["pair"], named["player"]) == (10, 4, 0, 1)
    assert "The public card is Qs." in env.draw(state)
    worlds = jax.jit(jax.vmap(env.sample_world, (None, 0)))(seen, jax.random.split(KEY, 8000))
    shares = np.bincount(worlds.cards[:, 0]) / 8000
    np.testing.assert_allclose(shares, [0.25, 0, 0, 0.25, 0.25, 0.25], atol=0.025)


@pytest.mark.parametrize(
    ("name", "position", "message"),
    [
        ("kuhn_poker", "K/K", "two different cards"),
        ("kuhn_poker", "", "two different cards"),
        ("kuhn_poker", "K/J/bed", "Did you mean 'bet'"),
        ("kuhn_poker", "K/J/bet/bet/pass", "'pass' can't be played"),
        ("leduc_poker", "Ks/Jh/fold", "'fold' can't be played"),
        ("leduc_poker", "Ks/Jh/call/call", "public card: Js, Qs, Qh, Kh"),
        ("leduc_poker", "Ks/Jh/call/call/Ks", "public card"),
    ],
)
def test_a_wrong_position_is_refused(name, position, message):
    with pytest.raises(InputError, match=message):
        envs.make(name).parse(position)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "move"), [("kuhn_poker", "bet"), ("leduc_poker", "call")])
def test_a_person_plays_cfr_and_sees_one_card(name, move, command, monkeypatch):
    typed = "hint\n" + f"{move}\n" * 4
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    done = command("play", name, "--agent", "cfr")
    assert done.status == 0 and "The game is over." in done.out
    assert "probability" in done.out and "card: " in done.out and "holds" not in done.out
