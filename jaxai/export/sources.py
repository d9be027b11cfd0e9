"""An agent's source code, as text or in a file."""

import re
from pathlib import Path
from typing import Any

from jaxai.core.environment import Environment
from jaxai.core.errors import require_known
from jaxai.export import routines
from jaxai.export.describing import describe
from jaxai.export.form.names import is_reserved, words_of
from jaxai.export.languages import PRINTERS
from jaxai.export.languages.printer import Printer
from jaxai.files.text import require_free, write_file


def source(agent: Any, to: str, *, env: Environment | None = None, name: str = "agent") -> str:
    """Return one file of source code that decides as an agent does, and needs nothing else.

    Args:
        agent: A fuzzy module, a tree, a forest, a state machine, an `mlp`, `rnn` or NEAT network,
            or any nesting of these.
        to: `c`, `csharp`, `js` or `gdscript`.
        env: The game. With it, the code has a function `act`, from the game's features to its
            action. Without it, a fuzzy module or a network has `evaluate`, which gives its own
            outputs, and a tree or a machine has the features and actions that it names.
        name: What the C names start with, and what the C# class is called.

    >>> from jaxai.fuzzy import Module, Output, Variable
    >>> heat = Variable("heat", 0, 40, ["cold", "hot"])
    >>> fan = Output("fan", 0, 100, {"off": 0, "full": 100})
    >>> module = Module([heat], [fan], "if heat is hot then fan is full")
    >>> "void fan_evaluate(const float *inputs, float *outputs)" in source(module, "c", name="fan")
    True
    """
    return printer_for(agent, to, env, name).text()


def save(
    agent: Any,
    path: str | Path,
    to: str,
    *,
    env: Environment | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write `source` to a file. By default, the name is the file's."""
    path = Path(path).expanduser()
    require_free(path, overwrite)
    printer = printer_for(agent, to, env, name or path.stem)
    printer.program.file = path.name
    write_file(path, printer.text())


def printer_for(agent: Any, to: str, env: Environment | None, name: str) -> Printer:
    """Return one language's printer of an agent's program."""
    require_known("There is no language", PRINTERS, to)
    if not re.fullmatch(r"[A-Za-z]\w{0,47}", name, re.ASCII):
        name = words_of(name, "agent")
    # As a prefix any word will do, but a class can't share its name with a member.
    taken = to == "csharp" and is_reserved(name, [*routines.BY_NAME, "memory"])
    name = f"agent_{name}" if taken or name[0].isdigit() else name
    return PRINTERS[to](describe(agent, env, name))
