"""The parts of JAX that aren't stable. Each is None in a version that lacks it."""

import importlib
from collections.abc import Callable
from typing import Any

import jax

VERSION = jax.__version_info__
# The kernel is not a stable interface of XLA, so a release gets it once the tests pass there.
_FIRST_UNTESTED = (0, 13)


def _find(name: str, *modules: str) -> Any:
    for module in modules:
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
    return None


dce_jaxpr = _find("dce_jaxpr", "jax.interpreters.partial_eval")
eval_jaxpr = _find("eval_jaxpr", "jax.core")
batchers = _find("primitive_batchers", "jax.interpreters.batching")
lower_fun = _find("lower_fun", "jax.interpreters.mlir")
register_lowering = _find("register_lowering", "jax.interpreters.mlir")
summarize_source = _find("summarize", "jax.extend.source_info_util")
untraced = _find("eval_context", "jax.core") or jax.ensure_compile_time_eval
find_top_trace = _find("find_top_trace", "jax.extend.core")
xla_metadata_call = _find(
    "xla_metadata_call", "jax.experimental.xla_metadata", "jax.experimental.scheduling_groups"
)


def has_kernel() -> bool:
    """Return whether this JAX has all that the CPU kernel needs."""
    parts = (dce_jaxpr, eval_jaxpr, batchers, lower_fun, register_lowering, xla_metadata_call)
    return VERSION < _FIRST_UNTESTED and None not in parts


def separate_call(function: Callable[..., Any], **requests: str) -> Callable[..., Any]:
    """Return `function` as a call that XLA neither inlines nor fuses with its neighbours."""
    return xla_metadata_call(function, inlineable="false", **requests)


def is_outermost() -> bool:
    """Return whether the caller is known to be outside `jit` and every other transformation."""
    return find_top_trace is not None and type(find_top_trace(())).__name__ == "EvalTrace"
