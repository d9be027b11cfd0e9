"""Which operations a CPU kernel can hold. The tests compare each with plain JAX, in each type."""

import math
from collections.abc import Iterator

from jaxai.core.execution import programs
from jaxai.core.execution.cpu import rewrites, scatters
from jaxai.core.execution.programs import Jaxpr, JaxprEqn

ELEMENTWISE = frozenset(
    """
    add sub mul div rem neg abs sign min max clamp floor ceil round square integer_pow pow
    sqrt rsqrt cbrt exp exp2 expm1 log log1p logistic erf erfc erf_inv nextafter
    sin cos tan asin acos atan atan2 sinh cosh tanh
    and or xor not shift_left shift_right_logical shift_right_arithmetic population_count clz
    eq ne lt le gt ge eq_to lt_to le_to is_finite select_n convert_element_type
    """.split()
)
CALLS = frozenset(["jit", "custom_jvp_call", "custom_vjp_call", "remat2"])
OTHERS = frozenset(
    """
    jaxai_kernel custom_vmap_call while cond scan stop_gradient optimization_barrier
    iota broadcast_in_dim reshape squeeze transpose rev slice split concatenate stack unstack tile
    pad copy dynamic_slice dynamic_update_slice gather bitcast_convert_type
    random_seed random_wrap random_unwrap random_split random_fold_in random_bits
    """.split()
)
REDUCTIONS = frozenset(
    """
    reduce reduce_sum reduce_prod reduce_max reduce_min reduce_and reduce_or reduce_xor
    argmax argmin cumsum cumprod cummax cummin
    """.split()
)
DTYPES = frozenset(
    """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 key<fry>
    """.split()
)

_NATIVE = ELEMENTWISE | CALLS | OTHERS | REDUCTIONS
_MOST_COMPARISONS = 1 << 16
_MOST_READS, _LEAST_BATCH = 1 << 14, 8
# A library multiplies a batch quicker than a kernel does its items in turn. That outweighs
# lockstep's costs from these sizes on, which were measured. In an inner loop, such as a rollout,
# lockstep also waits for the slowest item.
_MOST_PRODUCTS = {"an item": 1 << 17, "a batch": 1 << 18, "many": 1 << 12, "inner loop": 1 << 16}


def obstacles(program: Jaxpr, items: int = 1) -> Iterator[tuple[programs.Nest, str]]:
    """Yield each operation that rules out a kernel for so many items, with the reason."""
    shared = min(_MOST_PRODUCTS["an item"], _MOST_PRODUCTS["a batch"] // max(items, 1))
    for operation, around in programs.nested_operations(program):
        depth = programs.loop_depth(around)
        most = max(shared, _MOST_PRODUCTS["inner loop" if depth > 1 else "many"])
        if (
            reason := _too_large(operation, most)
            or _reads_much(operation, items, depth)
            or _objection(operation)
        ):
            yield (*around, operation), reason


def explain(program: Jaxpr, items: int) -> list[str]:
    """Return a sentence for each line of source that rules out a kernel."""
    lines: dict[str, str] = {}
    # Of a line's operations, an unusual one says more than a call or a conversion.
    for nest, reason in sorted(obstacles(program, items), key=lambda o: _name(o[0]) in _NATIVE):
        lines.setdefault(programs.source_of(nest), f"`{_name(nest)}` {reason}")
    return [f"{source}: {text}" for source, text in lines.items()]


def _name(nest: programs.Nest) -> str:
    return nest[-1].primitive.name


def fit(program: Jaxpr, items: int = 1) -> bool:
    """Return whether a kernel can hold all of a program, and is the quicker way to run it."""
    return not any(obstacles(program, items))


def _too_large(operation: JaxprEqn, most_products: int) -> str | None:
    name, params = operation.primitive.name, operation.params
    if name not in ("dot_general", "conv_general_dilated", "sort", "top_k"):
        return None
    first, last = (programs.shape_of(operation.invars[n]) for n in (0, -1))
    unit, most = "multiplications", most_products
    if name == "dot_general":
        each = math.prod(first[axis] for axis in params["dimension_numbers"][0][0])
    elif name == "conv_general_dilated":
        each = math.prod(last[axis] for axis in params["dimension_numbers"][1][1:])
    else:
        unit, most = "comparisons", _MOST_COMPARISONS
        each = first[params["dimension" if name == "sort" else "axis"]]
    work = each * math.prod(programs.shape_of(operation.outvars[0]))
    return f"makes {work:,} {unit}, and past {most:,} lockstep is quicker" if work > most else None


def _reads_much(operation: JaxprEqn, items: int, depth: int) -> str | None:
    """Outside a kernel XLA makes better code for a gather, which pays once that is this long."""
    if operation.primitive.name != "gather" or items < _LEAST_BATCH or depth != 1:
        return None
    places = math.prod(programs.shape_of(operation.invars[1])[:-1])
    too_many = f"reads {places:,} places, and past {_MOST_READS:,} lockstep is quicker"
    return too_many if places > _MOST_READS else None


def _objection(operation: JaxprEqn) -> str | None:
    name = operation.primitive.name
    if others := programs.dtypes_of(operation) - DTYPES:
        return f"works on {min(others)}, which the kernel lacks"
    if (inner := rewrites.expansion(operation)) is not None:
        return next((reason for _, reason in obstacles(inner.jaxpr)), None)
    if name in scatters.NAMES or name in ("reduce", "reduce_window"):
        # The rewrites don't reach into the function that combines two entries.
        steps = [step for part in programs.parts(operation) for step in programs.operations(part)]
        if not all(step.primitive.name in ELEMENTWISE | CALLS for step in steps):
            return "combines entries by more than arithmetic"
    if rewrites.takes(operation):
        return None
    if name in ("reduce", "reduce_sum", "reduce_max", "reduce_min"):
        return "is too long for the kernel" if rewrites.goes_to_library(operation) else None
    return None if name in _NATIVE else "is an operation that the kernel lacks"
