"""Inner products and distances between rows, from compact points and matrix products."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, squared_norms
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.smoothing import squared_lengths
from mlx._learn.preprocessing.space import Space
from mlx._runtime.threads import map_blocks, row_blocks

# closeness: minus half the squared distance. shifted: the inner product about any origin.
Measure = Literal["closeness", "product", "shifted"]
# A sparse matrix that is this full is quicker dense, unless it has too many cells.
_DENSE_SHARE, _MOST_DENSE_CELLS = 0.05, 2**24


@dataclass(frozen=True)
class Points:
    """Every measure between two rows is their coordinates' inner product plus their offsets."""

    coordinates: Matrix
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.coordinates[rows], self.offsets[rows])

    def own(self) -> Array:
        """The measure of each row with itself."""
        return squared_norms(self.coordinates) + 2 * self.offsets

    def against(self, other: "Points") -> Array:
        """The measure, as a new (own rows, other's rows) matrix."""
        left = _quickest_form(self.coordinates)
        right = left if other is self else _quickest_form(other.coordinates)
        both_dense = not (is_sparse(left) or is_sparse(right))
        right = right.T.tocsr() if is_sparse(right) else right.T
        result = np.empty((len(self), len(other)))
        mirrored = both_dense and other is self

        def fill(rows: slice) -> None:
            start = rows.start if mirrored else 0
            block = result[rows, start:]
            if both_dense:
                np.matmul(left[rows], right[:, start:], out=block)
            else:
                block[:] = dense(left[rows] @ right)
            block += self.offsets[rows, None]
            block += other.offsets[start:]
            if mirrored:
                result[rows.stop :, rows] = result[rows, rows.stop :].T

        list(map_blocks(fill, list(row_blocks(*result.shape))))
        return result


def _quickest_form(matrix: Matrix) -> Matrix:
    cells = matrix.shape[0] * matrix.shape[1]
    is_full = matrix.size > _DENSE_SHARE * cells
    return dense(matrix) if is_full and cells < _MOST_DENSE_CELLS else matrix


class Geometry:
    """Places rows for one measure; ``training`` holds the rows that it was fitted on.

    Nominal columns are embedded by KDTM with these bandwidths. With None, a mismatch adds 1 to
    the squared distance. Products and distances are always those of real points, unseen categories
    too, so every kernel made of them is positive semidefinite.
    """

    def __init__(
        self, table: FeatureMatrix, scale: str, bandwidth: Array | None, measure: Measure
    ) -> None:
        self._measure, self._bandwidth = measure, bandwidth
        self._categories = table.categories if table.nominal.any() else None
        any_origin = measure != "product"
        self._space = Space(
            table, scale, "overlap" if bandwidth is None else "smoothed", bandwidth, any_origin
        )
        coordinates = self._space.transform(table)
        mean = coordinates.mean(axis=0)
        # Far from the origin, products would lose the differences between rows to rounding.
        self._origin = mean if any_origin and not is_sparse(coordinates) else None
        self.training = self._place(table, coordinates)
        spread = squared_norms(self.training.coordinates).mean()
        spread -= mean @ mean if self._origin is None else 0
        # Identical rows leave a spread of mere rounding errors.
        self.mean_squared_distance = float(2 * spread) if spread > 1e-26 * (mean @ mean) else 0.0

    def mismatch_costs(self) -> Array | float:
        """What two different training categories add to the squared distance, by attribute."""
        return 1.0 if self._bandwidth is None else 2 * (1 - self._bandwidth) ** 2

    def place(self, table: FeatureMatrix) -> Points:
        return self._place(table, self._space.transform(table))

    def _place(self, table: FeatureMatrix, coordinates: Matrix) -> Points:
        if self._origin is not None:
            coordinates = dense(coordinates) - self._origin
        offsets = np.zeros(len(table))
        if self._measure == "closeness":
            offsets = -squared_norms(coordinates) / 2
        elif self._measure == "product" and self._categories and self._bandwidth is not None:
            # Compact points have the embedding's distances; its lengths then fix its products.
            compact = squared_norms(coordinates[:, (~table.nominal).sum() :])
            offsets = (squared_lengths(table, self._categories, self._bandwidth) - compact) / 2
        return Points(coordinates, offsets)
