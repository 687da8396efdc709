"""What the support vector machines have in common."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.kernels.kernel import Kernel, KernelSettings
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers.base import LabelClassifier


@dataclass(frozen=True)
class Machines:
    """A score for each label: ``weights`` is (support, labels), ``support`` indexes rows."""

    support: Array
    weights: Array
    biases: Array

    @classmethod
    def from_weights(cls, weights: Array, biases: Array) -> Self:
        """Keep the training rows that have any weight."""
        support = np.flatnonzero(weights.any(axis=1))
        return cls(support, weights[support], biases)

    def __call__(self, values: Array) -> Array:
        return values.T @ self.weights + self.biases


class KernelClassifier(KernelSettings, LabelClassifier):
    """Scores the labels that vary in training by ``_machines``; the others stay constant."""

    solver_parameters = ("C",)
    _kernel: Kernel
    _machines: Any

    @property
    def gamma_(self) -> float:
        """The γ that was used."""
        return self._kernel.gamma

    @property
    def _learned(self) -> Array:
        frequency = self._targets.frequency
        return (frequency > 0) & (frequency < 1)

    def _threshold(self, scores: Array) -> Array | float:
        return 0.0

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        learned, always = self._learned, self._targets.frequency == 1
        margins = self._kernel.scores(table, self._machines.support, self._machines)
        # A constant label ranks beyond all of the row's others.
        top = margins.max(axis=1, initial=0, keepdims=True) + 1
        bottom = margins.min(axis=1, initial=0, keepdims=True) - 1
        scores = np.where(always, top, bottom)
        scores[:, learned] = margins
        above = np.tile(always, (len(table), 1))
        above[:, learned] = margins > self._threshold(margins)
        return self._targets.decide(scores, above), scores

    def decision_function(self, X: Any) -> Array:
        """Return (rows, labels) scores; for two classes (rows,), positive for the second."""
        _, scores = self.predict_and_score(X)
        if self._targets.multilabel or scores.shape[1] != 2:
            return scores
        return (scores[:, 1] - scores[:, 0]) / 2
