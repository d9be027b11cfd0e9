"""Agents as source code for a game: C, C#, JavaScript or GDScript."""

from jaxai.export.checking.comparing import Agreement, check
from jaxai.export.sources import save, source

__all__ = ["Agreement", "check", "save", "source"]
