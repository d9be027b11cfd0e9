"""Config sections that build something, chosen by `kind`: a built-in name or `file.py:Name`."""

import contextlib
import inspect
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import pydantic

from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, list_faults, quote, require_known
from jaxai.files.documents import unspelled
from jaxai.lab.config import own_code
from jaxai.lab.config.settings import Origin, Settings, explain, fault, refuse_unknown

_PLAIN_TYPES = {name: kind for kind in (int, float, bool, str) for name in (kind, kind.__name__)}


class Part(Settings):
    """A config's section that describes an environment, an agent or a piece of one."""

    kind: str
    _built: Any = pydantic.PrivateAttr(None)

    @property
    def built(self) -> Any:
        """The environment that it describes. For an agent, call `built_for`."""
        return self._built

    def build(self) -> Any:
        """Make the object. It is called once, in validation, so that a fault gets its place."""
        raise NotImplementedError

    def built_for(self, env: Environment) -> Any:
        """Return the agent that it describes, made for a game."""
        return self.built

    @pydantic.model_validator(mode="after")
    def _builds(self) -> Self:
        if self._built is None:
            with own_code.blamed():
                self._built = self.build()
        return self


class OpenPart(Part):
    """A part whose keys are the parameters of a class or function."""

    model_config = pydantic.ConfigDict(extra="allow")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _plain_numbers(cls, content: Any) -> Any:
        return unspelled(content)

    def call(self, factory: Callable[..., Any]) -> Any:
        """Call `factory` with this section's keys."""
        return factory(**self.arguments(factory))

    def arguments(self, factory: Callable[..., Any], later: Container[str] = ()) -> dict[str, Any]:
        """Return this section's keys, checked as arguments. Those in `later` may be absent."""
        given, parameters = dict(self.model_extra or {}), inspect.signature(factory).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            refuse_unknown(given, parameters)
        if inspect.isabstract(factory):
            missing = ", ".join(sorted(vars(factory)["__abstractmethods__"]))
            raise InputError(f"{factory.__name__} lacks these methods: {missing}. Write them.")
        for name, parameter in parameters.items():
            variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if name in given:
                given[name] = _convert(name, given[name], parameter.annotation)
            elif parameter.default is parameter.empty and not variadic and name not in later:
                raise fault("This key is required. Add it.", name)
        return given


class OwnPart(OpenPart):
    """A user's class, called with the section's keys, or their object or function as it is."""

    gives: ClassVar[type] = object  # any other type says that a function makes the part

    def named(self) -> Any:
        """Return what the section's `kind` names in the user's file."""
        file, _, name = self.kind.rpartition(":")
        return own_code.load(Path(file), name)

    def build(self) -> Any:
        found = self.named()
        if isinstance(found, type) or (inspect.isfunction(found) and self.gives is not object):
            found = self.call(found)
        else:
            refuse_unknown(self.model_extra or {}, ())
        if not isinstance(found, self.gives):
            raise InputError(f"It gives {quote(found)}. Name a subclass of {self.gives.__name__}.")
        return found


def one_of(
    kinds: Mapping[str, type[Part]], own: type[OwnPart] = OwnPart, default: str | None = None
) -> pydantic.BeforeValidator:
    """Return a validator that picks a section's class by its `kind`. A bare name is a kind.

    A key of `kinds` such as `pgx:NAME` takes any text after its colon.
    """

    def choose(content: Any, info: pydantic.ValidationInfo) -> Part:
        origin: Origin = info.context or Origin()
        content = {"kind": content} if isinstance(content, str) else content
        if isinstance(content, dict) and default:
            content = {"kind": default} | content
        if not isinstance(content, dict) or not isinstance(kind := content.get("kind"), str):
            raise fault(f"Give it a `kind`: {', '.join(kinds)}, or file.py:Name for your own.")
        if reference := own_code.split(kind):
            resolved = f"{origin.find(reference[0])}:{reference[1]}"
            return own.model_validate(content | {"kind": resolved}, context=origin)
        if "saved" in kinds and kind.endswith(".safetensors"):
            raise fault(f"That is a file, so write {{kind: saved, file: {kind}}}.")
        prefix, colon, _ = kind.partition(":")
        if (name := f"{prefix}:NAME" if colon else kind) not in kinds:
            require_known("There is no kind", [*kinds, "file.py:Name"], kind)
        return kinds[name].model_validate(content, context=origin)

    return pydantic.BeforeValidator(choose)


def named_part(section: Any, content: Any, name: str, folder: Path = Path()) -> Part:
    """Return a section on its own. Messages call it `name`, and its files are in `folder`."""
    try:
        return pydantic.TypeAdapter(section).validate_python(content, context=Origin(folder))
    except pydantic.ValidationError as error:
        faults = [": ".join([name, *keys, text]) for keys, text in map(explain, error.errors())]
        raise InputError(list_faults(faults)) from None


@contextlib.contextmanager
def faults_of(*keys: str) -> Iterator[None]:
    """In a validator, report an `InputError`, or any error in a user's file, at a key."""
    try:
        with own_code.blamed():
            yield
    except InputError as error:
        raise fault(str(error), *keys) from None


def _convert(name: str, value: Any, annotation: Any) -> Any:
    if isinstance(annotation, type | str) and annotation in _PLAIN_TYPES:
        try:
            return pydantic.TypeAdapter(_PLAIN_TYPES[annotation]).validate_python(value)
        except pydantic.ValidationError as error:
            raise fault(explain(error.errors()[0])[1], name) from None
    return _frozen(value)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
