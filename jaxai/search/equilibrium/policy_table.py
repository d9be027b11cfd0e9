"""An agent that looks up the probabilities of its moves."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxai.core import pytrees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.errors import InputError
from jaxai.core.execution import loops, prng
from jaxai.core.traces.reasons import Labelled, Reasons
from jaxai.search.hashes import state_hash

_ROUNDING = 1e-5


class PolicyTable(Agent):
    """Each move's probability at each information state, from `cfr` or `best_response`.

    It plays either seat. At an information state that it lacks, it plays at random. For a policy
    of your own over the same rows, call `replace(probabilities=...)`.

    Attributes:
        players: Who moves at each information state.
        observations: What they see there.
        legal: Which actions they have.
        probabilities: How often they play each.
        features: The names of the game's features.
        actions: The names of its actions.

    Internal, and free to change:
        fingerprints: Two hashes of each information state. The rows are sorted by them.
    """

    players: Int[Array, " states"]
    observations: Float[Array, "states features"]
    legal: Bool[Array, "states actions"]
    probabilities: Float[Array, "states actions"]
    features: tuple[str, ...]
    actions: tuple[str, ...]
    fingerprints: UInt32[Array, "states 2"]

    _needs_whole_game = True

    def __post_init__(self) -> None:
        if pytrees.is_traced(self.probabilities):
            return
        given, legal = np.asarray(self.probabilities, np.float32), np.asarray(self.legal)
        if given.shape != legal.shape:
            raise InputError(f"probabilities has the shape {given.shape}. Give {legal.shape}.")
        good = (given >= 0).all(-1) & np.isclose((given * legal).sum(-1), 1, atol=1e-4)
        if not (good := good & ~(given * ~legal).any(-1)).all():
            raise InputError(
                f"Row {good.argmin()} of probabilities must be at least 0, sum to 1, and be 0 for "
                "each illegal action."
            )
        vars(self)["probabilities"] = jnp.asarray(given)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        """Refuse a game with other features or actions. There is no memory."""
        if (self.features, self.actions) != (env.features.names, tuple(env.actions)):
            raise InputError(f"This policy table isn't for {env.name}. Run search.cfr on it.")
        return ()

    def policy(self, view: View) -> Float[Array, " actions"]:
        """Return each action's probability for one view. It doesn't read `view.state`."""
        row = self._row(view)
        found = jnp.where(view.legal & (row >= 0), jnp.asarray(self.probabilities)[row], 0.0)
        weights = jnp.where((found > 0).any(), jnp.where(found > 0, found, 0.0), view.legal)
        return weights / jnp.where(weights.any(), weights.sum(), 1)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        """Draw an action from `policy`."""
        noise = prng.gumbel(prng.as_key(key), len(self.actions))
        return (jnp.log(self.policy(view)) + noise).argmax().astype(jnp.int32), memory

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        """Return each action's probability."""
        return {"probability": Labelled(self.policy(view), self.actions)}

    def _row(self, view: View) -> Int[Array, ""]:
        wanted = _fingerprints(view.player, view.observation, view.legal)
        row, table = jnp.int32(0), jnp.asarray(self.fingerprints)
        for level in reversed(range((len(table) - 1).bit_length())):
            further = jnp.minimum(row + (1 << level), len(table) - 1)
            high, low = table[further]
            passed = (high > wanted[0]) | ((high == wanted[0]) & (low > wanted[1]))
            row = jnp.where(passed, row, further)

        def nearest() -> Array:
            gaps = abs(self.observations - view.observation) / (1 + abs(self.observations))
            alike = (self.players == view.player) & (self.legal == view.legal).all(1)
            distances = jnp.where(alike, gaps.max(1, initial=0), jnp.inf)
            return jnp.int32(jnp.where(distances.min() <= _ROUNDING, distances.argmin(), -1))

        # Another program, or another device, may round a feature differently.
        found = (table[row] == wanted).all()
        return loops.when(~found & view.to_move, nearest, jnp.where(found, row, -1))


def _fingerprints(player: Array, observation: Array, legal: Array) -> UInt32[Array, "2"]:
    seen = (jnp.int32(player), jnp.float32(observation), jnp.bool_(legal))
    return jnp.stack([state_hash(seen, salt) for salt in range(2)])


_each_fingerprint = jax.jit(jax.vmap(_fingerprints))


def table_of(
    env: Environment,
    players: Int[np.ndarray, " states"],
    observations: Float[np.ndarray, "states features"],
    legal: Bool[np.ndarray, "states actions"],
    probabilities: Float[np.ndarray, "states actions"],
) -> PolicyTable:
    """Return the agent that plays some probabilities at a game's information states."""
    words = np.asarray(_each_fingerprint(players, observations, legal))
    order = np.lexsort(words.T[::-1])
    return PolicyTable(
        players=jnp.asarray(players[order].astype(np.int32)),
        observations=jnp.asarray(observations[order]),
        legal=jnp.asarray(legal[order]),
        probabilities=jnp.asarray(probabilities[order].astype(np.float32)),
        features=env.features.names,
        actions=tuple(map(str, env.actions)),
        fingerprints=jnp.asarray(words[order]),
    )
