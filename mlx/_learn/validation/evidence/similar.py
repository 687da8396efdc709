"""Which rows are really similar, where a distance over words would mislead."""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, is_sparse, squared_norms
from mlx._learn.preprocessing.matrix import FeatureMatrix

# Stands for a place that no row deserves.
NO_ROW = -1
_SHOWN = 3
# A column that fewer of the rows fill may be a word's.
_WORD_SHARE = 0.9
# Against the median squared length: full texts lie within this, and short ones below that.
_FULL_TOLERANCE, _SHORT = 0.1, 0.75


def with_unknown_words(table: FeatureMatrix) -> FeatureMatrix:
    """The table with a column of its own for each row whose text has no known word.

    TF-IDF gives every other text the length 1. Such a row would lie at the origin, nearer to each
    text than most are to one another. With a word that no other row has, it is like none.
    """
    if not is_sparse(table.values):
        return table
    numbers = sparse.csr_array(table.numeric_part())
    counts = np.bincount(numbers.indices, minlength=numbers.shape[1])
    lengths = squared_norms(numbers[:, counts < _WORD_SHARE * len(table)])
    full = np.median(lengths)
    short = np.flatnonzero(lengths < _SHORT * full)
    is_normalized = (np.abs(lengths - full) <= _FULL_TOLERANCE * full).mean() >= 0.5
    if not (len(short) and is_normalized):
        return table
    places = short, np.arange(len(short))
    words = sparse.csr_array((np.sqrt(full - lengths[short]), places), (len(table), len(short)))
    values = sparse.hstack([table.values, words], "csr")
    return FeatureMatrix(values, np.pad(table.nominal, (0, len(short))))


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
