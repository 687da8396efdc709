"""The probability of each label cell, learned from labels that are themselves probabilities."""

import numpy as np
from scipy.special import expit

from mlx._learn.base.arrays import Array
from mlx._learn.solvers.logistic import BinaryLogit, fit_logistic
from mlx._learn.validation.evidence.predictors import SCORE, VOTES, Evidence
from mlx._runtime.threads import row_blocks

_FITTING_CELLS, _FEWEST_FITTING_ROWS = 300_000, 200
_PRECISION = 0.5
_RELATED_LABELS = 30
_LARGEST_LOGIT = 14


class CellModel:
    """One logistic regression for all cells, on what the other rows predict for each.

    ``sample`` holds the rows that it is fitted on. ``read`` must come before the other methods.
    """

    def __init__(
        self, evidence: Evidence, candidates: Array, n_labels: int, seed: int | None
    ) -> None:
        """The sample is drawn from the rows in ``candidates``."""
        self._evidence = evidence
        size = max(_FITTING_CELLS // n_labels, _FEWEST_FITTING_ROWS)
        self.sample = np.sort(np.random.default_rng(seed).permutation(candidates)[:size])

    def read(self, chances: Array) -> None:
        """Start afresh, with the predictors that these (rows, labels) probabilities give."""
        self._predictors = self._evidence.predictors(chances.astype(np.float32))
        self._inputs = self._predictors.of(self.sample)
        prior_mean = np.zeros(len(self._inputs))
        prior_mean[[VOTES, SCORE]] = 0.5
        self._regression = BinaryLogit(prior_mean, _PRECISION)

    def fit(self, outcomes: Array, weights: Array | float = 1.0) -> Array:
        """Fit on the sample's cells, and return their log-odds."""
        self._regression.update(self._inputs, outcomes, weights)
        return self._logits(self._inputs)

    def logits(self) -> Array:
        """The log-odds of every cell."""
        shape = self._predictors.labels.shape
        blocks = (np.arange(shape[0])[rows] for rows in row_blocks(*shape))
        return np.vstack([self._logits(self._predictors.of(rows)) for rows in blocks])

    def _logits(self, inputs: Array) -> Array:
        return self._regression.scores(inputs).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)


def likeliest(chances: Array, among: Array, count: float) -> Array:
    """Mark about ``count`` of the cells ``among``, the likeliest. Equal cells go together."""
    values, sizes = np.unique(chances[among], return_counts=True)
    passing = np.append(sizes[::-1].cumsum()[::-1], 0)
    return among & (chances >= np.append(values, np.inf)[np.abs(passing - count).argmin()])


def with_related_labels(logits: Array, outcomes: Array, known: Array, precision: float) -> Array:
    """The log-odds, corrected by what the features failed to predict of the row's other labels.

    Each label has a logistic regression on the residuals that correlate most with its own.
    """
    residuals = ((outcomes - expit(logits)) * known).T.astype(np.float32, order="C")
    lengths = np.linalg.norm(residuals, axis=1) + 1
    corrected = logits.copy()
    for label, products in enumerate(residuals @ residuals.T):
        related = np.argsort(-np.abs(products) / lengths, kind="stable")
        related = related[related != label][:_RELATED_LABELS]
        inputs = np.vstack([np.ones_like(residuals[0]), residuals[related]])
        rows = known[:, label]
        weights = fit_logistic(
            inputs[:, rows], outcomes[rows, label], precision, logits[rows, label]
        )
        corrected[:, label] += weights @ inputs
    return corrected
