"""Metrics of how each row's scores order its labels."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.metrics.predictions import Predictions


def _mean_ratio(top: Array, bottom: Array, undefined: float | None) -> float:
    """Where ``bottom`` is 0 the ratio counts as ``undefined``, or with None is left out."""
    defined = bottom > 0
    ratios = top[defined] / bottom[defined]
    if undefined is None:
        return float(ratios.mean()) if len(ratios) else np.nan
    return float((ratios.sum() + undefined * (len(top) - len(ratios))) / len(top))


def one_error(p: Predictions) -> float:
    """The share of rows whose top score belongs to a wrong label."""
    ranks = p.row_ranks
    return float((ranks.total(ranks.hits == ranks.rank, p.truth.shape[0]) == 0).mean())


def coverage(p: Predictions) -> float:
    """How far down a row's labels one must go to have all the true ones."""
    ranks, size = p.row_ranks, p.row_counts[1]
    depth = ranks.rank[size.cumsum()[size > 0] - 1] - (p.conventions != "sklearn")
    rows = len(depth) if p.conventions == "mlx" else len(size)
    return float(depth.sum() / rows) if rows else np.nan


def normalized_coverage(p: Predictions) -> float:
    """Coverage over the number of labels, so that datasets compare."""
    return coverage(p) / (p.truth.shape[1] - p.idle_cells.mean())


def ranking_loss(p: Predictions) -> float:
    """The share of a row's pairs of a true and a false label that are in the wrong order."""
    ranks, size = p.row_ranks, p.row_counts[1]
    misordered = ranks.total(ranks.rank - ranks.hits, len(size))
    pairs = size * (p.counted_cells - size)
    return _mean_ratio(misordered, pairs, None if p.conventions == "mlx" else 0)


def average_precision(p: Predictions) -> float:
    """The share of true labels at or above each of a row's true labels."""
    ranks, size = p.row_ranks, p.row_counts[1]
    # The labels that the model lacks rank last, so they are the last of a row's true ones.
    is_ranked = ranks.hits <= (size - p.true_lacking)[ranks.line]
    precisions = ranks.total(is_ranked * ranks.hits / ranks.rank, len(size))
    return _mean_ratio(precisions, size, 1 if p.conventions == "sklearn" else None)
