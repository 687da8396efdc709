"""How much each feature says of the labels. A higher score is better."""

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from mlx._learn.base.arrays import Array, Matrix, squared_norms
from mlx._learn.base.targets import Targets
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.threads import row_blocks

_BINS = 5
_BLOCK_CELLS = 2**22
_POWER_STEPS = 30
_MOST_STEPS = 500
_TOLERANCE = 1e-4


def _differs_from_previous(*keys: Array) -> Array:
    differs = np.ones(len(keys[0]), bool)
    differs[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return differs


def _categories(table: FeatureMatrix) -> tuple[Matrix, Array]:
    """The 0/1 matrix (categories, rows) of the cells that are not zero, and each one's feature.

    Numbers fall into quantile bins by their mid-ranks. Zero and missing stay apart, so a word
    that few rows have is just present or absent.
    """
    cells = sparse.coo_array(table.values, copy=True)
    cells.eliminate_zeros()
    values = np.nan_to_num(cells.data, nan=np.inf)
    order = np.lexsort((values, cells.col))
    rows, features, values = cells.row[order], cells.col[order], values[order]
    stored = np.bincount(features, minlength=cells.shape[1])
    rank = np.arange(len(rows)) - (stored.cumsum() - stored)[features]
    rank += np.where(values > 0, len(table) - stored[features], 0)
    run = _differs_from_previous(features, values).cumsum() - 1
    mid_rank = (np.bincount(run, rank + 0.5) / np.bincount(run))[run]
    is_code = table.nominal[features] | np.isinf(values)
    starts = _differs_from_previous(
        features, np.where(is_code, values, _BINS * mid_rank // len(table))
    )
    members = np.ones(len(rows)), (starts.cumsum() - 1, rows)
    return sparse.csr_array(members, shape=(starts.sum(), len(table))), features[starts]


def mutual_information(table: FeatureMatrix, targets: Targets) -> Array:
    """In nats: with the class, or summed over the labels."""
    members, feature_of = _categories(table)
    n_rows, n_features = table.values.shape
    owners = np.ones(len(feature_of)), (feature_of, np.arange(len(feature_of)))
    by_feature = sparse.csr_array(owners, shape=(n_features, len(feature_of)))

    def joint(labels: Array) -> Array:
        """(categories and then each feature's zero, labels): the share of rows with both."""
        counts = members @ labels.astype(float)
        return np.vstack([counts, labels.sum(axis=0) - by_feature @ counts]) / n_rows

    shares = joint(np.ones((n_rows, 1), bool))
    information = np.zeros(len(shares))
    for block in row_blocks(targets.matrix.shape[1], len(shares), cells=_BLOCK_CELLS):
        on = targets.matrix[:, block]
        for labels in (on, ~on) if targets.multilabel else (on,):
            information += rel_entr(joint(labels), shares * labels.mean(axis=0)).sum(axis=1)
    return np.bincount(np.append(feature_of, np.arange(n_features)), information)


def l21_scores(points: Matrix, feature_of: Array, labels: Array, share: float) -> Array:
    """For each column, its feature's norm in the W of least ½‖XW + b − Y‖² + penalty·‖W‖₂,₁.

    The penalty is this ``share`` of the least one that makes W zero. A feature whose weights are
    zero scores from −1 to 0, by how near it is to getting some. Accelerated proximal gradient
    steps (Beck and Teboulle 2009) find W, and keep X sparse.
    """

    def feature_norms(squares: Array) -> Array:
        return np.sqrt(np.bincount(feature_of, squares))[feature_of]

    def centred(matrix: Array) -> Array:
        return matrix - matrix.mean(axis=0)

    penalty = share * feature_norms(squared_norms(points.T @ centred(labels))).max()
    if penalty == 0:
        return np.zeros(len(feature_of))
    # Rare features take longer steps, or they would need thousands.
    variation = squared_norms(points.T) - points.sum(axis=0) ** 2 / len(labels)
    spread = feature_norms(np.maximum(variation, 0))
    scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-6)
    direction, curvature = np.random.default_rng(0).normal(size=len(scale)), 1.0
    for _ in range(_POWER_STEPS):
        direction = scale * (points.T @ centred(points @ (scale * direction / curvature)))
        curvature = max(float(np.linalg.norm(direction)), 1.0)
    step = scale**2 / (1.1 * curvature)

    weights = ahead = np.zeros((points.shape[1], labels.shape[1]))
    momentum = 0
    for _ in range(_MOST_STEPS):
        gradient = points.T @ centred(points @ ahead - labels)
        moved = ahead - step[:, None] * gradient
        norms = np.maximum(feature_norms(squared_norms(moved)), np.finfo(float).eps)
        moved *= np.maximum(1 - penalty * step / norms, 0)[:, None]
        change = moved - weights
        momentum = 0 if np.vdot(ahead - moved, change) > 0 else momentum + 1
        weights, ahead = moved, moved + momentum / (momentum + 3) * change
        if np.linalg.norm(change) <= _TOLERANCE * np.linalg.norm(weights):
            break
    norms, pull = feature_norms(squared_norms(weights)), feature_norms(squared_norms(gradient))
    return np.where(norms > 0, norms, np.minimum(pull / penalty - 1, 0))
