"""Matplotlib set up for small, repeatable files, and a grid of panels with one legend."""

import io
import logging
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from mlx.report.analysis.wording import shortened

WIDTH = 7.2
INK, FAINT = "#1f2328", "#8c959f"
# Okabe and Ito's colours without their pale yellow, then four of Tol's: colour-blind readers tell
# them apart. Markers differ too, for print in grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7f7f7f"]
COLOURS += ["#882255", "#999933", "#332288", "#44AA99"]
MARKERS = "os^DvPX*<>hd"
MOST_SERIES = len(COLOURS)
MOST_PANELS = 24

_MOST_POINTS = 100
_CHARACTERS_ACROSS = 110
_COLUMNS_FOR_PANELS = {4: 2, 5: 3, 6: 3, 9: 3}  # Otherwise up to four.
_FONT = "DejaVu Sans"
_LAST_LATIN = 0x24F
_STYLE = {
    "font.size": 8,
    "font.sans-serif": [_FONT, "Verdana", "Arial"],
    "text.parse_math": False,
    # The layout measures text as pixels, and hinting would make it narrower than in the files.
    "text.hinting": "none",
    "text.color": INK,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e8eb",
    "grid.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mlx",
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


class Picture(NamedTuple):
    """A figure, ready to write."""

    name: str  # Of its files.
    title: str
    caption: str
    svg: bytes
    pdf: bytes


@contextmanager
def style(names: Iterable[str]) -> Iterator[None]:
    """Draw alike whatever the user's matplotlibrc says, with fonts that can write ``names``."""
    logger = logging.getLogger("matplotlib.font_manager")
    level = logger.level
    settings = _STYLE | {"font.family": ["sans-serif", *_fallback_fonts("".join(names))]}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # A script that no installed font has gets placeholders in the PDF; the SVG keeps its text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            logger.setLevel(level)


def _fallback_fonts(text: str) -> list[str]:
    missing = {ord(character) for character in text if ord(character) > _LAST_LATIN}
    fonts = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    fallbacks = []
    for name in sorted(fonts, key=lambda name: (name != _FONT, "Sans" not in name, name)):
        if not missing:
            break
        try:
            font = font_manager.get_font(fonts[name])
        except (OSError, RuntimeError):
            continue
        covered = {code for code in missing if font.get_char_index(code)}
        if covered and font.scalable and "Emoji" not in name and "Last Resort" not in name:
            missing -= covered
            if name != _FONT:
                fallbacks.append(name)
    return fallbacks


def picture(figure: Figure, name: str, title: str, caption: str) -> Picture:
    """Lay a figure out once, and save it in both formats."""
    ConstrainedLayoutEngine().execute(figure)
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": "mlx"})
    return Picture(name, title, caption, svg.getvalue(), pdf.getvalue())


def series_style(position: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": COLOURS[position], "marker": MARKERS[position]}


def spaced(n: int) -> np.ndarray:
    """As many positions out of ``n`` as a line needs, with the first and the last."""
    return np.linspace(0, n - 1, min(n, _MOST_POINTS)).round().astype(int)


def cut_note(count: int, most: int, which: str, things: str) -> str:
    """A sentence for the caption, if only some of the things are drawn."""
    return f" The {which} {most} of {count} {things} are shown." if count > most else ""


def panels(
    titles: Sequence[str],
    legend: Mapping[str, dict[str, Any]],
    labels: tuple[str, str],
    height: float = 0,
    columns: int = 0,
    one_y_axis: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, ``height`` inches high, under a legend of names and line styles."""
    n = len(titles)
    columns = min(n, columns or _COLUMNS_FOR_PANELS.get(n, 4))
    rows = math.ceil(n / columns)
    height = height or {1: 2.5, 2: 1.9}.get(columns, 1.4 if rows < 4 else 1.05)
    names = [shortened(name, _CHARACTERS_ACROSS - 10) for name in legend]
    legend_columns = _CHARACTERS_ACROSS // (max(map(len, names), default=0) + 10)
    legend_rows = math.ceil(len(names) / legend_columns)

    figure = Figure(figsize=(WIDTH, 0.3 + 0.18 * legend_rows + rows * (height + 0.55)))
    for position, title in enumerate(titles):
        first = figure.axes[0] if one_y_axis and position else None
        axes = figure.add_subplot(rows, columns, position + 1, sharey=first)
        axes.set_title("\n".join(shortened(line, 96 // columns) for line in title.split("\n")))
        axes.locator_params(nbins=(9 if one_y_axis else 8) - columns, steps=[1, 2, 5, 10])
        axes.tick_params(labelleft=not (one_y_axis and position % columns))
    figure.supxlabel(labels[0], size=8)
    figure.supylabel(labels[1], size=8)
    if names:
        keys = [Line2D([], [], **look) for look in legend.values()]
        figure.legend(keys, names, loc="outside upper center", ncols=legend_columns)
    return figure, figure.axes
