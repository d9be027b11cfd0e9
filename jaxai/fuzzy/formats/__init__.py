"""Modules in files: our own YAML, fuzzylite's FLL, MATLAB's FIS and the standard FCL."""

import importlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from jaxai.core.errors import InputError, at, quote
from jaxai.files.text import read_text, require_free, write_file
from jaxai.fuzzy.formats import dialects
from jaxai.fuzzy.model.sets import Set
from jaxai.fuzzy.module import Module, require_module

_FORMATS = {".yaml": "native", ".yml": "native", ".fll": "fll", ".fis": "fis", ".fcl": "fcl"}


def format_of(path: Path) -> Any:
    """Return the reader and writer for a file's ending."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"{path}: the ending {quote(path.suffix)} names no format of fuzzy module. Use .yaml, "
            ".fll, .fis or .fcl."
        )
    return importlib.import_module(f"{__name__}.{_FORMATS[path.suffix.lower()]}")


def load(path: str | Path, *, dialect: str | None = None, block: str | None = None) -> Module:
    """Read a `.yaml`, `.fll`, `.fis` or `.fcl` file.

    Args:
        path: The file.
        dialect: The tool whose numbers to give: `fuzzylite`, `matlab`, `octave` or `jfuzzylogic`.
            Without it, the file's ending and marks decide, and a warning names any construct
            about which the tools disagree.
        block: The one function block of an FCL file to read. Without it, they make one module.
    """

    path, notes = Path(path).expanduser(), []  # type: ignore[var-annotated]
    reader, options = format_of(path), {}
    if dialect is not None:
        with at(str(path)):
            dialects.named(dialect, path.suffix[1:].upper())
        options["dialect"] = dialect
    if block is not None:
        if path.suffix.lower() != ".fcl":
            raise InputError(f"{path}: only FCL files have function blocks. Name no block.")
        options["block"] = block
    text = read_text(path, reader.MOST_BYTES).lstrip("\ufeff")
    if not text.strip():
        raise InputError(f"{path} is empty. Give it a module's variables and rules.")
    module = reader.read(text, str(path), notes, **options)
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=2)
    return module


def save(module: Module, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a module in the format that the path's ending names.

    What the format can't express, or `load` couldn't read, is refused. A setting that it
    leaves to the reading tool, such as the number of samples, draws a warning.
    """

    require_module(module)
    path, notes = Path(path).expanduser(), []  # type: ignore[var-annotated]
    writer = format_of(path)
    require_free(path, overwrite)
    with at(f"Can't write {path}"):
        _require_valid(module)
        text = writer.write(module, notes)
    if len(text.encode()) > writer.MOST_BYTES:
        raise InputError(
            f"{path} would be over its format's limit of {writer.MOST_BYTES:,} bytes. FLL holds "
            "the most."
        )
    with at(f"Can't write {path}, since it couldn't be read again"):
        writer.read(text, "its text", [])
    write_file(path, text)
    for note in dict.fromkeys(notes):
        warnings.warn(f"{path}: {note}", stacklevel=2)


def _require_valid(module: Module) -> None:
    """Check a module's numbers, which may have been varied freely since it was built."""
    remedy = "To keep a module valid while its numbers vary, use fuzzy.Tunable."
    if np.isnan(module.conclusions).any():
        raise InputError(f"a conclusion is NaN. {remedy}")
    for variable in (*module.inputs.values(), *module.outputs.values()):
        for name, one in variable.sets.items():
            try:
                if one.kind not in ("linear", "formula"):
                    Set.of(
                        one.kind, *one.parameters, height=1 if one.height is None else one.height
                    )
            except InputError as error:
                place = f"the set {quote(name)} of {quote(variable.name)}"
                raise InputError(f"{place} isn't valid: {error} {remedy}") from None
