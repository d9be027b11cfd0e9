"""Walk the whole tree of a poker game in step with OpenSpiel's."""

import functools

import jax
import numpy as np

from jaxai import envs
from jaxai.core.chance.lists import take
from tests.marks import Peer

pyspiel = Peer("pyspiel")


@functools.cache
def histories(name):
    """Return each history, as OpenSpiel's state and our facts. Chance's odds are compared here."""
    env, game = envs.make(name), pyspiel.load_game(name)

    @jax.jit
    def facts_of(state):
        facts = {n: getattr(env, n)(state) for n in ("done", "player", "legal", "observe")}
        return facts, jax.vmap(env.outcomes, (None, 0))(state, np.arange(len(env.actions)))

    def walk(theirs, state, returns):
        facts, (after, rewards, odds) = jax.device_get(facts_of(state))
        yield theirs, facts | {"returns": returns}
        for action in theirs.legal_actions():
            child, possible = theirs.child(action), np.flatnonzero(odds[action])
            expected = dict(child.chance_outcomes()) if child.is_chance_node() else {None: 1.0}
            cards = after.public_card[action, possible] if child.is_chance_node() else [None]
            assert dict(zip(cards, odds[action, possible], strict=True)) == expected
            for card, outcome in zip(expected, possible, strict=True):
                ours = (take(after, (action, outcome)), returns + rewards[action, outcome])
                yield from walk(child if card is None else child.child(card), *ours)

    found, root, (states, odds) = [], game.new_initial_state(), jax.device_get(env.deals())
    assert np.isclose(odds.sum(), 1) and len(np.unique(states.cards, axis=0)) == len(odds)
    for deal, (first, second) in enumerate(states.cards):
        chances = dict(root.chance_outcomes())[first], dict(root.child(first).chance_outcomes())
        assert np.isclose(odds[deal], chances[0] * chances[1][second])
        found += walk(root.child(first).child(second), take(states, deal), np.zeros(2))
    return found


def decisions(name):
    """Yield OpenSpiel's state at each decision, with our player and observation."""
    for theirs, ours in histories(name):
        if not theirs.is_terminal():
            yield theirs, (int(ours["player"]), *ours["observe"].tolist())
