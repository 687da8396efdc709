"""The probability that each label of each row is true, given the answers and a prior."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.votes import Votes
from mlx._learn.solvers.logistic import BinaryLogit, softmax
from mlx.editing.consensus.panel import Panel, as_beliefs, as_chances
from mlx.editing.consensus.prior import Prior

ROUNDS = 25
_LARGEST_SHIFT = 1.0  # in log-odds
_SHIFTS = np.linspace(-_LARGEST_SHIFT, 0, 11)
_LEAST_CHANCE = 1e-9


class Checks(NamedTuple):
    """The positions of the rows that a person has checked, and their true label matrix."""

    rows: Array
    labels: Array

    def applied_to(self, matrix: Array) -> Array:
        """A copy with the truth in the checked rows."""
        matrix = matrix.copy()
        matrix[self.rows] = self.labels
        return matrix


def estimate_truth(
    votes: Votes, prior: Prior, checks: Checks, multilabel: bool, shrink: bool
) -> Array:
    """The (rows, labels) probabilities, by EM. A checked row's are those without its own check."""
    panel = Panel(votes, multilabel)
    log_likelihood = panel.log_likelihood if shrink else panel.plain_log_likelihood
    chances = votes.shares
    for _ in range(ROUNDS):
        believed = checks.applied_to(chances)
        joint = log_likelihood(as_beliefs(believed, multilabel))
        joint += np.log(as_beliefs(prior.refit(believed), multilabel))
        chances = _posterior(joint, multilabel)
    return _with_count_kept(chances, votes, checks) if multilabel and shrink else chances


def _posterior(joint: Array, multilabel: bool) -> Array:
    if multilabel:
        return expit(joint[:, :, 1] - joint[:, :, 0]).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return softmax(as_chances(joint, multilabel))


def _with_count_kept(chances: Array, votes: Votes, checks: Checks) -> Array:
    """Lower the log-odds of tags towards as many tags as the annotators give.

    The model takes a tag that few marked for one that the others missed, though people who check
    such rows often leave it out. The shift is bounded, since annotators may really miss tags, and
    checked rows move it either way.
    """
    log_odds = logit(chances)
    means = [expit(log_odds + shift).mean() for shift in _SHIFTS]
    regression = BinaryLogit([np.interp(votes.shares.mean(), means, _SHIFTS)], _LARGEST_SHIFT**-2)
    if len(checks.rows):
        ones = np.ones((1, *checks.labels.shape))
        regression.update(ones, checks.labels, offset=log_odds[checks.rows])
    return expit(log_odds + regression.coefficients[0])
