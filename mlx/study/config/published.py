"""Reading the figures that a config wants shown beside ours."""

import csv
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, listing, note, suggestion
from mlx.metrics.table import TABLE
from mlx.study.config.printed_table import (
    Figure,
    is_blank,
    is_summary,
    loosely,
    read_figure,
    split_cells,
)
from mlx.study.config.sections import PublishedEntry
from mlx.study.config.yaml_reader import read_small_text

_WORDS = (
    "source",
    "dataset",
    "validation",
    "editor",
    "classifier",
    "setting",
    "protocol",
    "metric",
)
_NOT_TEXT = (".xlsx", ".xlsm", ".parquet", ".json", ".jsonl")
_UNBOUNDED = ("coverage",)


class PublishedFigure(BaseModel):
    """A published figure. ``ours`` is the study's name for its method, if the config gives one."""

    source: str = ""
    dataset: str
    validation: str = ""
    editor: str = ""
    classifier: str
    setting: str = ""
    protocol: str = ""
    metric: str
    value: float
    std: float | None = None
    tolerance: float | None = None
    ours: str = ""

    @property
    def method(self) -> str:
        """Its method as the source names it."""
        name = f"{self.editor} + {self.classifier}" if self.editor else self.classifier
        return f"{name} ({self.setting})" if self.setting else name


class _Printed(NamedTuple):
    """A figure as its file has it."""

    words: dict[str, str]
    figure: Figure


def read_published(
    path: Path, entry: PublishedEntry, datasets: Collection[str]
) -> list[PublishedFigure]:
    """The figures of a list with a row for each, or of a table as a paper prints it.

    The names of the study's ``datasets`` tell which way round a table is.
    """
    names = {loosely(theirs): ours for theirs, ours in entry.names.items()}
    rows = _cells(path)
    if "value" in map(loosely, rows[0]):
        printed = _read_list(SideTable.read(path), entry)
    else:
        printed = _read_table(path, rows, entry, {*map(loosely, datasets)}, names)
    defaults = entry.model_dump(include=set(_WORDS))
    by_table = defaultdict(list)
    for words, figure in printed:
        words = defaults | {key: word for key, word in words.items() if word}
        by_table[words["source"], words["metric"]].append(_Printed(words, figure))

    figures = []
    for (_, metric), table in by_table.items():
        in_percent = _is_in_percent(path, entry, metric, [figure for _, figure in table])
        for words, figure in table:
            unit = 100 if in_percent or figure.is_percent else 1
            words["dataset"] = names.get(loosely(words["dataset"]), words["dataset"])
            figures.append(
                PublishedFigure(
                    **words,
                    value=round(figure.value / unit, 12),
                    std=None if figure.std is None else round(figure.std / unit, 12),
                    tolerance=entry.tolerance,
                    ours=names.get(loosely(words["classifier"]), ""),
                )
            )
    return figures


def check_readable(path: Path) -> None:
    """Refuse a file that holds no table, before any data is read."""
    _cells(path)


def _cells(path: Path) -> list[list[str]]:
    if path.suffix.lower() in _NOT_TEXT:
        table = SideTable.read(path)
        return [table.names, *map(list, zip(*map(table.words, table.names), strict=True))]
    try:
        rows = split_cells(read_small_text(path))
    except csv.Error as error:
        raise MlxError(f"{path} cannot be read as a table: {error}.") from error
    if not rows:
        raise MlxError(f"{path} is empty.")
    return rows


def _metric(written: str) -> str:
    known = {
        loosely(n): metric.name for metric in TABLE.values() for n in (metric.name, metric.title)
    }
    if loosely(written) not in known:
        raise MlxError(f"there is no metric {written!r}.{suggestion(written, TABLE)}")
    return known[loosely(written)]


def _read_list(table: SideTable, entry: PublishedEntry) -> list[_Printed]:
    columns = {name: table.words(name) for name in _WORDS if table.has(name)}
    columns["dataset"] = table.words("dataset")
    if "classifier" not in columns:
        columns["classifier"] = table.words("method" if table.has("method") else "classifier")
    deviations = table.words("std") if table.has("std") else [""] * len(table)
    printed = []
    for line, (value, std) in enumerate(zip(table.words("value"), deviations, strict=True)):
        if is_blank(value):
            continue
        words = {name: cells[line].strip() for name, cells in columns.items()}
        cell = value if is_blank(std) else f"{value} ± {std}"
        try:
            if (figure := read_figure(cell)) is None:
                raise MlxError(f"expected a number; got {cell!r}.")
            if not (words["dataset"] and words["classifier"]):
                raise MlxError("a figure needs its `dataset` and its `classifier`.")
            words["metric"] = _metric(words.get("metric") or entry.metric)
        except MlxError as error:
            raise table.error(line, str(error)) from error
        printed.append(_Printed(words, figure))
    return printed


