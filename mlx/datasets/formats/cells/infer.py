"""The one place where the types of cells are guessed, which is done for training data alone."""

import re
from collections.abc import Sequence

import numpy as np

from mlx.datasets.formats.cells.dates import example_date
from mlx.datasets.formats.cells.names import with_groups_spelt_out
from mlx.datasets.formats.cells.types import ColumnTyper, Typed, typer_of
from mlx.datasets.formats.cells.units import TIME_OF_DAY
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import GAP_WORDS, quoted, quoted_name
from mlx.datasets.options import Options, as_names
from mlx.errors import listing, option

_RISING_PAIR = re.compile(r"([1-9]\d?),([1-9]\d?)")
_FEWEST_PAIRS = 3


def infer_types(table: Table, options: Options) -> Table:
    """Give each column of raw cells its type and values, in place, and note what was assumed."""
    if table.cells is None:
        return table
    names = [column.name for column in table.columns]
    options = with_groups_spelt_out(options, names, table.groups)
    words, nominal = options.word_columns, nominal_names(names, options)
    may_be_classes = nominal | _default_classes(names, options)
    typers, columns = {}, {}
    for index, column in enumerate(table.columns):
        is_word = column.name in words
        if column.kind != "raw" and not (is_word and column.categories is None):
            continue
        typer = typers[index] = typer_of(table, index)
        typer.is_nominal = column.name in nominal
        typer.gaps = () if typer.is_nominal else GAP_WORDS
        typer.may_be_classes = column.name in may_be_classes
        columns[index] = typer.as_words() if is_word else typer.infer(options.decimal)

    shown = {options.decimal} if options.decimal else marks_shown(list(columns.values()))
    separator = table.layout.separator if table.layout else ""
    for index, typer in typers.items():
        typed = _with_mark(settle_decimal(typer, columns[index], shown), shown, separator)
        if options.decimal is None and typer.name not in nominal:
            typed = _check_commas(typer, typed, separator)
        columns[index] = typed
        table.columns[index] = typed.column
        table.values[:, index] = typed.values
    table.notices += _notices(table, list(columns.values()), nominal)
    return table


def nominal_names(names: Sequence[str], options: Options) -> set[str]:
    """The columns in which every cell is a category, even NA."""
    nominal = set(names if options.nominal == "all" else as_names(options.nominal))
    if options.target:
        nominal.update(as_names(options.target), as_names(options.gold))
    return nominal


def _default_classes(names: Sequence[str], options: Options) -> set[str]:
    """The columns that may yet be taken for the class, if no option names the labels."""
    if options.role_keys:
        return set()
    words = options.word_columns
    last = [name for name in names if name not in words][-1:]
    return {*last, *(name for name in names if name.lower() == "class")}


def marks_shown(columns: Sequence[Typed]) -> set[str]:
    """The decimal marks of the columns that fit only one."""
    return {typed.marks for typed in columns if len(typed.marks) == 1}


def settle_decimal(typer: ColumnTyper, typed: Typed, shown: set[str]) -> Typed:
    """Read a column such as 1,234 by the decimal marks that the other columns have ``shown``."""
    if typed.unsure is None:
        return typed
    cell = typer.cells[typed.unsure]
    if "." in cell and shown != {","}:
        return typed._replace(marks=".")
    if "," in cell and len(shown) == 1:
        return typer.infer(next(iter(shown)))
    advice = f"Set {option('decimal')} to a point or a comma."
    return typed.with_column(doubt=f"{typer.unclear_mark(typed.unsure)} {advice}")


def _with_mark(typed: Typed, shown: set[str], separator: str) -> Typed:
    """The column with the mark by which further rows are to be read."""
    mark = "".join(shown) if len(typed.marks) == 2 else typed.marks
    # Outside delimited text, a point is only how we spelt a true number.
    if mark == "," or (mark == "." and separator):
        return typed.with_column(decimal=mark)
    return typed


def _check_commas(typer: ColumnTyper, typed: Typed, separator: str) -> Typed:
    """1,10 may list two values. Numbers would have one width, or no zero at the end."""
    if typed.column.decimal != "," or typed.column.doubt:
        return typed
    cells = [cell for cell in dict.fromkeys(typer.cells.tolist()) if "," in cell]
    padded = [cell for cell in cells if re.search(r",\d*[1-9]0$", cell)]
    has_widths = len({len(cell.partition(",")[2]) for cell in cells}) > 1
    if not (cells and (separator in ("", ",") or (padded and has_widths))):
        return typed
    cell = (padded or cells)[0]
    row = int(np.argmax(typer.cells == cell))
    name = quoted_name(typer.name)
    if not all(map(_is_rising_pair, cells)) or (len(cells) < _FEWEST_PAIRS and not padded):
        return typed._replace(notice=f"{typer.where(row)}: {name} is read with decimal commas.")
    return typed.with_column(
        doubt=f"{typer.where(row)}: {quoted(cell)} in {name} may be the number "
        f"{typed.values[row]:g}, or a list of two values. If it is a number, set "
        f"{option('decimal', ',')}. Otherwise name the column in {option('text')}, "
        f"{option('nominal')} or {option('tags')}."
    )


def _is_rising_pair(cell: str) -> bool:
    pair = _RISING_PAIR.fullmatch(cell)
    return bool(pair and int(pair[1]) < int(pair[2]))


def _notices(table: Table, columns: list[Typed], nominal: set[str]) -> list[str]:
    notices = [t.notice for t in columns if t.notice and t.column.name not in nominal]
    if with_gaps := [typed for typed in columns if typed.gap_word]:
        words = listing(sorted({quoted(typed.gap_word) for typed in with_gaps}))
        notices.append(
            f"{table.path}: {words} among numbers is read as missing, in "
            f"{listing(typed.column.name for typed in with_gaps)}. "
            f"To keep it, use {option('nominal')}."
        )
    if dated := [typed.column for typed in columns if typed.column.date_format]:
        forms = listing(f"{column.name} ({example_date(column.date_format)})" for column in dated)
        notices.append(f"{table.path}: read as dates, with 31 January 2024 written so: {forms}.")
    if times := [typed.column.name for typed in columns if typed.column.unit == TIME_OF_DAY]:
        notices.append(
            f"{table.path}: read as times of day, so that 14:30 is 14.5: {listing(times)}. "
            f"For categories, use {option('nominal')}."
        )
    if amounts := [t.column for t in columns if t.column.unit not in ("", TIME_OF_DAY)]:
        names_and_units = listing(f"{column.name} ({column.unit})" for column in amounts)
        percent = ", and 35% is 0.35" if any(column.unit == "%" for column in amounts) else ""
        notices.append(
            f"{table.path}: read as numbers without their units: {names_and_units}{percent}. "
            f"For categories, use {option('nominal')}."
        )
    return notices
