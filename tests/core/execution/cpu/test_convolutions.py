import jax
import numpy as np
import pytest
from jax import lax

from jaxai.core.execution.cpu import convolutions


@pytest.mark.parametrize("seed", range(6))
def test_any_layout_and_its_gradient_give_the_same_numbers_in_the_quick_one(seed):
    random, spatial = np.random.default_rng(seed), "HWD"[: 1 + seed % 3]
    layouts = ["".join(random.permutation(list(axes + spatial))) for axes in ("NC", "OI", "NC")]
    sizes = {"N": 3, "C": 4, "H": 7, "W": 6, "D": 5}
    image = np.float32(random.normal(size=[sizes[axis] for axis in layouts[0]]))
    weights = np.float32(random.normal(size=[{"O": 5, "I": 4}.get(axis, 2) for axis in layouts[1]]))
    strides = random.integers(1, 3, len(spatial)).tolist()

    def loss(image, weights):
        found = lax.conv_general_dilated(
            image, weights, strides, "SAME", dimension_numbers=tuple(layouts)
        )
        return (found**2).sum(), found

    plain = jax.grad(loss, (0, 1), has_aux=True)
    quick = convolutions.channels_last(plain)
    slow = [convolutions.are_slow(jax.make_jaxpr(f)(image, weights).jaxpr) for f in (plain, quick)]
    assert slow == [jax.default_backend() == "cpu", False]
    for found, expected in zip(
        *(jax.tree.leaves(jax.jit(f)(image, weights)) for f in (quick, plain)), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)
