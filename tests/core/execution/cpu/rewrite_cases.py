"""Seeded cases for the rewrites of products, convolutions, pooling, sorts and long reductions."""

import functools
import itertools

import numpy as np
from jax import lax

from tests.core.execution.cpu.kernel_cases import Case, Draw

EACH = 6


def dots(dtype, draw):
    """Any number of batch, contracted and free axes, in any order."""
    rng = draw.rng
    for number in range(EACH):
        batch, summed, *free = (rng.integers(1, 5, rng.integers(3)).tolist() for _ in range(4))
        summed = [19, *summed[:1]] if number == 0 else summed  # too long to write out
        arrays, places = [], []
        for own in free:
            sizes = np.array([*batch, *summed, *own], int)
            order = rng.permutation(len(sizes))
            arrays.append(draw.small(dtype, *sizes[order]))
            places.append(order.argsort().tolist())
        ends = len(batch), len(batch) + len(summed)
        axes = [p[ends[0] : ends[1]] for p in places], [p[: ends[0]] for p in places]
        wider = {"int8": "int32", "float16": "float32"}.get(dtype) if number % 2 else None
        dot = functools.partial(
            lax.dot_general, dimension_numbers=axes, preferred_element_type=wider
        )
        yield Case("dot_general", f"{dtype} {axes}", dot, tuple(arrays))


def window(rng, rank):
    """Return a window's sizes, strides, padding and two dilations."""
    sizes, strides, *dilations = (tuple(rng.integers(1, n, rank).tolist()) for n in (4, 3, 3, 3))
    return sizes, strides, rng.integers(0, 3, (rank, 2)).tolist(), *dilations


def convolutions(dtype, draw):
    rng = draw.rng
    for number in range(EACH):
        rank, groups = 1 + number % 2, 1 + number // 4
        sizes, strides, padding, *dilations = window(rng, rank)
        padding[0][0] -= number == 1  # which may crop
        batch, inputs, outputs = rng.integers(1, 4, 3).tolist()
        shapes = (batch, inputs * groups, 6, 5)[: rank + 2], (outputs * groups, inputs, *sizes)
        orders = [rng.permutation(rank + 2) for _ in range(3)]
        axes = lax.ConvDimensionNumbers(*(tuple(order.argsort().tolist()) for order in orders))
        arrays = [draw.small(dtype, *np.array(s)[o]) for s, o in zip(shapes, orders, strict=False)]

        def convolve(x, w, settings=(strides, padding, *dilations, axes, groups)):
            return lax.conv_general_dilated(x, w, *settings)

        yield Case("conv_general_dilated", f"{dtype} {number}", convolve, tuple(arrays))


def pools(dtype, draw):
    floats = "float" in dtype
    least, most = (-np.inf, np.inf) if floats else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    kinds = [("_sum", lax.add, 0), ("_max", lax.max, least), ("_min", lax.min, most)]
    kinds += [] if floats else [("", lax.bitwise_or, 0), ("", lax.add, 1)]
    for (name, combine, start), rank in itertools.product(kinds, (1, 3)):
        x = (draw.small if name == "_sum" else draw)(dtype, *(6, 5, 7)[:rank])

        settings = (np.array(start, dtype), combine, *window(draw.rng, rank))

        def pool(x, settings=settings):
            return lax.reduce_window(x, *settings)

        yield Case(f"reduce_window{name}", f"{dtype} {rank}", pool, (x,))


def rows_times_vectors():
    """The emitter does these itself, up to the largest that a kernel takes."""

    def several(a, v):
        return a @ v, a @ (v + 1), (a + 1) @ v, lax.dot_general(v, a, (((0,), (1,)), ((), ())))

    draw = Draw("rows")
    for shape in ((2, 2), (69, 42), (3, 4000), (4000, 3), (256, 512)):
        arrays = draw.small("float32", *shape), draw.small("float32", shape[1])
        yield Case("dot_general", f"{shape}", several, arrays)


def products(dtypes):
    yield from rows_times_vectors()
    for dtype in dtypes:
        for cases in (dots, convolutions, pools):
            yield from cases(dtype, Draw(cases.__name__ + dtype))


def sorts(dtypes):
    """Half of the entries are awkward values, so there are ties, both zeros and NaNs."""
    for dtype in dtypes:
        draw = Draw("sorts" + dtype)
        arrays = draw(dtype, 37, 3), draw.small("int32", 37, 3), draw("float32", 37, 3)
        for axis, keys in itertools.product((0, 1), (1, 2)):
            sort = functools.partial(lax.sort, dimension=axis, num_keys=keys)
            yield Case("sort", f"{dtype} {axis} {keys}", lambda *a, sort=sort: sort(a), arrays)
        yield Case("sort", f"{dtype} of one", lax.sort, (arrays[0][:1, 0],))
        for axis, count in ((0, 1), (0, 9), (0, 37), (1, 2)) * (dtype != "bool"):
            top = functools.partial(lax.top_k, k=count, axis=axis)
            yield Case("top_k", f"{dtype} {axis} {count}", top, arrays[:1])


def long_reductions(dtypes):
    for dtype in dtypes:
        draw = Draw("long" + dtype)
        names = ("max", "or") if dtype == "bool" else ("sum", "max", "min")
        for name, axes in itertools.product(names, [(0,), (0, 2), (0, 1, 2)]):
            x = draw(dtype, 17, 31, 9)
            if "float" in dtype:  # mostly zeros, so that even a float16 holds every partial sum
                x = draw.small(dtype, *x.shape) * (draw.rng.random(x.shape) < 0.1) - (name == "max")
            reduce = functools.partial(getattr(lax, f"reduce_{name}"), axes=axes)
            yield Case(f"reduce_{name}", f"{dtype} {axes}", reduce, (x.astype(dtype),))


def everything(dtypes):
    yield from products(["float64", "int64", "uint16"])
    yield from sorts(dtypes)
    yield from long_reductions([dtype for dtype in dtypes if "64" in dtype])
