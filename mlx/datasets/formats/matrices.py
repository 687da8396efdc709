"""Putting dense and sparse matrices together, within the limits on size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._runtime import limits
from mlx.errors import MlxError, option


def canonical(matrix: Matrix) -> Matrix:
    """The one CSR form of a matrix, so that equal content has an equal checksum."""
    from scipy.sparse import csr_array

    matrix = csr_array(matrix, dtype=np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.indices = matrix.indices.astype(np.int32, copy=False)
    matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    return matrix


def stack(blocks: Sequence[Matrix], sparse: bool) -> Matrix:
    """The rows of all blocks, as one matrix."""
    if not sparse:
        return np.concatenate([dense(block) for block in blocks])
    from scipy.sparse import csr_array, vstack

    return canonical(vstack([csr_array(block) for block in blocks], format="csr"))


def side_by_side(left: Matrix, right: Matrix) -> Matrix:
    """The columns of both, sparse if ``left`` is."""
    if not is_sparse(left):
        return np.hstack([left, right])
    from scipy.sparse import csr_array, hstack

    return canonical(hstack([left, csr_array(right)], format="csr"))


def dense_column(matrix: Matrix, index: int) -> Array:
    """A column of an ndarray or a CSC array. SciPy's own indexing is slow over thousands."""
    if not is_sparse(matrix):
        return matrix[:, index]
    stored, column = slice(*matrix.indptr[index : index + 2]), np.zeros(matrix.shape[0])
    column[matrix.indices[stored]] = matrix.data[stored]
    return column


def check_columns(path: Path, columns: int) -> None:
    """Refuse more columns than the limit."""
    if columns > limits.COLUMNS:
        raise MlxError(
            f"{path} has more than {limits.COLUMNS:,} columns, which is the limit. "
            "Select features first."
        )


def check_dense_size(path: Path, rows: int, columns: int, noun: str = "columns") -> None:
    """Refuse a dense matrix beyond the limit, before it is made."""
    if rows * columns > limits.DENSE_CELLS:
        advice = {
            "columns": "Use fewer rows, or sparse ARFF.",
            "labels": f"List each row's labels in one column, for {option('tags')}, or use LIBSVM.",
        }.get(noun, f"Use fewer {noun}.")
        raise MlxError(
            f"{path}: {rows:,} rows × {columns:,} {noun} is beyond the limit of "
            f"{limits.DENSE_CELLS:,} cells for a dense matrix. {advice}"
        )
