import functools

import jax
import numpy as np
import pytest

from jaxai import InputError
from jaxai.core.together import together
from jaxai.lab import batching
from jaxai.lab.batching import side_by_side


def walk(key, place, step, power):
    return jax.random.fold_in(key, 1), place + step**power


def walker(log, number, steps=2, function=walk):
    key, place = jax.random.key(number), np.zeros(2, np.float32)
    for _ in range(steps):
        key, place = together(function, key, place, float(number), 2)
        log.append((number, place.tolist(), jax.random.key_data(key).tolist()))


@pytest.mark.parametrize(("points", "in_turn"), [(3, True), (6, False), (70, True)])
def test_points_of_any_length_get_their_own_answers_from_one_compilation(
    points, in_turn, compilations, monkeypatch
):
    if not in_turn:  # as on an accelerator
        monkeypatch.setattr(batching, "in_turn_on_cpu", lambda function: function)
    alone, batched = [], []
    for number in range(points):
        walker(alone, number, 1 + number % 3)
    with compilations() as compiled:
        side_by_side([functools.partial(walker, batched, n, 1 + n % 3) for n in range(points)])
    assert sorted(batched) == alone
    assert [entry[0] for entry in batched[:3]] == [0, 1, 2]
    assert compiled.count("jit(_each_point)") == 1


def large_result(key, place, step, power):
    return key, jax.numpy.tile(place, 100)


def calls_the_host(key, place, step, power):
    return key, jax.pure_callback(np.negative, jax.typeof(place), place)


@pytest.mark.parametrize("function", [large_result, calls_the_host])
def test_calls_that_cannot_be_batched_finish_point_by_point(function, monkeypatch):
    monkeypatch.setattr(batching, "_MOST_BYTES", 1000)
    log = []
    side_by_side([functools.partial(walker, log, n, function=function) for n in range(2)])
    assert [entry[0] for entry in log] == [0, 0, 1, 1]


def test_a_fault_in_a_batch_reaches_the_first_point_and_interrupts_the_others():
    def refuse(value):
        raise InputError("No.")

    def point(number):
        try:
            together(refuse, 1.0)
        except BaseException as error:
            seen[number] = type(error)
            raise

    seen = {}
    with pytest.raises(InputError, match="No"):
        side_by_side([functools.partial(point, number) for number in range(3)])
    assert seen == {0: InputError, 1: KeyboardInterrupt, 2: KeyboardInterrupt}
