"""Each operation that the CPU kernel takes, and each rewrite, against plain JAX."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxai.core.execution import programs
from jaxai.core.execution.cpu import kernel, operations, rewrites
from tests.core.execution.cpu import kernel_cases as cases
from tests.core.execution.cpu import rewrite_cases
from tests.marks import needs_kernel

pytestmark = needs_kernel

USUAL = ["bool", "int32", "uint32", "float32"]
NUMBERS = sorted(operations.DTYPES - {"key<fry>"})
NARROW = [dtype for dtype in NUMBERS if "64" not in dtype]
INDICES = [dtype for dtype in NUMBERS if "int" in dtype]


def of_type(dtype):
    yield from cases.elementwise(dtype, NUMBERS if dtype not in NARROW else NARROW)
    yield from cases.layouts(dtype)
    yield from cases.reductions(dtype)
    yield from cases.reads(dtype, dtype if dtype in INDICES else "int32")


def programs_and_keys():
    yield from cases.largest_reductions()
    yield from cases.indexing()
    yield from cases.control()
    yield from cases.randomness([8, 16, 32])


def rare_writes():
    yield from cases.writes([dtype for dtype in NUMBERS if dtype not in USUAL], INDICES[1:], 1)
    yield from cases.randomness([64])


# Each group is compiled as one program. Those with 64-bit types run with x64 on.
GROUPS = {dtype: lambda dtype=dtype: of_type(dtype) for dtype in NUMBERS} | {
    "writes": lambda: cases.writes(USUAL, ["int32", "uint32", "uint8", "uint32"]),
    "programs": programs_and_keys,
    "products": lambda: rewrite_cases.products(["float32", "int32", "int8", "float16"]),
    "sorts": lambda: rewrite_cases.sorts(USUAL),
    "long reductions": lambda: rewrite_cases.long_reductions(NARROW),
    "rewrites with x64": lambda: rewrite_cases.everything([d for d in NUMBERS if d not in USUAL]),
    "writes with x64": rare_writes,
}
QUICK = [*USUAL, "writes", "programs", "products", "sorts"]
NATIVE = operations.ELEMENTWISE | operations.CALLS | operations.OTHERS | operations.REDUCTIONS
LISTED = NATIVE | rewrites.REWRITES.keys() - {"reshard"}  # which needs several devices


def marked(group):
    return pytest.param(group, marks=() if group in QUICK else pytest.mark.slow)


def assert_same(found, expected, label):
    assert jax.tree.structure(found) == jax.tree.structure(expected), label
    for ours, theirs in zip(*map(jax.tree.leaves, jax.device_get((found, expected))), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), label
        if ours.dtype.kind == "f":  # the two emitters round `tan` and a few others differently
            np.testing.assert_allclose(ours, theirs, 4 * np.finfo(ours.dtype).eps, err_msg=label)
        else:
            np.testing.assert_array_equal(ours, theirs, label)


@pytest.mark.parametrize("group", [marked(group) for group in GROUPS])
@pytest.mark.optimised
def test_an_operation_gives_what_plain_jax_does(group):
    with jax.enable_x64("64" in group):
        found = list(GROUPS[group]())
        functions, arrays = [jax.jit(case.function) for case in found], [c.args for c in found]
        for case, function in zip(found, functions, strict=True):
            program = function.trace(*case.args).jaxpr.jaxpr
            assert kernel.fits_one_kernel(program), case[:2]
            assert case.operation in {step.primitive.name for step in programs.operations(program)}

        def run(arrays):
            return [function(*args) for function, args in zip(functions, arrays, strict=True)]

        ours = jax.jit(lambda arrays: kernel.as_one_kernel(run, arrays))(arrays)
        plain = jax.jit(run, compiler_options={"xla_backend_optimization_level": 0})(arrays)
    for case, one, expected in zip(found, ours, plain, strict=True):
        assert_same(one, expected, f"{case.operation} {case.label}")


def test_every_listed_operation_and_type_has_a_case():
    types = collections.defaultdict(set)
    for group in GROUPS.values():
        for case in group():
            types[case.operation].add(case.args[0].dtype.name)
    assert types.keys() == LISTED
    for name in ("max", "gather", "scatter", "scatter-max", "reduce_max", "concatenate"):
        assert types[name] == set(NUMBERS), name
    assert {case.operation for group in QUICK for case in GROUPS[group]()} == LISTED


def in_kernel(function, *args):
    return jax.jit(lambda *args: kernel.as_one_kernel(function, *args))(*args)


def test_a_clipped_write_applies_its_function_and_stops_at_the_nearer_end():
    def change(x, at, far):
        ends = jax.vmap(lambda at: lax.dynamic_update_index_in_dim(x, 0, at, 0))(far)
        return x.at[at].apply(lambda old: old * 10, mode="clip"), ends

    found = in_kernel(change, np.int32([1, 2, 3]), np.int32(1), np.uint32([2**31, 0]))
    assert [x.tolist() for x in found] == [[1, 20, 3], [[1, 2, 0], [0, 2, 3]]]


def looked_up(old):
    return jnp.arange(4)[::-1][old]


DECLINED = {
    "a table in apply": (lambda x: x.at[x[:2]].apply(looked_up), [1, 1, 0]),
    "an untested type": (lambda x: jnp.bfloat16(x) * 2, [2, 4, 6]),
    "an untested mode": (lambda x: x.at[x[0]].set(0, mode="one_hot"), [1, 0, 3]),
}


@pytest.mark.parametrize("name", DECLINED)
def test_what_the_kernel_does_not_know_runs_as_plain_jax(name):
    (function, expected), x = DECLINED[name], np.int32([1, 2, 3])
    assert not kernel.fits_one_kernel(jax.make_jaxpr(function)(x).jaxpr)
    assert in_kernel(function, x).tolist() == expected


def test_a_scatter_with_a_new_parameter_is_neither_rewritten_nor_taken():
    program = jax.make_jaxpr(lambda x: x.at[x].add(1))(np.int32([1, 2, 3])).jaxpr
    *before, scatter = program.eqns
    newer = program.replace(eqns=[*before, scatter.replace(params=scatter.params | {"new": 1})])
    assert rewrites.for_kernel(program).eqns[-1].primitive.name == "jit"
    assert rewrites.for_kernel(newer).eqns[-1].primitive.name == "scatter-add"
    assert kernel.fits_one_kernel(program)
    assert not kernel.fits_one_kernel(newer)
