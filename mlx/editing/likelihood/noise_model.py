"""How true labels become the given ones: the causes of errors, and their rates.

A row has one cause. Each cause has *odds* against "clean", so the likelihood of a row's labels
is a weighted sum over the causes, divided by the same sum of the row's *exposures* to them: a
label can be dropped only as far as it is likely to be true, for instance.
"""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array
from mlx.editing.likelihood.label_model import Candidates

CAUSES = ("clean", "swap", "flip", "drop", "add", "confuse")
# The places of some causes. From DROP on, each label has a rate of its own.
CLEAN, SWAP, FLIP, DROP = range(4)
# Each cause must explain its rows this many times as well as "clean". Where the features say
# little, any amount of noise fits about equally well, and this settles it at none.
# Swapped labels look the most like right ones, so a higher bar would hide even heavy swapping.
_HANDICAPS = np.array([1, 1.05, 1.1, 1.1, 1.25, 1.25])
_STRICT_HANDICAPS = np.array([1, 1.25, 1.25, 1.25, 1.25, 1.25])
# How far each cause counts as random: added and confused labels may as well follow the features.
_RANDOMNESS = np.array([0, 1, 1, 1, 0.3, 0.3])
# The rows' worth of the Gamma priors on a label's own rate, and on that of a pair of labels.
_LABEL_PRIOR = 20
_PAIR_PRIOR = 1
# Labels' own rates are fitted as if a cause had at least these odds, or it could never start.
_LEAST_ODDS = 0.05
_RATE_STEPS = 2
_MOST_EM_STEPS, _EM_TOLERANCE = 200, 2e-5


