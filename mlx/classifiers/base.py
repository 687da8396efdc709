"""What our classifiers have in common."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from mlx.arrays import Array
from mlx.estimator import TableEstimator
from mlx.preprocessing.table import Table
from mlx.targets import Targets
from mlx.threads import one_blas_thread


class LabelClassifier(ClassifierMixin, TableEstimator):
    """Serves single-label and multi-label data through one label matrix."""

    def _fit(self, table: Table, targets: Targets) -> None:
        raise NotImplementedError

    def _predict(self, table: Table) -> tuple[Array, Array]:
        """The boolean predictions and the scores, both (rows, labels)."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
        """
        table = self._fit_table(X)
        self._targets = Targets.read(y, len(table))
        with one_blas_thread():
            self._fit(table, self._targets)
        self.classes_ = self._targets.classes
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's class, or for multi-label data a (rows, labels) matrix of 0 and 1."""
        predicted, _ = self._predict_and_score(X)
        return self._targets.restore(predicted)

    def _predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """As ``_predict``, with a column for each of ``classes_``. The runner calls this."""
        with one_blas_thread():
            return self._predict(self._read_table(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class ProbabilityClassifier(LabelClassifier):
    """A classifier whose scores lie between 0 and 1."""

    def predict_proba(self, X: Any) -> Array:
        """Return (rows, labels) scores from 0 to 1; for single-label data each row sums to 1."""
        _, scores = self._predict_and_score(X)
        if self._targets.multilabel:
            return scores
        scores = np.maximum(scores, np.finfo(float).tiny)
        return scores / scores.sum(axis=1, keepdims=True)
