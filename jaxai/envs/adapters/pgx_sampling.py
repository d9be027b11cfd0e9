"""A pgx game with hidden information, and a user's function that fills it in.

pgx draws the players' ids at random, and its observations don't tell them. So the mover of a
sampled world may have another id than the true mover, and only the game knows which of its arrays
go by id. The sampled state is therefore left as it is, and keeps an offset from its ids to the
true ones. A true state's offset is 0.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxai.core import pytrees
from jaxai.core.environment import Rewards, State, one_state
from jaxai.core.errors import InputError, explaining_tracing_errors, quote
from jaxai.core.execution import prng
from jaxai.core.features import Feature, Features, Symmetry
from jaxai.envs.adapters.pgx_game import PgxGame

Sampler = Callable[[Float[Array, " features"], PRNGKeyArray], State]

# The offset goes in the step count's top byte, so that states stay of pgx's own type.
_COUNT_BITS = 24


class _Sampled(PgxGame):
    sampler: Sampler = dataclasses.field(kw_only=True)

    hidden_information = True

    @property
    def global_features(self) -> int:
        return len(self.features) - math.prod(self.observation_shape)

    @property
    def symmetries(self) -> tuple[Symmetry, ...]:
        return ()

    def transition(self, state: State, action: Int[Array, ""], key: Any) -> tuple[State, Rewards]:
        own, offset = _split(state)
        after, rewards = super().transition(own, action, key)
        ids = (jnp.arange(self.num_players) - offset) % self.num_players
        return _joined(after, offset), rewards[ids]

    def player(self, state: State) -> Int[Array, ""]:
        own, offset = _split(state)
        return (super().player(own) + offset) % self.num_players

    def observe(self, state: State) -> Float[Array, " features"]:
        return jnp.append(super().observe(_split(state)[0]), jnp.float32(self.player(state)))

    def sample_world(self, observation: Float[Array, " features"], key: PRNGKeyArray) -> State:
        if jnp.shape(observation) != (len(self.features),):
            raise InputError(
                f"The observation has the shape {jnp.shape(observation)}. Give env.observe(state), "
                f"which has {len(self.features)} features."
            )
        observation = jnp.asarray(observation, jnp.float32)
        world = explaining_tracing_errors(self.sampler)(observation[:-1], prng.as_key(key))
        world = _checked(self, world)
        world = world.replace(observation=self.game.observe(world))
        offset = (jnp.int32(observation[-1]) - super().player(world)) % self.num_players
        return _joined(world, offset)


def with_sampler(env: PgxGame, sampler: Sampler) -> PgxGame:
    """Return a game whose `sample_world` calls `sampler`, once its result has the right form."""
    try:
        inspect.signature(sampler).bind("observation", "key")
    except (TypeError, ValueError):
        raise InputError(
            f"sample_world must be a function of (observation, key), not {quote(sampler)}."
        ) from None
    fields = {field.name: getattr(env, field.name) for field in dataclasses.fields(env)}
    fields["features"] = Features(*env.features, Feature("player", 0, max(env.num_players - 1, 1)))
    if len(env.observation_shape) <= 1:
        fields["observation_shape"] = (len(fields["features"]),)
    sampled = _Sampled(**fields, sampler=sampler)
    seen = jax.ShapeDtypeStruct((len(sampled.features),), jnp.float32)
    jax.eval_shape(lambda *given: sampled.sample_world(*given), seen, jax.random.key(0))
    return sampled


def _split(state: State) -> tuple[State, Int[Array, ""]]:
    offset = state._step_count >> _COUNT_BITS
    return _joined(state, -offset), offset


def _joined(state: State, offset: Int[Array, ""]) -> State:
    return state.replace(_step_count=state._step_count + (offset << _COUNT_BITS))


def _checked(env: PgxGame, world: Any) -> State:
    """Return a sampled state, unless it differs in form from the game's own."""
    model = one_state(env)
    if type(world) is not type(model):
        kind = type(world)
        found = "an array" if isinstance(world, jax.Array) else f"{kind.__module__}.{kind.__name__}"
        raise InputError(
            f"sample_world must return a state of {env.name}, not {found}. Start from "
            "game.init(key), and set its fields with `replace`."
        )
    # The observation is computed again, so the function needn't set it.
    world = pytrees.strongly_typed(world.replace(observation=jnp.zeros_like(model.observation)))
    for name in (field.name for field in dataclasses.fields(model)):
        given, wanted = getattr(world, name), getattr(model, name)
        if not pytrees.same_structure(given, wanted) or _form(given) != _form(wanted):
            raise InputError(
                f"sample_world gives `{name}` as {_form(given)}, where {env.name} has "
                f"{_form(wanted)}. Give it the type and shape that game.init(key) does."
            )
    return world


def _form(part: Any) -> str:
    def text(leaf: Any) -> str:
        return f"{leaf.dtype}{list(leaf.shape)}" if hasattr(leaf, "dtype") else quote(leaf)

    return str(jax.tree.map(text, part)).replace("'", "")
