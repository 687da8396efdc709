"""A full bandwidth matrix learned from the labels, in place of one λ an attribute.

Kernel ridge regression is fitted to the labels on one-hot rows. The summed outer product of its
gradients, G, is large along the directions that matter, and d² becomes (x - y)ᵀ√G(x - y).
"""

import numpy as np
from scipy import linalg

from mlx._learn.base.arrays import Array, squared_norms
from mlx._learn.kernels.geometry import Points
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.cache import shared
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.threads import row_blocks
from mlx.symbolic.embedding import Embedding

_RIDGE = 0.1
# Learning is cubic in the rows, so larger data gives a sample.
_MOST_ROWS = 2000


def _gradient_products(points: Array, labels: Array) -> Array:
    """G for centred points and labels, up to a factor."""
    lengths = squared_norms(points)
    placed = Points(points, -lengths / 2)
    kernel = np.exp(placed.against(placed) / lengths.mean())
    weights = linalg.solve(kernel + _RIDGE * np.eye(len(points)), labels, assume_a="pos")
    fitted = kernel @ weights
    # A label's gradients are (K·diag(weights) - diag(fitted)) @ points. Multiplying that out
    # makes the cost independent of the number of labels.
    cross = kernel * (weights @ fitted.T)
    between_rows = (kernel @ kernel.T) * (weights @ weights.T) - cross - cross.T
    between_rows[np.diag_indices(len(points))] += squared_norms(fitted)
    return points.T @ between_rows @ points


def _learn_map(points: Array, labels: Array) -> Array | None:
    """The (columns, directions) map; None if the rows or their labels are all alike."""
    if (points == points[0]).all() or (labels == labels[0]).all():
        return None
    points = points - points.mean(axis=0)
    # Gradients lie in the span of the rows, which for wide data is the smaller space.
    basis = linalg.qr(points.T, mode="economic")[0] if points.shape[1] > len(points) else None
    reduced = points if basis is None else points @ basis
    values, vectors = linalg.eigh(_gradient_products(reduced, labels - labels.mean(axis=0)))
    # The fourth root would turn rounding errors into directions.
    kept = values > 1e-12 * np.abs(values).max()
    if not kept.any():
        return None
    mapping = vectors[:, kept] * values[kept] ** 0.25
    mapping *= linalg.norm(reduced) / linalg.norm(reduced @ mapping)
    return mapping if basis is None else basis @ mapping


class LearnedEmbedding:
    """One-hot rows under a linear map that keeps their mean squared distance."""

    def __init__(self, table: FeatureMatrix, labels: Array, scale: str) -> None:
        self._key = fingerprint(table, labels, scale)

        def learn() -> tuple[Embedding, Array | None]:
            one_hot = Embedding(table, scale, np.zeros(table.nominal.sum()))
            rows = np.sort(np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS])
            return one_hot, _learn_map(one_hot.transform(table.take(rows)), labels[rows])

        self._one_hot, self._map = shared(learn, "learned map", self._key)

    def transform(self, table: FeatureMatrix) -> FeatureMatrix:
        """The rows as a table of plain numbers, which must not be scaled again."""

        def embed() -> FeatureMatrix:
            spans = row_blocks(len(table), len(self._one_hot.source), cells=2**22)
            blocks = (self._one_hot.transform(table.take(np.r_[rows])) for rows in spans)
            if self._map is not None:
                blocks = (block @ self._map for block in blocks)
            return FeatureMatrix.numeric(np.vstack(list(blocks)))

        return shared(embed, "learned points", self._key, table)
