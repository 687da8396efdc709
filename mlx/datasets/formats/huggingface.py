"""The names that Hugging Face keeps for the numbers of a ClassLabel."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlx.datasets.formats.table import Column, Table
from mlx.errors import MlxError

_NO_CLASS = -1


def _class_names(
    features: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each column that is a ClassLabel, or a list of them, with its names."""
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            yield prefix + column, tuple(map(str, inner["names"]))
        elif isinstance(inner, dict) and "_type" not in inner:
            yield from _class_names(inner, f"{prefix}{column}.")


def class_names(metadata: Mapping[bytes, bytes] | None) -> dict[str, tuple[str, ...]]:
    """The names of each column's numbers, from the metadata of an Arrow schema."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return dict(_class_names(json.loads((metadata or {})[b"huggingface"])["info"]["features"]))
    return {}


def with_named_classes(table: Table, indices: list[int]) -> Table:
    """The table in which each ClassLabel among these columns is nominal, as a feature must be."""
    columns, changes = list(table.columns), []
    for index in indices:
        column = table.columns[index]
        names = table.label_names.get(column.name)
        if not names or column.categories is not None:
            continue
        codes = table.vector(index)
        is_unnamed = (codes < _NO_CLASS) | (codes >= len(names))
        if is_unnamed.any():
            row = int(is_unnamed.argmax())
            raise MlxError(
                f"{table.where(row)}: {table.quoted_name(index)} is {codes[row]:g}, but the file "
                f"has names only for 0 to {len(names) - 1}."
            )
        columns[index] = Column(column.name, "nominal", names)
        changes.append((index, np.where(codes == _NO_CLASS, np.nan, codes)))
    if not changes:
        return table
    return replace(table, columns=columns, values=table.select(range(len(columns)), changes))
