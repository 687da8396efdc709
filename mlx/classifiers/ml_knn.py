"""ML-kNN (Zhang and Zhou, 2007)."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, POSITIVE
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.threads import row_blocks
from mlx.classifiers.base import ProbabilityClassifier


def _tally(labels: Array, votes: Array, k: int) -> Array:
    """(2, k + 1, labels): the rows without and with a label, by how many neighbours have it."""
    n_rows, n_labels = labels.shape
    tally = np.zeros((2, k + 1, n_labels))
    for rows in row_blocks(n_rows, n_labels):
        cell = (labels[rows] * (k + 1) + votes[rows]) * n_labels + np.arange(n_labels)
        tally += np.bincount(cell.ravel(), minlength=tally.size).reshape(tally.shape)
    return tally


def _posterior(tally: Array, sizes: Array, smoothing: float) -> Array:
    prior = (smoothing + sizes) / (2 * smoothing + sizes.sum(axis=0))
    off, on = prior * (smoothing + tally) / (smoothing * tally.shape[1] + sizes)
    return on / (on + off)


def posterior_table(labels: Array, votes: Array, k: int, smoothing: float) -> Array:
    """(k + 1, labels): the probability of a label, given how many neighbours have it."""
    tally = _tally(labels, votes, k)
    return _posterior(tally, tally.sum(axis=1, keepdims=True), smoothing)


def look_up(table: Array, votes: Array) -> tuple[Array, Array]:
    """Which posteriors are above one half, and the posteriors."""
    scores = table[votes, np.arange(table.shape[1])]
    return scores > 0.5 + 1e-12, scores


@dataclass(eq=False, repr=False)
class MLkNN(NeighborSettings, ProbabilityClassifier):
    """For each label, the posterior given how many of a row's k neighbours have that label.

    1. Each training row counts how many of its k nearest other rows have each label.
    2. Smoothed frequencies give the label's prior, and each count's likelihood with and without it.
    3. A new row's count gives the posterior by Bayes' rule. The label is on above one half.

    Parameters
    ----------
    k : int, default=10
        The number of neighbours.
    smoothing : float, default=1.0
        Added to every count.
    distance : "euclidean" or "cosine", default="euclidean"
    nominal_distance : "overlap" or "kdtm", default="overlap"
        Two different categories add 1 to the squared distance, or 2(1 - λ)².
    ties : "shuffle" or "index", default="shuffle"
        Rows at one distance are taken in a seeded random order, or in the order given.
    nominal : "auto", "all", boolean mask or list of column names, default="auto"
        Which columns hold categories. A data frame's categorical, string and boolean columns
        always do; under "auto" no others.
    scale : "minmax", "standard" or "none", default="minmax"
        How numeric features are scaled, by the training rows.
    random_state : int or None, default=0
        Seeds the tie order.

    Attributes
    ----------
    posterior_ : ndarray of shape (k + 1, labels)
        The probability of each label for each count of neighbours that have it.

    References
    ----------
    Zhang and Zhou (2007). ML-KNN: a lazy learning approach to multi-label learning. Pattern
    Recognition 40.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]]
    >>> Y = [[1, 0], [1, 0], [1, 0], [1, 1], [1, 1], [1, 1]]
    >>> MLkNN(k=2).fit(X, Y).predict([[0.05], [0.95]]).tolist()
    [[1, 0], [1, 1]]
    """

    rules: ClassVar = {"k": COUNT, "smoothing": POSITIVE, **NeighborSettings.rules}

    k: int = 10
    _: KW_ONLY
    smoothing: float = 1.0

    def neighbors_needed(self) -> int:
        return self.k

    def _fit(self, rows: Rows) -> None:
        self._neighborhood = Neighborhood(self, rows.X)
        k = self._neighborhood.usable_k(self.k)
        labels, neighbors = rows.targets.matrix, self._neighborhood.leave_one_out(k)
        self._votes = neighbor_votes(labels, neighbors.indices)
        self.posterior_ = posterior_table(labels, self._votes, k, self.smoothing)

    def free_scores(self) -> Array:
        """Each row is left out of its own neighbours, and out of the counts that it looks up."""
        labels, scores = self._targets.matrix, []
        tally = _tally(labels, self._votes, len(self.posterior_) - 1)
        sizes = tally.sum(axis=1, keepdims=True)
        # The row itself comes off the counts: first as one without the label, then as one with it.
        for itself in np.eye(2)[:, :, None, None]:
            table = _posterior((tally - itself).clip(0), (sizes - itself).clip(0), self.smoothing)
            scores.append(look_up(table, self._votes)[1])
        return np.where(labels, scores[1], scores[0])

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        neighbors = self._neighborhood.query(table, len(self.posterior_) - 1)
        votes = neighbor_votes(self._targets.matrix, neighbors.indices)
        likely, scores = look_up(self.posterior_, votes)
        return self._targets.decide(scores, likely), scores
