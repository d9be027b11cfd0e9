"""A printer for each language."""

from jaxai.export.languages.c import C
from jaxai.export.languages.csharp import CSharp
from jaxai.export.languages.gdscript import GDScript
from jaxai.export.languages.javascript import JavaScript
from jaxai.export.languages.printer import Printer

PRINTERS: dict[str, type[Printer]] = {
    "c": C,
    "csharp": CSharp,
    "js": JavaScript,
    "gdscript": GDScript,
}
