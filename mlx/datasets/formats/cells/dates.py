"""Dates and times of day, as spreadsheets write them. A format is one of ``strptime``."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from mlx.datasets.formats.words import date_seconds

ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII
)
LOCAL_DATE = re.compile(
    r"(?P<day>\d{1,4}([/. -])\w{1,9}\2\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"(?:(?:,? +|T)(?P<clock>.{4,15}))?"
)
_CLOCK = re.compile(
    r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s?([ap])m)?", re.ASCII | re.IGNORECASE
)
_DURATION = re.compile(r"(-?\d{1,9}) days(?: \+?(.{8,18}))?", re.ASCII)
_VERSION_NUMBER = re.compile(r"(\d\.\d\d?|\d\d\.\d)\.\d\d")
_IN_DIGITS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%y %m %d")
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%d %b %y", "%d %B %y", "%Y %b %d")
FORMATS = (
    *(order.replace(" ", mark) for order in _IN_DIGITS for mark in "/.-"),
    *(order.replace(" ", mark) for order in _WITH_NAMES for mark in "/.- "),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_EARLIEST_YEAR = 1800
_UNCLEAR_CENTURY = range(2040, 2069)  # as strptime reads 40 to 68
_MANY_YEARS = 12
_HOUR = 3600


def iso_dates(cells: Collection[str]) -> dict[str, float] | None:
    """Each cell's seconds since 1970, or None unless all are dates such as 2024-01-31."""
    if not all(map(ISO_DATE.fullmatch, cells)):
        return None
    try:
        return {cell: date_seconds(datetime.fromisoformat(cell)) for cell in cells}
    except (ValueError, OverflowError):
        return None


def clock_hours(cell: str) -> float | None:
    """The hours since midnight, if this is a time of day such as 14:30 or 2:30 PM."""
    if not (clock := _CLOCK.fullmatch(cell.replace("\u202f", " "))):
        return None
    hour, half = int(clock[1]), clock[4]
    if hour > (12 if half else 23):
        return None
    if half:
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    return hour + int(clock[2]) / 60 + float(clock[3] or 0) / _HOUR


def durations(cells: Collection[str]) -> dict[str, float] | None:
    """Each cell's seconds, or None unless all are as pandas writes them: 2 days 04:30:00."""
    seconds = {}
    for cell in cells:
        parts = _DURATION.fullmatch(cell)
        hours = clock_hours(parts[2] or "0:00") if parts else None
        if parts is None or hours is None:
            return None
        seconds[cell] = round((24 * int(parts[1]) + hours) * _HOUR, 6)
    return seconds if any(":" in cell for cell in cells) else None


@lru_cache(maxsize=4096)  # Many moments share a day.
def _day(text: str, date_format: str) -> datetime | None:
    if not _VERSION_NUMBER.fullmatch(text):
        with suppress(ValueError):
            day = datetime.strptime(text, date_format)
            return day if day.year >= _EARLIEST_YEAR else None
    return None


def local_seconds(cell: str, date_format: str) -> float | None:
    """The seconds since 1970, if this is a date in this format, with or without a time of day."""
    if not (parts := LOCAL_DATE.fullmatch(cell)):
        return None
    day = _day(parts["day"], date_format)
    hours = clock_hours(parts["clock"]) if parts["clock"] else 0
    if day is None or hours is None:
        return None
    return date_seconds(day) + round(hours * _HOUR, 6)


def local_dates(cells: Collection[str], date_format: str) -> dict[str, float] | None:
    """Each cell's seconds since 1970, or None unless all are dates in this format."""
    dates = {}
    for cell in cells:
        if (seconds := local_seconds(cell, date_format)) is None:
            return None
        dates[cell] = seconds
    return dates


def _years(cells: Collection[str], date_format: str) -> set[int]:
    texts = {parts["day"] for parts in map(LOCAL_DATE.fullmatch, cells) if parts}
    return {day.year for text in texts if (day := _day(text, date_format))}


def fitting_formats(cells: Collection[str]) -> list[str]:
    """The formats in which every cell is a date, one for each different reading."""
    if not all(map(LOCAL_DATE.fullmatch, cells)):
        return []
    fitting = [one for one in FORMATS if local_dates(cells, one)]
    fitting = [one for one in fitting if "%B" not in one or one.replace("%B", "%b") not in fitting]
    if len(fitting) == 2 and fitting[1].startswith("%y"):
        # 31.01.24 may be in 2031, but not if the days of a month would then be as many years.
        year_last, year_first = (len(_years(cells, one)) for one in fitting)
        if year_first > max(year_last, _MANY_YEARS):
            return fitting[:1]
    return fitting


def lacks_century(cells: Collection[str], date_format: str) -> bool:
    """Whether a year of two digits, such as 55, may as well be past as to come."""
    return "%y" in date_format and not _years(cells, date_format).isdisjoint(_UNCLEAR_CENTURY)


def example_date(date_format: str) -> str:
    """A date that shows the order of its parts."""
    return datetime(2024, 1, 31).strftime(date_format or "%Y-%m-%d")