class NoiseModel:
    """The odds of each cause, and within "drop", "add" and "confuse" those of each label."""

    def __init__(self, labels: Array, similarity: Array, multilabel: bool) -> None:
        """``similarity`` (labels, labels), from -1 to 1, makes alike labels likelier confused."""
        n_labels = labels.shape[1]
        self._possible = np.array([1, 1, 1, multilabel, multilabel, 1], float)
        drop = np.full(n_labels, 1 / max(labels.sum() / len(labels), 0.1))
        alike = np.exp(similarity) * (1 - np.eye(n_labels))
        # A confusion's row is the given label, and its column the true one.
        confuse = drop * alike / np.maximum(alike.sum(axis=0), 1e-9)
        priors = drop, np.full(n_labels, 1 / n_labels), confuse
        self._rates = self._priors = [prior.astype(np.float32) for prior in priors]
        self.odds = self._possible

    def likelihoods(self, candidates: Candidates) -> Array:
        """(rows, causes): of the given labels, on the candidates' scale and before the odds."""
        drop, add, confuse = self._rates
        exchanges, lone, full = _flips(candidates.labels)
        flip = exchanges * _by_row(candidates, candidates.exchanged.sum(axis=1))
        flip += lone * candidates.surplus.sum(axis=1) + full * candidates.missing.sum(axis=1)
        confused = np.einsum("cl,cl->c", candidates.exchanged, confuse[candidates.cell_labels])
        clean = np.exp(candidates.log_same - candidates.log_scale)
        others = candidates.missing @ drop, candidates.surplus @ add, _by_row(candidates, confused)
        return np.column_stack([clean, candidates.anywhere, flip, *others])

    def exposures(self, candidates: Candidates) -> Array:
        """(rows, causes): the likelihoods' sum over all labels that a row could be given."""
        drop, add, confuse = self._rates
        true = candidates.marginals
        own = true @ drop, (1 - true) @ add, true @ confuse.sum(axis=0)
        return np.column_stack([np.ones((len(true), DROP)), *own])

    def update(self, candidates: Candidates) -> None:
        """Refit the odds and the labels' own rates, in turn."""
        self.odds = np.r_[1, _LEAST_ODDS * self._possible[1:]]
        for step in range(_RATE_STEPS + 1):
            likelihoods, exposures = self.likelihoods(candidates), self.exposures(candidates)
            self.odds = fit_odds(likelihoods, exposures * _HANDICAPS, self.odds)
            if step < _RATE_STEPS:
                self._update_rates(candidates, likelihoods, exposures)

    def _update_rates(self, candidates: Candidates, likelihoods: Array, exposures: Array) -> None:
        odds = self.odds.copy()
        odds[DROP:] = np.maximum(odds[DROP:], _LEAST_ODDS * self._possible[DROP:])
        weights, shares = 1 / (likelihoods @ odds), 1 / (exposures @ odds)
        n_cells, true = len(candidates.cell_rows), shares @ candidates.marginals
        by_label = sparse.csr_array(
            (weights[candidates.cell_rows], (candidates.cell_labels, np.arange(n_cells))),
            shape=(len(true), n_cells),
        )
        seen = (
            weights @ candidates.missing,
            weights @ candidates.surplus,
            by_label @ candidates.exchanged,
        )
        exposed = true, shares.sum() - true, true
        rates = []
        for n, strength in enumerate((_LABEL_PRIOR, _LABEL_PRIOR, _PAIR_PRIOR)):
            # One row less, so that no row is explained by a rate that it alone has raised.
            count = np.maximum(odds[DROP + n] * self._rates[n] * seen[n] - 1, 0)
            expected = odds[DROP + n] * self._priors[n] * exposed[n]
            rates.append(self._priors[n] * (strength + count) / (strength + expected))
        self._rates = [rate.astype(np.float32) for rate in rates]

    def random_share(self, candidates: Candidates) -> float:
        """The share of rows with random errors, as far as it stands up to a stricter test."""
        likelihoods = self.likelihoods(candidates)
        exposures = self.exposures(candidates) * _STRICT_HANDICAPS
        odds = fit_odds(likelihoods, exposures, self.odds)
        return float((likelihoods @ (odds * _RANDOMNESS) / (likelihoods @ odds)).mean())

    def truth(self, candidates: Candidates) -> Array:
        """(rows, labels): each label's probability, if noise has touched the row."""
        drop, add, confuse = (self.odds[DROP + n] * rate for n, rate in enumerate(self._rates))
        flips = _flips(candidates.labels)
        exchanges, lone, full = (self.odds[FLIP] * chance[:, None] for chance in flips)
        exchanged = candidates.exchanged * (
            exchanges[candidates.cell_rows] + confuse[candidates.cell_labels]
        )
        change = candidates.missing * (drop + full) - candidates.surplus * (add + lone)
        np.add.at(change, candidates.cell_rows, exchanged)
        change[candidates.cell_rows, candidates.cell_labels] -= exchanged.sum(axis=1)
        swapped = self.odds[SWAP] * candidates.anywhere[:, None]
        change += swapped * (candidates.marginals - candidates.labels)
        change /= (self.likelihoods(candidates)[:, 1:] @ self.odds[1:])[:, None]
        return np.clip(candidates.labels + change, 0, 1)


def fit_odds(likelihoods: Array, exposures: Array, odds: Array) -> Array:
    """The odds of the causes against the first, by EM from these. Those at 0 stay there."""
    # A tenth of a row each keeps every cause able to explain a row that nothing else does.
    prior_counts = np.r_[1, 0.1 * (odds[1:] > 0)]
    for _ in range(_MOST_EM_STEPS):
        counts = odds * ((1 / (likelihoods @ odds)) @ likelihoods) + prior_counts
        before, odds = odds, counts / ((1 / (exposures @ odds)) @ exposures + 0.1)
        odds /= odds[0]
        if np.abs(odds - before).max() < _EM_TOLERANCE:
            break
    return odds


def _flips(labels: Array) -> tuple[Array, Array, Array]:
    """For each row, the chance that a flip makes one certain exchange, addition and loss.

    A flip only adds to an empty set, and only takes from a full one.
    """
    n_labels, size = labels.shape[1], labels.sum(axis=1)
    exchange = 1 / np.maximum(size * (n_labels - size), 1)
    return exchange, (size == 1) / n_labels, (size == n_labels - 1) / n_labels


def _by_row(candidates: Candidates, by_cell: Array) -> Array:
    return np.bincount(candidates.cell_rows, by_cell, len(candidates.labels))
