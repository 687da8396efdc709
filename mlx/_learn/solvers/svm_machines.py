"""Training the binary SVMs of a problem: small ones by libsvm, and large ones by our solver."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context

from mlx._learn.base.arrays import Array
from mlx._learn.kernels.kernel import Kernel
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.memory import memory_budget
from mlx._runtime.progress import report_progress
from mlx.errors import warn

if TYPE_CHECKING:
    from mlx._learn.kernels.blocks import KernelBlocks

# On fewer rows a machine, libsvm is done before our solver's compiled code is loaded.
_LIBSVM_ROWS = 1200
# A Gram matrix of so few rows is quick to build, and the settings of a grid share it.
_GRAM_ROWS = 4096
_STORED_BYTES = 400 * 2**20
# libsvm's own limit, which scikit-learn lifts.
_MOST_STEPS = 10_000_000


def one_a_label(
    kernel: Kernel, table: FeatureMatrix, labels: Array, C: float
) -> tuple[Array, Array]:
    """The weights, of shape (rows, labels), and each label's bias."""
    n_rows, n_labels = labels.shape
    weights, biases = np.zeros(labels.shape), np.zeros(n_labels)
    is_small = _suits_libsvm(n_rows, n_rows)
    gram = kernel.gram() if is_small else _blocks(kernel, table, n_labels)
    for label, column in enumerate(labels.T):
        report_progress("fitting SVMs", label / n_labels)
        if isinstance(gram, np.ndarray):
            fit = _fit_libsvm(gram, column.astype(int), C)
            weights[fit.support_, label] = fit.dual_coef_[0]
            biases[label] = fit.intercept_[0]
        else:
            weights[:, label], biases[label] = _fit_ours(gram, column, C)
    return weights, biases


def one_a_pair(
    kernel: Kernel, table: FeatureMatrix, labels: Array, C: float
) -> tuple[Array, Array, Array, Array]:
    """The machines of three or more classes, in libsvm's layout.

    That is the support rows by class, their weights against each other class, each class's
    number of them, and each pair's bias.
    """
    n_rows, n_classes = labels.shape
    classes = labels.argmax(axis=1)
    if _suits_libsvm(n_rows, np.sort(labels.sum(axis=0))[-2:].sum()):
        fit = _fit_libsvm(kernel.gram(), classes, C)
        return fit.support_, fit.dual_coef_, fit.n_support_, fit.intercept_
    blocks = _blocks(kernel, table, n_machines=1)
    weights, biases = np.zeros((n_classes - 1, n_rows)), []
    pairs = list(combinations(range(n_classes), 2))
    for done, (first, second) in enumerate(pairs):
        report_progress("fitting SVMs", done / len(pairs))
        rows = np.flatnonzero(labels[:, first] | labels[:, second])
        is_first = labels[rows, first]
        own_weights, bias = _fit_ours(blocks.take(rows), is_first, C)
        weights[np.where(is_first, second - 1, first), rows] = own_weights
        biases.append(bias)
    support = np.flatnonzero(weights.any(axis=0))
    support = support[np.argsort(classes[support], kind="stable")]
    class_sizes = np.bincount(classes[support], minlength=n_classes)
    return support, weights[:, support], class_sizes, np.array(biases)


def _suits_libsvm(n_rows: int, machine_rows: int) -> bool:
    return machine_rows <= _LIBSVM_ROWS and 8 * n_rows**2 <= _stored_bytes()


def _stored_bytes() -> int:
    return min(_STORED_BYTES, memory_budget() // 2)


def _blocks(kernel: Kernel, table: FeatureMatrix, n_machines: int) -> "KernelBlocks":
    """The kernel for machines that each use all of it. It is stored at once where that pays."""
    from mlx._learn.kernels.blocks import PointBlocks, StoredBlocks

    blocks = kernel.blocks(table)
    is_costly = isinstance(blocks, PointBlocks)
    if is_costly and len(table) <= _GRAM_ROWS and 12 * len(table) ** 2 <= _stored_bytes():
        return StoredBlocks(kernel.gram().astype(np.float32))
    most_bytes = memory_budget() // 2 if is_costly else _stored_bytes()
    is_worth_storing = n_machines > 1 or len(table) <= _GRAM_ROWS
    if is_worth_storing and 4 * len(table) ** 2 <= most_bytes:
        return StoredBlocks(blocks.among(np.arange(len(table))))
    return blocks


def _fit_libsvm(gram: Array, y: Array, C: float) -> Any:
    from sklearn.svm import SVC

    # Checking the Gram matrix again for each label would take longer than many of the fits.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=C, kernel="precomputed", max_iter=_MOST_STEPS, random_state=0).fit(gram, y)


def _fit_ours(blocks: "KernelBlocks", is_positive: Array, C: float) -> tuple[Array, float]:
    from mlx._learn.solvers.kernel_svm import solve

    weights, bias, has_converged = solve(
        blocks, is_positive, float(C), _MOST_STEPS, _stored_bytes()
    )
    if not has_converged:
        warn(f"An SVM stopped short of its optimum after {_MOST_STEPS:,} steps. Lower C.")
    return weights, bias
