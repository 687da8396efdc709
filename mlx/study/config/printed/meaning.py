"""Which of a printed table's headings are the datasets, the methods and the metrics."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import permutations
from typing import Literal, NamedTuple

from mlx.errors import MlxError, listing
from mlx.metrics.table import TABLE
from mlx.study.config.printed.brackets import with_bracketed_deviations
from mlx.study.config.printed.figures import Figure, read_figure, stated_power
from mlx.study.config.printed.layout import PrintedCell
from mlx.study.config.printed.names import (
    loosely,
    metric_named,
    metrics_mentioned,
    part_named,
    without_citation,
)

UNBOUNDED = ("coverage",)
_IN_PERCENT = re.compile(r"\(\s*%\s*\)|\bin\s*(%|percent)")
_PART_OF_A_METRIC = re.compile(r"(?i)(m[ia]cro(\W?averag\w+)?|@\s?\d+)$")
_WITH_SETTING = re.compile(r"(.+?)\s*\((\w+\s*=[^()]+)\)")


class Printed(NamedTuple):
    """A figure as its file has it. ``says_percent`` is whether a heading or the caption does."""

    words: dict[str, str]
    figure: Figure
    says_percent: bool = False


class _Headings(NamedTuple):
    """A column of the rows' names, a row of the header, or the lines across the table."""

    axis: Literal["down", "across", "section"]
    depth: int = 0  # from the first column, or from the header's last row

    def of(self, cell: PrintedCell) -> str:
        """The cell's heading, which is blank under a header of fewer rows."""
        names = {"down": cell.down, "across": cell.across[::-1], "section": (cell.section,)}
        return "".join(names[self.axis][self.depth : self.depth + 1])


class Wanted(NamedTuple):
    """What the config says of a table. ``dataset`` is blank unless all of it is about that one.

    The study's ``datasets`` and the keys of the user's ``names`` are written ``loosely``.
    """

    metric: str
    dataset: str
    datasets: Collection[str]
    names: Mapping[str, str]


def figures_of(cells: list[PrintedCell], wanted: Wanted) -> list[Printed]:
    """The table's figures of the wanted metric."""
    cells = _of_test_rows(cells)
    levels = _levels(cells)
    of_datasets = None if wanted.dataset else _dataset_level(cells, levels, wanted)
    levels = [level for level in levels if level != of_datasets]
    of_metrics = [level for level in levels if _names_metrics(_distinct(cells, level), wanted)]
    metrics = [_metric_of(cell, of_metrics, wanted) for cell in cells]
    _check_metrics(set(metrics), wanted.metric)
    cells = [cell for cell, own in zip(cells, metrics, strict=True) if own in (wanted.metric, "")]
    datasets = [
        without_citation(of_datasets.of(cell)) if of_datasets else wanted.dataset for cell in cells
    ]
    of_methods = [level for level in levels if level not in of_metrics]
    methods = _methods(cells, datasets, of_methods, of_datasets)
    for method in dict.fromkeys(methods):
        if others := metrics_mentioned(method) - {wanted.metric}:
            raise MlxError(
                f"{method!r} is read as a method, but it names {min(others)}. Give metrics "
                "headings of their own, or keep only the figures of one."
            )
    shares_caption = bool(of_metrics) and len(set(metrics)) > 1
    figures = [_figure(cell, wanted.metric, shares_caption) for cell in cells]
    figures = with_bracketed_deviations(figures, datasets)
    return [
        Printed(
            {"dataset": dataset, "metric": wanted.metric} | _method_words(method, wanted),
            figure,
            any(map(_IN_PERCENT.search, (*cell.down, *cell.across, cell.section, cell.caption))),
        )
        for cell, figure, dataset, method in zip(cells, figures, datasets, methods, strict=True)
    ]


def _of_test_rows(cells: list[PrintedCell]) -> list[PrintedCell]:
    """Without the figures that a table gives for the training or validation rows too."""
    for level in _levels(cells):
        parts = set(map(part_named, _distinct(cells, level)))
        if "test" in parts and None not in parts:
            cells = [cell for cell in cells if part_named(level.of(cell)) != "other"]
    return cells


def _levels(cells: list[PrintedCell]) -> list[_Headings]:
    n_down = max((len(cell.down) for cell in cells), default=1)
    n_across = max((len(cell.across) for cell in cells), default=1)
    down = [_Headings("down", depth) for depth in range(n_down)]
    across = [_Headings("across", depth) for depth in range(n_across)]
    return [*down, *across, _Headings("section")]


def _distinct(cells: list[PrintedCell], level: _Headings) -> list[str]:
    return list(dict.fromkeys(filter(None, map(level.of, cells))))


def _dataset_level(cells: list[PrintedCell], levels: list[_Headings], wanted: Wanted) -> _Headings:
    def n_known(level: _Headings) -> int:
        written = (loosely(without_citation(name)) for name in _distinct(cells, level))
        return sum(loosely(wanted.names.get(name, name)) in wanted.datasets for name in written)

    best, second, *_ = sorted(levels, key=n_known, reverse=True)
    if n_known(best) == n_known(second):
        down = listing(_distinct(cells, _Headings("down")))
        across = listing(_distinct(cells, _Headings("across")))
        raise MlxError(
            f"it has the rows {down} and the columns {across}, and neither are clearly this "
            "study's datasets. Give ours for theirs, as in names: {Theirs: ours}. If the whole "
            "table is about one dataset, name that in `dataset`."
        )
    return best


