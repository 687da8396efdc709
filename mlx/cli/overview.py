"""A finished study on the terminal: the report's own tables and headlines, within 80 columns."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import click
from rich.text import Text

from mlx.cli.terminal import notice, plain, print_table
from mlx.report.analysis.published import rank_among_published
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import counted
from mlx.report.findings import findings
from mlx.report.tables.main_table import main_table
from mlx.report.tables.published_tables import ranks
from mlx.report.tables.score_tables import standings
from mlx.report.tables.table import (
    BETTER,
    CONTROL_LOSES,
    CONTROL_WINS,
    INCOMPLETE,
    WORSE,
    Cell,
    ReportTable,
)
from mlx.study.results.manifest import FailedJob

_WIDTH = 80
_ROOM_FOR_NAMES = 36
_FEWEST_COLUMNS = 3
_MOST_FAILURES = 12
_MOST_PUBLISHED_TABLES = 3
_MOST_ROWS = 20  # Of one table. With more methods, sweeps are shown by their means.
_BETTER, _WORSE = (" better*", "bold green"), (" worse*", "bold red")
_MARKS = {BETTER: _BETTER, CONTROL_LOSES: _BETTER, WORSE: _WORSE, CONTROL_WINS: _WORSE}
_MARKS[INCOMPLETE] = ("!", "")
# Not every terminal has these characters.
_PLAINER = str.maketrans({"−": "-", "–": "-", "↑": None, "↓": None})


def print_overview(study: Analysis) -> None:
    """Print the main table, the standings across datasets, and the headlines."""
    shown = study
    if study.means and (study.results.control_is_swept or len(study.results.methods) > _MOST_ROWS):
        _say(f"Each sweep is shown as its {study.mean_over}; summary.csv has every setting.")
        shown = study.means
    table = main_table(shown)
    marks = set()
    for block in table.blocks:
        marks |= _print_rows(table, block.rows + block.totals, block.heading)
    if not shown.only_dataset and (ranking := standings(shown)):
        for block in ranking.blocks:
            title = ". ".join(filter(None, (ranking.title, block.heading)))
            marks |= _print_rows(ranking, block.rows[:_MOST_ROWS], title)
    among_published = ranks(study, rank_among_published(study.results))
    if len(among_published.blocks) <= _MOST_PUBLISHED_TABLES:
        for block in among_published.blocks:
            marks |= _print_rows(among_published, block.rows[:_MOST_ROWS], block.heading)
    _say_how_to_read(study, marks)
    for topic, finding in findings(study).items():
        _say(" ".join([f"{topic}:", finding.sentence, *finding.caveats]), indent="  ")


def _say(text: str, indent: str = "") -> None:
    text = plain(text.translate(_PLAINER))
    click.echo(textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False))


def _say_how_to_read(study: Analysis, marks: set[str]) -> None:
    results = study.results
    sentences = []
    if marks - {"", INCOMPLETE}:
        sentences.append("* marks adjusted p < 0.05; the other differences could be chance.")
    if marks & {CONTROL_WINS, CONTROL_LOSES}:
        sentences.append(f"Beside a score, it is against the control {results.run.control}.")
    if INCOMPLETE in marks:
        sentences.append("! marks a mean that lacks some folds.")
    if study.own_cut:
        sentences.append("With no `threshold` named, the verdicts rest on tuned cuts.")
    if results.run.conventions != "mlx":
        sentences.append(study.scoring)
    if any(sentences):
        _say(" ".join(filter(None, sentences)))
        click.echo()


def _print_rows(table: ReportTable, cells: list[list[Cell]], title: str) -> set[str]:
    """Print as many of the columns as fit, and return the marks in them."""
    header = [name.translate(_PLAINER).strip() for name in table.header]
    rows = [[_text(cell, column) for column, cell in enumerate(row)] for row in cells]
    columns = []
    used = -1
    for column, name in enumerate(header):
        if width := max(len(row[column]) for row in rows):
            used += 2 + (max(width, len(name)) if column else min(width, _ROOM_FOR_NAMES))
            if used <= _WIDTH or column < _FEWEST_COLUMNS:
                columns.append(column)
    for column in columns:
        if any(row[column].mark for row in cells):
            for texts in rows:
                texts[column].justify = "left"  # So that the digits stay in line.
    shown = [[row[column] for column in columns] for row in rows]
    print_table([header[column] for column in columns], shown, title=title.translate(_PLAINER))
    click.echo()
    return {row[column].mark for row in cells for column in columns}


def _text(cell: Cell, column: int) -> Text:
    """Only the first figure of a row has its deviation."""
    if column == 0:
        return Text(plain(cell.text))
    spread = f"±{cell.spread}" if cell.spread and column == 1 else ""
    mark, style = _MARKS.get(cell.mark, ("", ""))
    text = plain(cell.text.translate(_PLAINER)) + spread + mark
    return Text(text, style=style or ("bold" if cell.bold else ""))


def print_failures(failures: Sequence[FailedJob]) -> None:
    """Print the jobs without a result, by cause."""
    causes = Counter(
        (f"{job.dataset}, {job.editor}, {job.classifier}", job.error) for job in failures
    )
    if not causes:
        return
    lines = [f"Jobs without a result: {causes.total()}. The next run tries them again."]
    for (where, cause), count in list(causes.items())[:_MOST_FAILURES]:
        lines.append(f"  {where} ({counted(count, 'job')}): {plain(cause)}")
    if len(causes) > _MOST_FAILURES:
        lines.append("  The others are in the error column of folds.csv.")
    notice("\n".join(lines), "Error")
