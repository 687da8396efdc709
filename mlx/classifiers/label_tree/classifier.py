"""The classifier for thousands of labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.base.many_labels import are_many, as_sparse, cells_at, from_listed, stacked
from mlx._learn.base.parameters import COUNT, POSITIVE, SEED, at_least
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.out_of_sample import InnerFolds, out_of_sample
from mlx._runtime import limits
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import map_blocks, row_blocks
from mlx.classifiers.base import ProbabilityClassifier
from mlx.classifiers.decision import METRIC_NAME, RankedSets
from mlx.classifiers.label_tree.clusters import cluster_labels
from mlx.classifiers.label_tree.label_text import MATCHES
from mlx.classifiers.label_tree.ranker import (
    Ranker,
    calibrated,
    fit_calibration,
    label_centroids,
    match_records,
)
from mlx.classifiers.label_tree.tree import Tree, keep_best
from mlx.classifiers.views import FEATURE_GROUPS, ViewMaker
from mlx.errors import MlxError

# The calibration has ten or fifteen coefficients, for which a few hundred rows are enough.
_HELD_OUT_ROWS, _FEWEST_FOLDS, _MOST_FOLDS = 500, 5, 100
# Trees that lack no more than this share of the rows are not worth fitting again.
_SPARED_SHARE = 0.03
_BLOCK_CELLS = 2**21
# The centroid of fewer rows would all but be those rows.
_ROWS_IN_A_CENTROID = 3


def _different_rows(labels: Matrix, copies: Array | None, rows: Array | slice) -> Array:
    """Each label's number of these rows, with a row's copies counted once."""
    if copies is not None:
        labels = labels[np.unique(copies[rows], return_index=True)[1]]
    return labels.sum(axis=0)


def _rows_of(matches: Matrix | None, rows: Array | slice) -> Matrix | None:
    return None if matches is None else matches[rows]


@dataclass(eq=False, repr=False)
class LabelTree(ProbabilityClassifier):
    """Trees of label clusters with a linear SVM at each node, for thousands of labels.

    1. A label's centroid is the normalised sum of its rows. Balanced spherical 2-means halves the
       labels until no leaf has more than ``leaf_size``.
    2. Each node's SVM tells whether a row has a label under it. It learns from the rows that reach
       its parent, and weighs each term by its naive Bayes ratio, as ``AutoClassifier`` does.
    3. A margin m scores exp(−max(1 − m, 0)²). Scores multiply along a path, a beam search follows
       the best paths, and the trees are averaged.
    4. A logistic regression, fitted on rows that were held out, turns that score, the label's
       frequency and the row's cosine with its centroid into a probability. Inside a
       ``Model`` of text, it also weighs how much of the label's own name the row's text holds.
    5. Each row gets the label set that is best for ``metric``, or else its likeliest class.

    With many labels, only each row's best 100 get a probability. ``predict_and_score`` then gives
    sparse arrays, and so do ``predict`` and ``predict_proba`` if ``y`` was sparse.

    Parameters
    ----------
    n_trees : int, default=3
    leaf_size : int, default=100
        The most labels in a leaf.
    C : float, default=0.2
        The SVMs' penalty on errors.
    beam : int, default=10
        How many nodes of each level are followed, where only the best labels are scored.
    metric, feature_groups, nominal, random_state
        As for ``AutoClassifier``.
    keep_rows : bool, default=True
        False keeps no centroid of a label that has fewer than three rows.

    References
    ----------
    Prabhu, Kag, Harsola, Agrawal and Varma (2018). Parabel: partitioned label trees for extreme
    classification with application to dynamic search advertising. WWW.

    Khandagale, Xiao and Babbar (2020). Bonsai: diverse and shallow trees for extreme multi-label
    classification. Machine Learning 109.

    Examples
    --------
    >>> from mlx.datasets import load
    >>> gardens = load("synthetic-gardens-clean")
    >>> model = LabelTree(leaf_size=3).fit(gardens.frame()[:400], gardens.Y[:400])
    >>> model.predict_proba(gardens.frame()[400:]).shape
    (200, 5)
    """

    revision = 1
    takes_sparse_labels: ClassVar = True
    rules: ClassVar = {
        "metric": METRIC_NAME,
        "feature_groups": FEATURE_GROUPS,
        "n_trees": COUNT,
        "leaf_size": at_least(3),
        "C": POSITIVE,
        "beam": COUNT,
        "random_state": SEED,
    }

    n_trees: int = 3
    _: KW_ONLY
    leaf_size: int = 100
    C: float = 0.2
    beam: int = 10
    metric: str = "accuracy"
    feature_groups: Mapping[str, Sequence[int]] | None = None
    nominal: Any = "auto"
    random_state: int | None = 0
    keep_rows: bool = True

    def reads_label_texts(self, n_labels: int, n_rows: int, n_features: int) -> bool:
        return True

    def _points(self, table: FeatureMatrix) -> tuple[Matrix, int]:
        """The rows as the SVMs take them, and how many of the first columns are terms."""
        views = self._view_maker.transform(table)
        return as_sparse(views.all.astype(np.float32)), views.terms.shape[1]

    def _without_matches(self, table: FeatureMatrix) -> tuple[FeatureMatrix, Matrix | None]:
        """The features, and the last columns apart if they are matches with the labels' texts."""
        if MATCHES not in (groups := self.feature_groups or {}):
            return table, None
        start = groups[MATCHES][0]
        matches = as_sparse(table.values[:, start:])
        if not self._targets.multilabel:
            matches = matches[:, self._targets.classes]  # A fold may lack a class.
        return FeatureMatrix(table.values[:, :start], table.nominal[:start]), matches

    def _fit(self, rows: Rows) -> None:
        if len(rows) < 2:
            raise MlxError(
                "label-tree needs at least 2 training rows to validate on; got 1 sample."
            )
        table, matches = self._without_matches(rows.X)
        groups = dict(self.feature_groups or {})
        groups.pop(MATCHES, None)
        self._view_maker = ViewMaker(table, groups)
        points, n_terms = self._points(table)
        labels = as_sparse(rows.targets.compact)
        n_labels, rng = labels.shape[1], np.random.default_rng(self.random_state)
        self._best_only = rows.targets.multilabel and are_many(n_labels, *table.values.shape)
        self._n_listed = limits.BEST_SCORES if self._best_only else n_labels
        seeds, trees = rng.integers(2**31, size=self.n_trees).tolist(), list[Tree]()

        def ranker_of(train: Array | slice, *, grow: bool) -> Ranker:
            training, by_label = points[train], labels[train].T.tocsr()
            centroids = label_centroids(training, by_label)
            if grow:
                trees.clear()
            for seed in seeds[len(trees) :]:
                report_progress("growing label trees", len(trees) / len(seeds))
                shape = cluster_labels(centroids, self.leaf_size, seed)
                trees.append(Tree(training, n_terms, by_label, shape, self.C, seed))
            seen = np.bincount(training.indices, minlength=training.shape[1]) > 0
            counts = np.diff(by_label.indptr)
            if not self.keep_rows:
                n_different = _different_rows(labels[train], rows.splitter.copies, train)
                centroids = as_sparse(centroids * (n_different >= _ROWS_IN_A_CENTROID)[:, None])
                centroids.eliminate_zeros()
            records = None if matches is None else match_records(matches[train], labels[train])
            return Ranker(trees, centroids, counts, seen, self.beam, records)

        def evidence(train: Array, test: Array) -> tuple[Array, Array]:
            ranker = ranker_of(train, grow=True)
            listed, terms = ranker.evidence(points[test], self._n_listed, _rows_of(matches, test))
            return listed, np.stack(np.broadcast_arrays(*terms), axis=2)

        n_folds = np.clip(len(rows) // _HELD_OUT_ROWS, min(_FEWEST_FOLDS, len(rows)), _MOST_FOLDS)
        splitter = replace(rows.splitter, stratify=False).periods_as_groups(_FEWEST_FOLDS)
        folds = InnerFolds(labels, splitter, int(n_folds), rng)
        n_used = math.ceil(_HELD_OUT_ROWS * folds.n_folds / len(rows))
        tests, by_fold = zip(*islice(out_of_sample(folds, evidence), n_used), strict=True)
        held_out = np.concatenate(tests)
        listed, terms = map(np.concatenate, zip(*by_fold, strict=True))
        self._calibrate(labels, held_out, listed, np.moveaxis(terms, 2, 0), rng)
        self._ranker = ranker_of(slice(None), grow=len(held_out) > _SPARED_SHARE * len(rows))

    def _calibrate(
        self, labels: Matrix, rows: Array, listed: Array, terms: Array, rng: np.random.Generator
    ) -> None:
        """Learn the probabilities and the label sets from the evidence on these held-out rows."""
        truth, is_label = labels[rows], listed >= 0
        hits = cells_at(truth, listed)
        self._coefficients = fit_calibration(terms[:, is_label], hits[is_label], rng)
        chances = calibrated(listed, list(terms), self._coefficients)
        may_be_empty = not np.diff(labels.indptr).all()
        self._decision = RankedSets(self.metric, chances, hits, truth.nnz, may_be_empty)

    def _answer(self, points: Matrix, matches: Matrix | None) -> tuple[Matrix, Matrix]:
        listed, terms = self._ranker.evidence(points, self._n_listed, matches)
        chances, n_labels = calibrated(listed, terms, self._coefficients), len(self.classes_)
        if not self._targets.multilabel:
            chances /= chances.sum(axis=1, keepdims=True)
            return top_label(chances, self._targets.frequency), chances
        best, best_chances = keep_best(listed, chances, limits.BEST_SCORES)
        predicted = from_listed(best, self._decision.apply(best_chances), n_labels)
        if self._best_only:
            return predicted, from_listed(best, best_chances, n_labels)
        return dense(predicted), chances

    def _predict(self, table: FeatureMatrix) -> tuple[Matrix, Matrix]:
        table, matches = self._without_matches(table)
        points = self._points(table)[0]
        width = self.beam * self.leaf_size if self._best_only else self._n_listed
        blocks = list(row_blocks(len(table), width, cells=_BLOCK_CELLS))
        answers = map_blocks(
            lambda block: self._answer(points[block], _rows_of(matches, block)), blocks
        )
        predicted, scores = map(stacked, zip(*answers, strict=True))
        return predicted, scores
