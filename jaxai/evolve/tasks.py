"""What a population is scored on: play in an environment, or a function."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.agent import Agent
from jaxai.core.component import Component
from jaxai.core.environment import Environment, one_state, require_environment
from jaxai.core.episode import alternating
from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.execution import prng, rounds
from jaxai.core.execution.batches import spread
from jaxai.core.libraries.held import released
from jaxai.evolve.episodes import Table, play_together

MOST_EPISODES = 1_000_000


class Scores(NamedTuple):
    """What came of a population's trials, for each member and episode.

    Attributes:
        returns: The return, or the objective's value.
        measures: Other numbers by name: `steps`, `illegal_moves` and the environment's own.
    """

    returns: Float[Array, "members episodes"]
    measures: dict[str, Float[Array, "members episodes"]]

    @property
    def fitness(self) -> Float[Array, " members"]:
        """Each member's mean return."""
        return self.returns.mean(1)


class Task(Component, abc.ABC):
    """What `Play` and `Objective` share. Both have the fields that are named here."""

    def __post_init__(self) -> None:
        for name, least in (("episodes", 1), ("validation_episodes", 0), ("test_episodes", 1)):
            require_count(name, getattr(self, name), least, MOST_EPISODES)

    def evaluate(self, key: PRNGKeyArray, population: PyTree) -> Scores:
        """Score a population on all devices. All members get the same random numbers."""
        sizes = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(population)}
        if len(sizes) != 1 or sizes & {(), (0,)}:
            raise InputError(
                "A population has one leading axis on every leaf. Get one from a strategy's `ask`, "
                "or with jax.vmap."
            )
        return _evaluate(*pytrees.strongly_typed((self, prng.as_key(key), population)))

    def rank(self, key: PRNGKeyArray, population: PyTree) -> Scores:
        """Score a generation."""
        return self.trial(prng.item_keys(key, self.episodes), population)  # type: ignore[attr-defined]

    @abc.abstractmethod
    def trial(self, keys: PRNGKeyArray, members: PyTree) -> Scores:
        """Score each member on its own, once for each key."""


@jax.jit
def _evaluate(task: Task, key: PRNGKeyArray, population: PyTree) -> Scores:
    return task.rank(key, population)


class Play(Task):
    """Fitness is the mean return in an environment. Finished episodes cost nothing more.

    With several players and no opponent, a member plays every seat and gets their mean return.
    What `env.measure` gives for the final states is recorded too.

    Attributes:
        env: The game.
        episodes: How many each member plays in a generation. They change from one to the next.
        opponent: Who to play against. Each episode is then played once from each side.
        shared_world: Whether the members are the players of one world, as many as it has.
        max_steps: Where to cut an episode off. By default, `env.max_steps`.
        validation_episodes: How many fixed episodes decide whether a generation's best becomes
            the champion. With 0 its fitness is trusted, as suits a game with no luck.
        test_episodes: On how many fresh ones the champion is scored at the end.
    """

    env: Environment
    episodes: int = 1
    opponent: Agent | None = None
    shared_world: bool = False
    max_steps: int | None = None
    validation_episodes: int = 16
    test_episodes: int = 128

    def __post_init__(self) -> None:
        require_environment(self.env)
        super().__post_init__()
        if self.max_steps is not None:
            require_count("max_steps", self.max_steps, 1, 2**31 - 1)
        if self.opponent is not None and not isinstance(self.opponent, Agent):
            raise InputError(f"The opponent must be an agent, not {quote(self.opponent)}.")
        if (self.shared_world or self.opponent is not None) and self.env.num_players == 1:
            wish = "shared_world" if self.shared_world else "the opponent"
            raise InputError(f"{self.env.name} has one player. Remove {wish}.")
        if self.shared_world and self.opponent is not None:
            raise InputError("In a shared world the members take every seat. Remove the opponent.")

    def rank(self, key: PRNGKeyArray, population: PyTree) -> Scores:
        if not self.shared_world:
            return super().rank(key, population)
        _require_agent(population)
        if (size := len(jax.tree.leaves(population)[0])) != self.env.num_players:
            raise InputError(
                f"{self.env.name} has {self.env.num_players} players, but the population that "
                f"shares it has {size} members. Make the two equal."
            )
        keys = prng.item_keys(key, self.episodes)
        ending = play_together(self.tables()[0], keys, population)
        shared = {"steps": ending.length.astype(jnp.float32)} | ending.measures
        measures = {n: jnp.broadcast_to(v, (size, len(keys))) for n, v in shared.items()}
        illegal = ending.illegal_moves.T.astype(jnp.float32)
        return Scores(ending.returns.T, measures | {"illegal_moves": illegal})

    def trial(self, keys: PRNGKeyArray, members: PyTree) -> Scores:
        _require_agent(members)

        def side(table: Table) -> Scores:
            ending = rounds.run_all(table, keys, members, one_state(self.env))
            own = np.array(table.own)
            counts = {
                "steps": ending.length,
                "illegal_moves": ending.illegal_moves.sum(2, where=own),
            }
            measures = {name: count.astype(jnp.float32) for name, count in counts.items()}
            return Scores(ending.returns.mean(2, where=own), measures | ending.measures)

        return jax.tree.map(lambda *sides: sum(sides) / len(sides), *map(side, self.tables()))

    def tables(self) -> list[Table]:
        """Return the seatings. With more than two players, the two sides take alternate seats."""
        limit = self.max_steps or self.env.max_steps
        sides = [(True, True)] if self.opponent is None else [(True, False), (False, True)]
        seatings = [tuple(alternating(self.env, *side)) for side in sides]
        return [Table(self.env, own, self.opponent, limit) for own in seatings]


class Objective(Task):
    """Fitness is the mean of a noisy function, `function(params, key)`.

    `run` also takes a plain `function(params)`. The other fields are as in `Play`.
    """

    function: Callable[[PyTree, PRNGKeyArray], Any]
    episodes: int = 1
    validation_episodes: int = 16
    test_episodes: int = 128

    def trial(self, keys: PRNGKeyArray, members: PyTree) -> Scores:
        return Scores(spread(_values, (None, None, 0))(self, keys, members), {})


class _WithoutKey(Component):
    function: Callable[[PyTree], Any]

    def __call__(self, params: PyTree, key: PRNGKeyArray) -> Any:
        return self.function(params)


def as_task(task: Any) -> Any:
    """Return a task, given one, an environment or a function with no luck in it."""
    if isinstance(task, Task):
        return task
    if isinstance(task, Environment):
        return Play(task)
    if callable(task) and not isinstance(task, type):
        return Objective(_WithoutKey(task), validation_episodes=0, test_episodes=1)
    raise InputError(
        f"Expected an environment, evolve.Play(env), or a function to maximise, not {quote(task)}."
    )


def _values(task: Objective, keys: PRNGKeyArray, params: PyTree) -> Float[Array, " episodes"]:
    values = jnp.asarray(
        jax.vmap(lambda key: task.function(released(params), key))(keys), jnp.float32
    )
    if values.shape != keys.shape:
        raise InputError(f"The objective must return one number, not the shape {values.shape[1:]}.")
    return values


def _require_agent(population: PyTree) -> None:
    if not isinstance(population, Agent):
        raise InputError(
            f"Only an agent can play, and this is a {type(population).__name__}. Make a network "
            "into one with networks.policy(env, key)."
        )
