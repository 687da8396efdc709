"""Binary relevance: each label is learned by itself."""

from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.progress import report_progress
from mlx.classifiers.transformations.base import ClassModel, Transformation


class LabelModels:
    """One clone of the base for each label."""

    def __init__(self, base: Any, rows: Rows, labels: Array) -> None:
        self.models: list[ClassModel] = []
        for column in labels.T:
            report_progress("fitting labels", len(self.models) / labels.shape[1])
            self.models.append(ClassModel(base, rows, column))

    def scores(self, table: FeatureMatrix) -> Array:
        """The (rows, labels) probabilities."""
        return np.column_stack([model.positive(table) for model in self.models])


class BinaryRelevance(Transformation):
    """One base model a label. A label is predicted if its probability is above one half.

    Parameters
    ----------
    estimator : classifier, default=None
        The base: one of ours, or a scikit-learn classifier, which gets one-hot categories and
        unscaled numbers. None is logistic regression on min-max scaled features.
    nominal : "auto", "all", boolean mask or list of column names, default="auto"
        Which columns hold categories, as for :class:`MLkNN`. The base is told.
    random_state : int or None, default=0
        Seeds the method's own choices, and a scikit-learn base that has no seed.

    References
    ----------
    Boutell, Luo, Shen and Brown (2004). Learning multi-label scene classification. Pattern
        Recognition 37.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, Y = [[0], [1], [2], [3]], [[1, 0], [1, 0], [1, 1], [0, 1]]
    >>> BinaryRelevance(DecisionTreeClassifier()).fit(X, Y).predict([[2.1]]).tolist()
    [[1, 1]]
    """

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        self._models = LabelModels(base, rows, labels)

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        return self._above_half(self._models.scores(table))
