"""Linear SVMs for many labels at once, each with its own weighting of the terms.

A term's prior variance grows with its naive Bayes log-count ratio for the label, after Wang and
Manning (2012). The solver is dual coordinate descent on the squared hinge (Hsieh et al., 2008).
"""

import numpy as np
from scipy import sparse
from scipy.special import logit

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.targets import smoothed_frequency
from mlx._runtime.compiled import compiled
from mlx._runtime.threads import map_blocks

_EPOCHS, _MOST_EPOCHS = 5, 30
# Small data gets more epochs, up to this many steps.
_STEPS = 10_000
_LABELS_AT_ONCE = 64
_INTERCEPT_VARIANCE, _LEAST_TERM_VARIANCE = 0.3, 0.02


@compiled
def _descend(
    indptr: Array,
    indices: Array,
    cells: Array,
    signs: Array,
    variances: Array,
    order: Array,
    C: float,
) -> Array:
    """The (columns + 1, labels) weights, intercepts last, after a step at each row of ``order``."""
    # Every inner loop runs along the labels, by plain indices, so that it is vectorised.
    n_labels, ridge = signs.shape[1], np.float32(0.5 / C)
    weights = np.zeros((len(variances) + 1, n_labels), np.float32)
    duals, curvatures = np.zeros_like(signs), np.zeros_like(signs)
    margins, steps = np.empty(n_labels, np.float32), np.empty(n_labels, np.float32)
    intercepts = np.zeros(n_labels, np.float32)
    for row in order:
        first, last = indptr[row], indptr[row + 1]
        if curvatures[row, 0] == 0:
            for label in range(n_labels):
                curvatures[row, label] = ridge + _INTERCEPT_VARIANCE
            for cell in range(first, last):
                square, column = cells[cell] * cells[cell], indices[cell]
                for label in range(n_labels):
                    curvatures[row, label] += square * variances[column, label]
        for label in range(n_labels):
            margins[label] = intercepts[label]
        for cell in range(first, last):
            value, column = cells[cell], indices[cell]
            for label in range(n_labels):
                margins[label] += value * weights[column, label]
        moved = False
        for label in range(n_labels):
            dual, sign = duals[row, label], signs[row, label]
            gradient = sign * margins[label] - 1 + ridge * dual
            new_dual = np.float32(max(dual - gradient / curvatures[row, label], 0))
            duals[row, label], steps[label] = new_dual, sign * (new_dual - dual)
            intercepts[label] += _INTERCEPT_VARIANCE * steps[label]
            moved |= new_dual != dual
        if not moved:
            continue
        for cell in range(first, last):
            value, column = cells[cell], indices[cell]
            for label in range(n_labels):
                weights[column, label] += value * steps[label] * variances[column, label]
    for label in range(n_labels):
        weights[-1, label] = intercepts[label]
    return weights


def _variances(points: Matrix, n_terms: int, labels: Array) -> Array:
    """(columns, labels). They keep the rows' mean length, and are 1 beyond the terms."""
    variances = np.empty((points.shape[1], labels.shape[1]), np.float32)
    variances[n_terms:] = 1
    if not n_terms:
        return variances
    prior = smoothed_frequency(labels).astype(np.float32)
    odds_against, log_odds = (1 - prior) / prior, logit(prior)

    def relative(hits: Array, rows: Array, label: Array | slice) -> Array:
        ratio = np.abs(np.log((hits + 1) / (rows - hits + odds_against[label])) - log_odds[label])
        return ratio * np.sqrt(ratio) + _LEAST_TERM_VARIANCE

    rows = np.bincount(points.indices, minlength=n_terms)[:n_terms].astype(np.float32)
    # Most terms never meet a label, and then only their number of rows matters.
    counts, place = np.unique(rows, return_inverse=True)
    unmet = relative(np.zeros(1, np.float32), counts[:, None], slice(None))
    of_terms = unmet.take(place, axis=0, out=variances[:n_terms], mode="clip")
    present = sparse.csr_array(
        (np.ones_like(points.data), points.indices, points.indptr), points.shape
    )
    hits = (sparse.csr_array(labels.T, dtype=np.float32) @ present)[:, :n_terms].tocoo()
    of_terms[hits.col, hits.row] = relative(hits.data, rows[hits.col], hits.row)
    energy = np.bincount(points.indices, np.square(points.data), n_terms)[:n_terms] + 1e-12
    of_terms *= energy.sum() / (energy.astype(np.float32) @ of_terms)
    return variances


def row_order(n_rows: int, epochs: int, rng: np.random.Generator) -> Array:
    """The rows at which the solver takes its steps: all of them in each epoch, shuffled."""
    return np.concatenate([rng.permutation(n_rows) for _ in range(epochs)])


def epochs_for(n_rows: int) -> int:
    """How often to pass over data of this size."""
    return int(np.clip(_STEPS // n_rows, _EPOCHS, _MOST_EPOCHS))


def solve_svms(points: Matrix, n_terms: int, labels: Array, C: float, order: Array) -> Array:
    """As ``fit_linear_svms``, on one thread, for a float32 CSR array and a block of labels."""
    signs = 2 * labels.astype(np.float32, order="C") - 1
    # Unsigned, so that the compiled loops need not look for negative indices.
    indptr, indices = points.indptr.astype(np.uint64), points.indices.astype(np.uint32)
    variances = _variances(points, n_terms, labels)
    return _descend(indptr, indices, points.data, signs, variances, order, float(C))


def fit_linear_svms(points: Matrix, n_terms: int, labels: Array, C: float, seed: int) -> Array:
    """The (columns + 1, labels) weights, intercepts last. The terms are the first columns."""
    points = sparse.csr_array(points, dtype=np.float32)
    order = row_order(len(labels), epochs_for(len(labels)), np.random.default_rng(seed))

    def fit_block(start: int) -> Array:
        return solve_svms(points, n_terms, labels[:, start : start + _LABELS_AT_ONCE], C, order)

    return np.hstack(list(map_blocks(fit_block, range(0, labels.shape[1], _LABELS_AT_ONCE))))
