"""pgx's games as environments."""

from typing import Any

import jax
import numpy as np

from jaxai.core.environment import Environment, State, draws_on_key
from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.features import Features
from jaxai.envs.adapters.pgx_chess import PgxChess
from jaxai.envs.adapters.pgx_game import PgxGame
from jaxai.envs.adapters.pgx_go import PgxGo
from jaxai.envs.adapters.pgx_sampling import Sampler, with_sampler


def from_pgx(
    game: Any, *, max_steps: int = 10_000, sample_world: Sampler | None = None
) -> Environment:
    """Wrap a game from `pgx.make`.

    States are pgx's own, and players are its ids, so player 0 need not move first. Actions are
    named by their index from 0, and features by their place in the observation, as in `x_0_3_1`.
    The observation keeps its shape for a network, and the stone games declare their symmetries.
    Chess and Go also read and print moves as players write them, as in `e2e4` and `D4`.

    Args:
        game: A pgx environment.
        max_steps: Where an episode is cut off.
        sample_world: Lets planners search a game with hidden information. It takes pgx's
            observation, as a vector of floats, and a key. It returns a random pgx state in which
            the player to move, with any id, would see that. The game then has a last feature,
            `player`, by which a sampled world's rewards go to the right players.
    """
    if not all(hasattr(game, name) for name in ("id", "init", "step", "observe", "num_players")):
        raise InputError(f'Expected a game such as pgx.make("othello"), not {quote(game)}.')
    require_count("max_steps", max_steps, 1)
    state = jax.eval_shape(game.init, jax.random.key(0))
    places = np.ndindex(state.observation.shape)
    env = _kind(game, state)(
        game=game,
        actions=tuple(map(str, range(len(state.legal_action_mask)))),
        features=Features(*("_".join(["x", *map(str, place)]) for place in places)),
        max_steps=max_steps,
        stochastic=False,
        observation_shape=state.observation.shape,
    )
    env = env.replace(stochastic=draws_on_key(env))
    return env if sample_world is None else with_sampler(env, sample_world)


def _kind(game: Any, state: State) -> type[PgxGame]:
    layout = (game.id, state.observation.shape, len(state.legal_action_mask))
    return next((kind for kind in (PgxChess, PgxGo) if kind.fits(*layout)), PgxGame)
