"""The cells of a table as a paper prints it, pasted as delimited text, Markdown or LaTeX."""

import csv
import io
import re
from typing import NamedTuple

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_PLUS_MINUS = r"(?:±|\+/?-)"
_FIGURE = re.compile(
    rf"(?P<value>-?{_NUMBER})%?(?:{_PLUS_MINUS}(?P<std>{_NUMBER})%?)?"
    rf"(?:[(\[]{_PLUS_MINUS}(?P<bracketed_std>{_NUMBER})%?[)\]])?"
    rf"(?:[(\[](?P<bracket>{_NUMBER})%?[)\]])?"
)
# A name such as "Corel 5,0.62" has a comma between cells.
_DECIMAL_COMMA = re.compile(r"(?<![\d.])\d*,\d+(?![\d.])")
# Blanks, emphasis, and marks of significance.
_DECORATION = re.compile(r"[\s*_•◦∘○●⊕⊖†‡§↑↓▲▼△▽≈]")
_NO_FIGURE = re.compile(r"[-–—/?]*|n/?a|n\.a\.|nan|dnf|oom|oot", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(avg?|ave|average|mean|overall|total|no|numberof)?(rank(s|ing)?|values?|scores?|wins?)?"
    r"|wins?(ties?|draws?)?loss(es)?|wtl"
)

# A list with a row for each figure. Its cells may hold any mark, as in "Zhang & Zhou" or "k=5;s=1".
_LIST_HEADER = re.compile(r'(?i)(^|[,;\t])[\s"]*value[\s"]*([,;\t]|$)')
_COMMENT = re.compile(r"(?<!\\)%.*")
_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}(?:\[.*?\])?(.*?)\\end\{\1\}", re.DOTALL)
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_ROW_END = re.compile(r"\\\\(?:\[[^\]]*\])?|\\tabularnewline")
_SPAN = re.compile(rf"\\multicolumn\{{(\d{{1,2}})\}}{_GROUP}")
# Commands whose first argument is no text, and superscripts, which are marks.
_NO_TEXT = re.compile(
    rf"\\(?:c(?:midrule|line)|cite[a-z]*|(?:text|cell|row)?color|label|footnote|tnote|[hv]?phantom"
    rf"|[hv]space|noalign|rotatebox)(?:\[[^\]]*\]|\([a-z]*\))*{_GROUP}"
    rf"|\\multirow{_GROUP}{_GROUP}|\^{_GROUP}|\^[*+]"
)
_MARKUP = re.compile(r"\\([%&_#])|\\[a-zA-Z]+|\\.|[{}$^_]")
# Where a row that was copied from a PDF divides: at blanks, but not around ± or before a bracket.
_GAP = re.compile(r"(?<![±\s])(?<!\+-)(?<!\+/-)\s+(?![\s±(\[%*•◦∘○●†‡]|\+/?-)")


class Figure(NamedTuple):
    """What a cell holds. A number in brackets is a rank or a deviation."""

    value: float
    std: float | None
    bracket: float | None
    is_percent: bool


def read_figure(cell: str) -> Figure | None:
    """The figure in a cell, or None if the cell is anything else.

    >>> read_figure("**67.3** ± 1.0 (2)")
    Figure(value=67.3, std=1.0, bracket=2.0, is_percent=False)
    """
    if re.search(r"\d\s+[\d.]", cell):
        return None
    match = _FIGURE.fullmatch(_DECORATION.sub("", cell).replace("−", "-"))
    if match is None:
        return None
    value, std, bracketed_std, bracket = (
        None if text is None else float(text.replace(",", ".")) for text in match.groups()
    )
    assert value is not None
    return Figure(value, bracketed_std if std is None else std, bracket, "%" in cell)


def is_blank(cell: str) -> bool:
    """Whether a cell says that there is no figure."""
    return bool(_NO_FIGURE.fullmatch(_DECORATION.sub("", cell).replace("−", "-")))


def loosely(name: str) -> str:
    """A name without its case and punctuation.

    >>> loosely("ML-kNN") == loosely("MLkNN") == loosely("ml_knn")
    True
    """
    return re.sub(r"[^\w+]|_", "", name.casefold()) or name


def is_summary(name: str) -> bool:
    """Whether a row or column sums up the others, as "Avg. rank" does."""
    return bool(name) and bool(_SUMMARY.fullmatch(loosely(name)))


def split_cells(text: str) -> list[list[str]]:
    """The rows and columns that are not empty."""
    lines = text.splitlines()
    if lines and _LIST_HEADER.search(lines[0]):
        rows = list(
            csv.reader(io.StringIO(text, newline=""), delimiter=_separator(lines[:1]) or ",")
        )
    elif "&" in text and (_ROW_END.search(text) or all("&" in line for line in lines if line)):
        rows = _latex_rows(text)
    elif sum("|" in line for line in lines) > 1:
        rows = [_markdown_row(line) for line in lines if "|" in line]
    elif separator := _separator(lines):
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    else:
        rows = [_GAP.split(line.strip()) for line in lines]
    rows = [[cell.strip() for cell in row] for row in rows]
    rows = [row for row in rows if any(cell.strip(":-=+") for cell in row)]
    filled = {column for row in rows for column, cell in enumerate(row) if cell}
    return [[cell for column, cell in enumerate(row) if column in filled] for row in rows]


def _separator(lines: list[str]) -> str | None:
    """The first of these that most lines have. A comma may also be a decimal one.

    One that every line has, the header too, comes before a mark that only cells hold.
    """
    filled = [line for line in lines if line.strip()]
    marks = "\t;" if _has_decimal_commas(filled) else "\t;,"
    common = [mark for mark in marks if 2 * sum(mark in line for line in filled) > len(filled)]
    in_every_line = [mark for mark in common if all(mark in line for line in filled)]
    return next(iter(in_every_line + common), None)


def _has_decimal_commas(lines: list[str]) -> bool:
    """Whether blanks divide the cells, and most lines with a comma have it inside a figure.

    With commas between the cells, a name or a second figure would stand against each figure.
    """
    rows = [_GAP.split(line.strip()) for line in lines if "," in line]
    n_decimal = sum(
        any(_DECIMAL_COMMA.search(cell) and read_figure(cell) for cell in row[1:]) for row in rows
    )
    return 2 * n_decimal > len(rows)


def _markdown_row(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    cells = [_without_latex(cell) if "$" in cell else cell for cell in cells]
    return [re.sub(r"</?\w+>|[\\`]", "", cell).strip().strip("*_") for cell in cells]


def _latex_rows(text: str) -> list[list[str]]:
    body = _COMMENT.sub("", text)
    if tabular := _TABULAR.search(body):
        body = re.sub(rf"^(?:\s*{_GROUP}){{1,{1 + (tabular[1][-1] in 'x*')}}}", "", tabular[2])
    rows = []
    for line in _ROW_END.split(body) if _ROW_END.search(body) else body.splitlines():
        row = []
        for cell in re.split(r"(?<!\\)&", line):
            span = _SPAN.search(cell)
            row.append(_without_latex(_SPAN.sub("", cell)))
            row += [""] * (int(span[1]) - 1 if span else 0)
        rows.append(row)
    return rows


def _without_latex(cell: str) -> str:
    cell = re.sub(r"\\(?:text)?pm(?![a-zA-Z])", "±", _NO_TEXT.sub("", cell))
    return " ".join(_MARKUP.sub(lambda match: match[1] or "", cell).replace("~", " ").split())
