"""Excel workbooks, through openpyxl."""

import io
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from mlx._runtime import limits
from mlx.datasets.formats.cells.grid import SAMPLE_ROWS, Grid, Merge, Row
from mlx.datasets.formats.cells.values import cell_text
from mlx.datasets.formats.excel.escapes import unescaped
from mlx.datasets.formats.excel.references import LAST_ROW
from mlx.datasets.formats.excel.sheet_xml import merged_ranges, pieces, refuse_uncalculated
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.storage import too_large
from mlx.datasets.formats.table import Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, option, suggestion

_HEAD_BYTES = 1 << 20  # in which a part would declare its entities


@contextmanager
def opened(path: Path, content: bytes) -> Iterator[Any]:
    """The workbook's values. Whatever goes wrong in openpyxl meanwhile becomes one message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_archive(path, content)
            yield _load_workbook(content)
    except (MlxError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises nearly any type on a damaged file.
        raise MlxError(
            f"{path} is damaged, or is not an .xlsx workbook ({error}). "
            "Save it again as .xlsx or CSV."
        ) from error


def _load_workbook(content: bytes) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl's own undoes one escape, so that a typed _x000D_ would pass for a return."""
            if (part := self.package.find(SHARED_STRINGS)) is None:
                return
            with self.archive.open(part.PartName[1:]) as file:
                for _, node in iterparse(file):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    reader = Reader(io.BytesIO(content), read_only=True, data_only=True)
    reader.read()
    return reader.wb


def sheet_parts(content: bytes) -> tuple[Any, dict[str, str]]:
    """openpyxl's reader of the archive, and the name in it of each sheet's part."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(io.BytesIO(content))
    reader.read_manifest()
    reader.read_workbook()
    return reader, {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}


def _check_archive(path: Path, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.FILE_BYTES:
            raise too_large(path, limits.FILE_BYTES)
        for part in archive.infolist():
            if part.filename.endswith((".xml", ".rels")):
                with archive.open(part) as file:
                    if b"<!DOCTYPE" in file.read(_HEAD_BYTES).replace(b"\0", b""):
                        raise MlxError(f"{path} declares XML entities, and none is allowed.")


def _sheet_rows(path: Path, sheet: Any, decimal: str | None = None) -> Iterator[Row]:
    sheet.reset_dimensions()  # The size that a sheet states is often wrong.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > LAST_ROW:
            raise MlxError(f"{path} is damaged: it has rows beyond the end of a sheet.")
        check_dense_size(path, number, len(values))
        cells = [cell_text(value, decimal) for value in values]
        if any(map(str.strip, cells)):
            yield Row(number, number, cells)


def _has_table(path: Path, sheet: Any) -> bool:
    rows = islice(_sheet_rows(path, sheet), SAMPLE_ROWS)
    return sum(sum(map(bool, record.cells)) > 1 for record in rows) > 1


def _choose_sheet(path: Path, book: Any, choice: str | int | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if choice is None:
        shown = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
        tables = [sheet for sheet in shown if len(shown) > 1 and _has_table(path, sheet)]
        if len(tables) > 1:
            raise MlxError(
                f"{path} has a table on several sheets: {listing(s.title for s in tables)}. "
                f"Choose one with {option('sheet')}."
            )
        return (tables or shown)[0]
    by_name = {str(n): sheet for n, sheet in enumerate(sheets.values(), 1)} | sheets
    if str(choice) not in by_name:
        hint = suggestion(str(choice), sheets) or f" It has {listing(sheets)}."
        raise MlxError(f"{path} has no sheet {choice!r}.{hint}")
    return by_name[str(choice)]


def _unescaped(rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        cells = list(map(unescaped, row.cells))
        if any(map(str.strip, cells)):
            yield row._replace(cells=cells)


def _filled_down(rows: Iterator[Row], merges: list[Merge]) -> Iterator[Row]:
    """Cells that are merged over several rows hold their value for each, as Excel shows it."""
    starting_at = defaultdict(list)
    for merge in merges:
        starting_at[merge.lines[0]].append(merge)
    reaching: list[tuple[Merge, str]] = []
    for row in rows:
        line, cells = row.first_line, row.cells
        reaching = [(merge, value) for merge, value in reaching if line in merge.lines]
        for merge, value in reaching:
            place = merge.places[0]
            cells.extend([""] * (place + 1 - len(cells)))
            cells[place] = cells[place] or value
        for merge in starting_at.get(line, ()):
            reaching += [(merge, value) for value in cells[merge.places[0] :][:1]]
        yield row


def read_excel(path: Path, content: bytes, options: Options) -> Table:
    """Every column of one sheet."""
    with opened(path, content) as book:
        sheet = _choose_sheet(path, book, options.sheet)
        reader, part_of = sheet_parts(content)
        workbook = reader.archive.read(reader.parser.workbook_part_name)
        with reader.archive.open(part_of[sheet.title]) as part:
            refuse_uncalculated(path, workbook, pieces(part))
        with reader.archive.open(part_of[sheet.title]) as part:
            merges = merged_ranges(pieces(part))
        rows = _sheet_rows(path, sheet, options.decimal)
        if options.raw_cells:
            merges = []
        else:
            rows = _filled_down(_unescaped(rows), merges)
        table = Grid(path, options, sheet=sheet.title, merges=merges).table(rows)
    tall = [merge.lines for merge in merges if len(merge.lines) > 1]
    if among_rows := [lines[0] for lines in tall if table.lines[0] < lines[-1] <= table.lines[-1]]:
        table.notices.append(
            f"{path}: cells that are merged over several rows, first at row {min(among_rows)}, "
            "give their value to each of those rows."
        )
    return table
