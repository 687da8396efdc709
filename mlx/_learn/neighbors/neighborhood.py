"""From an estimator's distance settings and training rows to neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import SCALE, SEED, Rule, one_of
from mlx._learn.neighbors.index import NeighborIndex, Neighbors, tie_ranks
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.smoothing import check_vanishing, mse_bandwidth
from mlx._learn.preprocessing.space import Coding, Space
from mlx._runtime.cache import cache_key, shared
from mlx._runtime.setting import Setting
from mlx.errors import MlxError, warn

_largest_k = Setting(0)
# Makes cached searches look this far, so that one serves a whole sweep of k.
searching_up_to = _largest_k.set_to


@dataclass(eq=False, repr=False, kw_only=True)
class NeighborSettings:
    """The parameters of every estimator that measures distances. ``MLkNN`` explains them."""

    rules: ClassVar[Mapping[str, Rule]] = {
        "distance": one_of("euclidean", "cosine"),
        "nominal_distance": one_of("overlap", "kdtm"),
        "ties": one_of("shuffle", "index"),
        "scale": SCALE,
        "random_state": SEED,
    }

    distance: str = "euclidean"
    nominal_distance: str = "overlap"
    ties: str = "shuffle"
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0


class Neighborhood:
    """The training rows of an estimator that has ``NeighborSettings``."""

    def __init__(self, estimator: Any, table: FeatureMatrix) -> None:
        if len(table) < 2:
            raise MlxError("Neighbours need at least two training rows; got 1 sample.")
        coding: Coding = "overlap"
        bandwidth = None
        if estimator.nominal_distance == "kdtm" and table.nominal.any():
            coding, bandwidth = "smoothed", mse_bandwidth(table)
            names = estimator.nominal_names()
            check_vanishing(table, bandwidth, names, "nominal_distance: overlap")
        ranks = tie_ranks(len(table), estimator.ties, estimator.random_state)
        distance, scale = estimator.distance, estimator.scale

        def build() -> tuple[Space, NeighborIndex]:
            space = Space(table, scale, coding, bandwidth, any_origin=distance == "euclidean")
            points, whole = space.transform_and_inspect(table)
            return space, NeighborIndex(points, distance, ranks, whole)

        self._key = cache_key(table, scale, coding, distance, ranks)
        self._space, self.index = shared(build, "index", self._key)

    def most_neighbors(self, copies: Array | None = None) -> int:
        """How many every training row has, beside its copies."""
        most = len(self.index) - (1 if copies is None else int(np.bincount(copies).max()))
        if not most:
            raise MlxError("Neighbours need two different rows, but all rows are copies of one.")
        return most

    def usable_k(self, k: int, copies: Array | None = None) -> int:
        """k, lowered with a warning if the training rows are too few."""
        most = self.most_neighbors(copies)
        if k > most:
            warn(f"k = {k} needs more training rows than the {most + 1} given; using k = {most}.")
        return min(k, most)

    def _reach(self, k: int, copies: Array | None = None) -> int:
        return min(max(k, _largest_k.get()), self.most_neighbors(copies))

    def leave_one_out(self, k: int, copies: Array | None = None) -> Neighbors:
        """Each training row's k nearest rows, other than itself and its ``copies``."""
        reach = self._reach(k, copies)

        def search() -> Neighbors:
            return self.index.leave_one_out(reach, copies=copies)

        return shared(search, "own", self._key, reach, copies).first(k)

    def query(self, table: FeatureMatrix, k: int) -> Neighbors:
        """Each new row's k nearest training rows."""
        reach = self._reach(k)

        def search() -> Neighbors:
            points, whole = self._space.transform_and_inspect(table)
            return self.index.query(points, reach, whole)

        return shared(search, "query", self._key, table, reach).first(k)


def neighbor_votes(labels: Array, indices: Array) -> Array:
    """(queries, labels): how many of each query's neighbours have the label."""
    counts = np.zeros((len(indices), labels.shape[1]), np.min_scalar_type(indices.shape[1]))
    for column in indices.T:
        counts += labels[column]
    return counts
