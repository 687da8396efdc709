"""A sweep is a curve: the score against a numeric parameter, and a heat map for two."""

import math
import re
from collections import defaultdict
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import metric_title, number, visible
from mlx.report.figures import canvas
from mlx.report.figures.canvas import MOST_PANELS, MOST_SERIES, Picture
from mlx.report.figures.lines import LinePlot, Series, dataset_columns, percent_axis
from mlx.study.results.reading import CLEAN, NONE, Combination, Pipeline, Results
from mlx.study.results.sweeps import label_without, numbers_in

_RATE = "noise.rate"
_ERRORS_FOUND = "errors_found"
_AXIS_TITLES = {
    ("review", "editor.share"): "Share of training rows checked",
    ("sample", "editor.share"): "Share of training rows kept",
    ("select", "classifier.keep"): "Features kept",
    ("candidates", "noise.extra"): "False candidates added to a row",
}
_LEVEL_NAMES = {"noise": str(CLEAN), "editor": "no editing", "classifier": "not swept"}
_LOG_SCALE_FROM = 50  # The largest value over the smallest.
_MOST_TICKS = 6
_DARK_BELOW_GREEN = 0.6  # In viridis, green grows with lightness.
_MOST_WRITTEN_CELLS = 7  # Along a side of a heat map.


class _Place(NamedTuple):
    """What is left of a combination when some of its parameters become a figure's axes."""

    dataset: str
    noise: str
    method: Pipeline
    threshold: str

    def title(self, subject: str) -> str:
        """A panel's title: the subject, over any noise."""
        return "\n".join(visible(line) for line in (subject, self.noise) if line)


_Sweeps = dict[_Place, dict[tuple[float, ...], Combination]]


def sweep_figures(study: Analysis) -> list[Picture | None]:
    """A curve for each numeric parameter that is swept, and a heat map for each two of a method."""
    results = study.results
    swept = dict.fromkeys(tuple(_coordinates(results, key)) for key in results.outcomes)
    axes = dict.fromkeys(axis for names in swept for axis in names if axis != _RATE)
    of_methods = [[axis for axis in names if _role(axis) != "noise"] for names in swept]
    pairs = dict.fromkeys(
        (across, up)
        for names in of_methods
        for across, up in combinations(names, 2)
        if len(names) == 2 or _role(across) == _role(up)
    )
    return [*(curve(study, axis) for axis in axes), *(heat_map(study, *pair) for pair in pairs)]


def noise_rate_by_dataset(study: Analysis) -> Picture | None:
    """The sweep of the noise rate, on each of several datasets."""
    return None if study.only_dataset else curve(study, _RATE)


def _role(axis: str) -> str:
    """The stage of an axis such as ``classifier.keep``: noise, editor or classifier."""
    return axis.partition(".")[0]


def _coordinates(results: Results, key: Combination) -> dict[str, float]:
    """A combination's swept numbers, by their axes."""
    stages = {
        "editor": results.run.editor(key.method.editor).swept,
        "classifier": results.run.classifiers[key.method.classifier].swept,
        "noise": results.run.noise_facts(key.noise.label).swept,
    }
    return {
        f"{role}.{name}": value
        for role, swept in stages.items()
        for name, value in numbers_in(swept).items()
    } | ({_RATE: key.noise.rate} if key.noise.rate else {})


def _place(results: Results, key: Combination, *axes: str) -> _Place:
    def parameters(role: str) -> list[str]:
        return [axis.partition(".")[2] for axis in axes if _role(axis) == role]

    run, (editor, classifier) = results.run, key.method
    # The dashes of a line tell its threshold.
    threshold = run.classifiers[classifier].swept.get("threshold", "")
    dashed = ["threshold"] if len(axes) == 1 and isinstance(threshold, str) else []
    method = Pipeline(
        label_without(run.editor(editor), parameters("editor")),
        label_without(run.classifiers[classifier], parameters("classifier") + dashed),
    )
    rate = 0 if _RATE in axes else key.noise.rate
    noise = run.noise(key.noise.label, rate, without=parameters("noise"))
    setting = str(noise) if results.has_noise else ""
    return _Place(key.dataset, setting, method, threshold if dashed else "")


