"""RAkEL: random k-labelsets (Tsoumakas and Vlahavas, 2007)."""

from dataclasses import dataclass
from math import ceil, comb
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, SEED, UNSET, number, share_of
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.progress import report_progress
from mlx.classifiers.transformations.base import Transformation
from mlx.classifiers.transformations.powerset import SetModel
from mlx.errors import MlxError

_PART = number("a share between 0 and 1", lambda value: 0 < value < 1)


def _draw_subsets(n_labels: int, size: int, count: int, rng: np.random.Generator) -> Array:
    """Different subsets. The first ones deal out a shuffle of the labels, so none is left out."""
    dealt = np.resize(rng.permutation(n_labels), (ceil(n_labels / size), size))
    subsets = {tuple(sorted(subset)) for subset in dealt}
    while len(subsets) < count:
        subsets.add(tuple(sorted(rng.choice(n_labels, size, replace=False))))
    return np.array(sorted(subsets))


@dataclass(eq=False, repr=False, kw_only=True)
class RAkEL(Transformation):
    """Label powerset models on small random subsets of the labels.

    A label is predicted if more than half of its models predict it; MULAN also counts exactly half.
    Its score is the mean of the probabilities that they give it.

    Parameters
    ----------
    subset_size : int or float, default=3
        The labels of each model, or all if there are fewer. A number below 1 is a share of the
        labels, rounded down to at least one.
    n_models : int or None, default=None
        Unset, twice the number of labels. No subset is used twice, so there may be fewer.
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    Attributes
    ----------
    subsets_ : ndarray of shape (models, subset size)

    References
    ----------
    Tsoumakas and Vlahavas (2007). Random k-labelsets: an ensemble method for multilabel
        classification. ECML.
    """

    _codes_once = True
    rules: ClassVar = {
        "subset_size": COUNT | _PART,
        "n_models": COUNT | UNSET,
        "random_state": SEED,
    }

    subset_size: int | float = 3
    n_models: int | None = None

    def _size(self, n_labels: int) -> int:
        if self.subset_size < 1:
            return max(share_of(self.subset_size, n_labels), 1)
        return min(int(self.subset_size), n_labels)

    def _n_models(self, n_labels: int) -> int:
        return min(self.n_models or 2 * n_labels, comb(n_labels, self._size(n_labels)))

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        super().check_labels(labels, multilabel)
        size = self._size(labels.shape[1])
        needed = ceil(labels.shape[1] / size)
        if self._n_models(labels.shape[1]) < needed:
            raise MlxError(
                f"{self.n_models} subsets of {size} cannot hold all "
                f"{labels.shape[1]} labels. Raise n_models to at least {needed}."
            )

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        n_labels, rng = labels.shape[1], np.random.default_rng(self.random_state)
        size = self._size(n_labels)
        self.subsets_ = _draw_subsets(n_labels, size, self._n_models(n_labels), rng)
        self._models: list[SetModel] = []
        for subset in self.subsets_:
            report_progress("fitting label subsets", len(self._models) / len(self.subsets_))
            self._models.append(SetModel(base, rows, labels[:, subset]))

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        n_voters = np.bincount(self.subsets_.ravel())
        votes, total = np.zeros((2, len(table), len(n_voters)))
        for subset, model in zip(self.subsets_, self._models, strict=True):
            predicted, chances = model.predict(table)
            votes[:, subset] += predicted
            total[:, subset] += chances
        scores = total / n_voters
        return self._targets.decide(scores, votes > n_voters / 2), scores
