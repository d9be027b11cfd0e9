"""Kuhn and Leduc poker for two, by OpenSpiel's rules."""

import itertools
import re
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxai.core import notation
from jaxai.core.environment import Environment, Outcomes, Rewards, State
from jaxai.core.errors import InputError, quote, suggest
from jaxai.core.execution import prng
from jaxai.core.features import Feature, Features

Number = Int[Array, ""]

_RANKS = ("J", "Q", "K")
_CARDS = tuple(rank + suit for rank in _RANKS for suit in "sh")
_NONE = -1
_PASS, _BET = range(2)
_FOLD, _CALL, _RAISE = range(3)
_RAISE_SIZES = (2, 4)
_MOST_RAISES = 2
_TWO = np.arange(2, dtype=np.int32)


class KuhnHand(NamedTuple):
    """The cards and the betting."""

    cards: Int[Array, "2"]
    player: Number
    last_move: Number
    over: Bool[Array, ""]


class KuhnPoker(Environment):
    """Each player antes 1 and gets one of three cards. There is one round, with one bet of 1.

    After a bet, `bet` calls and `pass` folds. With best play, the first player loses 1/18 a hand.
    """

    actions = ("pass", "bet")
    # The seat and the opponent's move fix all the betting so far, so nothing is forgotten.
    features = Features(
        Feature("card", labels=_RANKS),
        Feature("player", 0, 1),
        Feature("opponent_move", labels=("none", "pass", "bet")),
    )
    num_players = 2
    max_steps = 3
    hidden_information = True
    return_range = (-2.0, 2.0)

    def init(self, key: PRNGKeyArray) -> KuhnHand:
        return _kuhn_start(_deal(key, len(_RANKS)))

    def deals(self) -> tuple[KuhnHand, Float[np.ndarray, " deals"]]:
        return _every_deal(_kuhn_start, len(_RANKS))

    def transition(self, state: KuhnHand, action: Number, key: Any) -> tuple[KuhnHand, Rewards]:
        action = jnp.int32(action)
        shown, folded = action == state.last_move, (state.last_move == _BET) & (action == _PASS)
        showdown = jnp.sign(state.cards - state.cards[::-1]) * (1 + (action == _BET))
        paid = jnp.where(folded, jnp.where(state.player == _TWO, -1, 1), shown * showdown)
        return KuhnHand(state.cards, 1 - state.player, action, shown | folded), jnp.float32(paid)

    def done(self, state: KuhnHand) -> Bool[Array, ""]:
        return state.over

    def player(self, state: KuhnHand) -> Number:
        return state.player

    def observe(self, state: KuhnHand) -> Float[Array, "3"]:
        return jnp.float32(jnp.stack([_own_card(state), state.player, state.last_move + 1]))

    def sample_world(self, observation: Float[Array, "3"], key: PRNGKeyArray) -> KuhnHand:
        """Give the opponent either of the other cards, whatever they have bet."""
        card, player, move = observation.astype(jnp.int32)
        cards = _with_opponent(key, card, player, np.ones(len(_RANKS), bool))
        return KuhnHand(cards, player, move - 1, jnp.bool_(False))

    def parse(self, position: str) -> KuhnHand:
        """Read the two players' cards and then any moves, as in `K/J/pass/bet`."""
        if position.strip().lower() == notation.START:
            return super().parse(position)
        cards, moves = _read_cards(position, _RANKS, "K/J/pass/bet")
        state = _kuhn_start(cards)
        for move in moves:
            state, _ = self.transition(state, _read_move(self, state, move), None)
        return state

    def draw(self, state: KuhnHand) -> str:
        """Return both cards, and the last move."""
        hand = jax.device_get(state)
        lines = [f"Player {player} holds {_RANKS[card]}." for player, card in enumerate(hand.cards)]
        if hand.last_move != _NONE:
            lines.append(f"Player {1 - hand.player} chose to {self.actions[hand.last_move]}.")
        return "\n".join([*lines, _next_line(hand)])


class LeducHand(NamedTuple):
    """The cards, and each round's betting: a check or none, and then some raises."""

    cards: Int[Array, "2"]
    public_card: Number
    player: Number
    checked: Int[Array, "2"]
    raises: Int[Array, "2"]
    over: Bool[Array, ""]


