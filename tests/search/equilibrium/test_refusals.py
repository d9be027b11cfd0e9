"""Games and arguments for which a figure would mislead."""

import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Environment, Features, InputError, RandomAgent, envs, search
from jaxai.core.execution import devices
from jaxai.envs.cards.poker import KuhnPoker, LeducPoker
from tests.search.equilibrium import games

slow = pytest.mark.slow


def variant(base, **members):
    return type("Variant", (base,), members)()


def listing(base, method, change):
    """Return a game one of whose lists has other odds, though it draws as before."""

    def changed(self, *args):
        *rest, odds = getattr(base, method)(self, *args)
        return *rest, change(jnp.asarray(odds), *args)

    drawn = {"transition": lambda self, *args: base().transition(*args)}
    return variant(base, **{method: changed}, **drawn)


def raked(self, state, action, key):
    after, rewards = KuhnPoker.transition(self, state, action, key)
    return after, rewards - 0.1 * (rewards == 2)


def forgetful(self, state):
    return LeducPoker.observe(self, state).at[3].set(0)


def one_wrong_place(odds, state, action):
    here = (state.cards == jnp.array([5, 4])).all() & (state.raises[0] == 2) & (action == 1)
    return jnp.where(here & (state.public_card < 0), jnp.array([0.5, 0.5, 0, 0, 0, 0]), odds)


class Wide(Environment):
    """Has 32 ** n histories of n moves. Its state and its observation may be padded."""

    padding: int = 0
    width: int = 1

    actions = tuple(map(str, range(32)))
    num_players, max_steps = 2, 4

    @property
    def features(self):
        return Features(*(f"x{number}" for number in range(self.width)))

    def init(self, key):
        return jnp.ones(1 + self.padding, int)

    def transition(self, state, action, key):
        return state * 32 + action, jnp.zeros(2)

    def done(self, state):
        return jnp.bool_(False)

    def player(self, state):
        return jnp.int32(0)

    def observe(self, state):
        return jnp.full(self.width, state[0], float)


CASES = {
    "one player": (lambda: envs.make("sailing"), "num_players is 1"),
    "continuous": (lambda: variant(games.Matrix, actions=Features("x")), "continuous"),
    "no deals": (lambda: variant(KuhnPoker, deals=Environment.deals), "Write `deals`"),
    "no outcomes": (lambda: variant(LeducPoker, outcomes=Environment.outcomes), "Write `outcomes`"),
    "undeclared chance": (lambda: variant(LeducPoker, stochastic=False), "stochastic = True"),
    "deals' shape": (lambda: variant(KuhnPoker, deals=lambda self: [1.0]), "leading axis of deals"),
    "deals' sum": (lambda: listing(KuhnPoker, "deals", lambda odds: 2 * odds), "sum to 1"),
}
SLOW_CASES = {
    "a rake": (
        lambda: variant(KuhnPoker, transition=raked),
        r"isn't zero-sum: \[deal 0, bet, bet\] ends with the returns -2 and 1.9\. Pay",
    ),
    "a forgotten check": (
        lambda: variant(LeducPoker, observe=forgetful),
        r"imperfect recall: \[deal 0, .*\] and \[deal 0, .*\] "
        r"look alike to player \d.* Add features",
    ),
    "transpositions": (
        lambda: envs.make("tic_tac_toe"),
        r"\[start, 1, 3, 2\] and \[start, 2, 3, 1\] look alike to player 1.*value_iteration",
    ),
    "too large": (lambda: envs.make("hex"), "over 1,000,000 histories.*max_histories"),
    "a missing deal": (
        lambda: listing(KuhnPoker, "deals", lambda odds: odds.at[0].set(0) * 1.2),
        r"`deals` doesn't list: KuhnHand\(cards=\[0, 1\]",
    ),
    "deals' odds": (
        lambda: listing(games.Drawn, "deals", lambda odds: jnp.array([0.69, 0.31])),
        "deal [01] the probability 0.(69|31), but",
    ),
    "outcomes' sum": (
        lambda: listing(games.Drawn, "outcomes", lambda odds, *_: odds / 2),
        r"After \[deal 0, left\], the probabilities",
    ),
    "outcomes' odds": (
        lambda: listing(
            games.Drawn, "outcomes", lambda odds, *_: odds * 0.97 + jnp.array([0.03, 0])
        ),
        "other odds",
    ),
    "one wrong place": (
        lambda: listing(LeducPoker, "outcomes", one_wrong_place),
        r"After \[deal 29, raise, raise, call\], `transition` gives",
    ),
    "no legal action": (
        lambda: variant(KuhnPoker, legal=lambda self, state: jnp.full(2, state.last_move != 1)),
        r"After \[deal 0, bet\], no action is legal",
    ),
}


