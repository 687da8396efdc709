"""Checking, once the columns have their types, that the row taken for the header is one."""

from itertools import pairwise

import numpy as np

from mlx.datasets.formats.cells.grid import name_the_header
from mlx.datasets.formats.cells.subheaders import qualtrics_rows
from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.table import Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, option


def check_is_header(table: Table, options: Options) -> None:
    """Refuse a header that was guessed, and looks like one more row of its columns."""
    if not (table.layout and table.layout.guessed_header):
        return
    names = [column.name for column in table.columns]
    numeric = [
        column.name
        for index, column in enumerate(table.columns)
        if column.kind == "numeric" and not np.isnan(table.vector(index)).all()
        if not (column.unit and any(map(str.isdigit, column.name)))  # 5 kg is no sign of a name.
    ]
    # Columns named 0, 1, 2 or by year are common enough.
    counts_up = (
        len(numeric) > 1
        and all(name.isdecimal() and len(name) < 10 for name in numeric)
        and all(int(b) == int(a) + 1 for a, b in pairwise(numeric))
    )
    if counts_up:
        table.notices.append(
            f"{table.path}: {listing(numeric, 3)} are taken for column names. "
            f"If they are data, set {option('header_row', 0)}."
        )
    recurring = [column for column in table.columns if column.name in (column.categories or ())]
    if numeric:
        like_data = all(map(is_number, numeric)) and not counts_up
    else:
        like_data = len(recurring) == len(names)
    # A column "spam" may well hold "spam", and a survey's option holds nothing but its name.
    among_others = [column.name for column in recurring if len(column.categories or ()) > 1]
    if among_others and not numeric and options.named_columns.isdisjoint(names):
        table.notices.append(
            f"{table.path}: the name of column {names.index(among_others[0]) + 1} is also one "
            f"of its values. If the file has no header, set {option('header_row', 0)}."
        )
    if like_data:
        raise MlxError(
            f"{table.path}, {table.unit} {table.layout.guessed_header}: this looks like data "
            f"({listing(names, 4)}), not names. {name_the_header()}"
        )


def refuse_header_rows(table: Table) -> None:
    """Refuse a data frame that pandas has read from a Qualtrics file, header rows and all."""
    worded = [index for index, column in enumerate(table.columns) if column.kind == "string"]
    if len(worded) < len(table.columns):  # Those rows make text of every column.
        return
    first_rows = [
        [_word(table, row, index) for index in worded] for row in range(min(2, len(table)))
    ]
    if count := qualtrics_rows(table.names(worded), first_rows):
        raise MlxError(
            f"{table.path} starts with Qualtrics' description of its columns, which is no data. "
            f"Give the file's path instead, or leave it out with .iloc[{count}:]."
        )


def _word(table: Table, row: int, index: int) -> str:
    code = table.vector(index)[row]
    return "" if np.isnan(code) else (table.columns[index].categories or ())[int(code)]
