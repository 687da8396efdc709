"""Rows as points, so that plain Euclidean geometry gives the wanted distances."""

from typing import Literal

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, parts
from mlx._learn.preprocessing.categories import Categories
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.scaling import Scaler
from mlx._runtime.cache import shared

Coding = Literal["overlap", "smoothed", "one-hot", "ordinal"]
# Points with at least this share of their cells filled are quicker to use dense.
_DENSE_SHARE = 0.2


class _NominalCoder:
    """An attribute of two categories is one column, and one of more is a column a category."""

    def __init__(self, categories: Categories, coding: Coding, bandwidth: Array | None) -> None:
        self.categories = categories
        owner, sizes = categories.attribute, categories.sizes
        is_first = np.arange(len(owner)) == categories.first[owner]
        has_column = ~(is_first & ((sizes == 2) | categories.implicit)[owner])
        height = np.ones(len(sizes))
        if coding == "overlap":
            height[sizes > 2] = np.sqrt(0.5)
        elif coding == "smoothed":
            assert bandwidth is not None
            height = (1 - bandwidth) * np.select([sizes > 2, sizes == 2], [1, np.sqrt(2)], 0)

        self.columns = np.flatnonzero(has_column)
        owners = owner[self.columns]
        self.heights = height[owners]
        # Where a category that training never saw goes. Smoothed: amid the known ones. Overlap:
        # at distance 1 from each of them, by stepping aside into one more column.
        m = sizes[owners]
        share = {"smoothed": 1 / m, "overlap": 0.5 * (m == 2), "one-hot": 0 * m}[coding]
        self.unseen_place = sparse.csr_array(
            (share * self.heights, (owners, np.arange(len(owners)))), (len(sizes), len(owners))
        )
        self.unseen_aside = None
        if coding == "overlap":
            self.unseen_aside = np.select([sizes > 2, sizes == 2], [0.5, 0.75], categories.implicit)

    def transform(self, codes: Matrix) -> list[Matrix]:
        seen, unseen = self.categories.locate(codes)
        points = seen[:, self.columns]
        points.data *= self.heights[points.indices]
        if unseen.nnz:
            points = points + unseen @ self.unseen_place
        if self.unseen_aside is None:
            return [points]
        return [points, np.sqrt(unseen @ self.unseen_aside)[:, None]]


class _OrdinalCoder:
    """An attribute is one column, which numbers its training categories from 0."""

    def __init__(self, categories: Categories) -> None:
        self.categories = categories
        owner, every = categories.attribute, np.arange(len(categories.attribute))
        numbers = every - categories.first[owner]
        self.seen_place = sparse.csr_array((numbers, (every, owner)), dtype=float)
        commonest = np.lexsort((-categories.counts, owner))[categories.first]
        self.unseen_place = self.seen_place[commonest]

    def transform(self, codes: Matrix) -> list[Matrix]:
        seen, unseen = self.categories.locate(codes)
        return [seen @ self.seen_place + unseen @ self.unseen_place]


class Space:
    """Scaled numeric features, then coded nominal ones.

    Parameters
    ----------
    coding : what two different categories add to the squared distance
        ``overlap``: 1. ``smoothed``: 2(1 - bandwidth)², as in KDTM's embedding. ``one-hot``:
        whatever plain 0/1 columns give; an unseen category is all zeros. ``ordinal`` is no
        geometry: each column keeps its place, and an unseen category becomes the commonest.
    any_origin : bool
        Whether only differences between points will be used.

    Attributes
    ----------
    feature_of : ndarray of shape (columns,)
        The feature that each column of the points comes from. Not for ``overlap``.
    """

    def __init__(
        self,
        table: FeatureMatrix,
        scale: str,
        coding: Coding,
        bandwidth: Array | None,
        any_origin: bool,
    ) -> None:
        self._scaler = self._order = None
        self._coder: _NominalCoder | _OrdinalCoder | None = None
        self._overlap = coding == "overlap"
        if not table.nominal.all():
            self._scaler = Scaler(table.numeric_part(), scale, any_origin)
        if table.nominal.any() and coding == "ordinal":
            self._coder = _OrdinalCoder(table.categories)
            self._order = np.argsort(np.argsort(table.nominal, kind="stable"))
        elif table.nominal.any():
            self._coder = _NominalCoder(table.categories, coding, bandwidth)
        self._n_features = len(table.nominal)
        self.feature_of = np.arange(self._n_features)
        if isinstance(self._coder, _NominalCoder):
            coded = np.flatnonzero(table.nominal)[table.categories.attribute[self._coder.columns]]
            self.feature_of = np.append(np.flatnonzero(~table.nominal), coded)
        if not len(self.feature_of):
            self.feature_of = np.zeros(1, int)  # The points then have one column of zeros.

    def by_feature(self, scores: Array) -> Array:
        """The highest score among each feature's columns; -inf if they have none."""
        highest = np.full(self._n_features, -np.inf)
        np.fmax.at(highest, self.feature_of, scores)
        return highest

    def transform(self, table: FeatureMatrix) -> Matrix:
        """Points, dense or CSR as suits their density."""
        return self.transform_and_inspect(table)[0]

    def transform_and_inspect(self, table: FeatureMatrix) -> tuple[Matrix, bool]:
        """Points, and whether their squared distances to such training rows are whole numbers."""
        blocks, whole = [], self._overlap or self._coder is None
        if self._scaler is not None:
            blocks.append(self._scaler.transform(table.numeric_part()))
            cells = parts(blocks[0])[0]
            whole = whole and all((part == np.rint(part)).all() for part in (cells[:8], cells))
        if self._coder is not None:
            blocks += self._coder.transform(table.nominal_part())
        if self._order is not None:
            blocks = [_join(blocks, len(table))[:, self._order]]
        return _join(blocks, len(table)), whole


def _join(blocks: list[Matrix], n_rows: int) -> Matrix:
    width = sum(block.shape[1] for block in blocks)
    if width == 0:
        return np.zeros((n_rows, 1))
    stored = sum(block.size for block in blocks)
    if stored >= _DENSE_SHARE * n_rows * width:
        return dense(blocks[0]) if len(blocks) == 1 else np.hstack([dense(b) for b in blocks])
    blocks = [block if is_sparse(block) else sparse.csr_array(block) for block in blocks]
    points = sparse.hstack(blocks, format="csr")
    points.eliminate_zeros()
    points.sort_indices()
    # libsvm and liblinear take only 32-bit indices.
    points.indices, points.indptr = points.indices.astype(np.int32), points.indptr.astype(np.int32)
    return points


def fit_space(
    table: FeatureMatrix,
    scale: str,
    coding: Coding = "overlap",
    bandwidth: Array | None = None,
    any_origin: bool = False,
) -> tuple[Space, Matrix]:
    """A space fitted on these rows, and the rows as points in it."""

    def compute() -> tuple[Space, Matrix]:
        space = Space(table, scale, coding, bandwidth, any_origin)
        return space, space.transform(table)

    return shared(compute, "space", table, scale, coding, bandwidth, any_origin)
