"""Count a function's kernel launches and host waits on an H100, with no GPU.

XLA compiles for a device that it is only told about. The compiled text shows what each turn of a
loop launches, and a run on the CPU shows how many turns there are.
"""

import collections
import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

from jaxai.core.execution import programs

_DEVICE = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_block_limit": 1 << 16,
    "registers_per_core_limit": 1 << 16,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 227 << 10,
    "shared_memory_per_core": 228 << 10,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "l2_cache_size": 50 << 20,
    "device_memory_size": 84_929_347_584,
    "memory_bandwidth": 3_352_320_000_000,
    "cuda_compute_capability": "{ major: 9 }",
}
_LIBRARIES = (
    'platform_name: "CUDA" dnn_version_info {major: 9 minor: 7} runtime_version {major: 13}'
)
_NO_LAUNCH = frozenset(
    """
    parameter constant tuple get-tuple-element bitcast opt-barrier after-all partition-id replica-id
    """.split()
)
_INSTRUCTION = re.compile(
    r"\s*(?:ROOT )?%?(?P<name>\S+) = (?P<shape>.*?[\]})]) (?P<kind>[a-z-]+)\("
)

Runs = collections.Counter[tuple[str, Any]]  # by a loop's or a branch's label, and its part


class Counts(NamedTuple):
    """Kernels and library calls, waits for a condition's value, and the bytes of plain copies."""

    launches: float
    syncs: float
    copied: float


@contextlib.contextmanager
def gpu_form() -> Iterator[None]:
    """Give programs the form that they have on a GPU, wherever they run."""
    jax.clear_caches()  # or a program that was traced for the CPU could be reused
    with mock.patch("jax.default_backend", lambda: "gpu"):
        yield
    jax.clear_caches()


def count(function: Callable[..., Any], *args: Any) -> tuple[Counts, Any]:
    """Return the counts for `function(*args)`, and its result."""
    with gpu_form():
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
        arrays, runs = jax.tree.leaves(args), Runs()
        results = jax.jit(functools.partial(_replay, program, "", runs))(*arrays)
        jax.block_until_ready(results)
        jax.effects_barrier()
        text = _compile(functools.partial(_replay, program, "", None), arrays)
    total = sum(times * np.array(cost) for times, cost, _ in steps(text, runs))
    return Counts(*total), jax.tree.unflatten(jax.tree.structure(shapes), results)


def _replay(program: Any, path: str, runs: Runs | None, *arrays: Any) -> list[Any]:
    """Evaluate a program, with a label on each loop and branch. Given `runs`, tally them there."""
    jaxpr = getattr(program, "jaxpr", program)
    values = dict(zip(jaxpr.constvars, getattr(program, "consts", ()), strict=True))
    values |= zip(jaxpr.invars, arrays, strict=True)

    def read(variables: list[Any]) -> list[Any]:
        return [var.val if hasattr(var, "val") else values[var] for var in variables]

    for number, operation in enumerate(jaxpr.eqns):
        label, primitive = f"{path}_{number}", operation.primitive
        params, inputs = dict(operation.params), read(operation.invars)
        if primitive.name in ("while", "cond", "scan"):
            _tally(runs, label, "entered")
            for name in params.keys() & {"body_jaxpr", "jaxpr"}:
                params[name] = _tallied(params[name], label, "body", runs)
            if "branches" in params:
                parts = enumerate(params["branches"])
                params["branches"] = tuple(_tallied(part, label, n, runs) for n, part in parts)
            with jax.named_scope(f"flow{label}"):
                results = primitive.bind(*inputs, **params)
        elif inner := _called_program(operation):
            results = _replay(inner, label, runs, *inputs)
        else:
            with operation.ctx.manager:
                results = primitive.bind(*inputs, **primitive.get_bind_params(params))
        results = results if primitive.multiple_results else [results]
        values |= zip(operation.outvars, results, strict=True)
    return read(jaxpr.outvars)


