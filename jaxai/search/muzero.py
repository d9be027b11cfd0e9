"""MuZero's two searches, with mctx's arguments."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxai.core.errors import InputError, quote, require_count
from jaxai.core.execution import prng
from jaxai.search import learned_model
from jaxai.search.learned_model import PolicyOutput, RootFnOutput
from jaxai.search.policies import PUCT, Dirichlet, Edges, Scores, Temperature
from jaxai.search.tree_search.agent import MCTS
from jaxai.search.tree_search.gumbel import Gumbel


def muzero_policy(
    params: Any,
    rng_key: PRNGKeyArray,
    root: RootFnOutput,
    recurrent_fn: Callable[..., Any],
    num_simulations: int,
    invalid_actions: Float[ArrayLike, "batch actions"] | None = None,
    max_depth: int | None = None,
    *,
    qtransform: Callable[..., Any] | None = None,
    dirichlet_fraction: float = 0.25,
    dirichlet_alpha: float = 0.3,
    pb_c_init: float = 1.25,
    pb_c_base: float = 19652.0,
    temperature: float = 1.0,
) -> PolicyOutput:
    """Search a learned model with PUCT, as MuZero does (Schrittwieser and others, 2020).

    The arguments are those of `mctx.muzero_policy`. Call it inside `jax.jit`.

    Args:
        params: Is passed on to `recurrent_fn`.
        rng_key: One key.
        root: The priors, values and embeddings of a batch of positions.
        recurrent_fn: A function of `(params, key, actions, embeddings)` for the whole batch, which
            returns a `RecurrentFnOutput` and the next embeddings.
        num_simulations: The budget for each tree.
        invalid_actions: True, or 1, for each action that is ruled out at a root.
        max_depth: The most actions on a path. By default there is no limit.
        qtransform: By default, values are normalised by parent and siblings. It may also be mctx's
            `qtransform_by_min_max`, with its bounds given by `functools.partial`.
        dirichlet_fraction: The noise's share of the root's priors.
        dirichlet_alpha: The noise's concentration.
        pb_c_init: `PUCT`'s `exploration`.
        pb_c_base: `PUCT`'s `growth_base`.
        temperature: For the action played: see `Temperature`.
    """
    known = {"by_parent_and_siblings": (), "by_min_max": ("min_value", "max_value")}
    bounds = _keywords(qtransform, known)
    rule: Any = PUCT(pb_c_init, growth_base=pb_c_base)
    if bounds:
        rule = Partial(_within, rule, *(jnp.float32(bounds[name]) for name in known["by_min_max"]))
    quiet = isinstance(dirichlet_fraction, int | float) and not dirichlet_fraction
    noise = None if quiet else Dirichlet(dirichlet_alpha, dirichlet_fraction)
    options: Any = {"root_noise": noise, "normalise": not bounds}
    settings = MCTS(num_simulations, rule, final_choice=Temperature(temperature), **options)
    return _search(params, rng_key, root, recurrent_fn, invalid_actions, max_depth, settings)


def gumbel_muzero_policy(
    params: Any,
    rng_key: PRNGKeyArray,
    root: RootFnOutput,
    recurrent_fn: Callable[..., Any],
    num_simulations: int,
    invalid_actions: Float[ArrayLike, "batch actions"] | None = None,
    max_depth: int | None = None,
    *,
    qtransform: Callable[..., Any] | None = None,
    max_num_considered_actions: int = 16,
    gumbel_scale: float = 1.0,
) -> PolicyOutput:
    """Search a learned model with `Gumbel`. The first arguments are as in `muzero_policy`.

    The others are those of `mctx.gumbel_muzero_policy`. Call it inside `jax.jit`.

    Args:
        qtransform: None, or mctx's `qtransform_completed_by_mix_value`. `functools.partial` may
            give that a `value_scale` and a `maxvisit_init`.
        max_num_considered_actions: `Gumbel`'s `max_actions`.
        gumbel_scale: `Gumbel`'s `noise`.
    """
    given = _keywords(qtransform, {"completed_by_mix_value": ("value_scale", "maxvisit_init")})
    weights = (
        given.get("value_scale", Gumbel.value_scale),
        given.get("maxvisit_init", Gumbel.visit_offset),
    )
    settings = MCTS(num_simulations, Gumbel(max_num_considered_actions, gumbel_scale, *weights))
    return _search(params, rng_key, root, recurrent_fn, invalid_actions, max_depth, settings)


def _within(rule: PUCT, low: Array, high: Array, edges: Edges, key: PRNGKeyArray) -> Scores:
    return rule(edges._replace(values=(edges.values - low) / (high - low)), key)


def _keywords(qtransform: Any, known: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    """Return the keywords that one of mctx's transforms was given. Ours don't run its code."""
    if qtransform is None:
        return {}
    function, given = getattr(qtransform, "func", qtransform), getattr(qtransform, "keywords", {})
    name = getattr(function, "__name__", "").removeprefix("qtransform_")
    if name not in known or not function.__module__.startswith("mctx"):
        names = " or ".join(f"mctx.qtransform_{name}" for name in known)
        raise InputError(f"qtransform may be {names}, but not {quote(function)}.")
    for keyword, value in given.items():
        if keyword not in known[name] and value != (function.__kwdefaults__ or {}).get(keyword):
            raise InputError(f"qtransform's {keyword} can't be changed here. Leave it out.")
    if name == "by_min_max" and given.keys() != set(known[name]):
        raise InputError("Give qtransform its min_value and max_value, with functools.partial.")
    return {keyword: value for keyword, value in given.items() if keyword in known[name]}


def _search(
    params: Any,
    key: PRNGKeyArray,
    root: Any,
    recurrent_fn: Callable[..., Any],
    invalid_actions: ArrayLike | None,
    max_depth: int | None,
    settings: MCTS,
) -> PolicyOutput:
    shape = jnp.shape(getattr(root, "prior_logits", 0))
    if len(shape) != 2 or not math.prod(shape) or not hasattr(root, "embedding"):
        raise InputError("root must be a RootFnOutput, with prior_logits of [batch, actions].")
    learned_model.require_shapes("root", root, {"value": shape[:1]})
    if any(jnp.shape(leaf)[:1] != shape[:1] for leaf in jax.tree.leaves(root.embedding)):
        raise InputError(f"Give each array of the root's embedding a first axis of {shape[0]}.")
    invalid = jnp.zeros(shape, bool) if invalid_actions is None else jnp.asarray(invalid_actions)
    if invalid.shape != shape:
        raise InputError(f"invalid_actions must have the shape {shape}, not {invalid.shape}.")
    if max_depth is not None:
        require_count("max_depth", max_depth, 1)
    if (typed := prng.as_key(key)).shape:
        raise InputError(f"Give one key for the whole batch, not the shape {typed.shape}.")

    def step(own_key: PRNGKeyArray, actions: Array, embedding: Any) -> Any:
        own_key = own_key if prng.is_key(key) else jax.random.key_data(own_key)
        return recurrent_fn(params, own_key, actions, embedding)

    root = RootFnOutput(root.prior_logits, root.value, root.embedding)
    return learned_model.search(typed, root, step, invalid == 0, max_depth or 2**31 - 1, settings)
