"""The rows that a person is shown beside a row, as evidence."""

import numpy as np

from mlx.base.arrays import Array, is_sparse
from mlx.preprocessing.matrix import FeatureMatrix

# Stands for a place that no row deserves.
NO_ROW = -1
_SHOWN = 3


def similar_rows(table: FeatureMatrix, neighbors: Array) -> Array:
    """The first few of each row's neighbours. Sparse rows, as of words, must share a feature."""
    similar = neighbors[:, :_SHOWN].astype(int)
    if not is_sparse(table.values) or table.nominal.any():
        return similar
    present = table.values != 0
    for column in similar.T:
        column[(present * present[column]).sum(axis=1) == 0] = NO_ROW
    gaps_last = np.argsort(similar == NO_ROW, axis=1, kind="stable")
    return np.take_along_axis(similar, gaps_last, axis=1)
