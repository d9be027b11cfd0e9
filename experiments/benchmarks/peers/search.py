"""OpenSpiel and mctx, set up to do the same searches as jaxai. Each returns the root's visits."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

Search = Callable[[jax.Array, Any], jax.Array]
Evaluate = Callable[[Any], tuple[Any, Any]]

_ILLEGAL_LOGIT = -1e9


def openspiel_bot(name: str, simulations: int, exploration: float, seed: int) -> tuple[Any, Any]:
    """Return a game and the C++ bot for it. Its solver is off, since that would stop it early."""
    import pyspiel

    game, evaluator = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, seed)
    settings = (exploration, simulations, 10_000, False, seed, False)
    return game, pyspiel.MCTSBot(game, evaluator, *settings)


def openspiel_uct(
    name: str, trees: int, simulations: int, exploration: float, seed: int
) -> np.ndarray:
    """Run the bot from the start of a game."""
    game, bot = openspiel_bot(name, simulations, exploration, seed)
    visits = np.zeros((trees, game.num_distinct_actions()))
    for row in visits:
        for child in bot.mcts_search(game.new_initial_state()).children:
            row[child.action] = child.explore_count
    return visits


def mctx_uct(game: Any, simulations: int, exploration: float) -> Search:
    """Return mctx's search with UCB1 and a random rollout at each leaf."""
    import mctx

    def ucb1(key: jax.Array, tree: Any, node: jax.Array, depth: Any = 0) -> jax.Array:
        visits = tree.children_visits[node]
        bonus = exploration * jnp.sqrt(jnp.log(visits.sum()) / visits)
        untried = 100 + jax.random.uniform(key, visits.shape)
        scores = jnp.where(visits > 0, tree.qvalues(node) + bonus, untried)
        return (scores + tree.children_prior_logits[node]).argmax()

    def play_out(key: jax.Array, state: Any) -> jax.Array:
        noise = jax.random.uniform(key, (42, 7))  # drawn at once, which is quicker than by the move

        def move(now: Any) -> Any:
            return game.step(now, (noise[now._step_count] + now.legal_action_mask).argmax())

        end = jax.lax.while_loop(lambda now: ~now.terminated, move, state)
        return end.rewards[state.current_player]

    def search(key: jax.Array, states: Any) -> jax.Array:
        tree = mctx.search(
            None,
            key,
            root=_root(states, None),
            recurrent_fn=_model(game, lambda key, state: (None, play_out(key, state))),
            root_action_selection_fn=ucb1,
            interior_action_selection_fn=ucb1,
            num_simulations=simulations,
        )
        return tree.summary().visit_counts

    return search


def mctx_puct(game: Any, simulations: int, exploration: float, evaluate: Evaluate) -> Search:
    """Return MuZero's search, with no noise and the cheapest value scaling."""
    import mctx

    def search(key: jax.Array, states: Any) -> jax.Array:
        return mctx.muzero_policy(
            None,
            key,
            _root(states, jax.vmap(evaluate)(states)[0]),
            _model(game, lambda key, state: evaluate(state)),
            simulations,
            qtransform=functools.partial(mctx.qtransform_by_min_max, min_value=0, max_value=1),
            dirichlet_fraction=0.0,
            pb_c_init=exploration,
            pb_c_base=1e12,
        ).search_tree.summary().visit_counts  # fmt: skip

    return search


def mctx_gumbel(env: Any, simulations: int, evaluate: Evaluate, noise: float) -> Search:
    """Return Gumbel MuZero's search of a jaxai game. Its first column is the choice.

    Under chance, it keeps only an action's first outcome.
    """
    import mctx

    def judged(state: Any) -> dict[str, jax.Array]:
        priors, value = evaluate(state)
        logits = jnp.where(env.legal(state), jnp.log(priors), _ILLEGAL_LOGIT)
        return {"prior_logits": logits, "value": jnp.where(env.done(state), 0.0, value)}

    def step(key: jax.Array, action: jax.Array, state: Any) -> tuple[Any, Any]:
        # Past the end the discount is 0, so the bare rules will do.
        after, rewards = env.transition(state, action, key if env.stochastic else None)
        sign = jnp.where(env.player(after) == env.player(state), 1.0, -1.0)
        reward, discount = rewards[env.player(state)], jnp.where(env.done(after), 0.0, sign)
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, **judged(after)), after

    def model(_: None, key: jax.Array, actions: jax.Array, states: Any) -> tuple[Any, Any]:
        return jax.vmap(step)(jax.random.split(key, len(actions)), actions, states)

    def search(key: jax.Array, states: Any) -> jax.Array:
        found = mctx.gumbel_muzero_policy(
            None,
            key,
            mctx.RootFnOutput(embedding=states, **jax.vmap(judged)(states)),
            model,
            simulations,
            ~jax.vmap(env.legal)(states),
            gumbel_scale=noise,
        )
        return jnp.column_stack([found.action, found.search_tree.summary().visit_counts])

    return search


def on_all_devices(search: Search) -> Search:
    """Split a search's batch over the devices, which mctx leaves to its users."""
    split, mesh = PartitionSpec("batch"), Mesh(np.array(jax.devices()), ("batch",))

    def share(key: jax.Array, states: Any) -> jax.Array:
        return search(jax.random.fold_in(key, jax.lax.axis_index("batch")), states)

    specs = (PartitionSpec(), split)
    return jax.shard_map(share, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)


def _logits(states: Any, priors: jax.Array | None) -> jax.Array:
    logits = 0.0 if priors is None else jnp.log(priors)
    return jnp.where(states.legal_action_mask, logits, _ILLEGAL_LOGIT)


def _root(states: Any, priors: jax.Array | None) -> Any:
    import mctx

    value = jnp.zeros(len(states.terminated))
    return mctx.RootFnOutput(prior_logits=_logits(states, priors), value=value, embedding=states)


def _model(game: Any, evaluate: Callable[[jax.Array, Any], Any]) -> Callable[..., Any]:
    import mctx

    def step(_: None, key: jax.Array, actions: jax.Array, states: Any) -> tuple[Any, Any]:
        after = jax.vmap(game.step)(states, actions)
        priors, values = jax.vmap(evaluate)(jax.random.split(key, len(actions)), after)
        output = mctx.RecurrentFnOutput(
            reward=after.rewards[jnp.arange(len(actions)), states.current_player],
            discount=jnp.where(after.terminated, 0.0, -1.0),
            prior_logits=_logits(after, priors),
            value=jnp.where(after.terminated, 0.0, values),
        )
        return output, after

    return step
