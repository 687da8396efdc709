"""Predictions and scores of any fitted classifier, as (rows, labels) matrices."""

from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, dense


def label_scores(classifier: Any, X: Any) -> Array:
    """From ``predict_proba``, else ``decision_function``, else the predictions.

    A classifier of single-label data gets a column for each of its ``classes_``, even of two.
    """
    if hasattr(classifier, "predict_proba"):
        scores = classifier.predict_proba(X)
    elif hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X)
        scores = np.outer(scores, [-1, 1]) if np.ndim(scores[0]) == 0 else scores
    else:
        return _predicted(classifier, X).astype(float)
    # Forests and neighbours give a column for each value that a label took in training.
    if isinstance(scores, list) and np.ndim(scores[0]) == 2:
        values = getattr(classifier, "classes_", [(0, 1)] * len(scores))
        scores = np.column_stack([p @ np.equal(v, 1) for p, v in zip(scores, values, strict=True)])
    return dense(scores).astype(float, copy=False)


def _predicted(classifier: Any, X: Any) -> Array:
    predicted = dense(classifier.predict(X))
    return predicted == 1 if predicted.ndim == 2 else predicted[:, None] == classifier.classes_


def predict_and_score(classifier: Any, X: Any) -> tuple[Array, Array]:
    """The boolean predictions and the scores. Our classifiers give both in one pass."""
    if hasattr(classifier, "predict_and_score"):
        return classifier.predict_and_score(X)
    return _predicted(classifier, X), label_scores(classifier, X)


def with_all_classes(
    predicted: Array, scores: Array, seen: Array, classes: Array
) -> tuple[Array, Array]:
    """Both with a column for each of the sorted ``classes``; one that was not seen ranks last."""
    shape = (predicted.shape[0], len(classes))
    if predicted.shape == shape:
        return predicted, scores
    all_predicted, all_scores = np.zeros(shape, bool), np.full(shape, -np.inf)
    columns = np.searchsorted(classes, seen)
    all_predicted[:, columns], all_scores[:, columns] = predicted, scores
    return all_predicted, all_scores
