"""Kernel ridge regression with leave-one-out predictions, exact or of low rank."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, squared_norms, unit_rows
from mlx._learn.base.copies import sets_of_copies
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import row_blocks

EXACT_ROWS = 4000
# One penalty needs only a Cholesky factor, which costs a tenth of an eigendecomposition.
CHOLESKY_ROWS = 6000
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_LANDMARKS = 2000
_BASIS_CELLS = 120_000_000
_BLOCK_CELLS = 2**22
# A sparse column that more than this share of the rows fill is multiplied as a dense one.
_COMMON_COLUMN = 0.03
# The least eigenvalues that the low-rank form keeps: of the landmarks' kernel, and of all rows'.
_LEAST_LANDMARK_VALUE, _LEAST_VALUE = 0.01, 0.001
# Double precision costs little on this many rows.
_FEW_ROWS = 500


class _Standardizer:
    """Moves and scales points so that the training points have a mean squared distance of 1."""

    def __init__(self, points: Matrix, unit_length: bool) -> None:
        self._unit_length, self._centre, self._factor = unit_length, 0.0, 1.0
        points = self.transform(points)
        centre = points.mean(axis=0)
        if is_sparse(points):
            size = squared_norms(points).mean()
            variance = size - centre @ centre
        else:
            self._centre = centre
            variance = squared_norms(points - centre).mean()
            size = variance + 1e-12 * centre @ centre
        # Rows that differ by rounding alone are one point.
        self._factor = (2 * variance) ** -0.5 if variance > 1e-12 * size else 0
        # Sparse points are not centred, and single precision would blur those far from the origin.
        self.dtype = np.float32 if size < 100 * variance else np.float64

    def transform(self, points: Matrix) -> Matrix:
        points = unit_rows(points.copy()) if self._unit_length else points.copy()
        cells = points.data if is_sparse(points) else points
        cells -= self._centre
        cells *= self._factor
        return points


def _products_with(right: Matrix) -> Callable[[Matrix], Array]:
    """``left @ right.T``, dense, as a function of ``left``."""
    if not is_sparse(right):
        return lambda left: left @ right.T
    # A few common columns make most of the work, and BLAS does those far faster.
    common = np.bincount(right.indices, minlength=right.shape[1]) > _COMMON_COLUMN * right.shape[0]
    head, tail = right[:, common].toarray().T, right[:, ~common].T.tocsr()
    return lambda left: left[:, common].toarray() @ head + dense(left[:, ~common] @ tail)


def _kernel_with(right: Matrix, kernel: str) -> Callable[[Matrix], Array]:
    """The kernel values, plus a constant for the intercept, as a function of the other points."""
    products, norms = _products_with(right), squared_norms(right)

    def values(left: Matrix) -> Array:
        squared = products(left)
        squared *= -2
        squared += squared_norms(left)[:, None]
        squared += norms
        if kernel == "laplacian":
            # The 0.01 rounds the peak, where the root would magnify rounding errors.
            return 1 + np.exp(-1.5 * np.sqrt(np.clip(squared, 0, 256, out=squared) + 0.01))
        wide = np.exp(-np.clip(squared, 0, 16, out=squared), dtype=np.float32)
        return 1 + 0.75 * wide + 0.25 * np.square(np.square(wide))

    return values


def _gram(points: Matrix, kernel: str, dtype: type = np.float32) -> Array:
    """The upper triangle of the kernel matrix, which is all that LAPACK reads."""
    n_rows = points.shape[0]
    gram = np.zeros((n_rows, n_rows), dtype)
    # Small blocks stay in the processor's cache, but each block of sparse rows is costly to set up.
    for rows in row_blocks(n_rows, n_rows, cells=_BLOCK_CELLS if is_sparse(points) else 2**18):
        gram[rows, rows.start :] = _kernel_with(points[rows.start :], kernel)(points[rows])
    return gram


def _decompose(gram: Array, least: float) -> tuple[Array, Array]:
    """The eigenvalues above ``least``, and their vectors."""
    values, vectors = linalg.eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    first = np.searchsorted(values, least)
    return values[first:], vectors[:, first:]


def _nystrom(points: Matrix, landmarks: Matrix, kernel: str) -> tuple[Array, Array, Array]:
    """The eigenpairs of the kernel matrix as seen through the landmarks, and the map from a
    row's kernel values to its place in the eigenvectors."""
    values, vectors = _decompose(_gram(landmarks, kernel), _LEAST_LANDMARK_VALUE)
    whiten, kernel_values = vectors / np.sqrt(values), _kernel_with(landmarks, kernel)
    basis = np.empty((points.shape[0], len(values)), np.float32)
    gram = np.zeros((len(values), len(values)))
    for rows in row_blocks(len(basis), landmarks.shape[0], cells=_BLOCK_CELLS):
        block = basis[rows] = kernel_values(points[rows]) @ whiten
        gram += block.T @ block
        report_progress("comparing rows", 0.7 * rows.stop / len(basis))
    values, vectors = _decompose(gram, _LEAST_VALUE)
    turn = (vectors / np.sqrt(values)).astype(np.float32)
    for rows in row_blocks(*basis.shape, cells=_BLOCK_CELLS):
        basis[rows, : len(values)] = basis[rows] @ turn
        report_progress("comparing rows", 0.7 + 0.3 * rows.stop / len(basis))
    return values, basis[:, : len(values)], whiten @ turn


