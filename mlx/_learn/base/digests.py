"""A 64-bit digest for each cell and row of a table. A row's is the sum of its cells'."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._runtime.threads import row_blocks


class CellDigests(NamedTuple):
    """The cells of a table that are not zero, row by row."""

    rows: Array
    columns: Array
    digests: Array


def scrambled(numbers: Array) -> Array:
    """Whole numbers mixed so that similar ones share no bits (SplitMix64's last step)."""
    bits = numbers.astype(np.uint64)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def as_numbers(X: Any, more_columns: Sequence[Array] = ()) -> Any:
    """Any ``X`` as an array or CSR array of floats, in which equal cells stay equal."""
    if is_sparse(X):
        from scipy import sparse

        numbers = sparse.csr_array(X, dtype=float)
        if not more_columns:
            return numbers
        return sparse.hstack([numbers, sparse.csr_array(np.column_stack(more_columns))], "csr")
    cells = np.asarray(X)
    cells = cells.reshape(len(cells), -1) if cells.size else np.empty((len(cells), 0))
    if cells.dtype.kind not in "biuf":
        import pandas as pd

        # 53 bits are exact in a float.
        hashes = pd.util.hash_array(cells.ravel().astype(object)) >> np.uint64(11)
        cells = hashes.reshape(cells.shape)
    cells = cells.astype(float, copy=False)
    return np.column_stack([cells, *more_columns]) if more_columns else cells


def cell_digests(numbers: Any) -> CellDigests:
    """Of a matrix from ``as_numbers``."""
    rows, columns = numbers.nonzero()
    values = numbers.data[numbers.data != 0] if is_sparse(numbers) else numbers[rows, columns]
    bits = np.where(np.isnan(values), np.nan, values).view(np.uint64)
    column_bits = scrambled(np.arange(1, numbers.shape[1] + 1))
    return CellDigests(rows, columns, scrambled(bits ^ column_bits[columns]))


def row_digests(numbers: Any) -> Array:
    """Of a matrix from ``as_numbers``."""
    n_rows = numbers.shape[0]
    digests = np.zeros(n_rows, np.uint64)
    for block in row_blocks(n_rows, numbers.size // max(n_rows, 1) + 1, cells=2**17):
        cells = cell_digests(numbers[block])
        np.add.at(digests[block], cells.rows, cells.digests)
    return digests
