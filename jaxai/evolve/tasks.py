"""What a population is scored on: play in an environment, or a function."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.agent import Agent
from jaxai.core.component import Component
from jaxai.core.environment import (
    Environment,
    State,
    is_result_name,
    measures_of,
    one_state,
    require_environment,
)
from jaxai.core.episode import alternating
from jaxai.core.errors import (
    InputError,
    explaining_tracing_errors,
    quote,
    require_count,
    require_known,
)
from jaxai.core.execution import prng
from jaxai.core.execution.batches import spread
from jaxai.core.external.environment import ExternalEnvironment
from jaxai.core.libraries.held import released
from jaxai.core.roles import seating
from jaxai.core.roles.role import roles_of
from jaxai.evolve.episodes import Table, play_together

MOST_EPISODES = 1_000_000
FITNESS = "fitness"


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

    def means(self, names: Sequence[str]) -> Float[Array, "members names"]:
        """Return each member's mean of some measures. One may be `fitness`."""
        known = self.measures | {FITNESS: self.returns}
        require_known("The task has no measure", known, *names)
        return jnp.stack([known[name].mean(1) for name in names], axis=1)


class Task(Component, abc.ABC):
    """What `Play` and `Objective` share. Both have the fields that are named here."""

    def __post_init__(self) -> None:
        for name, least in (("episodes", 1), ("validation_episodes", 0), ("test_episodes", 1)):
            require_count(name, getattr(self, name), least, MOST_EPISODES)

    @property
    def is_external(self) -> bool:
        """Whether it runs outside JAX, so that a generation can't be one compiled call."""
        return isinstance(getattr(self, "env", None), ExternalEnvironment)

    def evaluate(self, key: PRNGKeyArray, population: PyTree) -> Scores:
        """Score a population on all devices. All members get the same random numbers."""
        sizes = {np.shape(leaf)[:1] for leaf in jax.tree.leaves(population)}
        if len(sizes) != 1 or sizes & {(), (0,)}:
            raise InputError(
                "A population has one leading axis on every leaf. Get one from a strategy's `ask`, "
                "or with jax.vmap."
            )
        evaluate = type(self).rank if self.is_external else _evaluate
        return evaluate(*pytrees.strongly_typed((self, prng.as_key(key), population)))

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
        opponent: Who to play against. Each episode is then played once from each side, unless
            there is a `role`. With one, it may be a dict with an agent for each other role.
        shared_world: Whether the members are the players of one world, as many as it has.
        max_steps: Where to cut an episode off. By default, `env.max_steps`.
        validation_episodes: How many fixed episodes decide whether a generation's best becomes
            the champion. With 0 its fitness is trusted, as suits a game with no luck.
        test_episodes: On how many fresh ones the champion is scored at the end.
        role: In a game with roles, the one whose seats a member takes.
        measure: A function of a member and an episode's final state, which gives more numbers by
            name, to record or to use as descriptors or objectives.
    """

    env: Environment
    episodes: int = 1
    opponent: Agent | Mapping[str, Agent] | None = None
    shared_world: bool = False
    max_steps: int | None = None
    validation_episodes: int = 16
    test_episodes: int = 128
    role: str | None = dataclasses.field(default=None, kw_only=True)
    measure: Callable[[Any, State], Mapping[str, Any]] | None = dataclasses.field(
        default=None, kw_only=True
    )

    def __post_init__(self) -> None:
        require_environment(self.env)
        super().__post_init__()
        if self.max_steps is not None:
            require_count("max_steps", self.max_steps, 1, 2**31 - 1)
        by_role = self.opponent if isinstance(self.opponent, Mapping) else {"": self.opponent}
        for rival in by_role.values() if self.opponent is not None else ():
            if not isinstance(rival, Agent):
                raise InputError(f"The opponent must be an agent, not {quote(rival)}.")
        if self.shared_world and roles_of(self.env):
            raise InputError(f"The seats of {self.env.name} have roles. Remove shared_world.")
        if self.shared_world and self.measure:
            raise InputError("In a shared world, all members end in one state. Remove `measure`.")
        seating.require_role(self.env, self.role, self.opponent)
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
            ending = table.play_all(keys, members)
            own = np.array(table.own)
            counts = {
                "steps": ending.length,
                "illegal_moves": ending.illegal_moves.sum(2, where=own),
            }
            measures = {name: count.astype(jnp.float32) for name, count in counts.items()}
            measures |= ending.measures
            if self.measure:
                more = jax.vmap(jax.vmap(self._measured, (None, 0)))(members, ending.state)
                measures = _joined(measures, more)
            return Scores(ending.returns.mean(2, where=own), measures)

        return jax.tree.map(lambda *sides: sum(sides) / len(sides), *map(side, self.tables()))

    def measure_names(self, member: Agent) -> list[str]:
        """Return the names of the scores that a member would get."""
        state = one_state(self.env)
        known = dict.fromkeys(["steps", "illegal_moves"], jnp.float32(0))
        known |= jax.eval_shape(measures_of, self.env, state)
        more = jax.eval_shape(self._measured, member, state) if self.measure else {}
        return [FITNESS, *_joined(known, more)]

    def _measured(self, member: Agent, state: State) -> dict[str, Float[Array, ""]]:
        assert self.measure is not None
        return _numbers(
            "`measure`", explaining_tracing_errors(self.measure)(released(member), state)
        )

    def tables(self) -> list[Table]:
        """Return the seatings. With more than two players, the two sides take alternate seats."""
        limit = self.max_steps or self.env.max_steps
        sides = [(True, True)] if self.opponent is None else [(True, False), (False, True)]
        seatings = [tuple(alternating(self.env, *side)) for side in sides]
        if self.role is not None:
            seats = roles_of(self.env)[self.role].seats
            seatings = [tuple(seat in seats for seat in range(self.env.num_players))]
        keeps_state = self.measure is not None
        return [Table(self.env, own, self.opponent, limit, keeps_state) for own in seatings]


class Objective(Task):
    """Fitness is the mean of a noisy function, `function(params, key)`.

    It may return a pair instead: the fitness, and a dict of measures by name. `run` also takes a
    plain `function(params)`. The other fields are as in `Play`.
    """

    function: Callable[[PyTree, PRNGKeyArray], Any]
    episodes: int = 1
    validation_episodes: int = 16
    test_episodes: int = 128

    def trial(self, keys: PRNGKeyArray, members: PyTree) -> Scores:
        return spread(_values, (None, None, 0))(self, keys, members)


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


def _values(task: Objective, keys: PRNGKeyArray, params: PyTree) -> Scores:
    def score(key: PRNGKeyArray) -> Scores:
        answer = explaining_tracing_errors(task.function)(released(params), key)
        is_pair = isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)
        fitness, measures = answer if is_pair else (answer, {})
        if isinstance(fitness, Mapping) or (fitness := jnp.asarray(fitness, jnp.float32)).shape:
            found = "a dict" if isinstance(fitness, Mapping) else f"the shape {fitness.shape}"
            raise InputError(
                f"The objective must return one number, not {found}. For more numbers, return "
                'a pair, such as (fitness, {"size": size}).'
            )
        return Scores(fitness, _joined({}, _numbers("The objective", measures)))

    return jax.vmap(score)(keys)


def _numbers(source: str, measures: Any) -> dict[str, Float[Array, ""]]:
    if not isinstance(measures, Mapping):
        raise InputError(f"{source} must give a dict of numbers by name, not {quote(measures)}.")
    for name, value in measures.items():
        if not isinstance(name, str) or jnp.shape(value):
            raise InputError(f"{source} must give one number for each name, as {name!r} isn't.")
    return {name: jnp.asarray(value, jnp.float32) for name, value in measures.items()}


def _joined(measures: dict[str, Array], more: dict[str, Array]) -> dict[str, Array]:
    for name in more:
        if name in measures or name == FITNESS or is_result_name(name):
            raise InputError(f"The name {quote(name)} is another result's. Rename that measure.")
    return measures | more


def _require_agent(population: PyTree) -> None:
    if not isinstance(population, Agent):
        raise InputError(
            f"Only an agent can play, and this is a {type(population).__name__}. Make a network "
            "into one with networks.policy(env, key)."
        )
