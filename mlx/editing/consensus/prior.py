"""What a row's labels probably are before any of its answers is read."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.targets import smoothed_frequency
from mlx._learn.solvers.logistic import BinaryLogit, ConditionalLogit, softmax

_STANDARD_ERRORS = 3
_MARGIN = 0.05  # keeps the log-odds of a score of 0 or 1 finite
_SLOPE_PRECISION = 0.1
_HELD_FIXED = 1e9
_FIRST_STEPS = 6
_LATER_STEPS = 2
_LEAST_CHANCE = 1e-6


def is_informative(scores: Array, shares: Array) -> bool:
    """Whether out-of-sample scores go with the answers by more than chance would have them."""
    by_row = ((scores - scores.mean(axis=0)) * (shares - shares.mean(axis=0))).sum(axis=1)
    return bool(by_row.sum() > _STANDARD_ERRORS * np.linalg.norm(by_row))


class Prior:
    """One logistic regression on (rows, labels) scores, with an intercept for each label.

    For classes it is a softmax. With no scores, it gives each label's frequency.
    """

    def __init__(self, scores: Sequence[Array], multilabel: bool) -> None:
        self._multilabel = multilabel
        forms = [form for each in scores for form in (each, _soft_logit(each))]
        self._inputs = [form - form.mean(axis=0) for form in forms]
        # The intercepts are the first input, and their coefficient stays 1.
        start = np.r_[1.0, np.zeros(len(forms))]
        precision = np.r_[_HELD_FIXED, np.full(len(forms), _SLOPE_PRECISION)]
        self._regression = (BinaryLogit if multilabel else ConditionalLogit)(start, precision)
        self._intercepts: Array | None = None

    def refit(self, chances: Array) -> Array:
        """Follow these probabilities of the truth, and return every row's prior."""
        if not self._inputs:
            return np.clip(chances.mean(axis=0, keepdims=True), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        wanted = self._link(smoothed_frequency(chances))
        steps = _FIRST_STEPS if self._intercepts is None else _LATER_STEPS
        intercepts = wanted if self._intercepts is None else self._intercepts
        inputs = np.array([np.broadcast_to(intercepts, chances.shape), *self._inputs], np.float32)
        for _ in range(steps):
            self._regression.update(inputs, chances, steps=1)
            inputs[0] += wanted - self._link(smoothed_frequency(self._predict(inputs)))
        self._intercepts = inputs[0, 0]
        return np.clip(self._predict(inputs), _LEAST_CHANCE, 1 - _LEAST_CHANCE)

    def _link(self, shares: Array) -> Array:
        return logit(shares) if self._multilabel else np.log(shares)

    def _predict(self, inputs: Array) -> Array:
        scores = self._regression.scores(inputs).astype(float)
        return expit(scores) if self._multilabel else softmax(scores)


def _soft_logit(scores: Array) -> Array:
    shares = np.clip(scores, 0, 1)
    return np.log((shares + _MARGIN) / (1 + _MARGIN - shares))
