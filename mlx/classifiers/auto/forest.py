"""scikit-learn's regression trees as plain arrays, which do not depend on its version."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.threads import row_blocks


class PlainForest:
    """The nodes of all trees in one list."""

    def __init__(self, regressors: Sequence[Any]) -> None:
        trees = [regressor.tree_ for regressor in regressors]
        sizes = [tree.node_count for tree in trees]
        self._roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
        self._is_leaf = children[:, 0] < 0
        self._children = (children + np.repeat(self._roots, sizes)[:, None]).astype(np.int32)
        self._features = np.concatenate([tree.feature for tree in trees], dtype=np.int32)
        self._thresholds = np.concatenate([tree.threshold for tree in trees])
        self._values = np.vstack([tree.value[:, :, 0] for tree in trees], dtype=np.float16)
        self._values[~self._is_leaf] = 0

    def _leaves(self, points: Array) -> Array:
        """(rows, trees)."""
        nodes = np.tile(self._roots, len(points))
        waiting = np.arange(len(nodes))
        while len(waiting := waiting[~self._is_leaf[nodes[waiting]]]):
            at = nodes[waiting]
            cells = points[waiting // len(self._roots), self._features[at]]
            nodes[waiting] = self._children[at, (cells > self._thresholds[at]).view(np.int8)]
        return nodes.reshape(len(points), -1)

    def predict(self, points: Array) -> Array:
        """The trees' mean, (rows, labels)."""
        blocks = row_blocks(len(points), len(self._roots) * self._values.shape[1])
        leaves = (self._leaves(points[rows]) for rows in blocks)
        return np.vstack([self._values[nodes].mean(axis=1, dtype=float) for nodes in leaves])
