"""Telling the rows that survey tools put under the column names from rows of answers.

Each function takes rows as their stripped cells. ``below`` is a sample of the further rows.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

from mlx.datasets.formats.cells.names import NO_OPTION
from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS

Cells: TypeAlias = Sequence[str]

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
# The name and the wording of the columns that Qualtrics adds to every survey.
_QUALTRICS_COLUMNS = {
    ("StartDate", "Start Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("Duration (in seconds)", "Duration (in seconds)"),
    ("V1", "ResponseID"),
    ("ResponseID", "ResponseID"),
}
_SURVEY_MONKEY_STARTS = (["Respondent ID", "Collector ID"], ["RespondentID", "CollectorID"])
_GAPS = GAP_WORDS | GAP_MARKS | {"", "?"}
_FEWEST_ROWS = 10
_USES_OF_AN_ANSWER = 3  # on average, from which a column has a fixed set of answers


def _column(rows: Sequence[Cells], place: int) -> list[str]:
    return [cells[place] for cells in rows if place < len(cells) and cells[place]]


def qualtrics_rows(names: Cells, below: Sequence[Cells]) -> int:
    """How many rows under the names hold the questions' wording or their import IDs."""
    for count, cells in enumerate(below[:2], 1):
        filled = list(filter(None, cells))
        if 2 * sum(map(bool, map(_IMPORT_ID.match, filled))) > len(filled):
            return count
    # Its workbooks and its oldest files have the wording alone.
    if not below or list(names) == list(below[0]):
        return 0
    return int(not _QUALTRICS_COLUMNS.isdisjoint(zip(names, below[0], strict=False)))


def lists_options(questions: Cells, cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether this is SurveyMonkey's second row: each question's options, or the word Response."""
    if list(questions[:2]) in _SURVEY_MONKEY_STARTS and not any(cells[:2]):
        return True
    pairs = list(zip_longest(questions, cells, fillvalue=""))
    n_responses = n_blanks = 0
    for place, (question, cell) in enumerate(pairs):
        has_several_columns = place + 1 < len(pairs) and not pairs[place + 1][0]
        if question and cell in NO_OPTION and cell not in _column(below, place):
            n_responses += 1
        elif question and not cell:
            n_blanks += 1
        elif question and not has_several_columns:
            return False
    return n_responses > 0 and n_responses + n_blanks > 1


def looks_like_wording(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row has only words of its own, even over numbers and fixed sets of answers."""
    over_answers = []
    for place, cell in enumerate(cells):
        if cell.lower() in _GAPS:
            continue
        column = _column(below, place)
        if cell in column or not any(map(str.isalpha, cell)) or is_number(cell):
            return False
        is_fixed = len(column) >= _USES_OF_AN_ANSWER * len(set(column))
        if len(column) >= _FEWEST_ROWS and (is_fixed or all(map(is_number, column))):
            over_answers.append(cell)
    return len(over_answers) > 1 or any(cell.endswith("?") for cell in over_answers)