def _called_program(operation: Any) -> Any:
    """Return the program of a call, if there is a loop or a branch in it."""
    for part in operation.params.values():
        if hasattr(part, "eqns"):
            names = {
                step.primitive.name for step in programs.operations(getattr(part, "jaxpr", part))
            }
            if names & {"while", "cond"}:
                return part
    return None


def _tallied(program: Any, label: str, part: Any, runs: Runs | None) -> Any:
    def run(*arrays: Any) -> list[Any]:
        _tally(runs, label, part)
        return _replay(program, f"{label}_{part}", runs, *arrays)

    return jax.make_jaxpr(run)(*program.in_avals)


def _tally(runs: Runs | None, label: str, part: Any) -> None:
    if runs is not None:
        jax.debug.callback(lambda: runs.update([(label, part)]))


def _compile(function: Callable[..., Any], arrays: list[Any]) -> str:
    facts = " ".join(f"{name}: {value}" for name, value in _DEVICE.items())
    target = f"gpu_device_info {{ {facts} }} {_LIBRARIES}"
    found = topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1")
    mesh = jax.sharding.Mesh(np.array(found.devices[:1]), ("gpu",))
    there = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    types = [jax.typeof(array) for array in arrays]
    shapes = [jax.ShapeDtypeStruct(kind.shape, kind.dtype, sharding=there) for kind in types]
    return jax.jit(function).lower(*shapes).compile().as_text()


def steps(text: str, runs: Runs) -> Iterator[tuple[float, Counts, str]]:
    """Yield each instruction of compiled text that costs something, after how often it runs."""
    blocks = re.findall(r"^(ENTRY )?%?(\S+) \([^\n]*\{\n(.*?)^\}", text, re.M | re.S)
    bodies = {entry.strip() or name: body.splitlines() for entry, name, body in blocks}

    def walk(name: str, times: float) -> Iterator[tuple[float, Counts, str]]:
        for line in bodies[name]:
            found = _INSTRUCTION.match(line)
            assert found, line
            kind, parts = found["kind"], dict(re.findall(r"(\w+)=%?([\w.-]+)", line))
            if kind == "call":
                yield from walk(parts["to_apply"], times)
            elif kind == "while" and (fixed := re.search(r'trip_count":\{"n":"(\d+)', line)):
                yield from walk(parts["body"], times * int(fixed[1]))
            elif kind == "while":
                turns = times * _mean_runs(line, "body", runs)
                yield turns + times, Counts(0, 1, 0), line
                yield from walk(parts["condition"], turns + times)
                yield from walk(parts["body"], turns)
            elif kind == "conditional":
                yield times, Counts(0, 1, 0), line
                for number, branch in enumerate(_branches(line, parts)):
                    yield from walk(branch, times * _mean_runs(line, number, runs))
            elif kind not in _NO_LAUNCH and not kind.endswith("-done"):
                copies = kind == "copy" or found["name"].startswith(("copy_fusion", "wrapped_copy"))
                yield times, Counts(1, 0, copies * _bytes(found["shape"])), line

    return walk("ENTRY", 1)


def _branches(line: str, parts: dict[str, str]) -> list[str]:
    if listed := re.search(r"branch_computations=\{(.*?)\}", line):
        return re.findall(r"[\w.-]+", listed[1])
    return [parts["false_computation"], parts["true_computation"]]


def _mean_runs(line: str, part: Any, runs: Runs) -> float:
    if not (labelled := re.search(r'flow(\w+)/(?:while|cond)"', line)):
        return 1  # JAX made it in lowering, as it does to draw from a gamma distribution
    return runs[labelled[1], part] / max(runs[labelled[1], "entered"], 1)


def _bytes(shape: str) -> int:
    arrays = re.findall(r"(?:pred|[a-z]+(\d+))\[([\d,]*)\]", shape)
    sizes = [(int(bits or 8) // 8, map(int, re.findall(r"\d+", axes))) for bits, axes in arrays]
    return sum(width * math.prod(axes) for width, axes in sizes)
