"""A dataset's statistics."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from mlx.base.arrays import Array, Matrix, is_sparse
from mlx.base.targets import label_sets
from mlx.datasets.annotators.agreement import alpha
from mlx.datasets.columns.label_columns import TRUTH
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats.matrices import dense_column
from mlx.errors import listing

RARE_LABEL_ROWS = 5
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uid))$|[a-z]I[dD]$")
_FEWEST_ROWS_FOR_IDS = 10
_MANY_CATEGORIES = 200
_BLANKS_IN_TEXT = 3  # on average, in a cell
_DISTINCT_SHARE_OF_IDS = 0.9
_LABEL_LIKE_SHARE = 0.75  # of categories, since a true feature may share a word or two
_WORD = re.compile(r"[^\W\d]{2}")
_LIST_MARKS = re.compile(r"""[;|,\[\]"']""")


def label_statistics(labels: Matrix, unknown: Array | None = None) -> dict[str, Any]:
    """LCard, LDen and DL of a boolean (rows, labels) matrix.

    With unknown cells, LCard sums each label's share of its known cells, and DL is that of the
    rows with no unknown cell.
    """
    cardinality = float(labels.sum() / labels.shape[0])
    if unknown is not None:
        cardinality = float(np.sum(labels.sum(axis=0) / np.maximum((~unknown).sum(axis=0), 1)))
        labels = labels[~unknown.any(axis=1)]
    distinct = len(np.unique(label_sets(labels)))
    return {"lcard": cardinality, "lden": cardinality / labels.shape[1], "dl": distinct}


def _unknown_counts(dataset: Dataset, axis: int) -> Array:
    """The unknown cells of each label (axis 0), or of each row (axis 1)."""
    if dataset.unknown is None:
        return np.zeros(len(dataset) if axis else len(dataset.label_names), dtype=int)
    return dataset.unknown.sum(axis=axis)


def describe(dataset: Dataset) -> dict[str, Any]:
    """One row of ``mlx stats``. For single-label data each class counts as a label."""
    ratios = [row["ir"] for row in by_label(dataset) if row["count"]]
    labels, n_nominal = dataset.label_matrix, int(dataset.nominal.sum())
    unknown = _unknown_counts(dataset, axis=1)
    stored = dataset.X.data if is_sparse(dataset.X) else dataset.X
    return {
        "dataset": dataset.name,
        "instances": len(dataset),
        "features": len(dataset.features),
        "numeric": len(dataset.features) - n_nominal,
        "nominal": n_nominal,
        "labels": len(dataset.label_names),
        **label_statistics(labels, dataset.unknown),
        "missing": int(np.isnan(stored).sum()),
        "kind": "multi-label" if dataset.multilabel else "single-label",
        "text_columns": len(dataset.text),
        "no_label": int(((labels.sum(axis=1) == 0) & (unknown == 0)).sum()),
        "mean_ir": float(np.mean(ratios)) if ratios else None,
        "train": dataset.n_train,
        "test": None if dataset.n_train is None else len(dataset) - dataset.n_train,
        "label_source": dataset.label_source,
        "unknown": int(unknown.sum()),
    }


def agreement(dataset: Dataset) -> dict[str, Any]:
    """How many annotators gave how many answers, and Krippendorff's alpha. Empty without any."""
    if (votes := dataset.votes) is None:
        return {}
    value = alpha(votes)
    return {
        "annotators": len(votes.names),
        "answers": len(votes),
        "alpha": None if np.isnan(value) else value,
    }


def by_label(dataset: Dataset) -> list[dict[str, Any]]:
    """Each label's rows, their share of its known cells, and the largest share over its own."""
    counts, unknown = dataset.label_matrix.sum(axis=0), _unknown_counts(dataset, axis=0)
    known = np.maximum(len(dataset) - unknown, 1)
    expected = counts * (len(dataset) / known)  # the counts themselves, if all cells are known
    most = expected.max()
    return [
        {
            "dataset": dataset.name,
            "label": name,
            "count": int(counts[place]),
            "share": float(counts[place] / known[place]),
            "ir": float(most / expected[place]) if counts[place] else None,
            "unknown": int(unknown[place]),
        }
        for place, name in enumerate(dataset.label_names)
    ]


def feature_columns(dataset: Dataset) -> Iterator[tuple[Feature, Array]]:
    """Each feature with its cells, dense."""
    X = dataset.X.tocsc() if is_sparse(dataset.X) else dataset.X
    return ((feature, dense_column(X, n)) for n, feature in enumerate(dataset.features))


def row_keys(dataset: Dataset) -> list[tuple[Any, ...]]:
    """For each row a key that rows share only if their features and text are equal."""
    X = dataset.X
    if is_sparse(X):
        data = _comparable(X.data)
        spans = pairwise(X.indptr.tolist())
        keys = [X.indices[a:b].tobytes() + data[a:b].tobytes() for a, b in spans]
    else:
        keys = [row.tobytes() for row in _comparable(X)]
    return list(zip(keys, *(dataset.aside[name] for name in dataset.text), strict=True))


