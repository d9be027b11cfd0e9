"""What a command sets up before its first array."""

import enum
import gc
from collections.abc import Callable
from typing import Annotated

import typer

from jaxai.core.errors import InputError


class Platform(enum.StrEnum):
    """A kind of device."""

    CPU = "cpu"
    GPU = "gpu"


Device = Annotated[
    Platform | None,
    typer.Option(
        envvar="JAXAI_DEVICE",
        case_sensitive=False,
        help="Where to compute.",
        show_default="a GPU if there is one",
    ),
]


def start_jax(device: Platform | None = None, join: Callable[[], None] | None = None) -> None:
    """Start JAX on the device asked for. `join` finds a run's other processes before that."""
    # Tracing makes millions of lasting objects, which Python would look through again and again.
    gc.set_threshold(100_000, 50, 100)
    try:
        from jaxai.core.execution import devices
    except ValueError as error:
        raise InputError(f"JAX can't start: {error}. Check the JAX_ variables.") from None
    devices.configure(kind := device and device.value)
    if join:
        join()
    devices.require_platform(kind)
