"""Metrics of each row's few best labels, by which work on thousands of labels is judged.

References
----------
Jain, Prabhu and Varma (2016). Extreme multi-label loss functions for recommendation, tagging,
ranking and other missing label applications. KDD.
"""

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.many_labels import NO_LABEL, as_sparse, best_labels
from mlx.metrics.predictions import Predictions

# Jain et al.'s constants for data that has none of its own.
_A, _B = 0.55, 1.5


def inverse_propensities(training_labels: Matrix) -> Array:
    """Each label's weight in PSP@k, which is the higher the fewer training rows have it."""
    C = (np.log(training_labels.shape[0]) - 1) * (_B + 1) ** _A
    return 1 + C * (training_labels.sum(axis=0) + _B) ** -_A


def precision_at(k: int, p: Predictions) -> float:
    """P@k: the share of true labels among a row's ``k`` best."""
    return float(p.top_hits[:, :k].mean()) if p.multilabel else np.nan


def ndcg_at(k: int, p: Predictions) -> float:
    """nDCG@k: the hits among the ``k`` best, discounted by rank, over the most there could be."""
    if not p.multilabel:
        return np.nan
    discounts = 1 / np.log2(np.arange(k) + 2)
    ideal = discounts.cumsum()[p.row_counts[1].clip(1, k) - 1]
    return float((p.top_hits[:, :k] @ discounts / ideal).mean())


def psp_at(k: int, p: Predictions) -> float:
    """PSP@k: the weight of the hits among the ``k`` best, over the most there could be."""
    if not p.multilabel or p.label_weights is None:
        return np.nan
    gained = p.label_weights[p.top_labels[:, :k][p.top_hits[:, :k]]].sum()
    heaviest, weights = best_labels(as_sparse(as_sparse(p.truth) * p.label_weights), k)
    most = weights[heaviest != NO_LABEL].sum()
    return float(gained / most) if most else np.nan
