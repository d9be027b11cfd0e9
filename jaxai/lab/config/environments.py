"""Environments as a config or the command line names them."""

import dataclasses
from typing import Annotated, Any

from jaxai import envs
from jaxai.core.environment import Environment
from jaxai.core.errors import quote, require_known, require_package
from jaxai.core.external.environment import ExternalEnvironment
from jaxai.envs.registry import ENVIRONMENTS
from jaxai.lab.config.parts import OpenPart, OwnPart, Part, named_part, one_of
from jaxai.lab.config.settings import Count, fault, refuse_unknown


class BuiltIn(OpenPart):
    """One of `envs.names()`."""

    def build(self) -> Environment:
        return with_defaults_shown(self, self.call(ENVIRONMENTS[self.kind]))


def with_defaults_shown(part: OpenPart, built: Any) -> Any:
    """Add the plain fields of what a part built to its keys, for the resolved config."""
    assert part.model_extra is not None
    for field in dataclasses.fields(built):
        if field.init and type(field.default) in (bool, int, float, str):
            part.model_extra.setdefault(field.name, field.default)
    return built


class Pgx(Part):
    """A game from pgx, as in `pgx:othello`."""

    max_steps: Count = 10_000

    def build(self) -> Environment:
        pgx, name = require_package("pgx"), self.kind.removeprefix("pgx:")
        require_known("pgx has no game", pgx.available_envs(), name)
        return envs.from_pgx(pgx.make(name), max_steps=self.max_steps)


class Gymnax(OpenPart):
    """A world from gymnax, as in `gymnax:Acrobot-v1`. The keys are its parameters."""

    def build(self) -> Environment:
        gymnax, name = require_package("gymnax"), self.kind.removeprefix("gymnax:")
        require_known("gymnax has no world", gymnax.registered_envs, name)
        world, parameters = gymnax.make(name)
        given = dict(self.model_extra or {})
        refuse_unknown(given, [field.name for field in dataclasses.fields(parameters)])
        for key, value in given.items():
            if isinstance(getattr(parameters, key), float) and type(value) is int:
                given[key] = value = float(value)
            if type(value) is not type(old := getattr(parameters, key)):
                raise fault(f"Give a value like its default, {quote(old)}.", key)
        return envs.from_gymnax(world, parameters.replace(**given))


class Gymnasium(OpenPart):
    """A world from Gymnasium, as in `gymnasium:CartPole-v1`. The keys are `from_gymnasium`'s."""

    def build(self) -> Environment:
        return envs.from_gymnasium(self.kind.removeprefix("gymnasium:"), **(self.model_extra or {}))


class Own(OwnPart):
    """A user's environment, which must pass `envs.check`."""

    gives = Environment

    def build(self) -> Environment:
        bases = getattr(found := self.named(), "__mro__", ())
        if any(base.__module__.startswith("gymnasium.") for base in bases):
            return envs.from_gymnasium(found, **(self.model_extra or {}))
        if not isinstance(env := super().build(), ExternalEnvironment):
            envs.check(env)
        return env


KINDS: dict[str, type[Part]] = {
    **dict.fromkeys(ENVIRONMENTS, BuiltIn),
    "gymnasium:NAME": Gymnasium,
    "gymnax:NAME": Gymnax,
    "pgx:NAME": Pgx,
}

AnyEnvironment = Annotated[Part, one_of(KINDS, Own)]
AnyEnvironment.__doc__ = "The type of a config's key that names a game. Its value is a `Part`."


def make_environment(name: str) -> Environment:
    """Return the environment that a built-in name, `pgx:NAME` or `file.py:Name` stands for."""
    return named_part(AnyEnvironment, name, name).built
