import jax
import numpy as np
import optax
import pytest

from jaxai import InputError, envs, evolve, fuzzy, learn


def tune(**options):
    x = fuzzy.Variable("x", 0, 1, {"any": fuzzy.triangle(-1, 0, 1)})
    y = fuzzy.Output("y", 0, 1, {"level": fuzzy.singleton(0.5)})
    module = fuzzy.Module([x], [y], ["if x is any then y is level"])
    return fuzzy.tune(module, {"x": [0]}, {"y": [1]}, parts=["output_sets"], steps=2, **options)


@pytest.mark.slow
def test_a_function_of_the_rate_and_a_finished_optimizer_are_alike():
    ways = [{"optimizer": optax.sgd, "learning_rate": 0.25}, {"optimizer": optax.sgd(0.25)}]
    for options in ways:
        # The gradient of the squared error is twice the error, so each step halves it.
        np.testing.assert_allclose(tune(**options).errors, [0.5, 0.25], rtol=1e-5)
        method, game = learn.SelfPlay(parallel_games=2, **options), envs.make("tic_tac_toe")
        assert method.init(game, jax.random.key(0)).optimizer_state == optax.sgd(0.25).init(0)


@pytest.mark.parametrize("make", [tune, learn.SelfPlay, evolve.OpenES])
def test_an_optimizers_name_is_refused(make):
    with pytest.raises(InputError, match=r"such as optax\.adam, not 'adam'"):
        make(optimizer="adam")