class LeducPoker(Environment):
    """Each player antes 1 and gets one of six cards: two jacks, two queens and two kings.

    There are two rounds, with at most two raises each, of 2 and then of 4. Between them a public
    card is turned up. A pair with it wins, or else the higher card. With nothing to call, `call`
    checks, and `fold` is illegal. With best play, the first player loses about 0.0856 a hand.
    """

    actions = ("fold", "call", "raise")
    features = Features(
        Feature("card", labels=_CARDS),
        Feature("public_card", labels=("none", *_CARDS)),
        Feature("player", 0, 1),
        *(Feature(f"round_{number}_checked", 0, 1) for number in (1, 2)),
        *(Feature(f"round_{number}_raises", 0, _MOST_RAISES) for number in (1, 2)),
        Feature("pair", 0, 1),
        Feature("pot", 2, 26),
        Feature("to_call", 0, max(_RAISE_SIZES)),
    )
    num_players = 2
    max_steps = 8
    stochastic = True
    hidden_information = True
    return_range = (-13.0, 13.0)

    def init(self, key: PRNGKeyArray) -> LeducHand:
        return _leduc_start(_deal(key, len(_CARDS)))

    def deals(self) -> tuple[LeducHand, Float[np.ndarray, " deals"]]:
        return _every_deal(_leduc_start, len(_CARDS))

    def transition(self, state: LeducHand, action: Number, key: Any) -> tuple[LeducHand, Rewards]:
        card = prng.pick(prng.bits(prng.as_key(key)), _in_deck(state))
        return _leduc_move(state, action, card)

    def outcomes(self, state: LeducHand, action: Number) -> Outcomes:
        cards, left = np.arange(len(_CARDS), dtype=np.int32), _in_deck(state)
        after, rewards = jax.vmap(_leduc_move, (None, None, 0))(state, action, cards)
        turned = after.public_card != state.public_card
        return after, rewards, jnp.float32(jnp.where(turned, left / left.sum(), cards == 0))

    def done(self, state: LeducHand) -> Bool[Array, ""]:
        return state.over

    def player(self, state: LeducHand) -> Number:
        return state.player

    def legal(self, state: LeducHand) -> Bool[Array, "3"]:
        raises = _this_round(state, state.raises)
        return jnp.stack([raises > 0, jnp.bool_(True), raises < _MOST_RAISES])

    def observe(self, state: LeducHand) -> Float[Array, " features"]:
        card, (stake, to_call) = _own_card(state), _stakes(state)
        seen = [card, state.public_card + 1, state.player, *state.checked, *state.raises]
        pair = card >> 1 == state.public_card >> 1
        return jnp.float32(jnp.stack([*seen, pair, 2 * stake - to_call, to_call]))

    def sample_world(self, observation: Float[Array, " features"], key: PRNGKeyArray) -> LeducHand:
        """Give the opponent any of the unseen cards, whatever they have bet."""
        seen = observation.astype(jnp.int32)
        card, public_card, player = seen[0], seen[1] - 1, seen[2]
        cards = _with_opponent(key, card, player, np.arange(len(_CARDS)) != public_card)
        return LeducHand(cards, public_card, player, seen[3:5], seen[5:7], jnp.bool_(False))

    def parse(self, position: str) -> LeducHand:
        """Read the players' cards, then any moves and the public card: `Ks/Jh/raise/call/Qs`."""
        if position.strip().lower() == notation.START:
            return super().parse(position)
        cards, moves = _read_cards(position, _CARDS, "Ks/Jh/raise/call/Qs/raise")
        state, rest = _leduc_start(cards), iter(moves)
        for move in rest:
            after, _ = _leduc_move(state, _read_move(self, state, move), jnp.int32(0))
            if after.public_card != state.public_card:
                left = [_CARDS[card] for card in np.flatnonzero(_in_deck(state))]
                if (name := next(rest, "").capitalize()) not in left:
                    raise InputError(
                        f"After the first round, give the public card: {', '.join(left)}."
                    )
                after = after._replace(public_card=jnp.int32(_CARDS.index(name)))
            state = after
        return state

    def draw(self, state: LeducHand) -> str:
        """Return all the cards, and the checks and raises of each round."""
        hand = jax.device_get(state)
        lines = [f"Player {player} holds {_CARDS[card]}." for player, card in enumerate(hand.cards)]
        for number in range(1 + int(hand.public_card != _NONE)):
            moves = ["check"] * int(hand.checked[number]) + ["raise"] * int(hand.raises[number])
            lines += [f"The public card is {_CARDS[hand.public_card]}."] * number
            lines.append(f"Round {number + 1}: {', '.join(moves) or 'no bets'}.")
        return "\n".join([*lines, _next_line(hand)])


