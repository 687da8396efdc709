"""Whatever a model is given, as a dataset in the columns that it was fitted on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from os.path import lexists
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.targets import Targets
from mlx._learn.base.unknown import split_unknown
from mlx._learn.preprocessing.matrix import FeatureReader
from mlx.datasets import Dataset, Feature
from mlx.datasets.formats.cells.values import cell_text
from mlx.datasets.load import Source, load_features
from mlx.datasets.new_rows import load_unlabelled
from mlx.datasets.schema.ranges import FarNumbers
from mlx.errors import MlxError, note, warn
from mlx.model.privacy import is_same_category


def _numbers(X: Any, nominal: Any) -> tuple[Any, Array]:
    reader = FeatureReader(X, nominal, None)
    if reader.words:
        raise MlxError("Give a model its words and categories in a data frame, not in an array.")
    return reader.read(X).values, reader.nominal


def as_dataset(X: Any, y: Any, nominal: Any) -> tuple[Dataset, Array]:
    """The labelled rows, and the classes as predictions should name them."""
    if isinstance(X, Dataset):
        if y is not None:
            raise MlxError("A Dataset holds its labels, so leave out y.")
        return X, np.array(X.label_names, dtype=object)
    if np.asarray(y, dtype=object).ndim == 1 and isinstance(next(iter(y), 0), list | set | tuple):
        raise MlxError("For lists of tags, give the model mlx.datasets.load(frame, tags=COLUMN).")
    if hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        declared = np.array(names)[FeatureReader(X, nominal, names).nominal].tolist()
        data = load_features(X, declared)
    else:
        values, mask = _numbers(X, nominal)
        features = tuple(Feature(f"x{i}", () if on else None) for i, on in enumerate(mask))
        data = Dataset("X", values, np.empty(0), features, ())
    y, unknown = split_unknown(y)
    targets = Targets.read(y, data.X.shape[0])
    Y = targets.matrix.astype(np.int8) if targets.multilabel else targets.matrix.argmax(axis=1)
    names = list(
        map(str, y.columns if targets.multilabel and hasattr(y, "columns") else targets.classes)
    )
    return replace(data, Y=Y, unknown=unknown, label_names=tuple(names)), targets.reported_classes


def own_classes(source: Any, data: Dataset) -> Array:
    """The classes as a data frame has them, if they are numbers or truth values, or else names."""
    names = np.array(data.label_names, dtype=object)
    if data.multilabel or not hasattr(source, "iloc"):
        return names
    columns = {str(heading).strip(): cells for heading, cells in source.items()}
    if (cells := columns.get(data.label_columns[0])) is None:
        return names
    values = cells.dropna().unique().tolist()
    value_of = {cell_text(value): value for value in values if isinstance(value, int | float)}
    if not value_of.keys() >= set(data.label_names):
        return names
    return np.array([value_of[name] for name in data.label_names])


def _codes_alike(rows: Dataset, like: Dataset) -> bool:
    """Whether the columns are the same, but for categories that follow the known ones."""
    if rows.features is like.features:
        return rows.text == like.text
    return (rows.feature_names, rows.text) == (like.feature_names, like.text) and all(
        map(_extends, rows.features, like.features)
    )


def _extends(new: Feature, old: Feature) -> bool:
    if new.categories is None or old.categories is None:
        return new.categories == old.categories
    has_all = len(new.categories) >= len(old.categories)
    return has_all and all(map(is_same_category, new.categories, old.categories))


def _records(X: Any, like: Dataset) -> list[Mapping[str, Any]] | None:
    """The rows, if ``X`` is a record, a frame's row, several records, or a model's only texts."""
    is_series = hasattr(X, "iloc") and X.ndim == 1
    if is_series and any(name in X.index for name in (*like.feature_names, *like.text)):
        return [X.to_dict()]
    if isinstance(X, Mapping):
        return [X]
    if isinstance(X, list | tuple) and any(isinstance(row, Mapping) for row in X):
        if not all(isinstance(row, Mapping) for row in X):
            raise MlxError("Some of the rows are records and some are not. Make each a dict.")
        return list(X)
    if len(like.text) == 1 and not like.features and np.ndim(X) == 1:
        return [{like.text[0]: text} for text in X]
    return None


def _frame_of(records: list[Mapping[str, Any]], like: Dataset) -> Any:
    """Nested records give columns such as ``author.age``, as those of a JSON file do."""
    import pandas as pd

    if len(records) == 1:
        for name in (*like.feature_names, *like.text):
            if isinstance(records[0].get(name), list | tuple | np.ndarray):
                raise MlxError(
                    f"A record has one value for each column, but {name!r} holds several. "
                    "Give a list of records, or a data frame."
                )
    return pd.json_normalize([dict(record) for record in records])


def _with_rows(like: Dataset, X: Matrix, aside: dict[str, Array]) -> Dataset:
    return Dataset(
        like.name,
        X,
        np.zeros(X.shape[0]),
        like.features,
        like.label_names,
        aside=aside,
        text=like.text,
    )


def as_source(X: Any, like: Dataset) -> "Source | None":
    """Records, texts or a dataset as a data frame, and a table or a path as it is.

    None for a bare array, whose columns have no names.
    """
    if isinstance(X, Dataset):
        return replace(X, text=()).frame().assign(**X.aside)
    if isinstance(X, list | tuple) and not X:
        raise MlxError("There are no rows to label.")
    if isinstance(X, str) and like.text and not (Path(X).suffix[1:].isalnum() or lexists(X)):
        raise MlxError(
            "A string is taken for a file's path. Give a text as a record, or in a list."
        )
    if isinstance(X, str | PathLike) or hasattr(X, "columns") or hasattr(X, "column_names"):
        return X
    records = _records(X, like)
    return _frame_of(records, like) if records else None


def conformed(X: Any, like: Dataset) -> Dataset:
    """New rows in the columns and categories of ``like``."""
    if isinstance(X, Dataset) and _codes_alike(X, like):
        return X
    if isinstance(X, Iterator):
        X = list(X)
    if (source := as_source(X, like)) is not None:
        rows = load_unlabelled(source, like)
        for message in rows.notices:
            note(message)
        far_numbers = FarNumbers(like)
        far_numbers.add(rows)
        for message in far_numbers.warnings():
            warn(message)
        return rows
    values, _ = _numbers(X, "auto")
    if like.text or values.shape[1] != len(like.features):
        expected = f"{len(like.features)} features{' and text' if like.text else ''}"
        raise MlxError(
            f"X has {values.shape[1]} features, but the model is expecting {expected} as input. "
            "Give it a data frame."
        )
    return _with_rows(like, values, {})
