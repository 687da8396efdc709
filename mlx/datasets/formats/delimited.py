"""CSV and TSV, as spreadsheets and people save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.formats.cells.grid import SAMPLE_ROWS, Grid, Row, no_quoting
from mlx.datasets.formats.storage import LINE
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.options import SEPARATOR_NAMES, Options
from mlx.errors import MlxError, option
from mlx.runtime import limits

_SEPARATORS = "\t;|,"
_TABLE_SHARE = 0.6  # of rows that must have the usual width
_ONE_COLUMN = "\x1f"  # a separator that no text has
_FIRST_LINE_CHARACTERS = 10_000
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_COMMA_IN_TEXT = re.compile(r"(?<!\d),|,(?!\d)")


class _BadQuote(MlxError):
    pass


def _rows(
    path: Path, text: str, separator: str, options: Options, strict: bool = True
) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for match in LINE.finditer(text):
            # Counted first, since splitting an endless line would fill the memory.
            if len(line := match[0]) > limits.COLUMNS and line.count(separator) > limits.COLUMNS:
                raise MlxError(f"{path} has more than {limits.COLUMNS:,} columns, the limit.")
            yield line

    quote = None if options.quoting == "none" else '"'
    reader = csv.reader(
        lines(), delimiter=separator, skipinitialspace=True, strict=strict, quotechar=quote
    )
    last = 0
    try:
        for cells in reader:
            first, last = last + 1, reader.line_num
            is_hint = first == 1 and _EXCEL_HINT.match(text)
            if cells and not is_hint:
                yield Row(first, last, cells)
    except csv.Error as error:
        raise _BadQuote(
            f"{path}, line {last + 1}: a quote is not closed, or text follows the closing quote. "
            'Inside a quoted cell, write a quote twice (""). ' + no_quoting()
        ) from error


class _SeparatorScore(NamedTuple):
    """How well rows form a table: mostly of one width, from how early on, and how regularly."""

    is_table: bool
    earliness: int
    regularity: float
    width: int


def _score(rows: list[list[str]]) -> _SeparatorScore | None:
    widths = [len(cells) for cells in rows]
    wide = Counter(width for width in widths if width > 1)
    if not wide:
        return None
    usual, count = wide.most_common(1)[0]
    start = next((n for n, (a, b) in enumerate(pairwise(widths)) if a == b == usual), len(widths))
    share = count / (len(widths) - widths.index(usual))
    return _SeparatorScore(share > _TABLE_SHARE and 2 * count >= len(widths), -start, share, usual)


def _find_separator(path: Path, text: str, options: Options) -> str:
    start = text[:_FIRST_LINE_CHARACTERS].lstrip().splitlines()
    first_line = start[0].strip() if start else ""
    # New rows may be a single column of text, in which commas are only commas.
    if options.training is not None and first_line.strip('"') in options.named_columns:
        return _ONE_COLUMN
    if options.separator is not None:
        separator = SEPARATOR_NAMES.get(options.separator, options.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise MlxError(
                f"{option('separator')} must be one character, or tab, not {separator!r}."
            )
        return separator
    if (hint := _EXCEL_HINT.match(text)) and hint[1] not in '" \r':
        return hint[1]
    if _QUOTED_NAMES.fullmatch(first_line):  # as R's write.table has them
        return " "
    samples, scores = {}, {}
    header_line = min(options.header_rows, default=0)
    for mark in _SEPARATORS:
        if mark in text:
            table_rows = (
                row.cells
                for row in _rows(path, text, mark, options, strict=False)
                if row.first_line >= header_line and any(map(str.strip, row.cells))
            )
            samples[mark] = list(islice(table_rows, SAMPLE_ROWS))
            if score := _score(samples[mark]):
                scores[mark] = score
    # Commas at no regular place are part of the one column that a model of text needs.
    needs_one = any(len(names) == 1 for names in options.remembered("columns", ()))
    if options.training is not None and (
        not scores or (needs_one and max(scores.values()).regularity < 1)
    ):
        return _ONE_COLUMN
    if not scores:
        raise MlxError(
            f"{path} has only one column, or its cells are not separated by a comma, semicolon, "
            f"tab or |. Set {option('separator')}. If each line is in quotes as a whole, "
            "split it into columns in the spreadsheet and save it again."
        )
    return _best_separator(path, scores, samples)


def _best_separator(
    path: Path, scores: dict[str, _SeparatorScore], samples: dict[str, list[list[str]]]
) -> str:
    top = max(scores.values())
    # A title can give the wrong mark an early start; a wider and flawless table outweighs that.
    flawless = [s for s in scores.values() if s.is_table and s.regularity == 1 > top.regularity]
    top = max((score for score in flawless if score.width > top.width), default=top)
    best = [mark for mark, score in scores.items() if score._replace(width=top.width) == top]
    if best[1:] == [","]:  # Commas that stand only between digits are decimal commas.
        body = (cell for cells in samples[best[0]][1:] for cell in cells)
        if not any(map(_COMMA_IN_TEXT.search, body)):
            best.pop()
    if len(best) > 1 and best[0] != "\t":
        raise MlxError(
            f"{path}: it is unclear whether {best[0]!r} or {best[1]!r} separates the cells. "
            f"Set {option('separator')}."
        )
    return best[0]


def _check_for_swallowed_rows(table: Table, content: str) -> None:
    """A quote that opens a cell by mistake runs on to the next, over whole rows."""
    layout = table.layout
    assert layout
    long_rows = np.flatnonzero(layout.last_lines > table.lines).tolist()
    if not long_rows:
        return
    lines, mark = LINE.findall(content), re.escape(layout.separator)
    # In prose a blank follows a comma. Between cells it does so only if it does everywhere.
    is_padded = not re.search(rf"{mark}(?! )", lines[table.lines[0] - 1])
    between = re.compile(mark if is_padded or layout.separator == "\t" else rf"{mark}(?! )")
    suspect = [
        row
        for row in long_rows
        if all(
            len(between.findall(line)) >= max(1, layout.places[-1]) or not line.strip()
            for line in lines[table.lines[row] - 1 : layout.last_lines[row]]
        )
    ]
    if suspect:
        message = (
            f"{table.where(suspect[0])}: a quote opens a cell that runs on to line "
            f"{layout.last_lines[suspect[0]]}, but each of these lines looks like a whole row. "
            f"{no_quoting()} If it is one cell, set {option('quoting', 'standard')}."
        )
        if 2 * len(suspect) >= len(long_rows):
            raise MlxError(message)
        table.notices.append(message)


def read_delimited(path: Path, content: str, options: Options) -> Table:
    """Every column of a CSV or TSV file."""
    content = content.removesuffix("\x1a")  # DOS's end-of-file mark
    if options.training is not None:
        # Python's csv module ends lines so on Windows, and they would pass for empty rows.
        content = content.replace("\r\r\n", "\r\n")
    # A cell may be a whole document. The limit is the process's, so it is put back.
    usual_limit = csv.field_size_limit(limits.FILE_BYTES)
    try:
        separator = _find_separator(path, content, options)
        try:
            table = Grid(path, options, separator).table(_rows(path, content, separator, options))
        except _BadQuote:
            # Blanks after a closing quote are only padding, but Python's reader refuses them.
            content = re.sub(rf'" ++(?={re.escape(separator)}|[\r\n]|\Z)', '"', content)
            table = Grid(path, options, separator).table(_rows(path, content, separator, options))
    finally:
        csv.field_size_limit(usual_limit)
    if options.quoting is None:
        _check_for_swallowed_rows(table, content)
    return table


def rewrite_delimited(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the rows of ``keep``, and with these cells changed."""
    layout = table.layout
    assert layout
    text = table.reread(options)
    lines = LINE.findall(text.content)
    mark = re.escape(layout.separator)
    in_quotes = "" if options.quoting == "none" else '(?:"(?:[^"]|"")*+")?'
    cell = re.compile(rf"{mark}( *+{in_quotes}[^{mark}\r\n]*)")
    for row in {*changes, *np.flatnonzero(~keep).tolist()}:
        span = slice(table.lines[row] - 1, layout.last_lines[row])
        record = "".join(lines[span]) if keep[row] else ""
        # A separator in front makes every cell, an empty first one too, start with one.
        spans = [match.span(1) for match in cell.finditer(layout.separator + record)]
        for index, value in sorted(changes.get(row, {}).items(), reverse=True) if record else ():
            if not in_quotes and re.search(rf"[{mark}\r\n]", value):
                raise MlxError(
                    f"{table.where(row)}: {value!r} cannot be written with "
                    f"{option('quoting', 'none')}, since it holds the separator. Set "
                    f"{option('tag_separator')} to another mark."
                )
            if in_quotes and re.search(rf'[{mark}"\r\n]', value):
                value = '"' + value.replace('"', '""') + '"'
            start, end = spans[layout.places[index]]
            record = record[: start - 1] + value + record[end - 1 :]
        lines[span] = [record] + [""] * (span.stop - span.start - 1)
    return text.encode(lines)