def _in_blocks(copies: list[Array], width: int) -> Iterator[Array]:
    """Sets of copies of one size, few enough to take ``width`` numbers for each of their rows."""
    for sets in copies:
        for block in row_blocks(len(sets), sets.shape[1] * width, cells=_BLOCK_CELLS):
            yield sets[block]


def _errors_left_out(hat_root: Array, residuals: Array) -> Array:
    """(I - UUᵀ)⁻¹ r for each set of rows, where UUᵀ is the set's block of the hat matrix."""
    _, size, rank = hat_root.shape
    if size <= rank:
        return np.linalg.solve(np.eye(size) - hat_root @ hat_root.mT, residuals)
    # Woodbury's identity keeps the system small for a row with thousands of copies.
    inner = np.eye(rank) - hat_root.mT @ hat_root
    return residuals + hat_root @ np.linalg.solve(inner, hat_root.mT @ residuals)


@dataclass(frozen=True)
class KernelExpansion:
    """A fitted ridge: ``weights`` of shape (centres, targets) on the kernel at ``centres``."""

    standardizer: _Standardizer
    kernel: str
    centres: Matrix
    weights: Array

    def predict(self, points: Matrix) -> Array:
        """(rows, targets), for points that are sparse if the training points were."""
        values = _kernel_with(self.centres, self.kernel)
        points = self.standardizer.transform(points).astype(self.centres.dtype)
        blocks = row_blocks(points.shape[0], len(self.weights), cells=_BLOCK_CELLS)
        return np.vstack([values(points[rows]) @ self.weights for rows in blocks])


