"""Metrics of how each label's scores order the rows: areas under ROC and precision-recall."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.metrics.predictions import Predictions
from mlx.metrics.ranks import rank_true_cells


def _ratios(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)


def _mean_of_defined(areas: Array) -> float:
    defined = areas[~np.isnan(areas)]
    return float(defined.mean()) if len(defined) else np.nan


def roc_areas(p: Predictions) -> Array:
    """For each label, the share of pairs of a positive and a negative row in the right order."""
    ranks, size = p.label_ranks, p.label_counts[1]
    misordered = ranks.total(ranks.rank - ranks.hits - ranks.tied / 2, len(size))
    areas = 1 - _ratios(misordered, size * (p.known_cells(axis=0) - size))
    if p.lacking is not None:
        areas[p.lacking & ~np.isnan(areas)] = 0.5  # It orders no rows, which is chance.
    return areas[[1, 1]] if p.two_classes else areas


def precision_recall_areas(p: Predictions) -> Array:
    """For each label, the mean of the precision at each positive row's score."""
    if p.conventions == "mulan":
        ranks = rank_true_cells(p.truth.T, p.label_scores.T, break_ties=True)
    else:
        ranks = p.label_ranks
    size = p.label_counts[1]
    areas = _ratios(ranks.total(ranks.hits / ranks.rank, len(size)), size)
    return areas if p.lacking is None else areas * ~p.lacking


def macro_auc(p: Predictions) -> float:
    """The mean of the labels' ROC areas."""
    areas = roc_areas(p)[p.known_cells(axis=0) > 0]
    return _mean_of_defined(areas) if p.conventions == "mlx" else float(areas.mean())


def macro_ap(p: Predictions) -> float:
    """The mean of the labels' precision-recall areas."""
    areas = precision_recall_areas(p)[p.known_cells(axis=0) > 0]
    return _mean_of_defined(np.nan_to_num(areas) if p.conventions == "sklearn" else areas)


def _sorted_cells(p: Predictions) -> tuple[Array, Array]:
    """The rising scores of the cells that are on, and of those that are off."""
    off = ~p.truth if p.unknown is None else ~(p.truth | p.unknown)
    if p.lacking is not None:
        off &= ~p.lacking
    return np.sort(p.label_scores[p.truth]), np.sort(p.label_scores[off])


def micro_ap(p: Predictions) -> float:
    """The precision-recall area of all cells together."""
    positive, negative = _sorted_cells(p)
    if not len(positive):
        return 0.0 if p.conventions == "sklearn" else np.nan
    hits, misses = (len(cells) - cells.searchsorted(positive) for cells in (positive, negative))
    precisions = hits / (hits + misses)
    precisions[: p.true_lacking.sum()] = 0  # These have the lowest scores.
    return float(precisions.mean())


def micro_auc(p: Predictions) -> float:
    """The ROC area of all cells together."""
    positive, negative = _sorted_cells(p)
    if not len(positive) or not len(negative):
        return np.nan
    below = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(below.mean() / (2 * len(negative)))


def by_label(p: Predictions) -> dict[str, Array]:
    """Each label's counts of rows, and its two areas, which are NaN where undefined."""
    figures = dict(zip(("hits", "true", "predicted"), p.label_counts, strict=True))
    can_rank = p.has_every_score and p.truth.shape[0] > 0
    for name, areas in (("roc_auc", roc_areas), ("pr_auc", precision_recall_areas)):
        figures[name] = areas(p) if can_rank else np.full(p.truth.shape[1], np.nan)
    return figures
