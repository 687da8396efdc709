"""What the methods that wrap a base classifier have in common."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.estimator import Estimator, configured
from mlx._learn.base.parameters import SEED
from mlx._learn.base.rows import Rows, fit_on
from mlx._learn.base.scores import label_scores
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import Space, fit_space
from mlx._runtime.cache import sharing
from mlx.classifiers.adapter import ScikitClassifier, acceptable, coding_for, seeded_clone
from mlx.classifiers.base import ProbabilityClassifier
from mlx.classifiers.baselines import Logistic, base_or_default
from mlx.errors import MlxError

_MOST_MODELS = 20_000


def probabilities(model: Any, values: Matrix, multilabel: bool) -> Array:
    """A fitted classifier's scores from 0 to 1. Margins are squashed, keeping their order."""
    scores = label_scores(model, values)
    if hasattr(model, "predict_proba") or not hasattr(model, "decision_function"):
        return scores
    return expit(scores) if multilabel else softmax(scores, axis=1)


def with_columns(table: FeatureMatrix, columns: Array) -> FeatureMatrix:
    """The table with more columns at its end: nominal if they are boolean, else numeric."""
    nominal = np.append(table.nominal, np.full(columns.shape[1], columns.dtype == bool))
    if is_sparse(table.values):
        blocks = [table.values, sparse.csr_array(columns.astype(float))]
        return FeatureMatrix(sparse.hstack(blocks, format="csr"), nominal)
    return FeatureMatrix(np.hstack([table.values, columns]), nominal)


def fit_base(base: Any, rows: Rows, y: Array) -> Any:
    """A clone of the base, fitted on the rows' table with these labels in place of their own."""
    table = rows.X
    rows = replace(rows, X=table.values).with_labels(y.astype(int))
    return fit_on(configured(base, nominal=table.nominal), rows)


class ClassModel:
    """A clone of the base, fitted on classes numbered from 0. A lone class needs no model."""

    def __init__(self, base: Any, rows: Rows, y: Array, n_classes: int = 2) -> None:
        self.n_classes, self.seen = n_classes, np.unique(y).astype(int)
        self.model = None
        if len(self.seen) > 1:
            self.model = fit_base(base, rows, y)

    def probabilities(self, table: FeatureMatrix) -> Array:
        """(rows, classes)."""
        chances = np.zeros((len(table), self.n_classes))
        if self.model is None:
            chances[:, self.seen] = 1
        else:
            chances[:, self.seen] = probabilities(self.model, table.values, multilabel=False)
        return chances

    def positive(self, table: FeatureMatrix) -> Array:
        """Each row's probability of class 1."""
        return self.probabilities(table)[:, 1]


@dataclass(eq=False, repr=False)
class Transformation(ProbabilityClassifier):
    """A subclass implements ``_fit_models`` and ``_predict``."""

    rules: ClassVar = {"random_state": SEED}
    # Whether a scikit-learn base may get features that are scaled and one-hot already, which
    # saves doing that for each clone.
    _codes_once = False

    estimator: Any = None
    _: KW_ONLY
    nominal: Any = "auto"
    random_state: int | None = 0

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        raise NotImplementedError

    def _n_models(self, n_labels: int) -> int:
        """About how many clones of the base it fits."""
        return n_labels

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        if (needed := self._n_models(labels.shape[1])) > _MOST_MODELS:
            raise MlxError(
                f"{type(self).__name__} would fit {needed:,} models for {labels.shape[1]:,} "
                f"labels, and the limit is {_MOST_MODELS:,}. Use fewer labels, or a method that "
                "suits many, such as ml-knn or auto."
            )

    def _fit(self, rows: Rows) -> None:
        table, targets = rows.X, rows.targets
        self.check_labels(targets.matrix, targets.multilabel)
        base = base_or_default(self.estimator)
        self._space: Space | None = None
        if self._codes_once and type(base) is Logistic:
            from mlx.classifiers.regression import CentredRegression, regression_params

            base.check_parameters()
            regression = CentredRegression(**regression_params(base.C, base.max_iter))
            base, table = regression, self._learn_coding(table, base.scale, regression)
        elif not isinstance(base, Estimator):
            if self._codes_once and coding_for(base, "auto", table)[1] == "one-hot":
                base = seeded_clone(base, self.random_state)
                table = self._learn_coding(table, "none", base)
            else:
                base = ScikitClassifier(base, scale="none", random_state=self.random_state)
        # The clones then share what depends on the rows alone: neighbours, a kernel matrix.
        with sharing():
            self._fit_models(base, replace(rows, X=table), targets.matrix)

    def _learn_coding(self, table: FeatureMatrix, scale: str, estimator: Any) -> FeatureMatrix:
        """The table scaled and one-hot for ``estimator``. New rows are then coded alike."""
        self._space, points = fit_space(table, scale, "one-hot")
        points = acceptable(points, estimator)
        self._sparse = is_sparse(points)
        return FeatureMatrix.numeric(points)

    def _read_table(self, X: Any) -> FeatureMatrix:
        table = super()._read_table(X)
        if self._space is None:
            return table
        points = self._space.transform(table)
        return FeatureMatrix.numeric(points if self._sparse else dense(points))

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores in one pass, both (rows, ``classes_``)."""
        with sharing():
            return super().predict_and_score(X)

    def _above_half(self, scores: Array) -> tuple[Array, Array]:
        return self._targets.decide(scores, scores > 0.5), scores
