"""The kinds of experiment, and the configs that ship with the package."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from jaxai.core.errors import InputError, quote, suggest
from jaxai.files.shipped import configs_folder

if TYPE_CHECKING:
    from jaxai.lab.runs.experiment import Experiment

# A kind is imported only when a config asks for it.
KINDS = {
    "bandits": "jaxai.studies.bandits:Bandits",
    "choices": "jaxai.studies.choices:Choices",
    "coevolution": "jaxai.lab.kinds.coevolution.experiment:Coevolution",
    "distillation": "jaxai.lab.kinds.distillation:Distillation",
    "evolution": "jaxai.lab.kinds.evolution.experiment:Evolution",
    "exploitability": "jaxai.studies.exploitability:Exploitability",
    "fuzzy_choice": "jaxai.studies.fuzzy_choice.experiment:FuzzyChoice",
    "fuzzy_evolution": "jaxai.studies.fuzzy_evolution.experiment:FuzzyEvolution",
    "fuzzy_or_crisp": "jaxai.studies.fuzzy_or_crisp.experiment:FuzzyOrCrisp",
    "fuzzy_tuning": "jaxai.lab.kinds.fuzzy_tuning:FuzzyTuning",
    "planning": "jaxai.lab.kinds.planning:Planning",
    "self_play": "jaxai.lab.kinds.self_play.experiment:SelfPlay",
    "tournament": "jaxai.lab.kinds.tournament.experiment:Tournament",
    "tree_learning": "jaxai.lab.kinds.tree_learning.experiment:TreeLearning",
}


def experiment_class(kind: str) -> type["Experiment"]:
    """Return the class that validates and runs configs of a known kind."""
    module, _, name = KINDS[kind].partition(":")
    return getattr(importlib.import_module(module), name)


def shipped_configs() -> dict[str, Path]:
    """Return the shipped configs by name."""
    return {path.stem: path for path in sorted(configs_folder().glob("*.yaml"))}


def find_config(config: str | Path) -> Path:
    """Return the file that a path or a shipped config's name stands for."""
    path, shipped = Path(config), shipped_configs()
    if path.exists() and not path.is_dir():
        return path
    if str(config) in shipped:
        return shipped[str(config)]
    if (path / "config.yaml").is_file():
        raise InputError(f"{path} is a folder. Name the config in it: {path / 'config.yaml'}.")
    beside = [str(other) for other in path.parent.glob("*.y*ml")]
    hint = suggest(str(config), [*shipped, *beside])
    raise InputError(f"There is no config file or shipped config {quote(str(config))}. {hint}")
