"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mlx.datasets.formats.cells.grid import SAMPLE_ROWS, Grid, Row
from mlx.datasets.formats.cells.values import cell_text
from mlx.datasets.formats.excel.references import LAST_ROW
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.storage import too_large
from mlx.datasets.formats.table import Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, suggestion
from mlx.runtime import limits

_HEAD_BYTES = 1 << 20  # in which a part would declare its entities
_PIECE_BYTES, _OVERLAP_BYTES = 1 << 22, 10_000
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"')
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@contextmanager
def opened(path: Path, content: bytes, **settings: bool) -> Iterator[Any]:
    """The workbook. Whatever goes wrong in openpyxl while it is in use becomes one message."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            _check_archive(path, content)
            yield openpyxl.load_workbook(io.BytesIO(content), **settings)
    except (MlxError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises nearly any type on a damaged file.
        raise MlxError(
            f"{path} is damaged, or is not an .xlsx workbook ({error}). "
            "Save it again as .xlsx or CSV."
        ) from error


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
                "Choose one with `sheet` (--sheet)."
            )
        return (tables or shown)[0]
    by_name = {str(n): sheet for n, sheet in enumerate(sheets.values(), 1)} | sheets
    if str(choice) not in by_name:
        hint = suggestion(str(choice), sheets) or f" It has {listing(sheets)}."
        raise MlxError(f"{path} has no sheet {choice!r}.{hint}")
    return by_name[str(choice)]


def _merged_rows(path: Path, content: bytes, title: str) -> dict[int, str]:
    """The ranges that merge several rows, by their last row.

    A formula that a script wrote is refused, since it has no value yet and would pass for a blank.
    """
    reader, part_of = sheet_parts(content)
    with reader.archive.open(part_of[title]) as file:
        tail, merged = b"", dict[int, str]()
        while piece := file.read(_PIECE_BYTES):
            if b"<f" in piece and (formula := _UNCOMPUTED.search(tail + piece)):
                raise MlxError(
                    f"{path}: the formula in {formula[1].decode()} has never been calculated. "
                    "Open the workbook in a spreadsheet program and save it."
                )
            for cells, first, last in _MERGED.findall(tail + piece):
                if first != last:
                    merged[int(last)] = cells.decode()
            tail = piece[-_OVERLAP_BYTES:]
    return merged


def read_excel(path: Path, content: bytes, options: Options) -> Table:
    """Every column of one sheet."""
    if options.decimal is None and "," in options.remembered("decimals", {}).values():
        options = replace(options, decimal=",")  # so that a true 3.125 does not pass for 3125
    with opened(path, content, read_only=True, data_only=True) as book:
        sheet = _choose_sheet(path, book, options.sheet)
        merged = _merged_rows(path, content, sheet.title)
        rows = _sheet_rows(path, sheet, options.decimal)
        table = Grid(path, options, sheet=sheet.title).table(rows)
    if among_rows := [
        cells for last, cells in merged.items() if table.lines[0] < last <= table.lines[-1]
    ]:
        table.notices.append(
            f"{path}: merged cells hold their value in their first row only, and are blank in the "
            f"others: {listing(among_rows)}. If it is meant for each row, unmerge and fill them."
        )
    return table
