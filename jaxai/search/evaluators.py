"""Ways to judge a new leaf: by playing the game out, or by a function such as a network."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from jaxai.core import episode
from jaxai.core.agent import Agent, RandomAgent
from jaxai.core.component import Component
from jaxai.core.environment import Environment, State, has_open_loop
from jaxai.core.errors import InputError, require_count
from jaxai.core.execution import loops, prng
from jaxai.core.features import Features
from jaxai.core.libraries import calls
from jaxai.search.faults import Faults

Priors = Float[Array, " actions"] | None
Returns = Float[Array, " players"]
Played = Bool[Array, "players actions"]  # which moves each has made
PriorsAndValue = Callable[[State], tuple[Priors, ArrayLike]]


class Evaluator(Component, abc.ABC):
    """Judges a leaf. Subclass it if a plain function of the state is not enough."""

    @abc.abstractmethod
    def evaluate(
        self, env: Environment, key: PRNGKeyArray, state: State, discount: ArrayLike
    ) -> tuple[Priors, ArrayLike]:
        """Return priors over the actions, or None, and the return to expect from `state` on.

        Priors are probabilities, not logits, and the search rescales them over the legal actions.
        The return has an entry for each player. With one player, or two in a zero-sum game, it may
        be one number, for the player to move. What it returns for a finished state is ignored.
        """


class Rollouts(Evaluator):
    """Play the game out with a default policy, and take the discounted return.

    Attributes:
        agent: Who plays, for every player. By default, random moves.
        count: How many games to average.
        max_steps: Where to cut a game off. By default, `env.max_steps` moves from the leaf.
    """

    agent: Agent = RandomAgent()
    count: int = 1
    max_steps: int | None = None

    def __post_init__(self) -> None:
        require_count("count", self.count, 1)
        if self.max_steps is not None:
            require_count("max_steps", self.max_steps, 0)

    def evaluate(
        self, env: Environment, key: PRNGKeyArray, state: State, discount: ArrayLike
    ) -> tuple[Priors, Returns]:
        """Return no priors, and each player's mean return."""
        if self.count == 1:
            return None, self._play(env, key, state, discount)

        def add_game(index: Array, total: Returns) -> Returns:
            return total + self._play(env, prng.subkey(key, index), state, discount)

        total = lax.fori_loop(0, self.count, add_game, jnp.zeros(env.num_players, jnp.float32))
        return None, total / self.count

    def _play(
        self, env: Environment, key: PRNGKeyArray, state: State, discount: ArrayLike
    ) -> Returns:
        return play_out(self, env, key, state, discount, None)[0]


def play_out(
    rollouts: Rollouts,
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    discount: ArrayLike,
    played: Played | None,
) -> tuple[Returns, Played | None]:
    """Play one game. Return its returns, and if `played` is given, that with its moves too."""
    max_steps = env.max_steps if rollouts.max_steps is None else rollouts.max_steps
    has_named_turns = not (env.simultaneous or isinstance(env.actions, Features))
    if type(rollouts.agent) is RandomAgent and has_named_turns:
        return _play_at_random(env, key, state, discount, max_steps, played)
    seats = episode.seat(env, rollouts.agent)

    def move(now: tuple[episode.Progress, Any]) -> tuple[episode.Progress, Any]:
        progress, step = episode.advance(env, key, seats, now[0], discount)
        return progress, now[1] if played is None else with_move(now[1], step.player, step.action)

    end, played = loops.repeat_each(
        move,
        lambda now: ~env.done(now[0].state) & (now[0].length < max_steps),
        (episode.begin(env, key, seats, state), played),
    )
    return end.returns, played


def with_move(played: Played, player: ArrayLike, action: ArrayLike) -> Played:
    """Note one more move. That of a negative player is left out."""
    players, actions = map(np.arange, played.shape)
    return played | ((players == player)[:, None] & (actions == action))


class _Playout(NamedTuple):
    state: State
    playing: Array
    returns: tuple[Array, ...]  # an array each: under `vmap`, a short last axis rules out SIMD
    length: Array
    weight: Array
    drawn: Array  # for the next move
    played: Played | None


