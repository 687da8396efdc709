"""From columns of Python or NumPy values to a table: data frames, Parquet and JSON share this."""

import json
import math
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.preprocessing.frames import FrameColumn, frame_columns
from mlx.datasets.formats.cells.infer import infer_types
from mlx.datasets.formats.cells.names import name_columns, unsettled_repeat
from mlx.datasets.formats.cells.types import TEXT, CellsOnDemand, ColumnTyper, Typed
from mlx.datasets.formats.matrices import check_columns, check_dense_size
from mlx.datasets.formats.table import FRAME, Column, Table
from mlx.datasets.formats.words import code_words, number_text, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, option

_LONGEST_CODE = 16  # in characters
# An array of numbers, a list with None for missing, or a data frame's column.
Values: TypeAlias = Array | list[Any] | FrameColumn


class SpeltNumber(float):
    """A JSON number with its ``text``, since the code 345.10 is not the code 345.1."""

    __slots__ = ("text",)
    text: str


def parse_float(text: str) -> float:
    """A JSON number. It is a ``SpeltNumber`` only if need be, as those take more memory."""
    number = float(text)
    # Long fractions are measurements. Embeddings hold millions, and spelling them is slow.
    is_measurement = len(text) > _LONGEST_CODE and -1 < number < 1
    if is_measurement or number_text(number) == text:
        return number
    number = SpeltNumber(text)
    number.text = text
    return number


def json_text(value: object, ensure_ascii: bool = False) -> str:
    """A value as JSON, in which a number or a list of them keeps its spelling."""
    if isinstance(value, SpeltNumber):
        return value.text
    if isinstance(value, list) and SpeltNumber in map(type, value):
        return f"[{', '.join(json_text(item, ensure_ascii) for item in value)}]"
    return json.dumps(value, ensure_ascii=ensure_ascii, default=_plain)


def cell_text(value: object, decimal: str | None = None) -> str:
    """A value as a CSV file would hold it. Lists and objects become JSON."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        text = value.text if isinstance(value, SpeltNumber) else number_text(float(value))
        return text.replace(".", decimal or ".")
    if isinstance(value, datetime) and value.time() == time() and not value.utcoffset():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple | set | frozenset | dict | np.ndarray):
        return json_text(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else cell_text(value)


def value_like(text: str, others: Sequence[Any]) -> Any:
    """The reverse of ``cell_text``, for a label's cell in a column that holds ``others``."""
    example = next((value for value in others if value is not None), None)
    if isinstance(example, str) or not text:
        return text or ("" if isinstance(example, str) else None)
    if isinstance(example, bool):
        return text.lower() in ("true", "1")
    try:
        return json.loads(text, parse_float=parse_float)
    except ValueError:
        return text


def not_a_column(table: Table, name: str) -> MlxError:
    """The error for relabelling one place of a list that was spread over columns."""
    return MlxError(
        f"{table.path}: cannot relabel {quoted(name)}, which is a part of a list. Name the whole "
        f"list with {option('tags')}."
    )


def _are_numbers(values: list[Any]) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    return bool not in kinds and all(
        issubclass(k, int | float | Decimal | np.number) for k in kinds
    )


class _ValuesTyper(ColumnTyper):
    """Spells its values only when their text is asked for, since that takes far the most time."""

    def __init__(
        self, name: str, values: Values, where: Callable[[int], str], decimal: str | None
    ) -> None:
        self.name, self.where, self._values, self._decimal = name, where, values, decimal
        if isinstance(values, FrameColumn) and values.array is not None:
            self._values = values.array

    @cached_property
    def _coded(self) -> tuple[list[Any], Array]:
        """Values, and each row's place among them, or -1 if it is missing."""
        if isinstance(self._values, FrameColumn):
            return self._values.coded
        return list(self._values), np.arange(len(self._values))

    @cached_property
    def _texts(self) -> list[str]:
        """The text of each coded value, and last that of a missing cell."""
        values = self._coded[0]
        decimal = None if _are_numbers(values) else self._decimal
        texts = (cell_text(value, decimal).encode(errors="replace").decode() for value in values)
        return [*(text.strip() for text in texts), ""]

    @cached_property
    def cells(self) -> Array:  # type: ignore[override]
        if isinstance(self._values, np.ndarray):
            return np.where(np.isnan(self._values), "", self._values.astype(TEXT))
        return np.array(self._texts, dtype=TEXT)[self._coded[1]]

    def quantities(self, decimal: str | None) -> Typed | None:
        # True fractions among the text were spelt here, so their decimal mark is known.
        if any(isinstance(value, float) and "." in cell_text(value) for value in self._coded[0]):
            decimal = self._decimal or "."
        return super().quantities(decimal)

    def as_words(self, doubt: str | None = None, notice: str = "") -> Typed:
        if not isinstance(self._values, FrameColumn):
            return super().as_words(doubt, notice)
        codes = self._coded[1]
        occurs = np.zeros(len(self._texts), bool)
        occurs[codes] = True
        texts = [text if used else "" for text, used in zip(self._texts, occurs, strict=True)]
        names, word_codes = code_words(texts)
        return Typed(Column(self.name, "string", names, doubt), word_codes[codes], notice=notice)

    def as_numbers(self) -> Typed | None:
        """None unless the values are true numbers or dates, and not text that looks like them."""
        values = self._values
        if isinstance(values, np.ndarray):
            return Typed(Column(self.name), values.astype(float, copy=False))
        if isinstance(values, FrameColumn) and (values.is_numeric or values.is_date):
            numbers = values.numbers()
            is_date = values.is_date and not np.isnan(numbers).all()
            return Typed(Column(self.name, "date" if is_date else "numeric"), numbers)
        if not _are_numbers(self._coded[0]):
            return None
        # By way of the text, an integer that is too long for a float becomes infinite.
        return Typed(Column(self.name), np.where(self.cells == "", "nan", self.cells).astype(float))


