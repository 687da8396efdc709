"""Reading further rows by the types that the training data had, so that nothing is guessed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.preprocessing.spellings import Spellings, is_resaved
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.cells.dates import example_date
from mlx.datasets.formats.cells.infer import marks_shown, settle_decimal
from mlx.datasets.formats.cells.types import PLACEHOLDERS, ColumnTyper, Typed, typer_of
from mlx.datasets.formats.cells.units import TIME_OF_DAY, is_named_unit
from mlx.datasets.formats.huggingface import with_named_classes
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import (
    GAP_MARKS,
    GAP_WORDS,
    MAYBE_THOUSANDS,
    as_indices,
    quoted,
    quoted_name,
    recode,
)
from mlx.errors import MlxError

_GAPS = GAP_WORDS | GAP_MARKS | PLACEHOLDERS
# The years 1973 to 2603, and as far before 1970.
_USUAL_SECONDS = (1e8, 2e10)
_DAY = 86_400
# Dates in ten digits: yyyymmddhh, or yymmddhhmm from 2019. As seconds, they would be after 2030.
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])"
_COMPACT_DATE = re.compile(rf"(19|20)\d\d{_MONTH_DAY_HOUR}|(19|[2-9]\d){_MONTH_DAY_HOUR}[0-5]\d")


@dataclass
class FileSoFar:
    """What the earlier batches of a file have shown. ``decimal`` is the user's word on it."""

    decimal: str | None = None
    marks: set[str] = field(default_factory=set)
    has_other_mark: bool = False
    # For each decimal mark, the message about a cell such as 3.900 that was read by it.
    assumed: dict[str, str] = field(default_factory=dict)
    respelt_columns: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Schema:
    """The typed columns of training data, and the ``separator`` of its file.

    ``knows_units`` is false for a dataset that no file or frame has described.
    """

    columns: tuple[Column, ...]
    separator: str = ""
    knows_units: bool = True

    @classmethod
    def of_dataset(cls, data: Dataset) -> Self:
        """The features of a dataset, which needs no rows."""
        notation, columns = data.notation, []
        units = notation.units or {}
        for feature in data.features:
            name, unit = feature.name, units.get(feature.name, "")
            if feature.categories is not None:
                columns.append(Column(name, "nominal", feature.categories))
            elif unit == "date":
                date_format = notation.date_formats.get(name, "")
                columns.append(Column(name, "date", date_format=date_format))
            else:
                columns.append(Column(name, decimal=notation.decimals.get(name, ""), unit=unit))
        return cls(tuple(columns), notation.form.separator or "", notation.units is not None)

    def apply(self, table: Table, so_far: FileSoFar) -> Table:
        """The table with these columns typed as they were in training. The others stay raw.

        A column's new categories follow its known ones. One that does not fit gets a ``doubt``.
        """
        trained = {table.find(column.name, "the training data"): column for column in self.columns}
        table = with_named_classes(table, _with_class_names(table, trained))
        typed = self._numbers(table, trained, so_far)
        for index, column in trained.items():
            if column.categories not in (None, table.columns[index].categories):
                typed[index] = _categories(table, index, column, so_far)
        columns = list(table.columns)
        for index, one in typed.items():
            columns[index] = one.column
        values = table.values
        if typed:
            changes = ((index, one.values) for index, one in typed.items())
            values = table.select(range(len(columns)), changes)
        table = replace(table, columns=columns, values=values)
        for index, column in trained.items():
            if self.knows_units and column.categories is None and not columns[index].doubt:
                doubt = _scale_doubt(table, index, column)
                columns[index] = columns[index]._replace(doubt=doubt) if doubt else columns[index]
        return table

    def _numbers(
        self, table: Table, trained: dict[int, Column], so_far: FileSoFar
    ) -> dict[int, Typed]:
        """The numbers and dates that the table has as text."""
        typers, parsed = {}, {}
        for index, column in trained.items():
            if column.categories is None and table.columns[index].kind not in ("numeric", "date"):
                typer = typers[index] = typer_of(table, index)
                typer.gaps = _GAPS
                typer.date_format = column.date_format
                typer.named_unit = column.unit if is_named_unit(column.unit) else ""
                parsed[index] = typer.quantities(so_far.decimal) or _unfit(typer, column)
        if so_far.decimal:
            return parsed
        _note_marks(so_far, [(trained[index], typed) for index, typed in parsed.items()])
        separator = table.layout.separator if table.layout else ""
        # Another program has written a file of another separator, and it may have its own mark.
        is_alike = bool(separator) and separator == self.separator
        return {
            index: _by_mark(typers[index], typed, trained[index].decimal, so_far, is_alike)
            for index, typed in parsed.items()
        }


def _with_class_names(table: Table, trained: dict[int, Column]) -> list[int]:
    """The columns of numbered classes whose names, and not numbers, were learned."""
    return [
        index
        for index, column in trained.items()
        if not set(table.label_names.get(column.name, ())).isdisjoint(column.categories or ())
    ]


def _note_marks(so_far: FileSoFar, columns: Sequence[tuple[Column, Typed]]) -> None:
    """Refuse a mark that puts in doubt how an earlier batch was read."""
    shown = marks_shown([typed for _, typed in columns])
    for trained, typed in columns:
        if len(typed.marks) != 1 or typed.marks == trained.decimal:
            continue
        so_far.has_other_mark |= bool(trained.decimal)
        for mark, message in so_far.assumed.items():
            if typed.marks not in (mark, *so_far.marks):
                raise MlxError(f"{message} Later rows have another decimal mark. Write all alike.")
    so_far.marks |= shown


