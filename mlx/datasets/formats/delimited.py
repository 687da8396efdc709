"""CSV and TSV, as spreadsheets and people save them."""

import codecs
import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self, TextIO

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime import limits
from mlx.datasets.formats.cells.grid import SAMPLE_ROWS, Grid, Row, no_quoting
from mlx.datasets.formats.storage import LINE
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.options import SEPARATOR_NAMES, Options
from mlx.errors import MlxError, note, option

_SEPARATORS = "\t;|,"
_TABLE_SHARE = 0.6  # of rows that must have the usual width
_ONE_COLUMN = "\x1f"  # a separator that no text has
_FIRST_LINE_CHARACTERS = 10_000
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_COMMA_IN_TEXT = re.compile(r"(?<!\d),|,(?!\d)")


class _BadQuote(MlxError):
    pass


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in LINE.finditer(text))


def _reader(lines: Iterable[str], separator: str, options: Options, strict: bool = True) -> Any:
    quote = None if options.quoting == "none" else '"'
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=True, strict=strict, quotechar=quote
    )


@contextmanager
def _long_cells() -> Iterator[None]:
    """A cell may be a whole document. The limit is the process's, so it is put back."""
    usual_limit = csv.field_size_limit(limits.FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual_limit)


def _within_limit(path: Path, lines: Iterable[str], separator: str) -> Iterator[str]:
    for line in lines:
        # Counted first, since splitting an endless line would fill the memory.
        if len(line) > limits.COLUMNS and line.count(separator) > limits.COLUMNS:
            raise MlxError(f"{path} has more than {limits.COLUMNS:,} columns, the limit.")
        yield line


def _rows(
    path: Path, lines: Iterator[str], separator: str, options: Options, strict: bool = True
) -> Iterator[Row]:
    first_line = next(lines, "")
    if _EXCEL_HINT.match(first_line):
        first_line = "\n"
    lines = _within_limit(path, chain([first_line], lines), separator)
    reader = _reader(lines, separator, options, strict)
    last = 0
    try:
        for cells in reader:
            first, last = last + 1, reader.line_num
            if cells:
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
    if options.unlabelled and first_line.strip('"') in options.named_columns:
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
                for row in _rows(path, _lines(text), mark, options, strict=False)
                if row.first_line >= header_line and any(map(str.strip, row.cells))
            )
            samples[mark] = list(islice(table_rows, SAMPLE_ROWS))
            if score := _score(samples[mark]):
                scores[mark] = score
    # Commas at no regular place are part of the one column that a model of text needs.
    needs_one = any(len(names) == 1 for names in options.column_orders)
    if options.unlabelled and (not scores or (needs_one and max(scores.values()).regularity < 1)):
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


def _long_rows(table: Table) -> dict[int, int]:
    """The last line of each row that has several, by its first."""
    assert table.layout
    is_long = table.layout.last_lines > table.lines
    spans = table.lines[is_long].tolist(), table.layout.last_lines[is_long].tolist()
    return dict(zip(*spans, strict=True))


def _swallowed_rows(table: Table, long_rows: dict[int, int], lines: Iterator[str]) -> list[str]:
    """A quote that opens a cell by mistake runs on to the next, over whole rows.

    ``table`` has the file's first rows. Returns what to note, unless it is refused.
    """
    layout = table.layout
    assert layout
    if not long_rows:
        return []
    mark = between = re.escape(layout.separator)
    suspect = []
    numbered = enumerate(lines, 1)
    for first, line in numbered:
        # In prose a blank follows a comma. Between cells it does so only if it does everywhere.
        if (
            first == table.lines[0]
            and layout.separator != "\t"
            and re.search(rf"{mark}(?! )", line)
        ):
            between = rf"{mark}(?! )"
        if first not in long_rows:
            continue
        own = [line, *(more for _, more in islice(numbered, long_rows[first] - first))]
        counts = (len(re.findall(between, line)) for line in own if line.strip())
        if all(count >= max(1, layout.places[-1]) for count in counts):
            suspect.append(first)
    if not suspect:
        return []
    message = (
        f"{table.path}, line {suspect[0]}: a quote opens a cell that runs on to line "
        f"{long_rows[suspect[0]]}, but each of these lines looks like a whole row. "
        f"{no_quoting()} If it is one cell, set {option('quoting', 'standard')}."
    )
    if 2 * len(suspect) >= len(long_rows):
        raise MlxError(message)
    return [message]


def read_delimited(path: Path, content: str, options: Options) -> Table:
    """Every column of a CSV or TSV file."""
    content = content.removesuffix("\x1a")  # DOS's end-of-file mark
    if options.unlabelled:
        # Python's csv module ends lines so on Windows, and they would pass for empty rows.
        content = content.replace("\r\r\n", "\r\n")

    def read(text: str) -> Table:
        return Grid(path, options, separator).table(_rows(path, _lines(text), separator, options))

    with _long_cells():
        separator = _find_separator(path, content, options)
        try:
            table = read(content)
        except _BadQuote:
            # Blanks after a closing quote are only padding, but Python's reader refuses them.
            content = re.sub(rf'" ++(?={re.escape(separator)}|[\r\n]|\Z)', '"', content)
            table = read(content)
    if options.quoting is None:
        table.notices += _swallowed_rows(table, _long_rows(table), _lines(content))
    return table


@dataclass
class DelimitedStream:
    """A file that has been found to need none of the repairs of ``read_delimited``."""

    path: Path
    options: Options
    separator: str = ""
    n_lines: int = 0

    @classmethod
    def of(cls, path: Path, start: bytes, options: Options) -> Self | None:
        """Look through the file, which begins with the lines of ``start``. None if it is odd."""
        stream = cls(path, options)
        if b"\r\r\n" in start or (options.encoding and start.startswith(codecs.BOM_UTF8)):
            return None
        try:
            with _long_cells(), stream._open() as file:
                text = start.decode(stream._encoding)
                stream.separator = _find_separator(path, text, options)
                reader = _reader(
                    _within_limit(path, file, stream.separator), stream.separator, options
                )
                [last_row] = deque(reader, maxlen=1)
        except (UnicodeError, LookupError, csv.Error):
            return None
        stream.n_lines = reader.line_num
        is_odd = stream.n_lines > limits.LINES or "".join(last_row).endswith("\x1a")
        return None if is_odd else stream

    @property
    def _encoding(self) -> str:
        return self.options.encoding or "utf-8-sig"

    def _open(self) -> TextIO:
        return self.path.open(encoding=self._encoding, newline="")

    def tables(self, n_rows: int) -> Iterator[Table]:
        """The raw table of each ``n_rows`` rows in turn."""
        first_table = None
        long_rows: dict[int, int] = {}
        with _long_cells(), self._open() as file:
            rows = _rows(self.path, file, self.separator, self.options)
            for table in Grid(self.path, self.options, self.separator).tables(rows, n_rows):
                table.format = "CSV"
                first_table = first_table or table
                long_rows |= _long_rows(table)
                yield table
            if first_table and self.options.quoting is None:
                file.seek(0)
                for message in _swallowed_rows(first_table, long_rows, file):
                    note(message)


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
