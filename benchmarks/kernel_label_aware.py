"""Can an embedding learned from the labels beat tuned one-hot by a point of accuracy?

    python benchmarks/kernel_label_aware.py develop|judge [VARIANT...]

The 15 symbolic sets alternate between the two halves in alphabetical order. Every variant is a
linear map of the one-hot vector, learned inside each inner and outer fold, under an RBF SVM.
The variant across-1 is `bandwidth: learned`.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from scipy.linalg import block_diag, solve
from sklearn import set_config
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.svm import SVC

from mlx._learn.base.arrays import Array
from mlx.datasets import load
from mlx.symbolic import KDTM

HALVES = {
    "develop": "audiology breast-cancer dermatology kr-vs-kp nursery promoters splice vote",
    "judge": "balance-scale car hayes-roth lymph primary-tumor soybean tic-tac-toe",
}
COSTS, FACTORS = (1, 10, 300), (0.25, 1, 3)
MOST_ROWS, REPEATS = 1200, 2

# From one-hot rows, 0/1 classes and each column's attribute to M, where d² = (x - y)ᵀM(x - y).
Metric = Callable[[Array, Array, Array], Array]


def unit_spread(metric: Array, X: Array) -> Array:
    """The metric, scaled so that the mean squared training distance is 1."""
    return metric / max(2 * np.vdot(metric, np.cov(X.T, bias=True)), 1e-300)


def identity(X: Array, Y: Array, attribute: Array) -> Array:
    return np.eye(X.shape[1])


def class_profiles(X: Array, Y: Array, attribute: Array, log: bool = False) -> Array:
    """A category becomes its smoothed class distribution, or the logarithm of that."""
    profiles = (X.T @ Y + 2 * Y.mean(axis=0)) / (X.sum(axis=0)[:, None] + 2)
    if log:
        profiles = np.log(profiles) * np.sqrt(Y.mean(axis=0))
    blocks = [profiles[attribute == each] for each in np.unique(attribute)]
    return block_diag(*(block @ block.T for block in blocks))


def gradients(X: Array, Y: Array, attribute: Array, rounds: int, within: bool) -> Array:
    """Stretch the directions along which a kernel ridge fit changes most, and fit again.

    ``within`` learns only similarities between the categories of one attribute.
    """
    metric = unit_spread(np.eye(X.shape[1]), X)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    for _ in range(rounds):
        kernel = np.exp(-euclidean_distances(X @ root(metric), squared=True))
        weights = solve(kernel + 0.1 * np.eye(len(X)), Y, assume_a="pos")
        outer, mapped = np.zeros_like(metric), X @ metric
        for column in weights.T:
            slopes = kernel @ (column[:, None] * mapped) - (kernel @ column)[:, None] * mapped
            outer += slopes.T @ slopes
        if within:
            outer *= attribute[:, None] == attribute
        metric = unit_spread(root(outer), X)
    return metric


def root(metric: Array) -> Array:
    values, vectors = np.linalg.eigh(metric)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


def with_one_hot(learn: Metric, share: float) -> Metric:
    def blend(X: Array, Y: Array, attribute: Array) -> Array:
        plain, learned = unit_spread(np.eye(X.shape[1]), X), unit_spread(learn(X, Y, attribute), X)
        return share * plain + (1 - share) * learned

    return blend


VARIANTS: dict[str, Metric] = {
    "one-hot": identity,
    "classwise": identity,
    "profiles": class_profiles,
    "profiles+one-hot": with_one_hot(class_profiles, 0.5),
    "log-profiles+one-hot": with_one_hot(partial(class_profiles, log=True), 0.5),
    "within-1": partial(gradients, rounds=1, within=True),
    "within-3": partial(gradients, rounds=3, within=True),
    "across-1": partial(gradients, rounds=1, within=False),
    "across-3": partial(gradients, rounds=3, within=False),
    "across-3+one-hot": with_one_hot(partial(gradients, rounds=3, within=False), 0.5),
}


def distances(variant: str, data, train: Array, test: Array) -> tuple[Array, Array]:
    """Squared distances of both parts to the training rows, in units of the training mean."""
    bandwidth = "classwise" if variant == "classwise" else "none"
    model = KDTM(bandwidth, nominal=data.nominal).fit(data.X[train], data.Y[train])
    X, new = model.transform(data.X[train]), model.transform(data.X[test])
    widths = np.ones(len(data.nominal), int)
    widths[data.nominal] = [len(categories) for categories in model.categories_]
    Y = (data.Y[train, None] == np.unique(data.Y[train])).astype(float)
    metric = VARIANTS[variant](X, Y, np.repeat(np.arange(len(widths)), widths))
    mapping = root(unit_spread(metric, X))
    X, new = X @ mapping, new @ mapping
    return euclidean_distances(X, squared=True), euclidean_distances(new, X, squared=True)


def accuracies(variant: str, data, train: Array, test: Array, grid: list) -> Array:
    own, new = distances(variant, data, train, test)
    kernels = {f: (np.exp(-f * own), np.exp(-f * new)) for f in {factor for _, factor in grid}}
    found = []
    for cost, factor in grid:
        machine = SVC(C=cost, kernel="precomputed").fit(kernels[factor][0], data.Y[train])
        found.append(np.mean(machine.predict(kernels[factor][1]) == data.Y[test]))
    return np.array(found)


def tuned_accuracy(variant: str, name: str) -> float:
    data = load(name)
    data = data.take(np.random.default_rng(0).permutation(len(data))[:MOST_ROWS])
    grid, found = list(product(COSTS, FACTORS)), []
    outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=REPEATS, random_state=0)
    for train, test in outer.split(data.X, data.Y):
        inner = StratifiedKFold(3, shuffle=True, random_state=0).split(train, data.Y[train])
        total = sum(accuracies(variant, data, train[a], train[b], grid) for a, b in inner)
        found.append(accuracies(variant, data, train, test, [grid[total.argmax()]])[0])
    return float(np.mean(found))


def main(half: str, *variants: str) -> None:
    # Tiny classes and muted attributes are expected here.
    warnings.simplefilter("ignore", UserWarning)
    set_config(assume_finite=True, skip_parameter_validation=True)
    print(f"{'':22}", *(f"{name[:6]:>6}" for name in HALVES[half].split()), "   mean  CPU s")
    for variant in variants or VARIANTS:
        start = time.process_time()
        row = [tuned_accuracy(variant, name) for name in HALVES[half].split()]
        seconds = time.process_time() - start
        cells = (f"{value:6.3f}" for value in row)
        print(f"{variant:22}", *cells, f" {np.mean(row):.4f} {seconds:6.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
