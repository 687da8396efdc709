"""Reading the column of groups or of times by which a study's rows are divided."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.spellings import usual_spellings
from mlx.datasets.formats.cells import dates
from mlx.datasets.formats.words import date_seconds, quoted
from mlx.errors import MlxError

_MONTH, _YEAR = r"(?P<month>0?[1-9]|1[0-2])", r"(?P<year>(?:19|20)\d\d)"
# These come before numbers, as which 01.2025 would precede 03.2024, and 2024.10 precede 2024.9.
_MONTH_OF_A_YEAR = (re.compile(rf"{_MONTH}[./-]{_YEAR}"), re.compile(rf"{_YEAR}[./-]{_MONTH}"))
_ADVICE = "Write all times as numbers, or all as dates such as 2024-03-31 or 2024-03-31 14:05."


def read_groups(cells: Array) -> Array:
    """A number for each row's group. One name in several spellings must not be on both sides."""
    usual = usual_spellings(Counter(cells.tolist()))
    return np.unique([usual.get(cell, cell) for cell in cells], return_inverse=True)[1]


def read_times(cells: Array) -> Array:
    """Numbers as they are, and dates or months as seconds."""
    written: list[str] = cells.tolist()
    distinct = list(dict.fromkeys(written))
    for read in (_month, _number, _year_first):
        times = {cell: read(cell) for cell in distinct}
        if None not in times.values():
            return np.array([times[cell] for cell in written])
    formats = dates.fitting_formats(distinct)
    if len(formats) == 1 and not dates.lacks_century(distinct, formats[0]):
        times = {cell: dates.local_seconds(cell, formats[0]) for cell in distinct}
        return np.array([times[cell] for cell in written])
    if formats:
        raise MlxError(
            f"the times are dates such as {quoted(written[0])}, and none of them settles the order "
            f"of day, month and year, or the century. {_ADVICE}"
        )
    stray = _first_stray(distinct)
    raise MlxError(f"data row {written.index(stray) + 1} has the time {quoted(stray)}. {_ADVICE}")


def _month(cell: str) -> float | None:
    for form in _MONTH_OF_A_YEAR:
        if parts := form.fullmatch(cell):
            return date_seconds(datetime(int(parts["year"]), int(parts["month"]), 1))
    return None


def _number(cell: str) -> float | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def _year_first(cell: str) -> float | None:
    try:
        return date_seconds(datetime.fromisoformat(cell.replace("/", "-")))
    except ValueError:
        return None


def _first_stray(cells: list[str]) -> str:
    """The first cell that does not fit the reading which fits longest."""
    readings: list[Callable[[str], float | None]] = [_month, _number, _year_first]
    readings += [partial(dates.local_seconds, date_format=one) for one in dates.FORMATS]
    n_fitting = (
        next((place for place, cell in enumerate(cells) if read(cell) is None), 0)
        for read in readings
    )
    return cells[max(n_fitting)]
