"""From the members' scores to one calibrated probability for each row and label."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.targets import smoothed_frequency
from mlx._learn.solvers.logistic import fit_logistic
from mlx._runtime.threads import row_blocks

# The few coefficients that all labels share are fitted on a sample of about this many cells.
_SHARED_CELLS = 300_000
_LABEL_ROWS = 20_000
_CONTEXT_LABELS = 48
# Precisions of the Gaussian priors on the coefficients.
_BLEND_PRIOR, _MEMBER_PRIOR, _LABEL_PRIOR, _CONTEXT_PRIOR = 1.0, 30.0, 15.0, 3.0
# The shared regression's first terms are of the mix, and the others of each member.
_BLEND_TERMS = 6
_LEAST_WEIGHT = 0.05
# Each label's weights also answer to this much of all labels' squared error.
_POOLED_ERROR = 200.0
_MAX_LOGIT, _SOFTNESS = 30.0, 0.06


def _sample(labels: Array, cells: int) -> Array:
    """Rows that hold about this many cells, whatever order the rows come in."""
    return np.random.default_rng(0).permutation(len(labels))[: max(cells // labels.shape[1], 200)]


def _fit_cells(terms: Sequence[Array], labels: Array, precision: Array | float) -> Array:
    inputs = np.stack(np.broadcast_arrays(labels, *terms)[1:], dtype=float)
    return fit_logistic(inputs, labels, precision)


def _combine(coefficients: Array, terms: Sequence[Array]) -> Array:
    return np.asarray(sum(c * term for c, term in zip(coefficients, terms, strict=True)))


def _soft_logit(scores: Array) -> Array:
    """Like the logit between 0 and 1, and still rising beyond them."""
    return np.arcsinh(scores / _SOFTNESS) - np.arcsinh((1 - scores) / _SOFTNESS)


def _gap(scores: Array) -> Array:
    return scores - scores.max(axis=1, keepdims=True)


class MarginScale:
    """Turns an SVM's margins into estimates of the labels, by Platt's scaling."""

    def __init__(self, margins: Array, labels: Array) -> None:
        rows = _sample(labels, _SHARED_CELLS)
        self._coefficients = _fit_cells(self._terms(margins[rows]), labels[rows], 0.1)

    def _terms(self, margins: Array) -> list[Array]:
        return [np.ones(1), margins, _gap(margins)]

    def transform(self, margins: Array) -> Array:
        """(rows, labels), from 0 to 1."""
        return expit(_combine(self._coefficients, self._terms(margins)))


def _convex_minimum(products: Array) -> Array:
    """The weights from 0 that sum to 1 and minimise wᵀ·products·w."""
    root = linalg.cholesky(products)
    weights = optimize.nnls(root, linalg.solve_triangular(root, np.ones(len(root)), trans="T"))[0]
    return weights / weights.sum()


def blend_weights(scores: Sequence[Array], labels: Array) -> Array:
    """(members, labels): the weighted mean of the scores that has the least squared error.

    Free signs would let two like members cancel out, and leave only the trace that a row's own
    labels leave in leave-one-out scores. A label with little evidence takes all labels' weights.
    """
    rows = _sample(labels, 10 * _SHARED_CELLS)
    errors = np.stack([(member[rows] - labels[rows]).T for member in scores], axis=1, dtype=float)
    products = errors @ errors.transpose(0, 2, 1)
    pooled, identity = products.sum(axis=0), np.eye(len(scores))
    least = pooled.diagonal().min() + 1
    # A little is added for each member's own error, so that like members share their weight.
    pooled += identity * least / len(rows)
    products += pooled * (_POOLED_ERROR / least)
    weights = np.column_stack([_convex_minimum(of_label) for of_label in products])
    weights[weights.max(axis=1) < _LEAST_WEIGHT] = 0
    return weights / weights.sum(axis=0)


class Calibration:
    """Two logistic regressions on the members' out-of-sample scores.

    The first is shared by all labels. The second corrects each label a little, also by the other
    labels' probabilities.
    """

    def __init__(
        self, scores: Sequence[Array], weights: Array, labels: Array, multilabel: bool
    ) -> None:
        self._weights, self._multilabel = weights, multilabel
        self._prior = logit(smoothed_frequency(labels))
        self._context = np.argsort(-self._prior, kind="stable")[:_CONTEXT_LABELS]
        rows = _sample(labels, _SHARED_CELLS)
        terms = self._shared_terms([member[rows] for member in scores])
        precision = np.where(np.arange(len(terms)) < _BLEND_TERMS, _BLEND_PRIOR, _MEMBER_PRIOR)
        self._shared = _fit_cells(terms, labels[rows], precision)

        rows = _sample(labels, min(_LABEL_ROWS * labels.shape[1], 20 * _SHARED_CELLS))
        logits = self._shared_logits([member[rows] for member in scores])
        self._means = expit(logits).mean(axis=0)
        inputs = np.vstack([np.ones((2, len(rows))), self._others(logits).T])
        precision = np.where(np.arange(len(inputs)) < 2, _LABEL_PRIOR, _CONTEXT_PRIOR)
        self._own = np.empty((len(inputs), labels.shape[1]))
        for label, (offset, outcomes) in enumerate(
            zip(logits.T.copy(), labels[rows].T.copy(), strict=True)
        ):
            inputs[1] = (offset - self._prior[label]) / 2
            self._own[:, label] = fit_logistic(inputs, outcomes, precision, offset)

    def _shared_terms(self, scores: Sequence[Array]) -> list[Array]:
        blend = _combine(self._weights, scores)
        soft, gap = _soft_logit(blend), _gap(blend)
        size = np.log(blend.clip(0, 1).sum(axis=1, keepdims=True) + 0.1)
        terms = [np.ones(1), self._prior, blend, soft, gap, size]
        if len(scores) > 1:
            for member in scores:
                terms += [_soft_logit(member) - soft, _gap(member) - gap]
        return terms

    def _shared_logits(self, scores: Sequence[Array]) -> Array:
        blocks = ([member[rows] for member in scores] for rows in row_blocks(*scores[0].shape))
        logits = np.vstack([_combine(self._shared, self._shared_terms(block)) for block in blocks])
        return logits.clip(-_MAX_LOGIT, _MAX_LOGIT)

    def _others(self, logits: Array) -> Array:
        return expit(logits[:, self._context]) - self._means[self._context]

    def transform(self, scores: Sequence[Array]) -> Array:
        """(rows, labels) probabilities, never quite 0 or 1."""
        logits = self._shared_logits(scores)
        own = self._own
        logits += own[0] + own[1] * (logits - self._prior) / 2 + self._others(logits) @ own[2:]
        chances = expit(logits.clip(-_MAX_LOGIT, _MAX_LOGIT))
        return chances if self._multilabel else chances / chances.sum(axis=1, keepdims=True)
