"""XLA's one-function emitter aborts on what it lacks, so these guard each release of JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxai import spread
from jaxai.core.execution import loops
from jaxai.core.execution.cpu import kernel
from jaxai.core.execution.cpu.kernel import as_one_kernel, fits_one_kernel
from tests.marks import needs_devices, needs_kernel

pytestmark = [needs_kernel, pytest.mark.optimised]


def key_of(x):
    return jax.random.key(x[0, 0].astype(int))


def index_of(x):
    return x[0, 0].astype(int)


def arithmetic(x):
    small = jnp.tanh(x)
    waves = jnp.sin(x) + jnp.cos(x) + jnp.tan(small) + jnp.arctan2(x, 2.0) + lax.erf(x)
    return waves + jnp.exp(small) + jnp.log1p(x * x) + jax.nn.sigmoid(x) + abs(x) ** 0.3


def reductions(x):
    return jax.nn.softmax(x) + x.mean(0) + x.argmax() + (x > 3).any() + lax.cummax(x, 0)


def layouts(x):
    joined = jnp.concatenate([x[1:], x[:1] + 1])[::-1].T
    return jnp.roll(jnp.pad(joined, 1)[2:, 2:], index_of(x), 0) + x[jnp.int32(abs(x[0]))]


def single_writes(x):
    return x.at[index_of(x), 1].set(2.0).at[index_of(x)].add(1.0).at[:, index_of(x)].max(0.5)


def randomness(x):
    first, second = jax.random.split(key_of(x))
    return jax.random.normal(first, x.shape) + jax.random.randint(second, x.shape, 0, 5)


def control(x):
    x = lax.switch(index_of(x), [lambda: x, lambda: x * 2, lambda: jnp.ones_like(x)])
    return lax.scan(lambda total, row: (total + row, total / 10), x[0], x)[1]


def many_writes(x):
    rows = jnp.int32(abs(x[0, :9]) * 40)  # some repeat, and some are past the end
    x = x.at[rows].add(1.0).at[rows, rows[::-1]].min(0.0).at[:, rows].multiply(0.5)
    return x.at[jnp.arange(9) * 8].set(x[:9], mode="drop")


def batched_writes(x):
    def mark(row):
        at = jnp.int32(row[0] * 40)
        return lax.dynamic_update_slice(row, jnp.ones(2), [at]).at[at].add(1.0)

    return jax.vmap(mark)(x)


def sorts(x):
    shuffled = jax.random.permutation(key_of(x), x[1])
    return x.at[0].set(jnp.sort(x[2]) + jnp.argsort(shuffled)).at[1, :5].set(lax.top_k(x[3], 5)[0])


def large_sums(x):
    return x + jnp.tile(x, (2, 1)).mean() + jnp.tile(x, (1, 2)).max(1)


def searches(x):
    """From JAX 0.12 on, each of these is one operation until it is lowered."""
    places = jnp.nonzero(x[0] > 0, size=63)[0] + jnp.searchsorted(jnp.arange(9.0), x[1])
    return x.at[2].set(places + jax.random.choice(key_of(x), 63, p=abs(x[3])))


FITTING = [arithmetic, reductions, layouts, single_writes, many_writes, batched_writes]
FITTING += [randomness, control, sorts, large_sums, searches]
OTHERS = {
    "large_product": lambda x: jnp.tanh(x @ x),
    "long_sort": lambda x: jnp.sort(x.ravel()).reshape(x.shape),
    "transform": lambda x: jnp.fft.fft(x).real / 9,
}
IDS = [*(step.__name__ for step in FITTING), *OTHERS]


@pytest.mark.parametrize("step", [*FITTING, *OTHERS.values()], ids=IDS)
def test_a_kernel_computes_what_plain_jax_does(step):
    def loop(x):
        return lax.fori_loop(0, 2 + (x[0, 0] > 99), lambda _, x: step(x), x)

    batch = np.random.default_rng(0).normal(size=(2, 63, 63)).astype(np.float32)
    assert fits_one_kernel(jax.make_jaxpr(loop)(batch[0]).jaxpr) == (step in FITTING)
    found = jax.jit(jax.vmap(lambda x: as_one_kernel(loop, x)))(batch)
    np.testing.assert_allclose(found[1], jax.jit(loop)(batch[1]), rtol=1e-4, atol=1e-4)


def test_an_argument_that_xla_simplifies_away_does_no_harm():
    def triple(count, idle):
        return lax.fori_loop(0, count, lambda _, x: 3 * x, 1) + (idle * 0).sum()

    assert jax.jit(lambda *args: as_one_kernel(triple, *args))(3, jnp.ones(5, int)) == 27


def path_of(function, *rows):
    return kernel.path_of(jax.make_jaxpr(spread(function))(*rows).jaxpr)


@needs_devices
def test_a_constant_in_a_branch_keeps_the_kernel_on_several_devices():
    zero = jnp.int32(0)

    def clear(row):
        return lax.cond(row[0] > 0, lambda: row.at[1].set(zero), lambda: row)

    def rules(board):
        return loops.run(
            lambda x: lax.select(x[0, 0] < 0, x.at[0, 0].set(zero), jax.vmap(clear)(x)), board
        )

    boards = np.ones((4, 2, 2), np.int32)
    assert path_of(rules, boards).name == "the CPU kernel"
    assert spread(rules)(boards).tolist() == [[[1, 0], [1, 0]]] * 4


def test_a_product_gets_the_kernel_for_a_few_items_and_lockstep_for_many():
    weights = np.random.default_rng(0).normal(size=(128, 128)).astype(np.float32)

    def network(x):
        return loops.run(lambda x: jnp.tanh(x @ weights), x)

    rows = np.eye(128, dtype=np.float32)
    assert path_of(network, rows[:2]).obstacles == ()
    (obstacle,) = path_of(network, rows).obstacles
    assert "test_kernel.py" in obstacle
    assert "`dot_general` makes 16,384 multiplications" in obstacle
    for count in (2, 128):
        np.testing.assert_allclose(
            spread(network)(rows[:count]), np.tanh(weights[:count]), atol=1e-6
        )


@pytest.mark.parametrize("items", [1, 3])
def test_a_nest_of_loops_gets_a_kernel_inside_a_program_that_does_not(items):
    def halvings(total, row):  # the second of the row is idle
        steps = lax.while_loop(
            lambda now: now[0] > 1, lambda now: (now[0] // 2, now[1] + 1), (row[0], 0)
        )
        return total + steps[1], None

    def program(x):
        return lax.scan(halvings, 0, (x, x))[0] + jnp.fft.fft(jnp.float32(x))[0].real

    x = np.tile(2 ** np.arange(8, dtype=np.int32), (items, 1))
    compiled = jax.jit(jax.vmap(lambda x: as_one_kernel(program, x))).lower(x)
    assert "xla_cpu_small_call" in compiled.as_text()
    assert compiled.compile()(x).tolist() == [28 + 255] * items


def test_a_rule_that_prints_still_prints(capsys):
    def noisy(x):
        jax.debug.print("at {}", x)
        return x + 1

    assert jax.jit(jax.vmap(lambda x: as_one_kernel(noisy, x)))(jnp.arange(2)).tolist() == [1, 2]
    jax.effects_barrier()
    assert sorted(capsys.readouterr().out.splitlines()) == ["at 0", "at 1"]


def test_a_traced_value_in_a_closure_is_batched():
    def power(base):
        return as_one_kernel(lambda n: lax.fori_loop(0, n, lambda _, x: base * x, 1), jnp.int32(3))

    assert jax.jit(jax.vmap(power))(jnp.arange(4)).tolist() == [0, 1, 8, 27]


@pytest.mark.parametrize("size", [0, 3, 19])
def test_groups_give_each_item_its_own_result(size):
    def collatz(start, limit):
        def step(now):
            return jnp.where(now[0] % 2, 3 * now[0] + 1, now[0] // 2), now[1] + 1

        return lax.while_loop(lambda now: (now[0] > 1) & (now[1] < limit), step, (start, 0))[1]

    grouped = jax.vmap(lambda start: as_one_kernel(collatz, start, jnp.int32(99), in_groups=True))
    lengths = [0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4, 12, 20, 20]  # OEIS A006577
    assert jax.jit(grouped)(jnp.arange(1, size + 1)).tolist() == lengths[:size]
