"""Telling numbers, dates and categories apart in a spreadsheet's text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.formats.table import (
    GAP_MARKS,
    GAP_WORDS,
    MAYBE_THOUSANDS,
    Column,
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
    whole = rf"[1-9]\d{{0,2}}([{other}{_GROUPING}])\d{{3}}(?:\1\d{{3}})*+|\d++"
    return re.compile(
        rf"[+\-−]?(?:(?:{whole})(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][+-]?\d++)?", re.ASCII
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_FLOAT = {
    mark: str.maketrans(f"{mark}−", ".-", other + _GROUPING) for mark, other in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Whether this is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


class Typed(NamedTuple):
    """``marks`` are the decimal marks under which every cell is a number.

    If both are, and they give different numbers, ``unsure`` is a row that shows it.
    """

    column: Column
    values: Array
    marks: str = ""
    unsure: int | None = None
    notice: str = ""
    gap_word: str = ""


class ColumnTyper:
    """Types one column. ``where`` words the place of a row for a message."""

    def __init__(self, name: str, cells: Array, where: Callable[[int], str]) -> None:
        self.name, self.cells, self.where = name, cells, where
        self.gaps: Collection[str] = GAP_WORDS
        self.may_be_classes = False

    def as_words(self, doubt: str | None = None, notice: str = "") -> Typed:
        names, codes = code_words(self.cells.tolist())
        return Typed(Column(self.name, "string", names, doubt), codes, notice=notice)

    def infer(self, decimal: str | None) -> Typed:
        if decimal != "," and (plain := self._plain_numbers()):
            return plain
        cells = self.cells.tolist()
        counts = Counter(cells)
        gap_words = [cell for cell in counts if cell.lower() in self.gaps]
        if (
            not self.may_be_classes
            and sum(map(_is_amount_or_date, islice(counts, _SAMPLE_CELLS))) > 1
        ):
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
            plain_text, power = _TO_FLOAT[marks[0]], "e-2" if unit == "%" else ""
            value_of = {
                cell: float(text.translate(plain_text) + power) for cell, text in bare.items()
            }
            column = Column(self.name, unit=unit)
        elif dates := iso_dates(counts):
            column, value_of, unsure = Column(self.name, "date"), dates, None
        else:
            return self._mixed(cells, counts, decimal)
        values = np.array([value_of.get(cell, np.nan) for cell in cells])
        if np.isinf(values).any():
            return self.as_words(self._stray(int(np.isinf(values).argmax()), "is infinite"))
        return Typed(column, values, marks, unsure, gap_word=gap_words[0] if gap_words else "")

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

    def _stray(self, row: int, fault: str) -> str:
        return (
            f"{self.where(row)}: {quoted(self.cells[row])} in the column {quoted(self.name)} "
            f"{fault}. Correct it or leave it blank; if the column holds categories, list it in "
            "`nominal` (--nominal), or else in `drop` (--drop)."
        )

    def _mixed(self, cells: list[str], counts: Counter[str], decimal: str | None) -> Typed:
        """Categories, with a doubt if they look like numbers or dates that went wrong."""
        total, few = counts.total(), len(counts) <= _FEW_CATEGORIES
        strays = [cell for cell in counts if not is_number(cell)]
        if not strays:
            unfit = ([cell for cell in counts if not _NUMBER[m].fullmatch(cell)] for m in ".,")
            odd = dict(zip(".,", unfit, strict=True))
            mark = decimal or min(odd, key=lambda m: len(odd[m]))
            fault = f"does not fit the `decimal` mark {mark!r}"
            return self.as_words(self._stray(cells.index(odd[mark][0]), fault))
        first = cells.index(strays[0])
        if 2 * sum(counts[cell] for cell in strays) <= total:
            whole = all(cell.isdigit() for cell in counts.keys() - strays)
            if (
                few
                and whole
                and all(counts[cell] >= max(2, _COMMON_SHARE * total) for cell in strays)
            ):
                return self.as_words(
                    notice=f"{self.where(first)}: {quoted(self.name)} has {quoted(strays[0])} "
                    "among its numbers, so it is read as categories. List it in `nominal` if so."
                )
            fault = "is infinite" if _INFINITY.fullmatch(strays[0]) else "is not a number"
            return self.as_words(self._stray(first, f"{fault}, unlike most of the column"))
        if not few and all(_AMOUNT.fullmatch(c) and re.search("[%$€£¥₹]", c) for c in strays):
            return self.as_words(self._stray(first, "has a unit, so it is not a number"))
        not_dates = [cell for cell in counts if not iso_dates([cell])]
        if len(not_dates) == len(counts) and all(map(_OTHER_DATE.fullmatch, counts)):
            return self.as_words(
                notice=f"{self.where(first)}: {quoted(self.name)} has dates such as "
                f"{quoted(strays[0])}, which are read as categories. To learn from them as times, "
                "write them as 2024-01-31."
            )
        if 2 * sum(counts[cell] for cell in not_dates) < total:
            fault = "is not a date, unlike most of the column"
            return self.as_words(self._stray(cells.index(not_dates[0]), fault))
        numbers, units = len(counts) - len(strays), [c for c in strays if _WITH_UNIT.fullmatch(c)]
        if numbers + len(units) >= max(3, len(counts) / 2):
            odd_cell = (units if 2 * len(units) > len(strays) else strays)[0]
            return self.as_words(
                notice=f"{self.where(cells.index(odd_cell))}: {quoted(self.name)} looks like "
                f"numbers, but cells such as {quoted(odd_cell)} make it categories. Write "
                "bare numbers, and leave missing ones blank; or list it in `nominal`."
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
    return (units.pop(), bare) if len(units) == 1 and len(max(units)) == 1 else ("", {})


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
    doubt = (
        f"{typer.where(typed.unsure)}: it is unclear whether {quoted(cell)} in the column "
        f"{quoted(typer.name)} has decimals or thousands. Set `decimal` (--decimal) to . or ,"
    )
    return typed._replace(column=typed.column._replace(doubt=doubt))


def _as_in_training(
    typers: Sequence[ColumnTyper], typed: list[Typed], options: Options, separator: str
) -> list[Typed]:
    """Read a number such as 3.900 by the training file's mark, whatever rows come with it."""
    usual = options.remembered("decimals", {})
    has_changed = any(
        len(one.marks) == 1 and usual.get(one.column.name, one.marks) != one.marks for one in typed
    )
    if has_changed and separator != options.remembered("form", {}).get("separator"):
        return typed  # Another program wrote this file, and it shows its own mark.

    def settled(typer: ColumnTyper, one: Typed) -> Typed:
        mark = usual.get(typer.name)
        if mark is None or one.marks in ("", mark):
            return one
        if not has_changed:
            return typer.infer(mark)
        for row, cell in enumerate(typer.cells.tolist()):
            if MAYBE_THOUSANDS.fullmatch(cell):
                doubt = (
                    f"{typer.where(row)}: it is unclear whether {quoted(cell)} in the column "
                    f"{quoted(typer.name)} has decimals or thousands. The `decimal` mark in "
                    f"training was {mark!r}, but other numbers here do not fit it. Write all alike."
                )
                return one._replace(column=one.column._replace(doubt=doubt), unsure=None)
        return one

    return [settled(*pair) for pair in zip(typers, typed, strict=True)]


