"""The form that a step gets on a GPU, against plain JAX."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxai.core.execution import fusing, packing, programs
from tests.core.execution.cpu.kernel_cases import Draw

WRITES = ("set", "add", "multiply", "min", "max")


def test_a_write_of_one_entry_becomes_arithmetic_with_the_same_result(as_on_a_gpu):
    def writes(table, place, value):
        ways = itertools.product(WRITES, ("clip", "drop"))
        results = [getattr(table.at[*place], name)(value, mode=mode) for name, mode in ways]
        block = lax.dynamic_update_slice(table, value.reshape(1, 1), list(place))
        return [
            *results,
            block,
            lax.cond(value > 1, lambda: table.at[place[0], 0].set(9), lambda: table),
        ]

    draw = Draw("fusing")
    for dtype, index_type in (("float32", "int32"), ("int8", "uint32"), ("uint32", "int8")):
        rows = draw.small(dtype, 40, 5, 4), draw.indices(index_type, "clip", 4, 40, 2)
        rows = (rows[0], draw.rng.permuted(rows[1]), draw.small(dtype, 40))
        expected = jax.jit(jax.vmap(writes))(*rows)
        with as_on_a_gpu():
            traced = jax.jit(jax.vmap(fusing.fused(writes))).trace(*rows)
        names = {step.primitive.name for step in programs.operations(traced.jaxpr.jaxpr)}
        assert not any(name.startswith("scatter") for name in names)
        np.testing.assert_array_equal(traced.lower().compile()(*rows), expected)


def test_records_hold_any_small_arrays_and_leave_the_others_apart(as_on_a_gpu):
    draw = Draw("records")
    small = [draw(dtype, 3, 2) for dtype in ("bool", "int8", "uint16", "int32", "float32")]
    tables = jax.device_put([*small, draw("bool", 3, 200), draw("float16", 3), jnp.zeros((3, 0))])
    with as_on_a_gpu():
        packed = packing.as_records(tables, (3,))
    assert (packed.words.shape, len(packed.apart)) == ((3, 10), 2)
    row = [True, 3, 4, 5, 0.5]
    words = packing.row_for(packed, [*(np.full(2, x) for x in row), None, None, np.zeros(0)])
    assert [leaf[1].item() for leaf in packing.unpack(words)[:5]] == row
    for found, table in zip(packing.unpack(packed), tables, strict=True):
        np.testing.assert_array_equal(found, table, strict=True)
