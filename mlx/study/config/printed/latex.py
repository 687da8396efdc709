"""The text of a LaTeX table's cells."""

import re

from mlx.study.config.printed.figures import NUMBER

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_COMMENT = re.compile(r"(?<!\\)%.*")
_ROW_END = re.compile(r"\\\\(?:\[[^\]]*\])?|\\tabularnewline")
_CAPTION = re.compile(rf"\\caption(?:\[[^\]]*\])?({_GROUP})")
_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}(?:\[.*?\])?(.*?)\\end\{\1\}", re.DOTALL)
# A cell of several lines, whose \\ ends no row.
_STACKED = re.compile(
    rf"\\(?:makecell|shortstack|thead)(?:\[[^\]]*\])?({_GROUP})"
    rf"|\\begin\{{tabular\}}(?:\[[^\]]*\])?{_GROUP}((?:(?!\\begin)[^&])*?)\\end\{{tabular\}}"
)
_SPAN = re.compile(rf"\\multicolumn\{{(\d{{1,2}})\}}{_GROUP}")
_POWER = re.compile(r"(?<![\d.,])10\s*\^\s*(?:\{\s*([-−]?\d)\s*\}|(\d))")
_WORD_ABOVE = re.compile(r"\^(?=\{(?:\\\w+\{)?[a-zA-Z]{3,}\})")  # as in F_1^{macro}
_SIGNS = {
    "pm": "±",
    "textpm": "±",
    "times": "×",
    "texttimes": "×",
    "cdot": "·",
    "uparrow": "↑",
    "downarrow": "↓",
    "Delta": "Δ",
    **dict.fromkeys(("bullet", "circ", "dagger", "ddagger", "dag", "ast", "star", "approx"), "•"),
}
_COMMAND = re.compile(r"\\([a-zA-Z]+)")
# Commands whose first argument is no text, and superscripts, which are marks.
_NO_TEXT = re.compile(
    rf"\\(?:c(?:midrule|line)|cite[a-z]*|(?:text|cell|row)?color|label|footnote|tnote|[hv]?phantom"
    rf"|[hv]space|noalign|rotatebox|hhline|Xhline|parbox)\*?(?:\[[^\]]*\]|\([a-z]*\))*{_GROUP}"
    rf"|\\multirow(?:\[[^\]]*\])?{_GROUP}(?:{_GROUP}|\*)"
    rf"|\\(?:(?:top|mid|bottom)rule|h(?:dash)?line|addlinespace|footnotemark)(?:\[[^\]]*\])?"
    rf"|(?:\^|\\textsuperscript)(?![^{{}}]*\{{[^{{}}]*±)(?:{_GROUP}|[^\s\\{{])"
)
_STYLE = re.compile(r"text|math|[a-z]{2}$|bold|emph|underline|center|quad|[a-z]*(size|series)$")
_MARKUP = re.compile(r"\\([%&_#])|\\[a-zA-Z]+|\\.|[{}$^_]")
_SEAM = "\0"  # where markup was
_KEPT_CARET = "\1"
_NUMBER_SET_APART = re.compile(
    rf"(?P<first>[.,]\d+|\d(?=[\s{_SEAM}]+\d))\s*{_SEAM}[\s{_SEAM}]*(?P<second>{NUMBER})"
)


def is_latex(text: str) -> bool:
    """Whether ampersands divide the cells."""
    lines = filter(None, text.splitlines())
    return "&" in text and bool(_ROW_END.search(text) or all("&" in line for line in lines))


def latex_rows(text: str) -> list[list[str]]:
    """The cells of every tabular. A caption is a row of one cell above them."""
    text = _COMMENT.sub("", text)
    text = _STACKED.sub(lambda cell: _ROW_END.sub(" ", cell[1] or cell[2] or ""), text)
    rows = []
    for table in text.split(r"\end{table"):
        rows += [[plain_text(caption)] for caption in _CAPTION.findall(table)]
        table = _CAPTION.sub("", table)
        bodies = [_without_column_types(tabular) for tabular in _TABULAR.finditer(table)]
        for body in bodies or ([table] if "&" in table else []):
            lines = _ROW_END.split(body) if _ROW_END.search(body) else body.splitlines()
            rows += map(_row, lines)
    return rows


def _without_column_types(tabular: re.Match[str]) -> str:
    n_arguments = 2 if tabular[1][-1] in "x*" else 1
    return re.sub(rf"^(?:\s*{_GROUP}){{1,{n_arguments}}}", "", tabular[2])


def _row(line: str) -> list[str]:
    row = []
    for cell in re.split(r"(?<!\\)&", line):
        span = _SPAN.search(cell)
        row.append(plain_text(_SPAN.sub("", cell)))
        row += [""] * (int(span[1]) - 1 if span else 0)
    return row


def plain_text(cell: str) -> str:
    r"""A cell without its markup. A number that markup sets apart from another gets brackets.

    >>> plain_text(r"$\mathbf{0.684}_{2}$"), plain_text(r"\ours{}")
    ('0.684 (2)', 'ours')
    """
    cell = _COMMAND.sub(lambda command: _SIGNS.get(command[1], command[0]), cell)
    cell = _POWER.sub(lambda ten: f"10{_KEPT_CARET}{ten[1] or ten[2]}", cell)
    cell = _NO_TEXT.sub(_SEAM, _WORD_ABOVE.sub(" ", cell))
    text = _MARKUP.sub(lambda markup: markup[1] or _SEAM, cell).replace("~", " ")
    text = _NUMBER_SET_APART.sub(r"\g<first> (\g<second>)", text)
    text = " ".join(text.replace(_SEAM, "").replace(_KEPT_CARET, "^").split())
    # The paper's own macro is all that is known of such a name.
    macros = (name for name in _COMMAND.findall(cell) if not _STYLE.match(name))
    return text or next(macros, "")
