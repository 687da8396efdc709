"""Writing a long table as CSV, a batch of rows at a time, with the cells of ``csv_text``."""

import codecs
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlx._runtime.files import csv_text, guard_cell, open_output

_Column: TypeAlias = NDArray[Any]

_SPOOLED_BYTES = 1 << 23
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_TINY = 1e-5  # Below this a number has an exponent, so that its digits are not lost.
# The characters of 0.000 to 9.999, and of 000 to 999, each padded to a machine word.
_UNITS = np.array([f"{number / 1000:.3f}" for number in range(10_000)], "S8").view(np.uint64)
_TRIPLES = np.array([f"{number:03}" for number in range(1000)], "S4").view(np.uint32)


def write_batches(path: Path, batches: Iterable[Mapping[str, _Column]]) -> None:
    """Write the batches under the first one's column names. The file is whole or not there.

    It starts with a byte-order mark unless it is plain ASCII, since Excel shows accents wrongly
    without one. Only the last batch can tell which, so the rows wait in a temporary file.
    """
    is_ascii = True
    with open_output(path) as output, SpooledTemporaryFile(_SPOOLED_BYTES) as waiting:
        for number, batch in enumerate(batches):
            header = b"" if number else csv_text([], list(batch)).encode()
            content = header + _lines(list(batch.values()))
            is_ascii &= content.isascii()
            waiting.write(content)
        if not is_ascii:
            output.write(codecs.BOM_UTF8)
        waiting.seek(0)
        shutil.copyfileobj(waiting, output)


def _lines(columns: list[_Column]) -> bytes:
    return b"\n".join(map(b",".join, zip(*_pieces(columns), strict=True))) + b"\n"


def _pieces(columns: list[_Column]) -> Iterator[list[bytes]]:
    """Each row's text for one column of words, or for a run of columns of numbers."""
    for kind, run in groupby(columns, key=lambda column: column.dtype.kind):
        if kind == "f":
            yield _joined(_float_cells(np.column_stack(list(run)).astype(float, copy=False)))
        elif kind == "i":
            yield _joined(_integer_cells(np.column_stack(list(run))))
        else:
            yield from (list(map(_text_cell, column.tolist())) for column in run)


def _text_cell(text: str) -> bytes:
    text = guard_cell(text)
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def _integer_cells(numbers: _Column) -> _Column:
    if numbers.min() >= 0 and numbers.max() < 10:
        return (numbers + ord("0")).astype(np.uint8).view("S1")
    return numbers.astype("S")


def _float_cells(numbers: _Column) -> _Column:
    """The numbers as bytes, padded anywhere with zero bytes. Most are put together from tables."""
    sizes = np.abs(numbers)
    is_usual = ((sizes >= _TINY) & (sizes < 9.999)) | (sizes == 0)
    billionths = np.rint(np.where(is_usual, sizes, 0) * 1e9).astype(np.int64)
    thousandths, rest = np.divmod(billionths, 1_000_000)
    parts = np.empty(numbers.shape, [("sign", "u1"), ("a", "u8"), ("b", "u4"), ("c", "u4")])
    parts["sign"] = np.signbit(numbers) * np.uint8(ord("-"))
    parts["a"] = _UNITS[thousandths]
    parts["b"] = _TRIPLES[rest // 1000]
    parts["c"] = _TRIPLES[rest % 1000]
    cells = parts.view(f"S{parts.itemsize}")
    others = np.array(list(map(_unusual_cell, numbers[~is_usual].tolist())), "S")
    cells = cells.astype(np.promote_types(cells.dtype, others.dtype), copy=False)
    cells[~is_usual] = others
    return cells


def _unusual_cell(number: float) -> str:
    if number != number:  # NaN
        return ""
    return f"{number:.6e}" if abs(number) < _TINY else f"{number:.9f}"


def _joined(cells: _Column) -> list[bytes]:
    """Each row of a matrix of padded cells, with commas between them."""
    ended = np.empty(cells.shape, [("cell", cells.dtype), ("end", "S1")])
    ended["cell"] = cells
    ended["end"] = b","
    ended["end"][:, -1] = b"\n"
    return ended.tobytes().translate(None, b"\0").split(b"\n")[:-1]
