"""Run a sweep's points side by side, and make their calls of `together` as one batch.

Each point is a coroutine, so a kind of experiment is written for one point. They take turns in a
fixed order, which keeps several processes in step.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from greenlet import getcurrent, greenlet
from jax import lax
from jaxtyping import Array, Bool, PyTree

from jaxai.core import lanes, layout, noise, programs
from jaxai.core.spread import in_turn_on_cpu, spread
from jaxai.core.together import gatherer

MOST_POINTS = 64

_MOST_BYTES = 256 << 20  # of a batch's arguments, and of its results
_EVEN_ENOUGH = 4  # points for each device


class _Form(NamedTuple):
    """What the calls in a batch have in common. `constants` has None in place of each array."""

    function: Callable[..., Any]
    structure: Any
    constants: tuple[Any, ...]
    types: tuple[jax.ShapeDtypeStruct, ...]

    def apply(self, arrays: Sequence[Any]) -> Any:
        waiting = iter(arrays)
        leaves = [next(waiting) if leaf is None else leaf for leaf in self.constants]
        return self.function(*jax.tree.unflatten(self.structure, leaves))


class _Call(NamedTuple):
    form: _Form
    arrays: list[Any]

    @classmethod
    def of(cls, function: Callable[..., Any], args: tuple[Any, ...]) -> "_Call":
        leaves, structure = jax.tree.flatten(args)
        varying = (float, np.ndarray, np.generic, jax.Array)
        arrays: list[Any] = lanes.firm([leaf for leaf in leaves if isinstance(leaf, varying)])
        constants = tuple(None if isinstance(leaf, varying) else leaf for leaf in leaves)
        types = tuple(jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays)
        return cls(_Form(function, structure, constants, types), arrays)


class _NoBatchError(Exception):
    """The calls are too large to hold at once, or would disturb each other's clocks."""


def side_by_side(points: Sequence[Callable[[], None]]) -> None:
    """Run each function to its end. If one fails, the others are interrupted, and so can save."""
    size = -(-len(points) // -(-len(points) // MOST_POINTS))
    batcher = _Batcher(size)
    for start in range(0, len(points), size):
        batcher.run(points[start : start + size])


class _Batcher:
    def __init__(self, size: int) -> None:
        devices = jax.device_count()
        self._size = size + -size % devices if size >= _EVEN_ENOUGH * devices else size
        self._batches: dict[_Form, bool] = {}

    def run(self, points: Sequence[Callable[[], None]]) -> None:
        home, waiting = getcurrent(), dict[greenlet, _Call]()

        def begin(point: Callable[[], None]) -> None:
            gatherer.set(lambda function, args: home.switch(_Call.of(function, args)))
            point()

        def resume(point: greenlet, answer: Any) -> None:
            waiting[point] = point.switch(answer)
            if point.dead:
                del waiting[point]

        try:
            for function in points:
                resume(greenlet(begin), function)
            # The first point leads, so where no batch is possible the points finish in turn.
            while waiting:
                first = next(iter(waiting))
                alike = {p: call for p, call in waiting.items() if call.form == waiting[first].form}
                try:
                    answers = self._answer(list(alike.values()))
                except Exception as error:
                    first.throw(type(error), error, error.__traceback__)  # for it to name its place
                    raise
                for point, answer in zip(alike, answers, strict=False):
                    resume(point, answer)
        finally:
            for point in waiting:
                with contextlib.suppress(KeyboardInterrupt, Exception):
                    point.throw(KeyboardInterrupt)

    def _answer(self, calls: list[_Call]) -> list[Any]:
        """Return the results of all the calls, or else of the first."""
        form = calls[0].form
        if self._batches.get(form, len(calls) > 1):
            try:
                answers = _in_one_batch(calls, self._size)
                self._batches[form] = True
                return answers
            except _NoBatchError:
                self._batches[form] = False
        return [form.apply(calls[0].arrays)]


def _in_one_batch(calls: list[_Call], size: int) -> list[Any]:
    _require_room(calls[0].form.types, size)
    # The batch keeps its size as points finish, so that it compiles once.
    hands = math.gcd(size, jax.device_count())
    dealt = np.arange(size).reshape(-1, hands).T.ravel()  # so that each device has its share
    padded = [calls[min(number, len(calls) - 1)].arrays for number in dealt.tolist()]
    rows = [_stack(column) for column in zip(*padded, strict=True)]
    results = _each_point(calls[0].form, *layout.everywhere((dealt < len(calls), rows)))
    results = jax.tree.map(lambda leaf: leaf if noise.is_key(leaf) else np.asarray(leaf), results)
    places = dealt.argsort()[: len(calls)].tolist()
    return [jax.tree.map(lambda leaf, n=n: leaf[n], results) for n in places]


def _require_room(arrays: Sequence[Any], size: int) -> None:
    if size * sum(array.size * array.dtype.itemsize for array in arrays) > _MOST_BYTES:
        raise _NoBatchError


def _stack(arrays: Sequence[Any]) -> Any:
    if not noise.is_key(arrays[0]):
        return np.stack(arrays)
    words: Any = np.stack([jax.random.key_data(key) for key in arrays])
    return jax.random.wrap_key_data(words, impl=jax.random.key_impl(arrays[0]))


@functools.partial(jax.jit, static_argnums=0)
def _each_point(form: _Form, wanted: Bool[Array, " points"], rows: list[Array]) -> PyTree:
    size, call = len(wanted), jax.jit(lambda arrays: lanes.firm(form.apply(arrays)))

    def one_point(wanted: Bool[Array, ""], arrays: list[Array]) -> PyTree:
        traced = call.trace(arrays)
        _require_room(jax.tree.leaves(traced.out_info), size)
        if any("callback" in o.primitive.name for o in programs.operations(traced.jaxpr.jaxpr)):
            raise _NoBatchError
        blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), traced.out_info)
        return lax.cond(wanted, lambda: call(arrays), lambda: blank)

    if size % jax.device_count() == 0:
        return spread(in_turn_on_cpu(one_point))(wanted, rows)
    # Too few to share out, so each has all the devices in turn.
    return layout.everywhere(lax.map(lambda row: one_point(*row), (wanted, rows)))
