"""Tables that come beside the data: scores, a rival's predictions, published figures, decisions."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.files import unguard_cell
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import FilePath, Options
from mlx.errors import MlxError, listing, suggestion

if TYPE_CHECKING:
    import pandas as pd

_NUMBER_WORDS = {"true": "1", "false": "0"}


class SideTable:
    """A table of any format, whose columns go by their names in any case.

    A *line* is a position among its rows, from 0.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.path = table.path
        self.names = [unguard_cell(column.name) for column in table.columns]
        self.rows = np.arange(len(table))
        self._alike: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self._alike.setdefault(name.lower(), []).append(index)

    @classmethod
    def read(cls, source: "FilePath | pd.DataFrame", options: Options | None = None) -> Self:
        """From a file or a data frame."""
        options = options or Options()
        if isinstance(source, str | os.PathLike):
            return cls(read_table(Path(source), options))
        from mlx.datasets.formats.cells.values import read_frame

        return cls(read_frame(source, options))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, lines: Array) -> Self:
        """Only these lines. Messages still name their places in the file."""
        part = copy.copy(self)
        part.rows = self.rows[lines]
        return part

    def where(self, line: int) -> str:
        """The file and the place in it, with which a message starts."""
        return self.table.where(int(self.rows[line]))

    def error(self, line: int, message: str) -> MlxError:
        return MlxError(f"{self.where(line)}: {message}")

    def position(self, name: str) -> int | None:
        """The column of exactly this name, or else the one that differs from it in case alone."""
        alike = self._alike.get(name.lower(), [])
        exact = [index for index in alike if self.names[index] == name]
        if not exact:
            self.refuse_twins([name])
        return next(iter(exact or alike), None)

    def has(self, name: str) -> bool:
        return self.position(name) is not None

    def refuse_twins(self, names: Iterable[str]) -> None:
        """Refuse two columns that could both be meant by one of these names."""
        for name in names:
            alike = [quoted(self.names[index]) for index in self._alike.get(name.lower(), [])]
            if len(alike) > 1:
                raise MlxError(
                    f"{self.path} has the columns {listing(alike)}, and it is unclear which "
                    "counts. Delete or rename all but one."
                )

    def words(self, name: str) -> Array:
        """A column's cells as text, empty where blank."""
        index = self._find(name)
        cells = self.table.cells[index] if self.table.cells else self.table.text(index)
        return np.array([unguard_cell(cell) for cell in cells[self.rows].tolist()], dtype=object)

    def numbers(self, name: str, blank: float | None = None) -> Array:
        """A column's numbers. A blank cell is refused, unless ``blank`` gives its value."""
        index = self._find(name)
        column = self.table.columns[index]
        if column.kind == "numeric" and not column.unit:
            values = self.table.vector(index)[self.rows]
            if not np.isnan(values).any():
                return values
        values = np.empty(len(self))
        for line, cell in enumerate(self.words(name)):
            number = _number(cell) if cell else blank
            if number is None:
                raise self.error(line, f"{name} must be a number; got {quoted(cell)}.")
            values[line] = number
        return values

    def _find(self, name: str) -> int:
        index = self.position(name)
        if index is None:
            hint = suggestion(name, self.names) or f" It has {listing(self.names)}."
            raise MlxError(f"{self.path} has no column {name!r}.{hint}")
        return index


def _number(cell: str) -> float | None:
    try:
        number = float(_NUMBER_WORDS.get(cell.lower(), cell).replace(",", "."))
    except ValueError:
        return None
    return None if np.isnan(number) else number
