"""From a spreadsheet's rows of text to a table. CSV and Excel files share this."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.cells.names import (
    ColumnNames,
    header_paths,
    name_columns,
    unsettled_repeat,
)
from mlx.datasets.formats.cells.subheaders import lists_options, looks_like_wording, qualtrics_rows
from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.matrices import check_columns, check_dense_size
from mlx.datasets.formats.table import Column, Layout, Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, option

SAMPLE_ROWS = 200
_NUMBERED = re.compile(r"column\d+")
_ID_NAME = re.compile(r"(.*[\W_])?id", re.IGNORECASE)
_BLOCK_CELLS = 200_000


def no_quoting() -> str:
    """Advice for a file in which a quote seems to be out of place."""
    return f"If quotes are ordinary characters here, set {option('quoting', 'none')}."


def name_the_header() -> str:
    """Advice for a file whose header may be in another row."""
    return f"Say which row has the column names with {option('header_row')} (0 if none)."


class Row(NamedTuple):
    """A row of the file, which has several lines if a cell holds a line break."""

    first_line: int
    last_line: int
    cells: list[str]


class Merge(NamedTuple):
    """Cells of a sheet that are merged into one: its lines from 1, and its places from 0."""

    lines: range
    places: range


def _stripped(rows: Sequence[Row]) -> list[list[str]]:
    return [[cell.strip() for cell in row.cells] for row in rows]


class Grid:
    """Finds the header and gathers the cells. Only an Excel row may be shorter than its header."""

    def __init__(
        self,
        path: Path,
        options: Options,
        separator: str = "",
        sheet: str = "",
        merges: Sequence[Merge] = (),
    ) -> None:
        self.path, self.options, self.separator, self.sheet = path, options, separator, sheet
        self.merges = merges
        self.unit = "row" if sheet else "line"
        self.notices: list[str] = []
        self.has_header, self._header_was_found = True, False
        self._subheader: tuple[str, ...] = ()
        self._two_lines: list[int] = []  # where a header of two rows would be

    def _where(self, line: int) -> str:
        return f"{self.path}, {self.unit} {line}"

    def _error(self, line: int, message: str) -> MlxError:
        return MlxError(f"{self._where(line)}: {message}")

    def table(self, records: Iterator[Row]) -> Table:
        """The raw columns under the header, less those with neither a name nor a value."""
        return next(self.tables(records))

    def tables(self, records: Iterator[Row], n_rows: int | None = None) -> Iterator[Table]:
        """The same for each ``n_rows`` of the rows in turn."""
        blank_lines: dict[int, int] = {}

        def filled(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                if any(map(str.strip, row.cells)):
                    yield row
                elif row.cells[1:] or row.cells == [""]:
                    blank_lines[row.first_line] = len(row.cells)

        header, records = self._header(filled(records))
        check_columns(self.path, len(header.cells))
        header, paths, records = self._with_subheaders(header, records)
        if self.options.unlabelled:
            records = self._with_blank_rows(header, records, blank_lines)
        first = next(records, None)
        if first is None:
            raise MlxError(f"{self.path} has column names but no rows.")
        while first:
            yield self._table(header, paths, islice(chain([first], records), n_rows))
            self.notices = []
            first = next(records, None)

    def _table(self, header: Row, paths: list[tuple[str, ...]], records: Iterator[Row]) -> Table:
        blocks, spans = self._cells(header, paths, records)
        columns = [np.concatenate([block[:, n] for block in blocks]) for n in range(len(paths))]
        del blocks
        places = [n for n, path in enumerate(paths) if path or (columns[n] != "").any()]
        paths, cells = [paths[n] for n in places], [columns[n] for n in places]
        row_names = None
        if not paths[0] and len(set(cells[0].tolist())) == len(spans):
            paths[0], row_names = ("row_name",), 0
        names, groups, _ = self._names(header, paths, places)
        is_guessed = self._header_was_found and not self._subheader
        layout = Layout(
            places,
            spans[:, 1],
            self.separator,
            self.sheet,
            self.has_header,
            self._subheader,
            header.first_line if is_guessed else 0,
        )
        return Table(
            self.path,
            [Column(name, "raw") for name in names],
            np.full((len(spans), len(names)), np.nan),
            spans[:, 0],
            self.unit,
            cells=cells,
            notices=self.notices,
            row_names=row_names,
            layout=layout,
            groups=groups,
        )

    def _with_blank_rows(
        self, header: Row, records: Iterator[Row], written: dict[int, int]
    ) -> Iterator[Row]:
        """New rows keep their places, so one with no value is a row too.

        ``written`` fills with the number of empty cells in each line that has only those. In a
        single column, an empty line before a row is such a cell as well.
        """
        width, last = len(header.cells), header.last_line
        fewest = 1 if self.sheet else min(width, 2)  # A line of spaces passes for one cell.
        for record in records:
            for line in range(last + 1, record.first_line):
                if width == 1 or written.get(line, 0) >= fewest:
                    yield Row(line, line, [""] * width)
            yield record
            last = record.last_line
        for line, n_cells in written.items():
            if line > last and n_cells >= fewest:
                yield Row(line, line, [""] * width)

    def _header(self, records: Iterator[Row]) -> tuple[Row, Iterator[Row]]:
        """The row of column names, and the rows below it."""
        if lines := self.options.header_rows:
            header = self._row_at(lines[0], records)
            sample = list(islice(records, SAMPLE_ROWS))
            return self._over_row_names(header, sample), chain(sample, records)
        sample = list(islice(records, SAMPLE_ROWS))
        if not sample:
            raise MlxError(f"{self.path} is empty.")
        filled = [[n for n, cell in enumerate(record.cells) if cell.strip()] for record in sample]
        width = max(places[-1] for places in filled) + 1
        if self._lacks_header(sample):
            self.has_header = False
            return Row(0, 0, self._numbered_names(width, sample)), chain(sample, records)
        self._header_was_found = True
        most_filled = max(map(len, filled))
        if not self.sheet:
            usual_width = Counter(len(record.cells) for record in sample[::-1]).most_common(1)[0][0]
            most_filled = min(most_filled, usual_width)
        # A title or a note fills few of the cells that the table's own rows fill.
        start = next(n for n, places in enumerate(filled) if 2 * len(places) > most_filled)
        # So does a longer note, if it stops short of the last column and a blank row follows.
        for n in range(start, len(sample) - 1):
            if len(filled[n]) >= most_filled or filled[n][-1] == width - 1:
                break
            has_gap = sample[n + 1].first_line > sample[n].last_line + 1
            if has_gap and len(filled[n + 1]) >= most_filled:
                start = n + 1
        # A survey's row of questions may fill as few cells as a title does.
        rows = _stripped(sample)
        for n in range(start):
            is_merged = n + 1 == start and self._are_merged(sample[n], sample[start])
            if is_merged or lists_options(rows[n], rows[n + 1], rows[n + 2 :]):
                start = n
                break
        if start and len(filled[start - 1]) > 1:
            self._two_lines = [row.first_line for row in sample[start - 1 : start + 1]]
        header, *below = sample[start:]
        if start:
            self.notices.append(
                f"{self.path}: the column names are taken from {self.unit} {header.first_line}, "
                f"and what is above it is skipped (see {option('header_row')})."
            )
        return self._over_row_names(header, below), chain(below, records)

    def _row_at(self, line: int, records: Iterator[Row]) -> Row:
        row = next((record for record in records if record.first_line >= line), None)
        if row is None or row.first_line != line:
            raise self._error(line, f"{option('header_row')} points here, but no row starts here.")
        return row

    def _with_subheaders(
        self, header: Row, records: Iterator[Row]
    ) -> tuple[Row, list[tuple[str, ...]], Iterator[Row]]:
        """The header to its last line, the cells over each column, and the rows of data."""
        stated = [self._row_at(line, records) for line in self.options.header_rows[1:]]
        sample = list(islice(records, SAMPLE_ROWS))
        [names], below = _stripped([header]), _stripped(sample)
        n_found = qualtrics_rows(names, below) if self.has_header else 0
        levels = [header, *stated]
        if n_found:
            self.notices.append(
                f"{self.path}: the rows up to {self.unit} {sample[n_found - 1].last_line} are "
                "Qualtrics' description of the columns, and are not read as data."
            )
        elif self._header_was_found and sample and self._is_second_level(header, sample):
            n_found = 1
            levels.append(sample[0])
            self.notices.append(
                f"{self.path}: the column names are taken from {self.unit}s {header.first_line} "
                f"and {sample[0].first_line}."
            )
        self._two_lines = self._two_lines or [row.first_line for row in (header, *sample[:1])]
        if lower_rows := [*stated, *sample[:n_found]]:
            self._subheader = tuple(_stripped(lower_rows)[-1])
            header = header._replace(last_line=lower_rows[-1].last_line)
        merged = {
            (level, place)
            for level, row in enumerate(levels)
            for merge in self.merges
            if row.first_line in merge.lines
            for place in merge.places[1:]
        }
        paths = header_paths([row.cells for row in levels], merged)
        return header, paths, chain(sample[n_found:], records)

    def _are_merged(self, upper: Row, lower: Row) -> bool:
        """Whether a name stands in cells that are merged over just these two rows."""
        lines = range(upper.first_line, lower.first_line + 1)
        return any(merge.lines == lines and len(merge.places) == 1 for merge in self.merges)

    def _is_second_level(self, header: Row, sample: list[Row]) -> bool:
        """Whether the file shows that its next row belongs to the header. A doubt is refused."""
        names, cells, *below = _stripped([header, *sample])
        lines = [header.first_line, sample[0].first_line]
        if self._are_merged(header, sample[0]) or lists_options(names, cells, below):
            return True
        if not self.options.unlabelled and cells != names and looks_like_wording(cells, below):
            raise self._error(
                lines[1],
                "this looks like a second row of the header, such as the wording of questions. "
                f"If it is, set {option('header_row', lines)}; if it is data, set "
                f"{option('header_row', lines[0])}.",
            )
        return False

    def _lacks_header(self, sample: list[Row]) -> bool:
        """Whether the options say so: by `header_row`, or by naming only column1, column2…"""
        if self.options.unlabelled and any(map(_NUMBERED.fullmatch, sample[0].cells)):
            return False  # New rows may have those very names as their header.
        if self.options.header_row == 0:
            return True
        named = self.options.named_columns
        if not named or not all(map(_NUMBERED.fullmatch, named)):
            return False
        return not any(named.intersection(map(str.strip, row.cells)) for row in sample)

    def _numbered_names(self, width: int, sample: list[Row]) -> list[str]:
        """The names for a file with none. New rows may lack the columns that are no features."""
        choices = self.options.column_orders
        if not choices:
            return [f"column{n + 1}" for n in range(width)]
        self.notices.append(f"{self.path} is read as having no header, like the training file.")
        for count in (max(len(row.cells) for row in sample), width):
            if names := next((names for names in choices if len(names) == count), None):
                return list(names)
        raise MlxError(
            f"{self.path} has {width} columns. The training file had no header, so new rows need "
            f"its {len(choices[0])} columns in the same order, or those less the labels, or only "
            f"{listing(choices[-1])}. Or give them a header with those names."
        )

    def _over_row_names(self, header: Row, rows: list[Row]) -> Row:
        """R's write.table leaves out the header's cell above the row names."""
        if self.sheet or not rows or {len(row.cells) for row in rows} != {len(header.cells) + 1}:
            return header

        def are_names(place: int) -> bool:
            cells = {row.cells[place].strip() for row in rows} - {""}
            return len(cells) == len(rows) and all(c.isdecimal() or not is_number(c) for c in cells)

        # Otherwise the last name is missing, or the line is a title, or rows end in a separator.
        lacks_last_name = _ID_NAME.fullmatch(header.cells[0].strip()) and not are_names(1)
        is_title = len({any(map(is_number, row.cells)) for row in rows[:2]}) > 1
        ends_in_separator = not any(row.cells[-1].strip() for row in rows)
        if not are_names(0) or lacks_last_name or is_title or ends_in_separator:
            return header
        return header._replace(cells=["", *header.cells])

    def _cells(
        self, header: Row, paths: list[tuple[str, ...]], records: Iterator[Row]
    ) -> tuple[list[Array], Array]:
        """The cells in blocks of rows, and each row's first and last line."""
        width = len(paths)
        named = max(n for n, path in enumerate(paths) if path) + 1
        blocks: list[Array] = []
        spans: list[tuple[int, int]] = []
        while block := list(islice(records, _BLOCK_CELLS // width + 1)):
            for first, last, cells in block:
                if len(cells) != width:
                    self._fit(Row(first, last, cells), width, named)
                if cells == header.cells and self._header_was_found:
                    raise self._error(
                        first,
                        f"this repeats {self.unit} {header.first_line}, which was taken for the "
                        f"column names. Remove it. Or: {name_the_header()}",
                    )
                spans.append((first, last))
            check_dense_size(self.path, len(spans), width)
            text = np.array([record.cells for record in block], dtype=np.dtypes.StringDType())
            blocks.append(np.strings.strip(text))
        return blocks, np.array(spans)

    def _fit(self, row: Row, width: int, named: int) -> None:
        """Cut or pad a row to the header's width, unless it has cells too many or too few."""
        line, last_line, cells = row
        too_many = any(cell.strip() for cell in cells[width:])
        if too_many or (len(cells) < named and not self.sheet):
            advice = "Add the missing cells, even if blank."
            if too_many:
                advice = f"Put a cell that holds {self.separator!r} in quotes."
            if last_line > line or any(self.separator in cell for cell in cells):
                advice += f" A quoted cell runs over a separator or a line end. {no_quoting()}"
            raise self._error(
                line,
                f"found {len(cells)} cells under {named} column names. "
                + ("Name every column." if self.sheet else advice)
                + f" If the names are in another row, set {option('header_row')}."
                + self._two_rows_advice(),
            )
        cells[width:] = [""] * (width - len(cells))

    def _two_rows_advice(self) -> str:
        if self._subheader or not self.has_header:
            return ""
        both = option("header_row", self._two_lines)
        return f" If the header has two rows, as a survey's may, set {both}."

    def _names(self, header: Row, paths: list[tuple[str, ...]], places: list[int]) -> ColumnNames:
        """Columns may share a name once it is beyond doubt that this row holds names."""
        if () in paths:
            raise self._error(
                header.first_line,
                f"column {places[paths.index(())] + 1} has values but no name. Name it."
                f"{self._two_rows_advice()} Or: {name_the_header()}",
            )
        columns = name_columns(paths)
        is_doubtful = self._header_was_found and not (self._subheader or self.options.unlabelled)
        if is_doubtful and (fault := unsettled_repeat(columns, self.options)):
            raise self._error(
                header.first_line,
                f"{fault} To keep all, set {option('header_row', header.first_line)}."
                f"{self._two_rows_advice()} Or: {name_the_header()}",
            )
        return columns
