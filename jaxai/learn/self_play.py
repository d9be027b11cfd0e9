"""Self-play: a search makes targets for the network that guides it."""

import dataclasses
import functools
import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxai import networks
from jaxai.core import pytrees
from jaxai.core.agent import RandomAgent
from jaxai.core.component import Component
from jaxai.core.environment import (
    Environment,
    State,
    batch_shape,
    require_environment,
    symmetries_of,
)
from jaxai.core.errors import InputError, quote, require_count, require_within
from jaxai.core.execution import compiling, placement, prng
from jaxai.core.execution.batches import spread
from jaxai.core.execution.devices import require_memory
from jaxai.core.libraries import calls, kinds, leaves
from jaxai.core.optimizers import require_optimizer
from jaxai.core.rollout import rollout
from jaxai.learn import replay
from jaxai.learn.evaluators import PolicyValue, may_be_zero_sum, policy_value
from jaxai.learn.fitting import Fitting, Losses, fit, start
from jaxai.learn.playing import START, Examples, Playing, examples_a_step, new_game, play
from jaxai.search import MCTS, Gumbel, RegretMatching
from jaxai.search.transforms import joint_actions

SIMULTANEOUS_SIMULATIONS = 64

_NETWORK, _PLAY = 0, 2
_MOST_CHECKED_STEPS = 1000

Part = TypeVar("Part", Playing, Fitting)

_relu_mlp = functools.partial(networks.mlp, activation="relu")


class Training(Component):
    """All that self-play carries from one iteration to the next.

    Attributes:
        evaluator: The network so far. Give it to `search.mcts` or `search.MCTS`.
        optimizer_state: optax's state.
        states: The games in progress.
        lengths: How many steps each has had.
        iteration: How many iterations are done.
        replay: The examples of the last iterations, if more than one's are kept.
    """

    evaluator: PolicyValue
    optimizer_state: Any
    states: State
    lengths: Int[Array, " games"]
    iteration: Int[Array, ""]
    replay: Examples | None = dataclasses.field(default=None, kw_only=True)


