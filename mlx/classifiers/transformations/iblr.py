"""IBLR-ML: instance-based learning by logistic regression (Cheng and Hüllermeier, 2009)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.index import Neighbors
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers.transformations.base import Transformation
from mlx.classifiers.transformations.binary_relevance import LabelModels


@dataclass(eq=False, repr=False, kw_only=True)
class IBLR(NeighborSettings, Transformation):
    """One base model a label, on all labels' shares among a row's k neighbours.

    Parameters
    ----------
    estimator : classifier, default=None
        As for :class:`BinaryRelevance`. It sees the shares only.
    k : int, default=10
        The number of neighbours. A training row is not among its own.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`MLkNN`.

    References
    ----------
    Cheng and Hüllermeier (2009). Combining instance-based learning and logistic regression for
        multilabel classification. Machine Learning 76.
    """

    rules: ClassVar = {"k": COUNT, **NeighborSettings.rules}

    k: int = 10

    def neighbors_needed(self) -> int:
        return self.k

    def _shares(self, neighbors: Neighbors) -> FeatureMatrix:
        votes = neighbor_votes(self._targets.matrix, neighbors.indices)
        return FeatureMatrix.numeric(votes / self._k)

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        self._neighborhood = Neighborhood(self, rows.X)
        self._k = self._neighborhood.usable_k(self.k)
        shares = self._shares(self._neighborhood.leave_one_out(self._k))
        self._models = LabelModels(base, replace(rows, X=shares), labels)

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        shares = self._shares(self._neighborhood.query(table, self._k))
        return self._above_half(self._models.scores(shares))
