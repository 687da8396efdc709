"""The containers for thousands of labels.

Labels and predictions are then boolean CSR arrays. Scores are a CSR array of each row's best few
probabilities, in which a cell that is absent has no rank.
"""

from collections.abc import Sequence

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._runtime import limits
from mlx._runtime.threads import row_blocks
from mlx.errors import MlxError, option

# Stands among a row's best labels for a place that is not filled.
NO_LABEL = -1
NEEDS_EVERY_SCORE = (
    "With this many labels, `auto` and `label-tree` score only each row's best "
    f"{limits.BEST_SCORES}, and that is too few for {{}}."
)


def fits_dense(n_rows: int, n_labels: int) -> bool:
    """Whether labels of this shape may be held as an ndarray."""
    return n_rows * n_labels <= limits.DENSE_CELLS


def are_many(n_labels: int, n_rows: int, n_features: int = 0) -> bool:
    """Whether a score or a weight for every label would cost too much."""
    cells = n_labels * max(n_rows, n_features)
    is_wide = n_labels > limits.FEW_LABELS and cells > limits.SCORE_CELLS
    return is_wide or not fits_dense(n_rows, n_labels)


def too_many_labels(who: str, shape: tuple[int, ...]) -> MlxError:
    """The error for whatever needs a cell for each row and label, and cannot have it."""
    return MlxError(
        f"The data has too many labels for {who}: {shape[0]:,} rows × {shape[1]:,} labels is "
        f"beyond the limit of {limits.DENSE_CELLS:,} cells. Only the classifiers auto and "
        "label-tree and the editors likelihood, review and sample take such data, with no noise. "
        f"Or leave out rare labels with {option('min_label_count')}."
    )


def as_sparse(matrix: Matrix) -> Matrix:
    """As a CSR array, which is no copy if it was one."""
    from scipy import sparse

    if is_sparse(matrix):
        return sparse.csr_array(matrix)
    # Several times as fast as SciPy's own search, and it makes no array of the whole size.
    n_rows, width = matrix.shape
    blocks = [np.flatnonzero(matrix[r] != 0) + r.start * width for r in row_blocks(n_rows, width)]
    rows, columns = np.divmod(np.concatenate([np.zeros(0, int), *blocks]), width)
    starts = rows.searchsorted(np.arange(n_rows + 1))
    return sparse.csr_array((matrix[rows, columns], columns, starts), matrix.shape)


def stacked(blocks: Sequence[Matrix]) -> Matrix:
    """The rows of all blocks, sparse if any block is."""
    if not any(map(is_sparse, blocks)):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack(list(map(as_sparse, blocks)), "csr")


def best_labels(scores: Matrix, k: int) -> tuple[Array, Array]:
    """Each row's ``k`` best labels and their scores, both (rows, k), from the top down.

    Of tied labels the earlier is first. A row that has fewer ends in ``NO_LABEL`` and −∞.
    """
    n_rows, n_labels = scores.shape
    labels, values = np.full((n_rows, k), NO_LABEL), np.full((n_rows, k), -np.inf)
    width = np.diff(scores.indptr).max(initial=0) if is_sparse(scores) else n_labels
    for rows in row_blocks(n_rows, width):
        block = scores[rows]
        listed, block = _listed(block) if is_sparse(block) else (np.arange(n_labels)[None], block)
        order = np.argsort(-block, axis=1, kind="stable")[:, :k]
        labels[rows, : order.shape[1]] = np.take_along_axis(listed, order, axis=1)
        values[rows, : order.shape[1]] = np.take_along_axis(block, order, axis=1)
    return labels, values


def _listed(scores: Matrix) -> tuple[Array, Array]:
    """The labels and the values of each row's stored cells, padded to one length."""
    scores, sizes = scores.sorted_indices(), np.diff(scores.indptr)
    filled = np.arange(sizes.max()) < sizes[:, None]
    labels, values = np.full(filled.shape, NO_LABEL), np.full(filled.shape, -np.inf)
    labels[filled], values[filled] = scores.indices, scores.data
    return labels, values


def from_listed(labels: Array, values: Array, n_labels: int) -> Matrix:
    """The CSR array with the ``values`` that are not 0 at these (rows, k) ``labels``."""
    from scipy import sparse

    kept = (labels != NO_LABEL) & (values != 0)
    starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    matrix = sparse.csr_array((values[kept], labels[kept], starts), (len(labels), n_labels))
    matrix.sort_indices()
    return matrix


def cells_at(matrix: Matrix, labels: Array) -> Array:
    """A matrix's cells at these (rows, k) ``labels``. At ``NO_LABEL`` they are 0, or off."""
    rows = np.repeat(np.arange(len(labels)), labels.shape[1])
    return matrix[rows, labels.ravel()].reshape(labels.shape) * (labels != NO_LABEL)
