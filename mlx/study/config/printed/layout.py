"""From a printed table's rows to its cells, each with the headings over it and beside it."""

import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from mlx.errors import MlxError, listing
from mlx.study.config.printed.figures import holds_figures, is_blank, read_figure
from mlx.study.config.printed.names import is_summary, loosely, metric_named, metrics_mentioned

# A row of the header with only these divides each column into the parts of one figure.
_MEAN, _DEVIATION = ("mean", "avg", "score", "value"), ("std", "stddev", "sd", "±")


class PrintedCell(NamedTuple):
    """A cell's text, its row's names from the left, and its column's names from the top.

    ``section`` is the last line across the table above it, such as a metric's name.
    """

    text: str
    down: tuple[str, ...]
    across: tuple[str, ...]
    section: str
    caption: str


class _BodyRow(NamedTuple):
    cells: list[str]
    section: str
    caption: str


class _Subtable(NamedTuple):
    """Rows under one header."""

    header: list[list[str]]
    rows: list[_BodyRow]


def cells_of(rows: list[list[str]]) -> list[PrintedCell]:
    """The cells that should hold figures. Summaries, such as average ranks, are left out."""
    subtables = [subtable for subtable in _subtables(rows) if subtable.rows]
    if not subtables:
        raise MlxError("it has no row of figures under a row of names.")
    if cells := [cell for subtable in subtables for cell in _cells(subtable)]:
        return cells
    raise MlxError('all its figures stand under headings such as "Average", which name no method.')


def _subtables(rows: list[list[str]]) -> list[_Subtable]:
    subtables, section, caption = [_Subtable([], [])], "", ""
    for row in rows:
        header, body = subtables[-1]
        if line := _line_across(row):
            if not header and row[0] and not metric_named(line):
                caption = f"{caption} {line}".strip()
            elif len(row) == 1 and metrics_mentioned(line) and not metric_named(line):
                section, caption = "", line  # of a further table
            else:
                section = line
        elif header and holds_figures(row[1:]):
            body.append(_BodyRow(row, section, caption))
        elif not body and not (header and all(map(is_blank, row[1:]))):
            header.append(row)
        elif row[0] == header[0][0] and not all(map(is_blank, row[1:])):
            # A wide table goes on below, with other columns.
            subtables.append(_Subtable([row], []))
        else:
            body.append(_BodyRow(row, section, caption))
    return subtables


def _line_across(row: list[str]) -> str:
    """The text of a row that has only one, unless that heads the table's only column."""
    filled = list(filter(None, row))
    is_heading = len(row) == 2 and not row[0]
    if len(filled) > 1 or is_heading or holds_figures(row[1:]):
        return ""
    return filled[0]


def _cells(subtable: _Subtable) -> Iterator[PrintedCell]:
    body = _without_summaries(subtable.rows)
    if not body:
        return
    header = _header(subtable.header, len(body[0].cells))
    names = header[-1]
    for row, *_ in body:
        if len(row) != len(names):
            raise MlxError(
                f"the row {row[0]!r} must have a figure or a dash under each of "
                f"{listing(filter(None, names[1:]), 12)}. It has {len(row) - 1} cells."
            )
    columns = list(zip(*(row.cells for row in body), strict=True))
    before_figures = takewhile(
        lambda n: _holds_names(columns[n]) or _is_lone_summary(header, n), range(1, len(names))
    )
    labels = [0, *(n for n in before_figures if not is_summary(names[n]))]
    start = labels[-1] + 1
    across = _column_names(_with_whole_figures(header, start), start)
    lines: list[list[PrintedCell]] = []
    down = ("",) * len(labels)
    for row, section, caption in body:
        own_names = [row[n] for n in labels]
        texts = _joined_parts(row, across)
        if any(own_names):
            down = _under(down, own_names)
            lines.append(
                [PrintedCell(texts[n], down, across[n] or (), section, caption) for n in texts]
            )
        elif lines:
            pairs = zip(lines[-1], texts.values(), strict=True)
            lines[-1] = [cell._replace(text=_continued(cell.text, more)) for cell, more in pairs]
        else:
            raise MlxError("its first row of figures has no name.")
    for cell in chain.from_iterable(lines):
        if not (is_blank(cell.text) or any(map(is_summary, (*cell.down, *cell.across)))):
            yield cell


def _without_summaries(rows: list[_BodyRow]) -> list[_BodyRow]:
    """A row without a name belongs to the one above it."""
    kept, name = [], ""
    for row in rows:
        name = row.cells[0] or name
        if not is_summary(name):
            kept.append(row)
    return kept


def _is_lone_summary(header: list[list[str]], column: int) -> bool:
    """Such as "Year", but not "mean" under a method's name."""
    names = [row[column] for row in header if row[column]]
    return bool(names) and all(map(is_summary, names))


def _holds_names(column: tuple[str, ...]) -> bool:
    return not (holds_figures(list(column)) or all(map(is_blank, column)))


def _header(rows: list[list[str]], width: int) -> list[list[str]]:
    """The header's rows at the body's width. One that cannot be lined up with it is left out."""
    *upper, last = rows
    if len(last) == width - 1:
        last = ["", *last]  # The corner was not copied.
    return [*(row for row in upper if len(row) == len(last)), last]


def _with_whole_figures(header: list[list[str]], start: int) -> list[list[str]]:
    """The header without "mean" and "std", so that a deviation continues its mean's column."""
    for place, row in enumerate(header):
        parts = [loosely(name) for name in row[start:]]
        if place and set(parts) <= {*_MEAN, *_DEVIATION, "rank", ""} and any(parts):
            header = [list(names) for names in header]
            for column, part in enumerate(parts, start):
                if part in _MEAN:
                    header[place][column] = ""
                elif part in _DEVIATION:
                    for names in header:
                        names[column] = ""
    return header


def _column_names(header: list[list[str]], start: int) -> dict[int, tuple[str, ...] | None]:
    """The names over each column of figures. One without any continues the column before it."""
    across: dict[int, tuple[str, ...] | None] = {}
    names = ("",) * len(header)
    for column in range(start, len(header[-1])):
        own_names = [row[column] for row in header]
        if any(own_names):
            names = _under(names, own_names)
        across[column] = names if any(own_names) or column == start else None
    return across


def _under(before: tuple[str, ...], own_names: list[str]) -> tuple[str, ...]:
    """A name that spans several rows or columns is written only in the first of them."""
    n_spanned = len(list(takewhile(lambda name: not name, own_names)))
    return (*before[:n_spanned], *own_names[n_spanned:])


def _joined_parts(row: list[str], across: dict[int, tuple[str, ...] | None]) -> dict[int, str]:
    """The text under each name, with a deviation or a mark that has a column of its own."""
    texts: dict[int, str] = {}
    for column, names in across.items():
        if names is not None:
            texts[column] = row[column]
        else:
            texts[max(texts)] = _continued(texts[max(texts)], row[column])
    return texts


def _continued(cell: str, more: str) -> str:
    """A bare number gets brackets if it can be the figure's deviation or its rank."""
    if is_blank(more):
        return cell
    first, second = read_figure(cell), read_figure(more)
    if first and second and re.search(r"[.,]\d", cell):
        is_rank = second.value >= 1 and (2 * second.value).is_integer()
        if second.value < first.value / 2 or is_rank:
            return f"{cell} ({more})"
    return f"{cell} {more}"
