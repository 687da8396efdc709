"""Telling numbers, dates and categories apart in a spreadsheet's text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import (
    GAP_MARKS,
    GAP_WORDS,
    code_words,
    date_seconds,
    quoted,
    quoted_name,
)
from mlx.errors import option

TEXT = np.dtypes.StringDType()
_CORRECT_IT = "Correct it or leave it blank"
_FEW_CATEGORIES = 12
_COMMON_SHARE = 0.05  # of cells, from which a word among numbers is a category and no slip
_SAMPLE_CELLS = 50
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_OTHER_DATE = re.compile(
    r"(\d{1,4}([/. -])\w{1,9}\2|[A-Z][a-z]{2,8} \d\d?, )\d{1,4}([ ,T].{4,15})?"
)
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
    """Types one column. ``where`` words the place of a row for a message."""

    gaps: Collection[str] = GAP_WORDS
    may_be_classes = False

    def __init__(self, name: str, cells: Array, where: Callable[[int], str]) -> None:
        self.name, self.cells, self.where = name, cells, where

    def as_words(self, doubt: str | None = None, notice: str = "") -> Typed:
        """Categories, each as it is written."""
        names, codes = code_words(self.cells.tolist())
        return Typed(Column(self.name, "string", names, doubt), codes, notice=notice)

    def infer(self, decimal: str | None) -> Typed:
        """Numbers or dates if every cell that is not missing is one, and otherwise categories."""
        typed = self.quantities(decimal)
        if typed is None:
            return self._mixed(self.cells.tolist(), self._counts, decimal)
        # A column that has only words such as None and NA holds those words.
        return self.as_words() if typed.gap_word and not self._counts else typed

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
            words += [cell for cell in cells if cell.lower() in GAP_MARKS]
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
        bare = bare or {cell: cell for cell in counts}
        marks = "".join(m for m in decimal or ".," if all(map(_NUMBER[m].fullmatch, bare.values())))
        if marks:
            marked = (row for row, c in enumerate(cells) if c in bare and re.search("[.,]", c))
            unsure = next(marked, None) if len(marks) == 2 else None
            to_float, power = _TO_FLOAT[marks[0]], "e-2" if unit == "%" else ""
            value_of = {
                cell: float(text.translate(to_float) + power) for cell, text in bare.items()
            }
            column = Column(self.name, unit=unit)
        elif dates := iso_dates(counts):
            column, value_of, unsure = Column(self.name, "date"), dates, None
        else:
            return None
        values = np.array([value_of.get(cell, np.nan) for cell in cells])
        if np.isinf(values).any():
            return self._with_stray(int(np.isinf(values).argmax()), "is infinite")
        return Typed(column, values, marks, unsure, gap_word=gap_word)

    def first_stray(self) -> int:
        """The first row that is no number, or else the first with the rarer decimal mark."""
        strays = [cell for cell in self._counts if not is_number(cell)]
        strays = [cell for cell in strays if not _AMOUNT.fullmatch(cell)] or strays
        if not strays:
            unfit = (
                [cell for cell in self._counts if not _NUMBER[m].fullmatch(cell)] for m in ".,"
            )
            strays = min(filter(None, unfit), key=len)
        return self.cells.tolist().index(strays[0])

    def rows_without_date(self) -> Array:
        """Which cells are neither a date nor missing."""
        others = {cell for cell in self._counts if not iso_dates([cell])}
        return np.array([cell in others for cell in self.cells.tolist()])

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
        if 2 * sum(counts[cell] for cell in strays) <= total:
            are_digits = all(cell.isdigit() for cell in counts.keys() - strays)
            are_common = min(counts[cell] for cell in strays) >= max(2, _COMMON_SHARE * total)
            if are_few and are_digits and are_common:  # as in 2, 3, 5more
                return self._as_categories(first, "has words among its few numbers")
            fault = "is infinite" if _INFINITY.fullmatch(strays[0]) else "is not a number"
            return self._with_stray(first, f"{fault}, unlike most of the column")
        if not are_few and all(_AMOUNT.fullmatch(c) and re.search("[%$€£¥₹]", c) for c in strays):
            return self._with_stray(first, "has a unit, so it is not a number")
        not_dates = [cell for cell in counts if not iso_dates([cell])]
        if len(not_dates) == len(counts) and all(map(_OTHER_DATE.fullmatch, counts)):
            if are_few:
                advice = "To learn from them as times, write them as 2024-01-31."
                return self._as_categories(first, "has a few dates in a local form", advice)
            fault = "is a date whose order of day and month is not stated"
            return self._with_stray(first, fault, "Write dates as 2024-01-31")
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
        _AMOUNT.fullmatch(cell) or is_number(cell) or _DATE.fullmatch(cell)
    )


def _without_unit(cells: Collection[str]) -> tuple[str, dict[str, str]]:
    """The one percent or currency sign of these cells, and each cell without it."""
    units, bare = set(), {}
    for cell in cells:
        if not (amount := _AMOUNT.fullmatch(cell)):
            return "", {}
        sign, before, number, after = amount.groups()
        bare[cell] = sign + number
        if before + after or number.strip("0.,"):  # Zero is zero in any unit.
            units.add(before + after)
    if "%" not in units:
        units.discard("")
    unit = "".join(units)
    return (unit, bare) if len(units) == len(unit) == 1 else ("", {})


def iso_dates(cells: Collection[str]) -> dict[str, float] | None:
    """Each cell's seconds since 1970, or None unless all are dates such as 2024-01-31."""
    if not all(map(_DATE.fullmatch, cells)):
        return None
    try:
        return {cell: date_seconds(datetime.fromisoformat(cell)) for cell in cells}
    except (ValueError, OverflowError):
        return None
