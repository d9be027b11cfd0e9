"""A learned model's searches, against mctx's with the same arguments."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, search

mctx = pytest.importorskip("mctx")

KEY, BATCH, ACTIONS, WIDTH = jax.random.key(0), 24, 5, 8
RANDOM = np.random.default_rng(0)
PARAMS = {
    "moves": jnp.float32(RANDOM.normal(size=(ACTIONS, WIDTH, WIDTH))),
    "heads": jnp.float32(RANDOM.normal(size=(WIDTH, ACTIONS + 3)) / 2),
    "bonus": jnp.float32(RANDOM.normal(size=(BATCH, ACTIONS))),
}
START = jnp.float32(RANDOM.normal(size=(BATCH, WIDTH)))
ROOT = mctx.RootFnOutput(
    prior_logits=START[:, :ACTIONS], value=START[:, -1], embedding={"state": START}
)
INVALID = np.float32(RANDOM.uniform(size=(BATCH, ACTIONS)) < 0.25) * (np.arange(ACTIONS) != 2)


def recurrent_fn(params, key, action, embedding):
    state = jnp.tanh(jnp.einsum("bi,bij->bj", embedding["state"], params["moves"][action]))
    out = state @ params["heads"]
    # Each row has rewards of its own, so the model must be given the whole batch, in order.
    reward = out[:, 0] + params["bonus"][jnp.arange(len(action)), action]
    discount = jnp.where(out[:, 1] > 1.5, 0.0, jnp.where(out[:, 1] > 0, -1.0, 0.9))
    output = mctx.RecurrentFnOutput(
        reward=reward, discount=discount, prior_logits=out[:, 3:], value=out[:, 2]
    )
    return output, {"state": state}


def run(library, name, simulations=40, key=KEY, **options):
    policy = functools.partial(getattr(library, name), **{"invalid_actions": INVALID} | options)
    return jax.jit(lambda key: policy(PARAMS, key, ROOT, recurrent_fn, simulations))(key)


QUIET = {"dirichlet_fraction": 0.0, "temperature": 0.0}
BOUNDED = functools.partial(mctx.qtransform_by_min_max, min_value=-3.0, max_value=4.0)
SCALED = functools.partial(
    mctx.qtransform_completed_by_mix_value, value_scale=0.5, maxvisit_init=9.0, rescale_values=True
)
CASES = {
    "puct": ("muzero_policy", QUIET),
    "gumbel": ("gumbel_muzero_policy", {"gumbel_scale": 0.0}),
    "growing constant": ("muzero_policy", QUIET | {"pb_c_base": 10, "pb_c_init": 0.5}),
    "bounds and depth": ("muzero_policy", QUIET | {"qtransform": BOUNDED, "max_depth": 2}),
    "gumbel's options": (
        "gumbel_muzero_policy",
        {"gumbel_scale": 0.0, "qtransform": SCALED, "max_num_considered_actions": 3},
    ),
}


def assert_like_mctx(found, expected):
    ours, theirs = found.search_tree.summary(), expected.search_tree.summary()
    np.testing.assert_array_equal(ours.visit_counts, theirs.visit_counts)
    np.testing.assert_allclose(ours.qvalues, theirs.qvalues, atol=1e-4)
    np.testing.assert_allclose(ours.value, theirs.value, atol=1e-4)
    np.testing.assert_allclose(found.action_weights, expected.action_weights, atol=1e-3)
    most = np.sort(theirs.visit_counts)[:, -2:]
    clear = most[:, 0] < most[:, 1]
    np.testing.assert_array_equal(found.action[clear], expected.action[clear])


@pytest.mark.parametrize(
    "case", [pytest.param(n, marks=() if n == "puct" else pytest.mark.slow) for n in CASES]
)
def test_the_visits_are_mctxs(case):
    name, options = CASES[case]
    assert_like_mctx(run(search, name, **options), run(mctx, name, **options))


@pytest.mark.slow
@pytest.mark.parametrize("case", ["gumbel", "bounds and depth"])
def test_they_are_on_a_gpu_too(case, as_on_a_gpu):
    name, options = CASES[case]
    with as_on_a_gpu():
        found = run(search, name, **options)
    assert_like_mctx(found, run(mctx, name, **options))


@pytest.mark.slow
def test_noise_varies_the_search_but_never_reaches_an_invalid_action():
    invalid = INVALID.copy()
    invalid[0] = 1
    options = {"invalid_actions": invalid, "dirichlet_fraction": 0.9}
    first, second = (
        run(search, "muzero_policy", key=jax.random.PRNGKey(n), **options) for n in (1, 2)
    )
    assert (first.action_weights != second.action_weights).any(1).mean() > 0.5
    assert not first.action_weights[invalid == 1].any() and first.action[0] == -1
    assert not invalid[np.arange(1, BATCH), first.action[1:]].any()


def test_a_model_that_does_not_fit_is_refused():
    def flat(params, key, action, embedding):
        output, after = recurrent_fn(params, key, action, embedding)
        return output.replace(value=output.value[:, None]), after

    def narrower(params, key, action, embedding):
        return recurrent_fn(params, key, action, embedding)[0], {"state": START[:, :2]}

    for model, options, message in [
        (flat, {}, r"give `value` the shape \(24,\), not \(24, 1\)"),
        (narrower, {}, r"embedding from .*24, 8.* into .*24, 2"),
        (recurrent_fn, {"invalid_actions": INVALID[0]}, "invalid_actions must have the shape"),
        (recurrent_fn, {"qtransform": lambda tree, node: 0}, "qtransform may be"),
        (recurrent_fn, {"qtransform": mctx.qtransform_by_min_max}, "min_value and max_value"),
    ]:
        with pytest.raises(InputError, match=message):
            jax.eval_shape(lambda: search.muzero_policy(PARAMS, KEY, ROOT, model, 2, **options))  # noqa: B023
