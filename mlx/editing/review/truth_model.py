"""The probability of each true label, given the given ones, as the checked rows teach it."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from mlx.base.arrays import Array
from mlx.base.rows import Rows
from mlx.base.targets import smoothed_frequency
from mlx.editing.likelihood.mixture import Assessment
from mlx.runtime.threads import row_blocks
from mlx.solvers.logistic import BinaryLogit
from mlx.validation.evidence.predictors import Evidence

# The log-odds that a given label is right, before any row is checked.
_PRIOR_TRUST = 2.5
# Precisions of the Gaussian priors on the coefficients that all labels share, and on each one's.
_SHARED_PRECISION, _OWN_PRECISION = 0.5, 3.0
# Checked suspects say nothing of the other rows. So this many of the less suspected half count as
# right, at this weight each, which a few rows drawn at random outweigh.
_ANCHORS, _ANCHOR_WEIGHT, _CALM_SHARE = 50, 0.3, 0.5
# With up to this many labels, each also learns which other given label tends to stand for it.
_PAIRED_LABELS = 10
# Scores are stretched and log-odds shrunk by this, so that one prior suits both.
_SPREAD = 3
_LARGEST_LOG_ODDS, _LEAST_CHANCE = 8, 0.003


class TruthModel:
    """Two logistic regressions on the cells of checked rows: one for all labels, one for each.

    No input of a checked row's cell depends on that row's truth, so the checked rows stand for
    the others, however they were chosen from the features and the given labels.

    Parameters
    ----------
    corrected : boolean ndarray of shape (rows, labels)
        The given labels, with the truth in the ``checked`` rows.
    """

    def __init__(
        self,
        rows: Rows,
        corrected: Array,
        checked: Array,
        evidence: Evidence,
        assessment: Assessment,
    ) -> None:
        self._given, self._multilabel = rows.targets.matrix, rows.targets.multilabel
        self._corrected, self._assessment = corrected, assessment
        self._known = np.ones_like(corrected) if rows.unknown is None else ~rows.unknown
        self._prior = logit(smoothed_frequency(self._given))
        self._scores = evidence.scores(corrected)
        # Where the truth of nearby checked rows departs from what the given labels predict.
        residuals = (corrected - evidence.scores(self._given))[checked]
        self._drift = evidence.spread(residuals, checked)
        calm = np.argsort(assessment.log_odds, kind="stable")[: int(_CALM_SHARE * len(corrected))]
        calm = calm[~np.isin(calm, checked)]
        self._anchors = calm[:: max(len(calm) // _ANCHORS, 1)][:_ANCHORS]

    def _inputs(self, rows: Array) -> Array:
        """(inputs, rows, labels)."""
        given, scores = self._given[rows].astype(float), self._scores[rows]
        gap = scores - scores.max(axis=1, keepdims=True)
        log_odds = self._assessment.log_odds[rows, None].clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        if_wrong = self._assessment.truth[rows]
        posterior = given + expit(log_odds) * (if_wrong - given)
        size = np.log1p(given.sum(axis=1, keepdims=True))
        # Each of these may weigh differently for a label that is given and for one that is not.
        twofold: list[Any] = [
            1,
            _SPREAD * scores,
            _SPREAD * gap,
            log_odds / _SPREAD,
            self._prior / _SPREAD,
            size,
        ]
        inputs = [*twofold, *(given * term for term in twofold), if_wrong]
        inputs.append(logit(posterior.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)) / _SPREAD)
        inputs.append(_SPREAD * self._drift[rows])
        return np.stack(np.broadcast_arrays(*inputs))

    def _own_inputs(self, rows: Array, label: int) -> Array:
        given = self._given[rows]
        others = given.T if given.shape[1] <= _PAIRED_LABELS else []
        return np.array([np.ones(len(rows)), given[:, label], *others])

    def probabilities(self, train: Array, test: Array) -> Array:
        """(``test``, labels), as learned from the checked rows ``train``."""

        def trust(rows: Array) -> Array:
            return np.where(self._given[rows], _PRIOR_TRUST, -_PRIOR_TRUST)

        weights = np.r_[np.ones(len(train)), np.full(len(self._anchors), _ANCHOR_WEIGHT)]
        train = np.r_[train, self._anchors]
        inputs, truth = self._inputs(train), self._corrected[train]
        known = self._known[train] * weights[:, None]
        shared = BinaryLogit(np.zeros(len(inputs)), _SHARED_PRECISION)
        shared.update(inputs, truth, known, offset=trust(train))
        fitted = shared.scores(inputs) + trust(train)
        blocks = (test[rows] for rows in row_blocks(len(test), truth.shape[1], cells=2**17))
        logits = np.vstack([shared.scores(self._inputs(rows)) + trust(rows) for rows in blocks])
        for label in range(truth.shape[1]):
            inputs = self._own_inputs(train, label)
            own = BinaryLogit(np.zeros(len(inputs)), _OWN_PRECISION)
            own.update(inputs, truth[:, label], known[:, label], offset=fitted[:, label])
            logits[:, label] += own.scores(self._own_inputs(test, label))
        chances = expit(logits.clip(-30, 30))
        return chances if self._multilabel else chances / chances.sum(axis=1, keepdims=True)
