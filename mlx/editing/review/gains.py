"""What a change of labels gains: as expected from their probabilities, and on the checked rows."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.threads import row_blocks
from mlx.editing.review.corrections import LEAST_EVIDENCE, LEAST_GAIN
from mlx.editing.review.selection import Selection

# The quadrature is exact while a row's two sets have up to twice this many labels together.
_NODES = 8


def accuracy(labels: Array, truth: Array) -> Array:
    """For each row, the share of the labels of either set that both have."""
    union = (labels | truth).sum(axis=1)
    return np.where(union > 0, (labels & truth).sum(axis=1) / np.maximum(union, 1), 1)


def expected_accuracy(labels: Array, chances: Array, multilabel: bool) -> Array:
    """The mean of ``accuracy`` if each label is true with its chance, whatever the others are.

    With k labels and m more true ones, 1 / (k + m) is the integral of t^(k + m - 1) from 0 to 1,
    and the mean of t^m is a product over the labels.
    """
    hits = (chances * labels).sum(axis=1)
    if not multilabel:
        return hits
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    nodes, weights = (nodes + 1) / 2, weights / 2
    sizes = labels.sum(axis=1)
    inverse_union = np.empty(len(labels))
    for rows in row_blocks(len(labels), labels.shape[1] * _NODES):
        others = (chances[rows] * ~labels[rows])[:, :, None]
        powers = nodes ** (np.maximum(sizes[rows, None], 1) - 1)
        inverse_union[rows] = (powers * (1 - others * (1 - nodes)).prod(axis=1)) @ weights
    return np.where(sizes > 0, hits * inverse_union, (1 - chances).prod(axis=1))


def proven_gain(
    labels: Array, expected: Array, given: Array, truth: Array, selection: Selection
) -> float:
    """A lower bound on what these labels gain in the rows that can show it, or 0 if not worth it.

    In a checked row, ``labels`` must have been chosen without its ``truth``. ``expected`` is each
    row's expected gain.
    """
    if expected[~selection.checked].sum() <= LEAST_GAIN * len(given):
        return 0
    gains = accuracy(labels, truth) - accuracy(given, truth)
    total, error = _sum_and_error(gains[selection.drawn])
    if total < -LEAST_EVIDENCE * error:
        return 0
    total, error = _sum_and_error(gains[selection.witnesses])
    return max(total - LEAST_EVIDENCE * error, 0)


def _sum_and_error(gains: Array) -> tuple[float, float]:
    return float(gains.sum()), float(np.linalg.norm(gains))