def _decimal_comma_notices(
    typers: Sequence[ColumnTyper], typed: list[Typed], nominal: set[str], separator: str
) -> list[str]:
    """1,10 may list two values. Numbers would have one width, or no zero at the end."""
    for typer, one in zip(typers, typed, strict=True):
        if one.column.decimal != "," or typer.name in nominal or one.column.doubt:
            continue
        cells = [cell for cell in dict.fromkeys(typer.cells.tolist()) if "," in cell]
        padded = [cell for cell in cells if re.search(r",\d*[1-9]0$", cell)]
        has_widths = len({len(cell.partition(",")[2]) for cell in cells}) > 1
        if cells and (separator in ("", ",") or (padded and has_widths)):
            cell = (padded or cells)[0]
            row = int((typer.cells == cell).argmax())
            return [
                f"{typer.where(row)}: {quoted(cell)} in {quoted(typer.name)} is read as the number "
                f"{one.values[row]:g}. If so, set `decimal` (--decimal) to a comma. If such cells "
                "list several values, name the column in `text`, `nominal` or `tags`."
            ]
    return []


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
        classes.update([name for name in names if name not in words][-1:])
        classes.update(name for name in names if name.lower() == "class")
    usual_gaps = GAP_WORDS if options.training is None else GAP_WORDS | GAP_MARKS
    for typer in typers:
        typer.gaps = () if typer.name in nominal else usual_gaps
        typer.may_be_classes = typer.name in classes
    typed = [
        (known or {}).get(typer.name)
        or (typer.as_words() if typer.name in words else typer.infer(options.decimal))
        for typer in typers
    ]
    shown = {
        options.decimal or one.marks for one in typed if options.decimal or len(one.marks) == 1
    }
    if options.decimal is None:
        typed = _as_in_training(typers, typed, options, separator)
        typed = [_settle_decimal(*pair, shown) for pair in zip(typers, typed, strict=True)]
    for place, one in enumerate(typed):
        marks = "".join(shown) if len(one.marks) == 2 else one.marks
        # Outside delimited text, a point is only how we spelt a true number.
        if marks == "," or (marks == "." and separator):
            typed[place] = one._replace(column=one.column._replace(decimal=marks))
    if options.training is not None:
        return typed, []
    notices = [one.notice for one in typed if one.notice and one.column.name not in nominal]
    if gaps := [one for one in typed if one.gap_word]:
        notices.append(
            f"{path}: {listing(sorted({quoted(one.gap_word) for one in gaps}))} among numbers is "
            f"read as missing, in {listing(one.column.name for one in gaps)}. "
            "To keep it, use `nominal`."
        )
    if options.decimal is None:
        notices += _decimal_comma_notices(typers, typed, nominal, separator)
    if amounts := [one.column for one in typed if one.column.unit]:
        names_and_units = listing(f"{column.name} ({column.unit})" for column in amounts)
        percent = ", and 35% is 0.35" if any(column.unit == "%" for column in amounts) else ""
        notices.append(
            f"{path}: read as numbers without their units: {names_and_units}{percent}. "
            "For categories, use `nominal`."
        )
    return typed, notices
