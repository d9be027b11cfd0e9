"""The `jaxai` command. Each command imports what it needs, so that `--help` is quick."""

import contextlib
import errno
import io
import sys
import warnings
from typing import NoReturn

import typer

from jaxai.cli import check, experiments, export, fuzzy, play, search, trees
from jaxai.core.errors import InputError

__all__ = ["main"]

app = typer.Typer(
    help="Batched game AI research in JAX.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(experiments.list_all)
app.command("run")(experiments.run)
app.command("tour")(experiments.tour)
app.command("check")(check.check_game)
app.command("search")(search.search_positions)
app.command("play")(play.play_game)
app.command("export")(export.export_agent)
app.command("view")(export.view_agent)
app.add_typer(fuzzy.app, name="fuzzy")
app.add_typer(trees.app, name="tree")


def main() -> None:
    """Run the command line. A user's mistake exits with status 2 and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A locale's encoding can't hold every label, and a buffer would put off a write's error.
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            app(prog_name="jaxai")
    except InputError as error:
        _refuse(str(error), error)
    except OSError as error:
        if error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT):
            with contextlib.suppress(OSError):
                sys.stdout.close()  # or Python tries the write again as it exits
            _refuse(f"Can't write the output: {error.strerror}. Make room.", error)
        if error.filename is None:
            raise
        _refuse(f"{error.filename}: {error.strerror}. Check the path.", error)
    except (MemoryError, RuntimeError, ValueError) as error:
        if not isinstance(error, MemoryError) and "out of memory" not in str(error).lower():
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        _refuse(f"The work doesn't fit in memory: {cause}. Use smaller sizes.", error)


def _refuse(message: str, error: Exception) -> NoReturn:
    resuming = [note for note in getattr(error, "__notes__", ()) if "--resume" in note]
    print(f"error: {message}", *resuming, sep="\n", file=sys.stderr)
    sys.exit(2)
