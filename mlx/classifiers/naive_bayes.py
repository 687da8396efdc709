"""Naive Bayes for mixed features.

scikit-learn's variants each take one kind of feature, and CategoricalNB takes neither sparse
input nor unseen categories.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logsumexp, softmax

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.base.parameters import POSITIVE, SCALE
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.scaling import Scaler
from mlx.classifiers.base import ProbabilityClassifier

# Log odds at which a probability rounds to 1.
_CERTAIN = 40


class _Nominal:
    """Smoothed category frequencies in each group of rows. An unseen category says nothing."""

    def __init__(self, table: FeatureMatrix, groups: Array, smoothing: float) -> None:
        self._categories = categories = table.categories
        counts = categories.counts_by_label(table.nominal_part(), groups)
        totals = groups.sum(axis=0) + smoothing * categories.sizes[categories.attribute, None]
        log_share = np.log((counts + smoothing) / totals)
        # Implicit categories are never marked, so every row starts out as having them.
        self._assumed = log_share[categories.first] * categories.implicit[:, None]
        self._marked = log_share - self._assumed[categories.attribute]

    def log_likelihood(self, table: FeatureMatrix) -> Array:
        seen, unseen = self._categories.locate(table.nominal_part())
        return self._assumed.sum(axis=0) + seen @ self._marked - unseen @ self._assumed


class _Numeric:
    """A normal distribution for each feature in each group of rows."""

    def __init__(self, table: FeatureMatrix, groups: Array, scale: str) -> None:
        self._scaler = Scaler(table.numeric_part(), scale, any_origin=True)
        numbers = self._scaler.transform(table.numeric_part())
        self._origin = numbers.mean(axis=0) if isinstance(numbers, np.ndarray) else None
        numbers = self._centred(numbers)
        everyone = np.column_stack([groups, np.ones(len(groups))])
        weights = everyone / np.maximum(everyone.sum(axis=0), 1)
        mean = numbers.T @ weights
        variance = np.maximum((numbers * numbers).T @ weights - mean**2, 0)
        overall = variance[:, -1:]
        self._mean = mean[:, :-1]
        # The floor is scikit-learn's. A constant feature is left out.
        variance = variance[:, :-1] + 1e-9 * (overall.max() or 1)
        self._precision = (overall > 0) / variance
        self._constant = ((overall > 0) * np.log(variance) + self._mean**2 * self._precision).sum(0)

    def _centred(self, numbers: Matrix) -> Matrix:
        return numbers if self._origin is None else dense(numbers) - self._origin

    def log_likelihood(self, table: FeatureMatrix) -> Array:
        numbers = self._centred(self._scaler.transform(table.numeric_part()))
        squares = (numbers * numbers) @ self._precision
        return numbers @ (self._mean * self._precision) - (squares + self._constant) / 2


@dataclass(eq=False, repr=False)
class NaiveBayes(ProbabilityClassifier):
    """Categorical for nominal features and Gaussian for numeric ones; one model a label."""

    rules: ClassVar = {"smoothing": POSITIVE, "scale": SCALE}
    revision = 2

    smoothing: float = 1.0
    _: KW_ONLY
    nominal: Any = "auto"
    scale: str = "minmax"

    def _fit(self, rows: Rows) -> None:
        table = rows.X
        groups = rows.targets.matrix
        if rows.targets.multilabel:
            groups = np.hstack([groups, ~groups])
        with np.errstate(divide="ignore"):
            self._log_prior = np.log(groups.mean(axis=0))
        self._parts: list[_Nominal | _Numeric] = []
        if table.nominal.any():
            self._parts.append(_Nominal(table, groups, self.smoothing))
        if not table.nominal.all():
            self._parts.append(_Numeric(table, groups, self.scale))

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        """Scores are logarithms, which still rank where probabilities of 0 or 1 would tie."""
        joint = self._log_prior + sum(part.log_likelihood(table) for part in self._parts)
        if self._targets.multilabel:
            joint = np.subtract(*np.hsplit(joint, 2))
            # A constant label's odds are infinite. These still rank outside the row's others.
            bound = np.abs(joint).max(axis=1, where=np.isfinite(joint), initial=0, keepdims=True)
            joint = np.clip(joint, -bound - _CERTAIN, bound + _CERTAIN)
        else:
            # The areas compare rows, so a row's own likelihood must go. Two steps keep the digits.
            joint -= joint.max(axis=1, keepdims=True)
            joint -= logsumexp(joint, axis=1, keepdims=True)
        return self._targets.decide(joint, joint > 0), joint

    def predict_proba(self, X: Any) -> Array:
        """Return the (rows, labels) posterior probabilities."""
        _, scores = self.predict_and_score(X)
        return expit(scores) if self._targets.multilabel else softmax(scores, axis=1)
