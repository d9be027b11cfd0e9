"""The environment protocol: the rules of a game, written once for one state."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, PyTree, UInt32

from jaxai.core import notation, pytrees
from jaxai.core.component import Component
from jaxai.core.errors import InputError, explain_tracing_errors, quote
from jaxai.core.execution import prng, programs
from jaxai.core.features import Features, Symmetry
from jaxai.core.roles.role import Role, allowed_actions

State: TypeAlias = PyTree[Array]
Action = Array  # an index into `actions`, or a vector of controls
Rewards = Float[Array, " players"]
Outcomes = tuple[State, Float[Array, "outcomes players"], Float[Array, " outcomes"]]

_TRACED_METHODS = """
    init transition done observe player legal random_action outcomes sample_world measure
    """.split()
_RESULT_NAMES = frozenset(
    """
    champion champions diversity environment first_generation generation generations hidden_units
    illegal_moves length links nan_fitnesses population_size return seed seeds solved species
    step_size steps strategy
    """.split()
)


class declared:
    """An attribute that is computed for the class that declares it, and for no subclass of that.

    A subclass may have other rules, so it gets `Environment`'s value. A dataclass can't see the
    attribute, so a subclass's field of the same name needs no default.
    """

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, env: Any, kind: Any = None) -> Any:
        if env is None:
            raise AttributeError(self._name)
        source = self if type(env) is self._owner else vars(Environment)[self._name]
        return source._compute(env)


class Environment(Component, abc.ABC):
    """A game or world. Subclass it, and write `init`, `transition`, `done` and `observe`.

    Methods are pure functions of one state, which is any pytree of arrays. Annotated fields are
    the environment's parameters, as in any `Component`. Set the attributes below on the class,
    or as properties where they depend on a field. `envs.check` tests the result.

    Attributes:
        actions: The names of the actions. For continuous control, a `Features` with ranges.
        features: The names of the entries of an observation.
        max_steps: The most steps that an episode takes. A longer one is cut off there.
        num_players: The length of the reward vector.
        simultaneous: Whether all players act at each step. Observations, legal masks and
            actions then have a leading axis of players.
        stochastic: Whether `transition` draws on its key.
        hidden_information: Whether the state holds facts that the player to move may not know.
            Planners then need `sample_world`.
        teams: Each player's side, for `search.minimax`. By default, each plays alone.
        return_range: The least and the most that a player can still gain from any state. It lets
            a solver stop at a win. By default it is unbounded.
        observation_shape: How the features are laid out, such as `(rows, columns)` or
            `(rows, columns, planes)`, for a network that takes boards. By default, a vector.
        global_features: How many more features follow the board's, such as whose turn it is. A
            network gets each as a plane with one value.
        symmetries: A tuple of `Symmetry`, without the identity. Self-play can learn from each.
        roles: A tuple of `Role`, where the seats differ in kind, as guards do from a thief.
            Evolution, distillation and tournaments then keep an agent to its role's seats.
    """

    if TYPE_CHECKING:
        # Declared for type checkers alone: an annotation would make each a dataclass field.
        @property
        def actions(self) -> tuple[str, ...] | Features: ...
        @property
        def features(self) -> Features: ...
        @property
        def max_steps(self) -> int: ...
        @property
        def num_players(self) -> int: ...
        @property
        def simultaneous(self) -> bool: ...
        @property
        def stochastic(self) -> bool: ...
        @property
        def hidden_information(self) -> bool: ...
        @property
        def teams(self) -> tuple[int, ...]: ...
        @property
        def return_range(self) -> tuple[float, float]: ...
        @property
        def observation_shape(self) -> tuple[int, ...]: ...
        @property
        def global_features(self) -> int: ...
        @property
        def symmetries(self) -> tuple[Symmetry, ...]: ...
        @property
        def roles(self) -> tuple[Role, ...]: ...
    else:
        observation_shape = declared(lambda self: (len(self.features),))
        global_features = declared(lambda self: 0)
        symmetries = declared(lambda self: ())
        roles = declared(lambda self: ())
        num_players = 1
        simultaneous = False
        stochastic = False
        hidden_information = False
        teams = property(lambda self: tuple(range(self.num_players)), doc="Each player's side.")
        return_range = (-math.inf, math.inf)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        explain_tracing_errors(cls, _TRACED_METHODS)

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> State:
        """Return the state at the start of an episode."""

    @abc.abstractmethod
    def transition(self, state: State, action: Action, key: Any) -> tuple[State, Rewards]:
        """Return the next state and each player's reward, by the bare rules.

        The result counts only for an unfinished state and a legal action. Use `key` only if
        `stochastic` is true.
        """

    @abc.abstractmethod
    def done(self, state: State) -> Bool[Array, ""]:
        """Return whether the episode is over."""

    @abc.abstractmethod
    def observe(self, state: State) -> Float[Array, "*players features"]:
        """Return what the player to move sees, in the order of `features`."""

    def player(self, state: State) -> Int[Array, ""]:
        """Return the player to move. A game in which several take turns must override this."""
        return jnp.int32(0)

    def legal(self, state: State) -> Bool[Array, "*players actions"]:
        """Return which actions are allowed in an unfinished state. By default, all the role's."""
        if (own := allowed_actions(self)) is not None:
            return jnp.asarray(own) if self.simultaneous else jnp.asarray(own)[self.player(state)]
        players = (self.num_players,) if self.simultaneous else ()
        return jnp.ones((*players, len(self.actions)), bool)

    def step(
        self, state: State, action: ArrayLike, key: PRNGKeyArray | None = None
    ) -> tuple[State, Rewards]:
        """Play an action. A finished state stays as it is and pays nothing."""
        if key is None and self.stochastic:
            raise InputError(f"{self.name} is stochastic: call step(state, action, key).")
        after, rewards = self.transition(state, jnp.asarray(action), key)
        finished = self.done(state)
        paid = jnp.where(finished, 0.0, jnp.asarray(rewards, jnp.float32))
        return pytrees.where(finished, state, after), paid

    def random_action(self, state: State, bits: UInt32[Array, ""]) -> Int[Array, ""]:
        """Turn 32 random bits into a uniform legal action. Override it to speed up rollouts."""
        return prng.pick(bits, self.legal(state))

    def outcomes(self, state: State, action: Action) -> Outcomes:
        """Return all that `transition` may give, as `(states, rewards, probabilities)`.

        Each has a leading axis of one fixed length. Write it if chance's odds are known:
        expectimax and value iteration need it, and MCTS gains by it.
        """
        if self.stochastic:
            raise InputError(f"{self.name} doesn't list chance's outcomes. Write `outcomes`.")
        certain = (*self.transition(state, action, None), 1.0)
        return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], certain)

    def sample_outcome(
        self, state: State, action: Action, key: PRNGKeyArray
    ) -> tuple[State, Rewards]:
        """Draw one of `outcomes`. If you write that, `transition` can return this."""
        states, rewards, probabilities = self.outcomes(state, action)
        ends = jnp.cumsum(probabilities)
        drawn = (ends <= prng.uniform(prng.as_key(key)) * ends[-1]).sum()
        return jax.tree.map(lambda leaf: leaf[drawn], (states, rewards))

    def deals(self) -> tuple[State, Float[ArrayLike, " deals"]]:
        """Return all that `init` may give, as `(states, probabilities)`, with a leading axis.

        `search.cfr` and `search.exploitability` need it, but only if `init` uses its key.
        """
        raise InputError(f"{self.name} doesn't list the states that `init` draws. Write `deals`.")

    def sample_world(self, observation: Float[Array, " features"], key: PRNGKeyArray) -> State:
        """Return a random state in which the player to move would see `observation`.

        Write it if there is hidden information. Planners get no more of the true state than this.
        """
        raise InputError(f"{self.name} can't fill in hidden facts. Write `sample_world`.")

    def measure(self, state: State) -> dict[str, Array]:
        """Return numbers by name about a final state, to be recorded beside the returns."""
        return {}

    def parse(self, position: str) -> State:
        """Return the state that a text describes, or raise `InputError`.

        By default a position is the names of the moves from `init(jax.random.key(0))`, with `/`
        between them unless each is one character. `start` is the position before any move.
        """
        if position.strip().lower() == notation.START:
            return pytrees.strongly_typed(self.init(jax.random.key(0)))
        if self.stochastic or self.simultaneous or not isinstance(self.actions, tuple):
            raise InputError(
                f"Moves alone don't fix a state of {self.name}. Give it a `parse` method."
            )
        names, moves = notation.read_moves(position, self.actions, self.max_steps)
        state, played, over = _replay(self, moves)
        if (number := int(played)) < len(names):
            fault = "comes after the end of the game" if over else "is illegal there"
            raise InputError(
                f"Move {number + 1}, {names[number]!r}, {fault}. Correct or remove it."
            )
        return state

    def draw(self, state: State) -> str:
        """Return a picture of one state, as text. By default, its features."""
        seen = self.features.unpack(jax.device_get(self.observe(state)))
        return "\n".join(f"{name}: {value.round(3)}" for name, value in seen.items())

    def paint(self, state: State, axes: Any) -> None:
        """Draw one state on matplotlib axes, for figures and replays. By default, as text."""
        style = {"family": "monospace", "ha": "center", "va": "center", "multialignment": "left"}
        axes.text(0.5, 0.5, self.draw(state), parse_math=False, **style)

    @property
    def name(self) -> str:
        """What messages and reports call this environment."""
        return type(self).__name__

    def _state_shapes(self) -> PyTree[jax.ShapeDtypeStruct]:
        return _first_state.eval_shape(pytrees.strongly_typed(self))


