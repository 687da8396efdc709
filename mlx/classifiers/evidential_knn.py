"""The evidential kNN rule: neighbours as evidence, combined by Dempster's rule."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, dense
from mlx._learn.base.parameters import COUNT, NON_NEGATIVE, number, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import distinct_sets
from mlx._learn.neighbors.index import Neighbors
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.out_of_sample import InnerFolds, neighbors_out_of_sample
from mlx.classifiers.base import ProbabilityClassifier
from mlx.metrics.table import TABLE, Predictions

DEFAULT_ALPHA = 0.95
_DENSE_LABELS = 64
_AUTO_K = (1, 3, 5, 7, 10, 15, 20, 30)
_AUTO_GAMMA_FACTORS = (1, 0.5, 2, 4, 8)


def scale_gamma(distances: Array) -> float:
    """The γ of ``gamma="scale"``: one over the mean distance."""
    mean = float(distances.mean())
    return 1 / mean if mean > 0 else 1.0


class FocalSets:
    """The label sets of the training rows, and what neighbours among them say."""

    def __init__(self, labels: Array) -> None:
        sets, self._set_of_row, _ = distinct_sets(labels)
        sets = sets.astype(float)
        self._sets = sets if sets.shape[1] <= _DENSE_LABELS else sparse.csr_array(sets)

    def combine(self, neighbors: Neighbors, alpha: float, gamma: float) -> tuple[Array, ...]:
        """Return (mass for > mass against, mass for), both (rows, labels), and m(Ω), (rows, 1)."""
        n_rows, k = neighbors.indices.shape
        sets = self._set_of_row[neighbors.indices]
        order = np.argsort(sets, axis=1, kind="stable")
        sets = np.take_along_axis(sets, order, axis=1)
        log_mass = np.log(alpha) - gamma * np.take_along_axis(neighbors.distances, order, axis=1)

        # A set's weight is exp(a) - 1, where a sums -log(1 - mass) over its neighbours. Logarithms
        # keep that from overflowing for a large k, and from vanishing for a far-away row.
        mass = np.maximum(np.exp(log_mass), 1e-300)
        log_term = log_mass + np.log(-np.log1p(-mass) / mass)
        opens_set = np.ones((n_rows, k), bool)
        opens_set[:, 1:] = sets[:, 1:] != sets[:, :-1]
        starts = np.flatnonzero(opens_set)
        log_a = np.logaddexp.reduceat(log_term.ravel(), starts)
        a = np.maximum(np.exp(log_a), 1e-300)
        log_weight = log_a + a + np.log(-np.expm1(-a) / a)

        bounds = np.concatenate([[0], opens_set.sum(axis=1).cumsum()])
        peak = np.maximum.reduceat(log_weight, bounds[:-1])
        weight = np.exp(log_weight - peak[starts // k])
        total = np.add.reduceat(weight, bounds[:-1])
        weights = sparse.csr_array(
            (weight / total[starts // k], sets.ravel()[starts], bounds),
            shape=(n_rows, self._sets.shape[0]),
        )
        share_for = dense(weights @ self._sets)
        # Evidence that is even but for rounding is not a majority.
        majority = share_for > 0.5 + 1e-12
        log_total = (peak + np.log(total))[:, None]
        log_all = np.logaddexp(0, log_total)
        share_for *= np.exp(log_total - log_all)
        return majority, share_for, np.exp(-log_all)


@dataclass(eq=False, repr=False)
class EvidentialKNN(NeighborSettings, ProbabilityClassifier):
    """The evidential kNN rule, for label sets.

    1. Each neighbour puts the mass ``alpha * exp(-gamma * distance)`` on its own label set.
    2. Dempster's rule combines the neighbours.
    3. A label is on if the sets that hold it have more mass than those that do not.

    Parameters
    ----------
    k : int or "auto", default=10
        The number of neighbours. "auto" takes the best by leave-one-out accuracy.
    alpha : float, default=DEFAULT_ALPHA
        The mass of a neighbour at distance 0.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (the mean training distance to the k neighbours); "auto" takes the
        multiple of that with the best leave-one-out accuracy.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`MLkNN`.

    Attributes
    ----------
    k_ : int
    gamma_ : float
        The values in use.

    References
    ----------
    Denœux (1995). A k-nearest neighbor classification rule based on Dempster-Shafer theory. IEEE
    Transactions on Systems, Man, and Cybernetics 25.

    Examples
    --------
    >>> X = [["red", 1.0], ["red", 1.2], ["blue", 3.0], ["blue", 3.5]]
    >>> model = EvidentialKNN(k=2).fit(X, ["cherry", "cherry", "plum", "plum"])
    >>> model.predict([["blue", 2.9]]).tolist()
    ['plum']
    """

    rules: ClassVar = {
        "k": COUNT | one_of("auto"),
        "alpha": number("above 0 and below 1", lambda value: 0 < value < 1),
        "gamma": NON_NEGATIVE | one_of("scale", "auto"),
        **NeighborSettings.rules,
    }

    k: int | str = 10
    _: KW_ONLY
    alpha: float = DEFAULT_ALPHA
    gamma: float | str = "scale"

    def neighbors_needed(self) -> int:
        return max(_AUTO_K) if isinstance(self.k, str) else self.k

    def _fit(self, rows: Rows) -> None:
        table = rows.X
        self._neighborhood = Neighborhood(self, table)
        self._focal_sets = FocalSets(rows.targets.matrix)
        if isinstance(self.k, str):
            sizes = [k for k in _AUTO_K if k < len(table)]
        else:
            sizes = [self._neighborhood.usable_k(self.k)]
            if not isinstance(self.gamma, str):
                self.k_, self.gamma_ = sizes[0], float(self.gamma)
                return
        folds = InnerFolds.for_every_row(rows, self.random_state)
        neighbors = neighbors_out_of_sample(self._neighborhood, folds, max(sizes))
        sizes = sorted({min(k, neighbors.indices.shape[1]) for k in sizes})
        settings = [(k, gamma) for k in sizes for gamma in self._gammas(neighbors.first(k))]

        def accuracy(setting: tuple[int, float]) -> float:
            predicted, _ = self._decide(neighbors.first(setting[0]), setting[1])
            return TABLE["accuracy"].measure(Predictions(rows.targets.matrix, predicted))

        self.k_, self.gamma_ = max(settings, key=accuracy) if len(settings) > 1 else settings[0]

    def _gammas(self, neighbors: Neighbors) -> list[float]:
        if not isinstance(self.gamma, str):
            return [float(self.gamma)]
        factors = _AUTO_GAMMA_FACTORS if self.gamma == "auto" else (1,)
        return [factor * scale_gamma(neighbors.distances) for factor in factors]

    def _decide(self, neighbors: Neighbors, gamma: float) -> tuple[Array, Array]:
        majority, scores, ignorance = self._focal_sets.combine(neighbors, self.alpha, gamma)
        scores = np.minimum(scores + ignorance * self._targets.frequency, 1)
        return self._targets.decide(scores, majority), scores

    def free_scores(self) -> Array:
        labels, neighbors = self._targets.matrix, self._neighborhood.leave_one_out(self.k_)
        _, scores, ignorance = self._focal_sets.combine(neighbors, self.alpha, self.gamma_)
        frequency_in_others = (labels.sum(axis=0) - labels) / (len(labels) - 1)
        return np.minimum(scores + ignorance * frequency_in_others, 1)

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        return self._decide(self._neighborhood.query(table, self.k_), self.gamma_)
