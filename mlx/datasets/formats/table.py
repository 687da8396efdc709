"""A file's columns, before anything has said which are labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.hierarchy import Parents
from mlx._runtime import limits
from mlx._runtime.files import unguard_cell
from mlx._runtime.text import Text
from mlx.datasets.formats.matrices import canonical, dense_column
from mlx.datasets.formats.storage import data_text, read_bytes, unpacked_name
from mlx.datasets.formats.words import (
    as_indices,
    code_words,
    date_text,
    number_text,
    plain_number,
    quoted,
    quoted_name,
    recode,
)
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, option, suggestion

# The new text of cells: by row, then by column.
NewCells: TypeAlias = dict[int, dict[int, str]]

FRAME = "data frame"  # the ``format`` of a table that comes from no file
_LONGEST_NAME = 40  # beyond which the name of a column looks like text


class Column(NamedTuple):
    """A nominal column declares its categories; a string column has those that occur.

    A raw column is as yet only its cells, to which the schema gives a type and values.
    ``doubt`` is the message to give if the column is used as a feature with no word on its type.
    ``decimal``, ``unit`` and ``date_format`` say how a spreadsheet wrote its numbers or dates.
    """

    name: str
    kind: Literal["numeric", "date", "nominal", "string", "raw"] = "numeric"
    categories: tuple[str, ...] | None = None
    doubt: str | None = None
    decimal: str = ""
    unit: str = ""
    date_format: str = ""

    @property
    def measure(self) -> str:
        """Its ``unit``, or "date". New rows must be in the same."""
        return "date" if self.kind == "date" else self.unit


class Layout(NamedTuple):
    """Where a spreadsheet keeps its table: each column's place, and each row's last line.

    ``subheader`` has the cells of the last row of a header of several rows.
    """

    places: list[int]
    last_lines: Array
    separator: str = ""
    sheet: str = ""
    has_header: bool = True
    subheader: tuple[str, ...] = ()
    guessed_header: int = 0  # the line that was taken for the only row of names, unasked


class Roles(NamedTuple):
    """The columns to predict, in the file's order, and what said so.

    ``named`` has them in the user's order, if the user listed them.
    """

    kind: Literal["labels", "tags", "class"]
    columns: list[int]
    source: str
    xml: Path | None = None
    doubts: tuple[str, ...] = ()
    named: tuple[str, ...] = ()


@dataclass(eq=False)
class Table:
    """Every column of a file.

    ``values`` holds numbers, seconds since 1970 and category codes, with NaN for missing.
    ``lines`` says where each row starts, from 1, and ``unit`` what a message calls that number.
    """

    path: Path
    columns: list[Column]
    values: Matrix
    lines: Array
    unit: str = "line"
    relation: str = ""  # ARFF's @relation
    cells: Sequence[Array] | None = None  # each column's own text, if the format declares no types
    n_train: int | None = None
    notices: list[str] = field(default_factory=list)
    parts: tuple["Table", ...] = ()  # the training and the test file, if it was joined from two
    row_names: int | None = None  # the unnamed first column that pandas and R write
    layout: Layout | None = None
    format: str | None = None  # None for generated data

    # What some formats say themselves, without an option.
    own_roles: Roles | None = None
    own_text: tuple[str, ...] = ()
    n_labels: int = 0  # how many numbered labels there are
    ignored: tuple[int, ...] = ()  # columns that are no features
    parents: Parents = field(default_factory=dict)
    groups: dict[str, list[int]] = field(default_factory=dict)  # one name for several columns
    other_labels: tuple[str, ...] = ()  # variables like the labels, of which no option chose
    # By column: the names of its numbers, and the class that stands for none.
    label_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unlabelled: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    @cached_property
    def _by_column(self) -> Matrix:
        return self.values.tocsc()

    @property
    def name(self) -> str:
        return "data" if self.format == FRAME else unpacked_name(self.path).stem

    @property
    def files(self) -> tuple["Table", ...]:
        """The table of each file that it was read from."""
        return self.parts or (self,)

    @property
    def header_hint(self) -> str:
        """Advice to add to a message, if the column names look like a row of data."""
        odd = (
            name
            for name in self.positions
            if len(name) > _LONGEST_NAME or re.fullmatch(r"[\d.,]+", name)
        )
        if not (self.layout and (name := next(odd, None))):
            return ""
        return (
            f" If {quoted(name)} is data and the file has no header, set "
            f"{option('header_row', 0)}; the columns are then column1, column2 and so on."
        )

    def reread(self, options: Options) -> Text:
        """The file's text, from which an edited copy is made."""
        return data_text(self.path, read_bytes(self.path), options)

    def line_name(self, row: int) -> str:
        """Such as "line 5"."""
        return f"{self.unit} {self.lines[row]}"

    def where(self, row: int) -> str:
        """The file and the line of a row, with which a message starts."""
        if self.parts and row >= len(self.parts[0]):
            return self.parts[1].where(row - len(self.parts[0]))
        return f"{self.path}, {self.line_name(row)}"

    def names(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.columns[index].name for index in indices)

    def quoted_name(self, index: int) -> str:
        """A column's name for a message."""
        return quoted_name(self.columns[index].name)

    def position(self, name: str) -> int | None:
        """The column of this name, in whichever way its accents are encoded."""
        if name not in self.positions and len(self.groups.get(name, ())) == 1:
            return self.groups[name][0]
        spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
        return next((self.positions[s] for s in spellings if s in self.positions), None)

    def position_in_any_case(self, name: str) -> int | None:
        """The column of this name, or else the only one that differs from it in case alone.

        The name may have the apostrophe that keeps it from acting as a formula.
        """
        headings = [unguard_cell(column.name) for column in self.columns]
        if name in headings:
            return headings.index(name)
        alike = [index for index, heading in enumerate(headings) if heading.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, asked_by: str) -> int:
        """As ``position``, but a column that is not there is an error."""
        index = self.position(name)
        if index is None and name in self.groups:
            raise MlxError(
                f"{self.path}: {asked_by} takes one column, but {name!r} stands for several. "
                f"Name one of {listing(map(self.quoted_name, self.groups[name]))}."
            )
        if index is None:
            hint = suggestion(name, [*self.positions, *self.groups])
            hint = hint or f" It has {listing(self.positions)}."
            hint += self.header_hint
            raise MlxError(f"{self.path} has no column {name!r}, which {asked_by} names.{hint}")
        return index

    def find_all(self, names: Iterable[str], asked_by: str) -> list[int]:
        """The columns of these names, of which each may be that of a group."""
        return [n for name in names for n in self.groups.get(name) or [self.find(name, asked_by)]]

    def vector(self, index: int) -> Array:
        """One column of ``values``, dense."""
        return dense_column(self._by_column if is_sparse(self.values) else self.values, index)

    def coded(self, index: int) -> tuple[tuple[str, ...], Array]:
        """A column of any type as categories and their codes, NaN where missing."""
        column, vector = self.columns[index], self.vector(index)
        if column.categories is not None:
            return column.categories, vector
        known = ~np.isnan(vector)
        codes = np.full(len(self), np.nan)
        if self.cells is None:
            numbers, codes[known] = np.unique(vector[known], return_inverse=True)
            spell = date_text if column.kind == "date" else number_text
            return tuple(map(spell, numbers.tolist())), codes
        # The text tells apart what a float cannot: 007 from 7, and 345.1 from 345.10.
        numbers, texts = vector[known], self.cells[index][known].tolist()
        if not (numbers % 1).any():
            texts = list(map(_as_whole_number, texts, np.abs(numbers).tolist()))
        elif self.parts:  # Another program may have saved the test file, with 3 for 3.0.
            trained = set(texts[: known[: len(self.parts[0])].sum()])
            spelling = {text.removesuffix(".0"): text for text in trained}
            texts = [t if t in trained else spelling.get(t.removesuffix(".0"), t) for t in texts]
        names = [name for _, name in sorted(set(zip(numbers, texts, strict=True)))]
        code_of = {name: code for code, name in enumerate(names)}
        codes[known] = [code_of[text] for text in texts]
        return tuple(names), codes

    def words(self, index: int) -> tuple[tuple[str, ...], Array]:
        """Like ``coded``, but a spreadsheet's cells are taken as written, and NA is a word."""
        if self.cells is None or self.columns[index].categories is not None:
            return self.coded(index)
        return code_words(self.cells[index].tolist())

    def text(self, index: int) -> Array:
        """A column as an object array of text, empty where missing."""
        if self.cells is not None and self.columns[index].kind == "raw":
            return np.where(self.cells[index] == "?", "", self.cells[index].astype(object))
        if self.cells is not None:
            return np.where(np.isnan(self.vector(index)), "", self.cells[index].astype(object))
        names, codes = self.coded(index)
        return np.array([*names, ""], dtype=object)[as_indices(codes)]

    def take(self, rows: Array) -> "Table":
        """The table as if its file had only these rows, which must rise."""
        border = len(self.parts[0]) if self.parts else self.n_train or 0
        n_train = int((rows < border).sum())
        rows_by_part = rows[:n_train], rows[n_train:] - border
        table = replace(
            self,
            values=self.values[rows],
            lines=self.lines[rows],
            cells=self.cells and [cells[rows] for cells in self.cells],
            n_train=self.n_train and n_train,
            parts=tuple(map(Table.take, self.parts, rows_by_part)),
            layout=self.layout and self.layout._replace(last_lines=self.layout.last_lines[rows]),
        )
        return table.with_sorted_strings()

    def with_sorted_strings(self) -> "Table":
        """Give each string column the categories that occur, in an order that no row decides."""
        columns, changes = list(self.columns), []
        for index, column in enumerate(columns):
            if column.kind == "string":
                old_names, codes = column.categories or (), self.vector(index)
                names = sorted(old_names[int(code)] for code in np.unique(codes[~np.isnan(codes)]))
                columns[index] = column._replace(categories=tuple(names))
                changes.append((index, recode(codes, old_names, names)))
        if not changes:
            return self
        return replace(self, columns=columns, values=self.select(range(len(columns)), changes))

    def select(self, indices: Sequence[int], changes: Iterable[tuple[int, Array]] = ()) -> Matrix:
        """A copy of these columns. Each of ``changes`` is a place among them, and its new values.

        The changes are taken one at a time, so that wide sparse data never becomes dense.
        """
        if not is_sparse(self.values):
            columns = np.asarray(indices, dtype=np.intp)
            if np.array_equal(columns, np.arange(self.values.shape[1])):
                chosen = self.values.copy()
            elif self.values.flags.f_contiguous:  # `take` would first copy all of it
                chosen = self.values[:, columns].copy()
            else:
                chosen = self.values.take(columns, axis=1)
            for place, vector in changes:
                chosen[:, place] = vector
            return chosen
        chosen = self.values[:, np.asarray(indices, dtype=np.int32)]
        rows, places, data = [], [], []
        is_changed = np.zeros(len(indices), dtype=bool)
        for place, vector in changes:
            is_changed[place] = True
            rows.append(np.flatnonzero(vector))
            places.append(np.full(len(rows[-1]), place))
            data.append(vector[rows[-1]])
        if data:
            chosen.data[is_changed[chosen.indices]] = 0
            entries = np.concatenate(data), (np.concatenate(rows), np.concatenate(places))
            chosen = chosen + type(chosen)(entries, shape=chosen.shape)
        return canonical(chosen)


def check_magnitude(table: Table, X: Matrix, columns: Sequence[int]) -> None:
    """Refuse a feature that is too large to compute with. ``X`` holds these ``columns``."""
    stored = X.data if is_sparse(X) else X
    ends = (extreme.reduce(stored, axis=None, initial=0) for extreme in (np.fmax, np.fmin))
    if max(map(abs, ends)) > limits.MAGNITUDE:
        rows, places = (abs(X) > limits.MAGNITUDE).nonzero()
        row, place = int(rows[0]), int(places[0])
        raise MlxError(
            f"{table.where(row)}: {X[row, place]:g} in the column "
            f"{table.quoted_name(columns[place])} is beyond the limit of "
            f"{limits.MAGNITUDE:g}. If it stands for a missing value, mark it as missing; "
            "otherwise rescale the column."
        )


def _as_whole_number(text: str, size: float) -> str:
    """As ``plain_number``, unless the zeros are thousands, as those of 1,000 may be."""
    plain = plain_number(text)
    return plain if plain == text or abs(float(plain)) == size else text
