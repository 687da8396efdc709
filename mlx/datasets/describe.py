"""A dataset's statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.targets import label_sets
from mlx.datasets.annotators.agreement import alpha
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats.matrices import dense_column

RARE_LABEL_ROWS = 5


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
