"""Any classifier, with another rule for turning its scores into label sets."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from mlx._learn.base.abilities import abilities_of
from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.base.delegation import DelegatingClassifier
from mlx._learn.base.parameters import SEED, Rule, at_least, number, one_of
from mlx._learn.base.rows import Rows, fit_on, given_rows
from mlx._learn.validation.cuts import (
    LEARNED_RULES,
    LabelCuts,
    as_rule,
    choose_cuts,
    fewest_tags,
    is_learned,
    wanted_precision,
)
from mlx._learn.validation.out_of_sample import InnerFolds, classifier_scores
from mlx._learn.validation.reuse import reused
from mlx.errors import MlxError, warn
from mlx.metrics.intervals import wilson
from mlx.metrics.table import TABLE, Metric, Predictions

_CUT_FOLDS = 5
THRESHOLD = (
    one_of("own", *LEARNED_RULES)
    | number("a number", lambda value: True)
    | Rule("{precision: SHARE} with a share below 1", lambda value: bool(wanted_precision(value)))
)
METRIC = Rule(
    "the name of a metric",
    lambda value: isinstance(value, Metric) or (isinstance(value, str) and value in TABLE),
    tuple(TABLE),
)


def as_metric(metric: str | Metric) -> Metric:
    """The metric that a ``metric`` parameter stands for."""
    if metric == "hierarchy_violations":
        raise MlxError("Nothing can be tuned for hierarchy_violations, which is always 0.")
    if metric == "hierarchical_f1":
        # The two are equal on label sets that have their ancestors.
        return TABLE["micro_f1"]
    return TABLE[metric] if isinstance(metric, str) else metric


def _cell_counts(rows: Rows, places: Array, predicted: Matrix) -> Array:
    """The numbers of right, true and predicted labels in these rows."""
    unknown = None if rows.unknown is None else rows.unknown[places]
    answers = Predictions(rows.targets.matrix[places], predicted, unknown=unknown)
    return answers.label_counts.sum(axis=1)


def _held_out_counts(rule: str, rows: Rows, scored: Array, scores: Matrix) -> Array:
    """As ``_cell_counts``, with each row under a cut that the others chose.

    On the rows that chose it, a cut seems to have just the precision that was asked for.
    """
    part_of_row = np.random.default_rng(0).permutation(len(scored)) % _CUT_FOLDS
    counts = np.zeros(3, int)
    for part in np.unique(part_of_row):
        own, others = np.flatnonzero(part_of_row == part), np.flatnonzero(part_of_row != part)
        cuts = choose_cuts(rule, rows, scored[others], scores[others], TABLE["accuracy"])
        counts += _cell_counts(rows, scored[own], cuts.apply(scores[own])).astype(int)
    return counts


def _reached(hits: int, true: int, predicted: int) -> dict[str, float]:
    precision, low, high = wilson(hits, predicted) if predicted else (0.0, 0.0, 1.0)
    return {
        "precision": precision,
        "precision_low": low,
        "precision_high": high,
        "recall": hits / max(true, 1),
    }


@dataclass(eq=False, repr=False)
class Thresholded(DelegatingClassifier):
    """Predict the labels whose scores are above a cut.

    Cuts are chosen on out-of-sample scores of the training rows: leave-one-out or out-of-bag ones
    where the classifier has them and the rows have no groups or times, else those of inner folds.
    Except under "own" and a number, a row gets at least its top label if every training row has
    one. Single-label data keeps the classifier's own predictions.

    Parameters
    ----------
    classifier : estimator
        One of ours, or any that takes a label matrix.
    threshold : {"tuned", "per-label", "cardinality", "own"}, float or dict, default="tuned"
        The one cut that is best for ``metric``; a cut for each label of ten rows or more, for its
        own F1; the one cut that gives as many labels as the rows have; the classifier's own
        rule; or this cut. ``{"precision": 0.9}`` is the lowest cut at which that share of the
        predicted labels is right, and may leave a row with none.
    metric : str, default="accuracy"
        A name of ``mlx.metrics.METRICS``. A ranking metric stands for accuracy.
    folds : int, default=3
        The number of inner folds.
    random_state : int or None, default=0
        Seeds them.

    Attributes
    ----------
    classifier_ : estimator
        The fitted clone.
    thresholds_ : ndarray of shape (labels,), or None
        Each label's cut. None where the classifier's own predictions stand.
    reached_ : dict of str to float, or None
        If a precision was asked for, the "precision" and "recall" on rows that neither the
        classifier nor the cut has learned from, and the ends of a 95% interval, "precision_low"
        and "precision_high". A row and its copies count once.

    Examples
    --------
    >>> from mlx.classifiers import MLkNN
    >>> X = [[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]]
    >>> Y = [[1, 0], [1, 0], [1, 0], [1, 1], [1, 1], [1, 1]]
    >>> Thresholded(MLkNN(k=2), 0.1).fit(X, Y).predict([[0.05]]).tolist()
    [[1, 1]]
    >>> Thresholded(MLkNN(k=2), "tuned").fit(X, Y).predict([[0.05]]).tolist()
    [[1, 0]]
    """

    rules: ClassVar = {
        "threshold": THRESHOLD,
        "metric": METRIC,
        "folds": at_least(2),
        "random_state": SEED,
    }

    classifier: Any
    threshold: str | float | dict[str, float] = "tuned"
    _: KW_ONLY
    metric: str | Metric = "accuracy"
    folds: int = 3
    random_state: int | None = 0

    # Why the precision that was asked for does not hold, if it does not.
    _shortfall = ""

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier and choose the cuts."""
        return self.fit_rows(given_rows(self, X, y))

    def fit_rows(self, rows: Rows) -> Self:
        self.check_parameters()
        classifier = clone(self.classifier)
        self.classifier_ = reused(
            lambda: fit_on(classifier, rows), "fitted", classifier, rows, latest_only=True
        )
        targets, self._cuts, self._shortfall = rows.targets, None, ""
        self.reached_: dict[str, float] | None = None
        self._dtype, self._came_sparse = targets.dtype, targets.came_sparse
        if targets.multilabel and is_learned(self.threshold):
            self._cuts = self._learn_cuts(rows)
        elif targets.multilabel and self.threshold != "own":
            self._cuts = LabelCuts(np.full(len(targets.classes), self.threshold, float))
        self.thresholds_ = self._cuts.values if self._cuts else None
        return self

    def _learn_cuts(self, rows: Rows) -> LabelCuts:
        classifier, fitted = self.classifier, self.classifier_
        if abilities_of(getattr(fitted, "editor_", None)).repairs_labels:
            rows = fitted.editor_.trusted(rows)
            classifier, fitted = classifier.classifier, fitted.classifier_
        labels, metric = rows.targets.matrix, as_metric(self.metric)
        folds = InnerFolds.for_tuning(labels, rows.splitter, self.folds, self.random_state)
        scores = classifier_scores(classifier, fitted, rows, folds)
        if wanted := wanted_precision(self.threshold):
            return self._cuts_for_precision(wanted, rows, folds.scored, scores)
        return choose_cuts(as_rule(self.threshold), rows, folds.scored, scores, metric)

    def _cuts_for_precision(
        self, wanted: float, rows: Rows, scored: Array, scores: Matrix
    ) -> LabelCuts:
        if (copies := rows.splitter.copies) is not None:
            # A copy is no further evidence of a precision.
            first = np.sort(np.unique(copies[scored], return_index=True)[1])
            scored, scores = scored[first], scores[first]
        rule, needed = as_rule(self.threshold), fewest_tags(wanted)
        cuts = choose_cuts(rule, rows, scored, scores, TABLE["accuracy"])
        hits, _, predicted = _cell_counts(rows, scored, cuts.apply(scores))
        self.reached_ = _reached(*_held_out_counts(rule, rows, scored, scores).tolist())
        if predicted < needed:
            reason = f"it takes at least {needed:,} predicted tags to show"
        elif hits / predicted < wanted:
            reason = f"the best cut that leaves {needed:,} tags or more has {hits / predicted:.2f}"
        elif self.reached_["precision_high"] < wanted:
            reason = f"its cut gives {self.reached_['precision']:.2f} on other rows"
        else:
            return cuts
        self._shortfall = f"A precision of {wanted:g} cannot be reached on these rows: {reason}."
        warn(f"{self._shortfall} The cut that comes nearest is used instead.")
        return cuts

    def check_precision(self) -> None:
        """Raise MlxError if a precision was asked for that the training rows do not bear out."""
        if self._shortfall:
            raise MlxError(f"{self._shortfall} Ask for a lower one, or label more rows.")

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores in one pass, both (rows, ``classes_``)."""
        predicted, scores = super().predict_and_score(X)
        return self._cuts.apply(scores) if self._cuts else predicted, scores

    def predict(self, X: Any) -> Array:
        """Return each row's class, or for multi-label data a (rows, labels) matrix of 0 and 1."""
        if getattr(self, "_cuts", None) is None:
            return super().predict(X)
        predicted = self.predict_and_score(X)[0]
        return (predicted if self._came_sparse else dense(predicted)).astype(self._dtype)
