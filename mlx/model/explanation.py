"""How sure a prediction is, and which words and features led to it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from mlx.base.arrays import Array, Matrix, dense, is_sparse
from mlx.base.delegation import DelegatingClassifier
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.datasets import Dataset
from mlx.preprocessing.text import without_each_word
from mlx.runtime.progress import report_progress

_REASONS = 3
# A reason that counts for less than this share of the strongest is not worth reading.
_WEAKEST = 0.05
_OMISSIONS_AT_ONCE = 2000


def expected_accuracy(predicted: Matrix, chances: Matrix) -> Array:
    """Each row's expected accuracy, from 0 to 1, if its labels have these independent chances.

    That is the expected size of the intersection of the true and the predicted set over that of
    their union. For a row with no predicted label, it is the chance that it has none.
    """
    predicted = sparse.csr_array(predicted)
    chances = sparse.csr_array(chances, dtype=float).maximum(0)
    hits, n_predicted = (chances * predicted).sum(axis=1), predicted.sum(axis=1)
    union = n_predicted + chances.sum(axis=1) - hits
    absent = chances.copy()
    absent.data = np.log1p(-absent.data.clip(max=1 - 1e-12))
    return np.divide(hits, union, out=np.exp(absent.sum(axis=1)), where=n_predicted > 0)


def confidence(classifier: Any, predicted: Matrix, scores: Matrix, multilabel: bool) -> Array:
    """Each row's expected accuracy, or its class's probability, by this classifier's scores."""
    while isinstance(classifier, DelegatingClassifier):
        classifier = classifier.classifier_
    # Naive Bayes scores by logarithms.
    if isinstance(classifier, NaiveBayes) or not hasattr(classifier, "predict_proba"):
        scores = expit(scores) if multilabel else softmax(scores, axis=1)
    if multilabel:
        return expected_accuracy(predicted, scores)
    chances = scores.clip(min=np.finfo(float).tiny)
    return chances[predicted] / chances.sum(axis=1)


class _Omission(NamedTuple):
    """A row less one feature, or with one of its texts less one word."""

    row: int
    reason: str
    feature: int | None = None
    column: str = ""
    text: str = ""


def _omissions(rows: Dataset, row: int) -> Iterator[_Omission]:
    for column in rows.text:
        for word, text in without_each_word(rows.aside[column][row]):
            yield _Omission(row, word, column=column, text=text)
    cells = dense(rows.X[[row]])[0]
    is_present = ~np.isnan(cells) & (cells != 0) if is_sparse(rows.X) else ~np.isnan(cells)
    for place in np.flatnonzero(is_present).tolist():
        name, categories = rows.features[place].name, rows.features[place].categories
        reason = f"{name}={categories[int(cells[place])]}" if categories else name
        yield _Omission(row, reason, place)


def _less(rows: Dataset, omissions: list[_Omission]) -> Dataset:
    """A row for each omission. A sparse feature becomes 0, and any other missing."""
    varied = replace(rows.take(np.array([omission.row for omission in omissions])), vectors={})
    for place, omission in enumerate(omissions):
        if omission.feature is None:
            varied.aside[omission.column][place] = omission.text
        else:
            varied.X[place, omission.feature] = 0 if is_sparse(varied.X) else np.nan
    return varied


def _batches(rows: Dataset, wanted: Array) -> Iterator[list[_Omission]]:
    """The omissions of these rows, with each row's in one batch."""
    batch: list[_Omission] = []
    for done, row in enumerate(wanted.tolist(), 1):
        batch += _omissions(rows, row)
        if batch and (len(batch) >= _OMISSIONS_AT_ONCE or done == len(wanted)):
            yield batch
            batch = []
            report_progress("explaining", done / len(wanted))


def reasons(
    rows: Dataset, predicted: Matrix, scores: Matrix, score: Callable[[Dataset], Matrix]
) -> list[dict[str, list[str]]]:
    """For each row and predicted label, the words or features whose omission lowers it most.

    Each is left out in turn and the row is scored again, so this holds for any classifier.
    """
    predicted = sparse.csr_array(predicted)
    labels = np.split(predicted.indices, predicted.indptr[1:-1])
    names = rows.label_names
    why: list[dict[str, list[str]]] = [{names[label]: [] for label in own} for own in labels]
    for batch in _batches(rows, np.flatnonzero(np.diff(predicted.indptr))):
        lowered, owners = score(_less(rows, batch)), np.array([omission.row for omission in batch])
        for row in np.unique(owners):
            own = np.flatnonzero(owners == row)
            falls = dense(scores[[row]][:, labels[row]]) - dense(lowered[own][:, labels[row]])
            for label, fall in zip(labels[row], falls.T, strict=True):
                strongest = np.argsort(-fall, kind="stable")[:_REASONS]
                strongest = strongest[fall[strongest] > max(_WEAKEST * fall.max(), 1e-12)]
                named = (batch[place].reason for place in own[strongest])
                why[row][names[label]] = list(dict.fromkeys(named))
    return why
