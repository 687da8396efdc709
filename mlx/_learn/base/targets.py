"""One form for both kinds of labels: single-label data is a label matrix with one label a row."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.many_labels import are_many, as_sparse, fits_dense
from mlx.errors import MlxError


def top_label(scores: Array, frequency: Array) -> Array:
    """Mark each row's top score. A tie goes to the commoner label, then to the first."""
    best = scores.max(axis=1, keepdims=True)
    tied = scores >= best - 1e-12 * np.abs(best)
    return np.where(tied, frequency, -1).argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def smoothed_frequency(labels: Array) -> Array:
    """Each label's share of the rows under Jeffreys' prior, so never 0 or 1."""
    return (labels.sum(axis=0) + 0.5) / (len(labels) + 1)


def label_sets(labels: Matrix) -> Array:
    """Number the different rows of a label matrix."""
    if is_sparse(labels):
        numbers: dict[bytes, int] = {}
        rows = np.split(labels.sorted_indices().indices, labels.indptr[1:-1])
        return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
    packed = np.ascontiguousarray(np.packbits(labels, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def distinct_sets(labels: Array) -> tuple[Array, Array, Array]:
    """The different label sets, each row's place among them, and their numbers of rows."""
    set_of_row = label_sets(labels)
    _, first, counts = np.unique(set_of_row, return_index=True, return_counts=True)
    return labels[first], set_of_row, counts


@dataclass(frozen=True)
class Targets:
    """The labels given to ``fit``. ``compact`` is boolean, (rows, labels), and CSR if many."""

    compact: Matrix
    classes: Array
    multilabel: bool
    dtype: np.dtype
    came_sparse: bool = False

    @classmethod
    def read(cls, y: Any, n_rows: int) -> Self:
        from sklearn.exceptions import DataConversionWarning
        from sklearn.utils import assert_all_finite
        from sklearn.utils.multiclass import check_classification_targets

        if y is None:
            raise MlxError("This estimator requires y to be passed, but the target y is None.")
        came_sparse = is_sparse(y) and y.ndim == 2 and are_many(y.shape[1], n_rows)
        try:
            y = y if came_sparse else dense(y)
        except ValueError as error:
            raise MlxError(
                "The rows of y differ in length. Turn lists of tags into a 0/1 matrix with "
                "sklearn.preprocessing.MultiLabelBinarizer."
            ) from error
        if y.ndim not in (1, 2) or y.shape[0] != n_rows:
            raise MlxError(f"X has {n_rows} rows, but y has the shape {y.shape}.")
        if y.ndim == 2:
            cells = as_sparse(y) if are_many(y.shape[1], n_rows) else y
            on = cells == 1
            if y.shape[1] and (cells != 0).sum() == on.sum():
                dtype = y.dtype if y.dtype.kind in "biuf" else np.dtype(int)
                return cls(on, np.arange(y.shape[1]), True, dtype, came_sparse)
            if y.shape[1] != 1:
                raise MlxError("A label matrix must hold only 0 and 1, one column a label.")
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            y = y.ravel()
        if y.dtype.kind not in "biu":
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        return cls(codes[:, None] == np.arange(len(classes)), classes, False, y.dtype)

    @cached_property
    def matrix(self) -> Matrix:
        """The labels as an ndarray, unless that would be beyond the limit."""
        return dense(self.compact) if fits_dense(*self.compact.shape) else self.compact

    @property
    def frequency(self) -> Array:
        return self.compact.sum(axis=0) / self.compact.shape[0]

    @property
    def reported_classes(self) -> Array:
        """``classes_``. scikit-learn's scorers would take two integers for a binary problem."""
        two_labels = self.multilabel and len(self.classes) == 2
        return self.classes.astype(object) if two_labels else self.classes

    def decide(self, scores: Array, above_threshold: Array) -> Array:
        """The predicted label matrix: on single-label data, the top score."""
        return above_threshold if self.multilabel else top_label(scores, self.frequency)

    def without_rows(self) -> Self:
        """All that predicting needs: ``compact`` is one row, which holds the frequencies."""
        return replace(self, compact=self.frequency[None, :])

    def restore(self, matrix: Matrix) -> Matrix:
        """A label matrix in the form that ``y`` came in."""
        if not self.multilabel:
            return self.classes[matrix.argmax(axis=1)]
        return (matrix if self.came_sparse else dense(matrix)).astype(self.dtype)
