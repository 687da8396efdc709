"""Which of a printed table's headings are the datasets, the methods and the metrics."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from mlx.errors import MlxError, listing
from mlx.metrics.table import TABLE
from mlx.study.config.printed.figures import Figure, read_figure, stated_power
from mlx.study.config.printed.layout import PrintedCell
from mlx.study.config.printed.names import (
    loosely,
    metric_named,
    metrics_mentioned,
    without_citation,
)

UNBOUNDED = ("coverage",)
_IN_PERCENT = re.compile(r"\(\s*%\s*\)|\bin\s*(%|percent)")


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


def figures_of(
    cells: list[PrintedCell], metric: str, datasets: Collection[str], names: Mapping[str, str]
) -> list[Printed]:
    """The figures of this ``metric``, or without one those of every metric that the table names.

    ``datasets`` and the keys of the user's ``names`` are written ``loosely``.
    """
    levels = _levels(cells)
    of_datasets = _dataset_level(cells, levels, datasets, names)
    levels.remove(of_datasets)
    of_metrics = [level for level in levels if _names_metrics(_distinct(cells, level), names)]
    metric_of = {cell: _metric_of(cell, of_metrics, metric, names) for cell in cells}
    found = set(filter(None, metric_of.values()))
    wanted = found & {metric} if metric else found
    if not wanted:
        raise _other_metrics(metric, found)
    cells = [cell for cell in cells if metric_of[cell] in wanted]
    places = [(without_citation(of_datasets.of(cell)), metric_of[cell]) for cell in cells]
    of_methods = [level for level in levels if level not in of_metrics]
    methods = _methods(cells, places, of_methods, of_datasets)
    printed = [
        Printed(
            {"dataset": dataset, "classifier": method, "metric": own_metric},
            _figure(cell, own_metric, shares_caption=bool(of_metrics) and len(found) > 1),
            any(map(_IN_PERCENT.search, (*cell.down, *cell.across, cell.section, cell.caption))),
        )
        for cell, (dataset, own_metric), method in zip(cells, places, methods, strict=True)
    ]
    return _with_bracketed_deviations(printed)


def _levels(cells: list[PrintedCell]) -> list[_Headings]:
    n_down = max((len(cell.down) for cell in cells), default=1)
    n_across = max((len(cell.across) for cell in cells), default=1)
    down = [_Headings("down", depth) for depth in range(n_down)]
    across = [_Headings("across", depth) for depth in range(n_across)]
    return [*down, *across, _Headings("section")]


def _distinct(cells: list[PrintedCell], level: _Headings) -> list[str]:
    return list(dict.fromkeys(filter(None, map(level.of, cells))))


def _dataset_level(
    cells: list[PrintedCell],
    levels: list[_Headings],
    datasets: Collection[str],
    names: Mapping[str, str],
) -> _Headings:
    def n_known(level: _Headings) -> int:
        written = (loosely(without_citation(name)) for name in _distinct(cells, level))
        return sum(loosely(names.get(name, name)) in datasets for name in written)

    best, second, *_ = sorted(levels, key=n_known, reverse=True)
    if n_known(best) == n_known(second):
        down = listing(_distinct(cells, _Headings("down")))
        across = listing(_distinct(cells, _Headings("across")))
        raise MlxError(
            f"it has the rows {down} and the columns {across}, and neither are clearly this "
            "study's datasets. Give ours for theirs, as in names: {Theirs: ours}."
        )
    return best


def _as_metric(heading: str, names: Mapping[str, str]) -> str:
    ours = names.get(loosely(heading), "")
    return ours if ours in TABLE else metric_named(heading) or ""


def _names_metrics(headings: list[str], names: Mapping[str, str]) -> bool:
    """One method among several may be called as a metric is."""
    n_metrics = sum(bool(_as_metric(heading, names)) for heading in headings)
    return n_metrics > 1 or (n_metrics == 1 and len(headings) <= 2)


def _metric_of(
    cell: PrintedCell, levels: list[_Headings], stated: str, names: Mapping[str, str]
) -> str:
    """By its heading, or else by the caption and the config. Blank if it is none of ours."""
    if heading := next(filter(None, (level.of(cell) for level in levels)), ""):
        return _as_metric(heading, names)
    mentioned = metrics_mentioned(cell.section) or metrics_mentioned(cell.caption)
    # A caption may speak of "accuracy" for subset accuracy, or mention other metrics too.
    if stated and (not mentioned or any(name in stated for name in mentioned)):
        return stated
    return min(mentioned) if stated or len(mentioned) == 1 else ""


def _other_metrics(metric: str, found: set[str]) -> MlxError:
    if not metric:
        return MlxError(
            "it is read as a table of datasets by methods, since it has no column `value`. Say "
            "what it holds, as in metric: accuracy."
        )
    return MlxError(
        f"by its caption or headings it holds {listing(sorted(found))}, and not {metric}. Correct "
        f"`metric`, or give our name for a heading, as in names: {{Theirs: {metric}}}, or delete "
        "the caption."
    )


def _methods(
    cells: list[PrintedCell],
    places: list[tuple[str, str]],
    levels: list[_Headings],
    of_datasets: _Headings,
) -> list[str]:
    """Each cell's method, with its citation or its group only where that tells two apart."""
    levels = [level for level in levels if _distinct(cells, level)]
    if not levels:
        raise MlxError("its headings name no method.")
    # A line across the table may be a further header that was not recognised.
    levels = [level for level in levels if level.axis != "section"] or levels
    opposite = [level for level in levels if level.axis != of_datasets.axis]
    main = max(opposite or levels, key=lambda level: len(_distinct(cells, level)))
    written, in_full = [], []
    for cell in cells:
        all_names = (level.of(cell) for level in (main, *levels))
        name, *groups = list(dict.fromkeys(filter(None, all_names))) or [""]
        written.append(name)
        in_full.append(f"{name} ({', '.join(groups)})" if groups else name)
    methods = list(map(without_citation, written))
    for longer in (written, in_full):
        counts = Counter(zip(places, methods, strict=True))
        shared = {method for (_, method), count in counts.items() if count > 1}
        methods = [new if old in shared else old for old, new in zip(methods, longer, strict=True)]
    for ((dataset, _), method), count in Counter(zip(places, methods, strict=True)).items():
        if count > 1 or not (dataset and method):
            raise MlxError(
                f"the figures of {method!r} on {dataset!r} each need a row and a column of their "
                "own name. Give a table of another kind a file of its own."
            )
    return methods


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


def _with_bracketed_deviations(printed: list[Printed]) -> list[Printed]:
    """Numbers in brackets are deviations, unless all of them can be ranks."""
    brackets = [one.figure.bracket for one in printed if one.figure.bracket is not None]
    if all(number >= 1 and (2 * number).is_integer() for number in brackets):
        return printed
    return [
        one._replace(figure=one.figure._replace(std=one.figure.bracket))
        if one.figure.std is None
        else one
        for one in printed
    ]
