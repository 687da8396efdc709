"""Measures of Charte, Rivera, del Jesus and Herrera, on which their editors and resamplers rest."""

import numpy as np

from mlx._learn.base.arrays import Array


def imbalance_ratios(counts: Array) -> Array:
    """The commonest label's count over each label's own; NaN for a label that no row has."""
    return counts.max() / np.where(counts > 0, counts, np.nan)


def mean_ratio(counts: Array) -> float:
    """The mean imbalance ratio of the labels that occur."""
    return float(np.nanmean(imbalance_ratios(counts))) if counts.any() else 1.0


def minority_labels(labels: Array) -> Array:
    """The positions of the labels whose imbalance ratio is above the mean."""
    counts = labels.sum(axis=0)
    return np.flatnonzero(imbalance_ratios(counts) > mean_ratio(counts))


def majority_labels(labels: Array) -> Array:
    """The positions of the labels whose imbalance ratio is below the mean."""
    counts = labels.sum(axis=0)
    return np.flatnonzero(imbalance_ratios(counts) < mean_ratio(counts))


def scumble(labels: Array) -> float:
    """How much rare labels occur with common ones, from 0 to 1.

    A row's is 1 less the geometric over the arithmetic mean of its labels' imbalance ratios.
    """
    ratios = np.nan_to_num(imbalance_ratios(labels.sum(axis=0)), nan=1)
    labelled = labels[labels.any(axis=1)]
    weights = labelled / labelled.sum(axis=1, keepdims=True)
    return float((1 - np.exp(weights @ np.log(ratios)) / (weights @ ratios)).sum() / len(labels))


def set_differences(labels: Array, neighbors: Array, divisor: str = "sum") -> Array:
    """(rows, k): |A △ B| from each row's label set to each neighbour's.

    It is divided by |A| + |B|, or for the ``divisor`` "union" by |A ∪ B|.
    """
    sizes = labels.sum(axis=1)
    unshared = np.column_stack([(labels != labels[column]).sum(axis=1) for column in neighbors.T])
    total = sizes[:, None] + sizes[neighbors]
    if divisor == "union":
        total = (total + unshared) // 2
    return unshared / np.maximum(total, 1)
