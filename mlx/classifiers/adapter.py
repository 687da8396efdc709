"""Any scikit-learn classifier, on our raw features and for both kinds of labels."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from mlx import limits
from mlx.arrays import Array, Matrix, dense, is_sparse
from mlx.classifiers.base import LabelClassifier
from mlx.errors import MlxError
from mlx.parameters import SCALE, SEED, one_of
from mlx.preprocessing.space import fit_space
from mlx.preprocessing.table import Table
from mlx.targets import Targets


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """A clone whose unset ``random_state`` parameters, nested ones too, take the seed."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def acceptable(points: Matrix, estimator: Any) -> Matrix:
    """A copy of the points, dense unless the estimator's tags say that it takes sparse input."""
    if not is_sparse(points) or get_tags(estimator).input_tags.sparse:
        return points.copy()
    if points.shape[0] * points.shape[1] > limits.DENSE_CELLS:
        raise MlxError(
            f"{type(estimator).__name__} takes no sparse input, and {points.shape[0]:,} × "
            f"{points.shape[1]:,} features are too many to make dense."
        )
    return points.toarray()


def _class_scores(model: Any, points: Matrix) -> Array:
    """(rows, classes) from a model fitted on a 1-D target."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(points), dtype=float)
    if hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(points), dtype=float)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    predicted = np.asarray(model.predict(points))
    return (predicted[:, None] == getattr(model, "classes_", np.arange(2))).astype(float)


def _label_scores(model: Any, points: Matrix, predicted: Array) -> Array:
    """(rows, labels) from a model fitted on a label matrix."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            scores = getattr(model, method)(points)
            # Forests and neighbours give a (rows, 2) array for each label.
            if isinstance(scores, list):
                return np.column_stack([label[:, -1] for label in scores])
            return dense(scores).astype(float)
    return predicted.astype(float)


class OneHotClassifier(LabelClassifier):
    """Fits ``_template()`` on scaled and one-hot features."""

    scale: str
    random_state: int | None

    def _template(self) -> Any:
        raise NotImplementedError

    def _is_native(self, template: Any) -> bool:
        tags = get_tags(template).classifier_tags
        return tags is not None and tags.multi_label

    def _fit(self, table: Table, targets: Targets) -> None:
        template, labels = self._template(), targets.matrix
        self._space, points = fit_space(table, self.scale, "one-hot")
        # A label that is always on or always off is predicted so: most classifiers refuse it.
        self._varying = np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0))
        self._native = targets.multilabel and len(self._varying) > 1 and self._is_native(template)
        wanted = labels[:, self._varying].astype(int)
        if not len(self._varying):
            ys = []
        elif not targets.multilabel:
            ys = [wanted.argmax(axis=1)]
        else:
            ys = [wanted] if self._native else list(wanted.T.copy())
        self.estimators_ = [seeded_clone(template, self.random_state) for _ in ys]
        for model, y in zip(self.estimators_, ys, strict=True):
            model.fit(acceptable(points, template), y)

    def _predict(self, table: Table) -> tuple[Array, Array]:
        targets, models = self._targets, self.estimators_
        predicted = np.tile(targets.matrix[0], (len(table), 1))
        if not models:
            return predicted, predicted.astype(float)
        points = acceptable(self._space.transform(table), models[0])
        if not targets.multilabel:
            predicted = np.asarray(models[0].predict(points))[:, None] == self._varying
            if not hasattr(models[0], "predict_proba"):
                has_scores = hasattr(models[0], "decision_function")
                return predicted, _class_scores(
                    models[0], points
                ) if has_scores else predicted * 1.0
            scores = _class_scores(models[0], points)
            # The model's own choice stands, except among classes tied with it.
            chosen = (scores * predicted).sum(axis=1, keepdims=True)
            return targets.decide((scores == chosen) * 1.0, predicted), scores

        if self._native:
            on = dense(models[0].predict(points)) == 1
            varying = _label_scores(models[0], points, on)
        else:
            on = np.column_stack([np.asarray(model.predict(points)) == 1 for model in models])
            varying = np.column_stack([_class_scores(model, points)[:, 1] for model in models])
        scores = predicted.astype(float)
        if not hasattr(models[0], "predict_proba"):
            scores = (2 * scores - 1) * (np.abs(varying).max(axis=1, keepdims=True) + 1)
        predicted[:, self._varying], scores[:, self._varying] = on, varying
        return predicted, scores


class ScikitClassifier(OneHotClassifier):
    """A scikit-learn classifier, given one-hot features and the seed.

    ``multilabel`` is "native" (one model for the label matrix), "per-label", or "auto", which
    follows the estimator's tags.
    """

    _rules: ClassVar = {
        "multilabel": one_of("auto", "native", "per-label"),
        "scale": SCALE,
        "random_state": SEED,
    }

    def __init__(
        self,
        estimator: Any,
        *,
        multilabel: str = "auto",
        nominal: Any = "auto",
        scale: str = "minmax",
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.multilabel = multilabel
        self.nominal = nominal
        self.scale = scale
        self.random_state = random_state

    def _template(self) -> Any:
        return self.estimator

    def _is_native(self, template: Any) -> bool:
        if self.multilabel == "auto":
            return super()._is_native(template)
        return self.multilabel == "native"
