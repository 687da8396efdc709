"""Stacked binary relevance (Godbole and Sarawagi, 2004)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import SEED, at_least
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.out_of_sample import InnerFolds, in_row_order, out_of_sample
from mlx.classifiers.transformations.base import Transformation, with_columns
from mlx.classifiers.transformations.binary_relevance import LabelModels
from mlx.errors import MlxError


@dataclass(eq=False, repr=False, kw_only=True)
class Stacking(Transformation):
    """A second binary relevance, on the features and on all the probabilities of a first one.

    In training those come from stratified inner folds, so that the second level sees them as
    uncertain as they will be on new rows.

    Parameters
    ----------
    folds : int, default=5
        The number of inner folds.
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    References
    ----------
    Godbole and Sarawagi (2004). Discriminative methods for multi-labeled classification. PAKDD.
    """

    _codes_once = True
    rules: ClassVar = {"folds": at_least(2), "random_state": SEED}

    folds: int = 5

    def _n_models(self, n_labels: int) -> int:
        return (self.folds + 2) * n_labels

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        if len(rows) < 2:
            raise MlxError("Stacking needs at least two training rows; got 1 sample.")

        def first_level(train: Array, test: Array) -> Array:
            return LabelModels(base, rows.take(train), labels[train]).scores(rows.X.take(test))

        folds = InnerFolds.for_method(rows, self.random_state, self.folds)
        scores, scored = in_row_order(out_of_sample(folds, first_level)), rows.take(folds.scored)
        self._first = LabelModels(base, rows, labels)
        scored = replace(scored, X=with_columns(scored.X, scores))
        self._second = LabelModels(base, scored, labels[folds.scored])

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        return self._above_half(self._second.scores(with_columns(table, self._first.scores(table))))
