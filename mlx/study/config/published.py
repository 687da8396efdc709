"""Reading the figures that a config wants shown beside ours."""

import csv
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import BaseModel

from mlx.datasets.options import Options
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, note, suggestion
from mlx.metrics.table import TABLE
from mlx.study.config.printed.cells import split_cells
from mlx.study.config.printed.figures import is_blank, read_figure
from mlx.study.config.printed.layout import cells_of
from mlx.study.config.printed.meaning import UNBOUNDED, Printed, Wanted, figures_of
from mlx.study.config.printed.names import loosely, metric_named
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
_WORKBOOKS, _RECORDS = (".xlsx", ".xlsm"), (".parquet", ".json", ".jsonl")
_TEST_PARTS_SHARE = 0.8  # A paper's test rows may have fewer labels than the whole dataset.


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


def read_published(
    path: Path, entry: PublishedEntry, datasets: Collection[str]
) -> list[PublishedFigure]:
    """The figures of a list with a row for each, or of a table as a paper prints it.

    The names of the study's ``datasets`` tell which way round a table is.
    """
    names = {loosely(theirs): ours for theirs, ours in entry.names.items()}
    rows = _cells(path, entry)
    if _is_list(rows):
        printed = _read_list(SideTable.read(path, Options(sheet=entry.sheet)), entry)
    else:
        printed = _read_table(path, rows, entry, {*map(loosely, datasets)}, names)
    defaults = entry.model_dump(include=set(_WORDS))
    by_table = defaultdict(list)
    for one in printed:
        words = defaults | {key: word for key, word in one.words.items() if word}
        by_table[words["source"], words["metric"]].append(one._replace(words=words))

    figures = []
    for (_, metric), table in by_table.items():
        in_percent = _is_in_percent(path, entry, metric, table)
        for words, figure, _ in table:
            unit = figure.unit or (0.01 if in_percent else 1)
            words["dataset"] = names.get(loosely(words["dataset"]), words["dataset"])
            figures.append(
                PublishedFigure(
                    **words,
                    value=round(figure.value * unit, 12),
                    std=None if figure.std is None else round(figure.std * unit, 12),
                    tolerance=entry.tolerance,
                    ours=names.get(loosely(words["classifier"]), ""),
                )
            )
    return figures


def _is_list(rows: list[list[str]]) -> bool:
    """Whether the first row that is no title has a column `value`."""
    return "value" in map(loosely, next((row for row in rows if any(row[1:])), []))


def check_readable(path: Path, entry: PublishedEntry) -> None:
    """Refuse a file that holds no table, before any data is read."""
    _cells(path, entry)


def _cells(path: Path, entry: PublishedEntry) -> list[list[str]]:
    if path.suffix.lower() in _WORKBOOKS:
        sheet = SideTable.read(path, Options(sheet=entry.sheet, header_row=0))
        return [*map(list, zip(*map(sheet.words, sheet.names), strict=True))]
    if path.suffix.lower() in _RECORDS:
        table = SideTable.read(path)
        return [table.names, *map(list, zip(*map(table.words, table.names), strict=True))]
    text = read_small_text(path)
    try:
        rows = split_cells(text)
    except csv.Error as error:
        raise MlxError(f"{path} cannot be read as a table: {error}.") from error
    except MlxError as error:
        raise MlxError(f"{path}: {error}") from error
    if not rows:
        raise MlxError(f"{path} is empty.")
    return rows


def _metric(written: str) -> str:
    if metric := metric_named(written):
        return metric
    raise MlxError(f"there is no metric {written!r}.{suggestion(written, TABLE)}")


def _read_list(table: SideTable, entry: PublishedEntry) -> list[Printed]:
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
        printed.append(Printed(words, figure))
    return printed


def _read_table(
    path: Path,
    rows: list[list[str]],
    entry: PublishedEntry,
    datasets: set[str],
    names: dict[str, str],
) -> list[Printed]:
    if not entry.metric:
        raise MlxError(
            f"{path} has no column `value`, so it is read as a table of datasets by methods. Say "
            f"what it holds, as in {{path: {entry.path}, metric: accuracy}}."
        )
    wanted = Wanted(_metric(entry.metric), entry.dataset, datasets, names)
    try:
        return figures_of(cells_of(rows), wanted)
    except MlxError as error:
        raise MlxError(f"{path}: {error}") from error


def _is_in_percent(path: Path, entry: PublishedEntry, metric: str, table: list[Printed]) -> bool:
    """Of a metric that cannot pass 1, figures that mostly do are percentages."""
    bare = [printed for printed in table if printed.figure.unit is None]
    too_large = [one for one in bare if one.figure.value > 1 and metric not in UNBOUNDED]
    says_percent = any(printed.says_percent for printed in bare)
    if not too_large:
        if says_percent and entry.percent is None:
            raise MlxError(
                f"{path} speaks of percentages, but its figures of {metric} need not be any. Say "
                "which with `percent: true` or `percent: false`."
            )
        return bool(entry.percent)
    largest = max(too_large, key=lambda printed: printed.figure.value)
    if entry.percent is False or largest.figure.value > 100:
        raise MlxError(f"{path}: {_located(largest)} cannot be a value of {metric}.")
    if not entry.percent:
        if 2 * len(too_large) < len(bare) and not says_percent:
            raise MlxError(
                f"{path}: most figures of {metric} are up to 1, but one is {_located(largest)}. "
                "Mend it, or set `percent: true` if all are percentages."
            )
        note(f"The figures of {metric} in {path} are read as percentages.")
    return True


def _located(printed: Printed) -> str:
    return f"{printed.figure.value:g} ({printed.words['classifier']} on {printed.words['dataset']})"


def with_normalised_coverage(
    figures: list[PublishedFigure], cardinalities: Mapping[str, float]
) -> list[PublishedFigure]:
    """Many papers divide coverage by the number of labels, and still call it coverage.

    That shows, since the undivided one is at least the dataset's LCard less 1.
    """
    least = {
        loosely(name): _TEST_PARTS_SHARE * (lcard - 1) for name, lcard in cardinalities.items()
    }
    by_source = defaultdict(list)
    for figure in figures:
        if figure.metric == "coverage":
            by_source[figure.source].append(figure)
    divided = {
        source
        for source, table in by_source.items()
        if all(figure.value <= 1 for figure in table)
        and any(figure.value < least.get(loosely(figure.dataset), 0) for figure in table)
    }
    if divided:
        note("A published coverage is too low for this data, so it is read as normalised.")
    return [
        figure.model_copy(update={"metric": "normalized_coverage"})
        if figure.metric == "coverage" and figure.source in divided
        else figure
        for figure in figures
    ]
