"""From a spreadsheet's rows of text to a table. CSV and Excel files share this."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.formats.cells.types import ColumnTyper, Typed, is_number, type_columns
from mlx.datasets.formats.matrices import check_columns, check_dense_size
from mlx.datasets.formats.table import Layout, Table
from mlx.datasets.formats.words import commonest, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing

SAMPLE_ROWS = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)
_NUMBERED = re.compile(r"column\d+")
_ID_NAME = re.compile(r"(.*[\W_])?id", re.IGNORECASE)
_BLOCK_CELLS = 200_000
NO_QUOTING = "If quotes are ordinary characters here, set `quoting` (--quoting) to none."
_NAME_THE_HEADER = "Say which row has the column names with `header_row` (--header-row; 0 if none)."


class Row(NamedTuple):
    """A row of the file, which has several lines if a cell holds a line break."""

    first_line: int
    last_line: int
    cells: list[str]


class Grid:
    """Finds the header and gathers the cells. Only an Excel row may be shorter than its header."""

    def __init__(self, path: Path, options: Options, separator: str = "", sheet: str = "") -> None:
        self.path, self.options, self.separator, self.sheet = path, options, separator, sheet
        self.unit = "row" if sheet else "line"
        self.notices: list[str] = []
        self.has_header, self._header_was_found = True, False

    def _where(self, line: int) -> str:
        return f"{self.path}, {self.unit} {line}"

    def _error(self, line: int, message: str) -> MlxError:
        return MlxError(f"{self._where(line)}: {message}")

    def table(self, records: Iterator[Row]) -> Table:
        """The typed columns under the header, less those with neither a name nor a value."""
        blank_lines: set[int] = set()

        def filled(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                if any(map(str.strip, row.cells)):
                    yield row
                elif row.cells[1:] or row.cells == [""]:
                    blank_lines.add(row.first_line)

        header, records = self._header(filled(records))
        if self.options.training is not None:
            records = self._with_blank_rows(header, records, blank_lines)
        names = [cell.strip() for cell in header.cells]
        check_columns(self.path, len(names))
        blocks, spans = self._cells(header, names, records)
        columns = [np.concatenate([block[:, n] for block in blocks]) for n in range(len(names))]
        del blocks
        places = [n for n, name in enumerate(names) if name or (columns[n] != "").any()]
        names, cells = [names[n] for n in places], [columns[n] for n in places]
        row_names = None
        if not names[0] and len(set(cells[0].tolist())) == len(spans):
            names[0], row_names = "row_name", 0
        self._check_names(header, names, places)
        if _TOTAL.fullmatch(cells[0][-1]) and (cells[0] == cells[0][-1]).sum() == 1:
            self.notices.append(
                f"{self._where(spans[-1, 0])}: {quoted(cells[0][-1])} looks like a row of totals, "
                "but is read as data. If it is not data, remove it."
            )
        typers = [
            ColumnTyper(name, column, lambda row: self._where(spans[row, 0]))
            for name, column in zip(names, cells, strict=True)
        ]
        typed_columns, notices = type_columns(self.path, typers, self.options, self.separator)
        self.notices += notices
        if self._header_was_found:
            self._check_is_header(header, names, typed_columns)
        return Table(
            self.path,
            [typed.column for typed in typed_columns],
            np.column_stack([typed.values for typed in typed_columns]),
            spans[:, 0],
            self.unit,
            cells=cells,
            notices=self.notices,
            row_names=row_names,
            layout=Layout(places, spans[:, 1], self.separator, self.sheet, self.has_header),
        )

    def _with_blank_rows(
        self, header: Row, records: Iterator[Row], written: set[int]
    ) -> Iterator[Row]:
        """New rows keep their places, so one with no value is a row too.

        ``written`` fills with the lines that have empty cells. In a single column, an empty line
        before a row is such a cell as well.
        """
        width, last = len(header.cells), header.last_line
        for record in records:
            for line in range(last + 1, record.first_line):
                if width == 1 or line in written:
                    yield Row(line, line, [""] * width)
            yield record
            last = record.last_line
        yield from (Row(line, line, [""] * width) for line in sorted(written) if line > last)

    def _header(self, records: Iterator[Row]) -> tuple[Row, Iterator[Row]]:
        """The row of column names, and the rows below it."""
        if line := self.options.header_row:
            header = next((record for record in records if record.first_line >= line), None)
            if header is None or header.first_line != line:
                raise self._error(line, "`header_row` points here, but no row starts here.")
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
        header, *below = sample[start:]
        if start:
            self.notices.append(
                f"{self.path}: the column names are taken from {self.unit} {header.first_line}, "
                "and what is above it is skipped (see `header_row`)."
            )
        return self._over_row_names(header, below), chain(below, records)

    def _lacks_header(self, sample: list[Row]) -> bool:
        """Whether the options say so: by `header_row`, or by naming only column1, column2…"""
        if self.options.training and any(map(_NUMBERED.fullmatch, sample[0].cells)):
            return False  # New rows may have those very names as their header.
        if self.options.header_row == 0:
            return True
        named = self.options.named_columns
        if not named or not all(map(_NUMBERED.fullmatch, named)):
            return False
        return not any(named.intersection(map(str.strip, row.cells)) for row in sample)

    def _numbered_names(self, width: int, sample: list[Row]) -> list[str]:
        """The names for a file with none. New rows may lack the columns that are no features."""
        choices = self.options.remembered("columns")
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
        self, header: Row, names: list[str], records: Iterator[Row]
    ) -> tuple[list[Array], Array]:
        """The cells in blocks of rows, and each row's first and last line."""
        width = len(names)
        named = max(n for n, name in enumerate(names) if name) + 1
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
                        f"column names. Remove it. Or: {_NAME_THE_HEADER}",
                    )
                spans.append((first, last))
            check_dense_size(self.path, len(spans), width)
            text = np.array([record.cells for record in block], dtype=np.dtypes.StringDType())
            blocks.append(np.strings.strip(text))
        if not blocks:
            raise MlxError(f"{self.path} has column names but no rows.")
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
                advice += f" A quoted cell runs over a separator or a line end. {NO_QUOTING}"
            raise self._error(
                line,
                f"found {len(cells)} cells under {named} column names. "
                + ("Name every column." if self.sheet else advice)
                + " If the names are in another row, set `header_row`.",
            )
        cells[width:] = [""] * (width - len(cells))

    def _check_names(self, header: Row, names: list[str], places: list[int]) -> None:
        if "" in names:
            raise self._error(
                header.first_line,
                f"column {places[names.index('')] + 1} has values but no name. Name it. "
                f"Or: {_NAME_THE_HEADER}",
            )
        name, count = commonest(names)
        if count > 1:
            raise self._error(
                header.first_line,
                f"{count} columns are named {quoted(name)}. Rename them. Or: {_NAME_THE_HEADER}",
            )

    def _check_is_header(self, header: Row, names: list[str], typed_columns: list[Typed]) -> None:
        """Refuse a header that looks like one more row of its columns."""
        numeric = [typed.column.name for typed in typed_columns if typed.marks]
        # Columns named 0, 1, 2 or by year are common enough.
        counts_up = (
            len(numeric) > 1
            and all(name.isdecimal() and len(name) < 10 for name in numeric)
            and all(int(b) == int(a) + 1 for a, b in pairwise(numeric))
        )
        if counts_up:
            self.notices.append(
                f"{self.path}: {listing(numeric, 3)} are taken for column names. "
                "If they are data, set `header_row` to 0."
            )
        columns = (typed.column for typed in typed_columns)
        recurring = [column.name for column in columns if column.name in (column.categories or ())]
        if numeric:
            like_data = all(map(is_number, numeric)) and not counts_up
        else:
            like_data = len(recurring) == len(typed_columns)
        # Free text never recurs. But a column "spam" may well hold "spam", so this is no error.
        if recurring and not numeric:
            self.notices.append(
                f"{self.path}: {quoted(recurring[0])} is taken for a column's name, but is also "
                "one of its values. If the file has no header, set `header_row` (--header-row) "
                "to 0."
            )
        if like_data:
            raise self._error(
                header.first_line,
                f"this looks like data ({listing(names, 4)}), not names. {_NAME_THE_HEADER}",
            )
