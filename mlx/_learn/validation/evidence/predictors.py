"""What the other rows say about each label of a row. A row's own labels never count."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import logit

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.rows import Rows
from mlx._learn.kernels.ridge import KernelRidge
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings
from mlx._learn.preprocessing.smoothing import mse_bandwidth
from mlx._learn.preprocessing.space import Coding, Space
from mlx._learn.validation.evidence.similar import similar_rows
from mlx._learn.validation.out_of_sample import (
    InnerFolds,
    in_row_order,
    neighbors_out_of_sample,
    out_of_sample,
)
from mlx._runtime.cache import shared
from mlx._runtime.threads import row_blocks

# The places of some predictors in ``Predictors.of``.
PRIOR, VOTES, SCORE = 1, 2, 3
# A feature that at most this share of the rows has is a keyword.
_RARE_FEATURE = 0.2
# Beside the neighbours, the prior votes with this weight.
_NEIGHBORS, _PRIOR_VOTE = 20, 0.2
# Heavier than predicting would want: a smooth fit learns less of the wrong labels.
_RIDGE_PENALTY = 1.0
_EXACT_RIDGE_ROWS = 8000


def keyword_shares(values: Matrix, labels: Array, folds: InnerFolds) -> Array | None:
    """(rows, labels): the label's highest share among other rows that have one of this row's
    rare features, or None if no feature is rare. One word often decides a label, which a
    distance over all words blurs."""
    present = values != 0
    counts = np.asarray(present.sum(axis=0)).ravel()
    rare = np.flatnonzero((counts > 1) & (counts <= _RARE_FEATURE * len(labels)))
    if not len(rare):
        return None
    present = sparse.csr_array(present[:, rare], dtype=np.float32)

    def shares(train: Array, test: Array, own: int = 0) -> Array:
        """``own`` is 1 if the test rows are among the training rows, and must be taken out."""
        known, asked = present[train], present[test]
        # The other rows, and two more without the label, so that a chance meeting counts little.
        totals = known.sum(axis=0) + (2 - own)
        filled = np.flatnonzero(np.diff(asked.indptr))
        highest = np.zeros((len(test), labels.shape[1]), np.float32)
        if not len(filled):
            return highest
        for label, column in enumerate(labels.T):
            together = known.T @ column[train].astype(np.float32)
            own_part = np.repeat(own * column[test].astype(np.float32), np.diff(asked.indptr))
            each = (together[asked.indices] - own_part) / totals[asked.indices]
            highest[filled, label] = np.maximum.reduceat(each, asked.indptr[filled])
        return highest

    everyone = np.arange(len(labels))
    return in_row_order(out_of_sample(folds, shares, lambda: shares(everyone, everyone, own=1)))


class Evidence:
    """The parts of the predictors that depend on the features alone, and so serve any labels.

    Where rows have groups or times, the rows of a row's own group or period do not count either.
    """

    def __init__(self, editor: NeighborSettings, rows: Rows) -> None:
        self._table, self._scale, self.seed = rows.X, editor.scale, editor.random_state
        self.settings = [getattr(editor, name) for name in NeighborSettings.rules]
        self._neighborhood = Neighborhood(editor, rows.X)
        self._cosine = editor.distance == "cosine"
        smoothed = editor.nominal_distance == "kdtm" and rows.X.nominal.any()
        self._coding: Coding = "smoothed" if smoothed else "overlap"
        self._rows, self.folds = rows, InnerFolds.for_every_row(rows, self.seed)

    @cached_property
    def points(self) -> Matrix:
        """The rows as the ridge sees them."""
        bandwidth = mse_bandwidth(self._table) if self._coding == "smoothed" else None
        space = Space(self._table, self._scale, self._coding, bandwidth, not self._cosine)
        return space.transform(self._table)

    @cached_property
    def neighbors(self) -> Array:
        """(rows, neighbours), the nearest first."""
        k = min(_NEIGHBORS, self._neighborhood.most_neighbors(self._rows.splitter.copies))
        return neighbors_out_of_sample(self._neighborhood, self.folds, k).indices

    @property
    def similar(self) -> Array:
        """The rows to show beside each row, as a ``Verdict`` holds them."""
        return similar_rows(self._table, self.neighbors)

    def ridge(self, among: Array | None = None) -> KernelRidge:
        """The kernel ridge regression on all rows, or on some."""

        splitter = self._rows.splitter
        copies = (splitter if among is None else splitter.take(among)).copies

        def build() -> KernelRidge:
            return KernelRidge(
                self.points if among is None else self.points[among],
                self._cosine,
                self.seed,
                penalty=_RIDGE_PENALTY,
                cholesky_rows=_EXACT_RIDGE_ROWS,
                copies=copies,
            )

        settings = (self._scale, self._coding, self._cosine, self.seed)
        return shared(build, "ridge", self._table, settings, among, copies)

    @cached_property
    def _whole_ridge(self) -> KernelRidge:
        return self.ridge()

    def scores(self, targets: Array) -> Array:
        """The ridge's out-of-sample estimates of these (rows, columns) numbers."""

        def fit_and_score(train: Array, test: Array) -> Array:
            return self.ridge(train).fit(targets[train])[1].predict(self.points[test])

        def leave_one_out() -> Array:
            return self._whole_ridge.fit(targets)[0]

        by_fold = out_of_sample(self.folds, fit_and_score, leave_one_out, free_skips_copies=True)
        return in_row_order(by_fold).astype(np.float32, copy=False)

    def spread(self, targets: Array, among: Array) -> Array:
        """All rows' estimates of numbers that only the rows ``among`` have, out of sample."""

        def fit_and_score(train: Array, test: Array) -> Array:
            return self.ridge(among[train]).fit(targets[train])[1].predict(self.points[among[test]])

        own, model, _ = self.ridge(among).fit(targets)
        folds = InnerFolds.for_every_row(self._rows.take(among), self.seed)
        estimates = model.predict(self.points)
        by_fold = out_of_sample(folds, fit_and_score, lambda: own, free_skips_copies=True)
        estimates[among] = in_row_order(by_fold)
        return estimates

    def predictors(self, labels: Array, outside: Array | None = None) -> "Predictors":
        """Those of labels, or of their probabilities. ``outside`` is as ``Rows.scores``."""
        keywords = keyword_shares(self._table.values, labels, self.folds)
        return Predictors(labels, self.scores(labels), self.neighbors, keywords, outside)


