"""Matplotlib set up for small, repeatable files, and a grid of panels with one legend.

Margins are worked out here in inches: an automatic layout would draw every figure twice more.
"""

import io
import logging
import math
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mlx.report.wording import shortened, visible

WIDTH = 7.2
INK, FAINT = "#1f2328", "#8c959f"
# Okabe and Ito's colours, which colour-blind readers tell apart; the yellow is left out as too
# pale. Markers differ too, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7f7f7f")
MARKERS = "os^DvPX*"
MOST_SERIES = len(COLOURS)
MOST_PANELS = 24

_FONT = "DejaVu Sans"
_STYLE = {
    "font.size": 8,
    "font.sans-serif": [_FONT, "Verdana", "Arial"],
    "text.parse_math": False,
    "text.color": INK,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,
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


@dataclass
class Picture:
    name: str  # Of its files.
    title: str
    caption: str
    svg: bytes
    pdf: bytes


class Series(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]


@contextmanager
def style(names: Iterable[str]) -> Iterator[None]:
    """Draw alike whatever the user's matplotlibrc says, with fonts that have these names."""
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
    missing = {ord(character) for character in text if ord(character) > 0x24F}
    fonts = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    found = []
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
            found += [name] if name != _FONT else []
    return found


def picture(figure: Figure, name: str, title: str, caption: str) -> Picture:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": "mlx"})
    return Picture(name, title, caption, svg.getvalue(), pdf.getvalue())


def text_width(text: str, size: float = 8) -> float:
    """A generous estimate, in inches."""
    ems = sum(
        1.0
        if unicodedata.east_asian_width(c) in "WF" or c in "mwMW"
        else 0.72
        if c.isupper()
        else 0.6
        for c in text
    )
    return ems * size / 72


def fitted(text: object, inches: float, size: float = 8) -> str:
    most = min(len(visible(text)), math.ceil(inches * 72 / (0.6 * size)))
    while most > 5 and text_width(shortened(text, most), size) > inches:
        most -= 1
    return shortened(text, most)


def series_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position], "marker": MARKERS[position]}


def panels(
    titles: Sequence[str],
    legend: Sequence[str],
    labels: tuple[str, str],
    gutter: float = 0.48,
    height: float = 0,
    most_columns: int = 4,
    lines: bool = True,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, ``gutter`` inches left of each, under a legend in series order."""
    n = len(titles)
    columns = min(most_columns, n if n <= 3 else 2 if n == 4 else 3 if n <= 9 else 4)
    rows = math.ceil(n / columns)
    height = height or {1: 2.5, 2: 1.9, 3: 1.4, 4: 1.05}[columns]
    left = 0.24 if labels[1] else 0.0
    cell = (WIDTH - left - 0.2) / columns

    names = [fitted(name, WIDTH - 1) for name in legend]
    entry = max(map(text_width, names), default=0) + 0.55
    legend_columns = max(1, min(len(names), int((WIDTH - 0.3) / entry)))
    top = 0.08 + 0.18 * math.ceil(len(names) / legend_columns)
    headings = [[fitted(line, cell - gutter + 0.15) for line in t.split("\n")] for t in titles]
    above = 0.12 + 0.13 * max(map(len, headings))
    step = above + height + 0.22
    total = top + rows * step + 0.26

    figure = Figure(figsize=(WIDTH, total))
    found = []
    for position, title in enumerate(headings):
        row, column = divmod(position, columns)
        x, y = left + column * cell + gutter, total - top - row * step - above - height
        axes = figure.add_axes((x / WIDTH, y / total, (cell - gutter) / WIDTH, height / total))
        axes.set_title("\n".join(title))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(8 - columns, steps=[1, 2, 5, 10]))
        # Fixed places spare matplotlib from measuring every tick label to avoid it.
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        found.append(axes)
    middle = (left + gutter + WIDTH - 0.2) / 2 / WIDTH
    figure.text(middle, 0.09 / total, labels[0], ha="center")
    figure.text(0.08 / WIDTH, (total - top + 0.26) / 2 / total, labels[1], rotation=90, va="center")
    if names:
        handles = [
            Line2D([], [], linestyle="-" if lines else "", **series_style(i))
            for i in range(len(names))
        ]
        legend_box = figure.legend(
            handles, ["-"] * len(names), loc="upper center", ncols=legend_columns, columnspacing=1.2
        )
        # Set afterwards, since some versions drop an entry whose name starts with an underscore.
        for text, name in zip(legend_box.get_texts(), names, strict=True):
            text.set_text(name)
    return figure, found
