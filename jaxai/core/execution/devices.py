"""The devices that a batch runs on."""

import math
import os
import warnings
from pathlib import Path

import jax

from jaxai.core.errors import InputError
from jaxai.core.execution.hosts import cgroups

_ASSUMED_HOST_BYTES = 16 << 30

_required: str | None = None  # like JAX's backend, it holds for the whole process


def on_cpu() -> bool:
    """Return whether arrays are made on a CPU. It is the one question asked of the backend."""
    return jax.default_backend() == "cpu"


def precision() -> str:
    """Return the precision for a small network's products. A GPU's default rounds to 11 bits."""
    return jax.config.values["jax_default_matmul_precision"] or "highest"


def share(count: int) -> int:
    """Return how many of a batch's items one device gets."""
    return -(-count // jax.device_count())


def local_gpus() -> int:
    """Return how many GPUs this process computes on."""
    return jax.local_device_count() if jax.default_backend() == "gpu" else 0


def description() -> dict[str, str | int]:
    """Return what a run's record says of its devices."""
    return {
        "platform": jax.default_backend(),
        "kind": jax.devices()[0].device_kind,
        "count": jax.device_count(),
        "processes": jax.process_count(),
    }


def use_all_cores() -> None:
    """Make each CPU core a JAX device, so that batches spread over all of them.

    Call it before the first array is made, and before importing pgx. A device count that you set
    yourself, with `JAX_NUM_CPU_DEVICES` or `XLA_FLAGS`, is kept.
    """
    chosen = jax.config.values["jax_num_cpu_devices"] >= 0
    if chosen or "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", ""):
        return
    cores = core_count()
    try:
        jax.config.update("jax_num_cpu_devices", cores)
    except RuntimeError:
        if on_cpu() and jax.local_device_count() != cores:
            warnings.warn(
                f"JAX has already started, so batches will use {jax.local_device_count()} of "
                f"{cores} cores. Call use_all_cores() before making an array or importing pgx.",
                stacklevel=2,
            )


def configure(kind: str | None) -> None:
    """Before JAX starts: choose "cpu" or "gpu", use every core, and cache programs on disk."""
    if kind == "cpu":
        jax.config.update("jax_platforms", "cpu")
    use_all_cores()
    if jax.config.values["jax_compilation_cache_dir"] is None:
        caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        jax.config.update("jax_compilation_cache_dir", str(Path(caches, "jaxai")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def require_platform(kind: str | None) -> None:
    """Start JAX, and refuse to fall back on another kind of device than "cpu" or "gpu" asks for."""
    global _required
    remedy = 'For an NVIDIA GPU, run `pip install ".[cuda]"` in jaxai\'s folder, and `nvidia-smi`.'
    try:
        found = jax.default_backend()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0] or "it found no device of the kind in JAX_PLATFORMS"
        raise InputError(f"JAX can't start: {cause}. {remedy}") from None
    if kind and found != kind:
        raise InputError(f"--device {kind}: JAX finds only a {found.upper()}. {remedy}")
    _required = kind


def required_platform() -> str | None:
    """Return the kind of device that the user asked for, for the jobs that this process starts."""
    return _required or os.environ.get("JAXAI_DEVICE", "").lower() or None


def core_count() -> int:
    """Return how many cores this process may use, by its affinity and its cgroup's quota."""
    known = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if known else os.cpu_count() or 1
    return math.ceil(min(cores, cgroups.core_limit()))


def require_memory(needed: int, holder: str, remedy: str) -> None:
    """Refuse what can't fit on one device, before any of its arrays is made."""
    if needed > (held := device_bytes()):
        sizes = f"{needed / 1e9:,.1f} GB, and a device has {held / 1e9:.1f} GB"
        raise InputError(f"{holder} need {sizes}. {remedy}.")


def device_bytes() -> int:
    """Return the memory of one device. CPU devices share the host's, or their cgroup's."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit
    known = hasattr(os, "sysconf")
    host = (
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else _ASSUMED_HOST_BYTES
    )
    return int(min(host, cgroups.memory_limit())) // jax.local_device_count()
