"""Exact nearest neighbours: screen by matrix products, then settle the candidates directly."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, squared_norms, unit_rows
from mlx._learn.neighbors.screen import EXACT_NORM, Pairs, Screen
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import map_blocks

BLOCK_CELLS = 2**21
_TIE = 1e-9
_FLOAT32_NORM = 1e30
# A whole number that is off by less than this is safely mended by rounding.
_ROUNDABLE_ERROR = 0.2
# Parallel rows differ by rounding alone, which is less than this.
_PARALLEL = 1e-24


class Neighbors(NamedTuple):
    """Training rows and their distances, both (queries, k), nearest first."""

    indices: Array
    distances: Array

    def first(self, k: int) -> "Neighbors":
        """The k nearest of these."""
        return Neighbors(self.indices[:, :k], self.distances[:, :k])


class _SearchRows(NamedTuple):
    exact: Matrix
    # Under cosine, the rows without a direction.
    blank: Array
    whole: bool


def tie_ranks(n_rows: int, ties: str, seed: int | None) -> Array:
    """Among rows at one distance, the one of the lowest rank comes first."""
    if ties == "index":
        return np.arange(n_rows)
    return np.argsort(np.random.default_rng(seed).permutation(n_rows))


class NeighborIndex:
    """Searches training points. No result depends on block size or thread count.

    ``whole`` promises that squared Euclidean distances are whole numbers, so that rounding can
    stand in for computing them again.
    """

    def __init__(self, points: Matrix, distance: str, ranks: Array, whole: bool = False) -> None:
        self.ranks = ranks
        self._cosine = distance == "cosine"
        self._train = self._prepare(points, whole)
        # Short vectors round less, which narrows the screen.
        self._centre = None if self._cosine or is_sparse(points) else points.mean(axis=0)
        self._screens: dict[Any, Screen] = {}

    def __len__(self) -> int:
        return len(self.ranks)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_screens": {}}

    def query(self, points: Matrix, k: int, whole: bool = False) -> Neighbors:
        """The k nearest training rows of new points."""
        if is_sparse(self._train.exact) and not is_sparse(points):
            points = sparse.csr_array(points)
        elif not is_sparse(self._train.exact):
            points = dense(points)
        return self._search(self._prepare(points, whole), np.arange(points.shape[0]), k)

    def leave_one_out(
        self,
        k: int,
        rows: Array | None = None,
        barred: Array | None = None,
        copies: Array | None = None,
    ) -> Neighbors:
        """The k nearest other rows of all training rows, or of some.

        None is ``barred``, or has the row's own number in ``copies``.
        """

        def own(block: Array) -> Pairs:
            if copies is None:
                return block, np.arange(len(block))
            related = np.flatnonzero(np.isin(copies, copies[block]))
            row, query = np.nonzero(copies[related, None] == copies[block])
            return related[row], query

        rows = np.arange(len(self)) if rows is None else rows
        return self._search(self._train, rows, k, barred, own)

    def _prepare(self, points: Matrix, whole: bool) -> _SearchRows:
        if not self._cosine:
            return _SearchRows(points, np.zeros(points.shape[0], bool), whole)
        return _SearchRows(unit_rows(deepcopy(points)), squared_norms(points) == 0, False)

    def _for_screen(self, points: Matrix) -> tuple[Matrix, Array]:
        if self._cosine:
            # Calling a blank row's length 1 puts it at cosine distance 1 from every row.
            return points, np.ones(points.shape[0])
        points = points if self._centre is None else points - self._centre
        return points, squared_norms(points)

    def _screen(self, dtype: Any) -> Screen:
        if dtype not in self._screens:
            points, norms = self._for_screen(self._train.exact)
            fits = norms.max() < _FLOAT32_NORM
            self._screens[dtype] = Screen(points, norms, dtype if fits else np.float64)
        return self._screens[dtype]

    def _search(
        self,
        source: _SearchRows,
        rows: Array,
        k: int,
        barred: Array | None = None,
        own: Callable[[Array], Pairs] | None = None,
    ) -> Neighbors:
        nearest = Neighbors(np.empty((len(rows), k), np.int32), np.empty((len(rows), k)))
        step = min(max(BLOCK_CELLS // len(self), 128), 256, BLOCK_CELLS)
        self._screen(np.float32)

        def search_block(start: int) -> None:
            block = rows[start : start + step]
            queries = _SearchRows(source.exact[block], source.blank[block], source.whole)
            query, row, squared = self._candidates(queries, k, own(block) if own else None, barred)
            chosen = _nearest(query, self.ranks[row], squared, len(self), len(block), k)
            nearest.indices[start : start + step] = row[chosen]
            squared = squared[chosen]
            nearest.distances[start : start + step] = squared / 2 if self._cosine else squared**0.5

        starts = range(0, len(rows), step)
        for done, _ in enumerate(map_blocks(search_block, starts), 1):
            report_progress("neighbours", done / len(starts))
        return nearest

    def _candidates(
        self, queries: _SearchRows, k: int, own: Pairs | None, barred: Array | None
    ) -> tuple[Array, Array, Array]:
        """(query, training row, exact squared distance) of all that may be among the nearest."""
        points, norms = self._for_screen(queries.exact)
        for dtype in (np.float32, np.float64) if norms.max() < _FLOAT32_NORM else (np.float64,):
            screen = self._screen(dtype)
            query, row, rough, error = screen.candidates(points, norms, k, own, barred)
            roundable = (error < _ROUNDABLE_ERROR) | (screen.holds_counts & (norms < EXACT_NORM))
            unsure = ~(roundable & (queries.whole and self._train.whole))[query]
            # So many candidates suggest features of very different sizes, which float32 blurs.
            if unsure.sum() <= len(norms) * max(4 * k, len(self) // 20):
                break
        squared = np.abs(np.rint(rough))
        squared[unsure] = self._squared_distances(queries, query[unsure], row[unsure])
        return query, row, squared

    def _squared_distances(self, queries: _SearchRows, query: Array, row: Array) -> Array:
        train = self._train.exact
        squared = np.full(len(query), 2.0)
        pairs = np.flatnonzero(~(queries.blank[query] | self._train.blank[row]))
        step = max(1, (2**19 if is_sparse(train) else 2**15) * len(self) // max(train.size, 1))
        for start in range(0, len(pairs), step):
            chunk = pairs[start : start + step]
            difference = train[row[chunk]]
            difference -= queries.exact[query[chunk]]
            squared[chunk] = squared_norms(difference)
        if self._cosine:
            squared[squared < _PARALLEL] = 0
        return squared


def _nearest(
    query: Array, rank: Array, squared: Array, n_rows: int, n_queries: int, k: int
) -> Array:
    """(queries, k) positions of the winning candidates: by distance, then by tie rank."""
    order = np.argsort(squared)
    order = order[np.argsort(query[order].astype(np.int16), kind="stable")]
    query, squared = query[order], squared[order]
    starts_group = np.ones(len(order), bool)
    starts_group[1:] = (query[1:] != query[:-1]) | (np.diff(squared) > _TIE * squared[1:])
    if not starts_group.all():
        order = order[np.argsort(starts_group.cumsum() * n_rows + rank[order])]
    return order[np.searchsorted(query, np.arange(n_queries))[:, None] + np.arange(k)]
