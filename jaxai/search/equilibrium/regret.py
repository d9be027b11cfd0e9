"""CFR+, counterfactual regret minimization with regret matching+ (Tammelin, 2014).

It runs on the sequence form, so an iteration is a few sparse products and never visits a history.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxai.core import pytrees
from jaxai.core.environment import Environment
from jaxai.core.errors import require_count
from jaxai.core.execution import devices
from jaxai.search.equilibrium.listing import MAX_HISTORIES, game_tree
from jaxai.search.equilibrium.policy_table import PolicyTable, table_of
from jaxai.search.equilibrium.sequence_form import SequenceForm
from jaxai.search.equilibrium.sparse import Sparse, sparse

MOST_ITERATIONS = 10**9

BySequence = Float[Array, " sequences"]

_ITERATIONS_AT_ONCE = 1024  # whose plans are summed in float32, and then added up in float64
_PATH_ENTRY_BYTES = 64


class _Seat(NamedTuple):
    """One player's sequences, numbered apart. The empty one has an information state to itself."""

    payoffs: Sparse  # of each sequence, against each of the opponent's
    paths: Int[Array, "depth sequences"]  # each sequence, then its prefixes, then the empty one
    below: Sparse  # adds each entry of `paths` to the sequence that it names
    siblings: Sparse  # sums over each information state's actions
    states: Int[Array, " sequences"]
    uniform: BySequence


class _Strategy(NamedTuple):
    """One player's regrets, and what follows from them."""

    regrets: BySequence
    policy: BySequence  # the probability of each sequence's last action
    reach: Float[Array, "depth sequences"]  # and of all its actions after each entry of `paths`
    total: BySequence  # the weighted sum of the realization plans so far

    @property
    def plan(self) -> BySequence:
        return self.reach[-1]


def cfr(env: Environment, iterations: int, *, max_histories: int = MAX_HISTORIES) -> PolicyTable:
    """Run CFR+, and return the average policy, which tends to a Nash equilibrium.

    The players are updated in turn, and iteration t has the weight t in the average. The game is
    listed on the host, so this function can't be traced, though its result can.

    Args:
        env: A zero-sum game for two with perfect recall, as for `exploitability`.
        iterations: How often each player is updated. With 0, the table plays uniformly.
        max_histories: A game that has more is refused.

    >>> from jaxai import envs, search
    >>> game = envs.make("kuhn_poker")
    >>> search.exploitability(game, cfr(game, 1000)) < 0.001
    True
    """
    require_count("iterations", iterations, 0, MOST_ITERATIONS)
    form = game_tree(env, max_histories, "CFR").form
    owners = np.concatenate([[-1], form.players.repeat(form.legal.sum(1))])
    own = [np.flatnonzero(owners != 1 - player) for player in range(2)]
    seats = jax.device_put([_seat(form, player, own) for player in range(2)])
    regrets, total = [np.zeros(len(one), np.float32) for one in own], np.zeros(form.size)
    for start in range(0, iterations, _ITERATIONS_AT_ONCE):
        count = min(_ITERATIONS_AT_ONCE, iterations - start)
        regrets, sums = jax.device_get(_iterate(seats, regrets, np.float32(start), np.int32(count)))
        for sequences, found in zip(own, sums, strict=True):
            total[sequences] += found
    return table_of(env, *form[:3], form.normalised(total[form.sequences] * form.legal))


def _match(seat: _Seat, regrets: BySequence, total: BySequence) -> _Strategy:
    """Play each action in proportion to its regret."""
    sums = pytrees.take(seat.siblings.times(regrets), seat.states)
    policy = jnp.where(sums > 0, regrets / sums, seat.uniform)
    products = lax.associative_scan(jnp.multiply, pytrees.take(policy, seat.paths[:-1]))
    return _Strategy(
        regrets, policy, jnp.concatenate([jnp.ones_like(policy)[None], products]), total
    )


def _update(seat: _Seat, own: _Strategy, rival: _Strategy, weight: Array) -> _Strategy:
    """Add one player's regrets against the other's present policy."""
    gains = seat.payoffs.times(rival.plan)
    counterfactual = seat.below.times((own.reach * gains).ravel())
    expected = pytrees.take(seat.siblings.times(own.policy * counterfactual), seat.states)
    regrets = jnp.maximum(own.regrets + (counterfactual - expected), 0)
    return _match(seat, regrets, own.total + weight * own.plan)


@jax.jit
def _iterate(
    seats: list[_Seat], regrets: list[BySequence], done: Array, count: Array
) -> tuple[list[BySequence], list[BySequence]]:
    """Return the regrets after some more iterations, and the weighted sums of their plans."""

    def iteration(number: Array, now: list[_Strategy]) -> list[_Strategy]:
        first = _update(seats[0], now[0], now[1], done + number + 1)
        return [first, _update(seats[1], now[1], first, done + number + 1)]

    start = [_match(s, r, jnp.zeros_like(r)) for s, r in zip(seats, regrets, strict=True)]
    end = lax.fori_loop(0, count, iteration, start)
    return [one.regrets for one in end], [one.total for one in end]


def _seat(form: SequenceForm, player: int, own: list[np.ndarray]) -> _Seat:
    """Return a player's part of a game. `own` has each player's sequences in the whole game."""
    size, mine = len(own[player]), form.players == player
    widths, depth = np.append(1, form.legal[mine].sum(1)), int(form.depths[mine].max(initial=0)) + 2
    devices.require_memory(depth * size * _PATH_ENTRY_BYTES, "CFR's tables", "Shorten the game")
    states = np.arange(len(widths), dtype=np.int32).repeat(widths)
    parents = np.append(0, np.searchsorted(own[player], form.parents[mine]))[states]
    paths = np.tile(np.arange(size, dtype=np.int32), (depth, 1))
    for level in range(1, depth):
        paths[level] = parents[paths[level - 1]]
    rows, columns = (np.searchsorted(own[n], form.pairs[n]) for n in (player, 1 - player))
    # Regret matching ignores the payoffs' scale, and float32 is safest near 1.
    payoffs = (1 - 2 * player) * form.payoffs / (abs(form.payoffs).max() or 1)
    entries = np.flatnonzero(paths)
    return _Seat(
        payoffs=sparse(rows, columns, payoffs, size),
        paths=paths,  # type: ignore[arg-type]
        below=sparse(paths.ravel()[entries], entries, 1.0, size),
        siblings=sparse(states, np.arange(size), 1.0, len(widths)),
        states=states,  # type: ignore[arg-type]
        uniform=(1 / widths[states]).astype(np.float32),
    )
