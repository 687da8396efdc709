"""Classifier chains and their ensemble (Read, Pfahringer, Holmes and Frank, 2011)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, SEED, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.progress import report_progress
from mlx.classifiers.transformations.base import ClassModel, Transformation, with_columns


class _Chain:
    """A model for each label of ``order``, on the features and the labels before it."""

    def __init__(self, base: Any, rows: Rows, labels: Array, order: Array) -> None:
        self.order = order
        self.links = []
        for place, label in enumerate(order):
            table = with_columns(rows.X, labels[:, order[:place]])
            self.links.append(ClassModel(base, replace(rows, X=table), labels[:, label]))

    def scores(self, table: FeatureMatrix) -> Array:
        scores = np.empty((len(table), len(self.order)))
        for place, link in enumerate(self.links):
            earlier = scores[:, self.order[:place]] > 0.5
            scores[:, self.order[place]] = link.positive(with_columns(table, earlier))
        return scores


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierChain(Transformation):
    """Each label's model also gets the earlier labels: true in training, predicted afterwards.

    Parameters
    ----------
    order : "given" or "random", default="given"
        The order of the labels.
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    Attributes
    ----------
    order_ : ndarray of shape (labels,)

    References
    ----------
    Read, Pfahringer, Holmes and Frank (2011). Classifier chains for multi-label classification.
        Machine Learning 85.
    """

    rules: ClassVar = {"order": one_of("given", "random"), "random_state": SEED}

    order: str = "given"

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        self.order_ = np.arange(labels.shape[1])
        if self.order == "random":
            np.random.default_rng(self.random_state).shuffle(self.order_)
        self._chain = _Chain(base, rows, labels, self.order_)

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        return self._above_half(self._chain.scores(table))


@dataclass(eq=False, repr=False, kw_only=True)
class EnsembleOfChains(Transformation):
    """The mean probabilities of chains in random orders, each fitted on a bootstrap sample.

    Parameters
    ----------
    n_chains : int, default=10
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    References
    ----------
    Read, Pfahringer, Holmes and Frank (2011). Classifier chains for multi-label classification.
        Machine Learning 85.
    """

    _codes_once = True
    rules: ClassVar = {"n_chains": COUNT, "random_state": SEED}

    n_chains: int = 10

    def _n_models(self, n_labels: int) -> int:
        return self.n_chains * n_labels

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        rng = np.random.default_rng(self.random_state)
        self._chains = []
        for done in range(self.n_chains):
            report_progress("fitting chains", done / self.n_chains)
            order = rng.permutation(labels.shape[1])
            drawn = rng.integers(len(rows), size=len(rows))
            self._chains.append(_Chain(base, rows.take(drawn), labels[drawn], order))

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        total: Any = sum(chain.scores(table) for chain in self._chains)
        return self._above_half(total / len(self._chains))
