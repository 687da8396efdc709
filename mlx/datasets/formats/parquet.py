"""Parquet files, through pyarrow."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime import limits
from mlx.datasets.formats.cells.values import empty_table, not_a_column, table_of_values, value_like
from mlx.datasets.formats.huggingface import class_names
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.storage import read_bytes, too_large
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError

_UNNAMED = "__index_level_"


@contextmanager
def _opened(path: Path, content: bytes, **settings: Any) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        yield ParquetFile(pa.BufferReader(content), **settings)
    except MlxError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise MlxError(f"{path} is damaged, or is not a Parquet file ({error}).") from error


def _stored(file: Any) -> Any:
    """The file's Arrow table, with a column for an index of IDs that pandas saved as a range.

    A range holds only its ends and its step, so it would be lost with the first removed row.
    """
    import pyarrow as pa

    stored = file.read(use_threads=False)
    by_pandas = stored.schema.pandas_metadata or {}
    index = next(iter(by_pandas.get("index_columns", ())), None)
    if not isinstance(index, dict):
        return stored
    name, ids = index["name"], range(index["start"], index["stop"], index["step"])
    if len(ids) != len(stored) or (name is None and ids == range(len(stored))):
        return stored
    field = name if isinstance(name, str) and name not in stored.column_names else _UNNAMED + "0__"
    column = {"name": name, "field_name": field, "pandas_type": "int64", "numpy_type": "int64"}
    by_pandas["index_columns"] = [field]
    by_pandas["columns"].append(column | {"metadata": None})
    stored = stored.append_column(field, pa.array(ids, pa.int64()))
    return stored.replace_schema_metadata(
        stored.schema.metadata | {b"pandas": json.dumps(by_pandas)}
    )


def _values(column: Any) -> Array | list[Any]:
    from pyarrow import types

    if types.is_floating(column.type) or (types.is_integer(column.type) and not column.null_count):
        return column.to_numpy()
    if types.is_duration(column.type):
        return column.to_numpy() / np.timedelta64(1, "s")
    if types.is_map(column.type):
        return [pairs and dict(pairs) for pairs in column.to_pylist()]
    item_type = getattr(column.type, "value_type", column.type)
    if types.is_nested(column.type) and types.is_floating(item_type):
        return list(column.to_numpy())  # An array for each row takes far less room than a list.
    return column.to_pylist()


def _leaves(
    named: Iterable[tuple[str, Any]], kept_whole: set[str], keys: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Each column's name, keys and values. A struct gives its fields unless ``kept_whole``."""
    from pyarrow import types

    for key, column in named:
        name = ".".join((*keys, key)).strip()
        if types.is_struct(column.type) and name not in kept_whole:
            fields = zip((field.name for field in column.type), column.flatten(), strict=True)
            yield from _leaves(fields, kept_whole, (*keys, key))
        else:
            yield name, (*keys, key), column


def _check_size(path: Path, content: bytes, metadata: Any) -> None:
    """A dictionary stores each text once, so the file's sizes do not show what it unpacks to."""
    if metadata.num_rows > limits.LINES:
        raise MlxError(f"{path} has more than {limits.LINES:,} rows, the limit. Use a part of it.")
    groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
    widths = [max(column.length, 1) for column in metadata.schema]
    chunks = [(group.column(n), width) for group in groups for n, width in enumerate(widths)]
    size = sum(max(c.total_uncompressed_size, c.num_values * width) for c, width in chunks)
    coded = [c for c, _ in chunks if c.physical_type == "BYTE_ARRAY" and c.has_dictionary_page]
    at_most = size + sum(chunk.num_values * chunk.total_uncompressed_size for chunk in coded)
    if size <= limits.FILE_BYTES < at_most:
        size -= sum(chunk.total_uncompressed_size for chunk in coded)
        with _opened(path, content, read_dictionary=[c.path_in_schema for c in coded]) as file:
            for group in range(len(groups)):
                columns = file.read_row_group(group, use_threads=False).columns
                size += sum(_text_bytes(array) for column in columns for array in column.chunks)
    if size > limits.FILE_BYTES:
        raise too_large(path, limits.FILE_BYTES)


def _text_bytes(array: Any) -> int:
    """The size of the texts that the dictionaries in this array stand for."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if types.is_nested(array.type) else 0


def read_parquet(path: Path, content: bytes, options: Options) -> Table:
    """Every column. An index that pandas saved is set aside."""
    with _opened(path, content) as file:
        _check_size(path, content, file.metadata)
        check_dense_size(path, file.metadata.num_rows, len(file.schema_arrow))
        return table_of_arrow(_stored(file), path, options)


def table_of_arrow(stored: Any, path: Path, options: Options) -> Table:
    """Every column of an Arrow table, with what pandas and Hugging Face have noted in it."""
    table = empty_table(path, np.arange(1, stored.num_rows + 1), stored.num_columns)
    named = zip(stored.column_names, stored.columns, strict=True)
    leaves = list(_leaves(named, options.named_columns))
    names = [name for name, _, _ in leaves]
    columns = [_values(column) for _, _, column in leaves]
    by_pandas = stored.schema.pandas_metadata or {}
    described = by_pandas.get("columns", ())
    categorical = {c.get("name") for c in described if c.get("pandas_type") == "categorical"}
    table_of_values(table, names, columns, options, categorical)
    numbered = {name for name, _, column in leaves if "int" in str(column.type)}
    classes = class_names(stored.schema.metadata)
    table.label_names = {name: classes[name] for name in classes if name in numbered}
    table.unlabelled = dict.fromkeys(table.label_names, "-1")
    indices = by_pandas.get("index_columns", ())
    index = [n for n in table.positions if n in indices and n not in options.named_columns]
    table.ignored = tuple(table.positions[name] for name in index)
    if ids := [name for name in index if not name.startswith(_UNNAMED)]:
        table.notices.append(f"{path}: {quoted(ids[0])} was saved as the index, so is no feature.")
    return table


def _with_field(struct: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    struct = struct or {}
    return struct | {keys[0]: _with_field(struct.get(keys[0]), keys[1:], value)}


def rewrite_parquet(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the rows of ``keep``, and with these cells changed, in the same types."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    with _opened(table.path, read_bytes(table.path)) as file:
        stored = _stored(file)
    leaves = _leaves(zip(stored.column_names, stored.columns, strict=True), options.named_columns)
    leaf_of = {name: (keys, column) for name, keys, column in leaves}
    for index in {index for cells in changes.values() for index in cells}:
        if (name := table.columns[index].name) not in leaf_of:
            raise not_a_column(table, name)
        (outer, *keys), column = leaf_of[name]
        place, field = stored.column_names.index(outer), stored.schema.field(outer)
        values, old = list(_values(stored.column(place))), column.drop_null()[:1].to_pylist()
        for row, cells in changes.items():
            if index in cells:
                values[row] = _with_field(values[row], keys, value_like(cells[index], old))
        try:
            stored = stored.set_column(place, field, pa.array(values, field.type, from_pandas=True))
        except (pa.ArrowException, OverflowError) as error:
            raise MlxError(
                f"{table.path}: the new labels do not fit the type of {quoted(field.name)}, "
                f"{field.type}. Save that column as lists, or remove the rows instead."
            ) from error
    out = io.BytesIO()
    write_table(stored.filter(pa.array(keep)), out)
    return out.getvalue()