def _play_at_random(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    discount: ArrayLike,
    max_steps: int,
    played: Played | None,
) -> tuple[Returns, Played | None]:
    """The hottest loop of UCT, so it makes no views or needless keys, and has no moves to check."""

    # What is drawn a turn ahead isn't worked out again for each use of it. That pays for the whole
    # move, unless chance makes the state that it depends on costly.
    def draw(state: State, number: ArrayLike) -> Array:
        bits = prng.bits(key, number)
        return bits if env.stochastic else jnp.int32(env.random_action(state, bits))

    def move(now: _Playout) -> _Playout:
        luck = prng.subkey(key, now.length) if env.stochastic else None
        action = env.random_action(now.state, now.drawn) if env.stochastic else now.drawn
        after, rewards = env.transition(now.state, action, luck)
        paid = now.weight * jnp.asarray(rewards, jnp.float32)
        paid = jnp.where(now.playing, paid, 0.0)
        returns = tuple(total + paid[player] for player, total in enumerate(now.returns))
        playing = now.playing & ~env.done(after) & (now.length + 1 < max_steps)
        drawn = draw(after, now.length + 1)
        if (played := now.played) is not None:
            played = with_move(played, jnp.where(now.playing, env.player(now.state), -1), action)
        weight = now.weight * discount
        return _Playout(after, playing, returns, now.length + 1, weight, drawn, played)

    nothing, playing = (jnp.float32(0),) * env.num_players, ~env.done(state) & (max_steps > 0)
    start = _Playout(state, playing, nothing, jnp.int32(0), jnp.float32(1), draw(state, 0), played)
    # Under `vmap`, a finished game plays on unpaid, which is cheaper than holding it still. Only a
    # rule with an open-ended loop could be harmed by the meaningless states that follow.
    repeat = loops.repeat_each if has_open_loop(env) else loops.repeat
    end = repeat(move, lambda now: now.playing, start)
    return jnp.stack(end.returns), end.played


def ask(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    evaluator: Evaluator | PriorsAndValue,
    discount: ArrayLike,
) -> tuple[Priors, ArrayLike]:
    """Return an evaluator's answer as it is."""
    if isinstance(evaluator, Evaluator):
        answer = evaluator.evaluate(env, key, state, discount)
    else:
        answer = calls.call(evaluator, state)
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise InputError("An evaluator must return (priors, value). The priors may be None.")
    return answer


def evaluate(
    env: Environment,
    key: PRNGKeyArray,
    state: State,
    evaluator: Evaluator | PriorsAndValue,
    discount: ArrayLike,
) -> tuple[Priors, Returns, Faults]:
    """Ask an evaluator. Return priors that sum to 1, a return each, and what was unusable."""
    priors, value = ask(env, key, state, evaluator, discount)
    returns = jnp.where(env.done(state), 0.0, per_player(env, state, value))
    faults = Faults.none()._replace(values=~jnp.isfinite(returns).all())
    if priors is None:
        return None, returns, faults
    legal, priors = env.legal(state), _per_action(env, priors)
    unusable = legal & ~env.done(state) & ~((priors >= 0) & (priors < jnp.inf))
    # Other actions may be legal in another world that looks the same.
    priors = rescaled(priors, legal | env.hidden_information)
    return priors, returns, faults._replace(priors=unusable.any())


def per_player(env: Environment, state: State, value: ArrayLike) -> Returns:
    """Return an evaluator's value with an entry for each player."""
    value = jnp.asarray(value, jnp.float32)
    if value.shape == (env.num_players,):
        return value
    if value.shape == () and env.num_players <= 2:
        return jnp.where(jnp.arange(env.num_players) == env.player(state), value, -value)
    alone = ", or be one number for the player to move" if env.num_players <= 2 else ""
    raise InputError(
        f"The evaluator's value has the shape {value.shape}. It must have an entry for each of "
        f"{env.num_players} players{alone}."
    )


def _per_action(env: Environment, priors: ArrayLike) -> Float[Array, " actions"]:
    priors = jnp.asarray(priors, jnp.float32)
    if priors.shape != (len(env.actions),):
        raise InputError(
            f"The evaluator's priors have the shape {priors.shape}. They must have an entry for "
            f"each of {len(env.actions)} actions."
        )
    return priors


def rescaled(priors: Float[Array, " actions"], legal: Array) -> Float[Array, " actions"]:
    """Return priors that sum to 1 over the legal actions, and are uniform if none has weight."""
    weights = jnp.where(legal & (priors > 0), priors, 0.0)
    weights = jnp.where(weights.any(), weights, legal)
    return weights / jnp.maximum(weights.sum(), jnp.finfo(jnp.float32).tiny)
