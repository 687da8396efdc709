"""One tree: a linear SVM at each node, and the beam search through them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.solvers.linear_svm import epochs_for, row_order, solve_svms
from mlx._runtime.compiled import compiled
from mlx._runtime.threads import map_blocks
from mlx.errors import MlxError

_LEAST_WEIGHT = 0.05
_BLOCK = 64
# No node counts for less than at this margin, so that scores stay within single precision.
_LOWEST_MARGIN = -2.0


@compiled
def _products(
    points: tuple[Array, Array, Array],
    weights: tuple[Array, Array, Array],
    n_columns: int,
    children: Array,
    visits: Array,
    first_visits: Array,
    products: Array,
) -> None:
    """Fill the (rows, places, children) ``products``. ``visits`` are sorted by their node."""
    (row_starts, row_columns, row_cells), (starts, columns, cells) = points, weights
    weight, n_places = np.zeros(n_columns, np.float32), products.shape[1]
    rows, places = visits // n_places, visits % n_places
    for node in range(len(children) - 1):
        if first_visits[node] == first_visits[node + 1]:
            continue
        for child in range(children[node], children[node + 1]):
            for cell in range(starts[child], starts[child + 1]):
                weight[np.uint32(columns[cell])] = cells[cell]
            for visit in range(first_visits[node], first_visits[node + 1]):
                row, total = rows[visit], np.float32(0)
                for entry in range(row_starts[row], row_starts[row + 1]):
                    total += row_cells[entry] * weight[row_columns[entry]]
                products[row, places[visit], child - children[node]] = total
            for cell in range(starts[child], starts[child + 1]):
                weight[np.uint32(columns[cell])] = 0


def child_products(points: Matrix, weights: Matrix, children: Array, nodes: Array) -> Array:
    """(rows, places, children): each row's product with the children of its (rows, places) nodes.

    Node n's children are the rows of ``weights`` from ``children[n]`` to ``children[n + 1]``.
    """
    widths = np.diff(children)
    # The compiled loop checks no index, and the weights may come from a file.
    is_whole = (
        children[0] == 0 and widths.min() > 0 and 0 <= nodes.min() <= nodes.max() < len(widths)
    )
    if not is_whole or weights.shape != (children[-1], points.shape[1]):
        raise MlxError("The label tree is damaged: its parts differ in size. Fit it again.")
    products = np.zeros((*nodes.shape, widths.max()), np.float32)
    visits = np.arange(nodes.size)
    # Turning a sparse array on its side is a counting sort.
    by_node = sparse.csr_array((visits, nodes.ravel(), [0, nodes.size]), (1, len(widths))).tocsc()
    columns = weights.indices.astype(np.int32, copy=False)
    _products(
        (points.indptr.astype(np.uint64), points.indices.astype(np.uint32), points.data),
        (weights.indptr.astype(np.uint64), columns, weights.data),
        points.shape[1],
        children,
        by_node.data,
        by_node.indptr.astype(np.int64),
        products,
    )
    return products


def keep_best(nodes: Array, scores: Array, k: int) -> tuple[Array, Array]:
    """Of (rows, places) nodes and their scores, each row's ``k`` best, in no order."""
    if k >= scores.shape[1]:
        return nodes, scores
    best = np.argpartition(scores, -k, axis=1)[:, -k:]
    return np.take_along_axis(nodes, best, axis=1), np.take_along_axis(scores, best, axis=1)


def _blocks(children: Array) -> Iterator[tuple[int, int, int]]:
    """(node, first child, end) of each run of children whose SVMs are solved together."""
    for node, (start, stop) in enumerate(pairwise(children.tolist())):
        step = _BLOCK if stop - start >= 2 * _BLOCK else stop - start
        for first in range(start, stop, step):
            yield node, first, min(first + step, stop)