def _sweeps(results: Results, *axes: str) -> _Sweeps:
    """The combinations that have these axes, by place and by their values along them."""
    sweeps: _Sweeps = defaultdict(dict)
    for noise, dataset, method in product(results.noises, results.datasets, results.methods):
        key = Combination(dataset, noise, method)
        coordinates = _coordinates(results, key)
        if key in results.outcomes and all(axis in coordinates for axis in axes):
            sweeps[_place(results, key, *axes)][tuple(coordinates[axis] for axis in axes)] = key
    if axes == (_RATE,):
        for points in sweeps.values():
            points[0.0,] = next(iter(points.values()))._replace(noise=CLEAN)
    return {place: points for place, points in sweeps.items() if len(points) > 1}


def _simplest(results: Results, sweeps: _Sweeps) -> tuple[_Sweeps, str]:
    """Each classifier's sweeps with the fewest parameters, and a note if that drops any."""
    entries, n_axes = {}, {}
    for place, points in sweeps.items():
        key = next(iter(points.values()))
        entries[place] = results.run.classifiers[key.method.classifier].entry
        n_axes[place] = sum(_role(axis) != "noise" for axis in _coordinates(results, key))
    fewest: dict[str, int] = {}
    for place in sorted(sweeps, key=n_axes.__getitem__):
        fewest.setdefault(entries[place], n_axes[place])
    kept = {place: sweeps[place] for place in sweeps if n_axes[place] == fewest[entries[place]]}
    note = " Forms of a classifier that sweep further parameters are left out."
    return kept, note if len(kept) < len(sweeps) else ""


def _levels(results: Results, axis: str, key: Combination) -> list[Combination]:
    """The combinations off this axis that a curve through ``key`` is compared with."""
    if axis == _RATE:
        return []
    if _role(axis) == "noise":
        return [] if key.method.edited else [key._replace(noise=CLEAN)]
    others = [key._replace(method=method) for method in results.methods]
    if _role(axis) == "editor":
        others = [other for other in others if other.method.classifier == key.method.classifier]
    other_axes = _coordinates(results, key).keys() - {axis}
    return [other for other in others if _coordinates(results, other).keys() <= other_axes]


def curve(study: Analysis, axis: str) -> Picture | None:
    """The leading metric against a parameter, with a line a method and a panel a dataset."""
    results, role = study.results, _role(axis)
    sweeps, left_out = _sweeps(results, axis), ""
    if role != "noise" and len({place.method for place in sweeps}) > MOST_SERIES:
        sweeps, left_out = _simplest(results, sweeps)
    if not sweeps:
        return None
    editors, classifiers = map(set, zip(*(place.method for place in sweeps), strict=True))
    # To compare editors, each classifier gets panels of its own.
    by_classifier = role == "editor" and (len(editors) > 1 or len(classifiers) == 1)
    quantities = {results.metric: study.heading()}
    if role == "editor" and results.has(_ERRORS_FOUND):
        quantities[_ERRORS_FOUND] = "Share of the errors found ↑"

    def panel(place: _Place, quantity: str) -> str:
        subject = place.dataset
        if quantity == _ERRORS_FOUND:
            subject += ", errors found"
        elif by_classifier and len(classifiers) > 1:
            subject += f", {place.method.classifier}"
        return place.title(subject)

    def series(key: Combination, is_level: bool) -> Series:
        place = _place(results, key, axis)
        editor, classifier = place.method
        text = str(place.method)
        if by_classifier:
            text = _LEVEL_NAMES["editor"] if editor == NONE else editor
        elif role == "editor" and editor in editors and not is_level:
            text = classifier
        return Series(text, place.threshold, is_level)

    *_, last_sweep = sweeps.values()
    x_label = _axis_title(results, axis, next(iter(last_sweep.values())))
    plot = LinePlot(
        x_label,
        "" if len(quantities) > 1 else study.heading(),
        percent_axis if axis == _RATE or x_label.startswith("Share") else _number_axis,
        dataset_columns(study),
        level_name="not swept" if by_classifier else _LEVEL_NAMES[role],
    )
    for quantity, (place, points) in product(quantities, sweeps.items()):
        where, (first, *_) = panel(place, quantity), points.values()
        if len(quantities) > 1:
            plot.panel_y_labels[where] = quantities[quantity]
        scores = [(x, results.score(*key, quantity)) for (x,), key in points.items()]
        plot.add(where, series(first, False), scores, [key.method for key in points.values()])
        if where in plot.lines:
            ends = min(points)[0], max(points)[0]
            for key in _levels(results, axis, first):
                level = results.score(*key, quantity)
                plot.add(where, series(key, True), [(x, level) for x in ends], [key.method])

    caption = f"Means over folds.{left_out}"
    if any(line.is_level for lines in plot.lines.values() for line in lines):
        caption += " A dotted line does not depend on this parameter."
    if _ERRORS_FOUND in quantities:
        caption += " An error is found when a wrong training row gets its true labels."
    if role == "editor" and not by_classifier:
        caption += f" The editor is {min(editors)}."
    name, subject = _file_name(axis), axis
    if axis == _RATE:
        name, subject = "noise_by_dataset", "the noise rate, by dataset"
    elif x_label in _AXIS_TITLES.values():
        subject = f"the {x_label.lower()}"
    title = f"{metric_title(results.metric)} against {subject}"
    return plot.draw(name, title, caption, plot.best_first(study, baseline=True))


