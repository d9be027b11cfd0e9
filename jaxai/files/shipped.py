"""The configs and the trained agents that ship with the package."""

from pathlib import Path

AGENTS = ("connect_four_zero",)


def configs_folder() -> Path:
    """Return the configs' folder, which is in the package in a wheel, and else beside it."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def agent_file(name: str | Path) -> Path:
    """Return the file of a shipped agent. Any other name, or that of a file, is a path."""
    if name in AGENTS and not Path(name).is_file():
        return configs_folder() / "agents" / f"{name}.safetensors"
    return Path(name)