def _as_metric(heading: str, wanted: Wanted) -> str:
    ours = wanted.names.get(loosely(heading), "")
    return ours if ours in TABLE else metric_named(heading) or ""


def _names_metrics(headings: list[str], wanted: Wanted) -> bool:
    """Or parts of their names, such as Micro. One method among several may have such a name."""
    n_metrics = sum(bool(_as_metric(h, wanted) or _PART_OF_A_METRIC.match(h)) for h in headings)
    return n_metrics > 1 or (n_metrics == 1 and len(headings) <= 2)


def _metric_of(cell: PrintedCell, levels: list[_Headings], wanted: Wanted) -> str:
    """By its headings, which stay as written if they are no metric of ours, or by its caption.

    Blank if the table does not say.
    """
    if headings := list(filter(None, (level.of(cell) for level in levels))):
        spellings = [" ".join(order) for order in permutations(headings)]
        known = (_as_metric(spelling, wanted) for spelling in spellings)
        return next(filter(None, known), spellings[-1])
    mentioned = metrics_mentioned(cell.section) or metrics_mentioned(cell.caption)
    # A caption may speak of "accuracy" for subset accuracy, or mention other metrics too.
    if any(f"_{name}_" in f"_{wanted.metric}_" for name in mentioned):
        return wanted.metric
    return min(mentioned, default="")


def _check_metrics(found: set[str], metric: str) -> None:
    if "" in found and len(found) > 1:
        raise MlxError(
            f"some figures stand under {listing(sorted(found - {''}))}, and others under no "
            "metric. Put each caption above its table, or give each table a file of its own."
        )
    if not found & {"", metric}:
        raise MlxError(
            f"by its caption or headings it holds {listing(sorted(found))}, and not {metric}. "
            f"Correct `metric`, or give our name for a heading, as in names: {{Theirs: {metric}}}, "
            "or delete the caption."
        )


def _methods(
    cells: list[PrintedCell],
    datasets: list[str],
    levels: list[_Headings],
    of_datasets: _Headings | None,
) -> list[str]:
    """Each cell's method, with its citation or its group only where that tells two apart."""
    levels = [level for level in levels if not all(map(part_named, _distinct(cells, level)))]
    if not levels:
        raise MlxError("its headings name no method.")
    # A line across the table may be a further header that was not recognised.
    levels = [level for level in levels if level.axis != "section"] or levels
    opposite = [level for level in levels if not of_datasets or level.axis != of_datasets.axis]
    main = max(opposite or levels, key=lambda level: len(_distinct(cells, level)))
    written, in_full = [], []
    for cell in cells:
        all_names = (level.of(cell) for level in (main, *levels))
        name, *groups = list(dict.fromkeys(filter(None, all_names))) or [""]
        written.append(name)
        in_full.append(f"{name} ({', '.join(groups)})" if groups else name)
    methods = list(map(without_citation, written))
    for longer in (written, in_full):
        counts = Counter(zip(datasets, methods, strict=True))
        shared = {method for (_, method), count in counts.items() if count > 1}
        methods = [new if old in shared else old for old, new in zip(methods, longer, strict=True)]
    _check_named_once(datasets, methods)
    return methods


def _check_named_once(datasets: list[str], methods: list[str]) -> None:
    for (dataset, method), count in Counter(zip(datasets, methods, strict=True)).items():
        if not (dataset and method):
            raise MlxError(
                f"a figure of {dataset or method!r} has no {'method' if dataset else 'dataset'}. "
                "Write a name that spans several rows or columns in the first of them."
            )
        if count > 1:
            raise MlxError(
                f"{method!r} has {count} figures on {dataset!r}, and no heading that mlx knows "
                "tells them apart. Give each part of the table a file of its own."
            )


def _method_words(method: str, wanted: Wanted) -> dict[str, str]:
    """ML-kNN (k=10) is a setting of ML-kNN, unless the user has named it as a whole."""
    parts = _WITH_SETTING.fullmatch(method)
    if parts is None or loosely(method) in wanted.names:
        return {"classifier": method}
    return {"classifier": parts[1], "setting": re.sub(r"\s*,\s*", ";", parts[2])}


def _figure(cell: PrintedCell, metric: str, shares_caption: bool) -> Figure:
    """With the unit that a heading such as "(×10^-2)" gives it."""
    row, column = (" ".join(filter(None, names)) for names in (cell.down, cell.across))
    where = f"row {row!r} and column {column!r}"
    figure = read_figure(cell.text)
    if figure is None:
        raise MlxError(f"{where}: expected a figure such as 0.67 ± 0.01; got {cell.text!r}.")
    power = stated_power(f"{row} {column} {cell.section}")
    if power is None and (power := stated_power(cell.caption)) and shares_caption:
        raise MlxError("its caption has a power of ten, but not for which metric. Move it there.")
    if power is None:
        return figure
    if power > 0 and metric in UNBOUNDED:
        raise MlxError(f"{where}: it is unclear which way the power of ten goes. Write it out.")
    # Papers write both ×10^-2 and ×10^2 over figures that are a hundred times the true ones.
    return figure._replace(unit=10.0 ** -abs(power))
