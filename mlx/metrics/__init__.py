"""Prediction and ranking metrics. docs/reference/metrics.md has their conventions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, parts
from mlx._learn.base.hierarchy import Hierarchy, Parents
from mlx._learn.base.many_labels import as_sparse
from mlx._learn.base.unknown import split_unknown
from mlx._runtime import limits
from mlx.errors import MlxError, listing
from mlx.metrics.table import CONVENTIONS, TABLE, Predictions
from mlx.metrics.top import inverse_propensities

__all__ = ["CONVENTIONS", "METRICS", "evaluate"]

# Whether a higher value is the better one.
METRICS = {name: metric.higher_is_better for name, metric in TABLE.items()}


def evaluate(
    truth: ArrayLike,
    predicted: ArrayLike,
    scores: ArrayLike | None = None,
    *,
    classes: ArrayLike | None = None,
    conventions: str = "mlx",
    training_labels: ArrayLike | None = None,
    parents: Parents | None = None,
) -> dict[str, float]:
    """Compute every metric.

    The columns of data frames are paired by name: with those of ``truth`` if that is a data frame
    too, and for single-label data with the classes. They may share a prefix, such as ``score_``.
    Rows are paired by position.

    Parameters
    ----------
    truth, predicted : 0/1 arrays of shape (rows, labels), or classes of shape (rows,)
        NaN in a ``truth`` matrix marks an unknown cell, which no metric counts.
    scores : array of shape (rows, labels), optional
        Higher means more likely. Without it the metrics that read scores are left out. A sparse
        matrix of more than 1,000 labels holds each row's best scores, and the metrics that need
        all of them are NaN.
    classes : array of shape (labels,), optional
        For single-label data, the class of each column of ``scores``: a classifier's
        ``classes_``. By default the classes that occur, sorted.
    conventions : {"mlx", "mulan", "sklearn"}, default="mlx"
        Whose treatment of empty rows, absent labels and tied scores to follow.
    training_labels : 0/1 array of shape (training rows, labels), optional
        ``psp_at_5`` weighs each label by its rarity in these, and is NaN without them.
    parents : dict of label to tuple of labels, optional
        For the hierarchical metrics, as ``Dataset.parents``. It calls the labels by a data frame's
        column names, or by ``classes``, or else by their positions.

    Returns
    -------
    dict
        By the names of ``METRICS``. A metric that the data leaves undefined is NaN, as ``mcc``
        and ``kappa`` are unless classes are given.

    Examples
    --------
    >>> result = evaluate([[1, 0, 1]], [[1, 0, 0]], [[0.9, 0.4, 0.2]])
    >>> result["accuracy"], result["coverage"], result["ranking_loss"]
    (0.5, 2.0, 0.5)
    >>> evaluate(["ash", "elm"], ["ash", "oak"])["accuracy"]
    0.5
    """
    if conventions not in CONVENTIONS:
        raise MlxError(f"conventions must be one of {listing(CONVENTIONS)}; got {conventions!r}.")
    labels = _column_names(truth) or _column_names(predicted)
    predicted = _in_order(predicted, labels, "predicted")
    scores = _in_order(scores, labels, "scores")
    truth, unknown = split_unknown(truth)
    truth, predicted = _as_matrix(truth), _as_matrix(predicted)
    multilabel = truth.ndim == 2
    if truth.ndim == predicted.ndim == 1:
        truth, predicted, scores = _from_classes(truth, predicted, scores, classes)
        if scores is not None and np.ndim(scores) == 1 and truth.shape[1] == 2:
            scores = np.outer(np.asarray(scores), [-1, 1])
    if truth.ndim != 2 or 0 in truth.shape or predicted.shape != truth.shape:
        raise MlxError(
            "truth and predicted must be (rows, labels) matrices of one shape; "
            f"got {truth.shape} and {predicted.shape}."
        )
    if not all(np.isin(parts(matrix)[0], (0, 1)).all() for matrix in (truth, predicted)):
        raise MlxError("truth and predicted must hold only 0 and 1.")
    if scores is not None:
        scores = _as_matrix(scores).astype(float, copy=False)
        if scores.shape != truth.shape or np.isnan(parts(scores)[0]).any():
            raise MlxError(
                f"scores must be numbers, without NaN, of the shape {truth.shape}; got the shape "
                f"{scores.shape}. For single-label data, `classes` says which class each column is."
            )
    weights = None
    if training_labels is not None:
        training, _ = split_unknown(_in_order(training_labels, labels, "training_labels"))
        training = _as_matrix(training)
        if training.shape[1:] != truth.shape[1:] or 0 in training.shape:
            raise MlxError(
                f"training_labels must be a matrix of {truth.shape[1]} labels; "
                f"got the shape {training.shape}."
            )
        weights = inverse_propensities(training)
    hierarchy = None
    if parents:
        names: Any = labels or (range(truth.shape[1]) if classes is None else classes)
        hierarchy = Hierarchy(list(names), parents)
    predictions = Predictions(
        truth.astype(bool),
        predicted.astype(bool),
        scores,
        conventions,
        multilabel,
        weights,
        unknown,
        hierarchy,
    )
    wanted = [metric for metric in TABLE.values() if scores is not None or not metric.ranking]
    return {metric.name: metric.measure(predictions) for metric in wanted}


def _as_matrix(given: Any) -> Matrix:
    """An ndarray, unless it is sparse and has many labels."""
    is_wide = is_sparse(given) and given.shape[-1] > limits.FEW_LABELS
    return as_sparse(given) if is_wide else dense(given)


def _column_names(table: Any) -> list[Any]:
    """Empty for an array, and for a data frame that was made from one without names."""
    names = list(getattr(table, "columns", ()))
    return [] if names == list(range(len(names))) else names


def _in_order(table: Any, labels: list[Any], role: str) -> Any:
    """A data frame with its columns in the order of ``labels``; anything else as it is."""
    names = _column_names(table)
    if not names or not labels or names == labels:
        return table
    first = str(names[0])
    prefixed = ([f"{first[:end]}{label}" for label in labels] for end in range(len(first)))
    for wanted in (labels, *prefixed):
        if set(wanted) == set(names) and len(set(names)) == len(names) == len(wanted):
            return dense(table)[:, [names.index(name) for name in wanted]]
    odd = [name for name in (*labels, *names) if (labels.count(name), names.count(name)) != (1, 1)]
    raise MlxError(
        f"The columns of {role} must name each label once, but differ in "
        f"{listing(dict.fromkeys(odd))}. Rename them, or pass arrays to pair them by position."
    )


def _from_classes(
    truth: Array, predicted: Array, scores: Any, classes: ArrayLike | None
) -> tuple[Array, Array, Any]:
    """Classes as label matrices, and the scores with their columns in the same order."""
    occurring, named = np.union1d(truth, predicted), _column_names(scores)
    if classes is None:
        classes = named if set(occurring.tolist()) <= set(named) else occurring
    classes = np.asarray(classes)
    if len(absent := np.setdiff1d(occurring, classes)):
        raise MlxError(f"`classes` lacks {listing(absent)}, which truth or predicted holds.")
    scores = _in_order(scores, classes.tolist(), "scores")
    return truth[:, None] == classes, predicted[:, None] == classes, scores