class SelfPlay(Component):
    """Trains a policy and value network on the targets of a search that it guides.

    An iteration plays `steps` moves in each of its games, and starts a new game where one ends.
    The network then learns the search's policy, and each player's λ-return, from those moves.

    Attributes:
        search: The search that plays. Its evaluator is replaced by the network. For joint actions,
            the default gives way to `MCTS(64, RegretMatching())`.
        epsilon: The share of moves that are made at random, to reach varied positions.
        hidden: The sizes of the hidden layers.
        network: A network or its factory, as `networks.policy` takes them. By default, a ReLU
            `MLP`. `PolicyValue` says what it returns.
        parallel_games: How many games run at once.
        steps: How many moves each makes in an iteration.
        epochs: How often the network sees each move, on average.
        batch_size: The moves in one step of the optimizer.
        learning_rate: The optimizer's step size.
        optimizer: An optax function such as `optax.sgd`, or a finished optimizer.
        trace_decay: The λ. With 1, a value's target is the game's result, and with 0, the
            network's own estimate a move later.
        search_values: Whether the search's values take the place of that estimate. It needs one
            player, or two in a zero-sum game, or simultaneous moves.
        squash: See `PolicyValue`.
        replay: How many iterations' moves the batches are drawn from.
        symmetries: Whether each example is seen under a random one of the game's symmetries.
        opening_moves: A game starts with from 0 to so many random moves, which aren't learned.
        starts: A batch of states to start games from, in place of `env.init`.
        schedule: A function that multiplies each step of the optimizer. It is given the iterations
            done so far, with a fraction, as in `optax.cosine_decay_schedule(1.0, iterations)`.
        weight_decay: Each step shrinks the matrices and kernels by this times the learning rate.
        loss: A function of `(logits, returns, examples)` for a batch, in place of cross-entropy
            plus squared error. It returns a number, or that and a dict of numbers to record.

    >>> from jaxai import envs
    >>> game, key = envs.make("tic_tac_toe"), jax.random.key(0)
    >>> method = SelfPlay(hidden=(32,), parallel_games=64)
    >>> training = method.init(game, key)
    >>> training, losses = method.step(game, key, training)  # doctest: +SKIP
    >>> agent = MCTS(64, Gumbel(noise=0), training.evaluator)
    """

    search: MCTS = MCTS(16, Gumbel())
    epsilon: float = 0.2
    hidden: tuple[int, ...] = (128, 128)
    network: Any = _relu_mlp
    parallel_games: int = 512
    steps: int = 32
    epochs: int = 2
    batch_size: int = 256
    learning_rate: float = 1e-3
    optimizer: Callable[..., Any] | optax.GradientTransformation = optax.adam
    trace_decay: float = 0.8
    _: dataclasses.KW_ONLY
    search_values: bool = False
    squash: bool = False
    replay: int = 1
    symmetries: bool = False
    opening_moves: int = 0
    starts: State | None = None
    schedule: Callable[..., Any] | None = None
    weight_decay: float = 0.0
    loss: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.search, MCTS):
            raise InputError(f"search must be a search.MCTS, not {quote(self.search)}.")
        if self.search.reuse or self.search.seconds is not None:
            raise InputError("Self-play searches afresh, on a fixed budget. Drop reuse or seconds.")
        for name in ("parallel_games", "steps", "epochs", "batch_size", "replay"):
            require_count(name, getattr(self, name), 1)
        require_count("opening_moves", self.opening_moves, 0)
        _require_function("schedule", self.schedule, "iterations")
        _require_function("loss", self.loss, "logits", "returns", "examples")
        if not isinstance(self.hidden, Sequence):
            raise InputError(
                f"hidden lists the layers' sizes. Write ({quote(self.hidden)},) for one."
            )
        if not (kinds.is_linen(self.network) and self.network.scope is None):
            vars(self)["network"] = calls.adopted(self.network)
        require_within("weight_decay", self.weight_decay, 0, math.inf)
        require_optimizer(self.optimizer)
        require_within("learning_rate", self.learning_rate, 0, math.inf)
        require_within("epsilon", self.epsilon, 0, 1)
        require_within("trace_decay", self.trace_decay, 0, 1)

    def init(self, env: Environment, key: PRNGKeyArray) -> Training:
        """Return a random network and new games, or raise `InputError` if `env` doesn't fit."""
        require_environment(env)
        self._require_fit(env)
        key = prng.as_key(key)
        evaluator = _new_evaluator(self, env, prng.subkey(key, 0, _NETWORK))
        parts = (self._playing(env), _part(Fitting, self), env, evaluator)
        return _begin(*pytrees.strongly_typed(parts), key, self.parallel_games, self.replay)

    def step(
        self, env: Environment, key: PRNGKeyArray, training: Training
    ) -> tuple[Training, dict[str, Float[Array, ""]]]:
        """Run an iteration, as one compiled call. Return its `policy_loss` and `value_loss` too.

        The iteration's number is folded into `key`, so one key serves for a whole run.
        """
        kept = (1,) if training.replay is None else training.replay.player.shape
        moves = len(training.lengths) * self.steps * examples_a_step(env)
        if len(training.lengths) != self.parallel_games or kept not in [
            (self.replay,),
            (self.replay, moves),
        ]:
            raise InputError(
                "This training was begun with other parallel_games, steps or replay. Keep those, "
                "or begin anew with network=training.evaluator.network."
            )
        parts = (self._playing(env), _part(Fitting, self), env, prng.as_key(key), training)
        # In one layout, so that a fresh, a continued and a loaded run share their compilation.
        return _step(*placement.everywhere(pytrees.strongly_typed(parts)))

    def _playing(self, env: Environment) -> Playing:
        playing = _part(Playing, self)
        is_default = pytrees.form(self.search) == pytrees.form(SelfPlay.search)
        if env.simultaneous and is_default and joint_actions.obstacle(env) is None:
            search = MCTS(SIMULTANEOUS_SIMULATIONS, RegretMatching(), discount=self.search.discount)
            return playing.replace(search=search)
        return playing

    def _require_fit(self, env: Environment) -> None:
        self._playing(env).search.require_fit(env)
        if self.symmetries and not symmetries_of(env):
            raise InputError(f"{env.name} declares no symmetries. Give it some, or leave them off.")
        needs_zero_sum = self.search_values and not env.simultaneous
        if needs_zero_sum and not (may_be_zero_sum(env) and _pays_nothing_in_sum(env)):
            raise InputError("search_values suits one player, or two in a zero-sum game. Drop it.")
        if self.starts is not None:
            if len(batch := batch_shape(env, self.starts)) != 1 or not batch[0]:
                raise InputError("starts must be a row of states. Join them with envs.stack.")
            with jax.ensure_compile_time_eval():
                over = jax.vmap(env.done)(self.starts)
            if not pytrees.is_traced(over) and np.any(np.asarray(over)):
                raise InputError(
                    f"The game is over in start {np.asarray(over).argmax() + 1}. Remove it."
                )
        numbers = len(env.features) + 2 * len(env.actions) + 3 * env.num_players
        moves = self.parallel_games * self.steps * examples_a_step(env)
        needed = 8 * (1 + self.replay) * numbers * moves
        require_memory(needed, "The moves that are kept", "Lower parallel_games, steps or replay")


