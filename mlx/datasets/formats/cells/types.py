"""Telling numbers, dates and categories apart in a spreadsheet's text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.formats.table import Column
from mlx.datasets.formats.words import (
    GAP_MARKS,
    GAP_WORDS,
    MAYBE_THOUSANDS,
    code_words,
    date_seconds,
    quoted,
)
from mlx.datasets.options import Options, as_names
from mlx.errors import listing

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
        if decimal != "," and (plain := self._plain_numbers()):
            return plain
        cells = self.cells.tolist()
        counts = Counter(cells)
        gap_words = [cell for cell in counts if cell.lower() in self.gaps]
        n_numbers = sum(map(_is_amount_or_date, islice(counts, _SAMPLE_CELLS)))
        if n_numbers > 1 and not self.may_be_classes:
            gap_words += [cell for cell in counts if cell.lower() in GAP_MARKS]
        for cell in ("", "?", *gap_words):
            counts.pop(cell, None)
        if not counts:
            if gap_words:
                return self.as_words()
            return Typed(Column(self.name), np.full(len(cells), np.nan))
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
            return self._mixed(cells, counts, decimal)
        values = np.array([value_of.get(cell, np.nan) for cell in cells])
        if np.isinf(values).any():
            return self._with_stray(int(np.isinf(values).argmax()), "is infinite")
        return Typed(column, values, marks, unsure, gap_word=gap_words[0] if gap_words else "")

    def unclear_mark(self, row: int) -> str:
        """The start of the message for a cell such as 1,234."""
        return (
            f"{self.where(row)}: it is unclear whether {quoted(self.cells[row])} in the column "
            f"{quoted(self.name)} has decimals or thousands."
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

    def _with_stray(self, row: int, fault: str) -> Typed:
        """Categories that are refused as a feature, for the sake of this row's cell."""
        return self.as_words(
            f"{self.where(row)}: {quoted(self.cells[row])} in the column {quoted(self.name)} "
            f"{fault}. Correct it or leave it blank; if the column holds categories, list it in "
            "`nominal` (--nominal), or else in `drop` (--drop)."
        )

    def _with_notice(self, row: int, remark: str) -> Typed:
        return self.as_words(notice=f"{self.where(row)}: {quoted(self.name)} {remark}")

    def _mixed(self, cells: list[str], counts: Counter[str], decimal: str | None) -> Typed:
        """Categories, with a doubt if they look like numbers or dates that went wrong."""
        total, are_few = counts.total(), len(counts) <= _FEW_CATEGORIES
        strays = [cell for cell in counts if not is_number(cell)]
        if not strays:
            unfit = {m: [cell for cell in counts if not _NUMBER[m].fullmatch(cell)] for m in ".,"}
            mark = decimal or min(unfit, key=lambda m: len(unfit[m]))
            fault = f"does not fit the `decimal` mark {mark!r}"
            return self._with_stray(cells.index(unfit[mark][0]), fault)
        first = cells.index(strays[0])
        if 2 * sum(counts[cell] for cell in strays) <= total:
            are_digits = all(cell.isdigit() for cell in counts.keys() - strays)
            are_common = min(counts[cell] for cell in strays) >= max(2, _COMMON_SHARE * total)
            if are_few and are_digits and are_common:  # as in 2, 3, 5more
                return self._with_notice(
                    first,
                    f"has {quoted(strays[0])} among its numbers, so it is read as categories. "
                    "List it in `nominal` if so.",
                )
            fault = "is infinite" if _INFINITY.fullmatch(strays[0]) else "is not a number"
            return self._with_stray(first, f"{fault}, unlike most of the column")
        if not are_few and all(_AMOUNT.fullmatch(c) and re.search("[%$€£¥₹]", c) for c in strays):
            return self._with_stray(first, "has a unit, so it is not a number")
        not_dates = [cell for cell in counts if not iso_dates([cell])]
        if len(not_dates) == len(counts) and all(map(_OTHER_DATE.fullmatch, counts)):
            return self._with_notice(
                first,
                f"has dates such as {quoted(strays[0])}, which are read as categories. To learn "
                "from them as times, write them as 2024-01-31.",
            )
        if 2 * sum(counts[cell] for cell in not_dates) < total:
            fault = "is not a date, unlike most of the column"
            return self._with_stray(cells.index(not_dates[0]), fault)
        with_unit = [cell for cell in strays if _WITH_UNIT.fullmatch(cell)]
        if len(counts) - len(strays) + len(with_unit) >= max(3, len(counts) / 2):
            example = (with_unit if 2 * len(with_unit) > len(strays) else strays)[0]
            return self._with_notice(
                cells.index(example),
                f"looks like numbers, but cells such as {quoted(example)} make it categories. "
                "Write bare numbers, and leave missing ones blank; or list it in `nominal`.",
            )
        return self.as_words()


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


def _settle_decimal(typer: ColumnTyper, typed: Typed, shown: set[str]) -> Typed:
    """Read a column such as 1,234 by the decimal marks that the other columns have ``shown``."""
    if typed.unsure is None:
        return typed
    cell = typer.cells[typed.unsure]
    if "." in cell and shown != {","}:
        return typed._replace(marks=".")
    if "," in cell and len(shown) == 1:
        return typer.infer(next(iter(shown)))
    return typed.with_column(
        doubt=f"{typer.unclear_mark(typed.unsure)} Set `decimal` (--decimal) to . or ,"
    )


