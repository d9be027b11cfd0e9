"""Compile and run exported code on rows of numbers.

A row is a flag that resets the memory, then the inputs, the chances and any legal mask.
"""

import io
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from jaxtyping import Float

from jaxai.core.errors import InputError
from jaxai.export.form.expressions import FLOAT
from jaxai.export.form.program import LEGAL
from jaxai.export.languages.printer import Printer

_DRIVERS = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxai.export.checking", "drivers"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_MOST_SECONDS = 600
_MARK = "= "  # before each result, since some tools print a banner


class Tool(NamedTuple):
    """A program's possible names, the files that it is given, and the commands that run them."""

    names: tuple[str, ...]
    source: str
    driver: str
    commands: Callable[[str], list[list[str]]]


def _c_commands(compiler: str) -> list[list[str]]:
    flags = shlex.split(os.environ.get("CFLAGS", "-std=c99 -O1"))
    return [[compiler, *flags, "main.c", "-o", "main", "-lm"], ["./main"]]


def _csharp_commands(tool: str) -> list[list[str]]:
    if Path(tool).stem == "mcs":
        return [
            [tool, "-warnaserror", "-out:main.exe", "main.cs", "agent.cs"],
            ["mono", "main.exe"],
        ]
    new = [tool, "new", "console", "--name", "main", "--output", ".", "--no-restore"]
    build = ["-p:StartupObject=JaxaiDriver", "-p:Nullable=disable", "--source", ".", "-o", "built"]
    return [new, [tool, "build", *build], [tool, "built/main.dll"]]


def _godot_commands(godot: str) -> list[list[str]]:
    return [[godot, "--headless", "--path", ".", "-s", "main.gd"]]


TOOLS = {
    "c": Tool(("cc", "gcc", "clang"), "agent.h", "main.c", _c_commands),
    "csharp": Tool(("mcs", "dotnet"), "agent.cs", "main.cs", _csharp_commands),
    "js": Tool(("node",), "agent.mjs", "main.mjs", lambda node: [[node, "main.mjs"]]),
    "gdscript": Tool(("godot4", "godot", "godot3-server"), "agent.gd", "main.gd", _godot_commands),
}


def find_tool(language: str) -> str | None:
    """Return the installed program that runs a language, if there is one."""
    return next(filter(None, map(shutil.which, TOOLS[language].names)), None)


def run(
    language: str, printer: Printer, rows: Float[np.ndarray, "rows numbers"]
) -> Float[np.ndarray, "rows results"]:
    """Return the action, or the outputs, that a program gives for each row."""
    tool, program = TOOLS[language], printer.program
    if (found := find_tool(language)) is None:
        raise InputError(f"Nothing here runs {language}. Install one of: {', '.join(tool.names)}.")
    entry = program.entries[-1]
    driver = _DRIVERS.get_template(f"{tool.driver}.jinja").render(
        printer=printer,
        program=program,
        entry=entry,
        arguments=", ".join(parameter.parts[0] for parameter in entry.parameters),
        actions=len(program.enumerations[1].members) * (LEGAL in entry.parameters),
        rows=(", ".join(printer.literal(x, FLOAT) for x in row) for row in rows.tolist()),
        mark=_MARK,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {tool.source: printer.text(), tool.driver: driver, "project.godot": ""}
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        (folder / "rows").write_bytes(rows.astype("<f8").tobytes())
        printed = [_output(command, folder) for command in tool.commands(found)][-1]
    results = [line[len(_MARK) :] for line in printed.splitlines() if line.startswith(_MARK)]
    if len(results) != len(rows):
        raise RuntimeError(
            f"{found} answered {len(results)} of {len(rows)} rows:\n{printed[-2000:]}"
        )
    return np.loadtxt(io.StringIO("\n".join(results)), ndmin=2)


def _output(command: Sequence[str], folder: Path) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_MOST_SECONDS,
    )
    if done.returncode or "SCRIPT ERROR" in done.stderr:
        said = (done.stderr or done.stdout)[:2000]
        raise RuntimeError(f"{Path(command[0]).name} failed on the exported code:\n{said}")
    return done.stdout