def _require_function(name: str, function: Any, *arguments: str) -> None:
    try:
        if function is not None:
            inspect.signature(function).bind(*arguments)
    except TypeError:
        raise InputError(f"{name} must be a function of ({', '.join(arguments)}).") from None


def _pays_nothing_in_sum(env: Environment) -> bool:
    if env.num_players == 1:
        return True
    limit = min(env.max_steps, _MOST_CHECKED_STEPS)
    returns = rollout(env, jax.random.key(0), RandomAgent(), 32, max_steps=limit).returns
    return pytrees.is_traced(returns) or np.allclose(returns[:, 0], -returns[:, 1], atol=1e-4)


def _part(kind: type[Part], method: SelfPlay) -> Part:
    return kind(**{field.name: getattr(method, field.name) for field in dataclasses.fields(kind)})


def _new_evaluator(method: SelfPlay, env: Environment, key: PRNGKeyArray) -> PolicyValue:
    evaluator = policy_value(env, key, method.network, method.hidden, squash=method.squash)
    paths = [leaves.dotted(path) for path, _ in jax.tree.leaves_with_path(evaluator)]
    if not any(leaves.trained(evaluator)):
        raise InputError(
            "The network has no weights that JAX can see. Bind them with jax.tree_util.Partial."
        )
    if any(".batch_stats." in path for path in paths) and not kinds.linen_module(evaluator.network):
        warnings.warn(
            "The network's batch_stats will stay as they are, since a function hides its module. "
            "Give (module, variables) in its place.",
            stacklevel=3,
        )
    return evaluator


@functools.partial(jax.jit, static_argnums=(5, 6))
def _begin(
    playing: Playing,
    fitting: Fitting,
    env: Environment,
    evaluator: PolicyValue,
    key: PRNGKeyArray,
    games: int,
    iterations_kept: int,
) -> Training:
    keys = prng.item_keys(prng.subkey(key, 0, START), games)
    states, lengths = jax.vmap(functools.partial(new_game, playing, env))(keys)
    moves = games * playing.steps * examples_a_step(env)
    kept = replay.empty(env, iterations_kept, moves) if iterations_kept > 1 else None
    training = Training(
        evaluator, start(fitting, evaluator), states, lengths, jnp.int32(0), replay=kept
    )
    return pytrees.strongly_typed(training)


@compiling.jit
def _step(
    playing: Playing, fitting: Fitting, env: Environment, key: PRNGKeyArray, training: Training
) -> tuple[Training, Losses]:
    number, games = training.iteration, (training.states, training.lengths)
    key = jax.random.fold_in(key, number)
    keys = prng.item_keys(prng.subkey(key, 0, _PLAY), len(training.lengths))
    games, examples = placement.everywhere(
        spread(play, (None, None, None, 0, 0))(playing, env, training.evaluator, keys, games)
    )
    examples = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), examples)
    kept = training.replay or replay.empty(env, 1, len(examples.player))
    kept = replay.added(kept, examples, number)
    learner = (training.evaluator, training.optimizer_state)
    (evaluator, state), losses = fit(fitting, env, key, learner, kept, number)
    after = Training(
        evaluator, state, games[0], games[1], number + 1, replay=training.replay and kept
    )
    return placement.everywhere((after, losses))