@pytest.mark.parametrize("case", [*CASES, *(pytest.param(case, marks=slow) for case in SLOW_CASES)])
def test_a_game_is_refused_with_the_cause(case):
    make, message = (CASES | SLOW_CASES)[case]
    env = make()
    with pytest.raises(InputError, match=message) as caught:
        search.exploitability(env, RandomAgent())
    assert env.name in str(caught.value)
    with pytest.raises(InputError, match=message):
        search.cfr(env, 1)


def test_the_limit_counts_every_history():
    env = envs.make("kuhn_poker")  # 6 deals, each with 4 decisions and 5 endings
    assert len(search.cfr(env, 0, max_histories=54).players) == 12
    with pytest.raises(InputError, match="over 53 histories"):
        search.cfr(env, 0, max_histories=53)


def test_too_large_a_game_is_refused_before_its_last_level_is_observed():
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over 40,000 histories within 4 moves"):
            search.cfr(Wide(width=512), 0, max_histories=40_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 32**3 * 512 * 4  # the observations after three moves


@pytest.mark.parametrize("env", [Wide(padding=255), Wide(width=8192)])
def test_a_game_that_memory_cannot_hold_is_refused(env, monkeypatch):
    # 32 ** 3 states of 1 KB come to 34 MB, and so do the 32 ** 2 observations of 32 KB before them.
    monkeypatch.setattr(devices, "device_bytes", lambda: 30_000_000 // jax.local_device_count())
    with pytest.raises(InputError, match=r"within 3 moves need over .* GB of memory\. Make"):
        search.cfr(env, 0)


@slow
def test_repeats_in_a_list_count_once():
    def twice(self):
        states, odds = KuhnPoker.deals(self)
        return jax.tree.map(lambda leaf: np.repeat(leaf, 2, 0), (states, odds / 2))

    def thrice(self, state, action):
        one = (*self.transition(state, action, None), 1 / 3)
        return jax.tree.map(lambda leaf: jnp.stack([leaf] * 3), one)

    env = variant(KuhnPoker, deals=twice, outcomes=thrice, stochastic=True)
    assert search.exploitability(env, RandomAgent(), max_histories=54) == pytest.approx(11 / 24)


@slow
def test_a_game_with_other_numbers_is_listed_again():
    class Scaled(KuhnPoker):
        stake: float = 1.0

        def transition(self, state, action, key):
            after, rewards = super().transition(state, action, key)
            return after, rewards * self.stake

    for stake in (1.0, 1e6, 1e-6):
        found = search.exploitability(Scaled(stake), RandomAgent())
        assert found == pytest.approx(stake * 11 / 24, abs=0, rel=1e-6)


@slow
def test_the_conformance_check_reads_the_deals_but_not_a_field_of_that_name():
    class Counted(games.Matrix):
        deals: int = 3

    envs.check(Counted())
    with pytest.raises(InputError, match="`deals` gives deal"):
        envs.check(SLOW_CASES["deals' odds"][0]())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: search.cfr(env, -1), "iterations must"),
        (lambda env: search.cfr(env, 1e3), "iterations must"),
        (lambda env: search.cfr("kuhn_poker", 1), "Expected an environment"),
        (lambda env: search.exploitability(env, "random"), "Expected agents"),
        (lambda env: search.exploitability(env, RandomAgent(), samples=0), "samples must"),
        (lambda env: search.exploitability(env, RandomAgent(), key=1), "Expected a key"),
        (lambda env: search.exploitability(env, search.Minimax()), "hidden information"),
        (lambda env: jax.jit(search.exploitability)(env, search.cfr(env, 0)), "outside jit"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(envs.make("kuhn_poker"))
