"""The rows of an ARFF file.

Blocks of plain rows are parsed in bulk. Any block in which the bulk path meets something
unusual is parsed again token by token, and only that path words errors.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx.datasets.formats.arff.syntax import BadLine, Token, strptime_format, tokens
from mlx.datasets.formats.matrices import check_dense_size, stack
from mlx.datasets.formats.table import Column
from mlx.datasets.formats.words import date_seconds, quoted
from mlx.errors import MlxError, listing, suggestion

_BLOCK_ROWS = 5_000
_NUMBER = re.compile(r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan)", re.I | re.ASCII)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.I)
# NumPy skips these around a number, but in ARFF they are ordinary characters.
_ODD_ASCII_BLANKS = "\x0b\x0c\x1c\x1d\x1e\x1f"
_ODD_BLANK = re.compile(r"[^\S \t\n]")
# What ? becomes for NumPy. A block that has this spelling itself is not parsed in bulk.
_MISSING = "+NaN"


def _sparse_row(value: str) -> re.Pattern[str]:
    entry = rf" *+[0-9]{{1,9}}+ ++(?:{value}) *+"
    return re.compile(rf"\{{(?:{entry}(?:,{entry})*+| *+)\}} *+")


_SPARSE_INTEGERS = _sparse_row("[1-9][0-9]{0,8}+|0")
_SPARSE_WORDS = _sparse_row(r"""[^\s,{}%'"]++""")


class _Cells(dict[str, float]):
    """The value of each distinct cell of one column, worked out once."""

    def __init__(self, value_of: Callable[[Token], float]) -> None:
        self.value_of = value_of

    def __missing__(self, cell: str) -> float:
        text = cell.replace(_MISSING, "?").strip(" \t")
        parts = tokens(text)
        if len(parts) != 1 or not parts[0].is_value or parts[0].end != len(text):
            raise BadLine
        self[cell] = self.value_of(parts[0])
        return self[cell]


class RowReader:
    """Turns the lines after @data into numbers and category codes."""

    def __init__(self, path: Path, columns: list[Column], date_patterns: dict[int, str]) -> None:
        self.path, self.columns, self.date_patterns = path, columns, date_patterns
        self.saw_weights = False
        self.codes: dict[int, dict[str, int]] = {}
        self._cells: dict[int, _Cells] = {}
        # Where the categories are 0, 1, 2... in order, a cell's number is its code.
        self._own_code_below = np.full(len(columns), np.inf)
        for index, column in enumerate(columns):
            if column.kind != "numeric":
                names = column.categories or ("",)
                self.codes[index] = {name: code for code, name in enumerate(names)}
                self._cells[index] = _Cells(partial(self._value, index))
                counts_up = names == tuple(map(str, range(len(names))))
                self._own_code_below[index] = len(names) if counts_up else 0

    def read(self, rows: list[str], numbers: list[int]) -> Matrix:
        """All rows as one matrix, which is sparse if at least half of the rows are."""
        sparse = 2 * sum(map(_is_sparse_row, rows)) >= len(rows)
        if not sparse:
            check_dense_size(self.path, len(rows), len(self.columns))
        blocks = []
        for start in range(0, len(rows), _BLOCK_ROWS):
            part = slice(start, start + _BLOCK_ROWS)
            block = self._in_bulk(rows[part])
            if block is None:
                block = self._one_by_one(rows[part], numbers[part], sparse)
            blocks.append(block)
        if len(blocks) == 1 and not is_sparse(blocks[0]):
            return blocks[0]
        return stack(blocks, sparse)

    def _in_bulk(self, rows: list[str]) -> Matrix | None:
        """None if the rows hold anything unusual."""
        text = "\n".join(rows)
        if any(blank in text for blank in _ODD_ASCII_BLANKS):
            return None
        if not text.isascii() and _ODD_BLANK.search(text):
            return None
        if "N" in text and _MISSING in text:
            return None
        with suppress(BadLine, ValueError):
            if _is_sparse_row(rows[0]):
                return self._sparse_block(rows, text)
            return self._dense_block(rows, text)
        return None

    def _dense_block(self, rows: list[str], text: str) -> Array | None:
        if "?" in text:
            rows = [row.replace("?", _MISSING) for row in rows]
        block = np.loadtxt(
            [row.rstrip(" \t").removesuffix(",") or "," for row in rows],
            delimiter="," if "," in rows[0] else None,
            comments=None,
            converters={index: cells.__getitem__ for index, cells in self._cells.items()},
            ndmin=2,
        )
        fits = block.shape == (len(rows), len(self.columns)) and not np.isinf(block).any()
        return block if fits else None

    def _sparse_block(self, rows: list[str], text: str) -> Matrix | None:
        text = text.replace("{", " ").replace("}", " ").replace(",", " ")
        counts = [row.count(",") + bool(row.strip("{} ")) for row in rows]
        if not any(counts):
            return None
        if all(map(_SPARSE_INTEGERS.fullmatch, rows)):
            entries = np.fromstring(text, dtype=np.int32, sep=" ")
            indices, cells = entries[::2].copy(), entries[1::2]
            data = cells.astype(float)
        elif all(map(_SPARSE_WORDS.fullmatch, rows)):
            words = text.split()
            indices, cells = np.array(words[::2], np.int32), np.array(words[1::2], object)
            data = np.full(len(cells), np.inf)
        else:
            return None
        starts = np.concatenate([[0], np.cumsum(counts)])
        rises = np.diff(indices, prepend=-1, append=len(self.columns)) > 0
        rises[starts] = True
        if not rises.all() or indices.max() >= len(self.columns):
            return None
        below = self._own_code_below[indices]
        if cells.dtype == object:
            numeric = np.isinf(below) & (cells != "?")
            if not all(map(_NUMBER.fullmatch, cells[numeric])):
                return None
            data[numeric] = cells[numeric].astype(float)
            data[cells == "?"] = np.nan
        # The cells whose number is not their code are looked up.
        rest = np.flatnonzero((data >= below) & np.isfinite(below))
        data[rest] = [
            self._cells[index][str(cell)]
            for index, cell in zip(indices[rest].tolist(), cells[rest].tolist(), strict=True)
        ]
        return None if np.isinf(data).any() else self._csr(data, indices, starts)

    def _csr(self, data: Array, indices: Array, starts: Array) -> Matrix:
        from scipy.sparse import csr_array

        shape = len(starts) - 1, len(self.columns)
        return csr_array((data, indices, starts.astype(np.int32)), shape=shape)

    def _one_by_one(self, rows: list[str], numbers: list[int], sparse: bool) -> Matrix:
        data: list[float] = []
        indices: list[int] = []
        starts = [0]
        for row, number in zip(rows, numbers, strict=True):
            try:
                cells, weighted = row_cells(row, self.columns)
                data.extend(self._value(index, token) for index, token in cells.items())
            except BadLine as error:
                raise MlxError(f"{self.path}, line {number}: {error}") from None
            self.saw_weights |= weighted
            indices.extend(cells)
            starts.append(len(indices))
        if sparse:
            return self._csr(np.array(data), np.array(indices, np.int32), np.array(starts))
        block = np.zeros((len(rows), len(self.columns)))
        block[np.repeat(np.arange(len(rows)), np.diff(starts)), indices] = data
        return block

    def _value(self, index: int, token: Token) -> float:
        if token.is_missing:
            return math.nan
        column, text = self.columns[index], token.text
        if column.kind == "numeric":
            return _number(column.name, text)
        if column.kind == "date":
            pattern = self.date_patterns[index]
            try:
                return date_seconds(datetime.strptime(text, strptime_format(pattern)))
            except (ValueError, OverflowError, re.error):
                raise BadLine(
                    f"{quoted(text)} in attribute {quoted(column.name)} is not a date "
                    f"of the form {pattern}."
                ) from None
        codes = self.codes[index]
        if column.kind == "string":
            return codes.setdefault(text, len(codes))
        if text not in codes:
            raise BadLine(
                f"{quoted(text)} is not a declared value of attribute {quoted(column.name)} "
                f"({listing(codes)}).{suggestion(text, codes) or ' Correct it or declare it.'}"
            )
        return codes[text]


def _number(name: str, text: str) -> float:
    if _NUMBER.fullmatch(text) and not math.isinf(number := float(text)):
        return number
    fault = "infinite" if _NUMBER.fullmatch(text) or _INFINITY.fullmatch(text) else "not a number"
    raise BadLine(
        f"{quoted(text)} in the numeric attribute {quoted(name)} is {fault}. "
        "Write ? for a missing value."
    )


def _is_sparse_row(row: str) -> bool:
    return row.lstrip(" \t").startswith("{")


def row_cells(row: str, columns: list[Column]) -> tuple[dict[int, Token], bool]:
    """The token of each attribute that a row gives, and whether the row has a weight."""
    parts = tokens(row)
    if parts[-1].kind == ",":
        parts.pop()
    weighted = len(parts) > 3 and parts[-3].kind == "{" and parts[-1].kind == "}"
    if weighted:
        if not _NUMBER.fullmatch(parts[-2].text):
            raise BadLine(f"the row's weight {quoted(parts[-2].text)} is not a number.")
        del parts[-3:]
    if parts and parts[0].kind == "{":
        return _sparse_cells(parts, columns), weighted
    return _dense_cells(parts, columns), weighted


def _dense_cells(parts: list[Token], columns: list[Column]) -> dict[int, Token]:
    values: list[Token] = []
    previous = ","
    for token in parts:
        if token.is_value:
            values.append(token)
        elif token.kind != ",":
            raise BadLine(f"stray {token.text!r}. Put a value that holds a brace in quotes.")
        elif previous == "," and len(values) < len(columns):
            name = quoted(columns[len(values)].name)
            raise BadLine(f"attribute {name} is empty. Write ? for a missing value.")
        previous = token.kind
    if len(values) != len(columns):
        advice = (
            "Put values that hold blanks or commas in quotes."
            if len(values) > len(columns)
            else "Write ? for a missing value."
        )
        raise BadLine(
            f"found {len(values)} values, but {len(columns)} attributes are declared. {advice}"
        )
    return dict(enumerate(values))


def _sparse_cells(parts: list[Token], columns: list[Column]) -> dict[int, Token]:
    while parts[-1].kind == ",":
        parts.pop()
    if parts[-1].kind != "}" or any(token.kind in ("{", "}") for token in parts[1:-1]):
        raise BadLine("a sparse row must be one pair of braces, as in {0 1, 4 2.5}.")
    cells: dict[int, Token] = {}
    index: int | None = None
    last, previous = -1, ","
    for token in parts[1:]:
        if index is not None:
            if not token.is_value:
                name = quoted(columns[index].name)
                raise BadLine(f"index {index} (attribute {name}) has no value after it.")
            cells[index], index = token, None
        elif token.is_value:
            if not re.fullmatch("[0-9]{1,18}", token.text) or int(token.text) >= len(columns):
                raise BadLine(
                    f"{quoted(token.text)} is not an attribute index from 0 to {len(columns) - 1}."
                )
            index = int(token.text)
            if index <= last:
                raise BadLine(f"index {index} comes after {last}. Sparse indices must rise.")
            last = index
        elif token.kind == previous == ",":
            raise BadLine("a sparse row has an empty entry. Remove the extra comma.")
        previous = token.kind
    return cells
