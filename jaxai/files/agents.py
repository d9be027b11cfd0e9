"""Saved agents: any `Component`, as JSON for its structure and tensors for its numbers.

A file can name only what `stored_types` lists, and what the caller passes as `own` or `like`.
"""

import contextlib
import dataclasses
import functools
import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxai.core.component import Component
from jaxai.core.errors import InputError, quote
from jaxai.core.features import Features
from jaxai.core.libraries.leaves import dotted, is_array
from jaxai.files import migrations, networks, shipped, stored_types
from jaxai.files.arrays import read_arrays, write_arrays
from jaxai.files.text import reading, require_free

MOST_LEVELS = 200

_KIND = "agent"
_SEQUENCES = {"tuple": tuple, "list": list, "frozenset": frozenset}
_MAPPINGS = {"dict": dict, "ordered_dict": OrderedDict}
_OWN = "own."

# Gives a network like the one at a place. That is a field of a class, beside some others.
NetworkSource = Callable[[str, Any, Mapping[str, Any]], Any]


def save_agent(agent: Component, path: str | Path, *, overwrite: bool = False) -> None:
    """Write an agent, or any other `Component`, to a `.safetensors` file.

    Your own classes and functions are stored by name alone, and another library's network by its
    arrays alone. `load_agent` is given the rest.
    """
    if not isinstance(agent, Component):
        raise InputError(f"Expected save_agent(agent, path), but the agent is {quote(agent)}.")
    require_free(Path(path), overwrite)
    write_arrays(Path(path), _KIND, *describe(agent))


def load_agent(path: str | Path, *, own: Iterable[Any] = (), like: Component | None = None) -> Any:
    """Read what `save_agent` wrote, or a shipped agent such as `connect_four_zero`.

    Args:
        path: The file, or the shipped agent's name.
        own: Your classes and functions that the agent is made of.
        like: An agent of the same structure, with any weights. It supplies those classes and
            functions, and the code of any Flax, Equinox or `Partial` network.
    """
    if like is None:
        return read_agent(path, own)
    if not isinstance(like, Component):
        raise InputError(
            f"`like` takes a whole agent, such as a networks.Policy, not {quote(like)}."
        )
    held: dict[str, Any] = {}
    _described(like, {}, held)

    def counterpart(place: str, *_: Any) -> Any:
        if place not in held:
            raise InputError(f"It has a network at {place}, and `like` has none there. Match them.")
        return held[place]

    agent = read_agent(path, [*own_parts(like), *own], counterpart)
    with reading(path, "an agent"):
        networks.require_same_leaves(_sized_leaves(agent), _sized_leaves(like))
    return agent


def read_agent(path: str | Path, own: Iterable[Any], source: NetworkSource | None = None) -> Any:
    """Read a saved agent, and ask `source` for the structure of each other library's network."""
    arrays, content, version = read_arrays(shipped.agent_file(path), _KIND)
    named: dict[str, Any] = {}
    with reading(path, "an agent"):
        for one in own:
            _claim(named, _OWN + _bare_name(one), one)
        return _Reader(arrays, named, version, source).build(content, 0)


def own_parts(agent: Component) -> list[Any]:
    """Return the user's classes and functions that a saved copy of an agent would name."""
    named: dict[str, Any] = {}
    with contextlib.suppress(InputError):  # a part that can't be saved is in no file
        _described(agent, named, {})
    return [thing for name, thing in named.items() if name.startswith(_OWN)]


def _sized_leaves(agent: Any) -> dict[str, Any]:
    """Single numbers are left out: those are settings, which the file decides."""
    return {dotted(path): leaf for path, leaf in jax.tree.leaves_with_path(agent) if np.ndim(leaf)}


def describe(agent: Component) -> tuple[dict[str, np.ndarray], Any]:
    """Return an agent's arrays by path, and the rest of it as JSON values."""
    arrays, content = _described(agent, {}, {})
    return {name: np.asarray(array) for name, array in arrays.items()}, content


def _described(
    agent: Component, named: dict[str, Any], held: dict[str, Any]
) -> tuple[dict[str, Any], Any]:
    """Also note the classes and functions in `named`, and other libraries' networks in `held`."""
    arrays: dict[str, Any] = {}
    name_of: Any = functools.cache(
        lambda thing: _claim(named, stored_types.name_of(thing) or _OWN + thing.__name__, thing)
    )

    def encode(value: Any, path: tuple[str, ...]) -> Any:
        def each(items: Iterable[tuple[Any, Any]]) -> list[Any]:
            return [encode(item, (*path, str(name))) for name, item in items]

        place, kind = ".".join(path), type(value)
        if len(path) > MOST_LEVELS:
            raise InputError(f"An agent may be nested {MOST_LEVELS} levels deep. Flatten it.")
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:  # as text, since JSON has no infinity
            return {"float": repr(value)}
        if isinstance(value, np.ndarray | np.generic | jax.Array) and _is_numeric(value):
            name = place if place not in arrays else f"{place}#{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if networks.is_stored_as_arrays(value):
            held[place], found = value, networks.arrays_of(value)
            leaves = each(
                (name, leaf if is_array(leaf) else np.asarray(leaf)) for name, leaf in found.items()
            )
            parts = {"arrays": dict(zip(found, leaves, strict=True))}
            return {"network": parts | {"place": place, "functions": networks.statics_of(value)}}
        if kind is Features:
            return {"features": each(enumerate(value))}
        if kind in _SEQUENCES.values():
            return {kind.__name__: each(enumerate(value))}
        if kind in _MAPPINGS.values():
            tag = "dict" if kind is dict else "ordered_dict"
            return {tag: list(zip(each(enumerate(value)), each(value.items()), strict=True))}
        if (
            (names := _field_names(kind))
            or isinstance(value, Component)
            or hasattr(kind, "_fields")
        ):
            fields = each((name, getattr(value, name)) for name in names)
            return {"class": name_of(kind), "fields": dict(zip(names, fields, strict=True))}
        if inspect.isroutine(value):
            return {"function": name_of(value)}
        raise InputError(
            f"Can't save {type(agent).__name__}.{place}, a {kind.__name__}. Use numbers, arrays, "
            "text, tuples, dicts, functions and Components."
        )

    return arrays, encode(agent, ())