def _file_name(*axes: str) -> str:
    """Without dots, which LaTeX may take for the start of a suffix."""
    return re.sub(r"\W", "-", "-".join(("sweep", *axes)))


def _axis_title(results: Results, axis: str, key: Combination) -> str:
    role, _, parameter = axis.partition(".")
    method = {
        "editor": results.run.editor(key.method.editor).method,
        "classifier": results.run.classifiers[key.method.classifier].method,
        "noise": key.noise.kind,
    }[role]
    return "Noise rate" if axis == _RATE else _AXIS_TITLES.get((method, axis), visible(parameter))


def _number_axis(axes: Axes) -> None:
    values = np.unique(np.concatenate([line.get_xdata() for line in axes.lines]))
    is_wide = values[0] > 0 and values[-1] >= _LOG_SCALE_FROM * values[0]
    # Even steps, such as 1, 2, ..., 50, belong on an even scale.
    if is_wide and not np.allclose(np.diff(values), np.diff(values)[-1], rtol=0.5):
        axes.set_xscale("log")
        axes.minorticks_off()
    if len(values) <= _MOST_TICKS:
        axes.set_xticks(values, [f"{value:g}" for value in values])


def heat_map(study: Analysis, across: str, up: str) -> Picture | None:
    """The leading metric over two parameters of a method, with a panel for each dataset."""
    results = study.results
    sweeps = {
        place: points
        for place, points in _sweeps(results, across, up).items()
        if all(len(set(values)) > 1 for values in zip(*points, strict=True))
    }
    sweeps, left_out = _simplest(results, sweeps)
    if not sweeps:
        return None
    places = list(sweeps)[:MOST_PANELS]
    titles = [place.title(f"{place.dataset}, {place.method}") for place in places]
    first = next(iter(sweeps[places[0]].values()))
    labels = _axis_title(results, across, first), _axis_title(results, up, first)
    figure, panels = canvas.panels(titles, {}, labels, 2.5 if len(places) < 3 else 1.7, columns=3)
    figure.suptitle(visible(study.heading()), size=8)
    direction = results.direction(results.metric)
    for axes, place in zip(panels, places, strict=True):
        scores = {
            point: results.score(*key, results.metric) for point, key in sweeps[place].items()
        }
        _draw_cells(axes, scores, direction)
    caption = f"Means over folds. Lighter is better, and each panel has its own scale.{left_out}"
    return canvas.picture(
        figure,
        _file_name(across, up),
        f"{metric_title(results.metric)} against {across} and {up}",
        caption + canvas.cut_note(len(sweeps), MOST_PANELS, "first", "panels"),
    )


def _draw_cells(axes: Axes, scores: dict[tuple[float, ...], float], direction: int) -> None:
    xs, ys = (sorted(set(values)) for values in zip(*scores, strict=True))
    grid = np.array([[scores.get((x, y), math.nan) for x in xs] for y in ys])
    mesh = axes.pcolormesh(
        range(len(xs)), range(len(ys)), grid, cmap="viridis" if direction > 0 else "viridis_r"
    )
    for axis, values in ((axes.xaxis, xs), (axes.yaxis, ys)):
        ticks = range(0, len(values), math.ceil(len(values) / _MOST_WRITTEN_CELLS))
        axis.set_ticks(ticks, [f"{values[tick]:g}" for tick in ticks])
    if max(grid.shape) > _MOST_WRITTEN_CELLS:
        axes.figure.colorbar(mesh, ax=axes)
        return
    for (row, column), score in np.ndenumerate(grid):
        is_dark = mesh.to_rgba(score)[1] < _DARK_BELOW_GREEN and not math.isnan(score)
        colour = "white" if is_dark else canvas.INK
        axes.text(column, row, number(score), ha="center", va="center", size=6, color=colour)