def require_environment(env: object) -> None:
    """Refuse anything but an environment that declares its actions, features and step limit."""
    if not isinstance(env, Environment):
        raise InputError(
            f"Expected an environment, not {quote(env)}. Make one with envs.make(name), "
            "envs.from_pgx(game), or by calling your subclass of jaxai.Environment."
        )
    for name in ("actions", "features", "max_steps"):
        if not hasattr(env, name):
            raise InputError(f"{env.name} has no `{name}`. Set it on the class.")


def overrides(env: Environment, method: str) -> bool:
    """Return whether an environment has its own version of an optional method."""
    return getattr(type(env), method) is not getattr(Environment, method)


def board_of(env: Environment) -> tuple[int, ...] | None:
    """Return the declared shape of the observation, unless it doesn't fit the features."""
    shape, others = env.observation_shape, env.global_features
    if not isinstance(shape, tuple | list | np.ndarray):
        return None
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in (*shape, others)):
        return None
    return tuple(map(int, shape)) if math.prod(shape) + others == len(env.features) else None


def symmetries_of(env: Environment) -> list[Symmetry]:
    """Return the declared symmetries. A game may use that attribute's name for something else."""
    declared = env.symmetries if isinstance(env.symmetries, Sequence) else (env.symmetries,)
    found = [one for one in declared if isinstance(one, Symmetry)]
    for number, one in enumerate(found):
        if (len(one.features), len(one.actions)) != (len(env.features), len(env.actions)):
            raise InputError(
                f"Symmetry {number} of {env.name} moves {len(one.features)} features and "
                f"{len(one.actions)} actions. Give all {len(env.features)} and {len(env.actions)}."
            )
    return found