@dataclasses.dataclass
class _Reader:
    arrays: Mapping[str, np.ndarray]
    own: Mapping[str, Any]
    version: int
    source: NetworkSource | None

    def build(self, content: Any, level: int, owner: tuple[Any, ...] = (None, {})) -> Any:
        if level > MOST_LEVELS:
            raise InputError(f"It is nested over {MOST_LEVELS} levels deep. Use another copy.")
        if content is None or isinstance(content, bool | int | str):
            return content
        if "class" in content:
            content = migrations.upgraded(content, self.version)
            kind = self._find(content["class"])
            fields: dict[str, Any] = {}
            # A network comes last, since its source may look at the fields beside it.
            for name, part in sorted(content["fields"].items(), key=_is_network):
                fields[name] = self.build(part, level + 1, (kind, fields))
            return _instance(kind, fields)
        ((tag, body),) = content.items()
        if tag == "float":
            return float(body)
        if tag == "array":
            return self.arrays[body]
        if tag == "function":
            return self._find(body)
        if tag == "network":
            return self._network(body, owner)
        if tag in _MAPPINGS:
            return _MAPPINGS[tag]([self.build(part, level + 1) for part in pair] for pair in body)
        items = [self.build(item, level + 1) for item in body]
        return Features(*items) if tag == "features" else _SEQUENCES[tag](items)

    def _network(self, record: Mapping[str, Any], owner: tuple[Any, ...]) -> Any:
        if self.source is None:
            raise InputError(
                f"Its {record['place']} is a network of your own, whose code no file holds. "
                "Pass an agent built in the same way as `like=`. In a config, add "
                "`network: file.py:Name`, and on the command line, --network."
            )
        arrays = {path: self.arrays[entry["array"]] for path, entry in record["arrays"].items()}
        like = self.source(record["place"], *owner)
        return networks.filled(like, record["place"], arrays, record["functions"])

    def _find(self, name: str) -> Any:
        if (found := self.own.get(name) or stored_types.find(name)) is not None:
            return found
        if name.startswith(_OWN):
            bare = name.removeprefix(_OWN)
            raise InputError(
                f"It is made with {quote(bare)}, which isn't jaxai's. Pass that in `own=[...]`, or "
                "an agent like it as `like=`, or in a config, as `own: [file.py:Name]`."
            )
        raise InputError(f"jaxai has no part {quote(name)}. If the file is newer, upgrade.")


def _is_network(field: tuple[str, Any]) -> bool:
    return isinstance(field[1], dict) and "network" in field[1]


def _is_numeric(array: Any) -> bool:
    return any(jax.dtypes.issubdtype(array.dtype, kind) for kind in (np.number, np.bool_))


def _field_names(kind: Any) -> tuple[str, ...]:
    """Return the fields of a frozen dataclass or a named tuple, and none for anything else."""
    if dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[union-attr]
        every = issubclass(kind, Component)  # type: ignore[arg-type]
        return tuple(field.name for field in dataclasses.fields(kind) if field.init or every)
    return getattr(kind, "_fields", ()) if issubclass(kind, tuple) else ()


def _instance(kind: type, fields: dict[str, Any]) -> Any:
    if unknown := fields.keys() - set(_field_names(kind)):
        raise InputError(
            f"{kind.__name__} has no field {quote(min(unknown))}. Restore it, or upgrade."
        )
    if not issubclass(kind, Component):
        return kind(**fields)
    # As when JAX rebuilds a component, its constructor doesn't run. A newer field gets its default.
    for field in dataclasses.fields(kind):
        if field.name not in fields and field.default is dataclasses.MISSING:
            raise InputError(f"It lacks {kind.__name__}.{field.name}. Give that field a default.")
        fields.setdefault(field.name, field.default)
    component = object.__new__(kind)
    vars(component).update(fields)
    return component


def _claim(named: dict[str, Any], name: str, thing: Any) -> str:
    if named.setdefault(name, thing) != thing:
        raise InputError(
            f"Two different parts are called {quote(name.removeprefix(_OWN))}, and a saved agent "
            "knows them by name alone. Define each with `def` or `class`, under a name of its own."
        )
    return name


def _bare_name(thing: Any) -> str:
    if not hasattr(thing, "__name__"):
        raise InputError(f"`own` lists classes and functions, not {quote(thing)}.")
    return thing.__name__
