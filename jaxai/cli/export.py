"""`jaxai export` and `jaxai view`."""

import enum
import sys
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxai.cli.fuzzy import Defuzzifier, Dialect, FunctionBlock
from jaxai.cli.startup import start_jax
from jaxai.core.errors import at

if TYPE_CHECKING:
    from jaxai.lab.play.sources import Source


class Language(enum.StrEnum):
    """What an agent can be written in."""

    C = "c"
    CSHARP = "csharp"
    JS = "js"
    GDSCRIPT = "gdscript"


SourcePath = Annotated[
    str, typer.Argument(help="A fuzzy module, a tree, a saved agent, a config or a run's folder.")
]
Game = Annotated[
    str | None,
    typer.Option(help="A built-in name, pgx:NAME or file.py:Name.", show_default="a run's own"),
]
Which = Annotated[str | None, typer.Option(metavar="NAME", help="One of a config's agents.")]
Role = Annotated[
    str | None, typer.Option(help="The agent's role in that game.", show_default="a run's own")
]
Force = Annotated[bool, typer.Option("--force", help="Overwrite the file.")]


def _read(
    source: str, game: str | None, which: str | None, role: str | None, **options: str | None
) -> "Source":
    start_jax()
    from jaxai.lab.config.environments import make_environment
    from jaxai.lab.play.sources import read_source

    env = None if game is None else make_environment(game)
    return read_source(source, env, which, options, role)


def export_agent(
    source: SourcePath,
    to: Annotated[Language, typer.Option(case_sensitive=False, help="The language.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    name: Annotated[
        str | None,
        typer.Option(help="The C names' prefix, or the C# class.", show_default="the file's"),
    ] = None,
    game: Game = None,
    agent: Which = None,
    check: Annotated[
        bool, typer.Option("--check", help="Run the code, and compare it with jaxai.")
    ] = False,
    force: Force = False,
    defuzzifier: Defuzzifier = None,
    dialect: Dialect = None,
    block: FunctionBlock = None,
    role: Role = None,
) -> None:
    """Write an agent as one file of C, C#, JavaScript or GDScript, for use in a game."""
    found = _read(source, game, agent, role, defuzzifier=defuzzifier, dialect=dialect, block=block)
    from jaxai import export
    from jaxai.export.checking.running import TOOLS, find_tool
    from jaxai.files.text import require_free
    from jaxai.lab.config import own_code

    require_free(out, force, "add --force")
    name = name or out.stem
    with at(source), own_code.blamed():
        export.save(found.agent, out, to.value, env=found.env, name=name, overwrite=force)
        if check and find_tool(to.value) is None:
            tools = ", ".join(TOOLS[to.value].names)
            print(f"warning: {out} isn't checked. Install one of: {tools}.", file=sys.stderr)
        elif check:
            print(agreement := export.check(found.agent, to.value, env=found.env, name=name))
            raise typer.Exit(0 if agreement else 1)


def view_agent(
    source: SourcePath,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the page here, and open no browser."),
    ] = None,
    game: Game = None,
    agent: Which = None,
    force: Force = False,
    defuzzifier: Defuzzifier = None,
    dialect: Dialect = None,
    block: FunctionBlock = None,
    role: Role = None,
) -> None:
    """Show an agent in a browser. Drag its inputs, and see its rules, path or state light up."""
    found = _read(source, game, agent, role, defuzzifier=defuzzifier, dialect=dialect, block=block)
    import tempfile

    from jaxai import plots
    from jaxai.files.text import require_free, write_file
    from jaxai.lab.config import own_code

    if out is not None:
        require_free(out, force, "add --force")
    with at(source), own_code.blamed():
        view = plots.live(found.agent, found.env, title=found.name)
    path = out or Path(tempfile.mkdtemp(prefix="jaxai-")) / "view.html"
    write_file(path, view.page)
    print(path)
    if out is None:
        webbrowser.open(path.resolve().as_uri())
