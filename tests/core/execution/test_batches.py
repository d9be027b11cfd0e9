import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import InputError, spread
from jaxai.core.execution import programs
from tests.marks import needs_devices


def scale(item, factor):
    return {"total": item["row"].sum() * factor, "row": item["row"] + 1}


@pytest.mark.parametrize(("size", "chunk"), [(0, None), (1, None), (7, None), (8, 3), (23, 4)])
def test_any_size_and_chunking_equal_a_plain_loop(size, chunk):
    rows = np.arange(size * 3).reshape(size, 3)
    result = spread(scale, (0, None), chunk_size=chunk)({"row": rows}, 10)
    np.testing.assert_array_equal(result["total"], rows.sum(1) * 10)
    np.testing.assert_array_equal(result["row"], rows + 1)


@needs_devices
def test_every_device_takes_a_share():
    assert len(spread(jnp.negative)(jnp.arange(8)).sharding.device_set) == jax.device_count() > 1


def test_it_nests_and_works_under_jit_vmap_and_grad():
    square = spread(jnp.square)
    grid = jnp.arange(12.0).reshape(4, 3)
    np.testing.assert_array_equal(spread(square)(grid), grid**2)
    np.testing.assert_array_equal(jax.jit(jax.vmap(square))(grid), grid**2)
    np.testing.assert_array_equal(jax.grad(lambda x: square(x).sum())(grid[1]), 2 * grid[1])


def test_working_memory_does_not_grow_with_the_batch():
    def hungry(seed):
        return jnp.sort(jnp.sin(seed + jnp.arange(1e6)))[7]

    def working_bytes(size):
        program = jax.jit(spread(hungry)).lower(jnp.zeros(size)).compile()
        return program.memory_analysis().temp_size_in_bytes

    assert working_bytes(100_000) < 1.1 * working_bytes(1_000) < 1e9


def test_unequal_batches_are_refused():
    with pytest.raises(InputError, match="share one leading axis"):
        spread(jnp.add)(jnp.zeros(3), jnp.zeros(4))


def test_shared_weights_are_not_charged_to_each_item():
    def network(weights, x):
        def layer(_, x):
            return jnp.tanh(x @ (2 * weights).T)

        weights, x = jax.lax.optimization_barrier((weights, x))
        return jax.lax.fori_loop(0, 3, layer, x)

    program = jax.make_jaxpr(network)(np.ones((100, 100), "f4"), np.ones(100, "f4")).jaxpr
    assert programs.item_bytes(program, [False, True]) < 500
    assert programs.item_bytes(program, [True, True]) >= 40_000


def test_a_table_that_starts_blank_is_charged_to_each_item():
    def fill(x):
        return jax.lax.fori_loop(0, 3, lambda n, table: table.at[n].set(x), jnp.zeros(1000)).sum()

    assert programs.item_bytes(jax.make_jaxpr(fill)(1.0).jaxpr, [True]) >= 4000
