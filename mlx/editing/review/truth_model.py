"""The probability of each true label, given the given ones, as the checked rows teach it."""

import numpy as np
from scipy.special import expit, logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import smoothed_frequency
from mlx._learn.solvers.logistic import BinaryLogit
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime.threads import row_blocks
from mlx.editing.likelihood.assessment import Assessment

# Precisions of the Gaussian priors on the coefficients that all labels share, and on each one's.
_SHARED_PRECISION, _OWN_PRECISION = 0.5, 3.0
# Checked suspects say nothing of the other rows. So this many of the less suspected half count as
# right, at a weight that a few rows drawn at random outweigh.
_ANCHORS, _CALM_SHARE = 50, 0.5
# Rows that were picked out of turn may hold any number of errors more, so this prior is flat.
_SELECTION_PRECISION = 0.02
# With up to this many labels, each also learns which other given label tends to stand for it.
_PAIRED_LABELS = 10
# Scores are stretched and log-odds shrunk by this, so that one prior suits both.
_SPREAD = 3
_LARGEST_LOG_ODDS, _LEAST_CHANCE, _SCORE_MARGIN = 8, 0.003, 0.05


class TruthModel:
    """Two logistic regressions on the cells of checked rows: one for all labels, one for each.

    No input of a checked row's cell depends on that row's truth, so the checked rows stand for
    the others, however they were chosen from the features and the given labels. If they were
    chosen otherwise, one more input takes up the errors that this has brought.

    Its many inputs serve to find a bias, which is a sum over rows.

    Parameters
    ----------
    corrected : boolean ndarray of shape (rows, labels)
        The given labels, with the truth in the ``checked`` rows.
    out_of_turn : ndarray of shape (rows,) or None
        As in ``Selection``. None if the editor has picked the rows itself.
    """

    # The log-odds that a given label is right, before any row is checked.
    _trust = 2.5
    # The prior means of the first coefficients. Those of the others are 0.
    _first_guess: tuple[float, ...] = ()
    _anchor_weight = 0.3

    def __init__(
        self,
        rows: Rows,
        corrected: Array,
        checked: Array,
        evidence: Evidence,
        assessment: Assessment,
        out_of_turn: Array | None,
    ) -> None:
        self._outside, self._out_of_turn = rows.scores, out_of_turn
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

    def _evidence(self, rows: Array) -> list[Array | float]:
        """What the editor's own predictors say. Each broadcasts to (rows, labels)."""
        given, scores = self._given[rows].astype(float), self._scores[rows]
        gap = scores - scores.max(axis=1, keepdims=True)
        # Each of these may weigh differently for a label that is given and for one that is not.
        twofold: list[Array | float] = [
            1,
            _SPREAD * scores,
            _SPREAD * gap,
            self._log_odds(rows) / _SPREAD,
            self._prior / _SPREAD,
            self._size(rows),
        ]
        return [
            *twofold,
            *(given * term for term in twofold),
            self._assessment.truth[rows],
            self._unaided(rows) / _SPREAD,
            _SPREAD * self._drift[rows],
        ]

    def _log_odds(self, rows: Array) -> Array:
        return self._assessment.log_odds[rows, None].clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)

    def _size(self, rows: Array) -> Array:
        return np.log1p(self._given[rows].sum(axis=1, keepdims=True, dtype=float))

    def _unaided(self, rows: Array) -> Array:
        """The log-odds of each label by the likelihood editor, which knows no checked row."""
        given = self._given[rows]
        posterior = given + expit(self._log_odds(rows)) * (self._assessment.truth[rows] - given)
        return logit(posterior.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))

    def _inputs(self, rows: Array) -> Array:
        """(inputs, rows, labels). That for rows which were picked out of turn is the last."""
        inputs = self._evidence(rows)
        if self._outside is not None:
            for source in self._outside[rows].swapaxes(0, 1):
                inputs.append(_SPREAD * np.nan_to_num(source - self._scores[rows]))
        if self._out_of_turn is not None:
            inputs.append(self._out_of_turn[rows, None] * np.where(self._given[rows], -1, 1))
        return np.stack(np.broadcast_arrays(*inputs))

    def _prior_of(self, n_inputs: int) -> tuple[Array, Array]:
        """The mean and the precision of each shared coefficient."""
        mean, precision = np.zeros(n_inputs), np.full(n_inputs, _SHARED_PRECISION)
        mean[: len(self._first_guess)] = self._first_guess
        if self._out_of_turn is not None:
            precision[-1] = _SELECTION_PRECISION
        return mean, precision

    def _own_inputs(self, rows: Array, label: int) -> Array:
        given = self._given[rows]
        others = given.T if given.shape[1] <= _PAIRED_LABELS else []
        return np.array([np.ones(len(rows)), given[:, label], *others])

    def probabilities(self, train: Array, test: Array) -> tuple[Array, Array]:
        """(``test``, labels), as learned from the checked rows ``train``: as fitted, and cautious.

        The cautious ones are one standard error nearer to the given labels. That error is large
        for a row that is unlike every checked one.
        """

        def trust(rows: Array) -> Array:
            return np.where(self._given[rows], self._trust, -self._trust)

        weights = np.r_[np.ones(len(train)), np.full(len(self._anchors), self._anchor_weight)]
        train = np.r_[train, self._anchors]
        inputs, truth = self._inputs(train), self._corrected[train]
        known = self._known[train] * weights[:, None]
        mean, precision = self._prior_of(len(inputs))
        shared = BinaryLogit(mean, precision)
        shared.update(inputs, truth, known, offset=trust(train))
        fitted = shared.scores(inputs) + trust(train)
        error_factor = _error_factor(inputs, known * expit(fitted) * expit(-fitted), precision)

        logits, errors = np.empty((2, len(test), truth.shape[1]))
        for block in row_blocks(len(test), truth.shape[1], cells=2**17):
            inputs = self._inputs(test[block])
            logits[block] = shared.scores(inputs) + trust(test[block])
            errors[block] = np.linalg.norm(np.tensordot(error_factor, inputs, 1), axis=0)
        for label in range(truth.shape[1]):
            inputs = self._own_inputs(train, label)
            own = BinaryLogit(np.zeros(len(inputs)), _OWN_PRECISION)
            own.update(inputs, truth[:, label], known[:, label], offset=fitted[:, label])
            logits[:, label] += own.scores(self._own_inputs(test, label))
        return self._chances(logits), self._chances(logits + errors * np.sign(trust(test)))

    def _chances(self, logits: Array) -> Array:
        chances = expit(logits.clip(-30, 30))
        return chances if self._multilabel else chances / chances.sum(axis=1, keepdims=True)


def _error_factor(inputs: Array, curvature: Array, precision: Array) -> Array:
    """R, such that the length of Rx is the standard error of the log-odds at the inputs x."""
    flat = inputs.reshape(len(inputs), -1)
    information = (flat * curvature.ravel()) @ flat.T + np.diag(precision)
    return np.linalg.inv(np.linalg.cholesky(information))


class PlainTruthModel(TruthModel):
    """With half the inputs, which carry better from suspects to the single rows below them."""

    _trust = 1.5
    _first_guess = (0.5,)
    _anchor_weight = 0.1

    def _evidence(self, rows: Array) -> list[Array | float]:
        given, scores = self._given[rows], self._scores[rows].clip(0, 1)
        return [
            np.log((scores + _SCORE_MARGIN) / (1 + _SCORE_MARGIN - scores)),
            1,
            given,
            self._prior / _SPREAD,
            self._size(rows),
            given * self._size(rows),
            self._unaided(rows) / _SPREAD,
            _SPREAD * self._drift[rows],
        ]