def _kuhn_start(cards: Int[Any, "2"]) -> KuhnHand:
    return KuhnHand(jnp.int32(cards), jnp.int32(0), jnp.int32(_NONE), jnp.bool_(False))


def _leduc_start(cards: Int[Any, "2"]) -> LeducHand:
    none = jnp.zeros(2, jnp.int32)
    return LeducHand(jnp.int32(cards), jnp.int32(_NONE), jnp.int32(0), none, none, jnp.bool_(False))


@jax.jit
def _leduc_move(state: LeducHand, action: Number, card: Number) -> tuple[LeducHand, Rewards]:
    """Play a move. `card` becomes the public one, if the move ends the first round."""
    late = state.public_card != _NONE
    opening = _this_round(state, state.checked + state.raises) == 0
    called, folded = (action == _CALL) & ~opening, action == _FOLD
    after = LeducHand(
        cards=state.cards,
        public_card=jnp.where(called & ~late, card, state.public_card),
        player=jnp.where(called, 0, 1 - state.player),
        checked=state.checked + ((late == _TWO) & (action == _CALL) & opening),
        raises=state.raises + ((late == _TWO) & (action == _RAISE)),
        over=folded | (called & late),
    )
    ranks, (stake, to_call) = state.cards >> 1, _stakes(state)
    strength = jnp.where(ranks == state.public_card >> 1, len(_RANKS), ranks)
    showdown = jnp.sign(strength - strength[::-1]) * stake
    forfeit = jnp.where(state.player == _TWO, -1, 1) * (stake - to_call)
    return after, jnp.float32(jnp.where(folded, forfeit, after.over * showdown))


def _this_round(state: LeducHand, by_round: Any) -> Number:
    return jnp.where(state.public_card == _NONE, by_round[0], by_round[1])


def _stakes(state: LeducHand) -> tuple[Number, Number]:
    """Return the most that a player has put in, and how much less the mover has."""
    stake = 1 + state.raises[0] * _RAISE_SIZES[0] + state.raises[1] * _RAISE_SIZES[1]
    return stake, (_this_round(state, state.raises) > 0) * _this_round(state, _RAISE_SIZES)


def _in_deck(state: LeducHand) -> Bool[Array, "6"]:
    cards = jnp.arange(len(_CARDS))
    return (cards != state.cards[0]) & (cards != state.cards[1])


def _own_card(state: KuhnHand | LeducHand) -> Number:
    return jnp.where(state.player == 0, state.cards[0], state.cards[1])


def _deal(key: PRNGKeyArray, size: int) -> Int[Array, "2"]:
    key, deck = prng.as_key(key), np.ones(size, bool)
    return _with_opponent(key, prng.pick(prng.bits(key, 1), jnp.asarray(deck)), 0, deck)


def _with_opponent(
    key: PRNGKeyArray, card: Number, player: Number | int, deck: Bool[Any, " cards"]
) -> Int[Array, "2"]:
    """Return both players' cards: this one's, and another from the deck."""
    other = prng.pick(prng.bits(prng.as_key(key)), deck & (jnp.arange(len(deck)) != card))
    return jnp.where(player == _TWO, card, other)


def _every_deal(start: Any, size: int) -> tuple[State, Float[np.ndarray, " deals"]]:
    pairs = np.array(list(itertools.permutations(range(size), 2)))
    return jax.vmap(start)(pairs), np.full(len(pairs), 1 / len(pairs))


def _read_cards(
    position: str, deck: tuple[str, ...], example: str
) -> tuple[Int[np.ndarray, "2"], list[str]]:
    """Return the two cards that a position starts with, and its other words."""
    words = re.findall(r"[^/\s]+", position)
    names = [word.capitalize() for word in words[:2]]
    if len(set(names) & set(deck)) != 2:
        raise InputError(f"Start with two different cards of {', '.join(deck)}, as in {example}.")
    return np.array([deck.index(name) for name in names]), words[2:]


def _read_move(env: KuhnPoker | LeducPoker, state: State, name: str) -> Number:
    if name.lower() not in env.actions:
        raise InputError(f"{quote(name)} is not an action. {suggest(name, env.actions)}")
    action = env.actions.index(name.lower())
    if env.done(state) or not env.legal(state)[action]:
        raise InputError(f"{quote(name)} can't be played there. Correct or remove it.")
    return jnp.int32(action)


def _next_line(hand: KuhnHand | LeducHand) -> str:
    return "The hand is over." if hand.over else f"Player {hand.player} is to move."
