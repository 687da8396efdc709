"""Means of a few similar rows, which stand in for the rows in a model that may keep none."""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, squared_norms
from mlx._learn.base.digests import as_numbers, row_digests

ROWS_IN_A_CENTRE = 3
_MOST_CENTRES = 1500


def distinct_rows(points: Matrix) -> Array:
    """The first row of each set of equal ones."""
    return np.sort(np.unique(row_digests(as_numbers(points)), return_index=True)[1])


def averaging_matrix(points: Matrix, seed: int) -> Matrix:
    """(centres, rows): its product with the rows, in any form, gives the centres.

    A random row takes the nearest of those that are left, until too few remain. So a centre has
    ``ROWS_IN_A_CENTRE`` different rows, and no row is in two.
    """
    drawn = np.random.default_rng(seed).permutation(distinct_rows(points))
    drawn = drawn[: _MOST_CENTRES * ROWS_IN_A_CENTRE]
    sample = dense(points[drawn]).astype(np.float32)
    half_norms = squared_norms(sample) / 2
    is_taken = np.zeros(len(drawn), bool)
    groups = np.empty((len(drawn) // ROWS_IN_A_CENTRE, ROWS_IN_A_CENTRE), int)
    for group in groups:
        remoteness = half_norms - sample @ sample[is_taken.argmin()]
        remoteness[is_taken] = np.inf
        group[:] = np.argpartition(remoteness, ROWS_IN_A_CENTRE - 1)[:ROWS_IN_A_CENTRE]
        is_taken[group] = True
    shares = np.full(groups.size, 1 / ROWS_IN_A_CENTRE)
    starts = np.arange(0, groups.size + 1, ROWS_IN_A_CENTRE)
    return sparse.csr_array((shares, drawn[groups.ravel()], starts), (len(groups), points.shape[0]))
