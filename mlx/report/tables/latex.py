"""A table as LaTeX that any engine compiles with booktabs and graphicx alone."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mlx.report.analysis.wording import shortened, visible
from mlx.report.tables.table import WITH_DEVIATIONS, WITH_RANKS, Cell, ReportTable

_MOST_LINES = 34  # Of text in one float.
_CELL_WIDTH = 48
_LONGEST_WORD = 24
_LONGEST_TEXT = 120
_HEADING_WIDTH = 80
_LONGEST_HEADING = 320  # A published table's heading holds its source and its protocol.
_JOINTS = re.compile(r"(?<=[ =])(?<!\+ )|(?=\()")
# In a row of an upright and of a turned table. A wider one would shrink to under 7 points.
_MOST_CHARACTERS, _MOST_TURNED_CHARACTERS = 115, 175
_MOST_TURNED_LINES = 22
_LEAST_ROOM = 60  # For the figures of a row, however long its names are.

_GREEK = {
    letter: name.title() if letter.isupper() else name
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    # Unicode spells lambda without its b.
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_MATH = {"±": "pm", "×": "times", "↑": "uparrow", "↓": "downarrow", "≤": "le", "†": "dagger"}
_MATH |= {"▲": "bigtriangleup", "▼": "bigtriangledown", "•": "bullet", "∘": "circ", "∞": "infty"}
_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar"}
_WORDS |= {"<": "textless", ">": "textgreater", "`": "textasciigrave", "…": "dots"}
_WORDS |= {"–": "textendash", "—": "textemdash", "’": "textquoteright", "‘": "textquoteleft"}
_WORDS |= dict(
    zip("ßøØæÆœŒłŁı", ["ss", "o", "O", "ae", "AE", "oe", "OE", "l", "L", "i"], strict=True)
)
_SPELLING = (
    {character: f"\\{character}" for character in "#$%&_{}"}
    # Braces keep these from being read as part of the \\ or the rule before them.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {'"': "''", "−": "$-$", "²": "$^2$"}
    | {character: f"$\\{name}$" for character, name in (_GREEK | _MATH).items()}
    | {character: f"\\{name}{{}}" for character, name in _WORDS.items()}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)

_TURNED = (
    "\\begin{table}[p]\n\\centering\\rotatebox{90}{\\begin{minipage}{0.98\\textheight}",
    "\\end{minipage}}\n\\end{table}\n",
)
_OTHER_SCRIPTS = (
    "% pdfLaTeX shows code points for other scripts; XeLaTeX and LuaLaTeX use your font.\n"
    "\\providecommand{\\mlxtext}[2]{\\ifdefined\\Umathchar#1\\else#2\\fi}\n"
)


@lru_cache(maxsize=8192)
def escaped(text: str) -> str:
    r"""Text that typesets as itself.

    >>> print(escaped("5% of café_λ"))
    5\% of caf\'{e}\_$\lambda$
    """
    parts = []
    characters = unicodedata.normalize("NFC", visible(text))
    for known, run in itertools.groupby(characters, lambda c: _spelled(c) is not None):
        piece = "".join(run)
        if known:
            parts += [_spelled(character) or "" for character in piece]
        else:
            codes = " ".join(f"{ord(character):04X}" for character in piece[:4])
            more = "\\dots" if len(piece) > 4 else ""
            parts.append(f"\\mlxtext{{{piece}}}{{[U+{codes}{more}]}}")
    return re.sub("-(?=-)", "-{}", "".join(parts))  # TeX would join hyphens into a dash.


def _spelled(character: str) -> str | None:
    if character in _SPELLING or character.isascii():
        return _SPELLING.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return None


def latex_forms(table: ReportTable) -> dict[str, str]:
    """The table's LaTeX, by its path in ``tables/``.

    A table with deviations that is too wide for a page also comes without them, and turned on its
    side without its ranks.
    """
    forms = {table.name: latex(table)}
    cells = (cell for block in table.blocks for row in block.rows for cell in row)
    if len(_column_groups(table)) > 1 and any(cell.spread for cell in cells):
        compact, turned = _without(table, "spread"), _without(table, "rank")
        compact.note = table.note.replace(WITH_DEVIATIONS, "Means over folds")
        turned.note = table.note.replace(WITH_RANKS, "")
        forms[f"compact/{table.name}"] = latex(compact)
        forms[f"turned/{table.name}"] = latex(turned, turned=True)
    return forms


def _without(table: ReportTable, part: str) -> ReportTable:
    """A copy whose cells lack this part."""
    blank: dict[str, Any] = {part: ""}
    plainer = copy(table)
    plainer.blocks = [
        replace(block, rows=[[replace(cell, **blank) for cell in row] for row in block.rows])
        for block in table.blocks
    ]
    return plainer


def latex(table: ReportTable, turned: bool = False) -> str:
    """One float; or several, when the table is too long or too wide for a page."""
    parts = itertools.product(
        _column_groups(table, _MOST_TURNED_CHARACTERS if turned else _MOST_CHARACTERS),
        _row_groups(table, _MOST_TURNED_LINES if turned else _MOST_LINES),
    )
    body = "\n".join(_float(table, *part, i == 0, turned) for i, part in enumerate(parts))
    preface = "% Needs \\usepackage{booktabs,graphicx}.\n"
    return preface + (_OTHER_SCRIPTS if "\\mlxtext" in body else "") + body


# A heading, or a row and whether it has a rule above it.
_Line = str | tuple[list[Cell], bool]


def _row_groups(table: ReportTable, most_lines: int) -> Iterator[list[_Line]]:
    """Blocks stay whole where they can; a block that is split repeats its heading."""
    lines: list[_Line] = []
    used = 0
    for block in table.blocks:
        heights = [max(len(_lines(cell.text, _CELL_WIDTH)) for cell in row) for row in block.rows]
        heading = _lines(block.heading, _HEADING_WIDTH, _LONGEST_HEADING)
        extra = len(block.totals) + (1 + len(heading) if block.heading else 0)
        for position, (row, height) in enumerate(zip(block.rows, heights, strict=True)):
            needed = sum(heights) + extra if position == 0 else height
            if lines and used + needed > most_lines:
                yield lines
                lines, used = [], 0
            if position == 0 or not lines:
                if block.heading:
                    lines.append(block.heading)
                used += extra
            lines.append((row, False))
            used += height
        lines += [(row, position == 0) for position, row in enumerate(block.totals)]
    yield lines


def _column_groups(table: ReportTable, most_characters: int = _MOST_CHARACTERS) -> list[list[int]]:
    rows = [row for block in table.blocks for row in block.rows]
    widths = [
        2 + max(min(len(name), 10), *(min(_width(row[i]), 40) for row in rows))
        for i, name in enumerate(table.header)
    ]
    room = max(most_characters - sum(widths[: table.text_columns]), _LEAST_ROOM)
    return table.in_parts(math.ceil(sum(widths[table.text_columns :]) / room))


def _width(cell: Cell) -> int:
    """About as many characters as it takes when it is typeset."""
    spread = len(cell.spread) + 2 if cell.spread else 0
    return len(cell.text) + spread + (len(cell.rank) + 1 if cell.rank else 0)


def _float(
    table: ReportTable, columns: list[int], lines: list[_Line], first: bool, turned: bool
) -> str:
    sides = ["l" if column < table.text_columns else "r" for column in columns]
    header = [
        _wrapped(table.header[column], 30 if side == "l" else 14, side, "b")
        for column, side in zip(columns, sides, strict=True)
    ]
    body = [" & ".join(header) + r" \\"]
    for position, line in enumerate(lines):
        if position == 0 or isinstance(line, str) or line[1]:
            body.append(r"\midrule")
        if isinstance(line, str):
            heading = _wrapped(line, _HEADING_WIDTH, "l", "t", _LONGEST_HEADING)
            body.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{heading}}}}} \\")
        else:
            row = " & ".join(_cell(line[0][column]) for column in columns)
            # A rule takes an opening bracket after it for an option of its own.
            body.append(f"{'{}' if row.startswith('(') else ''}{row} \\\\")
    caption = f"{table.title}. {table.note}".strip() if first else f"{table.title}, continued."
    return "\n".join(
        [
            _TURNED[0] if turned else r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4.5pt}",
            rf"\caption{{{escaped(caption)}}}",
            *([rf"\label{{tab:{table.name.replace('_', '-')}}}"] if first else []),
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(sides)}}}",
            r"\toprule",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            _TURNED[1] if turned else "\\end{table}\n",
        ]
    )


def _cell(cell: Cell) -> str:
    text = _wrapped(cell.text, _CELL_WIDTH, "l", "t")
    text = rf"\textbf{{{text}}}" if cell.bold else text
    spread = rf"\,$\pm$\,{cell.spread}" if cell.spread else ""
    rank = rf"\,{{\scriptsize({cell.rank})}}" if cell.rank else ""
    return text + spread + rank + (rf"\rlap{{{escaped(cell.mark)}}}" if cell.mark else "")


def _lines(text: str, width: int, longest: int = _LONGEST_TEXT) -> list[str]:
    """Wrap at spaces and at the joints of a swept name.

    >>> _lines("knn(k=10, remove=0.2) + svm-s(bandwidth=classwise)", 14)
    ['knn(k=10,', 'remove=0.2)', '+ svm-s', '(bandwidth=', 'classwise)']
    """
    if len(text) <= width:
        return [text]
    lines = [""]
    for word in _JOINTS.split(shortened(text, longest)):
        for start in range(0, len(word), _LONGEST_WORD):
            piece = word[start : start + _LONGEST_WORD]
            if lines[-1] and len((lines[-1] + piece).strip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _wrapped(text: str, width: int, side: str, anchor: str, longest: int = _LONGEST_TEXT) -> str:
    lines = _lines(text, width, longest)
    if len(lines) == 1:
        return escaped(lines[0])
    stacked = r"\\".join(map(escaped, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
