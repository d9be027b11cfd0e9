"""The agent that a file, a config or a run's folder holds, and its game if that is known."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxai import fuzzy, trees
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote, require_known, suggest
from jaxai.core.roles.role import roles_of
from jaxai.core.roles.view import seen_by
from jaxai.files import shipped
from jaxai.files.agents import load_agent
from jaxai.files.documents import read_yaml
from jaxai.lab.catalogue import shipped_configs
from jaxai.lab.config import own_code
from jaxai.lab.config.agents import AnyAgent
from jaxai.lab.config.agents.base import game_for
from jaxai.lab.config.agents.evolved import NewNetwork
from jaxai.lab.config.agents.trees import WrittenTree
from jaxai.lab.config.environments import AnyEnvironment
from jaxai.lab.config.parts import named_part

MODULE_ENDINGS = (".fll", ".fis", ".fcl")
YAML_ENDINGS = (".yaml", ".yml")

_RESULTS = ("champion.safetensors", "agent.safetensors", "tuned.yaml", "tuned.fll")
_KINDS = "a fuzzy module, a tree, a saved agent, a config or a run's folder"


class Source(NamedTuple):
    """An agent or a network, its game or None, and a name for it."""

    agent: Any
    env: Environment | None
    name: str


def read_source(
    source: str | Path,
    env: Environment | None = None,
    which: str | None = None,
    fuzzy_options: Mapping[str, str | None] | None = None,
    role: str | None = None,
) -> Source:
    """Return what a path or a shipped name stands for. `which` picks one of a config's agents."""
    path = _found(source)
    name = path.resolve().name if path.is_dir() else path.stem
    path = _result_in(path, which) if path.is_dir() else path
    ending, options = path.suffix.lower(), {k: v for k, v in (fuzzy_options or {}).items() if v}
    content = read_yaml(path).spelled if ending in YAML_ENDINGS else {}
    keys = {str(key).lower() for key in content} if isinstance(content, dict) else set()
    is_module = ending in MODULE_ENDINGS or bool(
        keys & {"inputs", "outputs"} and "kind" not in keys
    )
    if options and not is_module:
        raise InputError(f"--{min(options)} is for a fuzzy module's own file, which {path} isn't.")
    if "kind" in keys:
        return _from_config(path, content, env, which, name, role)
    if role is not None and env is None:
        raise InputError("--role is for the game that --game names. Add that, or remove it.")
    env = env and seen_by(env, role)
    if which is not None:
        raise InputError(f"{path} holds one agent. Leave out --agent.")
    if is_module:
        module = fuzzy.load(path, dialect=options.get("dialect"), block=options.get("block"))
        return Source(module.with_defuzzifier(options.get("defuzzifier")), env, name)
    if ending not in (".safetensors", ".json", *YAML_ENDINGS):
        raise InputError(f"Can't tell what {path} is from its ending. Name {_KINDS}.")
    agent = load_agent(path) if ending == ".safetensors" else trees.load(path)
    return Source(agent, env or _game_of_run(path), name)


def _found(source: str | Path) -> Path:
    path, configs = shipped.agent_file(source).expanduser(), shipped_configs()
    if path.exists() or str(source) in configs:
        return path if path.exists() else configs[str(source)]
    beside = [str(other) for other in path.parent.glob("*")] if path.parent.is_dir() else []
    hint = suggest(str(source), beside) if beside else ""
    raise InputError(f"There is no file {quote(str(source))}. Name {_KINDS}. {hint}".strip())


def _result_in(folder: Path, which: str | None) -> Path:
    if not (folder / "config.yaml").is_file():
        raise InputError(f"{folder} holds no run: it has no config.yaml. Name {_KINDS}.")
    results = [folder / name for name in _RESULTS if (folder / name).is_file()]
    results = results[:1] or sorted([*folder.glob("trees/*.json"), *folder.glob("champions/*")])
    if which is not None or not results:
        return folder / "config.yaml"
    if len(results) > 1:
        what = results[0].parent.name
        raise InputError(f"{folder} holds {len(results)} {what}. Name one, such as {results[0]}.")
    return results[0]


def _game_of_run(path: Path) -> Environment | None:
    """Return the game in which a run made this file, if it lies where a run puts it."""
    inner = path.parent.name in ("trees", "champions", "elites")
    folder = path.parent.parent if inner else path.parent
    if not (inner or path.name in _RESULTS) or not (folder / "run.json").is_file():
        return None
    content = read_yaml(config := folder / "config.yaml").spelled
    study = content.get("studies", {}).get(prefix := path.stem.rpartition("-")[0], content)
    if (env := _game_in(config, study)) is None:
        return None
    # A co-evolution names its champions' files after their roles.
    return seen_by(env, study.get("role") or (prefix if prefix in roles_of(env) else None))


def _game_in(config: Path, content: Mapping[str, Any]) -> Environment | None:
    if "environment" not in content:
        return None
    place = f"{config}: environment"
    return named_part(AnyEnvironment, content["environment"], place, config.parent).built


def _from_config(
    path: Path,
    content: dict[str, Any],
    env: Environment | None,
    which: str | None,
    name: str,
    role: str | None,
) -> Source:
    """Read an agent's own section, or one of the agents of an experiment."""
    section: Any = content
    if content.keys() & {"environment", "agents", "studies"}:
        listed = content.get("agents")
        if not isinstance(listed, dict):
            raise InputError(f"{path} lists no `agents`. Run it, and name the run's folder.")
        if which is None and len(listed) != 1:
            raise InputError(f"{path} has several agents. Add --agent, with: {', '.join(listed)}.")
        name = which or next(iter(listed))
        require_known(f"{path} has no agent", listed, name)
        section, env = listed[name], env or _game_in(path, content)
    part = named_part(AnyAgent, section, str(path), path.parent)
    env = env and game_for(part.built, env, role)
    with own_code.blamed():
        agent = part.built if env is None else part.built_for(env)
    parts = jax.tree.leaves(agent, is_leaf=lambda one: isinstance(one, NewNetwork | WrittenTree))
    if env is None and any(isinstance(one, WrittenTree) for one in parts):
        raise InputError(f"The tree in {path} takes its features from a game. Add --game.")
    if any(isinstance(one, NewNetwork) for one in parts):
        raise InputError(
            f"{path} gives a network no weights. Evolve it, and name the run's folder."
        )
    return Source(agent, env, name)
