"""BRkNN (Spyromitros, Tsoumakas and Vlahavas, 2008)."""

from dataclasses import dataclass
from typing import ClassVar

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers.base import ProbabilityClassifier


@dataclass(eq=False, repr=False)
class BRkNN(NeighborSettings, ProbabilityClassifier):
    """A label's score is its share among the k neighbours, and it is predicted above one half.

    Exactly one half counts only if the data has at most two labels. That is MULAN's rule, which
    follows from its smoothing: of n rows and Q labels, it gives (votes + 1/n) / (k + Q/n).

    Parameters
    ----------
    k : int, default=10
        The number of neighbours.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`MLkNN`.

    References
    ----------
    Spyromitros, Tsoumakas and Vlahavas (2008). An empirical study of lazy multilabel classification
        algorithms. SETN.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [9]], [[1, 0], [1, 1], [0, 0], [0, 1]]
    >>> BRkNN(k=2).fit(X, Y).predict_proba([[0.4]]).tolist()
    [[1.0, 0.5]]
    """

    revision = 1
    rules: ClassVar = {"k": COUNT, **NeighborSettings.rules}

    k: int = 10

    def neighbors_needed(self) -> int:
        return self.k

    def _fit(self, rows: Rows) -> None:
        self._neighborhood = Neighborhood(self, rows.X)
        self._k = self._neighborhood.usable_k(self.k)

    def free_scores(self) -> Array:
        neighbors = self._neighborhood.leave_one_out(self._k)
        return neighbor_votes(self._targets.matrix, neighbors.indices) / self._k

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        neighbors = self._neighborhood.query(table, self._k)
        shares = neighbor_votes(self._targets.matrix, neighbors.indices) / self._k
        is_on = shares > 0.5 if shares.shape[1] > 2 else shares >= 0.5
        return self._targets.decide(shares, is_on), shares
