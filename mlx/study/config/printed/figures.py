"""What a cell of a printed table says."""

import re
from typing import NamedTuple

NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_PLUS_MINUS = r"(?:±|\+/?-)"
_FIGURE = re.compile(
    rf"(?P<value>-?{NUMBER})%?(?:{_PLUS_MINUS}(?P<std>{NUMBER})%?)?"
    rf"(?:[(\[]{_PLUS_MINUS}(?P<bracketed_std>{NUMBER})%?[)\]])?"
    rf"(?:[(\[](?P<bracket>{NUMBER})%?[)\]])?"
)
# Blanks, emphasis, footnotes, and marks of significance.
_MARK = r"[\s*_•◦∘○●⊕⊖†‡§↑↓▲▼△▽≈⁰¹²³⁴-⁹⁽⁾]"
# As in 0.651(12), which may be short for 0.651 ± 0.012.
_CONCISE = re.compile(r"[.,](?P<decimals>\d+)\((?P<digits>\d+)\)")
_TWO_NUMBERS = re.compile(rf"\d{_MARK}+[\d.]")
# The difference from another method, as in 69.2 (+0.8) or 69.2 ↑0.8.
_GAIN = re.compile(
    rf"[(\[]\s*[-+↑↓▲▼]\s*{NUMBER}%?\s*[)\]]|(?<=[\d%\s])[+↑↓▲▼]\s*{NUMBER}%?"
    rf"|[(\[]{NUMBER}%?\s*[↑↓▲▼][)\]]"
)
_TIMES_TEN = re.compile(r"\s*[×x·⋅*]\s*10\s*\^?\s*(-?\d)(?![\d.])")
# Outside brackets, "×100" may be part of a method's name.
_STATED_POWER = re.compile(r"(?<![\d.,])10\s*(?:\^\s*(-?\d)|(?<=[×x\s]10)(-\d)\))|\([×x]\s*100\)")
_SUPERSCRIPT_POWER = re.compile(r"(?<![\d.,])10(⁻?[⁰¹²³⁴-⁹])")
_FROM_SUPERSCRIPT = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_NO_FIGURE = re.compile(r"[-–—/?×]*|n/?a|n\.a\.|nan|dnf|oom|oot", re.IGNORECASE)
_LIKE_A_FIGURE = re.compile(rf"{_MARK}*[(\[±]?\s*[-+−]?(\d*[.,]\d|\d+(?![\w-]))")


class Figure(NamedTuple):
    """What a cell holds. A number in brackets is a rank or a deviation.

    ``unit`` is what a printed 1 stands for, if the table says so: 0.01 for a percentage.
    ``in_last_digits`` is the deviation that the bracket gives if it counts the last digits.
    """

    value: float
    std: float | None
    bracket: float | None
    unit: float | None
    in_last_digits: float | None


def read_figure(cell: str) -> Figure | None:
    """The figure in a cell, or None if the cell is anything else.

    >>> read_figure("**67.3** ± 1.0 (2)")
    Figure(value=67.3, std=1.0, bracket=2.0, unit=None, in_last_digits=None)
    >>> read_figure("2.5 × 10⁻³").value
    0.0025
    """
    cell = _TIMES_TEN.sub(r"e\1", _with_plain_powers(cell))
    cell = _GAIN.sub("", cell)
    if _TWO_NUMBERS.search(cell):
        return None
    match = _FIGURE.fullmatch(re.sub(_MARK, "", cell))
    if match is None:
        return None
    value, std, bracketed_std, bracket = (
        None if text is None else float(text.replace(",", ".")) for text in match.groups()
    )
    assert value is not None
    unit = 0.01 if "%" in cell else None
    std = bracketed_std if std is None else std
    return Figure(value, std, bracket, unit, _in_last_digits(cell))


def _in_last_digits(cell: str) -> float | None:
    concise = _CONCISE.search(cell)
    if concise is None:
        return None
    return int(concise["digits"]) * 10.0 ** -len(concise["decimals"])


def stated_power(heading: str) -> int | None:
    """The power of ten in a heading such as "Hamming loss (×10^-2)"."""
    ten = _STATED_POWER.search(_with_plain_powers(heading))
    return None if ten is None else int(ten[1] or ten[2] or 2)


def _with_plain_powers(text: str) -> str:
    text = _SUPERSCRIPT_POWER.sub(lambda ten: f"10^{ten[1].translate(_FROM_SUPERSCRIPT)}", text)
    return text.replace("−", "-")


def is_blank(cell: str) -> bool:
    """Whether a cell says that there is no figure."""
    return bool(_NO_FIGURE.fullmatch(re.sub(_MARK, "", cell).replace("−", "-")))


def looks_like_figure(cell: str) -> bool:
    """Whether a cell starts with a number, and so is no name, even if it cannot be read."""
    return bool(_LIKE_A_FIGURE.match(cell)) or read_figure(cell) is not None


def holds_figures(cells: list[str]) -> bool:
    """Whether at least half of the filled cells do. A caption that is cut up may have a number."""
    filled = [cell for cell in cells if not is_blank(cell)]
    return bool(filled) and 2 * sum(map(looks_like_figure, filled)) >= len(filled)
