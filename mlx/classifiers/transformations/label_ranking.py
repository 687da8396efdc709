"""Calibrated label ranking (Fürnkranz, Hüllermeier, Loza Mencía and Brinker, 2008)."""

from itertools import combinations
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.progress import report_progress
from mlx.classifiers.transformations.base import ClassModel, Transformation
from mlx.classifiers.transformations.binary_relevance import LabelModels


class CalibratedLabelRanking(Transformation):
    """Labels compete in pairs, and those with more votes than a neutral label are predicted.

    A pair's model learns on the rows that have just one of the two; with no such row, each gets
    half a vote. Each label's contest with the neutral one is its binary relevance model.

    A score is the label's lead in votes over the neutral label, mapped so that a lead is above
    one half. The probability of that last model orders equal leads. A label that ties with the
    neutral one is off; in MULAN it is on.

    Parameters
    ----------
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    References
    ----------
    Fürnkranz, Hüllermeier, Loza Mencía and Brinker (2008). Multilabel classification via calibrated
        label ranking. Machine Learning 73.
    """

    _codes_once = True

    def _n_models(self, n_labels: int) -> int:
        return n_labels * (n_labels + 1) // 2

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        self._against_neutral = LabelModels(base, rows, labels)
        pairs = list(combinations(range(labels.shape[1]), 2))
        self._contests: list[ClassModel] = []
        for first, second in pairs:
            report_progress("fitting label pairs", len(self._contests) / len(pairs))
            decided = np.flatnonzero(labels[:, first] != labels[:, second])
            self._contests.append(ClassModel(base, rows.take(decided), labels[decided, second]))

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        relevance = self._against_neutral.scores(table)
        n_labels, votes = relevance.shape[1], (relevance > 0.5).astype(float)
        neutral = n_labels - votes.sum(axis=1, keepdims=True)
        for pair, contest in zip(combinations(range(n_labels), 2), self._contests, strict=True):
            chances = contest.probabilities(table)
            votes[:, pair] += (1 + np.sign(chances - chances[:, ::-1])) / 2
        # Leads differ by at least half a vote, so a quarter orders equal ones and swaps no others.
        lead = votes - neutral + (relevance - 1) / 4
        scores = 0.5 + lead / (2 * n_labels + 1)
        return self._above_half(scores)
