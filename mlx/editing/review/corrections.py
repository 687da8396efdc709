"""Which labels to change, given their probabilities, and whether the checked rows bear that out.

Changing every label that is probably wrong makes the labels agree with a model, which teaches a
classifier nothing new and blurs its borders. What harms a classifier is a bias: errors that do not
cancel out. So labels change only as far as that undoes a bias.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mlx._learn.base.arrays import Array

# A bias counts only beyond this many of its standard errors.
_BIAS_MARGIN = 1.5
# The checked rows must favour such changes by this many standard errors.
LEAST_EVIDENCE = 1.28
# A net gain in fewer of the rows than this would be lost in a classifier's own chance errors.
LEAST_GAIN = 0.002
# Checked rows that are more doubtful than nearly all changed ones say nothing about those.
_COMPARABLE_QUANTILE, _ALWAYS_COMPARABLE = 0.9, 0.8


class Corrections(NamedTuple):
    """Changes that are likelier right than wrong: a cell's flip, or a row's likeliest class."""

    rows: Array
    labels: Array
    doubt: Array  # the probability that the change is right, if it or the given label is
    kinds: Array  # a number for each label and direction, or for each pair of classes
    bias: Array  # by kind: how many more errors of it are expected than of its reverse

    @classmethod
    def find(cls, given: Array, chances: Array, multilabel: bool) -> Self:
        if multilabel:
            doubt, missing = np.abs(chances - given), (chances - given).sum(axis=0)
            rows, labels = np.nonzero(doubt > 0.5)
            kinds = labels + given.shape[1] * given[rows, labels]
            return cls(rows, labels, doubt[rows, labels], kinds, np.r_[missing, -missing])
        rows = np.flatnonzero(chances.max(axis=1) > chances[given])
        old, new = given[rows].argmax(axis=1), chances[rows].argmax(axis=1)
        doubt = chances[rows, new] / (chances[rows, new] + chances[rows, old])
        flows = given.T @ chances
        return cls(rows, new, doubt, old * given.shape[1] + new, (flows - flows.T).ravel())

    def against_bias(self, biases_by_fold: Sequence[Array]) -> Self:
        """Of each kind, as many of the likeliest as its bias surely is.

        The biases that are found with each fold left out give a jackknife's standard error.
        """
        error = np.std(biases_by_fold, axis=0) * np.sqrt(len(biases_by_fold) - 1)
        order = np.lexsort((-self.doubt, self.kinds))
        rank = np.empty(len(order), int)
        rank[order] = np.arange(len(order)) - np.searchsorted(self.kinds[order], self.kinds[order])
        return self._only(rank + 1 <= (self.bias - _BIAS_MARGIN * error)[self.kinds])

    def like(self, others: Self) -> Self:
        """Those that are of the others' kinds, and at least as likely as one of them."""
        least = others.doubt.min(initial=1)
        return self._only(np.isin(self.kinds, others.kinds) & (self.doubt >= least))

    def _only(self, chosen: Array) -> Self:
        rows, labels, doubt, kinds = (part[chosen] for part in self[:-1])
        return type(self)(rows, labels, doubt, kinds, self.bias)

    def applied_to(self, given: Array, multilabel: bool) -> Array:
        labels = given.copy()
        if not multilabel:
            labels[self.rows] = False
        labels[self.rows, self.labels] = ~given[self.rows, self.labels]
        return labels


def is_borne_out(
    planned: Corrections,
    n_rows: int,
    tried: Corrections,
    given: Array,
    truth: Array,
    multilabel: bool,
) -> bool:
    """Whether the changes ``planned`` for this many rows are worth making.

    ``tried`` are those that validation found for the checked rows, which have these ``given`` and
    true labels. Only those count that are of the planned kinds, and no more doubtful.
    """
    if (2 * planned.doubt - 1).sum() <= LEAST_GAIN * n_rows:
        return False
    tried = tried.like(planned)
    highest = max(np.quantile(planned.doubt, _COMPARABLE_QUANTILE), _ALWAYS_COMPARABLE)
    alike = tried.doubt <= highest
    rows, labels = tried.rows[alike], tried.labels[alike]
    mended = given[rows, labels] != truth[rows, labels]
    broken = ~mended if multilabel else (given[rows] == truth[rows]).all(axis=1)
    lead, count = int(mended.sum()) - int(broken.sum()), mended.sum() + broken.sum()
    return bool(lead > LEAST_EVIDENCE * np.sqrt(count))
