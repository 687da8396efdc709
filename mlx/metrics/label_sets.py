"""Metrics that compare the predicted label sets with the true ones."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.metrics.predictions import Predictions


def _mean(p: Predictions, counts: Array, top: Array, bottom: Array) -> float:
    """The mean ratio. Two empty sets agree perfectly, except to scikit-learn."""
    both_empty = float(p.conventions != "sklearn")
    return float(np.where(counts.any(axis=0), top / np.maximum(bottom, 1), both_empty).mean())


def hamming_loss(p: Predictions) -> float:
    """The share of cells that are wrong."""
    if p.conventions == "sklearn" and not p.multilabel:
        return 1 - subset_accuracy(p)
    return float((p.truth != p.predicted).sum(axis=1).mean() / p.counted_cells.mean())


def subset_accuracy(p: Predictions) -> float:
    """The share of rows with no wrong cell."""
    return float(((p.truth != p.predicted).sum(axis=1) == 0).mean())


def accuracy(p: Predictions) -> float:
    """The mean Jaccard index of a row's two sets."""
    hits, true, predicted = p.row_counts
    return _mean(p, p.row_counts, hits, true + predicted - hits)


def row_mean(measure: str, p: Predictions) -> float:
    """Precision, recall or F1 of each row, averaged."""
    return _mean(p, p.row_counts, *_fraction(p.row_counts, measure))


def micro(measure: str, p: Predictions) -> float:
    """Precision, recall or F1 of all cells together."""
    counts = p.label_counts.sum(axis=1, keepdims=True)
    return _mean(p, counts, *_fraction(counts, measure))


def macro(measure: str, p: Predictions) -> float:
    """Precision, recall or F1 of each label, averaged."""
    counts = p.label_counts[:, p.known_cells(axis=0) > 0]
    skips_absent = p.conventions == "mlx" or (p.conventions == "sklearn" and not p.multilabel)
    if skips_absent and counts.any():
        counts = counts[:, counts.any(axis=0)]
    return _mean(p, counts, *_fraction(counts, measure))


def mcc(p: Predictions) -> float:
    """Matthews' correlation, in Gorodkin's form for any number of classes."""
    if p.multilabel:
        return np.nan
    rows, (hits, true, predicted) = len(p.truth), p.label_counts.astype(float)
    spread = (rows**2 - true @ true) * (rows**2 - predicted @ predicted)
    return float((rows * hits.sum() - true @ predicted) / np.sqrt(spread)) if spread else 0.0


def kappa(p: Predictions) -> float:
    """Cohen's kappa: the agreement beyond chance, over the most that there could be."""
    if p.multilabel:
        return np.nan
    rows, (hits, true, predicted) = len(p.truth), p.label_counts.astype(float)
    chance = true @ predicted
    return float((rows * hits.sum() - chance) / (rows**2 - chance)) if chance < rows**2 else np.nan


def _fraction(counts: Array, measure: str) -> tuple[Array, Array]:
    hits, true, predicted = counts
    if measure == "f1":
        return 2 * hits, true + predicted
    return hits, predicted if measure == "precision" else true