def _read_table(
    path: Path,
    rows: list[list[str]],
    entry: PublishedEntry,
    datasets: set[str],
    names: dict[str, str],
) -> list[_Printed]:
    if not entry.metric:
        raise MlxError(
            f"{path} has no column `value`, so it is read as a table of datasets by methods. Say "
            f"what it holds, as in {{path: {entry.path}, metric: accuracy}}."
        )
    metric = _metric(entry.metric)
    figures = _figures_by_names(path, rows)
    down, across = ({key[axis]: None for key in figures} for axis in (0, 1))

    def n_known(axis: Collection[str]) -> int:
        return sum(loosely(names.get(loosely(name), name)) in datasets for name in axis)

    if n_known(down) == n_known(across):
        raise MlxError(
            f"{path} has the rows {listing(down)} and the columns {listing(across)}, and neither "
            "are clearly this study's datasets. Give ours for theirs, as in names: {Theirs: ours}."
        )
    keys = (
        ("dataset", "classifier") if n_known(down) > n_known(across) else ("classifier", "dataset")
    )
    brackets = [figure.bracket for figure in figures.values() if figure.bracket is not None]
    are_ranks = all(number >= 1 and (2 * number).is_integer() for number in brackets)
    printed = []
    for place, figure in figures.items():
        if figure.std is None and not are_ranks:
            figure = figure._replace(std=figure.bracket)
        printed.append(_Printed(dict(zip(keys, place, strict=True)) | {"metric": metric}, figure))
    return printed


def _figures_by_names(path: Path, rows: list[list[str]]) -> dict[tuple[str, str], Figure]:
    """Each figure by the names of its row and its column. Captions and summaries are left out."""
    rows = [row for row in rows if any(row[1:])]
    first = next((i for i, row in enumerate(rows) if i and _holds_figures(row)), None)
    if first is None:
        raise MlxError(f"{path} has no row of figures under a row of names.")
    header, body = rows[first - 1], [row for row in rows[first:] if not is_summary(row[0])]
    if body and len(header) == len(body[0]) - 1:
        header = ["", *header]  # The corner was not copied.
    figures = {}
    for name, *cells in body:
        if len(cells) != len(header) - 1 or not name:
            raise MlxError(
                f"{path}: the row {name!r} must have a name, and a figure or a dash under each of "
                f"{listing(header[1:], 12)}. It has {len(cells)} cells."
            )
        for column, cell in zip(header[1:], cells, strict=True):
            if is_summary(column) or is_blank(cell):
                continue
            where = f"{path}, row {name!r} and column {column!r}"
            if (figure := read_figure(cell)) is None:
                raise MlxError(f"{where}: expected a figure such as 0.67 ± 0.01; got {cell!r}.")
            if (name, column) in figures or not column:
                raise MlxError(
                    f"{where}: each figure needs a row and a column of its own name. "
                    "Give each metric's table a file of its own."
                )
            figures[name, column] = figure
    return figures


def _holds_figures(row: list[str]) -> bool:
    """A caption that was cut at its blanks may have a number too."""
    cells = [cell for cell in row[1:] if not is_blank(cell)]
    return bool(cells) and 2 * sum(read_figure(cell) is not None for cell in cells) >= len(cells)


def _is_in_percent(path: Path, entry: PublishedEntry, metric: str, figures: list[Figure]) -> bool:
    """Of a metric that cannot pass 1, figures that mostly do are percentages."""
    values = [figure.value for figure in figures if not figure.is_percent]
    too_large = [value for value in values if value > 1 and metric not in _UNBOUNDED]
    if not too_large:
        return bool(entry.percent)
    if entry.percent is False or max(too_large) > 100:
        raise MlxError(f"{path}: {max(too_large):g} cannot be a value of {metric}.")
    if not entry.percent:
        if 2 * len(too_large) < len(values):
            raise MlxError(
                f"{path}: most figures of {metric} are up to 1, but one is {too_large[0]:g}. "
                "Mend it, or set `percent: true` if all are percentages."
            )
        note(f"The figures of {metric} in {path} are read as percentages.")
    return True