def _comparable(values: Array) -> Array:
    """One bit pattern for every NaN, and one for both zeros."""
    return np.where(np.isnan(values), np.nan, values + 0.0)


def constant_features(dataset: Dataset) -> list[str]:
    """Features with at most one value among their known cells."""
    X = dataset.X
    if is_sparse(X):
        omits = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
        low, high = np.where(omits, 0, np.nan), np.where(omits, 0, np.nan)
        np.fmin.at(low, X.indices, X.data)
        np.fmax.at(high, X.indices, X.data)
    else:
        low, high = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    return [dataset.features[index].name for index in np.flatnonzero(~(low < high))]


def _identifying(dataset: Dataset) -> tuple[list[str], list[str]]:
    """The columns that look like IDs, and those that look like free text."""
    ids: list[str] = []
    texts: list[str] = []
    n_rows, X = len(dataset), dataset.X
    if n_rows < _FEWEST_ROWS_FOR_IDS:
        return ids, texts
    filled = np.bincount(X.indices, minlength=X.shape[1]) if is_sparse(X) else None
    for index, feature in enumerate(dataset.features):
        names = feature.categories
        if names is None:
            if filled is None or filled[index] >= n_rows - 1:
                cells = X[:, index] if filled is None else X[:, [index]].toarray().ravel()
                if _is_numeric_id(feature.name, cells):
                    ids.append(feature.name)
        elif len(names) >= min(n_rows / 2, _MANY_CATEGORIES):
            if sum(name.count(" ") for name in names) >= _BLANKS_IN_TEXT * len(names):
                texts.append(feature.name)
            elif len(names) >= _DISTINCT_SHARE_OF_IDS * n_rows or _ID_NAME.search(feature.name):
                ids.append(feature.name)
    return ids, texts


def _is_numeric_id(name: str, cells: Array) -> bool:
    """Whole numbers that count up, or that mostly differ under a name such as user_id."""
    if cells[0] % 1 or (cells % 1).any():
        return False
    steps = np.diff(np.sort(cells))
    if _ID_NAME.search(name):
        return bool(np.mean(steps > 0) >= 0.5)
    return bool((steps == 1).all() or (np.diff(cells) > 0).all())


def _named_like_labels(dataset: Dataset) -> list[str]:
    """The features whose categories are mostly the labels' names, or lists of them."""
    # Any column may share numbers, letters, or yes and no with the labels.
    names = {name.lower() for name in dataset.label_names if _WORD.search(name)} - TRUTH.keys()

    def lists_labels(category: str) -> bool:
        parts = {part.strip() for part in _LIST_MARKS.split(category)} - {""}
        return category in names or (bool(parts) and parts <= names)

    found = []
    for feature in dataset.features:
        categories = (feature.categories or ())[:_MANY_CATEGORIES]
        n_alike = sum(lists_labels(category.lower()) for category in categories)
        if n_alike > max(1, _LABEL_LIKE_SHARE * len(categories)):
            found.append(feature.name)
    return found


def _count(number: int, singular: str, plural: str) -> str:
    return f"1 {singular}" if number == 1 else f"{number:,} {plural}"


def column_concerns(dataset: Dataset) -> list[str]:
    """The concerns about columns that should not be features."""
    sentences = []
    ids, texts = _identifying(dataset)
    if ids:
        sentences.append(
            f"{_count(len(ids), 'column is', 'columns are')} like an ID, with nearly a value a "
            f"row: {listing(ids)}. Leave IDs out with `drop`."
        )
    if texts:
        sentences.append(
            f"{_count(len(texts), 'column is', 'columns are')} free text, but read as categories: "
            f"{listing(texts)}. Learn from the words with `text`, or use `drop`."
        )
    if copies := _named_like_labels(dataset):
        sentences.append(
            f"{_count(len(copies), 'feature has', 'features have')} the labels' names as values: "
            f"{listing(copies)}. Another version of the labels gives the answer away, so name "
            "such a column with `gold` or `drop`."
        )
    return [f"{dataset.name}: {sentence}" for sentence in sentences]


def by_feature(dataset: Dataset, bandwidths: list[float]) -> list[dict[str, Any]]:
    """Each feature's type and spread. ``bandwidths`` has KDTM's λ for each nominal one."""
    rows, remaining = [], iter(bandwidths)
    for feature, cells in feature_columns(dataset):
        known = cells[~np.isnan(cells)]
        numeric = feature.categories is None
        has_range = numeric and len(known) > 0
        rows.append(
            {
                "dataset": dataset.name,
                "feature": feature.name,
                "type": "numeric" if numeric else "nominal",
                "distinct": len(np.unique(known)),
                "missing": len(cells) - len(known),
                "min": float(known.min()) if has_range else None,
                "mean": float(known.mean()) if has_range else None,
                "max": float(known.max()) if has_range else None,
                "lambda": None if numeric else next(remaining),
            }
        )
    return rows