def one_state(env: Environment) -> PyTree[jax.ShapeDtypeStruct]:
    """Return the shapes and types of one state."""
    return env._state_shapes()


@jax.jit
def _first_state(env: Environment) -> State:
    return pytrees.strongly_typed(env.init(jax.random.key(0)))


def is_result_name(name: str) -> bool:
    """Return whether a measure of this name would displace one of jaxai's results."""
    return name in _RESULT_NAMES or name.endswith("_fitness")


def measures_of(env: Environment, state: State) -> dict[str, Float[Array, ""]]:
    """Return the mean of each measure, unless its name would displace one of jaxai's results."""
    for name in (found := env.measure(state)):
        if is_result_name(name):
            raise InputError(
                f"{env.name}.measure gives {quote(name)}, which jaxai's results use. Rename it."
            )
    return {name: jnp.float32(value).mean() for name, value in found.items()}


def one_action(env: Environment) -> Action:
    """Return zeros with the shape and type of an action."""
    players = (env.num_players,) if env.simultaneous else ()
    if isinstance(env.actions, Features):
        return jnp.zeros((*players, len(env.actions)), jnp.float32)
    return jnp.zeros(players, jnp.int32)


@jax.jit
def first_states(env: Environment, keys: PRNGKeyArray) -> State:
    """Return a state from `env.init` for each key."""
    return jax.vmap(env.init)(keys)


def batch_shape(env: Environment, states: State) -> tuple[int, ...]:
    """Return the leading axes that `states` has beyond those of one state."""
    single = one_state(env)
    if pytrees.same_structure(states, single):
        expected = jax.tree.leaves(single)
        shapes = [jnp.shape(leaf) for leaf in jax.tree.leaves(states)]
        batch = shapes[0][: len(shapes[0]) - expected[0].ndim]
        if shapes == [batch + one.shape for one in expected]:
            return batch
    raise InputError(
        f"These aren't states of {env.name}. Make a batch with jax.vmap(env.init)(keys), or join "
        "a list of states with envs.stack(states)."
    )


def draws_on_key(env: Environment) -> bool:
    """Return whether the result of a step depends on its key, whatever `stochastic` says."""

    def step(key: PRNGKeyArray, state: State) -> tuple[State, Rewards]:
        return env.transition(state, one_action(env), key)

    key = jax.eval_shape(jax.random.key, 0)
    return programs.used_inputs(jax.make_jaxpr(step)(key, one_state(env)).jaxpr)[0]


def has_open_loop(env: Environment) -> bool:
    """Return whether a random move involves a `while_loop`."""

    def move(state: State, bits: UInt32[Array, ""]) -> Any:
        after, rewards = env.transition(state, env.random_action(state, bits), jax.random.key(0))
        return after, rewards, env.done(after)

    program = jax.make_jaxpr(move)(one_state(env), np.uint32(0)).jaxpr
    return any(operation.primitive.name == "while" for operation in programs.operations(program))


def stack(states: Sequence[State]) -> State:
    """Join single states, such as parsed positions, into a batch."""
    if not states:
        raise InputError("There are no states to stack. Give at least one.")
    # On the host: `jnp.stack` would compile a program with an argument for each state.
    return jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *states)


@jax.jit
def _replay(
    env: Environment, moves: Int[Array, " moves"]
) -> tuple[State, Int[Array, ""], Bool[Array, ""]]:
    """Play moves up to the first that is padding or isn't allowed, and count them."""

    def allowed(progress: tuple[State, Array]) -> Array:
        state, played = progress
        return (moves[played] >= 0) & ~env.done(state) & env.legal(state)[moves[played]]

    def play(progress: tuple[State, Array]) -> tuple[State, Array]:
        state, played = progress
        return env.transition(state, moves[played], None)[0], played + 1

    start = pytrees.strongly_typed(env.init(jax.random.key(0)))
    state, played = jax.lax.while_loop(allowed, play, (start, jnp.int32(0)))
    return state, played, env.done(state)
