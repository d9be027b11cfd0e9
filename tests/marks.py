import jax
import pytest

from jaxai.core.execution import devices, jax_versions


class Peer:
    """Another library, imported when a test first uses it. Without it, that test is skipped."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith("_"):  # as pytest asks of all that a module holds
            raise AttributeError(attribute)
        return getattr(pytest.importorskip(self._name), attribute)


needs_kernel = pytest.mark.skipif(
    not (devices.on_cpu() and jax_versions.has_kernel()), reason="there is no CPU kernel here"
)
needs_devices = pytest.mark.skipif(jax.device_count() == 1, reason="there is only one device")
