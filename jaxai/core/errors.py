"""The error for a user's mistake, and the wording that its messages share."""

import contextlib
import difflib
import functools
import importlib
import inspect
import math
import numbers
import traceback
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import Any

_MOST_LISTED = 12
_MOST_QUOTED = 60

_TRACING_REMEDIES = {
    "TracerBoolConversionError": "Use jnp.where in place of `if`, `&`, `|` and `~` in place of "
    "`and`, `or` and `not`, jnp.minimum in place of `min`, and lax.while_loop in place of `while`.",
    "TracerArrayConversionError": "Use jax.numpy in place of NumPy, and index "
    "jnp.asarray(table) in place of a NumPy table.",
    "TracerIntegerConversionError": "Index jnp.asarray(table) in place of a list, use "
    "lax.fori_loop in place of `range`, and an int field for a size.",
    "ConcretizationTypeError": "Use jax.numpy in place of `math`, `.astype` in place of int() and "
    "float(), and an int field for a size.",
    "NonConcreteBooleanIndexError": "Use jnp.where in place of indexing by a mask.",
}
_LIBRARIES = ("jax", "jaxlib", "jaxai", "numpy")


class InputError(ValueError):
    """A mistake in a user's file, config or argument. The message names the place and remedy."""


class KeyedError(InputError):
    """A mistake at some keys of a document, for the caller to turn into a place."""

    def __init__(self, keys: Iterable[object], message: str) -> None:
        super().__init__(message)
        self.keys = tuple(map(str, keys))


class TracingError(InputError, TypeError):
    """A user's code wanted a value that JAX has only once it runs. The message has the line."""


def quote(text: object) -> str:
    """Quote a user's value for a message, cut short if it is long."""
    shown = repr(text)
    return shown if len(shown) <= _MOST_QUOTED else f"{shown[: _MOST_QUOTED - 3]}..."


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `name`, or else lists them."""
    by_lower_case = {option.lower(): option for option in known}
    near = difflib.get_close_matches(name[:_MOST_QUOTED].lower(), by_lower_case, n=1)
    if near:
        return f"Did you mean {by_lower_case[near[0]]!r}?"
    options = list(by_lower_case.values())
    if not options:
        return "Remove it."
    more = ", and others" if len(options) > _MOST_LISTED else ""
    return f"Choose from: {', '.join(options[:_MOST_LISTED])}{more}."


@contextlib.contextmanager
def at(place: object) -> Iterator[None]:
    """Put a place before the message of any mistake found inside, unless it starts with that."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{place}:", f"{place},", f"{place} ")):
            raise
        raise InputError(f"{place}: {error}") from None


def require_known(lack: str, known: Collection[str], *names: object) -> None:
    """Refuse a name that isn't known. `lack` leads up to it, as "There is no action" does."""
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{lack} {quote(name)}. {suggest(str(name), known)}")


def require_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    """Refuse a `value` that isn't a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quote(value)}.")
    require_within(name, value, least, most)


def require_within(name: str, value: object, low: float, high: float) -> None:
    """Refuse a plain number outside `[low, high]`. Arrays pass, since they may be traced."""
    if isinstance(value, numbers.Real) and not low <= value <= high:  # type: ignore[operator]
        raise InputError(f"{name} must lie between {low:,.12g} and {high:,.12g}, not {value}.")


def require_package(name: str) -> Any:
    """Import a module of a package that jaxai doesn't install."""
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise InputError(f"{package} isn't installed. Run `pip install {package}`.") from None


def list_faults(faults: list[str]) -> str:
    """Put faults on lines of their own, and count those that there is no room for."""
    more = [f"... and {len(faults) - _MOST_LISTED} more."] if len(faults) > _MOST_LISTED else []
    return "\n".join(faults[:_MOST_LISTED] + more)


def describe(error: BaseException, files: Container[str]) -> str:
    """Put an exception in one line, after the last place in `files` that it passed through."""
    if isinstance(error, TracingError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0]
    what = first_line if isinstance(error, InputError) else f"{type(error).__name__}: {first_line}"
    what += f" {cause}" if (cause := _tracing_cause(error)) else ""
    place = last_place(error, files)
    return f"{place}: {what}" if place else what


def _tracing_cause(error: BaseException) -> str | None:
    if remedy := _TRACING_REMEDIES.get(type(error).__name__):
        return f"Arrays and float fields have no value while JAX compiles. {remedy}"
    if "JAX arrays are immutable" in str(error):
        return "JAX's arrays can't be changed. Write `array = array.at[index].set(value)`."
    # NumPy reports this one as its own, when a traced value is written into one of its arrays.
    return _tracing_cause(error.__cause__) if error.__cause__ else None


def explain_tracing_errors(kind: type, methods: Iterable[str]) -> None:
    """Make a user's methods name their line where they use NumPy or `if` on a traced value."""
    for name in methods if kind.__module__.partition(".")[0] not in _LIBRARIES else ():
        if inspect.isfunction(method := vars(kind).get(name)):
            setattr(kind, name, explaining_tracing_errors(method))


def explaining_tracing_errors(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a user's function, which raises a `TracingError` in place of JAX's own."""

    @functools.wraps(function)
    def explaining(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (TypeError, IndexError, ValueError) as error:
            if isinstance(error, InputError) or not (cause := _tracing_cause(error)):
                raise
            own = [
                (frame, line)
                for frame, line in traceback.walk_tb(error.__traceback__)
                if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
            ]
            if not own:
                raise
            last = traceback.StackSummary.extract(iter(own))[-1]
            place = f"{last.filename}, line {last.lineno}" + f": `{last.line}`" * bool(last.line)
            raise TracingError(f"{place}: {cause}") from None

    return explaining


def last_place(error: BaseException, files: Container[str]) -> str | None:
    """Return the innermost file and line of a traceback that lies in `files`."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    return f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else None
