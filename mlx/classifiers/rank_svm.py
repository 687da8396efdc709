"""Rank-SVM (Elisseeff and Weston, 2001)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, SEED, number
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import Targets
from mlx._learn.kernels.kernel import Kernel, KernelSettings
from mlx._runtime.memory import cluster_limit, memory_budget, worker_count
from mlx.classifiers.kernel_classifier import KernelClassifier, Machines
from mlx.errors import MlxError, warn


def best_thresholds(scores: Array, labels: Array) -> Array:
    """For each row, the middle of the lowest interval of thresholds with the fewest errors."""
    order = np.argsort(scores, axis=1)
    rising = np.take_along_axis(scores, order, axis=1)
    on = np.take_along_axis(labels, order, axis=1)
    # Each label that the threshold passes is one more error if it is on, and one less if not.
    errors = np.pad(np.cumsum(np.where(on, 1.0, -1.0), axis=1), [(0, 0), (1, 0)])
    errors[:, 1:-1][rising[:, 1:] == rising[:, :-1]] = np.inf
    middles = (rising[:, 1:] + rising[:, :-1]) / 2
    thresholds = np.hstack([rising[:, :1] - 1, middles, rising[:, -1:] + 1])
    return thresholds[np.arange(len(scores)), errors.argmin(axis=1)]


def _fit_threshold(scores: Array, labels: Array) -> tuple[Array, float]:
    """The least-squares slopes and intercept that give a row's best threshold from its scores."""
    wanted, mean = best_thresholds(scores, labels), scores.mean(axis=0)
    centred = scores - mean
    # A row's scores sum to a constant. Rounding must not look like one more direction to fit.
    centred -= centred.mean(axis=1, keepdims=True)
    if np.abs(centred).max() < 1e-9:
        return np.zeros(len(mean)), wanted.mean()
    slopes = np.linalg.lstsq(centred, wanted - wanted.mean(), rcond=1e-8)[0]
    return slopes, wanted.mean() - mean @ slopes


def _are_nested(labels: Array) -> bool:
    """Whether, of any two labels, one occurs only where the other does."""
    by_frequency = labels[:, np.argsort(labels.sum(axis=0))]
    return bool((by_frequency[:, :-1] <= by_frequency[:, 1:]).all())


def _check_memory(labels: Array) -> None:
    n_rows, n_labels = labels.shape
    n_on = labels.sum(axis=1)
    n_pairs = int((n_on * (n_labels - n_on)).sum())
    needed = 8 * (n_rows**2 + 2 * n_pairs + 12 * n_rows * n_labels)
    budget, workers = memory_budget(), worker_count()
    if needed <= budget:
        return
    holder = "this machine" if workers == 1 else f"each of the {workers} workers"
    way_out = "Train on fewer rows, or use svm-s or ml-knn, which fit in less memory."
    if cluster_limit():
        holder = "its Dask worker"
        way_out = "Give the workers more memory or fewer threads, or use svm-s or ml-knn."
    elif needed <= budget * workers:
        way_out = f"Use --jobs {budget * workers // needed}. Or {way_out[0].lower()}{way_out[1:]}"
    raise MlxError(
        f"rank-svm needs {needed / 1e9:,.2f} GB for {n_rows:,} rows and {n_pairs:,} label pairs, "
        f"and {holder} can spare {budget / 1e9:,.2f} GB. {way_out}"
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RankSVM(KernelClassifier):
    """A kernel machine that ranks each row's labels above its others, by a margin.

    1. Each pair of a label that a row has and one that it lacks has a hinge loss. The labels'
       weights and biases minimise the squared norm plus ``C`` times the rows' mean losses.
    2. Least squares learns a row's best threshold as a linear function of its scores.
    3. The labels above it are predicted, or on single-label data the top one.

    Parameters
    ----------
    C : float, default=10.0
        The cost of a row's mean hinge loss over its pairs of labels.
    kernel, gamma, gamma_factor, degree, coef0, nominal, scale
        As for :class:`SVMS`. Two different categories add 1 to the squared distance.
    tol : float, default=0.001
        The duality gap to reach, as a share of the objective.
    max_iter : int, default=2000
        The most passes over the rows. Reaching it warns.
    random_state : int or None, default=0
        Seeds the order in which the solver visits the rows.

    Attributes
    ----------
    objective_, duality_gap_ : float
        The primal objective reached, and its relative gap to the dual.
    n_iter_ : int
        The passes made.
    gamma_ : float
        The γ that was used.

    References
    ----------
    Elisseeff and Weston (2001). A kernel method for multi-labelled classification. NIPS 14.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.45], [0.55], [0.9], [1.0]]
    >>> Y = [[1, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 1]]
    >>> model = RankSVM().fit(X, Y)
    >>> model.predict([[0.05], [0.95]]).tolist()
    [[1, 0, 0], [0, 1, 1]]
    >>> model.duality_gap_ < 0.001
    True
    """

    rules: ClassVar = {
        **KernelSettings.rules,
        "tol": number("a number between 0 and 1", lambda value: 0 < value < 1),
        "max_iter": COUNT,
        "random_state": SEED,
    }

    tol: float = 1e-3
    max_iter: int = 2000
    random_state: int | None = 0

    def _fit(self, rows: Rows) -> None:
        # A constant label's bias alone wins all of its pairs, so it is left out of the problem.
        labels = rows.targets.matrix[:, self._learned]
        nested = _are_nested(labels)
        if not nested:
            _check_memory(labels)
        self._kernel = Kernel(self, rows.X, self.scale, None)
        scores = self._rank_by_frequency(labels) if nested else self._solve(labels, rows.targets)
        self._slopes, self._intercept = np.zeros(labels.shape[1]), 0.0
        if rows.targets.multilabel and labels.size:
            self._slopes, self._intercept = _fit_threshold(scores, labels)

    def _rank_by_frequency(self, labels: Array) -> Array:
        if labels.size:
            warn(
                "No two labels each occur without the other, so one ranking suits every row and "
                "rank-svm learns nothing from the features. Use svm-s or ml-knn."
            )
        biases = np.unique(labels.sum(axis=0), return_inverse=True)[1].astype(float)
        self._machines = Machines.from_weights(np.zeros(labels.shape), biases)
        self.objective_, self.duality_gap_, self.n_iter_ = 0.0, 0.0, 0
        return np.tile(biases, (len(labels), 1))

    def _solve(self, labels: Array, targets: Targets) -> Array:
        from mlx.classifiers.rank_svm_solver import solve

        n_on = targets.matrix.sum(axis=1)
        caps = self.C / np.maximum(n_on * (targets.matrix.shape[1] - n_on), 1)
        gram = self._kernel.gram()
        solution = solve(gram, labels, caps, self.tol, self.max_iter, self.random_state)
        if not solution.converged:
            remedy = "C, gamma or degree" if self.kernel == "poly" else "C"
            # Without the gap, which differs by fold, so that a run says this once.
            warn(
                f"rank-svm did not reach a duality gap of {self.tol:g} in {self.max_iter} passes. "
                f"Raise max_iter, or lower {remedy}."
            )
        self._machines = Machines.from_weights(solution.weights, solution.biases)
        self.objective_, self.duality_gap_ = solution.objective, solution.gap
        self.n_iter_ = solution.passes
        return solution.scores

    def _threshold(self, scores: Array) -> Array:
        return (scores @ self._slopes + self._intercept)[:, None]
