"""The cleaned data as a data frame."""

from typing import Any

import numpy as np
import pandas as pd

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.cells.values import not_a_column, value_like
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.table import NewCells, Table


def file_frame(loaded: Loaded) -> pd.DataFrame:
    """Every row and column of a data file. Tags and classes keep their spelling."""
    table = loaded.whole
    check_dense_size(table.path, len(table), len(table.columns))
    spelt = () if loaded.roles.kind == "labels" else loaded.roles.columns
    columns: dict[str, Any] = {}
    for index, column in enumerate(table.columns):
        is_flag = column.categories == ("0", "1") and index in loaded.roles.columns
        if index not in spelt and (column.kind == "numeric" or is_flag):
            numbers = table.vector(index)
            is_whole = (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
            columns[column.name] = numbers.astype(int) if is_whole else numbers
        else:
            columns[column.name] = table.text(index)
    return pd.DataFrame(columns)


def edited_frame(frame: pd.DataFrame, table: Table, keep: Array, cells: NewCells) -> pd.DataFrame:
    """A copy of the frame of ``table``, with these cells changed and only the rows of ``keep``."""
    edited = frame.copy()
    places = {str(name).strip(): place for place, name in enumerate(frame.columns)}
    by_column: dict[int, dict[int, str]] = {}
    for row, texts in cells.items():
        for index, text in texts.items():
            by_column.setdefault(index, {})[row] = text
    for index, texts in by_column.items():
        name = table.columns[index].name
        if name not in places:
            raise not_a_column(table, name)
        edited.isetitem(places[name], _with_cells(frame.iloc[:, places[name]], texts))
    return edited.iloc[np.flatnonzero(keep)].copy()


def _with_cells(column: pd.Series, texts: dict[int, str]) -> pd.Series:
    """The column in its own type, with a value for each of these texts."""
    values = column.to_numpy(dtype=object, copy=True)
    example = next(iter(column.dropna()), None)
    for row, text in texts.items():
        values[row] = _value_like(text, example)
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        new = pd.Index(values).dropna().difference(dtype.categories)
        dtype = column.cat.add_categories(new).dtype
    changed = pd.Series(values, index=column.index, dtype=object)
    if isinstance(dtype, np.dtype) and dtype.kind in "iub" and changed.isna().any():
        return changed  # These types have no blank.
    return changed.astype(dtype)


def _value_like(text: str, example: object) -> object:
    value = value_like(text, [example.item() if isinstance(example, np.generic) else example])
    if isinstance(value, list) and isinstance(example, np.ndarray):
        return np.array(value, dtype=None if example.dtype.kind == "U" else example.dtype)
    if isinstance(value, list) and isinstance(example, tuple | set | frozenset):
        return type(example)(value)
    return value
