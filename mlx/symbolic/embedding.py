"""KDTM's embedding written out: a column for each category and each numeric feature."""

import numpy as np

from mlx._learn.base.arrays import Array, dense
from mlx._learn.preprocessing.categories import Categories
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.scaling import Scaler
from mlx._runtime import limits
from mlx.errors import MlxError


def smooth(shares: Array, categories: Categories, bandwidth: Array) -> Array:
    """(1 - λ)·shares + λ/m in place, the last axis running over all categories."""
    shares *= (1 - bandwidth)[categories.attribute]
    shares += (bandwidth / categories.sizes)[categories.attribute]
    return shares


class Embedding:
    """Fitted on training rows. ``source`` gives the input column of each output column."""

    def __init__(self, table: FeatureMatrix, scale: str, bandwidth: Array) -> None:
        self._bandwidth, self._nominal = bandwidth, table.nominal
        widths = np.ones(len(table.nominal), int)
        if table.nominal.any():
            self._categories = table.categories
            widths[table.nominal] = table.categories.sizes
        if not table.nominal.all():
            self._scaler = Scaler(table.numeric_part(), scale, any_origin=False)
        self.source = np.repeat(np.arange(len(widths)), widths)

    def transform(self, table: FeatureMatrix) -> Array:
        """The embedded rows, dense."""
        if len(table) * len(self.source) > limits.DENSE_CELLS:
            raise MlxError(
                f"The embedding would be a dense {len(table):,} × {len(self.source):,} matrix. "
                "Embed fewer rows at a time, or use SVM-S with the rbf or linear kernel."
            )
        points = np.empty((len(table), len(self.source)))
        is_category = self._nominal[self.source]
        if is_category.any():
            points[:, is_category] = self._kernel_values(table)
        if not is_category.all():
            points[:, ~is_category] = self._scaler.transform(dense(table.numeric_part()))
        return points

    def _kernel_values(self, table: FeatureMatrix) -> Array:
        categories = self._categories
        seen, unseen = categories.locate(table.nominal_part())
        shares = seen.toarray()
        if unseen.nnz:
            shares += (unseen.toarray() / categories.sizes)[:, categories.attribute]
        left = 1 - np.add.reduceat(shares, categories.first, axis=1)
        shares[:, categories.first[categories.implicit]] += left[:, categories.implicit]
        return smooth(shares, categories, self._bandwidth)