def _soft_logit(share: Array, margin: float) -> Array:
    share = np.clip(share, 0, 1)
    return np.log((share + margin) / (1 + margin - share))


class Predictors:
    """Out-of-sample scores, neighbours and keyword shares, with a weight for each row."""

    def __init__(
        self,
        labels: Array,
        scores: Array,
        neighbors: Array,
        keywords: Array | None,
        outside: Array | None = None,
    ) -> None:
        self.labels, self.neighbors = labels, neighbors
        self.scores, self._keywords = scores, keywords
        self._outside = outside
        self.set_weights(np.ones(len(labels)))

    def set_weights(self, weights: Array) -> None:
        """Count each row with this weight from now on."""
        self.weights = weights.astype(np.float32)
        self._total = weights.sum()
        self._positives = sum(
            weights[rows] @ self.labels[rows]
            for rows in row_blocks(*self.labels.shape, cells=2**22)
        )

    def similarity(self) -> Array:
        """(labels, labels): the correlation between the labels' scores."""
        centred = self.scores - self.scores.mean(axis=0)
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-6)
        return centred.T @ centred

    def neighbor_weights(self, rows: Array) -> Array:
        """(rows, neighbours): how much each neighbour counts."""
        ranks = np.arange(self.neighbors.shape[1], dtype=np.float32)
        return self.weights[self.neighbors[rows]] / (ranks + 2)

    def of(self, rows: Array) -> Array:
        """(predictors, rows, labels). The first is 1, and the second the prior log-odds."""
        own = self.weights[rows, None].astype(float)
        prior = (self._positives - own * self.labels[rows] + 0.5) / (self._total - own + 1)
        prior = prior.astype(np.float32)
        weights = self.neighbor_weights(rows)
        votes = _PRIOR_VOTE * prior
        for weight, neighbor in zip(weights.T, self.neighbors[rows].T, strict=True):
            votes += weight[:, None] * self.labels[neighbor]
        votes /= weights.sum(axis=1, keepdims=True) + _PRIOR_VOTE
        scores = self.scores[rows]
        predictors = [
            np.ones_like(scores),
            logit(np.clip(prior, 1e-6, 1 - 1e-6)),
            _soft_logit(votes, 0.02),
            _soft_logit(scores, 0.02),
            _soft_logit(scores, 0.1),
            scores,
            np.broadcast_to(scores.max(axis=1, keepdims=True), scores.shape),
            np.clip((scores - prior) / np.sqrt(prior * (1 - prior) + 1e-9), -2, 2),
        ]
        if self._keywords is not None:
            predictors += [self._keywords[rows], _soft_logit(self._keywords[rows], 0.02)]
        if self._outside is not None:
            for source in self._outside[rows].swapaxes(0, 1):
                # Where a source is silent, the ridge speaks for it.
                source = np.where(np.isnan(source), scores, source)
                predictors += [source, _soft_logit(source, 0.02)]
        return np.array(predictors, np.float32)
