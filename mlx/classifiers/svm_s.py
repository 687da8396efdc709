"""SVM-S (Yan, Chen and Guo, 2022) and its one-hot baseline."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import SHARE, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import Targets
from mlx._learn.kernels.kernel import Kernel, KernelSettings
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.solvers.svm_machines import one_a_label, one_a_pair
from mlx._runtime.threads import row_blocks
from mlx.classifiers.kernel_classifier import KernelClassifier, Machines
from mlx.symbolic.bandwidth import choose_bandwidth
from mlx.symbolic.kdtm import warn_of_undeclared_codes
from mlx.symbolic.learned import LearnedEmbedding


@dataclass(frozen=True)
class _OneAgainstOne:
    """A machine for each pair of three or more classes, in libsvm's layout."""

    support: Array
    weights: Array
    class_sizes: Array
    biases: Array

    def __call__(self, values: Array) -> Array:
        """Each class's votes, plus less than a third of a vote for the sum of its margins."""
        n_classes, n_rows = len(self.class_sizes), values.shape[1]
        bounds = np.concatenate([[0], np.cumsum(self.class_sizes)])
        spans = list(map(slice, bounds, bounds[1:]))
        first, second = np.triu_indices(n_classes, 1)
        bias = np.zeros((n_classes, n_classes, 1))
        bias[first, second, 0], bias[second, first, 0] = self.biases, -self.biases
        scores = np.empty((n_rows, n_classes))
        for rows in row_blocks(n_rows, n_classes**2):
            # sums[a, b]: the kernel expansion over a's support vectors in the machine for a and b.
            sums = np.zeros((n_classes, n_classes, rows.stop - rows.start))
            for own, span in enumerate(spans):
                rivals = np.arange(n_classes) != own
                sums[own, rivals] = np.abs(self.weights[:, span]) @ values[span, rows]
            margins = sums - sums.transpose(1, 0, 2) + bias
            total = margins.sum(axis=1)
            scores[rows] = ((margins > 0).sum(axis=1) + total / (3 * (np.abs(total) + 1))).T
        return scores


class _SupportVectorMachine(KernelClassifier):
    """One SVM a label, or one for each pair of classes, on KDTM's embedding."""

    revision = 1

    def _fit_embedded(
        self, table: FeatureMatrix, targets: Targets, scale: str, bandwidth: Array
    ) -> None:
        self._kernel = Kernel(self, table, scale, bandwidth)
        labels = targets.matrix[:, self._learned]
        if not labels.size:
            self._machines = Machines.from_weights(np.zeros((len(table), 0)), np.zeros(0))
            return
        if targets.multilabel:
            self._machines = Machines.from_weights(
                *one_a_label(self._kernel, table, labels, self.C)
            )
        elif labels.shape[1] == 2:
            weights, biases = one_a_label(self._kernel, table, labels[:, 1:], self.C)
            self._machines = Machines.from_weights(weights * [-1, 1], biases * [-1, 1])
        else:
            self._machines = _OneAgainstOne(*one_a_pair(self._kernel, table, labels, self.C))


@dataclass(eq=False, repr=False)
class SVMS(_SupportVectorMachine):
    """A support vector machine on KDTM's embedding of the nominal features.

    1. Each nominal attribute gets a bandwidth λ, and each of its values a smoothed vector.
    2. The kernel is taken between the rows of those vectors and of the scaled numbers.
    3. Multi-label data gets one SVM a label, and single-label data one for each pair of classes.

    Parameters
    ----------
    bandwidth : "mse", "classwise", "learned", "none" or a number from 0 to 1, default="mse"
        Each attribute's λ, as in ``mlx.symbolic.KDTM``. "mse" mutes evenly spread attributes,
        and warns when it does. "learned" smooths nothing, and stretches the one-hot vectors along
        the directions in which the labels change.
    C : float, default=10.0
        The cost of a margin error.
    kernel : "rbf", "linear" or "poly", default="rbf"
        exp(-γ·d²), x·y, or (γ·x·y + coef0)^degree.
    gamma : "scale" or float, default="scale"
        "scale" is 1 / (mean squared training distance) for "rbf", and 1 for "poly".
    gamma_factor : float, default=1.0
        Multiplies γ, so that one grid suits every dataset.
    degree : int, default=3
    coef0 : float, default=1.0
    nominal, scale
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    bandwidths_ : ndarray of shape (nominal features,)
        λ for each nominal column, in column order; 0 under "learned".
    gamma_ : float
        The γ that was used.

    References
    ----------
    Yan, Chen and Guo (2022). Kernel-based data transformation model for nonlinear classification
    of symbolic data. Soft Computing.

    Examples
    --------
    >>> X = [["red", "round"]] * 6 + [["red", "long"]] * 2 + [["green", "long"]]
    >>> y = ["tomato"] * 6 + ["pepper"] * 3
    >>> model = SVMS().fit(X, y)
    >>> model.predict([["red", "round"], ["yellow", "long"]]).tolist()
    ['tomato', 'pepper']
    >>> model.bandwidths_.round(2).tolist()
    [0.07, 0.47]
    """

    rules: ClassVar = {
        "bandwidth": one_of("mse", "classwise", "learned", "none") | SHARE,
        **KernelSettings.rules,
    }

    bandwidth: str | float = "mse"

    def _fit(self, rows: Rows) -> None:
        table = rows.X
        warn_of_undeclared_codes(self.nominal, table)
        self._embedding: LearnedEmbedding | None = None
        if self.bandwidth == "learned":
            self.bandwidths_ = np.zeros(table.nominal.sum())
            self._embedding = LearnedEmbedding(table, rows.targets.matrix, self.scale)
            self._fit_embedded(self._embedding.transform(table), rows.targets, "none", np.empty(0))
            return
        self.bandwidths_ = choose_bandwidth(
            self.bandwidth, table, rows.targets, self.nominal_names()
        )
        self._fit_embedded(table, rows.targets, self.scale, self.bandwidths_.copy())

    def diagnostics(self) -> dict[str, Any]:
        return {"bandwidths": self.bandwidths_.round(9).tolist()}

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        embedded = table if self._embedding is None else self._embedding.transform(table)
        return super()._predict(embedded)


class OneHotSVM(_SupportVectorMachine):
    """A support vector machine on one-hot features: ``SVMS`` without smoothing.

    The parameters are those of ``SVMS``, less ``bandwidth``.

    Examples
    --------
    >>> X = [["a", "a"], ["a", "b"], ["b", "a"], ["b", "b"]]
    >>> OneHotSVM().fit(X, ["same", "other", "other", "same"]).predict([["b", "b"]]).tolist()
    ['same']
    """

    def _fit(self, rows: Rows) -> None:
        self._fit_embedded(rows.X, rows.targets, self.scale, np.zeros(rows.X.nominal.sum()))
