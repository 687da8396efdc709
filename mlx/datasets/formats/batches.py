"""Reading a file some thousands of rows at a time, so that its size does not fill the memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mlx._runtime import limits
from mlx.datasets.formats.delimited import DelimitedStream
from mlx.datasets.formats.form import FileForm
from mlx.datasets.formats.registry import format_and_options, read_cells
from mlx.datasets.formats.table import Table
from mlx.datasets.options import Options

_START_BYTES = 1 << 20


class FileBatch(NamedTuple):
    """Some rows of a file, and the share of the file that has been read with them."""

    table: Table
    share_read: float


def read_in_batches(
    path: Path, options: Options, form: FileForm, n_rows: int | None
) -> Iterator[FileBatch]:
    """Raw tables of ``n_rows`` from a long delimited file. Any other file comes as one table."""
    stream = _stream(path, options, form) if n_rows else None
    if stream and n_rows:
        for table in stream.tables(n_rows):
            yield FileBatch(table, table.lines[-1] / stream.n_lines)
    else:
        yield FileBatch(read_cells(path, options, form), 1.0)


def _stream(path: Path, options: Options, form: FileForm) -> DelimitedStream | None:
    """None for a file that has to be read whole, which also says what is wrong with it."""
    try:
        if not (path.is_file() and _START_BYTES < path.stat().st_size <= limits.FILE_BYTES):
            return None
        with path.open("rb") as file:
            start = file.read(_START_BYTES).rpartition(b"\n")[0]
        # Packed files and those in UTF-16 have zeros.
        if not start.strip() or b"\0" in start:
            return None
        name, options = format_and_options(path, start, options, form)
        return DelimitedStream.of(path, start, options) if name == "CSV" else None
    except OSError:
        return None