def _fit_node(
    points: Matrix, n_terms: int, reached: Array, C: float, order: Array
) -> tuple[Matrix, Array]:
    """The sparse (children, columns) weights and the intercepts, from the columns in use."""
    n_columns = points.shape[1]
    used = np.flatnonzero(np.bincount(points.indices, minlength=n_columns) > 0).astype(np.int32)
    place = np.empty(n_columns, np.int32)
    place[used] = np.arange(len(used))
    own = sparse.csr_array(
        (points.data, place[points.indices], points.indptr), (len(reached), len(used))
    )
    solved = solve_svms(own, int(used.searchsorted(n_terms)), reached, C, order)
    kept = np.flatnonzero(np.abs(solved[:-1]) >= _LEAST_WEIGHT)
    columns, children = np.divmod(kept.astype(np.uint32), reached.shape[1])
    weights = sparse.coo_array(
        (solved.ravel()[kept], (children.astype(np.int32), used[columns])),
        (reached.shape[1], n_columns),
    )
    return weights.tocsr(), solved[-1].copy()


@dataclass(frozen=True, eq=False)
class Level:
    """The SVMs of one level's nodes. ``children`` bounds the nodes under each one above."""

    children: Array
    weights: Matrix
    intercepts: Array

    @classmethod
    def fit(
        cls,
        points: Matrix,
        n_terms: int,
        above: Matrix,
        reached: Matrix,
        children: Array,
        C: float,
        seed: int,
    ) -> Self:
        """``above`` and ``reached`` are (nodes, rows): which rows have a label under a node."""
        epochs = epochs_for(points.shape[0])

        def fit_block(block: tuple[int, int, int]) -> tuple[Matrix, Array]:
            node, first, last = block
            rows = above.indices[above.indptr[node] : above.indptr[node + 1]]
            starts, place = reached.indptr[first : last + 1], np.empty(points.shape[0], int)
            place[rows] = np.arange(len(rows))
            labels = np.zeros((len(rows), last - first), bool)
            columns = np.repeat(np.arange(last - first), np.diff(starts))
            labels[place[reached.indices[starts[0] : starts[-1]]], columns] = True
            order = row_order(len(rows), epochs, np.random.default_rng([seed, node]))
            return _fit_node(points[rows], n_terms, labels, C, order)

        weights, intercepts = zip(*map_blocks(fit_block, list(_blocks(children))), strict=True)
        return cls(children, sparse.vstack(weights, "csr"), np.concatenate(intercepts))

    def descend(self, points: Matrix, nodes: Array, logs: Array) -> tuple[Array, Array]:
        """The children of (rows, places) nodes, and the log-scores of the paths to them."""
        margins = child_products(points, self.weights, self.children, nodes)
        below = self.children[:-1, None] + np.arange(margins.shape[2])
        exists = below < self.children[1:, None]
        below = np.where(exists, below, 0).astype(np.int32)
        margins += self.intercepts[below][nodes]
        losses = np.square(1 - margins.clip(_LOWEST_MARGIN, 1))
        losses += np.where(exists, 0, np.inf).astype(np.float32)[nodes]
        paths = logs[:, :, None] - losses
        return below[nodes].reshape(len(nodes), -1), paths.reshape(len(nodes), -1)


class Tree:
    """A tree of the shape that ``cluster_labels`` gave, fitted on boolean (labels, rows) CSR."""

    def __init__(
        self,
        points: Matrix,
        n_terms: int,
        by_label: Matrix,
        shape: tuple[Array, list[Array]],
        C: float,
        seed: int,
    ) -> None:
        self._labels, bounds = shape
        self._levels: list[Level] = []
        above = sparse.csr_array(np.ones((1, points.shape[0]), bool))
        for upper, lower in pairwise(bounds):
            members = sparse.csr_array((np.ones(len(self._labels), bool), self._labels, lower))
            reached = members @ by_label
            children = lower.searchsorted(upper)
            self._levels.append(Level.fit(points, n_terms, above, reached, children, C, seed))
            above = reached

    def search(self, points: Matrix, beam: int, k: int) -> tuple[Array, Array]:
        """Each row's ``k`` best labels and their scores, (rows, k). A score of 0 is padding."""
        nodes = np.zeros((points.shape[0], 1), np.int32)
        logs = np.zeros(nodes.shape, np.float32)
        for level in self._levels:
            nodes, logs = level.descend(points, *keep_best(nodes, logs, beam))
        nodes, logs = keep_best(nodes, logs, k)
        return self._labels[nodes], np.exp(logs)
