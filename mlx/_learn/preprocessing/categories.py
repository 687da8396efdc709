"""The categories that nominal attributes take in the training rows."""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix


def _cells(codes: Matrix) -> Matrix:
    """The non-zero cells as CSR. Missing becomes +inf: a category of its own, sorted last."""
    cells = sparse.csr_array(codes, copy=True)
    cells.data[np.isnan(cells.data)] = np.inf
    cells.eliminate_zeros()
    return cells


def _indicator(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    where = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((np.ones(len(rows)), where), shape=shape)


class Categories:
    """All attributes' categories in one list, by attribute and then by rising code.

    Attributes
    ----------
    attribute, code, counts : ndarray of shape (categories,)
        Each category's attribute, its code (inf for missing) and its number of rows.
    sizes, first : ndarray of shape (attributes,)
        Each attribute's number of categories, and where they start in the list.
    implicit : ndarray of shape (attributes,)
        Whether the attribute has at most two categories, the first with code 0. ``locate``
        does not mark that first category, so that word counts and the like stay sparse.
    """

    def __init__(self, codes: Matrix) -> None:
        cells = _cells(codes)
        self.n_rows, n_attributes = cells.shape
        self._codes = np.union1d(cells.data, [0.0])
        keys, counts = np.unique(self._key(cells.indices, cells.data), return_counts=True)
        zeros = self.n_rows - np.bincount(cells.indices, minlength=n_attributes)
        with_zero = np.flatnonzero(zeros)
        keys = np.concatenate([keys, self._key(with_zero, np.zeros(len(with_zero)))])
        order = np.argsort(keys)
        self._keys = keys[order]
        self.counts = np.concatenate([counts, zeros[with_zero]])[order]
        self.attribute = self._keys // len(self._codes)
        self.code = self._codes[self._keys % len(self._codes)]
        self.sizes = np.bincount(self.attribute, minlength=n_attributes)
        self.first = np.cumsum(self.sizes) - self.sizes
        self.implicit = (self.sizes <= 2) & (self.code[self.first] == 0)

    def _key(self, attributes: Array, codes: Array) -> Array:
        return attributes.astype(np.int64) * len(self._codes) + np.searchsorted(self._codes, codes)

    def locate(self, codes: Matrix) -> tuple[Matrix, Matrix]:
        """Two 0/1 CSR matrices: (rows, categories) seen, and (rows, attributes) unseen."""
        cells = _cells(codes)
        n_rows = cells.shape[0]
        rows = np.repeat(np.arange(n_rows), np.diff(cells.indptr))
        attributes, values = cells.indices, cells.data
        if len(explicit := np.flatnonzero(~self.implicit)):
            zero_rows, zero_columns = np.nonzero(~cells[:, explicit].astype(bool).toarray())
            rows = np.concatenate([rows, zero_rows])
            attributes = np.concatenate([attributes, explicit[zero_columns]])
            values = np.concatenate([values, np.zeros(len(zero_rows))])
        # Most cells of sparse data are their attribute's last category, which needs no search.
        category = (self.first + self.sizes - 1)[attributes]
        others = np.flatnonzero(self.code[category] != values)
        position = np.searchsorted(self._keys, self._key(attributes[others], values[others]))
        category[others] = np.minimum(position, len(self._keys) - 1)
        seen = (self.code[category] == values) & (self.attribute[category] == attributes)
        return (
            _indicator(rows[seen], category[seen], (n_rows, len(self._keys))),
            _indicator(rows[~seen], attributes[~seen], (n_rows, len(self.sizes))),
        )

    def counts_by_label(self, codes: Matrix, labels: Array) -> Array:
        """(categories, labels): in how many of the training rows the two meet."""
        counts = self.locate(codes)[0].T @ labels.astype(float)
        marked = np.add.reduceat(counts, self.first, axis=0)
        counts[self.first[self.implicit]] = labels.sum(axis=0) - marked[self.implicit]
        return counts
