"""A table apart from its format, and its Markdown."""

import math
import re
from dataclasses import dataclass, field

from mlx.report.analysis.wording import visible


@dataclass(frozen=True)
class Cell:
    """One entry of a table."""

    text: str
    spread: str = ""  # Shown after ±.
    bold: bool = False
    mark: str = ""  # One of MARKS.
    rank: str = ""  # Shown in brackets.


# Parts of notes, which a table's plainer forms leave out.
WITH_DEVIATIONS = "Mean ± standard deviation over folds"
WITH_RANKS = " Ranks are in brackets."
INCOMPLETE, BETTER, WORSE = "†", "▲", "▼"
# As in the field's papers, these stand beside the other method, and speak of the control.
CONTROL_WINS, CONTROL_LOSES = "•", "∘"
MARKS = {
    INCOMPLETE: "some jobs failed, so this mean is not ranked or tested",
    BETTER: "significantly better",
    WORSE: "significantly worse",
    CONTROL_WINS: "the control is significantly better than this method",
    CONTROL_LOSES: "the control is significantly worse than this method",
}


@dataclass
class Block:
    """Rows under an optional heading, with any rows that sum them up."""

    heading: str
    rows: list[list[Cell]]
    totals: list[list[Cell]] = field(default_factory=list)


@dataclass
class ReportTable:
    """A table for the page, Markdown and LaTeX. Its note explains the marks that it uses."""

    name: str  # Of its files.
    title: str
    header: list[str]
    blocks: list[Block]
    note: str = ""
    text_columns: int = 1  # The leading columns that name a row.
    n_rows: int = field(init=False)

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block.rows]
        self.n_rows = sum(len(block.rows) for block in self.blocks)
        used = {
            cell.mark for block in self.blocks for row in block.rows + block.totals for cell in row
        }
        legend = [f"{mark} {meaning}." for mark, meaning in MARKS.items() if mark in used]
        self.note = " ".join([self.note, *legend]).strip()

    def in_parts(self, n_parts: int) -> list[list[int]]:
        """The columns of even parts of a wide table. Each starts with those that name a row."""
        names, values = range(self.text_columns), range(self.text_columns, len(self.header))
        size = math.ceil(len(values) / n_parts)
        return [[*names, *values[start : start + size]] for start in range(0, len(values), size)]


# Markup, and what GitHub would turn into a link. An underscore inside a word is harmless.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def markdown(table: ReportTable) -> str:
    """The table as GitHub-flavoured Markdown."""
    width = len(table.header)
    rows = [[_escaped(name) for name in table.header]]
    rows.append([":--"] * table.text_columns + ["--:"] * (width - table.text_columns))
    for block in table.blocks:
        if block.heading:
            rows.append([f"*{_escaped(block.heading.strip())}*", *[""] * (width - 1)])
        for row in block.rows + block.totals:
            rows.append([_markdown_cell(cell) for cell in row])
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    note = f"\n{_escaped(table.note)}\n" if table.note else ""
    return f"### {_escaped(table.title)}\n\n{lines}\n{note}"


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", visible(text))


def _markdown_cell(cell: Cell) -> str:
    text = f"**{_escaped(cell.text)}**" if cell.bold else _escaped(cell.text)
    parts = text, cell.spread and f"± {cell.spread}", cell.rank and f"({cell.rank})", cell.mark
    return " ".join(filter(None, parts))
