"""Raven's rocket launcher for a million agents, beside ferrifuzz, pyfuzzylite and scikit-fuzzy."""

import functools
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxai
from experiments.benchmarks import timing
from experiments.benchmarks.peers import fuzzy as peers
from experiments.benchmarks.timing import Contender
from jaxai import fuzzy
from jaxai.lab.catalogue import shipped_configs

AGENTS = 1_000_000
FEW_AGENTS = 10_000
MANY_AGENTS = 12_000_000
METHODS = ("exact_centroid", "centroid", "average_of_maxima")
CHECKED = 200
# ferrifuzz samples both ends of the range, which moves a shoulder's centroid a little.
TOLERANCE = 0.5


def situations(module: fuzzy.Module, count: int) -> peers.Columns:
    """Return inputs drawn evenly from their ranges."""
    random = np.random.default_rng(0)
    return {
        n: random.uniform(v.low, v.high, count).astype(np.float32) for n, v in module.inputs.items()
    }


def ours(name: str, module: fuzzy.Module, columns: peers.Columns, method: str | None) -> Contender:
    """Call `fuzzy.evaluate` as a user would, with no `jit` around it."""
    inputs, count = jax.device_put(columns), len(next(iter(columns.values())))

    def run(seed: int) -> jax.Array:
        return next(iter(fuzzy.evaluate(module, inputs, method).values()))

    return Contender(f"jaxai: {name}, {count:,} agents", count, run, jax.device_count())


def peer(name: str, call: Any, count: int, devices: int = 1) -> Contender:
    """Wrap another library's call."""
    return Contender(f"{name}, {count:,} agents", count, lambda seed: call(), devices)


def private_modules(module: fuzzy.Module, count: int) -> fuzzy.Module:
    """Return a module for each agent, with its own sets, weights and conclusions."""
    tunable = fuzzy.Tunable.of(module)
    vectors = 0.1 * jax.random.normal(jax.random.key(0), (count, tunable.size))
    return jax.jit(jax.vmap(tunable.module))(vectors)


def large_module() -> fuzzy.Module:
    """Return a full matrix of 15,552 rules, read from text."""
    sizes = [6, 6, 6, 6, 6, 2]
    inputs = [
        fuzzy.Variable(f"x{i}", 0, 1, [f"s{k}" for k in range(n)]) for i, n in enumerate(sizes)
    ]
    cells = np.random.default_rng(0).integers(5, size=sizes)
    rules = [
        f"if {' and '.join(f'x{i} is s{k}' for i, k in enumerate(cell))} then y is t{number}"
        for cell, number in np.ndenumerate(cells)
    ]
    return fuzzy.Module(inputs, [fuzzy.Output("y", 0, 1, [f"t{k}" for k in range(5)])], rules)


def working_bytes(module: fuzzy.Module, method: str) -> int:
    """Return the memory that XLA plans for 12M agents on all devices, beyond inputs and outputs."""
    inputs = dict.fromkeys(module.inputs, jax.ShapeDtypeStruct((MANY_AGENTS,), jnp.float32))
    call = jax.jit(functools.partial(fuzzy.evaluate, defuzzifier=method))
    plan: Any = call.lower(module, inputs).compile().memory_analysis()
    return plan.temp_size_in_bytes * jax.device_count()


def line_up(rocket: fuzzy.Module) -> dict[str, Contender]:
    """Return our calls, and those of the peers that run in this process."""
    many = situations(rocket, AGENTS)
    few, field = {name: column[:FEW_AGENTS] for name, column in many.items()}, {}
    for method in METHODS:
        field[method] = ours(method, rocket, many, method)
        field[f"few {method}"] = ours(method, rocket, few, method)
    add = functools.partial(jax.jit(jnp.add), *jax.device_put(list(many.values())))
    field["add"] = peer("Adding the two inputs", add, AGENTS, jax.device_count())
    if timing.installed("ferrifuzz"):
        for key, columns, count in (
            ("ferrifuzz", many, AGENTS),
            ("few ferrifuzz", few, FEW_AGENTS),
        ):
            field[key] = peer(
                "ferrifuzz", peers.ferrifuzz(rocket, columns), count, jax.device_count()
            )
    if timing.installed("skfuzzy"):
        some = {name: column[:2000] for name, column in many.items()}
        field["scikit-fuzzy"] = peer("scikit-fuzzy", peers.scikit_fuzzy(rocket, some), 2000)
    own = private_modules(rocket, AGENTS)
    for method in (METHODS[0], METHODS[2]):
        field[f"private {method}"] = ours(f"{method}, a module each", own, many, method)
    return field


def main() -> None:
    """Check the answers, time everything, and print the tables."""
    jaxai.use_all_cores()
    timing.print_setting("ferrifuzz", "scikit_fuzzy")
    rocket = fuzzy.load(shipped_configs()["raven_weapons"].parent / "fuzzy/rocket_launcher.yaml")
    field, start = line_up(rocket), time.perf_counter()
    large = large_module()
    building = time.perf_counter() - start
    field["large"] = ours("exact_centroid, 15,552 rules", large, situations(large, 100_000), None)
    some = {name: column[:FEW_AGENTS] for name, column in situations(rocket, AGENTS).items()}
    with peers.pyfuzzylite(rocket, some) as call:
        if call:
            field["pyfuzzylite"] = peer("pyfuzzylite", call, FEW_AGENTS)
        answers = {key: np.asarray(one.warm_up())[:CHECKED] for key, one in field.items()}
        rivals = [key for key in ("ferrifuzz", "pyfuzzylite", "scikit-fuzzy") if key in field]
        for key in (*rivals, "centroid"):
            if not (gap := abs(answers[key] - answers["exact_centroid"]).max()) < TOLERANCE:
                raise SystemExit(f"{key} differs from the exact centroid by {gap}")
        timing.race(list(field.values()))

    timing.print_rates(field.values(), "Agents")
    pairs = [(method, rival) for rival in rivals for method in METHODS[:2]]
    pairs += [(f"few {method}", "few ferrifuzz") for method in METHODS[:2]]
    pairs += [("private exact_centroid", "ferrifuzz"), ("add", "average_of_maxima")]
    rows = [
        [f"{field[a].name}, against {field[b].name}", f"{field[a].rate / field[b].rate:,.1f}x"]
        for a, b in pairs
        if b in field
    ]
    seconds = f"{building:.1f} s + {field['large'].compile_seconds:.1f} s"
    rows.append(["Building and compiling 15,552 rules", seconds])
    rows += [
        [f"Working memory, {m}, 12M agents", f"{working_bytes(rocket, m) / 1e6:.0f} MB"]
        for m in METHODS
    ]
    timing.print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
