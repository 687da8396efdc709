"""Lines in a grid of panels: what every figure of curves is drawn with."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mlx._learn.base.arrays import Array
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import visible
from mlx.report.figures import canvas
from mlx.report.figures.canvas import MOST_PANELS, MOST_SERIES, Picture
from mlx.study.results.reading import Noise, Pipeline

_MOST_MARKERS = 15
_LEVEL = {"marker": "", "ls": ":"}
_MOST_DATASET_COLUMNS = 5
_SMALL_PERCENTAGES = 0.06  # An axis that ends below this share needs decimals.


class Series(NamedTuple):
    """One line of a panel."""

    name: str  # Chooses the colour.
    threshold: str = ""  # Chooses the dashes.
    is_level: bool = False  # A score to compare with, which does not depend on the x axis.


def panel_title(study: Analysis, dataset: str, noise: Noise) -> str:
    """The dataset, over the noise if the study adds any."""
    return visible(dataset) + (f"\n{visible(noise)}" if study.results.has_noise else "")


def dataset_columns(study: Analysis) -> int:
    """A column for each dataset if they fit, so that a row of panels is one noise setting."""
    n = len(study.results.datasets)
    return n if 1 < n <= _MOST_DATASET_COLUMNS and len(study.results.noises) > 1 else 0


def percent_axis(axes: Axes) -> None:
    """Show the shares on the x axis as percentages."""
    decimals = None if axes.get_xlim()[1] < _SMALL_PERCENTAGES else 0
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=decimals))


@dataclass
class LinePlot:
    """A figure of curves: ``add`` its lines, then ``draw`` it."""

    x_label: str
    y_label: str
    set_x_axis: Callable[[Axes], None] = percent_axis
    columns: int = 0
    one_scale: bool = False
    level_name: str = ""  # In the legend, for levels that have the name and colour of a curve.
    panel_y_labels: dict[str, str] = field(default_factory=dict)
    lines: dict[str, dict[Series, Array]] = field(default_factory=dict)  # Points, by panel.
    methods: dict[Series, list[Pipeline]] = field(default_factory=dict)

    def add(
        self,
        panel: str,
        series: Series,
        points: Iterable[Sequence[float]],
        methods: Iterable[Pipeline] = (),
    ) -> None:
        """Add the known (x, y) points, if they make a line. They are scores of ``methods``."""
        self.methods.setdefault(series, []).extend(methods)
        known = sorted(tuple(point) for point in points if not math.isnan(sum(point)))
        if len(known) > 1:
            self.lines.setdefault(panel, {})[series] = np.array(known)[canvas.spaced(len(known))]

    def best_first(self, study: Analysis, baseline: bool = False) -> list[str]:
        """The series' names: in the config's order if all fit, else the control's, then by rank.

        ``baseline`` keeps the unedited form of the first in view.
        """
        methods: dict[str, list[Pipeline]] = {}
        for series in sorted(self.methods, key=lambda series: series.is_level):
            methods.setdefault(series.name, []).extend(self.methods[series])
        if len(methods) <= MOST_SERIES:
            return list(methods)
        averages = [study.ranking(noise).average for noise in study.results.noises]

        def rank(name: str) -> float:
            worst = len(study.results.methods)
            return min(sum(average.get(m, worst) for average in averages) for m in methods[name])

        controls = set(study.results.controls.values())
        order = sorted(methods, key=lambda name: (controls.isdisjoint(methods[name]), rank(name)))
        for name in order[MOST_SERIES:]:
            if baseline and methods[order[0]][0].unedited in methods[name]:
                order.remove(name)
                order.insert(MOST_SERIES - 1, name)
        return order

    def draw(self, name: str, title: str, caption: str, order: Sequence[str]) -> Picture | None:
        """Draw as many series as there are colours, taking their names from ``order``."""
        if not self.lines:
            return None
        titles = _first_panels(list(self.lines))
        every = dict.fromkeys(series for panel in titles for series in self.lines[panel])
        present = {series.name for series in every}
        names = [label for label in order if label in present][:MOST_SERIES]
        dashes = _dashes([series.threshold for series in every])
        drawn = [series for series in every if series.name in names and series.threshold in dashes]
        legend = self._legend(names, drawn, dashes)
        labels = self.x_label, self.y_label
        figure, panels = canvas.panels(
            titles, legend, labels, columns=self.columns, one_y_axis=self.one_scale
        )
        for axes, panel in zip(panels, titles, strict=True):
            for series in drawn:
                if (points := self.lines[panel].get(series)) is not None:
                    look: dict[str, Any] = {"ls": dashes[series.threshold]} | legend[series.name]
                    if series.is_level:
                        look |= _LEVEL
                    axes.plot(*points.T, markevery=math.ceil(len(points) / _MOST_MARKERS), **look)
            self.set_x_axis(axes)
            axes.grid(axis="y")
            if self.panel_y_labels:
                axes.set_ylabel(self.panel_y_labels[panel])
        if len(titles) > 1 and not self.one_scale:
            caption += " Each panel has its own scale."
        caption += canvas.cut_note(len(self.lines), len(titles), "first", "panels")
        if len(every) > len(drawn):
            caption += (
                f" Of {len(every)} lines, {len(drawn)} are shown; summary.csv has all scores."
            )
        return canvas.picture(figure, name, title, caption)

    def _legend(
        self, names: list[str], drawn: list[Series], dashes: dict[str, str]
    ) -> dict[str, dict[str, Any]]:
        """The look of each entry: a colour for each name, then the dashes of each threshold."""
        legend = {name: canvas.series_style(i) for i, name in enumerate(names)}
        curve_names = {series.name for series in drawn if not series.is_level}
        for series in drawn:
            if series.is_level and series.name in curve_names:
                legend[self.level_name] = {"color": canvas.INK} | _LEVEL
            elif series.is_level:
                legend[series.name] |= _LEVEL
        for threshold, style in dashes.items():
            if threshold:
                legend[f"{threshold} threshold"] = {"color": canvas.INK, "ls": style}
        return legend


def _first_panels(titles: list[str]) -> list[str]:
    """As many as fit, without stopping inside a noise setting if that can be helped."""
    if len(titles) <= MOST_PANELS:
        return titles
    cut_noise = titles[MOST_PANELS].partition("\n")[2]
    first = titles[:MOST_PANELS]
    return [title for title in first if title.partition("\n")[2] != cut_noise] or first


def _dashes(thresholds: list[str]) -> dict[str, str]:
    """A line style for each threshold. A method's own is dashed, so that a tuned one stands out."""
    others = dict.fromkeys(name for name in thresholds if name not in ("", "own"))
    own = {"own": "--"} if "own" in thresholds else {}
    return {"": "-"} | own | dict(zip(others, ("-", ":", "-."), strict=False))
