import contextlib

import jax
import numpy as np
import pytest

from jaxai import spread
from jaxai.core.execution import compiling, devices


@pytest.mark.skipif(devices.core_count() == 1, reason="no core is idle")
def test_a_call_that_is_compiled_ahead_is_not_run_and_not_compiled_again(compilations):
    ran, rows = [], np.arange(6.0)

    def double(x):
        jax.debug.callback(ran.append, x)
        return 2 * x

    with compilations() as compiled:
        compiling.ahead(lambda: ran.append(spread(double)(rows)))
        jax.effects_barrier()
        assert ran == []
        assert spread(double)(rows).tolist() == (2 * rows).tolist()
    assert len(compiled) == 1


def test_a_mistake_ends_the_looking_ahead():
    with pytest.raises(ZeroDivisionError) if devices.core_count() > 1 else contextlib.nullcontext():
        compiling.ahead(lambda: 1 / 0)
    assert spread(abs)(-np.arange(3)).tolist() == [0, 1, 2]
