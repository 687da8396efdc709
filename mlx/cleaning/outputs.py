"""The files that a review writes: all of them or none, and never over an input."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mlx._runtime.files import check_outputs, csv_text
from mlx.cleaning.changes import Changes
from mlx.cleaning.cleaned.item_table import check_item_format, items_file
from mlx.cleaning.cleaned.rewrite import check_format, label_file, rewritten
from mlx.cleaning.suspects.page import page_text
from mlx.cleaning.suspects.sheet import NEEDED_COLUMNS, PAGE_SUFFIXES, Cells, SuspectsSheet
from mlx.datasets.annotators.items import has_several_answers
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.table import FRAME
from mlx.errors import MlxError


def check_paths(
    loaded: Loaded,
    data: Path | None,
    suspects: Path | None,
    log: Path | None,
    inputs: Iterable[Path],
    force: bool,
) -> None:
    """Refuse, before any work, a name of the wrong kind or one that would destroy a file."""
    if data and loaded.table.format == FRAME:
        raise MlxError("A data frame has no format to keep. Save `cleaned()` with pandas.")
    if data and has_several_answers(loaded):
        check_item_format(data)
    elif data:
        check_format(loaded, data)
    if suspects and suspects.suffix.lower() not in (".csv", *PAGE_SUFFIXES):
        raise MlxError(f"{suspects} must end in .html for the page, or in .csv for a spreadsheet.")
    if log and log.suffix.lower() != ".csv":
        raise MlxError(f"Changes are written as CSV, so {log} must end in .csv.")
    beside = _files_beside(loaded, data) if data else {}
    check_outputs([data, suspects, log, *beside], inputs, force)


def _files_beside(loaded: Loaded, data: Path) -> dict[Path, bytes]:
    """Those that are not there already."""
    if has_several_answers(loaded):
        return {}
    return {
        path: content
        for path, content in label_file(loaded, data).items()
        if not (path.is_file() and path.read_bytes() == content)
    }


def data_files(loaded: Loaded, changes: Changes, path: Path) -> dict[Path, bytes]:
    """The edited copy, and what its format needs beside it."""
    if has_several_answers(loaded):
        return {path: items_file(loaded, changes, path)}
    content = rewritten(loaded, changes.keep, changes.Y, path, changes.known)
    return {path: content} | _files_beside(loaded, path)


def suspects_file(sheet: SuspectsSheet, path: Path) -> bytes:
    """The page or the CSV file, as the name says."""
    if path.suffix.lower() in PAGE_SUFFIXES:
        return page_text(sheet, path.stem).encode()
    return spreadsheet_file(sheet.lines(), list(next(sheet.lines(1), NEEDED_COLUMNS)))


def spreadsheet_file(lines: Iterable[Cells], columns: Sequence[str]) -> bytes:
    """Without the byte-order mark, Excel shows accented letters wrongly, and then saves them so."""
    text = csv_text(lines, columns)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
