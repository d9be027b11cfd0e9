"""Matrix products, convolutions, pooling and long reductions, as loops of elementwise steps."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jaxai.core.execution import jax_versions
from jaxai.core.execution.programs import JaxprEqn

_MOST_UNROLLED = 16
_STEPS_A_TURN = 8
_RUNNING_TOTALS = 256
_COMBINERS = {"sum": lax.add, "max": lax.max, "min": lax.min}


def dot(operation: JaxprEqn, left: Array, right: Array) -> Array:
    """Add up an outer product for each entry of the contracted axes."""
    result, (contracted, batch) = operation.outvars[0].aval, operation.params["dimension_numbers"]
    wide, shared = _accumulator(result.dtype), len(batch[0])

    if wide == jnp.float32 and not shared and {left.ndim, right.ndim} == {1, 2} and contracted[0]:
        side = int(right.ndim == 2)
        matrix, vector = (right, left) if side else (left, right)
        if contracted[side] == (1,) and min(matrix.shape) > 1:
            # Below, the matrix would be transposed at each step. The emitter has this one product.
            return (matrix.astype(wide) @ vector.astype(wide)).astype(result.dtype)

    def slices(array: Array, side: int) -> Callable[[Any], Array]:
        summed = contracted[side]
        kept = [*batch[side], *(n for n in range(array.ndim) if n not in summed + batch[side])]
        if len(summed) == 1 and sorted(kept) == kept and summed[0] < array.ndim - 1:
            return functools.partial(_row, array.astype(wide), axis=summed[0])  # with no copy
        return functools.partial(_row, _grouped(array.astype(wide), summed, *([n] for n in kept)))

    first, second, rank = slices(left, 0), slices(right, 1), left.ndim - len(contracted[0])

    def add(number: Any, total: Array) -> Array:
        # Each side gets a unit axis for each free axis of the other.
        column = jnp.expand_dims(first(number), range(rank, result.ndim))
        return total + column * jnp.expand_dims(second(number), range(shared, rank))

    count = math.prod(left.shape[axis] for axis in contracted[0])
    return _fold(count, add, jnp.zeros(result.shape, wide)).astype(result.dtype)


def convolution(operation: JaxprEqn, inputs: Array, weights: Array) -> Array:
    """Add up a shifted copy of the inputs for each weight."""
    params, result = operation.params, operation.outvars[0].aval
    input_axes, weight_axes, output_axes = params["dimension_numbers"]
    wide, groups = _accumulator(result.dtype), params["feature_group_count"]
    inputs = inputs.transpose(input_axes).astype(wide)
    weights = weights.transpose(weight_axes).astype(wide)
    batch, (outputs, channels, *window) = len(inputs), weights.shape
    weights = weights.reshape(groups, outputs // groups, -1)
    inputs = inputs.reshape(batch, groups, 1, channels, *inputs.shape[2:])
    # The channels are one more axis of the window.
    shifts = _Shifts.of(
        inputs,
        jnp.zeros((), wide),
        [(0, 0), *params["padding"]],
        [1, *params["lhs_dilation"]],
        [channels, *window],
        [1, *params["rhs_dilation"]],
    )

    def add(place: Any, total: Array) -> Array:
        return total + shifts.seen_from(place) * lax.dynamic_index_in_dim(weights, place, 2)

    blank = jnp.zeros((batch, *weights.shape[:2], shifts.length), wide)
    total = shifts.unflattened(_fold(weights.shape[2], add, blank), [1, *params["window_strides"]])
    total = total.reshape(batch, outputs, *total.shape[4:])
    return total.transpose(np.argsort(output_axes).tolist()).astype(result.dtype)


def pooling(operation: JaxprEqn, inputs: Array, start: Array | None = None) -> Array:
    """Combine a shifted copy of the inputs for each place in the window."""
    params, dtype = operation.params, inputs.dtype
    if start is None:
        inputs = inputs.astype(_accumulator(dtype))
        combine, start = _combiner(operation, inputs.dtype)
    else:
        combine = functools.partial(_call, params["jaxpr"])
    window = [params[name] for name in ("window_dimensions", "window_dilation")]
    shifts, real = (
        _Shifts.of(array, filler, params["padding"], params["base_dilation"], *window)
        for array, filler in ((inputs, start), (jnp.ones(inputs.shape, bool), jnp.bool_(False)))
    )

    def add(place: Any, total: Array) -> Array:
        after = combine(total, shifts.seen_from(place))
        # A start that the caller chose may change a total, so it mustn't count for the padding.
        return after if "jaxpr" not in params else jnp.where(real.seen_from(place), after, total)

    total = _fold(len(shifts.offsets), add, jnp.full(shifts.length, start))
    return shifts.unflattened(total, params["window_strides"]).astype(dtype)


def _call(program: Any, *pair: Array) -> Array:
    return jax.vmap(functools.partial(jax_versions.eval_jaxpr, program, ()))(*pair)[0]


def long_reduction(operation: JaxprEqn, inputs: Array) -> Array:
    """Combine blocks of the inputs into a short row of totals, and reduce that."""
    axes, result = operation.params["axes"], operation.outvars[0].aval
    kept = [axis for axis in range(inputs.ndim) if axis not in axes]
    rows = _grouped(inputs.astype(_accumulator(inputs.dtype)), axes, kept)
    combine, start = _combiner(operation, rows.dtype)
    width = max(1, _RUNNING_TOTALS // rows.shape[1])
    blocks = lax.pad(rows, start, [(0, -len(rows) % width, 0), (0, 0, 0)])
    blocks = blocks.reshape(-1, width, rows.shape[1])
    totals = _fold(len(blocks) - 1, lambda k, total: combine(total, _row(blocks, k)), blocks[-1])
    total = (
        totals
        if width == 1
        else operation.primitive.bind(totals, **operation.params | {"axes": (0,)})
    )
    return total.reshape(result.shape).astype(result.dtype)


def _accumulator(dtype: np.dtype) -> Any:
    return jnp.float32 if dtype == jnp.float16 else dtype


def _combiner(operation: JaxprEqn, dtype: np.dtype) -> tuple[Callable[..., Array], Array]:
    """Return the function that an operation reduces by, and the value that changes nothing."""
    kind = operation.primitive.name.rpartition("_")[2]
    if dtype == jnp.bool_:
        least, most = False, True
    elif jnp.issubdtype(dtype, jnp.floating):
        least, most = -np.inf, np.inf  # type: ignore[assignment]
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max  # type: ignore[assignment]
    return _COMBINERS[kind], jnp.asarray({"max": least, "min": most}.get(kind, 0), dtype)


def _grouped(array: Array, *groups: Sequence[int]) -> Array:
    """Make one axis of each group of axes."""
    sizes = [math.prod(array.shape[axis] for axis in group) for group in groups]
    return array.transpose([axis for group in groups for axis in group]).reshape(sizes)


def _row(array: Any, number: Any, axis: int = 0) -> Array:
    return lax.dynamic_index_in_dim(array, number, axis, False, allow_negative_indices=False)


def _fold(count: int, step: Callable[[Any, Array], Array], total: Array) -> Array:
    if count > _MOST_UNROLLED:
        return lax.fori_loop(0, count, step, total, unroll=_STEPS_A_TURN)
    for number in range(count):
        total = step(number, total)
    return total


class _Shifts(NamedTuple):
    """An array's last axes, padded and made flat, so that a shift is one run of memory.

    XLA makes vector code only for a long last axis. The runs also hold entries between the rows.
    """

    flat: Array
    offsets: np.ndarray  # of each place in the window
    length: int
    shape: tuple[int, ...]  # of the padded axes
    sizes: tuple[int, ...]  # of the places where the window fits

    @classmethod
    def of(
        cls,
        array: Array,
        filler: Array,
        padding: Sequence[tuple[int, int]],
        dilation: Sequence[int],
        window: Sequence[int],
        spacing: Sequence[int],
    ) -> "_Shifts":
        config = [(*ends, gap - 1) for ends, gap in zip(padding, dilation, strict=True)]
        whole = array.shape[: array.ndim - len(config)]
        padded = lax.pad(array, filler, [(0, 0, 0)] * len(whole) + config)
        shape = padded.shape[len(whole) :]
        corners = np.array(list(np.ndindex(*window))) * spacing
        offsets = np.ravel_multi_index(tuple(corners.T), shape).astype(np.int32)
        flat = materialised(padded).reshape(*whole, -1)
        sizes = tuple((shape - corners[-1]).tolist())
        return cls(flat, offsets, flat.shape[-1] - int(offsets[-1]), shape, sizes)

    def seen_from(self, place: Any) -> Array:
        """Return what one place in the window sees, wherever the window is."""
        offset = self.offsets[place] if isinstance(place, int) else _row(self.offsets, place)
        return lax.dynamic_slice_in_dim(self.flat, offset, self.length, -1)

    def unflattened(self, total: Array, strides: Sequence[int]) -> Array:
        """Return the entries of a run that stand for a place of the window."""
        ends = [(0, 0)] * (total.ndim - 1) + [(0, int(self.offsets[-1]))]
        grid = jnp.pad(materialised(total), ends).reshape(total.shape[:-1] + self.shape)
        return grid[..., *map(slice, [0] * len(strides), self.sizes, strides)]


def materialised(array: Array) -> Array:
    """Keep XLA from fusing the work on an array with its readers, whose shape is another."""
    return jax_versions.separate_call(lambda array: array)(array)
