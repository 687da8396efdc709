"""Numbers with letters beside them: amounts in a named unit, and serial numbers."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

TIME_OF_DAY = "time of day"  # the unit of hours that were written as 14:30
_DIGITS = r"[-+−]?[\d.,](?:[\d.,\s'’]*\d)?"
# Other letters before a number, and one capital right after it, make a code: INV 17 and 17A.
_UNIT_FIRST = re.compile(rf"(?P<unit>[A-Z]{{1,2}}\$|USD|EUR|GBP|CHF)\s?(?P<number>{_DIGITS})")
_UNIT_LAST = re.compile(
    rf"(?P<number>{_DIGITS})(?![A-Z]$)\s?(?P<unit>°?[^\W\d_]{{1,10}}[23]?(?:/[^\W\d_]+[23]?)?)"
)
_SERIAL = re.compile(r"(?:[A-Za-z]{1,3}-?)?(\d{1,18})(?:[-/]?[A-Za-z]{1,2})?", re.ASCII)
_SERIAL_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|number|ref|code|invoice)\.?|#)$|[a-z](No|Nr|Number|Code|I[dD])$"
)
_DISTINCT_SHARE = 0.9


def split_unit(cell: str) -> tuple[str, str]:
    """The number and the named unit of a cell such as 5 kg, or else the cell and no unit."""
    amount = _UNIT_LAST.fullmatch(cell) or _UNIT_FIRST.fullmatch(cell)
    return (amount["number"], amount["unit"]) if amount else (cell, "")


def is_named_unit(unit: str) -> bool:
    """Whether it is more than a percent or currency sign."""
    return any(map(str.isalpha, unit))


def shared_unit(cells: Collection[str]) -> str:
    """The named unit that every cell has, if there is one. Zero needs none."""
    units = set()
    for cell in cells:
        if cell.strip("0.,"):
            units.add(split_unit(cell)[1])
        if len(units) > 1 or "" in units:
            return ""
    return "".join(units)


def are_serial_numbers(name: str, counts: Counter[str]) -> bool:
    """Whether cells such as 5001 and 5002A name things, by their heading or by counting up."""
    serials = [_SERIAL.fullmatch(cell) for cell in counts]
    numbers = [int(serial[1]) for serial in serials if serial]
    if len(numbers) < len(serials):
        return False
    if _SERIAL_NAME.search(name):
        return True
    is_rising = all(earlier <= later for earlier, later in pairwise(numbers))
    are_close = max(numbers) - min(numbers) < 2 * len(numbers)
    return len(numbers) >= _DISTINCT_SHARE * counts.total() and (is_rising or are_close)