def _by_mark(
    typer: ColumnTyper, typed: Typed, trained_mark: str, so_far: FileSoFar, is_alike: bool
) -> Typed:
    """Read a number such as 3.900 by the training file's mark, unless this file shows another."""
    if typed.marks in ("", trained_mark):
        return typed
    if trained_mark and so_far.has_other_mark and is_alike:
        for row, cell in enumerate(typer.cells.tolist()):
            if MAYBE_THOUSANDS.fullmatch(cell):
                return typed.with_column(
                    doubt=f"{typer.unclear_mark(row)} The decimal mark in training was "
                    f"{trained_mark!r}, but other numbers here do not fit it. Write all alike."
                )
    if typed.unsure is None:
        return typed
    if trained_mark and not so_far.has_other_mark:
        settled = typer.infer(trained_mark)
    else:
        settled = settle_decimal(typer, typed, so_far.marks)
    so_far.assumed.setdefault(settled.marks, typer.unclear_mark(typed.unsure))
    return settled


def _unfit(typer: ColumnTyper, trained: Column) -> Typed:
    """Words, with a doubt that names the first cell which is no number, or no date."""
    if trained.kind == "date":
        return typer.as_words(_unlike(typer, typer.rows_without_date(), trained))
    if typer.named_unit and (is_unlike := typer.rows_without_unit()).any():
        return typer.as_words(_unlike(typer, is_unlike, trained))
    row = typer.first_stray()
    return typer.as_words(
        f"{typer.where(row)}: {quoted(typer.cells[row])} is not a number, but the column "
        f"{quoted_name(typer.name)} is numeric in the training data. Correct it or leave it blank."
    )


def _form(column: Column) -> str:
    """Words for how a column's cells are written."""
    if column.kind == "date":
        return f"dates such as {example_date(column.date_format)}"
    if column.unit == TIME_OF_DAY:
        return "times of day such as 14:30"
    return f"amounts in {column.unit}" if column.unit else "plain numbers"


def _unlike(typer: ColumnTyper, is_unlike: Array, trained: Column) -> str:
    row = int(is_unlike.argmax())
    return (
        f"{typer.where(row)}: the column {quoted_name(typer.name)} has {quoted(typer.cells[row])}, "
        f"but had {_form(trained)} in training. Write it alike, in {is_unlike.sum():,} of "
        f"{len(is_unlike):,} rows."
    )


def _scale_doubt(table: Table, index: int, trained: Column) -> str | None:
    """Numbers may be on another scale than in training, as 35 is for 35%, or for a date."""
    unit, trained_unit = table.columns[index].measure, trained.measure
    # A currency sign or a kg that only one of the files writes changes no number.
    is_rescaled = (unit or trained_unit) in ("%", "date", TIME_OF_DAY)
    if unit == trained_unit or ("" in (unit, trained_unit) and not is_rescaled):
        return None
    values = table.vector(index)
    may_be_plain = not unit and table.format != "CSV"
    if trained_unit == "date":
        if may_be_plain and _are_seconds(values):
            return None
        is_unlike = ~np.isnan(values)
    elif trained_unit == TIME_OF_DAY:
        # ``Dataset.frame`` holds 14:30 as 14.5.
        is_unlike = (values < 0) | (values >= 24) if may_be_plain else ~np.isnan(values)
    else:
        # Formats that have true numbers hold 35% as 0.35. Zero is zero in any unit.
        is_unlike = np.abs(values) > (1 if may_be_plain else 0)
    return _unlike(typer_of(table, index), is_unlike, trained) if is_unlike.any() else None


def _are_seconds(numbers: Array) -> bool:
    """Whether they can only be seconds since 1970, which is how ``Dataset.frame`` holds dates.

    Days and dates such as 20240131 would all fall in the early 1970s, and milliseconds far ahead.
    """
    earliest, latest = _USUAL_SECONDS
    sizes = np.abs(numbers[~np.isnan(numbers)])
    is_early = (sizes < earliest) & (sizes % _DAY > 0)
    are_compact = all(_COMPACT_DATE.fullmatch(f"{size:.0f}") for size in sizes)
    mostly_early = 2 * is_early.sum() > np.count_nonzero(sizes)
    return not (are_compact or mostly_early or (sizes > latest).any())


def _categories(table: Table, index: int, trained: Column, so_far: FileSoFar) -> Typed:
    """The known categories followed by any new ones, and each row's code among them."""
    known = trained.categories or ()
    names, codes = _words(table, index)
    occurring = [names[code] for code in np.unique(as_indices(codes)) if code >= 0]
    matched = dict(_matches(occurring, known))
    respelt = [(name, match) for name, match in matched.items() if not is_resaved(name, match)]
    if respelt and trained.name not in so_far.respelt_columns:
        so_far.respelt_columns.add(trained.name)
        table.notices.append(
            f"{table.path}: some categories of {quoted_name(trained.name)} are spelt in another "
            "way than in training, such as in capitals, and are read as the known ones."
        )
    categories = (*known, *sorted(set(occurring) - matched.keys()))
    values = recode(codes, [matched.get(name, name) for name in names], categories)
    return Typed(Column(table.columns[index].name, trained.kind, categories), values)


def _words(table: Table, index: int) -> tuple[tuple[str, ...], Array]:
    """As ``Table.words``, but a data frame's column is coded without spelling each of its cells."""
    if table.columns[index].kind != "raw":
        return table.words(index)
    typed = typer_of(table, index).as_words()
    return typed.column.categories or (), typed.values


def _matches(names: Sequence[str], known: Sequence[str]) -> Iterator[tuple[str, str]]:
    spellings = Spellings(known)
    for name in names:
        if (place := spellings.place(name)) >= 0:
            yield name, known[place]
