"""A quick, inexact pass that finds every training row that could be among a query's nearest."""

import math
from typing import Any, TypeAlias

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse

# Rough nanoseconds for one multiplication in each kind of product. They steer speed only.
_DENSE_COST, _SPARSE_BY_DENSE_COST, _SPARSE_COST = 0.025, 0.25, 12.0
# The fixed cost of one more product, in the same unit.
_PRODUCT_COST = 2
_MOST_DENSIFIED_COLUMNS = 20_000
# Wider than the tolerance within which exact distances count as tied.
_TIE_MARGIN = 1e-7
EXACT_NORM = 2**20

Pairs: TypeAlias = tuple[Array, ...]


class Screen:
    """Computes |t|² - 2 q·t by matrix products: dense for full columns, sparse for the rest."""

    def __init__(self, points: Matrix, norms: Array, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        self.n_rows = points.shape[0]
        self._rest = None
        # Products of such counts are exact even in float32.
        self.holds_counts = False
        if is_sparse(points):
            whole = (points.data == np.rint(points.data)).all()
            self.holds_counts = bool(whole and norms.max() < EXACT_NORM)
            density = np.bincount(points.indices, minlength=points.shape[1]) / self.n_rows
            is_full = density > _DENSE_COST / _SPARSE_BY_DENSE_COST
            # A second product has a fixed cost too, which a few columns do not repay.
            sparse_cost = density[~is_full].sum() * _SPARSE_BY_DENSE_COST + _PRODUCT_COST
            if (~is_full).sum() * _DENSE_COST < sparse_cost:
                is_full[:] = True
            self._full, self._thin = np.flatnonzero(is_full), np.flatnonzero(~is_full)
            if len(self._thin):
                self._rest = points[:, self._thin].astype(dtype)
                thin = density[self._thin]
                self._dense_queries = len(thin) < _MOST_DENSIFIED_COLUMNS and (
                    thin.sum() * _SPARSE_BY_DENSE_COST
                    < (thin**2).sum() * _SPARSE_COST + _PRODUCT_COST
                )
                points = points[:, self._full]
            points = points.astype(dtype).toarray()
        self._train = np.empty((self.n_rows, points.shape[1] + 1), dtype)
        self._train[:, :-1] = points
        self._train[:, -1] = norms

    def _fill(self, queries: Matrix, out: Array) -> None:
        full = queries if self._rest is None else queries[:, self._full]
        block = np.ones((queries.shape[0], self._train.shape[1]), self.dtype)
        block[:, :-1] = dense(full)
        block[:, :-1] *= -2
        np.matmul(self._train, block.T, out=out)
        if self._rest is not None:
            thin = (queries[:, self._thin].astype(self.dtype) * -2).T
            if self._dense_queries and is_sparse(thin):
                thin = thin.toarray(order="C")
            out += dense(self._rest @ thin)

    def candidates(
        self, queries: Matrix, norms: Array, k: int, own: Pairs | None, barred: Array | None
    ) -> tuple[Array, Array, Array, Array]:
        """Return (query, training row, rough squared distance) triples, and each query's error.

        No (training row, query) of ``own`` is among them, nor any row of ``barred``.
        """
        n_queries = queries.shape[0]
        # The k-th smallest of the groups' minima is no less than the k-th smallest distance, so
        # one pass over the products bounds the search, and few groups need a second look.
        depth = max(1, int(np.sqrt(self.n_rows / k) / 2))
        n_groups = math.ceil(self.n_rows / depth)
        rough = np.empty((depth * n_groups, n_queries), self.dtype)
        self._fill(queries, rough[: self.n_rows])
        rough[self.n_rows :] = np.inf
        if own is not None:
            rough[own] = np.inf
        if barred is not None:
            rough[barred] = np.inf
        minima = np.ascontiguousarray(rough.reshape(depth, n_groups, n_queries).min(axis=0).T)
        bound = np.partition(minima, k - 1, axis=1)[:, k - 1].astype(float)

        # A rough value is within rounding × (|q|² + 2|t|²) of the truth, and |t|² ≤ 2|q|² + 2d².
        terms = np.diff(queries.indptr) if is_sparse(queries) else queries.shape[1]
        rounding = (terms + 8) * float(np.finfo(self.dtype).eps) / 2
        error = rounding * (6 * norms + 5 * np.abs(bound + norms))
        limit = bound + 2 * error + _TIE_MARGIN * np.abs(bound + norms)
        limit = np.minimum(limit + 1e6 * np.finfo(self.dtype).tiny, np.finfo(self.dtype).max)
        limit = limit.astype(self.dtype)

        query, group = np.divmod(np.flatnonzero(minima <= limit[:, None]), n_groups)
        members = rough.reshape(depth, -1).take(group * n_queries + query, axis=1)
        level, pair = np.divmod(np.flatnonzero(members <= limit[query]), len(query))
        query = query[pair]
        row = level * n_groups + group[pair]
        return query, row, members[level, pair] + norms[query], error
