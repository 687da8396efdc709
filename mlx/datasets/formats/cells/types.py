"""Telling numbers, dates and categories apart in a spreadsheet's text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.cells import dates, units
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import (
    GAP_MARKS,
    GAP_WORDS,
    code_words,
    quoted,
    quoted_name,
)
from mlx.errors import option

TEXT = np.dtypes.StringDType()
_CORRECT_IT = "Correct it or leave it blank"
_FEW_CATEGORIES = 12
_COMMON_SHARE = 0.05  # of cells, from which a word among numbers is a category and no slip
_SAMPLE_CELLS = 50
# Among numbers or dates, these hold the place of a value that is yet to come.
PLACEHOLDERS = frozenset({"tbd", "tba", "tbc", "t.b.d."})
_BESIDE_NUMBERS = GAP_MARKS | PLACEHOLDERS
_AMOUNT = re.compile(r"([-+−]?)([$€£¥₹]?)\s?(-?[\d.,](?:[\d.,\s'’]*\d)?)\s?([%$€£¥₹]?)")
_WITH_UNIT = re.compile(
    r"[<>≤≥~]? ?-?\d[\d.,]* ?(°?[^\W\d]{1,4}(/\w+)?|%)|\d\d?:\d\d(:\d\d)?"
    r"|([A-Z]{3} |[A-Z]{1,2}\$ ?|[<>≤≥~] ?)\d[\d.,]*|\(\$?\d[\d.,]*\)"
)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_GROUPING = " '’\xa0\u202f"


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    integer_part = rf"[1-9]\d{{0,2}}([{other}{_GROUPING}])\d{{3}}(?:\1\d{{3}})*+|\d++"
    return re.compile(
        rf"[+\-−]?(?:(?:{integer_part})(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][+-]?\d++)?", re.ASCII
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_FLOAT = {
    mark: str.maketrans(f"{mark}−", ".-", other + _GROUPING) for mark, other in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Whether this is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


class Typed(NamedTuple):
    """A column with its values, and what was noticed while reading it.

    ``marks`` are the decimal marks under which every cell is a number. If both are, and they give
    different numbers, ``unsure`` is a row that shows it. ``gap_word`` is a cell such as NA that was
    read as missing.
    """

    column: Column
    values: Array
    marks: str = ""
    unsure: int | None = None
    notice: str = ""
    gap_word: str = ""

    def with_column(self, **fields: Any) -> "Typed":
        return self._replace(column=self.column._replace(**fields))


class ColumnTyper:
    """Types one column. ``where`` words the place of a row for a message.

    ``date_format`` and ``named_unit`` say how its cells may be written, beside the usual ways.
    ``infer`` finds them for training data, and a schema sets them for further rows.
    """

    gaps: Collection[str] = GAP_WORDS
    may_be_classes = False
    is_nominal = False
    date_format = ""
    named_unit = ""

    def __init__(self, name: str, cells: Array, where: Callable[[int], str]) -> None:
        self.name, self.cells, self.where = name, cells, where

    def as_words(self, doubt: str | None = None, notice: str = "") -> Typed:
        """Categories, each as it is written."""
        names, codes = code_words(self.cells.tolist())
        return Typed(Column(self.name, "string", names, doubt), codes, notice=notice)

    def infer(self, decimal: str | None) -> Typed:
        """Numbers or dates if every cell that is not missing is one, and otherwise categories."""
        typed = self.quantities(decimal)
        if typed is None and self._find_notation():
            typed = self.quantities(decimal)
        if typed is None:
            return self._mixed(self.cells.tolist(), self._counts, decimal)
        # A column that has only words such as None and NA holds those words.
        return self.as_words() if typed.gap_word and not self._counts else typed

    def _find_notation(self) -> bool:
        """Look for the one format of dates, or the one unit, that fits every cell."""
        counts = self._counts
        if self.is_nominal:
            return False
        if len(self._date_formats) == 1:
            if not dates.lacks_century(counts, self._date_formats[0]):
                self.date_format = self._date_formats[0]
        elif len(counts) > _FEW_CATEGORIES:
            are_times = all(dates.clock_hours(cell) is not None for cell in counts)
            self.named_unit = units.TIME_OF_DAY if are_times else units.shared_unit(counts)
        return bool(self.date_format or self.named_unit)

    @cached_property
    def _date_formats(self) -> list[str]:
        return dates.fitting_formats(self._counts)

    @cached_property
    def _all_counts(self) -> Counter[str]:
        return Counter(self.cells.tolist())

    @cached_property
    def _gap_words(self) -> list[str]:
        """The cells, other than blanks, that are missing values if the column holds numbers."""
        cells = self._all_counts
        words = [cell for cell in cells if cell.lower() in self.gaps]
        n_numbers = sum(map(_is_amount_or_date, islice(cells, _SAMPLE_CELLS)))
        if n_numbers > 1 and not self.may_be_classes:
            words += [cell for cell in cells if cell.lower() in _BESIDE_NUMBERS]
        return words

    @cached_property
    def _counts(self) -> Counter[str]:
        """How often each cell that is not missing occurs."""
        missing = {"", "?", *self._gap_words}
        return Counter({cell: n for cell, n in self._all_counts.items() if cell not in missing})

    def quantities(self, decimal: str | None) -> Typed | None:
        """Numbers or dates. None unless every cell that is not missing is one."""
        if decimal != "," and (plain := self._plain_numbers()):
            return plain
        cells, counts = self.cells.tolist(), self._counts
        gap_word = next(iter(self._gap_words), "")
        if not counts:
            return Typed(Column(self.name), np.full(len(cells), np.nan), gap_word=gap_word)
        unit, bare = ("", {}) if self.may_be_classes else _without_unit(counts)
        if not bare:
            bare = {cell: self._less_named_unit(cell) for cell in counts}
            unit = "" if counts.keys() == set(bare.values()) else self.named_unit
        marks = "".join(m for m in decimal or ".," if all(map(_NUMBER[m].fullmatch, bare.values())))
        if marks:
            marked = (row for row, c in enumerate(cells) if c in bare and re.search("[.,]", c))
            unsure = next(marked, None) if len(marks) == 2 else None
            to_float, power = _TO_FLOAT[marks[0]], "e-2" if unit == "%" else ""
            value_of = {
                cell: float(text.translate(to_float) + power) for cell, text in bare.items()
            }
            column = Column(self.name, unit=unit)
        elif moments := self._moments():
            (column, value_of), unsure = moments, None
        else:
            return None
        values = np.array([value_of.get(cell, np.nan) for cell in cells])
        if np.isinf(values).any():
            return self._with_stray(int(np.isinf(values).argmax()), "is infinite")
        return Typed(column, values, marks, unsure, gap_word=gap_word)

    def _less_named_unit(self, cell: str) -> str:
        if not self.named_unit:
            return cell
        number, unit = units.split_unit(cell)
        return number if unit == self.named_unit else cell

    def _moments(self) -> tuple[Column, dict[str, float]] | None:
        """The column and each cell's value, if all are dates, durations or times of day."""
        counts = self._counts
        if seconds := dates.iso_dates(counts):
            return Column(self.name, "date"), seconds
        if self.date_format and (seconds := dates.local_dates(counts, self.date_format)):
            return Column(self.name, "date", date_format=self.date_format), seconds
        if seconds := dates.durations(counts):
            return Column(self.name), seconds
        if self.named_unit != units.TIME_OF_DAY:
            return None
        hours = {cell: hour for cell in counts if (hour := dates.clock_hours(cell)) is not None}
        column = Column(self.name, unit=self.named_unit)
        return (column, hours) if len(hours) == len(counts) else None

    def first_stray(self) -> int:
        """The first row that is no number, or else the first with the rarer decimal mark."""
        bare = {cell: self._less_named_unit(cell) for cell in self._counts}
        strays = [cell for cell in bare if not is_number(bare[cell])]
        strays = [cell for cell in strays if not _AMOUNT.fullmatch(cell)] or strays
        if not strays:
            unfit = ([cell for cell in bare if not _NUMBER[m].fullmatch(bare[cell])] for m in ".,")
            strays = min(filter(None, unfit), key=len)
        return self.cells.tolist().index(strays[0])

    def rows_without_date(self) -> Array:
        """Which cells are neither a date nor missing."""
        if self.date_format:
            return self._rows_where(lambda c: dates.local_seconds(c, self.date_format) is None)
        return self._rows_where(lambda cell: not dates.iso_dates([cell]))

    def rows_without_unit(self) -> Array:
        """Which cells are neither in the ``named_unit`` nor missing."""
        if self.named_unit == units.TIME_OF_DAY:
            return self._rows_where(lambda cell: dates.clock_hours(cell) is None)
        return self._rows_where(lambda cell: not is_number(self._less_named_unit(cell)))

    def _rows_where(self, holds: Callable[[str], bool]) -> Array:
        found = set(filter(holds, self._counts))
        return np.array([cell in found for cell in self.cells.tolist()])

    def unclear_mark(self, row: int) -> str:
        """The start of the message for a cell such as 1,234."""
        return (
            f"{self.where(row)}: it is unclear whether {quoted(self.cells[row])} in the column "
            f"{quoted_name(self.name)} has decimals or thousands."
        )

    def _plain_numbers(self) -> Typed | None:
        """The quick way, for finite numbers with a decimal point that cannot be grouping."""
        known = (self.cells != "") & (self.cells != "?")
        cells = self.cells if known.all() else self.cells[known]
        try:
            with np.errstate(over="ignore"):
                numbers = cells.astype(float)
        except ValueError:
            return None
        if not np.isfinite(numbers).all() or (np.strings.find(cells, "_") >= 0).any():
            return None
        pointed = cells[np.strings.find(cells, ".") >= 0]
        if len(pointed) and all(map(_NUMBER[","].fullmatch, pointed)):
            return None
        values = np.full(len(known), np.nan)
        values[known] = numbers
        return Typed(Column(self.name), values, "." if len(pointed) else ".,")

    def _with_stray(self, row: int, fault: str, remedy: str = _CORRECT_IT) -> Typed:
        """Categories that are refused as a feature, for the sake of this row's cell."""
        return self.as_words(
            f"{self.where(row)}: {quoted(self.cells[row])} in the column {quoted_name(self.name)} "
            f"{fault}. {remedy}; if the column holds categories, list it in {option('nominal')}, "
            f"or else in {option('drop')}."
        )

    def _as_categories(self, row: int, finding: str, advice: str = "") -> Typed:
        """A few distinct cells lose nothing as categories, so a note will do. It quotes none."""
        notice = f"{quoted_name(self.name)} {finding}, so it is read as categories. {advice}"
        return self.as_words(notice=f"{self.where(row)}: {notice.strip()}")

    def _mixed(self, cells: list[str], counts: Counter[str], decimal: str | None) -> Typed:
        """Categories, with a doubt if they look like numbers or dates that went wrong."""
        total, are_few = counts.total(), len(counts) <= _FEW_CATEGORIES
        strays = [cell for cell in counts if not is_number(cell)]
        if not strays:
            unfit = {m: [cell for cell in counts if not _NUMBER[m].fullmatch(cell)] for m in ".,"}
            mark = decimal or min(unfit, key=lambda m: len(unfit[m]))
            fault = f"does not fit the decimal mark {mark!r}"
            return self._with_stray(cells.index(unfit[mark][0]), fault)
        first = cells.index(strays[0])
        if not are_few and units.are_serial_numbers(self.name, counts):
            return self.as_words()
        if 2 * sum(counts[cell] for cell in strays) <= total:
            are_digits = all(cell.isdigit() for cell in counts.keys() - strays)
            are_common = min(counts[cell] for cell in strays) >= max(2, _COMMON_SHARE * total)
            if are_few and are_digits and are_common:  # as in 2, 3, 5more
                return self._as_categories(first, "has words among its few numbers")
            fault = "is infinite" if _INFINITY.fullmatch(strays[0]) else "is not a number"
            return self._with_stray(first, f"{fault}, unlike most of the column")
        if not are_few and all(_AMOUNT.fullmatch(c) and re.search("[%$€£¥₹]", c) for c in strays):
            return self._with_stray(first, "has a unit, so it is not a number")
        if unread := self._unread_dates(cells, counts):
            return unread
        not_dates = [cell for cell in counts if not dates.iso_dates([cell])]
        if 2 * sum(counts[cell] for cell in not_dates) < total:
            fault = "is not a date, unlike most of the column"
            return self._with_stray(cells.index(not_dates[0]), fault)
        with_unit = [cell for cell in strays if _WITH_UNIT.fullmatch(cell)]
        if len(counts) - len(strays) + len(with_unit) >= max(3, len(counts) / 2):
            example = (with_unit if 2 * len(with_unit) > len(strays) else strays)[0]
            if are_few:
                finding = "looks like numbers, but they are few and not all bare"
                return self._as_categories(cells.index(example), finding)
            fault = "is no bare number, though the column looks like numbers"
            remedy = "Write bare numbers, and leave missing ones blank"
            return self._with_stray(cells.index(example), fault, remedy)
        return self.as_words()

    def _unread_dates(self, cells: list[str], counts: Counter[str]) -> Typed | None:
        """Categories, if most cells are like dates in a local form but no one reading fits all."""
        alike = [c for c in counts if dates.LOCAL_DATE.fullmatch(c) and not dates.iso_dates([c])]
        if self.is_nominal or 2 * sum(counts[cell] for cell in alike) <= counts.total():
            return None
        sample = alike[:: 1 + len(alike) // _SAMPLE_CELLS]
        n_fitting = {
            one: sum(dates.local_seconds(cell, one) is not None for cell in sample)
            for one in dates.FORMATS
        }
        best = max(n_fitting, key=n_fitting.__getitem__)
        has_words = any(character.isalpha() for character in sample[0])
        if 2 * n_fitting[best] < len(sample) and not has_words:
            return None  # These are codes, such as 12-345-678.
        row = cells.index(alike[0])
        if len(counts) <= _FEW_CATEGORIES:
            advice = "To learn from them as times, write them as 2024-01-31."
            return self._as_categories(row, "has a few dates in a local form", advice)
        if len(self._date_formats) > 1:
            fault = "is a date whose order of day, month and year no cell of the column settles"
        elif self._date_formats:
            fault = "is among dates whose century is not stated"
        elif n_fitting[best]:
            unfit = next(cell for cell in counts if dates.local_seconds(cell, best) is None)
            row = cells.index(unfit)
            fault = f"is not a date such as {dates.example_date(best)}, unlike others in the column"
        else:
            fault = "looks like a date, but in a form that mlx does not read"
        return self._with_stray(row, fault, "Write dates as 2024-01-31")


class CellsOnDemand(Sequence[Array]):
    """``Table.cells``, of which only the columns that are asked for are spelt."""

    def __init__(self, typers: Sequence[ColumnTyper]) -> None:
        self.typers = typers

    def __len__(self) -> int:
        return len(self.typers)

    def __getitem__(self, index: Any) -> Any:
        return self.typers[index].cells


def typer_of(table: Table, index: int) -> ColumnTyper:
    """What reads this column's cells."""
    if isinstance(table.cells, CellsOnDemand):
        typer = table.cells.typers[index]
        typer.name = table.columns[index].name  # It may have been renamed since.
        return typer
    cells = table.text(index).astype(TEXT) if table.cells is None else table.cells[index]
    return ColumnTyper(table.columns[index].name, cells, table.where)


def _is_amount_or_date(cell: str) -> bool:
    return cell not in GAP_MARKS and bool(
        _AMOUNT.fullmatch(cell)
        or is_number(cell)
        or dates.ISO_DATE.fullmatch(cell)
        or dates.LOCAL_DATE.fullmatch(cell)
        or dates.clock_hours(cell) is not None
        or units.split_unit(cell)[1]
    )


def _without_unit(cells: Collection[str]) -> tuple[str, dict[str, str]]:
    """The one percent or currency sign of these cells, and each cell without it."""
    signs, bare = set(), {}
    for cell in cells:
        if not (amount := _AMOUNT.fullmatch(cell)):
            return "", {}
        sign, before, number, after = amount.groups()
        bare[cell] = sign + number
        if before + after or number.strip("0.,"):  # Zero is zero in any unit.
            signs.add(before + after)
    if "%" not in signs:
        signs.discard("")
    unit = "".join(signs)
    return (unit, bare) if len(signs) == len(unit) == 1 else ("", {})