def _as_in_training(
    typers: Sequence[ColumnTyper], columns: list[Typed], options: Options, separator: str
) -> list[Typed]:
    """Read a number such as 3.900 by the training file's mark, whatever rows come with it."""
    trained_marks = options.remembered("decimals", {})
    has_changed = any(
        len(typed.marks) == 1 and trained_marks.get(typed.column.name, typed.marks) != typed.marks
        for typed in columns
    )
    if has_changed and separator != options.remembered("form", {}).get("separator"):
        return columns  # Another program wrote this file, and it shows its own mark.

    def settled(typer: ColumnTyper, typed: Typed) -> Typed:
        mark = trained_marks.get(typer.name)
        if mark is None or typed.marks in ("", mark):
            return typed
        if not has_changed:
            return typer.infer(mark)
        for row, cell in enumerate(typer.cells.tolist()):
            if MAYBE_THOUSANDS.fullmatch(cell):
                return typed._replace(unsure=None).with_column(
                    doubt=f"{typer.unclear_mark(row)} The `decimal` mark in training was {mark!r}, "
                    "but other numbers here do not fit it. Write all alike."
                )
        return typed

    return list(map(settled, typers, columns))


def _decimal_comma_notice(typer: ColumnTyper, typed: Typed, separator: str) -> str:
    """1,10 may list two values. Numbers would have one width, or no zero at the end."""
    if typed.column.decimal != "," or typed.column.doubt:
        return ""
    cells = [cell for cell in dict.fromkeys(typer.cells.tolist()) if "," in cell]
    padded = [cell for cell in cells if re.search(r",\d*[1-9]0$", cell)]
    has_widths = len({len(cell.partition(",")[2]) for cell in cells}) > 1
    if not (cells and (separator in ("", ",") or (padded and has_widths))):
        return ""
    cell = (padded or cells)[0]
    row = int((typer.cells == cell).argmax())
    return (
        f"{typer.where(row)}: {quoted(cell)} in {quoted(typer.name)} is read as the number "
        f"{typed.values[row]:g}. If so, set `decimal` (--decimal) to a comma. If such cells "
        "list several values, name the column in `text`, `nominal` or `tags`."
    )


def type_columns(
    path: Path,
    typers: Sequence[ColumnTyper],
    options: Options,
    separator: str = "",
    known: Mapping[str, Typed] | None = None,
) -> tuple[list[Typed], list[str]]:
    """Type every column that is not ``known`` already, and word the notices."""
    words, names = options.word_columns, [typer.name for typer in typers]
    nominal = {*(names if options.nominal == "all" else as_names(options.nominal))}
    nominal.update(as_names(options.target), as_names(options.gold) if options.target else ())
    classes = set(nominal)
    if not options.role_keys and options.training is None:
        # Either of these may yet be taken for the class.
        classes.update([name for name in names if name not in words][-1:])
        classes.update(name for name in names if name.lower() == "class")
    usual_gaps = GAP_WORDS if options.training is None else GAP_WORDS | GAP_MARKS
    columns = []
    for typer in typers:
        typer.gaps = () if typer.name in nominal else usual_gaps
        typer.may_be_classes = typer.name in classes
        if known and typer.name in known:
            columns.append(known[typer.name])
        else:
            columns.append(
                typer.as_words() if typer.name in words else typer.infer(options.decimal)
            )
    if options.decimal:
        shown = {options.decimal}
    else:
        shown = {typed.marks for typed in columns if len(typed.marks) == 1}
        columns = _as_in_training(typers, columns, options, separator)
        columns = [_settle_decimal(*pair, shown) for pair in zip(typers, columns, strict=True)]
    for place, typed in enumerate(columns):
        mark = "".join(shown) if len(typed.marks) == 2 else typed.marks
        # Outside delimited text, a point is only how we spelt a true number.
        if mark == "," or (mark == "." and separator):
            columns[place] = typed.with_column(decimal=mark)
    if options.training is not None:
        return columns, []

    guessed = [pair for pair in zip(typers, columns, strict=True) if pair[0].name not in nominal]
    notices = [typed.notice for _, typed in guessed if typed.notice]
    if with_gaps := [typed for typed in columns if typed.gap_word]:
        notices.append(
            f"{path}: {listing(sorted({quoted(typed.gap_word) for typed in with_gaps}))} among "
            f"numbers is read as missing, in {listing(typed.column.name for typed in with_gaps)}. "
            "To keep it, use `nominal`."
        )
    about_commas = filter(None, (_decimal_comma_notice(*pair, separator) for pair in guessed))
    if options.decimal is None and (notice := next(about_commas, None)):
        notices.append(notice)
    if amounts := [typed.column for typed in columns if typed.column.unit]:
        names_and_units = listing(f"{column.name} ({column.unit})" for column in amounts)
        percent = ", and 35% is 0.35" if any(column.unit == "%" for column in amounts) else ""
        notices.append(
            f"{path}: read as numbers without their units: {names_and_units}{percent}. "
            "For categories, use `nominal`."
        )
    return columns, notices
