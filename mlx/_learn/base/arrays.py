"""Array types, and helpers that treat dense and sparse matrices alike without importing SciPy."""

from collections.abc import Sized
from dataclasses import is_dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A 2-D ndarray or a SciPy CSR array. SciPy ships no types.
Matrix: TypeAlias = Any


def is_sparse(matrix: Matrix) -> bool:
    """Whether it is one of the sparse matrices of SciPy."""
    return hasattr(matrix, "tocsr")


def dense(matrix: Matrix) -> Array:
    """As an ndarray, which is no copy if it was one."""
    return matrix.toarray() if is_sparse(matrix) else np.asarray(matrix)


def parts(matrix: Matrix) -> tuple[Array, ...]:
    """The arrays that hold a matrix's content."""
    return (matrix.data, matrix.indices, matrix.indptr) if is_sparse(matrix) else (matrix,)


def count_missing(numbers: Matrix) -> Array:
    """The number of NaN cells in each column."""
    if is_sparse(numbers):
        return np.bincount(numbers.indices[np.isnan(numbers.data)], minlength=numbers.shape[1])
    return np.isnan(numbers).sum(axis=0)


def squared_norms(matrix: Matrix) -> Array:
    """The squared length of each row."""
    if is_sparse(matrix):
        return np.asarray(matrix.power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", matrix, matrix)


def unit_rows(matrix: Matrix) -> Matrix:
    """The matrix of floats, changed in place so that each row has length 1, unless it is zero."""
    lengths = np.sqrt(squared_norms(matrix))
    lengths[lengths == 0] = 1
    if is_sparse(matrix):
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    else:
        matrix /= lengths[:, None]
    return matrix


def count_rows(rows: Any) -> int:
    """The length of anything that ``take_rows`` takes."""
    if is_sparse(rows):
        return rows.shape[0]
    return len(rows if isinstance(rows, Sized) else np.asarray(rows))


def take_rows(rows: Any, indices: Array) -> Any:
    """Some rows of an array, sparse matrix, data frame, list or table of ours, in the same form."""
    if is_dataclass(type(rows)):
        return rows.take(indices)
    if hasattr(rows, "iloc"):
        return rows.iloc[indices]
    if isinstance(rows, list | tuple):
        return [rows[index] for index in indices]
    return (rows.tocsr() if is_sparse(rows) else np.asarray(rows))[indices]
