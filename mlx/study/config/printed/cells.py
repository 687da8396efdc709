"""Dividing pasted text into rows and cells."""

import csv
import io
import re

from mlx.study.config.printed.figures import read_figure
from mlx.study.config.printed.latex import is_latex, latex_rows, plain_text
from mlx.study.config.printed.spaced import GAP, spaced_rows

# A list with a row for each figure. Its cells may hold any mark, as in "Zhang & Zhou" or "k=5;s=1".
_LIST_HEADER = re.compile(r'(?i)(^|[,;\t])[\s"]*value[\s"]*([,;\t]|$)')
# A name such as "Corel 5,0.62" has a comma between cells.
_DECIMAL_COMMA = re.compile(r"(?<![\d.])\d*,\d+(?![\d.])")
_EMPHASIS = re.compile(r"^([*_]+)(.+?)\1")
_FOOTNOTE = re.compile(r"<sup>[^±]*?</sup>|\[\^\w+\]")
_SUBSCRIPT = re.compile(r"(?<=\d)\s*<(sub|small)>\s*([\d.,]+)\s*</\1>")


def split_cells(text: str) -> list[list[str]]:
    """The rows and columns that are not empty. A title is a row of one cell."""
    lines = text.splitlines()
    if lines and _LIST_HEADER.search(lines[0]):
        rows = _delimited_rows(text, _separator(lines[:1]) or ",")
    elif is_latex(text):
        rows = latex_rows(text)
    elif sum("|" in line for line in lines) > 1:
        rows = [_markdown_row(line) if "|" in line else [line] for line in lines]
    elif separator := _separator(lines):
        rows = _delimited_rows(text, separator)
    else:
        rows = spaced_rows([line.strip() for line in lines if line.strip(" :-=+")])
    rows = [[cell.strip() for cell in row] for row in rows]
    rows = [row for row in rows if any(cell.strip(":-=+") for cell in row)]
    filled = {column for row in rows if row[1:] for column, cell in enumerate(row) if cell}
    return [
        [cell for column, cell in enumerate(row) if column in filled or len(row) == 1]
        for row in rows
    ]


def _delimited_rows(text: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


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
    rows = [GAP.split(line.strip()) for line in lines if "," in line]
    n_decimal = sum(
        any(_DECIMAL_COMMA.search(cell) and read_figure(cell) for cell in row[1:]) for row in rows
    )
    return 2 * n_decimal > len(rows)


def _markdown_row(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    return list(map(_markdown_text, cells))


def _markdown_text(cell: str) -> str:
    cell = re.sub(r"(?<![\d.,])10<sup>([-−]?\d)</sup>", r"10^\1", cell)
    cell = _SUBSCRIPT.sub(r" (\2)", _FOOTNOTE.sub("", cell))
    cell = plain_text(cell) if "$" in cell else cell
    cell = re.sub(r"</?\w+>|[\\`]", "", re.sub(r"<br\s*/?>", " ", cell))
    return _EMPHASIS.sub(r"\2", cell.strip())
