"""Filling in and scaling numeric features."""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, count_missing, dense, is_sparse
from mlx._runtime import limits
from mlx.errors import MlxError


def _filled(numbers: Matrix, mean: Array) -> Matrix:
    missing = np.isnan(numbers.data if is_sparse(numbers) else numbers)
    if not missing.any():
        return numbers
    if not is_sparse(numbers):
        return np.where(missing, mean, numbers)
    numbers = numbers.copy()
    numbers.data[missing] = mean[numbers.indices[missing]]
    return numbers


def _mean(numbers: Matrix) -> Array:
    """Of each column's present cells; 0 if there are none."""
    total = _filled(numbers, np.zeros(numbers.shape[1])).sum(axis=0)
    return total / np.maximum(numbers.shape[0] - count_missing(numbers), 1)


def _deviation(numbers: Matrix, mean: Array) -> Array:
    if not is_sparse(numbers):
        return numbers.std(axis=0)
    n_rows, n_columns = numbers.shape
    squares = np.bincount(numbers.indices, (numbers.data - mean[numbers.indices]) ** 2, n_columns)
    zeros = n_rows - np.bincount(numbers.indices, minlength=n_columns)
    return np.sqrt((squares + zeros * mean**2) / n_rows)


class Scaler:
    """A missing value takes the training mean; then ``(x - offset) * factor``, unclipped.

    ``any_origin`` says that only differences between rows will be used. Sparse training rows are
    then not shifted, which would fill them in, and so neither are new rows, however stored.
    """

    def __init__(self, numbers: Matrix, scale: str, any_origin: bool) -> None:
        n_columns = numbers.shape[1]
        self.mean = _mean(numbers)
        self.offset, self.factor = np.zeros(n_columns), np.ones(n_columns)
        if scale == "none":
            return
        numbers = _filled(numbers, self.mean)
        low, high = dense(numbers.min(axis=0)).ravel(), dense(numbers.max(axis=0)).ravel()
        # The mean of a constant column can be off by a rounding error.
        varies = high - low > np.maximum(1e-13 * np.abs(high), 1e-100)
        spread = high - low if scale == "minmax" else _deviation(numbers, self.mean)
        if not (any_origin and is_sparse(numbers)):
            self.offset = low if scale == "minmax" else self.mean
        self.factor = np.divide(1, spread, out=np.zeros(n_columns), where=varies)

    def transform(self, numbers: Matrix) -> Matrix:
        numbers = _filled(numbers, self.mean)
        if not is_sparse(numbers):
            scaled = numbers - self.offset
            scaled *= self.factor
            return scaled
        scaled = numbers.copy()
        scaled.data *= self.factor[scaled.indices]
        shift = self.offset * self.factor
        if not shift.any():
            return scaled
        if numbers.shape[0] * np.count_nonzero(shift) > limits.DENSE_CELLS:
            raise MlxError("Scaling would fill in this large sparse matrix. Use scale: none.")
        return scaled - sparse.csr_array(np.ones((numbers.shape[0], 1))) @ sparse.csr_array([shift])
