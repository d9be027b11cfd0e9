"""Seeded cases for each operation that the CPU kernel takes, over its modes and types."""

import functools
import itertools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxai.core.execution import loops

MODES = ("clip", "drop", "promise_in_bounds")


class Case(NamedTuple):
    operation: str
    label: str
    function: Callable
    args: tuple


class Draw:
    """Random arrays, in which about half the entries are a type's awkward values."""

    def __init__(self, name):
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))

    def __call__(self, dtype, *shape):
        if dtype == "bool":
            return self.rng.random(shape) < 0.5
        if "float" in dtype:
            awkward = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -1.5, 300.0, np.inf, -np.inf, np.nan]
            usual = 3 * self.rng.normal(size=shape)
        else:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            awkward = [0, 1, 2, 7, 8, 31, 32, 64, low, high, high // 2 + 1, max(low, -1)]
            usual = self.rng.integers(low, high, shape, dtype, endpoint=True)
        awkward = self.rng.choice(np.array(awkward, dtype), shape)
        return np.where(self.rng.random(shape) < 0.5, awkward, usual.astype(dtype))

    def small(self, dtype, *shape):
        """Whole numbers, whose sums and products are the same in any order."""
        return self.rng.integers(0, 4, shape).astype(dtype)

    def indices(self, dtype, mode, size, *shape):
        """Indices into an axis of `size`. If the mode allows, some lie far beyond each end."""
        inside = self.rng.integers(0, size, shape).astype(dtype)
        if mode == "promise_in_bounds":
            return inside
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        beyond = [high // 2 + 1, high, low, size, -1, 2**32 + 1, 1 - 2**32]
        beyond = np.array([index for index in beyond if low <= index <= high], dtype)
        inside.flat[::2] = np.resize(beyond, len(inside.flat[::2]))
        return inside


# An operation's name, with how many arrays it takes and the kinds of type that they may have.
ELEMENTWISE = {
    (1, "f"): """floor ceil sqrt rsqrt exp exp2 expm1 log log1p logistic tanh sin cos tan erf
        erf_inv is_finite cbrt erfc asin acos atan sinh cosh""",
    (1, "if"): "abs",
    (1, "iuf"): "neg sign square",
    (1, "biu"): "not",
    (1, "iu"): "population_count clz",
    (2, "f"): "pow atan2 nextafter",
    (2, "iuf"): "add sub mul div rem",
    (2, "biuf"): "min max eq ne lt le gt ge",
    (2, "biu"): "and or xor",
    (2, "iu"): "shift_left shift_right_logical shift_right_arithmetic",
    (3, "iuf"): "clamp",
}


def elementwise(dtype, others):
    draw, kind = Draw(dtype), np.dtype(dtype).kind
    arrays = [draw(dtype, 259) for _ in range(3)]

    def case(name, function, count=1, mode=""):
        return Case(name, f"{dtype} {mode}", function, tuple(arrays[:count]))

    for (count, kinds), names in ELEMENTWISE.items():
        for name in names.split() * (kind in kinds):
            yield case(name, getattr(lax, f"bitwise_{name}", None) or getattr(lax, name), count)
    for power in (0, 2, 5, -3)[: {"b": 0, "f": 4}.get(kind, 3)]:
        yield case("integer_pow", functools.partial(lax.integer_pow, y=power), mode=power)
    if kind == "f":
        for method in lax.RoundingMethod:
            yield case("round", lambda x, m=method: lax.round(x, m), mode=method.name)
        yield Case("pow", f"{dtype} whole", lax.pow, (arrays[0], draw.small("int32", 259)))
        for name in ("eq_to", "lt_to", "le_to"):  # the total order, which only sorting code uses
            yield case(name, getattr(jax._src.lax.lax, f"{name}_p").bind, 2)
    yield Case("select_n", dtype, lax.select_n, (draw("bool", 259), *arrays[:2]))
    yield Case("select_n", f"{dtype} of 3", lax.select_n, (draw.small("int32", 259) % 3, *arrays))
    for other in others:
        if other != dtype:
            yield case("convert_element_type", lambda x, to=other: x.astype(to), mode=other)
            if "bool" not in (dtype, other):
                cast = functools.partial(lax.bitcast_convert_type, new_dtype=other)
                parts = max(np.dtype(other).itemsize // np.dtype(dtype).itemsize, 1)
                bits = draw(dtype, 9, *[parts] * (parts > 1))
                yield Case("bitcast_convert_type", f"{dtype} {other}", cast, (bits,))


def layouts(dtype):
    draw = Draw(dtype)
    x, y = draw(dtype, 3, 1, 5), draw(dtype, 3, 1, 5)
    functions = {
        "broadcast_in_dim": lambda x, y: lax.broadcast_in_dim(x, (3, 2, 4, 5), (0, 2, 3)),
        "reshape": lambda x, y: lax.reshape(x, (5, 3), (2, 1, 0)),
        "squeeze": lambda x, y: x.squeeze(1),
        "transpose": lambda x, y: x.transpose(2, 0, 1),
        "rev": lambda x, y: lax.rev(x, (0, 2)),
        "slice": lambda x, y: lax.slice(x, (1, 0, 0), (3, 1, 5), (1, 1, 2)),
        "split": lambda x, y: lax.split(x, (2, 0, 3), 2),
        "concatenate": lambda x, y: lax.concatenate([x, y, x], 2),
        "stack": lambda x, y: jnp.stack([x, y], 1),
        "unstack": lambda x, y: jnp.unstack(x),
        "tile": lambda x, y: jnp.tile(x, (2, 3, 1)),
        "pad": lambda x, y: lax.pad(x, y[0, 0, 0], [(1, 2, 0), (0, 0, 0), (-1, 1, 2)]),
        "copy": lambda x, y: jnp.copy(x),
        "stop_gradient": lambda x, y: jax._src.ad_util.stop_gradient_p.bind(x),
    }
    if dtype != "bool":
        functions["iota"] = lambda x, y: lax.broadcasted_iota(dtype, (3, 5), 1)
    for name, function in functions.items():
        yield Case(name, dtype, function, (x, y))


def reductions(dtype):
    draw, kind = Draw(dtype), np.dtype(dtype).kind
    kinds = {"sum": "iuf", "prod": "iuf", "max": "biuf", "min": "biuf"}
    kinds |= dict.fromkeys(("and", "or", "xor"), "biu")
    for name in (name for name in kinds if kind in kinds[name]):
        rounds = kind == "f" and name in ("sum", "prod")
        x = draw.small(dtype, 5, 3) if rounds else draw(dtype, 5, 3)
        reduce = functools.partial(getattr(lax, f"reduce_{name}"), axes=(1,))
        yield Case(f"reduce_{name}", dtype, reduce, (x,))
        if kind != "b" and hasattr(lax, f"cum{name}"):
            scan = functools.partial(getattr(lax, f"cum{name}"), axis=0, reverse=name == "max")
            yield Case(f"cum{name}", dtype, scan, (x,))
    if kind in "iu":
        fold = functools.partial(
            lax.reduce, computation=lambda a, b: a + b + a * b, dimensions=(0,)
        )
        zero = np.zeros((), dtype)
        yield Case("reduce", dtype, lambda x: fold(x, zero), (draw(dtype, 9, 4),))
    for name in ("argmax", "argmin"):
        find = functools.partial(getattr(lax, name), axis=1, index_dtype="int32")
        yield Case(name, dtype, find, (draw(dtype, 9, 4),))


def largest_reductions():
    """XLA splits a long reduction into stages, and hands a still longer one to a library."""
    x = Draw("largest").small("float32", 63, 65)
    for axes in ((0,), (1,), (0, 1)):
        for name in ("reduce_sum", "reduce_max"):
            yield Case(name, str(axes), functools.partial(getattr(lax, name), axes=axes), (x,))
    yield Case("argmin", "long", jnp.argmin, (x,))
    for name, reverse in itertools.product(("cumsum", "cummin"), (False, True)):
        scan = functools.partial(getattr(lax, name), reverse=reverse)
        yield Case(name, f"long {reverse=}", scan, (x.ravel(),))


def reads(dtype, index_type):
    draw, label = Draw(dtype + index_type), f"{dtype} at {index_type}"
    table, block = draw(dtype, 5, 4), draw(dtype, 2, 3)
    axes = lax.GatherDimensionNumbers((1,), (0,), (0, 1))
    for mode in MODES:
        gather = functools.partial(
            lax.gather, dimension_numbers=axes, slice_sizes=(1, 2), mode=mode
        )
        # 40 entries are more than the table has, which is a rewrite's case before JAX 0.12.
        for count in (7, 20):
            places = draw.indices(index_type, mode, 3, count, 2)
            yield Case("gather", f"{label} {mode} {count}", gather, (table, places))
    corners = draw.indices(index_type, "clip", 3, 7, 2)

    def read(table, corners):
        return lax.map(lambda at: lax.dynamic_slice(table, list(at), (2, 3)), corners)

    def write(table, corners, block):
        return lax.map(lambda at: lax.dynamic_update_slice(table, block, list(at)), corners)

    def write_each(table, corners, block):
        return jax.vmap(lambda at: lax.dynamic_update_slice(table, block, list(at)))(corners)

    yield Case("dynamic_slice", label, read, (table, corners))
    yield Case("dynamic_update_slice", label, write, (table, corners, block))
    yield Case("scatter", f"{label} from vmap", write_each, (table, corners, block))


def apply(table, places, updates, dimension_numbers, mode):
    function = jnp.logical_not if table.dtype == bool else lambda old: old * 2 + 1
    return lax.scatter_apply(
        table, places, function, dimension_numbers, update_shape=updates.shape, mode=mode
    )


SCATTERS = [("scatter", lax.scatter), ("scatter", apply)] + [
    (f"scatter-{name}", getattr(lax, f"scatter_{name}"))
    for name in ("add", "sub", "mul", "min", "max")
]
# The shapes of the indices and the updates, for a table of 5 x 4.
SCATTER_FORMS = {
    "entries": (lax.ScatterDimensionNumbers((), (0, 1), (1, 0)), (7, 2), (7,)),
    "rows": (lax.ScatterDimensionNumbers((0,), (0,), (0,)), (2, 7, 1), (4, 2, 7)),
    "windows": (lax.ScatterDimensionNumbers((1, 2), (), (0, 1)), (7, 2), (7, 2, 2)),
    "batched": (lax.ScatterDimensionNumbers((), (1,), (1,), (0,), (1,)), (3, 5, 1), (3, 5)),
    "one": (lax.ScatterDimensionNumbers((0,), (1,), (1,)), (1,), (5,)),
}


def writes(dtypes, index_types, modes_each=3):
    """Each scatter in each type. Modes, forms and types of index take turns."""
    draw = Draw("".join(dtypes))
    forms, index_types = itertools.cycle(SCATTER_FORMS), itertools.cycle(index_types)
    modes = itertools.cycle(MODES)
    for (name, scatter), dtype, _ in itertools.product(SCATTERS, dtypes, range(modes_each)):
        if dtype == "bool" and name in ("scatter-add", "scatter-sub", "scatter-mul"):
            continue
        form, index_type, mode = next(forms), next(index_types), next(modes)
        axes, places, updates = SCATTER_FORMS[form]
        function = functools.partial(scatter, dimension_numbers=axes, mode=mode)
        places = draw.indices(index_type, mode, 3, *places)
        args = (draw(dtype, 5, 4), places, draw.small(dtype, *updates))
        label = f"{scatter.__name__} {dtype} at {index_type} {mode} {form}"
        yield Case(name, label, function, args)


def indexing():
    """What `.at` makes of negative, repeated and distant indices."""
    draw = Draw("at")
    table, places = draw.small("float32", 6, 3), np.array([-1, 2, 2, 9, -9], np.int32)
    for mode in ("clip", "drop"):
        for label, at in {"one": places[3], "many": places, "uint32": np.uint32(2**31)}.items():

            def change(x, at, mode=mode):
                return x.at[at].apply(jnp.exp, mode=mode), x.at[at, 1].set(7.0, mode=mode)

            yield Case("scatter", f"at {label} {mode}", change, (table, at))
    yield Case("scatter-add", "default", lambda x, at: x.at[at].add(1.0), (table, places))

    def promised(x, at):
        return x.at[at].multiply(3.0, indices_are_sorted=True, unique_indices=True)

    def nested(x, at):
        return x.at[at].apply(lambda old: jnp.where(old > 1, jax.nn.relu(old - 2), 5.0))

    def filled(x, at):
        return x.at[at].get(mode="fill", fill_value=7)

    yield Case("scatter-mul", "sorted and unique", promised, (table, np.int32([0, 3, 4])))
    yield Case("scatter", "a function with calls", nested, (table, places))
    yield Case("gather", "filled", filled, (table, places))
    along = draw.small("int32", 6, 8)
    yield Case("gather", "batched", lambda x, at: jnp.take_along_axis(x + 1, at, 1), (table, along))


def control():
    draw = Draw("control")
    x = draw.small("int32", 6)

    def mark(x, at):  # a scatter, which the rewrite must find inside each of these
        return x.at[jnp.stack([at, at + 2])].add(at + 1)

    def switch(x):
        branches = [lambda: x, lambda: mark(x, x[0]), lambda: -x]
        return lax.map(lambda at: lax.switch(at, branches), jnp.arange(-1, 4))

    def loop(x):
        return lax.while_loop(lambda x: x.sum() < 99, lambda x: mark(x, x[0] % 3), x)

    smooth = jax.custom_jvp(mark)
    smooth.defjvp(lambda args, tangents: (mark(*args), tangents[0]))
    steep = jax.custom_vjp(mark)
    steep.defvjp(lambda *args: (mark(*args), None), lambda _, slope: (slope, None))
    functions = {
        "custom_vjp_call": lambda x: steep(x, x[1]),
        "remat2": lambda x: jax.checkpoint(mark)(x, x[1]),
        "optimization_barrier": lambda x: mark(*lax.optimization_barrier((x, x[1]))),
        "jaxai_kernel": lambda x: jax.vmap(lambda at: loops.run(mark, x, at))(x),
        "empty": lambda x: (
            lax.empty((6,), x.dtype).at[:].set(x)[x[0]]
            + lax.empty((6,), x.dtype).at[x[0]].set(1)[x[0]]
        ),
        "jit": lambda x: jax.jit(mark)(x, x[1]),
        "custom_jvp_call": lambda x: smooth(x, x[1]),
        "custom_vmap_call": lambda x: loops.any_item(mark(x, x[1])[0] > 1),
        "cond": switch,
        "while": loop,
    }
    for name, function in functions.items():
        yield Case(name, "", function, (x,))
    for reverse, unroll in itertools.product((False, True), (1, 4)):

        def scan(x, reverse=reverse, unroll=unroll):
            return lax.scan(lambda c, at: (mark(c, at), c), x, x, reverse=reverse, unroll=unroll)

        yield Case("scan", f"{reverse=} {unroll=}", scan, (x,))


def randomness(widths):
    seeds = Draw("seeds")("uint32", 2)

    def drawn(use):
        return lambda words: use(jax.random.wrap_key_data(words))

    data = jax.random.key_data
    yield Case("random_seed", "", lambda words: data(jax.random.key(words[0])), (seeds,))
    yield Case("random_wrap", "", drawn(data), (seeds,))
    yield Case("random_unwrap", "", drawn(data), (seeds,))
    yield Case("random_split", "", drawn(lambda key: data(jax.random.split(key, 3))), (seeds,))
    yield Case("random_fold_in", "", drawn(lambda key: data(jax.random.fold_in(key, 9))), (seeds,))
    for width in widths:
        bits = functools.partial(jax.random.bits, shape=(5,), dtype=f"uint{width}")
        yield Case("random_bits", str(width), drawn(bits), (seeds,))

    def shuffle(words):
        keys = jax.random.wrap_key_data(jnp.stack([words, words + 1, words + 2]))
        return data(keys.at[words % 2].set(keys[2], mode="clip")[words % 3])

    yield Case("scatter", "keys", shuffle, (seeds,))
