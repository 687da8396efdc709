"""The text of cells: how numbers, dates and gaps are spelt, and words as category codes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import numpy as np

from mlx._learn.base.arrays import Array

EPOCH = datetime(1970, 1, 1)
# Missing values in a column of numbers or dates. In any other column they are ordinary words.
GAP_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"})
# These are missing values too, but only beside two different numbers or more.
GAP_MARKS = frozenset({"-", "--", "---", "–", "—", ".", "..", "n.a.", "n.a", "missing", "#null!"})
# How the name of a category starts once a model without rows has forgotten it.
UNNAMED = "(rare category "
MAYBE_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_LONGEST_NAME = 600
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def code_words(cells: list[str]) -> tuple[tuple[str, ...], Array]:
    """The distinct cells in sorted order, and each cell's code; a blank or ? is missing."""
    names = sorted(set(cells) - {"", "?"})
    code_of = {name: code for code, name in enumerate(names)}
    return tuple(names), np.array([code_of.get(cell, np.nan) for cell in cells], dtype=float)


def as_indices(codes: Array) -> Array:
    """Codes as integers. A missing one is -1, and so picks the last item of a list."""
    return np.nan_to_num(codes, nan=-1).astype(int)


def commonest(names: Iterable[str]) -> tuple[str, int]:
    """The name that is there most often, and how often."""
    return Counter(names).most_common(1)[0]


def recode(codes: Array, names: Sequence[str], new_names: Sequence[str]) -> Array:
    """Codes that index ``names``, changed to index ``new_names``. A name not there is missing."""
    code_of = {name: code for code, name in enumerate(new_names)}
    new_codes = np.array([*(code_of.get(name, np.nan) for name in names), np.nan])
    return new_codes[as_indices(codes)]


def plain_number(text: str) -> str:
    """Write 3.0 as 3, since programs differ in which they save."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def number_text(number: float) -> str:
    """The shortest text that reads back as this number."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def date_text(seconds: float) -> str:
    """The reverse of ``date_seconds``."""
    return (EPOCH + timedelta(seconds=seconds)).isoformat()


def date_seconds(moment: datetime) -> float:
    """Seconds since 1970. A time without a zone counts as UTC, whatever the machine's zone."""
    offset = moment.utcoffset() or timedelta()
    return (moment.replace(tzinfo=None) - offset - EPOCH).total_seconds()


def quoted(text: str, most: int = 80) -> str:
    """Text from a file, short enough for a message. Long names tend to differ at their ends."""
    return repr(text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}")


def quoted_name(name: str) -> str:
    """A column's name for a message. A survey's are whole questions, and may differ anywhere."""
    return quoted(name, _LONGEST_NAME)
