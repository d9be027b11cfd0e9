"""The page of a live view."""

import dataclasses
from typing import Any

import jinja2

from jaxai.core.environment import Environment
from jaxai.export.describing import describe
from jaxai.export.languages.javascript import JavaScript
from jaxai.plots.live_view.layout import layout_of

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxai.plots.live_view", "."), autoescape=True
)


@dataclasses.dataclass(frozen=True)
class LiveView:
    """An agent with a slider for each input. A notebook shows it.

    Attributes:
        page: A whole web page, which needs no other file.
    """

    page: str = dataclasses.field(repr=False)

    def html(self) -> str:
        """Return a self-contained piece of another web page."""
        return _TEMPLATES.get_template("frame.html").render(page=self.page)

    _repr_html_ = html


def live(agent: Any, env: Environment | None = None, *, title: str = "") -> LiveView:
    """Return a view in which an agent's rules, path or state light up as its inputs are dragged.

    It takes what `export.source` takes, with or without the game.
    """
    program = describe(agent, env, "agent", watching=True)
    page = _TEMPLATES.get_template("page.html").render(
        title=title,
        code=JavaScript(program).text(),
        entry=program.entries[-1].name,
        layout=layout_of(program, agent),
    )
    return LiveView(page)
