"""The blocks that a report is made of, and the page that holds them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jinja2
from matplotlib.figure import Figure

from jaxai.core.environment import Environment
from jaxai.core.errors import InputError, quote
from jaxai.files.documents import plain_values
from jaxai.plots import LiveView, Replay, live
from jaxai.plots.style import data_url

_LARGEST_LIVE_PAGE = 1 << 20
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxai.lab.reports", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows of cells. The first `labels` columns name a row. In the rest, floats get six digits."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    labels: int = 1

    def __post_init__(self) -> None:
        require_list("A table's rows", rows := list(self.rows), (list, tuple), "lists of cells")
        vars(self)["rows"] = [
            [f"{c:.6g}" if type(c) is float and n >= self.labels else c for n, c in enumerate(row)]
            for row in plain_values(rows)
        ]


@dataclasses.dataclass(frozen=True)
class Picture:
    """A figure, and a sentence on how to read it."""

    figure: Figure
    caption: str

    def __post_init__(self) -> None:
        if not isinstance(self.figure, Figure):
            raise InputError(f"A Picture takes a matplotlib Figure, not {quote(self.figure)}.")


@dataclasses.dataclass(frozen=True)
class Listing:
    """Text whose spacing matters."""

    text: str


def first_lines(items: Sequence[object], most: int = 60) -> Listing:
    """Return a line for each of the first items, such as rules, and count the rest."""
    more = [f"... and {len(items) - most:,} more"] * (len(items) > most)
    return Listing("\n".join([*map(str, items[:most]), *more]))


@dataclasses.dataclass(frozen=True)
class Link:
    """Another report, and the command that made it."""

    text: str
    target: str
    command: str


@dataclasses.dataclass(frozen=True)
class Section:
    """A heading and its blocks. A string is a paragraph."""

    title: str
    blocks: Sequence[str | Table | Picture | Listing | Link | Replay | LiveView]

    def __post_init__(self) -> None:
        kinds = (str, Table, Picture, Listing, Link, Replay, LiveView)
        require_list("A section's blocks", self.blocks, kinds, "text, lab.Table and lab.Picture")


def live_sections(agent: Any, env: Environment | None = None, about: str = "") -> list[Section]:
    """Return a section in which a reader drives an agent, unless it can't be exported."""
    try:
        view = live(agent, env)
    except InputError:
        return []
    if len(view.page) > _LARGEST_LIVE_PAGE:
        return []
    return [Section(f"Try {about or 'it'}", ["Drag an input, and see how it decides.", view])]


def require_list(name: str, items: Any, kinds: type | tuple[type, ...], wanted: str) -> None:
    """Refuse what isn't a list of some kinds, such as one string."""
    for item in items if isinstance(items, list | tuple) else [None]:
        if not isinstance(item, kinds):
            raise InputError(f"{name} must be a list of {wanted}, not {quote(items)}.")


def render(
    title: str, description: str, sections: Sequence[Section], config: str, record: dict[str, Any]
) -> str:
    """Return a web page that needs no other file."""
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        description=description,
        sections=sections,
        config=config,
        record=record,
        data_url=data_url,
        kind_of=lambda block: type(block).__name__,
    )
