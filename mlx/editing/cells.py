"""Operations on (rows, labels) matrices that serve ndarrays and CSR arrays alike."""

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.many_labels import best_labels, from_listed


def has_any(cells: Matrix) -> Array:
    """Which rows of a boolean matrix have a cell on."""
    return cells.sum(axis=1) > 0


def only(values: Matrix, factor: Array) -> Matrix:
    """The values times a mask or weights that broadcast to them."""
    product = values * factor
    if is_sparse(product):
        product = product.tocsr()
        product.eliminate_zeros()
    return product


def by_row(is_chosen: Array, chosen: Matrix, others: Matrix) -> Matrix:
    """The marked rows of one matrix, and the rest of another."""
    return only(chosen, is_chosen[:, None]) + only(others, ~is_chosen[:, None])


def highest_cells(values: Matrix) -> Matrix:
    """Mark each row's highest value, if that is above 0."""
    if is_sparse(values):
        labels, highest = best_labels(values, 1)
        return from_listed(labels, highest > 0, values.shape[1])
    return (values.argmax(axis=1)[:, None] == np.arange(values.shape[1])) & (values > 0)
