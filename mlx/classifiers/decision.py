"""From probabilities to the label sets that are best for a metric."""

import re
from functools import cached_property

import numpy as np
from scipy.special import logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import Rule
from mlx._learn.base.targets import distinct_sets
from mlx._learn.validation.cuts import LabelCuts, best_f1
from mlx._runtime.threads import row_blocks

METRIC_NAME = Rule("the name of a metric", lambda value: isinstance(value, str))
_MAX_SETS = 1000
_LOWEST_CUT = 0.02
_BY_CUTS = ("hamming_loss", "micro_f1", "macro_f1")
_LEAST_COVERAGE = 0.1


def _row_metric(metric: str, hits: Array, predicted: Array | int, true: Array) -> Array:
    """A row's metric, from the sizes of the two sets and of their intersection."""
    if metric == "subset_accuracy":
        return (hits == predicted) & (hits == true)
    if metric == "f1":
        return 2 * hits / (predicted + true)
    return hits / (predicted + true - hits)


def _if_independent(metric: str, ranked: Array) -> Array:
    """(rows, labels + 1): the expected metric of the top 0, 1, 2... labels."""
    log_empty = np.log1p(-ranked).sum(axis=1, keepdims=True)
    if metric == "subset_accuracy":
        values = np.exp(log_empty + logit(ranked).cumsum(axis=1))
    else:
        hits = ranked.cumsum(axis=1)
        values = _row_metric(metric, hits, np.arange(1, ranked.shape[1] + 1), hits[:, -1:])
    return np.hstack([np.exp(log_empty), values])


class BestExpectedSet:
    """Of the sets of a row's top j labels, picks the one with the best expected metric.

    Labels come together in few ways, so the expectation is over the training rows' label sets,
    reweighted until they have the row's probabilities. As far as new rows tend to bring new sets,
    the labels are taken to be independent instead.
    """

    def __init__(self, metric: str, labels: Array) -> None:
        self._metric = metric
        sets, _, counts = distinct_sets(labels)
        kept = np.argsort(-counts, kind="stable")[:_MAX_SETS]
        self._sets, self._counts = sets[kept], counts[kept]
        # Good and Turing's estimate of the chance that a new row has one of these sets.
        self._coverage = float(self._counts[self._counts > 1].sum() / len(labels))
        self._may_be_empty = not labels.any(axis=1).all()

    @cached_property
    def _by_label(self) -> Array:
        return np.ascontiguousarray(self._sets.T, float)

    @cached_property
    def _sizes(self) -> Array:
        return self._by_label.sum(axis=0)

    def _over_known_sets(self, shares: Array, order: Array) -> Array:
        """The expected metric of the top labels of ``order``, under (rows, sets) ``shares``."""
        sizes, values = self._sizes, np.empty((len(order), order.shape[1] + 1))
        values[:, 0] = shares @ (sizes == 0)
        hits = np.zeros(shares.shape)
        for top, labels in enumerate(order.T, start=1):
            hits += self._by_label[labels]
            merits = _row_metric(self._metric, hits, top, sizes)
            values[:, top] = np.einsum("ij,ij->i", merits, shares)
        return values

    def _with_known_sets(self, independent: Array, chances: Array, order: Array) -> Array:
        from mlx._learn.solvers.proportional_fitting import fit_proportions

        most = max(int(self._sizes.max()), independent.argmax(axis=1).max())
        shares = fit_proportions(self._sets, self._counts, chances)
        # As far as the known sets cannot give a row's probabilities, its set is a new one.
        misfit = np.abs(shares @ self._by_label.T - chances).max(axis=1, keepdims=True)
        trust = self._coverage * (1 - misfit)
        known = self._over_known_sets(shares, order[:, :most])
        return trust * known + (1 - trust) * independent[:, : most + 1]

    def apply(self, chances: Array) -> Array:
        """The boolean (rows, labels) predictions."""
        predicted = np.empty(chances.shape, bool)
        for rows in row_blocks(len(chances), sum(self._sets.shape), cells=2**17):
            order = np.argsort(-chances[rows], axis=1, kind="stable")
            values = _if_independent(self._metric, np.take_along_axis(chances[rows], order, axis=1))
            if self._coverage > _LEAST_COVERAGE:
                values = self._with_known_sets(values, chances[rows], order)
            if not self._may_be_empty:
                values[:, 0] = 0
            predicted[rows] = order.argsort(axis=1) < values.argmax(axis=1)[:, None]
        return predicted


def _cuts_for(metric: str, chances: Array, labels: Array) -> LabelCuts:
    """On calibrated probabilities F1 is highest at a cut of half that F1 (Lipton et al., 2014)."""
    cuts = np.full(labels.shape[1], 0.5)
    if metric == "micro_f1":
        cuts[:] = best_f1(labels.ravel(), chances.ravel())[1] / 2 or 0.5
    elif metric == "macro_f1":
        for label in np.flatnonzero(labels.any(axis=0)):
            cuts[label] = max(best_f1(labels[:, label], chances[:, label])[1] / 2, _LOWEST_CUT)
    return LabelCuts(cuts)


def _aim(metric: str) -> str:
    """Precision or recall alone would be best with absurd sets, so they get their F1's rule."""
    if metric == "hierarchical_f1":
        return "micro_f1"
    metric = re.sub("^(micro_|macro_|)(precision|recall)$", r"\1f1", metric)
    return metric if metric in (*_BY_CUTS, "f1", "subset_accuracy") else "accuracy"


def decision_for(metric: str, chances: Array, labels: Array) -> BestExpectedSet | LabelCuts:
    """The rule for a metric, given the training rows' out-of-sample probabilities."""
    aim = _aim(metric)
    return _cuts_for(aim, chances, labels) if aim in _BY_CUTS else BestExpectedSet(aim, labels)


class RankedSets:
    """The same rules for the probabilities of each row's best labels, whichever these are.

    The labels are taken to be independent, and macro-F1 gets the one cut of micro-F1. ``chances``
    and ``hits`` are those of held-out rows, which have ``n_true`` labels, listed or not.
    """

    def __init__(
        self, metric: str, chances: Array, hits: Array, n_true: int, may_be_empty: bool
    ) -> None:
        self._aim, self._may_be_empty, self._cut = _aim(metric), may_be_empty, 0.5
        if self._aim in ("micro_f1", "macro_f1"):
            missed = (0, n_true - hits.sum())
            truth = np.pad(hits.ravel(), missed, constant_values=True)
            scores = np.pad(chances.ravel(), missed, constant_values=-np.inf)
            self._cut = best_f1(truth, scores)[1] / 2 or 0.5

    def apply(self, chances: Array) -> Array:
        """Which of these (rows, k) labels are on."""
        if self._aim in _BY_CUTS:
            return chances > self._cut
        ranked = np.sort(chances, axis=1)[:, ::-1]
        values = _if_independent(self._aim, ranked)
        if not self._may_be_empty:
            values[:, 0] = 0
        sizes = values.argmax(axis=1)[:, None]
        return (chances >= np.take_along_axis(ranked, sizes - 1, axis=1)) & (sizes > 0)
