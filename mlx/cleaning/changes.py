"""What becomes of each row of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.many_labels import as_sparse
from mlx.datasets import Dataset


def sparse_labels(Y: Matrix, n_labels: int) -> Matrix:
    """Labels or classes as a boolean CSR array, the one form in which cleaning holds them."""
    if Y.ndim == 2:
        return as_sparse(Y).astype(bool)
    cells = np.ones(len(Y), dtype=bool), Y.astype(int), np.arange(len(Y) + 1)
    return sparse.csr_array(cells, shape=(len(Y), n_labels))


def has_any(labels: Matrix) -> Array:
    """Which rows of a boolean matrix have a cell that is on."""
    return np.asarray(labels.sum(axis=1)).ravel() > 0


def with_rows(labels: Matrix, rows: Array, new: Matrix) -> Matrix:
    """A copy of a CSR array in which these rows are those of ``new``."""
    sources = np.arange(labels.shape[0])
    sources[rows] = labels.shape[0] + np.arange(len(rows))
    return sparse.vstack([labels, new], format="csr")[sources]


@dataclass(frozen=True, eq=False)
class Changes:
    """Which rows stay, and their labels before and afterwards.

    Attributes
    ----------
    keep : boolean ndarray of shape (rows,)
    given, labels : boolean CSR arrays of shape (rows, labels)
    filled : boolean CSR array of shape (rows, labels)
        The unknown cells that have become known.
    """

    dataset: Dataset
    keep: Array
    given: Matrix
    labels: Matrix
    filled: Matrix

    @classmethod
    def none(cls, dataset: Dataset) -> Self:
        """Every row kept as it is."""
        given = sparse_labels(dataset.Y, len(dataset.label_names))
        nothing = sparse.csr_array(given.shape, dtype=bool)
        return cls(dataset, np.ones(len(dataset), dtype=bool), given, given, nothing)

    def removing(self, rows: Array | Sequence[int]) -> Self:
        keep = self.keep.copy()
        keep[np.asarray(rows, dtype=int)] = False
        return replace(self, keep=keep)

    def relabelling(self, rows: Array, labels: Matrix, filled: Matrix | None = None) -> Self:
        """With new labels for these rows, and with their ancestors under a hierarchy."""
        if self.dataset.hierarchy:
            labels = self.dataset.hierarchy.lifted(labels)
        changed = replace(self, labels=with_rows(self.labels, rows, labels))
        if filled is None:
            return changed
        return replace(changed, filled=with_rows(self.filled, rows, as_sparse(filled)))

    @cached_property
    def relabelled(self) -> Array:
        """Which of the kept rows get other labels, in cells that were known."""
        return self.keep & has_any((self.labels != self.given) > self.filled)

    @cached_property
    def completed(self) -> Array:
        """Which of the kept rows have cells filled."""
        return self.keep & has_any(self.filled)

    @property
    def corrected(self) -> Array:
        """Which rows are treated as wrong."""
        return ~self.keep | self.relabelled

    @property
    def Y(self) -> Matrix:
        """``labels`` in the form of the dataset's own."""
        given = self.dataset.Y
        if not self.dataset.multilabel:
            return self.labels.indices.astype(given.dtype)
        labels = self.labels.astype(given.dtype)
        return labels if is_sparse(given) else labels.toarray()

    @property
    def known(self) -> Array | None:
        """``filled`` in the form of the dataset's ``unknown``."""
        return None if self.dataset.unknown is None else self.filled.toarray()

    def label_counts(self) -> list[tuple[str, int, int]]:
        """Each label's name, and its rows before and after."""
        before = self.given.sum(axis=0).tolist()
        after = self.labels[self.keep].sum(axis=0).tolist()
        return list(zip(self.dataset.label_names, before, after, strict=True))
