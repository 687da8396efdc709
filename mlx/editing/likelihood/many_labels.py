"""The mixture for thousands of labels, on each row's given and best-scoring labels alone.

So many labels have no common sets, and a right label often has no evidence for it, so the amount
of noise cannot be fitted. A logistic regression gives each listed label its odds, and each cause
is as likely as the true set that it implies, at fixed odds.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.rows import Rows
from mlx._learn.solvers.logistic import BinaryLogit
from mlx._learn.validation.evidence.listed import OTHER_LABELS, ListedCells, listed_cells
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime.threads import row_blocks
from mlx.editing.likelihood.assessment import Assessment
from mlx.editing.likelihood.noise_model import CAUSES

# The regressions are fitted on so many rows, in which random labels stand for the unlisted ones.
_FITTING_ROWS, _RANDOM_LABELS = 3000, 40
_PRECISION = 0.5
_LARGEST_LOGIT = 14
_TINY = 1e-100
# Against right labels.
_CAUSE_ODDS = {"swap": 0.05, "flip": 0.01, "drop": 0.01, "add": 0.01}


class _Odds(NamedTuple):
    """Of each cell, and summed over the labels that a row does not list."""

    cells: Array
    unlisted: float


class _CellOdds:
    """The odds of listed cells: by the features alone, and with the row's other labels too."""

    def __init__(self, rows: Rows, evidence: Evidence) -> None:
        labels = rows.targets.compact
        n_rows, n_labels = labels.shape
        rng = np.random.default_rng(evidence.seed)
        sample = np.sort(rng.permutation(n_rows)[:_FITTING_ROWS])
        random_rows = np.repeat(sample, _RANDOM_LABELS)
        places = random_rows, rng.integers(n_labels, size=len(random_rows))
        random_cells = sparse.csr_array((np.ones(len(random_rows), bool), places), labels.shape)
        cells = listed_cells(evidence, rows.X.values, labels, labels + random_cells)
        is_given = labels[cells.rows, cells.labels]
        self.cells: ListedCells = cells
        self.is_given, self.is_listed = is_given, is_given | cells.is_best
        self.prior = (labels.sum(axis=0)[cells.labels] - is_given + 0.5) / n_rows
        self._outside, self._n_sampled = rows.scores, len(sample)
        self._fitted = np.flatnonzero(np.isin(cells.rows, sample))
        self._stands_for = np.where(self.is_listed, 1, n_labels / _RANDOM_LABELS)[self._fitted]

    def _inputs(self, cells: Array | slice, with_other_labels: bool) -> Array:
        prior = self.prior[cells].clip(max=0.99)
        shares = self.cells.shares[cells, : None if with_other_labels else OTHER_LABELS]
        shares = shares.reshape(len(prior), -1).T
        inputs = [np.ones(len(prior)), logit(prior), *np.log1p(shares / prior), *np.sqrt(shares)]
        if self._outside is not None:
            for source in self._outside[self.cells.rows[cells], :, self.cells.labels[cells]].T:
                source = np.where(np.isnan(source), prior, source)
                inputs += [source, np.log1p(source / prior)]
        return np.array(inputs, np.float32)

    def fit(self, with_other_labels: bool) -> _Odds:
        inputs = self._inputs(self._fitted, with_other_labels)
        first_guess = np.zeros(len(inputs))
        first_guess[1] = 1
        regression = BinaryLogit(first_guess, _PRECISION)
        regression.update(inputs, self.is_given[self._fitted], self._stands_for)
        blocks = row_blocks(len(self.prior), len(inputs))
        logits = [regression.scores(self._inputs(block, with_other_labels)) for block in blocks]
        odds = np.exp(np.concatenate(logits).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT), dtype=float)
        unlisted = (odds * ~self.is_listed)[
            self._fitted
        ] @ self._stands_for / self._n_sampled + _TINY
        return _Odds(odds * self.is_listed, float(unlisted))


def _size_ratios(sizes: Array) -> tuple[Array, Array]:
    """For each row, how much commoner sets of one label fewer are, and of one more."""
    counts = np.r_[0, np.bincount(sizes, minlength=sizes.max() + 2) + 0.5]
    return counts[sizes] / counts[sizes + 1], counts[sizes + 2] / counts[sizes + 1]


def assess_listed(rows: Rows, evidence: Evidence) -> Assessment:
    """As ``assess``, for CSR labels. The ``truth`` is CSR too."""
    labels = rows.targets.compact
    n_rows, n_labels = labels.shape
    sizes = labels.sum(axis=1)
    model = _CellOdds(rows, evidence)
    cells, is_given = model.cells, model.is_given
    alone, beside = model.fit(with_other_labels=False), model.fit(with_other_labels=True)

    def row_sums(values: Array) -> Array:
        return np.bincount(cells.rows, values, n_rows)

    missing = row_sums(beside.cells * ~is_given) + beside.unlisted
    usual_missing = np.bincount(sizes, missing)[sizes] / np.bincount(sizes)[sizes]
    # How much likelier each given label is as one that was put on at random.
    misfit = np.divide(1 / n_labels, beside.cells, np.zeros(len(is_given)), where=is_given)
    mean_misfit = row_sums(misfit) / np.maximum(sizes, 1)
    # A swap explains given labels that lack support, and likely labels that are absent.
    support = np.log(alone.cells / model.prior, np.zeros(len(is_given)), where=is_given)
    surprise = row_sums(np.log1p(alone.cells) - support) + alone.unlisted - sizes.mean()
    fewer, more = _size_ratios(sizes)
    likelihoods = {
        # A row's labels go together, so their evidence is worth less than its sum.
        "swap": np.exp(surprise / np.sqrt(np.maximum(sizes, 1))),
        "flip": missing * mean_misfit,
        "drop": more * missing / usual_missing,
        "add": fewer * usual_missing * mean_misfit,
    }
    odds = {cause: _CAUSE_ODDS[cause] * likelihoods[cause] for cause in likelihoods}
    noisy = np.sum(list(odds.values()), axis=0) + _TINY
    kinds = {cause: float(np.mean(odds.get(cause, 0) / (1 + noisy))) for cause in CAUSES[1:]}

    share = {cause: (odds[cause] / noisy)[cells.rows] for cause in odds}
    is_the_surplus = misfit / (row_sums(misfit) + _TINY)[cells.rows]
    stays = 1 - share["swap"] - (share["flip"] + share["add"]) * is_the_surplus
    comes = (share["flip"] + share["drop"]) * beside.cells / missing[cells.rows]
    marginals = alone.cells / (1 + alone.cells)
    truth = (share["swap"] * marginals + np.where(is_given, stays, comes)).clip(0, 1)
    truth = sparse.csr_array((truth, (cells.rows, cells.labels)), labels.shape)
    explained = 1 - np.square(marginals - is_given).sum() / _spread(labels)
    return Assessment(np.log(noisy), kinds, truth, max(float(explained), 0))


def _spread(labels: Matrix) -> float:
    """The sum of the squared differences of all cells from their labels' means."""
    counts = labels.sum(axis=0)
    return max(float(counts @ (1 - counts / labels.shape[0])), 1e-9)
