"""HOMER: a hierarchy of multi-label classifiers (Tsoumakas, Katakis and Vlahavas, 2008)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import SEED, at_least
from mlx._learn.base.rows import Rows
from mlx._learn.base.scores import predict_and_score
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers.transformations.base import Transformation, fit_base, probabilities

_MOST_ROUNDS = 20


def _balanced_clusters(together: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Each label's cluster by k-means on the label columns, in sizes that differ by at most 1.

    ``together`` holds the columns' inner products: how many rows each two labels share.
    """
    from scipy.optimize import linear_sum_assignment

    places = np.arange(len(together)) % n_clusters
    # The first centres are a random label, then in turn the label farthest from those chosen.
    apart = together.diagonal() + together.diagonal()[:, None] - 2 * together
    first = [rng.integers(len(together))]
    while len(first) < n_clusters:
        first.append(apart[first].min(axis=0).argmax())
    weights, cluster = np.eye(len(together))[:, first], np.full(len(together), -1)
    for _ in range(_MOST_ROUNDS):
        # With the sizes fixed, the nearest centres are those of the largest inner products.
        chosen = linear_sum_assignment((together @ weights)[:, places], maximize=True)[1]
        if (places[chosen] == cluster).all():
            break
        cluster = places[chosen]
        weights = (cluster[:, None] == np.arange(n_clusters)) / np.bincount(cluster)
    return cluster


class _Node:
    """Learns which of its branches apply. A branch is an array of labels."""

    def __init__(self, base: Any, rows: Rows, applies: Array, branches: list[Array]) -> None:
        self.branches, self.constant = branches, np.asarray(applies.any(axis=0))
        self.model = None
        if (applies != self.constant).any():
            self.model = fit_base(base, rows, applies)

    def predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        """(rows, branches): which apply, and their probabilities."""
        if self.model is None:
            return self.constant[None], self.constant[None]
        applies, _ = predict_and_score(self.model, table.values)
        return applies, probabilities(self.model, table.values, multilabel=True)


@dataclass(eq=False, repr=False, kw_only=True)
class HOMER(Transformation):
    """Labels that occur together are clustered into a balanced tree, with a model at each node.

    A node's model learns which of its branches apply, as a small multi-label problem, on the rows
    that have any of its labels. The root learns on all rows. A label is predicted if every branch
    on the way to it is, and its score is the product of their probabilities.

    Parameters
    ----------
    n_branches : int, default=3
        The most branches that a node has.
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    References
    ----------
    Tsoumakas, Katakis and Vlahavas (2008). Effective and efficient multilabel classification in
        domains with large number of labels. ECML/PKDD Workshop on Mining Multidimensional Data.
    """

    rules: ClassVar = {"n_branches": at_least(2), "random_state": SEED}

    n_branches: int = 3

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        rng, columns = np.random.default_rng(self.random_state), sparse.csc_array(labels, dtype=int)
        self._nodes: list[_Node] = []
        # The labels of each node that is still to be fitted, and the rows that reach it.
        waiting = [(np.arange(labels.shape[1]), np.arange(len(labels)))]
        while waiting:
            own, reach = waiting.pop()
            cluster = np.arange(len(own))
            if len(own) > self.n_branches:
                together = (columns[:, own].T @ columns[:, own]).toarray()
                cluster = _balanced_clusters(together, self.n_branches, rng)
            branches = [own[cluster == which] for which in range(cluster.max() + 1)]
            reaching = labels[reach]
            applies = np.column_stack([reaching[:, branch].any(axis=1) for branch in branches])
            self._nodes.append(_Node(base, rows.take(reach), applies, branches))
            for branch, has_branch in zip(branches, applies.T, strict=True):
                if len(branch) > 1:
                    waiting.append((branch, reach[has_branch]))

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        shape = len(table), self._targets.matrix.shape[1]
        predicted, scores = np.ones(shape, bool), np.ones(shape)
        for node in self._nodes:
            applies, likelihood = node.predict(table)
            for which, branch in enumerate(node.branches):
                predicted[:, branch] &= applies[:, [which]]
                scores[:, branch] *= likelihood[:, [which]]
        return self._targets.decide(scores, predicted), scores