class KernelRidge:
    """One factorisation of the kernel matrix, which serves any targets.

    Parameters
    ----------
    points : array or CSR array of shape (rows, features)
    unit_length : bool
        Whether only the points' directions count.
    seed : int or None
        Picks the landmarks of the low-rank form, which is used above ``EXACT_ROWS`` rows, or with
        a ``penalty`` above ``cholesky_rows``.
    kernel : {"gaussians", "laplacian"}, default="gaussians"
        0.75·exp(-d²) + 0.25·exp(-4d²), or exp(-1.5·d), where d² is 1 on average.
    penalty : float, optional
        By default the one of ``PENALTIES`` that has the least leave-one-out error on the targets.
    cholesky_rows : int, default=CHOLESKY_ROWS
    copies : array of shape (rows,), optional
        Rows with the same number are left out together.
    landmarks : array or CSR array of shape (landmarks, features), optional
        Asks for the low-rank form on these points, so that the fitted model holds no others.

    References
    ----------
    Rifkin and Lippert (2007). Notes on regularized least squares. MIT-CSAIL-TR-2007-025.

    Williams and Seeger (2001). Using the Nyström method to speed up kernel machines. NIPS 13.
    """

    def __init__(
        self,
        points: Matrix,
        unit_length: bool,
        seed: int | None,
        *,
        kernel: str = "gaussians",
        penalty: float | None = None,
        cholesky_rows: int = CHOLESKY_ROWS,
        copies: Array | None = None,
        landmarks: Matrix | None = None,
    ) -> None:
        n_rows = points.shape[0]
        self._copies = [] if copies is None else sets_of_copies(copies)
        self._kernel, self._penalties = kernel, PENALTIES if penalty is None else (penalty,)
        self._standardizer = _Standardizer(points, unit_length)
        dtype = np.float64 if penalty and n_rows <= _FEW_ROWS else self._standardizer.dtype
        points = self._centres = self._standardizer.transform(points).astype(dtype)
        self._inverse_factor = self._to_centres = None
        if landmarks is None and penalty and n_rows <= cholesky_rows:
            gram = _gram(points, kernel, dtype)
            report_progress("comparing rows", 0.5)
            gram[np.diag_indices(n_rows)] += penalty
            factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
            invert = linalg.get_lapack_funcs("trtri", [factor])
            self._inverse_factor = invert(factor, lower=True, overwrite_c=True)[0]
            report_progress("comparing rows", 1)
            return
        if landmarks is not None:
            self._centres = self._standardizer.transform(landmarks).astype(dtype)
            values, self._basis, self._to_centres = _nystrom(points, self._centres, kernel)
        elif n_rows <= EXACT_ROWS:
            values, self._basis = _decompose(_gram(points, kernel), 0)
        else:
            count = min(_LANDMARKS, n_rows // 4, max(_BASIS_CELLS // n_rows, 100))
            self._centres = points[np.random.default_rng(seed).choice(n_rows, count, replace=False)]
            values, self._basis, self._to_centres = _nystrom(points, self._centres, kernel)
        self._shrinkage = (values / np.add.outer(self._penalties, values)).astype(np.float32)
        self._leverage = np.empty((len(self._penalties), n_rows), np.float32)
        for rows in row_blocks(*self._basis.shape, cells=_BLOCK_CELLS):
            self._leverage[:, rows] = self._shrinkage @ np.square(self._basis[rows]).T

    def fit(self, targets: Array) -> tuple[Array, KernelExpansion, float]:
        """The leave-one-out predictions, the model for new rows, and the penalty of both."""
        targets = targets.astype(np.float32, copy=False)
        if (inverse := self._inverse_factor) is not None:
            weights, penalty = inverse.T @ (inverse @ targets), self._penalties[0]
            errors = weights / squared_norms(inverse.T)[:, None]
            for sets in _in_blocks(self._copies, len(inverse)):
                columns = inverse.T[sets].astype(float)
                errors[sets] = np.linalg.solve(columns @ columns.mT, weights[sets])
        else:
            errors, weights, penalty = self._fit_eigenvectors(targets)
        model = KernelExpansion(self._standardizer, self._kernel, self._centres, weights)
        return targets - errors, model, penalty

    def _fit_eigenvectors(self, targets: Array) -> tuple[Array, Array, float]:
        loadings = self._basis.T @ targets

        def residuals(choice: int, rows: slice | Array) -> Array:
            return targets[rows] - self._basis[rows] @ (self._shrinkage[choice, :, None] * loadings)

        def errors(choice: int, step: int) -> Array:
            """Of every ``step``-th row."""
            rows = slice(None, None, step)
            left_out = residuals(choice, rows) / (1 - self._leverage[choice, rows, None])
            wanted = [sets[(sets % step == 0).any(axis=1)] for sets in self._copies]
            for sets in _in_blocks(wanted, self._basis.shape[1]):
                hat_root = self._basis[sets] * np.sqrt(self._shrinkage[choice], dtype=float)
                together = _errors_left_out(hat_root, residuals(choice, sets))
                is_wanted = sets % step == 0
                left_out[sets[is_wanted] // step] = together[is_wanted]
            return left_out

        step = math.ceil(len(targets) / EXACT_ROWS)
        losses = [np.square(errors(choice, step)).mean() for choice in range(len(self._penalties))]
        best = int(np.argmin(losses))
        left_out, penalty = errors(best, 1), self._penalties[best]
        if self._to_centres is not None:
            weights = self._to_centres @ (self._shrinkage[best, :, None] * loadings)
            return left_out, weights, penalty
        weights = left_out * (1 - self._leverage[best, :, None]) / penalty
        for sets in self._copies:
            weights[sets.ravel()] = residuals(best, sets.ravel()) / penalty
        return left_out, weights, penalty