def _as_matrix(values: Values, was_spread: bool) -> Array | None:
    """Lists of floats of one length, such as embeddings. Lists of 0 and 1 may be labels."""
    if isinstance(values, np.ndarray):
        return None
    if isinstance(values, FrameColumn) and (values.is_numeric or values.is_date):
        return None
    cells, codes = values.coded if isinstance(values, FrameColumn) else (values, None)
    if not isinstance(next((cell for cell in cells if cell is not None), None), list | np.ndarray):
        return None
    try:
        vectors = np.array([cell for cell in cells if cell is not None])
    except ValueError:  # They differ in length.
        return None
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "if":
        return None
    if not was_spread and (vectors.dtype.kind == "i" or np.isin(vectors, (0, 1)).all()):
        return None
    matrix = np.full((len(cells) + 1, vectors.shape[1]), np.nan)
    matrix[:-1][[cell is not None for cell in cells]] = vectors
    return matrix[:-1] if codes is None else matrix[codes]


def _spread(
    table: Table, names: list[str], columns: Sequence[Values], options: Options
) -> list[tuple[str, Values]]:
    """A column for each place of a list of floats, unless an option names the list itself."""
    spread: list[tuple[str, Values]] = []
    named = options.named_columns
    for name, values in zip(names, columns, strict=True):
        was_spread = f"{name}.0" in options.expected_columns
        if name in named or (matrix := _as_matrix(values, was_spread)) is None:
            spread.append((name, values))
        else:
            spread += [(f"{name}.{place}", vector) for place, vector in enumerate(matrix.T)]
    check_columns(table.path, len(spread))
    check_dense_size(table.path, len(table), len(spread))
    return spread


def table_of_values(
    table: Table,
    names: list[str],
    columns: Sequence[Values],
    options: Options,
    categorical: Collection[str] = (),
) -> Table:
    """Fill an empty table. Numbers, dates and categories keep their type, and text is raw."""
    if not len(table) or not names:
        raise MlxError(f"{table.path} has no {'columns' if len(table) else 'rows'}.")
    spread = _spread(table, names, columns, options)
    names = [name for name, _ in spread]
    named = name_columns([(name,) for name in names])
    if not options.unlabelled and (fault := unsettled_repeat(named, options)):
        raise MlxError(f"{table.path}: {fault}")
    names, table.groups = named.names, named.groups
    words = options.word_columns
    typers, typed_columns = [], []
    for name, (_, values) in zip(names, spread, strict=True):
        typer = _ValuesTyper(name, values, table.where, None if name in words else options.decimal)
        typers.append(typer)
        typed = typer.as_words() if name in categorical else typer.as_numbers()
        typed_columns.append(typed or Typed(Column(name, "raw"), np.full(len(table), np.nan)))
    table.columns = [typed.column for typed in typed_columns]
    table.cells = CellsOnDemand(typers)
    table.values = np.array([typed.values for typed in typed_columns]).T
    return table


def empty_table(path: Path, lines: Array, n_columns: int, unit: str = "row") -> Table:
    """A table with rows but as yet no columns, if one of this size is within the limits."""
    check_columns(path, n_columns)
    check_dense_size(path, len(lines), n_columns)
    return Table(path, [], np.empty((len(lines), 0)), lines, unit)


def frame_cells(frame: Any, options: Options) -> Table:
    """Every column of a data frame, an Arrow table or a Hugging Face dataset, but no index."""
    import pandas as pd

    if hasattr(type(frame), "with_format") and not isinstance(frame, dict):
        frame = frame.with_format("arrow")[:]
    if type(frame).__module__.startswith("pyarrow") and hasattr(frame, "column_names"):
        from mlx.datasets.formats.parquet import table_of_arrow

        table = table_of_arrow(frame, Path(f"The {FRAME}"), options)
        table.format = FRAME
        return table
    frame = frame.to_pandas() if hasattr(type(frame), "to_pandas") else frame
    if not isinstance(frame, pd.DataFrame):
        raise MlxError(
            f"The data must be a path, a name or a data frame, not {type(frame).__name__}."
        )
    table = empty_table(Path(f"The {FRAME}"), np.arange(1, len(frame) + 1), frame.shape[1])
    columns = frame_columns(frame)
    names = [str(column.name).strip() for column in columns]
    categorical = {str(column.name).strip() for column in columns if column.is_categorical}
    table.format = FRAME
    return table_of_values(table, names, columns, options, categorical)


def read_frame(frame: Any, options: Options) -> Table:
    """The same, with each raw column given the type that its cells show."""
    return infer_types(frame_cells(frame, options), options)
