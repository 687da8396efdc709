"""From several trees' scores to one calibrated probability for each of a row's best labels."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit

from mlx._learn.base.arrays import Array, Matrix, squared_norms, unit_rows
from mlx._learn.base.many_labels import NO_LABEL, best_labels, cells_at, from_listed
from mlx._learn.solvers.logistic import BinaryLogit
from mlx.classifiers.label_tree.tree import Tree, child_products

_LEAST_IN_CENTROID = 0.01
_LEAST_SCORE, _MAX_LOGIT = 1e-9, 30.0
# Where few rows are held out, the log-odds stay near 1 + 1.5 times the trees' log-score.
_PRIOR_INTERCEPT, _PRIOR_SLOPE, _PRIOR_PRECISION = 1.0, 1.5, 0.3
# A false label of this score is sure to be in the sample that the calibration is fitted on.
_SURE_SCORE, _LEAST_SAMPLED = 0.1, 0.02
# So many of the labels whose own text a row matches are weighed, wherever the trees put them.
_MATCHED_LABELS = 10


def label_centroids(points: Matrix, by_label: Matrix) -> Matrix:
    """(labels, columns): the sum of each label's rows, at length 1, less its smallest cells."""
    centroids = unit_rows(by_label.astype(np.float32) @ points)
    centroids.data[np.abs(centroids.data) < _LEAST_IN_CENTROID] = 0
    centroids.eliminate_zeros()
    centroids.indices, centroids.indptr = sparse.safely_cast_index_arrays(centroids, np.int32)
    return centroids


def match_records(matches: Matrix, labels: Matrix) -> Array:
    """(2, labels): how often a match with the label's text is right, and how often one occurs.

    Both are logs: the first beside other labels, and the second beside the label's own rows.
    """
    strengths = matches.power(2)
    n_matches, n_right = strengths.sum(axis=0), (strengths * labels).sum(axis=0)
    usual = (n_right.sum() + 1) / (n_matches.sum() + 1)
    precision = (n_right + usual) / (n_matches + 1)
    frequency = (n_matches + 1) / (labels.sum(axis=0) + 1)
    return np.log([precision / usual, frequency]).astype(np.float32)


class Ranker:
    """Finds a row's likeliest labels, and the evidence on each that the calibration weighs."""

    _match_records: Array | None = None

    def __init__(
        self,
        trees: Sequence[Tree],
        centroids: Matrix,
        counts: Array,
        seen: Array,
        beam: int,
        records: Array | None = None,
    ) -> None:
        """``counts`` are each label's training rows, and ``seen`` the columns that those use."""
        self._match_records = records
        self._trees, self._centroids, self._seen, self._beam = list(trees), centroids, seen, beam
        log_counts = np.log1p(counts)
        typical = np.average(log_counts, weights=counts + 1e-9)
        self._commonness = (log_counts - typical).astype(np.float32)

    def _without_unseen(self, points: Matrix) -> Matrix:
        """The rows at their own length, on the columns that were seen.

        A new text loses its unknown words like this. A held-out one has to, or it would score less.
        """
        known = points.copy()
        known.data *= self._seen[known.indices]
        stretch = np.sqrt(squared_norms(points) / squared_norms(known).clip(1e-12))
        known.data *= np.repeat(stretch, np.diff(known.indptr))
        return known

    def _search(self, points: Matrix, k: int) -> tuple[Array, Array]:
        n_labels = len(self._commonness)
        if k < n_labels:
            lists = (tree.search(points, self._beam, k) for tree in self._trees)
            return best_labels(sum(from_listed(*best, n_labels) for best in lists), k)
        totals = np.zeros((points.shape[0], n_labels), np.float32)
        for tree in self._trees:
            labels, scores = tree.search(points, n_labels, n_labels)
            totals[np.arange(len(totals))[:, None], labels] += scores
        return np.broadcast_to(np.arange(n_labels), totals.shape), totals

    def evidence(
        self, points: Matrix, k: int, matches: Matrix | None = None
    ) -> tuple[Array, list[Array]]:
        """The (rows, k) labels, and terms that broadcast to that shape: the log-score is second.

        If ``k`` is the number of labels, they come in their order and no branch is passed over.
        Otherwise a few more follow, whose own text the row ``matches``.
        """
        points = self._without_unseen(points)
        labels, totals = self._search(points, k)
        scores = (totals / len(self._trees)).clip(_LEAST_SCORE).astype(np.float32)
        if matches is not None and k < len(self._commonness):
            labels, scores = _with_matched(labels, scores, matches)
        logs, commonness = np.log(scores), self._commonness[labels]
        one_each = np.arange(len(self._commonness) + 1)
        cosines = child_products(points, self._centroids, one_each, labels.clip(0))[:, :, 0]
        terms = [
            np.ones(1, np.float32),
            logs,
            scores,
            logs.max(axis=1, keepdims=True),
            np.log(scores.sum(axis=1, keepdims=True)),
            commonness,
            commonness * logs,
            cosines,
            np.sqrt(cosines.clip(0)),
            cosines - cosines.max(axis=1, keepdims=True),
        ]
        if matches is not None and self._match_records is not None:
            match = cells_at(matches, labels).astype(np.float32)
            precision, frequency = self._match_records[:, labels]
            terms += [match * term for term in (1, logs, commonness, precision, frequency)]
        return labels, terms


def _with_matched(labels: Array, scores: Array, matches: Matrix) -> tuple[Array, Array]:
    """Adds the best matched labels that the trees left out, with the row's lowest score."""
    matched, _ = best_labels(matches, _MATCHED_LABELS)
    matched[(matched[:, :, None] == labels[:, None]).any(axis=2)] = NO_LABEL
    lowest = np.broadcast_to(scores.min(axis=1, keepdims=True), matched.shape)
    return np.hstack([labels, matched]), np.hstack([scores, lowest])


def fit_calibration(terms: Array, hits: Array, rng: np.random.Generator) -> Array:
    """The coefficients of the (terms, cells) evidence, by logistic regression.

    Most false cells with low scores are left out, and the others count for them.
    """
    sampled = np.where(hits, 1, (np.exp(terms[1]) / _SURE_SCORE).clip(_LEAST_SAMPLED, 1))
    kept = rng.random(len(hits)) < sampled
    prior = np.pad([_PRIOR_INTERCEPT, _PRIOR_SLOPE], (0, len(terms) - 2))
    regression = BinaryLogit(prior, _PRIOR_PRECISION)
    regression.update(terms[:, kept].astype(float), hits[kept], 1 / sampled[kept])
    return regression.coefficients.astype(np.float32)


def calibrated(labels: Array, terms: list[Array], coefficients: Array) -> Array:
    """The probability of each listed label, which is never quite 0 or 1."""
    logits = np.zeros(labels.shape, np.float32)
    for coefficient, term in zip(coefficients, terms, strict=True):
        logits += coefficient * term
    return expit(logits.clip(-_MAX_LOGIT, _MAX_LOGIT), dtype=float) * (labels != NO_LABEL)
