"""The model of true labels and the model of noise, fitted in turn."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.rows import Rows
from mlx._learn.validation.evidence.predictors import Evidence, Predictors
from mlx._runtime.cache import shared
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import row_blocks
from mlx.editing.likelihood.assessment import Assessment
from mlx.editing.likelihood.label_model import LabelModel
from mlx.editing.likelihood.noise_model import CAUSES, CLEAN, SWAP, NoiseModel

_ROUNDS = 5
_FITTING_ROWS = (200, 1200)
_FITTING_CELLS = 200_000
_BLOCK_CELLS = 2**22
# A model fitted to noisy rows takes the noise for its own doubt. So it is fitted as if there were
# more noise than estimated: each cause has these odds more at first, then this many times its odds.
_INITIAL_NOISE, _NOISE_ODDS_FACTOR = 0.2, 1.75
# The surprise of a row's labels has up to this weight in its log-odds, and none once this share
# of the rows has plainly random errors, which the mixture alone ranks better.
_SURPRISE_WEIGHT = 0.85
_RANDOM_SHARE = 0.1
_FEW_LABELS_A_ROW = 1.5
# In log-odds: how far the surprise may lower a row, and its largest standard deviation.
_LARGEST_FALL, _SURPRISE_SPREAD = 1, 2.5
_TINY = 1e-300


def assess_rows(rows: Rows, evidence: Evidence) -> Assessment:
    """``assess``, on the predictors that the evidence and the rows' ``scores`` give."""
    labels, multilabel = rows.targets.compact, rows.targets.multilabel
    if np.isin(labels.sum(axis=0), (0, len(rows))).all():
        never = np.full(len(rows), -np.inf)
        return Assessment(never, dict.fromkeys(CAUSES[1:], 0.0), labels.astype(float), 1.0)

    def fit() -> Assessment:
        if is_sparse(labels):
            # Imported here, since numba takes a while to load.
            from mlx.editing.likelihood.many_labels import assess_listed

            return assess_listed(rows, evidence)
        return assess(evidence.predictors(labels, rows.scores), multilabel, evidence.seed)

    settings = multilabel, rows.splitter, evidence.settings
    return shared(fit, "assessment", rows.X, labels, *settings, rows.scores)


def assess(predictors: Predictors, multilabel: bool, seed: int | None) -> Assessment:
    """Fit the mixture of clean and noisy rows by EM, and return each row's posterior.

    A round refits the model of true labels with each row weighted by its chance of being clean,
    takes the likelihood of every row's labels under each cause, and refits the causes' odds.
    ``seed`` picks the rows that both models are fitted on.
    """
    labels = predictors.labels
    n_rows, n_labels = labels.shape
    order = np.random.default_rng(seed).permutation(n_rows)
    sample = np.sort(order[: np.clip(_FITTING_CELLS // n_labels, *_FITTING_ROWS)])
    model = LabelModel(predictors, multilabel, order)
    noise = NoiseModel(labels, predictors.similarity(), multilabel)
    width = max(n_labels, len(model.sets)) * (1 + round(labels.sum() / n_rows))
    blocks = [order[rows] for rows in row_blocks(n_rows, width, cells=_BLOCK_CELLS)]

    weights, joint = np.ones(n_rows), np.empty((n_rows, len(CAUSES)))
    log_same, errors = np.empty(n_rows), np.empty(n_rows)
    truth = np.empty(labels.shape, np.float32)
    for done in range(_ROUNDS):
        predictors.set_weights(weights)
        model.update(sample, weights[sample], steps=1 if done else 5)
        for number, rows in enumerate(blocks):
            candidates = model.candidates(rows)
            if number == 0:
                noise.update(candidates)
            joint[rows], log_same[rows] = noise.likelihoods(candidates), candidates.log_same
            if done == 0:
                # Later rounds make the model surer, which would flatter weak features.
                errors[rows] = np.square(candidates.marginals - candidates.labels).sum(axis=1)
            if done == _ROUNDS - 1:
                if number == 0:
                    random_share = noise.random_share(candidates)
                truth[rows] = noise.truth(candidates)
            report_progress("editing", (done + (number + 1) / len(blocks)) / _ROUNDS)
        odds = noise.odds * _NOISE_ODDS_FACTOR if done else noise.odds + _INITIAL_NOISE
        odds[CLEAN] = 1
        weights = joint[:, CLEAN] / (joint @ odds)

    joint *= noise.odds
    # A swap that happens to give a row its own labels does no harm.
    harmless = joint[:, SWAP] * np.exp(np.minimum(log_same, -1e-9))
    joint[:, CLEAN] += harmless
    joint[:, SWAP] -= harmless
    joint /= joint.sum(axis=1, keepdims=True)
    clean, noisy = joint[:, CLEAN], joint[:, 1:]
    kinds = dict(zip(CAUSES[1:], noisy.mean(axis=0).tolist(), strict=True))
    log_odds = np.log(noisy.sum(axis=1) + _TINY) - np.log(clean + _TINY)
    if (labels.sum(axis=1) != 1).any():
        weight = _SURPRISE_WEIGHT * max(1 - random_share / _RANDOM_SHARE, 0)
        # With many labels a row, the surprise measures little but their number.
        weight /= max(labels.sum() / n_rows / _FEW_LABELS_A_ROW, 1)
        log_odds = _with_surprise(log_odds, log_same, weight)
    spread = np.square(labels - labels.mean(axis=0, dtype=np.float32)).sum(axis=1)
    explained = 1 - (clean @ errors) / (clean @ spread + _TINY)
    return Assessment(log_odds, kinds, truth, max(float(explained), 0))


def _with_surprise(log_odds: Array, log_same: Array, weight: float) -> Array:
    """(1 − weight)·log_odds + weight·surprise + shift, where surprise is −logit P(given labels).

    Most of people's errors follow the features, and the mixture takes those for true labels. They
    cannot be counted, but the less probable a label set, the likelier it is to hold one. The
    shift keeps the expected number of wrong rows, and a row that is surely wrong stays so.
    """
    surprise = np.log(-np.expm1(np.minimum(log_same, -1e-7))) - log_same
    surprise *= _SURPRISE_SPREAD / max(surprise.std(), _SURPRISE_SPREAD)
    blend, share = (1 - weight) * log_odds + weight * surprise, expit(log_odds).mean()

    def shifted(shift: float) -> Array:
        return np.maximum(blend + shift, log_odds - _LARGEST_FALL)

    reach = np.abs(blend).max() + 1000
    return shifted(brentq(lambda shift: expit(shifted(shift)).mean() - share, -reach, reach))
