"""The look that all figures share, and their way into a page."""

import base64
import io
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib import figure as figures
from matplotlib.axes import Axes
from matplotlib.image import imsave

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#8a8f98"
LOSS_TO_WIN = "RdBu"

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


class Figure(figures.Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return _image(self, "png")


def canvas(width: float = 7.5, height: float = 4.0) -> tuple[Figure, Axes]:
    """Return a figure of so many inches, with one pair of axes."""
    figure, (axes,) = panels(1, 1, width, height)
    return figure, axes


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` pairs of axes, each of so many inches."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    found = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in found:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, found


def colour(number: int) -> str:
    """Return the colour of a line, or of a variable's set."""
    return COLOURS[number % len(COLOURS)]


def heat_map(axes: Axes, values: Any, extent: Any, **look: Any) -> Any:
    """Draw values over a rectangle, with the first row at the bottom. Grey marks NaN."""
    look = {"cmap": mpl.colormaps["viridis"].with_extremes(bad=GREY)} | look
    return axes.imshow(values, origin="lower", aspect="auto", extent=extent, **look)


def label(text: str, longest: int = 32) -> str:
    """Make a user's text a label: short enough to fit, and never read as mathematics."""
    short = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return short.replace("$", r"\$")


def data_url(figure: figures.Figure, kind: str = "svg") -> str:
    """Return a figure as a URL that holds the image itself."""
    return f"data:{_MEDIA_TYPES[kind]};base64,{base64.b64encode(_image(figure, kind)).decode()}"


def pixels_url(pixels: Any) -> str:
    """Return rows of RGBA values as a URL that holds the image itself."""
    imsave(image := io.BytesIO(), pixels, format="png")
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _image(figure: figures.Figure, kind: str) -> bytes:
    image = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        # The browser draws an SVG's text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()
