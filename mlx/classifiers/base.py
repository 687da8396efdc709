"""What our classifiers have in common."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from mlx._learn.base.arrays import Array, dense
from mlx._learn.base.many_labels import fits_dense, too_many_labels
from mlx._learn.base.rows import Rows, given_rows
from mlx._learn.preprocessing.estimator import FeatureEstimator
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.evidence.guesses import guessed_labels
from mlx._runtime.threads import one_blas_thread


class LabelClassifier(ClassifierMixin, FeatureEstimator):
    """Serves single-label and multi-label data through one label matrix."""

    # Whether it can learn from more labels than a dense matrix holds.
    takes_sparse_labels: ClassVar[bool] = False

    def _fit(self, rows: Rows) -> None:
        """Learn from rows whose ``X`` is a ``FeatureMatrix``."""
        raise NotImplementedError

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        """The boolean predictions and the scores, both (rows, labels)."""
        raise NotImplementedError

    def free_scores(self) -> Array | None:
        """The training rows' scores, each as if that row had not been trained on, if they come
        free (leave-one-out, out of bag). With None, inner folds have to supply them."""
        return None

    def _reads_unknown(self) -> bool:
        """Whether ``_fit`` takes unknown cells as they are. If not, it gets a guess in each."""
        return False

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
            NaN marks an unknown cell, which is guessed as ``ImputeEditor`` would.
        """
        return self.fit_rows(given_rows(self, X, y))

    def fit_rows(self, rows: Rows) -> Self:
        rows = replace(rows, X=self._fit_table(rows.X))
        if not (self.takes_sparse_labels or fits_dense(*rows.targets.compact.shape)):
            raise too_many_labels(type(self).__name__, rows.targets.compact.shape)
        with one_blas_thread():
            if rows.unknown is not None and not (rows.unknown_as_off or self._reads_unknown()):
                rows = rows.with_labels(guessed_labels(rows, self))
            self._targets = rows.targets
            self._fit(rows)
        self.classes_ = self._targets.reported_classes
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's class, or for multi-label data a (rows, labels) matrix of 0 and 1."""
        predicted, _ = self.predict_and_score(X)
        return self._targets.restore(predicted)

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores in one pass, both (rows, ``classes_``)."""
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
        _, scores = self.predict_and_score(X)
        if self._targets.multilabel:
            return scores if self._targets.came_sparse else dense(scores)
        scores = np.maximum(scores, np.finfo(float).tiny)
        return scores / scores.sum(axis=1, keepdims=True)
