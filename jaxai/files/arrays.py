"""Arrays and JSON in one safetensors file, with a format version and a digest."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jaxai.core.errors import InputError
from jaxai.files.text import write_file

FORMAT_VERSION = 5


class DamagedFileError(InputError):
    """A file that isn't as it was written."""


def write_arrays(path: Path, kind: str, arrays: Mapping[str, Any], content: Any) -> None:
    """Write a file whole or not at all. `kind` says what it holds."""
    # safetensors saves wrong values for a strided view.
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps({"format": kind, "format_version": FORMAT_VERSION, "content": content})
    # One entry, since safetensors writes several in no fixed order.
    write_file(path, safetensors.numpy.save(packed, {"jaxai": _digest(text, packed) + text}))


def read_arrays(path: Path, kind: str) -> tuple[dict[str, np.ndarray], Any, int]:
    """Return the arrays and the content that `write_arrays` was given, and the file's version."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            entry = (file.metadata() or {})["jaxai"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        digest, text = entry[:64], entry[64:]
        header = json.loads(text)
        found, later = header["format"], header["format_version"] > FORMAT_VERSION
        intact = digest == _digest(text, arrays) and "content" in header
    except OSError as error:
        raise InputError(f"Can't read {path}: {error}. Check the path.") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        intact = False
    if not intact:
        raise DamagedFileError(f"{path} is damaged, or isn't a jaxai {kind}. Use another copy.")
    if later:
        raise InputError(f"{path} is from a later jaxai. Upgrade to open it.")
    if found != kind:
        raise InputError(f"{path} is a jaxai {found}, not a jaxai {kind}. Name another file.")
    return arrays, header["content"], header["format_version"]


def _digest(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
